//! Looking after what all worktrees share while other programs run in one: branches, tags, the stash,
//! hooks and configuration. How these were is kept on disk, in case the worker does not live to compare.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::code_settings::runs_code;
use super::tamper::{HookSnapshot, Values};
use super::{checkout_git, setup, trace};
use crate::error::{Doing, Result};
use crate::git::{Location, Repo, Settings, Stash, Tips, Worktree, create_private_dir};
use crate::id::ObjectId;
use crate::process::StepToken;
use crate::run::job::{Job, Outcome};
use crate::slots::disk;

const DIRECTORY: &str = "vigils";

const DAMAGED: &str = "the record of them from before the step is damaged, so a change cannot be ruled out";

/// The sections of git's configuration that run no code, but change what the user's own commands do.
const TOLD_SECTIONS: [&str; 9] = ["author", "commit", "committer", "core", "gpg", "merge", "pull", "push", "user"];

#[derive(Serialize, Deserialize)]
pub(super) struct RepoGuard {
    watch: HookSnapshot,
    tips: Tips,
    stash: Stash,
    settings: Vec<(String, String)>,
    is_bare: bool,
    worktree: Worktree,
    /// The files that the step started with.
    tree: ObjectId,
    /// What the refs of the step's task start with.
    refs: String,
}

impl RepoGuard {
    pub fn begin(
        repo: &Repo,
        watch: &HookSnapshot,
        settings: &Settings,
        worktree: &Worktree,
        job: &Job,
    ) -> Result<Self> {
        Ok(Self {
            watch: watch.clone(),
            tips: repo.tips()?,
            stash: repo.stash(),
            settings: told(settings),
            is_bare: settings.is_on("core.bare"),
            worktree: worktree.clone(),
            tree: job.at.tree.clone(),
            refs: job.keep_as.rfind('/').map_or("refs/sdd/", |slash| &job.keep_as[..=slash]).to_owned(),
        })
    }

    pub fn save(&self, repo: &Repo, token: &StepToken) -> Result<()> {
        let path = path(repo.location(), token);
        path.parent().map_or(Ok(()), create_private_dir)?;
        disk::write_whole(&path, &serde_json::to_vec(self).doing(|| "record the state of the repository")?)
    }

    /// Sets right what it can, and gives a line for each change to what runs code.
    pub fn end(&self, repo: &Repo, values: Values, is_stopping: &dyn Fn() -> bool) -> Result<Vec<String>> {
        // First, since a hook is judged by the user's HEAD.
        let tidied = repo.tidy_tips(&self.tips, &self.worktree);
        let settings = repo.settings();
        if let Ok(settings) = &settings {
            self.tidy_settings(repo, settings)?;
        }
        let changes = self.watch.changes(repo, settings.ok().as_ref(), values, is_stopping)?;
        let tidied = tidied.and_then(|()| repo.tidy_stash(&self.stash, &self.worktree, &self.tree, &self.refs));
        if changes.is_empty() { tidied.map(|()| changes) } else { Ok(changes) }
    }

    fn tidy_settings(&self, repo: &Repo, settings: &Settings) -> Result<()> {
        // No git command works in a checkout that is called bare, so nobody wants that.
        if settings.is_on("core.bare") && !self.is_bare {
            repo.git().args(["config", "--local", "--replace-all", "core.bare", "false"]).run()?;
            repo.notify("The git setting core.bare was turned on during a step. It is off again.")?;
        }
        let now = told(settings);
        // An alias that runs code may pass for the user's own, so they are at least told of it.
        let matters = |key: &str| {
            let mut values = self.settings.iter().chain(&now).filter(|(other, _)| other == key);
            !key.starts_with("alias.") || values.any(|(_, value)| runs_code(key, value))
        };
        for (key, old) in self.settings.iter().filter(|setting| !now.contains(setting) && matters(&setting.0)) {
            repo.notify(&format!("The git setting {key} changed during a step, and stays so. It was `{old}`."))?;
        }
        for (key, _) in now.iter().filter(|(key, _)| matters(key) && self.settings.iter().all(|(old, _)| old != key)) {
            repo.notify(&format!("The git setting {key} was set during a step, and stays so. It had no value."))?;
        }
        Ok(())
    }
}

fn told(settings: &Settings) -> Vec<(String, String)> {
    let is_told = |key: &str| key.split_once('.').is_some_and(|(section, _)| TOLD_SECTIONS.contains(&section));
    let all = settings.iter().filter_map(|(key, values)| Some((key.to_owned(), values.last()?.clone())));
    let is_worth_telling = |(key, value): &(String, String)| {
        key.starts_with("alias.") || is_told(key) && key != "core.bare" && !runs_code(key, value)
    };
    all.filter(is_worth_telling).collect()
}

/// For a worker whose outcome is safe.
pub(super) fn forget(repo: &Location, token: &StepToken) {
    if let Err(error) = checkout_git::tell_of_changes(repo, token) {
        tracing::debug!(%error, "could not tell of git commands in the checkout");
    }
    let _ = fs::remove_file(path(repo, token));
    trace::forget(repo, token);
}

/// Whether any step's programs are running, or have left changes that are still to be looked at.
pub(super) fn is_any_kept(repo: &Location) -> bool {
    fs::read_dir(repo.sdd_dir().join(DIRECTORY)).is_ok_and(|mut vigils| vigils.next().is_some())
}

/// Ends the vigil that a dead worker has left, if any. Gives the step's outcome if that finds tampering.
pub(super) fn take_over(repo: &Location, token: &StepToken) -> Result<Option<Outcome>> {
    setup::repair_after_crashes(repo)?;
    let changes = match fs::read(path(repo, token)).map(|saved| serde_json::from_slice::<RepoGuard>(&saved)) {
        Ok(Ok(vigil)) => vigil.end(&Repo::open(repo)?, Values::Hidden, &|| false)?,
        Ok(Err(_)) => vec![DAMAGED.to_owned()],
        Err(_) => Vec::new(),
    };
    forget(repo, token);
    Ok((!changes.is_empty()).then_some(Outcome::Tampered(changes)))
}

fn path(repo: &Location, token: &StepToken) -> PathBuf {
    repo.sdd_dir().join(DIRECTORY).join(&token.0)
}
