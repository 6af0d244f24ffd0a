//! Worktrees: the user's, which are only looked at, and ours, which are registered without a checkout.

use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::{Repository, WorktreeAddOptions};
use serde::{Deserialize, Serialize};

use super::refs::{REFLOG_MESSAGE, head_branch};
use super::writing::Writing;
use super::{Git, Location, Repo, object_id, optional};
use crate::error::{Doing, Result};
use crate::id::{Digest, ObjectId};

/// What the name of a slot's worktree starts with.
const SLOT_PREFIX: &str = "sdd-slot-";

/// Exists only while a worktree is being added. No run can have this name.
const EMPTY_BRANCH: &str = "refs/heads/sdd/+empty";

/// What `git worktree list` shows for a worktree of ours, before the name of its own branch.
const LOCK_REASON: &str = "git-sdd is working on ";

/// In a checkout's git directory.
pub const SPARSE_PATTERNS: &str = "info/sparse-checkout";

/// A worktree that git-sdd makes, registered or not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    pub dir: PathBuf,
    pub git_dir: PathBuf,
}

#[derive(Clone, Copy)]
pub struct Head<'a> {
    /// Without `refs/heads/`. `None` is a detached HEAD.
    pub branch: Option<&'a str>,
    pub commit: &'a ObjectId,
}

impl Worktree {
    pub fn of_slot(repo: &Location, number: u32, dir: &Path) -> Self {
        Self::named(repo, &format!("{SLOT_PREFIX}{number}"), dir)
    }

    /// One for a person to work in. It counts as the user's.
    pub fn of_person(repo: &Location, dir: &Path) -> Self {
        Self::named(repo, &format!("sdd-{}", Digest::of([dir.as_os_str().as_encoded_bytes()])), dir)
    }

    /// The `git` binary in this worktree, whatever its `.git` says, and with no hooks.
    pub fn git(&self) -> Git {
        Git::at(&self.dir)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.dir)
            .env("GIT_TERMINAL_PROMPT", "0")
            // A replacement ref would put other files on disk than the commit holds.
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .unhooked()
            .setting("submodule.recurse=false")
    }

    fn named(repo: &Location, name: &str, dir: &Path) -> Self {
        Self { dir: dir.to_owned(), git_dir: repo.common_dir.join("worktrees").join(name) }
    }

    fn name(&self) -> std::borrow::Cow<'_, str> {
        self.git_dir.file_name().unwrap_or_default().to_string_lossy()
    }
}

impl Repo {
    /// The repository whose checkout has its top at `top`, if there is one.
    pub fn of_checkout(top: &Path) -> Option<Self> {
        let found = Repository::open(top).ok()?;
        let git_dir = found.path().canonicalize().ok()?;
        let common_dir = found.commondir().canonicalize().ok()?;
        Self::open(&Location { top: top.canonicalize().ok()?, git_dir, common_dir }).ok()
    }

    /// This checkout, and every other worktree of the repository that is not a slot.
    pub fn users_checkouts(&self) -> Vec<Self> {
        let linked = self.linked_git_dirs().into_iter().filter(|git_dir| !is_slot(git_dir));
        let others = linked.chain([self.location.common_dir.clone()]).filter(|it| *it != self.location.git_dir);
        let locate = |git_dir: PathBuf| {
            let top = Repository::open(&git_dir).ok()?.workdir()?.canonicalize().ok()?;
            // For a git directory that lies apart from its checkout, libgit2 guesses the directory above it.
            top.join(".git").exists().then(|| Location { top, git_dir, ..self.location.clone() })
        };
        others.filter_map(locate).chain([self.location.clone()]).filter_map(|it| Self::open(&it).ok()).collect()
    }

    /// Whether the checkout's HEAD has `path`, as a file or a directory. The top counts as tracked.
    pub fn tracks(&self, path: &str) -> bool {
        let tree = self.inner.head().and_then(|head| head.peel_to_tree());
        path.is_empty() || tree.is_ok_and(|tree| tree.get_path(Path::new(path)).is_ok())
    }

