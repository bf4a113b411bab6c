//! A small project for each server. If the server has cross-file analysis, the edited file is never
//! opened.

use lspd_test_kit::{Project, get_servers_dir, samples::Sample};
use std::{fs, os::unix::fs::symlink};

pub struct Case {
    pub server: &'static str,
    /// The test server that is on `PATH`.
    pub program: Option<&'static str>,
    /// The packages from `lspctl install` that the server needs.
    pub managed_packages: &'static [&'static str],
    /// A `bin` or `node_modules` directory that the server needs, relative to the test servers.
    pub dependency_dir: Option<&'static str>,
    pub files: &'static [(&'static str, &'static str)],
    pub edited_file: &'static str,
    /// Old and new text that cause an error in `checked_file`.
    pub breaking_edit: (&'static str, &'static str),
    pub checked_file: &'static str,
    /// A target, and the expected location of its definition.
    pub definition: Option<(&'static str, &'static str)>,
}

impl Case {
    pub fn from_sample(sample: &Sample) -> Self {
        Self {
            server: sample.server,
            program: Some(sample.program),
            files: sample.files,
            edited_file: sample.library,
            breaking_edit: sample.breaking_edit,
            checked_file: sample.app,
            ..DEFAULTS
        }
    }

    /// The project is untrusted.
    pub fn create_project(&self) -> Project {
        let mut project = Project::with(self.files).with_programs(self.program.as_slice());
        let managed_dir = project.home_dir().join(".local/share/lspd/servers");
        fs::create_dir_all(&managed_dir).unwrap();
        for name in self.managed_packages {
            let installed = get_servers_dir().join("catalog/lspd/servers").join(name);
            assert!(installed.exists(), "{name} is not installed; run scripts/test-catalog");
            symlink(installed, managed_dir.join(name)).unwrap();
        }
        let mut path = format!("{}:/usr/bin:/bin", project.env["PATH"]);
        match self.dependency_dir.map(|dir| get_servers_dir().join(dir)) {
            Some(bin) if bin.ends_with("bin") => path += &format!(":{}", bin.display()),
            Some(packages) => symlink(packages, project.path("node_modules")).unwrap(),
            None => {}
        }
        project.env.insert("PATH".into(), path);
        project
    }
}

const DEFAULTS: Case = Case {
    server: "",
    program: None,
    managed_packages: &[],
    dependency_dir: None,
    files: &[],
    edited_file: "",
    breaking_edit: ("", ""),
    checked_file: "",
    definition: None,
};

/// A case whose edit is to the file that is checked.
const fn build_single_file_case(
    server: &'static str,
    managed_packages: &'static [&'static str],
    files: &'static [(&'static str, &'static str)],
    breaking_edit: (&'static str, &'static str),
) -> Case {
    Case {
        server,
        managed_packages,
        files,
        breaking_edit,
        edited_file: files[0].0,
        checked_file: files[0].0,
        ..DEFAULTS
    }
}

/// A case whose first file is checked, and whose second is edited.
const fn build_cross_file_case(
    server: &'static str,
    managed_packages: &'static [&'static str],
    files: &'static [(&'static str, &'static str)],
    breaking_edit: (&'static str, &'static str),
    definition: (&'static str, &'static str),
) -> Case {
    Case {
        edited_file: files[1].0,
        definition: Some(definition),
        ..build_single_file_case(server, managed_packages, files, breaking_edit)
    }
}

const TSCONFIG: (&str, &str) = (
    "tsconfig.json",
    r#"{ "compilerOptions": { "strict": true, "module": "preserve", "target": "es2022", "allowJs": true, "noEmit": true, "types": [], "skipLibCheck": true } }"#,
);
const GREET: (&str, &str) =
    ("greet.ts", "export function greet(name: string) {\n  return name;\n}\n");
const ADD_PARAMETER: (&str, &str) = ("name: string", "name: string, loud: boolean");
const SCRIPT: (&str, &str) = ("app.js", "export const one = 1;\n");
const ADD_DEBUGGER: (&str, &str) = ("export", "debugger;\nexport");

pub fn build_basedpyright_case() -> Case {
    let sample = Sample { program: "tsc", ..lspd_test_kit::samples::PYRIGHT };
    Case {
        server: "basedpyright",
        managed_packages: &["basedpyright"],
        ..Case::from_sample(&sample)
    }
}

