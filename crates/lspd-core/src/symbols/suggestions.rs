//! Suggests similar names for one that is not found.

use crate::{blocking::run_blocking, request::RequestContext};
use lspd_base::{
    Result,
    text::{self, Text},
};
use lspd_syntax::outline::OutlineNode;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

/// The number of files that are outlined to suggest names similar to an unknown one.
const MAX_SUGGESTION_FILES: usize = 12;

/// The error for an unknown `name`, with the most similar of `candidates`. `scope` says where it
/// was searched for.
pub fn build_not_found_error<'a>(
    name: &str,
    scope: &str,
    candidates: impl Iterator<Item = &'a OutlineNode>,
) -> lspd_base::Error {
    let last_segment = name.rsplit('.').next().unwrap_or(name).to_lowercase();
    let compute_similarity = |node: &OutlineNode| {
        let qualified = strsim::jaro_winkler(
            &name.to_lowercase(),
            &node.symbol.get_qualified_name().to_lowercase(),
        );
        strsim::jaro_winkler(&last_segment, &node.symbol.name.to_lowercase()) + qualified / 100.0
    };
    let mut suggestions: Vec<_> = candidates
        .filter(|node| !node.is_local && !node.is_group)
        .map(|node| (compute_similarity(node), node.symbol.get_qualified_name()))
        .collect();
    suggestions.retain(|(similarity, _)| *similarity > 0.75);
    suggestions.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    suggestions.dedup();
    let suggestions: Vec<_> = suggestions.into_iter().take(5).map(|(_, name)| name).collect();
    let hint = if suggestions.is_empty() {
        String::new()
    } else {
        format!("; similar names: {}", suggestions.join(", "))
    };
    lspd_base::Error::SymbolNotFound(format!("`{name}` was not found {scope}{hint}"))
}

/// The files whose identifiers are most similar to the last segment of `name`, best first.
pub async fn find_similar_files(
    context: &RequestContext,
    directory: &Path,
    name: &str,
) -> Result<Vec<PathBuf>> {
    let files: Vec<_> = context
        .project
        .with_identifier_index(directory, |index| index.list_files().cloned().collect())
        .await?;
    let query = name.rsplit('.').next().unwrap_or(name).to_lowercase();
    let best_files = run_blocking(move || {
        let mut similarities: HashMap<String, u32> = HashMap::new();
        let mut scored_files = Vec::new();
        for file in files {
            let Ok(text) = Text::read(&file) else { continue };
            let mut best_score = (0, 0);
            for line in text.as_str().lines() {
                for word in
                    text::split_words(line).filter(|word| word.len().abs_diff(query.len()) < 6)
                {
                    let similarity = match similarities.get(word) {
                        Some(similarity) => *similarity,
                        None => *similarities.entry(word.into()).or_insert(
                            (strsim::jaro_winkler(&query, &word.to_lowercase()) * 100.0) as u32,
                        ),
                    };
                    // A declaration tends to be near the start of its line, and not in an import.
                    let position_score = if line.contains("import") {
                        0
                    } else {
                        1000_usize.saturating_sub(word.as_ptr() as usize - line.as_ptr() as usize)
                    };
                    best_score = best_score.max((similarity, position_score));
                }
            }
            scored_files.push((std::cmp::Reverse(best_score), file));
        }
        scored_files.sort();
        scored_files.into_iter().take(MAX_SUGGESTION_FILES).map(|(_, file)| file).collect()
    });
    Ok(best_files.await)
}
