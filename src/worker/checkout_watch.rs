//! For a step that is not confined: noticing a change to the task's own paths in the user's checkout.
//!
//! Nothing records who changed a file, and it may well be the user. So the change is told, and becomes a concern, but
//! nothing is undone or revised. A checkout can be huge, so this looks at a bounded number of files: those that the
//! task names, those nearest the top of its directories, and those that the step changed in its own worktree.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::confine::users_repo;
use crate::git::Repo;
use crate::plan::scope::{self, Scope, ScopeMatcher};
use crate::run::job::{Job, JobKind, Outcome, checkout_notice};

/// How many directory entries are listed at the start.
const MOST_LISTED: usize = 2000;

/// How many paths a notice names.
const MOST_NAMED: usize = 10;

const INTERVAL: Duration = Duration::from_secs(1);

/// `None` for a file that does not exist.
type Changed = Option<Stamp>;

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    /// When the file was last written or touched. No program can set it back.
    time: SystemTime,
    size: u64,
}

pub(super) struct CheckoutWatch {
    /// Takes the paths that the step changed in its worktree, which ends the watch.
    finish: mpsc::Sender<Vec<String>>,
    thread: JoinHandle<()>,
}

impl CheckoutWatch {
    /// `None` if the step is confined, belongs to no task, or cannot see the checkout.
    pub fn begin(repo: &Repo, job: &Job) -> Option<Self> {
        let branch = job.branch.clone().filter(|_| !job.environment.confine)?;
        let scope = match &job.kind {
            JobKind::Edit { scope, .. } => scope.clone(),
            JobKind::Check { take: Some(take), .. } => take.scope.clone(),
            JobKind::Carry { .. } => return None,
            _ => Scope::new(&job.paths, &[], ""),
        };
        let mut files = Files::list(users_repo(repo, &job.environment)?, &scope);
        let (finish, finished) = mpsc::channel();
        let thread = thread::spawn(move || {
            loop {
                let heard = finished.recv_timeout(INTERVAL);
                let is_last = heard != Err(RecvTimeoutError::Timeout);
                files.tell_changes(&branch, heard.unwrap_or_default(), is_last);
                if is_last {
                    return;
                }
            }
        });
        Some(Self { finish, thread })
    }

    pub fn end(self, outcome: Option<&Outcome>) {
        let paths = match outcome {
            Some(Outcome::Edited { work: Some(work), .. }) => work.paths.clone(),
            _ => Vec::new(),
        };
        let _ = self.finish.send(paths);
        let _ = self.thread.join();
    }
}

struct Files {
    checkout: Repo,
    owned: ScopeMatcher,
    started: SystemTime,
    /// The files that are watched, and the directories that may gain one. The top is `""`.
    files: BTreeMap<String, Changed>,
    dirs: BTreeMap<String, Changed>,
    told: BTreeSet<String>,
}

impl Files {
    fn list(checkout: Repo, scope: &Scope) -> Self {
        let mut this = Self {
            checkout,
            owned: scope.matcher(),
            started: SystemTime::now(),
            files: BTreeMap::new(),
            dirs: BTreeMap::new(),
            told: BTreeSet::new(),
        };
        let roots: BTreeSet<String> = scope.listed().iter().map(|pattern| root_of(pattern)).collect();
        for (path, changed) in this.walk(roots.into_iter().collect()) {
            this.files.insert(path, changed);
        }
        this
    }

    /// The owned files at and under `pending`, shallowest first, up to the bound. Notes each directory that it lists.
    fn walk(&mut self, mut pending: VecDeque<String>) -> Vec<(String, Changed)> {
        let top = self.checkout.location().top.clone();
        let mut found = Vec::new();
        let mut room = MOST_LISTED;
        while let Some(path) = pending.pop_front() {
            let full = top.join(&path);
            let metadata = full.symlink_metadata().ok();
            let changed = metadata.as_ref().map(stamp_of);
            if !metadata.is_some_and(|it| it.is_dir()) {
                found.extend(self.owned.owns(&path).then_some((path, changed)));
            } else if room > 0 && (path.is_empty() || !self.checkout.would_ignore(&format!("{path}/"))) {
                let entries = fs::read_dir(full).into_iter().flatten().flatten().take(room);
                let names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
                room -= names.len();
                let within = names.iter().filter(|name| *name != ".git").map(|name| scope::join(&path, name));
                pending.extend(within.filter(|it| !self.dirs.contains_key(it) && !self.files.contains_key(it)));
                self.dirs.insert(path, changed);
            }
        }
        found
    }

