//! Builds projects from the templates in `constructs/`.
//!
//! A construct starts with `=== NAME`, and each of its files with `--- PATH`. The path is relative to
//! the source directory, or to the root if it starts with `/`. Files with one path are concatenated.
//!
//! | Syntax | Meaning |
//! |---|---|
//! | `«a¦b¦c»` | A choice, initially `a`. A mutation selects another alternative |
//! | `(optional)`, `(absent)` after a path | A mutation deletes or adds the file |
//! | `$N` | A number that makes names unique |
//! | `$IMPORT`, `$VALUE` | An import of the previous construct's value, and an expression for it |
//! | `=> MODULE NAME EXPRESSION` after a name | The construct's own value; `%` stands for the imported `NAME` |
//!
//! So constructs form chains, through which a type flows to a construct named `sink`. The first
//! construct starts a chain wherever one needs a value.

use super::languages::Language;
use fastrand::Rng;
use lspd_test_kit::differential::Tree;

#[derive(Clone, Copy)]
pub struct Construct {
    name: &'static str,
    export: &'static str,
    files: &'static str,
}

pub fn parse_constructs(language: &Language) -> Vec<Construct> {
    let parse = |text: &'static str| {
        let (header, files) = text.split_once('\n').unwrap();
        let (name, export) = header.split_once(" => ").unwrap_or((header, language.default_export));
        Construct { name, export, files }
    };
    language.constructs.strip_prefix("=== ").unwrap().split("\n=== ").map(parse).collect()
}

impl Construct {
    pub fn is_sink(&self) -> bool {
        self.name.starts_with("sink")
    }
}

pub struct Choice {
    pub description: String,
    pub alternatives: Vec<String>,
}

struct FileTemplate {
    path: String,
    /// The index of the choice between `present` and `absent`.
    presence_choice: Option<usize>,
    /// Each literal text, and the index of the choice that follows it.
    segments: Vec<(String, Option<usize>)>,
}

/// A project whose files are a function of the alternative that is selected for each choice.
pub struct ProjectTemplate {
    pub choices: Vec<Choice>,
    files: Vec<FileTemplate>,
    language: &'static Language,
    construct_count: usize,
}

impl ProjectTemplate {
    /// Links `constructs` into chains of random length.
    pub fn generate(language: &'static Language, constructs: &[Construct], rng: &mut Rng) -> Self {
        let all_constructs = parse_constructs(language);
        let sinks: Vec<_> = all_constructs.iter().filter(|it| it.is_sink()).collect();
        let mut template =
            Self { choices: Vec::new(), files: Vec::new(), language, construct_count: 0 };
        let mut export = None;
        for (index, construct) in constructs.iter().enumerate() {
            let needs_value = |construct: &Construct| construct.files.contains("$VALUE");
            if export.is_none() && needs_value(construct) {
                export = Some(template.add_construct(&all_constructs[0], None, rng));
            }
            export = Some(template.add_construct(construct, export, rng));
            if !constructs.get(index + 1).is_some_and(needs_value) || rng.usize(..4) == 0 {
                template.add_construct(rng.choice(&sinks).unwrap(), export.take(), rng);
            }
        }
        template
    }

    /// Returns the export of `construct`, which imports `previous_export`.
    fn add_construct(
        &mut self,
        construct: &Construct,
        previous_export: Option<String>,
        rng: &mut Rng,
    ) -> String {
        self.construct_count += 1;
        let number = self.construct_count.to_string();
        let mut text = format!("\n{}", construct.files);
        if let Some(export) = previous_export {
            let [module, name, expression] = export.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                panic!("the export `{export}` is not `MODULE NAME EXPRESSION`")
            };
            let (import, reference) = rng.choice(self.language.import_styles).unwrap();
            text = text
                .replace("$IMPORT", import)
                .replace("$VALUE", &expression.replace('%', reference))
                .replace("$MODULE", module)
                .replace("$SYMBOL", name);
        }
        for file in text.replace("$N", &number).split("\n--- ").skip(1) {
            let (header, content) = file.split_once('\n').unwrap();
            self.add_file(construct.name, header, content.trim_end_matches('\n'));
        }
        construct.export.replace("$N", &number)
    }

    fn add_file(&mut self, construct_name: &str, header: &str, content: &str) {
        let (path, marker) = header.split_once(' ').unwrap_or((header, ""));
        let path = path
            .strip_prefix('/')
            .map_or(format!("{}{path}", self.language.source_directory), str::to_owned);
        let mut add_choice = |alternatives: &str| {
            self.choices.push(Choice {
                description: format!("{construct_name}, {path}"),
                alternatives: alternatives.split('¦').map(str::to_owned).collect(),
            });
            self.choices.len() - 1
        };
        let presence_choice = match marker {
            "" => None,
            "(optional)" => Some(add_choice("present¦absent")),
            "(absent)" => Some(add_choice("absent¦present")),
            _ => panic!("unknown marker `{marker}` after {path}"),
        };
        let parse_segment = |segment: &str| match segment.split_once('«') {
            Some((literal, alternatives)) => (literal.to_owned(), Some(add_choice(alternatives))),
            None => (format!("{segment}\n"), None),
        };
        let segments = content.split('»').map(parse_segment).collect();
        self.files.push(FileTemplate { path, presence_choice, segments });
    }

    /// `selection` has the index of an alternative for each choice.
    pub fn render(&self, selection: &[usize]) -> Tree {
        let get_alternative =
            |choice: usize| &*self.choices[choice].alternatives[selection[choice]];
        let mut tree = self.language.build_config_tree();
        for file in &self.files {
            if file.presence_choice.map(get_alternative) != Some("absent") {
                let mut text = tree.get(&file.path).map_or(String::new(), ToString::to_string);
                for (literal, choice) in &file.segments {
                    text.extend([literal.as_str(), choice.map_or("", get_alternative)]);
                }
                tree.insert(file.path.clone(), text.into());
            }
        }
        tree
    }
}
