//! How lspd connects to a server.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::net::SocketAddr;

/// The placeholder in `args` for a free port that lspd allocates.
pub const PORT_PLACEHOLDER: &str = "{port}";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    /// It listens on a loopback port: at `address`, or at the `{port}` in `args`.
    Socket,
}

/// Parses `host:port` if the host is a loopback address. It performs no DNS lookup.
pub fn parse_loopback_address(address: &str) -> Option<SocketAddr> {
    let numeric = address.strip_prefix("localhost:").map(|port| format!("127.0.0.1:{port}"));
    let address: SocketAddr = numeric.as_deref().unwrap_or(address).parse().ok()?;
    address.ip().is_loopback().then_some(address)
}

#[test]
fn accepts_only_loopback_addresses() {
    for address in ["127.0.0.1:80", "localhost:80", "[::1]:80"] {
        assert!(parse_loopback_address(address).is_some(), "{address}");
    }
    for address in ["0.0.0.0:80", "[::]:80", "localhost", "localhost:80@x"] {
        assert_eq!(parse_loopback_address(address), None, "{address}");
    }
}