pub const PYLSP: Case = Case {
    program: Some("pylsp"),
    ..build_single_file_case("pylsp", &[], &[("app.py", "print(1)\n")], ("1", "nowhere"))
};

pub const MYPY: Case = Case {
    server: "mypy",
    program: Some("dmypy"),
    files: &[
        ("app.py", "from lib import f\nf(1)\n"),
        ("lib.py", "def f(a: int) -> None: ...\n"),
        ("mypy.ini", "[mypy]\n"),
    ],
    edited_file: "lib.py",
    breaking_edit: ("a: int", "a: str"),
    checked_file: "app.py",
    ..DEFAULTS
};

pub const RUFF: Case = Case {
    program: Some("ruff"),
    ..build_single_file_case(
        "ruff",
        &[],
        &[
            ("app.py", "print(1)\n"),
            (".lspd.toml", "[servers.ruff]\nrole = 'language'\n"),
            ("ruff.toml", ""),
        ],
        ("1", "nowhere"),
    )
};

pub const DENO: Case = Case {
    // Installed, but `deno` must be selected instead.
    program: Some("typescript-language-server"),
    ..build_cross_file_case(
        "deno",
        &["deno"],
        &[
            ("app.ts", "import { greet } from \"./greet.ts\";\ngreet(Deno.cwd());\n"),
            GREET,
            ("deno.json", "{}"),
        ],
        ADD_PARAMETER,
        ("app.ts:2:1", "greet.ts:1:17"),
    )
};

