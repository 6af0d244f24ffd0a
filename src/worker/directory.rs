//! A person's own worktree, for `next` and `submit`. It is never a slot: nothing in it is wiped.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::{BString, ByteSlice};

use super::confine::Confinement;
use super::protocol::{Message, Order, Request};
use super::secrets::Secrets;
use super::shell::Shell;
use super::snapshot::{Change, Selection, Wanted};
use super::{Halt, setup, trace, vigil};
use crate::error::{Doing, Error, Result};
use crate::git::{Git, GitIndex, Head, Repo, Worktree};
use crate::id::Rev;
use crate::plan::scope::Scope;
use crate::process::{StepToken, Supervisor};
use crate::project::is_litter;
use crate::run::job::{CheckResult, Environment, Outcome, Work};
use crate::slots::{Copies, Keep, disk};

/// Makes `dir` a worktree of `branch` at `at`, with the `copy` files and after `setup`, and gives the
/// `setup` commands that failed. One that is open already is left as it is.
pub fn open_directory(
    repo: &Repo,
    dir: &Path,
    branch: &str,
    at: &Rev,
    environment: &Environment,
) -> Result<Vec<CheckResult>> {
    let worktree = Worktree::of_person(repo.location(), dir);
    let index = GitIndex::new(&worktree, worktree.git_dir.join("index"));
    if is_open_directory(repo, dir) {
        return Ok(Vec::new());
    }
    if has_entries(dir) {
        return Err(Error::usage(format!("{} holds files, and is not the task's worktree", dir.display()))
            .hint("move it away, or delete it"));
    }
    let copies = Copies::read(&repo.location().top, &environment.copy)?;
    fs::create_dir_all(dir).doing(|| format!("create {}", dir.display()))?;
    repo.register(&worktree, Head { branch: Some(branch), commit: &at.commit })?;
    repo.lend(&worktree)?;
    index.check_out(None, &at.tree)?;
    repo.fill_submodules(&worktree, &at.tree)?;
    copies.write_to(dir)?;
    if environment.setup.is_empty() {
        return Ok(Vec::new());
    }
    let order = Order::Furnish { dir: dir.to_owned(), environment: environment.clone() };
    match ask_worker(&Request::new(repo.location(), order, None))? {
        Outcome::Checked { results, .. } => Ok(results),
        _ => Err(Error::failure("`setup` was interrupted").hint(format!("run it yourself in {}", dir.display()))),
    }
}

pub fn is_open_directory(repo: &Repo, dir: &Path) -> bool {
    dir.join(".git").is_file() && Worktree::of_person(repo.location(), dir).git_dir.join("index").exists()
}

/// Removes the worktree at `dir`, once `keep_as` holds its commits and its files: ignored ones too, but
/// for caches and `copy` files. With a nested repository or a secret in it, the
/// directory is only renamed, and this gives its new path.
pub fn close_directory(repo: &Repo, dir: &Path, environment: &Environment, keep_as: &str) -> Result<Option<PathBuf>> {
    let worktree = Worktree::of_person(repo.location(), dir);
    let is_all_kept = match repo.head_of(&worktree, "HEAD")? {
        Some(head) if dir.exists() => keep_all(repo, &worktree, &head, environment, keep_as)?,
        Some(head) => repo.set_ref(keep_as, &head.commit).map(|()| true)?,
        None => !dir.exists(),
    };
    repo.unregister(&worktree)?;
    if is_all_kept {
        return disk::remove(dir).map(|()| None).doing(|| format!("remove {}", dir.display()));
    }
    let aside = dir.with_file_name(format!("kept-{}", &StepToken::unique().0[..8]));
    let moved = disk::remove(&dir.join(".git")).and_then(|()| fs::rename(dir, &aside));
    moved.map(|()| Some(aside)).doing(|| format!("move {} aside", dir.display()))
}

/// Commits every file as a child of `head`, and says whether that left nothing out.
fn keep_all(repo: &Repo, worktree: &Worktree, head: &Rev, environment: &Environment, keep_as: &str) -> Result<bool> {
    let keep = &Keep::new(environment)?;
    let scope = Scope::default();
    let index = GitIndex::new(worktree, worktree.git_dir.join("sdd-index"));
    index.read(&head.tree)?;
    let mut selection = select(repo, worktree, &index, &Wanted::all(head, &scope), keep, &scope)?;
    let mut is_all_kept = selection.flaws.is_empty();
    for path in index.list(&["--others"])? {
        match path.ends_with(b"/") {
            _ if keep.covers(&path) || is_litter(&path.to_str_lossy()) => {}
            true => is_all_kept = false,
            false => selection.add(&worktree.dir, &path, Change::Added),
        }
    }
    let entries = index.list(&["--stage"])?;
    for (_, path) in entries.iter().filter_map(|entry| entry.strip_prefix(b"160000 ")?.split_once_str("\t")) {
        is_all_kept &= is_untouched_submodule(&disk::join(&worktree.dir, path))?;
    }
    selection.drop_leaks(&worktree.dir, &Secrets::at(repo.location(), &environment.copy, Some(head))?);
    is_all_kept &= selection.flaws.is_empty();
    let staged = index.stage(&selection.present, &selection.gone, Duration::MAX)?;
    repo.work(head, &staged.tree, keep_as)?;
    Ok(is_all_kept && staged.refused.is_empty())
}

fn is_untouched_submodule(dir: &Path) -> Result<bool> {
    if !dir.join(".git").exists() {
        return Ok(!has_entries(dir));
    }
    Ok(Git::at(dir).unhooked().args(["status", "--porcelain", "--ignored"]).run()?.is_empty())
}

