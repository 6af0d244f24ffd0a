//! Takes a worktree's files from outside a step, by the same rules as a step's snapshot. There is no
//! inventory to go by here, so git compares every file with an index.

use std::collections::HashSet;
use std::fs::{self, File};

use bstr::{BString, ByteSlice};

use crate::error::{Doing, Result};
use crate::git::{GitIndex, Repo, Worktree};
use crate::id::{ObjectId, Rev};
use crate::plan::scope::Scope;
use crate::run::job::Environment;
use crate::slots::{EditsInSlot, KeptPaths, UnsavedWork, disk};
use crate::worker::secret_sources;
use crate::worker::selection::{FoundChanges, PathChange, Selection, SnapshotRules};

/// The tree that an agent's edits come to now. Nothing in the slot is changed, so the agent may
/// still be at work.
pub fn tree_of_edits(repo: &Repo, edits: &EditsInSlot) -> Result<ObjectId> {
    // The slot's own git directory may be gone, and is the agent's to write.
    let worktree = Worktree {
        dir: edits.dir.clone(),
        git_dir: repo.location().git_dir.clone(),
    };
    let scratch = tempfile::tempdir().doing(|| "create a temporary directory")?;
    let index = GitIndex::new(&worktree, scratch.path().join("index"));
    // Git goes by the index's own time to tell which files may have changed in the same instant.
    let copy = || {
        fs::copy(&edits.index, &index.file)?;
        File::open(&index.file)?.set_modified(edits.index.metadata()?.modified()?)
    };
    copy().doing_to("copy", &edits.index)?;
    let UnsavedWork {
        base,
        scope,
        environment,
        ..
    } = &edits.unsaved;
    Ok(stage_changes(
        repo,
        &worktree,
        &index,
        base,
        scope,
        environment,
        Vec::new(),
    )?
    .tree)
}

/// Stages the worktree's changes in `index`, for a commit on `base`. `forced` are new files to take
/// even if the rules would pass them over.
pub(super) fn stage_changes(
    repo: &Repo,
    worktree: &Worktree,
    index: &GitIndex,
    base: &Rev,
    scope: &Scope,
    environment: &Environment,
    forced: Vec<BString>,
) -> Result<Selection> {
    let rules = SnapshotRules::all(base, scope);
    let keep = &KeptPaths::new(environment)?;
    let mut outside_cone = HashSet::new();
    if repo.settings()?.is_on("core.sparsecheckout") {
        let listed = GitIndex::of(worktree).list(&["-t"])?;
        outside_cone.extend(
            listed
                .iter()
                .filter_map(|line| line.strip_prefix(b"S "))
                .map(BString::from),
        );
    }
    let deleted: HashSet<BString> = index.list(&["--deleted"])?.into_iter().collect();
    let tracked = index
        .list(&["--modified"])?
        .into_iter()
        .filter(|path| !outside_cone.contains(path))
        .map(|path| {
            let change = if deleted.contains(&path) {
                PathChange::Deleted
            } else {
                PathChange::Modified
            };
            (path, change)
        });
    let named = keep.named_by(scope);
    let is_file = |path: &&String| {
        disk::join_inside(&worktree.dir, path.as_ref()).is_ok_and(|file| file.is_file())
    };
    let declared: Vec<_> = scope
        .own_patterns()
        .filter(is_file)
        .map(|path| path.as_str().into())
        .collect();
    // A file that the task declares is taken if only this machine's ignore rules hide it. Git fails
    // if one of the paths is inside a submodule, but changes there are left out in any case.
    let mut hidden = index.ignored(&declared).unwrap_or_default();
    hidden.retain(|_, rule| !rule.is_in_tree());
    let added = index
        .list(&["--others", "--exclude-standard"])?
        .into_iter()
        .chain(hidden.into_keys())
        .filter(|path| !keep.covers(path) || named.includes(path))
        .map(|path| (path, PathChange::Added));
    let mut found = FoundChanges {
        forced,
        ..FoundChanges::default()
    };
    for (path, change) in tracked.chain(added) {
        if change == PathChange::Deleted || !disk::join(&worktree.dir, &path).join(".git").exists()
        {
            found.paths.push((path, change));
        } else if rules.takes(keep, &path, change) {
            let name = path.trim_end_with(|c| c == '/').as_bstr();
            found.flaws.push(format!(
                "`{name}` is a git repository of its own, so its changes were left out."
            ));
        }
    }
    let secrets = secret_sources::for_checkout(repo.location(), &environment.copy, Some(base))?;
    let stage = |present: &_, gone: &_| index.stage(present, gone, environment.setup_timeout);
    rules.select(found, &worktree.dir, keep, &secrets, stage)
}
