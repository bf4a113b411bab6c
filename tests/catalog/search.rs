//! Verified search with the servers that only `scripts/test-catalog` installs.

use crate::cases::{self, Case};

#[test]
#[ignore = "scripts/test-catalog runs it"]
fn references_and_rename_reach_components_and_other_languages() {
    [cases::SVELTE, cases::VUE_TYPESCRIPT, cases::ASTRO, cases::JDTLS, cases::LUA]
        .iter()
        .for_each(assert_usage_is_found);
}

fn assert_usage_is_found(case: &Case) {
    let (project, (usage, _)) = (case.create_project().trusted(), case.definition.unwrap());
    let usage_line = usage.rsplit_once(':').unwrap().0;
    let definition = project.lspctl(&format!("definition {usage} --timeout 300")).stdout;
    let declaration = definition.split(": ").next().unwrap();
    project
        .lspctl(&format!("references {declaration} --timeout 300"))
        .assert_exit(0)
        .assert_contains(usage_line);
    project.lspctl(&format!("rename {declaration} renamed --write --timeout 300")).assert_exit(0);
    assert!(project.read(case.checked_file).contains("renamed("), "{}", case.server);
    project.lspctl(&format!("check {} --timeout 300", case.checked_file)).assert_exit(0);
}
