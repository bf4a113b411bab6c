//! Files that `daemon.toml` includes. A remote file is read from the copy that `lspctl reload`
//! stores, so the daemon makes no network request.

use crate::{
    formats::{self, native::read_daemon_file},
    json_file::{self, resolve_config_path},
    layer::Layer,
};
use lspd_base::{Error, Result, config_error, dirs, fs::TrackedFs, text::Text};
use sha2::{Digest, Sha256};
use std::{
    io,
    path::{Path, PathBuf},
};

/// Reads the include `name`, which is on `line` of `config_file`.
pub fn read(
    tracked_fs: &mut TrackedFs,
    config_file: &Path,
    line: u32,
    name: &str,
) -> Result<Layer> {
    let build_error =
        |reason: &str| config_error::build_config_error(config_file, line, "include", reason);
    let is_remote = name.contains("://");
    if is_remote {
        ensure_secure_url(name).map_err(|reason| build_error(&reason.to_string()))?;
    }
    let path =
        if is_remote { get_cached_path(name) } else { resolve_config_path(config_file, name) };
    if is_remote && tracked_fs.get_fingerprint(&path).is_none() {
        let note = build_error("it has not been fetched yet; run `lspctl reload`").to_string();
        return Ok(Layer { notes: vec![note], ..Layer::of(&path) });
    }
    let text =
        json_file::read(tracked_fs, &path).map_err(|error| build_error(&error.to_string()))?;
    formats::parse(tracked_fs, &path, text)
}

/// The URLs among the includes of `daemon.toml`, and whether it allows downloads.
pub fn list_remote() -> Result<(Vec<String>, bool)> {
    let (file, _) = read_daemon_file(&mut TrackedFs::default())?;
    let urls = file.include.iter().map(|name| name.get_ref()).filter(|name| name.contains("://"));
    Ok((urls.cloned().collect(), file.downloads.unwrap_or(true)))
}

/// Replaces the local copy of `url`, unless `content` is not a valid config.
pub fn store_copy(url: &str, content: &[u8]) -> Result<()> {
    let copy = get_cached_path(url);
    let name = copy.file_name().unwrap_or_default().as_ref();
    let layer = formats::parse(&mut TrackedFs::default(), name, Text::decode(content))?;
    crate::Config::built_in().apply(layer)?;
    lspd_base::fs::write_atomically(&copy, content).map_err(|error| Error::from_io(&copy, &error))
}

/// Allows plain http only for a loopback host.
pub fn ensure_secure_url(url: &str) -> io::Result<()> {
    let host = url.strip_prefix("http://").and_then(|rest| rest.split('/').next());
    match url.starts_with("https://")
        || host.and_then(crate::catalog::parse_loopback_address).is_some()
    {
        true => Ok(()),
        false => Err(io::Error::other("a URL must start with https://")),
    }
}

/// The copy keeps the file name, which determines the format.
fn get_cached_path(url: &str) -> PathBuf {
    let name = Path::new(strip_query(url)).file_name().unwrap_or_default();
    dirs::get_data_dir()
        .join("includes")
        .join(&lspd_base::format::to_hex(&Sha256::digest(url))[..16])
        .join(name)
}

/// Strips the fragment and the query, which may contain a token.
pub fn strip_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or(url)
}
