//! Finds the TypeScript for a project: `tsserver.js` up to version 6, and a native language server
//! from 7.

use super::{
    dependencies,
    resolved::{ResolvedToolchain, find_server_only, to_path_value},
    typescript_version::ProjectTypescript,
};
use crate::routing::LaunchError;
use lspd_config::{
    catalog::{self, ServerSpec, Toolchain},
    executables::ExecutableResolver,
};
use std::{
    fs,
    path::{Path, PathBuf},
};

const PROJECT_BINS: &[&str] = &["node_modules/.bin"];
const TSSERVER: &str = "lib/tsserver.js";

/// Always sets the path of `tsserver.js`: by default the server would run an untrusted project's.
pub fn find_tsserver(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
) -> Result<ResolvedToolchain, LaunchError> {
    let project_package = find_typescript_package(resolver, &resolver.root.dir.clone());
    let is_native = project_package.as_ref().is_some_and(|project_package| {
        !resolver.tracked_fs.exists(&project_package.join(TSSERVER))
    });
    let native = catalog::get_built_in_servers()
        .iter()
        .find(|spec| spec.toolchain == Some(Toolchain::TypescriptNative));
    if is_native
        && !spec.is_required
        && native.is_some_and(|native| find_native(native, resolver).is_ok())
    {
        return Err(LaunchError::unusable(
            "the project uses TypeScript 7, which `tsgo` serves".into(),
        ));
    }
    let mut toolchain = find_library(spec, resolver)?;
    let tsserver = toolchain.variables["tsserver"].as_str().map(Path::new);
    let used_package = tsserver.and_then(|script| script.parent()?.parent());
    // A path in the user's config selects a version on purpose.
    if let Some(used_package) = used_package.filter(|_| get_configured_tsserver(spec).is_none()) {
        toolchain.diagnostics_problem = read_project_typescript(resolver)
            .and_then(|project| project.find_mismatch(resolver, &spec.id, used_package));
    }
    Ok(toolchain)
}

pub fn find_node_server(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
) -> Result<ResolvedToolchain, LaunchError> {
    let toolchain = find_server_only(spec, resolver, PROJECT_BINS)?;
    Ok(ResolvedToolchain { missing_dependencies: dependencies::check_node(resolver), ..toolchain })
}

/// Without the ESLint library, the server would report no diagnostics.
pub fn find_eslint(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
) -> Result<ResolvedToolchain, LaunchError> {
    let toolchain = find_server_only(spec, resolver, PROJECT_BINS)?;
    if find_package(resolver, &resolver.root.dir.clone(), "eslint").is_some() {
        return Ok(toolchain);
    }
    let description = "ESLint is not installed in the project";
    Err(LaunchError::Missing(dependencies::build_node_problem(resolver, description)))
}

/// Sets `tsserver` and its directory `tsdk`: the project's if the exec policy allows, else a managed
/// install of that version, else the server's.
pub fn find_library(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
) -> Result<ResolvedToolchain, LaunchError> {
    let mut toolchain = find_node_server(spec, resolver)?;
    let project_package = find_typescript_package(resolver, &resolver.root.dir.clone());
    let project = read_project_typescript(resolver);
    let managed_directory = project.as_ref().and_then(ProjectTypescript::get_managed_directory);
    let dirs = resolver.get_server_dirs(spec, PROJECT_BINS);
    let sibling_programs =
        [toolchain.programs.clone(), resolver.find_in(&dirs, "tsserver")].concat();
    let find_adjacent_package =
        |program: &PathBuf| find_typescript_package(resolver, &fs::canonicalize(program).ok()?);
    let packages: Vec<_> = project_package
        .into_iter()
        .chain(managed_directory.map(|dir| dir.join("node_modules/typescript")))
        .chain(sibling_programs.iter().filter_map(find_adjacent_package))
        .collect();
    let mut scripts = packages.iter().map(|package| package.join(TSSERVER));
    let tsserver =
        scripts.find(|script| resolver.may_run(script) && resolver.tracked_fs.exists(script));
    let build_missing_error = || {
        LaunchError::missing(
            &format!("`{}` has no `typescript` package installed with it", spec.command),
            spec,
        )
    };
    let tsserver = get_configured_tsserver(spec)
        .map(PathBuf::from)
        .or(tsserver)
        .ok_or_else(build_missing_error)?;
    toolchain.variables.insert("tsdk", to_path_value(tsserver.parent().unwrap_or(&tsserver)));
    toolchain.variables.insert("tsserver", to_path_value(&tsserver));

    Ok(toolchain)
}

