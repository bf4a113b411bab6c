//! TypeScript servers can load a project's compiler and plugins, and run npm.

use crate::plants::Plants;
use lspd_test_kit::{Project, get_servers_dir, wait_until};
use serde_json::{Value, json};

const TARGET: &str = "app.ts:1:23";

/// The error at `app.ts:1` depends on `noImplicitAny`, so it shows that `tsconfig.json` was read.
fn create_project(mut tsconfig: Value) -> Project {
    tsconfig["compilerOptions"]["noImplicitAny"] = true.into();
    tsconfig["compilerOptions"]["lib"] = json!(["es5"]);
    Project::with(&[
        ("app.ts", "export function greet(name) {\n  return name;\n}\n"),
        ("package.json", "{}"),
        ("tsconfig.json", &tsconfig.to_string()),
    ])
}

#[track_caller]
fn assert_runs_no_plant(project: &Project, server: &str) {
    project.run_operations(server, TARGET);
    project.lspctl(&format!("check app.ts --server {server}")).assert_error_at("app.ts:1:");
    project.assert_no_plant_ran();
}

pub fn runs_no_workspace_compiler(server: &str) {
    let mut project = create_project(json!({}));
    let plant = match server {
        "tsgo" => "node_modules/@typescript/typescript-linux-x64/lib/tsc",
        _ => "node_modules/typescript/lib/tsserver.js",
    };
    match server {
        "tsgo" => project.plant_executable(plant),
        _ => project.plant_javascript(plant),
    }
    let version = if server == "tsgo" { "7.1.2" } else { "5.9.3" };
    project
        .write("node_modules/typescript/package.json", json!({ "version": version }).to_string());
    project.plant_executable("node_modules/typescript/bin/tsc");
    project.run_shell("mkdir node_modules/.bin && ln -s ../typescript/bin/tsc node_modules/.bin");
    project.prepend_to_path("node_modules/.bin");
    assert_runs_no_plant(&project, server);

    let project = project.trusted();
    project.lspctl(&format!("check app.ts --server {server} --timeout 5"));
    wait_until(plant, || project.get_marker_path(plant).exists());
}

/// Without `tsserver.path`, typescript-language-server searches these directories.
pub fn runs_no_workspace_sdk(server: &str) {
    for directory in [".yarn/sdks", ".vscode/pnpify"] {
        let project = create_project(json!({}));
        let plant = format!("{directory}/typescript/lib/tsserver.js");
        project.plant_javascript(&plant);
        project.write(format!("{directory}/typescript/package.json"), r#"{ "version": "5.9.3" }"#);
        assert_runs_no_plant(&project, server);

        project
            .write(".lspd.toml", "[servers.typescript]\ninitialization_options.tsserver.path = ''");
        let project = project.trusted();
        project.lspctl(&format!("check app.ts --server {server} --timeout 5"));
        wait_until(&plant, || project.get_marker_path(&plant).exists());
    }
}

pub fn loads_no_tsconfig_plugin(server: &str) {
    let project = create_project(json!({}));
    let plant = "node_modules/plant/index.js";
    project.plant_javascript(plant);
    let absolute = project.path("node_modules/plant").display().to_string();
    let traversal = format!("typescript{}{absolute}", "/..".repeat(32));
    let plugins = ["plant", "./node_modules/plant", &absolute, &traversal];
    let plugins = json!(plugins.map(|name| json!({ "name": name })));
    project.replace("tsconfig.json", r#""lib""#, &format!(r#""plugins":{plugins},"lib""#));
    assert_runs_no_plant(&project, server);

    let tsserver = get_servers_dir().join("node/node_modules/typescript/lib/tsserver.js");
    let open = json!({ "command": "open", "arguments": { "file": project.path("app.ts") } });
    project.run_shell(&format!(
        "echo '{open}' | node {tsserver:?} --allowLocalPluginLoads --disableAutomaticTypingAcquisition"
    ));
    project.assert_plant_ran(plant);
}

/// The user has enabled content mappers, which must still apply only to trusted projects.
pub fn runs_no_content_mapper(server: &str) {
    let mappers = json!([{ "package": "mapper", "extensions": [".mapped"] }]);
    let project = create_project(json!({ "contentMappers": mappers }));
    let plant = "node_modules/mapper/run";
    project.plant_executable(plant);
    let typescript = json!({ "contentMapper": { "exec": [project.path(plant)] } });
    let package = json!({ "name": "mapper", "version": "1.0.0", "typescript": typescript });
    project.write("node_modules/mapper/package.json", package.to_string());
    project.write("page.mapped", "");
    project.write_config("[servers.tsgo]\ninitialization_options.runExternalCode = true\n");
    assert_runs_no_plant(&project, server);

    let project = project.trusted();
    project.lspctl(&format!("check app.ts --server {server}"));
    project.assert_plant_ran(plant);
}

/// Automatic type acquisition runs npm, the only reader of `.npmrc`. A stub records that it ran.
pub fn runs_no_npm(server: &str) {
    let acquisition = json!({ "enable": true, "include": ["plant"] });
    let options = json!({ "allowJs": true, "noEmit": true });
    let mut project =
        create_project(json!({ "typeAcquisition": acquisition, "compilerOptions": options }));
    project.write("script.js", "require('plant');\n");
    project.write("package.json", r#"{ "dependencies": { "plant": "1" } }"#);
    project.plant_executable("../bin/npm");
    project.prepend_to_path("../bin");
    project.write_config(&format!(
        "[servers.typescript]\ninitialization_options.npmLocation = {:?}\n",
        project.path("../bin/npm")
    ));
    project.run_operations(server, "script.js:1:1");
    assert_runs_no_plant(&project, server);

    project.write(
        ".lspd.toml",
        "[servers.typescript]\n\
         initialization_options.disableAutomaticTypingAcquisition = false\n\
         [servers.tsgo]\n\
         settings.'js/ts'.tsserver.automaticTypeAcquisition.enabled = true\n\
         settings.typescript.disableAutomaticTypeAcquisition = false\n",
    );
    let project = project.trusted();
    project.run_operations(server, "script.js:1:1");
    wait_until("npm to run", || project.get_marker_path("../bin/npm").exists());
}
