//! Runs one server process from spawn to exit.

use super::{
    exit_reason::{ExitReason, Failure},
    slot::Slot,
    watchdog,
};
use crate::{
    adapters::create_adapter,
    blocking::run_blocking,
    instance::{self, ServerAdapter, ServerInstance, WatchSet},
    lsp::{self, Client, protocol::Shutdown},
    process::ChildProcess,
    routing::toolchain,
    watch::WatcherRegistry,
};
use gen_lsp_types::ExitNotification;
use lspd_base::{Error, fs::fingerprint};
use lspd_config::catalog::PORT_PLACEHOLDER;
use rustix::process::Signal;
use std::{os::unix::process::ExitStatusExt, path::Path, sync::Arc, time::Duration};
use tokio::{task::JoinHandle, time::timeout};

/// How long to wait for a process that should be exiting.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
const QUOTED_STDERR_LINES: usize = 10;

struct ServerProcess {
    process: ChildProcess,
    client: Arc<Client>,
    stderr_task: JoinHandle<()>,
}

/// Tries each of the launch's programs until one starts, and returns when it has exited.
pub async fn run_server(slot: &Slot, watchers: &WatcherRegistry) -> ExitReason {
    let launch = slot.launch.clone();
    run_blocking(move || launch.mark_directories_used()).await;
    let mut failures = Vec::new();
    for program in &slot.launch.programs {
        match run_program(slot, watchers, program, &failures).await {
            ExitReason::FailedToStart(cause) => failures.push(cause),
            exit_reason => return exit_reason,
        }
    }
    ExitReason::FailedToStart(failures.into_iter().next().unwrap_or_default())
}

async fn run_program(
    slot: &Slot,
    watchers: &WatcherRegistry,
    program: &Path,
    failures: &[Failure],
) -> ExitReason {
    let startup_timeout = slot.launch.spec.startup_timeout;
    // The root is scanned while the process starts, unless toolchain preparation needs the scan
    // first.
    let watch_set_future = build_watch_set(slot, watchers);
    tokio::pin!(watch_set_future);
    let prebuilt_watch_set = match toolchain::needs_preparation(&slot.launch.spec) {
        true => tokio::select! {
            watch_set = &mut watch_set_future => Some(watch_set),
            () = slot.wait_for_stop_request() => return ExitReason::Stopped,
        },
        false => None,
    };
    let adapter = create_adapter(&slot.launch.spec);
    let mut running = match spawn(slot, program, adapter.clone()).await {
        Ok(running) => running,
        Err(error) => {
            return ExitReason::FailedToStart(
                format!("could not be run: {}: {error}", program.display()).into(),
            );
        }
    };
    let client = running.client.clone();
    let start = async {
        let watch_set = match prebuilt_watch_set {
            Some(watch_set) => watch_set,
            None => watch_set_future.await,
        }?;
        adapter.wait_until_listening().await;
        let capabilities = instance::initialize(&client, &slot.launch).await?;
        let failures = failures.iter().map(Failure::to_string).collect();
        Ok(ServerInstance::new(
            slot.launch.clone(),
            client.clone(),
            adapter,
            capabilities,
            watch_set,
            failures,
        ))
    };
    let started: Result<Arc<ServerInstance>, Option<String>> = tokio::select! {
        started = timeout(startup_timeout, start) => match started {
            Ok(Ok(server)) => Ok(server),
            Ok(Err(Error::Crashed(_))) => Err(None),
            Ok(Err(error)) => Err(Some(format!("failed to start: {error}"))),
            Err(_) => Err(Some(format!("did not answer `initialize` within {}", humantime::format_duration(startup_timeout)))),
        },
        _ = running.process.child.wait() => Err(None),
        () = slot.wait_for_stop_request() => {
            running.kill().await;
            return ExitReason::Stopped;
        }
    };
    let server = match started {
        Ok(server) => server,
        Err(cause) => {
            let failure = running.diagnose_failure(slot, cause, " at start").await;
            return if failure.was_killed {
                ExitReason::Crashed(failure)
            } else {
                ExitReason::FailedToStart(failure)
            };
        }
    };
    slot.set_running(server.clone());
    let exit_reason = tokio::select! {
        _ = running.process.child.wait() => Err(None),
        _ = client.wait_until_closed() => Err(None),
        cause = watchdog::wait_until_hung(&client, &running.process.process_tree) => Err(Some(cause)),
        reason = server.wait_until_outdated() => Ok(ExitReason::Outdated(reason)),
        () = slot.wait_for_stop_request() => Ok(ExitReason::Stopped),
    };
    slot.set_stopping();
    match exit_reason {
        Ok(exit_reason) => {
            running.shut_down(slot.launch.spec.shutdown_timeout).await;
            exit_reason
        }
        Err(cause) => ExitReason::Crashed(running.diagnose_failure(slot, cause, "").await),
    }
}

