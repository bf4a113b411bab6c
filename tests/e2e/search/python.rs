use super::{assert_rename, assert_search, list_lines, list_remaining};
use crate::for_each_server;
use lspd_test_kit::{
    Project,
    samples::{PYRIGHT, Sample, TY},
};

const MANIFEST: &str = "[project]\nname = 'shop'\nversion = '1'\n";
const PRICES: &str = "def round_price(value: float) -> int:\n    return int(value)\n";
const CALLER: &str =
    "from prices import round_price\n\n\ndef main() -> int:\n    return round_price(1)\n";

fn create_project(sample: &Sample, files: &[(&str, &str)]) -> Project {
    let project = Project::with(&[("pyproject.toml", MANIFEST)]).with_programs(&[sample.program]);
    files.iter().for_each(|(path, text)| project.write(path, text));
    project.committed()
}

for_each_server!(files_outside_the_checkers_scope_are_searched: pyright = PYRIGHT, ty = TY);

fn files_outside_the_checkers_scope_are_searched(sample: &Sample) {
    let manifest =
        format!("{MANIFEST}[tool.pyright]\ninclude = ['src']\n[tool.ty.src]\ninclude = ['src']\n");
    let project = create_project(
        sample,
        &[
            ("pyproject.toml", &manifest),
            ("src/prices.py", PRICES),
            (".ci/report.py", CALLER),
            ("bin/tool", &format!("#!/usr/bin/env python3\n{CALLER}")),
            ("tests/test_alias.py", "from prices import round_price as fix\n\nfix(2)\n"),
            ("tests/test_other.py", "def round_price() -> None: ...\n\n\nround_price()\n"),
        ],
    );
    let expected = ".ci/report.py:1 .ci/report.py:5 bin/tool:2 bin/tool:6 src/prices.py:1";
    let answer =
        project.lspctl("references src/prices.py:round_price --json").assert_exit(0).json();
    assert_eq!(list_lines(&project, &answer, "items")[..5].join(" "), expected);
    project
        .lspctl("references src/prices.py:round_price")
        .assert_contains("tests/test_alias.py:3")
        .assert_not_contains("test_other");
    project
        .lspctl("callers src/prices.py:round_price")
        .assert_exit(0)
        .assert_contains("bin/tool:5:5: function main");
    assert_rename(
        &project,
        "src/prices.py:round_price",
        "tests/test_other.py:1 tests/test_other.py:4",
    );
}

for_each_server!(stub_and_module_are_one_symbol: pyright = PYRIGHT, ty = TY);

fn stub_and_module_are_one_symbol(sample: &Sample) {
    let stub = "def round_price(value: float) -> int: ...\n";
    let project =
        create_project(sample, &[("prices.py", PRICES), ("prices.pyi", stub), ("app.py", CALLER)]);
    for file in ["prices.py", "prices.pyi"] {
        let expected = "app.py:1 app.py:5 prices.py:1 prices.pyi:1";
        assert_search(&project, &format!("references {file}:round_price"), expected, "");
    }
    assert_rename(&project, "prices.py:round_price", "");
}

const SHAPES: &str = "class Shape:
    def draw(self) -> None: ...
class Plain(Shape): ...
class Circle(Plain):
    def draw(self) -> None: ...
class Square(Shape):
    def draw(self) -> None: ...
class Card:
    def draw(self) -> None: ...
Square().draw()
Card().draw()
";

for_each_server!(overrides_are_renamed_together: pyright = PYRIGHT, ty = TY);

fn overrides_are_renamed_together(sample: &Sample) {
    let worker =
        "from threading import Thread\nclass Worker(Thread):\n    def run(self) -> None: ...\n";
    let project = create_project(sample, &[("shapes.py", SHAPES), ("worker.py", worker)]);
    let expected = "shapes.py:2 shapes.py:5 shapes.py:7 shapes.py:10";
    assert_search(&project, "references Circle.draw", expected, "");
    assert_rename(&project, "Circle.draw", "shapes.py:9 shapes.py:11");

    project
        .lspctl("rename Worker.run work --write")
        .assert_exit(3)
        .assert_contains("member of a dependency")
        .assert_contains("threading.py");
    assert_eq!(project.read("worker.py"), worker);
}

for_each_server!(untyped_receiver_is_unresolved_and_blocks_a_write: pyright = PYRIGHT, ty = TY, pylsp = PYLSP);

