//! Finds the imports of a file or directory that is about to move.

use super::{
    Occurrence,
    audit::resolve_batch,
    files::{SourceFile, SourceFiles},
    find_search_directory,
    resolver::Resolver,
    scan_inventory,
};
use crate::{request::RequestContext, routing::LaunchConfig};
use lspd_base::{Result, paths::normalize, text::is_word_char};
use lspd_syntax::occurrences::{Language, LanguageFamily, Role};
use std::collections::HashSet;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

/// Files that are imported by the name of their directory.
pub const ENTRY_STEMS: [&str; 3] = ["index", "__init__", "mod"];

#[derive(Default)]
pub struct Importers {
    /// The name by which the path is imported.
    pub name: String,
    /// The imports of the path, each with the server of its file.
    pub imports: Vec<(Occurrence, Option<Arc<LaunchConfig>>)>,
    /// Imports that may be of the path, with the reason why that is unknown.
    pub unresolved: BTreeMap<Occurrence, String>,
    pub text_matches: Vec<Occurrence>,
}

/// `source` is `path`, or a source file in it. Occurrences that are `is_updated` are skipped,
/// and only imports are examined in a file that has one.
pub async fn find_importers(
    context: &RequestContext,
    launch: &Arc<LaunchConfig>,
    (path, source): (&Path, &Path),
    is_updated: impl Fn(&Occurrence) -> bool,
) -> Result<Importers> {
    let family = Language::detect(source, "").map(Language::get_family);
    let mut module = if path == source { path.with_extension("") } else { path.to_owned() };
    if path == source && ENTRY_STEMS.iter().any(|stem| module.ends_with(stem)) {
        module.pop();
    }
    if family == Some(LanguageFamily::Rust)
        && path == source
        && !path.starts_with(&module)
        && module.is_dir()
    {
        let directory = context.paths.display_path(&module);
        context.coverage.mark_incomplete(format!(
            "the submodules in {directory} would not move; rename the module instead"
        ));
    }
    let name = module.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let directory = find_search_directory(context, launch).await;
    let inventory = context.project.list_files(&directory).await?;
    let files = SourceFiles::new(&name, directory, inventory, context.project.workspaces.clone());
    let scanned = scan_inventory(context, &files, None).await;
    let occurrences = scanned.iter().flat_map(SourceFile::list_occurrences);
    let updated_files: HashSet<_> = scanned
        .iter()
        .filter(|file| file.list_occurrences().any(|occurrence| is_updated(&occurrence)))
        .map(|file| &file.path)
        .collect();
    let (code, mut text): (Vec<_>, Vec<_>) = occurrences
        .filter(|occurrence| !is_updated(occurrence))
        .partition(|occurrence| family.is_some() && occurrence.file.get_family() == family);
    let resolver = Resolver::new(context, files.clone(), launch.clone());
    resolver.parse_until_timeout(&code).await?;

    let (mut importers, mut pending, mut relative) = (Importers::default(), Vec::new(), Vec::new());
    for occurrence in code {
        match (occurrence.get_role(), resolve_relative(&occurrence)) {
            (Role::Text, _) => text.push(occurrence),
            (Role::ModulePath, Some(imported)) => {
                let is_moved = imported.starts_with(path) || imported.with_extension("") == module;
                if is_moved || imported == module {
                    relative.push(occurrence);
                }
            }
            (Role::ModulePath, None) => pending.push(occurrence),
            (Role::Import, _) if family != Some(LanguageFamily::JavaScript) => {
                pending.push(occurrence);
            }
            // These languages also name a module outside imports: in paths, `mod` items and `__all__`.
            (Role::Name | Role::Path | Role::Declaration, _)
                if matches!(family, Some(LanguageFamily::Python | LanguageFamily::Rust))
                    && (!updated_files.contains(&occurrence.file.path)
                        || occurrence.file.text.as_str()[..occurrence.offset]
                            .ends_with(['"', '\''])) =>
            {
                pending.push(occurrence)
            }
            _ => {}
        }
    }
    let (batches, unsupported) = resolver.group_by_server(&relative).await;
    importers.imports.extend(unsupported.into_iter().map(|(import, _)| (import, None)));
    for batch in batches {
        let launch = Some(batch.launch);
        importers
            .imports
            .extend(batch.occurrences.into_iter().map(|occurrence| (occurrence, launch.clone())));
    }
    let (batches, mut unresolved) = resolver.group_by_server(&pending).await;
    for batch in batches {
        let (resolved, remaining) = resolve_batch(&resolver, batch).await;
        unresolved.extend(remaining);
        for (import, (definitions, launch)) in resolved {
            // A symbol of the same name can be defined in the moved file too.
            let is_moved = |occurrence: &Occurrence| {
                occurrence.file.path.starts_with(path)
                    && (occurrence.offset == 0
                        || !occurrence.is_name()
                        || family == Some(LanguageFamily::Go))
            };
            if definitions.iter().any(is_moved) {
                importers.imports.push((import, Some(launch)));
            }
        }
    }
    let parent_name =
        module.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    // A specifier with no directory names a package, and one with another directory another file.
    unresolved.retain(|(import, _)| match get_qualifier(import) {
        _ if !matches!(import.get_role(), Role::Import | Role::ModulePath) => false,
        Some(word) => word == parent_name,
        None => {
            family != Some(LanguageFamily::JavaScript)
                || import.file.text.as_str()[..import.offset].ends_with('/')
        }
    });
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    text.retain(|occurrence| {
        let (before, rest) = occurrence.file.text.as_str().split_at(occurrence.offset);
        get_qualifier(occurrence) == Some(&parent_name)
            || before.ends_with("./")
            || if path == source {
                rest.starts_with(&*file_name)
            } else {
                rest[name.len()..].starts_with('/')
            }
    });
    text.sort();
    Ok(Importers {
        name,
        unresolved: unresolved.into_iter().collect(),
        text_matches: text,
        ..importers
    })
}

/// The path that a specifier such as `"./a/b"` around `occurrence` names.
fn resolve_relative(occurrence: &Occurrence) -> Option<PathBuf> {
    const DELIMITERS: [char; 4] = ['"', '\'', '`', '\n'];
    let (before, rest) = occurrence.file.text.as_str().split_at(occurrence.offset);
    let (head, tail) = (before.rsplit(DELIMITERS).next()?, rest.split(DELIMITERS).next()?);
    let specifier = format!("{head}{}", tail.split('?').next()?);
    specifier.starts_with('.').then(|| normalize(&occurrence.file.path.with_file_name(specifier)))
}

/// `a` in `a/b`, `a.b` and `a::b`.
fn get_qualifier(occurrence: &Occurrence) -> Option<&str> {
    let before = &occurrence.file.text.as_str()[..occurrence.offset];
    let before = ["/", ".", "::"].iter().find_map(|separator| before.strip_suffix(separator))?;
    let word = before.rsplit(|character| !is_word_char(character) && character != '-').next()?;
    Some(word).filter(|word| !["", "crate", "super", "self"].contains(word))
}
