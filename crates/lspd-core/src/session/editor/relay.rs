//! Forwarding one editor request: selecting its servers, and sending it to each.

use super::{
    EditorSession, diagnostics,
    documents::Buffer,
    features::{self, COMPLETION, DIAGNOSTIC, EXECUTE_COMMAND, Method},
    item_tags::{self, Origin},
    responses::{add_adapter_actions, merge_responses, transform_response},
    tokens, uris,
};
use crate::{
    diagnostics::check::CheckPlan,
    instance::{ServerGuard, ServerInstance},
    lsp::edit_requests::CommandCall,
    request::RequestContext,
    routing::{Candidate, LaunchConfig},
    symbols::position_request::{select_launch, wait_for_index},
};
use futures_util::future::join_all;
use lspd_api::EditorReply;
use lspd_base::{
    Error, Result,
    json::{get_nested, iter_strings},
    text::{PositionCodec, PositionEncoding, uri},
};
use lspd_config::catalog::{Feature, Role};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

const METHOD_NOT_FOUND: i64 = -32601;
const REQUEST_FAILED: i64 = -32803;

pub struct Relay<'a> {
    context: &'a RequestContext,
    editor: &'a EditorSession,
    buffers: Vec<Buffer>,
    rejections: Mutex<Vec<String>>,
}

/// A server, and the file that the request is about.
type Recipient = (Arc<LaunchConfig>, PathBuf);

impl<'a> Relay<'a> {
    pub fn new(
        context: &'a RequestContext,
        editor: &'a EditorSession,
        buffers: Vec<Buffer>,
    ) -> Self {
        Self { context, editor, buffers, rejections: Mutex::default() }
    }

    pub async fn handle_request(self, name: &str, params: Value) -> EditorReply {
        let mut reply = EditorReply::default();
        let result = match features::find_method(name) {
            Some(method) if params.is_object() => self.forward_request(method, params).await,
            _ => Err(Error::Unsupported),
        };
        match result {
            Ok(result) => {
                let paths = self.context.paths.clone();
                let result =
                    transform_response(result, move |result| uris::map_to_editor(&paths, result))
                        .await;
                match result {
                    Value::Array(edits) if name == EXECUTE_COMMAND => reply.edits = edits,
                    Value::Null if name == DIAGNOSTIC => {
                        reply.result = json!({ "kind": "full", "items": [] })
                    }
                    items if name == DIAGNOSTIC => {
                        reply.result = json!({ "kind": "full", "items": items })
                    }
                    result => reply.result = result,
                }
            }
            Err(Error::Rejected { code, message, .. }) => reply.error = Some((code, message)),
            Err(Error::Unsupported) => {
                reply.error = Some((METHOD_NOT_FOUND, format!("lspd does not forward `{name}`")))
            }
            Err(error) => reply.error = Some((REQUEST_FAILED, error.to_string())),
        }
        // A server rejects many requests while the user types; those are not shown.
        let is_shown = |note: &String| name == DIAGNOSTIC || !self.rejections.lock().contains(note);
        EditorReply {
            notes: self.context.coverage.get_messages().into_iter().filter(is_shown).collect(),
            ..reply
        }
    }

