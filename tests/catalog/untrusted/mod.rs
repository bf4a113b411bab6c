//! Plant tests: the evidence for each catalog entry with `runs_project_code = false`.
//!
//! A plant is project code that creates a marker file. Each test puts plants in the config files and
//! plugin mechanisms that a server loads, and asserts that an untrusted project creates no marker.
//! A positive control then shows that the plant works: the trusted server or a batch tool runs it,
//! or the server's response shows that it read the config file.

mod clang;
mod data;
mod go;
mod python;
mod typescript;

use lspd_config::catalog;
use std::collections::BTreeSet;

/// Defines a module of tests for each server id, and `TESTED_SERVERS`. Each test function takes the
/// server id.
macro_rules! plant_tests {
    ($($module:ident = $server:literal $tests:tt)*) => {
        const TESTED_SERVERS: &[&str] = &[$($server),*];
        $(mod $module { plant_tests!(@tests $server $tests); })*
    };
    (@tests $server:literal [$($(#[$attribute:meta])* $file:ident::$test:ident),+ $(,)?]) => {
        $(
            #[test]
            $(#[$attribute])*
            fn $test() {
                super::$file::$test($server);
            }
        )+
    };
}

plant_tests! {
    pyright = "pyright" [
        python::runs_no_environment_code,
        python::runs_no_configured_interpreter,
        python::imports_no_module_at_interpreter_startup,
    ]
    basedpyright = "basedpyright" [
        #[ignore = "scripts/test-catalog runs it"] python::runs_no_environment_code,
        #[ignore = "scripts/test-catalog runs it"] python::runs_no_configured_interpreter,
        #[ignore = "scripts/test-catalog runs it"] python::imports_no_module_at_interpreter_startup,
    ]
    ty = "ty" [
        python::runs_no_environment_code,
        python::runs_no_configured_interpreter,
        python::runs_no_uv,
    ]
    pylsp = "pylsp" [
        python::runs_no_environment_code,
        python::imports_no_shadowing_module,
        python::imports_no_module_for_inference,
        python::runs_no_plugin_that_loads_config,
    ]
    ruff = "ruff" [python::reads_ruff_config_as_data, python::runs_no_uv]
    tsserver = "typescript" [
        typescript::runs_no_workspace_compiler,
        typescript::runs_no_workspace_sdk,
        typescript::loads_no_tsconfig_plugin,
        typescript::runs_no_npm,
    ]
    tsgo = "tsgo" [
        typescript::runs_no_workspace_compiler,
        typescript::loads_no_tsconfig_plugin,
        typescript::runs_no_content_mapper,
        typescript::runs_no_npm,
    ]
    gopls = "gopls" [
        go::runs_no_requested_toolchain,
        go::fetches_no_private_module,
        go::runs_no_packages_driver,
        go::runs_no_build_hook,
        go::passes_no_unsafe_cgo_flag,
    ]
    clangd = "clangd" [
        clang::runs_no_offload_tool,
        clang::writes_no_output_file,
        clang::loads_no_compiler_plugin,
        clang::queries_no_driver,
        clang::applies_no_clang_tidy_arguments,
    ]
    json = "json" [
        #[ignore = "scripts/test-catalog runs it"] data::loads_no_script,
        #[ignore = "scripts/test-catalog runs it"] data::reads_schema_as_data,
    ]
    yaml = "yaml-ls" [
        #[ignore = "scripts/test-catalog runs it"] data::loads_no_script,
        #[ignore = "scripts/test-catalog runs it"] data::reads_schema_as_data,
    ]
    css = "css" [#[ignore = "scripts/test-catalog runs it"] data::loads_no_script]
    html = "html" [#[ignore = "scripts/test-catalog runs it"] data::loads_no_script]
    dockerfile = "dockerfile" [#[ignore = "scripts/test-catalog runs it"] data::loads_no_script]
}

#[test]
fn every_server_that_runs_without_trust_has_plant_tests() {
    let exempt = catalog::get_built_in_servers().iter().filter(|spec| !spec.runs_project_code);
    assert_eq!(
        exempt.map(|spec| spec.id.as_str()).collect::<BTreeSet<_>>(),
        TESTED_SERVERS.iter().copied().collect(),
        "the entries with `runs_project_code = false` (left) must be those with plant tests (right)"
    );
}
