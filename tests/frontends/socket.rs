//! The socket API's reference, and its example.

use lspd_test_kit::{Project, assert_generated, get_repo_path, samples::PYRIGHT};
use serde_json::{Value, json};
use std::fmt::Write;

const GENERATED_MARKER: &str = "<!-- What follows is made from `rpc.discover`: INSTA_UPDATE=always cargo test --test frontends reference -->\n";

#[test]
fn python_example_finds_errors_and_references() {
    let project = PYRIGHT.create_project();
    project.write("shapes.py", PYRIGHT.broken_library_text());
    project.lspctl("warm").assert_exit(0);
    let output = project
        .run(project.command("python3").arg(get_repo_path("examples/client.py")).arg("area"));
    insta::assert_snapshot!(output);
}

#[test]
fn socket_reference_is_up_to_date() {
    let project = Project::with(&[]);
    let mut daemon = project.connect();
    let reference = render_reference(&daemon.call("rpc.discover", json!({})));
    let page = project.read(get_repo_path("docs/socket.md"));
    let (prose, _) = page.split_once(GENERATED_MARKER).unwrap();
    assert_generated("docs/socket.md", &[prose, GENERATED_MARKER, &reference].concat());
}

fn render_reference(api: &Value) -> String {
    let methods = api["methods"].as_array().unwrap();
    let params = |method: &Value| method["params"].as_array().unwrap().clone();
    let get_params =
        |name: &str| params(methods.iter().find(|method| method["name"] == name).unwrap());
    let common_params = get_params("status");
    let mut options = get_params("doctor");
    options.retain(|param| !common_params.contains(param));

    let mut page = format!(
        "\n## Params of every method\n{}\n## Options\n{}\n## Methods\n",
        render_table(&common_params),
        render_table(&options)
    );
    for method in methods {
        let mut own_params = params(method);
        let has_options = options.iter().all(|option| own_params.contains(option));
        own_params.retain(|param| {
            !(common_params.contains(param) || has_options && options.contains(param))
        });
        let options_note = if has_options { " Takes the [options](#options)." } else { "" };
        let (name, result) =
            (to_single_line(&method["name"]), render_type(&method["result"]["schema"]));
        write!(
            page,
            "\n### `{name}`\n\n{}.{options_note} Result: {result}.\n{}",
            to_single_line(&method["summary"]),
            render_table(&own_params)
        )
        .unwrap();
    }
    page += "\n## Types\n";
    let mut types: Vec<_> = api["components"]["schemas"].as_object().unwrap().iter().collect();
    types.sort_by_key(|(name, _)| *name);
    for (name, schema) in types {
        let is_required = |name: &String| {
            schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)))
        };
        let fields = schema["properties"].as_object().into_iter().flatten();
        let fields: Vec<_> = fields
            .map(|(name, it)| json!({ "name": name, "required": is_required(name), "schema": it }))
            .collect();
        let description = [
            to_single_line(&schema["description"]),
            if fields.is_empty() {
                format!("One of {}.", render_type(schema))
            } else {
                String::new()
            },
        ]
        .join(" ");
        let description = Some(description.trim())
            .filter(|description| !description.is_empty())
            .map(|description| format!("\n{description}\n"));
        write!(page, "\n### {name}\n{}{}", description.unwrap_or_default(), render_table(&fields))
            .unwrap();
    }
    page
}

fn render_table(fields: &[Value]) -> String {
    let row = |field: &Value| {
        let (name, schema) = (to_single_line(&field["name"]), &field["schema"]);
        let optional_suffix = if field["required"] == true { "" } else { ", optional" };
        format!(
            "| `{name}` | {}{optional_suffix} | {} |\n",
            render_type(schema),
            to_single_line(&schema["description"])
        )
    };
    let mut fields = fields.to_vec();
    fields.sort_by_key(|field| (field["required"] != true, to_single_line(&field["name"])));
    let rows: String = fields.iter().map(row).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("\n| Name | Type | Meaning |\n|---|---|---|\n{rows}")
    }
}

fn render_type(schema: &Value) -> String {
    let join_alternatives = |all: &Vec<Value>, render: &dyn Fn(&Value) -> String| {
        all.iter().map(render).filter(|name| name != "null").collect::<Vec<_>>().join(" or ")
    };
    if let Some((_, name)) = schema["$ref"].as_str().and_then(|it| it.rsplit_once('/')) {
        format!("[{name}](#{})", name.to_lowercase())
    } else if let Some(all) =
        ["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].as_array())
    {
        join_alternatives(all, &render_type)
    } else if let Some(values) = schema["enum"].as_array() {
        join_alternatives(values, &|value| format!("`{}`", to_single_line(value)))
    } else if let Some(value) = schema["const"].as_str() {
        format!("`{value}`")
    } else if let Some(pair) = schema["items"].as_array() {
        format!("[{}]", pair.iter().map(render_type).collect::<Vec<_>>().join(", "))
    } else if !schema["items"].is_null() {
        format!("list of {}", render_type(&schema["items"]))
    } else if schema["additionalProperties"].is_object() {
        format!("map to {}", render_type(&schema["additionalProperties"]))
    } else {
        let types =
            schema["type"].as_array().map(|types| join_alternatives(types, &to_single_line));
        types.unwrap_or(schema["type"].as_str().unwrap_or("any").into())
    }
}

fn to_single_line(text: &Value) -> String {
    text.as_str().unwrap_or_default().replace('\n', " ")
}