    /// The worktree of the user's, if any, that has `branch` checked out, or is rebasing or bisecting it.
    pub fn checked_out_at(&self, branch: &str) -> Result<Option<PathBuf>> {
        let linked = self.linked_git_dirs().into_iter().filter(|git_dir| !is_slot(git_dir));
        for git_dir in std::iter::once(self.location.common_dir.clone()).chain(linked) {
            // One that cannot be opened is half made or half removed, and holds nobody's files.
            let Ok(worktree) = Repository::open(&git_dir) else { continue };
            let names_it = |file: &&str| {
                fs::read_to_string(git_dir.join(file))
                    .is_ok_and(|name| name.trim_end().trim_start_matches("refs/heads/") == branch)
            };
            let holds_it = head_branch(&worktree).is_ok_and(|head| head.as_deref() == Some(branch))
                || ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"].iter().any(names_it);
            if let Some(top) = worktree.workdir().filter(|_| holds_it) {
                return Ok(Some(top.components().collect()));
            }
        }
        Ok(None)
    }

    /// Makes `worktree` anew and locked, with HEAD at `head`. Of its files, only `.git` is touched, which must not be a directory.
    pub fn register(&self, worktree: &Worktree, head: Head<'_>) -> Result<()> {
        self.unregister(worktree)?;
        self.make_way_for(head)?;
        let writing = self.writing()?;
        self.add_without_checkout(&writing, worktree)?;
        self.inherit_setup(worktree).doing(|| format!("set up the worktree {}", worktree.dir.display()))?;
        self.put_head(&writing, worktree, head)
    }

    /// Moves HEAD, and the branch if there is one. The files stay as they are.
    pub fn move_head(&self, worktree: &Worktree, head: Head<'_>) -> Result<()> {
        self.make_way_for(head)?;
        self.put_head(&self.writing()?, worktree, head)
    }

    fn make_way_for(&self, head: Head<'_>) -> Result<()> {
        head.branch.map_or(Ok(()), |branch| self.rescue_task_branch(branch, Some(head.commit)))
    }

    /// Makes git forget `worktree`. Its files stay.
    pub fn unregister(&self, worktree: &Worktree) -> Result<()> {
        if worktree.git_dir.symlink_metadata().is_err() {
            return Ok(());
        }
        if is_slot(&worktree.git_dir) {
            // Its reflog is the only record of them.
            self.undo_commits_of(worktree)?;
        }
        let _writing = self.writing()?;
        // A git that lists the worktrees dies on one that is half removed.
        let aside = self.scratch_dir()?;
        fs::rename(&worktree.git_dir, &aside)
            .and_then(|()| fs::remove_dir_all(&aside))
            .doing(|| format!("remove {}", worktree.git_dir.display()))
    }

