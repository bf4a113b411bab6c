//! The glob patterns that a server has registered for `workspace/didChangeWatchedFiles`.

use globset::{GlobBuilder, GlobMatcher};
use lspd_base::text::uri;
use serde_json::Value;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// Servers register and unregister in two steps, in either order, and an event between them would
/// be lost. So patterns are never removed: an extra event is harmless.
#[derive(Default)]
pub struct RegisteredWatchers {
    patterns: BTreeMap<(PathBuf, String), Option<GlobMatcher>>,
    /// The patterns' base directories, in order of registration.
    pub base_directories: Vec<PathBuf>,
}

impl RegisteredWatchers {
    pub fn add(&mut self, watchers: &Value) {
        let watchers = watchers.as_array().into_iter().flatten();
        for (base, pattern) in watchers.filter_map(|watcher| split_pattern(&watcher["globPattern"]))
        {
            if base.is_absolute() && !self.base_directories.contains(&base) {
                self.base_directories.push(base.clone());
            }
            self.patterns.entry((base, pattern)).or_insert_with_key(|(_, pattern)| {
                let glob = GlobBuilder::new(pattern).case_insensitive(true).build();
                glob.ok().map(|glob| glob.compile_matcher())
            });
        }
    }

    /// Every path matches if no pattern is registered yet, and an invalid pattern matches every
    /// path below its base.
    pub fn matches(&self, path: &Path) -> bool {
        self.patterns.is_empty()
            || self.patterns.iter().any(|((base, _), glob)| {
                let matches = |rest| glob.as_ref().is_none_or(|glob| glob.is_match(rest));
                path.strip_prefix(base).is_ok_and(matches)
            })
    }
}

/// Splits a pattern into its literal base directory and the remaining glob.
fn split_pattern(pattern: &Value) -> Option<(PathBuf, String)> {
    let Some(glob) = pattern.as_str() else {
        let base = &pattern["baseUri"];
        let base = uri::to_path(base.as_str().or(base["uri"].as_str())?)?;
        return Some((base, pattern["pattern"].as_str()?.to_owned()));
    };
    if !glob.starts_with('/') {
        return Some((PathBuf::new(), format!("**/{}", glob.trim_start_matches("**/"))));
    }
    let wildcard = glob.find('*').unwrap_or(glob.len());
    let (base, rest) = glob.split_at(glob[..wildcard].rfind('/')? + 1);
    Some((base.into(), rest.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn relative_absolute_and_based_patterns_match() {
        let mut watchers = RegisteredWatchers::default();
        watchers.add(&json!([
            { "globPattern": "**/*.{mod,work}" },
            { "globPattern": "/app/[id]/**/*.ts" },
            { "globPattern": { "baseUri": "file:///lib%20s", "pattern": "**/*.go" } },
        ]));
        for path in ["/any/go.mod", "/app/[id]/a/b.ts", "/lib s/a.go"] {
            assert!(watchers.matches(path.as_ref()), "{path}");
        }
        for path in ["/any/a.go", "/app/i/b.ts"] {
            assert!(!watchers.matches(path.as_ref()), "{path}");
        }
        assert_eq!(watchers.base_directories, [Path::new("/app/[id]"), Path::new("/lib s")]);
    }
}
