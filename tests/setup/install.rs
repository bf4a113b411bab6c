//! `install` and `uninstall`: from the real registries, and from archives on a local file server.

use crate::support::*;
use lspd_test_kit::{Project, get_binary_path};
use serde_json::json;
use std::{env, fs, thread};

/// Creates a project with no server installed and with the user's registry settings.
pub fn create_online_project(files: &[(&str, &str)]) -> Project {
    let mut project = Project::with(files).with_programs(&[]);
    let npm = env::split_paths(&env::var_os("PATH").unwrap())
        .map(|dir| dir.join("npm"))
        .find(|it| it.exists());
    project.write_script(
        "../bin/npm",
        &format!(
            "HOME={:?} PATH={:?} exec {:?} \"$@\"",
            env::home_dir().unwrap(),
            env::var("PATH").unwrap(),
            npm.unwrap()
        ),
    );
    let is_registry_variable = |name: &str| {
        ["PIP_", "NPM_", "SSL_", "NODE_EXTRA"].iter().any(|it| name.starts_with(it))
            || name.ends_with("_PROXY")
    };
    project.env.extend(env::vars().filter(|(name, _)| is_registry_variable(&name.to_uppercase())));
    project
        .env
        .entry("PIP_CONFIG_FILE".into())
        .or_insert(env::home_dir().unwrap().join(".config/pip/pip.conf").display().to_string());
    project.with_path_prefix("../bin")
}

#[test]
fn check_with_install_installs_pyright_from_npm() {
    let project = create_online_project(&[BROKEN_PYTHON]);
    project
        .lspctl("check")
        .assert_exit(3)
        .assert_contains("not found on PATH; install with `lspctl install pyright`");

    project
        .lspctl("check --install")
        .assert_error_at("app.py:1:7")
        .assert_contains("installed pyright@1.1.414");
    project.lspctl("install pyright").assert_exit(0).assert_contains("already installed");

    project.lspctl("uninstall pyright").assert_exit(0).assert_contains("pyright: uninstalled");
    assert_eq!(project.get_server_pids(), json!({}));
    project.lspctl("check").assert_exit(3);
}

#[test]
fn typescript_installs_from_npm() {
    let project = create_online_project(&[BROKEN_TYPESCRIPT]);
    project.lspctl("install typescript").assert_exit(0);
    project.lspctl("check").assert_error_at("app.ts:1:14");
}

#[test]
fn ty_installs_from_pypi() {
    let project = create_online_project(&[BROKEN_PYTHON]);
    project.write("pip.py", "raise SystemExit('the project must not shadow pip')\n");
    project.lspctl("install ty").assert_exit(0);
    project.lspctl("check app.py").assert_error_at("app.py:1:7").assert_contains("[ty ");
}

/// The toolchain is a stub that installs an executable at the same path as the real one.
#[test]
fn toolchain_receives_pinned_version_and_install_path() {
    for (id, file, tool, install_path, pin) in [
        ("gopls", "a.go", "go", "$GOBIN/gopls", "install golang.org/x/tools/gopls@v0.20.0"),
        (
            "ruby-lsp",
            "a.rb",
            "gem",
            "env/bin/ruby-lsp",
            "--install-dir env --bindir env/bin ruby-lsp:0.26.10",
        ),
        ("csharp", "a.cs", "dotnet", "bin/csharp-ls", "--tool-path bin csharp-ls --version 0.28.0"),
    ] {
        let project = Project::with(&[(file, "bad\n")])
            .with_programs(&[])
            .with_echo_server("echo-ls")
            .trusted();
        let (echo_server, log) = (project.path("../bin/echo-ls"), project.path("../arguments"));
        project.write_script(
            format!("../bin/{tool}"),
            &format!("echo \"$@\" >{log:?}; /usr/bin/install -D {echo_server:?} {install_path}"),
        );

        project.lspctl(&format!("install {id}")).assert_exit(0);
        assert!(project.read("../arguments").trim().ends_with(pin), "{id}");
        project.lspctl(&format!("check {file}")).assert_error_at(file);
    }
}

struct Release {
    project: Project,
    file_server: FileServer,
}

impl Release {
    fn new() -> Self {
        let project = Project::with(&[("a.my", "bad\n"), ("../site/index", "")]);
        project.write_script("../build/v1/mylang-ls", &build_echo_server_script());
        Self { file_server: FileServer::start(project.path("../site")), project }
    }

