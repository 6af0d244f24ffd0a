//! Notices changes to the task's paths in the user's checkout while a step runs without
//! confinement.
//!
//! Nothing records who changed a file, and it may well have been the user. So a change is reported
//! and becomes a concern, but nothing is undone or revised. A checkout can be huge, so only a
//! bounded number of files is examined: those that the task names, those nearest the top of the
//! task's directories, and those that the step changed in its own worktree.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::git::{Repo, dir_entries};
use crate::plan::scope::{self, Scope, ScopeMatcher};
use crate::run::job::{Job, JobKind, Outcome, checkout_notice};
use crate::worker::confine::users_repo;

/// How many directory entries one walk may list.
const MAX_LISTED: usize = 2000;

/// How many paths a notice names.
const MAX_NAMED: usize = 10;

const INTERVAL: Duration = Duration::from_secs(1);

/// `None` for a file that does not exist.
type VersionOrAbsent = Option<FileVersion>;

#[derive(Clone, Copy, PartialEq)]
struct FileVersion {
    /// The file's ctime, which no program can set back.
    time: SystemTime,
    size: u64,
}

/// A thread that polls the user's checkout for as long as a step runs.
pub struct CheckoutMonitor {
    /// Sending the paths that the step changed in its worktree makes the thread take a last look
    /// and end.
    finish: mpsc::Sender<Vec<String>>,
    thread: JoinHandle<()>,
}

impl CheckoutMonitor {
    /// Returns `None` if the step is confined, belongs to no task, only merges, or cannot see the
    /// user's checkout.
    pub fn begin(repo: &Repo, job: &Job) -> Option<Self> {
        let branch = job.branch.clone().filter(|_| !job.environment.confine)?;
        let scope = match &job.kind {
            JobKind::Edit { scope, .. } => scope.clone(),
            JobKind::Check(checks) => checks.take.as_ref().map_or_else(
                || Scope::new(&job.paths, &[], ""),
                |take| take.scope.clone(),
            ),
            JobKind::Rebase { .. } => return None,
            JobKind::Warm
            | JobKind::Consult(_)
            | JobKind::Hooks { .. }
            | JobKind::TryMessages { .. } => Scope::new(&job.paths, &[], ""),
        };
        let mut files = MonitoredFiles::list(users_repo(repo, &job.environment)?, &scope);
        let (finish, finished) = mpsc::channel::<Vec<_>>();
        let thread = thread::spawn(move || {
            loop {
                let received = finished.recv_timeout(INTERVAL);
                let is_last = received != Err(RecvTimeoutError::Timeout);
                files.report_changes(&branch, &received.unwrap_or_default(), is_last);
                if is_last {
                    return;
                }
            }
        });
        Some(Self { finish, thread })
    }

    pub fn end(self, outcome: Option<&Outcome>) {
        let paths = match outcome {
            Some(Outcome::Edited {
                work: Some(work), ..
            }) => work.paths.clone(),
            _ => Vec::new(),
        };
        let _ = self.finish.send(paths);
        let _ = self.thread.join();
    }
}

struct MonitoredFiles {
    checkout: Repo,
    owned: ScopeMatcher,
    started: SystemTime,
    /// The last known version of each monitored file.
    files: BTreeMap<String, VersionOrAbsent>,
    /// The same for each directory that may gain such a file. The top of the checkout is `""`.
    dirs: BTreeMap<String, VersionOrAbsent>,
    reported: BTreeSet<String>,
}

impl MonitoredFiles {
    fn list(checkout: Repo, scope: &Scope) -> Self {
        let mut this = Self {
            checkout,
            owned: scope.matcher(),
            started: SystemTime::now(),
            files: BTreeMap::new(),
            dirs: BTreeMap::new(),
            reported: BTreeSet::new(),
        };
        let roots: BTreeSet<_> = scope
            .shown_patterns()
            .iter()
            .map(|pattern| root_of(pattern))
            .collect();
        this.files = this.walk(roots.into_iter().collect()).into_iter().collect();
        this
    }

    /// Lists the task's files at and under the paths in `pending`, shallowest first, until
    /// [`MAX_LISTED`] is reached. Each directory that is listed is added to `self.dirs`.
    fn walk(&mut self, mut pending: VecDeque<String>) -> Vec<(String, VersionOrAbsent)> {
        let top = self.checkout.location().top.clone();
        let mut found = Vec::new();
        let mut entries_left = MAX_LISTED;
        while let Some(path) = pending.pop_front() {
            let full = top.join(&path);
            let metadata = full.symlink_metadata().ok();
            let version = metadata.as_ref().map(version_of);
            if !metadata.is_some_and(|it| it.is_dir()) {
                found.extend(self.owned.owns(&path).then_some((path, version)));
            } else if entries_left > 0
                && (path.is_empty() || !self.checkout.would_ignore(&format!("{path}/")))
            {
                let names: Vec<_> = dir_entries(full)
                    .take(entries_left)
                    .filter_map(|entry| entry.file_name().into_string().ok())
                    .collect();
                entries_left -= names.len();
                let within = names
                    .iter()
                    .filter(|name| *name != ".git")
                    .map(|name| scope::join(&path, name));
                pending.extend(
                    within.filter(|it| !self.dirs.contains_key(it) && !self.files.contains_key(it)),
                );
                self.dirs.insert(path, version);
            }
        }
        found
    }

