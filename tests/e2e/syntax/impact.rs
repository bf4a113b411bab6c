//! `impact` on small projects.

use super::create_project_without_servers;
use crate::run_transcript;
use insta::assert_snapshot;

const PYTHON: &[(&str, &str)] = &[
    ("README.md", "one\n"),
    ("data.csv", "one\n"),
    ("kit/__init__.py", "from .text import shout as yell\nfrom .numbers import double, LIMIT\n"),
    ("kit/text.py", "def shout():\n    return 'a'\n\n\ndef whisper():\n    return 'b'\n"),
    (
        "kit/numbers.py",
        "def double():\n    return 2  # Even.\n\n\ndef compute():\n    return 3\n\n\nLIMIT = compute()\n",
    ),
    ("kit/commands/migrate.py", "def run():\n    return 4\n"),
    ("tests/test_text.py", "from kit import yell\n\n\ndef test_it():\n    yell()\n"),
    ("tests/test_numbers.py", "from kit import double\n\n\ndef test_it():\n    double()\n"),
    (
        "tests/unit/conftest.py",
        "import pytest\nfrom kit.text import whisper\n\n\n@pytest.fixture\ndef quiet():\n    return whisper()\n",
    ),
    ("tests/unit/test_fixture.py", "def test_it(quiet): ...\n"),
    ("tests/unit/test_plain.py", "def test_it(): ...\n"),
];

/// Each case is a path, its old and new text, and the names of the selected files in order.
fn assert_selected_tests(files: &[(&str, &str)], cases: &[(&str, &str, &str, &str)]) {
    let project = create_project_without_servers(files).committed();
    for (path, old, new, expected) in cases {
        project.replace(path, old, new);
        let output = project.lspctl("impact --tests");
        output.assert_exit(i32::from(expected.is_empty()));
        let names = output.stdout.lines().map(|line| line.rsplit('/').next().unwrap());
        assert_eq!(Vec::from_iter(names).join(" "), *expected, "`{new}` in {path}:\n{output}");
        project.run_shell("git checkout --quiet .");
    }
}

#[test]
fn python_tests_are_reached_through_aliases_fixtures_and_imports() {
    let all = "test_numbers.py test_text.py test_fixture.py test_plain.py";
    let cases = [
        ("kit/text.py", "'a'", "'c'", "test_text.py"),
        ("kit/text.py", "'b'", "'c'", "test_fixture.py"),
        ("kit/numbers.py", "2", "5", "test_numbers.py"),
        ("kit/numbers.py", "Even", "Twice", ""),
        ("kit/numbers.py", "3", "5", all),
        (
            "kit/text.py",
            "def whisper",
            "def mumble",
            "test_fixture.py test_numbers.py test_text.py test_plain.py",
        ),
        (
            "tests/unit/conftest.py",
            "fixture",
            "fixture(autouse=True)",
            "test_fixture.py test_plain.py",
        ),
        ("kit/commands/migrate.py", "4", "5", all),
        ("data.csv", "one", "two", all),
        ("README.md", "one", "two", ""),
    ];
    assert_selected_tests(PYTHON, &cases);
}

#[test]
fn python_tests_that_load_code_indirectly_are_included() {
    let files = [
        ("site/views.py", "def index():\n    return 1\n"),
        ("site/urls.py", "from .views import index\n\nROUTES = [index]\n"),
        ("site/settings.py", "ROOT = 'site.urls'\n"),
        ("site/tools.py", "def helper():\n    return 1\n"),
        ("site/main.py", "from .tools import helper\n"),
        ("test_cli.py", "import subprocess\n"),
        ("test_client.py", "def test_it(client): ...\n"),
        ("test_plugin.py", "def test_it(name):\n    __import__(name)\n"),
    ];
    let cases = [
        ("site/views.py", "1", "2", "test_cli.py test_client.py test_plugin.py"),
        ("site/tools.py", "1", "2", "test_cli.py test_plugin.py"),
    ];
    assert_selected_tests(&files, &cases);
}

