//! `daemon.toml` and `.lspd.toml`.

use crate::support::*;
use lspd_test_kit::{Project, assert_generated, get_repo_path};
use serde_json::json;
use std::fs;

const MYLANG_CONFIG: &str =
    "[servers.mylang]\ncommand = 'mylang-ls'\nextensions = ['.my']\nruns_project_code = false\n";

fn create_mylang_project(extra_config: &str) -> Project {
    let project = Project::with(&[("a.my", "bad\n")]).with_echo_server("mylang-ls");
    project.write_config(&format!("{MYLANG_CONFIG}{extra_config}"));
    project
}

#[test]
fn schema_file_is_up_to_date() {
    assert_generated("daemon.schema.json", &format!("{:#}\n", lspd_config::get_schema()));
}

#[test]
fn docs_list_every_config_key() {
    let (schema, manual) = (
        lspd_config::get_schema(),
        fs::read_to_string(get_repo_path("docs/configuration.md")).unwrap(),
    );
    for table in [&schema, &schema["definitions"]["Entry"]] {
        for key in table["properties"].as_object().unwrap().keys() {
            assert!(manual.contains(&format!("| `{key}` |")), "{key}");
        }
    }
}

#[test]
fn example_config_is_valid() {
    let project = Project::with(&[("a.my", "")]);
    project.write_config(&fs::read_to_string(get_repo_path("daemon.toml.example")).unwrap());
    project
        .lspctl("check a.my")
        .assert_exit(3)
        .assert_contains("`mylang-ls` not found on PATH; install with `brew install mylang`");
}

#[test]
fn custom_server_receives_all_configured_values() {
    let project = create_mylang_project(
        "args = ['--root=${root}', 'two words; $(false)']\nroot_markers = ['my.toml']\n\
         languages = { '.my' = 'mine' }\nenv = { MODE = 'strict' }\n\
         initialization_options = { depth = 2 }\nsettings.mine.level = 'high'\n",
    );
    project.write("inner/my.toml", "");
    project.write("inner/src/B.MY", "bad\n");

    project.lspctl("check inner/src/B.MY").assert_error_at("inner/src/B.MY:1:1");
    let (inputs, root) = (project.get_server_inputs("inner/src/B.MY"), project.path("inner"));
    assert_eq!(
        inputs["args"],
        json!([format!("--root={}", root.display()), "two words; $(false)"])
    );
    assert_eq!(inputs["cwd"], json!(root));
    assert_eq!(inputs["language"], "mine");
    assert_eq!(inputs["env"]["MODE"], "strict");
    assert_eq!(inputs["options"], json!({ "depth": 2 }));
    assert_eq!(inputs["pushed"], json!({ "mine": { "level": "high" } }));
    assert_eq!(inputs["pulled"], inputs["pushed"]);
}

#[test]
fn entry_merges_over_built_in_server() {
    let project = Project::with(&[("app.py", "import os\n")]);
    project.lspctl("check app.py").assert_clean();

    project.write_config("[servers.pyright.settings.python.analysis]\ndiagnosticSeverityOverrides.reportUnusedImport = 'error'\n");
    project.lspctl("check app.py").assert_error_at("app.py:1:8");

    project.write_config("[servers.pyright]\ndisabled = true\n");
    assert_eq!(project.get_routes("app.py"), ["ty:"]);
    project
        .lspctl("which app.py")
        .assert_contains("not pyright: disabled by $SCRATCH/home/.config/lspd/daemon.toml");
}

#[test]
fn overriding_command_clears_built_in_args() {
    let project = Project::with(&[BROKEN_PYTHON])
        .with_echo_server("ty")
        .with_echo_server("other-ls")
        .trusted();
    let args = |entry: &str| {
        project
            .write_config(&format!("[servers.pyright]\ndisabled = true\n[servers.ty]\n{entry}\n"));
        project.get_server_inputs("app.py")["args"].take()
    };
    assert_eq!(args("command = 'ty'"), json!(["server"]));
    assert_eq!(args("command = 'other-ls'"), json!([]));
    assert_eq!(args("command = 'other-ls'\nargs = ['go']"), json!(["go"]));
}

#[test]
fn custom_linter_runs_alongside_language_server() {
    let project = Project::with(&[BROKEN_PYTHON]).with_echo_server("mylang-ls");
    let entry = MYLANG_CONFIG.replace("'.my'", "'.py'");

    project.write_config(&format!("{entry}role = 'linter'\n"));
    assert_eq!(project.get_routes("app.py"), ["pyright:", "mylang:"]);

    project.write_config(&entry);
    assert_eq!(project.get_routes("app.py"), ["mylang:"]);
}

