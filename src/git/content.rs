//! Edits a commit's files without a checkout, applying the filters that a checkout would apply.

use std::path::Path;

use git2::FileMode;
use git2::build::TreeUpdateBuilder;

use super::repo::{Repo, object_id};
use crate::error::{Doing, Result};
use crate::id::{ObjectId, Rev};

/// A file that was read from a commit, or a new file to add to one.
pub struct FileContent {
    path: String,
    mode: FileMode,
    /// The content as it would be in a checkout, after filters and line-end conversion.
    pub bytes: Vec<u8>,
    /// Whether to store the bytes without filters. This is set for a file that was committed in a
    /// form that staging would now change, such as CRLF under `autocrlf`.
    verbatim: bool,
}

impl FileContent {
    pub fn new(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            mode: FileMode::Blob,
            bytes: Vec::new(),
            verbatim: false,
        }
    }
}

impl Repo {
    /// Reads a file of the commit `at`. Returns `None` unless there is a regular file at `path`.
    pub fn file_content(&self, at: &Rev, path: &str) -> Result<Option<FileContent>> {
        let Ok(entry) = self.find_tree(&at.tree)?.get_path(Path::new(path)) else {
            return Ok(None);
        };
        let Some(mode) = [FileMode::Blob, FileMode::BlobExecutable]
            .into_iter()
            .find(|mode| i32::from(*mode) == entry.filemode())
        else {
            return Ok(None);
        };
        let blob = object_id(entry.id());
        let bytes = self
            .git()
            .args([
                "cat-file",
                "--filters",
                &format!("--path={path}"),
                blob.as_str(),
            ])
            .bytes()?;
        let mut content = FileContent {
            mode,
            bytes,
            ..FileContent::new(path)
        };
        let is_unfiltered = self
            .inner
            .find_blob(entry.id())
            .is_ok_and(|stored| stored.content() == content.bytes);
        content.verbatim = is_unfiltered && self.write_blob(&content)? != blob;
        Ok(Some(content))
    }

    /// Writes a tree that is the tree of `at` with `files` added or replaced.
    pub fn tree_with_files(&self, at: &Rev, files: &[FileContent]) -> Result<ObjectId> {
        let mut update = TreeUpdateBuilder::new();
        for file in files {
            let blob = self.oid(&self.write_blob(file)?)?;
            update
                .upsert(file.path.as_str(), blob, file.mode)
                .doing(|| format!("add {} to a tree", file.path))?;
        }
        update
            .create_updated(&self.inner, &self.find_tree(&at.tree)?)
            .map(object_id)
            .doing(|| "write a tree")
    }

    fn write_blob(&self, file: &FileContent) -> Result<ObjectId> {
        let filters = if file.verbatim {
            "--no-filters".to_owned()
        } else {
            format!("--path={}", file.path)
        };
        Ok(self
            .git()
            .args(["hash-object", "-w", "--stdin", &filters])
            .input(file.bytes.clone())
            .run()?
            .into())
    }
}
