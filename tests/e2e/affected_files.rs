//! Which files `check --new` checks.

use lspd_syntax::module_summary::python::{list_structural_members, list_type_names};
use lspd_test_kit::{Project, assert_generated, get_servers_dir};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

const LIBRARY: &str = "def scale(size: int) -> int:\n    return size\n";
const CALLER: &str = "from library import scale\nscale(1)\n";
const TSCONFIG: &str =
    r#"{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] }, "include": ["src"] }"#;

fn count_servers(project: &Project) -> usize {
    project.get_status()["servers"].as_array().unwrap().len()
}

fn count_checked_files(project: &Project) -> u64 {
    let answer = project.lspctl("check --new --json").json();
    assert_eq!(answer["state"], "fresh", "{answer}");
    answer["files"].as_u64().unwrap()
}

#[test]
fn unchanged_tree_starts_no_server() {
    let project = Project::with(&[("old.py", "x: int = ''\n"), ("README.md", "")]).committed();
    project.write("README.md", "edited");
    project.lspctl("check --new").assert_clean().assert_contains("no change affects a source file");
    assert_eq!(count_servers(&project), 0);
}

#[test]
fn cold_check_covers_only_affected_files() {
    let files = [("library.py", LIBRARY), ("caller.py", CALLER), ("other.py", "x: int = ''\n")];
    let project = Project::with(&files).committed();
    project.replace("library.py", "return size", "return 2 * size");
    assert_eq!(count_checked_files(&project), 1);
    project.replace("library.py", "size: int", "size: int, factor: int");
    project.lspctl("stop");
    project.lspctl("check --new").assert_error_at("caller.py:2").assert_contains("2 files checked");
}

#[test]
fn added_file_needs_no_second_server() {
    let project = Project::with(&[("app.py", "x: int = ''\n")]).committed();
    project.write("library.py", LIBRARY);
    project.write("app.py", format!("{CALLER}x: int = ''\n"));
    project.lspctl("check --new").assert_exit(0).assert_contains("1 pre-existing");
    assert_eq!(count_servers(&project), 1);
}

#[test]
fn unaffected_language_or_root_brings_no_note() {
    let project = Project::with(&[
        ("tsconfig.json", TSCONFIG),
        ("src/a.ts", "export const a = 1;\n"),
        ("runtime/deno.json", "{}"),
        ("runtime/main.ts", "export {};\n"),
        ("native/Cargo.toml", "[package]\nname = \"native\"\n"),
        ("native/src/lib.rs", "pub const HELP: &str = include_str!(\"../help.txt\");\n"),
        ("native/help.txt", ""),
        ("notes.txt", ""),
    ])
    .committed();
    project.write("src/a.ts", "export const a = 2;\n");
    project.write("notes.txt", "edited");
    assert_eq!(project.lspctl("check --new").assert_clean().stderr, "");
    project.run_shell("rm native/help.txt");
    project.lspctl("check --new").assert_exit(3).assert_contains("lspctl trust");
}

