//! The files of one search, each read once, and the occurrences of its name in them.

use crate::{
    blocking::{map_in_parallel, run_blocking},
    lsp::protocol::LspLocation,
    workspace::{FileList, Workspaces},
};
use lspd_api::SourceSpan;
use lspd_base::{
    Result,
    text::{PositionCodec, Text, uri},
};
use lspd_syntax::occurrences::{
    self, Declaration, FileSyntax, Language, LanguageFamily, Role, find_word_offsets,
};
use parking_lot::Mutex;
use std::{
    cmp::Ordering,
    collections::HashMap,
    fs,
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

pub struct SourceFiles {
    pub name: String,
    /// The directory that `inventory` lists.
    pub directory: PathBuf,
    inventory: Arc<FileList>,
    workspaces: Arc<Workspaces>,
    by_path: Mutex<HashMap<PathBuf, Arc<SourceFile>>>,
}

pub struct SourceFile {
    pub path: PathBuf,
    pub text: Arc<Text>,
    pub language: Option<Language>,
    pub is_in_inventory: bool,
    /// Where the searched name occurs, in ascending order.
    offsets: Vec<usize>,
    name_length: usize,
    syntax: OnceLock<Arc<FileSyntax>>,
}

/// A position in a file. Its syntax accessors need [`SourceFiles::parse`] first.
#[derive(Clone)]
pub struct Occurrence {
    pub file: Arc<SourceFile>,
    pub offset: usize,
}

impl SourceFiles {
    pub fn new(
        name: &str,
        directory: PathBuf,
        inventory: Arc<FileList>,
        workspaces: Arc<Workspaces>,
    ) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            directory,
            inventory,
            workspaces,
            by_path: Mutex::default(),
        })
    }

    pub fn with_name(&self, name: &str) -> Arc<Self> {
        Self::new(name, self.directory.clone(), self.inventory.clone(), self.workspaces.clone())
    }

    /// Returns the distinct files, and the error for each that exists but cannot be read.
    pub async fn read_all(self: &Arc<Self>, paths: Vec<PathBuf>) -> Vec<Result<Arc<SourceFile>>> {
        let files = self.clone();
        run_blocking(move || {
            let results = paths.iter().map(|path| (path, files.read_blocking(path)));
            let distinct = results.filter(|(path, result)| match result {
                Ok(file) => file.path == **path || paths.binary_search(&file.path).is_err(),
                Err(_) => path.exists(),
            });
            distinct.map(|(_, result)| result).collect()
        })
        .await
    }

    pub async fn read(self: &Arc<Self>, path: &Path) -> Result<Arc<SourceFile>> {
        let cached = self.by_path.lock().get(path).cloned();
        match cached {
            Some(file) => Ok(file),
            None => {
                let (files, path) = (self.clone(), path.to_owned());
                run_blocking(move || files.read_blocking(&path)).await
            }
        }
    }

    /// A symlink gives the file that it points to, if that is in the inventory.
    fn read_blocking(&self, path: &Path) -> Result<Arc<SourceFile>> {
        if let Some(file) = self.by_path.lock().get(path) {
            return Ok(file.clone());
        }
        let link_target = path.is_symlink().then(|| fs::canonicalize(path).ok()).flatten();
        let file = match link_target.filter(|target| self.is_in_inventory(target)) {
            Some(target) => self.read_blocking(&target)?,
            None => {
                let text = Arc::new(Text::read(path)?);
                let language = Language::detect(path, text.as_str());
                Arc::new(SourceFile {
                    path: path.to_owned(),
                    offsets: find_word_offsets(language, text.as_str(), &self.name),
                    name_length: self.name.len(),
                    is_in_inventory: self.is_in_inventory(path),
                    syntax: OnceLock::new(),
                    language,
                    text,
                })
            }
        };
        Ok(self.by_path.lock().entry(path.to_owned()).or_insert(file).clone())
    }

    fn is_in_inventory(&self, path: &Path) -> bool {
        self.inventory.files.binary_search_by(|file| file.as_path().cmp(path)).is_ok()
    }

    /// Parses the files of `occurrences`.
    pub async fn parse<'a>(&self, occurrences: impl IntoIterator<Item = &'a Occurrence>) {
        let files = occurrences.into_iter().map(|occurrence| &occurrence.file);
        let unparsed = files.filter(|file| file.language.is_some() && file.syntax.get().is_none());
        let mut unparsed: Vec<_> = unparsed.cloned().collect();
        unparsed.dedup_by(|a, b| Arc::ptr_eq(a, b));
        // One task per batch, so that a timeout stops the work.
        for batch in unparsed.chunks(32).map(<[_]>::to_vec) {
            let workspaces = self.workspaces.clone();
            run_blocking(move || {
                map_in_parallel(&batch, |file| {
                    let Some(language) = file.language else { return };
                    file.syntax.get_or_init(|| workspaces.syntax.parse(language, &file.text));
                });
            })
            .await;
        }
    }

    /// The first occurrence of the name in a server's `location`, or else its start.
    pub async fn locate(
        self: &Arc<Self>,
        codec: &PositionCodec,
        location: &LspLocation,
    ) -> Option<Occurrence> {
        let file = self.read(&uri::to_path(&location.uri)?).await.ok()?;
        let range = codec.to_byte_range(&file.text, location.range);
        let is_whole_file = range.start == 0 && range.end >= file.text.as_str().trim_end().len();
        let named = file.find_touching(range.clone()).next().filter(|_| !is_whole_file);
        Some(named.unwrap_or(Occurrence { file, offset: range.start }))
    }

    /// Whether every source file still has the text that was read.
    pub async fn are_unchanged(&self) -> bool {
        let files: Vec<_> = self.by_path.lock().values().cloned().collect();
        run_blocking(move || {
            files.iter().filter(|file| file.language.is_some() && file.is_in_inventory).all(
                |file| Text::read(&file.path).is_ok_and(|text| text.as_str() == file.text.as_str()),
            )
        })
        .await
    }
}

