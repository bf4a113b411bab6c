//! Errors, text and positions, paths and file access, shared by the daemon and its client.

pub mod config_error;
pub mod dirs;
mod error;
pub mod format;
pub mod fs;
pub mod git;
pub mod hash;
pub mod json;
pub mod paths;
pub mod template;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod text;

pub use error::{Error, Result};
