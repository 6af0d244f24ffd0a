//! Noticing when a step changes the hooks, or configuration that runs code. All worktrees share
//! them, so such a change would run in the user's next git command, and in ours.
//!
//! `setup` may make such changes, as husky does. They are written in a ledger, so that neither its own
//! step nor one that runs beside it takes them for tampering.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fmt, thread};

use serde::{Deserialize, Serialize};

use super::code_settings::{is_safe_to_remove, runs_code};
use super::trace;
use crate::error::{Doing, Result};
use crate::git::{Repo, Settings};
use crate::id::{Digest, ObjectId};
use crate::process::StepToken;
use crate::slots::disk;

/// Something that runs code.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) enum Subject {
    Setting(String),
    Hook(PathBuf),
}

const SETTING: &str = "the git setting ";
const HOOK: &str = "the hook ";

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting(key) => write!(f, "{SETTING}{key}"),
            Self::Hook(path) => write!(f, "{HOOK}{}", path.display()),
        }
    }
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        subject.to_string()
    }
}

impl From<String> for Subject {
    fn from(name: String) -> Self {
        match name.strip_prefix(HOOK) {
            Some(path) => Self::Hook(path.into()),
            None => Self::Setting(name.trim_start_matches(SETTING).to_owned()),
        }
    }
}

/// Each subject with its value, or a digest of it.
type Code = BTreeMap<Subject, String>;

/// Whether a change is told with the setting's new value, which only a worker can clear of secrets.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Values {
    Shown,
    Hidden,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct HookSnapshot {
    before: Code,
    /// The user's.
    head: Option<ObjectId>,
    /// How long the ledger was.
    ledger_start: u64,
    #[serde(default)]
    aliases: Option<Aliases>,
}

/// What it takes to tell an alias that the user sets from one that the step sets.
#[derive(Clone, Serialize, Deserialize)]
struct Aliases {
    since: SystemTime,
    step: StepToken,
}

impl HookSnapshot {
    /// Also gives the settings, which have to be read after the ledger's length.
    pub fn begin(repo: &Repo, step: &StepToken) -> Result<(Self, Settings)> {
        let ledger_start = ledger_path(repo).metadata().map_or(0, |store| store.len());
        let since = SystemTime::now();
        let settings = repo.settings()?;
        let aliases = Some(Aliases { since, step: step.clone() });
        let head = repo.head()?.map(|head| head.commit);
        Ok((Self { before: code(repo, &settings)?, head, ledger_start, aliases }, settings))
    }

    /// A line for each change that neither a `setup` nor the user has made.
    /// `settings` are those of now, if they can be read.
    pub fn changes(
        &self,
        repo: &Repo,
        settings: Option<&Settings>,
        values: Values,
        is_stopping: &dyn Fn() -> bool,
    ) -> Result<Vec<String>> {
        let find = |settings: &Settings| -> Result<Vec<String>> {
            let now = code(repo, settings)?;
            let suspects = unexplained(repo, &self.before, &now, self.ledger_start)?;
            let changed = suspects.iter().filter(|subject| !self.is_harmless(repo, settings, &now, subject));
            let describe = |subject: &Subject| match (subject, now.get(subject)) {
                (_, None) => format!("{subject} was removed"),
                (Subject::Setting(_), Some(value)) if values == Values::Shown => {
                    format!("{subject} was set to `{value}`")
                }
                _ if self.before.contains_key(subject) => format!("{subject} was changed"),
                _ => format!("{subject} was added"),
            };
            Ok(changed.map(describe).collect())
        };
        if settings.is_some_and(|settings| find(settings).is_ok_and(|changes| changes.is_empty())) {
            return Ok(Vec::new());
        }
        let store = disk::lock_file(&ledger_path(repo))?;
        while matches!(store.try_lock(), Err(TryLockError::WouldBlock)) && !is_stopping() {
            thread::sleep(Duration::from_millis(20));
        }
        super::setup::repair_after_crashes(repo.location())?;
        match repo.settings() {
            Ok(settings) => find(&settings),
            Err(error) => Ok(vec![format!("git's configuration can no longer be read: {error}")]),
        }
    }

    fn is_harmless(&self, repo: &Repo, settings: &Settings, now: &Code, subject: &Subject) -> bool {
        match subject {
            Subject::Hook(hook) => repo.is_as_committed(hook, self.head.as_ref()),
            Subject::Setting(key) if !now.contains_key(subject) => is_safe_to_remove(key),
            Subject::Setting(key) => self.aliases.as_ref().is_some_and(|it| it.is_users(repo, settings, key)),
        }
    }
}

impl Aliases {
    /// Whether `key` is an alias that a `git config` outside the step has set. `git config` replaces a file, where
    /// a program that appends to it does not.
    fn is_users(&self, repo: &Repo, settings: &Settings, key: &str) -> bool {
        let is_replaced = |file: &Path| file.metadata().and_then(|it| it.created()).is_ok_and(|it| it >= self.since);
        let mut assignments = settings.assignments().iter().filter(|it| it.key == key);
        key.starts_with("alias.")
            && assignments.all(|it| is_replaced(&it.file))
            && !trace::config_writes(repo.location(), &self.step).iter().any(|write| write.is_of(key))
    }
}

/// The time in which a `setup` runs. A step that sees a change waits for it to close.
pub(super) struct SetupWindow {
    _ledger: File,
    ledger_start: u64,
    before: Code,
    pub settings_before: Settings,
}

