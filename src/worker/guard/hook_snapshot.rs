//! Detects tampering: a step's change to a hook, or to a git setting that runs code. All worktrees
//! share these, so the changed code would run in the user's next git command, and in ours.

use std::fs::TryLockError;
use std::path::Path;
use std::thread;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::code_settings::is_safe_to_remove;
use super::code_sources::{self, CodeSource, CodeState};
use super::{git_trace, setup_log, setup_record};
use crate::error::Result;
use crate::git::{GitSettings, Repo};
use crate::id::ObjectId;
use crate::process::{StepToken, Supervisor};
use crate::slots::disk;

/// The hooks, and the settings that run code, as they were when a step began. It is saved on disk
/// as a part of the guard.
#[derive(Clone, Serialize, Deserialize)]
pub struct HookSnapshot {
    before: CodeState,
    /// A `setup` may have been halfway through rewriting a hook when `before` was read. These are
    /// what such commands had found, and a step cannot be blamed for a value that is older than it.
    #[serde(default)]
    before_setups: Vec<CodeState>,
    /// The HEAD of the user's checkout.
    head: Option<ObjectId>,
    /// The length of the setup log. Only later entries can explain a change.
    #[serde(rename = "ledger_start")]
    log_start: u64,
    aliases: Option<AliasEvidence>,
}

/// What is needed to tell an alias that the user sets from one that the step sets.
#[derive(Clone, Serialize, Deserialize)]
struct AliasEvidence {
    since: SystemTime,
    step: StepToken,
}

impl HookSnapshot {
    /// Takes the snapshot, and also returns git's settings. They are read here because they have to
    /// be read after the length of the setup log.
    pub fn begin(repo: &Repo, step: &StepToken) -> Result<(Self, GitSettings)> {
        let log_start = setup_log::path(repo).metadata().map_or(0, |log| log.len());
        let since = SystemTime::now();
        let settings = repo.settings()?;
        let aliases = Some(AliasEvidence {
            since,
            step: step.clone(),
        });
        let head = repo.head()?.map(|head| head.commit);
        let mut before_setups = setup_record::states_before_running(repo.location());
        let before = code_sources::read(repo, &settings)?;
        before_setups.extend(setup_record::states_before_running(repo.location()));
        Ok((
            Self {
                before,
                before_setups,
                head,
                log_start,
                aliases,
            },
            settings,
        ))
    }

    /// Describes each change since the snapshot that neither a `setup` nor the user made.
    /// `settings` are the current settings, or `None` if they could not be read.
    ///
    /// `worker` is `None` in the client. A setting's new value is then left out, because only a
    /// worker masks the secrets in it.
    pub fn changes(
        &self,
        repo: &Repo,
        settings: Option<&GitSettings>,
        worker: Option<&Supervisor>,
    ) -> Result<Vec<String>> {
        let find = |settings: &GitSettings| -> Result<Vec<String>> {
            let now = code_sources::read(repo, settings)?;
            let suspects = setup_log::unexplained(repo, &self.before, &now, self.log_start)?;
            let changed = suspects
                .iter()
                .filter(|source| !self.is_harmless(repo, settings, &now, source));
            let describe = |source: &CodeSource| match (source, now.get(source)) {
                (_, None) => format!("{source} was removed"),
                (CodeSource::Setting(_), Some(value)) if worker.is_some() => {
                    format!("{source} was set to `{value}`")
                }
                _ if self.before.contains_key(source) => format!("{source} was changed"),
                _ => format!("{source} was added"),
            };
            Ok(changed.map(describe).collect())
        };
        if settings.is_some_and(|settings| find(settings).is_ok_and(|changes| changes.is_empty())) {
            return Ok(Vec::new());
        }
        // A `setup` that is still running may have made the change, and logs it only when it ends.
        // So wait for every `setup` to release the log, and then look again.
        let log = disk::lock_file(&setup_log::path(repo))?;
        while matches!(log.try_lock(), Err(TryLockError::WouldBlock))
            && !worker.is_some_and(Supervisor::is_stopping)
        {
            thread::sleep(Duration::from_millis(20));
        }
        setup_record::repair_after_crashes(repo.location())?;
        match repo.settings() {
            Ok(settings) => find(&settings),
            Err(error) => Ok(vec![format!(
                "git's configuration can no longer be read: {error}"
            )]),
        }
    }

    fn is_harmless(
        &self,
        repo: &Repo,
        settings: &GitSettings,
        now: &CodeState,
        source: &CodeSource,
    ) -> bool {
        match source {
            _ if self
                .before_setups
                .iter()
                .any(|it| it.get(source) == now.get(source)) =>
            {
                true
            }
            CodeSource::Hook(hook) => repo.is_as_committed(hook, self.head.as_ref()),
            CodeSource::Setting(key) if !now.contains_key(source) => is_safe_to_remove(key),
            CodeSource::Setting(key) => self
                .aliases
                .as_ref()
                .is_some_and(|it| it.is_users(repo, settings, key)),
        }
    }
}

impl AliasEvidence {
    /// Whether `key` is an alias that was set by a `git config` command outside the step. `git
    /// config` replaces the configuration file, so a file that is older than the step was edited in
    /// some other way.
    fn is_users(&self, repo: &Repo, settings: &GitSettings, key: &str) -> bool {
        let is_replaced = |file: &Path| {
            file.metadata()
                .and_then(|it| it.created())
                .is_ok_and(|it| it >= self.since)
        };
        let mut assignments = settings.file_entries().iter().filter(|it| it.key == key);
        key.starts_with("alias.")
            && assignments.all(|it| is_replaced(&it.file))
            && !git_trace::config_writes(repo.location(), &self.step)
                .iter()
                .any(|write| write.is_for_key(key))
    }
}
