//! `lspctl install` and `uninstall`. They are not RPC methods, so a socket client cannot cause a
//! download.

use super::context::CommandContext;
use crate::{install, render::ProgressBar};
use anyhow::Result;
use lspd_api::Stop;
use lspd_config::{Config, catalog::ServerSpec};
use serde::Deserialize;
use serde_json::{Value, json};

pub fn install_servers(context: &mut CommandContext, ids: &[String]) -> Result<()> {
    let config = Config::load_for_current_directory()?;
    // Validate every id before downloading anything.
    ids.iter()
        .try_for_each(|id| install::list_pins(&*install::find_server(&config, id)?).map(drop))?;
    for_each_server(context, &config, ids, |_, spec| {
        let path = spec.get_install_directory().join("bin").display().to_string();
        let item = json!({ "id": spec.id, "packages": install::list_pins(spec)?, "path": path });
        Ok((install_with_progress(&config, spec)?, item))
    })
}

pub fn uninstall_servers(context: &mut CommandContext, ids: &[String]) -> Result<()> {
    context.client.autostart = false;
    let config = Config::load_for_current_directory()?;
    for_each_server(context, &config, ids, |context, spec| {
        let was_installed = install::uninstall(spec)?;
        let dependents = config
            .servers
            .iter()
            .filter(|other| was_installed && other.package_id == spec.package_id);
        let mut status =
            if was_installed { "uninstalled" } else { "was not installed by lspd" }.to_owned();
        for dependent in dependents {
            _ = context.client.call(&Stop { server: Some(dependent.id.clone()) });
            if dependent.id != spec.id {
                status += &format!("; also uninstalled {}", dependent.id);
            }
        }
        Ok((format!("{}: {status}", spec.id), json!({ "id": spec.id, "removed": was_installed })))
    })
}

/// With `--install` or `install_on_demand`, installs the servers that `answer` reports as missing.
/// Returns whether to resend the request.
pub fn install_missing_servers(context: &mut CommandContext, answer: &str) -> Result<bool> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct AnswerSummary {
        typed_notes: Vec<lspd_api::Note>,
        written: bool,
    }
    // Most answers have no typed notes, and are not parsed a second time.
    if !answer.contains("\"typed_notes\":") {
        return Ok(false);
    }
    let summary: AnswerSummary = serde_json::from_str(answer).unwrap_or_default();
    let config = Config::load_for_current_directory()
        .ok()
        .filter(|config| context.installs_missing || config.install_on_demand);
    let Some(config) = config.filter(|_| !summary.written) else { return Ok(false) };
    let mut has_installed = false;
    for spec in install::find_missing_servers(&config, &summary.typed_notes) {
        let outcome = install_with_progress(&config, &spec);
        has_installed |= outcome.is_ok();
        context.output.write_note(&outcome.unwrap_or_else(|error| error.to_string()));
    }
    Ok(has_installed)
}

/// Returns a line that describes the result.
fn install_with_progress(config: &Config, spec: &ServerSpec) -> Result<String> {
    let mut progress_bar = ProgressBar::default();
    let is_new = install::install(config, spec, &mut |progress| progress_bar.show(&progress))?;
    let status = if is_new { "installed" } else { "already installed" };
    Ok(format!("{}: {status} {}", spec.id, install::list_pins(spec)?.join(" ")))
}

/// `action` returns its result as a line of text and as JSON.
fn for_each_server(
    context: &mut CommandContext,
    config: &Config,
    ids: &[String],
    action: impl Fn(&CommandContext, &ServerSpec) -> Result<(String, Value)>,
) -> Result<()> {
    let specs: Result<Vec<_>, _> = ids.iter().map(|id| install::find_server(config, id)).collect();
    let mut items = Vec::new();
    for spec in specs? {
        let (line, item) = action(context, &spec)?;
        match context.output.is_json {
            true => items.push(item),
            false => context.output.write_line(&line),
        }
    }
    if context.output.is_json {
        context.output.write_raw_line(&json!({ "items": items }).to_string());
    }
    Ok(())
}
