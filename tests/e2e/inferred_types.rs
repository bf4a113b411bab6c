//! Edits whose effect `check --new` must follow although pyright's hovers stay the same.

use lspd_test_kit::Project;

const MODEL: &str = "class Model:\n    field: «int¦str»\n";

/// A name, a module with the edit `«old¦new»`, and an expression that is an `int` before the edit.
/// `$MODEL` stands for [`MODEL`].
const CASES: &[(&str, &str, &str)] = &[
    (
        "branch",
        "def get(flag, a, b):\n    if flag: x = «a¦b»\n    else: x = 0\n    return x\n",
        "get(True, 1, '')",
    ),
    (
        "same_class_name",
        "class Model:\n    field: int\nclass Outer:\n    class Model:\n        field: str\ndef get(): return «Model¦Outer.Model»()\n",
        "get().field",
    ),
    (
        "standard_class_name",
        "import fractions\nclass Fraction:\n    numerator: str\ndef get(): return «fractions.¦»Fraction()\n",
        "get().numerator",
    ),
    (
        "created_class_name",
        "import typing\nclass Pair:\n    field: int\nOther = typing.NamedTuple('Pair', [('field', str)])\ndef get(): return «Pair()¦Other('')»\n",
        "get().field",
    ),
    (
        "generic_constructor",
        "class Wrapper:\n    def __init__(self, item): self.item = item\nVALUE = Wrapper(«1¦''»)\n",
        "VALUE.item",
    ),
    (
        "changed_class",
        "class Unique:\n    field: «int¦str»\ndef get(): return Unique()\nVALUE = get()\n",
        "VALUE.field",
    ),
    (
        "called_instance",
        "class Chooser:\n    def __call__(self, a, b): return «a¦b»\ndef get(): return Chooser()\nVALUE = get()\n",
        "VALUE(1, '')",
    ),
    (
        "condition",
        "def load() -> int | str: ...\nvalue = load()\nis_valid = isinstance(value, «int¦str»)\nassert is_valid\nVALUE = value\n",
        "VALUE",
    ),
    (
        "special_form_name",
        "class Never:\n    field: «int¦str»\ndef get(): return Never()\n",
        "get().field",
    ),
    ("literal_variable", "VALUE = («1¦''», 2)\n", "VALUE[0]"),
    (
        "local_class",
        "def get():\n    class Local:\n        field = «1¦''»\n    return Local()\n",
        "get().field",
    ),
    (
        "narrowed_receiver",
        "class A:\n    def get(self):\n        assert isinstance(self, B)\n        return self\n\
         class B(A):\n    field: «int¦str»\n",
        "A().get().field",
    ),
    (
        "static_method",
        "$MODELclass A:\n    @staticmethod\n    def get(x):\n        x = Model()\n        return x\n",
        "A.get(1).field",
    ),
    (
        "inherited_parameter",
        "$MODELclass Base:\n    def store(self, item: Model): pass\n\
         class A(Base):\n    def store(self, item): self.item = item\n",
        "A().item.field",
    ),
    (
        "forward_reference",
        "class A:\n    alias = int | «bool¦None»\n    def get(self) -> 'alias': ...\n",
        "A().get()",
    ),
    (
        "type_comment",
        "class A:\n    def __init__(self):\n        self.size = 1  # type: «int¦int | None»\n",
        "A().size",
    ),
    (
        "later_annotation",
        "$MODELclass A:\n    def __init__(self):\n        x = []\n        self.items = x\n        x: list[Model]\n",
        "A().items[0].field",
    ),
    (
        "item_of_generic_attribute",
        "class Wrapper:\n    def __init__(self, a, b):\n        self.first = [a]\n        self.second = [b]\n    \
         def get(self): return self.«first¦second».pop()\n",
        "Wrapper(1, '').get()",
    ),
    (
        "reassigned_parameter",
        "class Wrapper:\n    def __init__(self, a, b):\n        a = [a]\n        self.first = a\n        self.second = b\n    \
         def get(self): return «self.first.pop()¦self.second»\n",
        "Wrapper(1, '').get()",
    ),
    (
        "class_named_literal",
        "class Literal:\n    field: «int¦str»\ndef create(): return Literal()\ndef get(): return create(), 1\n",
        "get()[0].field",
    ),
    (
        "enum_alias",
        "from enum import Enum as Model\nclass E(Model):\n    ONE = 1\n    «¦TWO = ''»\ndef get() -> E: ...\n",
        "get().value",
    ),
    (
        "enum_named_as_error",
        "import enum\nclass CodeError(enum.Enum): pass\nclass E(CodeError):\n    ONE = 1\n    «¦THREE = ''»\n\
         def get() -> E: ...\n",
        "get().value",
    ),
];

