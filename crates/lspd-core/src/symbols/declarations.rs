//! Selects the declarations that a name or a position refers to, from syntax alone.

use super::{ParsedFile, TargetPosition};
use crate::request::RequestContext;
use lspd_api::{SourceSpan, Symbol, SymbolKind};
use lspd_base::{Error, Result};
use lspd_syntax::{
    occurrences::LanguageFamily,
    outline::{OutlineItem, is_type},
};
use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
};

/// One item of a file's outline.
#[derive(Clone)]
pub struct Declaration {
    pub file: Arc<ParsedFile>,
    pub(super) index: usize,
}

impl Declaration {
    pub fn get_item(&self) -> &OutlineItem {
        &self.file.outline.items[self.index]
    }

    pub fn to_symbol(&self) -> Symbol {
        Symbol { depth: 0, ..self.get_item().to_symbol(&self.file.path, &self.file.text) }
    }

    pub fn to_name_span(&self) -> SourceSpan {
        self.file.text.to_source_span(&self.file.path, &self.get_item().name_range)
    }

    /// Whether it only describes a symbol that other code defines.
    fn is_prototype(&self) -> bool {
        let name = self.file.path.to_string_lossy();
        self.get_item().is_prototype
            || [".pyi", ".rbi", ".d.ts", ".d.mts", ".d.cts"].iter().any(|it| name.ends_with(it))
    }

    fn get_qualified_name(&self) -> (LanguageFamily, Option<String>, String) {
        let item = self.get_item();
        (self.file.language.get_family(), item.container.clone(), item.name.clone())
    }

    /// Whether another declaration of the name in the same scope is the same symbol. Otherwise it
    /// is an overload, or implements another trait.
    fn merges_by_name(&self) -> bool {
        use LanguageFamily::*;
        let item = self.get_item();
        match self.file.language.get_family() {
            // Anonymous functions have no name to tell their scopes apart.
            Python | JavaScript | Ruby => !item.is_nested,
            C => is_type(item.kind),
            _ => false,
        }
    }
}

/// Those of one symbol's `declarations` that define it, or else all of them.
pub fn select_definitions(declarations: &[Declaration]) -> Vec<&Declaration> {
    let has_definition = declarations.iter().any(|it| !it.is_prototype());
    declarations.iter().filter(|it| !has_definition || !it.is_prototype()).collect()
}

/// The declarations that the dotted `name` matches.
pub(super) fn find_named(file: &Arc<ParsedFile>, name: &str) -> Vec<Declaration> {
    let segments = Vec::from_iter(name.split('.'));
    let is_named = |declaration: &Declaration| {
        let item = declaration.get_item();
        name.ends_with(item.name.trim_start_matches('#'))
            && item.to_node(&file.path, &file.text).is_named(&segments)
    };
    file.list_declarations().filter(is_named).collect()
}

/// The declarations of each symbol among the best `matches` of `name`. A top-level symbol cannot be
/// qualified further within its file, so there an exact qualified name takes precedence.
pub(super) fn group_by_symbol(
    mut matches: Vec<Declaration>,
    name: &str,
    is_in_one_file: bool,
) -> Vec<Vec<Declaration>> {
    let compute_rank = |declaration: &Declaration| {
        let item = declaration.get_item();
        let qualified_length =
            item.container.as_ref().map_or(0, |it| it.len() + 1) + item.name.len();
        (
            item.is_nested,
            is_in_one_file && qualified_length != name.len(),
            !name.ends_with(&item.name),
            item.kind == SymbolKind::Constructor,
        )
    };
    let best_rank = matches.iter().map(compute_rank).min();
    matches.retain(|declaration| Some(compute_rank(declaration)) == best_rank);
    let definitions = matches.iter().filter(|it| !it.is_prototype());
    let defined_names: HashSet<_> = definitions.map(Declaration::get_qualified_name).collect();
    let (prototypes, others): (Vec<_>, Vec<_>) = matches
        .into_iter()
        .partition(|it| it.is_prototype() && defined_names.contains(&it.get_qualified_name()));
    let (mut groups, mut indexes) = (Vec::<Vec<_>>::new(), HashMap::new());
    let get_key = |it: &Declaration| (it.file.path.clone(), it.get_qualified_name());
    for declaration in others {
        let index = *indexes.entry(get_key(&declaration)).or_insert(groups.len());
        match groups.get_mut(index).filter(|_| declaration.merges_by_name()) {
            Some(group) => group.push(declaration),
            None => groups.push(vec![declaration]),
        }
    }
    // A group has the declarations of one file, so a prototype in another file is dropped.
    for prototype in prototypes {
        if let Some(&index) = indexes.get(&get_key(&prototype)) {
            groups[index].push(prototype);
        }
    }
    groups.iter_mut().for_each(|group| group.sort_by_key(|it| it.get_item().range.start));
    groups
}

/// The declarations of the symbol that `position` names or is on. There are none if `path` has no
/// grammar, or if the target is only a use.
pub async fn find_declarations_in_file(
    context: &RequestContext,
    path: &Path,
    position: &TargetPosition,
) -> Result<Vec<Declaration>> {
    let Some(file) = ParsedFile::load(context, path).await? else { return Ok(Vec::new()) };
    let find_at = |line, column| {
        let offset =
            file.text.get_offset(context.paths.display_path(path).as_ref(), line, column)?;
        Ok(Vec::from_iter(file.find_at(offset)))
    };
    let (name, matches) = match position {
        TargetPosition::Position { line, column } => return find_at(*line, *column),
        TargetPosition::Symbol(Symbol { span, .. }) => return find_at(span.line, span.column),
        TargetPosition::Name(name) => (name, find_named(&file, name)),
        TargetPosition::NameOnLine { line, name } => {
            let mut matches = find_named(&file, name);
            matches.retain(|declaration| declaration.to_name_span().line == *line);
            (name, matches)
        }
    };
    let mut groups = group_by_symbol(matches, name, true);
    if groups.len() > 1 {
        let symbols = groups.iter().map(|group| select_definitions(group)[0].to_symbol());
        return Err(Error::from_candidates(name, symbols));
    }
    Ok(groups.pop().unwrap_or_default())
}