#[test]
fn affected_file_is_checked_although_config_omits_it() {
    let project = Project::with(&[
        ("pyrightconfig.json", r#"{ "exclude": ["excluded"] }"#),
        ("library.py", LIBRARY),
        ("excluded/caller.py", CALLER),
        ("excluded/old.py", "x: int = ''\n"),
        (".hidden/caller.py", CALLER),
        ("tsconfig.json", TSCONFIG),
        ("src/a.ts", "export const a = 1;\n"),
        ("tools/build.ts", "import { a } from '../src/a';\nexport const b: number = a;\n"),
    ])
    .committed();
    project.replace("library.py", "size: int", "size: str");
    project.replace("src/a.ts", "1", "'one'");
    let output = project.lspctl("check --new");
    for location in ["excluded/caller.py:2", ".hidden/caller.py:2", "tools/build.ts:2"] {
        output.assert_contains(location);
    }
    output
        .assert_contains("checked although excluded by pyrightconfig.json: excluded/caller.py")
        .assert_contains("checked although excluded by tsconfig.json: tools/build.ts")
        .assert_not_contains("old.py");
}

#[test]
fn file_limit_applies_to_affected_files() {
    let project = Project::with(&[("library.py", LIBRARY), ("caller.py", CALLER)]);
    project.run_shell("mkdir bulk && cd bulk && seq -f m%g.py 20000 | xargs touch");
    let project = project.committed();
    project.replace("library.py", "size: int", "size: str");
    project.lspctl("check --new").assert_error_at("caller.py:2");
    project.write("pyrightconfig.json", "{}");
    project.lspctl("check --new").assert_exit(2).assert_contains("over the limit of 20000");
}

#[test]
fn likeliest_files_are_checked_first() {
    let project = Project::with(&[
        ("tsconfig.json", TSCONFIG),
        ("src/shape.ts", "export class Shape { grow(): void {} }\n"),
        ("src/value.ts", "import { Shape } from './shape';\nexport const value = new Shape();\n"),
        ("src/z.ts", "import { value } from './value';\nvalue.grow();\n"),
    ])
    .committed();
    project.replace("src/shape.ts", "grow()", "grow(by: number)");
    let output = project.lspctl("check --new --max-files 2");
    output.assert_exit(1).assert_contains("src/z.ts:2").assert_contains("checked 2 of 3 files");
}

#[test]
fn protocol_of_installed_package_is_structural() {
    let project = Project::with(&[
        (".gitignore", ".venv"),
        ("shape.py", "class Shape:\n    def rasterize(self) -> int:\n        return 1\n"),
        ("app.py", "from canvas import draw\nfrom shape import Shape\ndraw(Shape())\n"),
    ]);
    project.run_shell("python3 -m venv --without-pip .venv");
    let packages = project.run_shell("echo .venv/lib/*/site-packages");
    project.write(
        format!("{}/canvas.py", packages.trim()),
        "from typing import Protocol\nclass Drawable(Protocol):\n    def rasterize(self) -> int: ...\ndef draw(item: Drawable) -> None: ...\n",
    );
    let project = project.committed();
    project.replace("shape.py", "(self)", "(self, scale: int)");
    project.lspctl("check --new").assert_error_at("app.py:3");
}

#[test]
fn typeshed_tables_are_current() {
    let directory = "crates/lspd-syntax/src/module_summary/python";
    let (members, type_names) =
        (build_typeshed_table(list_structural_members), build_typeshed_table(list_type_names));
    assert!(members.contains(" read ") && type_names.contains(" Decimal "));
    assert_generated(&format!("{directory}/typeshed_members.txt"), &members);
    assert_generated(&format!("{directory}/typeshed_type_names.txt"), &type_names);
}

/// One line for each package, with the names that `list_names` finds in its stubs.
fn build_typeshed_table(list_names: fn(&str) -> Vec<&str>) -> String {
    let typeshed = get_servers_dir().join("node/node_modules/pyright/dist/typeshed-fallback");
    let (mut pending, mut members) = (vec![typeshed.clone()], BTreeMap::<_, BTreeSet<_>>::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension() == Some("pyi".as_ref()) {
            // A package's stubs are in `stubs/DISTRIBUTION/PACKAGE`.
            let relative = path.strip_prefix(&typeshed).unwrap().to_str().unwrap();
            let package = relative.split(['/', '.']).next().filter(|first| *first == "stdlib");
            let package =
                package.or_else(|| relative.split('/').nth(2)?.split('.').next()).unwrap();
            let source = fs::read_to_string(&path).unwrap();
            for name in list_names(&source) {
                members.entry(package.to_owned()).or_default().insert(name.to_owned());
            }
        }
    }
    let to_line = |(package, names)| format!("{package} {}\n", Vec::from_iter(names).join(" "));
    members.into_iter().map(to_line).collect()
}

#[test]
fn import_adds_errors_of_file_outside_include() {
    let files = [
        ("tsconfig.json", TSCONFIG),
        ("src/a.ts", "export {};\n"),
        ("tools/b.ts", "export const b: number = '';\n"),
    ];
    let project = Project::with(&files).committed();
    project.write("src/a.ts", "export { b } from '../tools/b';\n");
    project.lspctl("check --new").assert_error_at("tools/b.ts:1");
}

#[test]
fn import_cycle_is_reported_in_unedited_file() {
    let config = ("pyrightconfig.json", r#"{ "reportImportCycles": "error" }"#);
    let project = Project::with(&[config, ("a.py", "import b\n"), ("b.py", "")]).committed();
    project.write("b.py", "import a\n");
    project.lspctl("check --new").assert_error_at("a.py:1");
}

#[test]
fn go_change_reaches_distant_importers_in_any_order_of_checks() {
    let project = Project::with(&[
        ("go.mod", "module m\ngo 1.21\n"),
        ("p0/a.go", "package p0\n\ntype T int\n"),
        ("app/a.go", "package app\n\nimport \"m/p4\"\n\nvar _ int = int(p4.V)\n"),
    ]);
    for index in 1..5 {
        let value = if index == 1 { "*new(inner.T)" } else { "inner.V" };
        let text =
            format!("package p{index}\n\nimport inner \"m/p{}\"\n\nvar V = {value}\n", index - 1);
        project.write(format!("p{index}/a.go"), text);
    }
    let project = project.committed();
    let check_nearest_first = || {
        (0..5).for_each(|index| _ = project.lspctl(&format!("check p{index}/a.go")).assert_clean());
        project.lspctl("check app/a.go")
    };
    for restarts in [false, true] {
        check_nearest_first().assert_clean();
        if restarts {
            project.lspctl("stop");
        }
        project.replace("p0/a.go", "int", "bool");
        check_nearest_first().assert_error_at("app/a.go:5");
        project.lspctl("check --new").assert_error_at("app/a.go:5");
        project.replace("p0/a.go", "bool", "int");
    }
    check_nearest_first().assert_clean();
    project.lspctl("format app/a.go").assert_contains("nothing to change");
}

#[test]
fn error_found_through_an_importer_is_gone_once_fixed() {
    let project = Project::with(&[
        ("library.py", "def scale(size: str) -> int:\n    return 1\n"),
        ("caller.py", "from library import scale\nvalue = scale(1)\n"),
        ("importer.py", "from caller import value\nprint(value)\n"),
    ]);
    project.lspctl("check importer.py").assert_clean();
    project.replace("library.py", "size: str", "size: int");
    project.lspctl("check caller.py").assert_clean();
}

#[test]
fn change_returns_through_an_installed_package_that_imports_the_project() {
    let project = Project::with(&[
        (".gitignore", ".venv\nnode_modules\n"),
        ("core/__init__.py", "ID: int = 1\n"),
        ("app.py", "from plugin import COPY\ntotal: int = COPY\n"),
        ("tsconfig.json", r#"{ "compilerOptions": { "types": [] } }"#),
        ("core/index.ts", "export type Id = number;\n"),
        ("app.ts", "import { id } from 'plugin';\nexport const total: number = id;\n"),
        ("node_modules/plugin/package.json", r#"{ "peerDependencies": { "core": "*" } }"#),
        ("node_modules/plugin/index.d.ts", "export const id: import('core').Id;\n"),
    ]);
    let project = project.with_programs(&["ty", "tsgo"]).committed();
    project.run_shell(
        "ln -s ../core node_modules && python3 -m venv --without-pip .venv \
         && cd .venv/lib/*/site-packages && echo 'from core import ID as COPY' > plugin.py",
    );
    for _ in 0..2 {
        project.lspctl("check").assert_clean();
    }
    project.replace("core/__init__.py", "int = 1", "str = ''");
    project.replace("core/index.ts", "number", "string");
    for command in ["check --new", "check"] {
        project.lspctl(command).assert_error_at("app.py:2").assert_error_at("app.ts:2");
    }
}

#[test]
fn change_to_a_stub_package_returns_through_an_installed_package() {
    let project = Project::with(&[
        (".gitignore", ".venv\n"),
        ("core-stubs/__init__.pyi", "ID: int\n"),
        ("app.py", "from plugin import COPY\ntotal: int = COPY\n"),
    ]);
    project.run_shell(
        "python3 -m venv --without-pip .venv && cd .venv/lib/*/site-packages \
         && echo 'from core import ID as COPY' > plugin.py",
    );
    let project = project.committed();
    project.replace("core-stubs/__init__.pyi", "int", "str");
    project.lspctl("check --new").assert_error_at("app.py:2");
}

#[test]
fn change_stops_at_a_body_whose_inferred_type_is_unchanged() {
    let project = Project::with(&[
        ("source.py", "def load():\n    return len('é😀')\n"),
        ("relay.py", "from source import load\ndef test():\n    return bool(load())\n"),
        ("value.py", "from source import load\ndef get():\n    return load()\n"),
        ("tested.py", "from relay import test\nflag: bool = test()\n"),
        ("typed.py", "from value import get\nsize: int = get()\n"),
    ])
    .committed();
    project.replace("source.py", "return len(", "print(end='é')\n    return 1 + len(");
    assert_eq!(count_checked_files(&project), 1);
    project.replace("source.py", "1 + len(", "str(");
    assert_eq!(count_checked_files(&project), 4);
    project.lspctl("check --new").assert_error_at("typed.py:2");
    project.run_shell("git checkout --quiet .");
    project
        .pipe_to_lspctl("check --new --stdin source.py", "def load():\n    return 'one'\n")
        .assert_error_at("typed.py:2");
}

#[test]
fn change_stops_at_an_unchanged_class_or_variable() {
    let source = "class Invoice:\n    def __init__(self, size=0): self.size = size\n\
                  def load(): return Invoice(1)\nasync def fetch(): return Invoice(2)\nSIZES = [3]\n";
    let project = Project::with(&[
        ("source.py", source),
        ("user.py", "from source import SIZES, fetch, load\nsize: int = SIZES[0]\n"),
    ])
    .committed();
    for (old, new) in [("(1)", "(10)"), ("(2)", "(20)"), ("[3]", "[3, 4]")] {
        project.replace("source.py", old, new);
        assert_eq!(count_checked_files(&project), 1, "{new}");
    }
    project.replace("source.py", "[3, 4]", "['three']");
    project.lspctl("check --new").assert_error_at("user.py:2");
}

#[test]
fn submodule_is_a_top_level_module_only_below_a_search_root() {
    let files = [
        ("app/__init__.py", ""),
        ("app/sizes.py", LIBRARY),
        ("app/sibling.py", "from sizes import scale\nscale(1)\n"),
        ("user.py", "from sizes import scale\nscale(1)\n"),
    ];
    for (config, expected_count) in [("{}", 2), (r#"{ "extraPaths": ["app"] }"#, 3)] {
        let project =
            Project::with(&[&files[..], &[("pyrightconfig.json", config)]].concat()).committed();
        project.replace("app/sizes.py", "size: int", "size: int, factor: int");
        assert_eq!(count_checked_files(&project), expected_count, "{config}");
        assert_eq!(project.lspctl("check --new --json").json()["errors"], expected_count - 1);
    }
}

#[test]
fn change_that_only_a_call_shows_reaches_its_callers() {
    let project = Project::with(&[
        ("choice.py", "def choose(first, second):\n    return first\n"),
        ("relay.py", "from .choice import choose\ndef relay(a):\n    return a or choose(1, '')\n"),
        ("user.py", "from .relay import relay\nsize: int = relay(int())\n"),
        ("twice.py", "def get():\n    return 1\nFIRST = get()\ndef get():\n    return b''\n"),
        ("first.py", "from .twice import FIRST\nsize: int = FIRST\n"),
        ("__init__.py", ""),
    ])
    .committed();
    project.replace("choice.py", "return first", "return second");
    project.replace("twice.py", "return 1", "return 'one'");
    project.lspctl("check --new").assert_error_at("user.py:2").assert_error_at("first.py:2");
}

#[test]
fn lone_carriage_return_ends_a_comment() {
    let project = Project::with(&[
        ("pyrightconfig.json", "{}"),
        ("source.py", "# Size.\rsize = 1\r"),
        ("user.py", "# User.\rfrom source import size\rtotal: int = size\r"),
        ("tsconfig.json", "{}"),
        ("source.ts", "// Size.\rexport const size = 1;\r"),
        (
            "user.ts",
            "// User.\rimport { size } from './source';\rexport const total: number = size;\r",
        ),
    ])
    .committed();
    project.replace("source.py", "1", "''");
    project.replace("source.ts", "1", "''");
    project.lspctl("check --new").assert_error_at("user.py:3").assert_error_at("user.ts:3");
}

#[test]
fn change_passes_through_a_file_with_a_syntax_error_in_a_function() {
    for (middle, value) in [
        ("from library import Shape\nsize = Shape().scale()\n", "middle.size"),
        ("def measure(shape):\n    return shape.scale()\n", "middle.measure(library.Shape())"),
    ] {
        let project = Project::with(&[
            ("library.py", "class Shape:\n    def scale(self) -> int: ...\n"),
            ("middle.py", &format!("{middle}def draft():\n    value = = 1\n")),
            ("app.py", &format!("import library, middle\ncount: int = {value}\n")),
        ])
        .committed();
        project.replace("library.py", "int", "str");
        project.lspctl("check --new").assert_error_at("app.py:2");
    }
}

#[test]
fn analysis_for_one_checker_is_not_reused_for_another() {
    let caller = "import importlib\nimportlib.import_module('library').scale()\n";
    let project =
        Project::with(&[("library.py", "def scale(): ...\n"), ("app.py", caller)]).committed();
    project.lspctl("trust");
    project.replace("library.py", "scale()", "scale(size)");
    project.lspctl("check --new --server pyright").assert_exit(0);
    project.lspctl("check --new --server ty").assert_error_at("app.py:2");
}
