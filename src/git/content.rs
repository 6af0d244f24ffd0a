//! Editing a commit's files without a checkout, through the filters that a checkout would apply.

use std::path::Path;

use git2::FileMode;
use git2::build::TreeUpdateBuilder;

use super::repo::{Repo, object_id};
use crate::error::{Doing, Result};
use crate::id::{ObjectId, Rev};

/// A file of a commit, or the place for a new one.
pub struct Content {
    path: String,
    mode: FileMode,
    /// As a checkout would have it.
    pub bytes: Vec<u8>,
    /// It was committed in a form that staging would now change, as with CRLF under `autocrlf`.
    verbatim: bool,
}

impl Content {
    pub fn new(path: &str) -> Self {
        Self { path: path.to_owned(), mode: FileMode::Blob, bytes: Vec::new(), verbatim: false }
    }
}

impl Repo {
    /// `None` unless the commit has a regular file at `path`.
    pub fn content(&self, at: &Rev, path: &str) -> Result<Option<Content>> {
        let Ok(entry) = self.find_tree(&at.tree)?.get_path(Path::new(path)) else { return Ok(None) };
        let mut modes = [FileMode::Blob, FileMode::BlobExecutable].into_iter();
        let Some(mode) = modes.find(|mode| i32::from(*mode) == entry.filemode()) else { return Ok(None) };
        let blob = object_id(entry.id());
        let bytes = self.git().args(["cat-file", "--filters", &format!("--path={path}"), blob.as_str()]).bytes()?;
        let mut content = Content { mode, bytes, ..Content::new(path) };
        let is_unfiltered = self.inner.find_blob(entry.id()).is_ok_and(|stored| stored.content() == content.bytes);
        content.verbatim = is_unfiltered && self.store(&content)? != blob;
        Ok(Some(content))
    }

    /// The tree of `at` with these files in it.
    pub fn tree_with(&self, at: &Rev, files: &[Content]) -> Result<ObjectId> {
        let mut update = TreeUpdateBuilder::new();
        for file in files {
            let blob = self.oid(&self.store(file)?)?;
            update.upsert(file.path.as_str(), blob, file.mode).doing(|| format!("add {} to a tree", file.path))?;
        }
        update.create_updated(&self.inner, &self.find_tree(&at.tree)?).map(object_id).doing(|| "write a tree")
    }

    fn store(&self, file: &Content) -> Result<ObjectId> {
        let filters = if file.verbatim { "--no-filters".to_owned() } else { format!("--path={}", file.path) };
        Ok(self.git().args(["hash-object", "-w", "--stdin", &filters]).input(file.bytes.clone()).run()?.into())
    }
}
