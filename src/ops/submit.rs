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

/// Drives the run until the task has landed or has to wait. The given `verdicts` are recorded first
/// if they are due, and `ask` is called for each verdict that falls due later.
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

/// Finds the manual task that a command refers to: the named one, the one whose worktree is the
/// current directory, or the only one.
pub fn find(
    repo: Repo,
    run: Option<&str>,
    task: Option<&str>,
    flags: FlagSettings,
) -> Result<(Session, usize)> {
    let mut found = ManualTask::all(&repo)?;
    found.retain(|it| run.is_none_or(|run| it.target.name.as_str() == run));
    found.retain(|it| task.is_none_or(|task| it.task.as_str().eq_ignore_ascii_case(task)));
    if found.iter().any(ManualTask::is_here) {
        found.retain(ManualTask::is_here);
    }
    let manual = match &found[..] {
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
                .map(|it| format!("task {} of the run {}", it.task, it.target.name));
            return Err(Error::usage(format!(
                "several tasks are out: {}",
                names.collect::<Vec<_>>().join(", ")
            ))
            .hint("Type the command in the task's worktree, or name the task and its --run."));
        }
    };
    let session = Session::of_file(repo, manual.target.clone(), flags)?;
    let task = session.state().find(manual.task.as_str())?;
    Ok((session, task))
}