/// Also sets `vue`, the package of Vue's own server, from which tsserver can load Vue's plugin.
pub fn find_vue(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
) -> Result<ResolvedToolchain, LaunchError> {
    const SERVER: &str = "vue-language-server";
    let dirs = resolver.get_server_dirs(spec, PROJECT_BINS);
    let scripts = resolver
        .find_in(&dirs, SERVER)
        .into_iter()
        .filter_map(|script| fs::canonicalize(script).ok());
    let package = { scripts }.find_map(|script| Some(script.parent()?.parent()?.to_owned()));
    let build_missing_error =
        || LaunchError::missing(&format!("language server `{SERVER}` not found on PATH"), spec);
    let package = package.ok_or_else(build_missing_error)?;
    let mut toolchain = find_library(spec, resolver)?;
    toolchain.variables.insert("vue", to_path_value(&package));
    Ok(toolchain)
}

/// TypeScript 7 installs itself as `tsc`; its previews, as `tsgo`.
pub fn find_native(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
) -> Result<ResolvedToolchain, LaunchError> {
    // A project with a preview has chosen that in addition to its `typescript`.
    let has_preview =
        find_package(resolver, &resolver.root.dir.clone(), "@typescript/native-preview").is_some();
    let project = read_project_typescript(resolver).filter(|_| !spec.is_required && !has_preview);
    let mut dirs =
        if spec.is_required { Vec::new() } else { resolver.get_server_dirs(spec, PROJECT_BINS) };
    if let Some(managed_directory) =
        project.as_ref().and_then(ProjectTypescript::get_managed_directory)
    {
        let index = dirs.iter().take_while(|dir| dir.starts_with(&resolver.root.project)).count();
        dirs.insert(index, managed_directory.join("bin"));
    }
    let compilers = resolver.find_in(&dirs, "tsc");
    let (compilers, programs): (Vec<_>, Vec<_>) = (compilers.iter())
        .filter_map(|tsc| Some((tsc, find_native_compiler(resolver, tsc)?)))
        .unzip();
    let toolchain = match programs.is_empty() {
        true => find_server_only(spec, resolver, PROJECT_BINS)?,
        false => ResolvedToolchain { programs, ..ResolvedToolchain::default() },
    };
    let is_substitute = project.as_ref().is_some_and(|project| !project.is_native());
    let diagnostics_problem = project.and_then(|project| {
        let script =
            fs::canonicalize(compilers.first().copied().unwrap_or(&toolchain.programs[0])).ok()?;
        project.find_mismatch(resolver, &spec.id, script.parent()?.parent()?)
    });
    let missing_dependencies = dependencies::check_node(resolver);
    Ok(ResolvedToolchain { missing_dependencies, diagnostics_problem, is_substitute, ..toolchain })
}

fn get_configured_tsserver(spec: &ServerSpec) -> Option<&str> {
    spec.initialization_options["tsserver"]["path"].as_str().filter(|path| !path.starts_with("${"))
}

fn read_project_typescript(resolver: &mut ExecutableResolver) -> Option<ProjectTypescript> {
    let package = find_typescript_package(resolver, &resolver.root.dir.clone())?;
    ProjectTypescript::read(resolver, &package)
}

/// The binary that the Node script `tsc` wraps, which avoids starting Node.
fn find_native_compiler(resolver: &mut ExecutableResolver, tsc: &Path) -> Option<PathBuf> {
    let package =
        fs::canonicalize(find_typescript_package(resolver, &fs::canonicalize(tsc).ok()?)?).ok()?;
    let scopes = [package.with_file_name("@typescript"), package.join("node_modules/@typescript")];
    let platforms: Vec<_> = scopes
        .iter()
        .flat_map(|scope| resolver.tracked_fs.list_directory(scope))
        .map(|dir| dir.join("lib"))
        .collect();
    let is_native = !resolver.tracked_fs.exists(&package.join(TSSERVER));
    match &resolver.find_in(&platforms, "tsc")[..] {
        [binary] => is_native.then(|| binary.clone()),
        _ => is_native.then(|| tsc.to_owned()),
    }
}

/// The `typescript` package that Node would find from `path`.
fn find_typescript_package(resolver: &mut ExecutableResolver, path: &Path) -> Option<PathBuf> {
    find_package(resolver, path, "typescript")
}

fn find_package(resolver: &mut ExecutableResolver, path: &Path, name: &str) -> Option<PathBuf> {
    lspd_base::paths::iter_project_node_modules(path)
        .map(|dir| dir.join(name))
        .find(|dir| resolver.tracked_fs.exists(&dir.join("package.json")))
}
