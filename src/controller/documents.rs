//! The documents that a brief carries. Agents cannot read outside their worktree, and a plan often
//! leans on files that were never committed.

use std::fs;

use super::{Session, book_entries};
use crate::agent::brief::{self, Document};
use crate::distinct::distinct;
use crate::error::Result;
use crate::id::Rev;
use crate::plan::{Format, Tree, scope, writeback};

const MAX_BYTES: usize = 256 * 1024;
const STANDARDS: [&str; 2] = ["ARCHITECTURE.md", "DECISIONS.md"];

impl Session {
    /// For a task that starts on `base`.
    pub(super) fn documents(&self, task: usize, base: &Rev) -> Result<Vec<Document>> {
        let plan = &self.plan;
        let task = &self.plan.tasks[task];
        let files = self.repo().tree_files(base)?;
        let lacking = plan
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
            .chain(lacking);
        let mut documents = Vec::new();
        for name in distinct(names) {
            documents.extend(self.document(&name, base)?);
        }
        Ok(documents)
    }

    /// What the simplifier tidies toward: beside the plan, else at the top.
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
        let dir = self.beside_plan("specs");
        let listed = (self.plan.format == Format::Openspec)
            .then(|| fs::read_dir(self.repo().location().top.join(&dir)).ok());
        let names = listed
            .into_iter()
            .flatten()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name());
        let mut specs: Vec<_> = names
            .map(|name| format!("{dir}/{}/spec.md", name.display()))
            .collect();
        specs.sort();
        specs
    }

    /// `name` is a path, perhaps with `#anchor`. One of the books is given as the run has kept it.
    pub(super) fn document(&self, name: &str, base: &Rev) -> Result<Option<Document>> {
        let (path, anchor) = name.split_once('#').unwrap_or((name, ""));
        let format = self.plan.format;
        let source = &self.target.source;
        let mut text = self.current_text(path, base)?;
        if path != source
            && writeback::paths(format, source)
                .iter()
                .any(|book| book == path)
        {
            text = writeback::update(
                format,
                source,
                path,
                text.as_deref(),
                &book_entries(self.repo(), self.state())?,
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
        let state = self.state();
        let now = repo.tree_files(base)?.read(path);
        let at_start = repo.tree_files(&state.base)?.read(path);
        let bytes = if now == at_start {
            self.read_from_checkout(path).or(now)
        } else {
            now
        };
        Ok(bytes.and_then(|bytes| String::from_utf8(bytes).ok()))
    }

    /// A plan may come from anyone, so it gets no file outside the checkout or its own directory,
    /// and of the ignored ones, where secrets are kept, only prose.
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
    let end = (0..=limit)
        .rfind(|at| text.is_char_boundary(*at))
        .unwrap_or(0);
    format!(
        "{}\n[git-sdd cut this short: {} more bytes follow]\n",
        &text[..end],
        text.len() - end
    )
}
