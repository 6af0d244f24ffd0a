//! Writing the books: in one commit where git tracks them, and else in the user's checkout.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::atomic;
use crate::controller::{NewCommit, book_digests, book_entries};
use crate::error::{Doing, Error, Result};
use crate::git::{FileContent, Repo};
use crate::plan::Format;
use crate::plan::writeback::{self, TaskRecord};
use crate::run::{Commit, RunState, Trailers};
use crate::slots::disk;
use crate::store::{RunStore, is_replaced, read_plan};

/// A book that was out of date, and what became of it.
#[derive(Debug)]
pub enum Book {
    Committed(String),
    Written(String),
    /// The user has changed it since the run read it.
    Changed(String),
    Unwritable(String, Error),
}

pub(super) struct Books<'a> {
    repo: &'a Repo,
    entries: Vec<TaskRecord>,
    /// Those that no commit carries.
    loose: Vec<String>,
    /// The bookkeeping commit, if one is needed.
    pub commit: Option<Commit>,
    pub done: Vec<Book>,
}

impl<'a> Books<'a> {
    fn new(repo: &'a Repo, state: &RunState) -> Result<Self> {
        Ok(Self {
            repo,
            entries: book_entries(repo, state)?,
            loose: Vec::new(),
            commit: None,
            done: Vec::new(),
        })
    }

    /// Commits the tracked books on the state's tip, but for those in `busy`. No ref moves.
    pub fn commit(repo: &'a Repo, state: &RunState, busy: &[String]) -> Result<Self> {
        let mut books = Self::new(repo, state)?;
        let mut files = Vec::new();
        let mut plan_is_tracked = false;
        for path in writeback::paths(state.spec.format, &state.source) {
            let tracked = repo.file_content(&state.tip, &path)?;
            plan_is_tracked |= path == state.source && tracked.is_some();
            // A new book goes where its plan is.
            let is_new = tracked.is_none()
                && plan_is_tracked
                && repo.location().top.join(&path).symlink_metadata().is_err()
                && repo.ignored(&[&path])?.is_empty();
            if busy.contains(&path) || (tracked.is_none() && !is_new) {
                books.loose.push(path);
                continue;
            }
            match books.update(state, &path, tracked.as_ref().map(|file| &file.bytes[..])) {
                Ok(None) => {}
                Ok(Some(text)) => {
                    let mut file = tracked.unwrap_or_else(|| FileContent::new(&path));
                    file.bytes = text.into();
                    files.push(file);
                    books.done.push(Book::Committed(path));
                }
                Err(error) => books.done.push(Book::Unwritable(path, error)),
            }
        }
        if !files.is_empty() {
            let tree = repo.tree_with_files(&state.tip, &files)?;
            let message = format!("chore: record the run {}", state.name);
            books.commit = Some(
                NewCommit::on_tip(state, tree, &message, &Trailers::Books)
                    .create(repo, &repo.author()?)?,
            );
        }
        Ok(books)
    }

    /// Writes the rest in the checkout. One that cannot be written does not undo the merge.
    /// Also gives the paths of the books that are now up to date.
    pub fn write(mut self, store: &mut RunStore) -> Result<(Vec<Book>, Vec<String>)> {
        let repo = self.repo;
        let state = &store.state;
        let top = &repo.location().top;
        let found = book_digests(repo, state);
        let mut known = state.books.clone();
        let mut written = Vec::new();
        for path in self
            .loose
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
            let outcome = match self.update(state, path, fs::read(&file).ok().as_deref()) {
                Ok(None) => continue,
                Ok(Some(_)) if read.is_some_and(|read| Some(read) != found.get(path)) => {
                    self.done.push(Book::Changed(path.clone()));
                    continue;
                }
                Ok(Some(text)) => overwrite(&file, &text).doing(|| "write it"),
                Err(error) => Err(error),
            };
            match outcome {
                Ok(()) => written.push(path.clone()),
                Err(error) => self.done.push(Book::Unwritable(path.clone(), error)),
            }
        }
        if !written.is_empty() {
            known.extend(
                book_digests(repo, state)
                    .into_iter()
                    .filter(|(path, _)| written.contains(path)),
            );
            store.set_progress_file_digests(known)?;
        }
        self.done.extend(written.into_iter().map(Book::Written));
        let mut behind = unwritten(repo, &store.state)?;
        let has_failed = |path: &String| {
            self.done
                .iter()
                .any(|book| matches!(book, Book::Unwritable(it, _) if it == path))
        };
        behind.retain(|path| self.loose.contains(path) || has_failed(path));
        let mut current = writeback::paths(store.state.spec.format, &store.state.source);
        current.retain(|path| !behind.contains(path));
        Ok((self.done, current))
    }

    fn update(
        &self,
        state: &RunState,
        path: &str,
        current: Option<&[u8]>,
    ) -> Result<Option<String>> {
        let current = current
            .map(str::from_utf8)
            .transpose()
            .doing(|| "read it as text")?;
        // The marks of this run's tasks must not go into a new plan that has taken the file.
        let plan = current
            .filter(|_| path == state.source)
            .and_then(|text| read_plan(self.repo, path, text.as_bytes()).ok());
        if plan.map_or(Ok(false), |plan| is_replaced(self.repo, state, &plan))? {
            return Ok(None);
        }
        writeback::update(
            state.spec.format,
            &state.source,
            path,
            current,
            &self.entries,
        )
    }
}

/// The books of a project that lack what only the journal knows, both in the checkout and on the
/// run branch.
pub(super) fn unwritten(repo: &Repo, state: &RunState) -> Result<Vec<String>> {
    if state.spec.format != Format::Project || state.steps.is_empty() {
        return Ok(Vec::new());
    }
    let books = Books::new(repo, state)?;
    let mut paths = Vec::new();
    for path in writeback::paths(state.spec.format, &state.source) {
        let is_written = |text: Option<&[u8]>| matches!(books.update(state, &path, text), Ok(None));
        // What the user makes of a book once a merge has written it is their own affair.
        let is_taken_over = state.has_written(&path);
        let is_committed = repo
            .file_content(&state.tip, &path)?
            .is_some_and(|file| is_written(Some(&file.bytes)));
        if !is_taken_over
            && !is_committed
            && !is_written(fs::read(repo.location().top.join(&path)).ok().as_deref())
        {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// The file may be the only copy, so it is whole at every moment. It keeps its mode, and a link
/// stays one.
fn overwrite(file: &Path, text: &str) -> std::io::Result<()> {
    let Ok(real) = file.canonicalize() else {
        return fs::write(file, text);
    };
    atomic::write(&real, text.as_bytes(), real.metadata()?.mode())
}
