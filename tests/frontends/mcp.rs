use crate::{create_blocking_project, get_client_path, get_script_path, stdio_client::StdioClient};
use insta::assert_snapshot;
use lspd_test_kit::{
    Project, get_binary_path, process,
    samples::{PYRIGHT, TYPESCRIPT},
};
use serde_json::{Value, json};

fn connect(project: &Project, arguments: &str, capabilities: Value) -> StdioClient {
    let mut client = StdioClient::start(project, arguments);
    let client_info = json!({ "name": "test", "version": "1" });
    client.call("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": client_info }));
    client.notify("notifications/initialized", Value::Null);
    client
}

fn connect_default(project: &Project) -> StdioClient {
    connect(project, "mcp", json!({}))
}

fn format_result(result: &Value) -> String {
    let error_suffix = if result["isError"] == true { "\n[failed]" } else { "" };
    format!("{}{error_suffix}", result["content"][0]["text"].as_str().unwrap())
}

#[track_caller]
fn call_tool(client: &mut StdioClient, name: &str, arguments: Value) -> String {
    format_result(&client.call("tools/call", json!({ "name": name, "arguments": arguments })))
}

fn run_transcript(client: &mut StdioClient, name: &str, calls: Value) -> String {
    let calls = calls.as_array().unwrap().iter();
    calls.map(|call| format!("> {call}\n{}\n\n", call_tool(client, name, call.clone()))).collect()
}

#[test]
fn official_client_lists_and_calls_every_tool() {
    let project = Project::with(PYRIGHT.files);
    let mut versions = Vec::new();
    for mode in ["legacy", "auto"] {
        project.write("unused.py", "import os\n\nX = 1\n");
        let mut python = project.command(get_client_path("python/bin/python"));
        python
            .arg(get_script_path("mcp_client.py"))
            .arg(get_binary_path("lspctl"))
            .arg(mode)
            .arg(&project.root);
        let output = project.run(&mut python);
        let (version, calls) = output.assert_exit(0).stdout.split_once('\n').unwrap();
        insta::allow_duplicates!(assert_snapshot!(
            "official_client",
            calls.replace(project.root.to_str().unwrap(), "$ROOT")
        ));
        assert_eq!(project.read("unused.py"), "\nX = 1\n");
        versions.push(version.to_owned());
    }
    assert_ne!(versions[0], versions[1], "expected two different protocol versions");
}

#[test]
fn tool_list_is_small_and_filtered_by_options() {
    let project = Project::with(&[]);
    let list_tools =
        |arguments| connect(&project, arguments, json!({})).call("tools/list", json!({}));
    let list_tool_names = |arguments| {
        let tools = list_tools(arguments)["tools"].take();
        let name = |tool: &Value| {
            format!("{} {}", tool["name"].as_str().unwrap(), tool["annotations"]["readOnlyHint"])
        };
        tools.as_array().unwrap().iter().map(name).collect::<Vec<_>>().join(", ")
    };
    assert!(list_tools("mcp").to_string().len() < 8000);
    assert_eq!(
        list_tool_names("mcp"),
        "lsp true, lsp_diagnostics true, lsp_fix false, lsp_refactor false"
    );
    assert_eq!(list_tool_names("mcp --read-only"), "lsp true, lsp_diagnostics true");
    assert_eq!(list_tool_names("mcp --tools lsp_fix,lsp"), "lsp true, lsp_fix false");
    project.lspctl("mcp --tools lsp_fox").assert_exit(2).assert_contains("lsp_fix");

    let mut client = connect(&project, "mcp --read-only", json!({}));
    let id =
        client.send("tools/call", json!({ "name": "lsp_fix", "arguments": { "path": "a.py" } }));
    assert_eq!(client.wait_for_response(id)["error"]["message"], "no tool `lsp_fix`");
    assert_eq!(client.wait_for_exit_code(), Some(0));
    assert!(!project.socket_path().exists(), "only a call starts the daemon");
}