async fn build_watch_set(slot: &Slot, watchers: &WatcherRegistry) -> Result<WatchSet, Error> {
    let (launch, scan_start) = (slot.launch.clone(), fingerprint::now());
    let watch_set = WatchSet::new(watchers, &launch).await;
    let scope = watch_set.subscription.scope.clone();
    let prepared = toolchain::prepare_launch(launch, scope, scan_start).await;
    prepared.map_err(|error| Error::Unavailable(error.to_string()))?;
    Ok(watch_set)
}

async fn spawn(
    slot: &Slot,
    program: &Path,
    adapter: Arc<dyn ServerAdapter>,
) -> std::io::Result<ServerProcess> {
    let launch = &slot.launch;
    let address = launch.spec.get_endpoint().map_err(std::io::Error::other)?;
    let address = address.map(lsp::socket::reserve_address).transpose()?;
    let daemon_args =
        adapter.prepare_daemon(launch).await.transpose().map_err(std::io::Error::other)?;
    let speaks_protocol = daemon_args.is_none();
    let mut command = launch.build_command(program);
    for arg in daemon_args.unwrap_or_else(|| launch.get_args()) {
        command.arg(address.map_or(arg.clone(), |address| {
            arg.replace(PORT_PLACEHOLDER, &address.port().to_string())
        }));
    }
    let mut process = ChildProcess::spawn(&mut command)?;
    let (stdin, stdout, stderr) = process.take_pipes();
    let stderr_task = slot.stderr.capture(stderr);
    let client = match address {
        _ if !speaks_protocol => {
            let (reader, writer) = tokio::io::split(lsp::null_server::open_stream(stdout));
            instance::connect_client(launch, adapter, reader, writer)
        }
        Some(address) => {
            let (reader, writer) =
                tokio::io::split(lsp::socket::open_stream(address, stdin, stdout));
            instance::connect_client(launch, adapter, reader, writer)
        }
        None => instance::connect_client(launch, adapter, stdout, stdin),
    };
    slot.record_spawn(process.process_tree.clone(), program);
    Ok(ServerProcess { process, client, stderr_task })
}

impl ServerProcess {
    /// Sends `shutdown` and `exit`, then SIGTERM to its group, then SIGKILL to its process tree.
    async fn shut_down(mut self, shutdown_timeout: Duration) {
        if timeout(shutdown_timeout, self.client.request::<Shutdown>(&())).await.is_ok() {
            self.client.notify::<ExitNotification>(&());
            _ = timeout(shutdown_timeout, self.process.child.wait()).await;
        }
        self.process.process_tree.signal_group(Signal::TERM);
        _ = timeout(EXIT_TIMEOUT, self.process.child.wait()).await;
        self.kill().await;
    }

    async fn kill(&mut self) {
        self.client.close("was stopped");
        self.process.process_tree.clone().kill().await;
        self.kill_group().await;
    }

    async fn kill_group(&mut self) {
        self.process.process_tree.signal_group(Signal::KILL);
        _ = timeout(EXIT_TIMEOUT, self.process.child.wait()).await;
    }

    /// Kills the remaining processes of a failed server, and describes the failure. Without
    /// `cause`, the exit status is used. `stage` is appended to the verb.
    async fn diagnose_failure(
        mut self,
        slot: &Slot,
        cause: Option<String>,
        stage: &str,
    ) -> Failure {
        let mut was_killed = false;
        let cause = match cause {
            Some(cause) => cause,
            // Its pipes close just before its exit status is available.
            None => match timeout(EXIT_TIMEOUT, self.process.child.wait()).await {
                Ok(Ok(status)) => {
                    was_killed = [Signal::KILL, Signal::TERM]
                        .iter()
                        .any(|signal| status.signal() == Some(signal.as_raw()));
                    format!("exited{stage} ({status})")
                }
                _ => format!("{}{stage}", self.client.wait_until_closed().await),
            },
        };
        self.client.close(&cause);
        // The next start need not wait for the search for orphaned processes.
        tokio::spawn(self.process.process_tree.clone().kill());
        self.kill_group().await;
        _ = timeout(EXIT_TIMEOUT, self.stderr_task).await;
        Failure {
            summary: cause,
            was_killed,
            stderr: slot.stderr.get_last_lines(QUOTED_STDERR_LINES).join("\n"),
        }
    }
}
