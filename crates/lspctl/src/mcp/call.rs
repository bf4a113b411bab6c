//! One tool call: its working directory, its request to the daemon, and its result text.

use crate::{
    client::{ConnectionError, TIMEOUT_MARGIN, multiplexed::ReconnectingClient},
    render::{Output, Render, escape_control_characters},
    worktrees::find_other_active_worktree,
};
use anyhow::{Result, bail};
use lspd_api::{Caller, Options, Progress, Request, State, deserialize_one_or_many};
use rmcp::{
    RoleServer,
    model::{CallToolResult, ContentBlock, ProgressNotificationParam},
    service::RequestContext,
};
use schemars::JsonSchema;
use serde::Deserialize;
use std::{
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

/// About 5,000 tokens.
const MAX_OUTPUT_BYTES: usize = 20_000;
const TRUNCATION_HINT: &str = "; request fewer paths, or a lower `limit` or `depth`";
/// Agents time out a tool call after 60 seconds, and would miss a partial answer.
const DEFAULT_TIMEOUT_SECONDS: f64 = 50.0;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CommonArguments {
    /// Base directory for relative paths. Default: the workspace
    root: Option<PathBuf>,
    /// Use only these language servers
    #[serde(deserialize_with = "deserialize_one_or_many")]
    server: Vec<String>,
    /// Timeout in seconds. Default: 50
    timeout: Option<f64>,
}

pub struct ToolCall<'a> {
    client: &'a ReconnectingClient,
    context: &'a RequestContext<RoleServer>,
    caller: Caller,
    /// The workspace, then the client's other roots.
    roots: Vec<PathBuf>,
    /// The arguments name the checkout, by `root` or an absolute path.
    is_checkout_known: bool,
    output: Output,
    /// The request's timeout plus [`TIMEOUT_MARGIN`].
    timeout: Duration,
}

impl<'a> ToolCall<'a> {
    pub fn new(
        client: &'a ReconnectingClient,
        caller: &Caller,
        mut roots: Vec<PathBuf>,
        context: &'a RequestContext<RoleServer>,
    ) -> Self {
        let cwd = caller.cwd.clone().unwrap_or_default();
        match roots.iter().position(|root| cwd.starts_with(root)) {
            Some(index) => roots.swap(0, index),
            None if roots.is_empty() => roots.push(cwd),
            None => {}
        }
        let caller =
            Caller { progress: context.meta.get_progress_token().is_some(), ..caller.clone() };
        Self {
            client,
            context,
            caller,
            is_checkout_known: false,
            timeout: TIMEOUT_MARGIN,
            output: Output::for_tool(roots[0].clone()),
            roots,
        }
    }

    /// Selects the working directory: the `root` argument, or else the client root that contains
    /// `path`.
    pub fn resolve_options(
        &mut self,
        common: CommonArguments,
        path: Option<&Path>,
        limit: Option<usize>,
    ) -> Options {
        let (workspace, other_roots) = (&self.roots[0], &self.roots[1..]);
        let contains_path = |root: &&PathBuf| {
            path.is_some_and(|path| root.join(path).starts_with(root) && root.join(path).exists())
        };
        self.is_checkout_known = common.root.is_some() || path.is_some_and(Path::is_absolute);
        // A hook names the workspace in every call, which must not narrow the call to it.
        let root = common.root.map(|root| workspace.join(root)).filter(|root| root != workspace);
        let dir = match &root {
            Some(root) => root.clone(),
            None if other_roots.is_empty() => workspace.clone(),
            None => self.roots.iter().find(contains_path).unwrap_or(workspace).clone(),
        };
        if dir != *workspace {
            // Use absolute paths: the next call would resolve a relative one against the workspace.
            self.output = Output::for_tool(PathBuf::new());
        } else if let ([other, ..], None, None) = (other_roots, path, &root) {
            let other = other.display();
            self.output.write_note(&format!("set `root` to use another root, such as {other}"));
        }
        let timeout = common.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        self.timeout =
            TIMEOUT_MARGIN.saturating_add(Duration::try_from_secs_f64(timeout).unwrap_or_default());
        self.caller.cwd = Some(dir);
        Options { root, server: common.server, limit, timeout: Some(timeout) }
    }

    pub async fn send_request<R>(&mut self, request: R) -> Result<()>
    where
        R: Request<Response: Render> + Sync,
    {
        // A subagent in another worktree shares this connection, and its calls look the same.
        if let Some(dir) =
            self.caller.cwd.as_ref().filter(|_| request.is_write() && !self.is_checkout_known)
            && let Some(other) = find_other_active_worktree(dir)
        {
            bail!(
                "nothing was written: this repository has several worktrees in use, such as {} and {}; \
                 repeat the call with `root` set to the absolute path of your working directory",
                dir.display(),
                other.display()
            );
        }
        let (this, request, progress_count) = (&*self, &request, &AtomicU32::new(0));
        let response = this.client.with_connection(!request.is_write(), |connection| async move {
            let on_progress =
                |progress| this.send_progress(&progress, progress_count.fetch_add(1, Relaxed) + 1);
            connection.call(&this.caller, request, on_progress).await
        });
        let response = tokio::time::timeout(this.timeout, response).await;
        response.map_err(|_| ConnectionError::Timeout)??.render(&mut self.output);
        Ok(())
    }

    /// MCP's progress value must increase, but the daemon's step count resets at each stage.
    fn send_progress(&self, progress: &Progress, sequence_number: u32) {
        let Some(token) = self.context.meta.get_progress_token() else { return };
        let steps = progress.steps.map(|(done, total)| format!(" ({done}/{total})"));
        let message = escape_control_characters(&progress.message) + &steps.unwrap_or_default();
        let notification =
            ProgressNotificationParam::new(token, sequence_number.into()).with_message(message);
        let peer = self.context.peer.clone();
        tokio::spawn(async move { peer.notify_progress(notification).await });
    }

    /// `translate_note` converts the CLI flags in a note to the tool's arguments.
    pub fn into_result(
        mut self,
        outcome: Result<()>,
        translate_note: impl Fn(&str) -> String,
    ) -> CallToolResult {
        if let Err(error) = &outcome {
            self.output.write_error(&format!("{error:#}"));
            self.output.write_candidates(error);
        }
        self.output.map_notes(translate_note);
        let has_failed = outcome.is_err() || self.output.state == State::Unavailable;
        let text =
            vec![ContentBlock::text(self.output.into_text(MAX_OUTPUT_BYTES, TRUNCATION_HINT))];
        if has_failed { CallToolResult::error(text) } else { CallToolResult::success(text) }
    }
}
