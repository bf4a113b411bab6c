//! Where clangd's compile flags come from, and what its index holds after they change.

use crate::support::*;
use lspd_test_kit::Project;
use serde_json::json;

/// The error is at line 2 with `-DFIRST`, and at line 4 with `-DSECOND`.
const MAIN: (&str, &str) =
    ("src/main.c", "#if FIRST\nint one = x;\n#elif SECOND\nint two = x;\n#endif\nint three;\n");

fn write_database(project: &Project, dir: &str, flags: &str, files: &[&str]) {
    let build_entry = |file| json!({ "directory": project.root, "file": file, "command": format!("cc {flags} -c {file}") });
    let entries: Vec<_> = files.iter().map(build_entry).collect();
    project.write(format!("{dir}/compile_commands.json"), json!(entries).to_string());
}

#[test]
fn each_new_database_of_higher_priority_takes_effect() {
    let project = Project::with(&[MAIN]).committed();
    project.lspctl("check").assert_exit(3).assert_contains("no compilation database");
    // The watcher skips a directory with this file.
    project.write("builddir/CACHEDIR.TAG", "");
    let dirs = "cmake-build-debug out/build/x64 out/Default builddir builddir build/release build/debug build";
    for (index, dir) in dirs.split(' ').enumerate() {
        let (flag, line) = [("-DFIRST", 2), ("-DSECOND", 4)][index % 2];
        write_database(&project, dir, flag, &[MAIN.0]);
        project.lspctl("check").assert_error_at(&format!("src/main.c:{line}:"));
    }
    project.get_single_server();
}

#[test]
fn build_directory_marks_the_root() {
    let project = Project::with(&[("a/cmake-build-debug/compile_commands.json", "[]")]).committed();
    assert_eq!(project.get_routes("a/src/main.c"), ["clangd:a"]);
    assert_eq!(project.get_routes("b/main.c"), ["clangd:"]);
}

#[test]
fn config_selects_the_database_with_and_without_trust() {
    let project = Project::with(&[MAIN]);
    write_database(&project, "build", "-DSECOND", &[MAIN.0]);
    write_database(&project, "../elsewhere", "-DFIRST", &[MAIN.0]);
    project.write(".clangd", "CompileFlags:\n  CompilationDatabase: ../elsewhere\n");
    project.lspctl("check").assert_error_at("src/main.c:2:");

    write_database(&project, "../elsewhere", "-Wp,-DFIRST", &[MAIN.0]);
    project.lspctl("check").assert_exit(3).assert_contains("the compile flag `-Wp,-DFIRST`");
    let project = project.trusted();
    project.lspctl("check").assert_error_at("src/main.c:2:");

    project.replace(".clangd", "../elsewhere", "absent");
    project.lspctl("check").assert_exit(3).assert_contains(".clangd names \"absent\"");
    project.replace(".clangd", "absent", "Ancestors");
    project.lspctl("check").assert_error_at("src/main.c:4:");
    project.write(".clangd", "If: {PathMatch: a/.*}\nCompileFlags: {CompilationDatabase: a}\n");
    project.lspctl("check").assert_contains("partial").assert_contains("under `If`");
}

#[test]
fn nested_config_does_not_hide_an_ignored_one() {
    let project = Project::with(&[
        MAIN,
        (".clangd", "CompileFlags: {Add: -DFIRST}"),
        ("src/.clangd", "Hover: {ShowAKA: No}"),
    ])
    .committed();
    project.lspctl("check").assert_exit(3).assert_contains("runs without `.clangd`");
    project.trusted().lspctl("check").assert_error_at("src/main.c:2:");
}

