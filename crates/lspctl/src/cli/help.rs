//! Help examples, shell completions and man pages.

use super::{arguments::Arguments, operations::OPERATION_EXAMPLES};
use anyhow::{Context, Result};
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use std::{fs, path::Path};

/// Examples of the commands that are not in the table of operations, without the leading `lspctl`.
const LOCAL_EXAMPLES: &[&str] = &[
    "install pyright ruff",
    "uninstall ruff",
    "plugin enable ~/plugins/mylang",
    "plugin list",
    "trust .",
    "untrust ~/src/fork",
    "mcp --read-only",
    "hook claude",
    "lsp",
    "setup claude --dry-run",
    "setup systemd",
    "completions bash",
    "man ~/.local/share/man/man1",
];

/// Called only when help is shown, to keep it out of every command's startup time.
pub fn add_examples(root: Command) -> Command {
    let mut root = root.mut_subcommands(|command| {
        let examples = list_examples(&command).map(|example| format!("\n  lspctl {example}"));
        let text = format!("Examples:{}", examples.collect::<String>());
        command.after_help(text)
    });
    root.build();
    root
}

fn list_examples(command: &Command) -> impl Iterator<Item = &&'static str> {
    OPERATION_EXAMPLES
        .iter()
        .chain(LOCAL_EXAMPLES)
        .filter(|example| example.split(' ').next() == Some(command.get_name()))
}

pub fn generate_completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "lspctl", &mut script);
    String::from_utf8_lossy(&script).into()
}

pub fn write_man_pages(dir: &Path) -> Result<()> {
    let write = || {
        fs::create_dir_all(dir)?;
        clap_mangen::generate_to(
            add_examples(Arguments::command().disable_help_subcommand(true)),
            dir,
        )
    };
    write().with_context(|| format!("cannot write to {}", dir.display()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::Parser;

    #[test]
    fn every_command_has_valid_examples() {
        for command in
            Arguments::command().get_subcommands().filter(|command| !command.is_hide_set())
        {
            assert_ne!(list_examples(command).count(), 0, "{} has no example", command.get_name());
            for example in list_examples(command) {
                let parsed =
                    Arguments::try_parse_from(["lspctl"].into_iter().chain(example.split(' ')));
                assert_eq!(parsed.err().map(|error| error.to_string()), None);
            }
        }
    }
}
