//! A terminal progress bar that is cleared on drop.

use super::output::escape_control_characters;
use indicatif::ProgressStyle;
use lspd_api::Progress;
use std::time::Duration;

#[derive(Default)]
pub struct ProgressBar(Option<indicatif::ProgressBar>);

impl ProgressBar {
    pub fn show(&mut self, progress: &Progress) {
        let bar = self.0.get_or_insert_with(|| {
            let bar = indicatif::ProgressBar::new_spinner();
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        let template = match progress.steps {
            Some(_) => "{spinner} [{bar:24}] {pos}/{len} {wide_msg}",
            None => "{spinner} {elapsed} {wide_msg}",
        };
        bar.set_style(
            ProgressStyle::with_template(template)
                .expect("the template is valid")
                .progress_chars("=> "),
        );
        let (done, total) = progress.steps.unwrap_or_default();
        bar.set_length(total as u64);
        bar.set_position(done.min(total) as u64);
        bar.set_message(escape_control_characters(&progress.message));
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        self.0.iter().for_each(indicatif::ProgressBar::finish_and_clear);
    }
}
