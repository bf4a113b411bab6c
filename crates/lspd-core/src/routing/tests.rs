//! Routing on a temporary directory. No server is started.

use super::{
    FileFilter, LaunchError,
    root::find_root,
    testing::{Fixture, build_spec},
};
use lspd_base::fs::TrackedFs;
use lspd_config::{
    catalog::{Marker, Role, ServerSpec},
    trust::ExecPolicy,
};
use std::{os::unix::fs::symlink, path::Path};

#[test]
fn root_is_workspace_then_nearest_marker_then_repository() {
    let fixture = Fixture::new(&[
        ("Cargo.toml", "[workspace]"),
        ("app/workspace/Cargo.toml", "[workspace]\nexclude = ['excluded']"),
        ("app/workspace/member/Cargo.toml", ""),
        ("app/workspace/excluded/Cargo.toml", ""),
        ("app/single/Cargo.toml", "# [workspace]"),
        ("app/single/nested/Cargo.toml", ""),
    ]);
    for (dir, expected) in [
        ("app/workspace/member/src", "app/workspace"),
        ("app/workspace/excluded/src", "app/workspace/excluded"),
        ("app/single/nested/src", "app/single/nested"),
        ("app/scripts", "app"),
    ] {
        let (spec, dir) = (fixture.get_spec("rust"), fixture.get_path(dir));
        let root = find_root(&mut TrackedFs::default(), spec, &dir, &dir);
        assert_eq!((root.dir, root.project), (fixture.get_path(expected), fixture.get_path("app")));
    }
}

#[test]
fn fixed_root_overrides_markers() {
    let fixture = Fixture::new(&[("app/a/go.mod", ""), ("app/b/main.go", "")]);
    let mut spec = fixture.get_spec("gopls").clone();
    spec.root.fixed = Some("b".into());
    let dir = fixture.get_path("app/a");
    let root = find_root(&mut TrackedFs::default(), &spec, &dir, &dir);
    assert_eq!((root.dir, root.marker), (fixture.get_path("app/b"), None));
}

#[test]
fn file_filter_applies_patterns_and_reports_invalid_config() {
    let config = r#"{ "include": ["./src/", "!src/old"], "exclude": ["**/generated"] }"#;
    let fixture = Fixture::new(&[("app/pyrightconfig.json", config)]);
    let read_filter = || {
        FileFilter::read(
            &mut TrackedFs::default(),
            fixture.get_spec("pyright"),
            &fixture.get_path("app"),
        )
    };
    let filter = read_filter();
    for (dir, expected) in [
        ("src", true),
        ("src/a", true),
        ("src/old", false),
        ("src/a/generated", false),
        ("lib/src", false),
    ] {
        let dir = fixture.get_path("app").join(dir);
        assert_eq!(
            (filter.may_include(&dir), filter.includes(&dir.join("a.py"))),
            (expected, expected),
            "{dir:?}"
        );
    }

    fixture.write("app/pyrightconfig.json", "{ invalid");
    let filter = read_filter();
    assert!(filter.error.is_some() && filter.includes(&fixture.get_path("app/lib/a.py")));
}

#[test]
fn selects_first_installed_language_server_and_configured_linters() {
    let mut fixture = Fixture::new(&[
        ("bin/second-ls", ""),
        ("bin/third-ls", ""),
        ("bin/lint-ls", ""),
        ("app/linted/lint.toml", ""),
    ]);
    let requires = vec![Marker::File("lint.toml".into())];
    let linter = ServerSpec { role: Role::Linter, requires, ..build_spec("lint") };
    fixture.set_servers(["first", "second", "third"].map(build_spec).into_iter().chain([linter]));

    assert_eq!(fixture.list_selected("app/a.my", &[]), ["second"]);
    assert_eq!(fixture.list_selected("app/linted/a.my", &[]), ["second", "lint"]);
    assert_eq!(fixture.list_selected("app/linted/a.my", &["third"]), ["third"]);
    assert_eq!(fixture.list_selected("app/a.other", &[]), [""; 0]);
}

#[test]
fn selects_untrusted_server_over_missing_one() {
    let mut fixture = Fixture::new(&[("bin/second-ls", "")]);
    fixture.set_servers([
        build_spec("first"),
        ServerSpec { runs_project_code: true, ..build_spec("second") },
    ]);

    assert_eq!(fixture.list_selected("app/a.my", &[]), ["second"]);
    assert!(matches!(
        fixture.resolve_launch("app/a.my", "second", &[]),
        Err(LaunchError::Untrusted(_))
    ));
    fixture.trust("app");
    assert!(fixture.resolve_launch("app/a.my", "second", &[]).is_ok());
}

#[test]
fn exclusive_server_applies_except_in_nested_package() {
    let fixture = Fixture::new(&[("app/deno.json", "{}"), ("app/web/package.json", "{}")]);
    assert_eq!(fixture.list_selected("app/a.ts", &[]), ["deno"]);
    assert!(matches!(&*fixture.list_selected("app/web/a.ts", &[])[0], "typescript" | "tsgo"));
}

