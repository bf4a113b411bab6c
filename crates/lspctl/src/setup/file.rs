//! A pending rewrite of a user's file. It preserves the mode, line endings, BOM and symlinks.

use anyhow::{Context, Result};
use lspd_base::{fs::write_preserving_mode, text::read_bytes};
use std::{fs, io, path::PathBuf};

const BOM: &str = "\u{feff}";
/// Large, because Claude Code stores its history in the same file as its MCP servers.
const MAX_FILE_BYTES: usize = 256 << 20;

pub struct FileRewrite {
    pub path: PathBuf,
    /// With LF line endings. `None` represents a missing file.
    pub text: Option<String>,
    original: Option<String>,
    has_bom: bool,
    has_crlf: bool,
}

impl FileRewrite {
    pub fn read(path: PathBuf) -> Result<Self> {
        let bytes = path.exists().then(|| read_bytes(&path, MAX_FILE_BYTES)).transpose()?;
        let stored = bytes.map(String::from_utf8).transpose();
        let stored = stored.ok().with_context(|| format!("{} is not UTF-8", path.display()))?;
        let content = stored.as_deref().unwrap_or_default();
        let has_bom = content.starts_with(BOM);
        let has_crlf = content.contains('\n')
            && content.matches("\r\n").count() == content.matches('\n').count();
        let normalize =
            |text: &str| if has_crlf { text.replace("\r\n", "\n") } else { text.into() };
        let text = stored.as_deref().map(|text| normalize(text.strip_prefix(BOM).unwrap_or(text)));
        Ok(Self { path, original: text.clone(), text, has_bom, has_crlf })
    }

    pub fn has_changes(&self) -> bool {
        self.text != self.original
    }

    pub fn get_action(&self) -> &str {
        match (&self.original, &self.text) {
            (None, _) => "created",
            (_, None) => "removed",
            _ => "changed",
        }
    }

    /// Has no context lines, which could contain another server's secrets.
    pub fn format_diff(&self) -> String {
        let [original, updated] =
            [&self.original, &self.text].map(|text| text.as_deref().unwrap_or_default());
        let name = self.path.to_string_lossy();
        let diff = similar::TextDiff::from_lines(original, updated);
        diff.unified_diff().context_radius(0).header(&name, &name).to_string()
    }

    pub fn write(&self, is_shared: bool) -> Result<()> {
        let result = match &self.text {
            Some(text) => self.replace_content(text, is_shared),
            None => self.remove_file(),
        };
        result.with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn replace_content(&self, text: &str, is_shared: bool) -> io::Result<()> {
        let text = if self.has_crlf { text.replace('\n', "\r\n") } else { text.into() };
        let content = [if self.has_bom { BOM } else { "" }, &text].concat();
        let resolved_path = fs::canonicalize(&self.path).unwrap_or(self.path.clone());
        if resolved_path.is_symlink() {
            return fs::write(resolved_path, content);
        }
        let default_mode = if is_shared { 0o666 } else { 0o600 };
        write_preserving_mode(&resolved_path, content.as_bytes(), default_mode)
    }

    fn remove_file(&self) -> io::Result<()> {
        // Keep the user's symlink, and clear its target.
        if self.path.is_symlink() {
            let is_json =
                self.original.as_ref().is_some_and(|text| text.trim_start().starts_with('{'));
            return self.replace_content(if is_json { "{}\n" } else { "" }, false);
        }
        fs::remove_file(&self.path)?;
        let is_setup_directory = |dir: &&std::path::Path| {
            ["lspctl", "skills", "plugins", "extensions", "hooks"]
                .iter()
                .any(|name| dir.ends_with(name))
        };
        self.path
            .ancestors()
            .skip(1)
            .take_while(is_setup_directory)
            .for_each(|dir| _ = fs::remove_dir(dir));
        Ok(())
    }
}
