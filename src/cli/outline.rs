//! What `run` and `next` do before they read a plan: they have a model outline it, if that is needed
//! or asked for.

use super::commit_checker::until_signal;
use super::launch::Start;
use super::{Exit, refuse_agents, trust};
use crate::agent::Role;
use crate::config::FlagSettings;
use crate::error::Result;
use crate::git::Repo;
use crate::id::RunName;
use crate::ops::outline::{OutlineRequest, OutlineWish};
use crate::ops::read_only_agents::ReadOnlyAgents;
use crate::process;
use crate::store::{PlanPath, load_text};
use crate::view::text::sanitize;
use crate::view::{self, words};

#[derive(clap::Args)]
pub(super) struct OutlineFlags {
    /// Have a model find the tasks, if they were misread; a NOTE tells it how
    #[arg(long, value_name = "NOTE", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    outline: Option<String>,
    /// Read the plan by plain code, and not by a model's outline
    #[arg(long, conflicts_with = "outline")]
    no_outline: bool,
}

impl OutlineFlags {
    pub fn wish(self) -> OutlineWish {
        match self.outline {
            Some(note) => OutlineWish::Always {
                note: Some(note).filter(|note| !note.trim().is_empty()),
            },
            None if self.no_outline => OutlineWish::Never,
            None => OutlineWish::IfNeeded,
        }
    }
}

pub(super) enum Outlining {
    NotNeeded,
    /// The outline is new, so a `--yes` on this command line does not approve it.
    Made,
    Interrupted(Exit),
}

/// `yes` approves the commands of the repository's configuration, among which the outliner's may be.
pub(super) fn provide(
    repo: &Repo,
    start: &Start,
    wish: &OutlineWish,
    flags: &FlagSettings,
    yes: bool,
) -> Result<Outlining> {
    let (path, run) = match start {
        Start::File(path) => (PlanPath::of(repo, path)?, RunName::default()),
        Start::Run(target) => (target.path(), target.name.clone()),
    };
    let source = match load_text(repo, &run, &path.source) {
        // The tasks may have been typed. If they were not, reading the plan gives the same error.
        Err(_) if *wish == OutlineWish::IfNeeded => return Ok(Outlining::NotNeeded),
        source => source?,
    };
    let Some(request) = OutlineRequest::new(repo, &path, source, wish)? else {
        return Ok(Outlining::NotNeeded);
    };
    refuse_agents()?;
    let remembered = request.runs.first().map(|state| state.choices.clone());
    let flags = flags.clone().over(remembered.unwrap_or_default());
    let agents = ReadOnlyAgents::new(Repo::open(repo.location())?, &flags)?;
    let outliner = agents
        .label(Role::Outliner)
        .map_err(|why| request.refusal(why))?;
    trust::require(repo, &agents.context.config.repository_approvables, yes)?;
    let report_progress = |line: &str| view::print_stderr(&sanitize(line));
    report_progress(&format!(
        "Asking a model where the tasks of {} are ({outliner})",
        path.source
    ));
    let refused = |why: &str| report_progress(&format!("The outliner is asked again: {why}"));
    let exit = until_signal(&agents.cancel, async {
        request
            .carry_out(&agents, &refused)
            .await
            .map(|()| Exit::Done)
    })?;
    if exit != Exit::Done {
        return Ok(Outlining::Interrupted(exit));
    }
    let usage = words::usage_parts(agents.usage());
    if !usage.is_empty() {
        report_progress(&format!("The outline took {}.", words::list(usage)));
    }
    // Ctrl-C has to end this process again while it waits for approval.
    process::die_on_signals()?;
    Ok(Outlining::Made)
}
