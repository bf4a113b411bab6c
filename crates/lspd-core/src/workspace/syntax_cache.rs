//! Parsed files, by content hash.

use crate::storage::Cache;
use lspd_base::{hash::stable_hash, text::Text};
use lspd_syntax::{
    occurrences::{FileSyntax, Language},
    outline::SyntaxOutline,
    usage::FileUsage,
};
use std::sync::Arc;

const MAX_BYTES: usize = 32 << 20;

type ContentCache<T> = Cache<(Language, u64), Arc<T>, MAX_BYTES>;

/// Every method that takes a text blocks.
#[derive(Default)]
pub struct SyntaxCache {
    occurrences: ContentCache<FileSyntax>,
    outlines: ContentCache<SyntaxOutline>,
    usages: ContentCache<FileUsage>,
}

impl SyntaxCache {
    pub fn parse(&self, language: Language, text: &Text) -> Arc<FileSyntax> {
        get_or_parse(
            &self.occurrences,
            language,
            text,
            FileSyntax::parse,
            FileSyntax::get_size_bytes,
        )
    }

    pub fn parse_outline(&self, language: Language, text: &Text) -> Arc<SyntaxOutline> {
        get_or_parse(
            &self.outlines,
            language,
            text,
            SyntaxOutline::parse,
            SyntaxOutline::get_size_bytes,
        )
    }

    pub fn parse_usage(&self, language: Language, text: &Text) -> Arc<FileUsage> {
        get_or_parse(&self.usages, language, text, FileUsage::parse, FileUsage::get_size_bytes)
    }

    pub fn clear(&self) {
        self.occurrences.clear();
        self.outlines.clear();
        self.usages.clear();
    }
}

fn get_or_parse<T>(
    cache: &ContentCache<T>,
    language: Language,
    text: &Text,
    parse: fn(Language, &str) -> T,
    get_size_bytes: fn(&T) -> usize,
) -> Arc<T> {
    let key = (language, stable_hash(&text.as_str()));
    cache.get(&key).unwrap_or_else(|| {
        let parsed = Arc::new(parse(language, text.as_str()));
        cache.insert_weighted(key, parsed.clone(), get_size_bytes(&parsed));
        parsed
    })
}
