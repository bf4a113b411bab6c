mod diagnostic_details;

use crate::{create_blocking_project, get_client_path, get_script_path, stdio_client::StdioClient};
use insta::assert_snapshot;
use lspd_test_kit::{
    Project, get_binary_path,
    samples::{CLANGD, GOPLS, PYRIGHT, RUST, Sample, TSGO, TY, TYPESCRIPT},
};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

struct Editor {
    client: StdioClient,
    root: PathBuf,
    server_capabilities: Value,
    version: u64,
}

impl Editor {
    fn start(project: &Project) -> Self {
        Self::start_with(project, &project.root, json!({}))
    }

    fn start_with(project: &Project, root: &Path, capabilities: Value) -> Self {
        let mut client = StdioClient::start(project, "lsp");
        let params = json!({ "rootUri": format!("file://{}", root.display()), "capabilities": capabilities });
        let server_capabilities = client.call("initialize", params)["capabilities"].take();
        client.notify("initialized", json!({}));
        Self { client, root: root.to_owned(), server_capabilities, version: 0 }
    }

    fn uri(&self, path: &str) -> String {
        format!("file://{}", self.root.join(path).display())
    }

    fn open(&mut self, path: &str, text: &str) {
        self.version += 1;
        let document = json!({ "uri": self.uri(path), "languageId": "", "version": self.version, "text": text });
        self.client.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    fn change(&mut self, path: &str, changes: Value) {
        self.version += 1;
        let document = json!({ "uri": self.uri(path), "version": self.version });
        self.client.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": changes }),
        );
    }

    #[track_caller]
    fn request(&mut self, method: &str, path: &str, mut params: Value) -> Value {
        params["textDocument"] = json!({ "uri": self.uri(path) });
        self.client.call(&format!("textDocument/{method}"), params)
    }

    /// Pulls diagnostics for `path`, and returns the zero-based lines of its errors.
    #[track_caller]
    fn pull_error_lines(&mut self, path: &str) -> Vec<u64> {
        get_error_lines(&self.request("diagnostic", path, json!({}))["items"])
    }

    /// Waits until the errors published for `path` are on exactly `lines`.
    #[track_caller]
    fn wait_for_pushed_errors(&mut self, path: &str, lines: &[u64]) {
        let uri = self.uri(path);
        self.client.wait_for(|message| {
            let params = &message["params"];
            message["method"] == "textDocument/publishDiagnostics"
                && params["uri"] == uri
                && get_error_lines(&params["diagnostics"]) == lines
        });
        self.client.unmatched_messages.clear();
    }
}

fn get_error_lines(diagnostics: &Value) -> Vec<u64> {
    let errors = diagnostics
        .as_array()
        .unwrap()
        .iter()
        .filter(|item| item["severity"].as_u64().unwrap_or(1) == 1);
    let mut lines: Vec<_> =
        errors.map(|item| item["range"]["start"]["line"].as_u64().unwrap()).collect();
    lines.dedup();
    lines
}

/// The position after the last occurrence of `needle` in `text`.
fn get_position_after(text: &str, needle: &str) -> Value {
    let head = &text[..text.rfind(needle).unwrap() + needle.len()];
    let character = head.rsplit('\n').next().unwrap().encode_utf16().count();
    json!({ "line": head.matches('\n').count(), "character": character })
}

fn get_full_range(text: &str) -> Value {
    json!({ "start": { "line": 0, "character": 0 }, "end": get_position_after(text, "") })
}

fn get_items(result: &Value) -> &Vec<Value> {
    result.get("items").unwrap_or(result).as_array().unwrap_or_else(|| panic!("no list: {result}"))
}

#[test]
fn neovim_uses_unsaved_text_while_cli_uses_disk() {
    let project = PYRIGHT.create_project().committed();
    let mut neovim = project.command(get_client_path("nvim"));
    neovim
        .args(["--clean", "--headless", "-l"])
        .arg(get_script_path("neovim.lua"))
        .arg(get_binary_path("lspctl"));
    assert_snapshot!(project.run(&mut neovim).assert_exit(0).stdout);
    assert_eq!(project.get_single_server()["restarts"], 0);
}

