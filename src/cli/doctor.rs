//! `git sdd doctor`: find what would stop a run.

use super::Exit;
use crate::error::{ErrorKind, Result};
use crate::ops::doctor::{self, Level};
use crate::view;

/// Find what would stop a run, with the cure for each finding
///
/// It looks at git, your identity, the agents, the configuration, the disk and leftovers. It spends no
/// tokens, and runs none of the repository's commands.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd doctor")]
pub(super) struct Args {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn execute(args: Args) -> Result<Exit> {
    let seen = doctor::examine();
    view::say(&if args.json { view::diagnosis_json(&seen) } else { view::diagnosis(&seen) });
    Ok(if seen.iter().any(|it| it.level == Level::Fault) { Exit::With(ErrorKind::Failure) } else { Exit::Done })
}
