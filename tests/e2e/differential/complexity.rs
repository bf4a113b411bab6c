//! Random edits of functions near the complexity above which pyright infers no result per call.

use super::{
    history::{Change, History, assert_histories_match_batch_checker},
    languages::PYTHON,
};
use fastrand::Rng;
use lspd_test_kit::differential::Tree;

const MODULE_COUNT: usize = 60;
/// None of them changes the function's result.
const STATEMENTS: [&str; 17] = [
    "print(flag)",
    "unused = 1",
    "size = flag or 0",
    "size = 1 if flag else len(flag)",
    "size = [item for item in flag if item]",
    "assert flag and flag.size",
    "if flag: print(flag)",
    "if flag > 1: pass",
    "if __debug__: print(flag)",
    "if flag.size: raise ValueError",
    "if flag is None or not flag.size: size = 1\nelif len(flag): size = 2\nelse: size = 3",
    "if False:\n    if flag: print(flag)\n    if flag.size: print(flag)",
    "for item in flag:\n    if item: break",
    "while flag:\n    if flag.size: continue\n    flag.pop()",
    "with flag:\n    if flag.size: print(flag)",
    "try: flag.pop()\nexcept ValueError: print(flag)",
    "try: flag.pop()\nfinally: print(flag)",
];

struct Function {
    statements: Vec<&'static str>,
    result: &'static str,
}

impl Function {
    fn generate(rng: &mut Rng) -> Self {
        let statements = (0..rng.usize(4..14)).map(|_| rng.choice(STATEMENTS).unwrap());
        Self { statements: statements.collect(), result: "first" }
    }

    fn mutate(&mut self, rng: &mut Rng) {
        let index = rng.usize(..self.statements.len());
        match rng.usize(..3) {
            0 => self.result = if self.result == "first" { "second" } else { "first" },
            1 if index > 0 => _ = self.statements.remove(index),
            _ => self.statements[index] = rng.choice(STATEMENTS).unwrap(),
        }
    }
}

/// Each user has an error, with the result's type in its message, only if that is inferred per call.
fn render_project(functions: &[Function]) -> Tree {
    let files =
        functions.iter().enumerate().flat_map(|(index, Function { statements, result })| {
            let body = statements.join("\n").replace('\n', "\n    ");
            let source = format!(
                "def choose{index}(flag, first, second):\n    {body}\n    return {result}\n"
            );
            let user = format!(
                "from source{index} import choose{index}\ntotal: int = choose{index}([], '', b'')\n"
            );
            [(format!("source{index}.py"), source.into()), (format!("user{index}.py"), user.into())]
        });
    files.collect()
}

#[test]
fn python_matches_batch_checker() {
    assert_histories_match_batch_checker(PYTHON.sample, 4, |rng, total| {
        let mut functions = Vec::from_iter((0..MODULE_COUNT).map(|_| Function::generate(rng)));
        let initial_files = render_project(&functions);
        let changes = (0..total).map(|_| {
            functions.iter_mut().for_each(|it| it.mutate(rng));
            let description = "an edit of each function".into();
            Change { description, files: render_project(&functions), is_committed: true }
        });
        History { initial_files, changes: changes.collect() }
    });
}
