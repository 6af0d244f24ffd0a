//! Removing what a run has left, and the slots that nobody uses.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::losses::{self, Loss, Merges};
use crate::controller::{StepContext, is_here};
use crate::error::{Doing, Error, Result};
use crate::git::{Original, RESCUED, Repo, Worktree, rescued_as};
use crate::id::{ObjectId, Rev};
use crate::process::StepToken;
use crate::run::RunState;
use crate::slots::{Lease, Pool, disk};
use crate::store::RunCommits;
use crate::store::RunFiles;
use crate::worker;

/// A directory, and the bytes that it takes on disk.
pub type Space = (PathBuf, u64);

/// All that would go. Listing it changes nothing.
#[derive(Default)]
pub struct Leftovers {
    pub worktrees: Vec<Space>,
    pub branches: Vec<(String, ObjectId)>,
    /// Those that keep the attempts.
    pub refs: Vec<(String, ObjectId)>,
    pub records: Option<Space>,
    pub slots: Vec<Space>,
    /// The branches that stay, each with where it is checked out.
    pub in_use: Vec<(String, PathBuf)>,
    /// The work that would be lost.
    pub losses: Vec<Loss>,
    /// The commits that hold the run as a squash, each with the last of the run's that it holds. They are remembered.
    pub squashes: Vec<(Original, Rev)>,
    /// How many refs stay under [`RESCUED`].
    pub rescued: usize,
    /// The worktrees that were only renamed, since git cannot store all that they hold.
    pub set_aside: Vec<PathBuf>,
    /// What a person has made by hand, and the name that it is rescued under.
    handiwork: Vec<(String, ObjectId)>,
    /// The worktrees that hold a person's work, each with its branch and the commit that it was lent at.
    unfinished: Vec<(PathBuf, String, Rev)>,
}

impl Leftovers {
    pub fn find(repo: &Repo, pool: &Pool, run: Option<&(RunFiles, RunState)>) -> Result<Self> {
        let mut slots = pool.idle()?;
        slots.retain(|slot| may_go(slot, run.map(|(_, state)| state)));
        let mut found = Self { slots: slots.iter().map(|slot| space(slot.path())).collect(), ..Self::default() };
        found.rescued = repo.refs(RESCUED)?.len();
        let Some((records, state)) = run else { return Ok(found) };
        found.add_worktrees(repo, state)?;
        found.add_refs(repo, state)?;
        found.rescued += found.handiwork.len() + found.unfinished.len();
        let has_journal = records.plan().is_some();
        found.records = has_journal.then(|| space(records.dir()));
        // Where the branch was deleted, the journal is the last thing that knows its commits.
        let has_branch = found.branches.iter().any(|(branch, _)| *branch == state.name.branch());
        if has_branch || (has_journal && state.begun && repo.has(&state.tip)) {
            let merges = Merges::find(&RunCommits::new(repo, state), state, &state.tip)?;
            found.losses.extend(merges.loss(state));
            found.losses.extend(losses::unwritten(repo, state)?);
            found.squashes = merges.squashes;
        }
        let unsaved: Vec<_> = slots.iter().filter_map(Lease::unsaved_work).collect();
        found.losses.extend(losses::unfinished(repo, state, &unsaved)?);
        Ok(found)
    }

    fn add_worktrees(&mut self, repo: &Repo, state: &RunState) -> Result<()> {
        let prefix = format!("sdd/{}/", state.name);
        for (branch, dir) in repo.manual_worktrees().into_iter().filter(|(branch, _)| branch.starts_with(&prefix)) {
            if is_here(&dir) {
                return Err(Error::usage("this worktree is one of those that would be removed")
                    .hint("Run `git sdd clean` in your own checkout."));
            }
            let task = state.task_specs().iter().position(|card| state.name.task_branch(&card.id) == branch);
            let lent_at = task.and_then(|task| state.tasks[task].manual.as_ref()).map_or(&state.tip, |it| &it.base);
            if has_work(repo, &dir, lent_at)? {
                self.losses
                    .push(Loss::ByHand { task: task.map(|task| state.task_spec(task).id.clone()), dir: dir.clone() });
                self.unfinished.push((dir.clone(), branch.clone(), lent_at.clone()));
            }
            let head = repo.head_of(&Worktree::of_person(repo.location(), &dir), "HEAD")?;
            let tip = repo.resolve(&format!("refs/heads/{branch}"))?;
            let left = tip.filter(|tip| tip.tree != lent_at.tree && Some(tip) != head.as_ref());
            self.handiwork.extend(left.map(|tip| (format!("{}/by-hand-branch", &branch["sdd/".len()..]), tip.commit)));
            self.worktrees.push(space(&dir));
        }
        Ok(())
    }

