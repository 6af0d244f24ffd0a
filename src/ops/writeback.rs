//! Writes a run's progress back to the plan's files. The files that git tracks are changed in one
//! commit, and the others in the user's checkout.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::outline::landed_tasks;
use crate::atomic;
use crate::controller::{NewCommit, progress_file_digests, task_records};
use crate::error::{Doing, Error, Result};
use crate::git::{FileContent, Repo};
use crate::id::Rev;
use crate::plan::writeback::{self, TaskRecord, encoding};
use crate::plan::{self, Format, Source, outlining};
use crate::run::{Commit, RunState, Trailers};
use crate::slots::disk;
use crate::store::outlines::Outlines;
use crate::store::{RunStore, is_replaced, plain_source};

/// What became of a file that was out of date. Each variant holds the file's path.
pub enum FileOutcome {
    Committed(String),
    Written(String),
    /// The file was left alone, because the user has changed it since the run read it.
    Changed(String),
    Unwritable(String, Error),
}

pub(super) struct Writeback<'a> {
    repo: &'a Repo,
    entries: Vec<TaskRecord>,
    /// The files that are written in the checkout, and not in the commit.
    in_checkout: Vec<String>,
    /// The bookkeeping commit, if one is needed.
    pub commit: Option<Commit>,
    pub outcomes: Vec<FileOutcome>,
}

impl<'a> Writeback<'a> {
    fn new(repo: &'a Repo, state: &RunState) -> Result<Self> {
        Ok(Self {
            repo,
            entries: task_records(repo, state)?,
            in_checkout: Vec::new(),
            commit: None,
            outcomes: Vec::new(),
        })
    }

    /// Commits the tracked files on the run's tip, except those with `uncommitted` changes. No ref
    /// moves.
    pub fn commit(repo: &'a Repo, state: &RunState, uncommitted: &[String]) -> Result<Self> {
        let mut progress = Self::new(repo, state)?;
        let mut files = Vec::new();
        let mut plan_is_tracked = false;
        for path in writeback::paths(state.spec.format, &state.source) {
            let tracked = repo.file_content(&state.tip, &path)?;
            plan_is_tracked |= path == state.source && tracked.is_some();
            // A new file is committed only if its plan is tracked.
            let is_new = tracked.is_none()
                && plan_is_tracked
                && repo.location().top.join(&path).symlink_metadata().is_err()
                && repo.ignored(&[&path])?.is_empty();
            if uncommitted.contains(&path) || (tracked.is_none() && !is_new) {
                progress.in_checkout.push(path);
                continue;
            }
            match progress.update(state, &path, tracked.as_ref().map(|file| &file.bytes[..])) {
                Ok(None) => {}
                Ok(Some(bytes)) => {
                    let mut file = tracked.unwrap_or_else(|| FileContent::new(&path));
                    file.bytes = bytes;
                    files.push(file);
                    progress.outcomes.push(FileOutcome::Committed(path));
                }
                Err(error) => progress.outcomes.push(FileOutcome::Unwritable(path, error)),
            }
        }
        if !files.is_empty() {
            let tree = repo.tree_with_files(&state.tip, &files)?;
            let message = format!("chore: record the run {}", state.name);
            progress.commit = Some(
                NewCommit::on_tip(state, tree, &message, &Trailers::Bookkeeping)
                    .create(repo, &repo.author()?)?,
            );
        }
        Ok(progress)
    }

    /// The run's tip once the commit, if there is one, has joined its branch.
    pub fn tip<'b>(&'b self, state: &'b RunState) -> &'b Rev {
        self.commit
            .as_ref()
            .map_or(&state.tip, |commit| &commit.rev)
    }

