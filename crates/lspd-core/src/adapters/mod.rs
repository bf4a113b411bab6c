//! What differs between servers beyond catalog data: adapters and diagnostics strategies.

mod clangd;
pub mod diagnostics;
mod eslint;
mod gopls;
mod mypy;
mod project_files;
mod pyrefly;
mod pyright;
mod rust;
mod tsconfig;
mod tsgo;
mod tsserver;
mod unversioned_push;
mod vue;

use crate::{
    instance::ServerAdapter,
    lsp::{Reaction, ServerState},
};
use lspd_config::catalog::{AdapterKind, DiagnosticsStrategy, ServerSpec, TypeDisplay};
use lspd_syntax::module_summary::NameHash;
use serde_json::value::RawValue;
use std::sync::Arc;

/// The adapter for one new process of `spec`.
pub fn create_adapter(spec: &ServerSpec) -> Arc<dyn ServerAdapter> {
    match spec.adapter {
        Some(AdapterKind::Clangd) => Arc::new(clangd::ClangdAdapter::default()),
        Some(AdapterKind::Eslint) => Arc::new(eslint::EslintAdapter),
        Some(AdapterKind::Gopls) => Arc::new(gopls::GoplsAdapter::default()),
        Some(AdapterKind::Mypy) => Arc::new(mypy::MypyAdapter::default()),
        Some(AdapterKind::Pyrefly) => Arc::new(pyrefly::PyreflyAdapter::default()),
        Some(AdapterKind::RustAnalyzer) => {
            Arc::new(rust::RustAdapter::new(spec.diagnostics == DiagnosticsStrategy::Adapter))
        }
        Some(AdapterKind::Tsgo) => Arc::new(tsgo::TsgoAdapter::default()),
        Some(AdapterKind::Tsserver) => Arc::new(tsserver::TsserverAdapter::default()),
        Some(AdapterKind::Vue) => Arc::new(vue::VueAdapter),
        None => Arc::new(StandardAdapter),
    }
}

/// How a type is printed in the base and now, from the least to the most likely to have changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TypeComparison {
    Identical,
    /// The same text, with unknown parts that a call's arguments may determine.
    PartlyUnknown,
    /// The same text, which can denote different types, as that of a function can.
    Ambiguous,
    Different,
}

/// The names in a printed type. Its [`TypeComparison`] holds if each denotes one type.
#[derive(Debug, Default, Clone)]
pub struct PrintedNames {
    pub classes: Vec<NameHash>,
    /// Such as `int`.
    pub builtins: Vec<NameHash>,
    /// Such as `Any`, which code has to import.
    pub special_forms: Vec<NameHash>,
}

/// Compares the type in two hovers on the same declaration, and adds its names to `names`.
pub fn compare_hovers(
    display: TypeDisplay,
    old: &str,
    new: &str,
    names: &mut PrintedNames,
) -> TypeComparison {
    match display {
        TypeDisplay::Pyright => pyright::compare_hovers(old, new, names),
    }
}

struct StandardAdapter;

impl ServerAdapter for StandardAdapter {
    /// A user's command may wrap a server that sends these, and their method names are unambiguous.
    fn handle_notification(
        &self,
        state: &mut ServerState,
        method: &str,
        params: &RawValue,
    ) -> Option<Reaction> {
        let adapters: [&dyn ServerAdapter; 2] = [&eslint::EslintAdapter, &vue::VueAdapter];
        adapters.into_iter().find_map(|adapter| adapter.handle_notification(state, method, params))
    }
}

/// Whether the code action `kind` is `parent` or more specific, as `source.fixAll.ruff` is for
/// `source.fixAll`.
pub fn is_action_kind_within(kind: &str, parent: &str) -> bool {
    kind.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
