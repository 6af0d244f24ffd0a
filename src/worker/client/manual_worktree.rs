//! The worktree in which a person does a task by hand, for `next` and `submit`. It is never a slot,
//! so nothing in it is wiped.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use tokio_util::sync::CancellationToken;

use super::spawn::run_worker_blocking;
use super::staging::stage_changes;
use crate::error::{Doing, Error, Result};
use crate::git::{Git, GitIndex, HeadTarget, Repo, Worktree, dir_entries};
use crate::id::Rev;
use crate::plan::scope::Scope;
use crate::process::StepToken;
use crate::project::is_tool_byproduct;
use crate::run::CheckResult;
use crate::run::job::{Environment, Outcome, Work};
use crate::slots::link_neighbours;
use crate::slots::{CopiedFiles, KeptPaths, disk};
use crate::worker::protocol::WorkerMode;

/// Makes `dir` a worktree of `branch` at the commit `at`, writes the `copy` files into it, and runs
/// `setup` there. Returns the `setup` commands that failed. A worktree that is already open is left
/// as it is.
///
/// This blocks while `setup` runs, and must not be called inside an async runtime.
pub fn open_manual_worktree(
    repo: &Repo,
    dir: &Path,
    branch: &str,
    at: &Rev,
    environment: &Environment,
) -> Result<Vec<CheckResult>> {
    let worktree = Worktree::manual(repo.location(), dir);

    if is_manual_worktree_open(repo, dir) {
        return Ok(Vec::new());
    }
    if dir_entries(dir).next().is_some() {
        return Err(Error::usage(format!(
            "{} holds files, and is not the task's worktree",
            dir.display()
        ))
        .hint("move it away, or delete it"));
    }
    let copies = CopiedFiles::read(&repo.location().top, &environment.copy)?;
    fs::create_dir_all(dir).doing_to("create", dir)?;
    repo.register_worktree(
        &worktree,
        HeadTarget {
            branch: Some(branch),
            commit: &at.commit,
        },
    )?;
    repo.mark_as_manual(&worktree)?;
    GitIndex::of(&worktree).check_out(None, &at.tree)?;
    repo.fill_submodules(&worktree, &at.tree)?;
    copies.write_to(dir)?;
    link_neighbours(&repo.location().top, dir, &environment.neighbours)?;
    if environment.setup.is_empty() {
        return Ok(Vec::new());
    }
    let mode = WorkerMode::ManualSetup {
        dir: dir.to_owned(),
        environment: environment.clone(),
    };
    match run_worker_blocking(repo.location(), mode, drop, CancellationToken::new())? {
        Outcome::Checked { results, .. } => Ok(results),
        _ => Err(Error::failure("`setup` was interrupted")
            .hint(format!("run it yourself in {}", dir.display()))),
    }
}

pub fn is_manual_worktree_open(repo: &Repo, dir: &Path) -> bool {
    dir.join(".git").is_file() && Worktree::manual(repo.location(), dir).index_file().exists()
}

/// Saves the commits and files of the worktree `dir` under the ref `keep_as`, and removes the
/// worktree. Ignored files are saved too, except for caches and `copy` files.
///
/// If something could not be saved, such as a nested repository or a file with a secret, the
/// directory is renamed and not deleted, and its new path is returned.
pub fn close_manual_worktree(
    repo: &Repo,
    dir: &Path,
    environment: &Environment,
    keep_as: &str,
) -> Result<Option<PathBuf>> {
    let worktree = Worktree::manual(repo.location(), dir);
    let is_all_kept = match repo.resolve_in(&worktree, "HEAD")? {
        Some(head) if dir.exists() => {
            commit_everything(repo, &worktree, &head, environment, keep_as)?
        }
        Some(head) => repo.set_ref(keep_as, &head.commit).map(|()| true)?,
        None => !dir.exists(),
    };
    repo.unregister_worktree(&worktree)?;
    if is_all_kept {
        disk::remove(dir).doing_to("remove", dir)?;
        return Ok(None);
    }
    let aside = dir.with_file_name(format!("kept-{}", &StepToken::unique().0[..8]));
    disk::remove(&dir.join(".git"))
        .and_then(|()| fs::rename(dir, &aside))
        .doing(|| format!("move {} aside", dir.display()))?;
    Ok(Some(aside))
}

/// Commits every file as a child of `head`. Returns false if anything had to be left out.
fn commit_everything(
    repo: &Repo,
    worktree: &Worktree,
    head: &Rev,
    environment: &Environment,
    keep_as: &str,
) -> Result<bool> {
    let keep = KeptPaths::new(environment)?;
    let index = GitIndex::new(worktree, worktree.git_dir.join("sdd-index"));
    index.read(&head.tree)?;
    let mut untracked = Vec::new();
    let mut is_all_kept = true;
    for path in index.list(&["--others"])? {
        match path.ends_with(b"/") {
            _ if keep.covers(&path) || is_tool_byproduct(&path.to_str_lossy()) => {}
            true => is_all_kept = false,
            false => untracked.push(path),
        }
    }
    for entry in index.list(&["--stage"])? {
        // Git gives a submodule the mode 160000.
        if entry.starts_with(b"160000 ")
            && let Some((_, path)) = entry.split_once_str("\t")
        {
            is_all_kept &= is_untouched_submodule(&disk::join(&worktree.dir, path))?;
        }
    }
    // The directory is about to be deleted, so git gets as long as it needs to store the files.
    let unhurried = Environment {
        setup_timeout: Duration::MAX,
        ..environment.clone()
    };
    let selection = stage_changes(
        repo,
        worktree,
        &index,
        head,
        &Scope::default(),
        &unhurried,
        untracked,
    )?;
    repo.commit_work(head, &selection.tree, keep_as)?;
    Ok(is_all_kept && selection.flaws.is_empty())
}

fn is_untouched_submodule(dir: &Path) -> Result<bool> {
    if !dir.join(".git").exists() {
        return Ok(dir_entries(dir).next().is_none());
    }
    Ok(Git::at(dir)
        .without_hooks()
        .args(["status", "--porcelain", "--ignored"])
        .run()?
        .is_empty())
}

/// Commits the files in `dir` as a child of `base`, by the same rules as a slot's snapshot, without
/// changing the worktree. Returns the work, and a finding for each change that was left out.
pub fn snapshot_manual_worktree(
    repo: &Repo,
    dir: &Path,
    base: &Rev,
    scope: &Scope,
    environment: &Environment,
    keep_as: &str,
) -> Result<(Work, Vec<String>)> {
    let worktree = Worktree::manual(repo.location(), dir);
    if !is_manual_worktree_open(repo, dir) {
        return Err(
            Error::usage(format!("the task's worktree {} is gone", dir.display()))
                .hint("get a new one with `git sdd next`"),
        );
    }
    let scratch =
        tempfile::tempdir_in(&worktree.git_dir).doing(|| "create a temporary directory")?;
    let index = GitIndex::new(&worktree, scratch.path().join("index"));
    index.read(&base.tree)?;
    let selection = stage_changes(
        repo,
        &worktree,
        &index,
        base,
        scope,
        environment,
        Vec::new(),
    )?;
    Ok((
        repo.commit_work(base, &selection.tree, keep_as)?,
        selection.flaws,
    ))
}
