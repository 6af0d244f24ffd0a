//! Running `setup` commands, which alone may install hooks and change git's configuration.
//!
//! All worktrees share those, which raises two problems. What `setup` installs often names its own directory, and the
//! user's next commit must not depend on a slot. And an agent may change a hook while a `setup` runs beside it, so a
//! change is credited to `setup` only on evidence.

mod hook_files;
mod record;

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, SystemTime};

pub(super) use hook_files::SlotHooks;
pub(super) use record::repair_after_crashes;

use self::hook_files::HookFiles;
use self::record::Record;
use super::shell::Shell;
use super::tamper::{self, SetupWindow, Subject};
use super::{Halt, checks, trace, vigil};
use crate::error::{Doing, Result};
use crate::git::{HOOKS_PATH, Repo, Settings};
use crate::job::{CheckResult, Setup};
use crate::plan::Check;
use crate::slots::Copies;

/// Gives a result for each of `setups`, and the settings that they leave.
pub(super) fn run(
    repo: &Repo,
    shell: &Shell<'_>,
    copies: &Copies,
    setups: &[&Setup],
    timeout: Duration,
) -> Result<(Vec<CheckResult>, Settings), Halt> {
    let token = shell.supervisor.token();
    let window = SetupWindow::open(repo)?;
    let run_all = || -> Result<Vec<_>, Halt> {
        setups.iter().map(|setup| checks::run(shell, copies, &Check::command(&setup.command), timeout)).collect()
    };
    let run_and_repair = || {
        let record = Record::open(repo, shell.dir, token)?;
        let results = match shell.confinement.is_on() {
            true => with_draft_of_hooks(repo, shell, &record, run_all),
            false => run_all(),
        };
        record.close(repo)?;
        results
    };
    let results = run_and_repair();
    let settings = repo.settings()?;
    let mut changed = window.changed(repo, &settings)?;
    if !changed.is_empty() && vigil::is_any_kept(repo.location()) {
        // An unconfined `setup` shows which hooks are its own by writing them once more.
        let written = written_times(&changed);
        if !shell.confinement.is_on() && !written.is_empty() && results.is_ok() {
            shell.note("A hook changed while other steps ran. `setup` runs again, to show whether it wrote the hook.");
            run_and_repair()?;
        }
        let moved_hooks = changed.contains(&Subject::Setting(HOOKS_PATH.into()))
            && trace::has_configured(repo.location(), token, HOOKS_PATH);
        let rewritten = written_times(&changed);
        changed.retain(|subject| match subject {
            // With `core.hooksPath`, other hooks come into view and go out of it.
            Subject::Hook(path) if moved_hooks && !path.starts_with(repo.default_hooks_dir()) => true,
            Subject::Hook(_) => written.iter().any(|it| it.0 == *subject && !rewritten.contains(it)),
            Subject::Setting(key) => trace::has_configured(repo.location(), token, key),
        });
    }
    tamper::credit(repo, changed)?;
    Ok((results?, settings))
}

/// Lets `run` see a copy of the hooks in place of the real ones. So its changes are known exactly, and even a kill leaves
/// none behind. A new hook is then installed, unless the hooks name the slot. The user's own are never replaced.
fn with_draft_of_hooks<T>(
    repo: &Repo,
    shell: &Shell<'_>,
    record: &Record,
    run: impl FnOnce() -> Result<T, Halt>,
) -> Result<T, Halt> {
    let real = repo.default_hooks_dir();
    let draft = record.draft_dir();
    fs::create_dir_all(&real).and_then(|()| fs::create_dir_all(&draft)).doing(|| "copy the hooks for `setup`")?;
    let before = HookFiles::read_all(&real);
    before.write_to(&draft)?;
    let done = shell.confinement.replacing(&real, &draft, run)?;
    let mut written = HookFiles::read_all(&draft);
    written.0.retain(|name, file| before.0.get(name) != Some(file));
    // A link may lead into the checkout, which is not ours to write.
    if real.is_symlink() || written.0.values().any(|file| file.names(shell.dir)) {
        SlotHooks::of(repo).keep(&written, shell.dir)?;
    } else {
        written.0.retain(|name, _| real.join(name).symlink_metadata().is_err());
        written.write_to(&real)?;
        tamper::credit(repo, written.0.keys().map(|name| Subject::Hook(real.join(name))))?;
    }
    Ok(done)
}

/// When each of the hooks among `subjects` was last written.
fn written_times(subjects: &BTreeSet<Subject>) -> Vec<(Subject, Option<SystemTime>)> {
    let time = |subject: &Subject| match subject {
        Subject::Hook(path) => Some((subject.clone(), path.symlink_metadata().and_then(|it| it.modified()).ok())),
        Subject::Setting(_) => None,
    };
    subjects.iter().filter_map(time).collect()
}
