//! The work of `git sdd clean`: finds and removes what a run has left, and the slots that are not
//! in use.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::losses::{self, Loss, MergeStatus};
use super::writeback;
use crate::controller::{StepContext, is_here};
use crate::error::{Doing, Error, Result};
use crate::git::{CommitInfo, RESCUED_REFS, Repo, Worktree, rescue_ref_name};
use crate::id::{ObjectId, Rev};
use crate::process::StepToken;
use crate::run::RunState;
use crate::slots::{Lease, SlotPool, disk};
use crate::store::{RunCommits, RunFiles};
use crate::worker;

/// A directory and its size on disk.
pub struct SizedDir {
    pub path: PathBuf,
    pub bytes: u64,
}

/// The worktree of a manual task, with changes that the person has not submitted.
struct DirtyWorktree {
    dir: PathBuf,
    branch: String,
    /// The revision at which the person took the task.
    base: Rev,
}

/// Everything that `clean` would remove, and what it would keep. Finding it changes nothing.
#[derive(Default)]
pub struct Leftovers {
    pub worktrees: Vec<SizedDir>,
    pub branches: Vec<(String, ObjectId)>,
    /// The refs that keep the run's attempts.
    pub refs: Vec<(String, ObjectId)>,
    pub records: Option<SizedDir>,
    pub slots: Vec<SizedDir>,
    /// The branches that are kept because they are checked out, each with the directory of its
    /// checkout.
    pub in_use: Vec<(String, PathBuf)>,
    /// The work that would be lost.
    pub losses: Vec<Loss>,
    /// The squash commits that contain the run's work, each with the last commit of the run that
    /// it contains. They are recorded before the run is removed, so that its tasks still count
    /// as done.
    pub squashes: Vec<(CommitInfo, Rev)>,
    /// How many refs stay under [`RESCUED_REFS`].
    pub rescued: usize,
    /// The worktrees that were renamed and not removed, because git cannot store all of their
    /// contents.
    pub set_aside: Vec<PathBuf>,
    /// Commits that a person made for a manual task, each with the name under which it will be
    /// rescued.
    manual_commits: Vec<(String, ObjectId)>,
    /// The worktrees of manual tasks that hold work which has to be saved first.
    dirty_worktrees: Vec<DirtyWorktree>,
}

impl Leftovers {
    pub fn find(repo: &Repo, pool: &SlotPool, run: Option<&(RunFiles, RunState)>) -> Result<Self> {
        let mut slots = pool.idle()?;
        slots.retain(|slot| is_removable(slot, run.map(|(_, state)| state)));
        let mut found = Self {
            slots: slots.iter().map(|slot| measure(slot.path())).collect(),
            rescued: repo.refs(RESCUED_REFS)?.len(),
            ..Self::default()
        };
        let Some((records, state)) = run else {
            return Ok(found);
        };
        found.add_worktrees(repo, state)?;
        found.add_refs(repo, state)?;
        found.rescued += found.manual_commits.len() + found.dirty_worktrees.len();
        let has_journal = records.plan().is_some();
        found.records = has_journal.then(|| measure(records.dir()));
        // If the user has deleted the run branch, the journal is the last record of its commits.
        let has_branch = found
            .branches
            .iter()
            .any(|(branch, _)| *branch == state.name.branch());
        if has_branch || (has_journal && state.begun && repo.has_commit(&state.tip)) {
            let merges = MergeStatus::find(&RunCommits::new(repo, state), state, &state.tip)?;
            found.losses.extend(merges.loss(state));
            let unwritten = writeback::unwritten(repo, state)?;
            if !unwritten.is_empty() {
                found.losses.push(Loss::Unwritten(unwritten));
            }
            found.squashes = merges.squashes;
        }
        let unsaved: Vec<_> = slots.iter().filter_map(Lease::unsaved_work).collect();
        found
            .losses
            .extend(losses::unfinished(repo, state, &unsaved)?);
        Ok(found)
    }

    fn add_worktrees(&mut self, repo: &Repo, state: &RunState) -> Result<()> {
        let prefix = format!("sdd/{}/", state.name);
        for (branch, dir) in repo
            .manual_worktrees()
            .into_iter()
            .filter(|(branch, _)| branch.starts_with(&prefix))
        {
            if is_here(&dir) {
                return Err(
                    Error::usage("this worktree is one of those that would be removed")
                        .hint("Run `git sdd clean` in your own checkout."),
                );
            }
            let task = state.task_of_branch(&branch);
            let base = task
                .and_then(|task| state.tasks[task].manual.as_ref())
                .map_or(&state.tip, |it| &it.base);
            if has_work(repo, &dir, base)? {
                self.losses.push(Loss::ManualWork {
                    task: task.map(|task| state.task_spec(task).id.clone()),
                    dir: dir.clone(),
                });
                self.dirty_worktrees.push(DirtyWorktree {
                    dir: dir.clone(),
                    branch: branch.clone(),
                    base: base.clone(),
                });
            }
            let head = repo.resolve_in(&Worktree::manual(repo.location(), &dir), "HEAD")?;
            let tip = repo.resolve(&format!("refs/heads/{branch}"))?;
            let abandoned = tip.filter(|tip| tip.tree != base.tree && Some(tip) != head.as_ref());
            if let Some(tip) = abandoned {
                let name = format!("{}/by-hand-branch", &branch["sdd/".len()..]);
                self.manual_commits.push((name, tip.commit));
            }
            self.worktrees.push(measure(&dir));
        }
        Ok(())
    }

