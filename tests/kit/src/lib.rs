//! Temporary projects for tests. Each has its own home directory and daemon, and runs the real
//! binaries.

mod connection;
pub mod differential;
mod generated;
pub mod model;
pub mod oracle;
mod output;
pub mod process;
mod project;
pub mod published;
pub mod samples;
pub mod words;

pub use connection::Connection;
pub use generated::assert_generated;
pub use output::Output;
pub use project::Project;

use std::{
    env,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

/// The directory in which `scripts/set-up-tests` installs the language servers.
pub fn get_servers_dir() -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map_or_else(|| get_real_home_dir().join(".cache"), PathBuf::from);
    let dir =
        env::var_os("LSPD_TEST_SERVERS").map_or(cache.join("lspd-test-servers"), PathBuf::from);
    assert!(
        dir.join("bin/git").exists(),
        "the language servers are not installed; run scripts/test"
    );
    dir
}

/// The path of `lspd` or `lspctl` in the current build.
pub fn get_binary_path(name: &str) -> PathBuf {
    let lspd = env::var_os("CARGO_BIN_EXE_lspd")
        .expect("CARGO_BIN_EXE_lspd is not set; run the tests with cargo");
    Path::new(&lspd).with_file_name(name)
}

/// Resolves `path` against the root of the lspd repository.
pub fn get_repo_path(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Reads the environment variable `name`, which must be a number if it is set.
pub fn read_env_number(name: &str) -> Option<usize> {
    let value = env::var(name).ok()?;
    Some(value.parse().unwrap_or_else(|_| panic!("{name} is `{value}`, which is not a number")))
}

fn get_real_home_dir() -> PathBuf {
    env::home_dir().unwrap()
}

/// Polls `condition` until it is true. Use it only where there is no event to wait on.
/// `description` completes the timeout message "waiting for ...".
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let start_time = Instant::now();
    while !condition() {
        assert!(
            start_time.elapsed() < WAIT_TIMEOUT,
            "timed out after {WAIT_TIMEOUT:?} waiting for {description}"
        );
        std::thread::sleep(Duration::from_millis(25));
    }
}
