//! Which code actions and commands have no effect besides proposing an edit.

use crate::adapters::is_action_kind_within;
use lspd_config::catalog::ServerSpec;

/// Whether the server writes files itself for a code action of `kind`.
pub fn is_writing_kind(spec: &ServerSpec, kind: &str) -> bool {
    spec.writing_actions.iter().any(|writing_kind| is_action_kind_within(kind, writing_kind))
}

pub fn is_command_allowed(spec: &ServerSpec, name: &str) -> bool {
    spec.edit_commands.as_ref().is_none_or(|allowed| allowed.iter().any(|other| other == name))
}
