//! Whether a changed file can matter to a server, where no import graph tells.

use super::CheckoutChanges;
use crate::{
    blocking::{map_in_parallel, run_blocking},
    request::RequestContext,
    routing::Candidate,
};
use lspd_base::{
    Result,
    paths::{find_packages_dir, list_parent_references},
    text::{Text, split_words},
};
use lspd_config::catalog::ServerSpec;
use std::{
    borrow::Cow,
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The file stems by which a directory is imported.
const DIRECTORY_STEMS: [&str; 3] = ["__init__", "index", "mod"];

/// The word by which another file refers to `path`.
pub fn get_reference_word(path: &Path) -> Option<&str> {
    let mut stems =
        path.ancestors().filter_map(|path| split_words(path.file_name()?.to_str()?).next());
    stems.find(|stem| !DIRECTORY_STEMS.contains(stem))
}

impl CheckoutChanges {
    /// The inputs of `candidate` that contain `text`, which starts with the word `word`.
    pub(super) async fn list_mentions(
        &self,
        context: &RequestContext,
        candidate: &Candidate,
        word: &str,
        text: &str,
    ) -> Result<Vec<PathBuf>> {
        let query = context
            .project
            .with_identifier_index(&self.snapshot.checkout, |it| it.find_all_mentions(word));
        let (spec, mut files, text) = (&candidate.spec, query.await?, text.to_owned());
        files
            .retain(|file| file.starts_with(&candidate.root.dir) && spec.is_source_or_config(file));
        Ok(run_blocking(move || {
            files.retain(|file| Text::read(file).map_or(true, |it| it.as_str().contains(&text)));
            files
        })
        .await)
    }

    /// Whether `path`, which is neither a source nor a config of `candidate`, can change its
    /// diagnostics.
    pub(super) async fn is_other_input(
        &self,
        context: &RequestContext,
        candidate: &Candidate,
        path: &Path,
    ) -> Result<bool> {
        let spec = &candidate.spec;
        if spec.input_files.as_ref().is_some_and(|patterns| patterns.matches(path)) {
            return Ok(true);
        }
        // A symlink that is not a file may lead to sources.
        let was_symlink = self.snapshot.contents.get(path).is_some_and(|it| it.is_symlink());
        if (was_symlink || path.is_symlink()) && !path.is_file() {
            return Ok(true);
        }
        if spec.input_files.is_none() {
            let is_other_code =
                context.project.settings.config.servers.iter().any(|it| it.is_code(path));
            return Ok(candidate.launch.is_ok()
                && !is_other_code
                && path.starts_with(&candidate.root.dir));
        }
        if spec.supports_overlays {
            return Ok(false);
        }
        // A compiler reads the files that a source names, and the directories that a build names.
        let relative = path.strip_prefix(&self.snapshot.checkout).unwrap_or(path);
        for (index, name) in relative.iter().rev().filter_map(|name| name.to_str()).enumerate() {
            let Some(word) = split_words(name).next() else { continue };
            let mentions = self.list_mentions(context, candidate, word, name).await?;
            let is_reader = |file: &PathBuf| {
                index == 0
                    || spec.project_files.matches(file) && !spec.generated_files.matches(file)
            };
            if mentions.iter().any(is_reader) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The installed packages that a changed line of a manifest names. The base had another version
    /// of each, or none.
    pub(super) async fn list_redeclared_packages(&self, spec: &Arc<ServerSpec>) -> Vec<PathBuf> {
        let (spec, diff, scope) = (spec.clone(), self.diff.clone(), self.scope.clone());
        run_blocking(move || {
            let mut names = HashSet::new();
            for (path, old) in
                diff.modified.iter().filter(|(path, _)| spec.project_files.matches(path))
            {
                let Ok(new) = Text::read(path) else { continue };
                let [old, new]: [HashSet<_>; 2] = [&**old, &new].map(|text| {
                    text.as_str().lines().map(|it| it.trim().trim_end_matches(',')).collect()
                });
                let strings = old
                    .symmetric_difference(&new)
                    .flat_map(|line| line.split('"').skip(1).step_by(2));
                let requirements =
                    strings.filter_map(|it| it.split(|it: char| " <>=!~[;".contains(it)).next());
                names.extend(requirements.map(normalize_package_name));
            }
            let is_named = |package: &&PathBuf| {
                names.contains(&normalize_package_name(&get_package_name(package)))
            };
            scope.list_package_fingerprints().keys().filter(is_named).cloned().collect()
        })
        .await
    }

    /// Whether a change to the input `path` can reach the root of `candidate`.
    pub(super) fn is_near_root(&self, candidate: &Candidate, path: &Path) -> bool {
        let (spec, root) = (&candidate.spec, &candidate.root.dir);
        let extra_directories = candidate.launch.iter().flat_map(|launch| &launch.extra_watch_dirs);
        path.starts_with(root)
            || spec.get_language(path).is_none() && root.starts_with(path.with_file_name(""))
            // Compile flags can name any directory.
            || !spec.flag_sources.is_empty()
            || extra_directories.into_iter().any(|(directory, _)| path.starts_with(directory))
    }

    /// Whether a source or config of `candidate` has a relative path that leaves its root.
    pub(super) async fn has_external_reference(&self, candidate: &Candidate) -> bool {
        let (spec, root) = (candidate.spec.clone(), candidate.root.dir.clone());
        let inventory = self.inventory.clone();
        run_blocking(move || {
            let is_input =
                |file: &&PathBuf| file.starts_with(&root) && spec.is_source_or_config(file);
            let files: Vec<_> = inventory.files.iter().filter(is_input).collect();
            let leaves_root = |file: &&PathBuf| {
                let Ok(text) = Text::read(file) else { return false };
                let names_parent = spec.project_files.matches(file)
                    && file.parent() == Some(&root)
                    && text
                        .as_str()
                        .split(|it: char| it.is_whitespace() || "\"'".contains(it))
                        .any(|it| it == "..");
                names_parent
                    || list_parent_references(file, text.as_str()).any(|it| !it.starts_with(&root))
            };
            map_in_parallel(&files, leaves_root).contains(&true)
        })
        .await
    }
}

/// The path of `package` in its packages directory.
pub fn get_package_name(package: &Path) -> Cow<'_, str> {
    find_packages_dir(package)
        .and_then(|it| package.strip_prefix(it).ok())
        .unwrap_or(package)
        .to_string_lossy()
}

fn normalize_package_name(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}
