//! Nests the declarations of a file, which gives their containers and final kinds.

use super::{
    LeadingPart, OutlineItem, SyntaxOutline,
    collect::{Site, Sites},
    is_callable, is_type,
};
use crate::{
    occurrences::{
        DeclarationKind, Language, LanguageFamily,
        grammars::{Action, CommentRules, get_comment_rules},
    },
    tree::is_first_on_line,
};
use lspd_api::SymbolKind::{
    self, Constant, Constructor, EnumMember, Field, Function, Method, Object, Property, Variable,
};
use lspd_base::text::split_words;
use std::{cmp::Reverse, collections::HashSet, ops::Range};

/// Bounds the length of qualified names. Deeper declarations are omitted.
const MAX_SCOPE_DEPTH: usize = 100;
const MAX_SIGNATURE_BYTES: usize = 400;

struct Scope {
    range: Range<usize>,
    /// `None` for an anonymous function.
    kind: Option<SymbolKind>,
    /// The index of its item, or else of the nearest one around it.
    item_index: Option<usize>,
    qualified_name: String,
    is_in_function: bool,
}

struct Builder<'a> {
    family: LanguageFamily,
    comments: CommentRules,
    text: &'a str,
    sites: Sites<'a>,
    scopes: Vec<Scope>,
    /// Each item with the index of its parent.
    items: Vec<(OutlineItem, Option<usize>)>,
    /// The fields that methods assign. Another member of the same name takes precedence.
    instance_fields: Vec<(OutlineItem, Option<usize>)>,
    /// The name of each item, with the index of its parent.
    declared_names: HashSet<(Option<usize>, String)>,
}

pub(super) fn nest_sites(language: Language, text: &str, mut sites: Sites) -> SyntaxOutline {
    let declarations = std::mem::take(&mut sites.declarations).into_iter();
    let mut entries: Vec<_> = declarations.map(|it| (it.node_range.clone(), Some(it))).collect();
    entries.extend(sites.closures.drain(..).map(|range| (range, None)));
    entries.sort_by_key(|(range, site)| (range.start, Reverse(range.end), site.is_none()));
    for in_statement in entries.chunk_by_mut(|a, b| a.0 == b.0 && b.1.is_some()) {
        let is_shared = in_statement.len() > 1;
        let sites = in_statement.iter_mut().filter_map(|(_, site)| site.as_mut());
        sites.for_each(|site| site.shares_statement |= is_shared);
    }
    let (scopes, items, instance_fields, declared_names) = Default::default();
    let (family, comments) = (language.get_family(), get_comment_rules(language));
    let mut builder =
        Builder { family, comments, text, sites, scopes, items, instance_fields, declared_names };
    for (range, site) in entries {
        // Declarations with one range are siblings, as in `int f(), g();`.
        let is_closed = |scope: &mut Scope| {
            scope.range.end < range.end || scope.range == range && site.is_some()
        };
        while builder.scopes.pop_if(is_closed).is_some() {}
        match site {
            _ if builder.scopes.len() == MAX_SCOPE_DEPTH => {
                builder.sites.error_offset.get_or_insert(range.start);
            }
            Some(site) => builder.add_site(site),
            None => builder.open_closure(range),
        }
    }
    builder.into_outline()
}

/// The number of leading `parts` that are a license notice: one block comment, or a run of line
/// comments.
fn count_license_parts(text: &str, parts: &[LeadingPart]) -> usize {
    let comments =
        parts.iter().take_while(|part| !part.is_attribute).map(|part| &text[part.range.clone()]);
    let is_notice =
        |comment: &str| ["Copyright", "SPDX-License"].iter().any(|it| comment.contains(it));
    let is_plain_line = |comment: &&str| !comment.starts_with("/*") && !comment.starts_with("///");
    match comments.clone().take_while(is_plain_line).count() {
        0 => comments.take(1).filter(|it| is_notice(it)).count(),
        count if comments.take(count).any(is_notice) => count,
        _ => 0,
    }
}

