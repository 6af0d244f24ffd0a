//! `git sdd submit`: puts a person's work through the gates, and takes their verdicts where no
//! reviewer can start.

use crate::agent::{Report, Review, Role};
use crate::config::FlagSettings;
use crate::controller::{ManualTask, Session};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::run::{Rules, RunEnd};

/// Records the files in the task's worktree as an attempt.
pub fn take_work(session: &mut Session, task: usize, report: Report) -> Result<()> {
    session.end_shortage()?;
    if session.state().is_approved() {
        session
            .hand_in(task, report)
            .inspect_err(|_| drop(session.store.stop(RunEnd::Waiting)))?;
    }
    Ok(())
}

/// Drives the run until the task has landed or has to wait. Those of the `verdicts` that are due
/// count first, and `ask` is called for each verdict that falls due later.
pub fn run_gates(
    session: &mut Session,
    rules: &Rules,
    task: usize,
    mut verdicts: Vec<(Role, Review)>,
    drive: impl Fn(&mut Session, Rules) -> Result<RunEnd>,
    ask: impl Fn(Role) -> Option<Review>,
) -> Result<RunEnd> {
    loop {
        let due = session.state().verdicts_due(rules, task);
        for (role, review) in verdicts.into_iter().filter(|(role, _)| due.contains(role)) {
            session.self_review(task, role, review)?;
        }
        let ending = drive(session, rules.for_person(Some(task)))?;
        let due = session
            .state()
            .verdicts_due(rules, task)
            .into_iter()
            .filter(|_| ending == RunEnd::Waiting);
        verdicts = due.map_while(|role| Some((role, ask(role)?))).collect();
        if verdicts.is_empty() {
            return Ok(ending);
        }
        session.store.resume()?;
    }
}

/// The person's task that the command means: the named one, the one whose worktree we are in, or
/// the only one.
pub fn find(
    repo: Repo,
    run: Option<&str>,
    task: Option<&str>,
    flags: FlagSettings,
) -> Result<(Session, usize)> {
    let mut out = ManualTask::all(&repo)?;
    out.retain(|out| run.is_none_or(|run| out.target.name.as_str() == run));
    out.retain(|out| task.is_none_or(|task| out.task.as_str().eq_ignore_ascii_case(task)));
    if out.iter().any(ManualTask::is_here) {
        out.retain(ManualTask::is_here);
    }
    let out = match &out[..] {
        [only] => only,
        [] => {
            let what = task.map_or("no task is out".to_owned(), |task| {
                format!("task {task} is not out")
            });
            return Err(Error::usage(what).hint("Take one with `git sdd next PLAN`."));
        }
        several => {
            let names = several
                .iter()
                .map(|out| format!("task {} of the run {}", out.task, out.target.name));
            return Err(Error::usage(format!(
                "several tasks are out: {}",
                names.collect::<Vec<_>>().join(", ")
            ))
            .hint("Type the command in the task's worktree, or name the task and its --run."));
        }
    };
    let session = Session::of_file(repo, out.target.clone(), flags)?;
    let task = session.state().find(out.task.as_str())?;
    Ok((session, task))
}
