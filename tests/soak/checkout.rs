//! One project of the soak test, with its branches and expected file contents.

use fastrand::Rng;
use lspd_test_kit::{
    Project,
    model::{ErrorLocations, Language, ProjectState},
};
use serde_json::Value;
use std::{
    collections::HashMap,
    fs,
    sync::{Arc, Mutex, RwLock},
};

const BRANCH_COUNT: usize = 4;
/// The index of a third library and app pair, which only `lspctl rename` changes.
pub const RENAMED_PAIR: usize = 2;

pub struct Oracle {
    pub language: &'static Language,
    pub server: &'static str,
    /// The pairs are independent, so only states in which both have the same variants are stored.
    errors: HashMap<ProjectState, ErrorLocations>,
}

impl Oracle {
    pub fn new(language: &'static Language, server: &'static str) -> Self {
        let states = [None, Some(0), Some(1)]
            .into_iter()
            .flat_map(|library| (0..3).map(move |app| create_uniform_state(library, app)));
        Self {
            language,
            server,
            errors: states
                .map(|state| (state, language.compute_expected_errors(server, &state)))
                .collect(),
        }
    }

    pub fn get_app_errors(&self, state: &ProjectState, pair: usize) -> ErrorLocations {
        let errors = &self.errors[&create_uniform_state(state.libraries[pair], state.apps[pair])];
        errors.iter().filter(|(path, _)| *path == self.language.app_path(pair)).cloned().collect()
    }
}

fn create_uniform_state(library: Option<usize>, app: usize) -> ProjectState {
    ProjectState { libraries: [library; 2], apps: [app; 2] }
}

pub struct Checkout<'a> {
    project: &'a Project,
    pub dir: String,
    pub oracle: &'a Oracle,
    /// Write-locked while files change. The `u64` is the change count.
    pub state: RwLock<(ProjectState, u64)>,
    branches: Vec<ProjectState>,
    /// git cannot add and remove the worktrees of one repository concurrently.
    worktree_lock: Arc<Mutex<()>>,
}

impl<'a> Checkout<'a> {
    pub fn new(project: &'a Project, dir: String, oracle: &'a Oracle, rng: &mut Rng) -> Self {
        let mut state = create_uniform_state(Some(0), 0);
        let mut checkout = Self {
            project,
            dir,
            oracle,
            state: RwLock::default(),
            branches: Vec::new(),
            worktree_lock: Arc::default(),
        };
        oracle.language.write_files(project, &checkout.dir, &state);
        for (path, text) in checkout.build_renamed_files(oracle.language.function_name()) {
            project.write(format!("{}/{path}", checkout.dir), text);
        }
        checkout.run_git("init -q");
        for branch in 0..BRANCH_COUNT {
            (0..3).for_each(|_| checkout.edit(&mut state, rng));
            checkout.run_git(&format!("checkout -qb b{branch} && git add --all"));
            checkout.run_git(
                "-c user.name=test -c user.email=test@example.com commit -q --allow-empty -m test",
            );
            checkout.branches.push(state);
        }
        Self { state: RwLock::new((state, 0)), ..checkout }
    }

    /// A linked worktree of this checkout's repository.
    pub fn add_worktree(&self, dir: String) -> Self {
        let (branches, worktree_lock) = (self.branches.clone(), self.worktree_lock.clone());
        self.run_git(&format!("worktree add -q --detach ../{dir} b0"));
        Self { dir, state: RwLock::new((branches[0], 0)), branches, worktree_lock, ..*self }
    }

    pub fn edit(&self, state: &mut ProjectState, rng: &mut Rng) {
        self.oracle.language.apply_random_edit(self.project, &self.dir, state, rng);
    }

    pub fn switch_branch(&self, state: &mut ProjectState, rng: &mut Rng) {
        let branch = rng.usize(..BRANCH_COUNT);
        self.run_git(&format!("checkout -qf --detach b{branch} && git clean -qfd"));
        *state = self.branches[branch];
    }

    /// Adds a worktree, checks it and removes it.
    pub fn check_temporary_worktree(&self, rng: &mut Rng) {
        let (branch, dir) = (rng.usize(..BRANCH_COUNT), format!("../temporary{}", rng.u64(..)));
        let (path, pair) = (self.project.path(&dir), rng.usize(..2));
        let lock = self.worktree_lock.lock().unwrap();
        self.run_git(&format!("worktree add -q --detach {} b{branch}", path.display()));
        drop(lock);
        let app = self.oracle.language.app_path(pair);
        let output = self
            .project
            .lspctl_in(&dir, &format!("check {app} --json --server {}", self.oracle.server));
        let answer: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        if answer["state"] == "fresh" {
            let items = answer["items"].as_array().unwrap().iter();
            let errors = items.filter(|item| item["severity"] == "error").map(|item| {
                assert_eq!(item["path"], path.join(&app).to_str().unwrap());
                (app.clone(), item["line"].as_u64().unwrap() as u32)
            });
            assert_eq!(
                ErrorLocations::from_iter(errors),
                self.oracle.get_app_errors(&self.branches[branch], pair)
            );
        }
        let _lock = self.worktree_lock.lock().unwrap();
        self.run_git(&format!("worktree remove --force {}", path.display()));
    }

    /// The two function names between which the renames alternate.
    pub fn function_names(&self) -> [&'static str; 2] {
        [self.oracle.language.function_name(), "Other"]
    }

    /// Returns `None` if a rename is incomplete or has corrupted a file.
    pub fn read_function_name(&self) -> Option<&'static str> {
        let matches_files = |name: &&str| {
            self.build_renamed_files(name)
                .iter()
                .all(|(path, text)| self.read(path).as_ref() == Some(text))
        };
        self.function_names().into_iter().find(matches_files)
    }

    pub fn assert_files_intact(&self) {
        let (language, (state, _)) = (self.oracle.language, *self.state.read().unwrap());
        assert!(self.read_function_name().is_some(), "{}", self.dir);
        for pair in 0..2 {
            assert_eq!(
                self.read(&language.app_path(pair)),
                Some(language.app_text(pair, state.apps[pair]))
            );
            assert_eq!(
                self.read(&language.library_path(pair)),
                state.libraries[pair].map(|it| language.library_text(it))
            );
        }
        let is_known = |path: &str| (0..2).any(|pair| path == language.library_path(pair));
        let untracked = self.run_git("ls-files --others");
        assert!(untracked.lines().all(is_known), "{}: {untracked}", self.dir);
    }

    fn build_renamed_files(&self, name: &str) -> [(String, String); 2] {
        let language = self.oracle.language;
        let is_separator = |letter: char| !letter.is_alphanumeric();
        let rename =
            |token: &str| match token.trim_end_matches(is_separator) == language.function_name() {
                true => token.replace(language.function_name(), name),
                false => token.to_owned(),
            };
        let files = [
            (language.library_path(RENAMED_PAIR), language.library_text(0)),
            (language.app_path(RENAMED_PAIR), language.app_text(RENAMED_PAIR, 0)),
        ];
        files.map(|(path, text)| (path, text.split_inclusive(is_separator).map(rename).collect()))
    }

    fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.project.path(&self.dir).join(path)).ok()
    }

    fn run_git(&self, arguments: &str) -> String {
        self.project.run_shell(&format!("cd {} && git {arguments}", self.dir))
    }
}
