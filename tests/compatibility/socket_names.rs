//! `rpc.discover` still has every name in `socket_names.txt`. Additions are allowed.

use lspd_test_kit::Project;
use serde_json::{Value, json};

/// Each line is `KIND OWNER: NAME...`, where `KIND` is `params`, `result` or `schema`.
const RELEASED_NAMES: &str = include_str!("socket_names.txt");

fn list_released_names() -> impl Iterator<Item = (&'static str, &'static str, Vec<&'static str>)> {
    RELEASED_NAMES.lines().map(|line| {
        let (heading, names) = line.split_once(':').unwrap();
        let (kind, owner) = heading.split_once(' ').unwrap();
        (kind, owner, names.split_whitespace().collect())
    })
}

fn discover_api() -> Value {
    let project = Project::with(&[]);
    project.connect().call("rpc.discover", json!({}))
}

fn find_method<'a>(api: &'a Value, name: &str) -> Option<&'a Value> {
    api["methods"].as_array().unwrap().iter().find(|method| method["name"] == name)
}

/// Returns the property names and string enum values of `schema`, following `$ref` and unions.
fn list_schema_names<'a>(api: &'a Value, schema: &'a Value) -> Vec<&'a str> {
    let get_array = |key: &str| schema[key].as_array().into_iter().flatten();
    let properties = schema["properties"].as_object().into_iter().flatten();
    let enum_values = get_array("enum").chain([&schema["const"]]).filter_map(Value::as_str);
    let referenced = schema["$ref"].as_str().and_then(|reference| api.pointer(&reference[1..]));
    let subschemas = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(get_array).chain(referenced);
    properties
        .map(|(name, _)| name.as_str())
        .chain(enum_values)
        .chain(subschemas.flat_map(|subschema| list_schema_names(api, subschema)))
        .collect()
}

/// Returns `None` if `api` has no method or schema named `owner`.
fn list_current_names<'a>(api: &'a Value, kind: &str, owner: &str) -> Option<Vec<&'a str>> {
    Some(match kind {
        "params" => {
            let params = find_method(api, owner)?["params"].as_array()?;
            params.iter().filter_map(|param| param["name"].as_str()).collect()
        }
        "result" => list_schema_names(api, &find_method(api, owner)?["result"]["schema"]),
        "schema" => list_schema_names(api, api["components"]["schemas"].get(owner)?),
        _ => panic!("unknown kind `{kind}` in socket_names.txt"),
    })
}

#[test]
fn discover_lists_every_released_name() {
    let api = discover_api();
    let mut missing = Vec::new();
    for (kind, owner, released_names) in list_released_names() {
        let Some(current_names) = list_current_names(&api, kind, owner) else {
            missing.push(format!("{kind} {owner}"));
            continue;
        };
        let removed = released_names.iter().filter(|name| !current_names.contains(name));
        missing.extend(removed.map(|name| format!("{kind} {owner}: {name}")));
    }
    assert!(missing.is_empty(), "released names missing from `rpc.discover`: {missing:#?}");
}

#[test]
fn released_methods_require_no_new_param() {
    let api = discover_api();
    for (_, method, released_names) in list_released_names().filter(|(kind, ..)| *kind == "params")
    {
        let params = find_method(&api, method).expect(method)["params"].as_array().unwrap();
        for param in params.iter().filter(|param| param["required"] == true) {
            let name = param["name"].as_str().unwrap();
            assert!(released_names.contains(&name), "`{method}` requires the new param `{name}`");
        }
    }
}
