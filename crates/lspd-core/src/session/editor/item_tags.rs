//! Items that an editor sends back, such as a completion to resolve or a command to run, are tagged
//! with the server and the file that they came from.

use crate::{edit::action_policy, instance::ServerInstance};
use lspd_api::EDITOR_COMMAND;
use lspd_base::{Error, Result, json::iter_strings};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::{
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    sync::LazyLock,
};

const ORIGIN_KEY: &str = "lspd";
/// For the `data` that the server set.
const SERVER_DATA_KEY: &str = "own";

/// A server id and a file.
#[derive(Serialize, Deserialize)]
pub struct Origin(pub String, pub PathBuf);

/// Restores the item in `params` to what its server returned. `None` if it has no tag.
pub fn untag_item(params: &mut Value) -> Option<Origin> {
    let item = if params["item"].is_object() { &mut params["item"] } else { params };
    let origin = Origin::deserialize(&item["data"][ORIGIN_KEY]).ok()?;
    let item = item.as_object_mut()?;
    let server_data = item.remove("data")?[SERVER_DATA_KEY].take();
    item.extend((!server_data.is_null()).then(|| ("data".into(), server_data)));
    // A server repeats an item's command when it resolves it, so a forged one would get signed.
    let command = item.remove("command").and_then(|command| unwrap_command(&command));
    item.extend(command.map(|(_, command)| ("command".into(), command)));
    Some(origin)
}

pub fn untag_command(params: &mut Value) -> Result<Origin> {
    let build_error =
        || Error::Input("no server has offered that command; request it again".into());
    let (origin, command) = unwrap_command(params).ok_or_else(build_error)?;
    *params = command;
    Ok(origin)
}

/// Only a command that a server has returned can be run; a client cannot construct one.
fn sign_command(command: &str) -> String {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    format!("{:x}", HASHER.hash_one(command))
}

fn unwrap_command(command: &Value) -> Option<(Origin, Value)> {
    let (text, signature): (String, String) =
        Deserialize::deserialize(&command["arguments"]).ok()?;
    (sign_command(&text) == signature).then(|| serde_json::from_str(&text).ok())?
}

/// Tags the items of a response, and drops those whose command has effects besides an edit.
pub fn tag_items(result: &mut Value, server: &ServerInstance, origin: &Origin) {
    let origin = json!(origin);
    let items = if result["items"].is_array() { &mut result["items"] } else { result };
    match items {
        Value::Array(items) => items.retain_mut(|item| tag_item(item, server, &origin)),
        item => _ = tag_item(item, server, &origin),
    }
}

/// Returns whether to keep the item.
fn tag_item(item: &mut Value, server: &ServerInstance, origin: &Value) -> bool {
    if item["command"].is_string() {
        return wrap_command(item, server, origin);
    }
    let key = ["from", "to"].into_iter().find(|key| item[key].is_object());
    let item = match key {
        Some(key) => &mut item[key],
        None => item,
    };
    let kind = item["kind"].as_str().unwrap_or_default();
    if !item.is_object() || action_policy::is_writing_kind(&server.launch.spec, kind) {
        return false;
    }
    if item.get_mut("command").is_some_and(|command| !wrap_command(command, server, origin)) {
        item.as_object_mut().map(|item| item.remove("command"));
        if item["edit"].is_null() && item["label"].is_null() {
            return false;
        }
    }
    let server_data = item["data"].take();
    item["data"] = Value::from_iter([(ORIGIN_KEY, origin.clone()), (SERVER_DATA_KEY, server_data)]);
    true
}

/// A command that the server does not list is the editor's own, and is not wrapped. Returns
/// whether the command is allowed.
fn wrap_command(command: &mut Value, server: &ServerInstance, origin: &Value) -> bool {
    let listed = &server.capabilities["executeCommandProvider"]["commands"];
    let name = command["command"].as_str().unwrap_or_default();
    let is_registered =
        server.client.state.borrow().has_registered(super::features::EXECUTE_COMMAND);
    if !iter_strings(listed).any(|listed| listed == name) && !is_registered {
        return true;
    }
    if !command["command"].is_string()
        || !action_policy::is_command_allowed(&server.launch.spec, name)
    {
        return false;
    }
    let text = json!([origin, command]).to_string();
    *command = json!({ "title": command["title"], "command": EDITOR_COMMAND, "arguments": [text, sign_command(&text)] });
    true
}