fn has_entries(dir: &Path) -> bool {
    fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some())
}

/// Commits the files in `dir` as a child of `base`, by the rules of a slot's snapshot, and changes nothing there.
/// Gives the work and the flaws.
pub fn snapshot_directory(
    repo: &Repo,
    dir: &Path,
    base: &Rev,
    scope: &Scope,
    environment: &Environment,
    keep_as: &str,
) -> Result<(Work, Vec<String>)> {
    let worktree = Worktree::of_person(repo.location(), dir);
    if !is_open_directory(repo, dir) {
        return Err(Error::usage(format!("the task's worktree {} is gone", dir.display()))
            .hint("get a new one with `git sdd next`"));
    }
    let scratch = tempfile::tempdir_in(&worktree.git_dir).doing(|| "create a temporary directory")?;
    let index = GitIndex::new(&worktree, scratch.path().join("index"));
    index.read(&base.tree)?;
    let mut selection = select(repo, &worktree, &index, &Wanted::all(base, scope), &Keep::new(environment)?, scope)?;
    let secrets = Secrets::at(repo.location(), &environment.copy, Some(base))?;
    selection.drop_leaks(dir, &secrets);
    let staged = index.stage(&selection.present, &selection.gone, environment.setup_timeout)?;
    let tree = selection.accept(staged, &secrets);
    Ok((repo.work(base, &tree, keep_as)?, selection.flaws))
}

/// With no inventory to go by, git compares every file with `index`, which holds the base.
fn select(
    repo: &Repo,
    worktree: &Worktree,
    index: &GitIndex,
    wanted: &Wanted<'_>,
    keep: &Keep,
    scope: &Scope,
) -> Result<Selection> {
    let mut outside_cone = HashSet::new();
    if repo.settings()?.is_on("core.sparsecheckout") {
        let listed = GitIndex::new(worktree, worktree.git_dir.join("index")).list(&["-t"])?;
        outside_cone.extend(listed.iter().filter_map(|line| line.strip_prefix(b"S ")).map(BString::from));
    }
    let deleted: HashSet<BString> = index.list(&["--deleted"])?.into_iter().collect();
    let mut changes: Vec<_> = index
        .list(&["--modified"])?
        .into_iter()
        .filter(|path| !outside_cone.contains(path))
        .map(|path| {
            let change = if deleted.contains(&path) { Change::Deleted } else { Change::Modified };
            (path, change)
        })
        .collect();
    let named = keep.named_by(scope);
    let is_file = |path: &&String| disk::inside(&worktree.dir, path.as_ref()).is_ok_and(|file| file.is_file());
    let declared: Vec<_> = scope.own().filter(is_file).map(|path| BString::from(path.as_str())).collect();
    // Git gives up at a path inside a submodule, whose changes are left out in any case.
    let ignored = index.ignored(&declared).unwrap_or_default();
    let hidden = ignored.into_iter().filter(|(_, rule)| !rule.is_in_tree()).map(|(path, _)| path);
    let added = index.list(&["--others", "--exclude-standard"])?.into_iter().chain(hidden);
    changes.extend(added.filter(|path| !keep.covers(path) || named.includes(path)).map(|path| (path, Change::Added)));
    let mut selection = Selection::default();
    for (path, change) in changes.iter().filter(|(path, change)| wanted.takes(keep, path, *change)) {
        if *change != Change::Deleted && disk::join(&worktree.dir, path).join(".git").exists() {
            let name = path.trim_end_with(|c| c == '/').as_bstr();
            selection.flaws.push(format!("`{name}` is a git repository of its own, so its changes were left out."));
        } else {
            selection.add(&worktree.dir, path, *change);
        }
    }
    Ok(selection)
}

/// The worker's side of [`open_directory`].
pub(super) fn furnish(
    repo: &Repo,
    dir: &Path,
    environment: &Environment,
    supervisor: &Supervisor,
) -> Result<Outcome, Halt> {
    let top = &repo.location().top;
    let copies = Copies::read(top, &environment.copy)?;
    let caches = tempfile::tempdir().doing(|| "create a temporary directory")?;
    let trace = trace::begin(repo.location(), supervisor.token())?;
    let confinement = Confinement::new(repo, environment, dir, caches.path())?;
    let shell = Shell {
        supervisor,
        dir,
        top,
        environment,
        confinement,
        secrets: Secrets::gather(repo.location(), &copies, None)?,
        trace,
    };
    let (mut results, _) = setup::run(repo, &shell, &Vec::from_iter(&environment.setup), environment.setup_timeout)?;
    results.retain(|result| result.end.is_failure());
    Ok(Outcome::Checked { results, work: None, restored: Vec::new() })
}

fn ask_worker(request: &Request) -> Result<Outcome> {
    let mut worker = request.worker()?.spawn().doing(|| "start a worker")?;
    let line = request.encode()?;
    let mut stdin = worker.stdin.take();
    stdin.as_mut().map_or(Ok(()), |stdin| stdin.write_all(&line)).doing(|| "give a worker its job")?;
    let mut lines =
        worker.stdout.take().into_iter().flat_map(|stdout| BufReader::new(stdout).lines()).map_while(Result::ok);
    let done = lines.find_map(|line| match Message::decode(&line)? {
        Message::Done(done) => Some(*done),
        Message::Text(_) => None,
    });
    let status = worker.wait().doing(|| "wait for a worker")?;
    vigil::take_over(&request.repo, &request.token)?;
    done.unwrap_or_else(|| Ok(Outcome::Lost(status.to_string())))
}
