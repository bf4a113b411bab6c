//! Version 1 of each stored format opens. In the fixtures, `$ROOT` is the project root.

use lspd_test_kit::{Project, get_repo_path};
use serde_json::{Value, json};
use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    os::unix::fs::symlink,
    path::Path,
};

const DATA_DIR: &str = "../home/.local/share/lspd";
const STATE_DIR: &str = "../home/.local/state/lspd";

/// Sets every key of the release.
const DAEMON_TOML: &str = r#"lsp = true
idle_timeout = "30m"
memory_budget = "6GiB"
downloads = false
install_on_demand = false
inherit = false
max_watches = 1000
include = ["~/team.toml"]

[servers.fake]
disabled = false
command = "$ROOT/../fake-ls"
args = ["push"]
extensions = [".fake"]
languages = { ".fake" = "fakelang" }
root_markers = ["root.txt"]
workspace_folder = "src"
install_hint = "get fake-ls"
env = { MODE = "strict" }
initialization_options = { depth = 2 }
settings = { level = "high" }
role = "language"
diagnostics = "versioned"
runs_project_code = false
startup_timeout = "60s"
request_timeout = "60s"
shutdown_timeout = "2s"
transport = "stdio"
restart_on_crash = true
max_restarts = 5

[servers.lint]
command = "lint-ls"
extensions = [".lint"]
role = "linter"
diagnostics = "pull"
transport = "socket"
address = "127.0.0.1:7658"
archive = { url = "https://example.invalid/lint.zip", sha256 = "00", program = "lint-ls", platform = "linux-x86_64" }
"#;

const SESSION_RECORD: &str = r#"{"version":1,"bases":{"$ROOT":"$BASE"},"listeners":[{"name":null,"told":[$KEY1],"withheld":[$KEY2],"noted":[],"is_waiting":true},{"name":12340337734773996899,"told":[$KEY2,$KEY3],"withheld":[],"noted":[],"is_waiting":false}]}"#;
/// The file name is the hash of the session name `one`.
const SESSION_RECORD_PATH: &str = "sessions/c3591ddc399293fd.json";

/// Modifies `modified.txt`, creates `new/created.txt`, deletes `deleted.txt` and modifies
/// `last.txt`. The checksum is the CRC-32 of "new\n".
const WRITE_JOURNAL: &str = r#"{"steps":[{"path":"$ROOT/modified.txt","staged":["$ROOT/.lspd-Ab12Cd-0.new",873091272],"backup":"$ROOT/.lspd-Ab12Cd-0.old"},{"path":"$ROOT/new/created.txt","staged":["$ROOT/new/.lspd-Ab12Cd-1.new",873091272],"backup":null},{"path":"$ROOT/deleted.txt","staged":null,"backup":"$ROOT/.lspd-Ab12Cd-2.old"},{"path":"$ROOT/last.txt","staged":["$ROOT/.lspd-Ab12Cd-3.new",873091272],"backup":"$ROOT/.lspd-Ab12Cd-3.old"}],"new_dirs":["$ROOT/new"]}"#;

fn write_fixture(project: &Project, path: &str, fixture: &str) {
    let temp_dir = project.root.parent().unwrap();
    let text = fixture.replace("$ROOT/..", temp_dir.to_str().unwrap());
    project.write(path, text.replace("$ROOT", project.root.to_str().unwrap()));
}

/// Writes an executable at `path` that runs the scripted server.
fn write_server_script(project: &Project, path: &str) {
    let server_path = get_repo_path("tests/kit/scripted_server.py");
    project.write_script(path, &format!("exec python3 {server_path:?} \"$@\""));
}

#[test]
fn daemon_toml_with_every_key_loads() {
    let project = Project::with(&[("src/a.fake", "bad\n")]);
    write_server_script(&project, "../fake-ls");
    project.write("../home/team.toml", "[servers.team]\ncommand = 'x'\nextensions = ['.team']\n");
    write_fixture(&project, "../home/.config/lspd/daemon.toml", DAEMON_TOML);

    project.lspctl("check src/a.fake").assert_error_at("src/a.fake:1:1");
    assert_eq!(project.get_single_server()["root"], json!(project.path("src")));
    let answer = project.lspctl("servers --json").json();
    let servers = answer["items"].as_array().unwrap().iter();
    let mut ids: Vec<_> = servers.map(|server| server["id"].as_str().unwrap()).collect();
    ids.sort();
    assert_eq!(ids, ["fake", "lint", "team"]);
}

#[test]
fn trust_toml_grants_trust() {
    let project = Project::with(&[("a.fake", "bad\n")]);
    let config = Project::build_scripted_config("fake", "");
    project.write_config(&config.replace("code = false", "code = true"));
    project.lspctl("check a.fake").assert_exit(3).assert_contains("lspctl trust");
    project.lspctl("stop").assert_exit(0);

    let fixture = "version = 1\ndirectories = [\"$ROOT\"]\n";
    write_fixture(&project, &format!("{DATA_DIR}/trust.toml"), fixture);
    project.lspctl("check a.fake").assert_error_at("a.fake:1:1");
}

