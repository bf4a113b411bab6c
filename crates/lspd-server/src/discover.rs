//! `rpc.discover`: the table of operations as an OpenRPC document.

use crate::{
    codec::{build_internal_error, encode_result},
    request::{CurrentRequest, PreparedCall},
    request_span::trace_request,
};
use futures_util::FutureExt;
use lspd_api::{Caller, Request, VERSION};
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

pub const METHOD: &str = "rpc.discover";

pub fn prepare_call() -> PreparedCall {
    let start = |current: CurrentRequest| {
        let response = async move {
            let document = tokio::task::spawn_blocking(build_document).await;
            encode_result(current.id, document.map_err(|_| build_internal_error())?).await
        };
        trace_request(METHOD, response.boxed())
    };
    PreparedCall { needs_peer_environment: false, start: Box::new(start) }
}

fn build_document() -> Value {
    let mut generator = SchemaSettings::draft07()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    macro_rules! describe_methods {
        ($($request:ident $entry:tt)*) => {
            vec![$(describe_method::<lspd_api::$request>(&mut generator)),*]
        };
    }
    let methods = lspd_api::with_operations!(describe_methods);
    json!({
        "openrpc": "1.3.2",
        "info": { "title": "lspd", "version": VERSION },
        "methods": methods,
        "components": { "schemas": generator.take_definitions(true) },
    })
}

fn describe_method<R: Request>(generator: &mut SchemaGenerator) -> Value {
    let request_schema = R::json_schema(generator).to_value();
    let caller_schema = Caller::json_schema(generator).to_value();
    let is_required = |name: &String| {
        request_schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)))
    };
    let params: Vec<_> = [&request_schema, &caller_schema]
        .into_iter()
        .filter_map(|schema| schema["properties"].as_object())
        .flatten()
        .map(|(name, schema)| json!({ "name": name, "required": is_required(name), "schema": schema }))
        .collect();
    json!({
        "name": R::METHOD,
        "summary": request_schema["description"],
        "paramStructure": "by-name",
        "params": params,
        "result": { "name": "result", "schema": generator.subschema_for::<R::Response>() },
    })
}
