//! Benchmark queries, and validation of their responses.

use lspd_test_kit::{Project, published::Package, words::is_word_char};
use std::collections::{BTreeMap, BTreeSet};

/// A call of a function whose name the project declares once.
#[derive(Debug, Clone, Default)]
pub struct Query {
    pub file: String,
    /// `line` and `column` are one-based.
    pub line: usize,
    pub column: usize,
    pub name: String,
    pub line_text: String,
    pub declaration_file: String,
    pub declaration_line: usize,
    /// The new text for `replace` and `insert`.
    pub code: String,
}

impl Query {
    /// The seed is fixed, so every copy of the package gets the same queries.
    pub fn sample(package: &Package, project: &Project, max_count: usize) -> Vec<Self> {
        let mut declared: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for (file, index, name) in package.list_functions(project) {
            declared.entry(name).or_default().push((file, index + 1));
        }
        declared.retain(|name, locations| is_compound(name) && locations.len() == 1);
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut files, mut queries) = (package.list_query_files(project), Vec::new());
        rng.shuffle(&mut files);
        for file in files {
            let text = project.read(&file);
            let is_code = |line: &str| {
                line.is_ascii() && !line.trim_start().starts_with(['/', '*', '#', '>'])
            };
            for (index, line) in text.lines().enumerate().filter(|(_, line)| is_code(line)) {
                for (end, _) in line.match_indices(package.usage_suffix) {
                    let start = line[..end].trim_end_matches(is_word_char).len();
                    let name = &line[start..end];
                    if declared.get(name).is_some_and(|locations| locations[0].0 != file) {
                        let (declaration_file, declaration_line) =
                            declared.remove(name).unwrap().remove(0);
                        queries.push(Self {
                            file: file.clone(),
                            line: index + 1,
                            column: start + 1,
                            name: name.into(),
                            line_text: line.into(),
                            declaration_file,
                            declaration_line,
                            code: String::new(),
                        });
                    }
                }
            }
        }
        rng.shuffle(&mut queries);
        queries.truncate(max_count);
        queries
    }

    pub fn for_file(file: &str) -> Self {
        Self { file: file.into(), ..Self::default() }
    }

    /// Moves the position within the same name: the server is warm, but no cache has the response.
    pub fn shift_column(&self, columns: usize) -> Self {
        Self { column: self.column + columns, ..self.clone() }
    }

    /// The query at the name in the declaration.
    pub fn to_declaration(&self, project: &Project) -> Self {
        let (file, line) = (self.declaration_file.clone(), self.declaration_line);
        let text = project.read(&file);
        let start = text.lines().nth(line - 1).and_then(|it| it.find(&self.name)).unwrap();
        Self { file, line, column: start + 1, ..self.clone() }
    }

    /// gopls rejects a rename that unexports a name which another package uses.
    pub fn get_new_name(&self) -> &'static str {
        if self.name.starts_with(char::is_uppercase) {
            "RenamedFunction"
        } else {
            "renamed_function"
        }
    }

    pub fn position(&self) -> String {
        format!("{}:{}:{}", self.file, self.line, self.column)
    }

    /// Tools count lines from 0 or from 1, and some from a decorator.
    pub fn is_defined_by(&self, response: &str) -> bool {
        let is_near = |word: &str| {
            word.parse().is_ok_and(|line: usize| {
                line <= self.declaration_line && line + 3 >= self.declaration_line
            })
        };
        response.contains(&self.declaration_file)
            && response.split(|character: char| !character.is_ascii_digit()).any(is_near)
    }
}

/// A single word is too often a parameter or a field as well.
pub fn is_compound(name: &str) -> bool {
    name.len() > 4 && name[1..].contains(|c: char| c == '_' || c.is_uppercase())
}

/// Returns the project files that `response` mentions.
pub fn extract_files(response: &str, project: &Project) -> BTreeSet<String> {
    let root = format!("file://{}/", project.root.display());
    let paths = response.split(&root).skip(1).filter_map(|rest| rest.split('"').next());
    paths.filter(|file| !file.starts_with('.')).map(str::to_owned).collect()
}
