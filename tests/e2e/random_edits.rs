//! Random edits, each followed immediately by queries from several clients. Every `fresh` answer
//! must match the batch checker. `LSPD_TEST_ROUNDS` and `LSPD_TEST_SEED` configure the run.

use fastrand::Rng;
use lspd_test_kit::{
    model::{C, ErrorLocations, GO, Language, PYTHON, ProjectState, RUST, TYPESCRIPT},
    oracle::parse_errors,
};
use serde_json::{Value, json};
use std::{collections::HashMap, env};

fn run_random_edits(language: &Language, server: &str, watcher: &str) {
    let read_env_number =
        |name, default| env::var(name).map_or(default, |value: String| value.parse().unwrap());
    let (rounds, seed) =
        (read_env_number("LSPD_TEST_ROUNDS", 15), read_env_number("LSPD_TEST_SEED", 1));
    let mut rng = Rng::with_seed(seed);
    let mut state = ProjectState { libraries: [Some(0); 2], ..ProjectState::default() };
    let project = language.create_project(&state);
    project.write_config(&format!("watcher = '{watcher}'"));
    // With this many files, impact analysis rechecks only the affected ones.
    let library = language.library_path(0);
    for number in (0..6).filter(|_| library.ends_with(".py") || library.ends_with(".ts")) {
        project.write(format!("other{number}{library}"), project.read(&library));
    }
    let mut clients = [(); 3].map(|()| project.connect());
    let (mut oracle, mut answer_count, mut fresh_count) = (HashMap::new(), 0, 0);

    for round in 0..rounds {
        let pair = rng.usize(..2);
        let app = language.app_path(pair);
        // For Rust, checking one file is correctly `partial` if the crate fails to compile
        // elsewhere.
        let check_path = if server == "rust" { "src" } else { &app };
        let target = language.call_site(pair);
        let queries = [
            ("check", json!({ "server": server, "paths": [check_path] })),
            ("check", json!({ "server": server })),
            if matches!(server, "ruff" | "mypy") {
                ("check", json!({ "server": server }))
            } else {
                ("definition", json!({ "server": server, "target": target }))
            },
        ];
        let lines: Vec<_> = clients
            .iter_mut()
            .zip(&queries)
            .map(|(client, (method, params))| client.build_request(method, params.clone()))
            .collect();
        for _ in 0..rng.usize(1..3) {
            language.apply_random_edit(&project, "", &mut state, &mut rng);
        }
        clients.iter_mut().zip(&lines).for_each(|(client, line)| client.send_line(line));
        let answers: Vec<Value> =
            clients.iter_mut().map(|client| client.receive()["result"].take()).collect();

        let expected: &ErrorLocations =
            oracle.entry(state).or_insert_with(|| language.compute_expected_errors(server, &state));
        answer_count += answers.len();
        for ((method, params), answer) in queries.iter().zip(&answers) {
            let context =
                format!("seed {seed}, round {round}, {state:?}, {method} {params}: {answer:#}");
            if answer["state"] != "fresh" {
                eprintln!("not fresh: {context}");
                continue;
            }
            fresh_count += 1;
            if *method == "check" {
                let path_prefix = params["paths"][0].as_str().unwrap_or_default();
                let reported: ErrorLocations = parse_errors(&project, answer)
                    .into_iter()
                    .map(|error| (error.path, error.line))
                    .collect();
                assert_eq!(
                    reported,
                    expected
                        .iter()
                        .filter(|(path, _)| path.starts_with(path_prefix))
                        .cloned()
                        .collect(),
                    "{context}"
                );
            } else {
                let library = project.path(language.library_path(pair));
                let in_library = answer["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .find(|item| item["path"] == library.to_str().unwrap());
                let line = in_library.map(|item| item["line"].as_u64().unwrap() as usize - 1);
                // clang omits a call that does not compile from the AST, so its name does not
                // resolve.
                let is_dropped = server == "clangd"
                    && line.is_none()
                    && expected.iter().any(|(path, _)| *path == app);
                assert!(line == state.libraries[pair] || is_dropped, "{context}");
            }
        }
    }
    eprintln!(
        "{server}: {fresh_count} of {answer_count} answers were fresh, all correct; {} states",
        oracle.len()
    );
    assert!(
        fresh_count * 100 >= answer_count * 99,
        "only {fresh_count} of {answer_count} answers were fresh"
    );
}

macro_rules! define_server_tests {
    ($($server:ident: $language:expr,)*) => {$(
        #[test]
        fn $server() {
            run_random_edits(&$language, stringify!($server), "auto");
        }
    )*};
}

define_server_tests! {
    pyright: PYTHON,
    ty: PYTHON,
    pyrefly: PYTHON,
    mypy: PYTHON,
    pylsp: PYTHON,
    ruff: PYTHON,
    typescript: TYPESCRIPT,
    tsgo: TYPESCRIPT,
    rust: RUST,
    gopls: GO,
    clangd: C,
}

#[test]
fn ty_with_notify_watcher() {
    run_random_edits(&PYTHON, "ty", "notify");
}

#[test]
fn ty_with_poll_watcher() {
    run_random_edits(&PYTHON, "ty", "poll");
}
