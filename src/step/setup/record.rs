//! What the hooks and settings were before a `setup`, so that those which it points at its worktree can be put back.
//!
//! The record is on disk, and locked while its worker lives. Any later step repairs after one whose worker was killed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::hook_files::{HookFile, HookFiles, SlotHooks, names};
use crate::error::{Doing, Result};
use crate::git::{Assignment, HOOKS_PATH, Location, Repo, Settings, create_private_dir};
use crate::process::{Token, sweep};
use crate::slots::disk;
use crate::step::code_settings::runs_code;
use crate::step::tamper::{self, Subject};

/// In the directory of a record.
const BEFORE: &str = "before.json";
const ALIVE: &str = "alive";

pub(super) struct Record {
    dir: PathBuf,
    before: Before,
    _alive: File,
}

#[derive(Serialize, Deserialize)]
struct Before {
    worktree: PathBuf,
    hooks_dirs: Vec<PathBuf>,
    hooks: BTreeMap<PathBuf, HookFile>,
    settings: Vec<Assignment>,
}

impl Record {
    pub fn open(repo: &Repo, worktree: &Path, token: &Token) -> Result<Self> {
        let records = records_dir(repo.location());
        let dir = records.join(&token.0);
        let _lock = lock_records(repo.location())?;
        let settings = repo.settings()?;
        let hooks_dirs = tamper::hooks_dirs(repo, &settings)?;
        let hooks = read_hooks(&hooks_dirs);
        let mut before = Before { worktree: worktree.to_owned(), hooks_dirs, hooks, settings: code_in(&settings) };
        for other in fs::read_dir(&records).into_iter().flatten().flatten().filter_map(|it| Before::load(&it.path())) {
            before.look_past(other);
        }
        create_private_dir(&dir)?;
        let alive = disk::lock_file(&dir.join(ALIVE))?;
        alive.lock().doing(|| "lock the record of `setup`")?;
        disk::write_whole(&dir.join(BEFORE), &serde_json::to_vec(&before).doing(|| "record the hooks")?)?;
        Ok(Self { dir, before, _alive: alive })
    }

    /// A free path, which goes with the record.
    pub fn draft_dir(&self) -> PathBuf {
        self.dir.join("hooks")
    }

    /// Puts back what now names the worktree.
    pub fn close(self, repo: &Repo) -> Result<()> {
        let _lock = lock_records(repo.location())?;
        self.before.restore(repo)?;
        disk::remove(&self.dir).doing(|| format!("remove {}", self.dir.display()))
    }
}

/// Closes the records whose workers are dead.
pub(in crate::step) fn repair_after_crashes(location: &Location) -> Result<()> {
    let records: Vec<_> = fs::read_dir(records_dir(location)).into_iter().flatten().flatten().collect();
    for record in records {
        let _lock = lock_records(location)?;
        let dir = record.path();
        if File::open(dir.join(ALIVE)).is_ok_and(|alive| alive.try_lock().is_err()) {
            continue;
        }
        if let Some(before) = Before::load(&dir) {
            sweep(&Token(record.file_name().to_string_lossy().into_owned()));
            before.restore(&Repo::open(location)?)?;
        }
        disk::remove(&dir).doing(|| format!("remove {}", dir.display()))?;
    }
    Ok(())
}

impl Before {
    fn load(dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(dir.join(BEFORE)).ok()?).ok()
    }

    /// Where a `setup` that is still running has put its own paths, takes what was there before that one.
    fn look_past(&mut self, other: Self) {
        let taken: Vec<_> = self.hooks.extract_if(.., |_, file| file.names(&other.worktree)).collect();
        self.hooks.extend(other.hooks.into_iter().filter(|(path, _)| taken.iter().any(|(it, _)| it == path)));
        let taken: Vec<_> = self.settings.extract_if(.., |it| names(it.value.as_bytes(), &other.worktree)).collect();
        self.settings.extend(other.settings.into_iter().filter(|old| taken.iter().any(|it| it.is_same_key(old))));
    }

    fn restore(&self, repo: &Repo) -> Result<()> {
        let mut restored = self.restore_hooks(repo)?;
        restored.extend(self.restore_settings(repo)?);
        tamper::credit(repo, restored)
    }

    fn restore_hooks(&self, repo: &Repo) -> Result<Vec<Subject>> {
        let mut restored = Vec::new();
        for (path, file) in read_hooks(&self.hooks_dirs) {
            let earlier = self.hooks.get(&path);
            if earlier == Some(&file) || !file.names(&self.worktree) {
                continue;
            }
            let name = path.file_name().unwrap_or_default().into();
            SlotHooks::of(repo).keep(&HookFiles([(name, file)].into()), &self.worktree)?;
            match earlier {
                Some(earlier) => earlier.write(&path)?,
                None => disk::remove(&path).doing(|| format!("remove {}", path.display()))?,
            }
            restored.push(Subject::Hook(path));
        }
        Ok(restored)
    }

    /// A program that had no earlier value, such as a merge driver, is pointed at the user's checkout instead.
    fn restore_settings(&self, repo: &Repo) -> Result<Vec<Subject>> {
        // A configuration that cannot be read is reported as tampering.
        let now = repo.settings().map(|settings| code_in(&settings)).unwrap_or_default();
        let mut restored = Vec::new();
        for new in now.iter().filter(|it| names(it.value.as_bytes(), &self.worktree) && !self.settings.contains(it)) {
            let earlier = self.settings.iter().rfind(|old| old.is_same_key(new) && !now.contains(old));
            let mut value = earlier.map(|old| old.value.clone());
            if new.key == HOOKS_PATH {
                SlotHooks::of(repo).keep_path(&new.value, &self.worktree)?;
                // Its hooks are no longer git's, and those of the earlier directory are again.
                restored.extend(read_hooks(&[new.value.clone().into()]).into_keys().map(Subject::Hook));
                restored.extend(self.hooks.keys().cloned().map(Subject::Hook).filter(|it| self.is_unchanged(it)));
            } else if value.is_none() {
                let top = repo.location().top.to_string_lossy();
                value = Some(new.value.replace(&*self.worktree.to_string_lossy(), &top));
            }
            repo.reassign(new, value.as_deref())?;
            restored.push(Subject::Setting(new.key.clone()));
        }
        Ok(restored)
    }

    fn is_unchanged(&self, subject: &Subject) -> bool {
        matches!(subject, Subject::Hook(path) if HookFile::read(path).as_ref() == self.hooks.get(path))
    }
}

fn read_hooks(dirs: &[PathBuf]) -> BTreeMap<PathBuf, HookFile> {
    tamper::hooks_in(dirs).filter_map(|path| HookFile::read(&path).map(|file| (path, file))).collect()
}

/// With the harmless values of keys that can run code, since `setup` may replace those too.
fn code_in(settings: &Settings) -> Vec<Assignment> {
    settings.assignments().iter().filter(|it| runs_code(&it.key, "!/a/program")).cloned().collect()
}

fn records_dir(location: &Location) -> PathBuf {
    location.sdd_dir().join("setups")
}

fn lock_records(location: &Location) -> Result<File> {
    create_private_dir(&location.sdd_dir())?;
    let lock = disk::lock_file(&location.sdd_dir().join("setups.lock"))?;
    lock.lock().doing(|| "lock the records of `setup`").map(|()| lock)
}
