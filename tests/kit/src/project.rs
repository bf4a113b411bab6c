use crate::{
    Connection, Output, get_binary_path, get_real_home_dir, get_repo_path, get_servers_dir,
};
use serde_json::{Value, json};
use std::{
    collections::BTreeMap,
    env, fs,
    io::Write,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};
use tempfile::TempDir;

/// A temporary project directory. Its daemon starts with the first command and stops on drop.
pub struct Project {
    pub root: PathBuf,
    /// The environment of every command.
    pub env: BTreeMap<String, String>,
    temp_dir: TempDir,
}

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let temp_dir = tempfile::Builder::new().prefix("lspd").tempdir().unwrap();
        let base = fs::canonicalize(temp_dir.path()).unwrap();
        let cargo_home =
            env::var_os("CARGO_HOME").map_or(get_real_home_dir().join(".cargo"), PathBuf::from);
        let env = [
            ("HOME", base.join("home")),
            ("LSPD_SOCKET", base.join("run/lspd.sock")),
            ("PATH", format!("{}:/usr/bin:/bin", get_servers_dir().join("bin").display()).into()),
            ("CARGO_HOME", cargo_home),
            ("GOCACHE", get_servers_dir().join("go-cache")),
        ];
        let env = env
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value.display().to_string()))
            .collect();
        let project = Self { root: base.join("project"), env, temp_dir };
        for dir in [&project.root, &project.home_dir()] {
            fs::create_dir(dir).unwrap();
        }
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    pub fn trusted(self) -> Self {
        self.lspctl("trust").assert_exit(0);
        self
    }

    /// Initializes a git repository with one commit.
    pub fn committed(self) -> Self {
        self.run_shell("git init --quiet --initial-branch main");
        self.commit();
        self
    }

    pub fn commit(&self) {
        self.run_shell("git add --all && git -c user.name=test -c user.email=test@example.com commit --quiet -m test");
    }

    /// Adds a linked worktree at `HEAD`.
    pub fn add_worktree(&self, directory: &str) {
        self.run_shell(&format!("git worktree add --quiet --detach '{directory}'"));
    }

    /// Restricts `PATH` to the toolchains and `programs`.
    pub fn with_programs(mut self, programs: &[&str]) -> Self {
        let bin = tempfile::tempdir_in(self.temp_dir.path()).unwrap().keep();
        for name in
            ["node", "python3", "git", "cargo", "rustc", "rustfmt", "go"].iter().chain(programs)
        {
            symlink(get_servers_dir().join("bin").join(name), bin.join(name)).unwrap();
        }
        self.env.insert("PATH".into(), bin.display().to_string());
        self
    }

    /// Writes the user's `daemon.toml`.
    pub fn write_config(&self, toml: &str) {
        self.write(self.home_dir().join(".config/lspd/daemon.toml"), toml);
    }

    /// Builds the `[servers.ID]` table of the scripted server, which handles `.fake` files.
    /// `scripted_server.py` lists the values for `faults`.
    pub fn build_scripted_config(id: &str, faults: &str) -> String {
        let script = get_repo_path("tests/kit/scripted_server.py").display().to_string();
        let args: Vec<_> = [script.as_str()].into_iter().chain(faults.split_whitespace()).collect();
        format!(
            "[servers.{id}]\ncommand = 'python3'\nargs = {args:?}\nextensions = ['.fake']\nruns_project_code = false\n"
        )
    }

    pub fn home_dir(&self) -> PathBuf {
        self.env["HOME"].clone().into()
    }

    /// Removes what a stopped daemon stored for the next one, such as baselines.
    pub fn remove_lspd_cache(&self) {
        self.run_shell("rm -rf ~/.cache/lspd");
    }

    pub fn socket_path(&self) -> PathBuf {
        self.env["LSPD_SOCKET"].clone().into()
    }

    /// Resolves `path` against the root, as do the methods below. A leading `..` refers to the
    /// temporary directory that contains the root.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        match path.as_ref().strip_prefix("..") {
            Ok(sibling) => self.root.with_file_name(sibling),
            Err(_) => self.root.join(path),
        }
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes an executable shell script.
    pub fn write_script(&self, path: impl AsRef<Path>, script: &str) {
        self.write(&path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "`{old}` is not in {path}");
        self.write(path, text.replacen(old, new, 1));
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(&self.env).current_dir(&self.root).stdin(Stdio::null());
        command
    }

    /// Runs `lspctl` with whitespace-separated `arguments`.
    pub fn lspctl(&self, arguments: &str) -> Output {
        self.run(self.command(get_binary_path("lspctl")).args(arguments.split_whitespace()))
    }

    /// Runs `lspctl` in `directory`.
    pub fn lspctl_in(&self, directory: &str, arguments: &str) -> Output {
        let mut command = self.command(get_binary_path("lspctl"));
        self.run(command.current_dir(self.path(directory)).args(arguments.split_whitespace()))
    }

    /// Runs `lspctl` with `input` piped in.
    pub fn pipe_to_lspctl(&self, arguments: &str, input: &str) -> Output {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        self.run(
            self.command(get_binary_path("lspctl"))
                .args(arguments.split_whitespace())
                .stdin(file.reopen().unwrap()),
        )
    }

    /// Runs a shell script with `lspctl` on `PATH`, without checking its exit code.
    pub fn try_run_shell(&self, script: &str) -> Output {
        let path = format!(
            "{}:{}:/usr/bin:/bin",
            get_binary_path("lspctl").parent().unwrap().display(),
            self.env["PATH"]
        );
        self.run(self.command("/bin/sh").env("PATH", path).args(["-c", script]))
    }

    #[track_caller]
    pub fn run_shell(&self, script: &str) -> String {
        self.try_run_shell(script).assert_exit(0).stdout.clone()
    }

    pub fn run(&self, command: &mut Command) -> Output {
        let output = command.output().unwrap();
        let decode = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let path_placeholders = [
            (self.root.clone(), "$ROOT"),
            (self.path("../"), "$SCRATCH/"),
            (get_servers_dir(), "$SERVERS"),
        ];
        Output {
            exit_code: output.status.code().unwrap_or(-1),
            stdout: decode(&output.stdout),
            stderr: decode(&output.stderr),
            path_placeholders: path_placeholders
                .into_iter()
                .map(|(path, name)| (path.display().to_string(), name))
                .collect(),
        }
    }

    /// Connects to the daemon, starting it if necessary.
    pub fn connect(&self) -> Connection {
        if !self.socket_path().exists() {
            self.lspctl("reload");
        }
        Connection::open(&self.socket_path(), json!({ "cwd": self.root, "env": self.env }))
    }

    pub fn get_status(&self) -> Value {
        self.lspctl("status --json").assert_exit(0).json()
    }

    pub fn get_daemon_pid(&self) -> u32 {
        self.get_status()["pid"].as_u64().unwrap() as u32
    }

    /// Asserts that there is exactly one server, and returns its status.
    #[track_caller]
    pub fn get_single_server(&self) -> Value {
        let status = self.get_status();
        assert_eq!(status["servers"].as_array().unwrap().len(), 1, "{status:#}");
        status["servers"][0].clone()
    }

    #[track_caller]
    pub fn get_server_pid(&self) -> u32 {
        self.get_single_server()["pid"].as_u64().unwrap() as u32
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        _ = self.command(get_binary_path("lspctl")).current_dir("/").arg("stop").output();
    }
}