/// Uses unsaved text with an emoji before each position, to test position encoding.
fn server_features_are_forwarded(sample: &Sample, optional_features: &[&str]) {
    let project = sample.create_project();
    let (app, name) = (sample.app, "area");
    let emoji_prefix = if app.ends_with(".py") { "len('😀') + " } else { "/* 😀 */ " };
    let disk_text = sample.file_text(app);
    let call = disk_text[..disk_text.rfind(&format!("{name}(")).unwrap()].rfind(' ').unwrap() + 1;
    let text = [&disk_text[..call], emoji_prefix, &disk_text[call..]].concat();
    let mut editor = Editor::start(&project);
    editor.open(app, &text);
    let position_params = json!({ "position": get_position_after(&text[..text.rfind(&format!("{name}(")).unwrap() + 3], &name[..3]) });

    assert_eq!(editor.pull_error_lines(app), [0; 0]);
    let definition = editor.request("definition", app, position_params.clone());
    assert!(get_items(&definition)[0]["uri"].as_str().unwrap().contains("shapes"), "{definition}");
    assert!(
        editor
            .request("hover", app, position_params.clone())
            .to_string()
            .contains("room that a shape takes")
    );
    let help = editor.request(
        "signatureHelp",
        app,
        json!({ "position": get_position_after(&text, &format!("{name}(")) }),
    );
    assert!(help["signatures"][0]["label"].as_str().unwrap().contains("shape"), "{help}");
    assert!(!editor.request("prepareRename", app, position_params.clone()).is_null());

    let completions = editor.request("completion", app, position_params.clone());
    let item = get_items(&completions)
        .iter()
        .find(|item| item["label"].as_str().unwrap().trim().starts_with(name))
        .unwrap();
    let resolved = editor.client.call("completionItem/resolve", item.clone());
    assert!(resolved.to_string().contains("room that a shape takes"), "{resolved}");
    assert_ne!(resolved["insertTextFormat"], 2, "this editor has no snippets");

    let items = editor.request("prepareCallHierarchy", app, position_params.clone());
    let callers = editor.client.call("callHierarchy/incomingCalls", json!({ "item": items[0] }));
    assert!(callers.to_string().contains("report"), "{callers}");
    let symbols = editor.client.call("workspace/symbol", json!({ "query": "Square" }));
    assert!(symbols.to_string().contains("shapes"), "{symbols}");

    if optional_features.contains(&"hints") {
        assert!(
            !get_items(&editor.request(
                "inlayHint",
                app,
                json!({ "range": get_full_range(&text) })
            ))
            .is_empty()
        );
    }
    if optional_features.contains(&"tokens") {
        let tokens = editor.request("semanticTokens/full", app, json!({}));
        let numbers: Vec<u64> = serde_json::from_value(tokens["data"].clone()).unwrap();
        let (mut line, mut column, expected_position) = (0, 0, &position_params["position"]);
        let token = numbers.chunks(5).find(|token| {
            (line, column) =
                (line + token[0], if token[0] == 0 { column + token[1] } else { token[1] });
            expected_position["line"] == line && expected_position["character"] == column + 3
        });
        let legend = &editor.server_capabilities["semanticTokensProvider"]["legend"]["tokenTypes"];
        assert_eq!(legend[token.unwrap()[3] as usize], "function");
    }

    editor.change(
        app,
        json!([{ "text": text.replace(&format!("{name}("), &format!("{name}(1, 2, ")) }]),
    );
    assert_eq!(
        editor.pull_error_lines(app),
        [position_params["position"]["line"].as_u64().unwrap()]
    );
    project.lspctl(&format!("check {app}")).assert_clean();
    assert_eq!(project.get_single_server()["id"], sample.server);
}

macro_rules! define_feature_tests {
    ($($server:ident: $sample:ident $optional_features:expr;)*) => {
        mod server_features_are_forwarded {$(
            #[test]
            fn $server() {
                super::server_features_are_forwarded(&super::$sample, &$optional_features);
            }
        )*}
    };
}

