//! The order in which `check --new` checks the affected files, and the groups that it compares with
//! the base.

use super::{CheckPlan, batch::ServerBatch};
use crate::diagnostics::{baseline::BaselineComparer, impact::PROJECT_RANK};
use std::{
    iter::{once, successors},
    path::{Path, PathBuf},
};

/// The files that are checked along with the edited ones. Each later group is four times as large,
/// because each can cost the server a switch to the base and back.
pub const FIRST_GROUP_SIZE: usize = 8;
/// After an edit of a declaration, the first group has only this much of other files, or one file, so
/// that a broken caller is reported soon.
const FIRST_GROUP_BYTES: u64 = 16 << 10;
/// Bounds the work that a timeout discards.
pub const MAX_GROUP_SIZE: usize = 256;

/// The affected files in order, and the size of their first group. `is_first` says that none
/// has been checked.
pub fn select_files(
    plan: &CheckPlan,
    all: &ServerBatch,
    comparer: &BaselineComparer,
    is_first: bool,
) -> (ServerBatch, usize) {
    let (affected, spec) = (&comparer.reach.affected, &all.launch.spec);
    let diff = &comparer.changes.diff;
    let has_structural_change = |config: &Path| {
        diff.added.iter().chain(&diff.deleted).any(|path| {
            path.starts_with(config.with_file_name("")) && spec.get_language(path).is_some()
        })
    };
    let get_rank = |file: &PathBuf| match affected.get_rank(file) {
        _ if plan.explicit_files.contains(file) => Some(0),
        _ if spec.is_checked_project_file(file) && comparer.changes.is_edited(file) => Some(0),
        // A subproject's config can list its files.
        None if spec.is_checked_project_file(file)
            && !spec.subprojects.is_empty()
            && has_structural_change(file) =>
        {
            Some(PROJECT_RANK)
        }
        rank => rank,
    };
    let included = all.files.iter().filter_map(|file| Some((get_rank(file)?, file)));
    // A file whose diagnostics the config suppresses can have no new ones. If it is edited,
    // the answer says so.
    let can_have_diagnostics = |file: &&PathBuf| {
        !all.launch.file_filter.suppresses(file) || comparer.changes.is_edited(file)
    };
    let omitted = all
        .omitted
        .keys()
        .filter(can_have_diagnostics)
        .filter_map(|file| Some((get_rank(file)?, file)));
    let mut ranked: Vec<_> =
        included.chain(omitted.filter(|(rank, _)| *rank != PROJECT_RANK)).collect();
    ranked.sort();
    // Among equally likely files, the smallest give the first errors soonest.
    let likeliest_count =
        ranked.partition_point(|(rank, _)| *rank != PROJECT_RANK).min(MAX_GROUP_SIZE);
    let get_size = |file: &Path| file.metadata().map_or(0, |it| it.len());
    ranked[..likeliest_count].sort_by_cached_key(|(rank, file)| (*rank, get_size(file)));
    let mut batch = all.with_files(ranked.iter().map(|(_, it)| (*it).clone()).collect());
    batch.omitted = ranked
        .iter()
        .filter_map(|(_, it)| Some(((*it).clone(), all.omitted.get(*it)?.clone())))
        .collect();
    let specific = ranked.iter().filter(|(rank, _)| *rank != PROJECT_RANK);
    batch.affected_files = specific.map(|(_, file)| (*file).clone()).collect();
    // A diagnostic can move between edited files, so they are compared together.
    let edited_count = ranked.partition_point(|(rank, _)| *rank == 0);
    let mut total_size = 0;
    let small = ranked[edited_count..].iter().take(FIRST_GROUP_SIZE).take_while(|(_, file)| {
        total_size += get_size(file);
        total_size <= FIRST_GROUP_BYTES
    });
    let group_size = match is_first && !affected.edited_names.is_empty() {
        _ if spec.checks_only_disk() => ranked.len(),
        true => edited_count + small.count().max(1),
        false => edited_count + FIRST_GROUP_SIZE,
    };
    (batch, group_size)
}

pub fn split_into_groups(
    mut files: &[PathBuf],
    first_size: usize,
) -> impl Iterator<Item = &[PathBuf]> {
    let later_sizes =
        successors(Some(4 * FIRST_GROUP_SIZE), |size| Some((4 * size).min(MAX_GROUP_SIZE)));
    once(first_size).chain(later_sizes).map_while(move |size| {
        files.split_off(..size.min(files.len())).filter(|group| !group.is_empty())
    })
}
