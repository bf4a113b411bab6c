//! What a checkout's `tsconfig.json` and `package.json` files say about its modules.
//!
//! Some bare specifiers map to a file with a different name. Any other specifier, such as `@/ui/Button`, resolves to a file or directory named like its last
//! component, or to none in the project.

use super::program::Program;
use lspd_base::{fs::TrackedFs, json::iter_strings, paths::iter_node_modules};
use serde_json::Value;
use std::{
    collections::HashSet,
    ffi::OsStr,
    path::{Path, PathBuf},
};

#[derive(Default)]
pub struct ProjectConfigs {
    exact_specifiers: HashSet<String>,
    prefixes: Vec<String>,
    /// The prefixes of aliases that keep the file name.
    alias_prefixes: Vec<String>,
    /// A directory with a `package.json` can point anywhere.
    package_dirs: HashSet<String>,
    /// With `rootDirs`, a relative specifier can lead into another directory.
    pub(super) has_root_dirs: bool,
    /// With `moduleSuffixes`, `./a` can resolve to `a.ios.ts`.
    pub(super) has_module_suffixes: bool,
    pub programs: Vec<Program>,
    /// The configs, with those that they extend.
    pub files: HashSet<PathBuf>,
}

impl ProjectConfigs {
    pub fn is_config(name: &OsStr) -> bool {
        let name = name.to_string_lossy();
        name == "package.json" || name.contains("sconfig") && name.ends_with(".json")
    }

    /// It blocks.
    pub fn read(mut configs: Vec<PathBuf>) -> Self {
        let (mut result, mut tracked_fs) = (Self::default(), TrackedFs::default());
        let project_files = configs.iter().filter(|file| !file.ends_with("package.json"));
        result.programs = project_files.map(|file| Program::read(&mut tracked_fs, file)).collect();
        while let Some(file) = configs.pop() {
            if !result.files.insert(tracked_fs.canonicalize(&file).unwrap_or(file.clone())) {
                continue;
            }
            match tracked_fs.read_table(&file) {
                Ok(package) if file.ends_with("package.json") => {
                    result.add_package(&file, &package)
                }
                Ok(config) if config.is_object() => {
                    result.add_paths(&config["compilerOptions"]["paths"]);
                    result.has_root_dirs |= config["compilerOptions"]["rootDirs"].is_array();
                    result.has_module_suffixes |=
                        config["compilerOptions"]["moduleSuffixes"].is_array();
                    for base in list_extended_configs(&file, &config) {
                        match base {
                            Some(base) => configs.push(base),
                            None => result.add_unknown(),
                        }
                    }
                }
                _ => result.add_unknown(),
            }
        }
        result
    }

    pub(super) fn may_rename(&self, specifier: &str) -> bool {
        let last = specifier.rsplit('/').next().unwrap_or_default();
        specifier.starts_with('#')
            || ["", ".", ".."].contains(&last)
            || self.package_dirs.contains(last)
            || self.exact_specifiers.contains(specifier)
            || self.prefixes.iter().any(|prefix| specifier.starts_with(prefix))
    }

    pub(super) fn is_alias(&self, specifier: &str) -> bool {
        self.alias_prefixes.iter().any(|prefix| specifier.starts_with(prefix))
    }

    fn add_unknown(&mut self) {
        self.prefixes.push(String::new());
        (self.has_root_dirs, self.has_module_suffixes) = (true, true);
    }

    fn add_package(&mut self, file: &Path, package: &Value) {
        let dir = file.parent().and_then(Path::file_name).unwrap_or_default();
        self.package_dirs.insert(dir.to_string_lossy().into());
        if let Some(name) = package["name"].as_str() {
            self.exact_specifiers.insert(name.into());
            self.prefixes.push(format!("{name}/"));
        }
    }

    fn add_paths(&mut self, paths: &Value) {
        let preserves_name = |pattern: &str| pattern == "*" || pattern.ends_with("/*");
        for (pattern, targets) in paths.as_object().into_iter().flatten() {
            match pattern.split_once('*') {
                Some((prefix, _))
                    if preserves_name(pattern) && iter_strings(targets).all(preserves_name) =>
                {
                    self.alias_prefixes.extend((!prefix.is_empty()).then(|| prefix.into()))
                }
                Some((prefix, _)) => self.prefixes.push(prefix.into()),
                None => _ = self.exact_specifiers.insert(pattern.clone()),
            }
        }
    }
}

/// `None` for a config that is not found.
pub(super) fn list_extended_configs(file: &Path, config: &Value) -> Vec<Option<PathBuf>> {
    let names = iter_strings(&config["extends"]).chain(config["extends"].as_str());
    names.map(|name| resolve_extends(file, name)).collect()
}

fn resolve_extends(from: &Path, name: &str) -> Option<PathBuf> {
    let candidates: Vec<_> = match name.starts_with(['.', '/']) {
        true => vec![from.with_file_name(name)],
        false => iter_node_modules(from).map(|dir| dir.join(name)).collect(),
    };
    let list_variants = |path: PathBuf| {
        [path.clone(), path.with_added_extension("json"), path.join("tsconfig.json")]
    };
    candidates.into_iter().flat_map(list_variants).find(|file| file.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_aliases_that_change_the_file_name_match() {
        let dir = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            let path = dir.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, text).unwrap();
            path
        };
        let paths = r#"{ "@/*": ["src/*"], "react": ["shim.ts"], "gen/*": ["out/*/types.ts"] }"#;
        write(
            "base.json",
            &format!(r#"{{ /* shared */ "compilerOptions": {{ "paths": {paths} }} }}"#),
        );
        let configs = vec![
            write("tsconfig.json", r#"{ "extends": "./base" }"#),
            write("src/kit/package.json", r#"{ "name": "@mine/tools" }"#),
        ];
        let aliases = ProjectConfigs::read(configs);
        for renamed in ["react", "gen/a", "@mine/tools", "@mine/tools/a", "@/kit", "@/", "#a"] {
            assert!(aliases.may_rename(renamed), "{renamed}");
        }
        assert!(
            !["@/ui/Button", "react-dom", "stream/web"]
                .iter()
                .any(|specifier| aliases.may_rename(specifier))
        );

        let unknown = write("tsconfig.json", r#"{ "extends": ["absent"] }"#);
        assert!(ProjectConfigs::read(vec![unknown]).may_rename("@/ui/Button"));
    }
}
