//! The parameters of each language's generated projects.

use lspd_test_kit::{
    differential::Tree,
    samples::{self, Sample},
};

pub struct Language {
    pub sample: &'static Sample,
    /// The templates, in the syntax that `constructs.rs` describes.
    pub constructs: &'static str,
    pub default_export: &'static str,
    pub source_directory: &'static str,
    pub config_files: &'static [(&'static str, &'static str)],
    /// Each import of `$SYMBOL` from `$MODULE`, with the expression that then refers to it.
    pub import_styles: &'static [(&'static str, &'static str)],
    /// The number of choices that may differ from their initial alternative. It is low for the
    /// compilers that stop at an error, which would hide the effects of later mutations.
    pub max_mutation_count: usize,
}

impl Language {
    pub fn build_config_tree(&self) -> Tree {
        build_tree(self.config_files)
    }
}

pub fn build_tree(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|(path, text)| (path.to_string(), (*text).into())).collect()
}

pub const PYTHON: Language = Language {
    sample: &samples::PYRIGHT,
    constructs: include_str!("constructs/python.txt"),
    default_export: "m$N value$N %",
    source_directory: "app/",
    config_files: &[
        ("pyrightconfig.json", "{}\n"),
        ("app/__init__.py", ""),
        ("app/legacy.py", "old: int = 'one'\n"),
    ],
    import_styles: &[
        ("from app.$MODULE import $SYMBOL", "$SYMBOL"),
        ("from .$MODULE import $SYMBOL as alias$N", "alias$N"),
        ("from .$MODULE import *", "$SYMBOL"),
        ("from . import $MODULE", "$MODULE.$SYMBOL"),
        ("import app.$MODULE", "app.$MODULE.$SYMBOL"),
        ("import app.$MODULE as module$N", "module$N.$SYMBOL"),
    ],
    max_mutation_count: 4,
};

pub const TYPESCRIPT: Language = Language {
    sample: &samples::TYPESCRIPT,
    constructs: include_str!("constructs/typescript.txt"),
    default_export: "m$N value$N %",
    source_directory: "src/",
    config_files: &[
        (
            "tsconfig.json",
            r#"{
  "extends": "./base.json",
  "compilerOptions": {
    "strict": true, "noEmit": true, "skipLibCheck": true, "types": [],
    "target": "es2020", "lib": ["es5", "es2015.promise"],
    "module": "preserve", "resolveJsonModule": true, "checkJs": true,
    "jsx": "react-jsx", "jsxImportSource": "@/ui", "paths": { "@/*": ["./src/*"] }
  },
  "include": ["src"]
}
"#,
        ),
        ("base.json", ""),
        (".gitignore", "node_modules\n"),
        ("src/legacy.ts", "export const old: number = 'one';\n"),
    ],
    import_styles: &[
        ("import { $SYMBOL } from './$MODULE';", "$SYMBOL"),
        ("import { $SYMBOL as alias$N } from './$MODULE.js';", "alias$N"),
        ("import { $SYMBOL as alias$N } from '@/$MODULE';", "alias$N"),
        ("import * as module$N from './$MODULE';", "module$N.$SYMBOL"),
        ("import * as module$N from '../src/$MODULE';", "module$N['$SYMBOL']"),
    ],
    max_mutation_count: 4,
};

pub const GO: Language = Language {
    sample: &samples::GOPLS,
    constructs: include_str!("constructs/go.txt"),
    default_export: "m$N Value$N %",
    source_directory: "",
    config_files: &[
        ("go.mod", "module example.com/app\n\ngo 1.24\n"),
        ("legacy/a.go", "package legacy\n\nvar Old int = \"one\"\n"),
    ],
    import_styles: &[
        ("import \"example.com/app/$MODULE\"", "$MODULE.$SYMBOL"),
        ("import alias$N \"example.com/app/$MODULE\"", "alias$N.$SYMBOL"),
        ("import . \"example.com/app/$MODULE\"", "$SYMBOL"),
    ],
    max_mutation_count: 3,
};

pub const RUST: Language = Language {
    sample: &samples::RUST,
    constructs: include_str!("constructs/rust.txt"),
    default_export: "m$N get$N %()",
    source_directory: "src/",
    config_files: &[
        ("Cargo.toml", "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
        (".gitignore", "Cargo.lock\n"),
    ],
    import_styles: &[
        ("use crate::$MODULE::$SYMBOL as alias$N;", "alias$N"),
        ("use crate::$MODULE::*;", "$SYMBOL"),
        ("", "crate::$MODULE::$SYMBOL"),
    ],
    max_mutation_count: 2,
};