    /// Leaves a notice about the changes that have not been reported yet. `extra_paths` are
    /// examined as well as the monitored files.
    fn report_changes(&mut self, branch: &str, extra_paths: &[String], is_last: bool) {
        let top = self.checkout.location().top.clone();
        let differing = |known: &BTreeMap<String, VersionOrAbsent>| -> Vec<String> {
            let differing = known
                .iter()
                .filter(|(path, then)| version_at(&top.join(path)) != **then);
            differing.map(|(path, _)| path.clone()).collect()
        };
        // A declared path that did not exist may be a directory by now.
        let (grown, mut changed): (Vec<_>, Vec<_>) = differing(&self.files)
            .into_iter()
            .partition(|path| top.join(path).is_dir() && !top.join(path).is_symlink());
        let mut unlisted = self.walk(differing(&self.dirs).into_iter().chain(grown).collect());
        unlisted.extend(
            extra_paths
                .iter()
                .map(|path| (path.clone(), version_at(&top.join(path)))),
        );
        // The clock that the kernel uses for file times lags by up to one tick.
        let since = self.started - Duration::from_millis(10);
        let is_new = |(path, version): &(String, VersionOrAbsent)| {
            !self.files.contains_key(path) && version.is_some_and(|it| it.time >= since)
        };
        changed.extend(unlisted.into_iter().filter(is_new).map(|(path, _)| path));
        changed.retain(|path| self.owned.owns(path) && !self.reported.contains(path));
        changed.retain(|path| !self.checkout.would_ignore(path) || self.checkout.tracks(path));
        let changed = self.real_changes(changed, is_last);
        self.reported.extend(changed.iter().cloned());
        if changed.is_empty() {
            return;
        }
        let mut named: Vec<_> = changed
            .iter()
            .take(MAX_NAMED)
            .map(|path| format!("`{path}`"))
            .collect();
        if changed.len() > MAX_NAMED {
            named.push(format!("and {} more", changed.len() - MAX_NAMED));
        }
        let notice = format!(
            "{}{}. If that was not you, look at `git status`.",
            checkout_notice(branch),
            named.join(", ")
        );
        if let Err(error) = self.checkout.leave_run_notice(branch, &notice) {
            tracing::debug!(%error, notice, "could not leave a notice");
        }
    }

    /// Keeps those of `paths` whose content has changed, and drops those that were merely touched.
    /// A new file that may be a text editor's scratch file counts only if it still exists when the
    /// step ends.
    fn real_changes(&mut self, mut paths: Vec<String>, is_last: bool) -> Vec<String> {
        paths.sort();
        paths.dedup();
        paths.retain(|path| {
            is_last
                || !is_editor_scratch_file(path)
                || self.files.entry(path.clone()).or_default().is_some()
        });
        paths.retain(|path| {
            let file = self.checkout.location().top.join(path);
            let now = version_at(&file);
            let then = self.files.insert(path.clone(), now);
            // If uncommitted work was overwritten with the committed content, only the file's size
            // shows it.
            let is_resized =
                then.is_some_and(|then| then.map(|it| it.size) != now.map(|it| it.size));
            is_resized || file.is_symlink() || !self.checkout.is_as_committed(&file, None)
        });
        paths
    }
}

/// Whether the name is like that of a text editor's swap, lock or backup file.
fn is_editor_scratch_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.starts_with(['.', '#']) || name.ends_with('~')
}

/// The deepest path that contains everything that `pattern` can match. Square brackets are plain
/// characters in a scope.
fn root_of(pattern: &str) -> String {
    let plain = pattern
        .split('/')
        .filter(|name| !matches!(*name, "" | "."))
        .take_while(|name| !name.contains(['*', '?', '{', '<']));
    plain.collect::<Vec<_>>().join("/")
}

fn version_at(path: &Path) -> VersionOrAbsent {
    path.symlink_metadata().ok().as_ref().map(version_of)
}

fn version_of(found: &fs::Metadata) -> FileVersion {
    let time = UNIX_EPOCH + Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
    FileVersion {
        time,
        size: found.len(),
    }
}
