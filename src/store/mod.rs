//! A run's records, under `sdd/runs/<name>` in the common git directory: the journal, each step's
//! brief and transcript, and the answers that wait to be taken in.

pub mod branch;
mod journal;
mod line;
pub mod locate;
pub mod naming;
pub mod reconcile;
mod run_commits;
mod run_store;
mod scan;
pub mod trust;

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;

pub use journal::Journal;
pub use locate::{Target, ensure_plan_is_current, kept_run, read_plan, run_names, view_run};
pub use naming::is_replaced;
pub use run_commits::{Comparison, Counterpart, Missing, RunCommits};
pub use run_store::RunStore;

use crate::atomic;
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::git::{Location, create_private_dir};
use crate::id::{Digest, RunName, StepId};
use crate::run::{Event, JournalEntry, Response, RunState};

/// `status` takes the lock for an instant, to see whether it is held.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

#[derive(Clone, Debug)]
pub struct RunFiles {
    pub name: RunName,
    dir: PathBuf,
}

impl RunFiles {
    /// Creates nothing.
    pub fn new(repo: &Location, name: &RunName) -> Self {
        Self { name: name.clone(), dir: repo.sdd_dir().join("runs").join(name.as_str()) }
    }

    /// Every run that has a journal, the most recently active first.
    pub fn all(repo: &Location) -> Vec<Self> {
        let dirs = fs::read_dir(repo.sdd_dir().join("runs")).into_iter().flatten().flatten();
        let runs = dirs.filter_map(|dir| Some(Self::new(repo, &dir.file_name().to_str()?.into())));
        let written_at = |run: &Self| run.journal().metadata().or_else(|_| run.essentials().metadata())?.modified();
        let mut runs: Vec<_> = runs.filter_map(|run| Some((written_at(&run).ok()?, run))).collect();
        runs.sort_by(|(a, _), (b, _)| b.cmp(a));
        runs.into_iter().map(|(_, run)| run).collect()
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    fn journal(&self) -> PathBuf {
        self.dir.join("journal.jsonl")
    }

    fn essentials(&self) -> PathBuf {
        self.dir.join("essentials.jsonl")
    }

    /// The highest id of a step that has a receipt, or 0.
    fn last_finished_step(&self) -> u32 {
        let files = fs::read_dir(self.dir.join("steps")).into_iter().flatten().flatten();
        let id = |file: fs::DirEntry| file.file_name().to_str()?.strip_suffix(".outcome.json")?.parse().ok();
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

    /// The plan that the run is bound to, without reading the whole journal. Damage is no error.
    pub fn plan(&self) -> Option<String> {
        journal::plan(&self.name, &self.journal()).or_else(|| journal::plan(&self.name, &self.essentials()))
    }

    /// The run as its journal and the waiting answers have it. It takes no lock, and writes nothing.
    /// Damage is no error, but a journal from a newer version is, and so is one that cannot be opened.
    pub fn read(&self) -> Result<RunState> {
        let mut state = journal::replay(self)?;
        for response in self.answers() {
            state.apply(&JournalEntry { at: state.updated, event: Event::Answered(response) });
        }
        Ok(state)
    }

    /// Every run that can be read, the most recently active first. One from a newer version must not lock the others.
    pub fn readable(repo: &Location) -> impl Iterator<Item = (Self, RunState)> {
        Self::all(repo).into_iter().filter_map(|records| records.read().ok().map(|state| (records, state)))
    }

    pub fn is_live(&self) -> bool {
        File::open(self.dir.join("lock"))
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Becomes the run's only writer.
    pub fn lock(&self) -> Result<(Journal, RunState)> {
        create_private_dir(&self.dir)?;
        let lock =
            private().append(true).open(self.dir.join("lock")).doing(|| format!("lock {}", self.dir.display()))?;
        let started = Instant::now();
        while let Err(refusal) = lock.try_lock() {
            match refusal {
                TryLockError::Error(cause) => return Err(cause).doing(|| format!("lock {}", self.dir.display())),
                TryLockError::WouldBlock if started.elapsed() > LOCK_PATIENCE => {
                    return Err(Error::new(ErrorKind::TryLater, format!("the run `{}` is already live", self.name))
                        .hint(format!(
                            "Wait until it ends, or stop it. `git sdd status --run {}` shows where it is.",
                            self.name
                        )));
                }
                TryLockError::WouldBlock => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        Journal::open(self, lock)
    }

    /// Leaves an answer for the controller, whether one is live or comes later.
    pub fn post(&self, response: &Response) -> Result<()> {
        write_whole(&self.answer_file(response), &line::encode(response)?)
    }

    /// The answers that the journal may not have yet, in the order of their questions.
    pub fn answers(&self) -> Vec<Response> {
        let mut answers: Vec<_> = self.answer_files().filter_map(|(file, bytes)| self.answer(&file, &bytes)).collect();
        answers.sort_by_key(|response| response.question);
        answers
    }

    /// Moves the answers that cannot be read out of the way, and gives where they are now.
    pub fn set_damaged_answers_aside(&self) -> Result<Vec<PathBuf>> {
        let damaged = self.answer_files().filter(|(file, bytes)| self.answer(file, bytes).is_none());
        let put_aside = |(file, bytes): (PathBuf, Vec<u8>)| {
            let kept = set_aside(&file, &bytes)?;
            fs::remove_file(&file).map(|()| kept).doing(|| format!("remove {}", file.display()))
        };
        damaged.map(put_aside).collect()
    }

    fn answer_files(&self) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
        let files = fs::read_dir(self.dir.join("answers")).into_iter().flatten().flatten().map(|entry| entry.path());
        let files = files.filter(|file| file.extension().is_some_and(|extension| extension == "json"));
        // The controller may have taken a file since it was listed.
        files.filter_map(|file| fs::read(&file).ok().map(|bytes| (file, bytes)))
    }

    fn answer(&self, file: &Path, bytes: &[u8]) -> Option<Response> {
        let response: Response = serde_json::from_slice(bytes).ok()?;
        let says_something = response.choice.is_some() || response.text.is_some();
        let is_sound = says_something && line::check(bytes) != line::Checksum::Wrong;
        (is_sound && self.answer_file(&response) == file).then_some(response)
    }

    /// For an answer that the journal now has.
    pub fn forget(&self, response: &Response) -> Result<()> {
        fs::remove_file(self.answer_file(response)).doing(|| format!("remove the answer to {}", response.question))
    }

    fn answer_file(&self, response: &Response) -> PathBuf {
        self.dir.join(format!("answers/{}.json", response.question))
    }
}

pub fn now(event: Event) -> JournalEntry {
    JournalEntry { at: Timestamp::now(), event }
}

/// Keeps the damaged `content` of `path` in a file beside it, and gives that file.
fn set_aside(path: &Path, content: &[u8]) -> Result<PathBuf> {
    let kept = path.with_extension(format!("damaged-{}", &Digest::of([content]).as_str()[..8]));
    let file = private().write(true).truncate(true).open(&kept);
    file.and_then(|mut file| file.write_all(content)).doing(|| format!("write {}", kept.display()))?;
    Ok(kept)
}

/// Options that create a file which only its owner can read.
fn private() -> fs::OpenOptions {
    let mut options = File::options();
    std::os::unix::fs::OpenOptionsExt::mode(options.create(true), 0o600);
    options
}

/// Writes a private file so that no reader ever sees a part of it.
pub fn write_whole(path: &Path, text: &str) -> Result<()> {
    let dir = path.parent().unwrap_or(path);
    create_private_dir(dir)?;
    atomic::write(path, text.as_bytes(), atomic::PRIVATE).doing(|| format!("write {}", path.display()))
}