impl Builder<'_> {
    fn open_closure(&mut self, range: Range<usize>) {
        let parent = self.scopes.last();
        self.scopes.push(Scope {
            range,
            kind: None,
            item_index: parent.and_then(|scope| scope.item_index),
            qualified_name: parent.map(|scope| scope.qualified_name.clone()).unwrap_or_default(),
            is_in_function: true,
        });
    }

    fn add_site(&mut self, site: Site) {
        let is_type_scope =
            |scope: &Scope| scope.kind.is_some_and(|it| is_type(it) || it == Object);
        if site.action == Action::InstanceField {
            if let Some(class) = self.scopes.iter().rfind(|scope| is_type_scope(scope)) {
                let field = self.build_item(&site, site.kind, Some(class));
                self.instance_fields.push((field, class.item_index));
            }
            return;
        }
        let parent = self.scopes.last();
        let is_local = parent.is_some_and(|scope| scope.kind.is_none_or(is_callable));
        let is_in_type = parent.is_some_and(is_type_scope);
        let is_qualified = self.sites.qualifiers.contains_key(&site.node_range);
        let is_in_member = parent.is_some_and(|it| matches!(it.kind, Some(Field | EnumMember)));
        let kind = match site.kind {
            Variable | Constant if is_local => return,
            Field | Property if !is_in_type && !is_in_member => return,
            // In C++, `Shape shape(size);` has the syntax of a prototype.
            Function if is_local && site.is_prototype && self.family == LanguageFamily::C => return,
            Function if is_in_type || is_qualified => Method,
            Variable if is_in_type => Field,
            kind => kind,
        };
        let mut item = self.build_item(&site, kind, parent);
        let parent_index = parent.and_then(|scope| scope.item_index);
        let is_first = self.declared_names.insert((parent_index, item.name.clone()));
        let declares_by_assigning = matches!(
            self.family,
            LanguageFamily::Python | LanguageFamily::Ruby | LanguageFamily::Php
        );
        if !is_first && declares_by_assigning && matches!(kind, Variable | Constant | Field) {
            return;
        }
        let type_name = item.container.as_deref().and_then(|name| name.rsplit('.').next());
        if self.family == LanguageFamily::C && kind == Method && type_name == Some(&item.name) {
            item.kind = Constructor;
        }
        let is_container = match kind {
            // An object literal contains its methods.
            Variable | Constant => self.family == LanguageFamily::JavaScript,
            Field => !declares_by_assigning,
            _ => site.action != Action::Alias,
        };
        if is_container {
            let own_name =
                if item.is_group { &self.text[item.name_range.clone()] } else { &item.name };
            let names = item.container.as_deref().into_iter().chain([own_name]);
            self.scopes.push(Scope {
                range: site.node_range,
                kind: Some(kind),
                item_index: Some(self.items.len()),
                qualified_name: Vec::from_iter(names).join("."),
                // After a missing brace, top-level declarations appear to be inside the function.
                is_in_function: item.is_nested || is_callable(kind) && !site.has_error,
            });
        }
        self.items.push((item, parent_index));
    }

    fn build_item(&self, site: &Site, kind: SymbolKind, parent: Option<&Scope>) -> OutlineItem {
        let text = self.text;
        let (mut range, leading_parts) = self.split_leading_parts(site);
        let has_separator = text[range.end..].starts_with([',', ';']);
        range.end += usize::from(has_separator);
        let signature = self.build_signature(site, kind, &range);
        let written_name = &text[site.name_range.clone()];
        let name = match self.family {
            LanguageFamily::Php => written_name.trim_start_matches('$'),
            _ => written_name,
        };
        let is_group = site.action == Action::Scope(DeclarationKind::Type);
        let qualifiers = self.sites.qualifiers.get(&site.node_range).into_iter().flatten().copied();
        let outer_name = parent.map(|scope| &*scope.qualified_name).filter(|name| !name.is_empty());
        let container = Vec::from_iter(outer_name.into_iter().chain(qualifiers)).join(".");
        let parent_item =
            parent.and_then(|scope| scope.item_index).map(|index| &self.items[index].0);
        let is_test_attribute = |part: &LeadingPart| {
            let attribute = &text[part.range.clone()];
            part.is_attribute
                && !attribute.contains("not(")
                && !attribute.starts_with("#[cfg_attr")
                && split_words(attribute).take(3).any(|word| word.ends_with("test"))
        };
        OutlineItem {
            name: if is_group { signature.clone() } else { name.to_owned() },
            container: Some(container).filter(|container| !container.is_empty()),
            kind,
            signature,
            depth: parent_item.map_or(0, |parent| parent.depth + 1),
            name_range: site.name_range.end - name.trim_start_matches('#').len()
                ..site.name_range.end,
            is_test: parent_item.is_some_and(|parent| parent.is_test)
                || self.family == LanguageFamily::Rust
                    && leading_parts.iter().any(is_test_attribute),
            range,
            leading_parts,
            has_separator,
            is_nested: parent.is_some_and(|scope| scope.is_in_function),
            is_group,
            is_prototype: site.is_prototype,
            shares_statement: site.shares_statement,
            has_error: site.has_error,
        }
    }

    /// Some grammars put attributes inside a declaration's node, and others before it.
    fn split_leading_parts(&self, site: &Site) -> (Range<usize>, Vec<LeadingPart>) {
        let (text, parts) = (self.text, &self.sites.leading_parts);
        let mut start = site.statement_range.start;
        let statement = text[site.statement_range.clone()].trim_end();
        // In code without semicolons, one at the start of a line belongs to the next statement.
        let before_semicolon = statement.strip_suffix(';').filter(|it| {
            self.family == LanguageFamily::JavaScript
                && it.trim_end_matches([' ', '\t']).ends_with('\n')
        });
        let end = (start + before_semicolon.unwrap_or(statement).trim_end().len())
            .max(site.name_range.end);
        let mut end_index = parts.partition_point(|part| part.range.start < start);
        while let Some(part) = parts.get(end_index).filter(|part| part.range.start == start) {
            start = text.len() - text[part.range.end..].trim_start().len();
            end_index += 1;
        }
        let mut next_start = start;
        let is_attached = |part: &&LeadingPart| {
            let gap = &text[part.range.end.min(next_start)..next_start];
            let content = &text[part.range.clone()];
            next_start = part.range.start;
            let is_adjacent =
                || gap.matches('\n').count() < 2 || self.comments.is_doc_comment(content);
            let is_inner = self.comments.applies_to_file(content);
            let follows_attribute = || {
                let index = parts.partition_point(|other| other.range.start < part.range.start);
                parts[..index].last().is_some_and(|previous| {
                    previous.is_attribute
                        && text[previous.range.end.min(part.range.start)..part.range.start]
                            .trim_start()
                            .is_empty()
                })
            };
            gap.trim_start().is_empty()
                && (part.is_attribute
                    || follows_attribute()
                    || !is_inner && is_adjacent() && is_first_on_line(text, part.range.start))
        };
        let count = parts[..end_index].iter().rev().take_while(is_attached).count();
        let attached = &parts[end_index - count..end_index];
        (
            start.min(site.name_range.start)..end,
            attached[count_license_parts(text, attached)..].to_vec(),
        )
    }

    /// The text before the body on one line, without comments. For a value, its first line.
    fn build_signature(&self, site: &Site, kind: SymbolKind, range: &Range<usize>) -> String {
        let (text, parts) = (self.text, &self.sites.leading_parts);
        let limit = text.floor_char_boundary(range.end.min(range.start + 8 * MAX_SIGNATURE_BYTES));
        let first_line = || text[range.start..limit].lines().next().unwrap_or_default();
        let is_complete =
            site.body_offset.is_some() || is_callable(kind) && !first_line().ends_with('{');
        let end = match is_complete {
            true => site.body_offset.unwrap_or(limit).clamp(range.start, limit),
            false => range.start + first_line().len(),
        };
        let (mut code, mut position) = (String::new(), range.start);
        let following = &parts[parts.partition_point(|part| part.range.start < range.start)..];
        for part in following.iter().take_while(|part| part.range.start < end) {
            if !part.is_attribute {
                code += &text[position..part.range.start];
                position = part.range.end.min(end);
            }
        }
        code += &text[position..end];
        let line = Vec::from_iter(code.split_whitespace()).join(" ");
        let line = line.replace("( ", "(").replace(", )", ")").replace(" )", ")");
        let line = line.trim_end_matches("=>").trim_end_matches([' ', ':', ';', ',']);
        let header = line.strip_suffix(" {").filter(|_| is_type(kind) || is_callable(kind));
        let is_truncated =
            line.len() > MAX_SIGNATURE_BYTES || !is_complete && header.is_none() && end < range.end;
        let line = header.unwrap_or(line).trim_end_matches(" =");
        let line = &line[..line.floor_char_boundary(MAX_SIGNATURE_BYTES)];
        if is_truncated { format!("{line} …") } else { line.to_owned() }
    }

    fn into_outline(mut self) -> SyntaxOutline {
        for (field, class_index) in self.instance_fields {
            if self.declared_names.insert((class_index, field.name.clone())) {
                self.items.push((field, class_index));
            }
        }
        // The last list has the items without a parent.
        let root_index = self.items.len();
        let mut children = vec![Vec::new(); root_index + 1];
        for (index, (item, parent_index)) in self.items.into_iter().enumerate() {
            children[parent_index.unwrap_or(root_index)].push((index, item));
        }
        let mut take_children = |index: usize| {
            let mut list = std::mem::take(&mut children[index]);
            list.sort_by_key(|(_, item)| Reverse((item.range.start, item.name_range.start)));
            list
        };
        let (mut items, mut stack) = (Vec::with_capacity(root_index), take_children(root_index));
        while let Some((index, item)) = stack.pop() {
            items.push(item);
            stack.extend(take_children(index));
        }
        SyntaxOutline { items, error_offset: self.sites.error_offset }
    }
}
