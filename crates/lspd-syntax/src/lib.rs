//! Source analysis that needs no language server.

mod c_macros;
mod identifier_filter;
pub mod module_summary;
pub mod occurrences;
pub mod outline;
mod shared_parse;
pub mod symbol_edit;
pub mod test_files;
mod tree;
pub mod usage;

pub use identifier_filter::IdentifierFilter;
pub use shared_parse::with_shared_parse;
