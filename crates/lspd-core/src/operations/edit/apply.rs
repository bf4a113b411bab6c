//! The preview and write steps that all edit operations share.

use super::{post_edit_check::check_before_edit, workspace_edit::ProposedEdit};
use crate::{
    blocking::run_blocking,
    edit::{NetChange, diff::render_diffs, transaction::write_change_set},
    engine::Engine,
    request::{PathMapper, RequestContext},
};
use lspd_api::{Diagnostic, EditAnswer, FileEdit, State};
use lspd_base::{Error, Result, format::pluralize, fs::TrackedFs};
use std::{path::Path, sync::Arc};

/// Computes an edit and returns its diff. With `write`, applies it too.
pub async fn preview_or_write(
    engine: &Engine,
    context: &RequestContext,
    write: bool,
    compute_edit: impl Future<Output = Result<ProposedEdit>>,
) -> Result<EditAnswer> {
    let root = context.project.get_root().to_owned();
    let project = run_blocking(|| TrackedFs::default().find_checkout(&root).unwrap_or(root)).await;
    let mut new_errors = None;
    let file_edits = async {
        let acquire_lock = async {
            let lock = engine.write_locks.lock(&context.paths.map_to_worktree(&project)).await;
            context.synchronize().await.map(|()| lock)
        };
        let _write_lock = match write {
            true => Some(context.deadline.run("waiting for another write", acquire_lock).await?),
            false => None,
        };
        let edit = Arc::new(compute_edit.await?);
        let (paths, shared, project) = (context.paths.clone(), edit.clone(), project.clone());
        let file_edits = run_blocking(move || render_file_edits(&paths, &shared, &project)).await;
        if let unlisted_count @ 1.. = edit.change_set.count_unlisted_entries() {
            context.coverage.add_note(format!(
                "the diff omits {} of the moved directory, which --write moves too",
                pluralize(unlisted_count, "ignored or special path")
            ));
        }
        if write && !edit.change_set.is_empty() {
            new_errors = context.coverage.record_error(write_edit(context, edit).await)?;
        }
        Ok(file_edits)
    };
    let answer = context.build_answer_with_limit(usize::MAX, file_edits.await)?;
    // An absolute path can name a file outside the caller's checkout.
    let checkout = new_errors.as_ref().and(answer.items.first()).map(|edit| {
        let checkout = TrackedFs::default().find_checkout(&edit.path);
        checkout.unwrap_or_else(|| context.paths.to_client_path(&project))
    });
    Ok(EditAnswer {
        answer,
        checkout,
        written: new_errors.is_some(),
        new_errors: new_errors.unwrap_or_default(),
    })
}

/// `git apply` resolves paths from the root of the repository.
fn render_file_edits(paths: &PathMapper, edit: &ProposedEdit, project: &Path) -> Vec<FileEdit> {
    let changes = edit.change_set.list_net_changes();
    let is_outside = |change: &NetChange| {
        change.from.into_iter().chain(change.to.as_deref()).any(|path| !path.starts_with(project))
    };
    let other_launch = edit.launch.as_ref().filter(|_| changes.iter().any(is_outside));
    let diffs = render_diffs(&changes, other_launch.map_or(project, |launch| &launch.root.project));
    let file_edits = changes.iter().zip(diffs).map(|(change, diff)| FileEdit {
        path: paths.to_client_path(change.get_path()),
        from: change
            .from
            .filter(|from| *from != change.get_path())
            .map(|from| paths.to_client_path(from)),
        diff,
    });
    file_edits.collect()
}

/// Returns the errors that the write introduced.
async fn write_edit(context: &RequestContext, edit: Arc<ProposedEdit>) -> Result<Vec<Diagnostic>> {
    if context.coverage.get_state() != State::Fresh {
        return Err(Error::Unavailable("nothing was written: the edit may be incomplete".into()));
    }
    let baseline = check_before_edit(context, &edit).await;
    // Cancellation drops this future, and with it the only strong reference.
    let request_token = Arc::new(());
    let weak_token = Arc::downgrade(&request_token);
    let lease = context.paths.lease.clone();
    run_blocking(move || {
        let rebased = lease.map(|it| edit.change_set.rebase(it.get_directory(), it.get_worktree()));
        write_change_set(rebased.as_ref().unwrap_or(&edit.change_set), || {
            weak_token.strong_count() == 0
        })
    })
    .await?;
    drop(request_token);
    if let Err(error) = context.synchronize().await {
        context.coverage.add_note(format!("the edit was written, but not checked: {error}"));
        return Ok(Vec::new());
    }
    Ok(baseline.find_new_errors(context).await)
}
