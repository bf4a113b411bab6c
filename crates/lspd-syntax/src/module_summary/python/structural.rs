//! The members of protocols and the abstract methods in a Python file. A file can depend on one of
//! these without naming it.
//!
//! It reads lines and builds no tree, because it also runs on every installed package.

use lspd_base::text::split_words;

/// One line for each package, and for `stdlib`: its name and its members.
const TYPESHED_MEMBERS: &str = include_str!("typeshed_members.txt");

/// The structural members in the stubs that checkers bundle: those of the standard library, and of
/// each package that `is_used` accepts.
pub fn list_typeshed_members(is_used: impl Fn(&str) -> bool) -> Vec<&'static str> {
    select_typeshed_words(TYPESHED_MEMBERS, is_used)
}

pub(super) fn select_typeshed_words(table: &str, is_used: impl Fn(&str) -> bool) -> Vec<&str> {
    let lines = table.lines().filter_map(|line| line.split_once(' '));
    let used = lines.filter(|(package, _)| *package == "stdlib" || is_used(package));
    used.flat_map(|(_, words)| words.split(' ')).collect()
}

/// The names in each `__match_args__`, which a class pattern binds by position.
pub(super) fn list_positional_members(source: &str) -> impl Iterator<Item = &str> {
    let values = source.split("__match_args__").skip(1).filter_map(|rest| rest.split_once('='));
    values.filter_map(|(_, rest)| rest.split([')', ']']).next()).flat_map(split_words)
}

/// The result may have extra names, and duplicates.
pub fn list_structural_members(source: &str) -> Vec<&str> {
    let mut names = Vec::new();
    if !source.contains("Protocol") && !source.contains("abstract") {
        return names;
    }
    let has_protocol_alias = source.contains("Protocol as ") || source.contains("= Protocol");
    let has_abstract_alias = source.contains("abstractmethod as ");
    // The indentation of the last class, and of the protocol that the line is in.
    let (mut class_indent, mut protocol_indent) = (None, None);
    let (mut is_abstract, mut bracket_depth) = (false, 0);
    for line in source.split(['\n', '\r']) {
        let code = line.trim_start();
        let (indent, code) = (line.len() - code.len(), code.trim_start_matches("async "));
        let function = code.strip_prefix("def ").and_then(|rest| split_words(rest).next());
        let is_class = code.starts_with("class ");
        if is_class || function.is_some() {
            protocol_indent = protocol_indent.filter(|protocol| *protocol < indent);
            (class_indent, bracket_depth) = (is_class.then_some(indent), 0);
        }
        let is_in_header = is_class || bracket_depth > 0 && class_indent.is_some();
        if is_in_header && (has_protocol_alias || split_words(code).any(|word| word == "Protocol"))
        {
            protocol_indent = protocol_indent.or(class_indent);
            names.extend(code.split_once("):").and_then(|(_, body)| split_words(body).next()));
        } else if function.is_some() {
            names.extend(function.filter(|_| is_abstract || protocol_indent.is_some()));
            is_abstract = false;
        } else if code.starts_with('@') {
            is_abstract |= has_abstract_alias || code.contains("abstract");
        } else if bracket_depth <= 0 && protocol_indent.is_some_and(|protocol| protocol < indent) {
            let name = split_words(code).next().filter(|name| {
                code.strip_prefix(name)
                    .is_some_and(|rest| rest.trim_start().starts_with([':', '=']))
            });
            names.extend(name);
        }
        // Only a header's brackets are counted, because prose leaves some unbalanced.
        if is_class || function.is_some() || bracket_depth > 0 {
            let code = code.split('#').next().unwrap_or_default();
            bracket_depth +=
                code.matches(['(', '[']).count() as i32 - code.matches([')', ']']).count() as i32;
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn protocol_members_and_abstract_methods_are_listed() {
        let source = "\
class Reader(
    Base,
    typing.Protocol[T],
):
    size: int
    async def read(
        self,
        count: int,
    ) -> bytes: ...
    class Nested:
        pass
    def close(self): ...
class Plain(HttpProtocol):
    total: int
    def run(self): ...
    @property
    @abc.abstractmethod
    def name(self): ...
    def stop(self): ...
class Short(Protocol): label: str
class Long[
    T,
](Protocol):
    def fetch(self): ...
";
        assert_eq!(
            list_structural_members(source),
            ["size", "read", "close", "name", "label", "fetch"]
        );
    }
}
