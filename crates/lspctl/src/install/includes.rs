//! Downloads the remote files that `daemon.toml` includes.

use super::download::{download_file, ensure_downloads_allowed};
use lspd_api::limits::MAX_CONFIG_BYTES;
use lspd_base::{Error, Result, text::read_bytes};
use lspd_config::include;

/// Refreshes the local copies. A copy is kept if its download fails or is invalid.
pub fn fetch_includes() -> Result<()> {
    // The daemon reports an invalid `daemon.toml`.
    let Ok((urls, allows_downloads)) = include::list_remote() else { return Ok(()) };
    let results = urls.iter().map(|url| {
        ensure_downloads_allowed(allows_downloads).and_then(|()| fetch_include(url)).map_err(
            |error| Error::Input(format!("{} was not updated: {error}", include::strip_query(url))),
        )
    });
    results.fold(Ok(()), Result::and)
}

fn fetch_include(url: &str) -> Result<()> {
    let to_error = |error: std::io::Error| Error::Input(error.to_string());
    let staged = tempfile::NamedTempFile::new().map_err(to_error)?;
    download_file(url, staged.path(), MAX_CONFIG_BYTES as u64, &mut |_| {}).map_err(to_error)?;
    include::store_copy(url, &read_bytes(staged.path(), MAX_CONFIG_BYTES)?)
}
