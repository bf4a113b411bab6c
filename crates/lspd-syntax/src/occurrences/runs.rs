//! The classification of a text, run-length encoded.

use super::{Occurrence, Role};
use lspd_base::text;
use std::ops::Range;

/// Each run lasts until the next one starts. Text before the first run is [`Role::Unknown`].
#[derive(Debug, Default)]
pub(super) struct Runs(Vec<(u32, Occurrence)>);

impl Runs {
    /// Starts a run at `start`, and drops the previous run if it contains no word.
    pub fn push(&mut self, source: &str, start: usize, occurrence: Occurrence) {
        while let Some(&(previous_start, _)) = self.0.last()
            && !has_word_char(source, previous_start as usize..start)
        {
            self.0.pop();
        }
        if self.0.last().is_none_or(|(_, previous)| *previous != occurrence) {
            self.0.push((start as u32, occurrence));
        }
    }

    /// Classifies each word in `range` by the tokens next to it.
    pub fn push_tokens(&mut self, source: &str, range: Range<usize>) {
        for word in text::split_words(source.get(range).unwrap_or_default()) {
            let start = word.as_ptr().addr() - source.as_ptr().addr();
            let before = source[..start].trim_end_matches([' ', '\t']);
            let after = &source[start + word.len()..];
            let role = match before.as_bytes() {
                [.., b'.', b'.'] => Role::Unknown,
                [.., b'.'] => Role::Member,
                [.., b':', b':'] => Role::Path,
                // With a space, `->` is more likely to precede a return type.
                _ if source[..start].ends_with("->") => Role::Member,
                _ => Role::Unknown,
            };
            let is_call = ["(", "!(", "![", "!{", "! {"].iter().any(|open| after.starts_with(open));
            self.push(source, start, Occurrence { is_call, ..role.into() });
        }
    }

    pub fn get_occurrence(&self, offset: usize) -> Occurrence {
        let count = self.0.partition_point(|(start, _)| *start as usize <= offset);
        self.0[..count].last().map_or(Role::Unknown.into(), |(_, occurrence)| *occurrence)
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, Occurrence)> {
        self.0.iter().map(|(start, occurrence)| (*start as usize, *occurrence))
    }

    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    pub fn get_size_bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

fn has_word_char(source: &str, range: Range<usize>) -> bool {
    !range.is_empty() && source.get(range).is_none_or(|run| run.contains(text::is_word_char))
}