    async fn forward_request(&self, method: &Method, mut params: Value) -> Result<Value> {
        let unresolved_item =
            method.requirement.method.ends_with("/resolve").then(|| params.clone());
        let origin = match method.requirement.method {
            EXECUTE_COMMAND => Some(item_tags::untag_command(&mut params)?),
            _ => item_tags::untag_item(&mut params),
        };
        // The server must not report progress to a token that only the editor knows.
        params
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|key, _| !key.ends_with("Token")));
        uris::map_to_server(&self.context.paths, &mut params);
        let recipients = self.select_recipients(method, &params, origin).await?;
        let requests = recipients
            .iter()
            .map(|(launch, file)| self.send_to_server(launch, file, method, &params));
        if method.merges_responses {
            return merge_responses(join_all(requests.collect::<Vec<_>>()).await);
        }
        for response in requests.collect::<Vec<_>>() {
            match response.await {
                Err(Error::Unsupported) => {}
                response => return response,
            }
        }
        let rename_recipient =
            recipients.first().filter(|_| method.requirement.method.ends_with("prepareRename"));
        Ok(unresolved_item
            .or_else(|| self.find_word_range(&rename_recipient?.1, &params["position"]))
            .unwrap_or_default())
    }

    async fn select_recipients(
        &self,
        method: &Method,
        params: &Value,
        origin: Option<Origin>,
    ) -> Result<Vec<Recipient>> {
        let document_uris = [&params["textDocument"]["uri"], &params["files"][0]["oldUri"]];
        let document_path = document_uris.into_iter().find_map(|uri| uri::to_path(uri.as_str()?));
        let files: Vec<PathBuf> = match (&origin, document_path) {
            (Some(Origin(_, file)), _) => vec![self.context.paths.resolve_path(file)?],
            (None, Some(file)) => vec![file],
            _ if method.requirement.method != "workspace/symbol" => Vec::new(),
            _ if self.buffers.is_empty() => {
                let plan = CheckPlan::new(
                    self.context,
                    vec![self.context.project.get_root().to_owned()],
                    Some(1),
                )
                .await?;
                plan.batches.into_iter().flat_map(|batch| batch.files).collect()
            }
            _ => self.buffers.iter().map(|buffer| buffer.path.to_path_buf()).collect(),
        };
        let mut recipients: Vec<Recipient> = Vec::new();
        for file in files {
            let route = self.context.project.route_file(&file).await?;
            let allows_fallback = origin.is_some() || method.requirement.feature != Feature::Any;
            let is_recipient = |candidate: &&Candidate| match &origin {
                Some(Origin(id, _)) => candidate.spec.id == *id,
                None => candidate.is_selected || allows_fallback,
            };
            for candidate in
                route.get_providers(method.requirement.feature, &[]).filter(is_recipient)
            {
                let is_optional = candidate.spec.auxiliary && !candidate.spec.is_required;
                if is_optional && candidate.launch.is_err() {
                    continue;
                }
                match select_launch(self.context, candidate, &file) {
                    Ok(launch) if recipients.iter().any(|(other, _)| other.key == launch.key) => {}
                    Ok(launch) if skips_file(&launch, &file, method) => {}
                    Ok(launch) => recipients.push((launch, file.clone())),
                    // The coverage has a note with the reason.
                    Err(_) => {}
                }
            }
        }
        Ok(recipients)
    }

    async fn send_to_server(
        &self,
        launch: &Arc<LaunchConfig>,
        file: &Path,
        method: &Method,
        params: &Value,
    ) -> Result<Value> {
        let name = method.requirement.method;
        let work = |server: Arc<ServerInstance>| async move {
            self.editor.subscriptions.subscribe_to_server(&server);
            if !accepts_request(&server, method, params) {
                return Err(Error::Unsupported);
            }
            if method.requirement.searches_project && file.is_file() {
                wait_for_index(self.context, &server, file, &method.requirement).await?;
            }
            let guard = self.acquire_guard(&server, file).await?;
            let mut result = match name {
                DIAGNOSTIC => {
                    let cache = &self.editor.compiler_diagnostics;
                    return Ok(json!(
                        diagnostics::get_editor_diagnostics(
                            &self.context.coverage,
                            guard,
                            file,
                            cache
                        )
                        .await?
                    ));
                }
                EXECUTE_COMMAND => {
                    let command = CommandCall::deserialize(params)
                        .map_err(|error| Error::Input(format!("invalid command: {error}")))?;
                    guard.collect_command_edits(command.into()).await?.into()
                }
                // It must not wait for a build, and does not need one.
                COMPLETION => guard.request_raw(name, params).await?,
                _ => {
                    if guard.get_open_text(file).is_some() {
                        guard.wait_until_built(file).await?;
                    }
                    guard.request_raw(name, params).await?
                }
            };
            if name == "textDocument/codeAction" {
                add_adapter_actions(&guard, file, &params["context"], &mut result).await?;
            }
            if method.returns_items {
                let origin = Origin(server.id().into(), self.context.paths.to_client_path(file));
                result = transform_response(result, move |result| {
                    item_tags::tag_items(result, &server, &origin)
                })
                .await;
            } else if name.contains("semanticTokens") {
                let translate = move |result: &mut Value| {
                    *result = tokens::translate_tokens(
                        result,
                        &server.capabilities["semanticTokensProvider"]["legend"],
                    );
                };
                result = transform_response(result, translate).await;
            }
            Ok(result)
        };
        let response = self.context.servers.with_server(launch, work).await;
        if let Err(rejection @ Error::Rejected { .. }) = &response {
            self.rejections.lock().push(rejection.to_string());
        }
        response
    }

    /// A guard under which the server has the editor's text of `file` and of every unsaved buffer.
    async fn acquire_guard(
        &self,
        server: &Arc<ServerInstance>,
        file: &Path,
    ) -> Result<ServerGuard> {
        let (launch, target_buffer) = (&server.launch, self.find_buffer(file));
        let build_overlay = |includes_target: bool| {
            let is_in_overlay = |buffer: &&Buffer| match *buffer.path == *file {
                true => includes_target,
                false => {
                    !buffer.is_saved
                        && buffer.path.starts_with(&launch.root.dir)
                        && launch.spec.get_language(&buffer.path).is_some()
                }
            };
            self.editor
                .documents
                .lock()
                .get_overlay(launch, self.buffers.iter().filter(is_in_overlay))
        };
        let is_unsaved = target_buffer.is_some_and(|buffer| !buffer.is_saved);
        let guard = server.acquire(&build_overlay(is_unsaved)).await?;
        match (guard.open(file).await, target_buffer) {
            (Ok(text), Some(target_buffer))
                if Arc::ptr_eq(&text, &target_buffer.text)
                    || text.as_str() == target_buffer.text.as_str() =>
            {
                Ok(guard)
            }
            // The file has changed on disk since the comparison.
            (_, Some(_)) => {
                drop(guard);
                server.acquire(&build_overlay(true)).await
            }
            (_, None) => Ok(guard),
        }
    }

    fn find_buffer(&self, file: &Path) -> Option<&Buffer> {
        self.buffers.iter().find(|buffer| *buffer.path == *file)
    }

    /// The response to `prepareRename` for a server that supports only `rename`.
    fn find_word_range(&self, file: &Path, position: &Value) -> Option<Value> {
        let (text, codec) = (&self.find_buffer(file)?.text, PositionCodec::for_editors());
        let word = text
            .get_word_range(codec.to_offset(text, serde_json::from_value(position.clone()).ok()?));
        (!word.is_empty()).then(|| json!(codec.to_lsp_range(text, &word)))
    }
}

