//! The server catalog, the config formats, the trust list and executable lookup.

pub mod catalog;
mod config;
pub mod executables;
mod formats;
pub mod include;
mod json_file;
mod layer;
mod loader;
mod markers;
pub mod plugins;
mod project;
mod root;
mod server_override;
mod settings;
pub mod store;
pub mod trust;
pub mod variables;

pub use config::{Config, LogLevel, WatcherBackend};
pub use formats::native::get_schema;
pub use markers::MarkerLookup;
pub use project::{ProjectFile, collect_forwarded_variables, find_project_files};
pub use root::Root;
pub use settings::Settings;
