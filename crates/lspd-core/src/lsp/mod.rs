//! The LSP transport and a typed client. It knows no catalog.

mod client;
pub mod edit_requests;
pub mod framing;
pub mod null_server;
pub mod protocol;
mod server_state;
pub mod socket;
mod watchers;

pub use client::{Client, serialize_params};
pub use protocol::{LspRequest, to_document_id, to_uri};
pub use server_state::{NotificationHandler, PublishedDiagnostics, Reaction, ServerState};