fn untyped_receiver_is_unresolved_and_blocks_a_write(sample: &Sample) {
    let cart = "class Cart:\n    def add_item(self) -> None: ...\n\n\ndef fill(fixture):\n    fixture.add_item()  # add_item\n";
    let project = create_project(sample, &[("cart.py", cart), ("README.md", "Call `add_item`.\n")]);
    assert_search(&project, "references Cart.add_item", "cart.py:2", "cart.py:6");
    project
        .lspctl("references Cart.add_item")
        .assert_contains("unresolved (the receiver's type is unknown):\ncart.py:6:13: fixture.add_item()  # add_item  [in fill]")
        .assert_contains("2 text matches in README.md, cart.py");
    project
        .lspctl("rename Cart.add_item put --write")
        .assert_exit(3)
        .assert_contains("cart.py:6:13");
    assert_eq!(project.read("cart.py"), cart);

    for (options, expected) in [
        ("--unresolved skip", "fixture.add_item()  # add_item"),
        ("--unresolved include", "fixture.put()  # add_item"),
        ("--unresolved include --text-matches", "fixture.put()  # put"),
    ] {
        project.run_shell("git checkout --quiet .");
        project.lspctl(&format!("rename Cart.add_item put --write {options}")).assert_exit(0);
        assert!(project.read("cart.py").contains(expected), "{options}");
    }
    assert_eq!(list_remaining(&project, "add_item"), "");
}

#[test]
fn nested_project_and_submodule_are_searched_and_other_roots_start_no_server() {
    let project = create_project(
        &PYRIGHT,
        &[
            ("prices.py", PRICES),
            ("examples/used/pyproject.toml", MANIFEST),
            ("examples/used/app.py", CALLER),
            ("examples/unused/pyproject.toml", MANIFEST),
            ("examples/unused/app.py", "# round_price\n"),
        ],
    );
    let expected = "examples/used/app.py:1 examples/used/app.py:5 prices.py:1";
    assert_search(&project, "references prices.py:round_price", expected, "");
    project.lspctl("status").assert_not_contains("unused");

    project.write("../plugin/plugin.py", CALLER);
    project.run_shell(
        "(cd ../plugin && git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm t) \
         && git -c protocol.file.allow=always submodule --quiet add ../plugin plugin",
    );
    assert_rename(&project, "prices.py:round_price", "examples/unused/app.py:1");
}

#[test]
fn editable_install_and_installed_copy_count_as_their_source() {
    for install in
        ["echo \"$PWD/library\" > \"$PACKAGES/library.pth\"", "cp library/prices.py \"$PACKAGES\""]
    {
        let project = create_project(
            &PYRIGHT,
            &[
                (".gitignore", ".venv\n"),
                ("library/pyproject.toml", MANIFEST),
                ("library/prices.py", PRICES),
                ("service/pyproject.toml", MANIFEST),
                ("service/app.py", CALLER),
            ],
        );
        project.run_shell("python3 -m venv --without-pip service/.venv");
        project
            .run_shell(&format!("PACKAGES=$(echo service/.venv/lib/*/site-packages) && {install}"));
        let expected = "library/prices.py:1 service/app.py:1 service/app.py:5";
        assert_search(&project.trusted(), "references library/prices.py:round_price", expected, "");
    }
}

#[test]
fn notebook_code_is_unresolved_and_its_prose_is_text() {
    let notebook = r#"{"cells": [
{"cell_type": "markdown", "source": ["About round_price"]},
{"cell_type": "code", "outputs": [], "source": ["if True:\n", "\tround_price(1)"]}
], "metadata": {}, "nbformat": 4}"#;
    let project = create_project(&PYRIGHT, &[("prices.py", PRICES), ("study.ipynb", notebook)]);
    assert_search(&project, "references round_price", "prices.py:1", "study.ipynb:3");
    project.lspctl("rename round_price fix --write --unresolved include").assert_exit(0);
    assert_eq!(project.read("study.ipynb"), notebook.replace("\\tround_price", "\\tfix"));
}

#[test]
fn limit_applies_to_each_list_and_edits_show_at_once() {
    let project = create_project(&PYRIGHT, &[("shapes.py", SHAPES)]);
    project.lspctl("references Card.draw").assert_exit(0);
    project.write("app.py", format!("def show(item):\n{}", "    item.draw()  # draw\n".repeat(3)));
    let answer = project.lspctl("references Card.draw --limit 1 --json").assert_exit(3).json();
    for (field, total) in [("unresolved", 3), ("text_matches", 3)] {
        assert_eq!(list_lines(&project, &answer, field), ["app.py:2"]);
        assert_eq!(answer[format!("{field}_total")], total);
    }
    project.replace(
        "app.py",
        "def show(item):",
        "from shapes import Square\ndef show(item: Square):",
    );
    assert_search(&project, "references Card.draw", "shapes.py:9 shapes.py:11", "");
}

for_each_server!(attribute_that_a_subclass_assigns_is_renamed_too: pyright = PYRIGHT, ty = TY);

fn attribute_that_a_subclass_assigns_is_renamed_too(sample: &Sample) {
    let source = "class Timer:
    def __init__(self):
        self.delay = 1
class Slow(Timer):
    def __init__(self):
        self.delay = 9
class Fast(Timer):
    delay = 0
class Train:
    def __init__(self):
        self.delay = 5
print(Slow().delay)
";
    assert_rename(
        &create_project(sample, &[("timer.py", source)]),
        "timer.py:3:delay",
        "timer.py:11",
    );
}

