//! Paths are canonical inside the daemon, so that a symlinked checkout shares its server. Answers
//! use the caller's form of each path. A worktree's paths are those of its shared checkout.

use crate::worktrees::CheckoutLease;
use lspd_api::{SourceSpan, Symbol};
use lspd_base::{Error, Result};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use std::{
    fs,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

pub struct PathMapper {
    /// In the caller's form.
    pub cwd: PathBuf,
    /// The caller's root, canonical, and never in a shared checkout.
    pub root: PathBuf,
    /// The shared checkout that stands for the caller's worktree.
    pub lease: Option<Arc<CheckoutLease>>,
    /// Canonical directories, each with the caller's path to it.
    aliases: Mutex<Vec<(PathBuf, PathBuf)>>,
}

impl PathMapper {
    /// `root` is relative to `cwd`, and defaults to it.
    pub fn new(cwd: Option<PathBuf>, root: Option<&Path>) -> Result<Self> {
        let cwd = cwd.filter(|cwd| cwd.is_absolute());
        let cwd =
            cwd.ok_or_else(|| Error::Input("`cwd` must be given, as an absolute path".into()))?;
        let mut mapper = Self { cwd, root: PathBuf::new(), lease: None, aliases: Mutex::default() };
        mapper.root = mapper.canonicalize_directory(&mapper.cwd)?;
        if let Some(root) = root {
            mapper.root = mapper.canonicalize_directory(&mapper.cwd.join(root))?;
        }
        Ok(mapper)
    }

    pub fn with_lease(&self, lease: Arc<CheckoutLease>) -> Self {
        let aliases = self.aliases.lock().clone().into();
        Self { cwd: self.cwd.clone(), root: self.root.clone(), lease: Some(lease), aliases }
    }

    /// The path by which this request reads the canonical `path`.
    pub fn map_to_shared(&self, path: &Path) -> PathBuf {
        self.lease.as_ref().map_or(path.to_owned(), |lease| lease.map_to_shared(path))
    }

    /// The inverse of [`map_to_shared`](Self::map_to_shared).
    pub fn map_to_worktree(&self, path: &Path) -> PathBuf {
        self.lease.as_ref().map_or(path.to_owned(), |lease| lease.map_to_worktree(path))
    }

    /// Replaces the shared checkout's path in every string of `value`.
    pub fn map_texts_to_worktree<T: Serialize + DeserializeOwned>(&self, value: T) -> T {
        match &self.lease {
            Some(lease) => lease.map_texts_to_worktree(value),
            None => value,
        }
    }

    /// A path that must exist, relative to `cwd` or else `root`. A symlink to a file keeps its name.
    pub fn resolve_existing_path(&self, path: &Path) -> Result<PathBuf> {
        let absolute = self.cwd.join(path);
        match fs::metadata(&absolute) {
            Ok(metadata) if metadata.is_dir() => {
                Ok(self.map_to_shared(&self.canonicalize_directory(&absolute)?))
            }
            Ok(_) => self.resolve_path(&absolute),
            Err(_) if self.root.join(path).exists() => {
                self.resolve_existing_path(&self.root.join(path))
            }
            Err(error) => Err(Error::from_io(path, &error)),
        }
    }

    /// A path that need not exist, and neither need its parent.
    pub fn resolve_path(&self, path: &Path) -> Result<PathBuf> {
        let absolute = self.cwd.join(path);
        let existing = absolute
            .ancestors()
            .skip(1)
            .find(|ancestor| ancestor.is_dir())
            .unwrap_or(Path::new("/"));
        let suffix = absolute.strip_prefix(existing).unwrap_or(&absolute);
        if has_parent_component(suffix) {
            return Err(Error::Input(format!("{}: no such directory", path.display())));
        }
        Ok(self.map_to_shared(&self.canonicalize_directory(existing)?.join(suffix)))
    }

    pub fn resolve_file(&self, path: &Path) -> Result<PathBuf> {
        let file = self.resolve_existing_path(path)?;
        match file.is_dir() {
            true => Err(Error::Input(format!("{} is a directory; name a file", path.display()))),
            false => Ok(file),
        }
    }

    pub fn to_client_path(&self, path: &Path) -> PathBuf {
        let (path, aliases) = (&self.map_to_worktree(path), self.aliases.lock());
        let aliased = aliases
            .iter()
            .find_map(|(canonical, alias)| Some(alias.join(path.strip_prefix(canonical).ok()?)));
        let path: PathBuf = aliased.as_deref().unwrap_or(path).components().collect();
        // JSON cannot carry bytes that are not UTF-8.
        path.to_string_lossy().into_owned().into()
    }

    pub fn map_to_client<T: HasLocations>(&self, items: &mut [T]) {
        items
            .iter_mut()
            .flat_map(T::get_spans)
            .for_each(|span| span.path = self.to_client_path(&span.path));
    }

    /// A path for a message, relative to `cwd` where it is below that.
    pub fn display_path(&self, path: &Path) -> String {
        let path = self.to_client_path(path);
        let relative =
            path.strip_prefix(&self.cwd).ok().filter(|relative| !relative.as_os_str().is_empty());
        relative.unwrap_or(&path).display().to_string()
    }

    /// Records the outermost alias that leads to the result.
    fn canonicalize_directory(&self, directory: &Path) -> Result<PathBuf> {
        // The common case, which would otherwise cost one system call per component.
        if directory == self.root {
            return Ok(self.root.clone());
        }
        let resolved =
            fs::canonicalize(directory).map_err(|error| Error::from_io(directory, &error))?;
        if resolved != directory && !has_parent_component(directory) {
            let (mut canonical, mut alias) =
                (resolved.clone(), directory.components().collect::<PathBuf>());
            let resolves_to = |(alias, canonical): (&Path, &Path)| {
                fs::canonicalize(alias).is_ok_and(|target| target == canonical)
            };
            while canonical.file_name() == alias.file_name()
                && alias.parent().zip(canonical.parent()).is_some_and(resolves_to)
            {
                canonical.pop();
                alias.pop();
            }
            self.aliases.lock().push((canonical, alias));
        }
        Ok(resolved)
    }
}

fn has_parent_component(path: &Path) -> bool {
    path.components().any(|component| component == Component::ParentDir)
}

/// An item with paths to convert to the caller's form.
pub trait HasLocations {
    fn get_spans(&mut self) -> Vec<&mut SourceSpan> {
        Vec::new()
    }
}

macro_rules! impl_has_locations {
    ($($item:ty => |$this:ident| $spans:expr,)*) => {$(
        impl HasLocations for $item {
            fn get_spans(&mut self) -> Vec<&mut SourceSpan> {
                let $this = self;
                $spans
            }
        }
    )*};
}

impl_has_locations! {
    lspd_api::Diagnostic => |item| vec![&mut item.span],
    lspd_api::Location => |item| vec![&mut item.span],
    lspd_api::HoverText => |item| vec![&mut item.span],
    lspd_api::UnboundOccurrences => |item| {
        let unresolved = item.unresolved.iter_mut().map(|unresolved| &mut unresolved.location.span);
        unresolved.chain(&mut item.text_matches).collect()
    },
    Symbol => |item| vec![&mut item.span],
    lspd_api::ChangedSymbol => |item| vec![&mut item.symbol.span],
    lspd_api::Source => |item| vec![&mut item.symbol.span],
    lspd_api::HierarchyNode => |item| item.sites.iter_mut().chain([&mut item.symbol.span]).collect(),
}

impl HasLocations for lspd_api::AffectedFile {}
impl HasLocations for lspd_api::FileEdit {}
impl HasLocations for lspd_api::Action {}
impl HasLocations for lspd_api::ServerName {}
impl HasLocations for serde_json::Value {}
