//! `lspctl status`, `reload` and `stop`.

use super::{
    context::CommandContext,
    request::{CustomCommand, render_response, run_request},
};
use crate::{
    client::{Client, ConnectionError, parse_response},
    install::fetch_includes,
    render::{ExitStatus, Output},
};
use anyhow::Result;
use lspd_api::{Reload, Status, Stop};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::{io, os::fd::OwnedFd};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";
const WATCH_INTERVAL: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

impl CustomCommand for Status {
    fn run(self, context: &mut CommandContext) -> Result<ExitStatus> {
        context.client.autostart = false;
        if !self.watch {
            return run_request(self, context);
        }
        // Continues across daemon restarts, until stdout is closed.
        loop {
            if context.output.is_terminal && !context.output.is_json {
                context.output.write_raw_line(CLEAR_SCREEN);
            }
            if let Err(error) = run_request(Self::default(), context) {
                context.report_error(&error);
            }
            context.output.flush();
            let stdout = io::stdout();
            if poll(&mut [PollFd::new(&stdout, PollFlags::empty())], Some(&WATCH_INTERVAL)) == Ok(1)
            {
                return Ok(ExitStatus::Success);
            }
        }
    }
}

impl CustomCommand for Reload {
    fn run(self, context: &mut CommandContext) -> Result<ExitStatus> {
        let fetch_result = fetch_includes();
        let status = run_request(self, context)?;
        fetch_result?;
        Ok(status)
    }
}

impl CustomCommand for Stop {
    fn run(self, context: &mut CommandContext) -> Result<ExitStatus> {
        stop_and_wait(&mut context.client, &mut context.output, &self)
    }
}

/// Returns once the stopped processes have exited.
pub fn stop_and_wait(
    client: &mut Client,
    output: &mut Output,
    request: &Stop,
) -> Result<ExitStatus> {
    use ConnectionError::{Disconnected, NoDaemon};
    (client.autostart, client.retry_on_disconnect) = (false, false);
    // Under systemd the socket's peer is systemd itself, so request the pid from the daemon.
    let pid = match client.call(&Status::default()) {
        Err(error) if matches!(error.downcast_ref(), Some(NoDaemon | Disconnected)) => {
            output.write_note("no daemon is running");
            return Ok(ExitStatus::Success);
        }
        result => parse_response::<Status>(&result?)?.pid,
    };
    let pidfd = open_pidfd(pid).filter(|_| request.server.is_none());
    let status = render_response::<Stop>(&client.call(request)?, output)?;
    if let Some(pidfd) = pidfd {
        let mut poll_fds = [PollFd::new(&pidfd, PollFlags::IN)];
        while poll(&mut poll_fds, None) == Err(rustix::io::Errno::INTR) {}
    }
    Ok(status)
}

/// Returns a descriptor that becomes readable when process `pid` exits.
#[cfg(target_os = "linux")]
fn open_pidfd(pid: u32) -> Option<OwnedFd> {
    use rustix::process::{Pid, PidfdFlags, pidfd_open};
    pidfd_open(Pid::from_raw(pid as i32)?, PidfdFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
fn open_pidfd(_: u32) -> Option<OwnedFd> {
    None
}
