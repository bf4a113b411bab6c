//! Follows a change from statement to statement by name, and from file to file by import.

use super::{
    shared_state::SharedState,
    sources::{SourceFile, Sources},
};
use crate::diagnostics::ModuleGraph;
use lspd_api::{AffectedFile, ImpactReason};
use lspd_syntax::{
    module_summary::{ALL, NameHash},
    occurrences::LanguageFamily,
    usage::{FileUsage, Statement},
};
use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, HashMap, HashSet},
    path::PathBuf,
};

/// The reason and the distance. A lower rank is nearer to the change.
type Rank = (ImpactReason, u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Effect {
    /// The statement with this index can behave differently.
    Statement(usize),
    /// A name in the file's scope refers to affected code.
    Name(NameHash),
    /// Loading the file can behave differently, which affects all of it and all of its importers.
    Load,
}

struct Propagation<'a> {
    sources: &'a Sources,
    graph: ModuleGraph<'a>,
    queue: BinaryHeap<Reverse<(Rank, usize, Effect)>>,
    applied: HashSet<(usize, Effect)>,
    /// The rank of each affected file.
    ranks: Vec<Option<Rank>>,
    /// The files in which a test item is affected.
    files_with_affected_tests: HashSet<usize>,
    files_with_affected_doctests: HashSet<usize>,
    /// The affected and the removed statements whose writes are not followed yet, with their files.
    writers: Vec<(usize, &'a Statement)>,
    /// The names of affected tests. A file that imports one runs it.
    test_names: HashSet<NameHash>,
    /// Rust's modules share one scope here. These are the files that use each unaffected name.
    global_users: HashMap<NameHash, Vec<usize>>,
    /// The tests that name a module in a string, as the target of `mock.patch` does.
    string_users: HashMap<NameHash, BTreeSet<usize>>,
}

/// An affected file because of which all tests are included.
pub enum UnknownCause {
    ImplicitLoad(PathBuf),
    UnknownWrite(PathBuf),
}

/// `dependents` are affected by a change outside `sources`.
pub fn find_affected_files(
    sources: &Sources,
    dependents: &BTreeSet<PathBuf>,
    includes_all_tests: bool,
) -> (Vec<AffectedFile>, Option<UnknownCause>) {
    let mut propagation = Propagation::new(sources);
    for (index, file) in sources.files.iter().enumerate() {
        if let Some(old_usage) = &file.old_usage {
            propagation.add_change(index, old_usage);
        }
    }
    let has_code_change = !propagation.queue.is_empty();
    propagation.run();
    let mut unknown_cause =
        propagation.find_implicitly_loaded_file().map(UnknownCause::ImplicitLoad);
    if has_code_change || sources.files.iter().any(|file| dependents.contains(&file.path)) {
        propagation.add_dynamic_dependencies(dependents);
        propagation.run();
        let writer = propagation.follow_shared_state();
        unknown_cause = unknown_cause.or(writer.map(UnknownCause::UnknownWrite));
    }
    let includes_all_tests = includes_all_tests || unknown_cause.is_some();
    let files = sources.files.iter().enumerate().filter(|(_, file)| file.exists);
    let affected = files.filter_map(|(index, file)| {
        let mut is_test =
            sources.is_runnable_test(file, propagation.graph.is_imported(&file.summary));
        let has_doctests = file.usage.doctests.is_some();
        let is_included = (is_test || has_doctests) && includes_all_tests;
        let rank = file
            .old_usage
            .as_ref()
            .map(|_| (ImpactReason::Changed, 0))
            .or(propagation.ranks[index]);
        let (reason, distance) = rank.or(is_included.then_some((ImpactReason::Unknown, 0)))?;
        if sources.family == LanguageFamily::Rust && !is_included && !file.usage.is_opaque {
            is_test = propagation.files_with_affected_tests.contains(&index);
        }
        is_test |= has_doctests
            && (is_included
                || file.old_usage.is_some()
                || propagation.files_with_affected_doctests.contains(&index));
        Some(AffectedFile { reason, distance, path: file.path.clone(), is_test })
    });
    (affected.collect(), unknown_cause)
}

impl<'a> Propagation<'a> {
    fn new(sources: &'a Sources) -> Self {
        let mut global_users: HashMap<_, Vec<_>> = HashMap::new();
        let files = sources.files.iter().enumerate();
        for (index, file) in files.filter(|_| sources.family == LanguageFamily::Rust) {
            let doctest_names = file.usage.doctests.iter().flat_map(|it| &it.used_names);
            for name in
                file.usage.statements.iter().flat_map(|it| &it.used_names).chain(doctest_names)
            {
                let users = global_users.entry(*name).or_default();
                users.extend((users.last() != Some(&index)).then_some(index));
            }
        }
        let mut string_users: HashMap<_, BTreeSet<_>> = HashMap::new();
        for (index, file) in sources.files.iter().enumerate().filter(|(_, it)| it.is_test_code) {
            for name in file.usage.module_strings.iter().chain(&file.usage.string_roots) {
                string_users.entry(*name).or_default().insert(index);
            }
        }
        Self {
            sources,
            string_users,
            graph: ModuleGraph::new(
                sources.files.iter().map(|it| (&*it.path, &*it.summary)).collect(),
            ),
            queue: BinaryHeap::new(),
            applied: HashSet::new(),
            ranks: vec![None; sources.files.len()],
            files_with_affected_tests: HashSet::new(),
            files_with_affected_doctests: HashSet::new(),
            writers: Vec::new(),
            test_names: HashSet::new(),
            global_users,
        }
    }

    fn push(&mut self, rank: Rank, file: usize, effect: Effect) {
        if !self.applied.contains(&(file, effect)) {
            self.queue.push(Reverse((rank, file, effect)));
        }
    }

    fn add_change(&mut self, file: usize, old: &'a FileUsage) {
        let (new, rank) = (&*self.sources.files[file].usage, (ImpactReason::Uses, 0));
        let collect_hashes = |usage: &FileUsage, get_hash: fn(&Statement) -> u64| {
            HashSet::<_>::from_iter(usage.statements.iter().map(get_hash))
        };
        let (old_hashes, new_hashes) =
            (collect_hashes(old, |it| it.hash), collect_hashes(new, |it| it.hash));
        for (index, _) in
            new.statements.iter().enumerate().filter(|(_, it)| !old_hashes.contains(&it.hash))
        {
            self.push(rank, file, Effect::Statement(index));
        }
        for statement in old.statements.iter().filter(|it| !new_hashes.contains(&it.hash)) {
            self.writers.push((file, statement));
            statement
                .defined_names
                .iter()
                .for_each(|name| self.push(rank, file, Effect::Name(*name)));
        }
        // Code outside function bodies runs on import. A new function does nothing until it is named.
        let old_headers = collect_hashes(old, |it| it.header_hash);
        let headers = new
            .statements
            .iter()
            .filter(|it| !it.is_function || old_headers.contains(&it.header_hash));
        let has_same_headers =
            headers.map(|it| it.header_hash).eq(old.statements.iter().map(|it| it.header_hash));
        if old.is_opaque || new.is_opaque || !has_same_headers {
            self.push(rank, file, Effect::Load);
        }
    }

    /// Adds the code that can reach any module without importing it.
    fn add_dynamic_dependencies(&mut self, dependents: &BTreeSet<PathBuf>) {
        let (sources, rank) = (self.sources, (ImpactReason::Unknown, 0));
        for (index, file) in sources.files.iter().enumerate() {
            if file.usage.doctests.as_ref().is_some_and(|it| it.may_use_any_name) {
                self.mark_doctests(rank, index);
            }
            if file.runs_any_code
                || dependents.contains(&file.path)
                || file.usage.is_opaque && sources.family == LanguageFamily::Rust
            {
                self.push(rank, index, Effect::Load);
            }
            for (statement, _) in
                file.usage.statements.iter().enumerate().filter(|(_, it)| it.imports_dynamically)
            {
                self.push(rank, index, Effect::Statement(statement));
            }
        }
    }

    /// Adds the code that reads what affected code modifies, since tests can share a process.
    /// Returns a file that a test may run, and that modifies state whose readers are not known.
    fn follow_shared_state(&mut self) -> Option<PathBuf> {
        let (sources, rank) = (self.sources, (ImpactReason::Unknown, 0));
        let (mut state, mut unknown_writers) = (SharedState::new(sources), BTreeSet::new());
        while !self.writers.is_empty() {
            let modified = state.take_modified(std::mem::take(&mut self.writers));
            unknown_writers.extend(modified.unknown_writers);
            for (name, (file, index)) in modified.variables {
                // The declaration ran before the write.
                self.applied.insert((file, Effect::Statement(index)));
                self.push(rank, file, Effect::Name(name));
            }
            for (file, source) in
                sources.files.iter().enumerate().filter(|_| !modified.keys.is_empty())
            {
                for (index, statement) in source.usage.statements.iter().enumerate() {
                    if statement.writes.reads_computed_key
                        || statement.used_names.iter().any(|name| modified.keys.contains(name))
                    {
                        self.push(rank, file, Effect::Statement(index));
                    }
                }
            }
            self.run();
        }
        let writer = unknown_writers.into_iter().find(|file| self.may_run_in_test(*file));
        writer.map(|file| sources.files[file].path.clone())
    }

    /// False for a script that no test imports or can start.
    fn may_run_in_test(&self, file: usize) -> bool {
        let files = &self.sources.files;
        let can_run_any = |it: &SourceFile| {
            it.runs_any_code
                || it.usage.statements.iter().any(|it| it.imports_dynamically) && it.is_test_code
        };
        let is_tested = |it: usize| files[it].is_test_code || files[it].usage.doctests.is_some();
        self.sources.family == LanguageFamily::Rust
            || files.iter().any(can_run_any)
            || self
                .graph
                .list_dependents(file)
                .into_iter()
                .any(|it| is_tested(it) || files[it].usage.statements.iter().any(|it| it.is_test))
    }

    fn mark_doctests(&mut self, rank: Rank, file: usize) {
        self.ranks[file].get_or_insert(rank);
        self.files_with_affected_doctests.insert(file);
    }

    fn run(&mut self) {
        while let Some(Reverse((rank, file, effect))) = self.queue.pop() {
            if self.applied.insert((file, effect)) {
                match effect {
                    Effect::Statement(index) => self.apply_statement(rank, file, index),
                    Effect::Name(name) => self.apply_name(rank, file, name),
                    Effect::Load => self.apply_load(rank, file),
                }
            }
        }
    }

    fn apply_statement(&mut self, rank: Rank, file: usize, index: usize) {
        let statement = &self.sources.files[file].usage.statements[index];
        self.ranks[file].get_or_insert(rank);
        self.writers.push((file, statement));
        self.test_names.extend(statement.defined_names.iter().filter(|_| statement.is_test));
        self.files_with_affected_tests.extend(statement.is_test.then_some(file));
        statement.defined_names.iter().for_each(|name| self.push(rank, file, Effect::Name(*name)));
        if statement.runs_on_load {
            self.push(rank, file, Effect::Load);
        }
    }

    fn apply_name(&mut self, rank: Rank, file: usize, name: NameHash) {
        let source = &self.sources.files[file];
        if source.usage.is_opaque {
            self.push(rank, file, Effect::Load);
        }
        if source
            .usage
            .doctests
            .as_ref()
            .is_some_and(|it| it.used_names.binary_search(&name).is_ok())
        {
            self.mark_doctests(rank, file);
        }
        for (index, statement) in source.usage.statements.iter().enumerate() {
            if statement.uses_file_scope || statement.used_names.binary_search(&name).is_ok() {
                self.push(rank, file, Effect::Statement(index));
            }
        }
        let imports =
            self.graph.iter_imports_of(file).filter(|(_, it)| it.name == name || it.name == ALL);
        let bindings =
            imports.map(|(importer, it)| (importer, if it.local == ALL { name } else { it.local }));
        let mut bindings = Vec::from_iter(bindings);
        if self.test_names.contains(&name) {
            for (importer, local) in &bindings {
                self.ranks[*importer].get_or_insert((rank.0, rank.1 + 1));
                self.test_names.insert(*local);
            }
        }
        let global_users = self.global_users.remove(&name).unwrap_or_default();
        // pytest passes a fixture by its name.
        let fixture_users = self.list_files_below(file, &["conftest.py"]);
        if !fixture_users.is_empty() {
            self.apply_fixture(rank, file, name);
        }
        let users = [global_users, fixture_users, self.list_string_users(file)].concat();
        bindings.extend(users.into_iter().map(|user| (user, name)));
        for (importer, local) in bindings {
            if self.can_depend_on(importer, file) {
                self.push((rank.0, rank.1 + 1), importer, Effect::Name(local));
            }
        }
    }

    /// A fixture of `conftest` is also passed to those of outer directories and of plugins.
    fn apply_fixture(&mut self, rank: Rank, conftest: usize, name: NameHash) {
        let sources = self.sources;
        if sources.pytest.fixture_names.contains(&name) {
            self.push(rank, conftest, Effect::Load);
        }
        for (file, source) in sources.files.iter().enumerate() {
            let is_visible = match source.path.ends_with("conftest.py") {
                true => source
                    .path
                    .parent()
                    .is_some_and(|it| sources.files[conftest].path.starts_with(it)),
                false => !sources.is_runnable_test(source, true),
            };
            for (index, statement) in
                source.usage.statements.iter().enumerate().filter(|_| is_visible)
            {
                if statement.is_fixture && statement.used_names.binary_search(&name).is_ok() {
                    self.push((rank.0, rank.1 + 1), file, Effect::Statement(index));
                }
            }
        }
    }

    fn list_string_users(&self, file: usize) -> Vec<usize> {
        let names = self.sources.files[file].hash_module_names();
        names.iter().filter_map(|name| self.string_users.get(name)).flatten().copied().collect()
    }

    fn apply_load(&mut self, rank: Rank, file: usize) {
        self.mark_doctests(rank, file);
        self.writers.extend(self.sources.files[file].usage.statements.iter().map(|it| (file, it)));
        if self.sources.family == LanguageFamily::Rust {
            for index in 0..self.sources.files[file].usage.statements.len() {
                self.push(rank, file, Effect::Statement(index));
            }
        }
        let mut importers =
            Vec::from_iter(self.graph.iter_imports_of(file).map(|(importer, _)| importer));
        importers.extend(self.list_files_below(file, &["conftest.py", "__init__.py"]));
        importers.extend(self.list_string_users(file));
        for importer in importers {
            if self.can_depend_on(importer, file) {
                self.push((rank.0.max(ImpactReason::Imports), rank.1 + 1), importer, Effect::Load);
            }
        }
    }

    /// Go compiles a test file into its package only for that package's tests.
    fn can_depend_on(&self, importer: usize, file: usize) -> bool {
        let is_go_test =
            |index: usize| self.sources.files[index].path.to_string_lossy().ends_with("_test.go");
        !is_go_test(file) || is_go_test(importer)
    }

    /// The files in the directory of `file` at any depth, if it has one of `file_names`.
    fn list_files_below(&self, file: usize, file_names: &[&str]) -> Vec<usize> {
        let files = &self.sources.files;
        let path = &files[file].path;
        let directory =
            path.parent().filter(|_| file_names.iter().any(|name| path.ends_with(name)));
        let Some(directory) = directory else { return Vec::new() };
        (0..files.len()).filter(|index| files[*index].path.starts_with(directory)).collect()
    }

    /// An affected file that a framework or a tool loads, so that any test may run it.
    fn find_implicitly_loaded_file(&self) -> Option<PathBuf> {
        let sources = self.sources;
        let configs =
            sources.files.iter().filter(|it| !it.is_test_code || it.path.ends_with("conftest.py"));
        let module_strings: HashSet<_> = configs.flat_map(|it| &it.usage.module_strings).collect();
        let mut affected =
            sources.files.iter().zip(&self.ranks).filter_map(|(file, rank)| rank.map(|_| file));
        let file = affected.find(|file| {
            let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
            let is_imported = self.graph.is_imported(&file.summary);
            if sources.is_runnable_test(file, true) {
                return false;
            }
            let is_entry_point = file.old_usage.is_some() && !is_imported;
            match sources.family {
                LanguageFamily::Python => {
                    let names = file.hash_module_names();
                    let is_plugin = sources.pytest.plugin_words.contains(&names[0])
                        && file
                            .usage
                            .statements
                            .iter()
                            .any(|it| it.is_fixture || it.is_function && it.runs_on_load);
                    is_entry_point && !matches!(&*stem, "conftest" | "__init__")
                        || is_plugin
                        || names.iter().any(|name| module_strings.contains(name))
                }
                LanguageFamily::JavaScript => {
                    is_entry_point || !is_imported && stem.to_lowercase().contains("setup")
                }
                LanguageFamily::Rust => file.path.ends_with("build.rs") && file.old_usage.is_some(),
                _ => false,
            }
        });
        file.map(|file| file.path.clone())
    }
}