define_feature_tests! {
    pyright: PYRIGHT [];
    ty: TY ["hints", "tokens"];
    typescript: TYPESCRIPT ["tokens"];
    tsgo: TSGO ["tokens"];
    rust: RUST ["hints", "tokens"];
    gopls: GOPLS [];
    clangd: CLANGD ["hints", "tokens"];
}

#[test]
fn unsaved_text_is_isolated_between_editors_and_cli() {
    let project = TY.create_project();
    let (mut first, mut second) = (Editor::start(&project), Editor::start(&project));
    for editor in [&mut first, &mut second] {
        editor.open("app.py", TY.file_text("app.py"));
    }
    first.open("shapes.py", &TY.broken_library_text());
    second.open("unsaved.py", "from shapes import area\n\narea()\n");

    first.wait_for_pushed_errors("app.py", &[5]);
    second.wait_for_pushed_errors("unsaved.py", &[2]);
    assert_eq!(
        (second.pull_error_lines("app.py"), first.pull_error_lines("app.py")),
        (vec![], vec![5])
    );
    project.lspctl("check").assert_clean();
    let server = project.get_server_pid();

    first.client.notify(
        "textDocument/didClose",
        json!({ "textDocument": { "uri": first.uri("shapes.py") } }),
    );
    first.wait_for_pushed_errors("app.py", &[]);
    first.open("shapes.py", &TY.broken_library_text());
    first.wait_for_pushed_errors("app.py", &[5]);
    assert_eq!(first.client.call("shutdown", Value::Null), Value::Null);
    first.client.notify("exit", Value::Null);
    assert_eq!(first.client.wait_for_exit_code(), Some(0));

    assert_eq!(second.pull_error_lines("unsaved.py"), [2]);
    project.lspctl("check").assert_clean();
    assert_eq!(project.get_server_pid(), server);
}

#[test]
fn disk_edit_reaches_push_and_pull_editors() {
    let project = TY.create_project();
    let pull_capabilities = json!({ "textDocument": { "diagnostic": {} }, "workspace": { "diagnostics": { "refreshSupport": true } } });
    let (mut push_editor, mut pull_editor) =
        (Editor::start(&project), Editor::start_with(&project, &project.root, pull_capabilities));
    assert!(
        push_editor.server_capabilities["diagnosticProvider"].is_null()
            && pull_editor.server_capabilities["diagnosticProvider"].is_object()
    );
    push_editor.open("app.py", TY.file_text("app.py"));
    pull_editor.open("app.py", TY.file_text("app.py"));
    push_editor.wait_for_pushed_errors("app.py", &[]);
    assert_eq!(pull_editor.pull_error_lines("app.py"), [0; 0]);

    project.write("shapes.py", TY.broken_library_text());

    push_editor.wait_for_pushed_errors("app.py", &[5]);
    pull_editor.client.wait_for(|message| message["method"] == "workspace/diagnostic/refresh");
    assert_eq!(pull_editor.pull_error_lines("app.py"), [5]);
    assert_eq!(pull_editor.client.unmatched_messages, [Value::Null; 0]);
}

#[test]
fn linter_and_type_checker_results_are_merged() {
    let text = "import os\n\nx:int = ''\n";
    let project = Project::with(&[("pyproject.toml", "[tool.ruff]\n"), ("a.py", "")])
        .with_programs(&["pyright-langserver", "ruff"]);
    let mut editor = Editor::start(&project);
    editor.open("a.py", text);

    let diagnostics = editor.request("diagnostic", "a.py", json!({}))["items"].take();
    let codes: Vec<_> =
        get_items(&diagnostics).iter().filter_map(|item| item["code"].as_str()).collect();
    assert!(codes.contains(&"reportAssignmentType") && codes.contains(&"F401"), "{codes:?}");

    let actions = editor.request(
        "codeAction",
        "a.py",
        json!({ "range": get_full_range(text), "context": { "diagnostics": diagnostics } }),
    );
    let fix_all =
        get_items(&actions).iter().find(|action| action["kind"] == "source.fixAll.ruff").unwrap();
    assert!(fix_all["edit"].is_null());
    assert!(
        editor.client.call("codeAction/resolve", fix_all.clone())["edit"]
            .to_string()
            .contains(&editor.uri("a.py"))
    );

    let edits = editor.request(
        "formatting",
        "a.py",
        json!({ "options": { "tabSize": 4, "insertSpaces": true } }),
    );
    assert_eq!(edits[0]["newText"], "x: int = \"\"\n");
}

