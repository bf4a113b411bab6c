use super::*;
use lspd_config::catalog::ImpactAnalysis;
use lspd_syntax::module_summary::typescript::ProjectConfigs;
use std::fs;

const DELETED: &str = "deleted";
const TSCONFIG: (&str, &str) = ("tsconfig.json", r#"{ "exclude": ["other"] }"#);

/// The stems of the files that are affected when `old` is replaced with `new` in the first file.
fn list_affected(files: &[(&str, &str)], old: &str, new: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let get_path = |name: &str| directory.path().join(name);
    for (name, text) in files {
        fs::create_dir_all(get_path(name).parent().unwrap()).unwrap();
        fs::write(get_path(name), text).unwrap();
    }
    let (edited, text) = files[0];
    assert!(text.contains(old));
    let extension = edited.rsplit('.').next().unwrap();
    let analysis = match extension {
        "py" => ImpactAnalysis::Python,
        "go" => ImpactAnalysis::Go,
        _ => ImpactAnalysis::Typescript,
    };
    let (configs, sources): (Vec<_>, Vec<_>) = files
        .iter()
        .map(|(name, _)| get_path(name))
        .partition(|path| path.ends_with("tsconfig.json"));
    let mut index = ModuleIndex::with_configs(analysis, ProjectConfigs::read(configs));
    for path in sources.into_iter().filter(|path| !path.ends_with("go.mod")) {
        index.summaries.insert(path.clone(), index.summarize_file(&path).unwrap());
    }
    let path = get_path(edited);
    let new = (new != DELETED).then(|| index.summarize(&path, &text.replacen(old, new, 1)));
    let change = ModuleChange { old: index.summaries.get(&path).cloned(), new, path };
    let external = (analysis == ImpactAnalysis::Python).then(|| ExternalNames::list(&[]));
    let impact = index.find_impact(&[change], external.as_ref(), &TypeOracle::default());
    let stems = impact
        .ranks
        .keys()
        .filter(|path| path.exists())
        .map(|path| path.file_prefix().unwrap().to_str().unwrap());
    let mut stems: Vec<_> = stems.collect();
    stems.sort();
    if impact.is_total { "all".into() } else { stems.join(" ") }
}

#[test]
fn python_edit_affects_only_dependent_files() {
    let files = [
        (
            "a.py",
            "def typed(x) -> int:\n    return 1\ndef inferred():\n    return 2\nclass C:\n    def f(self) -> None:\n        self.size = 3\n",
        ),
        ("b.py", "from a import typed\ndef g() -> int:\n    return typed(1)\n"),
        ("c.py", "from b import g\n"),
        ("d.py", "from a import inferred\nVALUE = inferred()\n"),
        ("e.py", "from d import *\n"),
        ("f.py", "from a import C\nC().size\n"),
    ];
    assert_eq!(list_affected(&files, "return 1", "return 'one'"), "a");
    assert_eq!(list_affected(&files, "typed(x)", "typed(x, y)"), "a b");
    assert_eq!(list_affected(&files, "return 2", "return 'two'"), "a d e");
    assert_eq!(
        list_affected(&files, "return 2", "unused: int = ''\n    print(3)\n    return 2"),
        "a"
    );
    assert_eq!(list_affected(&files, "return 2", "stop()\n    return 2"), "a d e");
    assert_eq!(list_affected(&files, "size = 3", "size = 'three'"), "a f");
    assert_eq!(list_affected(&files, "return 1", "yield 1"), "a");
    assert_eq!(list_affected(&files, "return 1", "x.size = 1"), "a");
    assert_eq!(list_affected(&files, "", DELETED), "a b d e f");
    assert_eq!(list_affected(&[files[1], files[2], files[3]], "", DELETED), "b c");
    assert_eq!(list_affected(&[files[1], files[2]], "import typed", "import other, typed"), "b");
    assert_eq!(list_affected(&[files[0], ("g.py", "from a.b import c\n")], "", DELETED), "a g");
    let stream = [("a.py", "async def typed() -> T:\n    print(1)\n"), files[1]];
    assert_eq!(list_affected(&stream, "print(1)", "yield 1"), "a b");
    assert_eq!(list_affected(&files, "class C:", "class C"), "a b d e f");
}

#[test]
fn python_imports_reach_submodules() {
    let files = [
        ("pkg/sub.py", "def f(x: int) -> int: ...\ndef g(): ...\n"),
        ("pkg/__init__.py", "__all__ = ['sub']\n"),
        ("star.py", "from pkg import *\nsub.f(1)\n"),
        ("dotted.py", "import pkg.sub\npkg.sub.f(1)\n"),
        ("unrelated.py", "import pkg.sub\npkg.sub.g()\n"),
        ("dynamic.py", "importlib.import_module('pkg.sub').f(1)\n"),
        ("other/same_name.py", "from .sub import f\n"),
    ];
    assert_eq!(list_affected(&files, "x: int", "x: str"), "dotted dynamic star sub");
    let namespace = [("space/a.py", ""), ("user.py", "import space\n")];
    assert_eq!(list_affected(&namespace, "", DELETED), "a user");
}

#[test]
fn python_member_reaches_files_that_name_it_or_use_it_structurally() {
    let files = [
        (
            "a.py",
            "class C:\n    def custom(self): return 1\n    def read(self): return 2\n    def __len__(self): return 3\n    def declared(self): return 4\n",
        ),
        ("holder.py", "from a import C\nvalue = C()\n"),
        ("caller.py", "from holder import value\ndef get(): return value.custom()\n"),
        ("indirect.py", "from caller import get\n"),
        ("stranger.py", "def run(): thing.custom()\n"),
        ("mixed.py", "from a import C as Base\nclass D(Base, Other): ...\n"),
        ("generic.py", "def forward(thing): return thing.custom()\n"),
        ("forwarded.py", "from generic import forward\nfrom holder import value\nforward(value)\n"),
        ("protocol.py", "class P(Protocol):\n    def declared(self) -> int: ...\n"),
    ];
    assert_eq!(list_affected(&files, "return 1", "return ''"), "a caller forwarded indirect mixed");
    for structural in ["return 2", "return 3", "return 4"] {
        let expected = "a caller forwarded holder indirect mixed";
        assert_eq!(list_affected(&files, structural, "return ''"), expected);
    }
}

#[test]
fn python_member_that_changes_its_class_or_module_reaches_every_user() {
    let user = ("user.py", "import a\nvalue: a.C\n");
    for source in [
        "class C[T]:\n    def custom(self): return 1\n",
        "T = TypeVar('T', infer_variance=True)\nclass C(Generic[T]):\n    def custom(self): return 1\n",
        "class C(Enum):\n    @enum.member\n    def custom(self): return 1\n",
        "class B:\n    __match_args__ = ('custom',)\nclass C(B):\n    def custom(self): return 1\n",
        "def __getattr__(name): return 1\n",
    ] {
        assert_eq!(
            list_affected(&[("a.py", source), user], "return 1", "return ''"),
            "a user",
            "{source}"
        );
    }
    let files = [
        ("a.py", "class C:\n    def custom(self): return 1\n"),
        ("generic.py", "def forward(thing): return thing.custom()\nassigned = forward\n"),
        ("exports.py", "from generic import assigned as renamed\n"),
        ("user.py", "from a import C\nfrom exports import renamed\nrenamed(C())\n"),
        ("mixed.py", "from a import C\nMixin = make(C)\nclass D(Mixin, Other): ...\n"),
    ];
    assert_eq!(list_affected(&files, "return 1", "return ''"), "a mixed user");
}

#[test]
fn typescript_edit_affects_only_dependent_files() {
    let files = [
        (
            "a.ts",
            "export function typed(): number { return 1; }\nexport const inferred = () => { return 2; };\n",
        ),
        ("b.ts", "export { typed as renamed } from './a';\n"),
        ("c.ts", "import { renamed } from './b';\n"),
        ("d.ts", "import { inferred } from './a';\nexport const value = inferred();\n"),
        ("e.ts", "import * as d from './d';\n"),
    ];
    assert_eq!(list_affected(&files, "return 1", "return 'one'"), "a");
    assert_eq!(list_affected(&files, "typed()", "typed(x: 1)"), "a b c");
    assert_eq!(list_affected(&files, "return 2", "return 'two'"), "a d e");
    assert_eq!(list_affected(&files, "return 2", "const unused: 1 = ''; return 2"), "a");
    assert_eq!(list_affected(&[files[1], files[2]], "typed as", "inferred, typed as"), "b");
    let unusual_imports = [
        files[0],
        ("aliased.ts", "import { inferred } from '@/a';\n"),
        ("broken.ts", "export type T = import(/* it */ './a').T<;\n"),
        ("other.ts", "import { x } from '@/x';\n/** See import('y'). */\nexport const ( = 1;\n"),
        ("nested/same_specifier.ts", "import { inferred } from './a';\n"),
        ("mapped.ts", "import { inferred } from '#anywhere';\n"),
    ];
    assert_eq!(list_affected(&unusual_imports, "return 2", "return ''"), "a aliased broken mapped");
    assert_eq!(list_affected(&[files[1], files[2], files[3]], "", DELETED), "b c");
    let test = ("a.test.ts", "import { typed } from './a';\ntest('one');\n");
    assert_eq!(list_affected(&[test, files[1]], "test('one');", "if (typed) {}"), "a");
    let runtime = ("jsx-runtime.ts", "export namespace JSX { export type Element = 1 }\n");
    assert_eq!(
        list_affected(&[runtime, ("view.tsx", "export {};"), files[0]], "1", "2"),
        "jsx-runtime view"
    );
}

#[test]
fn typescript_globals_reach_their_programs() {
    let (module, user) =
        (("a.ts", "export interface Env { port: 1 }\n"), ("user.ts", "export {};\n"));
    let globals = ("g.d.ts", "/// <reference lib='es2020' />\ndeclare var g: 1;\n");
    assert_eq!(list_affected(&[module, globals, user], "port:", "size:"), "a");
    assert_eq!(list_affected(&[globals, user], "g: 1", "g: 2"), "all");
    assert_eq!(list_affected(&[globals, user], "1;", "1; export {};"), "all");
    assert_eq!(list_affected(&[globals, user, TSCONFIG], "es2020", "es5"), "g user");
    assert_eq!(list_affected(&[module, user], "export", "declare  global {}\nexport"), "all");
    let augmentation =
        ("aug.ts", "export {};\ndeclare module './a' { interface Env { size: 1 } }\n");
    assert_eq!(list_affected(&[module, augmentation, TSCONFIG], "port:", "size:"), "a aug");

    let setup = ("setup.ts", "import 'matchers';\nimport './a';\nexport {};\n");
    let sibling = [("other/tsconfig.json", "{}"), ("other/sibling.ts", "import 'matchers';\n")];
    let files = [&[setup, module, user, TSCONFIG][..], &sibling].concat();
    assert_eq!(list_affected(&files, "import 'matchers';", ""), "a setup user");
    assert_eq!(list_affected(&files, "import './a';", ""), "setup");
    let files = [user, TSCONFIG, ("other/loose.ts", "export {};")];
    assert_eq!(list_affected(&files, "export", "import './other/loose';\nexport"), "loose user");
    let files = [setup, user, TSCONFIG, ("second.ts", "import 'matchers';\n")];
    assert_eq!(list_affected(&files, "import 'matchers';", ""), "setup");
}

#[test]
fn go_edit_affects_its_package_and_users_of_changed_names() {
    let files = [
        (
            "lib/a.go",
            "package lib\nimport \"one/x\"\ntype T struct{}\nfunc (t T) M() int { return 1 }\nfunc F(x.Y) {}\n",
        ),
        ("lib/sibling.go", "package lib\nfunc New() T { return T{} }\n"),
        ("app/maker.go", "package app\nimport \"m/lib\"\nvar V = lib.New()\n"),
        ("far/holder.go", "package far\nimport renamed \"m/app\"\nvar _ I = renamed.V\n"),
        ("cmd/caller.go", "package main\nimport \"m/lib\"\nfunc main() { lib.F(1) }\n"),
        ("go.mod", "module m\n"),
    ];
    assert_eq!(list_affected(&files, "return 1", "return 2"), "a sibling");
    assert_eq!(list_affected(&files, "M() int", "M() bool"), "a holder maker sibling");
    assert_eq!(list_affected(&files, "one/x", "two/x"), "a caller sibling");
    let renamed = [
        ("lib/a.go", "package lib\nimport \"m/storev1\"\ntype F = store.ID\n"),
        files[4],
        files[5],
    ];
    assert_eq!(list_affected(&renamed, "storev1", "storev2"), "a caller");
}
