//! Tasks that a person does: opens a worktree for them, records their work as an attempt, and
//! closes the worktree.

use std::path::{Path, PathBuf};

use super::{Session, is_installed};
use crate::agent::{Reply, ReplyBody, Report, Review, Role, brief};
use crate::config::Team;
use crate::error::{Doing, Error, Result};
use crate::git::{Repo, Worktree, create_private_dir};
use crate::id::{Rev, TaskId};
use crate::run::job::{Environment, Outcome};
use crate::run::{CheckResult, Decision, Implementer, ManualWorktree, Purpose, RunEnd, Suite};
use crate::store::{self, RunFiles, Target, branch};
use crate::worker;
use crate::worker::redirect::{CheckoutPathFinder, Redirect};

/// What `Sdd-Agent` says.
const AGENT: &str = "by hand";

pub struct ManualStart {
    pub task: usize,
    pub worktree: PathBuf,
    pub brief: String,
    pub failed_setup: Vec<CheckResult>,
}

/// Where the files of a closed worktree are kept.
pub struct SavedWorktree {
    pub task: TaskId,
    pub reference: String,
    /// The directory, if it holds something that git cannot store.
    pub directory: Option<PathBuf>,
}

/// A task that a person is doing.
pub struct ManualTask {
    pub target: Target,
    pub task: TaskId,
    pub worktree: PathBuf,
}

impl ManualTask {
    /// The manual tasks of every run.
    pub fn all(repo: &Repo) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for (_, state) in RunFiles::readable(repo.location()) {
            for (spec, task) in state.task_specs().iter().zip(&state.tasks) {
                if let Some(worktree) = &task.manual {
                    all.push(Self {
                        target: Target::of(&state),
                        task: spec.id.clone(),
                        worktree: PathBuf::from(&worktree.dir),
                    });
                }
            }
        }
        Ok(all)
    }

    pub fn is_here(&self) -> bool {
        is_here(&self.worktree)
    }
}

/// Whether the command was typed in `worktree`.
pub fn is_here(worktree: &Path) -> bool {
    std::env::current_dir().is_ok_and(|here| here.starts_with(worktree))
}

impl Session {
    /// The agents that can help a person with their task: all but the implementer.
    pub fn assistants(&self) -> Result<Team> {
        let team = Team::without_implementer(&self.context.config, &|program| {
            is_installed(self.repo(), program)
        })?;
        team.check_budget(&self.context.config).map(|()| team)
    }

    /// A person does not wait for an agent's capacity: their reviewers are simply tried again.
    pub fn end_shortage(&mut self) -> Result<()> {
        if self.state().shortage.is_some() {
            self.store.end_shortage()?;
        }
        Ok(())
    }

    /// Opens a worktree for the task, with the work so far. An open worktree is left as it is.
    pub fn hand_out(&mut self, task: usize) -> Result<ManualStart> {
        let state = self.state();
        let facts = &state.tasks[task];
        let tip = &state.tip;
        let (base, at) = facts
            .work()
            .map_or((tip, tip), |work| (&work.base, &work.rev));
        let mut base = base.clone();
        let at = at.clone();
        let mut failed_setup = Vec::new();
        let worktree = match &facts.manual {
            Some(ManualWorktree {
                dir,
                base: first_base,
            }) if worker::is_manual_worktree_open(self.repo(), Path::new(dir)) => {
                base = first_base.clone();
                PathBuf::from(dir)
            }
            _ => {
                let runs = self.context.data_dir()?.join(state.name.as_str());
                create_private_dir(&runs)?;
                let dir = runs
                    .canonicalize()
                    .doing(|| format!("find {}", runs.display()))?
                    .join(state.task_spec(task).id.slug());
                // What is left of a worktree that the person deleted may hold their commits.
                self.close_worktrees_of(|other| other == task)?;
                self.decide(
                    task,
                    Decision::Manual {
                        worktree: Some(dir.display().to_string()),
                        base: base.clone(),
                    },
                )?;
                let branch = self.state().task_branch(task);
                let environment = self.environment(task, &at)?;
                failed_setup =
                    worker::open_manual_worktree(self.repo(), &dir, &branch, &at, &environment)?;
                dir
            }
        };
        Ok(ManualStart {
            task,
            brief: self.manual_brief(task, &base)?,
            worktree,
            failed_setup,
        })
    }

    /// Records the files in the task's worktree as an attempt. False if that attempt is in the
    /// gates already.
    pub fn hand_in(&mut self, task: usize, report: Report) -> Result<bool> {
        let (dir, first_base) = self.manual_worktree(task)?;
        let state = self.state();
        let spec = state.task_spec(task);
        let base = self.base_in(&dir, first_base)?;
        let step = state.next_step();
        let environment = self.environment(task, &base)?;
        let keep_as = state.step_ref(Some(task), step);
        let (work, flaws) = worker::snapshot_manual_worktree(
            self.repo(),
            &dir,
            &base,
            &spec.scope,
            &environment,
            &keep_as,
        )?;
        if state.is_submitted(task, &work, &flaws, &report) {
            return self.repo().delete_ref(&keep_as).map(|()| false);
        }
        store::write_whole(
            &self.store.files.brief(step),
            &self.manual_brief(task, &base)?,
        )?;
        let purpose = Purpose::Implement {
            by: Implementer::Person,
            tier: spec.tier,
            base,
            early: false,
        };
        let reply = Reply::without_usage(ReplyBody::Report(Box::new(report)));
        self.store
            .start_step(Some(task), purpose, Some(AGENT.into()), Suite::default())?;
        self.store.finish_step(
            step,
            Outcome::Edited {
                reply,
                work: Some(work),
                flaws,
            },
        )?;
        self.store.sync().map(|()| true)
    }

