//! Reads and writes refs. Every write takes the write lock.

use git2::{ErrorCode, Oid};

use super::repo::{Repo, object_id, optional, rev};
use super::write_lock::WriteLock;
use crate::error::{Doing, Result};
use crate::id::{ObjectId, Rev};

/// The message of the reflog entries that git-sdd writes, by which they are recognised later.
pub(super) const REFLOG_MESSAGE: &str = "git-sdd";

impl Repo {
    /// The commit at HEAD, or `None` before the first commit.
    pub fn head(&self) -> Result<Option<Rev>> {
        optional(
            self.inner
                .head()
                .and_then(|head| Ok(rev(&head.peel_to_commit()?))),
        )
        .doing(|| "read HEAD")
    }

    /// The name of the checked-out branch without `refs/heads/`, or `None` if HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        head_branch(&self.inner).doing(|| "read HEAD")
    }

    /// The commit that a ref, an id or any other revision names.
    pub fn resolve(&self, name: &str) -> Result<Option<Rev>> {
        match optional(
            self.inner
                .revparse_single(name)
                .and_then(|object| object.peel_to_commit()),
        ) {
            Err(error) if error.code() == ErrorCode::InvalidSpec => Ok(None),
            found => Ok(found.doing(|| format!("resolve {name}"))?.as_ref().map(rev)),
        }
    }

    /// The tip of the branch's upstream. Errors give `None`, because git2 reports a missing
    /// upstream as one.
    pub fn upstream_of(&self, branch: &str) -> Option<Rev> {
        self.resolve(&format!("{branch}@{{upstream}}"))
            .ok()
            .flatten()
    }

    /// The refs whose full names start with `prefix`, in order.
    pub fn refs(&self, prefix: &str) -> Result<Vec<(String, ObjectId)>> {
        let list = || {
            let mut found = Vec::new();
            for reference in self.inner.references_glob(&format!("{prefix}*"))? {
                let reference = reference?;
                if let (Ok(name), Some(target)) = (reference.name(), reference.target()) {
                    found.push((name.to_owned(), object_id(target)));
                }
            }
            found.sort();
            Ok::<_, git2::Error>(found)
        };
        list().doing(|| format!("list the refs under {prefix}"))
    }

    pub fn set_ref(&self, name: &str, target: &ObjectId) -> Result<()> {
        self.put_ref(&self.write_lock()?, name, self.oid(target)?)
    }

    /// Moves `name` to `new` only if it is at `old`, or, when `old` is `None`, only if it does not
    /// exist. Returns whether the ref was written.
    pub fn swap_ref(&self, name: &str, old: Option<&ObjectId>, new: &ObjectId) -> Result<bool> {
        let old = old.map(|old| self.oid(old)).transpose()?;
        let new = self.oid(new)?;
        let swapped = self.write_lock()?.retrying(name, || match old {
            Some(old) => self
                .inner
                .reference_matching(name, new, true, old, REFLOG_MESSAGE),
            None => self.inner.reference(name, new, false, REFLOG_MESSAGE),
        });
        match swapped {
            Err(error)
                if matches!(
                    error.code(),
                    ErrorCode::Modified | ErrorCode::Exists | ErrorCode::NotFound
                ) =>
            {
                Ok(false)
            }
            swapped => swapped.map(|_| true).doing(|| format!("move {name}")),
        }
    }

    /// Packs the refs, as `git gc` would. That only saves time, so a failure is logged and ignored.
    pub fn pack_refs(&self) {
        let packed = self.write_lock().and_then(|write_lock| {
            write_lock.run(|| self.git().without_hooks().args(["pack-refs", "--all"]))
        });
        if let Err(error) = packed {
            tracing::debug!(%error, "the refs stay loose");
        }
    }

    /// Deletes the ref, if it exists.
    pub fn delete_ref(&self, name: &str) -> Result<()> {
        self.remove_ref(&self.write_lock()?, name)
    }

    /// Deletes the refs, provided that each still has the given value. If one has moved, none is
    /// deleted and this fails. A ref that is already gone is skipped.
    ///
    /// This is one transaction, because each separate deletion would rewrite `packed-refs`.
    pub fn delete_refs(&self, refs: impl IntoIterator<Item = (String, ObjectId)>) -> Result<()> {
        let commands: String = refs
            .into_iter()
            .filter(|(name, _)| self.inner.find_reference(name).is_ok())
            .map(|(name, old)| format!("delete {name} {old}\n"))
            .collect();
        self.write_lock()?.run(|| {
            self.git()
                .without_hooks()
                .args(["update-ref", "--no-deref", "--stdin"])
                .input(&*commands)
        })
    }

    /// Like [`Self::set_ref`], for a caller that holds the write lock.
    pub(super) fn put_ref(
        &self,
        write_lock: &WriteLock<'_>,
        name: &str,
        target: Oid,
    ) -> Result<()> {
        if self.inner.refname_to_id(name) == Ok(target) {
            return Ok(());
        }
        let written = write_lock.retrying(name, || {
            self.inner.reference(name, target, true, REFLOG_MESSAGE)
        });
        written.map(drop).doing(|| format!("write {name}"))
    }

    /// Like [`Self::delete_ref`], for a caller that holds the write lock.
    pub(super) fn remove_ref(&self, write_lock: &WriteLock<'_>, name: &str) -> Result<()> {
        let removed = write_lock.retrying(name, || {
            optional(
                self.inner
                    .find_reference(name)
                    .and_then(|mut it| it.delete()),
            )
        });
        removed.map(drop).doing(|| format!("delete {name}"))
    }
}

/// The branch that a worktree is on, even if that branch has no commit yet.
pub(super) fn head_branch(worktree: &git2::Repository) -> Result<Option<String>, git2::Error> {
    let head = worktree.find_reference("HEAD")?;
    Ok(head
        .symbolic_target()?
        .and_then(|name| name.strip_prefix("refs/heads/"))
        .map(str::to_owned))
}
