//! Child processes, each in a process group that ends with it.

use super::{
    reaper,
    tree::{ProcessTree, TREE_ID_VARIABLE},
};
use lspd_config::variables;
use parking_lot::Mutex;
use rustix::process::Signal;
use std::{
    collections::VecDeque,
    io,
    process::{Output, Stdio},
    sync::Arc,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
};

/// systemd's variables for the daemon, which its children must not inherit.
const SERVICE_VARIABLES: [&str; 6] = [
    "NOTIFY_SOCKET",
    "LISTEN_FDS",
    "LISTEN_PID",
    "LISTEN_FDNAMES",
    "WATCHDOG_USEC",
    "WATCHDOG_PID",
];
const MAX_LINE_COUNT: usize = 200;
const MAX_LINE_BYTES: u64 = 1000;

/// Dropping it kills its process group.
pub struct ChildProcess {
    pub child: Child,
    pub process_tree: ProcessTree,
}

impl ChildProcess {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        SERVICE_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        variables::remove_forwarded(command.as_std_mut());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let id = reaper::allocate_tree_id();
        let child = command.env(TREE_ID_VARIABLE, &id).process_group(0).spawn()?;
        let leader = child.id().expect("a child that was not waited for has a pid");
        reaper::register_group(leader);
        Ok(Self { child, process_tree: ProcessTree { leader, id } })
    }

    /// Writes `input` to its stdin, and collects its stdout and stderr.
    pub async fn collect_output(mut self, input: &[u8]) -> io::Result<Output> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let (mut stdin_pipe, mut stdout_pipe, mut stderr_pipe) = self.take_pipes();
        let write_input = async move { _ = stdin_pipe.write_all(input).await };
        let ((), read, _) = tokio::join!(
            write_input,
            stdout_pipe.read_to_end(&mut stdout),
            stderr_pipe.read_to_end(&mut stderr)
        );
        read?;
        Ok(Output { status: self.child.wait().await?, stdout, stderr })
    }

    /// Runs `command` to its end, with no input.
    pub async fn run(command: &mut Command) -> io::Result<Output> {
        Self::spawn(command)?.collect_output(&[]).await
    }

    pub fn take_pipes(&mut self) -> (ChildStdin, ChildStdout, ChildStderr) {
        let child = &mut self.child;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.expect("the pipes are taken once");
        (stdin, stdout, stderr)
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        self.process_tree.signal_group(Signal::KILL);
        reaper::unregister_group(self.process_tree.leader);
    }
}

/// The last lines of a server's stderr. They stay in memory, since they may quote source text.
#[derive(Clone, Default)]
pub struct StderrTail(Arc<Mutex<VecDeque<String>>>);

impl StderrTail {
    /// Reads `stderr` to its end, so that a server never blocks on a full pipe.
    pub fn capture(&self, stderr: impl AsyncRead + Send + Unpin + 'static) -> JoinHandle<()> {
        let lines = self.0.clone();
        lines.lock().clear();
        tokio::spawn(async move {
            let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
            while let Ok(1..) =
                (&mut stderr).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await
            {
                let mut lines = lines.lock();
                if lines.len() == MAX_LINE_COUNT {
                    lines.pop_front();
                }
                lines.push_back(String::from_utf8_lossy(&line).trim_end().to_owned());
                line.clear();
            }
        })
    }

    pub fn get_last_lines(&self, count: usize) -> Vec<String> {
        let lines = self.0.lock();
        lines.iter().skip(lines.len().saturating_sub(count)).cloned().collect()
    }
}
