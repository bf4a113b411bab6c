//! Applies a grammar's rules to a syntax tree, in one iterative walk.

use super::{
    DeclarationKind, FileSyntax, Occurrence, Role,
    declarations::{DeclarationTable, Site},
    grammars::{Action, Grammar},
    holders::list_holders,
    pattern::PathNode,
    runs::Runs,
};
use lspd_base::text::is_word_char;
use std::ops::Range;
use tree_sitter::Node;

/// The attribute keys whose string value is a Rust path, as in `#[serde(default = "path")]`.
const PATH_ATTRIBUTE_KEYS: [&str; 10] = [
    "default",
    "with",
    "serialize_with",
    "deserialize_with",
    "skip_serializing_if",
    "getter",
    "from",
    "try_from",
    "into",
    "remote",
];

/// How the tokens below a node are classified.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Rules,
    AdjacentTokens,
    Fixed(Role),
}

struct Walker<'a> {
    grammar: &'a Grammar,
    text: &'a str,
    path: Vec<PathNode<'a>>,
    /// One for each node of `path`.
    modes: Vec<Mode>,
    runs: Runs,
    sites: Vec<Site>,
}

pub(super) fn analyze_source(grammar: &Grammar, text: &str) -> FileSyntax {
    let Some(tree) = grammar.parse(text) else { return FileSyntax::default() };
    let mut cursor = tree.walk();
    let (path, modes, sites) = Default::default();
    let mut walker = Walker { grammar, text, path, modes, runs: Runs::default(), sites };
    walker.runs.push(text, 0, Role::Unknown.into());
    let mut index = 0;
    loop {
        let node = cursor.node();
        let current = PathNode { node, kind: node.kind_id(), field: cursor.field_id(), index };
        if walker.enter_node(current) && cursor.goto_first_child() {
            index = 0;
            continue;
        }
        loop {
            let left = walker.leave_node();
            if cursor.goto_next_sibling() {
                index = left.index + usize::from(left.node.is_named());
                break;
            }
            if !cursor.goto_parent() {
                let declarations = DeclarationTable::build(text, walker.sites, grammar.sigils);
                return FileSyntax { runs: walker.runs, declarations };
            }
        }
    }
}

impl<'a> Walker<'a> {
    /// Returns whether to visit the node's children.
    fn enter_node(&mut self, current: PathNode<'a>) -> bool {
        let PathNode { node, kind, .. } = current;
        let parent = self.path.last().copied();
        let inherited = self.modes.last().copied().unwrap_or(Mode::Rules);
        self.path.push(current);
        let is_token = node.child_count() == 0 || self.grammar.token_kinds.contains(&kind);
        let is_in_error = node.is_error() || parent.is_some_and(|parent| parent.node.is_error());
        let mut mode = inherited;
        let mut occurrence = None;
        if node.is_named() && !node.is_missing() {
            let token_parent = parent.filter(|_| is_token && inherited == Mode::Rules);
            occurrence = self.apply_rules(token_parent.map(|parent| parent.kind), &mut mode);
        }
        // Error recovery can pair the wrong quotes, which would turn code into a string.
        let is_near_error =
            node.has_error() || !node.is_extra() && parent.is_some_and(|it| it.node.has_error());
        if mode == Mode::Fixed(Role::Text) && is_near_error {
            mode = Mode::Fixed(Role::Unknown);
        }
        self.modes.push(mode);

        let range = node.byte_range();
        let is_keyword = is_token && !node.is_named() && !is_in_error;
        match mode {
            Mode::Rules | Mode::Fixed(Role::Import) if is_keyword => {
                self.runs.push(self.text, range.start, Role::Text.into());
            }
            Mode::Fixed(role) => self.runs.push(self.text, range.start, role.into()),
            _ if !is_token => self.runs.push(self.text, range.start, Role::Unknown.into()),
            Mode::Rules if !is_in_error => {
                self.runs.push(self.text, range.start, occurrence.unwrap_or(Role::Name.into()));
            }
            _ => self.runs.push_tokens(self.text, range.clone()),
        }
        if self.grammar.format_string_kinds.contains(&kind) && inherited == Mode::AdjacentTokens {
            self.push_macro_string(range);
            return false;
        }
        !is_token
    }

