//! Servers know files by their canonical paths, and an editor by the paths that it opened.

use crate::request::PathMapper;
use lspd_base::text::uri;
use serde_json::Value;
use std::path::{Path, PathBuf};

const URI_KEYS: [&str; 5] = ["uri", "targetUri", "oldUri", "newUri", "target"];
/// The values of these keys belong to the server, and are not rewritten.
const OPAQUE_KEYS: [&str; 2] = ["data", "arguments"];

pub fn map_to_server(paths: &PathMapper, params: &mut Value) {
    rewrite_uris(params, &|path| paths.resolve_path(path).ok());
}

pub fn map_to_editor(paths: &PathMapper, result: &mut Value) {
    rewrite_uris(result, &|path| Some(paths.to_client_path(path)).filter(|mapped| mapped != path));
}

fn rewrite_uris(value: &mut Value, map_path: &impl Fn(&Path) -> Option<PathBuf>) {
    let map_uri = |old: &str| Some(uri::from_path(&map_path(&uri::to_path(old)?)?));
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_uris(item, map_path)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field) {
                    (key, _) if OPAQUE_KEYS.contains(&key) => {}
                    (key, Value::String(old)) if URI_KEYS.contains(&key) => {
                        map_uri(old).into_iter().for_each(|new| *old = new);
                    }
                    ("changes", Value::Object(edits)) => {
                        let entries = std::mem::take(edits).into_iter();
                        edits.extend(
                            entries.map(|(old, value)| (map_uri(&old).unwrap_or(old), value)),
                        );
                    }
                    // The versions of a shared server's documents are not the editor's.
                    ("version", version) => *version = Value::Null,
                    (_, field) => rewrite_uris(field, map_path),
                }
            }
        }
        _ => {}
    }
}
