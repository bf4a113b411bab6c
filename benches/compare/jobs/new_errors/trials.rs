//! Times lspd on each edit. Every edit changes one file of the base commit, and is then reverted.

use super::{
    Subject,
    edits::{CALLER_COUNTS, classify_change, count_calling_files, edit_return_statement},
};
use crate::{jobs::LONG_IDLE_PERIOD, machine::Sandbox, timings::measure_ms};
use fastrand::Rng;
use lspd_test_kit::{
    differential::{Tree, switch_tree},
    oracle::{CheckError, parse_errors},
    published::Edit,
};
use serde_json::{Value, json};
use std::{
    collections::BTreeSet,
    fmt,
    thread::sleep,
    time::{Duration, Instant},
};

/// Above half of pyright's time for all of Django, which is a target.
pub const TIMEOUT_SECONDS: u64 = 90;
const HOOK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Case {
    ColdBodyEdit,
    RealChange,
    ChangedSignature,
}

/// The errors of a fresh answer, or the reason why there is none.
pub type Errors = Result<BTreeSet<CheckError>, &'static str>;

pub struct Trial {
    pub case: Case,
    pub kind: &'static str,
    pub path: String,
    pub files: Tree,
    pub time_ms: f64,
    pub errors: Errors,
    /// The time of the cold `check FILE`, or else of the batch checker.
    pub reference_ms: f64,
    /// The answer of the cold `check FILE`.
    pub file_errors: Option<BTreeSet<CheckError>>,
    /// Infinite if the hook showed no broken caller, and `None` if there is none.
    pub first_error_ms: Option<f64>,
    /// The `path:line:column` of that caller.
    pub first_error: Option<String>,
    pub is_wrong: bool,
}

impl Trial {
    pub fn get_failure(&self) -> Option<&'static str> {
        self.is_wrong.then_some("wrong").or(self.errors.as_ref().err().copied())
    }

    /// A failed trial counts as infinitely slow, so that it cannot improve a median.
    pub fn get_valid_time(&self, time_ms: f64) -> f64 {
        self.get_failure().map_or(time_ms, |_| f64::INFINITY)
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { case, kind, path, time_ms, reference_ms, .. } = self;
        let error_count = self.errors.as_ref().map_or(0, BTreeSet::len);
        let hook = self.first_error_ms.map_or(String::new(), |ms| format!("; hook {ms:.0} ms"));
        write!(
            formatter,
            "{case:?}, {kind} in {path}: {time_ms:.0} ms against {reference_ms:.0}{hook}; {error_count} new; {}",
            self.get_failure().unwrap_or("correct")
        )
    }
}

pub struct TrialRunner<'a> {
    subject: &'a Subject,
    sandbox: &'a Sandbox,
    base: &'a Tree,
    rng: Rng,
    /// No two trials edit the same file, so that their edits can be combined for verification.
    trials: Vec<Trial>,
}

impl<'a> TrialRunner<'a> {
    pub fn new(subject: &'a Subject, sandbox: &'a Sandbox, base: &'a Tree) -> Self {
        Self { subject, sandbox, base, rng: Rng::with_seed(1), trials: Vec::new() }
    }

    pub fn run(mut self) -> Vec<Trial> {
        for (kind, template) in self.subject.body_edits {
            self.run_cold_body_edit(kind, template);
        }
        self.run_real_changes();
        if !self.subject.body_edits.is_empty() {
            self.run_changed_signatures();
        }
        self.sandbox.lspctl("stop");
        self.trials
    }

    fn run_cold_body_edit(&mut self, kind: &'static str, template: &str) {
        let sources = self.base.iter().filter(|(path, _)| self.is_editable(path));
        let mut lines: Vec<_> = sources
            .flat_map(|(path, text)| (0..text.lines().count()).map(move |index| (path, index)))
            .collect();
        self.rng.shuffle(&mut lines);
        let edit_line = |(path, index): (&'a String, usize)| {
            Some((path, edit_return_statement(&self.base[path], index, template)?))
        };
        let (path, text) = lines.into_iter().find_map(edit_line).unwrap();
        self.sandbox.write(path, text);
        self.stop_daemon();
        let (reference_ms, file_errors) = measure_ms(|| self.run_check(path));
        let file_errors = file_errors.unwrap_or_else(|reason| panic!("`check {path}`: {reason}"));
        self.stop_daemon();
        let trial = self.finish_trial(Case::ColdBodyEdit, kind, path, Instant::now());
        (trial.reference_ms, trial.file_errors) = (reference_ms, Some(file_errors));
    }

    fn run_real_changes(&mut self) {
        let (_, release) = self.subject.releases.read_releases().swap_remove(0);
        let mut changes: Vec<_> = release
            .iter()
            .filter(|(path, text)| self.is_editable(path) && self.base.get(*path) != Some(text))
            .collect();
        self.rng.shuffle(&mut changes);
        for (path, text) in changes.into_iter().take(self.subject.max_real_change_count) {
            self.warm_up(path);
            self.sandbox.write(path, &**text);
            let kind = classify_change(self.base.get(path).map(AsRef::as_ref), text);
            self.finish_trial(Case::RealChange, kind, path, Instant::now());
        }
    }

