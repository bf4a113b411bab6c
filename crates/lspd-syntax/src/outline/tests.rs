use super::{SyntaxOutline, may_declare};
use crate::occurrences::Language::{self, *};

/// Each source with one line for each of its items: the kind, the qualified name and the signature.
const CASES: &[(Language, &str, &str)] = &[
    (
        Python,
        "import os\nLIMIT = 1\nLIMIT = 2\nfor index in []: pass\n@final\nclass Shape(Base):\n    sides: int = 0\n    def __init__(\n        self,  # comment\n        size: int,\n    ) -> None:\n        self.size = local = size\n        self.sides = 1\n        def helper(): ...\n",
        "Constant LIMIT: LIMIT = 1
Class Shape: class Shape(Base)
Field Shape.sides: sides: int = 0
Method Shape.__init__: def __init__(self, size: int) -> None
Function Shape.__init__.helper: def helper()
Field Shape.size: self.size = local = size",
    ),
    (
        TypeScript,
        "const fs = require('fs');\nexport type Id = string;\nexport const area = (a: { b: number }): number => { const c = 1; return c };\nenum Color { Red }\nconst api = {\n  get() {},\n};\nclass Shape {\n  constructor(private size: number) {}\n  #decode() { const size = 1 }\n}\nexports.load = function () {};\n",
        "Type Id: export type Id = string
Function area: export const area = (a: { b: number }): number
Enum Color: enum Color
EnumMember Color.Red: Red
Constant api: const api = { …
Method api.get: get()
Class Shape: class Shape
Constructor Shape.constructor: constructor(private size: number)
Property Shape.size: private size: number
Method Shape.#decode: #decode()
Function load: exports.load = function ()",
    ),
    (
        Rust,
        "/// Doc.\n#[derive(Debug)]\npub struct Shape<T> {\n    size: T,\n}\nimpl<T> Area for Shape<T> {\n    fn area(&self) -> u32 { const A: u32 = 1; A }\n}\ntype Id = u8;\n",
        "Struct Shape: pub struct Shape<T>
Field Shape.size: size: T
Object impl<T> Area for Shape<T>: impl<T> Area for Shape<T>
Method Shape.area: fn area(&self) -> u32
Type Id: type Id = u8",
    ),
    (
        Go,
        "package a\nconst (\n\tA = 1\n\tB = 2\n)\ntype Shape struct {\n\tsize int\n}\ntype Id int\nfunc (s *Shape) Area() int { var x struct{ y int }; return x.y }\n",
        "Constant A: A = 1
Constant B: B = 2
Struct Shape: type Shape struct
Field Shape.size: size int
Type Id: type Id int
Method Shape.Area: func (s *Shape) Area() int",
    ),
    (
        Cpp,
        "namespace geo {\nclass Shape {\n  Shape();\n  bool operator<(Shape other);\n};\nint Shape::area() { return 1; }\n}\n",
        "Namespace geo: namespace geo
Class geo.Shape: class Shape
Constructor geo.Shape.Shape: Shape()
Method geo.Shape.operator<: bool operator<(Shape other)
Method geo.Shape.area: int Shape::area()",
    ),
    (
        C,
        "#define MAX 1\ntypedef struct {\n  int x;\n} Point;\nint sum(int a);\n",
        "Constant MAX: #define MAX 1
Struct Point: typedef struct
Field Point.x: int x
Function sum: int sum(int a)",
    ),
    (
        Java,
        "class Shape {\n  Shape() {}\n  @Override\n  public int area() { int a = 1; return a; }\n}\n",
        "Class Shape: class Shape
Constructor Shape.Shape: Shape()
Method Shape.area: public int area()",
    ),
    (
        CSharp,
        "interface IShape {\n  [Pure]\n  int Area();\n}\n",
        "Interface IShape: interface IShape\nMethod IShape.Area: int Area()",
    ),
    (
        Ruby,
        "class Shape\n  def self.build(size)\n    size\n  end\nend\n",
        "Class Shape: class Shape\nMethod Shape.build: def self.build(size)",
    ),
    (
        Php,
        "<?php\nclass Shape {\n  private int $size;\n  function area(): int { $a = 1; }\n}\n",
        "Class Shape: class Shape
Property Shape.size: private int $size
Method Shape.area: function area(): int",
    ),
];

fn render_outline(language: Language, text: &str) -> String {
    let lines = SyntaxOutline::parse(language, text).items.into_iter().map(|item| {
        let container = item.container.map(|name| name + ".").unwrap_or_default();
        format!("{:?} {container}{}: {}", item.kind, item.name, item.signature)
    });
    Vec::from_iter(lines).join("\n")
}

#[test]
fn outlines_have_kinds_and_signatures_with_any_line_ending() {
    for (language, text, expected) in CASES {
        for ending in ["\n", "\r\n", "\r"] {
            let actual = render_outline(*language, &text.replace('\n', ending));
            assert_eq!(actual, *expected, "{language:?} with {ending:?}");
        }
    }
}

#[test]
fn full_range_has_attached_comments_and_attributes() {
    let cases = [
        (Python, "x = 1  # no\n", "# Yes.\n@cache  # Yes.\ndef area(): ..."),
        (Python, "class A:\n    ", "# Yes.\n    def area(): ..."),
        (Rust, "//! No.\n", "/// Yes.\n#[inline]\n\nfn area() {}"),
        (TypeScript, "// No.\n\n", "/** Yes. */\n@sealed\nexport class area {}"),
        (C, "", "/* Yes. */\nstruct area { int a; };"),
    ];
    for (language, prefix, expected) in cases {
        let text = format!("{prefix}{expected}\n");
        let items = SyntaxOutline::parse(language, &text).items;
        let item = items.iter().find(|item| item.name == "area").unwrap();
        assert_eq!(&text[item.get_full_range()], expected);
    }
}

#[test]
fn deep_nesting_is_reported_as_an_error() {
    let text = "function f() {".repeat(20_000) + &"}".repeat(20_000);
    let outline = SyntaxOutline::parse(TypeScript, &text);
    assert_eq!((outline.items.len(), outline.error_offset), (100, Some(1400)));
}

/// Also shows that a text with syntax errors gives valid ranges.
#[test]
fn text_filter_accepts_every_item_of_mutated_sources() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (language, text, _) in CASES {
        for round in 0..200 {
            let mut text = (*text).to_owned();
            for _ in 0..round % 4 {
                let start = text.floor_char_boundary(rng.usize(..=text.len()));
                let end = text.floor_char_boundary(start + rng.usize(..6));
                text.replace_range(
                    start..end,
                    rng.choice(["", " ", "\n", "é", "{", "/*"]).unwrap(),
                );
            }
            let outline = SyntaxOutline::parse(*language, &text);
            for item in outline.items.iter().filter(|item| !item.is_group) {
                assert!(text[item.get_full_range()].contains(&text[item.name_range.clone()]));
                let name = item.name.trim_start_matches('#');
                assert!(
                    outline.error_offset.is_some() || may_declare(*language, &text, name),
                    "`{name}` in:\n{text}"
                );
            }
        }
    }
    assert!(!may_declare(Python, "from a import save\nsave(model.save())\n", "save"));
}