#[test]
fn plugins_toml_enables_plugins() {
    let project = Project::with(&[("a.own", "bad\n"), ("a.claude", "bad\n")]).trusted();
    write_server_script(&project, "../fake-ls");
    for name in ["own", "claude"] {
        let languages = json!({ format!(".{name}"): name });
        let server =
            json!({ "command": project.path("../fake-ls"), "extensionToLanguage": languages });
        project.write(format!("../{name}/.lsp.json"), json!({ name: server }).to_string());
    }
    write_fixture(
        &project,
        "../home/.claude/plugins/installed_plugins.json",
        r#"{ "version": 2, "plugins": { "claude@team": [{ "scope": "user", "installPath": "$ROOT/../claude" }] } }"#,
    );
    project
        .write("../home/.claude/settings.json", r#"{ "enabledPlugins": { "claude@team": true } }"#);

    let fixture = "version = 1\nclaude_code = true\n\n[plugins]\nown = \"$ROOT/../own\"\n";
    write_fixture(&project, &format!("{DATA_DIR}/plugins.toml"), fixture);

    project.lspctl("check a.own").assert_error_at("a.own:1:1");
    project.lspctl("check a.claude").assert_error_at("a.claude:1:1");
}

#[test]
fn install_record_marks_server_as_installed() {
    const SHA256: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
    let project = Project::with(&[("a.fake", "bad\n")]);
    // An attempt to download the archive again reaches only this stub, and fails.
    let mut project = project.with_programs(&[]);
    project.write_script("../bin/curl", "exit 1");
    let search_path = format!("{}:{}", project.path("../bin").display(), project.env["PATH"]);
    project.env.insert("PATH".into(), search_path);
    project.write_config(&format!(
        "[servers.fake]\ncommand = 'fake-ls'\nextensions = ['.fake']\nruns_project_code = false\n\
         archive = {{ url = 'https://example.invalid/fake-1.gz', sha256 = '{SHA256}' }}\n"
    ));
    let server_dir = format!("{DATA_DIR}/servers/fake");
    let install_dir = project.path(format!("{server_dir}/vAb12Cd"));
    write_server_script(&project, &format!("{server_dir}/vAb12Cd/bin/fake-ls"));
    project.write(install_dir.join("pins"), format!("version 1\nfake-1.gz\n{SHA256}"));
    symlink("vAb12Cd", project.path(format!("{server_dir}/current"))).unwrap();

    project.lspctl("check a.fake").assert_error_at("a.fake:1:1");
    project.lspctl("install fake").assert_exit(0).assert_contains("already installed");
    project.lspctl("uninstall fake").assert_exit(0);
    assert!(!install_dir.exists());
}

/// The key under which the release stores the scripted server's error on `line_text`. It includes
/// the absolute `path`, so the fixture cannot hold it as a literal.
fn compute_released_key(path: &Path, line_text: &str) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let (code, message, occurrence_index) = (None::<String>, "bad", 0_usize);
    hasher.hash_one((hasher.hash_one((path, line_text, code, message)), occurrence_index))
}

#[test]
fn session_record_keeps_base_commit_and_reported_errors() {
    // The release wrote this key. `DefaultHasher` may change with the Rust version.
    assert_eq!(compute_released_key(Path::new("/tmp/app/a.fake"), "bad 1"), 16985350307921032731);

    let project = Project::with(&[("a.fake", "fine\n")]).committed();
    project.write_config(&Project::build_scripted_config("fake", ""));
    let base_commit = project.run_shell("git rev-parse HEAD");
    project.write("a.fake", "bad 1\nbad 2\nbad 3\n");
    // The errors are now new only relative to the base commit in the record.
    project.commit();
    let mut record = SESSION_RECORD.replace("$BASE", base_commit.trim());
    for line in 1..=3 {
        let key = compute_released_key(&project.path("a.fake"), &format!("bad {line}"));
        record = record.replace(&format!("$KEY{line}"), &key.to_string());
    }
    write_fixture(&project, &format!("{STATE_DIR}/{SESSION_RECORD_PATH}"), &record);

    let mut client = project.connect();
    let list_lines = |answer: &Value| -> Vec<Value> {
        answer["items"].as_array().unwrap().iter().map(|item| item["line"].clone()).collect()
    };
    let answer = client.call("news", json!({ "session": "one", "timeout": 600 }));
    assert_eq!(list_lines(&answer), [3], "{answer}");
    assert_eq!(answer["open"], 3);
    assert_eq!(answer["base"], base_commit.trim());
    assert_eq!(answer["caught_up"], true);

    let answer =
        client.call("news", json!({ "session": "one", "listener": "sub", "timeout": 600 }));
    assert_eq!(list_lines(&answer), [1], "{answer}");
}

/// Creates the files that `WRITE_JOURNAL` leaves after its first three steps.
fn create_partly_written_project() -> Project {
    Project::with(&[
        ("modified.txt", "new\n"),
        (".lspd-Ab12Cd-0.old", "old\n"),
        ("new/created.txt", "new\n"),
        (".lspd-Ab12Cd-2.old", "old\n"),
        ("last.txt", "old\n"),
        (".lspd-Ab12Cd-3.new", "new\n"),
        (".lspd-Ab12Cd-3.old", "old\n"),
    ])
}

/// Starts a daemon that finds the journal. Returns each remaining directory, and file with content.
fn recover_journal(project: &Project, journal_name: &str) -> String {
    let journal_path = format!("{STATE_DIR}/writes/{journal_name}");
    write_fixture(project, &journal_path, WRITE_JOURNAL);
    project.lspctl("reload").assert_exit(0);
    assert!(!project.path(journal_path).exists());
    project.run_shell("(find . -mindepth 1 -type d; grep -r '' .) | sort")
}

#[test]
fn unfinished_write_journal_is_rolled_back() {
    let project = create_partly_written_project();
    assert_eq!(
        recover_journal(&project, "Ab12Cd"),
        "./deleted.txt:old\n./last.txt:old\n./modified.txt:old\n"
    );
}

#[test]
fn finished_write_journal_keeps_edit_and_removes_backups() {
    let project = create_partly_written_project();
    project.run_shell("mv .lspd-Ab12Cd-3.new last.txt");
    assert_eq!(
        recover_journal(&project, "Ab12Cd.done"),
        "./last.txt:new\n./modified.txt:new\n./new\n./new/created.txt:new\n"
    );
}
