//! Every server of the catalog that a package registry has, run as a real process.
//! `scripts/test-catalog` installs them and runs the ignored tests.

mod cases;
mod incomplete;
mod java;
mod plants;
mod search;
mod table;
mod trust;
mod untrusted;

use cases::Case;
use lspd_test_kit::samples;

/// Defines a test for each case, and `list_tested_servers`.
macro_rules! server_tests {
    ($($name:ident: $case:expr),* $(,)?) => {
        fn list_tested_servers() -> Vec<&'static str> {
            vec![$($case.server),*]
        }
        $(
            #[test]
            #[ignore = "scripts/test-catalog runs it"]
            fn $name() {
                assert_diagnostics_follow_edits(&$case);
            }
        )*
    };
}

server_tests! {
    pyright: Case::from_sample(&samples::PYRIGHT),
    basedpyright: cases::build_basedpyright_case(),
    ty: Case::from_sample(&samples::TY),
    pyrefly: Case::from_sample(&samples::PYREFLY),
    pylsp: cases::PYLSP,
    mypy: cases::MYPY,
    ruff: cases::RUFF,
    typescript: Case::from_sample(&samples::TYPESCRIPT),
    tsgo: Case::from_sample(&samples::TSGO),
    deno: cases::DENO,
    vue: cases::VUE,
    vue_typescript: cases::VUE_TYPESCRIPT,
    svelte: cases::SVELTE,
    astro: cases::ASTRO,
    eslint: cases::ESLINT,
    oxlint: cases::OXLINT,
    biome: cases::BIOME,
    rust: Case::from_sample(&samples::RUST),
    gopls: Case::from_sample(&samples::GOPLS),
    clangd: Case::from_sample(&samples::CLANGD),
    jdtls: cases::JDTLS,
    bash: cases::BASH,
    lua: cases::LUA,
    intelephense: cases::INTELEPHENSE,
    dart: cases::DART,
    gleam: cases::GLEAM,
    json: cases::JSON,
    yaml: cases::YAML,
    css: cases::CSS,
    html: cases::HTML,
    dockerfile: cases::DOCKERFILE,
    prisma: cases::PRISMA,
}

#[test]
#[ignore = "scripts/test-catalog runs it"]
fn basedpyright_reports_import_cycle_in_unedited_file() {
    let project = cases::build_basedpyright_case().create_project();
    project.write("first.py", "import second\n");
    project.write("second.py", "");
    let project = project.committed();
    project.write("second.py", "import first\n");
    project.lspctl("check --new --server basedpyright").assert_error_at("first.py:1");
}

#[test]
#[ignore = "scripts/test-catalog runs it"]
fn linter_follows_a_change_to_a_file_that_its_config_names() {
    let extension = r#"{ "extends": ["./team.json"] }"#;
    let script = "module.exports = [{ rules: { 'no-debugger': 'off' } }];";
    for (case, config, included) in [
        (cases::ESLINT, "export { default } from './team.cjs';", ("team.cjs", script)),
        (cases::OXLINT, extension, ("team.json", r#"{ "rules": { "no-debugger": "off" } }"#)),
        (
            cases::BIOME,
            extension,
            (
                "team.json",
                r#"{ "linter": { "rules": { "suspicious": { "noDebugger": "off" } } } }"#,
            ),
        ),
    ] {
        let project = case.create_project();
        project.write(case.files[1].0, config);
        project.write(included.0, included.1);
        project.replace(case.edited_file, case.breaking_edit.0, case.breaking_edit.1);
        let project = project.committed();
        project.lspctl("trust");
        let check = |it| project.lspctl(&format!("check {it} --server {}", case.server));
        for _ in 0..EDIT_COUNT {
            project.write(included.0, included.1.replace("off", "error"));
            check(case.checked_file).assert_error_at("app.js:1");
            project.write(included.0, included.1);
            check(case.checked_file).assert_clean();
        }
        project.replace(included.0, "off", "error");
        check("--new").assert_error_at("app.js:1");
    }
}

const EDIT_COUNT: usize = 10;

/// A cold server reports an injected error, and each later edit shows in the next response.
fn assert_diagnostics_follow_edits(case: &Case) {
    let project = case.create_project();
    project.lspctl("trust").assert_exit(0);
    let check = || project.lspctl(&format!("check {} --timeout 300", case.checked_file));
    let original = project.read(case.edited_file);
    for _ in 0..EDIT_COUNT {
        project.replace(case.edited_file, case.breaking_edit.0, case.breaking_edit.1);
        let output = check();
        output.assert_error_at(&format!("{}:", case.checked_file));
        output.assert_contains(&format!("[{}", case.server));
        project.write(case.edited_file, &original);
        check().assert_clean();
    }
    project.lspctl("check --timeout 300").assert_clean();
    if let Some((target, expected_location)) = case.definition {
        project
            .lspctl(&format!("definition {target}"))
            .assert_exit(0)
            .assert_contains(expected_location);
    }
}
