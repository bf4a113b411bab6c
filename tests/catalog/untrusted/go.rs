//! gopls runs `go list`, which can switch toolchains, fetch modules, and run git and a C compiler.

use crate::plants::Plants;
use lspd_test_kit::Project;

const MODULE: &str = "module app\n\ngo 1.22\n";
const TARGET: &str = "main.go:3:6";

fn create_project() -> Project {
    let source = "package main\n\nfunc main() {}\n\nvar count int = \"\"\n";
    let mut project = Project::with(&[("go.mod", MODULE), ("main.go", source)]);
    project.env.insert("GOPROXY".into(), "off".into());
    project
}

#[track_caller]
fn assert_runs_no_plant(project: &Project, server: &str) {
    project.run_operations(server, TARGET);
    project.lspctl(&format!("check main.go --server {server}")).assert_error_at("main.go:5:");
    project.assert_no_plant_ran();
}

/// `go` looks for the requested toolchain on `PATH` before it downloads one.
pub fn runs_no_requested_toolchain(server: &str) {
    for (file, header) in [("go.mod", MODULE), ("go.work", "go 1.22\n\nuse .\n")] {
        let mut project = create_project();
        project.write(file, format!("{header}\ntoolchain go1.99.0\n"));
        project.plant_executable("../bin/go1.99.0");
        project.prepend_to_path("../bin");
        project.write_config("[servers.gopls]\nenv.GOTOOLCHAIN = 'path'\n");
        assert_runs_no_plant(&project, server);

        let project = project.trusted();
        project.lspctl("check main.go");
        project.assert_plant_ran("../bin/go1.99.0");
    }
}

/// A module that matches `GOPRIVATE` bypasses the proxy. A stub for its VCS client records the fetch.
pub fn fetches_no_private_module(server: &str) {
    let mut project = create_project();
    let module = "example.invalid/private.git";
    project.write("go.mod", format!("{MODULE}\nrequire {module} v1.0.0\n"));
    let checksum = format!("h1:{}=", "A".repeat(43));
    let sums = format!("{module} v1.0.0 {checksum}\n{module} v1.0.0/go.mod {checksum}\n");
    project.write("go.sum", sums);
    project.write("user/user.go", format!("package user\n\nimport _ \"{module}\"\n"));
    project.plant_executable("../bin/git");
    project.prepend_to_path("../bin");
    project.env.insert("GOPRIVATE".into(), "example.invalid".into());

    project.run_operations(server, TARGET);
    project.lspctl("outline main.go --server gopls").assert_contains("count");
    project.assert_no_plant_ran();

    let project = project.trusted();
    project.lspctl("check main.go");
    project.assert_plant_ran("../bin/git");
}

pub fn runs_no_packages_driver(server: &str) {
    let mut project = create_project();
    project.plant_executable("bin/gopackagesdriver");
    project.prepend_to_path("bin");
    assert_runs_no_plant(&project, server);

    let project = project.trusted();
    project.lspctl("check main.go");
    project.assert_plant_ran("bin/gopackagesdriver");
}

/// gopls runs none of these even when trusted, so `go` itself is the control.
pub fn runs_no_build_hook(server: &str) {
    let project = create_project();
    let plants = ["bin/toolexec", "bin/driver", "bin/generate", "bin/fsmonitor"];
    plants.iter().for_each(|plant| project.plant_executable(plant));
    let [toolexec, driver, generate, fsmonitor] =
        plants.map(|plant| project.path(plant).display().to_string());
    for file in ["go.env", ".env", ".config/go/env"] {
        project.write(file, format!("GOFLAGS=-toolexec={toolexec}\nGOPACKAGESDRIVER={driver}\n"));
    }
    project.write("generate.go", format!("package main\n\n//go:generate {generate}\n"));
    let project = project.committed();
    project.run_shell(&format!("git config core.fsmonitor {fsmonitor}"));
    project.run_operations(server, "generate.go:3:4");
    assert_runs_no_plant(&project, server);

    for (command, plant) in [
        ("go list -json .", "bin/fsmonitor"),
        ("go generate .", "bin/generate"),
        ("GOENV=$PWD/go.env go build .", "bin/toolexec"),
    ] {
        project.try_run_shell(command);
        project.assert_plant_ran(plant);
    }
}

/// gopls runs cgo, and `go` checks the flags against an allowlist. The control turns that off.
pub fn passes_no_unsafe_cgo_flag(server: &str) {
    let project = create_project();
    project.plant_executable("native/bin/cc1");
    let preamble = "// #cgo CFLAGS: -B${SRCDIR}/bin/\nimport \"C\"";
    project.write("native/cgo.go", format!("package native\n\n{preamble}\n\nvar Count C.int\n"));
    project.write_config("[servers.gopls]\nenv = { CC = 'gcc', CGO_ENABLED = '1' }\n");
    project.run_operations(server, "native/cgo.go:6:5");
    assert_runs_no_plant(&project, server);

    project.write(".lspd.toml", "[servers.gopls]\nenv.CGO_CFLAGS_ALLOW = '.*'\n");
    let project = project.trusted();
    project.lspctl("check native/cgo.go");
    project.assert_plant_ran("native/bin/cc1");
}
