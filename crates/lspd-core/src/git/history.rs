//! The reflog of `HEAD`, and the ancestry of commits.

use super::Repository;
use lspd_base::{Result, hash::stable_hash};

pub struct ReflogEntry {
    /// Identifies the entry while newer ones are added and older ones expire.
    pub key: u64,
    pub commit: String,
    pub parents: Vec<String>,
    /// Such as `commit (amend): SUBJECT` or `pull: Fast-forward`.
    pub message: String,
}

impl Repository {
    /// The newest entries first. `HEAD` must name a commit.
    pub async fn read_reflog(&self, max_count: usize) -> Result<Vec<ReflogEntry>> {
        let args = [
            "log",
            "--walk-reflogs",
            // Verifying a signature runs a program that the repository's config may name.
            "--no-show-signature",
            "--date=unix",
            "--format=%H%x00%P%x00%gs%x00%gd",
            &format!("--max-count={max_count}"),
            "HEAD",
            "--",
        ];
        let output = self.run_git(&args, &[]).await?;
        let parse_entry = |line: &str| {
            let mut fields = line.split('\0');
            Some(ReflogEntry {
                key: stable_hash(&line),
                commit: fields.next()?.to_owned(),
                parents: fields.next()?.split_whitespace().map(str::to_owned).collect(),
                message: fields.next()?.to_owned(),
            })
        };
        Ok(String::from_utf8_lossy(&output).lines().filter_map(parse_entry).collect())
    }

    /// Whether any of `commits` is `tip` or one of its ancestors. All are commit ids.
    pub async fn is_any_reachable(&self, commits: &[&str], tip: &str) -> Result<bool> {
        let input = format!("{}\n^{tip}\n", commits.join("\n"));
        let output = self.run_git(&["rev-list", "--stdin"], input.as_bytes()).await?;
        let unreachable = String::from_utf8_lossy(&output);
        Ok(commits.iter().any(|commit| !unreachable.contains(commit)))
    }
}
