//! Running `setup` commands, which alone may install hooks and change git's configuration.
//!
//! All worktrees share those, which raises two problems. What `setup` installs often names its own directory, and the
//! user's next commit must not depend on a slot. And an agent may change a hook while a `setup` runs beside it, so a
//! change is credited to `setup` only on evidence.

mod hook_files;
mod hooks_dir;
mod record;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

pub(super) use hook_files::SlotHooks;
pub(super) use record::repair_after_crashes;

use self::hook_files::HookFiles;
use self::record::Record;
use super::shell::Shell;
use super::tamper::{self, SetupWindow, Subject};
use super::trace::ConfigWrite;
use super::{Halt, checks, trace, vigil};
use crate::error::{Doing, Result};
use crate::git::{HOOKS_PATH, Repo, Settings};
use crate::project::Setup;
use crate::run::job::CheckResult;

/// A file in the draft of the hooks, which goes only if `setup` removes the whole directory.
const DRAFT_MARK: &str = ".draft.sample";

/// Gives a result for each of `setups`, and the settings that they leave.
pub(super) fn run(
    repo: &Repo,
    shell: &Shell<'_>,
    setups: &[&Setup],
    timeout: Duration,
) -> Result<(Vec<CheckResult>, Settings), Halt> {
    let token = shell.supervisor.token();
    let window = SetupWindow::open(repo)?;
    let run_all =
        || -> Result<Vec<_>, Halt> { setups.iter().map(|setup| checks::run_setup(shell, setup, timeout)).collect() };
    let run_on_real_hooks = || {
        let record = Record::open(repo, shell.dir, token)?;
        let results = run_all();
        record.close(repo)?;
        results
    };
    let drafted = if shell.confinement.is_on() { with_draft_of_hooks(repo, shell, run_all).transpose() } else { None };
    let had_draft = drafted.is_some();
    let results = drafted.unwrap_or_else(run_on_real_hooks);
    let settings = repo.settings()?;
    let mut changed = window.changed(repo, &settings)?;
    if !changed.is_empty() && vigil::is_any_kept(repo.location()) {
        // Without a draft, `setup` shows which hooks are its own by writing them once more.
        let written = written_times(&changed);
        if !had_draft && !written.is_empty() && results.is_ok() {
            shell.note("A hook changed while other steps ran. `setup` runs again, to show whether it wrote the hook.");
            run_on_real_hooks()?;
        }
        let writes = trace::config_writes(repo.location(), token);
        let has_set = |key: &str| explains(&writes, key, window.settings_before.all(key), settings.all(key));
        let moved_hooks = changed.contains(&Subject::Setting(HOOKS_PATH.into())) && has_set(HOOKS_PATH);
        let rewritten = written_times(&changed);
        changed.retain(|subject| match subject {
            // With `core.hooksPath`, other hooks come into view and go out of it.
            Subject::Hook(path) if moved_hooks && !path.starts_with(repo.default_hooks_dir()) => true,
            Subject::Hook(_) => written.iter().any(|it| it.0 == *subject && !rewritten.contains(it)),
            Subject::Setting(key) => has_set(key),
        });
    }
    tamper::credit(repo, changed)?;
    Ok((results?, settings))
}

/// Whether `writes` account for the change of a key's values from `before` to `now`.
fn explains(writes: &[ConfigWrite], key: &str, before: &[String], now: &[String]) -> bool {
    let is_written = |value: Option<&str>| writes.iter().any(|write| write.gives(key, value));
    let added: Vec<_> = now.iter().filter(|value| !before.contains(value)).collect();
    if added.is_empty() {
        return is_written(None) || now.iter().any(|value| is_written(Some(value)));
    }
    added.iter().all(|value| is_written(Some(value)))
}

/// Lets `run` see a copy of the hooks in place of the real ones. So its changes are known exactly, and even a kill leaves
/// none behind. `None` if it tried to replace the directory itself, which a mount does not allow.
fn with_draft_of_hooks(
    repo: &Repo,
    shell: &Shell<'_>,
    run: impl FnOnce() -> Result<Vec<CheckResult>, Halt>,
) -> Result<Option<Vec<CheckResult>>, Halt> {
    let record = Record::open(repo, shell.dir, shell.supervisor.token())?;
    let real = repo.default_hooks_dir();
    let draft = record.draft_dir();
    let run_and_install = || {
        // The directory may be a link that leads nowhere, or be gone while another `setup` replaces it.
        let _ = fs::create_dir(&real);
        fs::create_dir_all(&draft).and_then(|()| fs::write(draft.join(DRAFT_MARK), "")).doing(|| "copy the hooks")?;
        let before = HookFiles::read_all(&real);
        before.write_to(&draft)?;
        let results = shell.confinement.replacing(&real, &draft, run)?;
        let met_mount = |result: &CheckResult| result.output.contains("resource busy");
        if !draft.join(DRAFT_MARK).exists() || results.iter().any(met_mount) {
            shell.note("`setup` replaces the directory of hooks. It runs again, and your hooks are then put back.");
            return Ok(None);
        }
        install_from_draft(repo, shell, &draft, &before)?;
        Ok(Some(results))
    };
    let results = run_and_install();
    record.close(repo)?;
    results
}

/// A new hook is installed, unless the hooks name the slot. The user's own are never replaced.
fn install_from_draft(repo: &Repo, shell: &Shell<'_>, draft: &Path, before: &HookFiles) -> Result<()> {
    let real = repo.default_hooks_dir();
    let mut written = HookFiles::read_all(draft);
    written.0.retain(|name, file| before.0.get(name) != Some(file));
    // A link may lead into the checkout, which is not ours to write.
    if real.is_symlink() || written.0.values().any(|file| file.names(shell.dir)) {
        SlotHooks::of(repo).keep(&written, shell.dir)?;
    } else {
        written.0.retain(|name, _| real.join(name).symlink_metadata().is_err());
        written.write_to(&real)?;
        tamper::credit(repo, written.0.keys().map(|name| Subject::Hook(real.join(name))))?;
    }
    Ok(())
}

/// When each of the hooks among `subjects` was last written.
fn written_times(subjects: &BTreeSet<Subject>) -> Vec<(Subject, Option<SystemTime>)> {
    let time = |subject: &Subject| match subject {
        Subject::Hook(path) => Some((subject.clone(), path.symlink_metadata().and_then(|it| it.modified()).ok())),
        Subject::Setting(_) => None,
    };
    subjects.iter().filter_map(time).collect()
}
