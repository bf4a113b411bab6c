//! Declarations that must keep the same name as the target, though no server links them to it.

use super::overrides::find_mixin_uses;
use super::{
    Occurrence, Purpose, TargetKind, Verified,
    audit::Audit,
    overrides::{find_overridden, is_member_declaration, is_protocol_member},
    resolver::{Batch, Query, Responses},
};
use lspd_syntax::occurrences::{LanguageFamily, Role};

const DEPENDENCY_REASON: &str = "the target overrides or implements this member of a dependency";
const STRUCTURAL_REASON: &str = "it may be related to the target by structural typing";
const UNION_REASON: &str = "it shares a use with the target, through a union type";

impl Audit<'_> {
    pub(super) async fn find_overrides(
        &mut self,
        declarations: &[Occurrence],
        verified: &mut Verified,
    ) {
        let method =
            verified.declarations.last().filter(|_| self.kind == TargetKind::KeywordParameter);
        let method = method.and_then(Occurrence::get_function_name).map(str::to_owned);
        // Private names do not override, and constructors need not agree.
        if !self.resolver.primary.spec.omits_overrides
            || !self.kind.is_member() && method.is_none()
            || method.as_ref().unwrap_or(&verified.name).starts_with("__")
        {
            return;
        }
        let is_member = |occurrence: &Occurrence| match &method {
            Some(method) => {
                occurrence.get_role() == Role::Declaration
                    && occurrence.get_function_name() == Some(method)
            }
            None => is_member_declaration(occurrence),
        };
        let assignments = self
            .definitions
            .iter()
            .filter(|(occurrence, (definitions, _))| definitions.contains(occurrence));
        let members = declarations.iter().chain(assignments.map(|(occurrence, _)| occurrence));
        let members: Vec<_> = members.filter(|occurrence| is_member(occurrence)).cloned().collect();
        if members.len() < 2 && self.purpose != Purpose::Rename {
            return;
        }
        let mut mixin_uses = Vec::new();
        if self.purpose == Purpose::Rename && members.len() > 1 {
            let uses = find_mixin_uses(&self.resolver, &members).await;
            mixin_uses = self.record_error(uses).unwrap_or_default();
        }
        let pairs =
            find_overridden(&self.resolver, &[&members[..], &mixin_uses].concat(), is_member).await;
        let mut pairs = self.record_error(pairs).unwrap_or_default();
        let inherited: Vec<_> =
            pairs.extract_if(.., |(member, _)| mixin_uses.contains(member)).collect();
        for by_class in inherited.chunk_by(|a, b| a.0 == b.0) {
            let own = by_class
                .iter()
                .map(|(_, member)| member)
                .find(|occurrence| occurrence.file.is_in_inventory);
            pairs.extend(
                by_class.iter().filter_map(|(_, member)| Some((own?.clone(), member.clone()))),
            );
        }
        let (internal, external): (Vec<_>, Vec<_>) = pairs
            .into_iter()
            .partition(|(_, base)| base.file.is_in_inventory || self.matches.contains(base));
        let overriding = internal.iter().filter(|(_, base)| verified.declarations.contains(base));
        verified.implementations.extend(overriding.map(|(member, _)| member.clone()));
        self.equivalences.extend(internal);
        self.propagate_matches();

        let is_rename = self.purpose == Purpose::Rename;
        let (matching, others): (Vec<_>, Vec<_>) =
            members.into_iter().partition(|occurrence| self.matches.contains(occurrence));
        let is_protocol =
            self.purpose != Purpose::References && matching.iter().any(is_protocol_member);
        let related = others
            .into_iter()
            .filter(|other| is_protocol || is_rename && is_protocol_member(other));
        self.add_unresolved(related, STRUCTURAL_REASON);
        let overridden =
            external.into_iter().filter(|(member, _)| is_rename && matching.contains(member));
        self.add_unresolved(overridden.map(|(_, base)| base), DEPENDENCY_REASON);
    }

    /// Finds what a rename of a member would break without a reference to it.
    pub(super) async fn find_structural_relatives(
        &mut self,
        candidates: &[Occurrence],
        verified: &Verified,
    ) {
        if self.kind == TargetKind::KeywordParameter {
            let is_catch_all =
                |occurrence: &Occurrence| occurrence.file.is_in_inventory && !occurrence.is_name();
            let forwarded = self.definitions.iter().filter(|(occurrence, (definitions, _))| {
                occurrence.get_role() == Role::Key && definitions.iter().all(is_catch_all)
            });
            let forwarded: Vec<_> = forwarded.map(|(occurrence, _)| occurrence.clone()).collect();
            self.add_unresolved(forwarded, "the callee takes any keyword, and may forward it");
        }
        let Some(target) = verified.declarations.last().filter(|_| self.kind.is_member()) else {
            return;
        };
        match target.file.get_family() {
            Some(LanguageFamily::Go) if self.kind == TargetKind::Method => {
                self.find_go_relatives(target).await;
                self.add_unresolved(
                    candidates
                        .iter()
                        .filter(|occurrence| is_in_anonymous_interface(occurrence))
                        .cloned(),
                    STRUCTURAL_REASON,
                );
            }
            // A literal with no declared type can supply an optional property, and no check notices its loss.
            Some(LanguageFamily::JavaScript)
                if target.file.text.as_str()[target.get_range().end..].starts_with('?') =>
            {
                let is_untyped_key = |occurrence: &&Occurrence| match (
                    occurrence.get_role(),
                    self.definitions.get(occurrence),
                ) {
                    (Role::Key, Some((definitions, _))) => definitions.contains(occurrence),
                    (Role::Shorthand, Some((definitions, _))) => {
                        !definitions.iter().any(|occurrence| {
                            occurrence.file.is_in_inventory && is_member_declaration(occurrence)
                        })
                    }
                    _ => false,
                };
                let keys: Vec<_> = candidates.iter().filter(is_untyped_key).cloned().collect();
                self.add_unresolved(keys, STRUCTURAL_REASON);
            }
            Some(LanguageFamily::Python) => {
                let others: Vec<_> = candidates
                    .iter()
                    .filter(|occurrence| {
                        !self.matches.contains(occurrence) && is_member_declaration(occurrence)
                    })
                    .collect();
                if !others.is_empty() {
                    let uses: Vec<_> = self
                        .matches
                        .iter()
                        .filter(|occurrence| occurrence.file.is_in_inventory)
                        .cloned()
                        .collect();
                    let definitions = self.request_from_owners(Query::Definition, &uses).await;
                    let shared = definitions
                        .into_values()
                        .flatten()
                        .filter(|occurrence| others.contains(&occurrence));
                    self.add_unresolved(shared, UNION_REASON);
                }
            }
            _ => {}
        }
    }

    /// An interface's implementations are renamed with it. Any other relation needs a decision.
    async fn find_go_relatives(&mut self, target: &Occurrence) {
        let mut methods = vec![target.clone()];
        if is_in_interface(target) {
            let responses = self.request_from_owners(Query::Implementations, &methods).await;
            methods.extend(
                responses
                    .into_values()
                    .flatten()
                    .filter(|occurrence| occurrence.file.is_in_inventory),
            );
            methods.sort();
            self.matches.extend(methods.iter().cloned());
            self.propagate_matches();
        }
        let responses = self.request_from_owners(Query::Implementations, &methods).await;
        let related: Vec<_> = responses.into_values().flatten().collect();
        self.resolver.files.parse(&related).await;
        let (internal, external): (Vec<_>, Vec<_>) =
            related.into_iter().partition(|occurrence| occurrence.file.is_in_inventory);
        self.add_unresolved(internal, STRUCTURAL_REASON);
        self.add_unresolved(external, DEPENDENCY_REASON);
    }

    pub(super) async fn request_from_owners(
        &mut self,
        query: Query,
        occurrences: &[Occurrence],
    ) -> Responses {
        let mut responses = Responses::new();
        for Batch { launch, occurrences } in self.resolver.group_by_server(occurrences).await.0 {
            responses.extend(self.request_all(&launch, query, &occurrences).await);
        }
        responses
    }

    fn add_unresolved(&mut self, occurrences: impl IntoIterator<Item = Occurrence>, reason: &str) {
        self.unresolved
            .extend(occurrences.into_iter().map(|occurrence| (occurrence, reason.to_owned())));
    }
}

fn is_in_interface(member: &Occurrence) -> bool {
    let declared = member
        .get_enclosing_type()
        .map(|declaration| &member.file.text.as_str()[declaration.name_range.end..]);
    declared
        .and_then(|rest| rest.split('{').next())
        .is_some_and(|header| header.trim_end().ends_with("interface"))
}

/// A method of an interface with no name, as in a type assertion. gopls does not relate it.
fn is_in_anonymous_interface(method: &Occurrence) -> bool {
    let header = method.file.text.as_str()[..method.offset].rsplit_once('{');
    header.is_some_and(|(before, body)| {
        before.trim_end().ends_with("interface") && !body.contains('}')
    }) && !is_in_interface(method)
}
