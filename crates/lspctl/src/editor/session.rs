//! One editor's session with the daemon.

use super::{capabilities::EditorCapabilities, documents::Documents, snippets};
use crate::client::{
    build_caller,
    multiplexed::{Connection, ReconnectingClient},
};
use anyhow::{Context, Result};
use futures_channel::mpsc::UnboundedSender;
use lspd_api::{Caller, EditorDocument, EditorReply, EditorRequest, EndSession};
use lspd_base::text::{Text, uri};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};
use tokio::sync::watch;
use tower_lsp_server::jsonrpc::{self, Error, Request};

pub const DIAGNOSTIC_METHOD: &str = "textDocument/diagnostic";
const REQUEST_FAILED: i64 = -32803;
const MESSAGE_TYPE_WARNING: u8 = 2;
const MAX_WARNINGS: usize = 100;

pub struct Session {
    pub editor: EditorCapabilities,
    pub caller: Caller,
    pub documents: watch::Sender<Documents>,
    /// The most recently used connection.
    pub connection: watch::Sender<Option<Arc<Connection>>>,
    pub disk_changed: watch::Sender<()>,
    client: ReconnectingClient,
    /// The document texts already sent on that connection.
    sent: Mutex<HashMap<PathBuf, Arc<Text>>>,
    outgoing: UnboundedSender<Request>,
    next_id: AtomicI64,
    warned: Mutex<HashSet<String>>,
}

impl Session {
    pub fn new(initialize: &Value, outgoing: UnboundedSender<Request>) -> Self {
        let process_caller = build_caller();
        let roots = [&initialize["workspaceFolders"][0]["uri"], &initialize["rootUri"]];
        let mut roots = roots.into_iter().filter_map(|root| uri::to_path(root.as_str()?));
        let cwd = roots.find(|root| root.is_dir()).or(process_caller.cwd);
        Self {
            editor: EditorCapabilities::new(&initialize["capabilities"]),
            // Never a named session: two editors in one shell would share their unsaved text.
            caller: Caller { cwd, env: process_caller.env, session: None, progress: false },
            documents: Default::default(),
            connection: Default::default(),
            disk_changed: Default::default(),
            client: ReconnectingClient::default(),
            sent: Mutex::default(),
            outgoing,
            next_id: 1.into(),
            warned: Mutex::default(),
        }
    }

    pub async fn forward_request(
        &self,
        documents: &Documents,
        method: String,
        params: Value,
    ) -> jsonrpc::Result<Value> {
        let request = &EditorRequest { method, params };
        let request_path = request.params["textDocument"]["uri"].as_str().and_then(uri::to_path);
        let request_path = request_path.as_deref();
        let reply = self.client.with_connection(true, |connection| async move {
            self.sync_documents(&connection, documents, request_path)?;
            connection.call(&self.caller, request, drop).await
        });
        let EditorReply { mut result, error, edits, notes } = reply.await.unwrap_or_else(|error| {
            let message = format!("{error:#}");
            EditorReply {
                error: Some((REQUEST_FAILED, message.clone())),
                notes: vec![message],
                ..Default::default()
            }
        });
        notes.into_iter().for_each(|note| self.warn_once(note));
        for edit in edits {
            self.send_request("workspace/applyEdit", Some(json!({ "edit": edit })));
        }
        if !self.editor.supports_snippets && request.method.contains("completion") {
            snippets::convert_to_plain_text(&mut result);
        }
        error.map_or(Ok(result), |(code, message)| {
            Err(Error { code: code.into(), message: message.into(), data: None })
        })
    }

    /// Sends changed documents lazily, so that a burst of keystrokes costs one message. Fails only
    /// if `request_path` cannot be sent; other documents fall back to their text on disk.
    fn sync_documents(
        &self,
        connection: &Arc<Connection>,
        documents: &Documents,
        request_path: Option<&Path>,
    ) -> Result<()> {
        let mut sent = self.sent.lock();
        if !self.connection.borrow().as_ref().is_some_and(|last| Arc::ptr_eq(last, connection)) {
            self.connection.send_replace(Some(connection.clone()));
            sent.clear();
        }
        let send_document =
            |path: &PathBuf, text| connection.notify(&EditorDocument { path: path.clone(), text });
        sent.extract_if(|path, _| !documents.open.contains_key(path))
            .for_each(|(path, _)| _ = send_document(&path, None));
        for (path, document) in documents.open.iter() {
            let is_request_document = request_path == Some(path);
            let is_sendable = is_request_document
                || document.text.as_str().len() < lspd_api::limits::MAX_SOURCE_BYTES;
            if is_sendable && !sent.get(path).is_some_and(|old| Arc::ptr_eq(old, &document.text)) {
                match send_document(path, Some(document.text.as_str().to_owned())) {
                    Ok(()) => _ = sent.insert(path.clone(), document.text.clone()),
                    result if is_request_document => {
                        return result.with_context(|| path.display().to_string());
                    }
                    Err(_) => {}
                }
            }
        }
        Ok(())
    }

    /// The servers keep running for other clients.
    pub async fn end(&self) -> Value {
        if let Some(connection) = self.connection.send_replace(None) {
            _ = connection.call(&self.caller, &EndSession {}, drop).await;
        }
        Value::Null
    }

    pub fn send_notification(&self, method: &'static str, params: Value) {
        _ = self.outgoing.unbounded_send(Request::build(method).params(params).finish());
    }

    pub fn send_request(&self, method: &str, params: Option<Value>) {
        let request = Request::build(method.to_owned()).id(self.next_id.fetch_add(1, Relaxed));
        _ = self.outgoing.unbounded_send(
            params.into_iter().fold(request, |builder, params| builder.params(params)).finish(),
        );
    }

    fn warn_once(&self, note: String) {
        let mut warned = self.warned.lock();
        if warned.len() < MAX_WARNINGS && warned.insert(note.clone()) {
            self.send_notification(
                "window/showMessage",
                json!({ "type": MESSAGE_TYPE_WARNING, "message": note }),
            );
        }
    }
}
