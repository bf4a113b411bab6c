//! Reads the keys of a `.clangd` file that lspd applies itself.

use lspd_base::fs::TrackedFs;
use std::path::Path;
use yaml_rust2::parser::{Event, Parser};

pub const CONFIG_FILE: &str = ".clangd";
const DATABASE_KEY: &str = "CompileFlags.CompilationDatabase";
/// The sections that change no diagnostic.
const EDITOR_SECTIONS: [&str; 5] =
    ["Completion", "Documentation", "Hover", "InlayHints", "SemanticTokens"];
const MAX_DEPTH: usize = 8;

/// The scalars of one YAML document, each with its dotted key path.
type Fragment = Vec<(String, String)>;

#[derive(Debug, Default, PartialEq)]
pub struct ClangdConfig {
    /// A directory, `Ancestors` or `None`.
    pub database: Option<String>,
    /// A fragment with an `If` block names a database.
    pub has_conditional_database: bool,
    pub adds_flags: bool,
    /// It has a key that only clangd applies, or lspd cannot parse it.
    pub needs_clangd: bool,
}

impl ClangdConfig {
    pub fn read(tracked_fs: &mut TrackedFs, dir: &Path) -> Self {
        let path = dir.join(CONFIG_FILE);
        match tracked_fs.read_text(&path) {
            Some(text) => Self::parse(text.as_str()),
            None => Self { needs_clangd: tracked_fs.exists(&path), ..Self::default() },
        }
    }

    fn parse(text: &str) -> Self {
        let Some(fragments) = parse_fragments(text) else {
            return Self { needs_clangd: true, ..Self::default() };
        };
        let mut config = Self::default();
        for fragment in &fragments {
            let is_conditional = fragment.iter().any(|(key, _)| key.starts_with("If."));
            for (key, value) in fragment {
                let section = key.split('.').next().unwrap_or_default();
                match key.as_str() {
                    DATABASE_KEY if is_conditional => config.has_conditional_database = true,
                    DATABASE_KEY => config.database = Some(value.clone()),
                    _ if section == "If" || EDITOR_SECTIONS.contains(&section) => {}
                    _ => config.needs_clangd = true,
                }
                config.adds_flags |= key == "CompileFlags.Add" && !is_conditional;
            }
        }
        config
    }
}

/// Reads events instead of loading a tree, in which the aliases or the nesting of an untrusted file
/// could exhaust the memory or the stack.
fn parse_fragments(text: &str) -> Option<Vec<Fragment>> {
    enum Parent {
        Sequence,
        /// With the key whose value is being read.
        Mapping(Option<String>),
    }
    let (mut parser, mut parents) = (Parser::new_from_str(text), Vec::new());
    let mut fragments: Vec<Fragment> = Vec::new();
    while parents.len() <= MAX_DEPTH {
        let event = parser.next_token().ok()?.0;
        let mut ends_value = false;
        match event {
            Event::StreamEnd => return Some(fragments),
            Event::Alias(_) => return None,
            Event::DocumentStart => fragments.push(Fragment::new()),
            Event::SequenceStart(..) => parents.push(Parent::Sequence),
            Event::MappingStart(..) => parents.push(Parent::Mapping(None)),
            Event::SequenceEnd | Event::MappingEnd => ends_value = parents.pop().is_some(),
            Event::Scalar(scalar, ..) => match parents.last_mut() {
                None => {}
                Some(Parent::Mapping(key @ None)) => *key = Some(scalar),
                Some(_) => {
                    let keys = parents.iter().filter_map(|parent| match parent {
                        Parent::Mapping(key) => key.as_deref(),
                        Parent::Sequence => None,
                    });
                    fragments.last_mut()?.push((keys.collect::<Vec<_>>().join("."), scalar));
                    ends_value = true;
                }
            },
            _ => {}
        }
        if ends_value && let Some(Parent::Mapping(key)) = parents.last_mut() {
            *key = None;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_database_from_each_yaml_form() {
        for text in [
            "CompileFlags:\n  CompilationDatabase: out/a b # comment\n",
            "{CompileFlags: {CompilationDatabase: 'out/a b'}, Hover: {ShowAKA: No}}",
            "CompileFlags: {CompilationDatabase: x}\n---\nCompileFlags:\r\n CompilationDatabase: out/a b\n---\n",
        ] {
            let expected = ClangdConfig { database: Some("out/a b".into()), ..Default::default() };
            assert_eq!(ClangdConfig::parse(text), expected, "{text}");
        }
    }

    #[test]
    fn reads_database_after_a_sequence() {
        let config =
            ClangdConfig::parse("CompileFlags:\n Add: [-DA, -DB]\n CompilationDatabase: x");
        assert_eq!(config.database.as_deref(), Some("x"));
        assert!(config.adds_flags && config.needs_clangd);
    }

    #[test]
    fn conditional_database_is_not_the_default() {
        let config =
            ClangdConfig::parse("If: {PathMatch: a/.*}\nCompileFlags: {CompilationDatabase: x}");
        assert_eq!(config, ClangdConfig { has_conditional_database: true, ..Default::default() });
    }

    #[test]
    fn unknown_keys_and_unparsed_text_need_clangd() {
        let nested = "- ".repeat(100_000);
        for text in ["Diagnostics: {Suppress: '*'}", "{ oops", "Hover: [&a x, *a]", &nested] {
            assert!(ClangdConfig::parse(text).needs_clangd, "{text:.30}");
        }
    }
}
