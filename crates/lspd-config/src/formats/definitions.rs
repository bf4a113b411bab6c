//! Parsing that the JSON formats share.

use crate::{json_file::JsonFile, layer::Definition, server_override::ServerOverride};
use lspd_base::Result;
use serde_json::Value;

/// Parses each entry of the object at `map_keys`.
pub fn parse_definitions<T: serde::de::DeserializeOwned>(
    file: &JsonFile,
    map_keys: &[&str],
    entry: impl Fn(T) -> ServerOverride,
) -> Result<Vec<Definition>> {
    let to_definition = |name| {
        let keys = [map_keys, &[name]].concat();
        Ok(build_definition(file, &keys, name, entry(file.get(&keys)?)))
    };
    let definitions: Vec<_> =
        file.get_keys(map_keys)?.into_iter().map(to_definition).collect::<Result<_>>()?;
    // Such a file makes its tool a client of lspd, so its other entries apply only to that tool.
    Ok(if definitions.iter().any(|definition| definition.entry.runs_lspctl()) {
        Vec::new()
    } else {
        definitions
    })
}

pub fn build_definition(
    file: &JsonFile,
    keys: &[&str],
    id: &str,
    entry: ServerOverride,
) -> Definition {
    let (line, key) = (file.find_line(keys), keys.join("."));
    Definition { id: id.to_owned(), entry, file: file.path.clone(), line, key }
}

/// Expands the variables in every string within `value`.
pub fn expand_strings(
    value: &mut Value,
    opening_delimiter: &str,
    lookup: &mut impl FnMut(&str) -> Option<String>,
) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| expand_strings(item, opening_delimiter, lookup))
        }
        Value::Object(table) => {
            table.values_mut().for_each(|item| expand_strings(item, opening_delimiter, lookup))
        }
        Value::String(text) => {
            *text = lspd_base::template::expand_template(text, opening_delimiter, lookup)
        }
        _ => {}
    }
}
