//! A file's text with the outline that its grammar gives.

use super::declarations::Declaration;
use crate::{blocking::run_blocking, request::RequestContext, workspace::Workspaces};
use lspd_base::{Result, text::Text};
use lspd_syntax::{
    occurrences::Language,
    outline::{OutlineNode, SyntaxOutline},
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub struct ParsedFile {
    pub path: PathBuf,
    pub text: Text,
    pub language: Language,
    pub outline: Arc<SyntaxOutline>,
}

/// False if the request names a server, which then also resolves names.
pub fn prefers_syntax(context: &RequestContext) -> bool {
    context.project.routing.requested_servers.is_empty()
}

impl ParsedFile {
    /// Blocking.
    pub fn parse(
        workspaces: &Workspaces,
        path: &Path,
        language: Language,
        text: Text,
    ) -> Arc<Self> {
        let outline = workspaces.syntax.parse_outline(language, &text);
        Arc::new(Self { path: path.to_owned(), text, language, outline })
    }

    /// `None` for a language without a grammar.
    pub async fn load(context: &RequestContext, path: &Path) -> Result<Option<Arc<Self>>> {
        let (workspaces, path) = (context.project.workspaces.clone(), path.to_owned());
        let load = run_blocking(move || {
            let text = Text::read(&path)?;
            let language = Language::detect(&path, text.as_str()).filter(|it| it.has_grammar());
            Ok(language.map(|language| Self::parse(&workspaces, &path, language, text)))
        });
        context.deadline.run("parsing the file", load).await
    }

    pub fn list_nodes(&self) -> impl Iterator<Item = OutlineNode> {
        self.outline.items.iter().map(|item| item.to_node(&self.path, &self.text))
    }

    pub fn list_declarations(self: &Arc<Self>) -> impl Iterator<Item = Declaration> {
        (0..self.outline.items.len()).map(|index| Declaration { file: self.clone(), index })
    }

    /// The declaration whose name touches `offset`. The name in an `impl` declares nothing.
    pub fn find_at(self: &Arc<Self>, offset: usize) -> Option<Declaration> {
        let index = self.outline.items.iter().position(|item| {
            let start = item.name_range.start - usize::from(item.name.starts_with('#'));
            !item.is_group && (start..=item.name_range.end).contains(&offset)
        });
        Some(Declaration { file: self.clone(), index: index? })
    }
}
