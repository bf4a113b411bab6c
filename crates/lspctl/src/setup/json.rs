//! Edits lspd's entries in JSON files, preserving comments.

use super::{entry::Action, program::is_lspctl};
use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

const SERVER_NAME: &str = "lspd";

pub struct Hooks {
    pub command: String,
    pub events: &'static [Hook],
    /// Cursor's and Copilot's format: handlers are not grouped, and the file has a `version` key.
    pub is_flat: bool,
    pub timeout_key: &'static str,
}

pub struct Hook {
    event: &'static str,
    matcher: Option<&'static str>,
    /// What an earlier version wrote. Any other matcher is the user's.
    previous_matcher: Option<&'static str>,
    timeout: u32,
}

impl Hook {
    pub const fn new(event: &'static str, matcher: Option<&'static str>, timeout: u32) -> Self {
        Self { event, matcher, previous_matcher: None, timeout }
    }

    pub const fn with_previous_matcher(self, matcher: &'static str) -> Self {
        Self { previous_matcher: Some(matcher), ..self }
    }
}

/// Returns `None` if the document is empty after `change`.
pub fn edit_document(
    text: Option<&str>,
    change: impl FnOnce(&CstObject) -> Result<()>,
) -> Result<Option<String>> {
    let document = CstRootNode::parse(text.unwrap_or("{}\n"), &Default::default())?;
    let root =
        document.object_value_or_create().context("the top-level value is not a JSON object")?;
    let before = document.to_string();
    change(&root)?;
    let after = document.to_string();
    if after == before {
        return Ok(text.map(str::to_owned));
    }
    let compact: String = after.split_whitespace().collect();
    Ok(Some(after).filter(|_| !["{}", r#"{"version":1}"#].contains(&compact.as_str())))
}

/// An existing entry keeps the user's values. It gets the program path, and the options that it lacks.
pub fn apply_mcp_entry(root: &CstObject, table: &str, entry: &Value, action: Action) -> Result<()> {
    let undo = action == Action::Undo;
    let existing = root.object_value(table).and_then(|servers| servers.get(SERVER_NAME));
    match existing {
        None if undo => {}
        None => _ = get_or_create_object(root, table)?.append(SERVER_NAME, to_cst_value(entry)),
        Some(existing) => {
            let command =
                existing.object_value().and_then(|existing| existing.get("command")?.value());
            let first_argument =
                command.as_ref().and_then(|node| node.as_array()?.elements().into_iter().next());
            let program = entry["command"].get(0).unwrap_or(&entry["command"]);
            match first_argument
                .or(command)
                .filter(|old| get_string(old).is_some_and(|program| is_lspctl(&program)))
            {
                Some(_) if undo => {
                    existing.remove();
                    remove_if_empty(root, table);
                }
                Some(old) => {
                    if action == Action::Install {
                        set_string(&old, program.as_str().unwrap_or_default());
                    }
                    let object = existing.object_value().expect("it has a command");
                    for (name, value) in entry.as_object().into_iter().flatten() {
                        if object.get(name).is_none() {
                            object.append(name, to_cst_value(value));
                        }
                    }
                }
                // A user-defined entry.
                None => {}
            }
        }
    }
    Ok(())
}

impl Hooks {
    pub fn apply(&self, root: &CstObject, action: Action) -> Result<()> {
        if action == Action::Undo {
            self.remove(root);
            return Ok(());
        }
        if self.is_flat && root.get("version").is_none() {
            root.insert(0, "version", 1.into());
        }
        let events = get_or_create_object(root, "hooks")?;
        for Hook { event, matcher, previous_matcher, timeout } in self.events {
            let list = events.array_value_or_create(event);
            let list = list.with_context(|| format!("`hooks.{event}` is not an array"))?;
            let existing = self.find_lspd_handlers(&list);
            for (handler, command) in &existing {
                // Skip commands that the user has wrapped in another command.
                if action == Action::Install && split_command(command).len() == 3 {
                    set_string(command, &self.command);
                }
                let old_matcher = find_own_group(handler).and_then(|it| it.get("matcher")?.value());
                if let Some((old, matcher)) = old_matcher.zip(*matcher)
                    && get_string(&old).as_deref() == *previous_matcher
                {
                    set_string(&old, matcher);
                }
            }
            if existing.is_empty() {
                let mut entry = json!({ "type": "command", "command": self.command, self.timeout_key: timeout });
                if !self.is_flat {
                    entry = json!({ "hooks": [entry] });
                }
                if let Some(entry) = list.append(to_cst_value(&entry)).as_object() {
                    matcher.map(|matcher| entry.insert(0, "matcher", matcher.into()));
                }
            }
        }
        Ok(())
    }

    fn remove(&self, root: &CstObject) -> Option<()> {
        let events = root.object_value("hooks")?;
        for event in events.properties() {
            let mut existing =
                event.array_value().map(|list| self.find_lspd_handlers(&list)).unwrap_or_default();
            // A handler that also runs other commands is the user's.
            existing.retain(|(_, command)| {
                split_command(command)
                    .iter()
                    .all(|word| is_lspctl(word) || !word.contains([';', '&', '|']))
            });
            for (handler, _) in &existing {
                find_own_group(handler)
                    .filter(|_| !self.is_flat)
                    .unwrap_or(handler.clone())
                    .remove();
            }
            if !existing.is_empty() {
                remove_if_empty(&events, &event.name()?.decoded_value().ok()?);
                remove_if_empty(root, "hooks");
            }
        }
        Some(())
    }

    /// Returns the handlers in `list` that run `lspctl hook`, each with its command node.
    fn find_lspd_handlers(&self, list: &CstArray) -> Vec<(CstObject, CstNode)> {
        let objects =
            |list: &CstArray| list.elements().into_iter().filter_map(|node| node.as_object());
        let handlers: Vec<_> = match self.is_flat {
            true => objects(list).collect(),
            false => objects(list)
                .filter_map(|group| group.array_value("hooks"))
                .flat_map(|hooks| objects(&hooks).collect::<Vec<_>>())
                .collect(),
        };
        let with_command = |handler: CstObject| {
            let command = handler.get("command")?.value()?;
            let is_lspd_hook = split_command(&command)
                .windows(3)
                .any(|words| is_lspctl(&words[0]) && words[1] == "hook");
            is_lspd_hook.then_some((handler, command))
        };
        handlers.into_iter().filter_map(with_command).collect()
    }
}

/// The group of `handler`, unless it has other handlers too.
fn find_own_group(handler: &CstObject) -> Option<CstObject> {
    let siblings = handler.parent()?.as_array().filter(|list| list.elements().len() == 1)?;
    siblings.parent()?.parent()?.as_object()
}

pub fn get_or_create_object(root: &CstObject, name: &str) -> Result<CstObject> {
    root.object_value_or_create(name).with_context(|| format!("`{name}` is not an object"))
}

/// A value that contains a comment is not empty.
pub fn remove_if_empty(parent_object: &CstObject, name: &str) -> Option<()> {
    let property = parent_object.get(name)?;
    let content: String = property.value()?.to_string().split_whitespace().collect();
    (content == "{}" || content == "[]").then(|| property.remove())
}

pub fn get_string(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}

fn split_command(command: &CstNode) -> Vec<String> {
    get_string(command).and_then(|command| shlex::split(&command)).unwrap_or_default()
}

fn set_string(node: &CstNode, text: &str) {
    if let Some(literal) =
        node.as_string_lit().filter(|_| get_string(node).as_deref() != Some(text))
    {
        literal.set_raw_value(json!(text).to_string());
    }
}

fn to_cst_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_cst_value).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), to_cst_value(value))).collect(),
        ),
    }
}
