//! Four worktrees make random edits at once. Every `fresh` answer must equal that of a new
//! dedicated server. `LSPD_TEST_ROUNDS` and `LSPD_TEST_SEED` configure the run.

use fastrand::Rng;
use lspd_test_kit::{
    Connection, Project,
    model::{C, GO, Language, PYTHON, ProjectState, RUST, TYPESCRIPT},
    read_env_number,
};
use serde_json::{Value, json};
use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
    sync::{Arc, Mutex, OnceLock},
    thread,
};

const WORKTREE_COUNT: usize = 4;
/// Each is one edit and its queries. The worktrees run equal parts of them.
const DEFAULT_ROUNDS: usize = 8;

/// The path, line, column and message of each item of a `fresh` answer.
type Items = Option<BTreeSet<(String, u64, u64, String)>>;

struct Run<'a> {
    language: &'a Language,
    server: &'a str,
    project: Project,
    /// The answers of a dedicated server to [`Run::list_queries`].
    expected: Mutex<HashMap<ProjectState, Arc<OnceLock<Vec<Items>>>>>,
}

impl Run<'_> {
    /// The first is the check of the whole project.
    fn list_queries(&self) -> [(&'static str, Value); 3] {
        [
            ("check", json!({ "severity": "error" })),
            ("definition", json!({ "target": self.language.call_site(0) })),
            ("references", json!({ "target": self.language.call_site(1) })),
        ]
    }

    fn query(
        &self,
        client: &mut Connection,
        root: &Path,
        (method, mut params): (&str, Value),
    ) -> Items {
        (params["cwd"], params["server"], params["timeout"]) =
            (json!(root), json!(self.server), json!(300));
        let answer = client.call(method, params).to_string().replace(root.to_str().unwrap(), "");
        assert!(!answer.contains(".cache/lspd/") && !answer.contains("/tree"), "{answer}");
        let answer: Value = serde_json::from_str(&answer).unwrap();
        let items = answer["items"].as_array().unwrap().iter().map(|item| {
            let [path, message] = ["path", "message"].map(|key| item[key].to_string());
            (path, item["line"].as_u64().unwrap(), item["column"].as_u64().unwrap(), message)
        });
        (answer["state"] == "fresh").then(|| items.collect())
    }

    fn get_expected(&self, state: ProjectState) -> Vec<Items> {
        let answers = self.expected.lock().unwrap().entry(state).or_default().clone();
        let query_dedicated_server = || {
            let project = self.language.create_project(&state);
            let mut client = project.connect();
            self.list_queries().map(|query| self.query(&mut client, &project.root, query)).into()
        };
        answers.get_or_init(query_dedicated_server).clone()
    }

    /// Returns the number of answers that a dedicated server gives as `fresh`, and of those that
    /// were `fresh` here too.
    fn edit_worktree(
        &self,
        worktree: &str,
        mut state: ProjectState,
        mut rng: Rng,
    ) -> (usize, usize) {
        let (project, root) = (&self.project, self.project.path(worktree));
        let (mut client, mut base, mut counts) = (project.connect(), state, (0, 0));
        for round in
            0..read_env_number("LSPD_TEST_ROUNDS").unwrap_or(DEFAULT_ROUNDS) / WORKTREE_COUNT
        {
            self.language.apply_random_edit(project, worktree, &mut state, &mut rng);
            match rng.u8(..8) {
                0 => {
                    let identity = "-c user.name=test -c user.email=test@example.com";
                    project.run_shell(&format!("cd {worktree} && git add -A && git {identity} commit -q --allow-empty -m test"));
                    base = state;
                }
                1 => {
                    let manifest = root.join(self.language.get_manifest_path());
                    let text = project.read(&manifest);
                    project.write(
                        manifest,
                        text.strip_suffix("\n\n")
                            .map_or(text.clone() + "\n", |it| it.to_owned() + "\n"),
                    );
                }
                _ => {}
            }
            let answers = self.list_queries().map(|query| self.query(&mut client, &root, query));
            let new_errors = self.query(
                &mut client,
                &root,
                ("check", json!({ "new": true, "severity": "error" })),
            );
            let (expected, context) = (
                self.get_expected(state),
                format!("{worktree}, round {round}, {base:?} to {state:?}"),
            );
            for (answer, expected) in answers.iter().zip(&expected).filter(|(_, it)| it.is_some()) {
                assert!(
                    answer.is_none() || answer == expected,
                    "{context}: {answer:?}, expected {expected:?}"
                );
                counts = (counts.0 + 1, counts.1 + usize::from(answer.is_some()));
            }
            if let (Some(new), Some(all), Some(old)) =
                (new_errors, &expected[0], &self.get_expected(base)[0])
            {
                // An error is pre-existing if its line has moved from one edited file to another.
                let may_have_moved = (0..2).all(|pair| base.apps[pair] != state.apps[pair]);
                let is_in_base = |error: &&(String, u64, u64, String)| {
                    old.iter().any(|it| {
                        strip_help(&it.3) == strip_help(&error.3)
                            && (it.0 == error.0 || may_have_moved)
                    })
                };
                let required =
                    BTreeSet::from_iter(all.iter().filter(|it| !is_in_base(it)).cloned());
                let is_bounded = required.is_subset(&new) && new.is_subset(all);
                assert!(
                    is_bounded && (base != state || new.is_empty()),
                    "{context}: {new:?} of {all:?}"
                );
            }
        }
        counts
    }
}

/// rustc's help quotes the line, and takes no part in matching an error with the base.
fn strip_help(message: &str) -> &str {
    message.split("help: ").next().unwrap()
}

fn run_random_edits(language: &Language, server: &str) {
    let mut rng = Rng::with_seed(read_env_number("LSPD_TEST_SEED").unwrap_or(1) as u64);
    let state = ProjectState { libraries: [Some(0); 2], ..ProjectState::default() };
    let project = language.create_project(&state).committed();
    let run = &Run { language, server, project, expected: Mutex::default() };
    let worktrees = Vec::from_iter((0..WORKTREE_COUNT).map(|index| format!("../tree{index}")));
    worktrees.iter().for_each(|worktree| run.project.add_worktree(worktree));
    drop(run.project.connect());
    let counts = thread::scope(|scope| {
        let spawn = |worktree| {
            let rng = rng.fork();
            scope.spawn(move || run.edit_worktree(worktree, state, rng))
        };
        let threads = Vec::from_iter(worktrees.iter().map(String::as_str).map(spawn));
        threads.into_iter().map(|it| it.join().unwrap()).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1))
    });
    eprintln!("{server}: {} of {} answers were fresh, all correct", counts.1, counts.0);
    assert!(counts.0 > 0 && counts.1 * 100 >= counts.0 * 98, "{counts:?}");
    let servers = super::list_servers(&run.project);
    assert!(
        servers.iter().all(|it| !it["root"].as_str().unwrap().contains("/tree")),
        "{servers:?}"
    );
}

macro_rules! define_server_tests {
    ($($server:ident: $language:expr,)*) => {$(
        #[test]
        fn $server() {
            run_random_edits(&$language, stringify!($server));
        }
    )*};
}

define_server_tests! {
    pyright: PYTHON,
    ty: PYTHON,
    pyrefly: PYTHON,
    mypy: PYTHON,
    typescript: TYPESCRIPT,
    tsgo: TYPESCRIPT,
    rust: RUST,
    gopls: GO,
    clangd: C,
}