    /// Writes the remaining files in the checkout. A file that cannot be written does not undo the
    /// merge. Returns the outcomes, and the paths of the files that are now up to date.
    pub fn write(mut self, store: &mut RunStore) -> Result<(Vec<FileOutcome>, Vec<String>)> {
        let repo = self.repo;
        let state = &store.state;
        let top = &repo.location().top;
        let found = progress_file_digests(repo, state);
        let mut known = state.progress_files.clone();
        let mut written = Vec::new();
        for path in self
            .in_checkout
            .iter()
            .filter(|_| top.join(&state.source).is_file())
        {
            let file = top.join(path);
            let read = known.get(path);
            // Only a plan that the user has run here may lie outside the checkout: a trailer can
            // name any file.
            let is_theirs = read.is_some() && (*path == state.source || !file.is_symlink());
            if !is_theirs && (disk::join_inside(top, Path::new(path)).is_err() || file.is_symlink())
            {
                continue;
            }
            let result = match self.update(state, path, fs::read(&file).ok().as_deref()) {
                Ok(None) => continue,
                Ok(Some(_)) if read.is_some_and(|read| Some(read) != found.get(path)) => {
                    self.outcomes.push(FileOutcome::Changed(path.clone()));
                    continue;
                }
                Ok(Some(bytes)) => overwrite(&file, &bytes).doing(|| "write it"),
                Err(error) => Err(error),
            };
            match result {
                Ok(()) => written.push(path.clone()),
                Err(error) => self
                    .outcomes
                    .push(FileOutcome::Unwritable(path.clone(), error)),
            }
        }
        if !written.is_empty() {
            known.extend(
                progress_file_digests(repo, state)
                    .into_iter()
                    .filter(|(path, _)| written.contains(path)),
            );
            store.set_progress_file_digests(known)?;
        }
        self.outcomes
            .extend(written.into_iter().map(FileOutcome::Written));
        let mut behind = unwritten(repo, &store.state)?;
        let has_failed = |path: &String| {
            self.outcomes
                .iter()
                .any(|outcome| matches!(outcome, FileOutcome::Unwritable(it, _) if it == path))
        };
        behind.retain(|path| self.in_checkout.contains(path) || has_failed(path));
        let mut current = writeback::paths(store.state.spec.format, &store.state.source);
        current.retain(|path| !behind.contains(path));
        Ok((self.outcomes, current))
    }

    fn update(
        &self,
        state: &RunState,
        path: &str,
        current: Option<&[u8]>,
    ) -> Result<Option<Vec<u8>>> {
        let text = current
            .map(|bytes| {
                encoding::decode(bytes).ok_or_else(|| Error::usage("it is not UTF-8 text"))
            })
            .transpose()?;
        let source = match current.filter(|_| path == state.source) {
            Some(bytes) => match self.source_of_run(state, bytes)? {
                None => return Ok(None),
                source => source,
            },
            None => None,
        };
        let updated = writeback::update(
            state.spec.format,
            source.as_ref(),
            path,
            text.as_deref(),
            &self.entries,
        )?;
        Ok(updated.map(|text| encoding::encode_like(current.unwrap_or_default(), text)))
    }

    /// The plan in `bytes`, to be read as the run has read it. `None` if a new plan has taken the
    /// file, since the marks of this run's tasks must not go into that.
    fn source_of_run(&self, state: &RunState, bytes: &[u8]) -> Result<Option<Source>> {
        let mut source = plain_source(self.repo, &state.source, bytes)?;
        source.tag.clone_from(&state.spec.tag);
        if state.spec.format == Format::Outline {
            let outlines = Outlines::of(self.repo.location(), &state.source);
            // This version of the plan may never have been outlined.
            let outline = match outlines.find(&source)? {
                Some(stored) => stored.outline,
                None => outlining::of_landed(&source, &landed_tasks(state)),
            };
            source.outline = Some(outline);
        }
        let is_new = match plan::read_source(&source) {
            Ok(plan) => is_replaced(self.repo, state, &plan)?,
            Err(_) => false,
        };
        Ok((!is_new).then_some(source))
    }
}

/// The files of a project that lack progress which only the journal has, both in the checkout and
/// on the run branch.
pub(super) fn unwritten(repo: &Repo, state: &RunState) -> Result<Vec<String>> {
    if state.spec.format != Format::Project || state.steps.is_empty() {
        return Ok(Vec::new());
    }
    let progress = Writeback::new(repo, state)?;
    let mut paths = Vec::new();
    for path in writeback::paths(state.spec.format, &state.source) {
        let is_written =
            |text: Option<&[u8]>| matches!(progress.update(state, &path, text), Ok(None));
        // Once a merge has written a file, later changes to it are the user's own.
        let was_written = state.has_written(&path);
        let is_committed = repo
            .file_content(&state.tip, &path)?
            .is_some_and(|file| is_written(Some(&file.bytes)));
        if !was_written
            && !is_committed
            && !is_written(fs::read(repo.location().top.join(&path)).ok().as_deref())
        {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// Replaces the file atomically, because it may be the only copy. The file keeps its mode, and a
/// symbolic link stays a link.
fn overwrite(file: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let Ok(real) = file.canonicalize() else {
        return fs::write(file, bytes);
    };
    atomic::write(&real, bytes, real.metadata()?.mode())
}
