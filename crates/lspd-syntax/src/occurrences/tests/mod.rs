//! A fixture marks a word as `«expectation word»`: its role or the kind that it declares, then
//! optionally `+call`, `+super`, `=qualified.name` and `@enclosing.function`.

mod fixtures;

use super::*;
use fixtures::FIXTURES;
use lspd_base::text;
use std::path::Path;

/// Returns the source without markers, and each marker's offset and expectation.
fn parse_fixture(fixture: &str) -> (String, Vec<(usize, &str)>) {
    let mut parts = fixture.split('«');
    let (mut source, mut markers) = (parts.next().unwrap().to_owned(), Vec::new());
    for part in parts {
        let (expected, rest) = part.split_once(' ').unwrap();
        markers.push((source.len(), expected));
        source.push_str(&rest.replacen('»', "", 1));
    }
    (source, markers)
}

/// Describes the word at `offset` in the marker syntax, with the details that `expected` has.
fn describe_word(syntax: &FileSyntax, offset: usize, expected: &str) -> String {
    let Occurrence { role, is_call, is_supertype } = syntax.classify(offset);
    let declaration = syntax.get_declaration(offset);
    let get_name = |found: Option<&Declaration>| found.map(|it| it.qualified_name.clone());
    let mut description = match declaration {
        Some(declaration) if role == Role::Declaration => format!("{:?}", declaration.kind),
        _ => format!("{role:?}"),
    };
    description += if is_call { "+call" } else { "" };
    description += if is_supertype { "+super" } else { "" };
    for (separator, found) in [('=', declaration), ('@', syntax.find_enclosing_function(offset))] {
        if expected.contains(separator) {
            description += &format!("{separator}{}", get_name(found).unwrap_or_default());
        }
    }
    description
}

fn parse_file(name: &str, source: &str) -> FileSyntax {
    FileSyntax::parse(Language::detect(Path::new(name), source).unwrap(), source)
}

fn list_word_offsets(source: &str) -> impl Iterator<Item = usize> {
    text::split_words(source).map(|word| word.as_ptr().addr() - source.as_ptr().addr())
}

