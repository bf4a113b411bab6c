//! Choosing the root directory of a file's server.

use super::FileFilter;
use lspd_base::{fs::TrackedFs, paths};
use lspd_config::{MarkerLookup, Root, catalog::ServerSpec};
use std::path::Path;

pub fn find_root(
    tracked_fs: &mut TrackedFs,
    spec: &ServerSpec,
    dir: &Path,
    caller_root: &Path,
) -> Root {
    let nearest = tracked_fs
        .find_nearest_marker(dir, &spec.root.nearest)
        .or_else(|| tracked_fs.find_nearest_marker(dir, &spec.root.fallback));
    let workspace =
        tracked_fs.find_nearest_marker(dir, &spec.root.workspace).filter(|(workspace, _)| {
            let is_member =
                |member: &Path| FileFilter::read(tracked_fs, spec, workspace).may_include(member);
            nearest
                .as_ref()
                .map(|(nearest_dir, _)| nearest_dir.as_path())
                .filter(|nearest_dir| {
                    nearest_dir.starts_with(workspace) && nearest_dir != workspace
                })
                .is_none_or(is_member)
        });
    let repository = tracked_fs.find_checkout(dir);
    let is_in_caller_root =
        dir.starts_with(caller_root) && !paths::is_shared_directory(caller_root);
    let caller_dir = is_in_caller_root.then(|| caller_root.to_owned());
    let (dir, marker) = match workspace.or(nearest) {
        Some((dir, marker)) => (dir, Some(marker.file().to_owned())),
        None => {
            let preferred = caller_dir.clone().filter(|_| spec.root.prefers_caller_root);
            (
                preferred.or(repository.clone()).or(caller_dir.clone()).unwrap_or(dir.to_owned()),
                None,
            )
        }
    };
    let caller_dir = caller_dir.filter(|caller_dir| dir.starts_with(caller_dir));
    let project = repository.or(caller_dir).unwrap_or(dir.clone());
    let fixed = spec.root.fixed.as_ref().and_then(|fixed| {
        tracked_fs
            .canonicalize(&project.join(fixed.replace("${project}", &project.to_string_lossy())))
    });
    let (dir, marker) = fixed.map_or((dir, marker), |fixed| (fixed, None));
    Root { is_single_file: paths::is_shared_directory(&dir), dir, project, marker }
}