    fn run_changed_signatures(&mut self) {
        let mut functions = self.subject.package.list_functions(self.sandbox);
        self.rng.shuffle(&mut functions);
        self.run_hook(json!({ "hook_event_name": "SessionStart" }));
        for (kind, caller_counts) in CALLER_COUNTS {
            let is_suitable = |(path, index, name): &&(String, usize, String)| {
                self.is_editable(path)
                    && !self.base[path].lines().nth(*index).unwrap().starts_with(' ')
                    && functions.iter().filter(|(.., other)| other == name).count() == 1
                    && caller_counts.contains(&count_calling_files(self.base, path, name))
            };
            let Some(function) = functions.iter().find(is_suitable) else { continue };
            self.warm_up(&function.0);
            let package = &self.subject.package;
            let path = package.edit_function(self.sandbox, Edit::NewParameter, function.clone());
            let start_time = Instant::now();
            let hook_result = self.wait_for_broken_caller(&path, start_time);
            let trial = self.finish_trial(Case::ChangedSignature, kind, &path, start_time);
            let may_have_caller = trial
                .errors
                .as_ref()
                .map_or(true, |errors| errors.iter().any(|it| it.path != path));
            (trial.first_error_ms, trial.first_error) = hook_result.unzip();
            trial.first_error_ms =
                trial.first_error_ms.or(may_have_caller.then_some(f64::INFINITY));
        }
    }

    /// Calls the hook until it shows an error outside `path`. Returns the time and the location.
    fn wait_for_broken_caller(&self, path: &str, start_time: Instant) -> Option<(f64, String)> {
        let mut is_checking = false;
        while start_time.elapsed().as_secs() < TIMEOUT_SECONDS {
            let tool_input = json!({ "file_path": self.sandbox.path(path) });
            let text = self
                .run_hook(json!({ "hook_event_name": "PostToolUse", "tool_input": tool_input }));
            let mut locations = text.lines().filter_map(|line| line.split_once(": error: "));
            if let Some((location, _)) = locations.find(|(location, _)| !location.starts_with(path))
            {
                return Some((start_time.elapsed().as_secs_f64() * 1000.0, location.into()));
            }
            // While the check goes on, a call with no new edit returns at once and prints nothing.
            is_checking = text.contains("still checking") || is_checking && text.is_empty();
            if !is_checking {
                break;
            }
            sleep(HOOK_INTERVAL);
        }
        None
    }

    fn run_hook(&self, mut event: Value) -> String {
        (event["session_id"], event["cwd"]) = (json!("benchmark"), json!(self.sandbox.root));
        let output = self.sandbox.pipe_to_lspctl("hook claude", &event.to_string());
        let output: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        output["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or("").into()
    }

    /// Runs `check --new`, records the time since `start_time`, and reverts the edit of `path`.
    fn finish_trial(
        &mut self,
        case: Case,
        kind: &'static str,
        path: &str,
        start_time: Instant,
    ) -> &mut Trial {
        let errors = self.run_check("--new");
        let time_ms = start_time.elapsed().as_secs_f64() * 1000.0;
        let mut files = self.base.clone();
        files.insert(path.into(), self.sandbox.read(path).into());
        switch_tree(self.sandbox, &files, self.base);
        self.trials.push_mut(Trial {
            case,
            kind,
            path: path.into(),
            files,
            time_ms,
            errors,
            reference_ms: f64::NAN,
            file_errors: None,
            first_error_ms: None,
            first_error: None,
            is_wrong: false,
        })
    }

    fn run_check(&self, argument: &str) -> Errors {
        let command = format!("check {argument} --json --limit 100000 --timeout {TIMEOUT_SECONDS}");
        let (time_ms, output) = measure_ms(|| self.sandbox.lspctl(&command));
        let answer: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        if answer["state"] == "fresh" {
            return Ok(parse_errors(self.sandbox, &answer));
        }
        eprintln!("`{command}` is not fresh: {} {}", answer["notes"], output.stderr);
        // lspd stops a little before its deadline.
        Err(if time_ms > TIMEOUT_SECONDS as f64 * 900.0 { "timed out" } else { "not fresh" })
    }

    /// Leaves an idle server that has checked `path`, or for a new file, any other.
    fn warm_up(&self, path: &str) {
        let existing_path = self.base.keys().rfind(|other| other.as_str() <= path);
        _ = self.run_check(existing_path.or(self.base.keys().next()).unwrap());
        _ = self.run_check("--new");
        self.sandbox.wait_until_idle(LONG_IDLE_PERIOD);
    }

    fn stop_daemon(&self) {
        self.sandbox.lspctl("stop");
        self.sandbox.remove_lspd_cache();
    }

    fn is_editable(&self, path: &str) -> bool {
        path.starts_with(self.subject.releases.path_prefix)
            && self.trials.iter().all(|trial| trial.path != path)
    }
}
