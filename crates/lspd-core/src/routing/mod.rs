//! From a file to its servers and their roots.

mod clangd_index;
mod config_chain;
mod discovery;
mod file_filter;
mod formatter;
mod launch;
mod launch_error;
mod mypy_config;
mod resolver;
mod root;
mod route;
mod route_table;
mod router;
mod selection;
mod settings;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
pub mod toolchain;

pub use discovery::clang::is_header;
pub use file_filter::FileFilter;
pub use formatter::Formatter;
pub use launch::LaunchConfig;
pub use launch_error::{LaunchError, SetupProblem};
pub use mypy_config::MypyConfig;
pub use resolver::{RouteResolver, RoutingContext};
pub use route::{Candidate, FileClass, Route, RoutesByClass};
pub use route_table::RouteTable;
pub use router::Router;
pub use settings::SettingsCache;
