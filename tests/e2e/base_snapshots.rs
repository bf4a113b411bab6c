//! What the base of `check --new` consists of, beyond the commit's plain files.

use lspd_test_kit::{Project, wait_until};

const LIBRARY: &str = "def scale(size: int) -> int:\n    return size\n";
const OLD_ERROR: &str = "old: int = ''\n";
const GIT: &str =
    "git -c protocol.file.allow=always -c user.name=test -c user.email=test@example.com";

fn build_caller(module: &str) -> String {
    format!("from {module} import scale\nscale(1)\n{OLD_ERROR}")
}

#[track_caller]
fn assert_only_call_is_new(project: &Project) {
    project
        .lspctl("check --new")
        .assert_error_at("app.py:2")
        .assert_contains("1 new error; 1 pre-existing");
}

#[test]
fn submodule_edit_commit_and_deletion_are_changes() {
    let project = Project::with(&[
        ("../origin/library.py", LIBRARY),
        ("app.py", &build_caller("lib.library")),
    ]);
    project.run_shell(&format!(
        "(cd ../origin && git init -q && git add . && {GIT} commit -qm test) && git init -q && {GIT} submodule add -q ../origin lib"
    ));
    project.commit();
    project.lspctl("check --new").assert_clean();
    project.replace("lib/library.py", "size: int", "size: int, factor: int");
    assert_only_call_is_new(&project);
    project.run_shell(&format!("cd lib && {GIT} commit -qam test"));
    project.lspctl("stop");
    assert_only_call_is_new(&project);
    project.run_shell("rm lib/library.py");
    project.lspctl("check --new").assert_error_at("app.py:1").assert_contains("1 pre-existing");
}

#[test]
fn symlink_changes_with_its_target_and_its_path() {
    let project = Project::with(&[
        ("first/library.py", LIBRARY),
        ("second/library.py", "def scale() -> int:\n    return 1\n"),
        ("app.py", &build_caller("current.renamed")),
    ]);
    project.run_shell("ln -s first current && ln -s library.py first/renamed.py && ln -s library.py second/renamed.py");
    let project = project.committed();
    for edit in [
        "sed -i 's/size: int/size: int, factor: int/' first/library.py",
        "ln -sfn second current",
        "ln -sfn ../second/library.py first/renamed.py",
    ] {
        project.lspctl("check --new").assert_clean();
        project.run_shell(edit);
        assert_only_call_is_new(&project);
        project.run_shell("git checkout -q .");
    }
}

#[test]
fn files_outside_sparse_checkout_are_not_deleted() {
    let project =
        Project::with(&[("lib/library.py", LIBRARY), ("app/app.py", &build_caller("lib.library"))])
            .committed();
    project.run_shell("git sparse-checkout set app");
    project.write("app/app.py", format!("\n{}", build_caller("lib.library")));
    project.write("pyrightconfig.json", "{}");
    project.lspctl("check --new").assert_exit(0).assert_contains("2 pre-existing");
}

#[test]
fn filter_gives_old_text_only_in_trusted_project() {
    let project =
        Project::with(&[(".gitattributes", "secret.py filter=encode\n"), ("secret.py", OLD_ERROR)]);
    project.run_shell("git init -q && git config filter.encode.clean base64 && git config filter.encode.smudge 'base64 -d'");
    project.commit();
    project.lspctl("check --new").assert_clean();
    project.write("secret.py", format!("\n{OLD_ERROR}"));
    project.lspctl("check --new").assert_exit(1).assert_contains("its old content is not known");
    project.trusted().lspctl("check --new").assert_exit(0).assert_contains("1 pre-existing");
}

#[test]
fn merge_in_progress_is_compared_with_head() {
    let project = Project::with(&[
        ("library.py", LIBRARY),
        ("app.py", &build_caller("library")),
        ("notes.txt", ""),
    ])
    .committed();
    project.run_shell("git checkout -qb side && echo side > notes.txt && sed -i 's/size: int/size: int, factor: int/' library.py");
    project.commit();
    project.run_shell("git checkout -q - && echo main > notes.txt");
    project.commit();
    project.run_shell(&format!("! {GIT} merge -q side"));
    assert_only_call_is_new(&project);
}