    /// Leaves a notice about the changes that are new. `also` are further paths to look at.
    fn tell_changes(&mut self, branch: &str, also: Vec<String>, is_last: bool) {
        let top = self.checkout.location().top.clone();
        let differing = |known: &BTreeMap<String, Changed>| -> Vec<String> {
            let differs = |(path, then): &(&String, &Changed)| changed_at(&top.join(path)) != **then;
            known.iter().filter(differs).map(|(path, _)| path.clone()).collect()
        };
        // A declared path that did not exist may be a directory by now.
        let (grown, mut changed): (Vec<_>, Vec<_>) = differing(&self.files)
            .into_iter()
            .partition(|path| top.join(path).is_dir() && !top.join(path).is_symlink());
        let mut unlisted = self.walk(differing(&self.dirs).into_iter().chain(grown).collect());
        unlisted
            .extend(also.into_iter().map(|path| (changed_at(&top.join(&path)), path)).map(|(time, path)| (path, time)));
        // The kernel stamps files by a clock that lags by up to one tick.
        let since = self.started - Duration::from_millis(10);
        let is_new = |(path, stamp): &(String, Changed)| {
            !self.files.contains_key(path) && stamp.is_some_and(|it| it.time >= since)
        };
        changed.extend(unlisted.into_iter().filter(is_new).map(|(path, _)| path));
        changed.retain(|path| self.owned.owns(path) && !self.told.contains(path));
        changed.retain(|path| !self.checkout.would_ignore(path) || self.checkout.tracks(path));
        let changed = self.real_changes(changed, is_last);
        self.told.extend(changed.iter().cloned());
        if changed.is_empty() {
            return;
        }
        let mut named: Vec<_> = changed.iter().take(MOST_NAMED).map(|path| format!("`{path}`")).collect();
        named.extend((changed.len() > MOST_NAMED).then(|| format!("and {} more", changed.len() - MOST_NAMED)));
        let notice =
            format!("{}{}. If that was not you, look at `git status`.", checkout_notice(branch), named.join(", "));
        if let Err(error) = self.checkout.notify_run(branch, &notice) {
            tracing::debug!(%error, notice, "could not leave a notice");
        }
    }

    /// Those of `paths` that were not merely touched. A new file that may be an editor's counts only if it outlasts the step.
    fn real_changes(&mut self, mut paths: Vec<String>, is_last: bool) -> Vec<String> {
        paths.sort();
        paths.dedup();
        paths.retain(|path| is_last || !is_editors(path) || self.files.entry(path.clone()).or_default().is_some());
        paths.retain(|path| {
            let file = self.checkout.location().top.join(path);
            let now = changed_at(&file);
            let then = self.files.insert(path.clone(), now);
            // Unsaved work that was overwritten with the committed content shows only in the size.
            let is_resized = then.is_some_and(|then| then.map(|it| it.size) != now.map(|it| it.size));
            is_resized || file.is_symlink() || !self.checkout.is_as_committed(&file, None)
        });
        paths
    }
}

/// Whether the name is like those of the files that an editor keeps while it has another open.
fn is_editors(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.starts_with(['.', '#']) || name.ends_with('~')
}

/// The path that holds all that `pattern` can match. Brackets are plain characters in a scope.
fn root_of(pattern: &str) -> String {
    let plain = pattern
        .split('/')
        .filter(|name| !matches!(*name, "" | "."))
        .take_while(|name| !name.contains(['*', '?', '{', '<']));
    plain.collect::<Vec<_>>().join("/")
}

fn changed_at(path: &Path) -> Changed {
    path.symlink_metadata().ok().as_ref().map(stamp_of)
}

fn stamp_of(found: &fs::Metadata) -> Stamp {
    let time = UNIX_EPOCH + Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
    Stamp { time, size: found.len() }
}
