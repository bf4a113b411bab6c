//! A source file over the size limit does not affect requests about other files.

use lspd_test_kit::samples;

const MAX_SOURCE_BYTES: usize = 16 << 20;

#[test]
fn rust_answers_after_an_oversized_file_changes() {
    let project = samples::RUST.create_project();
    let assert_hover_is_fresh = || {
        project
            .lspctl("hover src/app.rs:report --timeout 120")
            .assert_exit(0)
            .assert_contains("fn report");
    };
    assert_hover_is_fresh();

    for version in ["first", "second"] {
        project
            .write("src/generated.rs", format!("// {version} {}\n", "x".repeat(MAX_SOURCE_BYTES)));
        assert_hover_is_fresh();
    }
}