#[test]
fn launch_key_depends_on_root_tools_and_passed_variables() {
    let fixture = Fixture::new(&[
        ("bin/gopls", ""),
        ("bin/go", ""),
        ("other/go", ""),
        ("app/nested/go.mod", ""),
    ]);
    let get_key = |file, env: &[_]| fixture.resolve_launch(file, "gopls", env).unwrap().key;
    let join_path =
        |dirs: [&str; 2]| dirs.map(|dir| fixture.get_path(dir).display().to_string()).join(":");
    let (appended, prepended) = (join_path(["bin", "other"]), join_path(["other", "bin"]));
    let key = get_key("app/a.go", &[]);

    assert_eq!(key, get_key("app/sub/b.go", &[("JAVA_HOME", "/jdk"), ("PATH", &appended)]));
    assert_ne!(key, get_key("app/nested/a.go", &[]));
    assert_ne!(key, get_key("app/a.go", &[("GOOS", "windows")]));
    assert_ne!(key, get_key("app/a.go", &[("PATH", &prepended)]));
}

#[test]
fn config_that_names_too_many_files_is_a_diagnostics_problem() {
    let mut fixture =
        Fixture::new(&[("bin/biome", ""), ("app/biome.json", r#"{ "extends": ["./0.json"] }"#)]);
    fixture.trust("app");
    for (file_count, expected) in [(999, false), (1001, true)] {
        for index in 0..file_count {
            let config = format!(r#"{{ "extends": ["./{}.json"] }}"#, index + 1);
            fixture.write(&format!("app/{index}.json"), &config);
        }
        let launch = fixture.resolve_launch("app/a.js", "biome", &[]).unwrap();
        assert_eq!(launch.diagnostics_problem.is_some(), expected, "{file_count} files");
    }
}

#[test]
fn pyenv_version_affects_launch_key_only_through_a_shim() {
    let fixture = Fixture::new(&[
        ("bin/pyright-langserver", ""),
        ("bin/pylsp", ""),
        ("bin/python3", ""),
        ("shims/python3", ""),
    ]);
    let shim_path =
        ["shims", "bin"].map(|dir| fixture.get_path(dir).display().to_string()).join(":");
    let (version, shim_path) = (("PYENV_VERSION", "3.12"), ("PATH", shim_path.as_str()));
    for id in ["pyright", "pylsp"] {
        let resolve = |env: &[_]| fixture.resolve_launch("app/a.py", id, env).unwrap();
        assert_eq!(resolve(&[]).key, resolve(&[version]).key, "{id}");

        let launch = resolve(&[shim_path, version]);
        assert_ne!(resolve(&[shim_path]).key, launch.key, "{id}");
        assert_eq!(launch.get_env()["PYENV_VERSION"], "3.12");
    }
}

#[test]
fn ignored_clangd_config_is_reported_only_below_its_directory_and_when_untrusted() {
    let mut fixture = Fixture::new(&[
        ("bin/clangd", ""),
        ("app/compile_flags.txt", "-g"),
        ("app/sub/.clangd", "CompileFlags: {Add: -DA}"),
    ]);
    let get_problem = |fixture: &Fixture, file| {
        fixture.resolve_launch(file, "clangd", &[]).unwrap().diagnostics_problem.clone()
    };

    assert_eq!(get_problem(&fixture, "app/a.c"), None);
    assert!(get_problem(&fixture, "app/sub/a.c").unwrap().description.contains("`sub/.clangd`"));
    fixture.trust("app");
    assert_eq!(get_problem(&fixture, "app/sub/a.c"), None);
}

#[test]
fn exec_policy_denies_paths_through_untrusted_project() {
    let mut fixture =
        Fixture::new(&[("bin/tool", ""), ("app/bin/tool", ""), ("node_modules/.bin/tool", "")]);
    symlink(fixture.get_path("app/bin/tool"), fixture.get_path("bin/into-project")).unwrap();
    symlink(fixture.get_path("bin"), fixture.get_path("app/out-of-project")).unwrap();
    let is_allowed = |fixture: &Fixture, path| {
        let project: &Path = &fixture.get_path("app");
        let policy = ExecPolicy::new(&fixture.settings.trust, project, &[project]);
        policy.allows(&TrackedFs::default(), &fixture.get_path(path))
    };
    let project_paths = ["app/bin/tool", "bin/into-project", "app/out-of-project/tool"];

    assert!(is_allowed(&fixture, "bin/tool"));
    project_paths.iter().for_each(|path| assert!(!is_allowed(&fixture, path), "{path}"));
    fixture.trust("app");
    project_paths.iter().for_each(|path| assert!(is_allowed(&fixture, path), "{path}"));
    assert!(!is_allowed(&fixture, "node_modules/.bin/tool"));
}

#[test]
fn basedpyright_supersedes_pyright_where_it_is_configured_or_the_only_one() {
    let programs = ["bin/basedpyright-langserver", "bin/pyright-langserver"].map(|path| (path, ""));
    for (config, program_count, expected) in [
        ("[tool.pyright]", 2, "pyright"),
        ("[tool.pyright]", 1, "basedpyright"),
        ("[tool.basedpyright]", 2, "basedpyright"),
        ("[tool.basedpyright]\n[tool.pyright]", 2, "basedpyright"),
    ] {
        let fixture = Fixture::new(&programs[..program_count]);
        fixture.write("app/pyproject.toml", config);
        let route = fixture.route("app/a.py", &[], &[]);
        let checkers: Vec<_> = route.get_checkers().map(|candidate| &candidate.spec.id).collect();
        assert_eq!(checkers, [expected], "{config}");
    }
}
