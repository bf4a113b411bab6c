//! A project is checked with its own version of TypeScript.

use crate::install::create_online_project;
use lspd_test_kit::{Project, get_servers_dir};

/// From TypeScript 6 on, `strict` is the default, and this has an error.
const APP: (&str, &str) = ("app.ts", "export const size = (text?: string) => text.length;\n");

/// The project's copy of TypeScript fails if it is run. `PATH` has version 5.9.3 and 7.1.2.
fn create_project(version: &str) -> Project {
    let mut project =
        create_online_project(&[APP, ("tsconfig.json", "{}"), ("package.json", "{}")]);
    let bin = get_servers_dir().join("bin");
    project.env.entry("PATH".into()).and_modify(|path| *path += &format!(":{}", bin.display()));
    project
        .write("node_modules/typescript/package.json", format!(r#"{{ "version": "{version}" }}"#));
    if !version.starts_with('7') {
        project.write("node_modules/typescript/lib/tsserver.js", "process.exit(1);\n");
    }
    project
}

#[test]
fn untrusted_project_gets_a_managed_install_of_its_version() {
    let project = create_project("6.0.3");
    project.lspctl("check").assert_exit(3).assert_contains(
        "the project has TypeScript 6.0.3, but `typescript` checks with 5.9.3; \
         install with `lspctl install typescript@6.0.3`",
    );

    project.lspctl("check --install").assert_error_at("app.ts:1:40");

    project.lspctl("uninstall typescript@6.0.3").assert_exit(0);
    project.lspctl("check").assert_exit(3);
}

#[test]
fn native_version_is_installed_too() {
    let project = create_project("7.0.2");
    project
        .lspctl("check")
        .assert_contains("partial")
        .assert_contains("the project has TypeScript 7.0.2, but `tsgo` checks with 7.1.2");

    project.lspctl("install typescript@7.0.2").assert_exit(0);
    project.lspctl("check").assert_error_at("app.ts:1:40");
}

#[test]
fn same_version_needs_no_install() {
    create_project("5.9.3").lspctl("check").assert_clean();
}

#[test]
fn old_version_needs_trust() {
    let project = create_project("4.9.5");
    project.lspctl("check").assert_exit(3).assert_contains("4.9.5").assert_contains("lspctl trust");
    for version in ["4.9.5", "latest", "npm:other@6.0.3"] {
        project
            .lspctl(&format!("install typescript@{version}"))
            .assert_exit(2)
            .assert_contains("must name an exact version from 5.5.0 on");
    }
}

#[test]
fn tsgo_is_partial_for_an_older_project_unless_requested() {
    let project = create_project("5.9.3").with_programs(&["tsgo"]);
    project.lspctl("check").assert_contains("partial").assert_contains("`tsgo` checks with 7.1.2");
    project.lspctl("check --server tsgo").assert_error_at("app.ts:1:40");
}
