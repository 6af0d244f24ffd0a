//! `git sdd report`: a run as one HTML file.

use std::fs;
use std::path::{Path, PathBuf};

use super::flags::WhichRun;
use super::{Exit, show, status};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::view::text::sanitize;
use crate::view::{self, ObservedRun};

/// Write a run as one HTML file, to attach to a review
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd report -o /tmp/auth.html")]
pub(super) struct ReportArgs {
    /// The file to write, or - for stdout; default: sdd-RUN.html
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite the file even if it is no earlier report
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    which: WhichRun,
}

pub(super) fn execute(args: ReportArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    let ObservedRun { state, live, .. } = status::read(&repo, args.which.name())?;
    // An agent's edits are left out until its worker has looked for the run's secrets in them.
    let changes = (0..state.tasks.len())
        .map(|task| show::saved_files(&repo, &state, task).map(Option::unwrap_or_default))
        .collect::<Result<Vec<_>>>()?;
    let page = view::report(&state, live, &changes);
    let path = args
        .output
        .unwrap_or_else(|| format!("sdd-{}.html", state.name).into());
    if path == Path::new("-") {
        view::print_stdout(&page);
        return Ok(Exit::Done);
    }
    if !args.force && !may_write(&path) {
        return Err(Error::usage(format!(
            "{} exists, and is no earlier report",
            path.display()
        ))
        .hint("Name another file with --output, or overwrite it with --force."));
    }
    fs::write(&path, page).map_err(|cause| {
        Error::failure(format!("could not write {}: {cause}", path.display()))
            .hint("Name another file with --output.")
    })?;
    view::print_stdout(&sanitize(&format!("Wrote {}", path.display())));
    Ok(Exit::Done)
}

fn may_write(path: &Path) -> bool {
    let is_report =
        || fs::read(path).is_ok_and(|page| page.starts_with(view::REPORT_OPENING.as_bytes()));
    path.symlink_metadata()
        .map_or(true, |found| found.is_file() && is_report())
}