impl SetupWindow {
    pub fn open(repo: &Repo) -> Result<Self> {
        let store = disk::lock_file(&ledger_path(repo))?;
        let locked = store.lock_shared().and_then(|()| store.metadata());
        let ledger_start = locked.doing(|| "lock the record of `setup`")?.len();
        let settings_before = repo.settings()?;
        Ok(Self { _ledger: store, ledger_start, before: code(repo, &settings_before)?, settings_before })
    }

    /// What has changed since it was opened, and is not in the ledger yet.
    pub fn changed(&self, repo: &Repo, settings: &Settings) -> Result<BTreeSet<Subject>> {
        unexplained(repo, &self.before, &code(repo, settings)?, self.ledger_start)
    }
}

/// Writes in the ledger that `subjects` are as a `setup` has left them.
pub(super) fn credit(repo: &Repo, subjects: impl IntoIterator<Item = Subject>) -> Result<()> {
    let subjects: Vec<_> = subjects.into_iter().collect();
    if subjects.is_empty() {
        return Ok(());
    }
    let now = code(repo, &repo.settings()?)?;
    let lines: String = subjects.iter().map(|subject| ledger_line(subject, &now)).collect();
    disk::lock_file(&ledger_path(repo))?.write_all(lines.as_bytes()).doing(|| "record what `setup` has changed")
}

fn unexplained(repo: &Repo, before: &Code, now: &Code, ledger_start: u64) -> Result<BTreeSet<Subject>> {
    if before == now {
        return Ok(BTreeSet::new());
    }
    let mut store = disk::lock_file(&ledger_path(repo))?;
    let mut credited = String::new();
    let read = store.seek(SeekFrom::Start(ledger_start)).and_then(|_| store.read_to_string(&mut credited));
    read.doing(|| "read what `setup` has changed")?;
    let differing = before.keys().chain(now.keys()).filter(|subject| before.get(*subject) != now.get(*subject));
    Ok(differing.filter(|subject| !credited.contains(&ledger_line(subject, now))).cloned().collect())
}

fn ledger_path(repo: &Repo) -> PathBuf {
    repo.sdd_dir().join("changed-by-setup")
}

fn ledger_line(subject: &Subject, now: &Code) -> String {
    format!("{}\n", Digest::of([&subject.to_string()].into_iter().chain(now.get(subject))))
}

/// The directories whose files git runs as hooks, or would without `core.hooksPath`.
pub(super) fn hooks_dirs(repo: &Repo, settings: &Settings) -> Result<Vec<PathBuf>> {
    let active = repo.hooks_dir(settings)?;
    // Husky's hooks in `.husky/_` only call the scripts beside that directory.
    let called = active.parent().filter(|_| active.ends_with("_")).map(Path::to_owned);
    let dirs: BTreeSet<_> = [repo.default_hooks_dir(), active].into_iter().chain(called).collect();
    Ok(dirs.into_iter().collect())
}

pub(super) fn hooks_in(dirs: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let entries = dirs.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    entries.filter(|hook| hook.extension().is_none_or(|extension| extension != "sample"))
}

fn code(repo: &Repo, settings: &Settings) -> Result<Code> {
    let keys = settings.iter().filter(|(key, values)| values.iter().any(|value| runs_code(key, value)));
    let mut code: Code = keys.map(|(key, values)| (Subject::Setting(key.to_owned()), values.join(", "))).collect();
    for hook in hooks_in(&hooks_dirs(repo, settings)?) {
        if let Some(file) = hook.metadata().ok().filter(fs::Metadata::is_file)
            && let content = fs::read(&hook).unwrap_or_default()
            && !is_lfs_hook(&String::from_utf8_lossy(&content))
        {
            let is_executable = file.permissions().mode() & 0o111 != 0;
            code.insert(Subject::Hook(hook), format!("{} {is_executable}", Digest::of([content])));
        }
    }
    Ok(code)
}

/// git-lfs writes its hooks whenever one of its filters runs. Their message differs between versions; the code does not.
fn is_lfs_hook(script: &str) -> bool {
    let is_guard = |line: &str| {
        let message = line
            .strip_prefix("command -v git-lfs >/dev/null 2>&1 || { ")
            .and_then(|rest| rest.strip_suffix("\"; exit 2; }"));
        let starts = ["echo >&2 \"", "printf >&2 \"\\n%s\\n\\n\" \""];
        message
            .and_then(|it| starts.iter().find_map(|start| it.strip_prefix(start)))
            .is_some_and(|it| !it.contains(['"', '$', '`']))
    };
    let is_call = |line: &str| {
        ["pre-push", "post-checkout", "post-commit", "post-merge"]
            .iter()
            .any(|hook| line == format!("git lfs {hook} \"$@\""))
    };
    matches!(script.lines().collect::<Vec<_>>()[..], ["#!/bin/sh", guard, call] if is_guard(guard) && is_call(call))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_that_only_looks_like_that_of_lfs_is_watched() {
        let hook = |message: &str| {
            format!(
                "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || {{ echo >&2 \"{message}\"; exit 2; }}\ngit lfs pre-push \"$@\"\n"
            )
        };
        assert!(is_lfs_hook(&hook("It is missing.")));
        assert!(!is_lfs_hook(&hook("\"; }; date; { echo \"")));
        assert!(!is_lfs_hook(&(hook("It is missing.") + "date\n")));
    }
}
