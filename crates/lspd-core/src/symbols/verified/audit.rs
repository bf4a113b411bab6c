//! Decides, for each code occurrence that the server's search omitted, whether it names the target.

use super::{
    Occurrence, Purpose, TargetKind, Verified,
    counterparts::{are_counterparts, is_build_output},
    resolver::{Batch, Query, Resolver, Responses},
    target_kind::is_initializer_keyword,
};
use crate::{blocking::run_blocking, routing::LaunchConfig};
use futures_util::future::join_all;
use lspd_base::Result;
use lspd_syntax::occurrences::{Declaration, DeclarationKind, LanguageFamily, Role};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub const TIMEOUT_REASON: &str = "not verified before the timeout";

pub struct Audit<'a> {
    pub(super) resolver: Resolver<'a>,
    pub(super) purpose: Purpose,
    pub(super) kind: TargetKind,
    /// Every position that is known to name the target, also in dependencies.
    pub(super) matches: BTreeSet<Occurrence>,
    /// The definitions of each candidate that resolves, with the server that resolved it.
    pub(super) definitions: BTreeMap<Occurrence, (Vec<Occurrence>, Arc<LaunchConfig>)>,
    /// Pairs of declarations that belong to one symbol.
    pub(super) equivalences: Vec<(Occurrence, Occurrence)>,
    pub(super) unresolved: BTreeMap<Occurrence, String>,
    /// Why the result may lack locations that are not in `unresolved`.
    errors: BTreeSet<String>,
}

impl<'a> Audit<'a> {
    pub fn new(resolver: Resolver<'a>, purpose: Purpose, verified: &Verified) -> Self {
        Self {
            resolver,
            purpose,
            kind: verified.kind,
            matches: verified.found.iter().chain(&verified.declarations).cloned().collect(),
            definitions: BTreeMap::new(),
            equivalences: Vec::new(),
            unresolved: BTreeMap::new(),
            errors: BTreeSet::new(),
        }
    }

    /// `candidates` are sorted and parsed.
    pub async fn run(mut self, candidates: Vec<Occurrence>, verified: &mut Verified) {
        let uses: Vec<_> =
            candidates.iter().filter(|occurrence| needs_definition(occurrence)).cloned().collect();
        self.resolve_candidates(&uses).await;
        // The search may have started in code that only a fallback server resolves.
        let origin = verified.origin.as_ref().filter(|_| verified.declarations.is_empty());
        self.matches.extend(
            origin
                .and_then(|origin| self.definitions.get(origin))
                .into_iter()
                .flat_map(|(all, _)| all.clone()),
        );
        let mut declarations: Vec<_> = candidates
            .iter()
            .filter(|occurrence| occurrence.get_role() == Role::Declaration)
            .cloned()
            .collect();
        declarations.extend(verified.declarations.iter().cloned());
        declarations.sort();
        declarations.dedup();
        self.find_counterparts(&declarations).await;
        self.equivalences.extend(candidates.iter().filter_map(pair_export_with_value));
        let definitions = self.definitions.values().map(|(definitions, _)| definitions);
        let relevant = definitions.filter(|all| {
            all.iter().any(|occurrence| {
                occurrence.file.is_in_inventory || self.matches.contains(occurrence)
            })
        });
        self.resolver.files.parse(relevant.flatten().collect::<Vec<_>>()).await;
        self.find_overrides(&declarations, verified).await;
        self.propagate_matches();
        self.search_from_declarations(&declarations, verified).await;
        self.bind_forward_references();
        self.search_from_matches(verified).await;
        match self.purpose {
            Purpose::Rename => self.find_structural_relatives(&candidates, verified).await,
            Purpose::References => self.audit_aliases().await,
            Purpose::Implementations => {}
        }
        self.unresolved.retain(|occurrence, _| {
            !verified
                .declarations
                .last()
                .is_some_and(|field| is_initializer_keyword(occurrence, field))
        });
        self.propagate_unresolved();
        let indirect = self.definitions.iter().filter(|(occurrence, (definitions, _))| {
            !self.matches.contains(occurrence)
                && occurrence.classify().is_call
                && definitions.iter().any(|definition| self.matches.contains(definition))
        });
        verified.indirect_calls = indirect.map(|(occurrence, _)| occurrence.clone()).collect();

        let project = &self.resolver.primary.root.project;
        let added = self.matches.difference(&verified.found).filter(|occurrence| {
            occurrence.file.is_in_inventory && !is_build_output(&occurrence.file, project)
        });
        // The definition of a module is a position in it, and is not a reference.
        let is_reference = |occurrence: &&Occurrence| {
            occurrence.is_name() || !verified.declarations.contains(occurrence)
        };
        verified.added = added.filter(is_reference).cloned().collect();
        self.resolver.files.parse(&verified.added).await;
        verified.unresolved.extend(self.unresolved);
        verified.errors.extend(self.errors);
    }

