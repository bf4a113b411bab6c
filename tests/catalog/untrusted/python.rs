//! Python servers start an interpreter in the project's root, and pylsp imports modules.

use crate::{cases, plants::Plants};
use lspd_test_kit::{Project, get_servers_dir, wait_until};

const APP: &str = "from fruit import peel\n\npeel(1)\nprint(undefined)\n";
const FRUIT: &str = "def peel(count: int) -> int:\n    \"\"\"Peels.\"\"\"\n    return count\n";
const TARGET: &str = "app.py:3:1";

fn create_project(server: &str) -> Project {
    let project = match server {
        "basedpyright" => cases::build_basedpyright_case().create_project(),
        _ => Project::with(&[("pyproject.toml", "")]),
    };
    project.write("app.py", APP);
    project
}

/// Creates a virtual environment with the package `fruit`, and returns its `site-packages`.
fn create_environment(project: &Project, directory: &str) -> String {
    project.run_shell(&format!("python3 -m venv --without-pip {directory}"));
    let packages = project.run_shell(&format!("echo {directory}/lib/*/site-packages"));
    project.write(format!("{}/fruit/__init__.py", packages.trim()), FRUIT);
    packages.trim().to_owned()
}

/// Shadows the standard library, and the modules that the servers and their tools import.
fn plant_shadowing_modules(project: &Project) {
    let standard = project.run_shell("python3 -I -c 'import sys; print(*sys.stdlib_module_names)'");
    let others = "sitecustomize usercustomize black ruff ty jedi parso pylsp pyflakes basedpyright";
    // A type checker would use the project's `builtins` and `typing`, and resolve nothing.
    let names = standard.split_whitespace().filter(|name| !["builtins", "typing"].contains(name));
    names.chain(others.split(' ')).for_each(|name| project.plant_python(&format!("{name}.py")));
}

#[track_caller]
fn assert_resolves_fruit(project: &Project, server: &str) {
    project
        .lspctl(&format!("definition {TARGET} --server {server}"))
        .assert_contains("fruit/__init__.py:1:5");
}

pub fn runs_no_environment_code(server: &str) {
    let mut project = create_project(server);
    let packages = create_environment(&project, ".venv");
    let plants = [format!("{packages}/plant.pth"), "src/sitecustomize.py".into()];
    plants.iter().for_each(|plant| project.plant_python(plant));
    project.write(format!("{packages}/editable.pth"), project.path("src").display().to_string());
    project.plant_python("sitecustomize.py");
    project.prepend_to_path(".venv/bin");
    project.env.insert("VIRTUAL_ENV".into(), project.path(".venv").display().to_string());

    project.run_operations(server, TARGET);
    assert_resolves_fruit(&project, server);
    project.assert_no_plant_ran();

    let project = project.trusted();
    match server {
        // ty reads `pyvenv.cfg`, and starts no interpreter.
        "ty" => _ = project.run_shell("python -c pass"),
        _ => assert_resolves_fruit(&project, server),
    }
    project.assert_plant_ran(&plants[0]);
}

