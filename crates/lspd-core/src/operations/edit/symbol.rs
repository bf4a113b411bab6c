//! `replace`, `insert` and `delete`: edits of whole declarations, computed from syntax.

use super::{apply::preview_or_write, workspace_edit::ProposedEdit};
use crate::{
    blocking::run_blocking,
    edit::{ChangeSetBuilder, ProjectBoundary},
    operations::{Operation, OperationContext, references::find_references},
    request::RequestContext,
    symbols::{
        Declaration, ParsedFile, TargetPosition,
        position_request::locate_target,
        select_definitions,
        verified::{report_text_matches, report_unresolved},
    },
};
use lspd_api::{Delete, EditAnswer, Insert, Location, Replace, SymbolKind, UnresolvedPolicy};
use lspd_base::{Error, Result, format::pluralize, paths::is_shared_directory};
use lspd_config::catalog::Feature;
use lspd_syntax::{
    symbol_edit::{SymbolEdit, SymbolEditor},
    with_shared_parse,
};
use std::collections::BTreeSet;

impl Operation for Replace {
    async fn run(self, operation: OperationContext) -> Result<EditAnswer> {
        let context = &operation.begin_request(&self.options).await?;
        ensure_not_blank(&self.text)?;
        let compute_edit = async {
            let declarations = find_declarations(context, &self.target).await?;
            let declaration = match &select_definitions(&declarations)[..] {
                [declaration] => (*declaration).clone(),
                several => {
                    let symbols = several.iter().map(|it| it.to_symbol());
                    return Err(Error::from_candidates(&self.target, symbols));
                }
            };
            let replaced = declaration.clone();
            let edit =
                move |editor: SymbolEditor| editor.replace_symbol(replaced.get_item(), &self.text);
            let edit = build_edit(context, &declaration, edit).await?;
            if declarations.len() > 1 {
                let (count, name) = (
                    pluralize(declarations.len() - 1, "other declaration"),
                    &declaration.get_item().name,
                );
                context.coverage.add_note(format!("kept {count} of `{name}`, such as an overload"));
            }
            Ok(edit)
        };
        preview_or_write(&operation.engine, context, self.write, compute_edit).await
    }
}

impl Operation for Insert {
    async fn run(self, operation: OperationContext) -> Result<EditAnswer> {
        let context = &operation.begin_request(&self.options).await?;
        ensure_not_blank(&self.text)?;
        if self.before == self.after {
            return Err(Error::Input("exactly one of `before` and `after` must be set".into()));
        }
        let compute_edit = async {
            let mut declarations = find_declarations(context, &self.target).await?;
            let anchor =
                declarations.swap_remove(if self.before { 0 } else { declarations.len() - 1 });
            let sibling = anchor.clone();
            let edit = move |editor: SymbolEditor| {
                editor.insert_symbol(sibling.get_item(), &self.text, self.before)
            };
            build_edit(context, &anchor, edit).await
        };
        preview_or_write(&operation.engine, context, self.write, compute_edit).await
    }
}

impl Operation for Delete {
    async fn run(self, operation: OperationContext) -> Result<EditAnswer> {
        let context = &operation.begin_request(&self.options).await?;
        if self.unresolved == Some(UnresolvedPolicy::Include) {
            return Err(Error::Input("`delete` accepts only `skip` for --unresolved".into()));
        }
        let compute_edit = async {
            let declarations = find_declarations(context, &self.target).await?;
            let deleted = declarations.clone();
            let edit = move |editor: SymbolEditor| {
                editor.delete_symbols(&Vec::from_iter(deleted.iter().map(Declaration::get_item)))
            };
            let edit = build_edit(context, &declarations[0], edit).await?;
            ensure_unreferenced(context, &declarations, self.unresolved.is_some()).await?;
            Ok(edit)
        };
        preview_or_write(&operation.engine, context, self.write, compute_edit).await
    }
}

fn ensure_not_blank(text: &str) -> Result<()> {
    match text.trim().is_empty() {
        true => Err(Error::Input("the new text is empty".into())),
        false => Ok(()),
    }
}

/// The declarations of the target's symbol. They are in one file, and there is at least one.
async fn find_declarations(context: &RequestContext, target: &str) -> Result<Vec<Declaration>> {
    let located = locate_target(context, target).await?;
    let declarations = located.find_declarations(context).await?;
    if !declarations.is_empty() {
        return Ok(declarations);
    }
    let path = context.paths.display_path(&located.file);
    Err(Error::Input(match ParsedFile::load(context, &located.file).await? {
        Some(_) => format!("`{target}` is not a declaration in the outline of {path}"),
        None => format!("refused: lspd has no grammar for {path}, so it cannot check the edit"),
    }))
}

