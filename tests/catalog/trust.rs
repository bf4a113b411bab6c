//! Servers that need trust, and schema downloads. `untrusted/` tests the servers that need none.

use crate::{
    cases::{self, Case},
    plants::Plants,
};
use lspd_test_kit::wait_until;
use std::{io::ErrorKind, net::TcpListener};

#[test]
#[ignore = "scripts/test-catalog runs it"]
fn svelte_loads_config_files_only_when_trusted() {
    let project = cases::SVELTE.create_project();
    let plants = ["svelte.config.cjs", "prettier.config.cjs"];
    plants.iter().for_each(|plant| project.plant_javascript(plant));
    project.replace("greet.ts", "name: string", "name: number");

    for command in ["check App.svelte", "format App.svelte"] {
        project.lspctl(command).assert_exit(3).assert_contains("lspctl trust");
    }
    project.assert_no_plant_ran();

    let project = project.trusted();
    project.lspctl("check App.svelte").assert_error_at("App.svelte:3:");
    project.lspctl("format App.svelte");
    plants.iter().for_each(|plant| project.assert_plant_ran(plant));
}

#[test]
#[ignore = "scripts/test-catalog runs it"]
fn lua_loads_addons_only_when_trusted() {
    let project = cases::LUA.create_project();
    project.write(
        ".luarc.json",
        r#"{ "runtime.plugin": "plugin.lua",
             "workspace.checkThirdParty": "Ask", "workspace.userThirdParty": ["addons"] }"#,
    );
    let addon = "addons/plant/config.lua";
    for plant in [addon, "plugin.lua"] {
        let marker = project.get_marker_path(plant);
        project.write(plant, format!("io.open({marker:?}, 'w'):close()\n"));
    }
    project.write("app.lua", "print(1\n");

    project.lspctl("check app.lua").assert_exit(3).assert_contains("lspctl trust");
    project.assert_no_plant_ran();

    let project = project.trusted();
    project.lspctl("check app.lua").assert_error_at("app.lua:1:");
    wait_until("the addon to run", || project.get_marker_path(addon).exists());
    // The server prompts before it loads a plugin, and lspd never accepts a prompt.
    assert!(!project.get_marker_path("plugin.lua").exists());
}

#[test]
#[ignore = "scripts/test-catalog runs it"]
fn schemas_are_fetched_only_when_trusted() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/schema.json", listener.local_addr().unwrap());
    let check = |case: &Case, text: String| {
        let project = case.create_project();
        project.write(case.checked_file, text);
        project
            .lspctl(&format!("check {}", case.checked_file))
            .assert_clean()
            .assert_not_contains("schema");
    };

    check(&cases::JSON, format!(r#"{{ "$schema": "{url}" }}"#));
    check(&cases::YAML, format!("# yaml-language-server: $schema={url}\none: 1\n"));

    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    let project = cases::JSON.create_project().trusted();
    project.write(cases::JSON.checked_file, format!(r#"{{ "$schema": "{url}" }}"#));
    project.lspctl(&format!("check {} --timeout 1", cases::JSON.checked_file));
    wait_until("the server to fetch the schema", || listener.accept().is_ok());
}

#[test]
#[ignore = "scripts/test-catalog runs it"]
fn no_executable_of_an_untrusted_project_runs() {
    for case in [cases::build_basedpyright_case(), cases::BIOME, cases::BASH, cases::INTELEPHENSE] {
        let project = case.create_project();
        for executable in [
            ".venv/bin/python",
            "node_modules/.bin/biome",
            "node_modules/.bin/shellcheck",
            "vendor/bin/php",
        ] {
            project.plant_executable(executable);
        }
        project.write(".venv/pyvenv.cfg", "");
        let output =
            project.lspctl(&format!("check {} --server {}", case.checked_file, case.server));
        match case.server {
            "basedpyright" => output.assert_not_contains("lspctl trust"),
            _ => output.assert_exit(3).assert_contains("lspctl trust"),
        };
        project.assert_no_plant_ran();
    }
}
