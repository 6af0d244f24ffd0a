//! Guards the branches, tags, stash, hooks and settings while a step's programs run. Their earlier
//! state is saved on disk, so that the client can make the comparison if the worker is killed.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::code_settings::runs_code;
use super::hook_snapshot::HookSnapshot;
use super::{checkout_git, git_trace, setup_record};
use crate::error::Result;
use crate::git::{
    GitSettings, Location, RefSnapshot, Repo, StashSnapshot, Worktree, create_private_dir,
    dir_entries,
};
use crate::id::ObjectId;
use crate::process::{StepToken, Supervisor};
use crate::run::job::{Job, Outcome};
use crate::slots::disk;

/// The directory of the saved guards, each in a file named after its step's token.
const DIRECTORY: &str = "vigils";

const DAMAGED: &str =
    "the record of them from before the step is damaged, so a change cannot be ruled out";

/// The sections of git's configuration that run no code, but change what the user's own commands
/// do.
const REPORTED_SECTIONS: [&str; 9] = [
    "author",
    "commit",
    "committer",
    "core",
    "gpg",
    "merge",
    "pull",
    "push",
    "user",
];

/// The state of the repository before a step's programs run.
#[derive(Serialize, Deserialize)]
pub struct RepoGuard {
    #[serde(rename = "watch")]
    hooks: HookSnapshot,
    tips: RefSnapshot,
    stash: StashSnapshot,
    /// The keys and values of the settings whose changes the user is told about.
    settings: Vec<(String, String)>,
    is_bare: bool,
    worktree: Worktree,
    /// The files that the step started with.
    tree: ObjectId,
    /// The prefix of the refs of the step's task.
    refs: String,
}

impl RepoGuard {
    /// Records the state, and saves it under the step's `token`.
    pub fn begin(
        repo: &Repo,
        token: &StepToken,
        hooks: &HookSnapshot,
        settings: &GitSettings,
        worktree: &Worktree,
        job: &Job,
    ) -> Result<Self> {
        let guard = Self {
            hooks: hooks.clone(),
            tips: repo.ref_snapshot()?,
            stash: repo.stash_snapshot(),
            settings: reportable_settings(settings),
            is_bare: settings.is_on("core.bare"),
            worktree: worktree.clone(),
            tree: job.at.tree.clone(),
            refs: job
                .keep_as
                .rfind('/')
                .map_or("refs/sdd/", |slash| &job.keep_as[..=slash])
                .to_owned(),
        };
        create_private_dir(&repo.sdd_dir().join(DIRECTORY))?;
        disk::write_json(&path(repo.location(), token), &guard)?;
        Ok(guard)
    }

    /// Repairs what it can, and returns a description of each change to a hook or to a setting that
    /// runs code. `worker` is as for [`HookSnapshot::changes`].
    pub fn end(&self, repo: &Repo, worker: Option<&Supervisor>) -> Result<Vec<String>> {
        // The refs are repaired first, because a changed hook is compared with the user's HEAD.
        let tidied = repo.restore_refs(&self.tips, &self.worktree);
        let settings = repo.settings();
        if let Ok(settings) = &settings {
            self.tidy_settings(repo, settings)?;
        }
        let changes = self.hooks.changes(repo, settings.ok().as_ref(), worker)?;
        let tidied = tidied
            .and_then(|()| repo.restore_stash(&self.stash, &self.worktree, &self.tree, &self.refs));
        // Tampering outranks a failure to tidy.
        if changes.is_empty() {
            tidied?;
        }
        Ok(changes)
    }

    fn tidy_settings(&self, repo: &Repo, settings: &GitSettings) -> Result<()> {
        // Git commands that need a work tree fail in a checkout that is marked as bare, so nobody
        // wants that change.
        if settings.is_on("core.bare") && !self.is_bare {
            repo.git()
                .args(["config", "--local", "--replace-all", "core.bare", "false"])
                .run()?;
            repo.leave_notice(
                "The git setting core.bare was turned on during a step. It is off again.",
            )?;
        }
        let now = reportable_settings(settings);
        // A step's alias may be mistaken for one that the user set, and so escape the check for
        // tampering. The user is at least told of any alias that runs code.
        let matters = |key: &str| {
            let mut values = self
                .settings
                .iter()
                .chain(&now)
                .filter(|(other, _)| other == key);
            !key.starts_with("alias.") || values.any(|(_, value)| runs_code(key, value))
        };
        for (key, old) in self
            .settings
            .iter()
            .filter(|setting| !now.contains(setting) && matters(&setting.0))
        {
            repo.leave_notice(&format!(
                "The git setting {key} changed during a step, and stays so. It was `{old}`."
            ))?;
        }
        for (key, _) in now
            .iter()
            .filter(|(key, _)| matters(key) && self.settings.iter().all(|(old, _)| old != key))
        {
            repo.leave_notice(&format!(
                "The git setting {key} was set during a step, and stays so. It had no value."
            ))?;
        }
        Ok(())
    }
}

fn reportable_settings(settings: &GitSettings) -> Vec<(String, String)> {
    let is_in_reported_section = |key: &str| {
        key.split_once('.')
            .is_some_and(|(section, _)| REPORTED_SECTIONS.contains(&section))
    };
    let is_reportable = |(key, value): &(String, String)| {
        key.starts_with("alias.")
            || is_in_reported_section(key) && key != "core.bare" && !runs_code(key, value)
    };
    settings
        .iter()
        .filter_map(|(key, values)| Some((key.to_owned(), values.last()?.clone())))
        .filter(is_reportable)
        .collect()
}

/// Reports the step's git commands in the user's checkouts, and deletes the step's saved guard and
/// git log. Call it only once the step's outcome can no longer be lost.
pub fn finish(repo: &Location, token: &StepToken) {
    if let Err(error) = checkout_git::report_changes(repo, token) {
        tracing::debug!(%error, "could not tell of git commands in the checkout");
    }
    let _ = fs::remove_file(path(repo, token));
    git_trace::remove(repo, token);
}

/// Whether any step has a saved guard. That step's programs are running, or their changes have not
/// been examined yet.
pub fn is_any_step_guarded(repo: &Location) -> bool {
    dir_entries(repo.sdd_dir().join(DIRECTORY)).next().is_some()
}

/// Does the work of a guard that an ended worker left behind, if there is one. Returns
/// [`Outcome::Tampered`] if the guard finds tampering.
pub fn finish_after_worker(repo: &Location, token: &StepToken) -> Result<Option<Outcome>> {
    setup_record::repair_after_crashes(repo)?;
    let changes = match fs::read(path(repo, token))
        .map(|saved| serde_json::from_slice::<RepoGuard>(&saved))
    {
        Ok(Ok(guard)) => guard.end(&Repo::open(repo)?, None)?,
        Ok(Err(_)) => vec![DAMAGED.to_owned()],
        Err(_) => Vec::new(),
    };
    finish(repo, token);
    Ok((!changes.is_empty()).then_some(Outcome::Tampered(changes)))
}

fn path(repo: &Location, token: &StepToken) -> PathBuf {
    repo.sdd_dir().join(DIRECTORY).join(&token.0)
}
