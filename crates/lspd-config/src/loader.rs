//! Loads the user's config. In ascending precedence: the catalog, plugins, included files and
//! `daemon.toml`.

use crate::{
    Config,
    formats::native::{self, read_daemon_file},
    include, plugins,
};
use lspd_base::{Result, dirs, fs::TrackedFs};

impl Config {
    /// Loads every layer except a project's own files.
    pub fn load() -> Result<Self> {
        Self::read(&mut TrackedFs::default())
    }

    pub(crate) fn read(tracked_fs: &mut TrackedFs) -> Result<Self> {
        let (path, (file, text)) = (dirs::get_config_file(), read_daemon_file(tracked_fs)?);
        let built_in = Self::built_in();
        let mut config = Self {
            idle_timeout: file.idle_timeout.unwrap_or(built_in.idle_timeout),
            memory_budget: file.memory_budget.map(|size| size.as_u64()),
            downloads: file.downloads.unwrap_or(built_in.downloads),
            install_on_demand: file.install_on_demand,
            share_worktrees: file.share_worktrees.unwrap_or(built_in.share_worktrees),
            max_watches: file.max_watches.unwrap_or(built_in.max_watches),
            watcher: file.watcher,
            log_level: file.log_level,
            is_blank: text.as_str().is_empty(),
            ..built_in
        };
        if file.inherit == Some(false) {
            config.servers.clear();
        }
        plugins::apply_enabled(tracked_fs, &mut config)?;
        for name in &file.include {
            let line = text.get_line_number(name.span().start);
            config.apply(include::read(tracked_fs, &path, line, name.get_ref())?)?;
        }
        config.apply(native::build_layer(&path, &text, file.lsp, file.servers))?;
        Ok(config)
    }
}
