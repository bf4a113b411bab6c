//! The version of TypeScript that a project has installed. Versions differ in their diagnostics.

use crate::routing::SetupProblem;
use lspd_config::{catalog::build_typescript_spec, executables::ExecutableResolver};
use semver::Version;
use std::path::{Path, PathBuf};

/// The first version that is a native language server, without `tsserver.js`.
const FIRST_NATIVE_MAJOR: u64 = 7;

pub struct ProjectTypescript {
    package: PathBuf,
    version: Version,
}

impl ProjectTypescript {
    /// `package` is the project's `node_modules/typescript`.
    pub fn read(resolver: &mut ExecutableResolver, package: &Path) -> Option<Self> {
        Some(Self { package: package.to_owned(), version: read_version(resolver, package)? })
    }

    pub fn is_native(&self) -> bool {
        self.version.major >= FIRST_NATIVE_MAJOR
    }

    /// Where `lspctl install` puts this version. It may not exist.
    pub fn get_managed_directory(&self) -> Option<PathBuf> {
        build_typescript_spec(&self.version).map(|spec| spec.get_install_directory())
    }

    /// The problem, if the server `id` uses another version: the one in `used_package`.
    pub fn find_mismatch(
        &self,
        resolver: &mut ExecutableResolver,
        id: &str,
        used_package: &Path,
    ) -> Option<SetupProblem> {
        let used = read_version(resolver, used_package).filter(|used| *used != self.version)?;
        let description =
            format!("the project has TypeScript {}, but `{id}` checks with {used}", self.version);
        let needs_tsserver = used.major >= FIRST_NATIVE_MAJOR && !self.is_native();
        Some(match build_typescript_spec(&self.version) {
            _ if needs_tsserver => SetupProblem::new(
                &description,
                "use the server `typescript`, from",
                Some("lspctl install typescript".into()),
            ),
            Some(spec) => SetupProblem::with_install_hint(&description, &spec),
            None if !resolver.may_run(&self.package) => {
                SetupProblem::with_trust_hint(&description, resolver.root)
            }
            None => SetupProblem::without_fix(description),
        })
    }
}

fn read_version(resolver: &mut ExecutableResolver, package: &Path) -> Option<Version> {
    let manifest = resolver.tracked_fs.read_table(&package.join("package.json")).ok()?;
    manifest["version"].as_str()?.parse().ok()
}
