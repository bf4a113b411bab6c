//! The commits that a session's errors are compared with. They follow `HEAD` through a checkout,
//! pull, merge or rebase, but never include a commit that was made in the checkout since the
//! session began. The reflog tells the two apart.

use crate::git::{ReflogEntry, Repository};
use lspd_base::{
    Result,
    fs::{FileFingerprint, fingerprint::Timestamp},
    git::{read_linked_git_dir, read_pointer_file},
};
use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    path::Path,
};

const MAX_REFLOG_ENTRIES: usize = 1000;
/// Each costs one comparison per check.
const MAX_BASE_COMMITS: usize = 3;

/// The commits that a session has made in any worktree of one repository, with their predecessors.
pub type SessionCommits = BTreeMap<String, Vec<String>>;

#[derive(Clone, Default, PartialEq)]
pub struct BaseCommits {
    /// It contains none of the session's commits. `None` if there is no such commit.
    pub primary: Option<String>,
    /// Other commits that `HEAD` has merged. Their errors are not the session's either.
    pub upstreams: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum CommitOrigin {
    Authored,
    Amended,
    Rebased,
    /// Rebased, with the edits that were made while the rebase was stopped.
    Continued,
    Merged,
}

/// `None` if the entry only moved `HEAD` to an existing commit.
fn classify_entry(message: &str) -> Option<CommitOrigin> {
    let (action, detail) = message.split_once(": ").unwrap_or((message, ""));
    let rebase_steps = ["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(merge)"];
    match action.split(' ').next()? {
        "commit" if action.ends_with("(amend)") => Some(CommitOrigin::Amended),
        "commit" | "revert" | "cherry-pick" | "am" => Some(CommitOrigin::Authored),
        _ if detail.starts_with("Merge made by") => Some(CommitOrigin::Merged),
        _ if action.ends_with("(continue)") => Some(CommitOrigin::Continued),
        _ if rebase_steps.iter().any(|step| action.ends_with(step)) => Some(CommitOrigin::Rebased),
        _ => None,
    }
}

/// The commit that an unfinished or squashed merge has brought into `checkout`.
pub fn read_merge_head(checkout: &Path) -> Option<String> {
    let git_directory = read_linked_git_dir(checkout).unwrap_or(checkout.join(".git"));
    let read_file = |name| read_pointer_file(&git_directory.join(name), "");
    let text = read_file("MERGE_HEAD").or_else(|| read_file("SQUASH_MSG"))?;
    let mut ids = text.to_str()?.lines().map(|line| line.trim_start_matches("commit "));
    ids.find(|id| id.len() >= 40 && id.bytes().all(|it| it.is_ascii_hexdigit())).map(str::to_owned)
}

/// The reflog entry from which [`find_base_commits`] counts: the newest, or the oldest in a
/// worktree that was added after `session_start`.
pub async fn read_start_entry(
    repository: &Repository,
    session_start: Option<Timestamp>,
) -> Result<Option<ReflogEntry>> {
    let marker = read_linked_git_dir(&repository.checkout).map(|it| it.join("commondir"));
    let added_at = marker.and_then(|file| FileFingerprint::of(&file)).map(|it| it.modified);
    let is_new = added_at.zip(session_start).is_some_and(|(added_at, start)| added_at > start);
    Ok(repository.read_reflog(if is_new { MAX_REFLOG_ENTRIES } else { 1 }).await?.pop())
}

/// `start_position` is the reflog position at which the session began. A record without one began
/// at its base commit. Returns `current` if the reflog does not explain `head`.
pub async fn find_base_commits(
    repository: &Repository,
    head: &str,
    start_position: &mut Option<u64>,
    session_commits: &mut SessionCommits,
    current: BaseCommits,
) -> Result<BaseCommits> {
    let reflog = repository.read_reflog(MAX_REFLOG_ENTRIES).await?;
    if reflog.first().is_none_or(|entry| entry.commit != head) {
        return Ok(current);
    }
    let is_start = |entry: &ReflogEntry| match *start_position {
        Some(key) => entry.key == key,
        None => current.primary.as_ref() == Some(&entry.commit),
    };
    let entry_count = match reflog.iter().position(is_start) {
        Some(index) => {
            *start_position = Some(reflog[index].key);
            index
        }
        None if current.primary.is_none() => reflog.len(),
        None => return Ok(current),
    };
    // The commits that were created in this checkout, each with its predecessors.
    let (mut created, mut authored) = (HashMap::new(), Vec::new());
    let entries =
        Vec::from_iter(reflog[..entry_count].iter().enumerate().filter_map(|(index, entry)| {
            let origin = classify_entry(&entry.message)?;
            Some((&entry.commit, origin, list_predecessors(&reflog[index..], origin)))
        }));
    let mut others = session_commits.clone();
    for (commit, origin, predecessors) in &entries {
        created.insert(commit.as_str(), (*origin, &predecessors[..]));
        if !matches!(origin, CommitOrigin::Rebased | CommitOrigin::Merged) {
            authored.push(commit.as_str());
            others.remove(*commit);
            session_commits.insert((*commit).clone(), predecessors.clone());
        }
    }
    let other_ids = Vec::from_iter(others.keys().map(String::as_str));
    if !others.is_empty() && repository.is_any_reachable(&other_ids, head).await? {
        created
            .extend(others.iter().map(|(id, it)| (id.as_str(), (CommitOrigin::Authored, &it[..]))));
        authored.extend(other_ids);
    }
    if authored.is_empty() {
        return Ok(BaseCommits { primary: Some(head.to_owned()), upstreams: Vec::new() });
    }

    let (boundary, has_rebased) = find_boundary(&created, &[head]);
    let (mut foreign, mut mixed) = (Vec::new(), Vec::new());
    for commit in boundary.into_iter().take(2 * MAX_BASE_COMMITS) {
        match repository.is_any_reachable(&authored, commit).await? {
            true => mixed.push(commit),
            false => foreign.push(commit),
        }
    }
    // A rebase also rewrites the branch's earlier commits, and a pull can bring back the session's
    // pushed commits. In both cases the commits that it started from are needed too.
    if has_rebased || !mixed.is_empty() {
        for commit in find_boundary(&created, &authored).0.into_iter().take(MAX_BASE_COMMITS) {
            if !foreign.contains(&commit) && !repository.is_any_reachable(&authored, commit).await?
            {
                foreign.push(commit);
            }
        }
    }
    let mut independent = Vec::new();
    'commits: for commit in &foreign {
        for other in foreign.iter().filter(|other| *other != commit) {
            if repository.is_any_reachable(&[commit], other).await? {
                continue 'commits;
            }
        }
        independent.push(*commit);
    }
    let mut independent = independent.into_iter();
    let Some(primary) = independent.next() else { return Ok(BaseCommits::default()) };
    let upstreams = mixed.into_iter().chain(independent).take(MAX_BASE_COMMITS - 1);
    Ok(BaseCommits {
        primary: Some(primary.to_owned()),
        upstreams: upstreams.map(str::to_owned).collect(),
    })
}

