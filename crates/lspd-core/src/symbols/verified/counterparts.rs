//! Declarations of one symbol that no server connects: stubs, platform variants, build output and
//! installed copies.

use super::{Occurrence, files::SourceFile};
use lspd_base::paths::find_packages_dir;
use lspd_syntax::occurrences::LanguageFamily;
use std::path::Path;

const OUTPUT_DIRECTORIES: [&str; 5] = ["dist", "build", "out", "target", "generated"];
const PACKAGE_MANIFESTS: [&str; 3] = ["package.json", "pyproject.toml", "setup.py"];
const GENERATOR_MARKERS: [&str; 2] = ["DO NOT EDIT", "@generated"];
const MAX_HEADER_LINES: usize = 5;

/// Whether a build writes `file`, which is in the checkout `project`.
pub fn is_build_output(file: &SourceFile, project: &Path) -> bool {
    let Ok(relative) = file.path.strip_prefix(project) else { return false };
    let is_below = |name: &str| relative.iter().any(|component| component == name);
    let is_typings =
        relative.file_name().is_some_and(|name| name.to_string_lossy().contains(".d."));
    find_packages_dir(relative).is_none()
        && match file.is_in_inventory {
            true => is_typings && is_below("dist"),
            false => is_typings || OUTPUT_DIRECTORIES.into_iter().any(is_below),
        }
}

/// Whether an edit to `file` would be lost when its generator runs.
pub fn is_generated(file: &SourceFile, project: &Path) -> bool {
    let mut header = file.text.as_str().lines().take(MAX_HEADER_LINES);
    is_build_output(file, project)
        || header.any(|line| GENERATOR_MARKERS.iter().any(|marker| line.contains(marker)))
}

/// Whether the declarations `a` and `b` are one symbol. `declarations` has all others of its name.
/// It blocks.
pub fn are_counterparts(
    a: &Occurrence,
    b: &Occurrence,
    declarations: &[Occurrence],
    project: &Path,
) -> bool {
    let (path_a, path_b) = (&a.file.path, &b.file.path);
    if get_qualified_name(a).is_none() || get_qualified_name(a) != get_qualified_name(b) {
        return false;
    }
    let has_same_stem = get_module_stem(path_a) == get_module_stem(path_b);
    let is_variant = path_a.parent() == path_b.parent()
        && match a.file.get_family() {
            Some(LanguageFamily::Python) => has_same_stem,
            Some(LanguageFamily::JavaScript) => has_same_stem && path_a != path_b,
            Some(LanguageFamily::Go) => get_go_package(&a.file) == get_go_package(&b.file),
            _ => false,
        };
    is_variant
        || [(a, b), (b, a)].into_iter().any(|(copy, source)| {
            is_installed_copy(&copy.file, &source.file)
                || is_built_from(copy, source, declarations, project)
        })
}

fn is_installed_copy(copy: &SourceFile, source: &SourceFile) -> bool {
    let module = find_packages_dir(&copy.path).and_then(|dir| copy.path.strip_prefix(dir).ok());
    source.is_in_inventory && module.is_some_and(|module| source.path.ends_with(module))
}

/// A bundler merges modules, so a declaration that is unique in its package needs no matching path.
fn is_built_from(
    output: &Occurrence,
    source: &Occurrence,
    declarations: &[Occurrence],
    project: &Path,
) -> bool {
    let is_source = |file: &SourceFile| file.is_in_inventory && !is_build_output(file, project);
    if !is_build_output(&output.file, project) || !is_source(&source.file) {
        return false;
    }
    let package = find_package(&output.file.path, project);
    let count_shared_components = |other: &Occurrence| {
        let [output, other] = [output, other].map(|declaration| {
            let path = &declaration.file.path;
            path.with_file_name(get_module_stem(path))
        });
        output.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count()
    };
    let is_better_match = |other: &Occurrence| {
        is_source(&other.file)
            && get_qualified_name(other) == get_qualified_name(source)
            && count_shared_components(other) > count_shared_components(source)
            && find_package(&other.file.path, project) == package
    };
    find_package(&source.file.path, project) == package && !declarations.iter().any(is_better_match)
}

/// A build may write a manifest of its own into its output directory.
fn find_package<'a>(file: &'a Path, project: &Path) -> Option<&'a Path> {
    let directories = file.ancestors().skip(1).take_while(|dir| dir.starts_with(project));
    directories
        .filter(|directory| !directory.ancestors().take(2).any(|dir| dir.ends_with("dist")))
        .find(|directory| PACKAGE_MANIFESTS.iter().any(|name| directory.join(name).exists()))
}

fn get_qualified_name(occurrence: &Occurrence) -> Option<&str> {
    occurrence.get_declaration().map(|declaration| declaration.qualified_name.as_str())
}

/// `index` for `index.ts` and `index.d.ts`.
fn get_module_stem(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.strip_suffix(".d").unwrap_or(&stem).to_owned()
}

fn get_go_package(file: &SourceFile) -> Option<&str> {
    let mut lines = file.text.as_str().lines();
    lines.find_map(|line| line.strip_prefix("package ")?.split_whitespace().next())
}