/// A name, a module with an edit, a second module, and an expression that is an `int` before the
/// edit. Each use of the changed member is in another file than its declaration.
const MEMBER_CASES: &[(&str, &str, &str, &str)] = &[
    (
        "union",
        "class A:\n    def get_size(self): return «1¦''»\n",
        "class B:\n    def get_size(self): return 1\ndef pick() -> A | B: ...\n",
        "pick().get_size()",
    ),
    (
        "argument",
        "class A:\n    def get_size(self): return «1¦''»\n",
        "def measure(x): return x.get_size()\n",
        "measure(A())",
    ),
    (
        "callback",
        "class A:\n    def get_size(self): return «1¦''»\n",
        "",
        "next(map(lambda x: x.get_size(), [A()]))",
    ),
    (
        "removed",
        "class A:\n    «def get_size(self): return 1¦pass»\n",
        "class B:\n    def get_size(self): return ''\nclass C(A, B): pass\n",
        "C().get_size()",
    ),
    (
        "added",
        "class A:\n    «pass¦def get_size(self): return ''»\n",
        "class B:\n    def get_size(self): return 1\nclass C(A, B): pass\n",
        "C().get_size()",
    ),
    (
        "inherited",
        "class A:\n    def echo(self, x: «int¦str»): ...\n",
        "class B(A):\n    def echo(self, x): self.last = x\n",
        "B().last",
    ),
    (
        "declared",
        "class A:\n    def __init__(self):\n        self.extent: «int¦int | str» = 1\n",
        "class B(A):\n    def reset(self): self.extent = 0\n",
        "B().extent",
    ),
    (
        "pattern",
        "class A:\n    @property\n    def extent(self): return «1¦''»\n",
        "def unpack(a: A):\n    match a:\n        case A(extent=x): return x\n",
        "unpack(A())",
    ),
    (
        "alias",
        "def choose(a, b): return «a¦b»\n",
        "from .source import choose as select\npick = select\n",
        "pick(1, '')",
    ),
    (
        "module",
        "def choose(a, b): return «a¦b»\n",
        "from . import source\ndef pick(module): return module.choose(1, '')\n",
        "pick(source)",
    ),
    (
        "string",
        "class A:\n    Size = «int¦str»\n",
        "def get_size() -> 'A.Size': ...\n",
        "get_size()",
    ),
    (
        "indirect_base",
        "class A:\n    def echo(self, x: «int¦str»): ...\n",
        "from typing import TYPE_CHECKING\nBase = A if TYPE_CHECKING else object\nclass B(Base):\n    def echo(self, x): self.last = x\n",
        "B().last",
    ),
    (
        "metaclass",
        "class M(type):\n    def get_size(cls): return «1¦''»\n",
        "class B(metaclass=M):\n    def __init__(self): self.get_size = 1\n",
        "B.get_size()",
    ),
    (
        "function_in_table",
        "class A:\n    def get_size(self): return «1¦''»\n",
        "def measure(x): return x.get_size()\nTABLE = {'a': measure}\n",
        "TABLE['a'](A())",
    ),
    (
        "returned_function",
        "class A:\n    def get_size(self): return «1¦''»\n",
        "def measure(x): return x.get_size()\ndef select(): return measure\ndef relay(): return select()\n",
        "relay()(A())",
    ),
    (
        "returned_callable",
        "class A:\n    def get_size(self): return «1¦''»\n",
        "class B:\n    def __call__(self, x): return x.get_size()\ndef create(): return B()\n",
        "create()(A())",
    ),
    (
        "stored_argument",
        "class A:\n    def get_size(self): return «1¦''»\n",
        "class B:\n    def measure(self, x):\n        self.item = x\n        return self.item.get_size()\n",
        "B().measure(A())",
    ),
    (
        "attribute_of_receiver",
        "class A:\n    def get_size(self): return «1¦''»\n",
        "class B:\n    item = A()\n    def measure(self, a, b): return self.item.get_size()\n",
        "B().measure(1, '')",
    ),
    (
        "unbound",
        "class A:\n    def get_size(self): return «1¦''»\n",
        "class B:\n    def measure(self, x): return self.get_size()\nclass C(A, B): pass\n",
        "B.measure(C(), 1)",
    ),
    (
        "guard_on_argument",
        "from typing import TypeGuard\nclass A:\n    def accepts(self, x) -> TypeGuard[«int¦str»]: ...\n",
        "def select(checker, x):\n    if checker.accepts(x): return x\n    raise ValueError\n",
        "select(A(), object())",
    ),
    ("normalized", "class A:\n    def get_size(self): return «1¦''»\n", "", "A().ｇet_size()"),
];