#[test]
fn lsp_and_inherit_keys_disable_servers() {
    let project = create_mylang_project("");
    project.write("app.py", "");
    project.lspctl("check a.my").assert_error_at("a.my:1:1");

    project.write_config(&format!("inherit = false\n{MYLANG_CONFIG}"));
    project
        .lspctl("check app.py")
        .assert_exit(3)
        .assert_contains("no language server is known for `.py` files");
    assert_eq!(project.lspctl("servers --json").json()["items"].as_array().unwrap().len(), 1);

    project.write_config(&format!("lsp = false\n{MYLANG_CONFIG}"));
    project.lspctl("check a.my").assert_exit(3).assert_contains("`lsp = false`");
    project.lspctl("reload").assert_exit(0);
    assert_eq!(project.get_server_pids(), json!({}));
}

#[test]
fn config_change_restarts_only_affected_server() {
    let other =
        MYLANG_CONFIG.replace("servers.mylang", "servers.other").replace("'.my'", "'.other'");
    let project = create_mylang_project(&other);
    project.write("b.other", "");
    project.lspctl("check").assert_exit(1);
    let before = project.get_server_pids();

    project.write_config(&format!("{MYLANG_CONFIG}env.MODE = 'new'\n{other}"));

    assert_eq!(project.get_server_inputs("a.my")["env"]["MODE"], "new");
    project.lspctl("check").assert_exit(1);
    assert_ne!(project.get_server_pids()["mylang"], before["mylang"]);
    assert_eq!(project.get_server_pids()["other"], before["other"]);
}

#[test]
fn config_error_reports_file_line_and_key() {
    let project = Project::with(&[("a.my", "")]);
    for (text, message) in [
        (
            "lsp = true\nidle_timout = '1m'\n",
            ":2: unknown key `idle_timout`; the nearest valid key is `idle_timeout`",
        ),
        (
            "\n[servers.pyright]\ncomand = 'x'\n",
            ":3: unknown key `comand`; the nearest valid key is `command`",
        ),
        ("[servers.pyright]\nargs = '--stdio'\n", ":2: `servers.pyright.args`: "),
        ("idle_timeout = 'soon'\n", ":1: `idle_timeout`: "),
        ("\n\n[servers.mylang]\ncommand = 'x'\n", ":3: `servers.mylang`: needs `extensions`"),
        (
            "[servers.pyrite]\nargs = []\n",
            ":1: `servers.pyrite`: needs `command`; the nearest built-in server is `pyright`",
        ),
        ("lsp = true\n[servers\n", ":2: "),
        ("\ninclude = ['gone.json']\n", ":2: `include`: "),
        ("include = ['file:///lspd.toml']\n", ":1: `include`: a URL must start with https://"),
        ("[servers.ty]\ncommand = '/usr/bin/lspctl'\n", ":1: `servers.ty`: runs `lspctl`"),
        ("[servers.ty]\ntransport = 'socket'\n", ":1: `servers.ty`: a socket needs `address`"),
        (
            "[servers.ty]\ntransport = 'socket'\naddress = 'nowhere'\n",
            ":1: `servers.ty`: `address` must be a loopback",
        ),
        (&"#".repeat(2 << 20), " is over the limit of 1 MiB"),
    ] {
        // Replace the file atomically, because a prefix of an invalid file may be valid.
        project.write("../home/.config/lspd/new", text);
        project.run_shell("cd ~/.config/lspd && mv new daemon.toml");
        project
            .lspctl("check a.my")
            .assert_contains(&format!("daemon.toml{message}"))
            .assert_exit(2);
    }
    let daemon = project.get_daemon_pid();
    project.write_config("");
    project.lspctl("servers").assert_exit(0);
    assert_eq!(project.get_daemon_pid(), daemon);
}

#[test]
fn invalid_config_edit_keeps_last_valid_config() {
    let project = create_mylang_project("");
    project.lspctl("check a.my").assert_exit(1);
    let before = project.get_server_pids();

    project.write_config(&format!("{MYLANG_CONFIG}env = {{ TOKEN = 'secret' oops }}\n"));

    let answer = project.lspctl("check a.my");
    answer
        .assert_error_at("a.my:1:1")
        .assert_contains("daemon.toml:5: ")
        .assert_not_contains("secret");
    project.lspctl("status").assert_contains("the last good config is in use");
    project.lspctl("reload").assert_exit(2).assert_contains("daemon.toml:5: ");
    assert_eq!(project.get_server_pids(), before);
}

#[test]
fn config_accepts_bom_and_crlf() {
    let project = create_mylang_project("");
    let add_bom_and_crlf = |text: &str| format!("\u{feff}# Mine.\n{text}").replace('\n', "\r\n");
    project.write_config(&add_bom_and_crlf(MYLANG_CONFIG));
    project.lspctl("check a.my").assert_error_at("a.my:1:1");

    project.include_config(
        "TEAM.TOML",
        add_bom_and_crlf(&format!("{MYLANG_CONFIG}args = ['team']\n")),
    );
    assert_eq!(project.get_server_inputs("a.my")["args"], json!(["team"]));
}

