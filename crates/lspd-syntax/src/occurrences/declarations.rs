//! Nests the declarations that the walk found, which gives their kinds and qualified names.

use super::{Declaration, DeclarationKind, grammars::Action};
use std::{cmp::Reverse, collections::HashMap, ops::Range};

/// Bounds the memory of deeply nested declarations, whose outer containers are then omitted.
const MAX_CONTAINER_NAME_BYTES: usize = 512;

/// A match of a rule that concerns declarations.
pub(super) struct Site {
    pub action: Action,
    pub name_range: Range<usize>,
    pub range: Range<usize>,
    pub has_error: bool,
}

#[derive(Debug, Default)]
pub(super) struct DeclarationTable {
    /// Sorted by name offset.
    declarations: Vec<Declaration>,
    /// Sorted by start offset, each before those that it contains.
    functions: Vec<Declaration>,
    types: Vec<Declaration>,
    holders: Vec<Declaration>,
}

struct OpenScope<'a> {
    range: Range<usize>,
    /// The syntactic kind, which is never `Local`. `None` for an anonymous function.
    kind: Option<DeclarationKind>,
    qualified_name: String,
    has_error: bool,
    global_names: Vec<&'a str>,
}

impl DeclarationTable {
    pub fn build(text: &str, mut sites: Vec<Site>, sigils: &[char]) -> Self {
        use DeclarationKind::*;
        let get_name = |site: &Site| {
            text.get(site.name_range.clone()).unwrap_or_default().trim_start_matches(sigils)
        };
        let mut containers: HashMap<_, Vec<_>> = HashMap::new();
        for site in sites.extract_if(.., |site| site.action == Action::Container) {
            containers.entry(site.range.clone()).or_default().push(get_name(&site));
        }
        let holders =
            sites.extract_if(.., |site| site.action == Action::Holder).map(|site| Declaration {
                name_range: site.name_range.end - get_name(&site).len()..site.name_range.end,
                qualified_name: get_name(&site).to_owned(),
                range: site.range,
                kind: Variable,
                supertype_offsets: Vec::new(),
            });
        let mut table = Self { holders: holders.collect(), ..Self::default() };
        sites.sort_by_key(|site| {
            (site.range.start, Reverse(site.range.end), site.action == Action::Closure)
        });
        let mut scopes: Vec<OpenScope> = Vec::new();
        let mut supertype_offsets = Vec::new();
        for site in sites {
            let (name, range) = (get_name(&site), site.range.clone());
            // Declarations with one range are siblings, as in `int f(), g();`.
            let is_closed = |scope: &mut OpenScope| {
                scope.range.end < range.end
                    || scope.range == range && site.action != Action::Closure
            };
            while scopes.pop_if(is_closed).is_some() {}
            let open_scope = |kind, qualified_name| OpenScope {
                range: range.clone(),
                kind,
                qualified_name,
                has_error: site.has_error,
                global_names: Vec::new(),
            };
            let syntactic_kind = match site.action {
                Action::Declare(kind) | Action::DeclareGlobal(kind) | Action::Scope(kind) => kind,
                Action::Alias => Type,
                Action::Supertype => {
                    supertype_offsets.push(range.start);
                    continue;
                }
                Action::Global => {
                    scopes.last_mut().into_iter().for_each(|scope| scope.global_names.push(name));
                    continue;
                }
                _ => {
                    let container = scopes.last().map(|scope| scope.qualified_name.clone());
                    scopes.push(open_scope(None, container.unwrap_or_default()));
                    continue;
                }
            };
            let parent = scopes.last().filter(|scope| !scope.global_names.contains(&name));
            let is_callable = matches!(syntactic_kind, Function | Method);
            let receivers = containers.get(&range).map_or(&[][..], Vec::as_slice);
            let kind = resolve_kind(site.action, syntactic_kind, parent, !receivers.is_empty());
            let container = parent
                .map(|scope| scope.qualified_name.as_str())
                .filter(|name| (1..MAX_CONTAINER_NAME_BYTES).contains(&name.len()));
            let segments: Vec<_> =
                container.into_iter().chain(receivers.iter().copied()).chain([name]).collect();
            let declaration = Declaration {
                name_range: site.name_range.end - name.len()..site.name_range.end,
                range: range.clone(),
                qualified_name: segments.join("."),
                kind,
                supertype_offsets: Vec::new(),
            };
            let is_type = syntactic_kind == Type && site.action != Action::Alias;
            if is_callable || is_type || syntactic_kind == Module {
                scopes.push(open_scope(Some(syntactic_kind), declaration.qualified_name.clone()));
            }
            if is_callable {
                table.functions.push(declaration.clone());
            } else if is_type {
                table.types.push(declaration.clone());
            }
            if !matches!(site.action, Action::Scope(_)) {
                table.declarations.push(declaration);
            }
        }
        table.declarations.sort_by_key(|declaration| declaration.name_range.start);
        supertype_offsets.into_iter().for_each(|offset| table.add_supertype(offset));
        table
    }

