//! How the messages of `cargo check` become diagnostics.

use lspd_test_kit::samples::RUST;

#[test]
fn message_includes_help_lines() {
    let project = RUST.create_project();
    project.write("src/app.rs", "pub fn f() -> u8 {\n    let a = 1;\n    a += 1;\n    a\n}\n");
    project
        .lspctl("check src/app.rs")
        .assert_error_at("src/app.rs:3:5")
        .assert_contains("help: consider making this binding mutable: `mut`");
}

#[test]
fn error_in_generated_code_is_reported_at_the_crate_root() {
    let project = RUST.create_project();
    project.write(
        "build.rs",
        r#"fn main() {
    let path = std::env::var("OUT_DIR").unwrap() + "/generated.rs";
    std::fs::write(path, "pub const A: u8 = true;").unwrap();
}
"#,
    );
    let include = "include!(concat!(env!(\"OUT_DIR\"), \"/generated.rs\"));\n";
    project.write("src/lib.rs", project.read("src/lib.rs") + include);
    project
        .lspctl("check src/lib.rs")
        .assert_error_at("src/lib.rs:1:1")
        .assert_contains("in $OUT_DIR/generated.rs:1:19: mismatched types");
}

#[test]
fn remapped_paths_resolve_to_project_files() {
    for mapping in ["src=/virtual/code", "=/build/"] {
        let project = RUST.create_project();
        let config = format!("build.rustflags = ['--remap-path-prefix={mapping}']\n");
        project.write(".cargo/config.toml", config);
        project.lspctl("check src/app.rs").assert_clean();

        project.write("src/app.rs", "\npub const A: u8 = true;\n");
        project.lspctl("check src/app.rs").assert_error_at("src/app.rs:2:19");
    }
}

#[test]
fn error_in_nested_macros_is_reported_at_the_outermost_call() {
    let project = RUST.create_project();
    project.write("src/lib.rs", "#[macro_use]\nmod macros;\npub mod app;\n");
    project.write(
        "src/macros.rs",
        "macro_rules! inner { ($x:expr) => { $x.len() } }\nmacro_rules! len { ($x:expr) => { inner!($x) } }\n",
    );
    project.write("src/app.rs", "pub fn f() -> usize {\n    len!(true)\n}\n");
    project
        .lspctl("check src/app.rs")
        .assert_error_at("src/app.rs:2:5")
        .assert_contains("in the expansion of a macro in src/macros.rs");
}
