//! Startup, the accept loop, signal handling and shutdown.

use crate::{connection, daemon::Daemon, listener::Listener, logging, methods};
use anyhow::{Context, Result, bail};
use lspd_base::dirs;
use lspd_core::reaper;
use rustix::process::{Resource, Rlimit, Signal};
use sd_notify::NotifyState;
use std::{fs::File, process::Command, sync::Arc, time::Duration};
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
    time::timeout,
};

/// How long in-flight requests may run after shutdown begins.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(3);

pub fn run(detach: bool) -> Result<()> {
    if detach {
        _ = rustix::process::setsid();
    }
    // The usual soft limit of 1,024 descriptors is below the limit on connections.
    let file_limit = rustix::process::getrlimit(Resource::Nofile);
    let soft_limit =
        file_limit.current.max(Some(file_limit.maximum.unwrap_or(u64::MAX).min(16_384)));
    _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current: soft_limit, ..file_limit });
    // Single-threaded: a request takes microseconds of CPU time, less than waking another thread.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(16)
        .build()?;
    let result = runtime.block_on(serve(detach));
    runtime.shutdown_timeout(DRAIN_TIMEOUT);
    reaper::finish();
    result
}

async fn serve(detach: bool) -> Result<()> {
    let (mut terminate_signal, mut interrupt_signal) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (mut reload_signal, mut rebind_signal) =
        (signal(SignalKind::hangup())?, signal(SignalKind::from_raw(Signal::URG.as_raw()))?);
    let mut listener = match Listener::open()? {
        Some(listener) => listener,
        None if detach => return Ok(()),
        None => bail!("a daemon already serves {}", dirs::get_socket_path().display()),
    };
    let mut reaper_command = Command::new(std::env::current_exe()?);
    reaper_command.arg("--reap");
    reaper::start(reaper_command, &listener.lock.get_identity()?)
        .context("cannot start the reaper")?;
    let _log_guard = logging::init(!detach);
    lspd_core::recover_interrupted_writes();
    let daemon = Daemon::new(detach);
    tracing::info!("lspd {} is listening on {:?}", lspd_api::VERSION, listener.lock.path);
    if detach {
        // `lspctl` treats end of file on this stderr as the readiness signal.
        rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?;
    }
    _ = sd_notify::notify(&[NotifyState::Ready]);
    tokio::spawn(ping_watchdog());

    let (mut connections, mut stopping) = (JoinSet::new(), daemon.is_stopping.subscribe());
    // A separate task, so that a panic in it does not stop the daemon.
    let mut maintenance = tokio::spawn(run_maintenance_when_due(daemon.clone()));
    loop {
        tokio::select! {
            accepted = listener.socket.accept() => match accepted {
                Ok((stream, _)) => {
                    let count = connections.len();
                    connections.spawn(connection::serve(daemon.clone(), methods::dispatch, stream, count));
                }
                // Out of file descriptors: retrying immediately would busy-loop.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            },
            Some(_) = connections.join_next() => {}
            _ = &mut maintenance => {
                maintenance = tokio::spawn(run_maintenance_when_due(daemon.clone()));
                if !listener.repair() {
                    break;
                }
            }
            _ = rebind_signal.recv() => {
                if !listener.repair() {
                    break;
                }
            }
            _ = reload_signal.recv() => drop(tokio::spawn(reload_config(daemon.clone()))),
            _ = terminate_signal.recv() => break,
            _ = interrupt_signal.recv() => break,
            _ = stopping.changed() => break,
        }
    }
    _ = sd_notify::notify(&[NotifyState::Stopping]);
    tracing::info!("stopping");
    let _lock = listener.close();
    daemon.is_stopping.send_replace(true);
    _ = timeout(DRAIN_TIMEOUT, async { while connections.join_next().await.is_some() {} }).await;
    connections.shutdown().await;
    daemon.engine.stop_all().await;
    Ok(())
}

async fn run_maintenance_when_due(daemon: Arc<Daemon>) {
    daemon.engine.wait_for_maintenance().await;
    daemon.sessions.remove_expired();
    daemon.engine.run_maintenance().await;
}

async fn reload_config(daemon: Arc<Daemon>) {
    logging::reload_level().await;
    match daemon.engine.reload().await {
        Ok(_) => tracing::info!("reloaded the config"),
        Err(_) => tracing::warn!("the config is invalid; `lspctl reload` shows the error"),
    }
}

async fn ping_watchdog() -> Option<()> {
    let mut ticks = tokio::time::interval(sd_notify::watchdog_enabled()? / 2);
    loop {
        ticks.tick().await;
        _ = sd_notify::notify(&[NotifyState::Watchdog]);
    }
}