    fn add_refs(&mut self, repo: &Repo, state: &RunState) -> Result<()> {
        let commits = RunCommits::new(repo, state);
        let lent: Vec<_> = repo.manual_worktrees().into_iter().map(|(branch, _)| branch).collect();
        for (name, commit) in repo.refs(&format!("refs/heads/sdd/{}/", state.name))? {
            let branch = name.trim_start_matches("refs/heads/").to_owned();
            let goes = |top: &PathBuf| self.worktrees.iter().any(|(dir, _)| dir == top);
            if let Some(top) = repo.checked_out_at(&branch)?.filter(|top| !goes(top)) {
                self.in_use.push((branch, top));
                continue;
            }
            if branch != state.name.branch()
                && !lent.contains(&branch)
                && let Some(tip) = repo.resolve(&name)?
            {
                self.losses.extend(losses::on_task_branch(repo, state, &commits, &branch, &tip)?);
            }
            self.branches.push((branch, commit));
        }
        self.refs = repo.refs(&state.name.refs())?;
        for (name, commit) in &self.refs {
            if name.rsplit('/').next().is_some_and(|last| last.starts_with("by-hand-")) {
                self.handiwork.push((name["refs/sdd/".len()..].to_owned(), commit.clone()));
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.spaces().next().is_none() && self.branches.is_empty() && self.refs.is_empty()
    }

    pub fn bytes(&self) -> u64 {
        self.spaces().map(|(_, bytes)| bytes).sum()
    }

    fn spaces(&self) -> impl Iterator<Item = &Space> {
        self.worktrees.iter().chain(&self.records).chain(&self.slots)
    }

    /// The records go last, so that a `clean` that is cut short can be repeated.
    /// Without `force`, a commit of the user's that is merged only as a copy stays reachable, too.
    pub fn remove(&mut self, context: &StepContext, run: Option<&(RunFiles, RunState)>, force: bool) -> Result<()> {
        let StepContext { repo, pool, .. } = context;
        if let Some((_, state)) = run {
            let commits = RunCommits::new(repo, state);
            commits.record(&self.squashes)?;
            if !force {
                self.rescued += commits.rescue(&self.branches)?.len();
            }
        }
        self.handiwork.iter().try_for_each(|(name, commit)| repo.set_ref(&rescued_as(name, commit), commit))?;
        for (dir, branch, lent_at) in &self.unfinished {
            let keep_as = format!("{RESCUED}{}/by-hand-{}", &branch["sdd/".len()..], &StepToken::unique().0[..8]);
            self.set_aside.extend(worker::close_directory(repo, dir, &context.environment(lent_at, &[])?, &keep_as)?);
        }
        for (dir, _) in &self.worktrees {
            repo.unregister(&Worktree::of_person(repo.location(), dir))?;
            remove(dir)?;
        }
        pool.clear(|slot| may_go(slot, run.map(|(_, state)| state)))?;
        let branches = self.branches.iter().map(|(branch, commit)| (format!("refs/heads/{branch}"), commit.clone()));
        repo.delete_refs(self.refs.iter().cloned().chain(branches))?;
        run.map_or(Ok(()), |(records, _)| remove(records.dir()))
    }
}

/// A slot stays if it holds the only copy of another run's work, which that run's next step saves.
fn may_go(slot: &Lease, run: Option<&RunState>) -> bool {
    slot.unsaved_work().is_none_or(|keep_as| run.is_some_and(|state| keep_as.starts_with(&state.name.refs())))
}

fn remove(dir: &Path) -> Result<()> {
    disk::remove(dir).doing(|| format!("remove {}", dir.display()))
}

/// Commits count, even once the directory is gone. Files that git cannot read may hold anything.
fn has_work(repo: &Repo, dir: &Path, lent_at: &Rev) -> Result<bool> {
    let worktree = Worktree::of_person(repo.location(), dir);
    let status =
        worktree.git().args(["--no-optional-locks", "status", "--porcelain", "--untracked-files=normal", "--ignored"]);
    let has_committed = repo.head_of(&worktree, "HEAD")?.is_some_and(|head| head.tree != lent_at.tree);
    Ok(has_committed || (dir.exists() && !status.run().is_ok_and(|changes| changes.is_empty())))
}

fn space(dir: &Path) -> Space {
    (dir.to_owned(), bytes_under(dir))
}

/// A file with several links counts for its share.
fn bytes_under(path: &Path) -> u64 {
    const BLOCK_BYTES: u64 = 512;
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            let within = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| bytes_under(&entry.path()));
            found.blocks() * BLOCK_BYTES + within.sum::<u64>()
        }
        Ok(found) => found.blocks() * BLOCK_BYTES / found.nlink().max(1),
        Err(_) => 0,
    }
}