    /// Builds the archive `name` with `pack_command` in the parent of `v1`, and pins it in
    /// `daemon.toml`.
    fn publish(&self, name: &str, pack_command: &str, program: &str, settings: &str) {
        let checksum = self.project.run_shell(&format!(
            "cd ../build && out=../site/{name} && {pack_command} && sha256sum $out"
        ));
        self.project.write_config(&format!(
            "{settings}\n[servers.mylang]\ncommand = 'mylang-ls'\nextensions = ['.my']\nruns_project_code = false\n\
             archive = {{ url = '{}/{name}', sha256 = '{}', program = '{program}' }}\n",
            self.file_server.base_url, &checksum[..64]
        ));
    }

    fn publish_tar(&self, settings: &str) {
        self.publish("v1.tar.gz", "tar czf $out v1", "v1/mylang-ls", settings);
    }

    fn count_install_entries(&self) -> usize {
        fs::read_dir(self.project.home_dir().join(".local/share/lspd/servers/mylang"))
            .map_or(0, Iterator::count)
    }
}

#[test]
fn each_archive_format_installs_and_replaces_previous_version() {
    let release = Release::new();
    for (name, pack_command, program) in [
        ("a.tar.gz", "tar czf $out v1", "v1/mylang-ls"),
        ("b.tar.xz", "python3 -m tarfile -c $out v1", "v1/mylang-ls"),
        ("C.ZIP", "python3 -m zipfile -c $out v1", "v1/mylang-ls"),
        ("d.gz", "gzip <v1/mylang-ls >$out", "mylang-ls"),
        ("plain", "cp v1/mylang-ls $out", "mylang-ls"),
    ] {
        release.project.write_script(
            "../build/v1/mylang-ls",
            &format!("export FROM={name}\n{}", build_echo_server_script()),
        );
        release.publish(name, pack_command, program, "");
        release
            .project
            .lspctl("install mylang")
            .assert_exit(0)
            .assert_contains(&format!("installed {name}"));
        assert_eq!(release.project.get_server_inputs("a.my")["env"]["FROM"], name);
        assert_eq!(
            release.count_install_entries(),
            2,
            "expected one version directory and the `current` symlink"
        );
    }
    release.project.lspctl("uninstall mylang").assert_exit(0);
    assert_eq!(release.count_install_entries(), 0);
}

#[test]
fn failed_install_keeps_previous_version() {
    let release = Release::new();
    let project = &release.project;
    release.publish_tar("");
    project.lspctl("install mylang").assert_exit(0);

    release.publish("v2.tar.gz", "tar czf $out v1", "v1/absent", "");
    project.lspctl("install mylang").assert_contains("v2.tar.gz has no v1/absent");
    project.write("../site/v2.tar.gz", "tampered with");
    project.lspctl("install mylang").assert_contains("the SHA-256 of v2.tar.gz is ");
    project.run_shell("rm ../site/v2.tar.gz");
    project.lspctl("install mylang").assert_contains("404");
    release.publish("v3.tar.gz", "ln -s $PWD/v1/mylang-ls link && tar czf $out link", "link", "");
    project.lspctl("install mylang").assert_exit(2).assert_contains("v3.tar.gz has no link");

    project.lspctl("check").assert_error_at("a.my:1:1");
    assert_eq!(release.count_install_entries(), 2);
}

#[test]
fn concurrent_installs_download_once() {
    let release = Release::new();
    release.publish_tar("");
    let project = &release.project;
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| _ = project.lspctl("install mylang").assert_exit(0));
        }
    });
    assert_eq!(release.file_server.get_requested_paths(), ["/v1.tar.gz"]);
    project.lspctl("check").assert_error_at("a.my:1:1");
}

#[test]
fn download_requires_explicit_request_and_permission() {
    let release = Release::new();
    let project = &release.project;
    release.publish_tar("");
    project.lspctl("check").assert_exit(3).assert_contains("install with `lspctl install mylang`");
    project.lspctl("doctor").assert_exit(1);
    project
        .lspctl("install mylang nonesuch")
        .assert_exit(2)
        .assert_contains("there is no server `nonesuch`");
    project
        .lspctl("install rust")
        .assert_exit(2)
        .assert_contains("install it with `rustup component add");
    let mut command = project.command(get_binary_path("lspctl"));
    command.env("LSPD_DISABLE_DOWNLOAD", "1").args(["install", "mylang"]);
    project
        .run(&mut command)
        .assert_exit(2)
        .assert_contains("LSPD_DISABLE_DOWNLOAD forbids downloads");

    release.publish_tar("downloads = false\ninstall_on_demand = true");
    project
        .lspctl("install mylang")
        .assert_exit(2)
        .assert_contains("`downloads = false` forbids downloads");
    project.lspctl("check --install").assert_exit(3).assert_contains("forbids downloads");
    assert!(release.file_server.get_requested_paths().is_empty());

    release.publish_tar("install_on_demand = true");
    project.lspctl("check").assert_error_at("a.my:1:1");
}
