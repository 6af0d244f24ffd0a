//! The journal file: a header with the format's version, then one event a line.
//!
//! A second file has a copy of the few events that neither git nor the plan could give back. A
//! damaged journal is put aside, and replaced by its sound events, those of the copy that it lacks,
//! and [`Event::Repaired`].

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::files::{RunFiles, private, set_aside, write_whole};
use super::line;
use super::scan::{self, Header, Line, Numbered, Scan, VERSION};
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::git::{Location, create_private_dir};
use crate::id::RunName;
use crate::run::job::Outcome;
use crate::run::{Decision, Event, JournalEntry, PlanOrigin, RunState};

/// `status` takes the lock for an instant, to see whether it is held.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

impl RunFiles {
    /// The plan that the run is bound to, without reading the whole journal. Damage is no error.
    pub fn plan(&self) -> Option<String> {
        plan(&self.name, &self.journal()).or_else(|| plan(&self.name, &self.essentials()))
    }

    /// The run as its journal and the waiting answers have it. It takes no lock, and writes
    /// nothing. Damage is no error, but a journal from a newer version is, and so is one that
    /// cannot be opened.
    pub fn read(&self) -> Result<RunState> {
        let mut contents = Contents::read(self)?;
        contents.repair(0, None);
        let mut state = contents.state(self);
        for request in self.requests() {
            state.apply(&JournalEntry {
                at: state.updated,
                event: Event::Steered { request },
            });
        }
        for response in self.answers() {
            state.apply(&JournalEntry {
                at: state.updated,
                event: Event::Answered(response),
            });
        }
        Ok(state)
    }

    /// Every run that can be read, the most recently active first. A run from a newer version is
    /// left out, so that the others stay usable.
    pub fn readable(repo: &Location) -> impl Iterator<Item = (Self, RunState)> {
        Self::all(repo)
            .into_iter()
            .filter_map(|files| files.read().ok().map(|state| (files, state)))
    }