/// `source` with the alternative at `index` of each choice.
fn render_source(source: &str, index: usize) -> String {
    let source = source.replace("$MODEL", MODEL);
    let parts = source.split(['«', '»']).enumerate();
    parts.map(|(at, part)| part.split('¦').nth(index * (at % 2)).unwrap()).collect()
}

#[test]
fn change_reaches_a_file_that_never_names_it() {
    let project = Project::with(&[("pyrightconfig.json", "{}")]);
    for (name, source, expression) in CASES {
        project.write(format!("{name}/__init__.py"), "");
        project.write(format!("{name}/source.py"), render_source(source, 0));
        project.write(
            format!("{name}/relay.py"),
            format!("from .source import *\nresult = {expression}\n"),
        );
        project
            .write(format!("{name}/user.py"), "from .relay import result\ntotal: int = result\n");
    }
    let project = project.committed();
    // One at a time, because a member's name that changes in one package would hide a miss in another.
    for (name, source, _) in CASES {
        let path = format!("{name}/source.py");
        project.write(&path, render_source(source, 1));
        project.lspctl("check --new").assert_error_at(&format!("{name}/user.py:2"));
        project.write(&path, render_source(source, 0));
    }
}

#[test]
fn change_reaches_each_kind_of_use_of_a_member() {
    let project = Project::with(&[("pyrightconfig.json", "{}")]);
    for (name, source, helper, expression) in MEMBER_CASES {
        project.write(format!("{name}_case/__init__.py"), "");
        project.write(format!("{name}_case/source.py"), render_source(source, 0));
        project.write(format!("{name}_case/helper.py"), format!("from .source import *\n{helper}"));
        project.write(
            format!("{name}_case/user.py"),
            format!("from .helper import *\ntotal: int = {expression}\n"),
        );
    }
    let project = project.committed();
    for (name, source, ..) in MEMBER_CASES {
        let path = format!("{name}_case/source.py");
        project.write(&path, render_source(source, 1));
        project.lspctl("check --new").assert_error_at(&format!("{name}_case/user.py:2"));
        project.write(&path, render_source(source, 0));
    }
}

