//! Resolves symbol names to locations, and sends requests at those locations.

mod declarations;
mod definitions;
mod outline;
mod parsed_file;
mod position_context;
pub mod position_request;
mod search;
mod server_selection;
mod source_scan;
mod suggestions;
mod target;
pub mod verified;

pub use declarations::{Declaration, select_definitions};
pub use definitions::{build_position_params, build_reference_params, find_definitions};
pub use outline::{get_outline, split_name};
pub use parsed_file::{ParsedFile, prefers_syntax};
pub use search::{expands_macros, get_outlines, group_by_server, search_index};
pub use source_scan::{SourceFilter, scan_sources};
pub use target::TargetPosition;
