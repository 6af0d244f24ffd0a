//! Checks out and stages files with the `git` binary, using a private index that no agent knows of.
//! Commands here are given the paths to work on, so none of them has to walk the worktree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::{BString, ByteSlice};

use super::command::{STOPPING_GRACE, failure};
use super::{Git, IgnoreRule, Worktree};
use crate::error::{Doing, Result};
use crate::id::ObjectId;
use crate::process::MIN_GIT_TIME;

/// These keep the index a single file that can be hard-linked, make git check each file's full
/// metadata, and check out in parallel.
const SETTINGS: [&str; 6] = [
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustCtime=true",
    "core.checkStat=default",
    "checkout.workers=0",
];

/// Phrases in git's errors that blame the disk or the index, and not a file that was being added.
const CANNOT_WRITE: [&str; 6] = [
    "No space left",
    "quota exceeded",
    "insert into database",
    "write error",
    ".lock'",
    "index file",
];

pub struct Staged {
    pub tree: ObjectId,
    /// The files that git refused to add, for example for their encoding or line ends, each with
    /// git's message.
    pub refused: BTreeMap<BString, String>,
}

pub struct GitIndex {
    worktree: Worktree,
    pub file: PathBuf,
}

impl GitIndex {
    pub fn new(worktree: &Worktree, file: PathBuf) -> Self {
        Self {
            worktree: worktree.clone(),
            file,
        }
    }

    /// The worktree's own index, which the git commands of agents, hooks and people use.
    pub fn of(worktree: &Worktree) -> Self {
        Self::new(worktree, worktree.index_file())
    }

    pub fn git(&self) -> Git {
        SETTINGS.into_iter().fold(
            self.worktree.git().env("GIT_INDEX_FILE", &self.file),
            Git::setting,
        )
    }

    /// Removes the lock that a killed git may have left. No other git may be using this index.
    pub fn unlock(&self) -> Result<()> {
        remove_file(&self.file.with_extension("lock"))
    }

    /// Fills a new index from `tree`, and touches no file.
    pub fn read(&self, tree: &ObjectId) -> Result<()> {
        self.remove()?;
        self.git()
            .args(["read-tree", tree.as_str()])
            .run()
            .map(drop)
    }

    /// Writes the files that differ between the two trees. Without `from`, writes every file of
    /// `to`.
    pub fn check_out(&self, from: Option<&ObjectId>, to: &ObjectId) -> Result<()> {
        if from.is_none() {
            self.remove()?;
        }
        let trees = from.into_iter().chain([to]).map(ObjectId::as_str);
        self.git()
            .args(["read-tree", "--reset", "-u"])
            .args(trees)
            .run()
            .map(drop)
    }

    /// Writes `paths` as the index has them.
    pub fn restore(&self, paths: &[BString]) -> Result<()> {
        self.for_paths(&["checkout-index", "--force", "--index"], paths)
    }

    /// Those of `paths` that git ignores, each with the rule that says so.
    pub fn ignored(&self, paths: &[BString]) -> Result<BTreeMap<BString, IgnoreRule>> {
        if paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        // Without the `./`, a leading colon would start pathspec magic. With a trailing slash,
        // `dir/*` would match `dir`.
        let spelt = |path: &BString| [b"./", path.strip_suffix(b"/").unwrap_or(path)].concat();
        let listed = self
            .git()
            .env("GIT_FLUSH", "0")
            .args(["check-ignore", "--no-index", "-v", "-z", "--stdin"])
            .input(bstr::join("\0", paths.iter().map(spelt)))
            .accepting(&[0, 1])?;
        let mut rules = IgnoreRule::parse(&listed);
        Ok(paths
            .iter()
            .filter_map(|path| Some((path.clone(), rules.remove(&*spelt(path))?)))
            .collect())
    }

    /// Adds the files in `present` to the index, removes those in `gone`, and writes the tree.
    /// `time` limits each `git update-index` that adds files, since it may run clean filters.
    pub fn stage(&self, present: &[BString], gone: &[BString], time: Duration) -> Result<Staged> {
        self.for_paths(&["update-index", "--force-remove"], gone)?;
        let mut refused = BTreeMap::new();
        self.add(present, time.max(MIN_GIT_TIME), &mut refused)?;
        // A partial clone lacks the blobs outside its cone, and would fetch them to see that they
        // exist.
        Ok(Staged {
            tree: self
                .git()
                .args(["write-tree", "--missing-ok"])
                .run()?
                .into(),
            refused,
        })
    }

    /// Adds `paths`, and collects in `refused` those that git rejects. Git adds nothing if it
    /// rejects one file, so each half of the list is then tried separately.
    fn add(
        &self,
        paths: &[BString],
        time: Duration,
        refused: &mut BTreeMap<BString, String>,
    ) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let hint = "See whether a clean filter hangs, or raise `check_timeout`. Then run again.";
        let output = self
            .git()
            .env("LANGUAGE", "en")
            .args(["update-index", "--add", "--replace", "-z", "--stdin"])
            .within(time, STOPPING_GRACE, hint)
            .input(bstr::join("\0", paths))
            .output()?;
        let stderr = output.stderr.trim_ascii().to_str_lossy();
        let is_refusal = output.status.code() == Some(128)
            && !CANNOT_WRITE.iter().any(|words| stderr.contains(words));
        match paths {
            _ if output.status.success() => {}
            _ if !is_refusal => return Err(failure("update-index", &output)),
            [path] => drop(refused.insert(path.clone(), stderr.into_owned())),
            _ => paths
                .chunks(paths.len().div_ceil(2))
                .try_for_each(|half| self.add(half, time, refused))?,
        }
        Ok(())
    }

    /// What `git ls-files` prints with `options`.
    pub fn list(&self, options: &[&str]) -> Result<Vec<BString>> {
        list_paths(self.git().args(["ls-files", "-z"]).args(options))
    }

    /// The paths that the index has and `tree` lacks.
    pub fn additions(&self, tree: &ObjectId) -> Result<Vec<BString>> {
        list_paths(self.git().args([
            "diff-index",
            "--cached",
            "-z",
            "--name-only",
            "--diff-filter=A",
            tree.as_str(),
        ]))
    }

    fn remove(&self) -> Result<()> {
        self.unlock()?;
        remove_file(&self.file)
    }

    fn for_paths(&self, command: &[&str], paths: &[BString]) -> Result<()> {
        if !paths.is_empty() {
            self.git()
                .args(command)
                .args(["-z", "--stdin"])
                .input(bstr::join("\0", paths))
                .run()?;
        }
        Ok(())
    }
}

fn remove_file(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.doing_to("remove", path),
    }
}

fn list_paths(git: Git) -> Result<Vec<BString>> {
    Ok(git
        .bytes()?
        .split_str("\0")
        .filter(|path| !path.is_empty())
        .map(BString::from)
        .collect())
}
