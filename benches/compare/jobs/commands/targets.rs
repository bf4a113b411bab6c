//! The targets of the commands that do not apply to a call: types, and functions with no references.

use crate::query::Query;
use lspd_test_kit::{Project, published::Package};

const TYPE_PREFIXES: [&str; 4] = ["class ", "export class ", "pub struct ", "type "];
/// By file extension. `@` is the name, and `#` the result.
const FUNCTION_TEMPLATES: [(&str, &str); 4] = [
    ("py", "def @():\n    return #\n"),
    ("ts", "export function @() {\n  return #;\n}\n"),
    ("rs", "pub fn @() -> u8 {\n    #\n}\n"),
    ("go", "func @() int {\n\treturn #\n}\n"),
];

/// The first type of each file, with a fixed seed.
pub fn sample_types(package: &Package, project: &Project, max_count: usize) -> Vec<Query> {
    let mut files = package.list_query_files(project);
    fastrand::Rng::with_seed(1).shuffle(&mut files);
    let find_type = |file: &String| {
        project.read(file).lines().enumerate().find_map(|(index, line)| {
            let prefix = TYPE_PREFIXES.iter().find(|prefix| line.starts_with(**prefix))?;
            Some(Query { line: index + 1, column: prefix.len() + 1, ..Query::for_file(file) })
        })
    };
    files.iter().filter_map(find_type).take(max_count).collect()
}

/// Appends a function to the file of each of `calls` and commits, so that `delete` is not refused.
pub fn add_unused_functions(project: &Project, calls: &[Query]) -> Vec<Query> {
    let functions = calls.iter().enumerate().map(|(index, Query { file, .. })| {
        let (_, template) = FUNCTION_TEMPLATES.iter().find(|(it, _)| file.ends_with(it)).unwrap();
        let build_code = |name: &str, result| template.replace('@', name).replace('#', result);
        let (name, text) = (format!("unused_function_{index}"), project.read(file) + "\n\n");
        project.write(file, text.clone() + &build_code(&name, "1"));
        Query {
            line: text.lines().count() + 1,
            column: template.find('@').unwrap() + 1,
            code: build_code("new_function", "2"),
            name,
            ..Query::for_file(file)
        }
    });
    let functions = functions.collect();
    project.commit();
    functions
}