/// Runs `compute` on the file of `declaration`, off the async thread.
async fn build_edit(
    context: &RequestContext,
    declaration: &Declaration,
    compute: impl FnOnce(SymbolEditor) -> std::result::Result<SymbolEdit, String> + Send + 'static,
) -> Result<ProposedEdit> {
    let (file, item) = (declaration.file.clone(), declaration.get_item());
    let route = context.project.route_file(&file.path).await?;
    let provider =
        route.get_providers(Feature::Navigation, &[]).next().or(route.candidates.first());
    let root = provider.map_or(context.project.get_root(), |it| &it.root.project).to_owned();
    let (spec, project) = (provider.map(|it| it.spec.clone()), root.clone());
    let mut builder = ChangeSetBuilder::new(ProjectBoundary {
        includes_subdirectories: !is_shared_directory(&root),
        root,
        is_dependency: Box::new(move |path| {
            let relative = path.strip_prefix(&project).unwrap_or(path);
            spec.as_ref().is_some_and(|spec| spec.is_dependency(relative))
        }),
    });
    let (change_set, edit) = run_blocking(move || {
        let (language, text, outline) = (file.language, file.text.as_str(), &*file.outline);
        let editor = SymbolEditor { language, text, outline };
        let mut edit = with_shared_parse(|| compute(editor))
            .map_err(|reason| Error::Input(format!("refused: {reason}")))?;
        let replacements = std::mem::take(&mut edit.replacements);
        builder.replace_ranges(&file.path, Some(&file.text), |_| replacements)?;
        Ok::<_, Error>((builder.build()?, edit))
    })
    .await?;
    context.coverage.record_syntax();
    if !edit.kept_parts.is_empty() {
        let parts = edit.kept_parts.join(" and ");
        context
            .coverage
            .add_note(format!("kept the {parts} of `{}`, which the new text omits", item.name));
    }
    // A constructor or an operator is used through the name of its type.
    let is_implicit = item.kind == SymbolKind::Constructor || item.name.starts_with("__");
    let type_name =
        item.container.as_deref().filter(|_| is_implicit).and_then(|it| it.rsplit('.').next());
    let mut names = BTreeSet::from_iter(edit.declared_names);
    names.extend(type_name.into_iter().chain([&*item.name]).map(str::to_owned));
    let launch = provider.and_then(|candidate| candidate.launch.clone().ok());
    Ok(ProposedEdit { change_set, launch, affected_names: Some(names) })
}

/// Fails if a reference is outside `declarations`. An unresolved occurrence blocks only a write.
async fn ensure_unreferenced(
    context: &RequestContext,
    declarations: &[Declaration],
    skips_unresolved: bool,
) -> Result<()> {
    let symbols = Vec::from_iter(declarations.iter().map(Declaration::to_symbol));
    let is_deleted = |span: &lspd_api::SourceSpan| {
        symbols.iter().any(|symbol| {
            symbol.span.path == span.path
                && (symbol.start_line..=symbol.span.end_line).contains(&span.line)
        })
    };
    let symbol = select_definitions(declarations)[0].to_symbol();
    let (name, target) =
        (symbol.name.clone(), (symbol.span.path.clone(), TargetPosition::Symbol(symbol)));
    let Some((mut references, mut verified)) =
        context.coverage.record_error(find_references(context, &target).await)?
    else {
        return Ok(());
    };
    references.retain(|reference| !is_deleted(&reference.span));
    if !references.is_empty() {
        let lines = references.iter().take(context.limit).map(|Location { span, .. }| {
            let path = context.paths.display_path(&span.path);
            format!("\n{path}:{}:{}: {:.160}", span.line, span.column, span.text.trim())
        });
        let (count, lines) = (pluralize(references.len(), "reference"), String::from_iter(lines));
        return Err(Error::Input(format!("refused: `{name}` still has {count}:{lines}")));
    }
    verified.unresolved.retain(|occurrence, _| !is_deleted(&occurrence.to_span()));
    verified.text_matches.retain(|occurrence| !is_deleted(&occurrence.to_span()));
    report_text_matches(context, &verified.text_matches);
    match report_unresolved(context, &name, &verified.unresolved) {
        Some(summary) if verified.has_timed_out() => {
            context.coverage.mark_incomplete(format!("{summary}; raise --timeout"))
        }
        Some(summary) if skips_unresolved => context.coverage.add_note(format!("left {summary}")),
        Some(summary) => context
            .coverage
            .mark_incomplete(format!("{summary}; delete anyway with --unresolved skip")),
        None => {}
    }
    Ok(())
}
