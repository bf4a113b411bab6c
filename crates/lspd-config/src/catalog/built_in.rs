//! The catalog that is compiled in from `servers/*.toml`.

use super::{Marker, Role, ServerSpec};
use serde::Deserialize;
use std::sync::{Arc, LazyLock};

/// [`ServerSpec`] documents each key. Of a file's language servers, the first that applies and is
/// installed is selected.
const CATALOG_TOML: &str = concat!(
    include_str!("servers/python.toml"),
    include_str!("servers/javascript.toml"),
    include_str!("servers/systems.toml"),
    include_str!("servers/jvm-dotnet.toml"),
    include_str!("servers/languages.toml"),
    include_str!("servers/data.toml"),
);

pub fn get_built_in_servers() -> &'static [Arc<ServerSpec>] {
    static CATALOG: LazyLock<Vec<Arc<ServerSpec>>> =
        LazyLock::new(|| parse_catalog(CATALOG_TOML).expect("the built-in catalog is valid"));
    &CATALOG
}

/// The catalog id for `id`, which may be another tool's alias.
pub fn resolve_alias(id: &str) -> &str {
    let has_alias = |spec: &&Arc<ServerSpec>| spec.aliases.iter().any(|alias| alias == id);
    get_built_in_servers().iter().find(has_alias).map_or(id, |spec| &spec.id)
}

/// An entry with `like = "ID"` inherits from that entry, and overrides it key by key.
fn parse_catalog(text: &str) -> Result<Vec<Arc<ServerSpec>>, toml::de::Error> {
    #[derive(Deserialize)]
    struct CatalogFile {
        server: Vec<toml::Table>,
    }
    let entries = toml::from_str::<CatalogFile>(text)?.server;
    let build_spec = |entry: &toml::Table| {
        let base = entries.iter().find(|other| other.get("id") == entry.get("like"));
        let mut merged = base.cloned().unwrap_or_default();
        merged.extend(entry.clone());
        merged.entry("package_id").or_insert_with(|| entry["id"].clone());
        // A `like` that names no entry is kept, and so rejected as an unknown key.
        base.and_then(|_| merged.remove("like"));
        let mut spec: ServerSpec = merged.try_into()?;
        if spec.role == Role::Checker {
            spec.requires = spec.configured_by.clone();
        }
        if spec.root.nearest.is_empty() {
            spec.root.nearest = spec.requires.clone();
        }
        spec.root.workspace.extend(spec.flag_sources.iter().cloned().map(Marker::File));
        Ok(Arc::new(spec))
    };
    entries.iter().map(build_spec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Package;

    #[test]
    fn every_entry_is_complete() {
        for spec in get_built_in_servers() {
            assert!(spec.install_hint.is_some() && !spec.languages.is_empty(), "{}", spec.id);
            assert!(spec.languages.keys().all(|key| *key == key.to_lowercase()), "{}", spec.id);
            let patterns = [
                &spec.project_files,
                &spec.checked_project_files,
                &spec.generated_files,
                &spec.entry_points,
                &spec.dependency_patterns,
            ];
            for patterns in patterns.into_iter().chain(&spec.input_files) {
                assert!(!patterns.matches("/project/README".as_ref()), "{}", spec.id);
            }
        }
    }

    #[test]
    fn no_two_entries_share_a_name() {
        let mut names: Vec<_> = get_built_in_servers()
            .iter()
            .flat_map(|spec| spec.aliases.iter().chain([&spec.id]))
            .collect();
        names.sort();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
    }

    #[test]
    fn every_package_is_pinned() {
        for spec in get_built_in_servers() {
            let is_exact = |pin: &String| {
                let version = pin.rsplit(['@', '=', ':']).next().unwrap().trim_start_matches('v');
                version.split('.').filter(|part| part.parse::<u32>().is_ok()).count() == 3
            };
            let is_pinned = match &spec.package {
                Some(Package::Npm(pins) | Package::Pypi(pins)) => pins.iter().all(is_exact),
                Some(Package::Conda(pins)) => is_exact(&pins[0]),
                Some(Package::Go(pin) | Package::Gem(pin) | Package::Dotnet(pin)) => is_exact(pin),
                Some(Package::Archive(archives)) => archives.iter().all(|archive| {
                    archive.sha256.len() == 64 && archive.url.starts_with("https://")
                }),
                None => !spec.install_hint.as_ref().unwrap().starts_with("lspctl"),
            };
            assert!(is_pinned, "{}", spec.id);
        }
    }

    #[test]
    fn extensions_match_in_any_letter_case() {
        let typescript =
            get_built_in_servers().iter().find(|spec| spec.id == "typescript").unwrap();
        for name in ["a.ts", "A.TS", "types.d.mts"] {
            assert_eq!(typescript.get_language(name.as_ref()), Some("typescript"), "{name}");
        }
        assert_eq!(typescript.get_language("ts".as_ref()), None);
    }
}
