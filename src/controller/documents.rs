//! The documents that a brief carries. Agents cannot read outside their worktree, and a plan often
//! leans on files that were never committed.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;

use super::{Session, task_records};
use crate::agent::brief::{self, Document};
use crate::distinct::distinct;
use crate::error::Result;
use crate::id::Rev;
use crate::plan::{Format, Tree, scope, writeback};

const MAX_BYTES: usize = 256 * 1024;
const STANDARDS: [&str; 2] = ["ARCHITECTURE.md", "DECISIONS.md"];

impl Session {
    /// The documents for a task that starts on `base`.
    pub(super) fn documents(&self, task: usize, base: &Rev) -> Result<Vec<Document>> {
        let plan = &self.plan;
        let task = &plan.tasks[task];
        let files = self.repo().tree_files(base)?;
        let uncommitted = plan
            .references
            .iter()
            .chain(&task.references)
            .filter(|path| !files.exists(path))
            .cloned();
        let names = plan
            .documents
            .iter()
            .chain(&task.documents)
            .cloned()
            .chain(self.specs())
            .chain(uncommitted);
        let mut documents = Vec::new();
        for name in distinct(names) {
            match name.strip_suffix('/') {
                Some(dir) => documents.extend(self.documents_in(dir, base)?),
                None => documents.extend(self.document(&name, base)?),
            }
        }
        Ok(documents)
    }

    /// The files under `dir`, which share the room of one document.
    fn documents_in(&self, dir: &str, base: &Rev) -> Result<Vec<Document>> {
        let paths = RefCell::new(BTreeSet::from_iter(self.entries_in_checkout(dir)));
        self.repo().tree_files(base)?.any_file(dir, &|path| {
            paths.borrow_mut().insert(path.to_owned());
            false
        });
        let mut documents = Vec::new();
        let mut room = MAX_BYTES;
        for path in paths.into_inner() {
            if let Some(Document { name, text }) = self.document(&path, base)? {
                documents.push(Document {
                    name,
                    text: cut(&text, room),
                });
                room = room.saturating_sub(text.len());
            }
        }
        Ok(documents)
    }

    /// The sorted paths of what is directly in `dir` of the user's checkout.
    fn entries_in_checkout(&self, dir: &str) -> Vec<String> {
        let entries = fs::read_dir(self.repo().location().top.join(dir));
        let entries = entries.into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries
            .map(|entry| format!("{dir}/{}", entry.file_name().display()))
            .collect();
        paths.sort();
        paths
    }

    /// The standards that the simplifier follows. Each is looked for beside the plan, and then at
    /// the top of the repository.
    pub(super) fn standards(&self, base: &Rev) -> Result<Vec<Document>> {
        let mut documents = Vec::new();
        for name in STANDARDS {
            documents.extend(
                self.document(&self.beside_plan(name), base)?
                    .or(self.document(name, base)?),
            );
        }
        Ok(documents)
    }

    pub(super) fn beside_plan(&self, name: &str) -> String {
        scope::join(scope::split(&self.target.source).0, name)
    }

    /// An OpenSpec change keeps its requirements in a directory for each capability.
    fn specs(&self) -> Vec<String> {
        if self.plan.format != Format::Openspec {
            return Vec::new();
        }
        let capabilities = self.entries_in_checkout(&self.beside_plan("specs"));
        capabilities
            .iter()
            .map(|dir| format!("{dir}/spec.md"))
            .collect()
    }

    /// `name` is a path, perhaps with `#anchor`. A progress file is first brought up to date with
    /// the run.
    pub(super) fn document(&self, name: &str, base: &Rev) -> Result<Option<Document>> {
        let (path, anchor) = name.split_once('#').unwrap_or((name, ""));
        let format = self.plan.format;
        let source = &self.target.source;
        let mut text = self.current_text(path, base)?;
        if path != source
            && writeback::paths(format, source)
                .iter()
                .any(|file| file == path)
        {
            text = writeback::update(
                format,
                None,
                path,
                text.as_deref(),
                &task_records(self.repo(), self.state())?,
            )?
            .or(text);
        }
        Ok(text.map(|text| {
            let text = (!anchor.is_empty())
                .then(|| brief::section(&text, anchor))
                .flatten()
                .unwrap_or(&text);
            Document {
                name: name.to_owned(),
                text: cut(text, MAX_BYTES),
            }
        }))
    }

    /// The run's version if a task has changed the file, else the user's.
    fn current_text(&self, path: &str, base: &Rev) -> Result<Option<String>> {
        let repo = self.repo();
        let now = repo.tree_files(base)?.read(path);
        let at_start = repo.tree_files(&self.state().base)?.read(path);
        let bytes = if now == at_start {
            self.read_from_checkout(path).or(now)
        } else {
            now
        };
        Ok(bytes.and_then(|bytes| Some(writeback::encoding::decode(&bytes)?.into_owned())))
    }

    /// A plan may come from anyone, so it cannot read a file outside the checkout or its own
    /// directory. Ignored files may hold secrets, so of those it can read only prose.
    fn read_from_checkout(&self, path: &str) -> Option<Vec<u8>> {
        let top = &self.repo().location().top;
        let real = top
            .join(path)
            .canonicalize()
            .ok()
            .filter(|real| real.is_file())?;
        let is_prose = real.extension().is_some_and(|end| {
            ["md", "mdx", "markdown", "rst", "adoc"]
                .iter()
                .any(|it| end.eq_ignore_ascii_case(it))
        });
        let allowed = match real.strip_prefix(top) {
            Ok(within) => {
                !within.starts_with(".git")
                    && (is_prose || !self.repo().would_ignore(within.to_str()?))
            }
            Err(_) => {
                is_prose
                    && top
                        .join(&self.target.source)
                        .parent()
                        .is_some_and(|dir| real.starts_with(dir))
            }
        };
        allowed.then(|| fs::read(real).ok()).flatten()
    }
}

/// At most about `limit` bytes of `text`, saying so if that is not all of it.
pub(super) fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(limit);
    format!(
        "{}\n[git-sdd cut this short: {} more bytes follow]\n",
        &text[..end],
        text.len() - end
    )
}
