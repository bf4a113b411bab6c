use super::{assert_rename, assert_search, list_remaining};
use crate::for_each_server;
use lspd_test_kit::samples::TYPESCRIPT;
use lspd_test_kit::{Project, samples::Sample};

const OPTIONS: &str = r#""module": "preserve", "lib": ["es5"], "types": []"#;

fn create_project(sample: &Sample, files: &[(&str, &str)]) -> Project {
    let project = Project::with(&[("package.json", "{}")]).with_programs(&[sample.program]);
    files.iter().for_each(|(path, text)| project.write(path, text));
    project.committed()
}

fn build_config(rest: &str) -> String {
    format!(r#"{{ "compilerOptions": {{ {OPTIONS} {rest} }}"#)
}

for_each_server!(commonjs_exports_are_followed: typescript = TYPESCRIPT, tsgo = TSGO);

fn commonjs_exports_are_followed(sample: &Sample) {
    for export in [
        "module.exports = { clamp };",
        "module.exports = { clamp: clamp };",
        "exports.clamp = clamp;",
    ] {
        let project = create_project(
            sample,
            &[
                ("math.js", &format!("function clamp(n) {{ return n; }}\n{export}\n")),
                ("a.js", "const { clamp } = require('./math');\nclamp(1);\n"),
                ("b.js", "require('./math').clamp(1);\n"),
            ],
        );
        let references = project.lspctl("references math.js:1:clamp");
        references.assert_exit(0).assert_contains("a.js:2:").assert_contains("b.js:1:");
        project
            .lspctl("callers math.js:1:clamp")
            .assert_contains("a.js:2:")
            .assert_contains("b.js:1:");
        assert_rename(&project, "math.js:1:clamp", "");
        project.run_shell("node a.js && node b.js");
    }
}

for_each_server!(property_that_holds_the_function_keeps_its_name: typescript = TYPESCRIPT, tsgo = TSGO);

fn property_that_holds_the_function_keeps_its_name(sample: &Sample) {
    let project = create_project(
        sample,
        &[
            ("tsconfig.json", &build_config("}")),
            (
                "math.ts",
                "export function clamp() {}\nexport const all = { clamp };\nexport const more = { clamp: clamp };\n",
            ),
            (
                "app.ts",
                "import { all, more } from './math';\nall.clamp();\nmore.clamp();\nconst { clamp } = all;\nclamp();\n",
            ),
        ],
    );
    project.lspctl("callers math.ts:1:clamp").assert_exit(0).assert_contains("app.ts:2:5");
    assert_rename(
        &project,
        "math.ts:1:clamp",
        "app.ts:2 app.ts:3 app.ts:4 app.ts:5 math.ts:2 math.ts:3",
    );
    project.lspctl("check").assert_clean();
}

for_each_server!(second_tsconfig_is_searched: typescript = TYPESCRIPT, tsgo = TSGO);

fn second_tsconfig_is_searched(sample: &Sample) {
    let project = create_project(
        sample,
        &[
            (
                "tsconfig.json",
                r#"{ "files": [], "references": [{ "path": "tsconfig.lib.json" }, { "path": "tsconfig.test.json" }] }"#,
            ),
            ("tsconfig.lib.json", &build_config(r#", "composite": true }, "files": ["store.ts"]"#)),
            ("tsconfig.test.json", &build_config(r#", "composite": true }"#)),
            (
                "store.ts",
                "export interface Store {\n  load(): void;\n}\nexport function open() {}\n",
            ),
            (
                "store.test.ts",
                "import { open, Store } from './store';\nclass Fake implements Store {\n  load() {\n    open();\n  }\n}\nfunction run() {\n  new Fake().load();\n}\n",
            ),
        ],
    );
    assert_search(
        &project,
        "callers store.ts:open --depth 2",
        "store.test.ts:3 store.test.ts:7",
        "",
    );
    assert_search(&project, "implementations store.ts:Store", "store.test.ts:2", "");
    assert_search(&project, "implementations store.ts:Store.load", "store.test.ts:3", "");
}

for_each_server!(package_consumed_through_its_build_output_is_renamed_at_its_source: typescript = TYPESCRIPT, tsgo = TSGO);

fn package_consumed_through_its_build_output_is_renamed_at_its_source(sample: &Sample) {
    let typings = "export declare function toCents(): number;\n";
    let config = build_config(r#"}, "include": ["src"]"#);
    let project = create_project(
        sample,
        &[
            ("package.json", r#"{ "workspaces": ["*"] }"#),
            (".gitignore", "node_modules\ndist\n"),
            ("money/package.json", r#"{ "name": "money", "types": "dist/index.d.ts" }"#),
            ("money/tsconfig.json", &config),
            ("money/src/convert.ts", "export function toCents() {\n  return 1;\n}\n"),
            ("money/src/index.ts", "export { toCents } from './convert';\n"),
            ("money/dist/index.d.ts", typings),
            ("web/tsconfig.json", &config),
            ("web/src/app.ts", "import { toCents } from 'money';\ntoCents();\n"),
        ],
    );
    project.run_shell("mkdir node_modules && ln -s ../money node_modules/money");
    let expected = "money/src/convert.ts:1 money/src/index.ts:1 web/src/app.ts:1 web/src/app.ts:2";
    assert_search(&project, "references money/src/convert.ts:toCents", expected, "");

    // The consumer has an error until the package is built again.
    project.lspctl("rename web/src/app.ts:2:toCents convert --write --timeout 300").assert_exit(1);
    assert_eq!(list_remaining(&project, "toCents"), "");
    assert_eq!(project.read("money/dist/index.d.ts"), typings);
}

#[test]
fn component_without_its_server_is_unresolved_with_the_remedy() {
    let project = create_project(
        &TYPESCRIPT,
        &[
            ("tsconfig.json", &build_config("}")),
            ("text.ts", "export function shout() {}\n"),
            (
                "App.svelte",
                "<script>\n  import { shout } from './text';\n</script>\n<!-- shout -->\n<p>{shout()}</p>\n",
            ),
        ],
    );
    assert_search(&project, "references text.ts:shout", "text.ts:1", "App.svelte:2 App.svelte:5");
    project.lspctl("references text.ts:shout").assert_contains("lspctl install svelte");
    project.lspctl("move text.ts words.ts --write").assert_exit(3).assert_contains("App.svelte:2:");
    assert!(project.path("text.ts").exists());
}

#[test]
fn destructured_import_is_renamed_with_its_uses() {
    let project = create_project(
        &TYPESCRIPT,
        &[
            (
                "tsconfig.json",
                r#"{ "compilerOptions": { "module": "preserve", "target": "es2020", "types": [] } }"#,
            ),
            ("a.ts", "export function load() {}\n"),
            ("b.ts", "import('./a').then(({ load }) => load());\n"),
        ],
    );
    assert_rename(&project, "a.ts:load", "");
}

#[test]
fn structural_relatives_block_a_rename_or_are_reported_after_it() {
    let project = create_project(
        &TYPESCRIPT,
        &[
            ("tsconfig.json", &build_config("}")),
            (
                "a.ts",
                "export interface Options {\n  label?: string;\n  size(): void;\n}\nexport class Box {\n  size() {}\n}\n",
            ),
            (
                "b.ts",
                "import { Box, Options } from './a';\nconst options: Options = new Box();\noptions.size();\nconst plain = { label: '' };\ntype Label = Pick<Options, 'label'>;\n",
            ),
        ],
    );
    project.lspctl("rename Options.label title").assert_exit(3).assert_contains("b.ts:4:17");
    project
        .lspctl("rename Box.size area --write --timeout 300")
        .assert_exit(1)
        .assert_contains("b.ts:2:7: error");
}