    async fn resolve_candidates(&mut self, candidates: &[Occurrence]) {
        let (batches, unsupported) = self.resolver.group_by_server(candidates).await;
        self.unresolved.extend(unsupported);
        let resolutions = batches.into_iter().map(|batch| resolve_batch(&self.resolver, batch));
        for (definitions, unresolved) in join_all(resolutions.collect::<Vec<_>>()).await {
            self.definitions.extend(definitions);
            self.unresolved.extend(unresolved);
        }
        // A key that resolves to nothing is a new property, not a use of a top-level symbol.
        self.unresolved.retain(|occurrence, _| {
            self.kind != TargetKind::TopLevel
                || occurrence.get_role() != Role::Key
                || occurrence.file.get_family() != Some(LanguageFamily::JavaScript)
        });
    }

    async fn find_counterparts(&mut self, declarations: &[Occurrence]) {
        let project = self.resolver.primary.root.project.clone();
        let is_possible_copy = |definition: &&Occurrence| {
            let has_file_name = |other: &Occurrence| {
                other.file.path.file_name() == definition.file.path.file_name()
            };
            !definition.file.is_in_inventory
                && (is_build_output(&definition.file, &project)
                    || declarations.iter().any(has_file_name))
        };
        let definitions = self.definitions.values().flat_map(|(definitions, _)| definitions);
        let all: BTreeSet<_> = definitions.filter(is_possible_copy).chain(declarations).collect();
        let all: Vec<_> = all.into_iter().cloned().collect();
        self.resolver.files.parse(&all).await;
        let pairs = run_blocking(move || {
            let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for occurrence in &all {
                let name =
                    occurrence.get_declaration().map(|declaration| &declaration.qualified_name);
                by_name.entry(name).or_default().push(occurrence.clone());
            }
            let mut pairs = Vec::new();
            for group in by_name.values() {
                for (index, a) in group.iter().enumerate() {
                    let others = group[..index].iter();
                    let others = others.filter(|b| are_counterparts(a, b, group, &project));
                    pairs.extend(others.map(|b| (a.clone(), b.clone())));
                }
            }
            pairs
        });
        self.equivalences.extend(pairs.await);
    }

    /// A declaration that only another server has loaded may implement the target, or replace it
    /// in another build configuration. That server's references to it then include a match.
    async fn search_from_declarations(
        &mut self,
        declarations: &[Occurrence],
        verified: &mut Verified,
    ) {
        let mut batches: BTreeMap<u64, Batch> = BTreeMap::new();
        for declaration in
            declarations.iter().filter(|occurrence| !self.matches.contains(occurrence))
        {
            let Some((_, launch)) = self.definitions.get(declaration) else { continue };
            if launch.key != self.resolver.primary.key {
                let create_batch = || Batch { launch: launch.clone(), occurrences: Vec::new() };
                let batch = batches.entry(launch.key).or_insert_with(create_batch);
                batch.occurrences.push(declaration.clone());
            }
        }
        for Batch { launch, occurrences } in batches.into_values() {
            let mut responses = self.request_all(&launch, Query::References, &occurrences).await;
            responses.retain(|_, references| {
                references.iter().any(|occurrence| self.matches.contains(occurrence))
            });
            // A build that enables more code may have both variants, and bind no use to the second.
            let get_name = |occurrence: &Occurrence| {
                occurrence.get_declaration().map(|declaration| declaration.qualified_name.clone())
            };
            let variants = occurrences.iter().filter(|occurrence| {
                launch.has_option_overrides()
                    && verified.declarations.iter().any(|target| {
                        target.file.path.parent() == occurrence.file.path.parent()
                            && get_name(target) == get_name(occurrence)
                    })
            });
            self.unresolved.extend(variants.map(|occurrence| {
                (occurrence.clone(), "it may replace the target in another build".to_owned())
            }));
            verified.implementations.extend(responses.keys().cloned());
            self.matches.extend(responses.into_keys());
        }
        self.propagate_matches();
    }

