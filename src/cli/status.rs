//! `git sdd status`: where a run stands.

use jiff::Timestamp;

use super::Exit;
use super::flags::WhichRun;
use crate::error::Result;
use crate::git::Repo;
use crate::store::{run_names, view_run};
use crate::view::{self, ObservedRun};

/// Show where a run stands
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd status --run auth")]
pub(super) struct StatusArgs {
    #[command(flatten)]
    which: WhichRun,
    /// List every run, the latest first
    #[arg(short, long, conflicts_with = "run")]
    all: bool,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn execute(args: StatusArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    view::print_stdout(&if args.all {
        let mut runs = Vec::new();
        for name in run_names(&repo)? {
            match read(&repo, Some(name.as_str())) {
                Ok(run) => runs.push(run),
                // One run that cannot be read must not hide the others.
                Err(error) => super::print_error(error),
            }
        }
        if args.json {
            view::runs_json(&runs)
        } else {
            view::runs(&runs)
        }
    } else {
        let run = read(&repo, args.which.name())?;
        if args.json {
            view::status_json(&run)
        } else {
            view::status(&run.state, run.live)
        }
    });
    Ok(Exit::Done)
}

/// Reads a run. If it is live, its elapsed time is advanced from the last event to now.
pub(super) fn read(repo: &Repo, name: Option<&str>) -> Result<ObservedRun> {
    let (records, mut state) = view_run(repo, name)?;
    let live = records.is_live();
    if live && state.ending.is_none() {
        let now = Timestamp::now().max(state.updated);
        state.elapsed += now.duration_since(state.updated);
        state.updated = now;
    }
    Ok(ObservedRun { state, live })
}
