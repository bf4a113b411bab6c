//! The examples and links in the docs, and the README's screenshot.

use lspd_test_kit::{Project, assert_generated, get_repo_path};
use std::{fs, path::PathBuf};

fn list_pages() -> Vec<PathBuf> {
    let mut pages =
        vec![get_repo_path("README.md"), get_repo_path("CONTRIBUTING.md"), get_repo_path("docs")];
    while let Some(index) = pages.iter().position(|path| path.is_dir()) {
        let dir = pages.swap_remove(index);
        pages.extend(fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()));
    }
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages
}

fn create_example_project() -> Project {
    let project = Project::with(&[]).with_programs(&["pyright-langserver"]);
    project.run_shell(&format!("cp '{}'/* .", get_repo_path("examples/greeter").display()));
    project.committed()
}

/// A page's `console` blocks run in order, in one copy of the example project.
#[test]
fn console_examples_match_actual_output() {
    let mut example_count = 0;
    for page in list_pages() {
        let (text, project) =
            (fs::read_to_string(&page).unwrap(), std::cell::LazyCell::new(create_example_project));
        for block in
            text.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap())
        {
            for example in block.split("\n$ ").skip(1) {
                let (command, expected) = example.split_once('\n').unwrap_or((example, ""));
                let actual = project.try_run_shell(&format!("exec 2>&1; {command}")).stdout;
                let actual = actual.replace(project.root.to_str().unwrap(), "/home/me/greeter");
                assert_eq!(actual.trim_end(), expected, "`{command}` in {}", page.display());
                example_count += 1;
            }
        }
    }
    assert_ne!(example_count, 0);
}

#[test]
fn links_resolve_to_files_and_headings() {
    let parse_anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
        Some(
            title
                .replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "")
                .replace(' ', "-"),
        )
    };
    for page in list_pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .filter_map(parse_anchor)
                    .any(|it| it == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{link} in {page:?}");
        }
    }
}

#[test]
fn readme_screenshot_matches_actual_output() {
    let project = create_example_project();
    project.replace("app.py", ", loud: bool", "");
    project.replace("app.py", "greeting.upper() if loud else ", "");
    project.replace("cli.py", "  # Wrong on purpose: `loud` is missing.", "");
    project.commit();
    let commands = [
        "lspctl references greet",
        "sed -i 's/name: str/name: str, loud: bool/' app.py",
        "lspctl check --new",
    ];
    let run_in_terminal = |command: &str| {
        project.write("../command", format!("{command} 2>/dev/null"));
        format!(
            "\u{1b}[32m$\u{1b}[0m {command}\n{}",
            project
                .try_run_shell("script --quiet --command 'sh ../command' /dev/null")
                .stdout
                .replace('\r', "")
        )
    };
    let svg =
        anstyle_svg::Term::new().render_svg(commands.map(run_in_terminal).concat().trim_end());
    assert_generated("docs/demo.svg", &svg);
}
