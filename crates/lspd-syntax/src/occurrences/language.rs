//! Detects a file's language from its name or content.

use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Rust,
    Go,
    C,
    Cpp,
    Java,
    CSharp,
    Ruby,
    Php,
    Notebook,
    /// Vue, Svelte or Astro.
    Component,
    Html,
    // The remaining languages have no grammar, so all of their words count as code.
    Cython,
    Kotlin,
    Scala,
    Groovy,
    ObjectiveC,
    Cuda,
    Razor,
    FSharp,
    VisualBasic,
    Erb,
    Blade,
    Mdx,
}

/// Languages that can name each other's symbols.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LanguageFamily {
    Python,
    JavaScript,
    Rust,
    Go,
    C,
    Jvm,
    DotNet,
    Ruby,
    Php,
}

/// Lowercase. The first extension of each language is its usual one.
const EXTENSIONS: &[(Language, &[&str])] = &[
    (Language::Python, &["py", "pyi", "pyw", "wsgi"]),
    (Language::JavaScript, &["js", "jsx", "mjs", "cjs", "es6", "jsm"]),
    (Language::TypeScript, &["ts", "mts", "cts"]),
    (Language::Tsx, &["tsx"]),
    (Language::Rust, &["rs"]),
    (Language::Go, &["go"]),
    (Language::C, &["c", "h"]),
    (Language::Cpp, &["cpp", "cc", "cxx", "c++", "cppm", "ixx", "ino", "hpp", "hh", "hxx", "h++"]),
    (Language::Cpp, &["inc", "inl", "ipp", "tpp", "tcc", "txx"]),
    (Language::Java, &["java"]),
    (Language::CSharp, &["cs", "csx"]),
    (Language::Ruby, &["rb", "rbi", "rbw", "rake", "gemspec", "ru", "jbuilder", "podspec", "thor"]),
    (Language::Php, &["php", "phtml", "php3", "php4", "php5", "php7", "php8", "phpt", "ctp"]),
    (Language::Notebook, &["ipynb"]),
    (Language::Component, &["vue", "svelte", "astro"]),
    (Language::Html, &["html", "htm", "xhtml"]),
    (Language::Cython, &["pyx", "pxd", "pxi"]),
    (Language::Kotlin, &["kt", "kts"]),
    (Language::Scala, &["scala", "sc"]),
    (Language::Groovy, &["groovy", "gradle"]),
    (Language::ObjectiveC, &["m", "mm"]),
    (Language::Cuda, &["cu", "cuh"]),
    (Language::Razor, &["razor", "cshtml"]),
    (Language::FSharp, &["fs", "fsi", "fsx"]),
    (Language::VisualBasic, &["vb"]),
    (Language::Erb, &["erb", "haml", "slim"]),
    (Language::Mdx, &["mdx"]),
];

/// Lowercase.
const FILE_NAMES: &[(Language, &[&str])] = &[
    (Language::Python, &["sconstruct", "sconscript", "wscript"]),
    (Language::Ruby, &["rakefile", "gemfile", "guardfile", "capfile", "vagrantfile", "fastfile"]),
    (Language::JavaScript, &["jakefile"]),
    (Language::Groovy, &["jenkinsfile"]),
];

/// Without a version suffix.
const INTERPRETERS: &[(Language, &[&str])] = &[
    (Language::Python, &["python", "pypy", "uv"]),
    (Language::JavaScript, &["node", "nodejs", "zx"]),
    (Language::TypeScript, &["deno", "bun", "tsx", "ts-node"]),
    (Language::Ruby, &["ruby", "jruby"]),
    (Language::Php, &["php"]),
    (Language::Rust, &["rust-script", "cargo"]),
    (Language::Groovy, &["groovy"]),
];

/// A `.h` file that contains one of these is parsed as C++.
const CPP_MARKERS: [&str; 5] = ["::", "class ", "namespace ", "template", "extern \"C"];

impl Language {
    /// Detects by the file name in any case, or else by a shebang or `<?php`.
    pub fn detect(path: &Path, text: &str) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        match extension {
            "h" if text.contains("@interface") => Some(Self::ObjectiveC),
            "h" if CPP_MARKERS.iter().any(|marker| text.contains(marker)) => Some(Self::Cpp),
            "inc" if text.contains("<?php") => Some(Self::Php),
            // Blade directives and `{{ }}` are code outside of PHP tags.
            "php" if name.ends_with(".blade.php") => Some(Self::Blade),
            // A Qt translation file.
            "ts" if text.starts_with("<?xml") => None,
            _ => find_language(EXTENSIONS, extension)
                .or_else(|| find_language(FILE_NAMES, &name))
                .or_else(|| detect_from_first_line(text)),
        }
    }

    pub fn get_family(self) -> LanguageFamily {
        use Language::*;
        match self {
            Python | Notebook | Cython => LanguageFamily::Python,
            JavaScript | TypeScript | Tsx | Component | Html | Mdx => LanguageFamily::JavaScript,
            Rust => LanguageFamily::Rust,
            Go => LanguageFamily::Go,
            C | Cpp | ObjectiveC | Cuda => LanguageFamily::C,
            Java | Kotlin | Scala | Groovy => LanguageFamily::Jvm,
            CSharp | Razor | FSharp | VisualBasic => LanguageFamily::DotNet,
            Ruby | Erb => LanguageFamily::Ruby,
            Php | Blade => LanguageFamily::Php,
        }
    }

    pub fn has_grammar(self) -> bool {
        self < Self::Notebook
    }

    /// The usual extension without a dot, by which a file with another name is routed to a server.
    /// `None` for a language without a grammar of its own.
    pub fn get_extension(self) -> Option<&'static str> {
        let (_, extensions) = EXTENSIONS.iter().find(|(language, _)| *language == self)?;
        self.has_grammar().then_some(extensions[0])
    }
}

fn find_language(table: &[(Language, &[&str])], key: &str) -> Option<Language> {
    table.iter().find(|(_, keys)| keys.contains(&key)).map(|(language, _)| *language)
}

fn detect_from_first_line(text: &str) -> Option<Language> {
    if text.starts_with("<?php") {
        return Some(Language::Php);
    }
    let shebang = text.strip_prefix("#!")?.lines().next()?;
    shebang.split_whitespace().find_map(|argument| {
        let program = argument.rsplit('/').next()?;
        let is_version_char = |character: char| character.is_ascii_digit() || character == '.';
        find_language(INTERPRETERS, program.trim_end_matches(is_version_char))
    })
}