#[test]
fn last_config_file_wins_and_which_reports_origins() {
    let project = create_mylang_project("").trusted();
    project.write(
        "../team.toml",
        format!("{MYLANG_CONFIG}args = ['team']\nenv = {{ A = 'team', B = 'team' }}\n"),
    );
    project.write_config(&format!(
        "include = [{:?}]\n[servers.mylang]\nargs = ['mine']\n",
        project.path("../team.toml")
    ));
    project.write(".lspd.toml", "\n[servers.mylang]\nenv.B = 'project'\n");

    let inputs = project.get_server_inputs("a.my");
    assert_eq!(
        (&inputs["args"], &inputs["env"]["A"], &inputs["env"]["B"]),
        (&json!(["mine"]), &json!("team"), &json!("project"))
    );
    insta::assert_snapshot!(project.lspctl("which a.my"), @r"
    language: mylang
    mylang: root $ROOT (no project file and no repository)
      runs $SCRATCH/bin/mylang-ls
      args from ~/.config/lspd/daemon.toml:2
      command from $SCRATCH/team.toml:1
      env.A from $SCRATCH/team.toml:1
      env.B from $ROOT/.lspd.toml:2
      extensions from $SCRATCH/team.toml:1
      runs_project_code from $SCRATCH/team.toml:1
    [exit 0]
    ");
}

#[test]
fn settings_override_does_not_enable_disabled_server() {
    let project = Project::with(&[BROKEN_PYTHON]).trusted();
    project.write_config("[servers.pyright]\ndisabled = true\n");

    project.write(".lspd.toml", "[servers.pyright]\nenv.A = '1'\n");
    assert_eq!(project.get_routes("app.py"), ["ty:"]);

    project.write(".lspd.toml", "[servers.pyright]\ndisabled = false\n");
    assert_eq!(project.get_routes("app.py"), ["pyright:"]);
}

#[test]
fn remote_include_is_fetched_only_by_reload() {
    let project = create_mylang_project("");
    project.write("../site/team.toml", MYLANG_CONFIG);
    let file_server = FileServer::start(project.path("../site"));
    let include = format!("include = ['{}/team.toml']\n", file_server.base_url);
    project.write_config(&include);

    project.lspctl("check a.my").assert_exit(3).assert_contains("run `lspctl reload`");
    assert!(file_server.get_requested_paths().is_empty());

    project.lspctl("reload").assert_exit(0);
    project.lspctl("check a.my").assert_error_at("a.my:1:1");

    project.write("../site/team.toml", "oops");
    project.lspctl("reload").assert_exit(2).assert_contains("was not updated: team.toml:1: ");
    project.write_config(&format!("downloads = false\n{include}"));
    project.lspctl("reload").assert_exit(2).assert_contains("forbids downloads");
    project.lspctl("check a.my").assert_error_at("a.my:1:1");
    assert_eq!(file_server.get_requested_paths().len(), 2);
}

#[test]
fn server_can_use_socket_transport() {
    let project = create_mylang_project("transport = 'socket'\nargs = ['--port', '{port}']\n");
    project.lspctl("check a.my").assert_error_at("a.my:1:1");

    // Another process that listens on the port must not receive the project's source.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    project.write_config(&format!(
        "{MYLANG_CONFIG}transport = 'socket'\naddress = '{address}'\nargs = ['--port', '{}']\n",
        address.port()
    ));
    project.lspctl("check a.my").assert_exit(3).assert_contains("in use");
}

#[test]
fn servers_lists_catalog() {
    let project = Project::with(&[]).with_programs(&[]).with_echo_server("ty");
    insta::assert_snapshot!(project.lspctl("servers python"), @r"
    SERVER        LANGUAGES  AVAILABLE  COMMAND
    pyright       python     no         pyright-langserver; install with `lspctl install pyright`
    basedpyright  python     no         basedpyright-langserver; install with `lspctl install basedpyright`
    ty            python     yes        $SCRATCH/bin/ty
    pyrefly       python     no         pyrefly; install with `lspctl install pyrefly`
    pylsp         python     no         pylsp; install with `lspctl install pylsp`
    mypy          python     no         dmypy; install with `lspctl install mypy`
    ruff          python     no         ruff; install with `lspctl install ruff`
    [exit 0]
    ");
    project.lspctl("servers cobol").assert_exit(2);

    let ids = "typescript deno eslint oxlint biome vue svelte astro pyright ty rust clangd zls terraform \
               jdtls kotlin-ls csharp fsharp gopls ruby-lsp elixir-ls sourcekit-lsp yaml-ls lua-ls \
               intelephense prisma dart ocaml-lsp bash texlab dockerfile gleam clojure-lsp nixd tinymist \
               haskell-language-server pylsp basedpyright ruff tsgo json css html";
    let all = project.lspctl("servers --json").json();
    for id in ids.split(' ') {
        let entry = all["items"].as_array().unwrap().iter().find(|it| it["id"] == id).expect(id);
        assert_eq!(entry["available"], id == "ty", "{entry}");
        assert!(entry["install_hint"].is_string() && entry["command"].is_string(), "{entry}");
    }
}
