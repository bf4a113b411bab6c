//! Environment variables that a config file references.
//!
//! A daemon that `lspctl` starts does not inherit the caller's environment. These variables are
//! forwarded under a prefix, so that they do not affect the daemon or its servers.

use std::{cell::RefCell, collections::BTreeMap, env, path::Path, process::Command};

const PREFIX: &str = "LSPD_NAMED_";
/// The names, separated by `=`, that `lspctl` looked up when it started the daemon. It starts
/// with [`PREFIX`], so child processes do not inherit it.
const LOOKED_UP_NAMES: &str = "LSPD_NAMED__LOOKED_UP";

thread_local! {
    /// `Some` during [`record_lookups`].
    static LOOKUPS: RefCell<Option<BTreeMap<String, Option<String>>>> = const { RefCell::new(None) };
}

pub fn get_variable(name: &str) -> Option<String> {
    let value = env::var(format!("{PREFIX}{name}")).or_else(|_| env::var(name)).ok();
    LOOKUPS.with_borrow_mut(|lookups| lookups.as_mut()?.insert(name.to_owned(), value.clone()));
    value
}

/// Whether `lspctl` started this daemon from a directory whose config does not reference `name`.
pub(crate) fn was_not_looked_up(name: &str) -> bool {
    env::var(LOOKED_UP_NAMES).is_ok_and(|names| !names.split('=').any(|other| other == name))
}

/// The note for a variable that `file` references and the daemon does not have.
pub(crate) fn describe_missing(file: &Path, name: &str) -> String {
    format!(
        "{}: the daemon was started without the environment variable `{name}`; \
         to pass it, run `lspctl stop`, then repeat the request from this project with it set",
        file.display()
    )
}

/// Returns the environment that forwards to a daemon each variable that `load_config` looks up.
pub(crate) fn record_lookups(load_config: impl FnOnce()) -> BTreeMap<String, String> {
    LOOKUPS.set(Some(BTreeMap::new()));
    load_config();
    let lookups = LOOKUPS.take().unwrap_or_default();
    let names: Vec<_> =
        lookups.keys().map(String::as_str).filter(|name| !name.contains('\0')).collect();
    let mut forwarded = BTreeMap::from([(LOOKED_UP_NAMES.to_owned(), names.join("="))]);
    forwarded.extend(
        lookups.into_iter().filter_map(|(name, value)| Some((format!("{PREFIX}{name}"), value?))),
    );
    forwarded
}

/// Hides the forwarded variables from a child process: they may hold another project's tokens.
pub fn remove_forwarded(command: &mut Command) {
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            command.env_remove(name);
        }
    }
}