#[test]
fn quick_fixes_and_commands_return_edits_without_writing() {
    let project = TYPESCRIPT.create_project();
    let text = "export function f() {\n  return area({ size: () => 1 + 2 });\n}\n";
    project.write("src/more.ts", "");
    let mut editor = Editor::start(&project);
    editor.open("src/more.ts", text);
    let diagnostics = editor.request("diagnostic", "src/more.ts", json!({}))["items"].take();
    let params =
        json!({ "range": diagnostics[0]["range"], "context": { "diagnostics": diagnostics } });
    let fixes = editor.request("codeAction", "src/more.ts", params);
    assert!(
        get_items(&fixes).iter().any(|fix| fix["edit"].to_string().contains("import { area }")),
        "{fixes:#}"
    );

    let range =
        json!({ "start": get_position_after(text, "=> "), "end": get_position_after(text, "+ 2") });
    let actions = editor.request(
        "codeAction",
        "src/more.ts",
        json!({ "range": range, "context": { "diagnostics": [] } }),
    );
    let extract = get_items(&actions)
        .iter()
        .find(|item| item["kind"] == "refactor.extract.constant")
        .unwrap();
    let command = editor.client.call("codeAction/resolve", extract.clone())["command"].take();
    assert_eq!(
        json!([command["command"]]),
        editor.server_capabilities["executeCommandProvider"]["commands"]
    );
    let altered = command.to_string().replace("applyRefactoring", "organizeImports");
    let id =
        editor.client.send("workspace/executeCommand", serde_json::from_str(&altered).unwrap());
    assert!(
        editor.client.wait_for_response(id)["error"].to_string().contains("no server has offered")
    );
    editor.client.call("workspace/executeCommand", command);

    let applied = editor.client.wait_for(|message| message["method"] == "workspace/applyEdit");
    assert!(applied.to_string().contains("newLocal"), "{applied}");
    assert_eq!(project.read("src/more.ts"), "");
}

#[test]
fn compiler_errors_persist_on_unchanged_lines_and_progress_is_reported() {
    let project = RUST.create_project();
    let text = format!(
        "{}\npub fn dangling() -> &'static u8 {{\n    let a = 1;\n    &a\n}}\n",
        RUST.file_text(RUST.library)
    );
    let line = get_position_after(&text, "&a")["line"].as_u64().unwrap();
    project.write(RUST.library, &text);
    let mut editor = Editor::start_with(
        &project,
        &project.root,
        json!({ "window": { "workDoneProgress": true } }),
    );
    editor.open(RUST.library, &text);
    assert_eq!(editor.pull_error_lines(RUST.library), [line]);
    let created =
        editor.client.wait_for(|message| message["method"] == "window/workDoneProgress/create");
    for kind in ["begin", "end"] {
        editor.client.wait_for(|item| {
            item["params"]["token"] == created["params"]["token"]
                && item["params"]["value"]["kind"] == kind
        });
    }

    editor.change(RUST.library, json!([{ "text": format!("{text}// Unsaved.\n") }]));
    assert_eq!(editor.pull_error_lines(RUST.library), [line]);
    editor.change(RUST.library, json!([{ "text": text.replace("&a\n", "&1\n") }]));
    assert_eq!(editor.pull_error_lines(RUST.library), [0; 0]);
}

#[test]
fn responses_use_editor_path_for_symlinked_root() {
    let project = PYRIGHT.create_project();
    project.run_shell("ln -s project ../link");
    let (mut editor, text) = (
        Editor::start_with(&project, &project.path("../link"), json!({})),
        PYRIGHT.file_text("app.py"),
    );
    editor.open("app.py", &text.replace('\n', "\r\n"));

    let edit = editor.request(
        "rename",
        "app.py",
        json!({ "position": get_position_after(text, "return are"), "newName": "room" }),
    );

    let mut documents: Vec<_> = get_items(&edit["documentChanges"])
        .iter()
        .map(|item| item["textDocument"].to_string())
        .collect();
    documents.sort();
    assert_eq!(
        documents,
        ["app.py", "shapes.py"]
            .map(|path| json!({ "uri": editor.uri(path), "version": null }).to_string())
    );
    assert_eq!(project.get_single_server()["root"], json!(project.root));
}

