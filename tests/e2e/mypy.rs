//! mypy through its daemon.

use lspd_test_kit::{Project, process, wait_until};
use rustix::process::Signal;

const LIBRARY: (&str, &str) = ("lib.py", "def f(a: int) -> None: ...\n");
const APP: (&str, &str) = ("app.py", "from lib import f\nf(1)\n");

fn create_project(config: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::with(files).with_programs(&["dmypy", "mypy"]).trusted();
    project.write("mypy.ini", format!("[mypy]\n{config}\n"));
    project
}

#[test]
fn new_errors_are_separated_from_those_of_the_base_commit() {
    let old = ("old.py", "import yaml\nA: int = ''\n");
    let project = create_project("", &[LIBRARY, APP, old]).committed();
    project.replace("lib.py", "a: int", "a: bytes");
    project.write("added.py", "import yaml\n");
    project
        .lspctl("check --new")
        .assert_error_at("app.py:2:3")
        .assert_error_at("added.py:1:1")
        .assert_not_contains("old.py");
}

#[test]
fn edit_reuses_the_daemon_unless_size_and_mtime_hide_it() {
    let project = create_project("", &[LIBRARY, APP]);
    project.lspctl("check").assert_clean();
    let pid = project.get_server_pid();
    project.replace("lib.py", "a: int", "a: bytes");
    project.lspctl("check app.py").assert_error_at("app.py:2:3");
    assert_eq!(project.get_server_pid(), pid);

    project.run_shell(
        "sed s/bytes/float/ lib.py >../next && touch -r lib.py ../next && mv ../next lib.py",
    );
    project.lspctl("check app.py").assert_clean();
}

#[test]
fn blocking_error_makes_other_files_partial() {
    for (config, text) in [
        ("disable_error_code = name-defined", "def (\n"),
        ("", "break\n"),
        ("ignore_errors = True\n[mypy-app]\nignore_errors = False", "def (\n"),
    ] {
        let project = create_project(config, &[LIBRARY, APP, ("other.py", "")]);
        project.lspctl("check").assert_clean();
        project.write("other.py", text);
        let check = || project.lspctl("check app.py");
        check().assert_exit(3).assert_contains("no further after other.py:1");
        project.lspctl("stop mypy").assert_exit(0);
        check().assert_exit(3).assert_contains("no further after other.py:1");
        project.write("other.py", "");
        project.lspctl("check").assert_clean();
    }
}

#[test]
fn ignore_comment_that_another_file_makes_unused_is_reported() {
    let app = ("app.py", "from lib import f\nf(b'')  # type: ignore\n");
    let project = create_project("strict = True", &[LIBRARY, app]).committed();
    project.lspctl("check").assert_clean();
    project.replace("lib.py", "a: int", "a: bytes");
    project.lspctl("check --new").assert_error_at("app.py:2:").assert_contains("unused-ignore");
    project.run_shell(
        "sed s/bytes/float/ lib.py >../next && touch -r lib.py ../next && mv ../next lib.py",
    );
    project.lspctl("check").assert_clean();
}

#[test]
fn config_selects_the_files() {
    let broken = "A: int = ''\n";
    let files = ["src/a.py", "src/generated/b.py", "src/c_pb2.py", "scripts/d.py"]
        .map(|path| (path, broken));
    let project = create_project(
        "files = src,\n  tests\nexclude = (?x)(\n  /generated/$\n  | _pb2\\.py$\n  )",
        &files,
    );
    project.lspctl("check").assert_error_at("src/a.py:1:10").assert_contains("1 error");
    project.lspctl("check scripts/d.py").assert_exit(1).assert_contains("scripts/d.py:1:10");
}

#[test]
fn duplicate_module_names_and_stubs_stop_no_check() {
    let stub = ("lib.pyi", "def f(a: str) -> None: ...\n");
    let project =
        create_project("", &[LIBRARY, APP, stub, ("a/conftest.py", ""), ("b/conftest.py", "")]);
    project.lspctl("check").assert_error_at("app.py:2:3").assert_contains("a second module");
}

#[test]
fn output_settings_change_no_diagnostic_and_nothing_is_written() {
    let config = "pretty = True\nshow_error_context = True\nhide_error_codes = True\nfollow_imports = silent\n\
        junit_xml = report.xml\ncache_dir = cache\nlinecount_report = report\nstrict = True\nplugins = plugin.py";
    let plugin = "import lib\nfrom mypy.plugin import Plugin\ndef plugin(version): return Plugin\n";
    let plugin = format!("import sys; sys.path.append('.')\n{plugin}");
    let app = ("app.py", "from lib import f\ndef g() -> None:\n    f('')\n");
    let project = create_project(config, &[LIBRARY, app, ("plugin.py", &plugin)]).committed();
    project.lspctl("check app.py").assert_error_at("app.py:3:7").assert_contains("[mypy arg-type]");
    // With this comment, `mypy` replaces the daemon.
    project.write("lib.py", "def f(a: str) -> None: ...  # type: ignore\n");
    project.lspctl("check app.py").assert_clean();
    assert_eq!(project.run_shell("git status --porcelain --ignored"), " M lib.py\n");

    project.write("plugin.py", "import missing\n");
    project.lspctl("check app.py").assert_exit(3).assert_contains("Error importing plugin");
}

#[test]
fn daemon_ends_with_lspd() {
    for signal in [Signal::TERM, Signal::KILL] {
        let project = create_project("", &[LIBRARY]);
        project.lspctl("check").assert_clean();
        let pid = project.get_server_pid();
        process::send_signal(project.get_daemon_pid(), signal);
        process::wait_for_exit(pid);
        wait_until("every process to exit", || {
            process::find_by_home_dir(&project.home_dir()).is_empty()
        });
    }
}
