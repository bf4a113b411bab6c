//! The config and the trust list.

use crate::{Config, store::StoredFile, trust::Trust};
use lspd_base::{Result, dirs, fs::TrackedFs};
use std::{
    fs,
    time::{Duration, SystemTime},
};

/// A snapshot for one request.
#[derive(Debug)]
pub struct Settings {
    pub config: Config,
    pub trust: Trust,
    /// The load error, if `config` is the last valid config instead of the current one.
    pub error: Option<String>,
}

impl Settings {
    /// An invalid config falls back to that of `last_good`. An unreadable trust list does not,
    /// because the edit may have been meant to revoke trust.
    pub fn load(tracked_fs: &mut TrackedFs, last_good: Option<&Self>) -> Result<Self> {
        tracked_fs.get_fingerprint(&Trust::get_path());
        let trust = Trust::load()?;
        match (Config::read(tracked_fs), last_good) {
            (Ok(config), _) => Ok(Self { config, trust, error: None }),
            (Err(error), Some(last)) => {
                Ok(Self { config: last.config.clone(), trust, error: Some(error.to_string()) })
            }
            (Err(error), None) => Err(error),
        }
    }

    /// A file that is saved in place is briefly empty. That must not stop the servers that it
    /// defines, or become the last good config.
    pub fn is_partially_saved(&self) -> bool {
        const MAX_SAVE_DURATION: Duration = Duration::from_millis(250);
        let is_recent = |time: SystemTime| time.elapsed().is_ok_and(|age| age < MAX_SAVE_DURATION);
        self.config.is_blank
            && fs::metadata(dirs::get_config_file())
                .and_then(|file| file.modified())
                .is_ok_and(is_recent)
    }

    pub fn get_error_note(&self) -> Option<String> {
        self.error.as_ref().map(|error| format!("{error}; the last good config is in use"))
    }
}
