//! Where a Python file uses a member of a class or a module, so that a server can be asked which
//! one it is.

use super::{parse_valid_tree, references::find_innermost_callee};
use crate::{
    module_summary::{NameHash, hash_name, sort_names, to_member_reference, walk_tree},
    tree::normalize_line_breaks,
};
use lspd_base::text::{is_word_char, split_words};

#[derive(Debug, Clone, PartialEq)]
pub struct ReferenceUses {
    /// `None` if it may also be where a server gives no definition: in a string, a type comment or
    /// a pattern.
    pub offsets: Option<Vec<usize>>,
    /// The body of a class may declare it.
    pub is_declared: bool,
}

/// Each of `references` is a name or a [`to_member_reference`].
pub fn list_reference_uses(source: &str, references: &[NameHash]) -> Vec<ReferenceUses> {
    let source = &*normalize_line_breaks(source);
    let Some(tree) = parse_valid_tree(source) else {
        return vec![ReferenceUses { offsets: None, is_declared: true }; references.len()];
    };
    let mut offsets = vec![Some(Vec::new()); references.len()];
    let mut declared = Vec::new();
    let mut add_use = |reference: NameHash, offset: Option<usize>| {
        let index = references.iter().position(|it| *it == reference);
        match (index.map(|index| &mut offsets[index]), offset) {
            (Some(Some(offsets)), Some(offset)) => offsets.push(offset),
            (Some(offsets), _) => *offsets = None,
            (None, _) => {}
        }
    };
    walk_tree(tree.root_node(), |node, ancestors| {
        let (text, Some(parent)) = (&source[node.byte_range()], ancestors.last()) else {
            return true;
        };
        match node.kind() {
            "identifier" => {
                let (name, offset) = (hash_name(text), node.start_byte());
                add_use(name, Some(offset));
                let is_name = parent.child_by_field_name("name") == Some(node);
                let outer = &ancestors[..ancestors.len() - usize::from(is_name)];
                let scope = outer
                    .iter()
                    .rfind(|it| matches!(it.kind(), "class_definition" | "function_definition"));
                if scope.is_some_and(|it| it.kind() == "class_definition")
                    && parent.kind() != "attribute"
                {
                    declared.push(to_member_reference(name));
                }
                let is_import = || ancestors.iter().any(|it| it.kind().starts_with("import"));
                match parent.kind() {
                    "attribute" if offset > parent.start_byte() => {
                        add_use(to_member_reference(name), Some(offset))
                    }
                    "keyword_pattern" | "dotted_name" | "member_type" if !is_import() => {
                        add_use(to_member_reference(name), None)
                    }
                    _ => {}
                }
            }
            "string" if parent.kind() == "expression_statement" => return text.contains('{'),
            "comment" if !text.contains("type:") => {}
            "comment" | "string_content" => {
                // `hasattr` narrows by a member's name.
                let is_whole_name = find_innermost_callee(ancestors)
                    .is_some_and(|it| &source[it.byte_range()] == "hasattr");
                let is_type =
                    ancestors.iter().any(|it| it.kind() == "type") || node.kind() == "comment";
                let members = text.split('.').skip(usize::from(!is_whole_name));
                let members = members.filter_map(|it| split_words(it).next());
                members.for_each(|it| add_use(to_member_reference(hash_name(it)), None));
                let names =
                    split_words(text).filter(|it| is_type || it.contains(char::is_uppercase));
                names.for_each(|it| add_use(hash_name(it), None));
            }
            _ => {}
        }
        true
    });
    let uses = offsets.into_iter().zip(references);
    uses.map(|(offsets, it)| ReferenceUses { offsets, is_declared: declared.contains(it) })
        .collect()
}

/// The names in `Class.name(`, `cls.name(` and `type(value).name(`. Sorted.
pub(super) fn list_unbound_calls(source: &str) -> Vec<NameHash> {
    let names = source.match_indices('.').filter_map(|(offset, _)| {
        let (before, after) = (&source[..offset], &source[offset + 1..]);
        let rest = after.trim_start_matches(is_word_char);
        let receiver = &before[before.trim_end_matches(is_word_char).len()..];
        let argument = before.strip_suffix(')').map(|it| it.trim_end_matches(is_word_char));
        let is_class = receiver.contains(char::is_uppercase)
            || ["cls", "class", "klass", "base"].iter().any(|it| receiver.contains(it))
            || argument.is_some_and(|it| it.ends_with("type("));
        (is_class && rest.starts_with('(')).then(|| hash_name(&after[..after.len() - rest.len()]))
    });
    sort_names(names.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_identifiers_outside_patterns_are_resolvable() {
        let references = [hash_name("M"), to_member_reference(hash_name("M"))];
        for (source, expected) in [
            ("M.M(f'{a.M}')", [Some(vec![0, 2, 9]), Some(vec![2, 9])]),
            ("import a.M\n'See a.M.'  # a.M", [Some(vec![9]), Some(vec![])]),
            ("cast('M', a)", [None, Some(vec![])]),
            ("hasattr(a, 'M')", [None, None]),
            ("cast('A.M', a)", [None, None]),
            ("a = 1  # type: A.M", [None, None]),
            ("match a:\n    case A(M=1): pass", [Some(vec![20]), None]),
            ("match a:\n    case A.M: pass", [Some(vec![20]), None]),
            ("a.M(", [None, None]),
        ] {
            let uses = list_reference_uses(source, &references).into_iter();
            assert_eq!(Vec::from_iter(uses.map(|it| it.offsets)), expected, "{source}");
        }
    }
}
