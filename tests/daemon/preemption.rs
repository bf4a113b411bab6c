//! A slow request does not block other clients of its server after an edit.

use crate::support::{DIAGNOSTIC_METHOD, count_received, create_scripted_project, wait_until};
use serde_json::json;

#[test]
fn slow_request_is_cancelled_for_an_edit_and_then_repeated() {
    let project = create_scripted_project("");
    project.lspctl("check ok.fake").assert_clean();
    let mut slow_client = project.connect();
    slow_client.send("check", json!({ "paths": ["stuck.fake"], "timeout": 600 }));
    wait_until("the slow request", || count_received(&project, DIAGNOSTIC_METHOD) == 2);

    project.write("stuck.fake", "now bad\n");
    project.write("ok.fake", "also bad\n");
    project.lspctl("check ok.fake").assert_error_at("ok.fake:1:6");

    let answer = slow_client.receive()["result"].take();
    assert_eq!(
        (&answer["state"], &answer["items"][0]["text"]),
        (&json!("fresh"), &json!("now bad"))
    );
    assert!(count_received(&project, "$/cancelRequest") >= 1);
    assert_eq!(count_received(&project, "initialize"), 1);
}