#[test]
fn typescript_tests_are_reached_through_reexports() {
    let files = [
        (
            "src/a.ts",
            "export function one() { return 1 }\nexport default class { two() { return 2 } }\nexport type Id = 3;\n",
        ),
        ("src/index.ts", "export * from './a';\nexport { default as Two } from './a';\n"),
        ("src/one.test.ts", "import { one as first } from './index';\ntest('', () => first());\n"),
        ("src/two.test.ts", "import { Two } from '.';\ntest('', () => new Two());\n"),
        ("src/lazy.test.ts", "test('', async () => (await import('./a')).one());\n"),
        ("src/other.test.ts", "test('', () => {});\n"),
    ];
    let cases = [
        ("src/a.ts", "1", "4", "lazy.test.ts one.test.ts two.test.ts"),
        ("src/a.ts", "2", "4", "lazy.test.ts two.test.ts"),
        ("src/a.ts", "3", "4", ""),
    ];
    assert_selected_tests(&files, &cases);
}

#[test]
fn go_tests_are_reached_through_packages_and_receivers() {
    let files = [
        ("go.mod", "module kit\n"),
        (
            "a/a.go",
            "package a\ntype T struct{}\nfunc (T) One() int { return 1 }\nfunc Two() int { return 2 }\nfunc init() { _ = 3 }\n",
        ),
        ("a/a_test.go", "package a\nfunc TestTwo() { Two() }\n"),
        ("b/b_test.go", "package b\nimport \"kit/a\"\nfunc TestOne() { run(a.T{}) }\n"),
        ("c/c_test.go", "package c\nfunc TestOther() { Two() }\n"),
    ];
    let cases = [
        ("a/a.go", "1", "4", "b_test.go"),
        ("a/a.go", "2", "4", "a_test.go"),
        ("a/a.go", "3", "4", "a_test.go b_test.go"),
    ];
    assert_selected_tests(&files, &cases);
}

#[test]
fn rust_tests_are_reached_through_aliases_and_impls() {
    let files = [
        (
            "src/lib.rs",
            "pub fn one() -> u8 { 1 }\npub struct Two;\nimpl Drop for Two { fn drop(&mut self) { _ = 2 } }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn drops() { super::Two; }\n}\n",
        ),
        (
            "tests/one.rs",
            "use kit::one as first;\n#[test]\nfn runs() { assert_eq!(first(), 1); }\n",
        ),
    ];
    assert_selected_tests(
        &files,
        &[("src/lib.rs", "1", "4", "one.rs"), ("src/lib.rs", "2", "4", "lib.rs")],
    );
}

#[test]
fn changed_symbols_and_affected_files_match_snapshot() {
    let project = create_project_without_servers(PYTHON);
    project.lspctl("impact").assert_exit(2).assert_contains("needs a git repository");
    let project = project.committed();
    project.replace("kit/text.py", "'a'", "'c'\n\n\ndef added(): ...");
    project.commit();
    let mut transcript =
        run_transcript(&project, &["impact", "impact --base HEAD~", "impact --base nowhere"]);
    project.run_shell("rm kit/text.py");
    transcript += &run_transcript(&project, &["impact --limit 3"]);
    assert_snapshot!(transcript);
}

#[test]
fn python_tests_that_never_name_the_changed_code_are_included() {
    let library = ("lib.py", "def compute():\n    return 1\n");
    let user = ("tests/base.py", "from lib import compute\ndef test_it():\n    compute()\n");
    let cases: [(&[_], _); 5] = [
        (&[user, ("tests/test_a.py", "from tests.base import test_it\n")], "test_a.py"),
        (&[user, ("tests/test_a.py", "from tests.base import *\n")], "test_a.py"),
        (&[("tests/testlib.py", user.1)], "testlib.py"),
        (
            &[user, ("tests/test_a.py", "import os\ndef test_it():\n    os.popen('x')\n")],
            "test_a.py",
        ),
        (
            &[
                ("plugin.py", user.1),
                ("conftest.py", "pytest_plugins = ['plugin']\n"),
                ("test_a.py", ""),
            ],
            "test_a.py",
        ),
    ];
    for (files, expected) in cases {
        assert_selected_tests(&[files, &[library]].concat(), &[("lib.py", "1", "2", expected)]);
    }
}

