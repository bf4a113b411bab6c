use super::{SymbolEdit, SymbolEditor};
use crate::{
    occurrences::Language::{self, *},
    outline::{OutlineItem, SyntaxOutline},
};

const CLASS: &str = "class A:\n    # Doc.\n    @cache\n    def f(self):\n        return 1\n\n    def g(self): ...\n\n\nB = 1\n";

/// The edited text, or the reason for the refusal.
fn edit_symbol(
    (language, text, name): (Language, &str, &str),
    edit: impl Fn(&SymbolEditor, &OutlineItem) -> Result<SymbolEdit, String>,
) -> String {
    let outline = &SyntaxOutline::parse(language, text);
    let item = outline.items.iter().find(|item| item.name == name).unwrap();
    edit(&SymbolEditor { language, text, outline }, item)
        .map_or_else(|reason| reason, |it| it.apply(text))
}

fn replace_symbol(target: (Language, &str, &str), code: &str) -> String {
    edit_symbol(target, |editor, item| editor.replace_symbol(item, code))
}

fn delete_symbol(target: (Language, &str, &str)) -> String {
    edit_symbol(target, |editor, item| editor.delete_symbols(&[item]))
}

#[test]
fn replace_keeps_the_leading_parts_that_the_new_text_lacks() {
    let cases = [
        ("", "# Doc.\n    @cache"),
        ("@other\n", "# Doc.\n    @other"),
        ("# New.\n", "# New.\n    @cache"),
        ("# New.\n@other\n", "# New.\n    @other"),
    ];
    for (leading, expected) in cases {
        assert_eq!(
            replace_symbol((Python, CLASS, "f"), &format!("{leading}def f(self):\n    return 2\n")),
            CLASS.replace("# Doc.\n    @cache", expected).replace("return 1", "return 2")
        );
    }
    let text = "#[inline]\n/// Doc.\n#[must_use]\nfn f() {}\n";
    assert_eq!(replace_symbol((Rust, text, "f"), "fn g() {}"), text.replace("f()", "g()"));
}

#[test]
fn replace_indents_docstrings_but_not_other_literals() {
    let code = "def g(self):\n    \"\"\"A\n    b.\"\"\"\n    return \"\"\"c\n  d\"\"\"\n";
    let expected =
        "def g(self):\n        \"\"\"A\n        b.\"\"\"\n        return \"\"\"c\n  d\"\"\"";
    let expected_text = CLASS.replace("def g(self): ...", expected);
    assert_eq!(replace_symbol((Python, CLASS, "g"), code), expected_text);
    assert_eq!(replace_symbol((Python, CLASS, "g"), &format!("    {expected}")), expected_text);
    assert_eq!(
        replace_symbol((TypeScript, "class A {\n  f() {}\n}\n", "f"), "f() {\n  return `a\nb`;\n}"),
        "class A {\n  f() {\n    return `a\nb`;\n  }\n}\n"
    );
}

#[test]
fn replace_keeps_the_separator_of_a_list() {
    for code in ["b: u16", "b: u16,\n"] {
        let actual = replace_symbol((Rust, "struct A { a: u8, c: u8 }", "a"), code);
        assert_eq!(actual, "struct A { b: u16, c: u8 }");
    }
}

#[test]
fn invalid_edits_are_refused() {
    for code in ["def f(self:\n    pass", "def f(self):\nreturn 1", "def f():\n    a\n      b"] {
        let reason = replace_symbol((Python, CLASS, "f"), code);
        assert!(reason.starts_with("the result has a syntax error"), "{reason}");
    }
    let cases = [
        (replace_symbol((Python, CLASS, "f"), "print(1)"), "declares no symbol"),
        (replace_symbol((Rust, "fn f() {}\n", "f"), "fn f() {"), "syntax error"),
        (replace_symbol((Python, "a, b = 1, 2\n", "a"), "a = 1"), "declares other names"),
        (delete_symbol((TypeScript, "let a = 1,\n  b = 2;\n", "b")), "declares other names"),
        (delete_symbol((Rust, "fn f() {} fn g() {}\n", "g")), "shares a line"),
        (delete_symbol((Python, "class A:\n    def f(): ...\n", "f")), "syntax error"),
    ];
    for (reason, expected) in cases {
        assert!(reason.contains(expected), "`{expected}` is not in: {reason}");
    }
}

