//! Answers the questions that impact analysis has for the server, one round at a time.

use super::BaselineComparer;
use crate::diagnostics::impact::OracleAnswers;
use lspd_base::Result;
use std::sync::Arc;

impl BaselineComparer<'_> {
    /// Answers the queries of `reach`, and finds it again. Returns false if files have changed
    /// since `changes` was found.
    pub async fn answer_queries(&mut self) -> Result<bool> {
        let (Some(answers), Some(display)) = (&self.answers, self.launch.spec.type_display) else {
            return Ok(true);
        };
        let mut answers = OracleAnswers::clone(answers);
        let queries = &self.reach.queries;
        // Each switch to the base empties the server's cache of types, so all else is first.
        if self.needs_first_members() {
            self.resolve_members(&mut answers).await?;
        } else if queries.types.is_empty() && queries.members.is_empty() {
            self.confirm_types(display, &mut answers.types).await?;
        } else {
            self.resolve_members(&mut answers).await?;
            self.compare_types(display, &mut answers.types).await?;
        }
        if !self.is_current().await {
            return Ok(false);
        }
        self.answers = Some(Arc::new(answers));
        self.update_reach().await?;
        Ok(true)
    }
}
