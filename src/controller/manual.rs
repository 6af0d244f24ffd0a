//! A task in a person's hands: lending them a worktree, taking their work in, and putting the
//! worktree away.

use std::path::{Path, PathBuf};

use super::{Session, is_installed};
use crate::agent::{Reply, ReplyBody, Report, Review, Role, Usage, brief};
use crate::config::Team;
use crate::error::{Doing, Error, Result};
use crate::git::{Repo, Worktree, create_private_dir};
use crate::id::{Rev, TaskId};
use crate::run::job::{CheckResult, Environment, Outcome};
use crate::run::{Decision, Implementer, ManualWorktree, Purpose, RunEnd, Suite};
use crate::store::{self, RunFiles, Target};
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

/// Where the files of a worktree are, now that it is gone.
pub struct SavedWorktree {
    pub task: TaskId,
    pub reference: String,
    /// The directory, if it holds something that git cannot store.
    pub directory: Option<PathBuf>,
}

/// A task that a person has.
pub struct ManualTask {
    pub target: Target,
    pub task: TaskId,
    pub worktree: PathBuf,
}

impl ManualTask {
    /// In every run.
    pub fn all(repo: &Repo) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for (_, state) in RunFiles::readable(repo.location()) {
            let target = Target::of(&state);
            all.extend(
                state
                    .task_specs()
                    .iter()
                    .zip(&state.tasks)
                    .filter_map(|(spec, task)| {
                        Some(Self {
                            target: target.clone(),
                            task: spec.id.clone(),
                            worktree: task.manual.clone()?.dir.into(),
                        })
                    }),
            );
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
    /// Those agents that can help a person with their task.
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

    /// Gives the task a worktree, with the work so far. One that it has already is left as it is.
    pub fn hand_out(&mut self, task: usize) -> Result<ManualStart> {
        let state = self.state();
        let progress = &self.state().tasks[task];
        let id = state.task_spec(task).id.clone();
        let tip = &state.tip;
        let (base, at) = progress
            .work()
            .map_or((tip, tip), |work| (&work.base, &work.rev));
        let mut base = base.clone();
        let at = at.clone();
        let mut failed_setup = Vec::new();
        let worktree = match &progress.manual {
            Some(ManualWorktree {
                dir,
                base: given_at,
            }) if worker::is_manual_worktree_open(self.repo(), Path::new(dir)) => {
                base = given_at.clone();
                PathBuf::from(dir)
            }
            _ => {
                let runs = self.context.data_dir()?.join(state.name.as_str());
                create_private_dir(&runs)?;
                let dir = runs
                    .canonicalize()
                    .doing(|| format!("find {}", runs.display()))?
                    .join(id.slug());
                // What is left of a worktree that the person deleted may hold their commits.
                self.put_away_if(|other| other == task)?;
                self.decide(
                    task,
                    Decision::Hand {
                        worktree: Some(dir.display().to_string()),
                        base: base.clone(),
                    },
                )?;
                let branch = self.state().name.task_branch(&id);
                let environment = self.environment(task, &at)?;
                failed_setup =
                    worker::open_manual_worktree(self.repo(), &dir, &branch, &at, &environment)?;
                dir
            }
        };
        Ok(ManualStart {
            task,
            brief: self.brief_by_hand(task, &base)?,
            worktree,
            failed_setup,
        })
    }

    /// Records the files in the task's worktree as an attempt. False if that attempt is in the
    /// gates already.
    pub fn hand_in(&mut self, task: usize, report: Report) -> Result<bool> {
        let (dir, given_at) = self.hand(task)?;
        let state = self.state();
        let spec = self.state().task_spec(task);
        let base = self.base_in(&dir, given_at)?;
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
            &self.brief_by_hand(task, &base)?,
        )?;
        let purpose = Purpose::Implement {
            by: Implementer::Person,
            tier: spec.tier,
            base,
            early: false,
        };
        let reply = Reply {
            body: ReplyBody::Report(Box::new(report)),
            usage: Usage::default(),
            denials: Vec::new(),
        };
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

    /// The caller has seen that the verdict is due.
    pub fn self_review(&mut self, task: usize, role: Role, review: Review) -> Result<()> {
        self.decide(task, Decision::SelfReview { role, review })
    }

    /// Leaves the task to agents again. They go on from what was last submitted.
    pub fn give_back(&mut self, task: usize) -> Result<()> {
        let (_, base) = self.hand(task)?;
        self.decide(
            task,
            Decision::Hand {
                worktree: None,
                base,
            },
        )?;
        self.store.stop(RunEnd::Paused).map(drop)
    }

    /// Removes the worktree of each task that is no longer out, and keeps its files under a ref.
    pub fn put_away(&self) -> Result<Vec<SavedWorktree>> {
        self.put_away_if(|task| self.state().tasks[task].manual.is_none())
    }

    fn put_away_if(&self, is_over: impl Fn(usize) -> bool) -> Result<Vec<SavedWorktree>> {
        let repo = self.repo();
        let state = self.state();
        let mut saved = Vec::new();
        for (branch, dir) in repo.manual_worktrees() {
            let Some(task) = state.task_of_branch(&branch).filter(|task| is_over(*task)) else {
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

    fn hand(&self, task: usize) -> Result<(PathBuf, Rev)> {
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

    /// What the files in `dir` build on. To get past a conflict, the person merges the run branch
    /// in.
    fn base_in(&self, dir: &Path, given_at: Rev) -> Result<Rev> {
        let repo = self.repo();
        let mut base = given_at;
        for name in ["HEAD", "MERGE_HEAD"] {
            let head = repo.resolve_in(&Worktree::manual(repo.location(), dir), name)?;
            let shared = head
                .map(|head| repo.merge_base(&head.commit, &self.state().tip.commit))
                .transpose()?;
            if let Some(shared) = shared.flatten()
                && !repo.is_ancestor(&shared.commit, &base.commit)?
            {
                base = shared;
            }
        }
        Ok(base)
    }

    fn brief_by_hand(&self, task: usize, base: &Rev) -> Result<String> {
        let mut assignment = self.assignment(task, base)?;
        // Whoever does this one may go on to the next, so they are shown no task that is still to
        // do.
        let to_do: Vec<_> = self.state().unsettled().collect();
        assignment.related.retain(|named| {
            !to_do
                .iter()
                .any(|other| self.state().task_spec(*other).text == named.text)
        });
        let brief = brief::by_hand(&assignment, self.revision(task)?.as_ref());
        let redirect = Redirect {
            finder: CheckoutPathFinder::new(&self.repo().location().top),
            worktree: &self.hand(task)?.0,
        };
        let brief = redirect.brief(&brief, &[assignment.checks, assignment.commands].concat());
        worker::mask_secrets(
            self.repo().location(),
            &self.environment(task, base)?,
            &brief,
        )
    }

    fn environment(&self, task: usize, at: &Rev) -> Result<Environment> {
        self.context.environment(at, &self.task_paths(task))
    }

    fn decide(&mut self, task: usize, decision: Decision) -> Result<()> {
        self.store.decide(task, decision)?;
        self.store.sync()
    }
}