    /// git2 insists on a new directory and on a checkout. So it is given a scratch directory and a
    /// branch with no files, and the result is then pointed at the real directory.
    fn add_without_checkout(&self, writing: &Writing<'_>, worktree: &Worktree) -> Result<()> {
        let doing = || format!("add the worktree {}", worktree.dir.display());
        let no_files = self.inner.treebuilder(None).and_then(|tree| tree.write()).doing(doing)?;
        let empty = self.plain_commit(&object_id(no_files), None)?;
        self.put_ref(writing, EMPTY_BRANCH, self.oid(&empty.commit)?)?;
        let scratch = self.scratch_dir()?;
        let added = self.inner.find_reference(EMPTY_BRANCH).and_then(|branch| {
            let mut options = WorktreeAddOptions::new();
            self.inner.worktree(&worktree.name(), &scratch, Some(options.lock(true).reference(Some(&branch))))
        });
        // Deleting it through git2 alone would rewrite all of `packed-refs`.
        for dir in ["", "logs"] {
            let _ = fs::remove_file(self.location.common_dir.join(dir).join(EMPTY_BRANCH));
        }
        self.remove_ref(writing, EMPTY_BRANCH)?;
        added.doing(doing)?;
        let dot_git = worktree.dir.join(".git");
        let line = |start: &str, path: &Path| [start.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat();
        // An index with no files must not be taken for that of a finished checkout.
        let _ = fs::remove_file(worktree.git_dir.join("index"));
        fs::write(&dot_git, line("gitdir: ", &worktree.git_dir))
            .and_then(|()| fs::write(worktree.git_dir.join("gitdir"), line("", &dot_git)))
            .and_then(|()| fs::remove_dir_all(&scratch))
            .doing(doing)
    }

    /// Gives a new worktree what git keeps for the user's checkout alone.
    fn inherit_setup(&self, worktree: &Worktree) -> io::Result<()> {
        let theirs = &self.location.git_dir;
        let ours = &worktree.git_dir;
        if theirs.join("git-crypt").is_dir() {
            std::os::unix::fs::symlink(theirs.join("git-crypt"), ours.join("git-crypt"))?;
        }
        if theirs.join(SPARSE_PATTERNS).is_file() {
            fs::create_dir(ours.join("info"))?;
            fs::copy(theirs.join(SPARSE_PATTERNS), ours.join(SPARSE_PATTERNS))?;
        }
        if theirs.join("config.worktree").is_file() {
            fs::copy(theirs.join("config.worktree"), ours.join("config.worktree"))?;
            let mut config = git2::Config::open(&ours.join("config.worktree")).map_err(io::Error::other)?;
            for key in ["core.worktree", "core.bare"] {
                optional(config.remove(key)).map_err(io::Error::other)?;
            }
        }
        Ok(())
    }

    fn put_head(&self, writing: &Writing<'_>, worktree: &Worktree, head: Head<'_>) -> Result<()> {
        let commit = self.oid(head.commit)?;
        let branch = match head.branch {
            // A branch that the user has checked out is never moved under them.
            Some(branch) if self.checked_out_at(branch)?.is_none() => Some(format!("refs/heads/{branch}")),
            _ => None,
        };
        if let Some(branch) = &branch {
            self.put_ref(writing, branch, commit)?;
        }
        let put = || {
            let inner = Repository::open(&worktree.git_dir)?;
            inner.reference_ensure_log("HEAD")?;
            let current = inner.find_reference("HEAD")?;
            match &branch {
                Some(branch) if current.symbolic_target()? == Some(branch) => Ok(()),
                Some(branch) => inner.reference_symbolic("HEAD", branch, true, REFLOG_MESSAGE).map(drop),
                None => inner.reference("HEAD", commit, true, REFLOG_MESSAGE).map(drop),
            }
        };
        let doing = || format!("set HEAD in {}", worktree.dir.display());
        writing.retrying("HEAD", put).doing(doing)?;
        let reason = format!("{LOCK_REASON}{}", head.branch.unwrap_or("a detached HEAD"));
        if fs::read_to_string(worktree.git_dir.join("locked")).ok().as_ref() != Some(&reason) {
            fs::write(worktree.git_dir.join("locked"), reason).doing(doing)?;
        }
        Ok(())
    }

    /// A path that is free, for the holder of the write lock.
    fn scratch_dir(&self) -> Result<PathBuf> {
        let scratch = self.sdd_dir().join("worktree");
        if scratch.symlink_metadata().is_ok() {
            fs::remove_dir_all(&scratch).doing(|| format!("remove {}", scratch.display()))?;
        }
        Ok(scratch)
    }

    pub(super) fn slot_git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        self.linked_git_dirs().into_iter().filter(|git_dir| is_slot(git_dir))
    }

    pub(super) fn linked_git_dirs(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.location.common_dir.join("worktrees"));
        entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }
}

fn is_slot(git_dir: &Path) -> bool {
    git_dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(SLOT_PREFIX.as_bytes()))
}

/// The branch that the worktree was given, wherever its HEAD has been taken since.
pub(super) fn own_branch(git_dir: &Path) -> Option<String> {
    fs::read_to_string(git_dir.join("locked")).ok()?.strip_prefix(LOCK_REASON).map(str::to_owned)
}
