//! Small projects for random edits, with computable expected errors.

use crate::{
    Project,
    oracle::{self, parse_errors, run_batch_checker},
};
use fastrand::Rng;
use std::{collections::BTreeSet, fs};

/// Two libraries, each with a function `f`, and an app for each that calls it. `#` stands for the
/// number of the pair, and `@` for the parameters or arguments.
pub struct Language {
    static_files: &'static [(&'static str, &'static str)],
    library: (&'static str, &'static str),
    app: (&'static str, &'static str),
    /// For one parameter, and for two. The second also moves `f` down a line.
    parameters: [&'static str; 2],
}

pub const PYTHON: Language = Language {
    static_files: &[("pyproject.toml", "[tool.ruff.lint]\nselect = [\"F821\"]\n")],
    library: ("lib#.py", "def f(@): ...\n"),
    app: ("app#.py", "from lib# import f\n\nf(@)\n"),
    parameters: ["a", "a, b"],
};

pub const TYPESCRIPT: Language = Language {
    static_files: &[(
        "tsconfig.json",
        r#"{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] } }"#,
    )],
    library: ("lib#.ts", "export function f(@) {}\n"),
    app: ("app#.ts", "import { f } from './lib#';\n\nf(@);\n"),
    parameters: ["a: number", "a: number, b: number"],
};

pub const RUST: Language = Language {
    static_files: &[
        ("Cargo.toml", "[package]\nname = \"p\"\nedition = \"2021\"\n[lib]\ntest = false\n"),
        ("src/lib.rs", "pub mod app0;\npub mod app1;\npub mod lib0;\npub mod lib1;\n"),
    ],
    library: ("src/lib#.rs", "pub fn f(@) {}\n"),
    app: ("src/app#.rs", "pub fn main() {\n    use crate::lib#::f;\n    f(@);\n}\n"),
    parameters: ["_: u8", "_: u8, _: u8"],
};

pub const GO: Language = Language {
    static_files: &[("go.mod", "module p\n\ngo 1.22\n")],
    library: ("lib#/lib.go", "package lib; func F(@) {}\n"),
    app: ("app#/app.go", "package app\nimport lib \"p/lib#\"\nfunc main() { lib.F(@) }\n"),
    parameters: ["a int", "a, b int"],
};

pub const C: Language = Language {
    static_files: &[("compile_flags.txt", "-xc\n")],
    library: ("lib#.h", "static inline void f(@) {}\n"),
    app: ("app#.c", "#include \"lib#.h\"\n\nvoid run#(void) { f(@); }\n"),
    parameters: ["int a", "int a, int b"],
};

const ARGUMENTS: [&str; 3] = ["1", "1, 2", "undefined_name"];
/// Each app makes its call on this line.
const CALL_LINE: usize = 3;

/// The variant index of each file. `None` means that the library file does not exist.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ProjectState {
    pub libraries: [Option<usize>; 2],
    pub apps: [usize; 2],
}

pub type ErrorLocations = BTreeSet<(String, u32)>;

fn expand_template(template: &str, pair: usize, list: &str) -> String {
    template
        .replace("#include", "\0")
        .replace('#', &pair.to_string())
        .replace('\0', "#include")
        .replace('@', list)
}

impl Language {
    pub fn get_manifest_path(&self) -> &'static str {
        self.static_files[0].0
    }

    pub fn library_path(&self, pair: usize) -> String {
        expand_template(self.library.0, pair, "")
    }

    pub fn app_path(&self, pair: usize) -> String {
        expand_template(self.app.0, pair, "")
    }

    pub fn library_text(&self, variant: usize) -> String {
        "\n".repeat(variant) + &expand_template(self.library.1, 0, self.parameters[variant])
    }

    pub fn app_text(&self, pair: usize, variant: usize) -> String {
        expand_template(self.app.1, pair, ARGUMENTS[variant])
    }

    pub fn function_name(&self) -> &'static str {
        if self.app.1.contains("F(") { "F" } else { "f" }
    }

    /// The target of an app's call.
    pub fn call_site(&self, pair: usize) -> String {
        format!("{}:{CALL_LINE}:{}", self.app_path(pair), self.function_name())
    }

    pub fn create_project(&self, state: &ProjectState) -> Project {
        let project = Project::with(&[]);
        self.write_files(&project, "", state);
        project.trusted()
    }

    /// Writes the files of `state` under `dir` in `project`.
    pub fn write_files(&self, project: &Project, dir: &str, state: &ProjectState) {
        let write = |path: &str, text: &str| project.write(project.path(dir).join(path), text);
        self.static_files.iter().for_each(|(path, text)| write(path, text));
        for pair in 0..2 {
            write(&self.app_path(pair), &self.app_text(pair, state.apps[pair]));
            state.libraries[pair]
                .inspect(|variant| write(&self.library_path(pair), &self.library_text(*variant)));
        }
    }

    /// Introduces or fixes an error, or creates, deletes or renames a file.
    pub fn apply_random_edit(
        &self,
        project: &Project,
        dir: &str,
        state: &mut ProjectState,
        rng: &mut Rng,
    ) {
        let (pair, is_atomic_save) = (rng.usize(..2), rng.bool());
        let library = |pair| project.path(dir).join(self.library_path(pair));
        let save = |path: std::path::PathBuf, text: String| match is_atomic_save {
            true => {
                project.write(path.with_added_extension("tmp"), text);
                fs::rename(path.with_added_extension("tmp"), path).unwrap();
            }
            false => project.write(path, text),
        };
        match (rng.usize(..6), state.libraries[pair]) {
            (0, Some(_)) => {
                fs::remove_file(library(pair)).unwrap();
                state.libraries[pair] = None;
            }
            (1, Some(_)) => {
                fs::create_dir_all(library(1 - pair).parent().unwrap()).unwrap();
                fs::rename(library(pair), library(1 - pair)).unwrap();
                state.libraries[1 - pair] = state.libraries[pair].take();
            }
            (2 | 3, _) => {
                state.apps[pair] = (state.apps[pair] + rng.usize(1..3)) % 3;
                save(
                    project.path(dir).join(self.app_path(pair)),
                    self.app_text(pair, state.apps[pair]),
                );
            }
            (_, variant) => {
                let variant = variant.map_or(rng.usize(..2), |variant| 1 - variant);
                state.libraries[pair] = Some(variant);
                save(library(pair), self.library_text(variant));
            }
        }
    }

    /// Runs the batch checker on a copy of the project. `go vet` and the C compiler stop at the
    /// first missing import, so Go and C use a newly started server instead.
    pub fn compute_expected_errors(&self, server: &str, state: &ProjectState) -> ErrorLocations {
        let copy = self.create_project(state);
        let errors = match oracle::get_batch_checker(server) {
            Some(_) => run_batch_checker(&copy, server),
            None => parse_errors(
                &copy,
                &copy
                    .lspctl("check --json")
                    .assert_contains("\"state\":\"fresh\",\"items\"")
                    .json(),
            ),
        };
        errors.into_iter().map(|error| (error.path, error.line)).collect()
    }
}