#[test]
fn classifies_marked_words_with_either_line_terminator() {
    let mut failures = Vec::new();
    for (name, fixture) in FIXTURES {
        for terminator in ["\n", "\r\n"] {
            let fixture = fixture.replace('\n', terminator);
            let (source, markers) = parse_fixture(&fixture);
            let syntax = parse_file(name, &source);
            for (offset, expected) in markers {
                let actual = describe_word(&syntax, offset, expected);
                let rest = source[offset..].lines().next().unwrap();
                let failure = format!("{name}: expected {expected}, got {actual}: {rest}");
                if actual != expected && !failures.contains(&failure) {
                    failures.push(failure);
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn rules_name_only_existing_kinds_and_fields() {
    use Language::*;
    // The C++ and TSX grammars are supersets of those that share their rules.
    let unknown_names = [Python, Tsx, Rust, Go, Cpp, Java, CSharp, Ruby, Php]
        .map(|language| grammars::get_grammar(language).unwrap().unknown_names.join(" "));
    assert_eq!(unknown_names, [""; 9]);
}

#[test]
fn supertypes_belong_to_enclosing_type() {
    for (name, source, expected) in [
        ("a.py", "class A(m.B[T], C, metaclass=M):\n  def here(): ...", ("A", "B C")),
        ("a.ts", "class A extends m.B<T> implements C<D> { here() {} }", ("A", "B C")),
        ("a.rs", "impl<T> m::B<T> for &A<T> { fn here() {} }", ("A", "B")),
        ("a.java", "class O { class A extends B<T> implements m.C { int here; } }", ("O.A", "B C")),
    ] {
        let syntax = parse_file(name, source);
        let declaration = syntax.find_enclosing_type(source.find("here").unwrap()).unwrap();
        let bases: Vec<_> =
            declaration.supertype_offsets.iter().map(|&offset| &source[offset..=offset]).collect();
        assert_eq!((&*declaration.qualified_name, &*bases.join(" ")), expected, "{name}");
        let listed = syntax.get_declaration(declaration.name_range.start);
        assert_eq!(listed, (name != "a.rs").then_some(declaration), "{name}");
    }
}

#[test]
fn deep_nesting_does_not_overflow_stack() {
    let source = format!("x = {}total(){};", "[".repeat(20_000), "]".repeat(20_000));
    let occurrence = parse_file("a.js", &source).classify(source.find("total").unwrap());
    assert_eq!(occurrence, Occurrence { is_call: true, ..Role::Name.into() });
}

#[test]
fn detects_language_by_name_then_content() {
    use Language::*;
    for (name, source, expected) in [
        ("A.PYW", "", Some(Python)),
        ("SConstruct", "", Some(Python)),
        ("Rakefile", "", Some(Ruby)),
        ("run", "#!/usr/bin/env -S python3.12 -u\r\n", Some(Python)),
        ("run.cgi", "#!/usr/bin/node\n", Some(JavaScript)),
        ("run.rb", "#!/usr/bin/python\n", Some(Ruby)),
        ("run", "#!/bin/sh\npython x", None),
        ("a.module", "<?php\n", Some(Php)),
        ("a.inc", "<b><?php\n", Some(Php)),
        ("a.inc", "X(1)", Some(Cpp)),
        ("a.h", "int f();", Some(C)),
        ("a.h", "namespace a {}", Some(Cpp)),
        ("de.ts", "<?xml version", None),
        ("README.md", "text", None),
    ] {
        assert_eq!(Language::detect(Path::new(name), source), expected, "{name}: {source}");
    }
    let extensions = [Python, Cpp, Php, Notebook, Kotlin].map(Language::get_extension);
    assert_eq!(extensions, [Some("py"), Some("cpp"), Some("php"), None, None]);
}

#[test]
fn finds_whole_words() {
    use Language::*;
    for (language, source, name, expected) in [
        (None, "a aa éa a_ $a a", "a", &[0, 15][..]),
        (None, "a", "", &[]),
        (Some(Ruby), "ok?x book?", "ok?", &[0]),
        (Some(Php), "$a$a $ab a", "a", &[1, 3, 9]),
        (Some(Php), "$a a", "$a", &[0]),
        (Some(Component), "{$a}", "a", &[2]),
        (Some(Notebook), r"\na\ta \\na \u003ea \u00e9a", "a", &[2, 5, 18]),
        (Some(Notebook), r"\na \\na", "na", &[6]),
    ] {
        assert_eq!(find_word_offsets(language, source, name), expected, "{source}");
    }
}

/// Random edits break the syntax. The tables must stay consistent with the text and each other.
#[test]
fn mutated_sources_give_consistent_tables() {
    let mut random = fastrand::Rng::with_seed(12);
    for (name, fixture) in FIXTURES.iter().cycle().take(FIXTURES.len() * 20) {
        let (mut source, _) = parse_fixture(fixture);
        for _ in 0..random.usize(1..4) {
            let start = source.floor_char_boundary(random.usize(..=source.len()));
            let end = source.floor_char_boundary(start + random.usize(..12));
            let insertion = random.choice(["", "\"", "{", "}", "(", "é", "\\", "<", "\n"]).unwrap();
            source.replace_range(start..end, insertion);
        }
        let syntax = parse_file(name, &source);
        for declaration in syntax.declarations() {
            let Declaration { name_range, range, qualified_name, .. } = declaration;
            assert!(range.start <= name_range.start && name_range.end <= range.end, "{source}");
            let declared_name = &source[name_range.clone()];
            assert!(qualified_name.ends_with(declared_name) || name.ends_with("ipynb"), "{source}");
            assert_eq!(syntax.get_declaration(name_range.start), Some(declaration), "{source}");
        }
        for offset in list_word_offsets(&source) {
            let function = syntax.find_enclosing_function(offset);
            assert!(function.is_none_or(|function| function.range.contains(&offset)), "{source}");
            let is_declared = syntax.declarations().iter().any(|declaration| {
                (declaration.name_range.start.saturating_sub(1)..declaration.name_range.end)
                    .contains(&offset)
            });
            let is_consistent = is_declared || syntax.classify(offset).role != Role::Declaration;
            assert!(is_consistent, "offset {offset} in {source}");
        }
    }
}
