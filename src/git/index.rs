//! Checkout and staging, by the `git` binary, against an index that no agent knows of. No command
//! here looks at a file that it is not given, so none costs a walk of the tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::{BString, ByteSlice};

use super::command::{STOPPING_GRACE, failure};
use super::{Git, Ignore, Worktree};
use crate::error::{Doing, Result};
use crate::id::ObjectId;
use crate::process::LEAST_TIME;

/// The index stays one file that can be linked, and is never trusted over the files.
const SETTINGS: [&str; 6] = [
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustCtime=true",
    "core.checkStat=default",
    "checkout.workers=0",
];

/// How git says that the fault is the disk's or the index's, and no file's.
const CANNOT_WRITE: [&str; 6] =
    ["No space left", "quota exceeded", "insert into database", "write error", ".lock'", "index file"];

pub struct Staged {
    pub tree: ObjectId,
    /// The files that git would not take, such as for their encoding or line ends, each with its words.
    pub refused: BTreeMap<BString, String>,
}

pub struct GitIndex {
    worktree: Worktree,
    file: PathBuf,
}

impl GitIndex {
    pub fn new(worktree: &Worktree, file: PathBuf) -> Self {
        Self { worktree: worktree.clone(), file }
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn git(&self) -> Git {
        SETTINGS.into_iter().fold(self.worktree.git().env("GIT_INDEX_FILE", &self.file), Git::setting)
    }

    /// Removes the lock that a killed git may have left. No other git may be using this index.
    pub fn unlock(&self) -> Result<()> {
        remove_file(&self.file.with_extension("lock"))
    }

    /// Fills a new index from `tree`, and touches no file.
    pub fn read(&self, tree: &ObjectId) -> Result<()> {
        self.remove()?;
        self.git().args(["read-tree", tree.as_str()]).run().map(drop)
    }

    /// Writes the files that differ between the two trees, or without `from`, all of them.
    pub fn check_out(&self, from: Option<&ObjectId>, to: &ObjectId) -> Result<()> {
        if from.is_none() {
            self.remove()?;
        }
        let trees = from.into_iter().chain([to]).map(ObjectId::as_str);
        self.git().args(["read-tree", "--reset", "-u"]).args(trees).run().map(drop)
    }

    /// Writes `paths` as the index has them.
    pub fn restore(&self, paths: &[BString]) -> Result<()> {
        self.for_paths(&["checkout-index", "--force", "--index"], paths).map(drop)
    }

    /// Those of `paths` that git ignores, each with the rule that says so.
    pub fn ignored(&self, paths: &[BString]) -> Result<BTreeMap<BString, Ignore>> {
        if paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        // Without the `./`, a colon would start a pathspec's magic. With a closing slash, `dir/*` would match `dir`.
        let spelt = |path: &BString| [b"./", path.strip_suffix(b"/").unwrap_or(path)].concat();
        let git = self.git().env("GIT_FLUSH", "0").args(["check-ignore", "--no-index", "-v", "-z", "--stdin"]);
        let listed = git.input(bstr::join("\0", paths.iter().map(spelt))).accepting(&[0, 1])?;
        let mut rules = Ignore::parse(&listed);
        Ok(paths.iter().filter_map(|path| Some((path.clone(), rules.remove(&*spelt(path))?))).collect())
    }

    /// Records the files `present` as they are and forgets those `gone`. Their clean filters have `time` to answer.
    pub fn stage(&self, present: &[BString], gone: &[BString], time: Duration) -> Result<Staged> {
        self.for_paths(&["update-index", "--force-remove"], gone)?;
        let mut refused = BTreeMap::new();
        self.add(present, time.max(LEAST_TIME), &mut refused)?;
        // A partial clone lacks the blobs outside its cone, and would fetch them to see that they exist.
        Ok(Staged { tree: self.git().args(["write-tree", "--missing-ok"]).run()?.into(), refused })
    }

    /// Git adds none if it refuses one, so then each half is tried by itself.
    fn add(&self, paths: &[BString], time: Duration, refused: &mut BTreeMap<BString, String>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let git = self.git().env("LANGUAGE", "en").args(["update-index", "--add", "--replace", "-z", "--stdin"]);
        let git = git.within(
            time,
            STOPPING_GRACE,
            "See whether a clean filter hangs, or raise `check_timeout`. Then run again.",
        );
        let output = git.input(bstr::join("\0", paths)).output()?;
        let said = output.stderr.trim_ascii().to_str_lossy();
        let is_refusal = output.status.code() == Some(128) && !CANNOT_WRITE.iter().any(|words| said.contains(words));
        match paths {
            _ if output.status.success() => {}
            _ if !is_refusal => return Err(failure("update-index", &output)),
            [path] => drop(refused.insert(path.clone(), said.into_owned())),
            _ => paths.chunks(paths.len().div_ceil(2)).try_for_each(|half| self.add(half, time, refused))?,
        }
        Ok(())
    }

    /// What `git ls-files` prints with `options`.
    pub fn list(&self, options: &[&str]) -> Result<Vec<BString>> {
        listed(self.git().args(["ls-files", "-z"]).args(options))
    }

    /// The paths that it has and `tree` lacks.
    pub fn additions(&self, tree: &ObjectId) -> Result<Vec<BString>> {
        listed(self.git().args(["diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", tree.as_str()]))
    }

    fn remove(&self) -> Result<()> {
        self.unlock()?;
        remove_file(&self.file)
    }

    fn for_paths(&self, command: &[&str], paths: &[BString]) -> Result<Vec<u8>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        self.git().args(command).args(["-z", "--stdin"]).input(bstr::join("\0", paths)).bytes()
    }
}

fn remove_file(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.doing(|| format!("remove {}", path.display())),
    }
}

fn listed(git: Git) -> Result<Vec<BString>> {
    Ok(git.bytes()?.split_str("\0").filter(|path| !path.is_empty()).map(BString::from).collect())
}
