//! One small project in each language. In each, a library has `Shape`, its implementation
//! `Square` and the function `area`, and an app calls `area` from `report`.

use crate::Project;

pub struct Sample {
    /// The server's id, and the program that it needs on `PATH`.
    pub server: &'static str,
    pub program: &'static str,
    pub files: &'static [(&'static str, &'static str)],
    pub library: &'static str,
    pub app: &'static str,
    /// An edit to the library, as old and new text, that breaks the app and nothing else.
    pub breaking_edit: (&'static str, &'static str),
}

impl Sample {
    /// Creates a trusted project with only this sample's server on `PATH`.
    pub fn create_project(&self) -> Project {
        let project = Project::with(self.files).with_programs(&[self.program]);
        let mut project = project.trusted();
        project.env.entry("PATH".into()).and_modify(|path| *path += ":/usr/bin:/bin");
        project
    }

    pub fn file_text(&self, path: &str) -> &'static str {
        self.files.iter().find(|(name, _)| *name == path).unwrap().1
    }

    pub fn broken_library_text(&self) -> String {
        self.file_text(self.library).replacen(self.breaking_edit.0, self.breaking_edit.1, 1)
    }
}

pub const PYRIGHT: Sample = Sample {
    server: "pyright",
    program: "pyright-langserver",
    library: "shapes.py",
    app: "app.py",
    breaking_edit: ("def area(shape: Shape)", "def area(shape: Shape, unit: str)"),
    files: &[
        ("pyproject.toml", "[project]\nname = \"sample\"\nversion = \"1\"\n"),
        (
            "shapes.py",
            r#"class Shape:
    def size(self) -> int:
        return 0


class Square(Shape):
    side = 2

    def size(self) -> int:
        return self.side * self.side


def area(shape: Shape) -> int:
    """The room that a shape takes."""
    return shape.size()
"#,
        ),
        (
            "app.py",
            r#"from shapes import Square, area


def report() -> int:
    square = Square()
    return area(square)


def main() -> int:
    return report()
"#,
        ),
    ],
};

pub const TY: Sample = Sample { server: "ty", program: "ty", ..PYRIGHT };
pub const PYREFLY: Sample = Sample { server: "pyrefly", program: "pyrefly", ..PYRIGHT };
pub const PYLSP: Sample = Sample { server: "pylsp", program: "pylsp", ..PYRIGHT };

pub const TYPESCRIPT: Sample = Sample {
    server: "typescript",
    program: "typescript-language-server",
    library: "src/shapes.ts",
    app: "src/app.ts",
    breaking_edit: ("area(shape: Shape)", "area(shape: Shape, unit: string)"),
    files: &[
        (
            "tsconfig.json",
            r#"{ "compilerOptions": { "strict": true, "noEmit": true, "lib": ["es2020"], "types": [] }, "include": ["src"] }"#,
        ),
        (
            "src/shapes.ts",
            r#"export interface Shape {
  size(): number;
}

export class Square implements Shape {
  side = 2;

  size(): number {
    return this.side * this.side;
  }
}

/** The room that a shape takes. */
export function area(shape: Shape): number {
  return shape.size();
}
"#,
        ),
        (
            "src/app.ts",
            r#"import { Square, area } from "./shapes";

export function report(): number {
  const square = new Square();
  return area(square);
}

export function main(): number {
  return report();
}
"#,
        ),
    ],
};

pub const TSGO: Sample = Sample { server: "tsgo", program: "tsgo", ..TYPESCRIPT };

pub const RUST: Sample = Sample {
    server: "rust",
    program: "rust-analyzer",
    library: "src/shapes.rs",
    app: "src/app.rs",
    breaking_edit: ("area(shape: &dyn Shape)", "area(shape: &dyn Shape, _unit: u8)"),
    files: &[
        ("Cargo.toml", "[package]\nname = \"sample\"\nversion = \"1.0.0\"\nedition = \"2021\"\n"),
        (".gitignore", "Cargo.lock\ntarget\n"),
        ("src/lib.rs", "pub mod app;\npub mod shapes;\n"),
        (
            "src/shapes.rs",
            r#"pub trait Shape {
    fn size(&self) -> u32;
}

pub struct Square {
    pub side: u32,
}

impl Shape for Square {
    fn size(&self) -> u32 {
        self.side * self.side
    }
}

/// The room that a shape takes.
pub fn area(shape: &dyn Shape) -> u32 {
    shape.size()
}
"#,
        ),
        (
            "src/app.rs",
            r#"use crate::shapes::{area, Square};

pub fn report() -> u32 {
    let square = Square { side: 2 };
    area(&square)
}

pub fn main() -> u32 {
    report()
}
"#,
        ),
    ],
};

pub const GOPLS: Sample = Sample {
    server: "gopls",
    program: "gopls",
    library: "shapes.go",
    app: "app.go",
    breaking_edit: ("area(shape Shape)", "area(shape Shape, _ string)"),
    files: &[
        ("go.mod", "module sample\n\ngo 1.22\n"),
        (
            "shapes.go",
            "package main

type Shape interface {
\tsize() int
}

type Square struct {
\tside int
}

func (s Square) size() int {
\treturn s.side * s.side
}

// The room that a shape takes.
func area(shape Shape) int {
\treturn shape.size()
}
",
        ),
        (
            "app.go",
            "package main

func report() int {
\tsquare := Square{side: 2}
\treturn area(square)
}

func main() {
\treport()
}
",
        ),
    ],
};

/// C has no hierarchies, so this one is C++.
pub const CLANGD: Sample = Sample {
    server: "clangd",
    program: "clangd",
    library: "shapes.hpp",
    app: "app.cpp",
    breaking_edit: ("area(const Shape &shape)", "area(const Shape &shape, int unit)"),
    files: &[
        ("compile_flags.txt", "-xc++\n-std=c++17\n"),
        (
            "shapes.hpp",
            r#"#pragma once

struct Shape {
  virtual int size() const = 0;
};

struct Square : Shape {
  int side = 2;
  int size() const override { return side * side; }
};

// The room that a shape takes.
inline int area(const Shape &shape) { return shape.size(); }
"#,
        ),
        (
            "app.cpp",
            r#"#include "shapes.hpp"

int report() {
  Square square;
  return area(square);
}

int main() { return report(); }
"#,
        ),
    ],
};
