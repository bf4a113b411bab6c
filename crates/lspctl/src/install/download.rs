//! Downloads one file with curl, which applies the user's proxy and certificate settings and keeps
//! a TLS library out of `lspctl`'s startup time.

use super::{external_command, external_command::ensure_success};
use bytesize::ByteSize;
use lspd_api::Progress;
use lspd_base::{Error, Result, format::to_hex};
use lspd_config::include::ensure_secure_url;
use sha2::{Digest, Sha256};
use std::{
    env,
    fs::File,
    io::{self, Read, Write},
    path::Path,
    process::Stdio,
};

const CHUNK_BYTES: u64 = 256 << 10;

pub type ProgressCallback<'a> = &'a mut dyn FnMut(Progress);

pub fn ensure_downloads_allowed(config_allows: bool) -> Result<()> {
    let is_set = env::var_os("LSPD_DISABLE_DOWNLOAD").is_some_and(|value| !value.is_empty());
    let setting = match config_allows {
        true if !is_set => return Ok(()),
        true => "LSPD_DISABLE_DOWNLOAD",
        false => "`downloads = false`",
    };
    Err(Error::Input(format!("{setting} forbids downloads")))
}

/// Returns the SHA-256 of the downloaded file.
pub fn download_file(
    url: &str,
    destination: &Path,
    max_bytes: u64,
    report: ProgressCallback,
) -> io::Result<String> {
    ensure_secure_url(url)?;
    let mut command = external_command::build_command("curl");
    command.args(["--silent", "--show-error", "--fail", "--location", "--globoff"]);
    command.args(["--proto-redir", "=https", "--connect-timeout", "30", "--speed-time", "60"]);
    command.args(["--url", url]);
    let mut curl = match command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
        Ok(curl) => curl,
        Err(error) => return ensure_success(&command, Err(error)).map(|()| String::new()),
    };
    let mut body = curl.stdout.take().expect("stdout is piped");
    let (mut file, mut hash, mut size, mut chunk) =
        (File::create(destination)?, Sha256::new(), 0, vec![]);
    while (&mut body).take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
        size += chunk.len() as u64;
        if size > max_bytes {
            _ = (curl.kill(), curl.wait());
            return Err(io::Error::other(format!(
                "the download is over the limit of {}",
                ByteSize(max_bytes)
            )));
        }
        file.write_all(&chunk)?;
        hash.update(&chunk);
        chunk.clear();
        report(Progress { message: format!("downloading: {}", ByteSize(size)), steps: None });
    }
    ensure_success(&command, curl.wait_with_output())?;
    Ok(to_hex(&hash.finalize()))
}
