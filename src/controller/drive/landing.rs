//! Commits, lands and pushes, which are the things that the controller has git do itself.

use super::driver::{Driver, GitDone};
use crate::controller::NewCommit;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::run::{CheckpointDraft, Commit, Trailers};
use crate::store::{RunCommits, RunStore, branch};

/// Every step lists the branches, and each task leaves one, so a long run would slow down on loose
/// refs.
const PACK_REFS_EVERY: usize = 50;

impl Driver<'_> {
    pub(super) fn on_git_done(&mut self, done: GitDone) -> Result<()> {
        match done {
            // A signature may have taken minutes. If the task is still to land, it is committed again.
            GitDone::Committed { task, .. } if self.has_user_stepped_in(task) => {}
            GitDone::Committed { task, commit } => self.land(task, *commit)?,
            GitDone::Pushed(Ok(remote)) => self.record(|store| store.pushed(remote))?,
            GitDone::Pushed(Err(error)) => return self.give_up_push(error),
        }
        self.look_outside()?;
        self.act()
    }

    fn start_slow_git(&mut self, work: impl FnOnce(&Repo) -> Result<GitDone> + Send + 'static) {
        self.observer.release_terminal();
        let location = self.session.repo().location().clone();
        self.slow_git
            .spawn_blocking(move || work(&Repo::open(&location)?));
    }

    pub(super) fn start_commit(&mut self, task: usize) -> Result<()> {
        let state = self.session.state();
        let Some(CheckpointDraft {
            tree,
            message,
            checkpoint,
            ..
        }) = state.draft_checkpoint(task)
        else {
            let id = &state.task_spec(task).id;
            return Err(Error::failure(format!(
                "task {id} has no work on the tip of {}",
                state.name.branch()
            )));
        };
        let new = NewCommit::on_tip(state, tree, &message, &Trailers::Task(checkpoint));
        let author = self.author.clone();
        self.start_slow_git(move |repo| {
            Ok(GitDone::Committed {
                task,
                commit: Box::new(new.create(repo, &author)?),
            })
        });
        Ok(())
    }

    fn land(&mut self, task: usize, commit: Commit) -> Result<()> {
        self.session.store.sync()?;
        let repo = self.session.repo();
        let state = self.session.state();
        if !branch::advance(repo, state, &commit.rev)? {
            // An agent's commit on the run branch is undone. A commit of the user's becomes the new
            // tip.
            repo.undo_agent_commits()?;
            branch::ensure_exists(repo, state)?;
            if !branch::advance(repo, state, &commit.rev)? {
                let stuck =
                    Error::failure(format!("could not move the branch {}", state.name.branch()));
                return if self.reconcile()? {
                    Ok(())
                } else {
                    Err(stuck)
                };
            }
        }
        self.slots.release(|holder| holder != Some(task));
        repo.set_task_branch(&state.task_branch(task), Some(&commit.rev.commit))?;
        if (state.landings.len() + 1).is_multiple_of(PACK_REFS_EVERY) {
            repo.pack_refs();
        }
        self.record(|store| store.landed(commit))?;
        self.record_notices()
    }

    pub(super) fn start_push(&mut self) -> Result<()> {
        let state = self.session.state();
        if let Err(error) = RunCommits::ensure_publishable(self.session.repo(), state) {
            return self.give_up_push(error);
        }
        let from = state.from.clone();
        let branch = state.name.branch();
        self.start_slow_git(move |repo| {
            let pushed = repo
                .push_remote(from.as_deref())
                .and_then(|remote| repo.push(&remote, &branch).map(|()| remote));
            Ok(GitDone::Pushed(pushed))
        });
        Ok(())
    }

    /// Uses up the answer that asked for the push. Otherwise a push that cannot work would be tried
    /// on every resume.
    fn give_up_push(&mut self, error: Error) -> Result<()> {
        self.record(RunStore::end_shortage).and(Err(error))
    }
}
