//! Versioned TOML files in lspd's data directory.

use lspd_base::{
    Error, Result,
    config_error::parse_toml,
    dirs,
    fs::{lock_dir, write_atomically},
    text::Text,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{
    io::{self},
    path::PathBuf,
};

pub trait StoredFile: Default + Serialize + DeserializeOwned {
    const FILE: &str;
    const VERSION: u32;

    fn get_path() -> PathBuf {
        dirs::get_data_dir().join(Self::FILE)
    }

    fn load() -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let path = Self::get_path();
        if !path.exists() {
            return Ok(Self::default());
        }
        let text = Text::read(&path)?;
        if parse_toml::<Header>(&path, &text)?.version > Self::VERSION {
            return Err(Error::Input(format!("{} is from a newer lspd; upgrade", path.display())));
        }
        parse_toml(&path, &text)
    }

    /// Holds a lock, so that concurrent updates are not lost.
    fn update<T>(edit: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let path = Self::get_path();
        let to_io_error = |error: io::Error| Error::from_io(&path, &error);
        let _lock = lock_dir(&dirs::get_data_dir()).map_err(to_io_error)?;
        let mut stored = Self::load()?;
        let result = edit(&mut stored);
        let body =
            toml::to_string_pretty(&stored).map_err(io::Error::other).map_err(to_io_error)?;
        let text = format!("version = {}\n{body}", Self::VERSION);
        write_atomically(&path, text.as_bytes()).map_err(to_io_error)?;
        Ok(result)
    }
}
