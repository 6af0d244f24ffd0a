//! `git sdd init`: write a configuration, or the skill that teaches an agent to drive git-sdd.

use super::Exit;
use crate::agent::cli;
use crate::config::FILE_NAME;
use crate::error::Result;
use crate::git::Repo;
use crate::ops::init::{self, SKILL};
use crate::view;
use crate::view::text::sanitize;

/// Write a short .sdd.toml for this project
///
/// git sdd works without one. The file shows what it found, and is the place to say otherwise.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd init\n  git sdd init --skill")]
pub(super) struct InitArgs {
    #[arg(long, help = format!("Write instead the skill that teaches {} to drive git sdd", cli::titles(|_| true)))]
    skill: bool,
    /// Overwrite what is there
    #[arg(short, long)]
    force: bool,
}

pub(super) fn execute(args: InitArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    let top = &repo.location().top;
    if args.skill {
        for (path, readers) in init::skill_files() {
            if !std::fs::read(top.join(path)).is_ok_and(|there| there == SKILL.as_bytes()) {
                init::write_file(&top.join(path), SKILL, args.force)?;
            }
            view::print_stdout(&format!("{path} is the skill for {readers}."));
        }
    } else {
        let text = init::config_text(&repo)?;
        init::write_file(&top.join(FILE_NAME), &text, args.force)?;
        let mut set: String = text
            .lines()
            .filter(|line| line.starts_with(char::is_alphabetic))
            .map(|line| sanitize(&format!("  {line}\n")))
            .collect();
        if set.is_empty() {
            set += "  Nothing was found to set, so it holds only examples.\n";
        }
        view::print_stdout(&format!(
            "Wrote {FILE_NAME}:\n{set}Read it, and then check the set-up with `git sdd doctor`."
        ));
    }
    Ok(Exit::Done)
}