#[test]
fn unsaved_incremental_changes_survive_daemon_restart() {
    let project = crate::hooks::create_scripted_project(&[("a.fake", "fine\n")]);
    let (mut editor, text) = (Editor::start(&project), "fine\r\n😀 b-d\r\n");
    editor.open("a.fake", text);
    let range =
        json!({ "start": get_position_after(text, "b"), "end": get_position_after(text, "-") });
    editor.change(
        "a.fake",
        json!([{ "range": range, "text": "a" }, { "range": get_full_range(""), "text": "\n" }]),
    );
    editor.wait_for_pushed_errors("a.fake", &[2]);

    project.lspctl("stop").assert_exit(0);

    assert_eq!(editor.pull_error_lines("a.fake"), [2]);
    project.lspctl("check").assert_clean();
}

#[test]
fn request_can_be_cancelled() {
    let project = create_blocking_project();
    let mut editor = Editor::start(&project);
    let id = editor.client.send(
        "textDocument/diagnostic",
        json!({ "textDocument": { "uri": editor.uri("a.fake") } }),
    );
    project.run_shell("cat ~/blocked");
    editor.client.notify("$/cancelRequest", json!({ "id": id }));
    assert!(editor.client.wait_for_response(id)["error"].is_object());

    project.run_shell("echo > ~/resume");
    assert_eq!(editor.pull_error_lines("a.fake"), [0; 0]);
}

#[test]
fn missing_server_warns_once_and_invalid_requests_are_rejected() {
    let project = Project::with(&[("a.go", "package a\n")]).with_programs(&[]);
    let mut uninitialized_client = StdioClient::start(&project, "lsp");
    let id = uninitialized_client.send("textDocument/hover", json!({}));
    assert_eq!(uninitialized_client.wait_for_response(id)["error"]["code"], -32002);
    assert_eq!(uninitialized_client.wait_for_exit_code(), Some(1));

    let mut editor = Editor::start(&project);
    let start = json!({ "position": get_position_after("", "") });
    for path in ["a.go", "a.go", "notes.unknown"] {
        assert_eq!(editor.request("hover", path, start.clone()), Value::Null);
    }
    let warning = editor.client.wait_for(|message| message["method"] == "window/showMessage");
    assert!(warning.to_string().contains("`gopls` not found"), "{warning}");
    assert_eq!(
        editor
            .client
            .call("textDocument/hover", json!({ "textDocument": { "uri": "untitled:1" } })),
        Value::Null
    );
    for command in [json!("gopls.run_tests"), json!({ "command": "gopls.run_tests" })] {
        let id = editor.client.send(
            "workspace/executeCommand",
            json!({ "command": command, "data": { "lspd": ["gopls", "a.go"] } }),
        );
        assert_eq!(editor.client.wait_for_response(id)["error"]["code"], -32803);
    }
    for (method, params) in [("textDocument/didOpen", start), ("textDocument/hover", json!([]))] {
        let id = editor.client.send(method, params);
        assert_eq!(editor.client.wait_for_response(id)["error"]["code"], -32601);
    }
    assert_eq!(editor.client.unmatched_messages, [Value::Null; 0]);
}

#[test]
fn partial_diagnostics_produce_warning() {
    let project = Project::with(&[("a.fake", "fine\n")]);
    project.write_config(&Project::build_scripted_config("fake", "push"));
    let mut editor = Editor::start(&project);
    editor.open("a.fake", "fine\n");
    editor.pull_error_lines("a.fake");
    let warning = editor.client.wait_for(|message| message["method"] == "window/showMessage");
    assert!(warning.to_string().contains("only pushes"), "{warning}");
}
