//! Finds the project's Lombok, which generates members only if it is an agent of the server's JVM.

use super::resolved::{ResolvedToolchain, find_server_only};
use crate::routing::{LaunchError, SetupProblem};
use lspd_base::{dirs, fs::TrackedFs};
use lspd_config::{catalog::ServerSpec, executables::ExecutableResolver};
use std::path::{Path, PathBuf};

/// Relative to the root.
const VENDORED_JARS: [&str; 4] =
    ["lib/lombok*.jar", "lib/*/lombok*.jar", "libs/lombok*.jar", "lombok*.jar"];
/// Maven's and Gradle's caches, relative to the home directory.
const CACHED_JARS: [&str; 2] = [
    ".m2/repository/org/projectlombok/lombok/*/lombok-*.jar",
    ".gradle/caches/modules-2/files-2.1/org.projectlombok/lombok/*/*/lombok-*.jar",
];
const BUILD_FILES: [&str; 4] =
    ["pom.xml", "build.gradle", "build.gradle.kts", "libs.versions.toml"];
/// The root and its modules.
const BUILD_FILE_DIRS: [&str; 3] = ["", "*/", "*/*/"];

/// Sets `${lombok_agent}`.
pub fn find_java_server(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
) -> Result<ResolvedToolchain, LaunchError> {
    let mut toolchain = find_server_only(spec, resolver, &[])?;
    let (tracked_fs, root) = (&mut *resolver.tracked_fs, &resolver.root.dir);
    let mut jar = list_jars(tracked_fs, root, &VENDORED_JARS).pop().map(|(_, path)| path);
    if jar.is_none()
        && let Some(declarations) = read_declarations(tracked_fs, root)
    {
        // A parent POM or a plugin may select the version, and then the newest is used.
        let jars = list_jars(tracked_fs, dirs::get_home_dir(), &CACHED_JARS);
        let declared = jars.iter().rfind(|(version, _)| declarations.contains(version));
        jar = declared.or(jars.last()).map(|(_, path)| path.clone());
        toolchain.diagnostics_problem = jar.is_none().then(|| {
            SetupProblem::without_fix(format!(
                "`{}` runs without Lombok, whose jar is in neither ~/.m2 nor ~/.gradle, so its \
                 diagnostics may be wrong; build the project once",
                spec.id
            ))
        });
    }
    let argument = jar.map(|jar| format!("--jvm-arg=-javaagent:{}", jar.display()));
    toolchain.variables.insert("lombok_agent", argument.into());
    Ok(toolchain)
}

/// The text of the build files that mention Lombok.
fn read_declarations(tracked_fs: &mut TrackedFs, root: &Path) -> Option<String> {
    let mut declarations = String::new();
    for (dir, name) in BUILD_FILE_DIRS.iter().flat_map(|dir| BUILD_FILES.map(|name| (dir, name))) {
        for file in tracked_fs.expand_pattern(root, &format!("{dir}{name}")) {
            let text = tracked_fs.read_text(&file).filter(|text| text.as_str().contains("lombok"));
            declarations.extend(text.as_deref().map(|text| text.as_str()));
        }
    }
    Some(declarations).filter(|declarations| !declarations.is_empty())
}

/// Each `lombok.jar` or `lombok-VERSION.jar` with its version, the newest last.
fn list_jars(tracked_fs: &mut TrackedFs, dir: &Path, patterns: &[&str]) -> Vec<(String, PathBuf)> {
    let add_version = |path: PathBuf| {
        let version = path.file_stem()?.to_str()?.strip_prefix("lombok")?.trim_start_matches('-');
        let is_version = version.chars().all(|it| it.is_ascii_digit() || it == '.');
        is_version.then(|| (version.to_owned(), path.clone()))
    };
    let paths = patterns.iter().flat_map(|pattern| tracked_fs.expand_pattern(dir, pattern));
    let mut jars: Vec<_> = paths.filter_map(add_version).collect();
    jars.sort_by_cached_key(|(version, _)| {
        version.split('.').map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>()
    });
    jars
}