#[test]
fn added_hidden_config_is_a_change() {
    let project =
        Project::with(&[("pyproject.toml", "[tool.ruff]\n"), ("app.py", "print(1)\n")]).committed();
    project.write(".ruff.toml", "[lint]\nselect = [\"T201\"]\n");
    project.lspctl("check --new").assert_contains("T201");
}

fn create_project_with_generated_library() -> Project {
    let files = [
        (".gitignore", "generated\nlogs\n"),
        ("library.in", LIBRARY),
        ("generated/library.py", LIBRARY),
        ("app.py", &build_caller("generated.library")),
        ("other.py", OLD_ERROR),
    ];
    Project::with(&files).committed()
}

#[test]
fn rebuilt_ignored_file_is_a_change_even_with_empty_diff() {
    let project = create_project_with_generated_library();
    project.lspctl("check --new").assert_clean();
    project.write("generated/library.py", LIBRARY);
    project.write("logs/state.json", "{}");
    project.write("logs/unused.py", "");
    project.lspctl("check --new").assert_clean();
    project.replace("generated/library.py", "size: int", "size: str");
    for _ in 0..2 {
        let output = project.lspctl("check --new");
        output
            .assert_error_at("app.py:2")
            .assert_contains("generated/library.py has changed")
            .assert_not_contains("other.py");
        project.lspctl("stop");
    }
}

#[test]
fn ignored_file_that_may_be_rebuilt_hides_no_error_on_first_use() {
    let project = create_project_with_generated_library();
    project.run_shell("sed -i 's/size: int/size: str/' library.in && cp library.in generated/library.py && echo >> library.in");
    project.lspctl("check --new").assert_error_at("app.py:2").assert_not_contains("other.py");
}

/// Only a stored baseline can tell that the second error is old, since the old input is gone.
#[test]
fn recorded_baseline_survives_restart() {
    let project = create_project_with_generated_library();
    project.lspctl("warm").assert_exit(0);
    wait_until("the baseline", || {
        project.try_run_shell("grep -rq app.py --include='*.jsonl' \"$HOME\"").exit_code == 0
    });
    project.lspctl("stop");
    project.replace("generated/library.py", "size: int", "size: str");
    assert_only_call_is_new(&project);
}

/// Another order of checks can leave an error out of a stored baseline.
#[test]
fn error_that_the_stored_baseline_lacks_is_not_new() {
    let project =
        Project::with(&[("app.py", "old: int = ''\nsize = 1\nnew: int = size\n")]).committed();
    project.lspctl("warm").assert_exit(0);
    let find_baselines = "grep -rl app.py --include='*.jsonl' \"$HOME\"";
    wait_until("the baseline", || project.try_run_shell(find_baselines).exit_code == 0);
    project.lspctl("stop");
    let path = project.run_shell(find_baselines);
    let stored = std::fs::read_to_string(path.trim()).unwrap();
    let (entry, _) = stored.split_once("\"items\":[{").unwrap();
    std::fs::write(path.trim(), format!("{entry}\"items\":[]}}")).unwrap();
    project.replace("app.py", "size = 1", "size = ''");
    project.lspctl("check --new").assert_error_at("app.py:3").assert_contains("1 new error");
}