impl SourceFile {
    pub fn get_family(&self) -> Option<LanguageFamily> {
        self.language.map(Language::get_family)
    }

    pub fn get_syntax(&self) -> Option<&FileSyntax> {
        debug_assert!(self.language.is_none() || self.syntax.get().is_some(), "not parsed");
        self.syntax.get().map(Arc::as_ref)
    }

    pub fn list_occurrences(self: &Arc<Self>) -> impl Iterator<Item = Occurrence> {
        self.find_touching(0..usize::MAX)
    }

    /// The occurrences that overlap `range` or are adjacent to it.
    pub fn find_touching(
        self: &Arc<Self>,
        range: Range<usize>,
    ) -> impl Iterator<Item = Occurrence> {
        let first = self.offsets.partition_point(|offset| offset + self.name_length < range.start);
        let offsets = self.offsets[first..].iter().take_while(move |offset| **offset <= range.end);
        offsets.map(|&offset| Occurrence { file: self.clone(), offset })
    }
}

impl Occurrence {
    /// False for another position, such as the start of a module or a use under an alias.
    pub fn is_name(&self) -> bool {
        self.file.offsets.binary_search(&self.offset).is_ok()
    }

    /// In a file with no grammar, every occurrence may be code.
    pub fn classify(&self) -> occurrences::Occurrence {
        self.file.get_syntax().map_or(Role::Unknown.into(), |syntax| syntax.classify(self.offset))
    }

    pub fn get_role(&self) -> Role {
        self.classify().role
    }

    /// False for a file of another language, which is not parsed.
    pub fn is_module_path(&self) -> bool {
        self.file
            .syntax
            .get()
            .is_some_and(|syntax| syntax.classify(self.offset).role == Role::ModulePath)
    }

    pub fn get_declaration(&self) -> Option<&Declaration> {
        self.file.get_syntax()?.get_declaration(self.offset)
    }

    pub fn get_enclosing_function(&self) -> Option<&Declaration> {
        self.file.get_syntax()?.find_enclosing_function(self.offset)
    }

    /// The unqualified name of the enclosing function.
    pub fn get_function_name(&self) -> Option<&str> {
        self.get_enclosing_function()?.qualified_name.rsplit('.').next()
    }

    pub fn get_enclosing_type(&self) -> Option<&Declaration> {
        self.file.get_syntax()?.find_enclosing_type(self.offset)
    }

    /// Another position in the same file.
    pub fn with_offset(&self, offset: usize) -> Self {
        Self { file: self.file.clone(), offset }
    }

    pub fn get_range(&self) -> Range<usize> {
        match self.is_name() {
            true => self.offset..self.offset + self.file.name_length,
            false => self.file.text.get_word_range(self.offset),
        }
    }

    pub fn to_span(&self) -> SourceSpan {
        self.file.text.to_source_span(&self.file.path, &self.get_range())
    }
}

impl Ord for Occurrence {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_file = match Arc::ptr_eq(&self.file, &other.file) {
            true => Ordering::Equal,
            false => self.file.path.cmp(&other.file.path),
        };
        by_file.then(self.offset.cmp(&other.offset))
    }
}

impl PartialOrd for Occurrence {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Occurrence {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Occurrence {}
