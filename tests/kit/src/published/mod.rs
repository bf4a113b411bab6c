//! Published packages as projects, and seeded edits to them.

mod packages;
mod releases;

pub use packages::*;
pub use releases::*;

use crate::{Project, get_servers_dir};
use fastrand::Rng;

pub struct Package {
    pub name: &'static str,
    pub server: &'static str,
    /// A shell command that fills the project from `$FROM`, the test servers' directory.
    copy_command: &'static str,
    /// Variables that point into the project.
    env: &'static [(&'static str, &'static str)],
    extension: &'static str,
    /// The manifest, and three files that form a chain of type inference.
    extra_files: &'static [(&'static str, &'static str)],
    /// The path, old text and new text of an edit to the first file of the chain. It breaks the
    /// last file, which does not import the first.
    pub inferred_type_edit: (&'static str, &'static str, &'static str),
    /// The keyword before a function's name, and the suffix of its signature line.
    signature_delimiters: (&'static str, &'static str),
    /// The character that follows a function's name at a usage.
    pub usage_suffix: char,
    /// Only files with this path prefix are queried.
    query_path_prefix: &'static str,
    extra_parameter: &'static str,
    valid_statement: &'static str,
    invalid_statement: &'static str,
    /// A top-level statement that uses the name `@`.
    usage_template: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    /// A statement in a function's body, which also moves the old errors below it.
    ValidStatement,
    InvalidStatement,
    NewParameter,
    RenamedFunction,
    InferredType,
    DeletedFile,
}

impl Package {
    /// Creates a trusted, committed copy of the package.
    pub fn create_project(&self) -> Project {
        let mut project = Project::with(&[]);
        project.run_shell(&format!(
            "FROM='{}' && {}",
            get_servers_dir().display(),
            self.copy_command
        ));
        for (name, path) in self.env {
            project.env.insert(
                (*name).into(),
                project.path(path).display().to_string().trim_end_matches('/').into(),
            );
        }
        self.extra_files.iter().for_each(|(path, text)| project.write(path, text));
        project.trusted().committed()
    }

    pub fn list_source_files(&self, project: &Project) -> Vec<String> {
        project
            .run_shell(&format!("git ls-files '*.{}'", self.extension))
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// Returns the path, line index and name of each function with a single-line signature.
    pub fn list_functions(&self, project: &Project) -> Vec<(String, usize, String)> {
        let (keyword, suffix) = self.signature_delimiters;
        let parse_name = |line: &str| {
            let code = line.trim_start().trim_start_matches("pub ").strip_prefix(keyword)?;
            let name = code
                .split(['(', '<', '{'])
                .next()
                .filter(|name| !name.is_empty() && !name.starts_with("__"))?;
            (line.ends_with(suffix) && (line.contains(')') || self.usage_suffix != '('))
                .then(|| name.trim_end().to_owned())
        };
        let list_in_file = |path: String| {
            let text = project.read(&path);
            let functions = text
                .lines()
                .enumerate()
                .filter_map(|(index, line)| Some((path.clone(), index, parse_name(line)?)));
            functions.collect::<Vec<_>>()
        };
        self.list_query_files(project).into_iter().flat_map(list_in_file).collect()
    }

    pub fn list_query_files(&self, project: &Project) -> Vec<String> {
        let files = self.list_source_files(project).into_iter();
        files.filter(|file| file.starts_with(self.query_path_prefix)).collect()
    }

    /// Builds a statement that uses the undefined `name`, so that its error contains `name`.
    pub fn build_undefined_name_use(&self, name: &str) -> String {
        self.usage_template.replace('@', name)
    }

    /// Applies `edit` to a function chosen by `rng`. Returns the path of the edited file.
    pub fn apply_edit(&self, project: &Project, edit: Edit, rng: &mut Rng) -> String {
        self.edit_function(project, edit, rng.choice(self.list_functions(project)).unwrap())
    }

    /// Applies `edit` to an item of `list_functions`. Returns the path of the edited file.
    pub fn edit_function(
        &self,
        project: &Project,
        edit: Edit,
        (path, index, name): (String, usize, String),
    ) -> String {
        let mut lines: Vec<_> = project.read(&path).lines().map(str::to_owned).collect();
        let line = lines[index].clone();
        let indent = &line[..line.len() - line.trim_start().len()];
        match edit {
            Edit::ValidStatement => {
                lines.insert(index + 1, format!("{indent}{}", self.valid_statement))
            }
            Edit::InvalidStatement => {
                lines.insert(index + 1, format!("{indent}{}", self.invalid_statement))
            }
            Edit::RenamedFunction => {
                lines[index] = line.replacen(&format!(" {name}"), &format!(" {name}2"), 1)
            }
            Edit::NewParameter => {
                let (head, rest) = line.split_at(
                    line.find(&name)
                        .map(|offset| offset + line[offset..].find('(').unwrap() + 1)
                        .unwrap(),
                );
                let first = rest.split([',', ')']).next().unwrap();
                lines[index] = match first {
                    _ if first.ends_with("self") || first == "cls" => {
                        format!("{head}{first}, {}{}", self.extra_parameter, &rest[first.len()..])
                    }
                    _ => format!("{head}{}, {rest}", self.extra_parameter),
                };
            }
            Edit::InferredType => {
                let (path, old, new) = self.inferred_type_edit;
                project.replace(path, old, new);
                return path.into();
            }
            Edit::DeletedFile => {
                std::fs::remove_file(project.path(&path)).unwrap();
                return path;
            }
        }
        project.write(&path, lines.join("\n") + "\n");
        path
    }
}
