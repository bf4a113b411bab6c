//! Daemon status, the server catalog, routing and `doctor` reports.

use super::{
    ExitStatus, Output, Render, RenderItem,
    output::{BOLD, GREEN, RED, YELLOW, escape_control_characters, format_variant, truncate_chars},
};
use anstyle::Style;
use bytesize::ByteSize;
use lspd_api::{
    Catalog, DaemonStatus, DoctorReport, Health, Problem, RoutedServer, Routing, ServerName,
    ServerPhase, ServerStatus, Stopped,
};
use lspd_base::{dirs, format::pluralize};
use std::{path::Path, time::Duration};

const PLAIN: Style = Style::new();
const MAX_STOPS: usize = 5;

impl Render for DaemonStatus {
    fn render(&self, output: &mut Output) {
        let (uptime, sessions) =
            (format_duration(self.uptime_seconds), pluralize(self.sessions, "session"));
        output.write_line(&format!(
            "lspd {}, pid {}, up {uptime}, {sessions}",
            self.version, self.pid
        ));
        match self.servers.is_empty() {
            true => output.write_raw_line("no servers are running"),
            false => {
                let header = [
                    "SERVER",
                    "ROOT",
                    "STATE",
                    "PID",
                    "MEMORY",
                    "UPTIME",
                    "REQUESTS",
                    "LAST ERROR OR STOP",
                ];
                output.write_table(
                    &header,
                    &self.servers.iter().map(build_status_row).collect::<Vec<_>>(),
                );
            }
        }
        for server in self.servers.iter().filter(|it| {
            !it.checkouts.iter().any(|checkout| it.root.starts_with(checkout))
                || it.checkouts.len() > 1
        }) {
            let checkouts = Vec::from_iter(server.checkouts.iter().map(|it| abbreviate_home(it)));
            if let Some(pid) = server.pid.filter(|_| !checkouts.is_empty()) {
                output.write_line(&format!(
                    "{} (pid {pid}) serves {}",
                    server.id,
                    checkouts.join(", ")
                ));
            }
        }
        for stop in self.stopped.iter().take(MAX_STOPS) {
            let (root, ago) = (abbreviate_home(&stop.root), format_duration(stop.seconds_ago));
            output
                .write_line(&format!("{} for {root} stopped {ago} ago: {}", stop.id, stop.reason));
        }
        self.notes.iter().for_each(|note| output.write_note(note));
    }
}

fn build_status_row(server: &ServerStatus) -> Vec<(Style, String)> {
    let style = match server.state {
        ServerPhase::Ready => GREEN,
        ServerPhase::Broken => RED,
        _ => YELLOW,
    };
    let if_running = |text: String| (PLAIN, server.pid.map_or("-".into(), |_| text));
    // Prefer an error to the stop reason that it caused, but not to a later stop reason.
    let is_latest =
        |error: &&String| server.last_stop.as_ref().is_none_or(|stop| error.contains(stop));
    let error =
        server.last_error.as_ref().filter(is_latest).or(server.last_stop.as_ref()).map(|error| {
            let cause = error.trim_start_matches(&format!("language server `{}` ", server.id));
            truncate_chars(&cause.replace("; its stderr ends:\n", ": ").replace('\n', " "), 70)
        });
    vec![
        (BOLD, server.id.clone()),
        (PLAIN, abbreviate_home(&server.root)),
        (style, format_variant(&server.state)),
        if_running(server.pid.unwrap_or(0).to_string()),
        if_running(format!("{:.0}", ByteSize(server.memory_bytes))),
        if_running(format_duration(server.uptime_seconds)),
        (PLAIN, server.requests.to_string()),
        (PLAIN, error.unwrap_or("-".into())),
    ]
}

/// Formats a duration with its two largest units.
fn format_duration(seconds: u64) -> String {
    let formatted = humantime::format_duration(Duration::from_secs(seconds)).to_string();
    formatted.split(' ').take(2).collect::<Vec<_>>().join(" ")
}

fn abbreviate_home(path: &Path) -> String {
    path.strip_prefix(dirs::get_home_dir())
        .map_or(path.to_owned(), |relative| Path::new("~").join(relative))
        .display()
        .to_string()
}

