//! The log of the hooks and settings that `setup` commands have changed, as husky's does. A change
//! in this log is not tampering, either for the step that ran `setup` or for a step that runs
//! beside it.
//!
//! An agent in another slot may change a hook while `setup` runs. So while other steps are running,
//! a change is credited to `setup` only on evidence that `setup` made it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use super::code_sources::{self, CodeSource, CodeState};
use super::git_trace::ConfigWrite;
use crate::error::{Doing, Result};
use crate::git::{GitSettings, HOOKS_PATH, Repo};
use crate::id::Digest;
use crate::slots::disk;

/// The modification time of each hook, or `None` if the hook is gone.
type WriteTimes = BTreeMap<PathBuf, Option<SystemTime>>;

/// The period in which a `setup` runs. It holds a shared lock on the log, and a step that sees a
/// change waits for that lock before it reports tampering.
pub struct SetupWindow {
    _log: File,
    log_start: u64,
    before: CodeState,
    settings_before: GitSettings,
}

impl SetupWindow {
    pub fn open(repo: &Repo) -> Result<Self> {
        let log = disk::lock_file(&path(repo))?;
        let locked = log.lock_shared().and_then(|()| log.metadata());
        let log_start = locked.doing(|| "lock the record of `setup`")?.len();
        let settings_before = repo.settings()?;
        Ok(Self {
            _log: log,
            log_start,
            before: code_sources::read(repo, &settings_before)?,
            settings_before,
        })
    }

    /// The hooks and settings that have changed since the window was opened, and are not in the log
    /// yet.
    pub fn changed(&self, repo: &Repo, settings: &GitSettings) -> Result<BTreeSet<CodeSource>> {
        unexplained(
            repo,
            &self.before,
            &code_sources::read(repo, settings)?,
            self.log_start,
        )
    }

    /// Reduces `changed` to the changes that `setup` can be shown to have made. A setting needs a
    /// `git config` command among `writes`. A hook needs to have been written again since
    /// `first_times` were taken.
    pub fn retain_proven(
        &self,
        repo: &Repo,
        settings: &GitSettings,
        changed: &mut BTreeSet<CodeSource>,
        writes: &[ConfigWrite],
        first_times: &WriteTimes,
    ) {
        let has_set = |key: &str| {
            explains(
                writes,
                key,
                self.settings_before.all(key),
                settings.all(key),
            )
        };
        let moved_hooks =
            changed.contains(&CodeSource::Setting(HOOKS_PATH.into())) && has_set(HOOKS_PATH);
        let latest_times = write_times(changed);
        changed.retain(|source| match source {
            // Setting `core.hooksPath` makes hooks appear and disappear although no file was
            // written.
            CodeSource::Hook(path)
                if moved_hooks && !path.starts_with(repo.default_hooks_dir()) =>
            {
                true
            }
            CodeSource::Hook(path) => first_times.get(path) != latest_times.get(path),
            CodeSource::Setting(key) => has_set(key),
        });
    }
}

/// Logs that a `setup` gave `sources` their current values.
pub fn credit(repo: &Repo, sources: Vec<CodeSource>) -> Result<()> {
    if sources.is_empty() {
        return Ok(());
    }
    let now = code_sources::read(repo, &repo.settings()?)?;
    let lines: String = sources
        .iter()
        .map(|source| log_line(source, &now))
        .collect();
    disk::lock_file(&path(repo))?
        .write_all(lines.as_bytes())
        .doing(|| "record what `setup` has changed")
}

/// The hooks and settings that differ between `before` and `now`, and have no entry in the log from
/// the offset `log_start` on.
pub fn unexplained(
    repo: &Repo,
    before: &CodeState,
    now: &CodeState,
    log_start: u64,
) -> Result<BTreeSet<CodeSource>> {
    if before == now {
        return Ok(BTreeSet::new());
    }
    let mut log = disk::lock_file(&path(repo))?;
    let credited = log
        .seek(SeekFrom::Start(log_start))
        .and_then(|_| io::read_to_string(log))
        .doing(|| "read what `setup` has changed")?;
    let differing = before
        .keys()
        .chain(now.keys())
        .filter(|source| before.get(*source) != now.get(*source));
    Ok(differing
        .filter(|source| !credited.contains(&log_line(source, now)))
        .cloned()
        .collect())
}

pub fn path(repo: &Repo) -> PathBuf {
    repo.sdd_dir().join("changed-by-setup")
}

/// An entry is a digest of a source and its value, so a later change to the same source does not
/// match it.
fn log_line(source: &CodeSource, now: &CodeState) -> String {
    format!(
        "{}\n",
        Digest::of([&source.to_string()].into_iter().chain(now.get(source)))
    )
}

/// When each of the hooks among `sources` was last written.
pub fn write_times(sources: &BTreeSet<CodeSource>) -> WriteTimes {
    let time = |source: &CodeSource| match source {
        CodeSource::Hook(path) => Some((
            path.clone(),
            path.symlink_metadata().and_then(|it| it.modified()).ok(),
        )),
        CodeSource::Setting(_) => None,
    };
    sources.iter().filter_map(time).collect()
}

/// Whether `writes` account for the change of a key's values from `before` to `now`.
fn explains(writes: &[ConfigWrite], key: &str, before: &[String], now: &[String]) -> bool {
    let is_written = |value: Option<&str>| writes.iter().any(|write| write.sets(key, value));
    let added: Vec<_> = now.iter().filter(|value| !before.contains(value)).collect();
    if added.is_empty() {
        return is_written(None) || now.iter().any(|value| is_written(Some(value)));
    }
    added.iter().all(|value| is_written(Some(value)))
}
