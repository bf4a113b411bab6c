//! Random mutations of projects that are generated from constructs.

use super::{
    constructs::{Construct, ProjectTemplate, parse_constructs},
    history::{Change, History, assert_histories_match_batch_checker},
    languages::{GO, Language, PYTHON, RUST, TYPESCRIPT},
};
use fastrand::Rng;

const MAX_CONSTRUCTS_PER_PROJECT: usize = 10;
const MAX_CHANGES_PER_HISTORY: usize = 50;

/// The projects use each construct once before any is repeated, and even a short run uses all.
fn assert_generated_projects_match(language: &'static Language, default_change_count: usize) {
    let mut constructs = parse_constructs(language).split_off(1);
    constructs.retain(|construct| !construct.is_sink());
    let project_count = constructs.len().div_ceil(MAX_CONSTRUCTS_PER_PROJECT);
    let mut groups: Vec<Vec<Construct>> = Vec::new();
    assert_histories_match_batch_checker(language.sample, default_change_count, |rng, total| {
        if groups.is_empty() {
            rng.shuffle(&mut constructs);
            let group_size = constructs.len().div_ceil(project_count);
            groups = constructs.chunks(group_size).map(<[_]>::to_vec).collect();
        }
        let template = ProjectTemplate::generate(language, &groups.pop().unwrap(), rng);
        let change_count = total.div_ceil(project_count).min(MAX_CHANGES_PER_HISTORY);
        generate_history(&template, change_count, language.max_mutation_count, rng)
    });
}

/// Most changes are committed or reverted soon: one uncommitted change that makes lspd check every
/// file would hide the faults of its impact analysis on all the others.
fn generate_history(
    template: &ProjectTemplate,
    change_count: usize,
    max_mutation_count: usize,
    rng: &mut Rng,
) -> History {
    let mut selection = vec![0; template.choices.len()];
    let (initial_files, mut committed_selection) = (template.render(&selection), selection.clone());
    let (mut pending_choices, mut changes) = (Vec::new(), Vec::new());
    while changes.len() < change_count {
        let mut description = String::new();
        if selection != committed_selection && rng.usize(..4) != 0 {
            selection.clone_from(&committed_selection);
            description += "revert to the last commit; ";
        }
        if pending_choices.is_empty() {
            pending_choices.extend(0..selection.len());
            rng.shuffle(&mut pending_choices);
        }
        let mutated: Vec<_> = (0..selection.len()).filter(|index| selection[*index] != 0).collect();
        let is_restoring = mutated.len() >= max_mutation_count;
        let index = if is_restoring { rng.choice(mutated) } else { pending_choices.pop() }.unwrap();
        let (alternatives, old) = (&template.choices[index].alternatives, selection[index]);
        let new = match is_restoring {
            true => 0,
            false => (old + rng.usize(1..alternatives.len())) % alternatives.len(),
        };
        selection[index] = new;
        description += &format!(
            "{}: {:?} -> {:?}",
            template.choices[index].description, alternatives[old], alternatives[new]
        );
        let is_committed = is_restoring || rng.usize(..4) == 0;
        if is_committed {
            committed_selection.clone_from(&selection);
        }
        changes.push(Change { description, files: template.render(&selection), is_committed });
    }
    History { initial_files, changes }
}

#[test]
fn python_matches_batch_checker() {
    assert_generated_projects_match(&PYTHON, 100);
}

#[test]
fn typescript_matches_batch_checker() {
    assert_generated_projects_match(&TYPESCRIPT, 100);
}

#[test]
fn go_matches_batch_checker() {
    assert_generated_projects_match(&GO, 40);
}

#[test]
fn rust_matches_batch_checker() {
    assert_generated_projects_match(&RUST, 20);
}
