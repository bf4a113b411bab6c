//! Clients of the daemon's socket: a blocking one for single commands, and a multiplexed one for
//! `mcp` and `lsp`.

pub mod autostart;
mod blocking;
mod caller;
mod error;
pub mod multiplexed;
mod protocol;

pub use blocking::Client;
pub use caller::build_caller;
pub use error::{ConnectionError, TIMEOUT_MARGIN};
pub use protocol::parse_response;
