//! The table in `docs/servers.md` is generated from the catalog.

use lspd_config::catalog::{self, DiagnosticsStrategy, Package, ServerSpec};
use lspd_test_kit::assert_generated;
use std::fs;

#[test]
fn docs_table_matches_the_catalog() {
    let tested = crate::list_tested_servers();
    assert!(
        tested.iter().all(|id| catalog::get_built_in_servers().iter().any(|spec| spec.id == *id))
    );
    let mut table = String::from(
        "| Server | Files | Command | Role | Trust | Install | Tested |\n|---|---|---|---|---|---|---|\n",
    );
    table.extend(
        catalog::get_built_in_servers()
            .iter()
            .map(|spec| format_row(spec, tested.contains(&&*spec.id))),
    );

    let page = fs::read_to_string(lspd_test_kit::get_repo_path("docs/servers.md")).unwrap();
    let (before, rest) = page.split_once("| Server | Files |").unwrap();
    let (_, after) = rest.split_once("\n\n").unwrap();
    assert_generated("docs/servers.md", &format!("{before}{table}\n{after}"));
}

fn format_row(spec: &ServerSpec, is_tested: bool) -> String {
    let has_strategy = spec.diagnostics != DiagnosticsStrategy::Unknown;
    assert!(is_tested || !has_strategy, "no test covers the diagnostics strategy of `{}`", spec.id);
    let files = spec.languages.keys().filter(|key| key.rfind('.').is_none_or(|index| index == 0));
    let cells = [
        format!("`{}`", spec.id),
        files.map(String::as_str).collect::<Vec<_>>().join(" "),
        format!("`{}`", spec.command),
        format!("{:?}", spec.role).to_lowercase(),
        if spec.runs_project_code { "needed" } else { "" }.into(),
        match &spec.package {
            Some(Package::Npm(pins)) => format!("npm: {}", pins[0]),
            Some(Package::Pypi(pins)) => format!("PyPI: {}", pins[0]),
            Some(Package::Conda(pins)) => format!("conda-forge: {}", pins[0]),
            Some(Package::Go(pin)) => format!("Go: {pin}"),
            Some(Package::Gem(pin)) => format!("gem: {pin}"),
            Some(Package::Dotnet(pin)) => format!("dotnet: {pin}"),
            Some(Package::Archive(_)) => "release archive".into(),
            None => format!("`{}`", spec.install_hint.as_ref().unwrap()),
        },
        if is_tested { "run" } else { "not run" }.into(),
    ];
    format!("| {} |\n", cells.join(" | "))
}
