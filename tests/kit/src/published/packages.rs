//! The packages, which `scripts/set-up-tests` and, for the large ones, `scripts/set-up-bench` install.

use super::Package;

pub const RICH: Package = Package {
    name: "rich",
    server: "pyright",
    copy_command: r#"cp -R "$FROM/packages/rich/rich" ."#,
    env: &[],
    extension: "py",
    extra_files: &[
        ("pyproject.toml", "[project]\nname = \"rich\"\nversion = \"1\"\n"),
        ("rich/chain_a.py", "def origin():\n    return 1\n"),
        ("rich/chain_b.py", "from .chain_a import origin\n\nVALUE = origin()\n"),
        ("rich/chain_c.py", "from .chain_b import VALUE\n\nTOTAL: int = VALUE\n"),
    ],
    inferred_type_edit: ("rich/chain_a.py", "return 1", "return 'one'"),
    signature_delimiters: ("def ", ":"),
    usage_suffix: '(',
    query_path_prefix: "",
    extra_parameter: "added: int",
    valid_statement: "    print(1)",
    invalid_statement: "    len(1)",
    usage_template: "print(@)\n",
};

pub const RXJS: Package = Package {
    name: "rxjs",
    server: "typescript",
    copy_command: r#"cp -R "$FROM/packages/rxjs/node_modules/rxjs/src" . && rm src/tsconfig*.json src/*.js"#,
    env: &[],
    extension: "ts",
    extra_files: &[
        (
            "tsconfig.json",
            r#"{ "compilerOptions": { "strict": true, "target": "es2020", "module": "commonjs", "types": [] }, "include": ["src"] }"#,
        ),
        ("src/chainA.ts", "export function origin() {\n  return 1;\n}\n"),
        ("src/chainB.ts", "import { origin } from './chainA';\n\nexport const value = origin();\n"),
        (
            "src/chainC.ts",
            "import { value } from './chainB';\n\nexport const total: number = value;\n",
        ),
    ],
    inferred_type_edit: ("src/chainA.ts", "return 1", "return 'one'"),
    signature_delimiters: ("export function ", " {"),
    usage_suffix: '(',
    query_path_prefix: "",
    extra_parameter: "added: symbol",
    valid_statement: "  Math.abs(1);",
    invalid_statement: "  Math.abs('1');",
    usage_template: "Math.abs(@);\n",
};

pub const REGEX_SYNTAX: Package = Package {
    name: "regex-syntax",
    server: "rust",
    copy_command: r#"cp -R "$FROM/packages/regex-syntax/src" ."#,
    env: &[],
    extension: "rs",
    extra_files: &[
        (
            "Cargo.toml",
            "[package]\nname = \"regex-syntax\"\nversion = \"0.8.5\"\nedition = \"2021\"\n[features]\ndefault = [\"std\"]\nstd = []\n[lints.rust]\nunexpected_cfgs = \"allow\"\n",
        ),
        (".gitignore", "Cargo.lock\n"),
        ("tests/chain/origin.rs", "pub fn origin() -> impl Copy + Send {\n    &1\n}\n"),
        (
            "tests/chain/value.rs",
            "pub fn value() -> impl Sized {\n    crate::origin::origin()\n}\n",
        ),
        (
            "tests/chain/main.rs",
            "mod origin;\nmod value;\n\n#[test]\nfn sends() {\n    fn send(_: impl Send) {}\n    send(value::value());\n}\n",
        ),
    ],
    inferred_type_edit: (
        "tests/chain/origin.rs",
        "impl Copy + Send {\n    &1",
        "impl Copy {\n    std::ptr::null::<u8>()",
    ),
    signature_delimiters: ("fn ", " {"),
    usage_suffix: '(',
    query_path_prefix: "",
    extra_parameter: "_added: u8",
    valid_statement: "    let _ = 1;",
    invalid_statement: "    let _: u8 = \"1\";",
    usage_template: "const _: u8 = @;\n",
};

/// Vendored in the Go distribution.
pub const GO_MOD: Package = Package {
    name: "golang.org/x/mod",
    server: "gopls",
    copy_command: r#"cp -R "$FROM/conda/go/src/cmd/vendor/golang.org/x/mod/." . && go env -w CGO_ENABLED=0"#,
    env: &[],
    extension: "go",
    extra_files: &[
        ("go.mod", "module golang.org/x/mod\n\ngo 1.24\n"),
        ("chain/a.go", "package chain\n\nvar origin = 1\n"),
        ("chain/b.go", "package chain\n\nvar value = origin\n"),
        ("chain/c.go", "package chain\n\nvar Total int = value\n"),
    ],
    inferred_type_edit: ("chain/a.go", "= 1", "= \"one\""),
    signature_delimiters: ("func ", " {"),
    usage_suffix: '(',
    query_path_prefix: "",
    extra_parameter: "added chan int",
    valid_statement: "\t_ = 1",
    invalid_statement: "\t_ = len(1)",
    usage_template: "var _ = @\n",
};

/// The reference interpreter, as a crate vendors it. Only its outlines are compared.
pub const LUA: Package = Package {
    name: "Lua",
    server: "clangd",
    copy_command: r#"cp "$FROM"/packages/lua-src/lua-5.4.7/*.[ch] ."#,
    extension: "[ch]",
    extra_files: &[("compile_flags.txt", "-xc\n")],
    ..GO_MOD
};

pub const CLOUDFLARE_PY: Package = Package {
    name: "cloudflare (PyPI)",
    copy_command: r#"cp -R "$FROM/packages/cloudflare/cloudflare" . && cp -RP "$FROM/packages/cloudflare-env" .venv && echo .venv > .gitignore"#,
    env: &[("VIRTUAL_ENV", ".venv")],
    ..RICH
};

/// With its tests and documentation.
pub const DJANGO: Package = Package {
    name: "Django",
    copy_command: r#"cp -R "$FROM/packages/django/." . && cp -RP "$FROM/packages/django-env" .venv && echo .venv > .gitignore"#,
    extra_files: &[],
    ..CLOUDFLARE_PY
};

pub const CLOUDFLARE_TS: Package = Package {
    name: "cloudflare (npm) with rxjs",
    copy_command: r#"cp -R "$FROM/packages/cloudflare-ts/node_modules/cloudflare/src" . && cp -R "$FROM/packages/rxjs/node_modules/rxjs/src" src/rxjs && rm src/tsconfig.json src/rxjs/tsconfig*.json src/rxjs/*.js"#,
    ..RXJS
};

/// One of its five API versions is compiled. It has few functions, so queries target types.
pub const K8S_OPENAPI: Package = Package {
    name: "k8s-openapi",
    copy_command: r#"cp -R "$FROM/packages/k8s-openapi/." . && sed -i 's/^default = .*/default = ["std", "latest"]/' Cargo.toml && echo target > .gitignore && cargo fetch --quiet"#,
    extra_files: &[],
    signature_delimiters: ("struct ", " {"),
    usage_suffix: '>',
    query_path_prefix: "src/v1_37/",
    ..REGEX_SYNTAX
};

/// Excludes the test files.
pub const GO_STD: Package = Package {
    name: "Go's standard library",
    copy_command: r#"(cd "$FROM/conda/go" && tar c --exclude src/cmd --exclude testdata --exclude '*_test.go' src VERSION go.env lib) | tar x && ln -s "$FROM/conda/go/bin" "$FROM/conda/go/pkg" . && go env -w CGO_ENABLED=0"#,
    env: &[("GOROOT", "")],
    extra_files: &[],
    ..GO_MOD
};
