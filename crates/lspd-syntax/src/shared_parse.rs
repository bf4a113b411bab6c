//! Lets consecutive analyses of one text on one thread use the same syntax tree.

use std::cell::RefCell;
use tree_sitter::{Language, Parser, Tree};

type LastParse = Option<(Language, String, Tree)>;

thread_local! {
    /// `Some` during [`with_shared_parse`].
    static SCOPE: RefCell<Option<LastParse>> = const { RefCell::new(None) };
}

/// While `analyze` runs, parsing the same text again returns the previous tree.
pub fn with_shared_parse<T>(analyze: impl FnOnce() -> T) -> T {
    let outer_scope = SCOPE.replace(Some(None));
    let result = analyze();
    SCOPE.set(outer_scope);
    result
}

pub(crate) fn parse_text(language: &Language, text: &str) -> Option<Tree> {
    SCOPE.with_borrow_mut(|scope| {
        if let Some(Some((last_language, last_text, tree))) = scope
            && (&*last_language, last_text.as_str()) == (language, text)
        {
            return Some(tree.clone());
        }
        let mut parser = Parser::new();
        parser.set_language(language).expect("the grammar's ABI version is supported");
        let tree = parser.parse(text, None)?;
        if let Some(last_parse) = scope {
            *last_parse = Some((language.clone(), text.to_owned(), tree.clone()));
        }
        Some(tree)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_texts_share_a_tree_only_inside_the_scope() {
        let parse = |text| parse_text(&tree_sitter_python::LANGUAGE.into(), text).unwrap();
        let get_id = |tree: &Tree| tree.root_node().child(0).unwrap().id();
        let [first, second, other] = with_shared_parse(|| ["a\n", "a\n", "b\n"].map(parse));
        assert_eq!(get_id(&first), get_id(&second));
        assert_ne!(get_id(&first), get_id(&other));
        assert_ne!(get_id(&other), get_id(&parse("b\n")));
    }
}
