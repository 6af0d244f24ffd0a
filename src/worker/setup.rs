//! Runs `setup` commands, the only programs of a step that may install hooks or change git's
//! settings.
//!
//! All worktrees share the hooks and settings, which raises two problems. What `setup` installs
//! often holds the path of its own worktree, and the user's next commit must not depend on a slot.
//! And an agent may change a hook while a `setup` runs beside it. This module runs the commands in
//! such a way that [`guard`] can deal with both.

use std::path::Path;
use std::time::Duration;

use super::guard::setup_log::{self, SetupWindow};
use super::guard::{HookDraft, git_trace, setup_record};
use super::shell::StepShell;
use super::{EarlyExit, checks, guard, secret_sources};
use crate::error::{Doing, Result};
use crate::git::{GitSettings, Repo};
use crate::process::Supervisor;
use crate::project::Setup;
use crate::run::CheckResult;
use crate::run::job::{Environment, Outcome};

/// Returns a result for each of `setups`, and git's settings as they are afterwards.
pub fn run(
    repo: &Repo,
    shell: &StepShell<'_>,
    setups: &[&Setup],
    timeout: Duration,
) -> Result<(Vec<CheckResult>, GitSettings), EarlyExit> {
    let token = shell.supervisor.token();
    // A step that holds this lock may wait for the window, so the lock has to come first.
    let lock = setup_record::real_hooks_lock(repo.location())?;
    let locked = if setup_record::replaces_hooks(repo.location()) {
        // Two commands that each replace the directory would leave parts of one in the other.
        lock.lock()
    } else {
        lock.lock_shared()
    };
    locked.doing(|| "wait for the hooks of other steps")?;
    let window = SetupWindow::open(repo)?;
    let run_all = || -> Result<Vec<_>, EarlyExit> {
        setups
            .iter()
            .map(|setup| checks::run_setup(shell, setup, timeout))
            .collect()
    };
    let run_on_real_hooks = || setup_record::around(repo, shell.dir, token, |_| run_all())?;
    let drafted = if shell.confinement.is_on() {
        with_draft_of_hooks(repo, shell, run_all).transpose()
    } else {
        None
    };
    let had_draft = drafted.is_some();
    let results = drafted.unwrap_or_else(run_on_real_hooks);
    let settings = repo.settings()?;
    let mut changed = window.changed(repo, &settings)?;
    if !changed.is_empty() && guard::is_any_step_guarded(repo.location()) {
        // Without a draft, `setup` shows which hooks are its own by writing them once more.
        let first_times = setup_log::write_times(&changed);
        if !had_draft && !first_times.is_empty() && results.is_ok() {
            shell.note(
                "A hook changed while other steps ran. `setup` runs again, to show whether it \
                 wrote the hook.",
            );
            run_on_real_hooks()?;
        }
        let writes = git_trace::config_writes(repo.location(), token);
        window.retain_proven(repo, &settings, &mut changed, &writes, &first_times);
    }
    setup_log::credit(repo, Vec::from_iter(changed))?;
    Ok((results?, settings))
}

/// Runs every `setup` command in a person's new worktree. The outcome lists the commands that
/// failed.
pub fn run_in_manual_worktree(
    repo: &Repo,
    dir: &Path,
    environment: &Environment,
    supervisor: &Supervisor,
) -> Result<Outcome, EarlyExit> {
    let secrets = secret_sources::for_checkout(repo.location(), &environment.copy, None)?;
    let caches = tempfile::tempdir().doing(|| "create a temporary directory")?;
    let shell = StepShell::new(repo, environment, dir, caches.path(), secrets, supervisor)?;
    let (mut results, _) = run(
        repo,
        &shell,
        &Vec::from_iter(&environment.setup),
        environment.setup_timeout,
    )?;
    results.retain(|result| result.end.is_failure());
    Ok(Outcome::Checked {
        results,
        work: None,
        restored: Vec::new(),
    })
}

/// Calls `run` with a [`HookDraft`] mounted over the hooks directory. Returns `None` if the
/// commands tried to replace the directory itself, which a mount does not allow.
fn with_draft_of_hooks(
    repo: &Repo,
    shell: &StepShell<'_>,
    run: impl FnOnce() -> Result<Vec<CheckResult>, EarlyExit>,
) -> Result<Option<Vec<CheckResult>>, EarlyExit> {
    let real = repo.default_hooks_dir();
    setup_record::around(repo, shell.dir, shell.supervisor.token(), |draft_dir| {
        let draft = HookDraft::create(&real, draft_dir)?;
        let results = shell.confinement.replacing(&real, &draft.dir, run)?;
        let hit_mount = |result: &CheckResult| result.output.contains("resource busy");
        if draft.was_emptied() || results.iter().any(hit_mount) {
            shell.note(
                "`setup` replaces the directory of hooks. It runs again, and your hooks are then \
                 put back.",
            );
            return Ok(None);
        }
        draft.install(repo, shell.dir)?;
        Ok(Some(results))
    })?
}
