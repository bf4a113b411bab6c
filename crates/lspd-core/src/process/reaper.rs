//! A small process that kills the daemon's children after the daemon exits, even on SIGKILL.
//!
//! It reads the daemon's tree id prefix and then process group ids from a pipe, whose EOF means that
//! the daemon has exited. `PR_SET_PDEATHSIG` is not enough: it misses grandchildren, and fires when
//! the spawning *thread* exits.

use super::{table::ProcessInfo, tree};
use parking_lot::Mutex;
use rustix::process::Signal;
use std::{
    collections::HashSet,
    io::{
        BufRead, Write, {self},
    },
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

static REAPER: Mutex<Option<Reaper>> = Mutex::new(None);

struct Reaper {
    command: Command,
    child: Child,
    /// `SOCKET_ID.PID.`, the prefix of the tree id of each of the daemon's children.
    id_prefix: String,
    tree_count: u64,
    groups: HashSet<u32>,
}

/// Starts `command`, which must call [`run`]. No other live daemon may have the same `socket_id`.
pub fn start(mut command: Command, socket_id: &str) -> io::Result<()> {
    // In its own group, so that a signal for the daemon's group spares it.
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let (child, id_prefix) = (command.spawn()?, format!("{socket_id}.{}.", std::process::id()));
    let reaper = Reaper { command, child, id_prefix, tree_count: 0, groups: HashSet::new() };
    REAPER.lock().insert(reaper).send_state();
    Ok(())
}

/// Restarts the reaper if it was killed.
pub fn restart_if_exited() {
    if let Some(reaper) = REAPER.lock().as_mut()
        && reaper.child.try_wait().is_ok_and(|status| status.is_some())
        && let Ok(child) = reaper.command.spawn()
    {
        reaper.child = child;
        reaper.send_state();
    }
}

/// Waits until the reaper has killed the remaining processes and exited.
pub fn finish() {
    if let Some(mut reaper) = REAPER.lock().take() {
        _ = reaper.child.wait();
    }
}

pub fn run(input: impl BufRead) {
    let mut lines = input.lines().map_while(Result::ok);
    let Some(id_prefix) = lines.next() else { return };
    let Some(socket_prefix) = id_prefix.find('.').map(|dot| &id_prefix[..=dot]) else { return };
    let has_prefix = |process: &ProcessInfo, prefix: &str| {
        process.tree_id.as_ref().is_some_and(|id| id.starts_with(prefix))
    };
    // An earlier daemon may have been killed together with its reaper.
    tree::kill_all(|process| {
        has_prefix(process, socket_prefix) && !has_prefix(process, &id_prefix)
    });
    let mut groups = HashSet::new();
    for line in lines {
        match line.parse::<i64>() {
            Ok(group @ 1..) => groups.insert(group as u32),
            Ok(group) => groups.remove(&(-group as u32)),
            Err(_) => false,
        };
    }
    tree::kill_all(|process| groups.contains(&process.group_id) || has_prefix(process, &id_prefix));
    groups.into_iter().for_each(|group| tree::signal_group(group, Signal::KILL));
}

/// Returns the tree id for a process that is about to be spawned.
pub fn allocate_tree_id() -> String {
    restart_if_exited();
    let mut reaper = REAPER.lock();
    let Some(reaper) = reaper.as_mut() else { return std::process::id().to_string() };
    reaper.tree_count += 1;
    format!("{}{}", reaper.id_prefix, reaper.tree_count)
}

pub fn register_group(group: u32) {
    if let Some(reaper) = REAPER.lock().as_mut() {
        reaper.groups.insert(group);
        reaper.send_lines(&format!("{group}\n"));
    }
}

pub fn unregister_group(group: u32) {
    if let Some(reaper) = REAPER.lock().as_mut() {
        reaper.groups.remove(&group);
        reaper.send_lines(&format!("-{group}\n"));
    }
}

impl Reaper {
    fn send_state(&mut self) {
        let groups: String = self.groups.iter().map(|group| format!("{group}\n")).collect();
        self.send_lines(&format!("{}\n{groups}", self.id_prefix));
    }

    fn send_lines(&mut self, lines: &str) {
        if let Some(pipe) = &mut self.child.stdin {
            _ = pipe.write_all(lines.as_bytes());
        }
    }
}
