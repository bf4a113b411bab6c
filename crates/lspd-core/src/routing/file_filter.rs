//! The include and exclude patterns from a project's config for a server.

use super::MypyConfig;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use lspd_base::{fs::TrackedFs, json};
use lspd_config::catalog::{FileFilterSource, ServerSpec};
use regex::Regex;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Default)]
pub struct FileFilter {
    /// The config file that it comes from.
    pub file: String,
    root: PathBuf,
    include: Option<Gitignore>,
    /// The literal directory prefixes of the `include` patterns.
    included_dirs: Vec<PathBuf>,
    exclude: Option<Gitignore>,
    suppress: Option<Gitignore>,
    /// Searched for in the path relative to the root.
    excluded_regexes: Vec<Regex>,
    /// The parse error, if the config is invalid. The server then uses its defaults.
    pub error: Option<String>,
    /// A hash of the patterns.
    pub fingerprint: u64,
}

impl FileFilter {
    pub fn read(tracked_fs: &mut TrackedFs, spec: &ServerSpec, root: &Path) -> Self {
        for source in &spec.file_filters {
            if source.is_mypy_config {
                return match MypyConfig::read(tracked_fs, root) {
                    Ok(config) => Self::from_mypy_config(source, &config, root),
                    Err(error) => Self { error: Some(error), ..Self::default() },
                };
            }
            match tracked_fs.read_table(&root.join(&source.file)) {
                Ok(file) => match json::get_nested(&file, &source.table) {
                    Value::Null => {}
                    table => return Self::from_table(source, table, root),
                },
                Err(error) => return Self { error: Some(error), ..Self::default() },
            }
        }
        Self::default()
    }

    /// A regex in a syntax that only Python has excludes nothing.
    fn from_mypy_config(source: &FileFilterSource, config: &MypyConfig, root: &Path) -> Self {
        let source = FileFilterSource {
            file: config.file_name.into(),
            include: vec!["files".into()],
            ..source.clone()
        };
        let filter =
            Self::from_table(&source, &json!({ "files": config.list_included_patterns() }), root);
        let regexes = config.list_excluded_regexes();
        Self {
            excluded_regexes: regexes.iter().filter_map(|regex| Regex::new(regex).ok()).collect(),
            fingerprint: lspd_base::hash::stable_hash(&(filter.fingerprint, &regexes)),
            ..filter
        }
    }

    fn from_table(source: &FileFilterSource, table: &Value, root: &Path) -> Self {
        let read_patterns = |keys: &[String]| -> Vec<String> {
            let entries =
                keys.iter().flat_map(|key| json::iter_strings(json::get_nested(table, key)));
            entries
                .map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/').to_owned())
                .collect()
        };
        let build_matcher = |patterns: &[String]| {
            let mut builder = GitignoreBuilder::new(root);
            for pattern in patterns {
                let (negation, pattern) = pattern.split_at(usize::from(pattern.starts_with('!')));
                let pattern = if matches!(pattern, "" | ".") { "**" } else { pattern };
                let anchor = if source.anchored { "/" } else { "" };
                _ = builder.add_line(None, &format!("{negation}{anchor}{pattern}"));
            }
            builder.build().ok().filter(|matcher| !matcher.is_empty())
        };
        let (exceptions, include): (Vec<_>, Vec<_>) = read_patterns(&source.include)
            .into_iter()
            .partition(|pattern| pattern.starts_with('!'));
        let mut exclude = read_patterns(&source.exclude);
        exclude.extend(exceptions.iter().map(|pattern| pattern.trim_start_matches('!').to_owned()));
        let get_literal_prefix = |pattern: &String| {
            root.join(
                pattern
                    .split('/')
                    .take_while(|part| !part.contains(['*', '?']))
                    .collect::<PathBuf>(),
            )
        };
        Self {
            file: source.file.clone(),
            root: root.to_owned(),
            included_dirs: include.iter().map(get_literal_prefix).collect(),
            include: build_matcher(&include),
            exclude: build_matcher(&exclude),
            suppress: build_matcher(&read_patterns(&source.suppress)),
            excluded_regexes: Vec::new(),
            error: None,
            fingerprint: lspd_base::hash::stable_hash(&(
                &include,
                &exclude,
                read_patterns(&source.suppress),
            )),
        }
    }

    pub fn includes(&self, file: &Path) -> bool {
        self.matches(&self.include, file, false).unwrap_or(true)
            && !self.matches(&self.exclude, file, false).unwrap_or(false)
            && !self.is_excluded_by_regex(file)
    }

    /// A directory is matched with a trailing slash.
    fn is_excluded_by_regex(&self, file: &Path) -> bool {
        self.excluded_regexes.iter().any(|regex| {
            let path = file.strip_prefix(&self.root).unwrap_or(file).to_string_lossy();
            let mut directories = path.match_indices('/').map(|(offset, _)| &path[..=offset]);
            regex.is_match(&path) || directories.any(|directory| regex.is_match(directory))
        })
    }

    /// Whether the server reports no diagnostics for `file`, even if it is open.
    pub fn suppresses(&self, file: &Path) -> bool {
        self.matches(&self.suppress, file, false).unwrap_or(false)
    }

    /// Whether some file below `dir` may be included.
    pub fn may_include(&self, dir: &Path) -> bool {
        let overlaps = |included: &PathBuf| included.starts_with(dir) || dir.starts_with(included);
        (self.include.is_none() || self.included_dirs.iter().any(overlaps))
            && !self.matches(&self.exclude, dir, true).unwrap_or(false)
    }

    fn matches(&self, patterns: &Option<Gitignore>, path: &Path, is_dir: bool) -> Option<bool> {
        let relative = path.strip_prefix(&self.root).ok()?;
        Some(patterns.as_ref()?.matched_path_or_any_parents(relative, is_dir).is_ignore())
    }
}
