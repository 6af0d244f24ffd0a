//! Records the hooks and settings before a `setup`, so that any that `setup` points at its own
//! worktree can be put back.
//!
//! The record is on disk, and is locked while its worker lives. If the worker is killed, a later
//! step finds the record unlocked and makes the repair.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::code_settings::runs_code;
use super::code_sources::{self, CodeSource, CodeState};
use super::hook_files::{HookFile, HookFiles, SlotHooks, mentions, remove};
use super::hooks_dir::HooksDir;
use super::setup_log;
use crate::error::{Doing, Result};
use crate::git::{
    ConfigEntry, GitSettings, HOOKS_PATH, Location, Repo, create_private_dir, dir_entries,
    dir_paths,
};
use crate::process::{StepToken, end_step_processes};
use crate::slots::disk;

/// An empty file in git-sdd's directory. See [`replaces_hooks`].
const REPLACES_HOOKS: &str = "setup-replaces-hooks";
/// The file, in a record's directory, that holds the earlier state.
const BEFORE: &str = "before.json";
/// The file, in a record's directory, that the worker keeps locked.
const ALIVE: &str = "alive";

#[derive(Serialize, Deserialize)]
struct StateBeforeSetup {
    worktree: PathBuf,
    directory: HooksDir,
    hooks_dirs: BTreeSet<PathBuf>,
    hooks: HookFiles,
    settings: Vec<ConfigEntry>,
    #[serde(default)]
    code: CodeState,
}

/// Records the hooks and settings, calls `run`, and puts back those that then depend on `worktree`.
/// `run` is given an unused path, which is deleted with the record.
pub fn around<T>(
    repo: &Repo,
    worktree: &Path,
    token: &StepToken,
    run: impl FnOnce(PathBuf) -> T,
) -> Result<T> {
    let records = records_dir(repo.location());
    let dir = records.join(&token.0);
    let lock = lock_records(repo.location())?;
    let settings = repo.settings()?;
    let hooks_dirs = code_sources::hooks_dirs(repo, &settings)?;
    let mut before = StateBeforeSetup {
        worktree: worktree.to_owned(),
        hooks: read_hooks(&hooks_dirs),
        directory: HooksDir::read(repo),
        hooks_dirs,
        settings: code_settings_in(&settings),
        code: code_sources::read(repo, &settings)?,
    };
    for other in dir_paths(&records).filter_map(|it| disk::read_json(&it.join(BEFORE))) {
        before.discount_concurrent_setup(other, &repo.location().top);
    }
    create_private_dir(&dir)?;
    let alive = disk::lock_file(&dir.join(ALIVE))?;
    alive.lock().doing(|| "lock the record of `setup`")?;
    disk::write_json(&dir.join(BEFORE), &before)?;
    drop(lock);

    let running = disk::lock_file(&repo.location().sdd_dir().join("running-setups.lock"))?;
    let waiting = || "wait for the `setup` of other steps";
    running.lock_shared().doing(waiting)?;
    let done = run(dir.join("hooks"));
    running.unlock().doing(waiting)?;
    if before.directory.is_disturbed(repo) {
        let mark = repo.location().sdd_dir().join(REPLACES_HOOKS);
        File::create(&mark).doing_to("create", &mark)?;
        // The same command in another slot would delete the hooks while they are being put back.
        running.lock().doing(waiting)?;
    }

    let _lock = lock_records(repo.location())?;
    before.restore(repo)?;
    remove(&dir)?;
    Ok(done)
}

/// Whether a `setup` here has been seen to replace the hooks directory, which confinement cannot
/// keep from other steps.
pub fn replaces_hooks(location: &Location) -> bool {
    location.sdd_dir().join(REPLACES_HOOKS).exists()
}

/// A `setup` holds this lock shared, and a step that runs hooks which a `setup` can reach holds it
/// alone. Otherwise that step could run a half-written hook, or one of another slot.
pub fn real_hooks_lock(location: &Location) -> Result<File> {
    create_private_dir(&location.sdd_dir())?;
    disk::lock_file(&location.sdd_dir().join("hooks.lock"))
}

/// What each `setup` that is running found when it began.
pub fn states_before_running(location: &Location) -> Vec<CodeState> {
    let records =
        dir_paths(records_dir(location)).filter_map(|it| disk::read_json(&it.join(BEFORE)));
    records
        .map(|record: StateBeforeSetup| record.code)
        .collect()
}

/// Closes the records whose workers are dead.
pub fn repair_after_crashes(location: &Location) -> Result<()> {
    let records: Vec<_> = dir_entries(records_dir(location)).collect();
    for record in records {
        let _lock = lock_records(location)?;
        let dir = record.path();
        if File::open(dir.join(ALIVE)).is_ok_and(|alive| alive.try_lock().is_err()) {
            continue;
        }
        if let Some(before) = disk::read_json::<StateBeforeSetup>(&dir.join(BEFORE)) {
            end_step_processes(&StepToken(
                record.file_name().to_string_lossy().into_owned(),
            ));
            before.restore(&Repo::open(location)?)?;
        }
        remove(&dir)?;
    }
    Ok(())
}