fn skips_file(launch: &LaunchConfig, file: &Path, method: &Method) -> bool {
    let is_linted = launch.file_filter.includes(file) && !launch.is_dependency(file);
    launch.spec.role == Role::Linter && !is_linted
        || method.requirement.method == DIAGNOSTIC && launch.is_dependency(file)
}

/// The editor knows the trigger characters of all servers, and each server gets only its own.
fn accepts_request(server: &ServerInstance, method: &Method, params: &Value) -> bool {
    let (capability, name) = (method.requirement.capability_key, method.requirement.method);
    if server.codec.encoding != PositionEncoding::Utf16 {
        return false;
    }
    let options = get_nested(&server.capabilities, capability);
    let typed_character = params["context"]["triggerCharacter"].as_str().or(params["ch"].as_str());
    let lists = ["triggerCharacters", "retriggerCharacters", "moreTriggerCharacter"];
    let is_trigger = |typed_character| {
        options["firstTriggerCharacter"] == typed_character
            || lists.iter().any(|list| {
                iter_strings(&options[list]).any(|character| character == typed_character)
            })
    };
    let is_retrigger = params["context"]["isRetrigger"] == true;
    capability.is_empty()
        || server.supports(capability, name)
            && (options.is_null() || is_retrigger || typed_character.is_none_or(is_trigger))
}
