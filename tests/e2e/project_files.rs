//! A broken project file never gives a clean, fresh answer.

use crate::for_each_server;
use lspd_test_kit::{
    Project,
    samples::{GOPLS, PYRIGHT, RUST, Sample, TY},
};
use std::collections::BTreeSet;

for_each_server!(tsconfig_errors_equal_those_of_the_compiler: typescript = TYPESCRIPT, tsgo = TSGO);

fn tsconfig_errors_equal_those_of_the_compiler(sample: &Sample) {
    let project = Project::with(&[
        ("a.ts", "export const a = 1;\n"),
        ("invalid.json", r#"{ "compilerOptions": { "unknown": 1 } }"#),
    ])
    .with_programs(&[sample.program]);
    let compiler = lspd_test_kit::get_servers_dir().join("bin").join(if sample.server == "tsgo" {
        "tsgo"
    } else {
        "tsc"
    });
    for (config, is_valid) in [
        (
            r#"{ "compilerOptions": { "incremental": true, "allowImportingTsExtensions": true, "types": [] } }"#,
            true,
        ),
        (r#"{ "compilerOptions": { "stirct": true } }"#, false),
        (r#"{ "compilerOptions": { "strict": true "#, false),
        (
            r#"{ "compilerOptions": { "module": "commonjs", "moduleResolution": "nodenext" } }"#,
            false,
        ),
        (r#"{ "compilerOptions": { "types": ["missing"] } }"#, false),
        (r#"{ "compilerOptions": { "noLib": true, "incremental": true } }"#, false),
        (r#"{ "extends": "./invalid.json" }"#, false),
        (r#"{ "extends": "./missing.json" }"#, false),
        (r#"{ "files": ["a.ts", "missing.ts"] }"#, false),
        (r#"{ "references": [{ "path": "./missing" }] }"#, false),
    ] {
        project.write("tsconfig.json", config);
        let answer = project.lspctl("check --json").assert_exit((!is_valid).into()).json();
        assert_eq!(answer["state"], "fresh", "{config}: {answer}");
        assert!(!project.path("tsconfig.tsbuildinfo").exists(), "{config}");
        let codes: BTreeSet<_> = answer["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["code"].as_str().unwrap())
            .collect();

        let output = project.run(project.command(&compiler).arg("--noEmit")).stdout;
        let expected = output.split("error TS").skip(1).map(|rest| rest.split(':').next().unwrap());
        assert_eq!(codes, expected.collect(), "{config}: {answer}\n{output}");
        _ = std::fs::remove_file(project.path("tsconfig.tsbuildinfo"));
    }
}

for_each_server!(tsconfig_errors_follow_their_inputs: typescript = TYPESCRIPT, tsgo = TSGO);

fn tsconfig_errors_follow_their_inputs(sample: &Sample) {
    let project = Project::with(&[
        ("tsconfig.json", r#"{ "files": [], "references": [{ "path": "./tsconfig.app.json" }] }"#),
        ("tsconfig.app.json", r#"{ "extends": ["./tsconfig.base.json", "./shared.json"], "compilerOptions": { "composite": true }, "files": ["a.ts", "b.ts"] }"#),
        // Valid only together with `composite`.
        ("tsconfig.base.json", r#"{ "compilerOptions": { "declarationMap": true }, "include": ["none"] }"#),
        ("shared.json", "{}"),
        ("a.ts", "export {};\n"),
        ("b.ts", "export {};\n"),
    ])
    .with_programs(&[sample.program]);
    project.lspctl("check").assert_clean();

    project.write("shared.json", r#"{ "compilerOptions": { "unknown": 1 } }"#);
    project
        .lspctl("check")
        .assert_error_at("tsconfig.app.json:1:1")
        .assert_contains("shared.json: Unknown");
    project.write("shared.json", "{}");
    project.lspctl("check").assert_clean();

    project.run_shell("mv b.ts ..");
    project
        .lspctl("check")
        .assert_error_at("tsconfig.app.json")
        .assert_contains("'b.ts' not found");
    project.run_shell("mv ../b.ts .");
    project.write("tsconfig.base.json", "{\n  \"compilerOptions\": { \"stirct\": true } }");
    project.lspctl("check tsconfig.base.json").assert_error_at("tsconfig.base.json:2:24");
}

#[test]
fn check_reports_errors_in_go_module_files() {
    let project = GOPLS.create_project();
    project.lspctl("check").assert_clean();
    project.write("go.mod", "module sample\ngo 1.22\nrequir x\n");
    project
        .lspctl("check")
        .assert_exit(1)
        .assert_contains("go.mod:3:1: error: unknown directive: requir");

    project.write("go.mod", "module sample\ngo 1.22\n");
    project.write("go.work", "go 1.22\nuse (\n");
    project.lspctl("check").assert_exit(1).assert_contains("go.work:3");
}

#[test]
fn check_reports_problems_in_pyright_config() {
    let project = PYRIGHT.create_project();
    project.write("pyproject.toml", "[tool.pyright]\nstirct = []\n");
    project
        .lspctl("check")
        .assert_contains("pyproject.toml:2:1: warning: Config contains unrecognized setting");

    project.write("pyproject.toml", "\n[tool.pyright\n");
    project.lspctl("check").assert_exit(1).assert_contains("pyproject.toml:2:14: error");

    project.write("pyproject.toml", "");
    project.write("pyrightconfig.json", "{\n  \"include\": [\n");
    project.lspctl("check").assert_exit(1).assert_contains("pyrightconfig.json:3:1: error");
}

#[test]
fn rejected_config_makes_answer_partial() {
    for (server, file) in [("ty", "ty.toml"), ("ruff", "ruff.toml")] {
        let project = TY.create_project().with_programs(&[server]);
        let arguments = format!("check app.py --server {server}");
        project.write(file, "unknown = 1\n");
        project.lspctl(&arguments).assert_exit(3).assert_contains("rejects the project's config");
        project.write(file, "");
        project.lspctl(&arguments).assert_clean();
    }
}

#[test]
fn broken_cargo_manifest_is_not_reported_clean() {
    let project = RUST.create_project();
    project.lspctl("check").assert_clean();
    project.write("Cargo.toml", project.read("Cargo.toml") + "[dependencies\n");
    project.lspctl("check").assert_exit(3).assert_contains("Cargo.toml");
}
