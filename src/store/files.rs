//! Where a run keeps its files: under `sdd/runs/<name>` in the common git directory. They are the
//! journal, each step's brief, transcript and receipt, and the answers and notes that the controller
//! has yet to take.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::atomic;
use crate::config::CommandUse;
use crate::error::{Doing, Result};
use crate::git::{Location, create_private_dir};
use crate::id::{Digest, RunName, StepId};
use crate::run::RunState;
use crate::worker;

#[derive(Clone, Debug)]
pub struct RunFiles {
    pub name: RunName,
    dir: PathBuf,
    pub(super) repo: Location,
}

impl RunFiles {
    /// Creates nothing.
    pub fn new(repo: &Location, name: &RunName) -> Self {
        Self {
            name: name.clone(),
            dir: repo.sdd_dir().join("runs").join(name.as_str()),
            repo: repo.clone(),
        }
    }

    /// Every run that has a journal, the most recently active first.
    pub fn all(repo: &Location) -> Vec<Self> {
        let dirs = fs::read_dir(repo.sdd_dir().join("runs"))
            .into_iter()
            .flatten()
            .flatten();
        let mut runs: Vec<_> = dirs
            .filter_map(|dir| {
                let run = Self::new(repo, &dir.file_name().to_str()?.into());
                let file = run
                    .journal()
                    .metadata()
                    .or_else(|_| run.essentials().metadata());
                Some((file.ok()?.modified().ok()?, run))
            })
            .collect();
        runs.sort_by(|(a, _), (b, _)| b.cmp(a));
        runs.into_iter().map(|(_, run)| run).collect()
    }

    /// Whether this run has a journal, or is about to, and no other run has one.
    pub(super) fn is_only_run(&self) -> bool {
        Self::all(&self.repo)
            .iter()
            .all(|run| run.name == self.name)
    }

    /// Masks the secrets of the environment and of the run's `copy` files in a text of the user's.
    pub fn mask(&self, state: &RunState, text: &str) -> Result<String> {
        let copies = state
            .spec
            .commands
            .iter()
            .filter(|it| it.usage == CommandUse::Copy);
        let copies: Vec<_> = copies.map(|it| it.text.clone()).collect();
        worker::mask_secrets_in(&self.repo, &copies, text.to_owned())
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn journal(&self) -> PathBuf {
        self.dir.join("journal.jsonl")
    }

    pub(super) fn essentials(&self) -> PathBuf {
        self.dir.join("essentials.jsonl")
    }

    /// The highest id of a step that has a receipt, or 0.
    pub(super) fn last_finished_step(&self) -> u32 {
        let files = fs::read_dir(self.dir.join("steps"))
            .into_iter()
            .flatten()
            .flatten();
        let id = |file: fs::DirEntry| {
            file.file_name()
                .to_str()?
                .strip_suffix(".outcome.json")?
                .parse()
                .ok()
        };
        files.filter_map(id).max().unwrap_or(0)
    }

    pub fn brief(&self, step: StepId) -> PathBuf {
        self.dir.join(format!("steps/{:04}.brief.md", step.0))
    }

    pub fn transcript(&self, step: StepId) -> PathBuf {
        self.dir.join(format!("steps/{:04}.log", step.0))
    }

    pub fn receipt(&self, step: StepId) -> PathBuf {
        self.dir.join(format!("steps/{:04}.outcome.json", step.0))
    }
}

/// Keeps the damaged `content` of `path` in a file beside it, and gives that file.
pub(super) fn set_aside(path: &Path, content: &[u8]) -> Result<PathBuf> {
    let kept = path.with_extension(format!("damaged-{}", &Digest::of([content]).as_str()[..8]));
    let file = private().write(true).truncate(true).open(&kept);
    file.and_then(|mut file| file.write_all(content))
        .doing(|| format!("write {}", kept.display()))?;
    Ok(kept)
}

/// Options that create a file which only its owner can read.
pub(super) fn private() -> fs::OpenOptions {
    let mut options = File::options();
    std::os::unix::fs::OpenOptionsExt::mode(options.create(true), 0o600);
    options
}

/// Writes a private file so that no reader ever sees a part of it.
pub fn write_whole(path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    create_private_dir(path.parent().unwrap_or(path))?;
    atomic::write(path, text.as_ref(), atomic::PRIVATE)
        .doing(|| format!("write {}", path.display()))
}