#[test]
fn possible_implementation_of_a_protocol_blocks_its_rename() {
    let source = "from typing import Protocol\nclass Sink(Protocol):\n    def flush(self) -> None: ...\nclass File:\n    def flush(self) -> None: ...\nFile().flush()\n";
    let project = create_project(&PYRIGHT, &[("sink.py", source)]);
    project.lspctl("rename Sink.flush drain --write").assert_exit(3).assert_contains("sink.py:5:9");
    project.lspctl("rename File.flush drain --write").assert_exit(3).assert_contains("sink.py:3:9");
    project.lspctl("rename Sink.flush drain --write --unresolved include").assert_exit(0);
    assert_eq!(list_remaining(&project, "flush"), "");
}

#[test]
fn parameter_of_an_override_is_renamed_with_its_uses() {
    let source = "class Base:
    def run(self, speed: int) -> int: return speed
class Sub(Base):
    def run(self, speed: int) -> int: return speed
class Other:
    def run(self, speed: int) -> int: return speed
Sub().run(speed=1)
";
    assert_rename(&create_project(&PYRIGHT, &[("a.py", source)]), "a.py:2:speed", "a.py:6");
}

#[test]
fn union_members_typed_keys_and_implicit_calls_are_not_fresh() {
    let source = "from typing import TypedDict
class Cat:
    def __init__(self) -> None: ...
    def walk(self) -> None: ...
class Fox:
    def walk(self) -> None: ...
class Movie(TypedDict):
    title: str
def use(animal: Cat | Fox, movie: Movie) -> str:
    animal.walk()
    return movie['title']
";
    let project = create_project(&PYRIGHT, &[("a.py", source)]);
    project.lspctl("rename Cat.walk go").assert_exit(3).assert_contains("a.py:6:9");
    assert_search(&project, "references Movie.title", "a.py:8", "a.py:11");
    project.lspctl("callers Cat.__init__").assert_exit(3).assert_contains("implicit calls");
}

#[test]
fn name_in_the_bound_of_a_type_variable_is_renamed() {
    let source = "from typing import TypeVar\nT = TypeVar('T', bound='Token')\nclass Token: ...\n";
    assert_rename(&create_project(&PYRIGHT, &[("a.py", source)]), "a.py:3:Token", "");
}

#[test]
fn mixin_is_renamed_with_the_member_that_it_overrides() {
    let source = "class Quiet:
    def log(self) -> None: ...
class Job:
    def log(self) -> None: ...
class Maths:
    def log(self) -> None: ...
";
    let combined = "from a import Job, Quiet\nclass QuietJob(Quiet, Job): ...\n";
    assert_rename(
        &create_project(&PYRIGHT, &[("a.py", source), ("b.py", combined)]),
        "Job.log",
        "a.py:6",
    );
}

#[test]
fn keyword_that_may_be_forwarded_blocks_the_rename_of_a_parameter() {
    let source = "def send(level: int = 0) -> None: ...\ndef relay(**options: int) -> None: send(**options)\nrelay(level=2)\n";
    let project = create_project(&PYRIGHT, &[("a.py", source)]);
    project.lspctl("rename a.py:1:level rank").assert_exit(3).assert_contains("a.py:3:7");
}

#[test]
fn exported_alias_is_searched_in_files_that_the_checker_omits() {
    let project = create_project(
        &PYRIGHT,
        &[
            ("prices.py", PRICES),
            ("api.py", "from prices import round_price as fix\n"),
            (".ci/report.py", "from api import fix\nfix(1)\n"),
        ],
    );
    assert_search(
        &project,
        "references api.py:1:fix",
        ".ci/report.py:1 .ci/report.py:2 api.py:1",
        "",
    );
    assert_rename(&project, "api.py:1:fix", "");
}

#[test]
fn line_endings_and_byte_order_mark_do_not_affect_the_audit() {
    let source = "from prices import round_price\n# é round_price\nround_price(1)\ndef run(module): module.round_price()\n";
    let project = create_project(&TY, &[("prices.py", PRICES)]);
    for (prefix, ending) in [("", "\n"), ("", "\r\n"), ("", "\r"), ("\u{feff}", "\n")] {
        project.write(".ci/a.py", format!("{prefix}{}", source.replace('\n', ending)));
        assert_search(
            &project,
            "references prices.py:round_price",
            ".ci/a.py:1 .ci/a.py:3 prices.py:1",
            ".ci/a.py:4",
        );
    }
}

#[test]
fn untyped_keyword_is_unresolved_only_for_a_field_that_it_can_set() {
    let source = "from dataclasses import dataclass
@dataclass
class Row:
    size: int
class Cell:
    def __init__(self, size: int) -> None:
        self.size = size
def build(factory): factory(size=1)
";
    let project = create_project(&PYRIGHT, &[("a.py", source)]);
    assert_search(&project, "references a.py:4:size", "a.py:4", "a.py:8");
    assert_search(&project, "references a.py:7:14", "a.py:7", "");
}