#[test]
fn changed_package_affects_its_importers() {
    let declaration = "node_modules/.generated/client/index.d.ts";
    let project = Project::with(&[
        (".gitignore", "node_modules\n"),
        ("tsconfig.json", r#"{ "compilerOptions": { "lib": ["es5"], "types": [] } }"#),
        ("node_modules/@generated/client/index.d.ts", "export * from '../../.generated/client';\n"),
        (declaration, "export declare const user: { name: string };\n"),
        ("app.ts", "import { user } from '@generated/client';\nuser.name;\n"),
        ("other.ts", "export const old: number = '';\n"),
    ])
    .committed();
    project.lspctl("check --new").assert_clean();
    project.replace(declaration, "name", "fullName");
    project.lspctl("check --new").assert_error_at("app.ts:2").assert_not_contains("other.ts");
}

#[test]
fn piped_text_that_shadows_a_module_stays_out_of_the_baseline() {
    let project = Project::with(&[
        ("library/__init__.pyi", LIBRARY),
        ("app.py", &build_caller("library.sub")),
        ("library/sub.py", LIBRARY),
    ])
    .committed();
    let broken = LIBRARY.replace("size: int", "size: int, factor: int");
    project
        .pipe_to_lspctl("check --new --stdin library/sub.pyi", &broken)
        .assert_error_at("app.py:2");
    project.lspctl("check --new").assert_clean();
    project.write("library/sub.py", broken);
    assert_only_call_is_new(&project);
}

#[test]
fn changed_ignored_config_affects_every_file() {
    let project = Project::with(&[
        (".gitignore", ".generated\n"),
        ("tsconfig.json", r#"{ "extends": "./.generated/tsconfig.json" }"#),
        (
            ".generated/tsconfig.json",
            r#"{ "compilerOptions": { "strict": false, "lib": ["es5"] } }"#,
        ),
        ("app.ts", "export const echo = (value) => value;\n"),
    ])
    .committed();
    project.lspctl("check --new").assert_clean();
    project.replace(".generated/tsconfig.json", "false", "true");
    project.lspctl("check --new").assert_error_at("app.ts:1");
}

#[test]
fn package_that_a_manifest_adds_or_upgrades_is_not_in_the_base() {
    let project = Project::with(&[
        (".gitignore", "node_modules\n"),
        ("package.json", "{ \"dependencies\": {\n\"shapes\": \"1\"\n} }"),
        ("tsconfig.json", r#"{ "compilerOptions": { "lib": ["es5"], "types": [] } }"#),
        ("node_modules/shapes/index.d.ts", "export declare const size: string;\n"),
        ("app.ts", "import { size } from 'shapes';\nexport const area: number = size;\n"),
        ("other.ts", "export const old: number = '';\n"),
    ])
    .committed();
    project.replace("package.json", "1", "2");
    project
        .lspctl("check --new")
        .assert_error_at("app.ts:2")
        .assert_contains("1 new error; 1 pre-existing");
}

#[test]
fn ignored_file_or_package_that_appears_later_is_a_change() {
    let project = Project::with(&[
        (".gitignore", "node_modules\nlocal.py\n"),
        ("app.py", "from local import size  # type: ignore\narea: int = size\n"),
        ("tsconfig.json", r#"{ "compilerOptions": { "strict": false, "lib": ["es5"] } }"#),
        ("node_modules/shapes/index.js", "exports.size = '';\n"),
        ("app.ts", "import { size } from 'shapes';\nexport const area: number = size;\n"),
    ])
    .committed();
    project.lspctl("check --new").assert_clean();
    project.write("local.py", "size = ''\n");
    project.lspctl("check --new").assert_error_at("app.py:2");
    project.write("node_modules/@types/shapes/index.d.ts", "export declare const size: string;\n");
    project.lspctl("check --new").assert_contains("app.ts:2").assert_not_contains("pre-existing");
}

#[test]
fn second_server_finds_the_base_of_many_files_with_diagnostics() {
    let project = Project::with(&[("library.py", LIBRARY)]);
    for index in 0..80 {
        let call = if index % 8 == 0 { "scale(1)" } else { "print(scale)" };
        project.write(format!("app{index}.py"), build_caller("library").replace("scale(1)", call));
    }
    let project = project.committed();
    project.replace("library.py", "size: int", "size: int, factor: int");
    project.lspctl("check --new").assert_contains("10 new errors; 80 pre-existing");
    let has_second_server = project.lspctl("status").stdout.matches(" ready ").count() == 2;
    assert_eq!(has_second_server, std::thread::available_parallelism().unwrap().get() > 1);
}

#[test]
fn absolute_paths_into_the_checkout_resolve_to_the_base() {
    for setup in [
        r#"echo "{ \"extraPaths\": [\"$PWD/lib\"] }" > pyrightconfig.json"#,
        "ln -s $PWD/lib/library.py .",
        "python3 -m venv --without-pip .venv && ln -s $PWD/lib/library.py .venv/lib/*/site-packages",
    ] {
        let project = Project::with(&[
            (".gitignore", ".venv\n"),
            ("pyrightconfig.json", "{}"),
            ("lib/library.py", LIBRARY),
            ("app.py", &build_caller("library")),
        ]);
        project.run_shell(setup);
        let project = project.committed();
        project.lspctl("check app.py").assert_contains("1 error");
        project.replace("lib/library.py", "size: int", "size: int, factor: int");
        project.lspctl("check app.py").assert_contains("2 errors");
        // A changed config takes the base from the shadow checkout.
        project.replace("pyrightconfig.json", "}", " }");
        assert_only_call_is_new(&project);
    }
}

#[test]
fn linked_package_is_partial_only_if_a_config_omits_its_directory() {
    let library = "sources/library.py";
    for (config, library, is_omitted) in [
        (r#"{ "extraPaths": ["other"] }"#, library, true),
        (r#"{ "extraPaths": ["sources_old", "other/sources"] }"#, library, true),
        (r#"{ "extraPaths": ["other/site-packages", "sources"] }"#, library, true),
        (r#"{ "executionEnvironments": [{ "root": ".", "extraPaths": [] }] }"#, library, true),
        (r#"{ "executionEnvironments": [{ "root": "app" }] }"#, "library.py", true),
        (r#"{ "extends": "other/base.json" }"#, library, true),
        (r#"{ "extraPaths": ["./sources/"] }"#, library, false),
        (r#"{ "extraPaths": ["other"] }"#, "library.py", false),
        (r#"{ /* "extraPaths": [] */ }"#, library, false),
    ] {
        let project = Project::with(&[
            ("pyrightconfig.json", config),
            ("other/base.json", r#"{ "extraPaths": ["sources"] }"#),
            ("other/site-packages/empty.py", ""),
            (library, LIBRARY),
            ("app/main.py", &build_caller("library")),
        ]);
        project.run_shell(&format!(
            "python3 -m venv --without-pip .venv && ln -s $PWD/{library} .venv/lib/*/site-packages"
        ));
        let output = project.lspctl("check app/main.py");
        if is_omitted {
            output.assert_contains("is a symlink to").assert_contains("partial");
        } else {
            project.replace(library, "size: int", "size: int, factor: int");
            project.lspctl("check app/main.py").assert_contains("2 errors").assert_exit(1);
        }
    }
}

#[test]
fn editable_install_resolves_to_the_base_with_each_checker() {
    for install in [
        "echo $PWD/lib > $(echo .venv/lib/*/site-packages)/lib.pth",
        "ln -s $PWD/lib/library.py .venv/lib/*/site-packages",
    ] {
        let project = Project::with(&[
            (".gitignore", ".venv\n"),
            ("pyproject.toml", "[project]\nname = 'app'\n"),
            ("lib/library.py", LIBRARY),
            ("app.py", &build_caller("library")),
        ]);
        project.run_shell(&format!("python3 -m venv --without-pip .venv && {install}"));
        let project = project.committed();
        project.lspctl("trust");
        project.replace("lib/library.py", "size: int", "size: int, factor: int");
        for server in ["mypy", "pyrefly", "pyright", "ty"] {
            let output = project.lspctl(&format!("check --new --server {server}"));
            output.assert_error_at("app.py:2").assert_contains("1 new error; 1 pre-existing");
        }
    }
}

#[test]
fn change_to_an_extended_config_affects_every_file() {
    let pyright = [
        ("pyrightconfig.json", r#"{ "extends": "config/team.json" }"#),
        ("config/team.json", r#"{ "extends": "../common.json" }"#),
        ("common.json", r#"{ "reportUnusedImport": "none" }"#),
    ];
    let ruff = [
        ("pyproject.toml", "[tool.ruff]\nextend = 'config/team.toml'\n"),
        ("config/team.toml", "extend = '../common.toml'\n"),
        ("common.toml", "lint.select = ['E501']\n"),
    ];
    for (server, configs, (old, new)) in
        [("pyright", pyright, ("none", "error")), ("ruff", ruff, ("E501", "F401"))]
    {
        let project = Project::with(&configs);
        project.write("app.py", "import os\n");
        let project = project.committed();
        let check = |arguments| project.lspctl(&format!("check {arguments} --server {server}"));
        check("app.py").assert_clean();
        project.replace(configs[2].0, old, new);
        check("app.py").assert_contains("app.py:1:8");
        check("--new").assert_contains("app.py:1:8");
        project.commit();
        project.write("app.py", "import os\n\nprint(1)\n");
        check("--new").assert_contains("1 pre-existing").assert_exit(0);
    }
}
