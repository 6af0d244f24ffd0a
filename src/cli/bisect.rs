//! `git sdd bisect`: name the task that broke a command.

use std::path::Path;

use super::Exit;
use super::commit_checker::{context, with_checker, with_users_files};
use super::flags::WhichRun;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ops::bisect::{BisectResult, bisect};
use crate::plan::Tree;
use crate::run::RunState;
use crate::store::view_run;
use crate::view;

/// Name the task that broke a command
///
/// CMD runs at the top of a worktree, never in your checkout. As under `git bisect run`, exit code 0 is
/// good, 125 skips the checkpoint, any other up to 127 is bad, and a higher one ends the search.
/// Checkpoints that are red by the plan's design are skipped. It exits 1 if the base already fails
/// or the tip passes.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git sdd bisect -- cargo test --test checkout\n  git sdd bisect \
                  --test test_total"
)]
pub(super) struct BisectArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Go by this test alone; without CMD, the project check runs it
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    test: Option<String>,
    /// Print the task and its commit as JSON
    #[arg(long)]
    json: bool,
    /// Approve the repository's setup commands
    #[arg(short, long)]
    yes: bool,
    /// A program and its arguments, or a shell command as one argument
    #[arg(
        value_name = "CMD",
        required_unless_present = "test",
        trailing_var_arg = true
    )]
    command: Vec<String>,
}

pub(super) fn execute(args: BisectArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    let (_, state) = view_run(&repo, args.which.name())?;
    let typed = (!args.command.is_empty())
        .then(|| with_users_files(&repo, &state, &shell_command(&repo, &state, args.command)?));
    let command = typed.transpose()?;
    with_checker(&context(repo, &state)?, &state, args.yes, async |checker| {
        let on_verdict =
            |point: &_, verdict: &_| view::print_stderr(&view::bisect_progress(point, verdict));
        let found = bisect(
            checker,
            command.as_deref(),
            args.test.as_deref(),
            &on_verdict,
        )
        .await?;
        let text = view::bisect_result(&state, &found);
        if args.json {
            view::print_stderr(&text);
            view::print_stdout(&view::bisect_result_json(&found));
        } else {
            view::print_stdout(&text);
        }
        Ok(Exit::failure_unless(matches!(
            found,
            BisectResult::Culprit { .. }
        )))
    })
}

fn shell_command(repo: &Repo, state: &RunState, mut argv: Vec<String>) -> Result<String> {
    match &argv[..] {
        [only] if only.trim().is_empty() => return Err(Error::usage("the command is empty")),
        [only] if only.contains(char::is_whitespace) => return Ok(only.clone()),
        _ => {}
    }
    // A script that was written for this search is in no checkpoint, and so in no slot. It needs
    // its absolute path.
    if argv[0].contains('/')
        && let Ok(script) = std::path::absolute(&argv[0])
        && script.is_file()
        && let Some(within) = script
            .strip_prefix(&repo.location().top)
            .ok()
            .and_then(Path::to_str)
    {
        let is_in_slot = repo.tree_files(&state.tip)?.exists(within) || repo.would_ignore(within);
        argv[0] = if is_in_slot {
            format!("./{within}")
        } else {
            script.display().to_string()
        };
    }
    shlex::try_join(argv.iter().map(String::as_str))
        .map_err(|cause| Error::usage(format!("bad command: {cause}")))
}