    /// Becomes the run's only writer.
    pub fn lock(&self) -> Result<(Journal, RunState)> {
        create_private_dir(self.dir())?;
        let locking = || format!("lock {}", self.dir().display());
        let lock = private()
            .append(true)
            .open(self.lock_file())
            .doing(locking)?;
        let started = Instant::now();
        while let Err(refusal) = lock.try_lock() {
            match refusal {
                TryLockError::Error(cause) => {
                    return Err(cause).doing(locking);
                }
                TryLockError::WouldBlock if started.elapsed() > LOCK_PATIENCE => {
                    return Err(Error::new(
                        ErrorKind::TryLater,
                        format!("the run `{}` is already live", self.name),
                    )
                    .hint(format!(
                        "`git sdd watch --run {0}` follows it, and `git sdd stop --run {0}` ends it.",
                        self.name
                    )));
                }
                TryLockError::WouldBlock => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        self.forget_last_controller();
        Journal::open(self, lock)
    }
}

/// The right to append to a run's journal.
pub struct Journal {
    path: PathBuf,
    file: File,
    lines: usize,
    essentials: PathBuf,
    unsynced: bool,
    _lock: File,
}

impl Journal {
    fn open(files: &RunFiles, lock: File) -> Result<(Self, RunState)> {
        let path = files.journal();
        let mut contents = Contents::read(files)?;
        // A step's start is on disk before its worker runs, so a receipt of a later step shows a
        // journal cut short.
        let last_step = files.last_finished_step();
        if contents.damage.is_none() && contents.last_step() < last_step {
            contents.damage = Some(LOST_ITS_END.to_owned());
        }
        if contents.damage.is_some() {
            contents.repair(last_step, Some(&set_aside(&path, &contents.text)?));
            replace(&path, &contents.entries)?;
        } else if contents.length == 0 {
            replace(&path, &[])?;
        }
        let file = private()
            .append(true)
            .open(&path)
            .doing(|| format!("open {}", path.display()))?;
        // What follows the last whole event is a write that a crash cut short. Nothing has acted on
        // it.
        if contents.damage.is_none() && (1..contents.text.len()).contains(&contents.length) {
            file.set_len(contents.length as u64)
                .doing(|| format!("repair {}", path.display()))?;
        }
        let copy: String = contents
            .entries
            .iter()
            .filter(|entry| is_essential(entry))
            .map(line::encode)
            .collect::<Result<_>>()?;
        if copy.as_bytes() != contents.copy {
            write_whole(&files.essentials(), &copy)?;
        }

        let journal = Self {
            path,
            file,
            lines: contents.entries.len() + 1,
            essentials: files.essentials(),
            unsynced: false,
            _lock: lock,
        };
        Ok((journal, contents.state(files)))
    }

    pub fn append(&mut self, entry: &JournalEntry) -> Result<()> {
        let text = line::encode(&Numbered {
            entry,
            line: Some(self.lines + 1),
        })?;
        self.unsynced = true;
        self.file
            .write_all(text.as_bytes())
            .doing(|| format!("write {}", self.path.display()))?;
        self.lines += 1;
        if is_essential(entry) {
            let text = line::encode(entry)?;
            // The journal has the event, and the next writer brings the copy up to date.
            let _ = private()
                .append(true)
                .open(&self.essentials)
                .and_then(|mut copy| copy.write_all(text.as_bytes()));
        }
        Ok(())
    }

    /// Makes all that was appended survive a power cut. Call it before acting on any of it.
    pub fn sync(&mut self) -> Result<()> {
        if std::mem::take(&mut self.unsynced) {
            self.file
                .sync_data()
                .doing(|| format!("write {}", self.path.display()))?;
        }
        Ok(())
    }
}

/// Follows a journal that another process is writing.
pub struct JournalTail {
    pub state: RunState,
    file: BufReader<File>,
    /// The start of a line whose end has not been written yet.
    partial: Vec<u8>,
}

impl JournalTail {
    pub fn open(files: &RunFiles) -> Result<Self> {
        let path = files.journal();
        let mut file = File::open(&path).doing_to("read", &path)?;
        let contents = Contents::read(files)?;
        file.seek(SeekFrom::Start(contents.length as u64))
            .doing_to("read", &path)?;
        Ok(Self {
            state: contents.state(files),
            file: BufReader::new(file),
            partial: Vec::new(),
        })
    }

    /// Applies the next event to the state, if one has been written.
    pub fn advance(&mut self) -> Result<Option<JournalEntry>> {
        self.file
            .read_until(b'\n', &mut self.partial)
            .doing(|| "read the run's journal")?;
        if !self.partial.ends_with(b"\n") {
            return Ok(None);
        }
        let entry = event(&std::mem::take(&mut self.partial));
        Ok(entry.inspect(|entry| self.state.apply(entry)))
    }
}

const LOST_ITS_END: &str = "had lost its end";

/// Whether the event is also copied to the second file.
fn is_essential(entry: &JournalEntry) -> bool {
    matches!(
        entry.event,
        Event::Opened { .. }
            | Event::Requested { .. }
            | Event::Chose { .. }
            | Event::Planned { .. }
            | Event::Approved
            | Event::Began { .. }
            | Event::Followed { .. }
            | Event::Decided {
                decision: Decision::Manual { .. },
                ..
            }
            | Event::Finished {
                outcome: Outcome::Tampered(_),
                ..
            }
    )
}

fn now(event: Event) -> JournalEntry {
    JournalEntry {
        at: Timestamp::now(),
        event,
    }
}

/// Writes a whole journal. A crash leaves either the old one or the new one.
fn replace(path: &Path, entries: &[JournalEntry]) -> Result<()> {
    let mut text = serde_json::to_string(&Header {
        git_sdd_journal: VERSION,
    })
    .doing(|| "encode a header")?
        + "\n";
    for (entry, number) in entries.iter().zip(2..) {
        text += &line::encode(&Numbered {
            entry,
            line: Some(number),
        })?;
    }
    write_whole(path, &text)
}

/// What the two files hold.
struct Contents {
    text: Vec<u8>,
    copy: Vec<u8>,
    /// The bytes of `text` that are whole lines.
    length: usize,
    entries: Vec<JournalEntry>,
    /// What is wrong, in words that complete "The journal ...".
    damage: Option<String>,
}

impl Contents {
    fn read(files: &RunFiles) -> Result<Self> {
        // A live controller writes the copy last, so reading it first never shows it ahead of a
        // sound journal.
        let copy = fs::read(files.essentials()).unwrap_or_default();
        let path = files.journal();
        let text = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            text => text.doing(|| format!("read {}", path.display()))?,
        };
        let Scan {
            mut entries,
            length,
            damaged_line,
            is_newer,
        } = Scan::of(&text);
        if is_newer {
            return Err(Error::usage(format!(
                "the run `{}` was written by a newer git-sdd",
                files.name
            ))
            .hint(
                "Upgrade git-sdd to go on with it. Its records are unchanged, and other runs \
                 still work.",
            ));
        }
        let mut damage = damaged_line.map(|line| format!("was damaged at line {line}"));
        let copied = copy.split_inclusive(|&byte| byte == b'\n');
        if damage.is_some()
            || copied.clone().count() > entries.iter().filter(|entry| is_essential(entry)).count()
        {
            for lost in copied.filter_map(event) {
                if !entries.contains(&lost) {
                    let index = entries
                        .iter()
                        .position(|entry| entry.at > lost.at)
                        .unwrap_or(entries.len());
                    entries.insert(index, lost);
                    damage.get_or_insert_with(|| LOST_ITS_END.to_owned());
                }
            }
        }
        if !entries
            .iter()
            .any(|entry| matches!(entry.event, Event::Opened { .. }))
            && let Some(opened) = entries
                .iter()
                .find_map(|entry| rebuilt_opening(&files.name, &entry.event))
        {
            entries.insert(
                0,
                JournalEntry {
                    at: entries[0].at,
                    event: opened,
                },
            );
            damage.get_or_insert_with(|| "had lost its first event".to_owned());
        }
        Ok(Self {
            text,
            copy,
            length,
            entries,
            damage,
        })
    }

    fn last_step(&self) -> u32 {
        self.entries
            .iter()
            .map(|entry| match entry.event {
                Event::Started { step, .. } => step.0,
                Event::Repaired { last_step } => last_step,
                _ => 0,
            })
            .max()
            .unwrap_or(0)
    }

    /// Adds the events that follow from the damage, if there is any.
    fn repair(&mut self, last_step: u32, kept_as: Option<&Path>) {
        let Some(damage) = &self.damage else { return };
        let mut text = format!(
            "The run's journal {damage}. The run goes on from the rest of it and from its \
             checkpoints, and checks unfinished work again."
        );
        if let Some(path) = kept_as {
            text += &format!(" The damaged file is kept as {}.", path.display());
        }
        for event in [Event::Repaired { last_step }, Event::Noticed { text }] {
            // The time since the last event was not spent on the run.
            let entry = now(event);
            self.entries.push(JournalEntry {
                at: self.entries.last().map_or(entry.at, |last| last.at),
                ..entry
            });
        }
    }

    fn state(&self, files: &RunFiles) -> RunState {
        let mut state = RunState::default();
        // Without a checkpoint, a lost `Opened` comes back only once the plan is run. The branch is
        // needed before that.
        state.name = files.name.clone();
        state.is_only_run = files.is_only_run();
        for entry in &self.entries {
            state.apply(entry);
        }
        state
    }
}

/// The [`Event::Opened`] that follows from `event`, if that holds a commit of the run's plan.
fn rebuilt_opening(run: &RunName, event: &Event) -> Option<Event> {
    let commit = match event {
        Event::Landed { commit } => commit,
        Event::Reconciled { commits, .. } => commits.first()?,
        _ => return None,
    };
    let PlanOrigin { plan, plan_id, .. } = commit.origin.clone();
    Some(Event::Opened {
        run: run.clone(),
        source: plan.clone(),
        plan,
        plan_id,
        head: commit.parent.clone(),
    })
}

fn event(line: &[u8]) -> Option<JournalEntry> {
    match scan::parse(line, 2) {
        Line::Event(event) => Some(event.entry),
        _ => None,
    }
}

/// The plan that the first sound [`Event::Opened`] in the file names, or else the first checkpoint.
fn plan(run: &RunName, path: &Path) -> Option<String> {
    let lines = BufReader::new(File::open(path).ok()?)
        .split(b'\n')
        .map_while(Result::ok);
    lines.filter_map(|line| event(&line)).find_map(|entry| {
        match rebuilt_opening(run, &entry.event).unwrap_or(entry.event) {
            Event::Opened { plan, .. } => Some(plan),
            _ => None,
        }
    })
}
