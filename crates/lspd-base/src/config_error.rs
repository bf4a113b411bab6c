//! TOML parsing and config error formatting. An error names the file, line and key. It never quotes
//! the line, which may contain a secret.

use crate::{Error, Result, format::find_closest, text::Text};
use serde::de::DeserializeOwned;
use std::path::Path;

pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &Text) -> Result<T> {
    let to_config_error = |error: &toml::de::Error, key: String| {
        let line = text.get_line_number(error.span().unwrap_or_default().start);
        build_config_error(path, line, &key, error.message())
    };
    let document = toml::Deserializer::parse(text.as_str())
        .map_err(|error| to_config_error(&error, String::new()))?;
    serde_path_to_error::deserialize(document)
        .map_err(|error| to_config_error(error.inner(), error.path().to_string()))
}

pub fn build_config_error(path: &Path, line: u32, key: &str, message: &str) -> Error {
    Error::Input(format!("{}:{line}: {}", path.display(), describe_error(message, key)))
}

fn describe_error(message: &str, key: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown field")
        && let Some(unknown) = quoted.next()
        && let Some(nearest) = find_closest(unknown, quoted)
    {
        return format!("unknown key `{unknown}`; the nearest valid key is `{nearest}`");
    }
    let message = message.trim();
    if key.is_empty() { message.to_owned() } else { format!("`{key}`: {message}") }
}

/// The byte offset and message of the first syntax error in a TOML or JSONC file.
pub fn find_syntax_error(path: &Path, text: &Text) -> Option<(usize, String)> {
    if path.extension().is_some_and(|extension| extension == "toml") {
        let error = toml::Deserializer::parse(text.as_str()).err()?;
        return Some((error.span().unwrap_or_default().start, error.message().trim().to_owned()));
    }
    let error = jsonc_parser::parse_to_value(text.as_str(), &Default::default()).err()?;
    Some((error.range().start, error.kind().to_string()))
}