#[test]
fn held_function_is_followed_in_a_large_project() {
    let project = Project::with(&[
        ("source.py", "class A:\n    def get_size(self): return 1\n"),
        ("helper.py", "def measure(x): return x.get_size()\nTABLE = {'a': measure}\n"),
        (
            "user.py",
            "from helper import TABLE\nfrom source import A\ntotal: int = TABLE['a'](A())\n",
        ),
    ]);
    (0..200).for_each(|index| project.write(format!("unrelated{index}.py"), ""));
    let project = project.committed();
    project.replace("source.py", "return 1", "return ''");
    project.lspctl("check --new").assert_error_at("user.py:3");
}

/// A function whose result is `result`, after `count` branches that do not affect it.
fn build_branching_function(count: usize, result: &str) -> String {
    let branches = "    if flag: print(flag)\n".repeat(count);
    format!("def choose(flag, a, b):\n{branches}    return {result}\n")
}

#[test]
fn edit_outside_the_slice_can_make_a_function_simple_enough_to_infer_per_call() {
    let project = Project::with(&[
        ("source.py", &build_branching_function(8, "a")),
        ("user.py", "from source import choose\ntotal: int = choose(True, '', 1)\n"),
    ])
    .committed();
    for count in [2, 5] {
        project.write("source.py", build_branching_function(count, "a"));
        project.lspctl("check --new").assert_error_at("user.py:2");
    }
}

#[test]
fn callers_of_a_function_that_is_too_complex_to_infer_per_call_are_not_checked() {
    let project = Project::with(&[
        ("source.py", &build_branching_function(8, "a")),
        ("user.py", "from source import choose\ntotal: int = choose(True, 1, '')\n"),
    ])
    .committed();
    project.write("source.py", build_branching_function(8, "b"));
    project.lspctl("check --new").assert_contains("no new errors; 1 file checked");
    project.lspctl("check user.py").assert_contains("no errors");
}

#[test]
fn edit_outside_the_slice_can_make_a_method_simple_enough_to_infer_at_all() {
    let build_source = |count| {
        let branches = "        if a: print(b)\n".repeat(count);
        format!(
            "class A:\n    def __init__(self, item): self.item = item\n    def get(self, a, b):\n{branches}        return self.item\n"
        )
    };
    let project = Project::with(&[
        ("source.py", &build_source(35)),
        ("user.py", "from source import A\ntotal: int = A('').get(1, 2)\n"),
    ])
    .committed();
    project.write("source.py", build_source(15));
    project.lspctl("check --new").assert_error_at("user.py:2");
}

