//! Combining and rewriting the servers' responses to an editor request.

use crate::{
    adapters::is_action_kind_within, blocking::run_blocking_if_large, instance::ServerGuard,
};
use lspd_base::{Error, Result, json::iter_strings};
use serde_json::{Value, json};
use std::path::Path;

/// The approximate serialised size of an item in a response.
const ITEM_BYTES: usize = 100;

/// Runs `transform` off the async thread if `response` is a long list, or contains one.
pub async fn transform_response(
    mut response: Value,
    transform: impl FnOnce(&mut Value) + Send + 'static,
) -> Value {
    let lists = [&response, &response["items"], &response["data"], &response["documentChanges"]];
    let item_count: usize = lists.into_iter().filter_map(Value::as_array).map(Vec::len).sum();
    run_blocking_if_large(item_count * ITEM_BYTES, move || {
        transform(&mut response);
        response
    })
    .await
}

/// An error is returned only if no server has a result.
pub fn merge_responses(responses: Vec<Result<Value>>) -> Result<Value> {
    let (mut lists, mut last_error) = (Vec::new(), None);
    for response in responses {
        match response {
            Ok(Value::Null) | Err(Error::Unsupported) => {}
            Ok(list) => lists.push(list),
            Err(error) => last_error = Some(error),
        }
    }
    if lists.len() < 2 {
        return lists.pop().map(Ok).or(last_error.map(Err)).unwrap_or(Ok(Value::Null));
    }
    let is_incomplete = lists.iter().any(|list| list["isIncomplete"] == true);
    let items = lists.into_iter().flat_map(|mut list| {
        match list.get_mut("items").map(Value::take).unwrap_or(list) {
            Value::Array(items) => items,
            _ => Vec::new(),
        }
    });
    let items = Value::from_iter(items);
    Ok(if is_incomplete { json!({ "isIncomplete": true, "items": items }) } else { items })
}

/// Replaces the server's code actions in `response` with the adapter's of the same kind.
pub async fn add_adapter_actions(
    guard: &ServerGuard,
    file: &Path,
    context: &Value,
    response: &mut Value,
) -> Result<()> {
    let kinds: Vec<_> = iter_strings(&context["only"]).collect();
    let diagnostics = context["diagnostics"].as_array().into_iter().flatten();
    let diagnostics: Vec<_> =
        diagnostics.filter_map(|item| serde_json::from_value(item.clone()).ok()).collect();
    let added = guard.server.adapter.get_code_actions(guard, file, &diagnostics, &kinds).await?;
    if !added.is_empty() {
        let added_kinds: Vec<_> = added
            .iter()
            .filter_map(|action| action.kind.as_ref())
            .map(ToString::to_string)
            .collect();
        let is_replaced = |action: &&Value| {
            added_kinds.iter().any(|kind| {
                is_action_kind_within(action["kind"].as_str().unwrap_or_default(), kind)
            })
        };
        let retained = response
            .as_array()
            .into_iter()
            .flatten()
            .filter(|action| !is_replaced(action))
            .cloned();
        *response = added.iter().map(|action| json!(action)).chain(retained).collect();
    }
    Ok(())
}