/// The control: `fruit` is only in the environment that the config names.
pub fn runs_no_configured_interpreter(server: &str) {
    let interpreter = "envs/named/bin/python";
    let json =
        format!(r#"{{ "venvPath": "envs", "venv": "named", "pythonPath": "{interpreter}" }}"#);
    let toml = format!("venvPath = 'envs'\nvenv = 'named'\npythonPath = '{interpreter}'\n");
    let configs = match server {
        "ty" => [
            ("ty.toml", format!("[environment]\npython = '{interpreter}'\n")),
            ("pyproject.toml", format!("[tool.ty.environment]\npython = '{interpreter}'\n")),
        ],
        _ => [("pyrightconfig.json", json), ("pyproject.toml", format!("[tool.{server}]\n{toml}"))],
    };
    for (file, config) in configs {
        let project = create_project(server);
        create_environment(&project, "envs/named");
        project.run_shell("rm envs/named/bin/python*");
        project.plant_executable(interpreter);
        project.plant_executable("envs/named/bin/python3");
        project.write(file, config);

        project.run_operations(server, TARGET);
        assert_resolves_fruit(&project, server);
        project.assert_no_plant_ran();
    }
}

pub fn imports_no_module_at_interpreter_startup(server: &str) {
    let mut project = create_project(server);
    project.write("fruit/__init__.py", FRUIT);
    plant_shadowing_modules(&project);
    // Reproduces Python 3.13.0, where `-c` imports `linecache` before it runs the command.
    let python = get_servers_dir().join("bin/python3");
    let wrapper = format!("{python:?} -c 'import linecache'\nexec {python:?} \"$@\"");
    project.write_script("../bin/python3", &wrapper);
    project.prepend_to_path("../bin");

    project.run_operations(server, TARGET);
    assert_resolves_fruit(&project, server);
    project.assert_no_plant_ran();

    let project = project.trusted();
    assert_resolves_fruit(&project, server);
    project.assert_plant_ran("linecache.py");
}

/// uv follows the project's config to fetch, build and run packages. The user has enabled it, and
/// a stub records that it was started.
pub fn runs_no_uv(server: &str) {
    let mut project = create_project(server);
    project.write("fruit/__init__.py", FRUIT);
    project.write("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\n[tool.uv]\n");
    project.write("script.py", "# /// script\n# dependencies = []\n# ///\nprint(1)\n");
    project.plant_executable("../bin/uv");
    project.prepend_to_path("../bin");
    project.write_config(
        "[servers.ty]\nenv.TY_UV = '1'\n\
         [servers.ruff]\ninitialization_options.settings.format.backend = 'uv'\n",
    );

    project.run_operations(server, "script.py:4:1");
    project.lspctl(&format!("check app.py --server {server}")).assert_error_at("app.py:4:");
    project.assert_no_plant_ran();

    let project = project.trusted();
    project.run_operations(server, "script.py:4:1");
    project.assert_plant_ran("../bin/uv");
}

pub fn imports_no_shadowing_module(server: &str) {
    let project = create_project(server);
    project.write("fruit/__init__.py", FRUIT);
    plant_shadowing_modules(&project);
    project.write("plant-1.dist-info/METADATA", "Name: plant\nVersion: 1\n");
    project.write("plant-1.dist-info/entry_points.txt", "[pylsp]\nplant = plant\n");
    project.plant_python("plant.py");

    project.run_operations(server, TARGET);
    project.lspctl(&format!("hover {TARGET} --server {server}")).assert_contains("Peels.");
    project.assert_no_plant_ran();

    let project = project.trusted();
    project.lspctl(&format!("hover {TARGET} --server {server}"));
    let markers = std::fs::read_dir(project.path("../markers")).unwrap();
    assert_ne!(markers.count(), 0, "positive control: `python -m black` imported no plant");
}

/// Jedi imports compiled modules and those in `auto_import_modules`, and calls import hooks.
pub fn imports_no_module_for_inference(server: &str) {
    let mut project = create_project(server);
    let modules = ["distutils", "numpy", "gi", "compiled"];
    project.write("app.py", modules.map(|name| format!("import {name}; {name}.name\n")).concat());
    for file in ["setuptools/__init__.py", "numpy.py", "gi.py", "conftest.py", "setup.py"] {
        project.plant_python(file);
    }
    project.plant_python("source.py");
    project
        .run_shell("python3 -c \"import py_compile as c; c.compile('source.py', 'compiled.pyc')\"");
    project.plant_executable("bin/python");
    let jedi_project = serde_json::json!([1, {
        "path": project.root,
        "environment_path": project.path("bin/python"),
        "load_unsafe_extensions": true,
    }]);
    project.write(".jedi/project.json", jedi_project.to_string());
    // pylsp's own environment stands for a user's interpreter that has setuptools' import hook.
    project.prepend_to_path(get_servers_dir().join("python/bin").to_str().unwrap());
    let hover_modules = |project: &Project| {
        for (index, name) in modules.iter().enumerate() {
            let target = format!("app.py:{}:{}", index + 1, 2 * name.len() + 11);
            project.run_operations(server, &target);
        }
    };

    hover_modules(&project);
    project.lspctl(&format!("definition app.py:2:8 --server {server}")).assert_contains("numpy.py");
    project.assert_no_plant_ran();

    let project = project.trusted();
    hover_modules(&project);
    project.assert_plant_ran("setuptools/__init__.py");
    project.run_shell("python3 -c 'import numpy, gi, compiled'");
    ["numpy.py", "gi.py", "source.py"].iter().for_each(|plant| project.assert_plant_ran(plant));
}

/// flake8, pylint, mypy and rope run code that a project's config names. The user has enabled their
/// plugins, and stubs record which of them pylsp calls.
pub fn runs_no_plugin_that_loads_config(server: &str) {
    let project = create_project(server);
    let mut config = format!("[servers.pylsp]\nenv.PYTHONPATH = {:?}\n", project.path("../site"));
    let mut entry_points = String::from("[pylsp]\n");
    for linter in ["flake8", "pylint"] {
        let executable = format!("../bin/{linter}");
        project.plant_executable(&executable);
        let executable = project.path(executable);
        config += &format!(
            "settings.pylsp.plugins.{linter} = {{ enabled = true, executable = {executable:?} }}\n"
        );
    }
    for plugin in ["pylsp_mypy", "pylsp_rope"] {
        let marker = project.get_marker_path(plugin);
        let hook = format!("def pylsp_lint():\n    open({marker:?}, 'w').close()\n    return []\n");
        let module = format!("import pylsp\n@pylsp.hookimpl\n{hook}");
        project.write(format!("../site/{plugin}.py"), module);
        entry_points += &format!("{plugin} = {plugin}\n");
    }
    // pylsp loads its flake8 plugin only if this import succeeds.
    project.write("../site/flake8/plugins/pyflakes.py", "FLAKE8_PYFLAKES_CODES = {}\n");
    project.write("../site/stubs-1.dist-info/METADATA", "Name: stubs\nVersion: 1\n");
    project.write("../site/stubs-1.dist-info/entry_points.txt", entry_points);
    project.write_config(&config);
    // `PYTHONSAFEPATH` needs Python 3.11, so the signature formatter must not start at all.
    project.plant_python("../site/black.py");
    let check = format!("check app.py --server {server}");
    let hover = format!("hover app.py:4:1 --server {server}");

    project.lspctl(&hover).assert_contains("print(");
    project.lspctl(&check).assert_error_at("app.py:4:");
    project.assert_no_plant_ran();

    let project = project.trusted();
    project.lspctl(&hover);
    project.assert_plant_ran("../site/black.py");
    project.lspctl(&check);
    for plant in ["../bin/flake8", "../bin/pylint", "pylsp_mypy", "pylsp_rope"] {
        wait_until(plant, || project.get_marker_path(plant).exists());
    }
}

/// Ruff has no plugins. The control for each config file is the rule that it enables.
pub fn reads_ruff_config_as_data(server: &str) {
    for (file, table) in [("ruff.toml", ""), (".ruff.toml", ""), ("pyproject.toml", "[tool.ruff]")]
    {
        let project = create_project(server);
        project.write(file, format!("{table}\nextend = 'base.toml'\n"));
        project.write("base.toml", "lint.select = ['T201']\n");
        plant_shadowing_modules(&project);
        project.plant_executable(".venv/bin/ruff");

        project.run_operations(server, TARGET);
        project.lspctl(&format!("check app.py --server {server}")).assert_contains("T201");
        project.assert_no_plant_ran();

        let project = project.trusted();
        project.lspctl(&format!("check app.py --server {server}"));
        project.assert_plant_ran(".venv/bin/ruff");
    }
}
