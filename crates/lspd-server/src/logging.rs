//! The log: one file per day, written by a background thread. It contains no source text and no
//! environment values.

use lspd_base::dirs;
use lspd_config::{Config, LogLevel};
use std::{
    fs::{self, DirBuilder, File},
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
    sync::OnceLock,
};
use tracing::Level;
use tracing_appender::{
    non_blocking::{NonBlockingBuilder, WorkerGuard},
    rolling::{RollingFileAppender, Rotation},
};
use tracing_subscriber::{Registry, filter::Targets, fmt, prelude::*, reload};

const MAX_LOG_FILES: usize = 7;
/// A file that reaches this size is truncated to its newer half.
const MAX_FILE_BYTES: u64 = 4 << 20;
const SIZE_CHECK_INTERVAL_BYTES: usize = 64 << 10;
/// Further lines are dropped until the writer thread catches up.
const MAX_QUEUED_LINES: usize = 4096;

static FILTER_HANDLE: OnceLock<reload::Handle<Targets, Registry>> = OnceLock::new();

struct LogWriter {
    /// `None` if the log directory is not writable.
    appender: Option<RollingFileAppender>,
    copies_to_stderr: bool,
    bytes_until_size_check: usize,
}

/// Installs the global subscriber. Dropping the guard flushes the queued lines. A log that cannot
/// be written never stops the daemon.
pub fn init(copy_to_stderr: bool) -> WorkerGuard {
    _ = DirBuilder::new().recursive(true).mode(0o700).create(dirs::get_log_dir());
    let appender = RollingFileAppender::builder()
        .rotation(Rotation::DAILY)
        .max_log_files(MAX_LOG_FILES)
        .filename_prefix("lspd")
        .filename_suffix("log")
        .build(dirs::get_log_dir())
        .ok();
    let copies_to_stderr = copy_to_stderr || appender.is_none();
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_QUEUED_LINES)
        .finish(LogWriter { appender, copies_to_stderr, bytes_until_size_check: 0 });
    let (filter, handle) = reload::Layer::new(build_filter(read_level().unwrap_or_default()));
    _ = FILTER_HANDLE.set(handle);
    let format = fmt::layer().with_writer(writer).with_target(false).log_internal_errors(false);
    tracing_subscriber::registry().with(filter).with(format).init();
    // Only the location: a panic message may quote source text.
    std::panic::set_hook(Box::new(|panic| {
        let location = panic.location().map(ToString::to_string).unwrap_or_default();
        tracing::error!("panic at {location}");
    }));
    guard
}

/// Applies the config's `log_level`. An invalid config leaves the level unchanged.
pub async fn reload_level() {
    let level = tokio::task::spawn_blocking(read_level).await.ok().flatten();
    if let Some((handle, level)) = FILTER_HANDLE.get().zip(level) {
        _ = handle.reload(build_filter(level));
    }
}

fn read_level() -> Option<LogLevel> {
    Config::load().ok().map(|config| config.log_level)
}

/// Enables only the `lspd_*` crates, because a dependency's events may contain source text.
fn build_filter(level: LogLevel) -> Targets {
    let level = match level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
        LogLevel::Trace => Level::TRACE,
    };
    Targets::new().with_target("lspd_", level)
}

impl Write for LogWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.copies_to_stderr {
            _ = io::stderr().write_all(line);
        }
        let Some(appender) = &mut self.appender else { return Ok(line.len()) };
        if self.bytes_until_size_check < line.len() {
            self.bytes_until_size_check = SIZE_CHECK_INTERVAL_BYTES;
            for file in fs::read_dir(dirs::get_log_dir())?.flatten() {
                _ = truncate_if_oversized(&file.path());
            }
        }
        self.bytes_until_size_check = self.bytes_until_size_check.saturating_sub(line.len());
        appender.write_all(line).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.appender.as_mut().map_or(Ok(()), Write::flush)
    }
}

/// Rewrites the file in place, because the appender has it open.
fn truncate_if_oversized(path: &Path) -> io::Result<()> {
    let (mut file, mut tail) = (File::open(path)?, Vec::new());
    let size = file.metadata()?.len();
    if size + SIZE_CHECK_INTERVAL_BYTES as u64 <= MAX_FILE_BYTES {
        return Ok(());
    }
    file.seek(SeekFrom::Start(size - MAX_FILE_BYTES / 2))?;
    file.read_to_end(&mut tail)?;
    fs::write(path, tail.splitn(2, |byte| *byte == b'\n').last().unwrap_or_default())
}