#[test]
fn extension_methods_short_type_names_and_go_directives_are_followed() {
    let files = [
        (
            "src/lib.rs",
            "pub struct S;\nimpl S { pub fn get() -> u8 { 1 } }\nimpl Width for str { fn width(&self) -> u8 { 2 } }\n",
        ),
        ("tests/short.rs", "#[test]\nfn first() { lib::S::get(); }\n"),
        ("tests/extension.rs", "#[test]\nfn second() { \"\".width(); }\n"),
        ("go.mod", "module m\n"),
        ("data.go", "package m\n\n//go:embed a.txt\nvar Data string\n"),
        ("data_test.go", "package m\n\nfunc TestData() { _ = Data }\n"),
    ];
    let cases = [
        ("src/lib.rs", "{ 1 }", "{ 3 }", "short.rs"),
        ("src/lib.rs", "{ 2 }", "{ 3 }", "extension.rs"),
        ("data.go", "a.txt", "b.txt", "data_test.go"),
    ];
    assert_selected_tests(&files, &cases);
}

#[test]
fn python_doctests_are_selected() {
    let files = [
        ("lib.py", "def one():\n    return 1\n\n\ndef two():\n    return 2\n"),
        (
            "shown.py",
            "from lib import one\n\n\ndef f():\n    \"\"\"\n    >>> one()\n    1\n    \"\"\"\n",
        ),
        ("own_import.py", "\"\"\"\n>>> from lib import two\n>>> two()\n2\n\"\"\"\n"),
        ("guide.rst", ">>> import lib\n>>> lib.one()\n1\n"),
        ("README.md", ">>> print(1)\n1\n"),
        ("pytest.ini", "[pytest]\naddopts = --doctest-modules --doctest-glob=*.rst\n"),
        ("test_examples.py", "import doctest\n\n\ndef test_it():\n    doctest.testfile(PATH)\n"),
        ("test_other.py", "def test_it(): ...\n"),
    ];
    let cases = [
        ("lib.py", "1", "3", "shown.py guide.rst own_import.py test_examples.py"),
        ("lib.py", "2", "3", "guide.rst own_import.py test_examples.py"),
        ("guide.rst", "1", "3", "guide.rst own_import.py test_examples.py"),
    ];
    assert_selected_tests(&files, &cases);
}

#[test]
fn rust_doctests_are_selected() {
    let library = "pub fn one() -> u8 { 1 }\npub fn two() -> u8 { 2 }\n";
    let files = [
        ("src/numbers.rs", library),
        (
            "src/shown.rs",
            "/// Unlike `two`:\n/// ```\n/// assert_eq!(kit::one(), 1);\n/// ```\n/// ```text\n/// two\n/// ```\npub fn f() {}\n",
        ),
    ];
    let cases = [
        ("src/numbers.rs", "1", "3", "shown.rs"),
        ("src/numbers.rs", "2", "3", ""),
        ("src/shown.rs", "1", "3", "shown.rs"),
    ];
    assert_selected_tests(&files, &cases);
    let files = [
        ("src/numbers.rs", library),
        ("src/lib.rs", "#![doc = include_str!(\"../README.md\")]\n"),
        ("README.md", "```\nassert_eq!(kit::one(), 1);\n```\n"),
    ];
    let cases = [("src/numbers.rs", "1", "3", "lib.rs"), ("README.md", "1", "3", "lib.rs")];
    assert_selected_tests(&files, &cases);
}

#[test]
fn tests_that_run_a_program_in_another_language_are_included() {
    let files = [
        ("go.mod", "module m\n"),
        ("main.go", "package main\n\n// Old.\nfunc main() { println(1) }\n"),
        ("script_test.go", "package main\n\nfunc TestIt() { exec.Command(interpreter) }\n"),
        ("wrapper.py", "import subprocess\n\n\ndef run():\n    subprocess.run(['m', '2'])\n"),
        ("test_wrapper.py", "from wrapper import run\n\n\ndef test_it():\n    run()\n"),
        ("test_other.py", "def test_it(): ...\n"),
        ("page.test.ts", "test('', () => fetch('http://localhost:8000'));\n"),
        ("other.test.ts", "test('', () => {});\n"),
        ("RunTest.java", "class RunTest { Object it = new ProcessBuilder(); }\n"),
        ("other_spec.rb", "describe 'it'\n"),
        ("cli.bats", "@test 'it' { m; }\n"),
    ];
    let cases = [
        ("main.go", "1", "3", "RunTest.java cli.bats page.test.ts script_test.go test_wrapper.py"),
        (
            "wrapper.py",
            "2",
            "3",
            "test_wrapper.py RunTest.java cli.bats page.test.ts script_test.go",
        ),
        ("main.go", "Old", "New", ""),
    ];
    assert_selected_tests(&files, &cases);
}