#[test]
fn insert_stays_outside_comments_and_attributes() {
    let insert = |name, is_before| {
        let code = "def h():\n    pass\n";
        edit_symbol((Python, CLASS, name), |it, item| it.insert_symbol(item, code, is_before))
    };
    let method = "def h():\n        pass\n\n    ";
    assert_eq!(insert("f", true), CLASS.replace("# Doc.", &format!("{method}# Doc.")));
    assert_eq!(insert("f", false), CLASS.replace("def g", &format!("{method}def g")));
    assert_eq!(insert("A", false), CLASS.replace("B =", "def h():\n    pass\n\n\nB ="));
}

#[test]
fn docstring_stays_with_its_python_variable() {
    let text = "A = 1\n\"\"\"About\nA.\"\"\"\nB = 2\n\"b\".strip()\n";
    assert_eq!(delete_symbol((Python, text, "A")), "B = 2\n\"b\".strip()\n");
    assert_eq!(delete_symbol((Python, text, "B")), text.replace("B = 2\n", ""));
    let inserted =
        edit_symbol((Python, text, "A"), |it, item| it.insert_symbol(item, "C = 3", false));
    assert_eq!(inserted, text.replace("B =", "C = 3\nB ="));
    for (code, expected) in [
        ("A = 3\nC = 4", text.replace("= 1", "= 3").replace("B =", "C = 4\nB =")),
        ("A = 1\n'''New.'''", text.replace("\"\"\"About\nA.\"\"\"", "'''New.'''")),
    ] {
        assert_eq!(replace_symbol((Python, text, "A"), code), expected);
    }
    assert_eq!(delete_symbol((Python, "type A = int\nR'a' 'b'\nB = 1\n", "A")), "B = 1\n");
    assert_eq!(delete_symbol((Python, "A = 1\n\n'Section'\n", "A")), "'Section'\n");
}

#[test]
fn comment_between_attributes_stays_with_them() {
    let text = "# Doc.\n@first\n# Reason.\n@second\ndef f(): ...\n";
    for (code, expected) in [("def f(): ...", "# Doc."), ("# New.\ndef f(): ...", "# New.")] {
        assert_eq!(replace_symbol((Python, text, "f"), code), text.replace("# Doc.", expected));
    }
}

#[test]
fn rust_attribute_without_an_item_is_refused() {
    for suffix in ["/// Doc.", "#[inline]\n// Comment."] {
        for text in ["fn f() {}\n", "impl A {\n    fn f() {}\n}\n"] {
            let reason = replace_symbol((Rust, text, "f"), &format!("fn f() {{}}\n{suffix}"));
            assert!(reason.contains("syntax error"), "{reason}");
        }
    }
}

#[test]
fn delete_leaves_one_gap() {
    let cases = [
        ("f", "class A:\n    def g(self): ...\n\n\nB = 1\n".to_owned()),
        ("g", CLASS.replace("\n    def g(self): ...\n", "")),
        ("A", "B = 1\n".to_owned()),
        ("B", CLASS.replace("\n\nB = 1\n", "")),
    ];
    for (name, expected) in cases {
        for ending in ["\n", "\r\n"] {
            let actual = delete_symbol((Python, &CLASS.replace('\n', ending), name));
            assert_eq!(actual, expected.replace('\n', ending));
        }
    }
}

#[test]
fn file_headers_and_directives_are_not_a_symbols_comment() {
    let cases = [
        (Python, "# -*- coding: latin-1 -*-\n", "def f(): ...\n"),
        (Python, "# Copyright holders.\n# All rights reserved.\n", "def f(): ...\n"),
        (TypeScript, "/// <reference lib=\"es2020\" />\n", "function f() {}\n"),
        (TypeScript, "/* SPDX-License-Identifier: MIT */\n", "/** Doc. */\nfunction f() {}\n"),
        (Go, "package m\n//go:generate tool\n", "func f() {}\n"),
    ];
    for (language, header, declaration) in cases {
        assert_eq!(delete_symbol((language, &format!("{header}{declaration}"), "f")), header);
    }
    let text = "package m\n\n// Old.\n//go:embed a.txt\nvar data string\n";
    assert_eq!(
        replace_symbol((Go, text, "data"), "// New.\nvar data string"),
        text.replace("Old", "New")
    );
}

#[test]
fn replace_leaves_the_following_code_intact() {
    let text = "const b = 2\n;[1].forEach(x => x)\n";
    assert_eq!(replace_symbol((TypeScript, text, "b"), "const b = 3"), text.replace('2', "3"));
    let reason =
        replace_symbol((TypeScript, "function g() {} run();\n", "g"), "function g() {} // x");
    assert!(reason.contains("would hide the code"), "{reason}");
    let text = "enum E {\n  A = 1,\n  B,\n}\n";
    assert_eq!(
        replace_symbol((TypeScript, text, "A"), "A = 3 // Note."),
        text.replace("1,", "3, // Note.")
    );
    let reason = replace_symbol((Python, CLASS, "f"), "def a(): ...\ndef b(): ...");
    assert!(reason.contains("its attributes fit none"), "{reason}");
}

