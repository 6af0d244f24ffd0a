//! The outlines that a model has made of plans, under `sdd/outlines` in the common git directory.
//! Each plan's path has a directory there, with one file for each version of its text, so an outline
//! is paid for once.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::write_whole;
use crate::error::{Doing, Error, Result};
use crate::git::Location;
use crate::id::{AgentLabel, Digest};
use crate::plan::{Outline, Source, outlining};

/// While a plan's directory has this file, plain code reads the plan.
const UNUSED: &str = "unused";

#[derive(Debug, Serialize, Deserialize)]
pub struct StoredOutline {
    pub made_by: AgentLabel,
    /// What the user told the model about the plan.
    pub note: Option<String>,
    /// The text that was outlined. A later outline needs it to find the same tasks again.
    pub text: String,
    pub outline: Outline,
}

impl StoredOutline {
    pub fn task_texts(&self) -> Vec<String> {
        let source = Source::new("", &self.text);
        let tasks = self.outline.tasks.iter();
        tasks
            .map(|task| source.text[source.span_of(task.lines)].to_owned())
            .collect()
    }
}

/// The outlines of one plan's file.
pub struct Outlines(PathBuf);

impl Outlines {
    /// Creates nothing.
    pub fn of(repo: &Location, path: &str) -> Self {
        Self(
            repo.sdd_dir()
                .join("outlines")
                .join(Digest::of([path]).as_str()),
        )
    }

    /// The outline of this very text.
    pub fn find(&self, source: &Source) -> Result<Option<StoredOutline>> {
        match self.0.is_dir() {
            true => read(&self.file(source)),
            false => Ok(None),
        }
    }

    /// The latest outline, if `source` is that plan or an edit of it.
    pub fn before_edit(&self, source: &Source) -> Result<Option<StoredOutline>> {
        let latest = self.newest_first().into_iter().next();
        let latest = latest.map_or(Ok(None), |file| read(&file))?;
        Ok(latest.filter(|it| outlining::is_edit_of(source, &it.task_texts())))
    }

    /// Every outline that can be read, the latest first.
    pub fn all(&self) -> impl Iterator<Item = StoredOutline> {
        self.newest_first()
            .into_iter()
            .filter_map(|file| read(&file).ok()?)
    }

    pub fn keep(&self, source: &Source, outline: &StoredOutline) -> Result<()> {
        let json = serde_json::to_string(outline).doing(|| "keep the outline")?;
        write_whole(&self.file(source), &json)
    }

    pub fn are_used(&self) -> bool {
        !self.0.join(UNUSED).exists()
    }

    pub fn set_used(&self, are_used: bool) -> Result<()> {
        let mark = self.0.join(UNUSED);
        match (self.are_used(), are_used) {
            (true, false) if self.0.is_dir() => write_whole(&mark, ""),
            (false, true) => fs::remove_file(&mark).doing_to("remove", &mark),
            _ => Ok(()),
        }
    }

    fn file(&self, source: &Source) -> PathBuf {
        self.0
            .join(format!("{}.json", outlining::plan_hash(source)))
    }

    fn newest_first(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut files: Vec<_> = files
            .filter(|file| file.path().extension().is_some_and(|end| end == "json"))
            .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.path())))
            .collect();
        files.sort();
        files.into_iter().rev().map(|(_, file)| file).collect()
    }
}

fn read(file: &Path) -> Result<Option<StoredOutline>> {
    let text = match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.doing_to("read", file)?,
    };
    let damaged = |why: String| {
        Error::usage(format!(
            "the outline {} cannot be used: {why}",
            file.display()
        ))
        .hint("Delete it, and the plan is outlined again.")
    };
    let stored: StoredOutline =
        serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))?;
    match outlining::range_faults(&stored.outline, &Source::new("", &stored.text)).pop() {
        Some(fault) => Err(damaged(fault)),
        None => Ok(Some(stored)),
    }
}
