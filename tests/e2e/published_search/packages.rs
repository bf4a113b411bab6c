//! Published packages with their own tests, which `scripts/set-up-tests` installs.

use lspd_test_kit::{Project, get_servers_dir};

pub struct TestedPackage {
    pub name: &'static str,
    pub server: &'static str,
    pub extension: &'static str,
    /// A shell command that fills the project from `$FROM`, the test servers' directory.
    copy_command: &'static str,
    extra_files: &'static [(&'static str, &'static str)],
    /// Git pathspecs of the files whose symbols are sampled.
    pub source_pathspecs: &'static str,
    /// A shell command that adds the code that the default build omits, for the oracle's server.
    pub enable_all_command: &'static str,
    /// Checks every file, also those that the project's config omits.
    pub check_command: &'static str,
    pub test_command: &'static str,
}

impl TestedPackage {
    pub fn create_project(&self) -> Project {
        let project = Project::with(&[(".gitignore", ".venv\nnode_modules\ntarget\n")]);
        project.run_shell(&format!(
            "FROM='{}' && {}",
            get_servers_dir().display(),
            self.copy_command
        ));
        self.extra_files.iter().for_each(|(path, text)| project.write(path, text));
        project.trusted().committed()
    }
}

/// The checker's config omits the tests, the examples and the fuzzer.
pub const H11: TestedPackage = TestedPackage {
    name: "h11",
    server: "pyright",
    extension: "py",
    copy_command: r#"cp -R "$FROM/packages/h11/." . && ln -s "$FROM/packages/h11-env" .venv"#,
    extra_files: &[
        ("pyrightconfig.json", r#"{ "include": ["h11"], "exclude": ["h11/tests"] }"#),
        ("../pyrightconfig.all.json", r#"{ "include": ["project"], "extraPaths": ["project"] }"#),
    ],
    source_pathspecs: "'h11/_*.py'",
    enable_all_command: "rm pyrightconfig.json docs/requirements.txt",
    check_command: "pyright --pythonpath .venv/bin/python --project ../pyrightconfig.all.json",
    test_command: ".venv/bin/python -B -m pytest --quiet --tb short -p no:cacheprovider h11",
};

/// The build's config omits the tests and their helper.
pub const HTMLPARSER2: TestedPackage = TestedPackage {
    name: "htmlparser2",
    server: "typescript",
    extension: "ts",
    copy_command: r#"ln -s "$FROM/packages/htmlparser2/node_modules" . && cp -R node_modules/htmlparser2/src node_modules/htmlparser2/README.md ."#,
    extra_files: &[
        ("package.json", r#"{ "name": "htmlparser2", "type": "module" }"#),
        (
            "tsconfig.json",
            r#"{ "compilerOptions": { "strict": true, "target": "es2022", "module": "nodenext", "skipLibCheck": true, "types": ["node"] },
                 "include": ["src"], "exclude": ["**/*.spec.ts", "**/__fixtures__"] }"#,
        ),
        ("tsconfig.all.json", r#"{ "extends": "./tsconfig.json", "exclude": [] }"#),
    ],
    source_pathspecs: "'src/*.ts' ':!*.spec.ts'",
    enable_all_command: "sed -i 's/\"exclude\": .*]/\"exclude\": []/' tsconfig.json",
    check_command: "tsc --noEmit --pretty false --project tsconfig.all.json",
    // With `CI`, a missing snapshot fails instead of being written.
    test_command: "CI=1 NO_COLOR=1 node_modules/.bin/vitest run --no-cache --no-isolate --pool threads",
};

/// Has an optional feature, custom `cfg` options, doctests, and a benchmark that needs unstable Rust.
pub const SEMVER: TestedPackage = TestedPackage {
    name: "semver",
    server: "rust",
    extension: "rs",
    copy_command: r#"cp -R "$FROM/packages/semver/." . && rm .cargo-checksum.json"#,
    extra_files: &[],
    source_pathspecs: "'src/*.rs'",
    enable_all_command: r#"sed -i 's/^default = .*/default = ["std", "serde"]/' Cargo.toml &&
        for cfg in test_node_semver no_const_vec_new no_str_strip_prefix; do
            sed -i "/^fn main/a println!(\"cargo:rustc-cfg=$cfg\");" build.rs
        done"#,
    check_command: "RUSTC_BOOTSTRAP=1 cargo check --quiet --offline --all-targets --all-features --message-format short --target-dir ../check",
    test_command: "cargo test --quiet --offline --no-fail-fast --target-dir ../test",
};

/// Two packages of the Go distribution, as a module of their own.
pub const GO_REGEXP: TestedPackage = TestedPackage {
    name: "Go's regexp",
    server: "gopls",
    extension: "go",
    copy_command: r#"cp -R "$FROM/conda/go/src/regexp/." . && go env -w CGO_ENABLED=0 &&
        sed -i 's|^\t"regexp|\t"example.com/regexp|; /"internal\/testenv"/d; s/testenv.Builder()/""/' *.go syntax/*.go"#,
    extra_files: &[("go.mod", "module example.com/regexp\n\ngo 1.25\n")],
    source_pathspecs: "'*.go' ':!*_test.go'",
    enable_all_command: "true",
    check_command: "go vet -trimpath ./...",
    test_command: "go test -trimpath -short -vet=off ./...",
};