#[test]
fn constant_in_the_config_can_make_a_function_simple() {
    let build_source = |result| {
        let function = build_branching_function(8, result).replace("    if", "        if");
        function.replacen('\n', "\n    if verbose:\n", 1) + "verbose = bool()\n"
    };
    let project = Project::with(&[
        ("pyrightconfig.json", r#"{ "defineConstant": { "verbose": false } }"#),
        ("source.py", &build_source("a")),
        ("user.py", "from source import choose\ntotal: int = choose(True, 1, '')\n"),
    ])
    .committed();
    project.write("source.py", build_source("b"));
    project.lspctl("check --new").assert_error_at("user.py:2");
}

#[test]
fn rare_class_is_followed_in_place_of_its_common_member() {
    let project = Project::with(&[
        (
            "source.py",
            "class Rare:\n    def match(self): return 1\nclass Common:\n    def get_rare(self): return Rare()\n",
        ),
        ("helper.py", "def measure(x): return x.match()\n"),
        (
            "user.py",
            "from helper import measure\nfrom source import Common\ntotal: int = measure(Common().get_rare())\n",
        ),
    ]);
    for index in 0..40 {
        let source = "from source import Common\ndef find(x): return x.match()\nfind(Common())\n";
        project.write(format!("unrelated{index}.py"), source);
    }
    let project = project.committed();
    project.replace("source.py", "return 1", "return ''");
    project.lspctl("check --new").assert_error_at("user.py:3").assert_contains("; 2 files checked");
}

#[test]
fn conflict_is_found_through_each_kind_of_alias() {
    let method = "    def measure(self) -> int: ...\n";
    let cases = [
        ("renamed", "from source import A as Base\n", "Base"),
        ("declared", "from source import A\ndef load():\n    global Base\n    Base = A\n", "Base"),
        (
            "decorated",
            "from source import A\ndef swap(old) -> type[A]: ...\n@swap\nclass Base: ...\n",
            "Base",
        ),
        ("loop", "from source import A\nfor Base in [A]: pass\n", "Base"),
        ("walrus", "from source import A\n(Base := A)\n", "Base"),
        ("indexed", "from source import A\ndef load(): return (A,)\nBase = load()[0]\n", "Base"),
        (
            "attribute",
            "from source import A\nclass Holder:\n    def __init__(self):\n        self.Base = A\n    pass\nholder: Holder\n",
            "holder.Base",
        ),
    ];
    let project = Project::with(&[
        ("source.py", &format!("class A:\n{method}")),
        ("other.py", &format!("class B:\n{method}")),
    ]);
    for (name, aliases, base) in cases {
        project.write(format!("{name}_alias.py"), aliases);
        let source =
            format!("from {name}_alias import *\nfrom other import B\nclass C({base}, B): pass\n");
        project.write(format!("{name}.py"), source);
    }
    let project = project.committed();
    project.replace("source.py", "int", "str");
    let output = project.lspctl("check --new");
    for (name, ..) in cases {
        output.assert_error_at(&format!("{name}.py:3"));
    }
}

#[test]
fn subclass_of_a_computed_base_is_checked() {
    let project = Project::with(&[
        ("pyrightconfig.json", "{}"),
        ("source.py", "class A:\n    def measure(self) -> int: ...\nclass B:\n    def measure(self) -> int: ...\n"),
        ("alias.py", "from source import A, B\nFirst, Second = A, B\n"),
        ("conflict.py", "from alias import First, Second\nclass C(First, Second): pass\n"),
        ("parameter.py", "from source import A, B\ndef build(Base=A):\n    class C(Base, B): pass\n"),
        ("override.py", "from source import A\ndef build(base: type[A]):\n    class C(base):\n        def measure(self) -> int: ...\n"),
    ])
    .committed();
    project.replace(
        "source.py",
        "class A:\n    def measure(self) -> int",
        "class A:\n    def measure(self) -> str",
    );
    project
        .lspctl("check --new")
        .assert_error_at("conflict.py:2")
        .assert_error_at("parameter.py:3")
        .assert_error_at("override.py:4");
}

#[test]
fn use_of_another_member_with_the_same_name_is_not_checked() {
    let project = Project::with(&[
        ("pyrightconfig.json", "{}"),
        ("source.py", "class A:\n    def measure(self): return 1\n"),
        ("other.py", "class B:\n    def measure(self): return 1\n"),
        ("user.py", "from source import A\ntotal: int = A().measure()\n"),
        ("unrelated.py", "from source import A\nfrom other import B\ntotal: int = B().measure()\n"),
    ])
    .committed();
    project.replace("source.py", "return 1", "return ''");
    project.lspctl("check --new").assert_error_at("user.py:2").assert_contains("2 files checked");
}

#[test]
fn installed_enum_is_not_taken_for_a_class_of_the_project() {
    let project = Project::with(&[
        (".gitignore", ".venv\n"),
        ("plain.py", "class Root:\n    pass\n"),
        (
            "source.py",
            "from library import Root\nclass E(Root):\n    ONE = 1\ndef get() -> E: ...\n",
        ),
        ("relay.py", "from source import get\nresult = get().value\n"),
        ("user.py", "from relay import result\ntotal: int = result\n"),
    ]);
    project.run_shell(
        "python3 -m venv --without-pip .venv && cd .venv/lib/*/site-packages \
         && printf 'import enum\\nclass Root(enum.Enum): pass\\n' > library.py",
    );
    let project = project.committed();
    project.replace("source.py", "ONE = 1", "ONE = 1\n    TWO = ''");
    project.lspctl("check --new").assert_error_at("user.py:2");
}