    /// Records a person's verdict on their own work. The caller has to check that it is due.
    pub fn self_review(&mut self, task: usize, role: Role, review: Review) -> Result<()> {
        self.decide(task, Decision::SelfReview { role, review })
    }

    /// Leaves the task to agents again. They go on from what was last submitted.
    pub fn give_back(&mut self, task: usize) -> Result<()> {
        let (_, base) = self.manual_worktree(task)?;
        self.decide(
            task,
            Decision::Manual {
                worktree: None,
                base,
            },
        )?;
        self.store.stop(RunEnd::Paused).map(drop)
    }

    /// Removes the worktree of each task that a person no longer has, and keeps its files under a
    /// ref.
    pub fn put_away(&self) -> Result<Vec<SavedWorktree>> {
        self.close_worktrees_of(|task| self.state().tasks[task].manual.is_none())
    }

    fn close_worktrees_of(&self, is_closed: impl Fn(usize) -> bool) -> Result<Vec<SavedWorktree>> {
        let repo = self.repo();
        let state = self.state();
        let mut saved = Vec::new();
        for (branch, dir) in repo.manual_worktrees() {
            let Some(task) = state
                .task_of_branch(&branch)
                .filter(|task| is_closed(*task))
            else {
                continue;
            };
            if is_here(&dir) {
                std::env::set_current_dir(&repo.location().top).doing(|| "leave the worktree")?;
            }
            let id = state.task_spec(task).id.clone();
            let full_name = format!("refs/heads/{branch}");
            let prefix = format!("{}{}/by-hand-", state.name.refs(), id.slug());
            let reference = format!("{prefix}{}", repo.refs(&prefix)?.len() + 1);
            let head = repo.resolve_in(&Worktree::manual(repo.location(), &dir), "HEAD")?;
            if let Some(left) = repo
                .resolve(&full_name)?
                .filter(|tip| Some(tip) != head.as_ref())
            {
                repo.set_ref(&format!("{reference}-branch"), &left.commit)?;
            }
            let directory = worker::close_manual_worktree(
                repo,
                &dir,
                &self.environment(task, &state.tip)?,
                &reference,
            )?;
            match state.checkpoint(task) {
                _ if repo.checked_out_at(&branch)?.is_some() => {}
                Some((commit, _)) => repo.set_ref(&full_name, &commit.rev.commit)?,
                None => repo.delete_ref(&full_name)?,
            }
            saved.push(SavedWorktree {
                task: id,
                reference,
                directory,
            });
        }
        Ok(saved)
    }

    fn manual_worktree(&self, task: usize) -> Result<(PathBuf, Rev)> {
        let ManualWorktree { dir, base } =
            self.state().tasks[task].manual.clone().ok_or_else(|| {
                Error::usage(format!(
                    "task {} is no longer out",
                    self.state().task_spec(task).id
                ))
                .hint(
                    "`git sdd status` says what has become of it, and `git sdd next` hands out a \
                     task.",
                )
            })?;
        Ok((dir.into(), base))
    }

    /// The commit that the files in `dir` build on. It moves when the person merges the run branch
    /// in, to resolve a conflict.
    fn base_in(&self, dir: &Path, first_base: Rev) -> Result<Rev> {
        let repo = self.repo();
        let mut base = first_base;
        for name in ["HEAD", "MERGE_HEAD"] {
            if let Some(shared) = branch::fork_point(repo, self.state(), dir, name)?
                && !repo.is_ancestor(&shared.commit, &base.commit)?
            {
                base = shared;
            }
        }
        Ok(base)
    }

    fn manual_brief(&self, task: usize, base: &Rev) -> Result<String> {
        let mut assignment = self.assignment(task, base)?;
        // Whoever does this task may go on to the next, so the brief quotes no task that is still
        // to do.
        let state = self.state();
        assignment.related.retain(|named| {
            state
                .unsettled()
                .all(|other| state.task_spec(other).text != named.text)
        });
        let brief = brief::by_hand(&assignment, self.revision(task)?.as_ref());
        let redirect = Redirect {
            finder: CheckoutPathFinder::new(&self.repo().location().top),
            worktree: &self.manual_worktree(task)?.0,
        };
        let brief = redirect.brief(&brief, &[assignment.checks, assignment.commands].concat());
        worker::mask_secrets(
            self.repo().location(),
            &self.environment(task, base)?,
            &brief,
        )
    }

    fn environment(&self, task: usize, at: &Rev) -> Result<Environment> {
        self.context.environment(
            at,
            &self.task_paths(task),
            &self.state().plan_setup(Some(task)),
        )
    }

    fn decide(&mut self, task: usize, decision: Decision) -> Result<()> {
        self.store.decide(task, decision)?;
        self.store.sync()
    }
}
