//! `git sdd bisect`: name the task that broke a command.

use std::path::Path;

use super::Exit;
use super::commit_checker::{context, with_checker};
use super::flags::WhichRun;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ops::bisect::{BisectResult, bisect};
use crate::plan::Tree;
use crate::run::RunState;
use crate::store::view_run;
use crate::view;
use crate::worker::redirect;

/// Name the task that broke a command
///
/// CMD runs at the top of a slot, never in your checkout. As under `git bisect run`, exit code 0 is
/// good, 125 skips the checkpoint, any other up to 127 is bad, and a higher one ends the search.
/// Checkpoints that are red by the plan's design are skipped. It exits 1 if the base already fails
/// or the tip passes.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd bisect -- cargo test --test checkout")]
pub(super) struct BisectArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Print the task and its commit as JSON
    #[arg(long)]
    json: bool,
    /// Approve the repository's setup commands
    #[arg(short, long)]
    yes: bool,
    /// A program and its arguments, or a shell command as one argument
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

pub(super) fn execute(args: BisectArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    let (_, state) = view_run(&repo, args.which.name())?;
    let command = with_users_files(&repo, &state, &shell_command(&repo, &state, args.command)?)?;
    with_checker(&context(repo, &state)?, &state, args.yes, async |checker| {
        let on_verdict =
            |point: &_, verdict: &_| view::print_stderr(&view::bisect_progress(point, verdict));
        let found = bisect(checker, &command, &on_verdict).await?;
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

/// Keeps the command's absolute paths to uncommitted files pointing into the user's checkout. Other
/// paths into the checkout are redirected to the slot, but a file that was written for this search
/// is in no checkpoint.
fn with_users_files(repo: &Repo, state: &RunState, command: &str) -> Result<String> {
    let top = &repo.location().top;
    let trees = [repo.tree_files(&state.base)?, repo.tree_files(&state.tip)?];
    let is_uncommitted =
        |path: &str| !trees.iter().any(|tree| tree.exists(path)) && !repo.would_ignore(path);
    Ok(redirect::pin_to_checkout(top, command, |path| {
        top.join(path).is_file() && path.to_str().is_some_and(is_uncommitted)
    }))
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