#[test]
fn new_text_gets_the_indentation_character_of_the_file() {
    let method = "class A:\n>def f(self):\n>>if a:\n>>>return '''1\n\t  2'''\n";
    let function =
        "/**\n * Doc.\n */\nfunction f() {\n>/*\n> * Note.\n> */\n>if (a) {\n>>g(1);\n>}\n}\n";
    for (language, template, header) in [(Python, method, "class A:\n"), (TypeScript, function, "")]
    {
        for (file_unit, code_unit) in [("    ", "\t"), ("  ", "\t"), ("\t", "    "), ("\t", "  ")] {
            let text = template.replace('>', file_unit);
            let code = template[header.len()..].replace('>', code_unit).replace('1', "3");
            assert_eq!(replace_symbol((language, &text, "f"), &code), text.replace('1', "3"));
        }
    }
}

#[test]
fn delete_does_not_change_the_value_of_other_go_constants() {
    let text = "package m\n\nconst (\n\tA = iota\n\tB\n\tC\n\tD = 7\n\tE\n\tF\n)\n\nconst (\n\tG = 1\n\tH = iota\n)\n";
    for (name, changed_name) in [("A", "B"), ("B", "C"), ("D", "E"), ("G", "H")] {
        let reason = delete_symbol((Go, text, name));
        assert!(reason.starts_with(&format!("the value of `{changed_name}` would")), "{reason}");
    }
    for (name, line) in [("C", "\tC\n"), ("E", "\tE\n"), ("H", "\tH = iota\n")] {
        assert_eq!(delete_symbol((Go, text, name)), text.replace(line, ""));
    }
    assert_eq!(replace_symbol((Go, text, "B"), "_"), text.replace('B', "_"));
}

#[test]
fn insert_separates_enum_members_with_commas() {
    let cases = [
        ("B", "C", false, "B,\n  C"),
        ("B // Old.", "C, // New.", false, "B, // Old.\n  C // New."),
        ("B,", "C", false, "B,\n  C,"),
        ("B", "C", true, "C,\n  B"),
    ];
    let insert = |language, (old, code, is_before, expected): (&str, &str, bool, &str)| {
        let terminator = if matches!(language, C | Cpp) { ";" } else { "" };
        let build_text = |members| format!("enum E {{\n  A,\n  {members}\n}}{terminator}\n");
        let actual = edit_symbol((language, &build_text(old), "B"), |editor, item| {
            editor.insert_symbol(item, code, is_before)
        });
        assert_eq!(actual, build_text(expected), "{language:?}");
    };
    for language in [Rust, TypeScript, C, Cpp, Java, CSharp] {
        cases.into_iter().for_each(|case| insert(language, case));
    }
    insert(Java, ("B;", "C", false, "B,\n  C;"));
}

#[test]
fn a_specifier_macro_is_part_of_a_c_declaration() {
    let function = "API_EXPORT Count f(void) {\n  return 1;\n}\n";
    let rest = "API_EXPORT int (g) (void);\nuint32_t const *h(void);\n";
    for language in [C, Cpp] {
        let text = format!("{function}{rest}");
        let names = SyntaxOutline::parse(language, &text).items.into_iter().map(|item| item.name);
        assert_eq!(Vec::from_iter(names), ["f", "g", "h"]);
        assert_eq!(delete_symbol((language, &text, "f")), rest);
    }
}

/// A language, a file's header, a function and a container. `~` is a name, and `$` the members.
const TEMPLATES: [(Language, &str, &str, &str); 5] = [
    (Python, "", "# Doc.\n@cache\ndef ~(a):\n    return '*/'", "class ~:\n$"),
    (Rust, "", "/// Doc.\n#[inline]\nfn ~() { /* \" */ }", "mod ~ {\n$\n}"),
    (TypeScript, "", "/** Doc. */\nfunction ~() {\n  return `a`\n}", "namespace ~ {\n$\n}"),
    (Go, "package a\n\n", "// Doc.\nfunc ~() {\n\tprintln(`a`)\n}", "$"),
    (Php, "<?php\n", "/** Doc. */\nfunction ~() {}", "class ~ {\n$\n}"),
];