#[test]
fn tests_that_load_an_extension_are_included() {
    let files = [
        ("src/lib.rs", "#[pymodule]\nfn native() { 1 }\n"),
        ("speedups.c", "int get(void) { return 1; }\n"),
        ("test_native.py", "import native\n"),
    ];
    let cases =
        [("src/lib.rs", "1", "2", "test_native.py"), ("speedups.c", "1", "2", "test_native.py")];
    assert_selected_tests(&files, &cases);
    let files = [
        ("go.mod", "module m\n"),
        ("c.go", "package m\n\n// int get(void) { return 1; }\nimport \"C\"\n"),
        ("c_test.go", "package m\n\nfunc TestIt() {}\n"),
    ];
    assert_selected_tests(&files, &[("c.go", "1", "2", "c_test.go")]);
    let files = [
        ("go.mod", "module m\n"),
        ("page.go", "package m\n\n//go:embed static\nvar Files embed.FS\n"),
        ("page_test.go", "package m\n\nfunc TestIt() { _ = Files }\n"),
        ("static/app.js", "run(1);\n"),
    ];
    assert_selected_tests(&files, &[("static/app.js", "1", "2", "page_test.go")]);
}

#[test]
fn python_tests_that_read_state_from_an_affected_test_are_included() {
    let shared_files = [
        (
            "lib.py",
            "CACHE = {}\nMODE = 0\n\n\ndef set_mode(mode):\n    global MODE\n    MODE = mode\n\n\ndef get_mode():\n    return MODE\n",
        ),
        ("conftest.py", "@pytest.fixture(scope='session')\ndef rows():\n    return []\n"),
    ];
    let imports = "from lib import CACHE, CACHE as ALIAS, get_mode, set_mode\n";
    let cases = [
        ("CACHE['key'] = 1", "CACHE['key']", true),
        ("ALIAS.update(key=1)", "CACHE['key']", true),
        ("set_mode(1)", "get_mode()", true),
        ("os.environ['LEVEL'] = '1'", "os.getenv('LEVEL')", true),
        ("open('out/state.json', 'w').write('1')", "open('out/state.json')", true),
        ("rows.append(1)", "rows", true),
        ("CACHE.memoize(1)", "CACHE['key']", true),
        ("fill(CACHE, 1)", "CACHE['key']", true),
        ("table = CACHE; table['key'] = 1", "CACHE['key']", true),
        ("open(build_path(1), 'w')", "load()", true),
        ("cursor.execute(SQL, [1])", "fetch_rows()", true),
        ("os.environ[NAME] = '1'", "os.getenv('LEVEL')", true),
        ("os.environ['LEVEL'] = '1'", "os.getenv(NAME)", true),
        ("assert CACHE.get(1)", "CACHE['key']", false),
        ("CACHE = {}; CACHE['key'] = 1", "CACHE['key']", false),
    ];
    for (write, read, is_shared) in cases {
        let [writer, reader] = [write, read].map(|code| {
            let parameter = if code.starts_with("rows") { "rows" } else { "" };
            format!("{imports}def test_it({parameter}):\n    {code}\n")
        });
        let files = [&shared_files[..], &[("test_a.py", &writer), ("test_b.py", &reader)]].concat();
        let expected = if is_shared { "test_a.py test_b.py" } else { "test_a.py" };
        let cases = [("test_a.py", "1", "2", expected), ("test_a.py", write, "pass", expected)];
        assert_selected_tests(&files, &cases);
    }
}

#[test]
fn state_is_followed_in_go_rust_and_typescript() {
    let files = [
        ("go.mod", "module m\n"),
        ("state.go", "package m\n\nvar count int\n\nfunc Prepare() { count = 1 }\n"),
        ("state_test.go", "package m\n\nfunc TestIt() { _ = count }\n"),
        (
            "src/lib.rs",
            "pub static COUNT: AtomicU8 = AtomicU8::new(0);\npub fn prepare() { COUNT.store(1, Relaxed) }\n",
        ),
        ("tests/state.rs", "#[test]\nfn reads() { kit::COUNT.load(Relaxed); }\n"),
        ("a.test.ts", "test('', () => { process.env.LEVEL = '1' });\n"),
        ("b.test.ts", "test('', () => process.env.LEVEL);\n"),
        ("c.test.ts", "test('', () => process.env.OTHER);\n"),
    ];
    let cases = [
        ("state.go", "1", "2", "state_test.go"),
        ("src/lib.rs", "1", "2", "state.rs"),
        ("a.test.ts", "1", "2", "a.test.ts b.test.ts"),
    ];
    assert_selected_tests(&files, &cases);
}

