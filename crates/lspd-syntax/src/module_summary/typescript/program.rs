//! The root files of one `tsconfig.json`.

use super::configs::list_extended_configs;
use globset::{GlobBuilder, GlobSet};
use lspd_base::{fs::TrackedFs, json::iter_strings, paths::normalize};
use serde_json::Value;
use std::path::{Path, PathBuf};

const MAX_EXTENDS_DEPTH: usize = 16;

pub struct Program {
    files: Vec<PathBuf>,
    include: GlobSet,
    exclude: GlobSet,
    allows_javascript: bool,
}

impl Program {
    pub(super) fn read(tracked_fs: &mut TrackedFs, file: &Path) -> Self {
        let directory = file.parent().unwrap_or(file);
        let mut chain = Vec::new();
        read_chain(tracked_fs, file, &mut chain);
        // A path is relative to the config that has it.
        let find_paths = |key: &str| {
            let (owner, config) = chain.iter().find(|(_, config)| config[key].is_array())?;
            let resolve = |pattern: &str| {
                let pattern = pattern.replace("${configDir}", &directory.to_string_lossy());
                normalize(&owner.with_file_name("").join(pattern))
            };
            Some(iter_strings(&config[key]).map(resolve).collect::<Vec<_>>())
        };
        let is_enabled = |option: &str| {
            chain.iter().find_map(|(_, config)| config["compilerOptions"][option].as_bool())
        };
        let files = find_paths("files");
        let default_include = Vec::from_iter(files.is_none().then(|| directory.to_owned()));
        let default_exclude = chain.iter().filter_map(|(owner, config)| {
            Some(normalize(&owner.with_file_name(config["compilerOptions"]["outDir"].as_str()?)))
        });
        Self {
            include: build_matcher(find_paths("include").unwrap_or(default_include)),
            exclude: build_matcher(find_paths("exclude").unwrap_or(default_exclude.collect())),
            files: files.unwrap_or_default(),
            allows_javascript: is_enabled("allowJs")
                .or(is_enabled("checkJs"))
                .unwrap_or(file.ends_with("jsconfig.json")),
        }
    }

    pub fn has_root_file(&self, file: &Path) -> bool {
        let is_allowed = || self.allows_javascript || super::is_typescript(file);
        self.files.iter().any(|listed| listed == file)
            || self.include.is_match(file) && !self.exclude.is_match(file) && is_allowed()
    }
}

/// Appends `file` and the configs that it extends, in order of precedence.
fn read_chain(tracked_fs: &mut TrackedFs, file: &Path, chain: &mut Vec<(PathBuf, Value)>) {
    let config = tracked_fs.read_table(file).unwrap_or_default();
    let bases = list_extended_configs(file, &config);
    chain.push((file.to_owned(), config));
    for base in bases.iter().rev().flatten() {
        if chain.len() < MAX_EXTENDS_DEPTH {
            read_chain(tracked_fs, base, chain);
        }
    }
}

/// Each pattern also matches what is below it. Only `*` and `?` are special.
fn build_matcher(patterns: Vec<PathBuf>) -> GlobSet {
    let mut builder = GlobSet::builder();
    for pattern in patterns {
        let pattern =
            globset::escape(&pattern.to_string_lossy()).replace("[*]", "*").replace("[?]", "?");
        for pattern in [format!("{pattern}/**"), pattern] {
            if let Ok(glob) = GlobBuilder::new(&pattern).literal_separator(true).build() {
                builder.add(glob);
            }
        }
    }
    builder.build().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn root_files_follow_inherited_patterns() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().join("[app]");
        std::fs::create_dir_all(root.join("config")).unwrap();
        let base = r#"{ "include": ["../src", "../*.ts"], "exclude": ["../**/*.test.ts"] }"#;
        std::fs::write(root.join("config/base.json"), base).unwrap();
        let config = r#"{ "extends": "./config/base", "files": ["extra/a.ts"] }"#;
        std::fs::write(root.join("tsconfig.json"), config).unwrap();

        let program = Program::read(&mut TrackedFs::default(), &root.join("tsconfig.json"));
        let names = ["src/a/b.ts", "a.ts", "extra/a.ts", "extra/b.ts", "src/a.test.ts", "src/a.js"];
        let roots = names.into_iter().filter(|name| program.has_root_file(&root.join(name)));
        assert_eq!(Vec::from_iter(roots), ["src/a/b.ts", "a.ts", "extra/a.ts"]);
    }
}
