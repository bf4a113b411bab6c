//! What the daemon's debug log records about each request.

use lspd_test_kit::Project;
use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    thread::sleep,
    time::{Duration, Instant},
};

const POLL_INTERVAL: Duration = Duration::from_micros(200);
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);

/// The daemon logs at the debug level until this is dropped.
pub struct DaemonLog<'p> {
    project: &'p Project,
    file: File,
}

pub struct LoggedRequest {
    pub verification_ms: f64,
    /// The number of requests that the daemon sent to language servers.
    pub request_count: usize,
}

fn set_log_level(project: &Project, level: &str) {
    project.write_config(&format!("log_level = \"{level}\"\n"));
    project.lspctl("reload").assert_exit(0);
}

impl<'p> DaemonLog<'p> {
    pub fn enable(project: &'p Project) -> Self {
        set_log_level(project, "debug");
        let entries = fs::read_dir(project.home_dir().join(".local/state/lspd/logs")).unwrap();
        let newest_path = entries.map(|entry| entry.unwrap().path()).max().unwrap();
        let mut file = File::open(newest_path).unwrap();
        file.seek(SeekFrom::End(0)).unwrap();
        Self { project, file }
    }

    /// Waits until the daemon's writer thread has logged the end of the next `method` request.
    pub fn read_request(&mut self, method: &str) -> LoggedRequest {
        let (span, mut text, start_time) =
            (format!("method=\"{method}\""), String::new(), Instant::now());
        while !text.lines().any(|line| line.contains(&span) && line.contains("finished")) {
            assert!(
                start_time.elapsed() < WRITE_TIMEOUT,
                "the log has no end of `{method}`: {text}"
            );
            sleep(POLL_INTERVAL);
            self.file.read_to_string(&mut text).unwrap();
        }
        let lines = text.lines().filter(|line| line.contains(&span));
        let parse_duration =
            |line: &str| line.split_once("verification_us=")?.1.parse::<f64>().ok();
        LoggedRequest {
            verification_ms: lines
                .clone()
                .filter_map(parse_duration)
                .fold(0.0, |sum, it| sum + it / 1000.0),
            request_count: lines
                .filter(|line| line.contains("lsp_method") && line.contains("\"miss\""))
                .count(),
        }
    }
}

impl Drop for DaemonLog<'_> {
    fn drop(&mut self) {
        set_log_level(self.project, "info");
    }
}
