//! Removing what a run has left, and the slots that nobody uses.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{books, tasks};
use crate::controller::{Workshop, distinct, is_here};
use crate::error::{Doing, Error, Result};
use crate::git::{RESCUED, Repo, Worktree, rescued_as};
use crate::id::{ObjectId, Rev};
use crate::journal::Records;
use crate::process::Token;
use crate::run::{Stamp, State};
use crate::slots::{Pool, disk};
use crate::step;

/// A directory, and the bytes that it takes on disk.
pub type Space = (PathBuf, u64);

/// All that would go. Listing it changes nothing.
#[derive(Default)]
pub struct Leftovers {
    pub worktrees: Vec<Space>,
    pub branches: Vec<String>,
    /// Those that keep the attempts.
    pub refs: Vec<String>,
    pub records: Option<Space>,
    pub slots: Vec<Space>,
    /// The branches that stay, each with where it is checked out.
    pub in_use: Vec<(String, PathBuf)>,
    /// The work that would be lost, in words.
    pub losses: Vec<String>,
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
    pub fn find(repo: &Repo, pool: &Pool, run: Option<&(Records, State)>) -> Result<Self> {
        let mut found = Self { slots: pool.idle()?.iter().map(|slot| space(slot.path())).collect(), ..Self::default() };
        found.rescued = repo.refs(RESCUED)?.len();
        let Some((records, state)) = run else { return Ok(found) };
        let prefix = format!("sdd/{}/", state.name);
        for (branch, dir) in repo.lent().into_iter().filter(|(branch, _)| branch.starts_with(&prefix)) {
            if is_here(&dir) {
                return Err(Error::usage("this worktree is one of those that would be removed")
                    .help("Run `git sdd clean` in your own checkout."));
            }
            let task = state.cards().iter().position(|card| state.name.task_branch(&card.id) == branch);
            let lent_at = task.and_then(|task| state.tasks[task].hand.as_ref()).map_or(&state.tip, |(_, base)| base);
            if has_work(repo, &dir, lent_at)? {
                let on = task.map(|task| format!(" on task {}", state.card(task).id)).unwrap_or_default();
                found.losses.push(format!("your work{on} in {}", dir.display()));
                found.unfinished.push((dir.clone(), branch.clone(), lent_at.clone()));
            }
            let head = repo.head_of(&Worktree::of_person(repo.location(), &dir), "HEAD")?;
            let tip = repo.resolve(&format!("refs/heads/{branch}"))?;
            let left = tip.filter(|tip| tip.tree != lent_at.tree && Some(tip) != head.as_ref());
            found.handiwork.extend(left.map(|tip| (format!("{}/by-hand-branch", &branch["sdd/".len()..]), tip.commit)));
            found.worktrees.push(space(&dir));
        }
        for (name, _) in repo.refs(&format!("refs/heads/{prefix}"))? {
            let branch = name.trim_start_matches("refs/heads/").to_owned();
            let goes = |top: &PathBuf| found.worktrees.iter().any(|(dir, _)| dir == top);
            match repo.checked_out_at(&branch)?.filter(|top| !goes(top)) {
                Some(top) => found.in_use.push((branch, top)),
                None => found.branches.push(branch),
            }
        }
        for (name, commit) in repo.refs(&state.name.refs())? {
            if name.rsplit('/').next().is_some_and(|last| last.starts_with("by-hand-")) {
                found.handiwork.push((name["refs/sdd/".len()..].to_owned(), commit));
            }
            found.refs.push(name);
        }
        found.rescued += found.handiwork.len() + found.unfinished.len();
        let has_journal = records.plan()?.is_some();
        found.records = has_journal.then(|| space(records.dir()));
        // Where the branch was deleted, the journal is the last thing that knows its commits.
        if found.branches.contains(&state.name.branch()) || (has_journal && state.begun && repo.has(&state.tip)) {
            found.losses.extend(unmerged(repo, state)?);
            let unwritten = books::unwritten(repo, state)?.join(", ");
            found.losses.extend((!unwritten.is_empty()).then(|| format!("what is not yet written in {unwritten}")));
        }
        Ok(found)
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
    pub fn remove(&mut self, workshop: &Workshop, records: Option<&Records>) -> Result<()> {
        let Workshop { repo, pool, .. } = workshop;
        self.handiwork.iter().try_for_each(|(name, commit)| repo.set_ref(&rescued_as(name, commit), commit))?;
        for (dir, branch, lent_at) in &self.unfinished {
            let keep_as = format!("{RESCUED}{}/by-hand-{}", &branch["sdd/".len()..], &Token::unique().0[..8]);
            self.set_aside.extend(step::close_directory(repo, dir, &workshop.environment(lent_at, &[])?, &keep_as)?);
        }
        for (dir, _) in &self.worktrees {
            repo.unregister(&Worktree::of_person(repo.location(), dir))?;
            remove(dir)?;
        }
        pool.clear()?;
        let branches = self.branches.iter().map(|branch| format!("refs/heads/{branch}"));
        let names: std::collections::HashSet<_> = self.refs.iter().cloned().chain(branches).collect();
        repo.delete_refs(repo.refs("refs/")?.into_iter().filter(|(name, _)| names.contains(name)))?;
        records.map_or(Ok(()), |records| remove(records.dir()))
    }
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

/// What the run branch has, and neither the starting branch, its upstream nor the current branch.
fn unmerged(repo: &Repo, state: &State) -> Result<Option<String>> {
    let upstream = state.from.iter().map(|from| format!("{from}@{{upstream}}"));
    let local = state.from.clone().into_iter().chain(repo.current_branch()?.filter(|it| !it.starts_with("sdd/")));
    let names = local.map(|branch| format!("refs/heads/{branch}")).chain(upstream);
    let mut lacking = repo.lacking(&state.base, &state.base, &state.tip)?;
    for branch in names.filter_map(|name| repo.resolve(&name).ok().flatten()) {
        let also = repo.lacking(&branch, &state.base, &state.tip)?;
        lacking.retain(|commit| also.iter().any(|other| other.rev == commit.rev));
    }
    let (mut landed, mut others) = (Vec::new(), Vec::new());
    for commit in lacking {
        match Stamp::read(&commit.message) {
            Some((.., Stamp::Task(checkpoint))) => landed.push(checkpoint.task),
            Some((.., Stamp::Reverts { task, .. })) => others.push(format!("the revert of {}", tasks([&task]))),
            _ => others.push(format!("the commit {}", commit.rev.commit.short())),
        }
    }
    let names: Vec<_> = (!landed.is_empty()).then(|| tasks(&distinct(landed))).into_iter().chain(others).collect();
    Ok((!names.is_empty()).then(|| format!("what is not merged of {}: {}", state.name.branch(), names.join("; "))))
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