    fn leave_node(&mut self) -> PathNode<'a> {
        let left = self.path.pop().expect("each node is entered before it is left");
        self.modes.pop();
        let role = match self.modes.last() {
            Some(Mode::Fixed(role)) => *role,
            _ => Role::Unknown,
        };
        self.runs.push(self.text, left.node.end_byte(), role.into());
        left
    }

    /// Applies the rules that match the current node. Among those that set its mode, its role or
    /// its declaration, the first one wins. `token_parent` is set for a token of code.
    fn apply_rules(&mut self, token_parent: Option<u16>, mode: &mut Mode) -> Option<Occurrence> {
        let PathNode { node, kind, .. } = *self.path.last()?;
        let (mut role, mut new_mode, mut is_declared) = (None, None, false);
        let (mut is_call, mut is_supertype) = (false, false);
        for (pattern, action) in self.grammar.list_rules(kind, token_parent) {
            let Some(outer) = pattern.match_ancestors(&self.path, self.text) else { continue };
            match *action {
                Action::Region(role) => new_mode = new_mode.or(Some(Mode::Fixed(role))),
                Action::Code => new_mode = new_mode.or(Some(Mode::Rules)),
                Action::Tokens => new_mode = new_mode.or(Some(Mode::AdjacentTokens)),
                Action::Mark(marked) => role = role.or(Some(marked)),
                Action::InstanceField => {}
                Action::Call => is_call = true,
                Action::Supertype => {
                    is_supertype = true;
                    self.push_site(*action, node, node);
                }
                Action::Binding if self.starts_with_uppercase(node) => {}
                Action::Binding | Action::Declare(_) | Action::DeclareGlobal(_) | Action::Alias => {
                    if !std::mem::replace(&mut is_declared, true) {
                        role = role.or(Some(Role::Declaration));
                        let is_binding = *action == Action::Binding;
                        let local = Action::Declare(DeclarationKind::Local);
                        self.push_site(if is_binding { local } else { *action }, node, outer);
                    }
                }
                Action::Closure => {
                    self.push_site(*action, node, outer);
                    list_holders(&self.path)
                        .into_iter()
                        .for_each(|name| self.push_site(Action::Holder, name, node));
                }
                Action::Scope(_) | Action::Holder | Action::Container | Action::Global => {
                    self.push_site(*action, node, outer);
                }
            }
        }
        *mode = new_mode.unwrap_or(*mode);
        Some(Occurrence { role: role.unwrap_or(Role::Name), is_call, is_supertype })
    }

    fn push_site(&mut self, action: Action, name: Node, outer: Node) {
        let (name_range, range) = (name.byte_range(), outer.byte_range());
        self.sites.push(Site { action, name_range, range, has_error: outer.has_error() });
    }

    fn starts_with_uppercase(&self, node: Node) -> bool {
        self.text.get(node.byte_range()).is_some_and(|name| name.starts_with(char::is_uppercase))
    }

    /// Marks the code in a string that is passed to a Rust macro: `{name}`, `{:width$}` or a path.
    fn push_macro_string(&mut self, range: Range<usize>) {
        let (Some(before), Some(string)) =
            (self.text.get(..range.start), self.text.get(range.clone()))
        else {
            return;
        };
        let key = before.trim_end().strip_suffix('=').map(str::trim_end).unwrap_or_default();
        if PATH_ATTRIBUTE_KEYS.contains(&&key[key.trim_end_matches(is_word_char).len()..])
            && self.path.iter().rev().take(4).any(|ancestor| ancestor.node.kind() == "attribute")
        {
            return self.runs.push_tokens(self.text, range);
        }
        let mut position = 0;
        while let Some(index) = string[position..].find('{') {
            position += index + 1;
            let rest = &string[position..];
            if rest.starts_with('{') {
                position += 1;
                continue;
            }
            let length = rest.find(['{', '}', '"']).unwrap_or(rest.len());
            let after_name = rest.trim_start_matches(is_word_char);
            if rest[length..].starts_with('}') && after_name.starts_with([':', '}']) {
                let start = range.start + position;
                self.runs.push(self.text, start, Role::Unknown.into());
                self.runs.push(self.text, start + length, Role::Text.into());
            }
        }
    }
}
