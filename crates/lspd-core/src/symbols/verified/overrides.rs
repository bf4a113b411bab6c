//! Members that override each other, for servers whose searches treat them as separate symbols.

use super::files::SourceFile;
use super::{
    Occurrence,
    resolver::{Query, Resolver, Responses},
};
use lspd_base::Result;
use lspd_base::text::is_word_char;
use lspd_syntax::occurrences::DeclarationKind;
use lspd_syntax::occurrences::Role;
use std::collections::BTreeSet;

/// Pairs each of `members` with the members of the same name in its class's ancestors, which may be
/// in dependencies.
pub async fn find_overridden(
    resolver: &Resolver<'_>,
    members: &[Occurrence],
    is_member: impl Fn(&Occurrence) -> bool,
) -> Result<Vec<(Occurrence, Occurrence)>> {
    // Classes are identified by the position of their name.
    let mut bases = Responses::new();
    let mut pending: BTreeSet<_> = members.iter().filter_map(find_class).collect();
    while !pending.is_empty() {
        let base_names: Vec<_> = pending.iter().flat_map(list_base_names).collect();
        let (in_project, external): (Vec<_>, Vec<_>) =
            base_names.into_iter().partition(|name| name.file.is_in_inventory);
        let (mut definitions, result) =
            resolver.request_all(&resolver.primary, Query::Definition, &external).await;
        result?;
        for batch in resolver.group_by_server(&in_project).await.0 {
            let (responses, result) =
                resolver.request_all(&batch.launch, Query::Definition, &batch.occurrences).await;
            result?;
            definitions.extend(responses);
        }
        resolver.files.parse(definitions.values().flatten().collect::<Vec<_>>()).await;
        for class in &pending {
            let resolved = list_base_names(class).filter_map(|name| definitions.get(&name));
            bases.insert(class.clone(), resolved.flatten().cloned().collect());
        }
        pending = definitions.into_values().flatten().collect();
        pending.retain(|class| !bases.contains_key(class));
    }
    let mut pairs = Vec::new();
    for member in members {
        let (mut stack, mut visited) = (Vec::from_iter(find_class(member)), BTreeSet::new());
        while let Some(class) = stack.pop() {
            for base in bases[&class].iter().filter(|base| visited.insert(*base)) {
                let declared = base
                    .file
                    .list_occurrences()
                    .filter(|other| is_member(other) && find_class(other).as_ref() == Some(base));
                pairs.extend(declared.map(|overridden| (member.clone(), overridden)));
                stack.push(base.clone());
            }
        }
    }
    Ok(pairs)
}

/// A base name of each class that has several bases, one of which is the parentless class of one of
/// `members`. Such a class makes a mixin's members override those of its other bases.
pub async fn find_mixin_uses(
    resolver: &Resolver<'_>,
    members: &[Occurrence],
) -> Result<Vec<Occurrence>> {
    let classes = members.iter().filter_map(find_class);
    let mixins = classes.filter(|class| list_base_names(class).next().is_none());
    let names: BTreeSet<_> =
        mixins.map(|class| class.file.text.as_str()[class.get_range()].to_owned()).collect();
    let mut uses = Vec::new();
    for name in names {
        let (_, scanned) = resolver.scan_other_name(&name).await;
        let occurrences = scanned.iter().flat_map(SourceFile::list_occurrences);
        // This saves parsing the files that use the class in other ways.
        uses.extend(occurrences.filter(|occurrence| {
            let (before, after) = occurrence.file.text.as_str().split_at(occurrence.offset);
            let header = before.rsplit(':').next().unwrap_or_default();
            header.contains("class ")
                && (header.contains(',')
                    || after.split(':').next().is_some_and(|rest| rest.contains(',')))
        }));
    }
    resolver.parse_until_timeout(&uses).await?;
    uses.retain(|occurrence| occurrence.classify().is_supertype);
    Ok(uses)
}

/// Also true for `self.name`, because an assignment to it declares an attribute.
pub fn is_member_declaration(occurrence: &Occurrence) -> bool {
    let receiver = occurrence.file.text.as_str()[..occurrence.offset].strip_suffix('.');
    let receiver = receiver.and_then(|before| {
        before.rsplit(|character| !is_word_char(character) && character != '.').next()
    });
    match occurrence.get_declaration() {
        Some(declaration) => {
            matches!(declaration.kind, DeclarationKind::Method | DeclarationKind::Field)
        }
        None => matches!(receiver, Some("self" | "cls")) && occurrence.get_role() == Role::Member,
    }
}

/// Whether the class of `member` names `base` among its bases.
pub fn has_base(member: &Occurrence, base: &str) -> bool {
    let is_base = |name: Occurrence| name.file.text.as_str()[name.get_range()] == *base;
    find_class(member).is_some_and(|class| list_base_names(&class).any(is_base))
}

/// Whether other classes can implement `member` without naming its class.
pub fn is_protocol_member(member: &Occurrence) -> bool {
    has_base(member, "Protocol")
}

fn find_class(member: &Occurrence) -> Option<Occurrence> {
    Some(member.with_offset(member.get_enclosing_type()?.name_range.start))
}

fn list_base_names(class: &Occurrence) -> impl Iterator<Item = Occurrence> {
    let offsets = class.get_declaration().into_iter().flat_map(|class| &class.supertype_offsets);
    offsets.map(|offset| class.with_offset(*offset))
}