#[test]
fn navigation_accepts_targets_positions_and_operation_aliases() {
    let project = TYPESCRIPT.create_project();
    let build_call = |operation, line, character| json!({ "operation": operation, "filePath": "src/shapes.ts", "line": line, "character": character });
    let calls = json!([
        build_call("goToDefinition", 15, 16), build_call("findReferences", 14, 17), build_call("hover", 14, 17),
        build_call("documentSymbol", 1, 1), build_call("goToImplementation", 1, 18), build_call("prepareCallHierarchy", 14, 17),
        build_call("incomingCalls", 14, 17), build_call("outgoingCalls", 14, 17),
        { "operation": "workspaceSymbol", "query": "Squ" },
        { "operation": "show", "target": "area", "root": null, "path": "" },
        { "operation": "type_definition", "path": "src/shapes.ts", "line": 15, "target": "shape" },
        { "operation": "callers", "path": "src/shapes.ts", "target": "area", "depth": 2 },
        { "operation": "references", "target": "area", "limit": 1 },
        { "operation": "definition", "target": "size" },
        { "operation": "definition", "target": "aera" },
        { "operation": "subtypes", "target": "Shape" },
        { "operation": "definition", "path": "src/shapes.ts", "line": 3 },
        { "operation": "definition", "target": "gone.ts:1:1" },
        { "operation": "hover", "taget": "area" },
        { "operation": "show", "targets": ["report", "main"] },
        { "operation": "outline", "path": "src", "limit": 2 },
        { "operation": "context", "target": "report" },
    ]);
    assert_snapshot!(run_transcript(&mut connect_default(&project), "lsp", calls));
}

#[test]
fn refactorings_are_previewed_then_written() {
    let project = TYPESCRIPT.create_project().committed();
    project.write("src/more.ts", "export const  n = area({ size: () => 1 });\n");
    let calls = json!([
        { "operation": "actions", "target": "src/more.ts:1:area" },
        { "operation": "actions", "target": "src/more.ts:1:area", "apply": 1, "write": true },
        { "operation": "format", "path": "src/more.ts", "write": true },
        { "operation": "rename", "target": "report", "to": "summary" },
        { "operation": "move", "path": "src/shapes.ts", "to": "src/geometry.ts", "write": true },
        { "operation": "rename", "target": "area" },
    ]);
    let mut client = connect_default(&project);
    let transcript = run_transcript(&mut client, "lsp_refactor", calls);
    assert_snapshot!(transcript.replace(project.root.to_str().unwrap(), "$ROOT"));
    assert_eq!(
        project.read("src/app.ts"),
        TYPESCRIPT.file_text("src/app.ts").replace("./shapes", "./geometry")
    );
    assert_snapshot!(call_tool(&mut client, "lsp_diagnostics", json!({ "new": true })), @"no new errors; 3 files checked");
}

#[test]
fn symbol_edits_are_written_and_appear_in_the_impact() {
    let project = TYPESCRIPT.create_project().committed();
    let mut client = connect_default(&project);
    let edits = json!([
        { "operation": "insert", "target": "area", "text": "const unit = 1;", "before": true, "write": true },
        { "operation": "insert", "target": "unit", "text": "const other = 2;", "write": true },
        { "operation": "replace", "target": "other", "text": "const other = unit;", "write": true },
        { "operation": "delete", "target": "unit" },
        { "operation": "delete", "target": "other", "write": true },
        { "operation": "replace", "target": "unit" },
    ]);
    let queries = json!([{ "operation": "impact" }, { "operation": "impact", "base": "HEAD", "tests": true }]);
    let transcript = run_transcript(&mut client, "lsp_refactor", edits)
        + &run_transcript(&mut client, "lsp", queries);
    assert_snapshot!(transcript.replace(project.root.to_str().unwrap(), "$ROOT"));
}

#[test]
fn long_output_is_truncated_and_partial_state_is_reported_first() {
    let project =
        Project::with(&[("a.fake", &"bad\n".repeat(2000)), ("b.fake", "fine\n"), ("c.odd", "")]);
    project.write_config(&Project::build_scripted_config("fake", ""));
    let mut client = connect_default(&project);

    let output = call_tool(&mut client, "lsp_diagnostics", json!({ "limit": 5000 }));
    let last_lines: Vec<_> = output.lines().rev().take(2).collect();
    assert!(output.len() <= 20_000 && output.len() > 15_000, "{}", output.len());
    assert!(last_lines[1].contains("lines omitted; request fewer paths"), "{last_lines:?}");
    assert_eq!(last_lines[0], "2000 errors; 2 files checked");

    let calls = json!([{ "max_files": 1, "limit": 1 }, { "paths": "c.odd" }]);
    assert_snapshot!(run_transcript(&mut client, "lsp_diagnostics", calls));
}

