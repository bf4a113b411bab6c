//! What a project's pytest settings collect, and apply to every test.

use globset::{Glob, GlobMatcher};
use lspd_base::{
    config_error::parse_toml,
    text::{Text, split_words},
};
use lspd_syntax::module_summary::{NameHash, hash_name};
use serde_json::Value;
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

const CONFIG_NAMES: [&str; 7] = [
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
];

/// The settings of all configs of a checkout, each of which counts for every test.
#[derive(Default)]
pub struct PytestConfig {
    test_patterns: Vec<GlobMatcher>,
    /// The words of `usefixtures`.
    pub fixture_names: HashSet<NameHash>,
    /// The words of `addopts` and of the `pytest11` entry points, which can name a plugin module.
    pub plugin_words: HashSet<NameHash>,
}

impl PytestConfig {
    pub fn list_files(paths: &[PathBuf]) -> Vec<PathBuf> {
        let is_config = |path: &&PathBuf| CONFIG_NAMES.iter().any(|name| path.ends_with(name));
        paths.iter().filter(is_config).cloned().collect()
    }

    /// Blocking.
    pub fn load(files: &[PathBuf]) -> Self {
        let mut config = Self::default();
        for path in files {
            let Ok(text) = Text::read(path) else { continue };
            match path.extension().is_some_and(|it| it == "toml") {
                true => config.add_toml(&[], &parse_toml(path, &text).unwrap_or_default()),
                false => config.add_ini(text.as_str()),
            }
        }
        config
    }

    /// `keys` lead to `value`.
    fn add_toml(&mut self, keys: &[&str], value: &Value) {
        match value {
            Value::Object(table) => {
                table.iter().for_each(|(key, it)| self.add_toml(&[keys, &[key]].concat(), it))
            }
            Value::Array(items) => items.iter().for_each(|it| self.add_toml(keys, it)),
            Value::String(text) => self.add_setting(keys, text),
            _ => {}
        }
    }

    /// A value goes on in the lines that are indented more than its key.
    fn add_ini(&mut self, text: &str) {
        let (mut section, mut key, mut key_indent) = ("", "", 0);
        for line in text.split(['\n', '\r']) {
            let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
            let mut value = content;
            if content.starts_with(['#', ';']) {
                continue;
            } else if line.starts_with('[') {
                (section, key) = (content, "");
            } else if let Some((name, rest)) = content.split_once(['=', ':'])
                && (key.is_empty() || indent <= key_indent)
            {
                (key, key_indent, value) = (name.trim(), indent, rest);
            }
            self.add_setting(&[section, key], value);
        }
    }

    fn add_setting(&mut self, keys: &[&str], value: &str) {
        let words = split_words(value).map(hash_name);
        match keys {
            [.., "usefixtures"] => self.fixture_names.extend(words),
            // pytest collects a file in `testpaths` whatever its name.
            [.., key @ ("python_files" | "testpaths")] => {
                let patterns = value
                    .split_whitespace()
                    .map(|it| it.trim_matches(['"', '\'']).trim_start_matches("./"));
                let patterns = patterns.filter(|it| *key == "python_files" || it.ends_with(".py"));
                let globs = patterns.filter_map(|it| Glob::new(&format!("**/{it}")).ok());
                self.test_patterns.extend(globs.map(|glob| glob.compile_matcher()));
            }
            _ if keys.iter().any(|key| *key == "addopts" || key.contains("pytest11")) => {
                let attached = value.split_whitespace().filter_map(|it| it.strip_prefix("-p"));
                self.plugin_words.extend(words.chain(attached.flat_map(split_words).map(hash_name)))
            }
            _ => {}
        }
    }

    pub fn collects(&self, path: &Path) -> bool {
        self.test_patterns.iter().any(|pattern| pattern.is_match(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_the_same_settings() {
        let cases = [
            (
                "pytest.ini",
                "[pytest]\npython_files =\n# Comment: a\n  check_*.py\nusefixtures: db\naddopts = -p plugin\n",
            ),
            (
                "pyproject.toml",
                "[tool]\npytest = { ini_options = { python_files = [\n'check_*.py'], \"usefixtures\" = ['db'], addopts = '-p plugin' } }\n",
            ),
            (
                "pytest.toml",
                "[pytest]\ntestpaths = \"\"\"\ncheck_*.py\n\"\"\"\nusefixtures = ['db']\naddopts = ['-pplugin']\n",
            ),
        ];
        let directory = tempfile::tempdir().unwrap();
        for (name, text) in cases {
            for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
                let path = directory.path().join(name);
                std::fs::write(&path, &text).unwrap();
                let config = PytestConfig::load(&[path]);
                assert!(config.collects(Path::new("a/check_a.py")), "{text}");
                assert!(!config.collects(Path::new("a/a.py")), "{text}");
                assert_eq!(config.fixture_names, HashSet::from([hash_name("db")]), "{text}");
                assert!(config.plugin_words.contains(&hash_name("plugin")), "{text}");
            }
        }
    }
}
