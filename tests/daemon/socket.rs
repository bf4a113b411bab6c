//! The socket protocol and its access control.

use crate::support::*;
use serde_json::{Value, json};
use std::{
    fs::{self, Permissions},
    net::Shutdown,
    os::unix::fs::{MetadataExt, PermissionsExt},
};

#[test]
fn batch_returns_one_response_per_request_with_id() {
    let project = create_scripted_project("");
    let mut client = project.connect();
    let check = client.build_request("check", json!({ "paths": ["a.fake"] }));
    client.send_line(&format!(
        r#"[{check}, {{"method":"status"}}, {{"id":"b","method":"none"}}, 7]"#
    ));
    let responses = client.receive();
    assert_eq!(responses.as_array().unwrap().len(), 3);
    assert_eq!(responses[0]["result"]["items"][0]["column"], 5);
    assert_eq!(
        (&responses[1]["id"], &responses[1]["error"]["code"]),
        (&json!("b"), &json!(-32601))
    );
    assert_eq!(responses[2]["error"]["code"], -32600);
}

#[test]
fn invalid_request_returns_error_and_keeps_connection() {
    let project = create_scripted_project("");
    let mut client = project.connect();
    let oversized_batch = json!(vec![1; 257]).to_string();
    let cases = [
        (&*oversized_batch, -32600, "to 256 requests"),
        ("{oops", -32700, "not JSON"),
        ("[]", -32600, "a batch must contain"),
        (r#"{"id":1}"#, -32600, "`method`"),
        (r#"{"id":1,"method":"check","params":[1]}"#, -32602, "an object"),
        (r#"{"id":1,"method":"check","params":{"cwd":"/","pathz":[]}}"#, -32602, "`pathz`"),
        (r#"{"id":1,"method":"check","params":{"paths":["a.fake"]}}"#, -32001, "`cwd`"),
        (r#"{"id":1,"method":"trust"}"#, -32601, "not found"),
    ];
    for (line, code, expected_message) in cases {
        client.send_line(line);
        let error = client.receive()["error"].take();
        assert!(
            error["code"] == code && error["message"].to_string().contains(expected_message),
            "{line}: {error}"
        );
    }
    assert_eq!(client.call("check", json!({ "paths": ["a.fake"] }))["total"], 1);
}

#[test]
fn requests_on_one_connection_run_concurrently() {
    let project = create_scripted_project("");
    let mut client = project.connect();
    client.send("check", json!({ "paths": ["stuck.fake"], "timeout": 600 }));
    let second = client.send("check", json!({ "paths": ["a.fake"] }));
    assert_eq!(client.receive()["id"], second);
}

#[test]
fn half_closed_client_receives_response() {
    let project = create_scripted_project("");
    let mut client = project.connect();
    client.send("check", json!({ "paths": ["a.fake"] }));
    client.stream.get_ref().shutdown(Shutdown::Write).unwrap();
    assert_eq!(client.receive()["result"]["total"], 1);
    assert_eq!(client.receive_line(), "");
}

#[test]
fn discover_lists_only_existing_methods() {
    let project = create_scripted_project("");
    let mut client = project.connect();
    let document = client.call("rpc.discover", json!({}));
    let methods = document["methods"].as_array().unwrap();
    let params = |method: &str| {
        methods.iter().find(|it| it["name"] == method).unwrap()["params"].as_array().unwrap()
    };
    assert!(params("definition").iter().any(|it| it["name"] == "target" && it["required"] == true));
    assert!(params("end_session").iter().any(|it| it["name"] == "session"));
    for name in methods.iter().map(|method| method["name"].as_str().unwrap()) {
        client.send(name, json!({ "misspelt": 1 }));
        assert_eq!(client.receive()["error"]["code"], -32602, "{name}");
    }
    for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some());
    }
}

#[test]
fn socket_is_private_and_shared_directory_is_rejected() {
    let project = create_scripted_project("");
    assert_check_works(&project);
    let (socket, mode) = (project.socket_path(), |path| fs::metadata(path).unwrap().mode() & 0o777);
    let dir = socket.parent().unwrap();
    assert_eq!((mode(dir), mode(&socket)), (0o700, 0o600));

    fs::set_permissions(dir, Permissions::from_mode(0o777)).unwrap();
    let output = project.lspctl("check a.fake");
    fs::set_permissions(dir, Permissions::from_mode(0o700)).unwrap();
    output.assert_exit(2).assert_contains("can be written by other users");
}

#[test]
fn request_forwards_only_allowed_variables() {
    let project = create_scripted_project("");
    let env = json!({ "PATH": project.env["PATH"], "NODE_OPTIONS": "--no-warnings" });
    let answer: Value = project.connect().call("check", json!({ "paths": ["a.fake"], "env": env }));
    assert_eq!(answer["total"], 1);
    assert!(
        !project
            .read(format!("/proc/{}/environ", project.get_server_pid()))
            .contains("NODE_OPTIONS")
    );
}

#[test]
fn raw_request_rejects_state_changing_methods() {
    let project = create_scripted_project("");
    for method in ["shutdown", "workspace/executeCommand", "textDocument/didClose"] {
        project.lspctl(&format!("request a.fake {method}")).assert_exit(2);
        assert_eq!(count_received(&project, method), 0);
    }
}
