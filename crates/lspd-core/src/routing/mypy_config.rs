//! The global section of a project's mypy config.

use lspd_base::{fs::TrackedFs, json};
use serde_json::{Map, Value};
use std::path::Path;

/// In mypy's order of precedence.
const FILE_NAMES: [&str; 4] = ["mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"];

#[derive(Default)]
pub struct MypyConfig {
    pub file_name: &'static str,
    section: Value,
    /// All of mypy's settings, including those for single modules.
    pub text: String,
}

impl MypyConfig {
    /// An error means that `pyproject.toml` is invalid.
    pub fn read(tracked_fs: &mut TrackedFs, root: &Path) -> Result<Self, String> {
        for file_name in FILE_NAMES {
            let path = root.join(file_name);
            let Some(file) = tracked_fs.read_text(&path) else { continue };
            let (text, section) = if file_name.ends_with(".toml") {
                let section = json::get_nested(&tracked_fs.read_table(&path)?, "tool.mypy").clone();
                (section.to_string(), section)
            } else {
                (file.as_str().to_owned(), parse_ini(file.as_str()))
            };
            if !section.is_null() {
                return Ok(Self { file_name, section, text });
            }
        }
        Ok(Self::default())
    }

    pub fn list_keys(&self) -> impl Iterator<Item = &String> {
        self.section.as_object().into_iter().flat_map(Map::keys)
    }

    pub fn get_text(&self, key: &str) -> Option<&str> {
        self.section[key].as_str()
    }

    /// A list is an array or a comma-separated string.
    pub fn get_list(&self, key: &str) -> impl Iterator<Item = &str> {
        let items = self.get_text(key).into_iter().flat_map(|text| text.split(','));
        items
            .chain(json::iter_strings(&self.section[key]))
            .map(str::trim)
            .filter(|item| !item.is_empty())
    }

    /// Patterns for `files`, `packages` and `modules`. A module may be below any search directory.
    pub fn list_included_patterns(&self) -> Vec<String> {
        let files =
            self.get_list("files").map(|path| path.trim_start_matches("$MYPY_CONFIG_FILE_DIR/"));
        let modules = self.get_list("packages").chain(self.get_list("modules"));
        let modules = modules.flat_map(|module| {
            ["", ".py", ".pyi"]
                .map(|extension| format!("**/{}{extension}", module.replace('.', "/")))
        });
        files.map(str::to_owned).chain(modules).collect()
    }

    pub fn list_excluded_regexes(&self) -> Vec<String> {
        let regexes = self
            .get_text("exclude")
            .into_iter()
            .chain(json::iter_strings(&self.section["exclude"]));
        regexes.map(str::trim).filter(|regex| !regex.is_empty()).map(str::to_owned).collect()
    }
}

/// The `[mypy]` section in the syntax of Python's `configparser`, or null. A line that is indented
/// further than its key continues the value.
fn parse_ini(text: &str) -> Value {
    let mut lines = text.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
    if !lines.any(|line| line.trim_start().starts_with("[mypy]")) {
        return Value::Null;
    }
    let mut entries: Vec<(usize, String, String)> = Vec::new();
    for line in lines.filter(|line| !line.trim().is_empty()) {
        let indentation = line.len() - line.trim_start().len();
        match (entries.last_mut(), line.split_once(['=', ':'])) {
            (Some((key_indentation, _, value)), _) if indentation > *key_indentation => {
                *value += &format!("\n{}", line.trim());
            }
            _ if line.trim_start().starts_with('[') => break,
            (_, Some((key, value))) => {
                entries.push((indentation, key.trim().to_lowercase(), value.trim().to_owned()));
            }
            _ => {}
        }
    }
    Map::from_iter(entries.into_iter().map(|(_, key, value)| (key, value.into()))).into()
}
