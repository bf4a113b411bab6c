//! clangd passes a project's compile flags to the clang driver, which can run programs.

use crate::plants::Plants;
use lspd_test_kit::{Project, get_servers_dir};
use serde_json::json;

const TOOL: &str = "bin/offload-arch";

/// The error at `main.c:2` depends on `-DENABLED`, so it shows that the flags were read.
fn create_project() -> Project {
    let project = Project::with(&[("main.c", "#ifdef ENABLED\nint count = undefined;\n#endif\n")]);
    project.plant_executable(TOOL);
    project
}

fn write_database(project: &Project, path: &str, command: &str) {
    let command = format!("{command} -DENABLED -c main.c");
    let entry = json!({ "directory": project.root, "file": "main.c", "command": command });
    project.write(path, json!([entry]).to_string());
}

/// Flags that make the driver run `TOOL` to detect the GPU.
fn build_offload_flags(project: &Project) -> Vec<String> {
    let tool = format!("--amdgpu-arch-tool={}", project.path(TOOL).display());
    vec!["--target=amdgcn-amd-amdhsa".into(), "-mcpu=native".into(), tool]
}

/// `is_partial` is whether the restrictions drop a setting that can affect parsing.
#[track_caller]
fn assert_runs_no_plant(project: &Project, server: &str, is_partial: bool) {
    project.run_operations(server, "main.c:2:5");
    let output = project.lspctl(&format!("check main.c --server {server}"));
    if is_partial {
        output.assert_exit(1).assert_contains("main.c:2:13: error: ");
        output.assert_contains("partial").assert_contains("lspctl trust");
    } else {
        output.assert_error_at("main.c:2:");
    }
    project.assert_no_plant_ran();
}

pub fn runs_no_offload_tool(server: &str) {
    // The only source whose compile command has no dropped flag.
    const DRIVER_CONFIG_INDEX: usize = 6;
    let sources: [fn(&Project, &[String]); 8] = [
        |project, flags| {
            write_database(project, "compile_commands.json", &format!("cc {}", flags.join(" ")));
        },
        |project, _| {
            let tool = project.path(TOOL);
            let command = format!("cc -xhip --offload-arch=native --amdgpu-arch-tool={tool:?}");
            write_database(project, "build/compile_commands.json", &command);
        },
        |project, flags| project.write("compile_flags.txt", flags.join("\n") + "\n-DENABLED"),
        |project, flags| project.write(".clangd", format!("CompileFlags:\n  Add: {flags:?}\n")),
        |project, flags| {
            project.write("flags.txt", flags.join(" "));
            write_database(project, "compile_commands.json", "cc @flags.txt");
        },
        |project, flags| {
            project.write("flags.cfg", flags.join(" "));
            let command = format!("cc --config={}", project.path("flags.cfg").display());
            write_database(project, "compile_commands.json", &command);
        },
        // The driver reads a default config file from its own directory.
        |project, flags| {
            project.write("bin/clang.cfg", flags.join(" "));
            let driver = project.path("bin/clang").display().to_string();
            write_database(project, "compile_commands.json", &driver);
        },
        // The user's `args` replace those of the catalog.
        |project, flags| {
            project.write_config("[servers.clangd]\nargs = ['--log=error']\n");
            write_database(project, "compile_commands.json", &format!("cc {}", flags.join(" ")));
        },
    ];
    for (index, write_flags) in sources.iter().enumerate() {
        println!("flag source {index}");
        let project = create_project();
        project.write("compile_flags.txt", "-DENABLED");
        write_flags(&project, &build_offload_flags(&project));
        assert_runs_no_plant(&project, server, index != DRIVER_CONFIG_INDEX);

        let project = project.trusted();
        project.lspctl("check main.c");
        project.assert_plant_ran(TOOL);
    }
}

/// An output path can be any file of the user, such as a shell's startup file.
pub fn writes_no_output_file(server: &str) {
    let project = create_project();
    let [database, log] = ["database", "log"].map(|name| project.get_marker_path(name));
    let command = format!("cc -MJ {database:?} -Xclang -diagnostic-log-file -Xclang {log:?}");
    write_database(&project, "compile_commands.json", &command);
    assert_runs_no_plant(&project, server, true);

    let project = project.trusted();
    project.lspctl("check main.c");
    ["database", "log"].iter().for_each(|name| project.assert_plant_ran(name));
}

/// clangd loads no plugin even when trusted, so the dynamic loader is the control.
pub fn loads_no_compiler_plugin(server: &str) {
    let project = create_project();
    let marker = project.get_marker_path("plugin");
    let constructor =
        format!("__attribute__((constructor)) void run() {{ creat({marker:?}, 0600); }}");
    project.write("../plugin.c", format!("#include <fcntl.h>\n{constructor}\n"));
    project.run_shell("cc -shared -fPIC ../plugin.c -o plugin.so");
    let plugin = project.path("plugin.so").display().to_string();
    let command = format!(
        "cc -fplugin={plugin} -fpass-plugin={plugin} -Xclang -load -Xclang {plugin} -mllvm -load={plugin}"
    );
    write_database(&project, "compile_commands.json", &command);
    assert_runs_no_plant(&project, server, true);

    project.run_shell(&format!("LD_PRELOAD={plugin} env true"));
    project.assert_plant_ran("plugin");
}

/// The user's `--query-driver` matches every compiler, and must still skip an untrusted project's.
pub fn queries_no_driver(server: &str) {
    let project = create_project();
    project.plant_executable("bin/gcc");
    write_database(&project, "compile_commands.json", project.path("bin/gcc").to_str().unwrap());
    project.write_config("[servers.clangd]\nargs = ['--query-driver=/**']\n");
    assert_runs_no_plant(&project, server, false);

    let project = project.trusted();
    project.lspctl("check main.c");
    project.assert_plant_ran("bin/gcc");
}

/// clangd takes only warning flags from `ExtraArgs`, so `clang-tidy` is the control.
pub fn applies_no_clang_tidy_arguments(server: &str) {
    let project = create_project();
    let flags = build_offload_flags(&project);
    project.write(".clang-tidy", format!("Checks: 'bugprone-*'\nExtraArgs: {flags:?}\n"));
    project.write("compile_flags.txt", "-DENABLED");
    assert_runs_no_plant(&project, server, false);

    project.try_run_shell(&format!("{:?} main.c", get_servers_dir().join("conda/bin/clang-tidy")));
    project.assert_plant_ran(TOOL);
}
