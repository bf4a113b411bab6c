//! File sync, observed as the notifications that a server receives.

use super::{Overlay, ServerAdapter, ServerInstance, WatchSet, connect_client};
use crate::{
    lsp::framing,
    routing::testing::{Fixture, build_spec},
    watch::WatcherRegistry,
};
use lspd_base::{Error, Result, text::Text};
use lspd_config::catalog::{FileSyncStrategy, ServerSpec};
use serde_json::Value;
use std::{collections::BTreeMap, fs, sync::Arc, time::SystemTime};
use tokio::io::{BufReader, DuplexStream, duplex, split};

struct StandardAdapter;

impl ServerAdapter for StandardAdapter {}

struct Harness {
    fixture: Fixture,
    server: Arc<ServerInstance>,
    server_input: BufReader<DuplexStream>,
    /// The text of each open document, by file name, according to the notifications.
    open_texts: BTreeMap<String, String>,
}

impl Harness {
    async fn new(strategy: FileSyncStrategy) -> Self {
        let mut fixture = Fixture::new(&[
            ("bin/test-ls", ""),
            ("app/project.toml", "version = 1"),
            ("app/a.my", "a"),
            ("app/b.my", "b"),
        ]);
        fixture.set_servers([ServerSpec {
            file_sync: strategy,
            input_files: Some(Default::default()),
            project_files: vec!["project.toml".to_owned()].into(),
            ..build_spec("test")
        }]);
        let launch = fixture.resolve_launch("app/a.my", "test", &[]).unwrap();
        let (client_end, server_end) = duplex(1 << 20);
        let ((reader, writer), adapter) = (split(client_end), Arc::new(StandardAdapter));
        let client = connect_client(&launch, adapter.clone(), reader, writer);
        let watch_set = WatchSet::new(&WatcherRegistry::default(), &launch).await;
        let server = ServerInstance::new(launch, client, adapter, Value::Null, watch_set, vec![]);
        Self { fixture, server, server_input: BufReader::new(server_end), open_texts: [].into() }
    }

