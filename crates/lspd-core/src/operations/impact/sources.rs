//! The files of one language, with their imports and their use of names.

use super::{
    OldTexts,
    foreign_links::{DOCTEST_MARKERS, PROCESS_MARKERS, contains_marker},
    pytest_config::PytestConfig,
};
use crate::{blocking::map_in_parallel, diagnostics::ModuleIndex, workspace::Workspaces};
use lspd_base::text::Text;
use lspd_syntax::{
    module_summary::{ModuleSummary, NameHash, hash_name},
    occurrences::{Language, LanguageFamily},
    test_files::{has_test_name, is_test_code},
    usage::FileUsage,
    with_shared_parse,
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub struct Sources {
    pub family: LanguageFamily,
    pub checkout: PathBuf,
    /// It includes the deleted files.
    pub files: Vec<SourceFile>,
    pub pytest: PytestConfig,
}

pub struct SourceFile {
    pub path: PathBuf,
    pub exists: bool,
    pub summary: Arc<ModuleSummary>,
    pub usage: Arc<FileUsage>,
    /// `Some` for a changed file. It is opaque if the base commit does not have the file.
    pub old_usage: Option<Arc<FileUsage>>,
    pub is_test_code: bool,
    /// It is test code that starts a process or runs doctests.
    pub runs_any_code: bool,
}

/// `None` for a file that is not a module, such as HTML or a notebook.
pub fn detect_family(path: &Path) -> Option<LanguageFamily> {
    let language = Language::detect(path, "");
    language.filter(|it| it.has_grammar() || *it == Language::Component).map(Language::get_family)
}

impl SourceFile {
    /// How a string can name this Python module: by its own name, or with that of its package.
    pub fn hash_module_names(&self) -> [NameHash; 2] {
        let module = self.path.with_extension("");
        let mut names =
            module.iter().rev().filter(|it| *it != "__init__").map(|it| it.to_string_lossy());
        let (name, package) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
        [hash_name(&name), hash_name(&format!("{package}.{name}"))]
    }
}

impl Sources {
    /// Without an `index`, every file may import every other. Blocking.
    pub fn load(
        workspaces: &Workspaces,
        family: LanguageFamily,
        checkout: PathBuf,
        mut paths: Vec<PathBuf>,
        old_texts: &OldTexts,
        index: Option<&ModuleIndex>,
        pytest: PytestConfig,
    ) -> Self {
        let deleted =
            old_texts.keys().filter(|it| detect_family(it) == Some(family) && !it.exists());
        paths.extend(deleted.cloned());
        let files = map_in_parallel(&paths, |path| {
            let parse_usage = |text: Option<&Text>| match Language::detect(path, "").zip(text) {
                Some((language, text)) => workspaces.syntax.parse_usage(language, text),
                None => Arc::new(FileUsage { is_opaque: true, ..FileUsage::default() }),
            };
            let text = Text::read(path).ok();
            let content = text.as_ref().map_or("", Text::as_str);
            let summarize = || match index {
                Some(index) => index
                    .summaries
                    .get(path)
                    .cloned()
                    .or_else(|| text.is_none().then(|| index.summarize_file(path)).flatten())
                    .unwrap_or_else(|| index.summarize(path, content)),
                None if family == LanguageFamily::Rust => Arc::default(),
                None => Arc::new(ModuleSummary::opaque()),
            };
            let is_test_code = is_test_code(path, &checkout) || pytest.collects(path);
            let (summary, usage) = with_shared_parse(|| (summarize(), parse_usage(text.as_ref())));
            let has_marker = |markers| contains_marker(content, markers);
            SourceFile {
                path: path.clone(),
                exists: path.exists(),
                summary,
                usage,
                old_usage: old_texts.get(path).map(|text| parse_usage(text.as_deref())),
                is_test_code,
                runs_any_code: is_test_code
                    && [PROCESS_MARKERS, DOCTEST_MARKERS].into_iter().any(has_marker),
            }
        });
        Self { family, checkout, files, pytest }
    }

    /// Whether a test runner can run `file`. `is_imported` tells a helper from a test.
    pub fn is_runnable_test(&self, file: &SourceFile, is_imported: bool) -> bool {
        let mut directories = file.path.strip_prefix(&self.checkout).into_iter().flatten();
        match self.family {
            LanguageFamily::Rust => {
                file.usage.statements.iter().any(|it| it.is_test)
                    || file.usage.is_opaque && file.is_test_code
            }
            // Mocha and Jest also run every file in a test directory.
            LanguageFamily::JavaScript if !has_test_name(&file.path) => {
                file.is_test_code
                    && !is_imported
                    && !directories.any(|name| name.to_string_lossy().contains("fixture"))
            }
            LanguageFamily::Python if self.pytest.collects(&file.path) => true,
            // unittest collects `test*.py`.
            LanguageFamily::Python if !has_test_name(&file.path) => {
                file.path
                    .file_name()
                    .is_some_and(|name| name.as_encoded_bytes().starts_with(b"test"))
                    && file.is_test_code
                    && file.usage.statements.iter().any(|it| it.is_test)
            }
            _ => has_test_name(&file.path),
        }
    }
}
