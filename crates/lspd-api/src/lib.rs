//! The wire types of lspd's socket, and the table of operations. Each request type defines the CLI
//! arguments, the RPC params and their schema.

mod admin;
mod answer;
mod caller;
mod editor;
mod edits;
mod error;
mod items;
pub mod limits;
mod note;
mod operations;
mod queries;
mod session;
mod target;

pub use admin::*;
pub use answer::*;
pub use caller::*;
pub use editor::*;
pub use edits::*;
pub use error::*;
pub use items::*;
pub use note::*;
pub use operations::Request;
pub use queries::*;
pub use session::*;
pub use target::*;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