    /// Python servers give no definition for some names in strings, such as the `bound` of a `TypeVar`.
    fn bind_forward_references(&mut self) {
        let is_bound = |occurrence: &&Occurrence| {
            occurrence.file.get_family() == Some(LanguageFamily::Python)
                && occurrence.get_role() == Role::Name
                && occurrence.file.text.as_str()[..occurrence.offset].ends_with(['"', '\''])
                && occurrence.file.list_occurrences().any(|other| {
                    self.matches.contains(&other)
                        && matches!(other.get_role(), Role::Declaration | Role::Import)
                })
        };
        let bound: Vec<_> = self.unresolved.keys().filter(is_bound).cloned().collect();
        self.matches.extend(bound);
    }

    pub(super) async fn request_all(
        &mut self,
        launch: &Arc<LaunchConfig>,
        query: Query,
        occurrences: &[Occurrence],
    ) -> Responses {
        let (responses, result) = self.resolver.request_all(launch, query, occurrences).await;
        self.record_error(result);
        responses
    }

    pub(super) fn record_error<T>(&mut self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| _ = self.errors.insert(error.to_string())).ok()
    }

    /// Adds the candidates that resolve to a match, until there are no more.
    pub(super) fn propagate_matches(&mut self) {
        loop {
            let bound = self.definitions.iter().filter(|(occurrence, (definitions, _))| {
                !self.matches.contains(occurrence)
                    && definitions.iter().any(|definition| self.is_target(definition))
                    && !definitions.iter().any(|definition| self.is_other_binding(definition))
            });
            let equivalent = (self.equivalences.iter())
                .filter(|(a, b)| self.matches.contains(a) != self.matches.contains(b))
                .flat_map(|(a, b)| [a, b]);
            let added: Vec<_> =
                bound.map(|(occurrence, _)| occurrence).chain(equivalent).cloned().collect();
            if added.is_empty() {
                return;
            }
            self.matches.extend(added);
        }
    }

    /// A shorthand names the target, and also declares a different property or variable.
    fn is_target(&self, definition: &Occurrence) -> bool {
        self.matches.contains(definition)
            && match definition.get_role() {
                Role::Shorthand => self.kind != TargetKind::TopLevel,
                Role::PatternShorthand => self.kind == TargetKind::TopLevel,
                _ => true,
            }
    }

    /// For a call through a variable or a property, TypeScript also returns the function that is called.
    fn is_other_binding(&self, definition: &Occurrence) -> bool {
        let is_variable = |declaration: &Declaration| {
            matches!(
                declaration.kind,
                DeclarationKind::Variable | DeclarationKind::Local | DeclarationKind::Parameter
            )
        };
        definition.file.get_family() == Some(LanguageFamily::JavaScript)
            && definition.is_name()
            && !self.is_target(definition)
            && (matches!(
                definition.get_role(),
                Role::Key | Role::ExportKey | Role::Shorthand | Role::PatternShorthand
            ) || definition.get_declaration().is_some_and(is_variable))
    }

    /// The uses of an unresolved import or declaration are unresolved too.
    fn propagate_unresolved(&mut self) {
        self.unresolved.retain(|occurrence, _| !self.matches.contains(occurrence));
        for (occurrence, (definitions, _)) in &self.definitions {
            let import = definitions.iter().find_map(|definition| {
                let is_binding =
                    || matches!(definition.get_role(), Role::Import | Role::Declaration);
                self.unresolved.get(definition).filter(|_| is_binding())
            });
            if let Some(reason) = import.filter(|_| !self.matches.contains(occurrence)) {
                self.unresolved.insert(occurrence.clone(), reason.clone());
            }
        }
    }
}

