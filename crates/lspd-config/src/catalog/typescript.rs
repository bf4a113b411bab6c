//! Managed installs of one TypeScript version, for projects whose own copy may not run.

use super::{Package, ServerSpec};
use semver::Version;

const ID_PREFIX: &str = "typescript@";
/// An untrusted project selects the version. Older ones ignore the client's file watcher, and are
/// not known to keep plugin paths out of the project.
const MIN_VERSION: (u64, u64) = (5, 5);

/// The entry that `lspctl install typescript@VERSION` installs.
pub fn build_typescript_spec(version: &Version) -> Option<ServerSpec> {
    let id = format!("{ID_PREFIX}{version}");
    ((version.major, version.minor) >= MIN_VERSION).then(|| ServerSpec {
        package: Some(Package::Npm(vec![id.clone()])),
        install_hint: Some(format!("lspctl install {id}")),
        package_id: id.clone(),
        id,
        ..ServerSpec::default()
    })
}

/// `None` unless `id` has the form `typescript@VERSION`.
pub fn parse_typescript_id(id: &str) -> Option<Result<ServerSpec, String>> {
    let version = id.strip_prefix(ID_PREFIX)?.parse().ok();
    let (major, minor) = MIN_VERSION;
    Some(version.as_ref().and_then(build_typescript_spec).ok_or_else(|| {
        format!(
            "`{id}` must name an exact version from {major}.{minor}.0 on, as in `{ID_PREFIX}5.9.3`"
        )
    }))
}
