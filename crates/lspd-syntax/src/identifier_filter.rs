//! A compact set of a file's identifiers. It has false positives but no false negatives.

use crate::occurrences::{Language, mask_separators};
use lspd_base::text;
use std::collections::HashMap;

pub struct IdentifierFilter {
    /// Sorted.
    hashes: Box<[u32]>,
    /// A Bloom filter of the byte trigrams of the lowercased identifiers.
    trigrams: Box<[u32]>,
}

impl IdentifierFilter {
    pub fn from_text(language: Option<Language>, content: &str) -> Self {
        let mut words: Vec<_> =
            text::split_words(content).map(|word| (hash_word(word), word)).collect();
        words.sort_unstable();
        words.dedup();
        let mut bits = vec![0; words.len().next_power_of_two()];
        for (_, word) in &words {
            for (index, bit) in hash_trigrams(&word.to_lowercase(), bits.len()) {
                bits[index] |= bit;
            }
        }
        let hashes = words.iter().map(|(hash, _)| *hash).collect();
        Self { hashes: add_separated_words(hashes, language, content), trigrams: bits.into() }
    }

    /// A smaller filter that is quicker to build. Its `may_contain` is always true.
    pub fn without_substrings(language: Option<Language>, content: &str) -> Self {
        let hashes = text::split_words(content).map(hash_word).collect();
        Self { hashes: add_separated_words(hashes, language, content), trigrams: [u32::MAX].into() }
    }

    /// A name such as `valid?` or `first-name` matches if each identifier in it does.
    pub fn build_matcher(name: &str) -> impl Fn(&Self) -> bool {
        let required: Vec<_> = text::split_words(name).map(hash_word).collect();
        move |filter| {
            !name.is_empty()
                && required.iter().all(|hash| filter.hashes.binary_search(hash).is_ok())
        }
    }

    /// For each of `words`, the number of `filters` that may contain it.
    pub fn count_matches<'a>(
        filters: impl Iterator<Item = &'a Self>,
        words: &[&str],
    ) -> Vec<usize> {
        let mut counts: HashMap<_, usize> = words.iter().map(|word| (hash_word(word), 0)).collect();
        for hash in filters.flat_map(|filter| &filter.hashes) {
            counts.entry(*hash).and_modify(|count| *count += 1);
        }
        words.iter().map(|word| counts[&hash_word(word)]).collect()
    }

    /// `substring` must be lowercase.
    pub fn may_contain(&self, substring: &str) -> bool {
        let mut required =
            text::split_words(substring).flat_map(|word| hash_trigrams(word, self.trigrams.len()));
        required.all(|(index, bit)| self.trigrams[index] & bit != 0)
    }
}

/// Adds the words that `find_word_offsets` finds after a sigil or an escape, and sorts `hashes`.
fn add_separated_words(
    mut hashes: Vec<u32>,
    language: Option<Language>,
    content: &str,
) -> Box<[u32]> {
    if let Some(masked) = mask_separators(language, content) {
        hashes.extend(text::split_words(&masked).map(hash_word));
    }
    hashes.sort_unstable();
    hashes.dedup();
    hashes.into()
}

/// FNV-1a, which is quicker than SipHash on short words.
fn hash_word(word: &str) -> u32 {
    word.bytes().fold(0x811C_9DC5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Maps each trigram of `word` to an index below `length` and a bit mask.
fn hash_trigrams(word: &str, length: usize) -> impl Iterator<Item = (usize, u32)> {
    word.as_bytes().windows(3).map(move |trigram| {
        let mixed = u64::from(u32::from_le_bytes([trigram[0], trigram[1], trigram[2], 0]))
            .wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ((mixed >> 32) as usize % length, 1 << (mixed >> 59))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_identifiers_and_substrings() {
        let words =
            IdentifierFilter::from_text(None, "def parseHeader(first-name): return Größe.valid?");
        assert!(
            ["parseHeader", "first-name", "valid?"]
                .iter()
                .all(|name| IdentifierFilter::build_matcher(name)(&words))
        );
        assert!(["parse", ""].iter().all(|name| !IdentifierFilter::build_matcher(name)(&words)));
        assert!(["sehead", "st-na", "größ", "e", ""].iter().all(|name| words.may_contain(name)));
        assert!(!words.may_contain("footer"));
    }
}
