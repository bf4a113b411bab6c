//! The arguments of each tool. The doc comments of the `JsonSchema` types are sent to the model,
//! and use its context in every session.

use super::call::{CommonArguments, ToolCall};
use anyhow::{Context, Result};
use lspd_api::{Options, Severity, Target, UnresolvedPolicy, deserialize_one_or_many};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use std::path::PathBuf;

pub trait ToolArguments: DeserializeOwned {
    /// The request fields that the table of operations may name for this tool. A field is `Err` if
    /// its argument is missing, which fails only the operations that use it.
    type RequestFields;

    fn resolve(self, call: &mut ToolCall) -> (Self::RequestFields, Options);
}

pub fn parse_arguments<T: ToolArguments>(arguments: JsonObject) -> Result<T> {
    serde_json::from_value(arguments.into()).context("invalid arguments")
}

/// Semantic code navigation. `show` prints a symbol's source, and `context` adds its callers,
/// callees and tests. `outline` lists the symbols of a file or directory, `symbols` searches the
/// project for `query`, and `impact` lists the files that the git diff can affect. The others take
/// `target`, or `path`, `line` and `character`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Navigation {
    /// A name (`parse`, `Class.method`), FILE:NAME, FILE:LINE:NAME or FILE:LINE:COLUMN
    target: Option<String>,
    /// Several targets for `show`, or paths for `outline`
    #[serde(default, alias = "paths", deserialize_with = "deserialize_one_or_many")]
    targets: Vec<String>,
    /// A file
    #[serde(alias = "file", alias = "filePath", alias = "file_path")]
    path: Option<PathBuf>,
    /// 1-based
    line: Option<u32>,
    /// 1-based
    #[serde(alias = "column")]
    character: Option<u32>,
    query: Option<String>,
    /// Depth of callers, callees, supertypes or subtypes. Default: 1
    depth: Option<u32>,
    /// For `impact`: a commit to compare with, instead of HEAD
    base: Option<String>,
    /// For `impact`: only test files
    #[serde(default)]
    tests: bool,
    /// Maximum number of items. Default: 50
    limit: Option<usize>,
    #[serde(flatten)]
    common: CommonArguments,
}

pub struct NavigationFields {
    pub target: Result<String>,
    pub targets: Result<Vec<String>>,
    pub paths: Result<Vec<PathBuf>>,
    pub base: Result<Option<String>>,
    pub tests: Result<bool>,
    pub query: Result<String>,
    pub depth: Result<Option<u32>>,
}

impl ToolArguments for Navigation {
    type RequestFields = NavigationFields;

    fn resolve(self, call: &mut ToolCall) -> (NavigationFields, Options) {
        let Self {
            target: name,
            targets,
            path,
            line,
            character,
            query,
            depth,
            base,
            tests,
            limit,
            common,
        } = self;
        let target = match (path.as_ref().map(|path| path.display()), line, character, &name) {
            (Some(path), Some(line), Some(column), _) => Some(format!("{path}:{line}:{column}")),
            (.., Some(name)) if parse_target_file(name).is_some() => Some(name.clone()),
            (Some(path), Some(line), None, Some(name)) => Some(format!("{path}:{line}:{name}")),
            (Some(path), None, _, Some(name)) => Some(format!("{path}:{name}")),
            _ => name.clone(),
        };
        let file = target.as_deref().and_then(parse_target_file).or(path);
        let options = call.resolve_options(common, file.as_deref(), limit);
        let paths = file.or(name.clone().map(PathBuf::from)).into_iter();
        let paths = Vec::from_iter(paths.chain(targets.iter().map(PathBuf::from)));
        let targets = Vec::from_iter(target.clone().into_iter().chain(targets));
        let missing_target = "missing `target`, or `path`, `line` and `character`";
        let fields = NavigationFields {
            target: target.context(missing_target),
            targets: Some(targets).filter(|it| !it.is_empty()).context(missing_target),
            paths: Some(paths).filter(|it| !it.is_empty()).context("missing `path`"),
            base: Ok(base),
            tests: Ok(tests),
            query: query.or(name).context("missing `query`: a symbol name, or part of one"),
            depth: Ok(depth),
        };
        (fields, options)
    }
}

fn parse_target_file(target: &str) -> Option<PathBuf> {
    match Target::parse(target).ok()? {
        Target::Position { file, .. }
        | Target::NameOnLine { file, .. }
        | Target::NameInFile { file, .. } => Some(file),
        Target::Name(_) => None,
    }
}

/// Errors and warnings from type checkers and linters, for the files as they are on disk now.
/// After editing, `new: true` finds new errors anywhere in the project.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diagnostics {
    /// Files or directories. Default: all
    #[serde(default, alias = "path", deserialize_with = "deserialize_one_or_many")]
    paths: Vec<PathBuf>,
    /// Only diagnostics that are not in git's HEAD
    #[serde(default)]
    new: bool,
    /// A commit to compare with, instead of HEAD
    base: Option<String>,
    /// Minimum severity. Default: warning
    severity: Option<Severity>,
    /// Maximum number of files per server
    max_files: Option<usize>,
    /// Maximum number of items. Default: 50
    limit: Option<usize>,
    #[serde(flatten)]
    common: CommonArguments,
}

