//! Which features `cargo check` builds, and with which command.

use lspd_test_kit::{Project, get_servers_dir, samples::RUST};

const CHECK: &str = "check --timeout 300";

fn create_project(manifest_tail: &str, library: &str) -> Project {
    let manifest =
        format!("[package]\nname = 'kit'\nversion = '0.1.0'\nedition = '2021'\n{manifest_tail}\n");
    let project = RUST.create_project();
    project.run_shell("rm -r src");
    project.write("Cargo.toml", manifest);
    project.write("src/lib.rs", library);
    project
}

/// Puts a `cargo` on `PATH` that appends its arguments to `../cargo.log`.
fn log_cargo_calls(project: &mut Project) {
    let (log, cargo) = (project.path("../cargo.log"), get_servers_dir().join("bin/cargo"));
    project.write_script("../bin/cargo", &format!("echo \"$@\" >>{log:?}; exec {cargo:?} \"$@\""));
    let path = format!("{}:{}", project.path("../bin").display(), project.env["PATH"]);
    project.env.insert("PATH".into(), path);
}

#[test]
fn new_error_behind_a_feature_is_reported_and_an_old_one_is_not() {
    let library = "pub fn f(a: i32) -> i32 { a }\n\
        #[cfg(feature = \"extra\")] pub fn g() -> i32 { f(1) }\n\
        #[cfg(feature = \"extra\")] pub const OLD: u8 = true;\n\
        #[cfg(feature = \"module\")] pub mod gated;\n\
        #[cfg(not(feature = \"std\"))] pub fn h() -> i32 { f(1) }\n";
    let features = "[features]\ndefault = ['std']\nstd = []\nextra = []\nmodule = []\ntool = []\n\
        [[bin]]\nname = 'tool'\npath = 'tool.rs'\nrequired-features = ['tool']";
    let project = create_project(features, library);
    project.write("src/gated.rs", "pub fn g() -> i32 { crate::f(1) }\n");
    project.write("tool.rs", "fn main() { kit::f(1); }\n");
    project.run_shell("cargo generate-lockfile");
    let project = project.committed();

    project.replace("src/lib.rs", "a: i32) -> i32 { a }", "a: i32, b: i32) -> i32 { a + b }");
    project
        .lspctl("check --new --timeout 300")
        .assert_error_at("src/lib.rs:2:")
        .assert_error_at("src/lib.rs:5:")
        .assert_error_at("src/gated.rs:1:")
        .assert_contains("this occurs with `--features=extra,module,tool`")
        .assert_not_contains("src/lib.rs:3:");

    project.write("src/lib.rs", "pub fn f() {}\n");
    project.lspctl(CHECK).assert_error_at("tool.rs:1:");
}

#[test]
fn features_of_the_root_package_and_of_a_member_are_enabled_with_resolver_1() {
    let library = "#[cfg(feature = \"extra\")] pub const A: u8 = true;\n";
    let tail = "[features]\nextra = []\n[workspace]\nmembers = ['member']\nresolver = '1'";
    let project = create_project(tail, library);
    project.write(
        "member/Cargo.toml",
        "[package]\nname = 'member'\nedition = '2018'\n[features]\nextra = []\n",
    );
    project.write("member/src/lib.rs", library);
    project.lspctl(CHECK).assert_error_at("src/lib.rs:1:").assert_error_at("member/src/lib.rs:1:");
}

#[test]
fn conflicting_and_unbuildable_features_cause_no_error_and_hide_none() {
    let library = "#![cfg_attr(feature = \"nightly\", feature(never_type))]\n\
        #[cfg(feature = \"a\")] pub fn run() -> u8 { 1 }\n\
        #[cfg(feature = \"b\")] pub fn run() -> u8 { 2 }\n\
        #[cfg(feature = \"c\")] pub fn c() -> u8 { 3 }\n\
        #[cfg(feature = \"d\")] pub fn d() -> u8 { 4 }\n\
        #[cfg(all(feature = \"c\", feature = \"d\"))] compile_error!(\"exclusive\");\n\
        #[cfg(not(any(feature = \"a\", feature = \"b\")))] compile_error!(\"select one\");\n";
    let features = "[features]\ndefault = ['a']\na = []\nb = []\nc = []\nd = []\nnightly = []";
    let project = create_project(features, library);
    project.lspctl(CHECK).assert_clean();

    for line in 3..=5 {
        project.write("src/lib.rs", library.replace(&format!("{{ {} }}", line - 1), "{ true }"));
        project
            .lspctl(CHECK)
            .assert_error_at(&format!("src/lib.rs:{line}:"))
            .assert_contains("1 error");
    }
}

#[test]
fn code_behind_an_unbuildable_feature_makes_a_check_partial() {
    let library = "#![cfg_attr(feature = \"nightly\", feature(never_type))]\n#[cfg(feature = \"nightly\")] pub fn run() -> u8 { true }\n";
    let project = create_project("[features]\nnightly = []", library);
    project.lspctl(CHECK).assert_exit(3).assert_contains("the feature `nightly` is not checked");
}

#[test]
fn project_without_gated_code_is_built_once() {
    let library = "#[cfg(feature = \"std\")] pub fn f() {}\n";
    let mut project =
        create_project("[features]\ndefault = ['std']\nstd = []\nunused = []", library);
    project.run_shell("cargo generate-lockfile");
    log_cargo_calls(&mut project);
    let count_runs = || project.read("../cargo.log").matches("check --keep-going --quiet").count();
    project.lspctl(CHECK).assert_clean();
    assert_eq!(count_runs(), 1);
}

#[test]
fn configured_features_are_followed() {
    let library = "#[cfg(feature = \"extra\")] pub const A: u8 = true;\n";
    let project = create_project("[features]\nextra = []", library);
    project.write_config("[servers.rust]\ninitialization_options.check.otherFeatures = false");
    for (file, config) in [
        (".vscode/settings.json", "{ // JSONC\n\"rust-analyzer.cargo.features\": \"all\" }"),
        ("rust-analyzer.toml", "check.features = ['extra']"),
        (".lspd.toml", "[servers.rust]\ninitialization_options.cargo.features = ['extra']"),
    ] {
        project.lspctl(CHECK).assert_clean();
        project.write(file, config);
        project.lspctl(CHECK).assert_error_at("src/lib.rs:1:").assert_not_contains("occurs with");
        project.run_shell(&format!("rm {file}"));
    }
}

#[test]
fn configured_check_command_is_followed() {
    let mut project = create_project("", "pub fn f() -> u8 {\n    return 1;\n}\n");
    let toolchain = get_servers_dir().join("conda/bin");
    // Cargo prefers the subcommands in its home directory unless `PATH` lists that.
    let path = format!(
        "{}:{}:{}/bin",
        toolchain.display(),
        project.env["PATH"],
        project.env["CARGO_HOME"]
    );
    project.env.insert("PATH".into(), path);
    project.lspctl(CHECK).assert_clean();

    let config =
        "check.command = 'clippy'\ncheck.extraArgs = ['--target-dir=out', '--', '-Dwarnings']";
    project.write("rust-analyzer.toml", config);
    project.lspctl(CHECK).assert_error_at("src/lib.rs:2:5").assert_contains("needless_return");
    assert!(!project.path("out").exists());
}