#[test]
fn paths_resolve_against_client_roots() {
    let project = Project::with(&[
        ("../one/a.fake", "bad\n"),
        ("../two/a.fake", "fine\nbad\n"),
        ("../two/b.fake", "bad\n"),
    ]);
    project.write_config(&Project::build_scripted_config("fake", ""));
    let mut client = connect(&project, "mcp", json!({ "roots": { "listChanged": true } }));
    let check = |client: &mut StdioClient, roots: &[&str], arguments| {
        let id =
            client.send("tools/call", json!({ "name": "lsp_diagnostics", "arguments": arguments }));
        if !roots.is_empty() {
            let roots_request = client.wait_for(|message| message["method"] == "roots/list");
            let roots: Vec<_> = roots
                .iter()
                .map(|dir| json!({ "uri": format!("file://{}", project.path(dir).display()) }))
                .collect();
            client.write(json!({ "id": roots_request["id"], "result": { "roots": roots } }));
        }
        let text = format_result(&client.wait_for_response(id)["result"]);
        text.split(": error").next().unwrap().replace(project.path("../").to_str().unwrap(), "/")
    };
    assert_eq!(
        check(&mut client, &["../one", "../two"], json!({ "paths": ["a.fake"] })),
        "a.fake:1:1"
    );
    assert_eq!(check(&mut client, &[], json!({ "paths": ["b.fake"] })), "/two/b.fake:1:1");
    assert_eq!(
        check(&mut client, &[], json!({ "paths": ["a.fake"], "root": project.path("../two") })),
        "/two/a.fake:2:1"
    );

    client.notify("notifications/roots/list_changed", Value::Null);
    assert_eq!(check(&mut client, &["../two"], json!({ "paths": ["a.fake"] })), "a.fake:2:1");
}

#[test]
fn slow_call_reports_progress_and_can_be_cancelled() {
    let project = create_blocking_project();
    let mut client = connect_default(&project);
    let id = client.send(
        "tools/call",
        json!({ "name": "lsp_diagnostics", "_meta": { "progressToken": "p" } }),
    );
    project.run_shell("cat ~/blocked");
    let progress = client.wait_for(|message| message["method"] == "notifications/progress");
    assert_eq!(progress["params"]["progressToken"], "p");

    client.notify("notifications/cancelled", json!({ "requestId": id }));
    // The daemon answers the next call without a server, after it has received the cancellation.
    client.call("ping", Value::Null);
    call_tool(&mut client, "lsp_diagnostics", json!({ "paths": ["gone.fake"] }));
    project.run_shell("echo > ~/resume");

    assert_eq!(call_tool(&mut client, "lsp_diagnostics", json!({})), "no errors; 1 file checked");
    assert!(project.read(project.home_dir().join("scripted.log")).contains("$/cancelRequest"));
    assert!(
        !client.unmatched_messages.iter().any(|message| message["id"] == id),
        "{:?}",
        client.unmatched_messages
    );
}

#[test]
fn mcp_server_survives_daemon_exit_and_is_not_its_parent() {
    let project = Project::with(&[("a.fake", "fine\n")]);
    project.write_config(&Project::build_scripted_config("fake", ""));
    let mut client = connect_default(&project);
    assert_eq!(call_tool(&mut client, "lsp_diagnostics", json!({})), "no errors; 1 file checked");
    let status = project.read(format!("/proc/{}/status", project.get_daemon_pid()));
    assert!(!status.contains(&format!("PPid:\t{}\n", client.pid())));

    project.lspctl("stop").assert_exit(0);
    assert_eq!(call_tool(&mut client, "lsp_diagnostics", json!({})), "no errors; 1 file checked");

    let daemon = project.get_daemon_pid();
    process::send_signal(daemon, process::Signal::KILL);
    process::wait_for_exit(daemon);
    project.write("a.fake", "bad\n");
    assert!(call_tool(&mut client, "lsp_diagnostics", json!({})).starts_with("a.fake:1:1: error"));
}

