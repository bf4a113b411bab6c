//! Uses of the target that do not contain its name.

use super::{
    Occurrence, Purpose, TargetKind, Verified,
    audit::{Audit, resolve_batch},
    files::SourceFile,
    resolver::Query,
};
use lspd_syntax::occurrences::{LanguageFamily, Role};
use std::collections::{BTreeMap, BTreeSet};

impl Audit<'_> {
    /// Searches from a new match in each server, which finds uses under an alias, and
    /// implementations that do not name the target.
    pub(super) async fn search_from_matches(&mut self, verified: &mut Verified) {
        let query = match self.purpose {
            Purpose::Rename => return,
            Purpose::References => Query::References,
            Purpose::Implementations => Query::Implementations,
        };
        let mut origins = BTreeMap::new();
        for (occurrence, (_, launch)) in &self.definitions {
            let may_have_alias = matches!(occurrence.get_role(), Role::Import | Role::Key);
            if self.matches.contains(occurrence)
                && (may_have_alias || self.purpose == Purpose::Implementations)
            {
                // An alias is searched from its own import, since it may be local to that file.
                let is_aliased = may_have_alias && has_alias(occurrence);
                let key = (launch.key, is_aliased.then(|| occurrence.clone()));
                origins.entry(key).or_insert((launch.clone(), occurrence.clone()));
            }
        }
        for (launch, origin) in origins.into_values() {
            let results = self.request_all(&launch, query, &[origin]).await.into_values().flatten();
            match query {
                Query::Implementations => verified.implementations.extend(results),
                _ => self.matches.extend(results),
            }
        }
    }

    /// Only TypeScript's search follows `name as alias` by itself, so each alias is audited as a name.
    pub(super) async fn audit_aliases(&mut self) {
        let imports: Vec<_> = self
            .matches
            .iter()
            .filter(|occurrence| find_alias(occurrence).is_some())
            .cloned()
            .collect();
        self.resolver.files.parse(&imports).await;
        let imports = imports.iter().filter(|occurrence| occurrence.get_role() == Role::Import);
        let aliases: Vec<_> = imports.filter_map(find_alias).collect();
        self.matches.extend(aliases.iter().cloned());
        let names: BTreeSet<_> = aliases
            .iter()
            .map(|occurrence| &occurrence.file.text.as_str()[occurrence.get_range()])
            .collect();
        for name in names {
            let (resolver, scanned) = self.resolver.scan_other_name(name).await;
            let family = aliases[0].file.get_family();
            let scanned = scanned.iter().filter(|file| file.get_family() == family);
            let mut candidates: Vec<_> = scanned.flat_map(SourceFile::list_occurrences).collect();
            self.record_error(resolver.parse_until_timeout(&candidates).await)
                .unwrap_or_else(|| candidates.clear());
            candidates.retain(|occurrence| {
                !self.matches.contains(occurrence)
                    && !matches!(
                        occurrence.get_role(),
                        Role::Text | Role::ModulePath | Role::Declaration
                    )
                    && TargetKind::TopLevel.may_be_named_by(occurrence, None)
            });
            let (batches, mut unresolved) = resolver.group_by_server(&candidates).await;
            for batch in batches {
                let (resolved, remaining) = resolve_batch(&resolver, batch).await;
                let bound = resolved.into_iter().filter(|(_, (definitions, _))| {
                    definitions.iter().any(|occurrence| self.matches.contains(occurrence))
                });
                self.matches.extend(bound.map(|(occurrence, _)| occurrence).collect::<Vec<_>>());
                unresolved.extend(remaining);
            }
            // An untyped receiver is unlikely to be the module that has the alias.
            unresolved.retain(|(occurrence, _)| occurrence.get_role() != Role::Member);
            self.unresolved.extend(unresolved);
        }
    }
}

/// The alias in `name as alias`, outside JavaScript. It may also be the type of a cast.
pub fn find_alias(occurrence: &Occurrence) -> Option<Occurrence> {
    let (file, text) = (&occurrence.file, occurrence.file.text.as_str());
    let rest = text[occurrence.get_range().end..].strip_prefix(" as ")?.trim_start();
    let alias = occurrence.with_offset(text.len() - rest.len());
    (file.is_in_inventory
        && file.get_family() != Some(LanguageFamily::JavaScript)
        && !alias.is_name()
        && &text[alias.get_range()] != "_")
        .then_some(alias)
}

fn has_alias(occurrence: &Occurrence) -> bool {
    let rest = occurrence.file.text.as_str()[occurrence.get_range().end..].trim_start();
    rest.starts_with("as ") || rest.starts_with(':') && !rest.starts_with("::")
}
