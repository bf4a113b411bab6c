//! Server-initiated messages to the editor: diagnostics, progress and refresh requests.

use super::{
    documents::Documents,
    session::{DIAGNOSTIC_METHOD, Session},
};
use crate::client::multiplexed::Connection;
use futures_util::{StreamExt, stream};
use lspd_api::{EditorState, EditorWait, Progress};
use serde_json::{Value, json};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

/// Avoids a check after every keystroke.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(100);
const MAX_CONCURRENT_CHECKS: usize = 4;

/// The last published version and diagnostics, by URI.
type PublishedDiagnostics = HashMap<String, (Value, Value)>;

/// Rechecks the open documents after each change to one of them or to the disk.
pub async fn run_diagnostics_loop(session: Arc<Session>) {
    let (mut documents, mut disk) =
        (session.documents.subscribe(), session.disk_changed.subscribe());
    let (mut published, mut has_pending_disk_change) = (PublishedDiagnostics::new(), false);
    loop {
        let snapshot = documents.borrow_and_update().clone();
        let work = async {
            tokio::time::sleep(DEBOUNCE_DELAY).await;
            // An editor that pulls diagnostics does so only for the document being edited.
            if session.editor.pulls_diagnostics
                && (has_pending_disk_change || snapshot.open.len() > 1)
            {
                session.send_request("workspace/diagnostic/refresh", None);
            }
            if std::mem::take(&mut has_pending_disk_change) {
                session
                    .editor
                    .refresh_methods
                    .iter()
                    .for_each(|method| session.send_request(method, None));
            }
            if !session.editor.pulls_diagnostics {
                publish_diagnostics(&session, &snapshot, &mut published).await;
            }
            std::future::pending().await
        };
        has_pending_disk_change |= tokio::select! {
            _ = documents.changed() => false,
            _ = disk.changed() => true,
            never = work => never,
        };
    }
}

async fn publish_diagnostics(
    session: &Session,
    documents: &Documents,
    published: &mut PublishedDiagnostics,
) {
    const METHOD: &str = "textDocument/publishDiagnostics";
    for (uri, _) in
        published.extract_if(|uri, _| !documents.open.values().any(|open| open.uri == *uri))
    {
        session.send_notification(METHOD, json!({ "uri": uri, "diagnostics": [] }));
    }
    let mut open: Vec<_> = documents.open.values().cloned().collect();
    open.sort_by_key(|document| Reverse(document.changed_at));
    let reports = stream::iter(open).map(|document| async move {
        let params = json!({ "textDocument": { "uri": document.uri } });
        (session.forward_request(documents, DIAGNOSTIC_METHOD.into(), params).await, document)
    });
    let mut reports = reports.buffer_unordered(MAX_CONCURRENT_CHECKS);
    while let Some((report, document)) = reports.next().await {
        // Publishing an empty list would report the file as clean.
        let Ok(mut report) = report else { continue };
        let latest = (document.version, report["items"].take());
        if published.get(&document.uri) != Some(&latest) {
            session.send_notification(
                METHOD,
                json!({ "uri": document.uri, "version": latest.0, "diagnostics": latest.1 }),
            );
            published.insert(document.uri, latest);
        }
    }
}

/// Never starts a daemon: a stopped one stays stopped until the editor sends a request.
pub async fn watch_daemon(session: Arc<Session>) {
    let mut connections = session.connection.subscribe();
    loop {
        let connection = connections.borrow_and_update().clone();
        if let Some(connection) = connection {
            poll_editor_state(&session, &connection).await;
        }
        _ = connections.changed().await;
    }
}

async fn poll_editor_state(session: &Session, connection: &Connection) {
    let mut wait = EditorWait { seen: EditorState::default() };
    while let Ok(state) = connection.call(&session.caller, &wait, drop).await {
        if state.changes != wait.seen.changes {
            session.disk_changed.send_replace(());
        }
        report_progress(session, &wait.seen.work, &state.work);
        wait.seen = state;
    }
    report_progress(session, &wait.seen.work, &BTreeMap::new());
}

fn report_progress(
    session: &Session,
    previous: &BTreeMap<String, Progress>,
    current: &BTreeMap<String, Progress>,
) {
    if !session.editor.supports_progress {
        return;
    }
    let report = |token: &str, value| {
        session.send_notification("$/progress", json!({ "token": token, "value": value }))
    };
    previous
        .keys()
        .filter(|name| !current.contains_key(*name))
        .for_each(|name| report(name, json!({ "kind": "end" })));
    for (name, progress) in
        current.iter().filter(|(name, progress)| previous.get(*name) != Some(progress))
    {
        let mut value = json!({ "kind": "report", "message": progress.message });
        if let Some((done, total @ 1..)) = progress.steps {
            value["percentage"] = (done.min(total) * 100 / total).into();
        }
        if !previous.contains_key(name) {
            session.send_request("window/workDoneProgress/create", Some(json!({ "token": name })));
            (value["kind"], value["title"]) = ("begin".into(), json!(name));
        }
        report(name, value);
    }
}
