//! `git sdd next`: hand a person one task, with its brief and a worktree.

use std::path::PathBuf;

use super::launch::{self, Launch, Start, Wanted};
use super::outline::{self, Outlining};
use super::{Exit, block_on, refuse_agents};
use crate::config::FlagSettings;
use crate::controller::{ManualTask, Session, drive};
use crate::error::{ErrorKind, Result};
use crate::git::Repo;
use crate::ops::outline::OutlineWish;
use crate::ops::{next, submit};
use crate::process;
use crate::store::Target;
use crate::view::{self, LiveView, OutputMode};

/// Take the next task yourself: get its brief and a worktree
///
/// It needs no agent. The task is yours until `git sdd submit` lands it, or you give it back.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd next docs/plans/auth.md")]
pub(super) struct NextArgs {
    /// A plan's file; default: the unfinished run's
    plan: Option<PathBuf>,
    /// Approve the plan and its commands; it answers no other question
    #[arg(short, long)]
    yes: bool,
    /// Print the task, its worktree and its brief as JSON
    #[arg(long)]
    json: bool,
    /// The run's name; default: the plan's file stem
    #[arg(long, visible_alias = "run")]
    name: Option<String>,
    /// This task, in place of the first that is ready
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Leave the task that you have to agents again; its files are kept under a ref
    #[arg(long, conflicts_with_all = ["plan", "json", "yes"])]
    give_back: bool,
}

pub(super) fn execute(mut args: NextArgs) -> Result<Exit> {
    refuse_agents()?;
    let repo = Repo::discover()?;
    let name = args.name.as_deref();
    if args.give_back {
        return give_back(repo, name, args.task.as_deref());
    }
    let here = ManualTask::all(&repo)?
        .into_iter()
        .find(ManualTask::is_here);
    let start = match (args.plan, here) {
        // In a task's worktree the path is taken from the user's checkout, because the worktree's
        // own copy of the plan would start another run.
        (Some(plan), Some(_)) => Start::File(repo.location().top.join(plan)),
        (Some(plan), None) => Start::File(plan),
        (None, Some(manual)) if name.is_none() => Start::Run(Box::new(manual.target)),
        (None, _) => Start::Run(Box::new(Target::to_resume(&repo, name)?)),
    };
    let flags = FlagSettings::default();
    match outline::provide(&repo, &start, &OutlineWish::IfNeeded, &flags, args.yes)? {
        Outlining::NotNeeded => {}
        Outlining::Made => args.yes = false,
        Outlining::Interrupted(exit) => return Ok(exit),
    }
    let target = start.into_target(&repo, name)?;
    let mut session = Session::of_file(repo, target, flags)?;
    let launch = Launch {
        wanted: Wanted::Tasks(Vec::from_iter(args.task)),
        ..Launch::new(args.yes, args.json)
    };
    let team = session.assistants()?;
    // With `--yes`, only the warnings are shown, so that the person sees nothing of the later
    // tasks.
    let controlled = launch.take_showing(&mut session, team, |session, warnings| {
        view::print_stderr(&if args.yes {
            view::text::sanitize(&warnings.join("\n"))
        } else {
            view::overview(session, warnings)
        });
    })?;
    let (task, ending) = next::make_ready(&mut session, &controlled.rules, |session, rules| {
        let mut observer =
            LiveView::new(OutputMode::Human, session.store.files.clone(), false, None);
        let ending = block_on(drive(
            session,
            &controlled.team,
            rules,
            controlled.author.clone(),
            &mut observer,
        ))?;
        drop(observer);
        launch::remove_returned_worktrees(session).map(|()| ending)
    })?;
    let Some(task) = task else {
        launch.show_summary(&session, &ending);
        if args.json {
            view::print_stdout(&view::task_taken_json(session.state(), None));
        }
        return match Exit::of(ending)? {
            Exit::Done if !session.state().questions.is_empty() => {
                Ok(Exit::With(ErrorKind::NeedsPerson))
            }
            exit => Ok(exit),
        };
    };
    // `setup` may take minutes, so a signal has to end this process, which also stops the worker.
    process::die_on_signals()?;
    let start = session.hand_out(task)?;
    if args.json {
        view::print_stdout(&view::task_taken_json(session.state(), Some(&start)));
    } else {
        view::print_stdout(&view::text::sanitize(&start.brief));
    }
    view::print_stderr(&view::task_taken(session.state(), &start));
    Ok(Exit::Done)
}

fn give_back(repo: Repo, run: Option<&str>, task: Option<&str>) -> Result<Exit> {
    let (mut session, task) = submit::find(repo, run, task, FlagSettings::default())?;
    session.take()?;
    session.give_back(task)?;
    launch::remove_returned_worktrees(&session)?;
    view::print_stdout(&view::task_given_back(session.state(), task));
    Ok(Exit::Done)
}