#[test]
fn an_excerpt_gives_the_same_result_as_the_whole_text() {
    let (mut rng, mut excerpt_count, mut refusal_count) = (fastrand::Rng::with_seed(1), 0, 0);
    for round in 0..1000 {
        let (language, header, function, container) = TEMPLATES[round % TEMPLATES.len()];
        let blocks = (0..5).map(|block| {
            let functions =
                (0..rng.usize(1..4)).map(|it| function.replace('~', &format!("f{block}_{it}")));
            let functions = Vec::from_iter(functions).join("\n\n");
            let members = format!("    {}", functions.replace('\n', "\n    "));
            match rng.bool() {
                true => container.replace('~', &format!("C{block}")).replace('$', &members),
                false => functions,
            }
        });
        let text = &format!("{header}{}\n", Vec::from_iter(blocks).join("\n\n"));
        let outline = &SyntaxOutline::parse(language, text);
        let item = rng.choice(&outline.items).unwrap();
        let mut code = function.replace('~', &item.name);
        match rng.u8(0..4) {
            0 => _ = code.remove(rng.usize(..code.len())),
            1 => code.insert_str(
                rng.usize(..code.len()),
                rng.choice(["}", "(", "\n ", "\"", "/*", "`"]).unwrap(),
            ),
            2 => code = code.split_once('\n').unwrap().1.to_owned(),
            _ => {}
        }
        let (operation, is_before) = (rng.u8(0..3), rng.bool());
        let editor = SymbolEditor { language, text, outline };
        let items = outline.items.clone();
        let without_excerpts =
            SymbolEditor { outline: &SyntaxOutline { items, error_offset: Some(0) }, ..editor };
        let [actual, expected] = [&editor, &without_excerpts].map(|editor| match operation {
            0 => editor.replace_symbol(item, &code),
            1 => editor.insert_symbol(item, &code, is_before),
            _ => editor.delete_symbols(&[item]),
        });
        assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "{text}\n{code}");
        match actual {
            Ok(edit) => excerpt_count += usize::from(editor.build_excerpt(&edit).is_some()),
            Err(_) => refusal_count += 1,
        }
    }
    assert!(excerpt_count > 500 && refusal_count > 50, "{excerpt_count} {refusal_count}");
}

#[test]
fn text_that_joins_its_neighbor_is_refused() {
    let insert_after = |target, code: &str| {
        edit_symbol(target, |editor, item| editor.insert_symbol(item, code, false))
    };
    let dedented = "    def y(self): ...\n\ndef helper():\n    return 2";
    let go_text = "package p\n\nfunc A() {}\n\nfunc B() {}\n\n/* Section. */\n\nfunc C() {}\n";
    for (result, expected) in [
        (insert_after((Python, CLASS, "f"), dedented), "join `helper`"),
        (insert_after((Rust, "fn a() {}\n\nfn b() {}\n", "a"), "#[test]"), "join `b`"),
        (insert_after((Go, go_text, "A"), "func Z() {}\n/* To do."), "not closed"),
        (
            replace_symbol((TypeScript, "const a = 1;\n[1].map(f);\n", "a"), "const a = {}"),
            "join `a`",
        ),
        (delete_symbol((TypeScript, "f()\nconst z = 2;\n[1].map(f)\n", "z")), "add a `;`"),
        (
            replace_symbol((TypeScript, "export @D() class B {}\n", "B"), "export class B {}"),
            "add it to the new text",
        ),
    ] {
        assert!(result.contains(expected), "{result}");
    }
}

#[test]
fn code_that_only_the_grammar_accepts_is_refused() {
    for body in [
        "try:\n        pass",
        "return 1 +\n        2",
        "if a:\n        pass\n      else:\n        pass",
    ] {
        let result = replace_symbol((Python, CLASS, "g"), &format!("def g(self):\n    {body}"));
        assert!(result.contains("syntax error"), "{result}");
    }
    let valid = "def g(self):\n    a = 1 + \\\n        (2 +  # Two.\n        3)\n    try: pass\n    finally: pass";
    assert!(replace_symbol((Python, CLASS, "g"), valid).contains("finally: pass\n"));
    for code in ["func A()\n{\n}", "func A() {}\nimport \"os\""] {
        let result = replace_symbol((Go, "package p\n\nfunc A() {}\n", "A"), code);
        assert!(result.contains("syntax error"), "{result}");
    }
}

#[test]
fn attributes_stay_with_the_declaration_at_the_same_depth() {
    let result = replace_symbol(
        (Rust, "#[test]\nfn a() {}\n", "a"),
        "impl H {\n    fn a() {}\n}\nfn a() {}",
    );
    assert_eq!(result, "impl H {\n    fn a() {}\n}\n#[test]\nfn a() {}\n");
}