const COMPONENT: (&str, &str) = (
    "App.vue",
    "<script setup lang=\"ts\">\nimport { greet } from './greet';\ngreet('you');\n</script>\n<template><p>you</p></template>\n",
);
const VUE_FILES: &[(&str, &str)] = &[
    COMPONENT,
    GREET,
    TSCONFIG,
    ("package.json", r#"{ "dependencies": { "vue": "3" } }"#),
    ("main.ts", "import App from './App.vue';\nexport default App;\n"),
];

pub const VUE: Case = Case {
    dependency_dir: Some("packages/vue/node_modules"),
    ..build_single_file_case("vue", &["vue"], VUE_FILES, ("</p>", ""))
};

pub const VUE_TYPESCRIPT: Case = Case {
    dependency_dir: VUE.dependency_dir,
    ..build_cross_file_case(
        "vue-typescript",
        &["vue"],
        VUE_FILES,
        ADD_PARAMETER,
        ("App.vue:3:1", "greet.ts:1:17"),
    )
};

pub const SVELTE: Case = Case {
    program: Some("typescript-language-server"),
    ..build_cross_file_case(
        "svelte",
        &["svelte"],
        &[
            (
                "App.svelte",
                "<script lang=\"ts\">\nimport { greet } from './greet';\ngreet('you');\n</script>\n",
            ),
            GREET,
            TSCONFIG,
        ],
        ADD_PARAMETER,
        ("App.svelte:3:1", "greet.ts:1:17"),
    )
};

pub const ASTRO: Case = Case {
    program: Some("typescript-language-server"),
    ..build_cross_file_case(
        "astro",
        &["astro"],
        &[
            (
                "App.astro",
                "---\nimport { greet } from './greet';\ngreet('you');\n---\n<p>you</p>\n",
            ),
            GREET,
            TSCONFIG,
        ],
        ADD_PARAMETER,
        ("App.astro:3:1", "greet.ts:1:"),
    )
};

pub const ESLINT: Case = Case {
    program: Some("tsgo"),
    dependency_dir: Some("packages/eslint/node_modules"),
    ..build_single_file_case(
        "eslint",
        &["vscode-langservers"],
        &[
            SCRIPT,
            ("eslint.config.mjs", "export default [{ rules: { 'no-debugger': 'error' } }];\n"),
        ],
        ADD_DEBUGGER,
    )
};

pub const OXLINT: Case = Case {
    program: Some("tsgo"),
    ..build_single_file_case(
        "oxlint",
        &["oxlint"],
        &[SCRIPT, (".oxlintrc.json", r#"{ "rules": { "no-debugger": "error" } }"#)],
        ADD_DEBUGGER,
    )
};

pub const BIOME: Case = Case {
    program: Some("tsgo"),
    ..build_single_file_case("biome", &["biome"], &[SCRIPT, ("biome.json", "{}\n")], ADD_DEBUGGER)
};

pub const JDTLS: Case = build_cross_file_case(
    "jdtls",
    &["jdtls"],
    &[
        ("src/App.java", "public class App {\n    String text = Greeter.greet(\"you\");\n}\n"),
        (
            "src/Greeter.java",
            "public class Greeter {\n    static String greet(String name) {\n        return name;\n    }\n}\n",
        ),
        // An empty hosts file stops jdtls from downloading Gradle's version list.
        (
            ".lspd.toml",
            "[servers.jdtls]\nenv.JDK_JAVA_OPTIONS = '-Djdk.net.hosts.file=/dev/null'\n",
        ),
    ],
    ("String name", "String name, boolean loud"),
    ("src/App.java:2:greet", "src/Greeter.java:2:19"),
);

pub const BASH: Case = Case {
    dependency_dir: Some("lint/bin"),
    definition: Some(("run.sh:3:greet", "run.sh:2:1")),
    ..build_single_file_case(
        "bash",
        &["bash"],
        &[("run.sh", "#!/bin/sh\ngreet() { echo you; }\nif true; then greet; fi\n")],
        ("; fi", ""),
    )
};

pub const LUA: Case = build_cross_file_case(
    "lua-ls",
    &["lua-ls"],
    &[
        ("app.lua", "local greeter = require('greeter')\nprint(greeter.greet('you'))\n"),
        (
            "greeter.lua",
            "local M = {}\n---@param name string\nfunction M.greet(name) return name end\nreturn M\n",
        ),
        (".luarc.json", r#"{ "diagnostics.severity": { "param-type-mismatch": "Error!" } }"#),
    ],
    ("name string", "name number"),
    ("app.lua:2:15", "greeter.lua:3:12"),
);

pub const INTELEPHENSE: Case = build_cross_file_case(
    "intelephense",
    &["intelephense"],
    &[
        ("app.php", "<?php\necho greet('you');\n"),
        ("greet.php", "<?php\nfunction greet(string $name) { return $name; }\n"),
    ],
    ("string $name", "string $name, bool $loud"),
    ("app.php:2:6", "greet.php:2:"),
);

pub const DART: Case = Case {
    dependency_dir: Some("dart/bin"),
    ..build_cross_file_case(
        "dart",
        &[],
        &[
            ("lib/app.dart", "import 'greet.dart';\n\nfinal text = greet('you');\n"),
            ("lib/greet.dart", "String greet(String name) => name;\n"),
            ("pubspec.yaml", "name: app\nenvironment:\n  sdk: ^3.0.0\n"),
        ],
        ("String name", "String name, bool loud"),
        ("lib/app.dart:3:greet", "lib/greet.dart:1:8"),
    )
};

pub const GLEAM: Case = build_cross_file_case(
    "gleam",
    &["gleam"],
    &[
        ("src/app.gleam", "import greeter\n\npub fn main() {\n  greeter.greet(\"you\")\n}\n"),
        ("src/greeter.gleam", "pub fn greet(name: String) {\n  name\n}\n"),
        ("gleam.toml", "name = \"app\"\nversion = \"1.0.0\"\n"),
    ],
    ("name: String", "name: Int"),
    ("src/app.gleam:4:11", "src/greeter.gleam:1:"),
);

pub const JSON: Case = build_single_file_case(
    "json",
    &["vscode-langservers"],
    &[("data.json", "{ \"one\": 1 }\n"), ("tsconfig.json", "// It may have comments.\n{}\n")],
    (":", ""),
);

pub const YAML: Case = build_single_file_case(
    "yaml-ls",
    &["yaml-ls"],
    &[("data.yaml", "one: 1\ntwo: 2\n"), ("more.yml", "- 1\n")],
    ("two", "one"),
);

pub const CSS: Case = build_single_file_case(
    "css",
    &["vscode-langservers"],
    &[("page.css", "p { color: red; }\n")],
    (":", ""),
);

pub const HTML: Case = build_single_file_case(
    "html",
    &["vscode-langservers"],
    &[("page.html", "<style>p { color: red; }</style>\n<script>document.title = 'a';</script>\n")],
    (":", ""),
);

pub const DOCKERFILE: Case = build_single_file_case(
    "dockerfile",
    &["dockerfile"],
    &[("Dockerfile", "FROM scratch\nCOPY a b\n")],
    ("COPY", "COPPY"),
);

pub const PRISMA: Case = build_single_file_case(
    "prisma",
    &["prisma"],
    &[("schema.prisma", "model User {\n  id Int @id\n}\n")],
    ("Int", "Nowhere"),
);
