//! `git sdd run`: start a plan, or resume it.

use std::path::Path;

use super::flags::{AgentFlags, OrderFlags, UnattendedFlags};
use super::launch::{Launch, Start, Wanted};
use super::outline::{self, OutlineFlags, Outlining};
use super::{Exit, merge, offer};
use crate::controller::Session;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ops::outline::OutlineWish;
use crate::store::Target;
use crate::view;

/// Start a plan, or resume it
///
/// With no PLAN, it resumes the unfinished run, or else runs .claude/tasks.json. A run remembers
/// the flags under Agents and Order.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd run docs/plans/auth.md --reviewer codex")]
pub(super) struct RunArgs {
    /// A plan's file, or the id of one task to run
    #[arg(value_name = "PLAN|TASK")]
    what: Option<String>,
    /// Approve the plan and its commands; it answers no other question
    #[arg(short, long)]
    yes: bool,
    /// Show the plan as it is understood, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Print one event a line, or with --dry-run the plan
    #[arg(long)]
    json: bool,
    /// The run's name; default: the plan's file stem
    #[arg(long, visible_alias = "run")]
    name: Option<String>,
    /// Run only this task; may be repeated
    #[arg(long, value_name = "ID")]
    task: Vec<String>,
    /// Run only the next task that is ready
    #[arg(long, conflicts_with = "task")]
    next: bool,
    /// When what was asked for is done, bring it to the starting branch as `merge` does
    #[arg(long)]
    merge: bool,
    #[command(flatten)]
    outline: OutlineFlags,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    order: OrderFlags,
    #[command(flatten)]
    pub(super) unattended: UnattendedFlags,
}

pub(super) fn execute(mut args: RunArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    let name = args.name.as_deref();
    let start = match args.what.take() {
        Some(what) if names_a_file(&what) => Start::File(what.into()),
        Some(task) => {
            let no_run = |_| {
                Error::usage(format!(
                    "there is no file `{task}`, and no run in which it could be a task"
                ))
                .hint("Check the plan's path.")
            };
            let target = Target::to_resume(&repo, name).map_err(no_run)?;
            args.task.push(task);
            Start::Run(Box::new(target))
        }
        None => Start::Run(Box::new(Target::to_resume(&repo, name)?)),
    };
    let flags = args.order.choices(args.agents);
    let wish = args.outline.wish();
    if !args.dry_run {
        match outline::provide(&repo, &start, &wish, &flags, args.yes)? {
            Outlining::NotNeeded => {}
            Outlining::Made => args.yes = false,
            Outlining::Interrupted(exit) => return Ok(exit),
        }
    } else if wish != OutlineWish::IfNeeded {
        return Err(Error::usage(
            "--dry-run calls no model, and cannot change how the plan is read",
        )
        .hint("Leave it out. `git sdd run` would do that, and then show the tasks for approval."));
    }
    let target = start.into_target(&repo, name)?;
    let session = Session::of_file(repo, target, flags)?;
    let wanted = if args.next {
        Wanted::Next
    } else {
        Wanted::Tasks(args.task)
    };
    let launch = Launch {
        yes: args.yes,
        json: args.json,
        wanted,
        unattended: args.unattended,
    };
    if args.dry_run {
        launch.wanted.resolve(&session)?;
        launch.advance_answers(&session)?;
        view::print_stdout(&if args.json {
            view::overview_json(&session)
        } else {
            view::overview(&session, &session.quick_warnings()?)
        });
        return Ok(Exit::Done);
    }
    let session = offer::choose_agent(session, args.yes)?;
    launch.run(
        session,
        args.merge.then(|| merge::MergeArgs::approving(args.yes)),
    )
}

/// Whether the argument is a plan's path and not a task's id. A missing file counts if its name
/// looks like a path, so that the user gets the error for a missing file. `1.2` is a task's id.
fn names_a_file(what: &str) -> bool {
    let has_extension = Path::new(what).extension().is_some_and(|end| {
        end.len() > 1 && end.as_encoded_bytes().iter().all(u8::is_ascii_alphabetic)
    });
    Path::new(what).is_file() || what.contains('/') || has_extension
}