impl Render for Catalog {
    fn render(&self, output: &mut Output) {
        let rows = self.items.iter().map(|entry| {
            let (state, command) = match (&entry.path, &entry.install_hint) {
                (Some(path), _) => ((GREEN, "yes"), abbreviate_home(path)),
                _ if entry.available => ((YELLOW, "if trusted"), entry.command.clone()),
                (None, Some(hint)) => {
                    ((RED, "no"), format!("{}; install with `{hint}`", entry.command))
                }
                (None, None) => ((RED, "no"), entry.command.clone()),
            };
            let languages: Vec<_> = entry
                .languages
                .iter()
                .filter(|id| !id.ends_with("react"))
                .map(String::as_str)
                .collect();
            vec![
                (BOLD, entry.id.clone()),
                (PLAIN, languages.join(" ")),
                (state.0, state.1.into()),
                (PLAIN, command),
            ]
        });
        output.write_table(
            &["SERVER", "LANGUAGES", "AVAILABLE", "COMMAND"],
            &rows.collect::<Vec<_>>(),
        );
        self.notes.iter().for_each(|note| output.write_note(note));
    }
}

impl Render for Routing {
    fn render(&self, output: &mut Output) {
        output.write_line(&format!("language: {}", self.language.as_deref().unwrap_or("unknown")));
        for RoutedServer { id, root, program, why, origins } in &self.servers {
            match program {
                Some(program) => {
                    output.write_line(&format!("{id}: root {} ({why})", abbreviate_home(root)));
                    output.write_line(&format!("  runs {}", abbreviate_home(program)));
                }
                None => {
                    output.write_line(&format!("{id}: root {}, but {why}", abbreviate_home(root)))
                }
            }
            for (key, origin) in origins {
                output.write_line(&format!("  {key} from {}", abbreviate_home(origin.as_ref())));
            }
        }
        self.passed_over
            .iter()
            .for_each(|server| output.write_line(&format!("not {}: {}", server.id, server.why)));
        self.notes.iter().for_each(|note| output.write_note(note));
    }

    fn get_exit_status(&self) -> ExitStatus {
        if self.servers.is_empty() { ExitStatus::Negative } else { ExitStatus::Success }
    }
}

impl Render for DoctorReport {
    fn render(&self, output: &mut Output) {
        for server in &self.items {
            let style = match server.health {
                Health::Ready => GREEN,
                Health::Optional => PLAIN,
                _ => RED,
            };
            let roots_text = match server.roots {
                1 => abbreviate_home(&server.root),
                roots => format!("{roots} roots"),
            };
            let program_text =
                server.program.as_ref().map(|program| format!(" ({})", abbreviate_home(program)));
            let (languages, files) = (server.languages.join(", "), pluralize(server.files, "file"));
            let subject = escape_control_characters(&format!(
                "{languages}: {files} in {roots_text}: {}",
                server.id
            ));
            let health = output.apply_style(style, &format_variant(&server.health));
            output.write_raw_line(&format!(
                "{subject} is {health}{}",
                escape_control_characters(&program_text.unwrap_or_default())
            ));
            server.problems.iter().for_each(|problem| render_problem(output, "  ", problem));
        }
        self.problems.iter().for_each(|problem| render_problem(output, "", problem));
        if self.items.is_empty() && self.notes.is_empty() {
            output.write_note("no file in this directory has a known language server");
        }
        self.notes.iter().for_each(|note| output.write_note(note));
    }

    fn get_exit_status(&self) -> ExitStatus {
        let required = self.items.iter().filter(|server| server.health != Health::Optional);
        match required.flat_map(|server| &server.problems).chain(&self.problems).next() {
            Some(_) => ExitStatus::Negative,
            None => ExitStatus::Success,
        }
    }
}

fn render_problem(output: &mut Output, indent: &str, problem: &Problem) {
    problem.problem.lines().for_each(|line| output.write_line(&format!("{indent}{line}")));
    problem
        .command
        .iter()
        .for_each(|command| output.write_line(&format!("{indent}fix: {command}")));
}

impl RenderItem for ServerName {
    const EMPTY_MESSAGE: &str = "no server was started";

    fn render(&self, output: &mut Output) {
        output.write_line(&format!("{} is ready for {}", self.id, abbreviate_home(&self.root)));
    }
}

impl Render for Stopped {
    fn render(&self, output: &mut Output) {
        self.servers.iter().for_each(|server| {
            output.write_line(&format!(
                "stopped {} for {}",
                server.id,
                abbreviate_home(&server.root)
            ))
        });
        self.notes.iter().for_each(|note| output.write_note(note));
    }
}
