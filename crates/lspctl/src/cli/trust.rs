//! `lspctl trust` and `untrust`. They are not RPC methods, so a socket client cannot grant trust.

use super::context::CommandContext;
use anyhow::Result;
use lspd_api::Reload;
use lspd_config::trust::Trust;
use serde_json::json;
use std::path::Path;

pub fn set_trust(context: &mut CommandContext, dir: &Path, is_trusted: bool) -> Result<()> {
    let CommandContext { client, output, .. } = context;
    let dir = if is_trusted { Trust::grant(dir)? } else { Trust::revoke(dir)? };
    // Stops the servers that were started under the previous trust list.
    client.autostart = false;
    _ = client.call(&Reload {});
    let dir = dir.to_string_lossy();
    let state = if is_trusted { "trusted" } else { "not trusted" };
    match output.is_json {
        true => output.write_raw_line(&json!({ "dir": dir, "trusted": is_trusted }).to_string()),
        false => output.write_line(&format!("{dir} is {state}")),
    }
    Ok(())
}