type Resolution =
    (Vec<(Occurrence, (Vec<Occurrence>, Arc<LaunchConfig>))>, Vec<(Occurrence, String)>);

/// Returns the definitions of the occurrences that resolve, and a reason for each of the others.
pub async fn resolve_batch(resolver: &Resolver<'_>, batch: Batch) -> Resolution {
    let Batch { launch, occurrences: mut pending } = batch;
    let (mut resolved, mut launches, mut is_first) = (Vec::new(), vec![launch], true);
    let (mut failure, mut answered) = (None, BTreeSet::new());
    while let Some(launch) = launches.pop().filter(|_| !pending.is_empty()) {
        let (mut responses, result) =
            resolver.request_all(&launch, Query::Definition, &pending).await;
        pending.retain(|occurrence| match responses.remove(occurrence) {
            Some(definitions) if is_resolved(occurrence, &definitions) => {
                resolved.push((occurrence.clone(), (definitions, launch.clone())));
                false
            }
            response => {
                answered.extend(response.map(|_| occurrence.clone()));
                true
            }
        });
        if std::mem::take(&mut is_first) {
            failure = result.err();
            let mut in_build = pending.clone();
            in_build.retain(|occurrence| occurrence.get_role() != Role::Unknown);
            launches = resolver.list_fallbacks(&launch, &in_build).await;
            launches.reverse();
        }
    }
    let get_reason = |occurrence: &Occurrence| match &failure {
        _ if answered.contains(occurrence) => explain_unresolved(occurrence).to_owned(),
        Some(error) if !resolver.has_timed_out() => error.to_string(),
        _ => TIMEOUT_REASON.to_owned(),
    };
    (
        resolved,
        pending.iter().map(|occurrence| (occurrence.clone(), get_reason(occurrence))).collect(),
    )
}

/// Python's declarations are related by syntax alone, which saves opening their files.
fn needs_definition(occurrence: &Occurrence) -> bool {
    occurrence.get_role() != Role::Declaration
        || occurrence.file.get_family() != Some(LanguageFamily::Python)
}

/// An import or a pattern whose source is unknown resolves to itself.
fn is_resolved(occurrence: &Occurrence, definitions: &[Occurrence]) -> bool {
    let is_binding = matches!(occurrence.get_role(), Role::Import | Role::PatternShorthand);
    let is_alias = occurrence.file.text.as_str()[..occurrence.offset].trim_end().ends_with(" as");
    definitions.iter().any(|definition| !is_binding || is_alias || definition != occurrence)
}

/// `module.exports = { name: name }` means the same as the shorthand.
fn pair_export_with_value(key: &Occurrence) -> Option<(Occurrence, Occurrence)> {
    let text = key.file.text.as_str();
    let rest = text[key.get_range().end..].trim_start().strip_prefix(':')?.trim_start();
    let value = key.with_offset(text.len() - rest.len());
    (key.get_role() == Role::ExportKey && value.is_name()).then(|| (key.clone(), value))
}

fn explain_unresolved(occurrence: &Occurrence) -> &'static str {
    use LanguageFamily::{C, Go, Rust};
    match (occurrence.get_role(), occurrence.file.get_family()) {
        (Role::Unknown, Some(Rust | C)) => "it is in a macro or in inactive code",
        (_, Some(Rust | C | Go)) => "it is in code that the build excludes, or that has errors",
        (Role::Member | Role::PatternShorthand, _) => "the receiver's type is unknown",
        (Role::Import | Role::ModulePath, _) => "the import does not resolve",
        (Role::Key, _) => "the callee's or the object's type is unknown",
        _ => "the name does not resolve",
    }
}