    fn add_refs(&mut self, repo: &Repo, state: &RunState) -> Result<()> {
        let commits = RunCommits::new(repo, state);
        let manual_worktrees = repo.manual_worktrees();
        for (name, commit) in repo.refs(&format!("refs/heads/sdd/{}/", state.name))? {
            let branch = name.trim_start_matches("refs/heads/").to_owned();
            let is_removed = |top: &PathBuf| self.worktrees.iter().any(|dir| dir.path == *top);
            if let Some(top) = repo.checked_out_at(&branch)?.filter(|top| !is_removed(top)) {
                self.in_use.push((branch, top));
                continue;
            }
            if branch != state.name.branch()
                && manual_worktrees.iter().all(|(manual, _)| *manual != branch)
                && let Some(tip) = repo.resolve(&name)?
            {
                self.losses.extend(losses::on_task_branch(
                    repo, state, &commits, &branch, &tip,
                )?);
            }
            self.branches.push((branch, commit));
        }
        self.refs = repo.refs(&state.name.refs())?;
        for (name, commit) in &self.refs {
            if name
                .rsplit('/')
                .next()
                .is_some_and(|last| last.starts_with("by-hand-"))
            {
                self.manual_commits
                    .push((name["refs/sdd/".len()..].to_owned(), commit.clone()));
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.dirs().next().is_none() && self.branches.is_empty() && self.refs.is_empty()
    }

    pub fn bytes(&self) -> u64 {
        self.dirs().map(|dir| dir.bytes).sum()
    }

    fn dirs(&self) -> impl Iterator<Item = &SizedDir> {
        self.worktrees
            .iter()
            .chain(&self.records)
            .chain(&self.slots)
    }

    /// Removes everything that was found. The run's records are removed last, so that an
    /// interrupted `clean` can be repeated.
    ///
    /// Without `force`, a commit of the user's stays reachable even if a copy of it has been
    /// merged.
    pub fn remove(
        &mut self,
        context: &StepContext,
        run: Option<&(RunFiles, RunState)>,
        force: bool,
    ) -> Result<()> {
        let StepContext { repo, pool, .. } = context;
        if let Some((_, state)) = run {
            let commits = RunCommits::new(repo, state);
            commits.record(&self.squashes)?;
            if !force {
                self.rescued += commits.rescue(&self.branches)?.len();
            }
        }
        for (name, commit) in &self.manual_commits {
            repo.set_ref(&rescue_ref_name(name, commit), commit)?;
        }
        for DirtyWorktree { dir, branch, base } in &self.dirty_worktrees {
            let keep_as = format!(
                "{RESCUED_REFS}{}/by-hand-{}",
                &branch["sdd/".len()..],
                &StepToken::unique().0[..8]
            );
            self.set_aside.extend(worker::close_manual_worktree(
                repo,
                dir,
                &context.environment(base, &[], &[])?,
                &keep_as,
            )?);
        }
        for dir in &self.worktrees {
            repo.unregister_worktree(&Worktree::manual(repo.location(), &dir.path))?;
            remove(&dir.path)?;
        }
        pool.clear(|slot| is_removable(slot, run.map(|(_, state)| state)))?;
        let branches = self
            .branches
            .iter()
            .map(|(branch, commit)| (format!("refs/heads/{branch}"), commit.clone()));
        repo.delete_refs(self.refs.iter().cloned().chain(branches))?;
        run.map_or(Ok(()), |(records, _)| remove(records.dir()))
    }
}

/// Whether an idle slot may be removed. It is kept if it holds the only copy of another run's work,
/// which that run's next step will save.
fn is_removable(slot: &Lease, run: Option<&RunState>) -> bool {
    slot.unsaved_work()
        .is_none_or(|keep_as| run.is_some_and(|state| keep_as.starts_with(&state.name.refs())))
}

fn remove(dir: &Path) -> Result<()> {
    disk::remove(dir).doing(|| format!("remove {}", dir.display()))
}

/// Whether a person has changed anything in the worktree since `base`. Commits count even if the
/// directory is gone. If `git status` fails, the directory is assumed to hold work.
fn has_work(repo: &Repo, dir: &Path, base: &Rev) -> Result<bool> {
    let worktree = Worktree::manual(repo.location(), dir);
    let status = worktree.git().args([
        "--no-optional-locks",
        "status",
        "--porcelain",
        "--untracked-files=normal",
        "--ignored",
    ]);
    let has_committed = repo
        .resolve_in(&worktree, "HEAD")?
        .is_some_and(|head| head.tree != base.tree);
    Ok(has_committed || (dir.exists() && !status.run().is_ok_and(|changes| changes.is_empty())))
}

fn measure(dir: &Path) -> SizedDir {
    SizedDir {
        path: dir.to_owned(),
        bytes: bytes_under(dir),
    }
}

/// The disk space under `path`. The size of a file with several hard links is divided among the
/// links.
fn bytes_under(path: &Path) -> u64 {
    const BLOCK_BYTES: u64 = 512;
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            let within = fs::read_dir(path)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| bytes_under(&entry.path()));
            found.blocks() * BLOCK_BYTES + within.sum::<u64>()
        }
        Ok(found) => found.blocks() * BLOCK_BYTES / found.nlink().max(1),
        Err(_) => 0,
    }
}
