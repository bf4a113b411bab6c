//! Compares the outlines of each changed file.

use super::OldTexts;
use crate::{blocking::map_in_parallel, workspace::Workspaces};
use lspd_api::{ChangedSymbol, Symbol, SymbolChange};
use lspd_base::{hash::stable_hash, text::Text};
use lspd_syntax::occurrences::Language;
use std::{collections::HashMap, path::Path};

/// The qualified name, and the number of earlier symbols with that name.
type SymbolKey = (String, usize);

/// Blocking.
pub fn find_changed_symbols(workspaces: &Workspaces, old_texts: &OldTexts) -> Vec<ChangedSymbol> {
    let by_file = map_in_parallel(&Vec::from_iter(old_texts), |(path, old_text)| {
        let new_text = Language::detect(path, "").and_then(|_| Text::read(path).ok());
        let old_symbols = hash_symbols(workspaces, path, old_text.as_deref());
        let new_symbols = hash_symbols(workspaces, path, new_text.as_ref());
        let mut changed = list_differences(&new_symbols, &old_symbols, SymbolChange::Added);
        let deleted = list_differences(&old_symbols, &new_symbols, SymbolChange::Deleted);
        changed.extend(deleted.into_iter().filter(|it| it.change == SymbolChange::Deleted));
        changed
    });
    by_file.into_iter().flatten().collect()
}

/// Each symbol with the hash of its text without its members. A function includes what it nests.
fn hash_symbols(
    workspaces: &Workspaces,
    path: &Path,
    text: Option<&Text>,
) -> Vec<(SymbolKey, u64, Symbol)> {
    let language = text.and_then(|text| Language::detect(path, text.as_str()));
    let Some((text, language)) = text.zip(language) else { return Vec::new() };
    let outline = workspaces.syntax.parse_outline(language, text);
    let items = Vec::from_iter(outline.items.iter().filter(|item| !item.is_nested));
    let mut counts: HashMap<String, usize> = HashMap::new();
    let symbols = items.iter().enumerate().map(|(index, item)| {
        let (range, mut words) = (item.get_full_range(), Vec::new());
        let mut position = range.start;
        for member in items[index + 1..].iter().take_while(|other| other.depth > item.depth) {
            let member_range = member.get_full_range();
            let own_text = text.as_str().get(position..member_range.start);
            words.extend(own_text.unwrap_or_default().split_whitespace());
            position = position.max(member_range.end);
        }
        // Indentation is significant in Python.
        let rest = text.as_str().get(position..range.end).unwrap_or_default();
        words.extend(rest.lines().map(str::trim_end).filter(|line| !line.is_empty()));
        let symbol = item.to_symbol(path, text);
        let count = counts.entry(symbol.get_qualified_name()).or_default();
        *count += 1;
        ((symbol.get_qualified_name(), *count - 1), stable_hash(&words), symbol)
    });
    symbols.collect()
}

/// Those of `symbols` that are modified, or that `others` lacks. The members of the latter are implied.
fn list_differences(
    symbols: &[(SymbolKey, u64, Symbol)],
    others: &[(SymbolKey, u64, Symbol)],
    missing_change: SymbolChange,
) -> Vec<ChangedSymbol> {
    let other_hashes: HashMap<_, _> = others.iter().map(|(key, hash, _)| (key, hash)).collect();
    let (mut changed, mut missing_depth) = (Vec::new(), None);
    for (key, hash, symbol) in symbols {
        if missing_depth.is_some_and(|depth| symbol.depth > depth) {
            continue;
        }
        let other_hash = other_hashes.get(key);
        missing_depth = other_hash.is_none().then_some(symbol.depth);
        if other_hash != Some(&hash) {
            let change = other_hash.map_or(missing_change, |_| SymbolChange::Modified);
            changed.push(ChangedSymbol { symbol: Symbol { depth: 0, ..symbol.clone() }, change });
        }
    }
    changed
}