    /// Acquires the server, opens `names`, and returns a summary of each notification.
    async fn synchronize(&mut self, overlay: &Overlay, names: &[&str]) -> Result<Vec<String>> {
        let guard = self.server.acquire(overlay).await?;
        for name in names {
            guard.open(&self.fixture.get_path(&format!("app/{name}"))).await?;
        }
        self.server.client.notify_raw("end", &Value::Null);
        let get_name =
            |value: &Value| value["uri"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        let mut summaries = Vec::new();
        loop {
            let body = framing::read_frame(&mut self.server_input).await.unwrap().unwrap();
            let message: Value = serde_json::from_slice(&body).unwrap();
            let (params, method) = (&message["params"], message["method"].as_str().unwrap());
            let (document, method) = (&params["textDocument"], method.rsplit('/').next().unwrap());
            match method {
                "end" => return Ok(summaries),
                "didChangeWatchedFiles" => {
                    let events = params["changes"].as_array().unwrap().iter();
                    summaries.extend(events.map(|event| {
                        let kinds = ["created", "changed", "deleted"];
                        let kind = kinds[event["type"].as_u64().unwrap() as usize - 1];
                        format!("{kind} {}", get_name(event))
                    }));
                    continue;
                }
                "didClose" => assert!(self.open_texts.remove(&get_name(document)).is_some()),
                _ => {
                    let text = document["text"].as_str();
                    let text = text.or(params["contentChanges"][0]["text"].as_str()).unwrap();
                    let previous = self.open_texts.insert(get_name(document), text.into());
                    assert_eq!(previous.is_some(), method == "didChange", "{message}");
                }
            }
            summaries.push(format!("{method} {}", get_name(document)));
        }
    }

    async fn send_changes(&mut self) -> Result<Vec<String>> {
        self.synchronize(&Overlay::EMPTY, &[]).await
    }

    fn build_overlay(&self, name: &str, text: &str) -> Overlay {
        let path = self.fixture.get_path(&format!("app/{name}"));
        Overlay::new([(path, Arc::new(Text::new(text.into())))])
    }
}

#[tokio::test]
async fn closed_file_gets_an_event_and_other_files_get_nothing() {
    let mut harness = Harness::new(FileSyncStrategy::Events).await;
    assert_eq!(harness.send_changes().await.unwrap(), [""; 0]);
    harness.fixture.write("app/c.my", "c");
    harness.fixture.write("app/notes.txt", "text");
    fs::remove_file(harness.fixture.get_path("app/b.my")).unwrap();
    assert_eq!(harness.send_changes().await.unwrap(), ["deleted b.my", "created c.my"]);
    assert_eq!(harness.send_changes().await.unwrap(), [""; 0]);
}

#[tokio::test]
async fn deleted_document_is_closed_before_its_event() {
    let mut harness = Harness::new(FileSyncStrategy::Events).await;
    harness.synchronize(&Overlay::EMPTY, &["a.my"]).await.unwrap();
    fs::remove_file(harness.fixture.get_path("app/a.my")).unwrap();
    assert_eq!(harness.send_changes().await.unwrap(), ["didClose a.my", "deleted a.my"]);
}

#[tokio::test]
async fn change_with_an_older_mtime_is_sent_as_text() {
    let mut harness = Harness::new(FileSyncStrategy::Events).await;
    harness.fixture.write("app/a.my", "z");
    let file = fs::File::open(harness.fixture.get_path("app/a.my")).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(harness.send_changes().await.unwrap(), ["changed a.my", "didOpen a.my"]);
    assert_eq!(harness.open_texts["a.my"], "z");
}

#[tokio::test]
async fn project_file_outdates_the_server_only_if_its_content_changes() {
    let mut harness = Harness::new(FileSyncStrategy::Events).await;
    harness.fixture.write("app/project.toml", "version = 1");
    assert_eq!(harness.send_changes().await.unwrap(), [""; 0]);
    harness.fixture.write("app/project.toml", "version = 2");
    assert!(matches!(harness.send_changes().await, Err(Error::Outdated(_))));
    assert!(!harness.server.is_usable());
}

#[tokio::test]
async fn bulk_change_outdates_a_server_that_needs_files_opened() {
    for (strategy, expected_usable) in
        [(FileSyncStrategy::Events, true), (FileSyncStrategy::Open, false)]
    {
        let mut harness = Harness::new(strategy).await;
        (0..101).for_each(|index| harness.fixture.write(&format!("app/{index}.my"), ""));
        assert_eq!(harness.send_changes().await.is_ok(), expected_usable);
    }
}

#[tokio::test]
async fn open_file_that_is_not_an_input_follows_the_disk() {
    let mut harness = Harness::new(FileSyncStrategy::Events).await;
    harness.fixture.write("app/script", "old");
    harness.synchronize(&Overlay::EMPTY, &["script"]).await.unwrap();
    harness.fixture.write("app/script", "newer");
    harness.send_changes().await.unwrap();
    assert_eq!(harness.open_texts["script"], "newer");
}

#[tokio::test]
async fn open_documents_equal_the_overlay_or_the_disk_after_random_changes() {
    use FileSyncStrategy::{Events, KeepOpen, Open};
    for (seed, strategy) in [(1, Events), (2, Open), (3, KeepOpen)] {
        let (mut random, mut harness) =
            (fastrand::Rng::with_seed(seed), Harness::new(strategy).await);
        let mut comparison_count = 0;
        for round in 0..200 {
            let mut choose_name = || ["a.my", "b.my", "c.my"][random.usize(..3)];
            let (changed, overlaid, opened) = (choose_name(), choose_name(), choose_name());
            match random.u8(..4) {
                0 => _ = fs::remove_file(harness.fixture.get_path(&format!("app/{changed}"))),
                _ => harness.fixture.write(&format!("app/{changed}"), &format!("disk {round}")),
            }
            let overlay = match random.bool() {
                true => harness.build_overlay(overlaid, &format!("overlay {round}")),
                false => Overlay::EMPTY,
            };
            let exists = harness.fixture.get_path(&format!("app/{opened}")).exists();
            harness.synchronize(&overlay, exists.then_some(opened).as_slice()).await.unwrap();
            assert!(overlay.is_empty() || harness.open_texts.contains_key(overlaid));
            for (name, text) in &harness.open_texts {
                let path = harness.fixture.get_path(&format!("app/{name}"));
                let overlay_text = overlay.get_text(&path).map(|text| text.as_str().to_owned());
                let expected = overlay_text.or_else(|| fs::read_to_string(&path).ok());
                assert_eq!(Some(text), expected.as_ref(), "seed {seed}, round {round}, {name}");
                comparison_count += 1;
            }
        }
        assert!(comparison_count > 200);
    }
}