pub struct DiagnosticsFields {
    pub paths: Result<Vec<PathBuf>>,
    pub new: Result<bool>,
    pub base: Result<Option<String>>,
    pub severity: Result<Option<Severity>>,
    pub max_files: Result<Option<usize>>,
}

impl ToolArguments for Diagnostics {
    type RequestFields = DiagnosticsFields;

    fn resolve(self, call: &mut ToolCall) -> (DiagnosticsFields, Options) {
        let first_path = self.paths.first().map(PathBuf::as_path);
        let options = call.resolve_options(self.common, first_path, self.limit);
        let fields = DiagnosticsFields {
            paths: Ok(self.paths),
            new: Ok(self.new),
            base: Ok(self.base),
            severity: Ok(self.severity),
            max_files: Ok(self.max_files),
        };
        (fields, options)
    }
}

/// Run a source action on one file, such as its linter's fixes. Returns a diff; `write` applies it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceFix {
    #[serde(alias = "file")]
    path: PathBuf,
    /// Such as source.organizeImports. Default: source.fixAll
    kind: Option<String>,
    #[serde(default)]
    write: bool,
    #[serde(flatten)]
    common: CommonArguments,
}

pub struct SourceFixFields {
    pub file: Result<PathBuf>,
    pub kind: Result<Option<String>>,
    pub write: Result<bool>,
}

impl ToolArguments for SourceFix {
    type RequestFields = SourceFixFields;

    fn resolve(self, call: &mut ToolCall) -> (SourceFixFields, Options) {
        let Self { path, kind, write, common } = self;
        let options = call.resolve_options(common, Some(&path), None);
        (SourceFixFields { file: Ok(path), kind: Ok(kind), write: Ok(write) }, options)
    }
}

/// `rename` the symbol at `target` everywhere; `move` the file at `path` and update its importers;
/// list the quick fixes and refactorings (`actions`) at `target`, or `apply` one; `format` the file
/// at `path`; `replace` the declaration at `target` with `text`, `insert` `text` beside it, or
/// `delete` it if it is unused. Returns a diff; `write` applies it and reports any new errors.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Refactoring {
    /// A name (`parse`, `Class.method`), FILE:NAME, FILE:LINE:NAME or FILE:LINE:COLUMN
    target: Option<String>,
    #[serde(alias = "file", alias = "from")]
    path: Option<PathBuf>,
    /// The new name, or the new path
    #[serde(alias = "new", alias = "new_name", alias = "new_path")]
    to: Option<String>,
    /// Whole declarations, at any indentation
    text: Option<String>,
    /// Insert before `target`. Default: after
    before: Option<bool>,
    #[schemars(skip)]
    after: Option<bool>,
    /// The number of a listed action
    apply: Option<usize>,
    /// Rename (`include`) or leave (`skip`) the unresolved occurrences that block a write
    unresolved: Option<UnresolvedPolicy>,
    /// Also rename in comments, strings and documents
    #[serde(default)]
    text_matches: bool,
    #[serde(default)]
    write: bool,
    #[serde(flatten)]
    common: CommonArguments,
}

pub struct RefactoringFields {
    pub target: Result<String>,
    pub new: Result<String>,
    pub from: Result<PathBuf>,
    pub to: Result<PathBuf>,
    pub files: Result<Vec<PathBuf>>,
    pub text: Result<String>,
    pub before: Result<bool>,
    pub after: Result<bool>,
    pub apply: Result<Option<usize>>,
    pub unresolved: Result<Option<UnresolvedPolicy>>,
    pub text_matches: Result<bool>,
    pub write: Result<bool>,
}

impl ToolArguments for Refactoring {
    type RequestFields = RefactoringFields;

    fn resolve(self, call: &mut ToolCall) -> (RefactoringFields, Options) {
        let Self {
            target,
            path,
            to,
            text,
            before,
            after,
            apply,
            unresolved,
            text_matches,
            write,
            common,
        } = self;
        let file = target.as_deref().and_then(parse_target_file);
        // `path` restricts a bare name to that file.
        let target = match (&file, &path, target) {
            (None, Some(path), Some(name)) => Some(format!("{}:{name}", path.display())),
            (.., target) => target,
        };
        let options = call.resolve_options(common, file.as_deref().or(path.as_deref()), None);
        let fields = RefactoringFields {
            target: target.context("missing `target`"),
            new: to.clone().context("missing `to`: the new name"),
            from: path.clone().context("missing `path`"),
            to: to.map(PathBuf::from).context("missing `to`: the new path"),
            files: path.map(|path| vec![path]).context("missing `path`"),
            text: text.context("missing `text`"),
            before: Ok(before == Some(true)),
            after: Ok(after.unwrap_or(before != Some(true))),
            apply: Ok(apply),
            unresolved: Ok(unresolved),
            text_matches: Ok(text_matches),
            write: Ok(write),
        };
        (fields, options)
    }
}
