//! `git sdd doctor`: find what would stop a run.

use super::Exit;
use crate::error::Result;
use crate::ops::doctor::{self, FindingLevel};
use crate::view;

/// Find what would stop a run, and how to mend it
///
/// It looks at git, your identity, the agents, the configuration, the disk and leftovers. It spends
/// no tokens, and runs none of the repository's commands.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd doctor")]
pub(super) struct DoctorArgs {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn execute(args: DoctorArgs) -> Result<Exit> {
    let findings = doctor::examine();
    view::print_stdout(&if args.json {
        view::diagnosis_json(&findings)
    } else {
        view::diagnosis(&findings)
    });
    Ok(Exit::failure_unless(
        findings.iter().all(|it| it.level != FindingLevel::Fault),
    ))
}