#[test]
fn answers_from_guessed_flags_are_partial() {
    let project = Project::with(&[
        ("CMakeLists.txt", ""),
        ("api/sum.h", "int sum(void);\n"),
        ("main.c", "#include \"sum.h\"\nint main(void) { return sum(); }\n"),
        ("other.c", "int  count = undefined;\n"),
    ]);
    project
        .lspctl("check main.c")
        .assert_exit(3)
        .assert_contains("a header is not found")
        .assert_contains("run `cmake -B build")
        .assert_not_contains("error:");
    project.lspctl("check other.c").assert_exit(1).assert_contains("partial");
    project.lspctl("references other.c:count").assert_exit(3).assert_contains("guesses");
    project.lspctl("rename other.c:count total --write").assert_contains("nothing was written");
    project.lspctl("outline other.c --server clangd").assert_exit(0);
    project.lspctl("format other.c").assert_exit(0).assert_contains("+int count");

    write_database(&project, "build", "-Iapi", &["main.c"]);
    project.lspctl("check main.c api/sum.h").assert_clean();
    project.lspctl("check").assert_contains("partial").assert_contains(
        "flags of other.c, since there is no entry in build/compile_commands.json",
    );
    write_database(&project, "build", "-Iapi", &["main.c", "./other.c"]);
    project.lspctl("check").assert_error_at("other.c:1:");
}

/// Each step changes which function the closed files call, in a running or a stopped daemon.
#[test]
fn search_covers_closed_files_after_their_inputs_change() {
    // The callers do not contain the names, so only the index can find them.
    let source = "#include \"sub/outer.h\"\nstatic int run(void) { return CALLEE(); }\n";
    let header = "#include \"inner.h\"\nint zero(void);\nint one(void);\n#if HEADER ^ FLAG ^ FORCED\n\
                  #define CALLEE one\n#else\n#define CALLEE zero\n#endif\n";
    let project = Project::with(&[
        ("lib.c", "int zero(void) { return 0; }\nint one(void) { return 1; }\n"),
        ("sub/outer.h", header),
        ("a.c", source),
        ("z.c", source),
    ]);
    let write_input = |index: usize, value: usize| match index {
        0 => project.write("sub/inner.h", format!("#define HEADER {value}\n")),
        1 => project.write("forced.h", format!("#define FORCED {value}\n")),
        _ => {
            let flags = format!("-include forced.h -DFLAG={value}");
            write_database(&project, ".", &flags, &["lib.c", "a.c", "z.c"])
        }
    };
    let (mut values, mut rng) = ([0; 3], fastrand::Rng::with_seed(1));
    (0..3).for_each(|index| write_input(index, 0));
    for step in 0..13 {
        let called = values.iter().sum::<usize>() % 2;
        for (index, name) in ["zero", "one"].iter().enumerate() {
            let output = project.lspctl(&format!("references lib.c:{name}"));
            output.assert_contains("lib.c:");
            for file in ["a.c:", "z.c:"] {
                let is_listed = output.stdout.contains(file);
                assert_eq!(is_listed, index == called, "step {step}, {name}, {file}\n{output}");
            }
        }
        let index = step % 3;
        if rng.usize(..3) == 0 {
            project.lspctl("stop").assert_exit(0);
        }
        values[index] ^= 1;
        write_input(index, values[index]);
        if rng.bool() {
            project.lspctl("check lib.c").assert_clean();
        }
    }
}

#[test]
fn only_a_search_after_a_header_change_restarts_the_server() {
    let project = Project::with(&[
        ("compile_flags.txt", ""),
        ("a.h", "int one(void);\n"),
        ("a.c", "#include \"a.h\"\nint one(void) { return 1; }\n"),
    ]);
    project.lspctl("check").assert_clean();
    let pid = project.get_server_pid();
    project.replace("a.c", "1", "2");
    project.lspctl("references a.c:one").assert_exit(0);
    project.write("a.h", "int one(void);\nint two(void);\n");
    project.lspctl("check").assert_clean();
    assert_eq!(project.get_server_pid(), pid);
    project.lspctl("references a.c:one").assert_exit(0);
    assert_ne!(project.get_server_pid(), pid);
}
