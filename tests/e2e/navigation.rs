//! Every query, against every server.

use crate::{for_each_server, run_transcript};
use lspd_test_kit::{Project, samples::Sample};

for_each_server!(queries_match_snapshot);
for_each_server!(pylsp_queries_match_snapshot: pylsp = PYLSP);

fn pylsp_queries_match_snapshot(sample: &Sample) {
    queries_match_snapshot(sample);
}

fn queries_match_snapshot(sample: &Sample) {
    let Sample { app, library, .. } = sample;
    let (index, line) =
        sample.file_text(app).lines().enumerate().find(|(_, line)| line.contains("area(")).unwrap();
    let (line, column) = (index + 1, line.find("area(").unwrap() + 1);
    let commands = [
        // First, so that it runs on a cold server.
        &format!("references {library}:area"),
        &format!("definition {app}:{line}:{column}"),
        &format!("hover {app}:{line}:area"),
        &format!("type-definition {app}:{line}:square"),
        "definition Square.size",
        "definition size",
        "definition aera",
        "implementations Shape",
        "callers area --depth 3",
        "callees main --depth 3",
        "supertypes Square",
        "subtypes Shape",
        &format!("outline {library}"),
        &format!("outline {library} --server {}", sample.server),
        &format!("definition Square.size --server {}", sample.server),
        &format!("symbols s --server {}", sample.server),
        "symbols s",
        "symbols s --kind method",
        "show area",
        &format!("show {app}:{line}:area"),
        "context area",
        "check",
    ];
    insta::assert_snapshot!(
        format!("queries-{}", sample.server),
        run_transcript(&sample.create_project(), &commands)
    );
}

#[test]
fn call_hierarchy_follows_variables_and_properties() {
    let project = Project::with(&[
        ("go.mod", "module example.com/a\n\ngo 1.21\n"),
        (
            "a.go",
            "package a\n\ntype Size int\n\nfunc leaf() {}\n\nvar lookup = func() { leaf() }\n\nfunc run(local func()) {\n\tlookup()\n\tlocal()\n\t_ = Size(1)\n}\n",
        ),
        ("tsconfig.json", "{}"),
        (
            "a.ts",
            "function leaf() {}\nconst table = { lookup: () => leaf(), other: () => run(leaf) };\nexport function run(local: () => void) {\n  table.lookup();\n  local();\n}\n",
        ),
        ("pyrightconfig.json", "{}"),
        (
            "a.py",
            "def leaf(): ...\nlookup = lambda: leaf()\ndef run(local):\n    lookup()\n    local()\n",
        ),
    ]);
    for (file, lookup) in [("a.go", "a.go:7:5"), ("a.ts", "a.ts:2:17"), ("a.py", "a.py:2:1")] {
        let cases: [(_, _, &[&str]); 5] = [
            (format!("callees {file}:run --depth 3"), "items", &["lookup", "leaf"]),
            (format!("callees {lookup}"), "items", &["leaf"]),
            (format!("context {file}:run"), "callees", &["lookup"]),
            (format!("callers {lookup}"), "items", &["run"]),
            (format!("callers {file}:leaf --depth 2"), "items", &["lookup", "run"]),
        ];
        for (command, list, expected) in cases {
            let answer = project.lspctl(&format!("{command} --json")).json();
            let names =
                answer[list].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
            assert_eq!(Vec::from_iter(names), expected, "{command}: {answer}");
        }
    }
}

#[test]
fn call_hierarchy_follows_each_holder_of_a_function() {
    let typescript = "function leaf() {}\nconst wrap = <T>(value: T) => value;\n";
    let cases = [
        ("field.ts", "class A {\n  held = () => leaf();\n}\nfunction run(a: A) { a.held(); }"),
        (
            "wrapped.ts",
            "class A {\n  held = wrap(() => leaf());\n}\nfunction run(a: A) { a.held!(); }",
        ),
        (
            "key.ts",
            "const table = { held: wrap(() => leaf()) };\nfunction run() { table.held.call(null); }",
        ),
        ("named.ts", "const held = wrap(function held() { leaf(); });\nfunction run() { held(); }"),
        (
            "script.js",
            "function leaf() {}\nfunction A() {}\nA.prototype.held = function () { leaf(); };\nfunction run() { new A().held(); }",
        ),
        (
            "pair.py",
            "def leaf(): ...\nheld, other = (lambda: leaf()), (lambda: print())\ndef run(): held()\ndef unrelated(): other()",
        ),
        (
            "pair.go",
            "package a\nfunc leaf() {}\nvar other, held = func() { println() }, func() { leaf() }\nfunc run() { held() }\nfunc unrelated() { other() }",
        ),
    ];
    let project = Project::with(&[
        ("tsconfig.json", r#"{ "compilerOptions": { "allowJs": true, "noEmit": true } }"#),
        ("pyrightconfig.json", "{}"),
        ("go.mod", "module example.com/a\n\ngo 1.21\n"),
    ]);
    for (file, source) in cases {
        let prefix = if file.ends_with(".ts") {
            format!("export {{}};\n{typescript}")
        } else {
            String::new()
        };
        project.write(file, format!("{prefix}{source}\n"));
    }
    for (file, _) in cases {
        let queries = [("callees", "run", ["held", "leaf"]), ("callers", "leaf", ["held", "run"])];
        for (operation, name, expected) in queries {
            let answer =
                project.lspctl(&format!("{operation} {file}:{name} --depth 2 --json")).json();
            let names =
                answer["items"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
            assert_eq!(
                Vec::from_iter(names.filter(|it| !["A", "call"].contains(it))),
                expected,
                "{operation} {file}: {answer}"
            );
            assert_eq!(answer["state"], "fresh", "{answer}");
        }
    }
}

#[test]
fn callees_below_a_field_that_is_assigned_elsewhere_are_partial() {
    let project = Project::with(&[
        ("go.mod", "module example.com/a\n\ngo 1.21\n"),
        (
            "a.go",
            "package a\ntype S struct{ Hook func() }\nfunc leaf() {}\nvar value = S{Hook: func() { leaf() }}\nfunc run() { value.Hook() }\n",
        ),
    ]);
    for (depth, expected) in [(1, "fresh"), (2, "partial")] {
        let answer = project.lspctl(&format!("callees a.go:run --depth {depth} --json")).json();
        assert_eq!(answer["items"][0]["name"], "Hook", "{answer}");
        assert_eq!(answer["state"], expected, "{answer}");
    }
}

#[test]
fn module_caller_is_not_named_after_its_first_variable() {
    let project = Project::with(&[
        ("pyrightconfig.json", "{}"),
        ("a.py", "def target(): ...\n"),
        ("b.py", "first = 1\nfrom a import target\ntarget()\n"),
    ]);
    project
        .lspctl("callers a.py:target")
        .assert_contains("b.py:1:1: module")
        .assert_not_contains("first");
}
