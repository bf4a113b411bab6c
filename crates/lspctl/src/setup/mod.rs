//! `lspctl setup`: adds lspd's entries to an agent's config or removes them, preserving all other
//! content.

mod agents;
mod entry;
mod file;
mod json;
mod program;
mod sandbox;
mod systemd;
mod toml;

use crate::render::Output;
use agents::Target;
use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use entry::Action;
use file::FileRewrite;
use lspd_api::Problem;
use lspd_base::fs::TrackedFs;
use program::find_installed_program;
use serde_json::json;
use std::env;

#[derive(Args)]
pub struct SetupArgs {
    #[arg(value_name = "AGENT")]
    target: Target,
    /// Write the project's config in the current directory instead of the user's
    #[arg(long)]
    project: bool,
    /// Print the diff without writing
    #[arg(long)]
    dry_run: bool,
    /// Remove the entries that `setup` added
    #[arg(long)]
    undo: bool,
}

/// `stop_daemon` is called before systemd takes over the socket.
pub fn run(
    args: &SetupArgs,
    output: &mut Output,
    stop_daemon: impl FnOnce(&mut Output) -> Result<()>,
) -> Result<()> {
    let entries = match args.target {
        Target::Systemd if args.project => bail!("systemd units are per user; omit --project"),
        Target::Systemd => systemd::list_units()?,
        agent => {
            let project = args.project.then(env::current_dir).transpose()?;
            // An absolute path would not work on other machines.
            let program =
                if args.project { "lspctl".into() } else { find_installed_program("lspctl")? };
            agents::list_entries(agent, project.as_deref(), &program)?
        }
    };
    let action = if args.undo { Action::Undo } else { Action::Install };
    // Nothing is written unless every file can be read.
    let mut files: Vec<FileRewrite> = Vec::new();
    for (path, entry) in entries {
        if files.last().is_none_or(|file| file.path != path) {
            files.push(FileRewrite::read(path)?);
        }
        let file = files.last_mut().expect("pushed above");
        if entry.is_user_file(file.text.as_deref()) {
            output.write_note(&format!(
                "{} has no `lspctl setup` marker line, and is left unchanged",
                file.path.display()
            ));
            continue;
        }
        file.text = entry.apply(file.text.as_deref(), action).with_context(|| {
            format!("nothing was changed, since {} cannot be read", file.path.display())
        })?;
    }
    files.retain(FileRewrite::has_changes);
    let write = || files.iter().try_for_each(|file| file.write(args.project));
    match args.target {
        _ if args.dry_run => {}
        Target::Systemd => {
            systemd::apply_units(write, args.undo, !files.is_empty(), output, stop_daemon)?
        }
        _ => write()?,
    }
    render_report(args, &files, output);
    Ok(())
}

/// The agents that another version has set up, for the user or for the current project.
pub fn list_outdated_setups() -> Vec<Problem> {
    let cwd = env::current_dir().ok();
    let checkout = cwd.as_ref().and_then(|cwd| TrackedFs::default().find_checkout(cwd));
    let mut projects = vec![None, cwd.clone(), checkout.or(cwd)];
    projects.dedup();
    let (mut problems, mut seen_paths) = (Vec::new(), Vec::new());
    for agent in Target::value_variants().iter().filter(|target| **target != Target::Systemd) {
        for project in &projects {
            let entries =
                agents::list_entries(*agent, project.as_deref(), "lspctl").unwrap_or_default();
            let outdated = entries.into_iter().find(|(path, entry)| {
                let text = FileRewrite::read(path.clone()).ok().and_then(|file| file.text);
                text.is_some_and(|text| entry.is_outdated(&text))
            });
            // In the home directory, the project's files are the user's.
            let Some((path, _)) = outdated.filter(|(path, _)| !seen_paths.contains(path)) else {
                continue;
            };
            let name = agent.to_possible_value().expect("every target has a name");
            let command = format!("lspctl setup {}", name.get_name());
            let command = match project.as_ref().map(|it| it.to_string_lossy()) {
                None => Some(command),
                Some(directory) => shlex::try_quote(&directory)
                    .ok()
                    .map(|it| format!("cd {it} && {command} --project")),
            };
            problems.push(Problem {
                problem: format!("lspd's entries in {} are out of date", path.display()),
                command,
            });
            seen_paths.push(path);
        }
    }
    problems
}

fn render_report(args: &SetupArgs, files: &[FileRewrite], output: &mut Output) {
    if output.is_json {
        let to_item = |file: &FileRewrite| json!({ "path": file.path.to_string_lossy(), "diff": file.format_diff() });
        let items: Vec<_> = files.iter().map(to_item).collect();
        return output
            .write_raw_line(&json!({ "items": items, "written": !args.dry_run }).to_string());
    }
    for file in files {
        match args.dry_run {
            true => file.format_diff().lines().for_each(|line| output.write_line(line)),
            false => output.write_line(&format!("{} {}", file.get_action(), file.path.display())),
        }
    }
    if files.is_empty() {
        output.write_raw_line(if args.undo { "nothing to undo" } else { "already set up" });
    } else if !args.undo && !args.dry_run {
        agents::get_next_step(args.target, args.project)
            .iter()
            .for_each(|step| output.write_note(step));
    }
}
