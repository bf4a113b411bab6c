//! What a comment before a declaration belongs to.

#[derive(Clone, Copy)]
pub(crate) struct CommentRules {
    /// A comment with one of these prefixes documents the module, or applies to the whole file.
    pub file_prefixes: &'static [&'static str],
    /// As `file_prefixes`, at any offset in the comment.
    pub file_markers: &'static [&'static str],
    /// A comment with one of these prefixes is an attribute of the next declaration.
    pub directive_prefixes: &'static [&'static str],
    /// A comment with one of these prefixes documents the next declaration across blank lines.
    pub doc_prefixes: &'static [&'static str],
}

impl CommentRules {
    pub const EMPTY: Self =
        Self { file_prefixes: &[], file_markers: &[], directive_prefixes: &[], doc_prefixes: &[] };

    pub fn applies_to_file(&self, comment: &str) -> bool {
        has_prefix(comment, self.file_prefixes)
            || self.file_markers.iter().any(|marker| comment.contains(marker))
    }

    /// Whether `comment` changes the compiled program, as `//go:embed` does.
    pub fn is_directive(&self, comment: &str) -> bool {
        has_prefix(comment, self.directive_prefixes) && !self.applies_to_file(comment)
    }

    pub fn is_doc_comment(&self, comment: &str) -> bool {
        has_prefix(comment, self.doc_prefixes)
    }
}

fn has_prefix(comment: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| comment.starts_with(prefix))
}