    fn add_supertype(&mut self, offset: usize) {
        let Some(index) = list_enclosing(&self.types, offset).next() else { return };
        self.types[index].supertype_offsets.push(offset);
        let name_offset = self.types[index].name_range.start;
        if let Ok(index) = self.search_name_offset(name_offset) {
            self.declarations[index].supertype_offsets.push(offset);
        }
    }

    fn search_name_offset(&self, offset: usize) -> Result<usize, usize> {
        self.declarations.binary_search_by_key(&offset, |declaration| declaration.name_range.start)
    }

    pub fn get_by_name_offset(&self, offset: usize) -> Option<&Declaration> {
        Some(&self.declarations[self.search_name_offset(offset).ok()?])
    }

    pub fn find_enclosing_function(&self, offset: usize) -> Option<&Declaration> {
        list_enclosing(&self.functions, offset)
            .map(|index| &self.functions[index])
            .find(|function| function.name_range.start != offset)
    }

    pub fn find_enclosing_type(&self, offset: usize) -> Option<&Declaration> {
        list_enclosing(&self.types, offset).next().map(|index| &self.types[index])
    }

    pub fn get_holders(&self) -> &[Declaration] {
        &self.holders
    }

    pub fn as_slice(&self) -> &[Declaration] {
        &self.declarations
    }

    /// `other` must describe a later part of the file.
    pub fn append(&mut self, mut other: Self, map_offset: impl Fn(usize) -> usize) {
        for (list, appended) in self.get_lists_mut().into_iter().zip(other.get_lists_mut()) {
            for Declaration { name_range, range, supertype_offsets, .. } in appended.iter_mut() {
                let bounds =
                    [&mut name_range.start, &mut name_range.end, &mut range.start, &mut range.end];
                for offset in bounds.into_iter().chain(supertype_offsets) {
                    *offset = map_offset(*offset);
                }
            }
            list.append(appended);
        }
    }

    pub fn shrink_to_fit(&mut self) {
        self.get_lists_mut().into_iter().for_each(Vec::shrink_to_fit);
    }

    pub fn get_size_bytes(&self) -> usize {
        let get_size = |declaration: &Declaration| {
            size_of::<Declaration>()
                + declaration.qualified_name.len()
                + size_of_val(&declaration.supertype_offsets[..])
        };
        [&self.declarations, &self.functions, &self.types, &self.holders]
            .into_iter()
            .flatten()
            .map(get_size)
            .sum()
    }

    fn get_lists_mut(&mut self) -> [&mut Vec<Declaration>; 4] {
        [&mut self.declarations, &mut self.functions, &mut self.types, &mut self.holders]
    }
}

/// The indexes of the `scopes` that contain `offset`, innermost first.
fn list_enclosing(scopes: &[Declaration], offset: usize) -> impl Iterator<Item = usize> {
    let count = scopes.partition_point(|scope| scope.range.start <= offset);
    (0..count).rev().filter(move |&index| offset < scopes[index].range.end)
}

fn resolve_kind(
    action: Action,
    kind: DeclarationKind,
    parent: Option<&OpenScope>,
    has_receiver: bool,
) -> DeclarationKind {
    use DeclarationKind::*;
    let is_member = has_receiver || parent.is_some_and(|scope| scope.kind == Some(Type));
    // After a missing brace, top-level declarations appear to be inside the broken function.
    let is_local = matches!(action, Action::Declare(_))
        && parent.is_some_and(|scope| {
            matches!(scope.kind, None | Some(Function | Method)) && !scope.has_error
        });
    match kind {
        Function if is_member => Method,
        Variable if is_member => Field,
        Function | Variable | Type if is_local => Local,
        _ => kind,
    }
}
