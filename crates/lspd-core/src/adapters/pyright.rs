//! Reads the inferred types in pyright's hovers.

use super::{PrintedNames, TypeComparison};
use lspd_base::text::is_word_char;
use lspd_syntax::module_summary::hash_name;
use regex::Regex;
use std::sync::LazyLock;

/// The names that denote one type in every project, whose type arguments are all printed.
/// `float`, `complex` and `bytes` print alike with and without the types that promote to them.
const BUILTIN_NAMES: &str = "None|True|False|bool|int|str|bytearray|object|\
    LiteralString|NoReturn|Never|_?NotImplementedType|Self@\\w+|b|\\d+";
const BUILTIN_GENERICS: &str = "Literal|list|dict|set|frozenset|tuple|type|Generator|AsyncGenerator|CoroutineType|Coroutine|Awaitable";

static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let function = r"\((?:function|method)\) (?:async )?def \w+\(.*?\) -> |\(property\) .*?\) -> ";
    Regex::new(&format!(
        r"(?s)^```python\n(?:{function}|\((?:variable|constant)\) \w+: )(.*?)\n```"
    ))
    .unwrap()
});
/// A string literal with `…` is truncated.
static BUILTIN_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let punctuation = r"'(?:[^'\\…]|\\.)*'|[\s,|()\]*.]|-\b";
    Regex::new(&format!(r"\b(?:(?:{BUILTIN_GENERICS})\[|(?:{BUILTIN_NAMES})\b)|{punctuation}"))
        .unwrap()
});
/// A generic class without type arguments has unknown ones.
static UNKNOWN_TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"\b(?:Unknown|Any|{BUILTIN_GENERICS})\b")).unwrap());

static LITERAL_VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"Literal\[(?:b?'|-?\d|(?:True|False)\b)").unwrap());

/// Compares the Markdown of two hovers on the same declaration.
pub fn compare_hovers(old: &str, new: &str, printed: &mut PrintedNames) -> TypeComparison {
    let get_declaration = |hover: &'_ str| hover.split("\n```").next().map(str::to_owned);
    if new.is_empty() || get_declaration(old) != get_declaration(new) {
        return TypeComparison::Different;
    }
    let Some(captures) = DECLARATION.captures(new) else { return TypeComparison::Ambiguous };
    // A variable keeps a declared literal type and widens an inferred one, and both print alike.
    if !captures[0].contains(") -> ") && captures[1].contains("Literal[") {
        return TypeComparison::Ambiguous;
    }
    let rest = BUILTIN_TOKEN.replace_all(&captures[1], " ");
    let known = UNKNOWN_TOKEN.replace_all(&rest, " ");
    let names = Vec::from_iter(known.split_whitespace());
    // `type[A]` prints a class alike with and without its subclasses.
    if !names.iter().all(|name| name.chars().all(is_word_char)) || captures[1].contains("type[") {
        return TypeComparison::Ambiguous;
    }
    printed.classes.extend(names.into_iter().map(hash_name));
    let tokens = BUILTIN_TOKEN.find_iter(&captures[1]).chain(UNKNOWN_TOKEN.find_iter(&rest));
    // No class that is named `Literal` is printed with a value as its argument.
    let has_only_values =
        captures[1].matches("Literal").count() == LITERAL_VALUE.find_iter(&captures[1]).count();
    for word in tokens.map(|token| token.as_str().trim_end_matches('[')) {
        match word {
            "None" | "True" | "False" => {}
            "Literal" if has_only_values => {}
            _ if word.starts_with(char::is_uppercase) => {
                printed.special_forms.push(hash_name(word))
            }
            _ if word.starts_with(char::is_lowercase) => printed.builtins.push(hash_name(word)),
            _ => {}
        }
    }
    if known == rest { TypeComparison::Identical } else { TypeComparison::PartlyUnknown }
}

#[cfg(test)]
mod tests {
    use super::{TypeComparison::*, *};

    #[test]
    fn equal_hovers_are_classified_by_what_they_omit() {
        let build_hover = |declaration: &str| format!("```python\n{declaration}\n```\n---\nText");
        for (declaration, expected, expected_names) in [
            ("(function) def f(\n    x: Unknown\n) -> (dict[str, int] | None)", Identical, ""),
            ("(method) def f(self: Self@A) -> Self@A", Identical, ""),
            ("(function) def f() -> tuple[Literal[-1, 'a\\' A', b'x'], ...]", Identical, ""),
            ("(property) size: (self: Self@A) -> list[Unknown]", PartlyUnknown, ""),
            ("(function) async def f() -> Coroutine[Any, Any, int]", PartlyUnknown, ""),
            ("(variable) items: list", PartlyUnknown, ""),
            ("(function) def f() -> Literal['truncated…']", Ambiguous, ""),
            ("(variable) size: Literal[1]", Ambiguous, ""),
            ("(variable) owner: integer", Identical, "integer"),
            ("(variable) ratios: dict[Key, float]", Identical, "Key float"),
            ("(function) def f() -> (Unknown | Model)", PartlyUnknown, "Model"),
            ("(function) def f() -> type[int]", Ambiguous, ""),
            ("(function) def f() -> Box[int]", Ambiguous, ""),
            ("(function) def f() -> <subclass of A and B>", Ambiguous, ""),
            ("(function) def f() -> (() -> int)", Ambiguous, ""),
            ("(variable) def callback() -> int", Ambiguous, ""),
        ] {
            let (hover, names) = (build_hover(declaration), &mut PrintedNames::default());
            assert_eq!(
                compare_hovers(&hover.replace("Text", "Old"), &hover, names),
                expected,
                "{hover}"
            );
            assert_eq!(
                compare_hovers(&build_hover("(variable) size: int"), &hover, names),
                Different
            );
            assert_eq!(
                names.classes,
                Vec::from_iter(expected_names.split_whitespace().map(hash_name))
            );
        }
        assert_eq!(compare_hovers("", "", &mut PrintedNames::default()), Different);
    }
}
