//! Servers that return no diagnostics when they are misconfigured or skip a file.

use crate::cases::{self, Case};

#[test]
#[ignore = "scripts/test-catalog runs it"]
fn check_is_not_clean_when_the_server_cannot_run_it() {
    let project =
        Case { dependency_dir: None, ..cases::BASH }.create_project().with_programs(&[]).trusted();
    project
        .lspctl("check run.sh")
        .assert_exit(3)
        .assert_contains("finds no errors without `shellcheck`");

    let project = Case { dependency_dir: None, ..cases::ESLINT }.create_project().trusted();
    let answer = project.lspctl("check app.js --server eslint");
    answer.assert_exit(3).assert_contains("ESLint is not installed in the project");

    let project = cases::ESLINT.create_project().trusted();
    project.write("eslint.config.mjs", "export default [{ rules: 1 }];\n");
    project.lspctl("check app.js").assert_exit(3).assert_contains("ConfigError");

    let project = cases::OXLINT.create_project().trusted();
    project.write(".oxlintrc.json", "{ oops");
    project.write("app.js", "export const one = 1;\n");
    project.lspctl("check app.js").assert_exit(3);

    let project = cases::BIOME.create_project().trusted();
    project.write("biome.json", r#"{ "files": { "includes": ["**", "!app.js", "!!**/out"] } }"#);
    ["package-lock.json", "out/data.json"].iter().for_each(|file| project.write(file, "{}"));
    project.lspctl("check").assert_clean();

    let project = cases::GLEAM.create_project().trusted();
    project.replace("src/greeter.gleam", "  name", "  nowhere");
    project.replace("src/app.gleam", "\"you\"", "1");
    project.lspctl("check src/app.gleam").assert_exit(3).assert_contains("error in another file");
}