/// The commits whose errors the first entry of `reflog` has taken over.
fn list_predecessors(reflog: &[ReflogEntry], origin: CommitOrigin) -> Vec<String> {
    let get_commit = |index: usize| reflog.get(index).map(|entry| entry.commit.clone());
    let mut predecessors = reflog[0].parents.clone();
    match origin {
        CommitOrigin::Amended => predecessors = get_commit(1).map_or(predecessors, |it| vec![it]),
        CommitOrigin::Continued => {
            let start_index = reflog.iter().position(|entry| entry.message.contains("(start): "));
            predecessors.extend(start_index.and_then(|index| get_commit(index + 1)));
        }
        _ => {}
    }
    predecessors
}

/// The nearest ancestors of `tips` that are not in `created`, and whether a rebased commit leads to
/// any of them.
fn find_boundary<'a>(
    created: &HashMap<&'a str, (CommitOrigin, &'a [String])>,
    tips: &[&'a str],
) -> (Vec<&'a str>, bool) {
    let (mut queue, mut visited) = (VecDeque::from_iter(tips.iter().copied()), Vec::new());
    let (mut boundary, mut has_rebased) = (Vec::new(), false);
    while let Some(commit) = queue.pop_front() {
        if visited.contains(&commit) {
            continue;
        }
        visited.push(commit);
        match created.get(commit) {
            Some((origin, predecessors)) => {
                has_rebased |= *origin == CommitOrigin::Rebased;
                queue.extend(predecessors.iter().map(String::as_str));
            }
            None => boundary.push(commit),
        }
    }
    (boundary, has_rebased)
}
