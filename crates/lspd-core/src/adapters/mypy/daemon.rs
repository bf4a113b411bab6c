//! The command lines and private files of one `dmypy` daemon, and of `mypy` where it replaces that.

use super::report::Report;
use crate::{
    blocking::run_blocking,
    process::ChildProcess,
    routing::{LaunchConfig, MypyConfig},
};
use lspd_base::{Error, Result, fs::TrackedFs, text::Text};
use regex::Regex;
use serde_json::Value;
use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};
use tempfile::TempDir;

/// These override the project's config: the output format, and what would write a file.
const FLAGS: [&str; 10] = [
    "--show-absolute-path",
    "--show-column-numbers",
    "--show-error-end",
    "--show-error-codes",
    "--hide-error-context",
    "--no-pretty",
    "--no-color-output",
    "--no-error-summary",
    "--no-install-types",
    "--junit-xml=",
];
/// The settings that enable errors about `type: ignore` comments.
const IGNORE_COMMENT_SETTINGS: &str = r"\bstrict\b|unused.ignore|ignore-without-code";
/// The daemon's output does not say that an error, such as a syntax error, has stopped the check.
/// The error in this file is reported only if none has.
const SENTINEL_NAME: &str = "_lspd_sentinel.py";
const SENTINEL_TEXT: &str =
    "# mypy: ignore-errors=False, enable-error-code=name-defined\nundefined\n";
/// The daemon signals that it listens only by writing its status file.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct Daemon {
    pub launch: Arc<LaunchConfig>,
    config: MypyConfig,
    directory: TempDir,
}

impl Daemon {
    /// It blocks.
    pub fn prepare(launch: Arc<LaunchConfig>) -> Result<Self> {
        let parent = launch.get_scratch_dir();
        let create_directory = || -> io::Result<_> {
            fs::create_dir_all(&parent)?;
            let directory = tempfile::Builder::new().prefix("daemon").tempdir_in(&parent)?;
            fs::write(directory.path().join(SENTINEL_NAME), SENTINEL_TEXT).map(|()| directory)
        };
        let directory = create_directory().map_err(|error| Error::from_io(&parent, &error))?;
        let config =
            MypyConfig::read(&mut TrackedFs::default(), &launch.root.dir).unwrap_or_default();
        Ok(Self { launch, config, directory })
    }

    pub fn build_args(&self) -> Vec<String> {
        let args = [&self.build_status_arg(), "daemon", "--", "--local-partial-types"];
        args.map(str::to_owned).into_iter().chain(self.build_flags()).collect()
    }

    /// Whether the daemon's result would be unreliable, given these changed `files`. It loses the
    /// errors about `type: ignore` comments in a file that has not changed, and a global
    /// `ignore_errors` hides the sentinel's error. It blocks.
    pub fn needs_batch_run<'a>(&self, mut files: impl Iterator<Item = &'a PathBuf>) -> bool {
        let settings = Regex::new(IGNORE_COMMENT_SETTINGS).expect("the pattern is valid");
        let has_ignore_comment = |file: &PathBuf| {
            Text::read(file).is_ok_and(|text| {
                let mut comments = text.as_str().split("type:").skip(1);
                comments.any(|comment| comment.trim_start().starts_with("ignore"))
            })
        };
        let checks_comments = (self.launch.spec.args.iter().chain([&self.config.text]))
            .any(|text| settings.is_match(text));
        self.config.list_keys().any(|key| key == "ignore_errors")
            || checks_comments && files.any(has_ignore_comment)
    }

    pub async fn wait_until_listening(&self) {
        while self.read_socket_path().is_none() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Whether the config may name `file` as a plugin, which the daemon loads only once.
    pub fn is_plugin(&self, file: &Path) -> bool {
        self.config.get_list("plugins").any(|plugin| {
            let plugin = plugin.split(':').next().unwrap_or_default().trim_start_matches("./");
            let module = PathBuf::from(plugin.replace('.', "/"));
            let paths = [plugin.into(), module.with_extension("py"), module.join("__init__.py")];
            paths.iter().any(|path: &PathBuf| file.ends_with(path))
        })
    }

    /// `program` is `dmypy`. With `is_batch`, the `mypy` beside it runs, with its incremental cache.
    pub async fn check<'a>(
        &self,
        program: &Path,
        is_batch: bool,
        files: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<Report> {
        let (launch, sentinel) = (self.launch.clone(), self.directory.path().join(SENTINEL_NAME));
        let (program, args) = match is_batch {
            true => (program.with_file_name("mypy"), self.build_flags()),
            false => (program.to_owned(), vec![self.build_status_arg(), "check".into()]),
        };
        let mut command = launch.build_command(&program);
        command.args(args).arg("--").arg(&sentinel);
        command.args(files.map(|file| file.strip_prefix(&launch.root.dir).unwrap_or(file)));
        let to_error =
            |error| Error::Unavailable(format!("{} could not be run: {error}", program.display()));
        let output = ChildProcess::run(&mut command).await.map_err(to_error)?;
        run_blocking(move || Report::parse(&launch, &output, (!is_batch).then_some(&sentinel)))
            .await
    }

    fn build_flags(&self) -> Vec<String> {
        let directory = self.directory.path().display();
        let mut flags = vec![format!("--cache-dir={directory}/cache")];
        let reports = self.config.list_keys().filter(|key| key.ends_with("_report"));
        flags.extend(reports.map(|key| format!("--{}={directory}/{key}", key.replace('_', "-"))));
        if self.config.get_text("python_executable").is_none() {
            let python = self.launch.get_variable("python");
            flags.extend(python.map(|python| format!("--python-executable={python}")));
        }
        // The daemon rejects `silent`, which only hides the errors of files that no one requests.
        if self.config.get_text("follow_imports") == Some("silent") {
            flags.push("--follow-imports=normal".into());
        }
        flags.into_iter().chain(self.launch.get_args()).chain(FLAGS.map(str::to_owned)).collect()
    }

    fn get_status_path(&self) -> PathBuf {
        self.directory.path().join("status.json")
    }

    fn build_status_arg(&self) -> String {
        format!("--status-file={}", self.get_status_path().display())
    }

    fn read_socket_path(&self) -> Option<PathBuf> {
        let status: Value = serde_json::from_slice(&fs::read(self.get_status_path()).ok()?).ok()?;
        status["connection_name"].as_str().map(PathBuf::from)
    }
}

/// A daemon that is stopped by a signal leaves its socket's temporary directory.
impl Drop for Daemon {
    fn drop(&mut self) {
        if let Some(socket) = self.read_socket_path() {
            _ = fs::remove_file(&socket).and_then(|()| fs::remove_dir(socket.with_file_name("")));
        }
    }
}