#[test]
fn python_globals_reaches_only_the_names_in_its_module() {
    let files = [
        ("lib.py", "def one():\n    return 1\n\n\ndef two():\n    return 2\n"),
        ("test_lookup.py", "from lib import one\n\n\ndef test_it():\n    globals()[NAME]()\n"),
    ];
    assert_selected_tests(
        &files,
        &[("lib.py", "1", "3", "test_lookup.py"), ("lib.py", "2", "3", "")],
    );
}

#[test]
fn pytest_settings_and_outer_fixtures_are_followed() {
    let fixture = |name: &str, argument: &str| {
        format!("from pytest import fixture\n@fixture\ndef {name}({argument}):\n    return 1\n")
    };
    let files = [
        (
            "pytest.ini",
            "[pytest]\naddopts =\n  --tb=short\n  -p kit.plugin\nusefixtures = guard\npython_files = test_*.py check_*.py\n",
        ),
        (
            "kit/core.py",
            "def shared():\n    return 1\ndef checked():\n    return 2\ndef patched(): ...\n",
        ),
        (
            "kit/plugin.py",
            &format!("from kit.core import shared\n{}", fixture("provided", "x=shared")),
        ),
        ("tests/conftest.py", &(fixture("outer", "inner") + &fixture("guard", "_=3"))),
        ("tests/unit/conftest.py", &fixture("inner", "")),
        ("tests/unit/test_outer.py", "def test_it(outer): ...\n"),
        ("tests/test_patch.py", "def test_it():\n    patch('kit.core.patched')\n"),
        ("checks/check_core.py", "import kit.core\ndef test_it():\n    kit.core.checked()\n"),
    ];
    let all = "check_core.py test_patch.py test_outer.py";
    let cases = [
        ("tests/unit/conftest.py", "return 1", "return 5", "test_outer.py"),
        ("kit/core.py", "return 1", "return 5", all),
        ("kit/core.py", "return 2", "return 5", "check_core.py"),
        ("kit/core.py", "patched(): ...", "patched(): 5", "check_core.py test_patch.py"),
        (
            "tests/conftest.py",
            "_=3):\n    return 1",
            "_=3):\n    return 5",
            "test_patch.py test_outer.py",
        ),
    ];
    assert_selected_tests(&files, &cases);
}

#[test]
fn code_that_is_reached_without_an_import_statement_is_followed() {
    let files = [
        ("docs/guide.md", "one\n"),
        ("core.py", "def get_value():\n    return 1\n"),
        ("settings.py", "from functools import cache\n@cache\ndef load():\n    return {}\n"),
        (
            "tests/setup/__init__.py",
            "from core import get_value\ndef setup_module():\n    get_value()\n",
        ),
        ("tests/setup/test_package.py", "def test_it(): ...\n"),
        ("tests/test_exec.py", "def test_it():\n    exec(SOURCE)\n"),
        ("tests/test_guide.py", "def test_it():\n    listdir('docs')\n"),
        ("tests/test_reader.py", "from settings import load\ndef test_it():\n    load()\n"),
        ("tests/test_skip.py", "core = importorskip('core')\n"),
        (
            "tests/test_writer.py",
            "import core\nfrom settings import load\ndef test_it():\n    load()['a'] = core.get_value()\n",
        ),
        ("lib.js", "export function get() { return 1 }\n"),
        ("worker.js", "import { get } from './lib.js'; get()\n"),
        ("worker.test.js", "new Worker(new URL('./worker.js', import.meta.url))\n"),
        ("require.test.js", "const load = createRequire(import.meta.url)\n"),
    ];
    let cases = [
        (
            "core.py",
            "1",
            "2",
            "test_writer.py test_package.py test_exec.py test_skip.py test_reader.py",
        ),
        ("docs/guide.md", "one", "two", "test_exec.py test_guide.py test_skip.py"),
        ("lib.js", "1", "2", "require.test.js worker.test.js"),
    ];
    assert_selected_tests(&files, &cases);
}