impl StateBeforeSetup {
    /// `other` is the record of a `setup` that is still running, whose changes must not be recorded
    /// as the user's. Wherever this state points at the other worktree, it takes the value from
    /// `other` instead.
    fn discount_concurrent_setup(&mut self, other: Self, top: &Path) {
        if self.directory.identity != other.directory.identity {
            self.hooks.clone_from(&other.hooks);
        }
        self.directory = other.directory;
        let taken: HookFiles = self
            .hooks
            .extract_if(.., |_, file| file.mentions(&other.worktree))
            .collect();
        self.hooks.extend(
            other
                .hooks
                .into_iter()
                .filter(|(path, _)| taken.contains_key(path)),
        );
        let taken: Vec<_> = self
            .settings
            .extract_if(.., |it| depends_on_worktree(it, &other.worktree, top))
            .collect();
        self.settings.extend(
            other
                .settings
                .into_iter()
                .filter(|old| taken.iter().any(|it| it.is_same_key(old))),
        );
    }

    fn restore(&self, repo: &Repo) -> Result<()> {
        let touched = self.directory.restore(repo, &self.worktree)?;
        let mut restored = self.restore_hooks(repo)?;
        restored.extend(self.unchanged(touched.iter()));
        restored.extend(self.restore_settings(repo)?);
        setup_log::credit(repo, restored)
    }

    fn restore_hooks(&self, repo: &Repo) -> Result<Vec<CodeSource>> {
        let mut restored = Vec::new();
        for (path, file) in read_hooks(&self.hooks_dirs) {
            let earlier = self.hooks.get(&path);
            if earlier == Some(&file) || !file.mentions(&self.worktree) {
                continue;
            }
            let name = path.file_name().unwrap_or_default().into();
            SlotHooks(repo).keep(&[(name, file)].into(), &self.worktree)?;
            match earlier {
                Some(earlier) => earlier.write(&path)?,
                None => remove(&path)?,
            }
            restored.push(CodeSource::Hook(path));
        }
        Ok(restored)
    }

    /// Puts back the settings that now depend on the worktree. A setting that had no earlier value,
    /// such as a new merge driver, is pointed at the user's checkout instead.
    fn restore_settings(&self, repo: &Repo) -> Result<Vec<CodeSource>> {
        // If the configuration cannot be read, the guard reports that as tampering.
        let settings = repo.settings().unwrap_or_default();
        let now = code_settings_in(&settings);
        let top = &repo.location().top;
        let mut restored = Vec::new();
        for new in now.iter().filter(|it| {
            depends_on_worktree(it, &self.worktree, top) && !self.settings.contains(it)
        }) {
            let earlier = self
                .settings
                .iter()
                .rfind(|old| old.is_same_key(new) && !now.contains(old));
            let mut value = earlier.map(|old| old.value.clone());
            if new.key == HOOKS_PATH {
                let path = self.worktree.join(&new.value);
                // If this worktree lacks the relative path too, then its `setup` did not set it.
                if !mentions(new.value.as_bytes(), &self.worktree) && !path.is_dir() {
                    continue;
                }
                SlotHooks(repo).keep_path(&path, &self.worktree)?;
                // Putting the setting back makes the hooks of the new directory disappear, and
                // those of the earlier directory reappear. Neither change is tampering.
                let mut dirs = code_sources::hooks_dirs(repo, &settings)?;
                dirs.remove(&repo.default_hooks_dir());
                restored.extend(code_sources::hooks_in(&dirs).map(CodeSource::Hook));
                restored.extend(self.unchanged(self.hooks.keys()));
            } else if value.is_none() {
                value = Some(
                    new.value
                        .replace(&*self.worktree.to_string_lossy(), &top.to_string_lossy()),
                );
            }
            repo.replace_config_entry(new, value.as_deref())?;
            restored.push(CodeSource::Setting(new.key.clone()));
        }
        Ok(restored)
    }

    /// Those of `hooks` that are as they were before the `setup`.
    fn unchanged<'a>(
        &self,
        hooks: impl Iterator<Item = &'a PathBuf>,
    ) -> impl Iterator<Item = CodeSource> {
        hooks
            .filter(|path| HookFile::read(path).as_ref() == self.hooks.get(*path))
            .cloned()
            .map(CodeSource::Hook)
    }
}

/// Whether a setting works only with the files of `worktree`, and not in the checkout at `top`.
/// Husky's relative `core.hooksPath` is an example: in a checkout that lacks that directory, git
/// runs no hook at all.
fn depends_on_worktree(setting: &ConfigEntry, worktree: &Path, top: &Path) -> bool {
    let is_relative_hooks_path =
        setting.key == HOOKS_PATH && !setting.value.starts_with(['/', '~', '%']);
    mentions(setting.value.as_bytes(), worktree)
        || is_relative_hooks_path && !top.join(&setting.value).is_dir()
}

fn read_hooks(dirs: &BTreeSet<PathBuf>) -> HookFiles {
    code_sources::hooks_in(dirs)
        .filter_map(|path| HookFile::read(&path).map(|file| (path, file)))
        .collect()
}

/// The settings whose keys can run code. Those with harmless values are included, since `setup` may
/// replace them too.
fn code_settings_in(settings: &GitSettings) -> Vec<ConfigEntry> {
    settings
        .file_entries()
        .iter()
        .filter(|it| runs_code(&it.key, "!/a/program"))
        .cloned()
        .collect()
}

fn records_dir(location: &Location) -> PathBuf {
    location.sdd_dir().join("setups")
}

fn lock_records(location: &Location) -> Result<File> {
    let dir = location.sdd_dir();
    create_private_dir(&dir)?;
    let lock = disk::lock_file(&dir.join("setups.lock"))?;
    lock.lock()
        .doing(|| "lock the records of `setup`")
        .map(|()| lock)
}
