//! `hover`, as plain text.

use super::{Operation, locations::DEFINITION};
use crate::{
    lsp::protocol,
    operations::OperationContext,
    symbols::position_request::{PositionContext, RequiredCapability, request_at_target},
};
use gen_lsp_types as lsp;
use lspd_api::{Answer, Hover, HoverText};
use lspd_base::Result;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use std::sync::Arc;

const HOVER: RequiredCapability = RequiredCapability {
    description: "hover",
    capability_key: "hoverProvider",
    method: "textDocument/hover",
    ..DEFINITION
};

impl Operation for Hover {
    async fn run(self, operation: OperationContext) -> Result<Answer<HoverText>> {
        let context = operation.begin_request(&self.options).await?;
        context.build_answer(request_at_target(&context, &self.target, &HOVER, request_hover).await)
    }
}

async fn request_hover(position: Arc<PositionContext>) -> Result<Vec<HoverText>> {
    let response =
        position.guard.request_cached::<protocol::Hover>(&position.build_params().await?).await?;
    let text = response
        .and_then(|hover| hover.contents)
        .map(to_plain_text)
        .unwrap_or_default()
        .replace('\u{a0}', " ");
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let span = position
        .text
        .to_source_span(&position.file, &position.text.get_word_range(position.offset));
    Ok((!lines.is_empty())
        .then(|| HoverText { span, contents: lines.join("\n") })
        .into_iter()
        .collect())
}

#[expect(deprecated, reason = "servers still send `MarkedString`")]
fn to_plain_text(contents: lsp::Contents) -> String {
    match contents {
        lsp::Contents::MarkedStringList(parts) => Vec::from_iter(
            parts.into_iter().map(|part| to_plain_text(lsp::Contents::MarkedString(part))),
        )
        .join("\n"),
        lsp::Contents::MarkedString(lsp::MarkedString::String(markdown)) => strip_markup(&markdown),
        lsp::Contents::MarkedString(lsp::MarkedString::MarkedStringWithLanguage(code)) => {
            code.value
        }
        lsp::Contents::MarkupContent(markup) if markup.kind == lsp::MarkupKind::Markdown => {
            strip_markup(&markup.value)
        }
        lsp::Contents::MarkupContent(markup) => markup.value,
    }
}

fn strip_markup(markdown: &str) -> String {
    let mut text = String::new();
    for event in Parser::new(markdown) {
        match event {
            Event::Text(part) | Event::Code(part) | Event::Html(part) | Event::InlineHtml(part) => {
                text += &part
            }
            Event::Start(Tag::Item) => text += "- ",
            Event::SoftBreak | Event::HardBreak => text += "\n",
            Event::End(
                TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item | TagEnd::CodeBlock,
            ) => text += "\n",
            _ => {}
        }
    }
    text
}
