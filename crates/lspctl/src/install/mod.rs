//! Managed servers: pinned packages under lspd's data directory.

mod archive;
mod download;
mod external_command;
mod includes;
mod package_managers;

pub use includes::fetch_includes;

use crate::install::download::ProgressCallback;
use lspd_api::{Note, NoteKind, Progress};
use lspd_base::{Error, Result};
use lspd_config::{
    Config, catalog,
    catalog::{Package, ServerSpec},
};
use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The first line of the `pins` file. An installation with another value is reinstalled.
const FORMAT_VERSION: &str = "version 1";

/// Also finds built-in servers that the config omits, because another entry may run their command,
/// and `typescript@VERSION`.
pub fn find_server(config: &Config, id: &str) -> Result<Arc<ServerSpec>> {
    if let Some(spec) = catalog::parse_typescript_id(id) {
        return spec.map(Arc::new).map_err(Error::Input);
    }
    let built_in = catalog::get_built_in_servers().iter().find(|spec| spec.id == id);
    config.get_server(id).or_else(|error| built_in.ok_or(error)).cloned()
}

/// Returns the pinned packages, such as `pyright@1.1.414`.
pub fn list_pins(spec: &ServerSpec) -> Result<Vec<String>> {
    let pins = match &spec.package {
        Some(Package::Archive(archives)) => {
            archive::find_for_platform(archives).map(|archive| vec![archive.get_file_name().into()])
        }
        Some(Package::Npm(pins) | Package::Pypi(pins) | Package::Conda(pins)) => Some(pins.clone()),
        Some(Package::Go(pin) | Package::Gem(pin) | Package::Dotnet(pin)) => {
            Some(vec![pin.clone()])
        }
        None => None,
    };
    pins.ok_or_else(|| {
        let hint = spec.install_hint.as_ref().filter(|hint| !hint.starts_with("lspctl"));
        let hint = hint.map(|hint| format!("; install it with `{hint}`")).unwrap_or_default();
        Error::Input(format!("lspd has no package of `{}` for this platform{hint}", spec.id))
    })
}

/// Returns the installable servers that `notes` report as missing.
pub fn find_missing_servers(config: &Config, notes: &[Note]) -> Vec<Arc<ServerSpec>> {
    let notes = notes.iter().filter(|note| note.kind == NoteKind::MissingServer);
    let specs = notes.filter_map(|note| find_server(config, note.server.as_ref()?).ok());
    let mut missing: Vec<_> = specs.filter(|spec| list_pins(spec).is_ok()).collect();
    missing.sort_by(|a, b| a.package_id.cmp(&b.package_id));
    missing.dedup_by(|a, b| a.package_id == b.package_id);
    missing
}

/// Installs into a new directory, then atomically switches a symlink to it. Returns false if these
/// versions were already installed.
pub fn install(config: &Config, spec: &ServerSpec, report: ProgressCallback) -> Result<bool> {
    let (pins, id) = (list_pins(spec)?.join(" "), &spec.id);
    download::ensure_downloads_allowed(config.downloads)
        .map_err(|error| Error::Input(format!("`{id}` was not installed: {error}")))?;
    report(Progress { message: format!("installing {pins}"), steps: None });
    let package = spec.package.as_ref().expect("list_pins succeeded");
    let checksum = match package {
        Package::Archive(archives) => {
            archive::find_for_platform(archives).map_or("", |archive| &archive.sha256)
        }
        _ => "",
    };
    let record = format!("{FORMAT_VERSION}\n{pins}\n{checksum}");
    replace_installation(&spec.get_versions_directory(), &record, |dir| {
        package_managers::install_package(package, &spec.command, dir, report)
    })
    .map_err(|error| Error::Unavailable(format!("could not install `{id}`: {error}")))
}

/// Returns false if it was not installed.
pub fn uninstall(spec: &ServerSpec) -> Result<bool> {
    let (versions_dir, current) = (spec.get_versions_directory(), spec.get_install_directory());
    let remove = || {
        let _lock = lspd_base::fs::lock_dir(&versions_dir)?;
        let was_installed = fs::remove_file(&current).is_ok();
        // Keep the directory, because another install may be waiting for its lock.
        remove_all_except(&versions_dir, &[]).map(|()| was_installed)
    };
    if versions_dir.exists() {
        remove().map_err(|error| Error::from_io(&versions_dir, &error))
    } else {
        Ok(false)
    }
}

fn replace_installation(
    versions_dir: &Path,
    record: &str,
    populate: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<bool> {
    let _lock = lspd_base::fs::lock_dir(versions_dir)?;
    let current = versions_dir.join("current");
    if fs::read_to_string(current.join("pins")).is_ok_and(|installed| installed == record) {
        return Ok(false);
    }
    // A Python virtual environment cannot be moved, so this is its final path.
    let staged = tempfile::Builder::new().prefix("v").tempdir_in(versions_dir)?;
    populate(staged.path())?;
    fs::write(staged.path().join("pins"), record)?;
    let staged_link = staged.path().join("next");
    symlink(staged.path().file_name().unwrap_or_default(), &staged_link)?;
    fs::rename(staged_link, &current)?;
    remove_all_except(versions_dir, &[staged.keep(), current])?;
    Ok(true)
}

/// Removes older versions and the remains of interrupted installs.
fn remove_all_except(versions_dir: &Path, kept: &[PathBuf]) -> io::Result<()> {
    let paths = fs::read_dir(versions_dir)?.flatten().map(|entry| entry.path());
    paths.filter(|path| !kept.contains(path)).try_for_each(fs::remove_dir_all)
}
