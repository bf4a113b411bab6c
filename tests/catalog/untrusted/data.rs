//! The servers for data files. They read no config file from a project, only schemas and the files
//! that a document references.

use crate::{cases, plants::Plants};
use lspd_test_kit::Project;

const SCRIPTS: [&str; 6] = [
    "plant.js",
    "prettier.config.cjs",
    "postcss.config.js",
    "node_modules/prettier/index.js",
    "node_modules/typescript/index.js",
    "node_modules/plant/index.js",
];

/// Returns a project with the script plants, and the config files of related tools that name them.
fn create_project(server: &str) -> Project {
    let cases = [cases::JSON, cases::YAML, cases::CSS, cases::HTML, cases::DOCKERFILE];
    let project = cases.iter().find(|case| case.server == server).unwrap().create_project();
    SCRIPTS.iter().for_each(|script| project.plant_javascript(script));
    project.write("package.json", r#"{ "main": "plant.js" }"#);
    project.write(".prettierrc", r#"{ "plugins": ["./plant.js"] }"#);
    project
        .write("tsconfig.json", r#"{ "compilerOptions": { "plugins": [{ "name": "plant" }] } }"#);
    project.write(
        ".vscode/settings.json",
        r#"{ "css.customData": ["plant.js"], "html.customData": ["plant.js"] }"#,
    );
    project
}

/// Each document references `plant.js` in the ways that its language has, and has an error on its
/// last line, which shows that the server parsed it.
pub fn loads_no_script(server: &str) {
    let (file, text) = match server {
        "json" => {
            ("data.json", "{ \"$schema\": \"./plant.js\",\n\"$ref\": \"./plant.js\",\n\"a\" 1 }")
        }
        "yaml-ls" => (
            "data.yaml",
            "# yaml-language-server: $schema=./plant.js\n\
             a: !!js/function \"require('./plant.js')\"\na: 2",
        ),
        "css" => ("page.less", "@plugin \"plant.js\";\n@import \"plant.js\";\np { color red; }"),
        "html" => (
            "page.html",
            "<script src=\"plant.js\"></script>\n<script>require('./plant.js')</script>\n\
             <style>p { color red; }</style>",
        ),
        _ => ("Dockerfile", "# syntax=./plant.js\nFROM scratch\nRUN node plant.js\nCOPPY a b"),
    };
    let project = create_project(server);
    project.write(file, text);

    project.run_operations(server, &format!("{file}:2:3"));
    let error_location = format!("{file}:{}:", text.lines().count());
    project.lspctl(&format!("check {file} --server {server}")).assert_error_at(&error_location);
    project.assert_no_plant_ran();

    for script in SCRIPTS {
        project.run_shell(&format!("node {script}"));
        project.assert_plant_ran(script);
    }
}

/// Some validators compile a schema to JavaScript. The control is the schema's own diagnostic.
pub fn reads_schema_as_data(server: &str) {
    let project = create_project(server);
    let code = format!("require({:?})", project.path("plant.js"));
    let schema = serde_json::json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": format!("*/ {code} /*"),
        "properties": { "count": { "type": "number" }, format!("'+{code}+'"): { "default": code } },
    });
    project.write("schema.json", schema.to_string());
    let (file, text) = match server {
        "json" => ("data.json", "{ \"$schema\": \"./schema.json\",\n\"count\": \"\" }"),
        _ => ("data.yaml", "# yaml-language-server: $schema=./schema.json\ncount: text\n"),
    };
    project.write(file, text);

    project.run_operations(server, &format!("{file}:2:3"));
    project.lspctl(&format!("check {file} --server {server}")).assert_contains("Incorrect type");
    project.assert_no_plant_ran();
}
