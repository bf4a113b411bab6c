//! `format` uses the project's formatter, or names it and refuses.

use crate::support::*;
use lspd_test_kit::{Project, get_servers_dir};
use std::os::unix::fs::symlink;

const SCRIPT: (&str, &str) = ("src/a.ts", "export const a  = \"x\";\n");
const MODULE: (&str, &str) = ("src/a.py", "def f( ):\n    return 'x'\n");
const PRETTIER_CONFIG: (&str, &str) = (".prettierrc.json", r#"{"semi":false,"singleQuote":true}"#);

fn install_formatters(project: &Project) {
    for (source, target) in [("node/node_modules", "node_modules"), ("python", "venv")] {
        symlink(get_servers_dir().join("formatters").join(source), project.path(target)).unwrap();
    }
}

/// `config` selects a style that no language server produces.
#[track_caller]
fn assert_uses_formatter(id: &str, config: (&str, &str), source: (&str, &str), expected: &str) {
    let project = Project::with(&[config, source]).with_programs(&["tsgo", "ruff"]);
    let format = |project: &Project| project.lspctl(&format!("format {} --write", source.0));
    let name = format!("formatter is `{id}` ({})", config.0);
    format(&project).assert_exit(3).assert_contains(&name).assert_contains("not installed");
    install_formatters(&project);
    format(&project).assert_exit(3).assert_contains(&name).assert_contains("`lspctl trust $ROOT`");
    assert_eq!(project.read(source.0), source.1);

    let project = project.trusted();
    format(&project).assert_exit(0);
    assert_eq!(project.read(source.0), expected);
    format(&project).assert_exit(1).assert_contains("nothing to change");
}

#[test]
fn uses_prettier() {
    assert_uses_formatter("prettier", PRETTIER_CONFIG, SCRIPT, "export const a = 'x'\n");
}

#[test]
fn uses_biome() {
    let config = r#"{"javascript":{"formatter":{"semicolons":"asNeeded"}}}"#;
    assert_uses_formatter("biome", ("biome.json", config), SCRIPT, "export const a = \"x\"\n");
}

#[test]
fn uses_dprint() {
    let config = r#"{"typescript":{"semiColons":"asi"},"plugins":["./node_modules/@dprint/typescript/plugin.wasm"]}"#;
    assert_uses_formatter("dprint", ("dprint.json", config), SCRIPT, "export const a = \"x\"\n");
}

#[test]
fn uses_oxfmt() {
    let config = (".oxfmtrc.json", r#"{"semi":false}"#);
    assert_uses_formatter("oxfmt", config, SCRIPT, "export const a = \"x\"\n");
}

#[test]
fn uses_black_beside_ruff_as_a_linter() {
    let config = "[tool.ruff]\n[tool.black]\nskip-string-normalization = true\n";
    assert_uses_formatter(
        "black",
        ("pyproject.toml", config),
        MODULE,
        "def f():\n    return 'x'\n",
    );
}

#[test]
fn uses_yapf() {
    let config = (".style.yapf", "[style]\nindent_width = 3\n");
    assert_uses_formatter("yapf", config, MODULE, "def f():\n   return 'x'\n");
}

#[test]
fn uses_gofumpt() {
    let project = Project::with(&[
        ("go.mod", "module a\n"),
        (".golangci.yml", "formatters:\n  enable: [gofumpt]\n"),
        ("a.go", "package a\n\nfunc f() {\n\n\tprintln()\n}\n"),
    ])
    .trusted();
    project.lspctl("format a.go").assert_exit(3).assert_contains("go install mvdan.cc/gofumpt");
    let bin = get_servers_dir().join("formatters/go/bin");
    let project = project.with_path_prefix(bin.to_str().unwrap());
    project.lspctl("format a.go --write").assert_exit(0);
    assert_eq!(project.read("a.go"), "package a\n\nfunc f() {\n\tprintln()\n}\n");
}

#[test]
fn nearest_config_wins_and_a_dependency_counts_last() {
    let project = Project::with(&[
        SCRIPT,
        MODULE,
        ("src/package.json", r#"{"devDependencies": {"prettier": "3"}}"#),
        ("pyproject.toml", "[tool.black]\n"),
        ("src/ruff.toml", "[format]\n"),
        ("pom.xml", "<artifactId>spotless-maven-plugin</artifactId>"),
        ("A.java", ""),
    ])
    .with_programs(&["tsgo", "ruff"]);
    project.lspctl("format src/a.ts").assert_exit(3).assert_contains("`prettier` (package.json)");
    project.write("biome.json", "{}");
    project.lspctl("format src/a.ts").assert_exit(3).assert_contains("`biome`");
    project.write("src/.prettierrc", "");
    project.lspctl("format src/a.ts").assert_exit(3).assert_contains("`prettier` (.prettierrc)");
    project.lspctl("format src/a.ts --server tsgo").assert_exit(0).assert_contains("a = \"x\";");
    project.lspctl("format src/a.py").assert_exit(0).assert_contains("+    return \"x\"");
    project.lspctl("format A.java").assert_exit(3).assert_contains("run `mvn spotless:apply`");

    project.lspctl("format src/a.py src/a.ts --write").assert_exit(3);
    assert_eq!(project.read(MODULE.0), MODULE.1);
}

#[test]
fn formatter_on_path_loads_no_config_of_an_untrusted_project() {
    let bin = get_servers_dir().join("formatters/node/node_modules/.bin");
    let config = "require('fs').writeFileSync('marker', ''); module.exports = {};";
    let project = Project::with(&[SCRIPT, ("prettier.config.cjs", config)])
        .with_path_prefix(bin.to_str().unwrap());
    project.lspctl("format src/a.ts").assert_exit(3).assert_contains("lspctl trust");
    assert!(!project.path("marker").exists());
    let project = project.trusted();
    project.lspctl("format src/a.ts").assert_exit(0);
    assert!(project.path("marker").exists());
}

#[test]
fn formatter_keeps_line_endings_and_byte_order_mark_and_reports_syntax_errors() {
    let project = Project::with(&[
        PRETTIER_CONFIG,
        ("a b.css", "\u{feff}a{top:0}\r\n"),
        ("broken.ts", "const = ;\n"),
    ])
    .trusted();
    install_formatters(&project);
    project.run_shell("lspctl format 'a b.css' --write");
    assert_eq!(project.read("a b.css"), "\u{feff}a {\r\n  top: 0;\r\n}\r\n");
    project.lspctl("format broken.ts --write").assert_exit(3).assert_contains("SyntaxError");
    assert_eq!(project.read("broken.ts"), "const = ;\n");
}

#[test]
fn faulty_formatter_changes_nothing() {
    let project = Project::with(&[PRETTIER_CONFIG, SCRIPT]).trusted();
    for (script, timeout, expected) in [
        ("true", 60, "its output is empty"),
        ("printf '\\377'", 60, "not UTF-8"),
        ("exec sleep 600", 1, "raise --timeout"),
    ] {
        project.write_script("node_modules/.bin/prettier", script);
        let output = project.lspctl(&format!("format src/a.ts --write --timeout {timeout}"));
        output.assert_exit(3).assert_contains(expected);
        assert_eq!(project.read(SCRIPT.0), SCRIPT.1);
    }
}
