//! Config file reading, and JSON parsing with line numbers for errors.

use jsonc_parser::{ast, common::Ranged};
use lspd_api::limits::MAX_CONFIG_BYTES;
use lspd_base::{
    Error, Result,
    config_error::build_config_error,
    dirs,
    fs::TrackedFs,
    text::{self, Text},
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;
use std::path::{Path, PathBuf};

/// Reads `path`, and records it as a dependency.
pub fn read(tracked_fs: &mut TrackedFs, path: &Path) -> Result<Text> {
    tracked_fs.get_fingerprint(path);
    Ok(Text::decode(&text::read_bytes(path, MAX_CONFIG_BYTES)?))
}

/// A JSON file, which may have comments and trailing commas.
pub struct JsonFile {
    pub path: PathBuf,
    pub value: Value,
    text: Text,
}

impl JsonFile {
    pub fn read(tracked_fs: &mut TrackedFs, path: &Path) -> Result<Self> {
        Self::parse(path, read(tracked_fs, path)?)
    }

    pub fn read_if_exists(tracked_fs: &mut TrackedFs, path: &Path) -> Result<Option<Self>> {
        tracked_fs.get_fingerprint(path).map(|_| Self::read(tracked_fs, path)).transpose()
    }

    pub fn parse(path: &Path, text: Text) -> Result<Self> {
        let value: Value = jsonc_parser::parse_to_serde_value(text.as_str(), &Default::default())
            .map_err(|error| {
            build_config_error(
                path,
                text.get_line_number(error.range().start),
                "",
                &error.kind().to_string(),
            )
        })?;
        match value {
            Value::Object(_) | Value::Null => Ok(Self { path: path.to_owned(), value, text }),
            _ => Err(build_config_error(path, 1, "", "expected an object")),
        }
    }

    /// The value at the key path `keys`, or null. A numeric key indexes an array.
    pub fn get_value(&self, keys: &[&str]) -> &Value {
        keys.iter().fold(&self.value, |value, key| match key.parse::<usize>() {
            Ok(index) if value.is_array() => &value[index],
            _ => &value[key],
        })
    }

    pub fn get<T: DeserializeOwned>(&self, keys: &[&str]) -> Result<T> {
        serde_path_to_error::deserialize(self.get_value(keys)).map_err(|error| {
            let nested_keys = error.path().iter().map(|segment| match segment {
                Segment::Seq { index } => index.to_string(),
                other => other.to_string(),
            });
            let nested_keys: Vec<_> = nested_keys.collect();
            let keys: Vec<_> =
                keys.iter().copied().chain(nested_keys.iter().map(|key| &**key)).collect();
            self.build_error(&keys, &error.inner().to_string())
        })
    }

    /// The keys of the object at `keys`, except those that start with `$`.
    pub fn get_keys(&self, keys: &[&str]) -> Result<Vec<&str>> {
        match self.get_value(keys) {
            Value::Object(table) => {
                Ok(table.keys().map(String::as_str).filter(|name| !name.starts_with('$')).collect())
            }
            Value::Null => Ok(Vec::new()),
            _ => Err(self.build_error(keys, "expected an object of servers")),
        }
    }

    pub fn build_error(&self, keys: &[&str], message: &str) -> Error {
        build_config_error(&self.path, self.find_line(keys), &keys.join("."), message)
    }

    pub fn find_line(&self, keys: &[&str]) -> u32 {
        let tree = jsonc_parser::parse_to_ast(
            self.text.as_str(),
            &Default::default(),
            &Default::default(),
        );
        let tree = tree.ok().and_then(|tree| tree.value);
        let (mut node, mut start) = (tree.as_ref(), 0);
        for key in keys {
            let child = match node {
                Some(ast::Value::Object(table)) => {
                    table.get(key).map(|property| (&property.value, property.start()))
                }
                Some(ast::Value::Array(list)) => {
                    let item = key.parse().ok().and_then(|index: usize| list.elements.get(index));
                    item.map(|item| (item, item.start()))
                }
                _ => None,
            };
            (node, start) = child.map_or((None, start), |(node, start)| (Some(node), start));
        }
        self.text.get_line_number(start)
    }
}

/// Resolves `path` relative to the directory of `file`, or to home if it starts with `~/`.
pub(crate) fn resolve_config_path(file: &Path, path: &str) -> PathBuf {
    match path.strip_prefix("~/") {
        Some(relative_to_home) => dirs::get_home_dir().join(relative_to_home),
        None => file.with_file_name("").join(path),
    }
}