#[test]
fn minimal_environment_finds_same_daemon_and_project_packages() {
    let mut project = Project::with(&[
        ("pyproject.toml", ""),
        ("app.py", "import only_here\n\nonly_here.VALUE + 1\n"),
    ]);
    project.run_shell("python3 -m venv --without-pip .venv && echo 'VALUE = 1' > $(echo .venv/lib/*/site-packages)/only_here.py");
    let runtime = project.socket_path().with_file_name("");
    project.env.remove("LSPD_SOCKET");
    project.env.insert("XDG_RUNTIME_DIR".into(), runtime.display().to_string());
    project
        .lspctl("check app.py")
        .assert_exit(0)
        .assert_contains("app.py:3:1: warning: Expression value is unused")
        .assert_contains("no errors, 1 warning;");
    let (full_env, server) = (project.env.clone(), project.get_server_pid());
    assert!(project.home_dir().join(".local/state/lspd/socket").exists());

    project.env.retain(|name, _| ["HOME", "PATH"].contains(&name.as_str()));
    let answer = call_tool(
        &mut connect_default(&project),
        "lsp",
        json!({ "operation": "definition", "target": "app.py:3:VALUE" }),
    );
    project.env = full_env;

    assert!(answer.ends_with("site-packages/only_here.py:1:1: VALUE = 1"), "{answer}");
    assert_eq!(project.get_server_pid(), server);
    assert!(project.get_single_server()["requests"].as_u64() > Some(1));
}

#[test]
fn gemini_wait_for_previous_argument_is_ignored() {
    let project = crate::hooks::create_scripted_project(&[("a.fake", "bad\n")]);
    let text = call_tool(
        &mut connect_default(&project),
        "lsp_diagnostics",
        json!({ "wait_for_previous": true }),
    );
    assert!(text.starts_with("a.fake:1:1: error"), "{text}");
}

#[test]
fn every_tool_argument_has_one_type() {
    let tools = connect_default(&Project::with(&[])).call("tools/list", json!({}));
    for tool in tools["tools"].as_array().unwrap() {
        for (name, schema) in tool["inputSchema"]["properties"].as_object().unwrap() {
            assert!(schema["type"].is_string(), "{name}: {schema}");
        }
    }
}

#[test]
fn write_needs_root_while_another_worktree_is_in_use() {
    let project = PYRIGHT.create_project().committed();
    project.run_shell("git worktree add -q ../linked");
    let (mut client, linked) = (connect_default(&project), project.path("../linked"));
    let mut rename = |target: &str, to: &str, write: bool, root: Option<&std::path::Path>| {
        let arguments = json!({ "operation": "rename", "target": target, "to": to, "write": write, "root": root });
        call_tool(&mut client, "lsp_refactor", arguments)
    };
    let assert_written = |text: String, checkout: &std::path::Path| {
        assert!(text.contains(&format!("checkout: {}\nwrote ", checkout.display())), "{text}");
    };
    assert!(rename("area", "first", false, None).contains("a preview of"));
    let refusal = rename("area", "first", true, None);
    assert!(
        refusal.starts_with("error: nothing was written") && refusal.contains("`root`"),
        "{refusal}"
    );

    assert_written(rename("area", "first", true, Some(&linked)), &linked);
    assert_written(
        rename(&format!("{}/shapes.py:first", linked.display()), "second", true, None),
        &linked,
    );
    assert!(project.read("../linked/app.py").contains("second(square)"));
    assert_eq!(project.run_shell("git diff"), "");
    assert_written(rename("area", "third", true, Some(&project.root)), &project.root);

    project.run_shell("touch --date '2 days ago' .git/worktrees/linked/*");
    assert_written(rename("third", "fourth", true, None), &project.root);
    project
        .lspctl("rename fourth fifth --write")
        .assert_exit(0)
        .assert_contains("checkout: $ROOT\n");
}
