//! A change file by file, for people to read.

use git2::{DiffFindOptions, DiffOptions, Patch};

use super::Repo;
use crate::error::{Doing, Result};
use crate::id::Rev;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilePatch {
    pub path: String,
    pub renamed_from: Option<String>,
    /// The lines added and removed; `None` for a binary file.
    pub lines: Option<(usize, usize)>,
    /// The patch as `git diff` prints it.
    pub text: Vec<u8>,
}

impl FilePatch {
    /// The file's path, preceded by its old path if it was renamed.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.renamed_from.iter().chain([&self.path])
    }
}

impl Repo {
    /// The patch of each file that differs. The default `Rev` as `from` stands for the missing parent of a root commit,
    /// or of the oldest commit in a shallow clone.
    pub fn patches(&self, from: &Rev, to: &Rev) -> Result<Vec<FilePatch>> {
        let old = (*from != Rev::default()).then(|| self.find_tree(&from.tree)).transpose()?;
        let new = self.find_tree(&to.tree)?;
        let compare = || {
            let mut options = DiffOptions::new();
            options.old_prefix("a/")?.new_prefix("b/")?.indent_heuristic(true);
            let mut diff = self.inner.diff_tree_to_tree(old.as_ref(), Some(&new), Some(&mut options))?;
            diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
            let patches = (0..diff.deltas().len()).filter_map(|at| Patch::from_diff(&diff, at).transpose());
            patches.map(|patch| file_patch(patch?)).collect::<Result<_, _>>()
        };
        compare().doing(|| format!("compare {} and {}", from.commit.short(), to.commit.short()))
    }
}

fn file_patch(mut patch: Patch<'_>) -> Result<FilePatch, git2::Error> {
    let text = patch.to_buf()?.to_vec();
    let delta = patch.delta();
    let (_, added, removed) = patch.line_stats()?;
    let name = |file: git2::DiffFile<'_>| String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned();
    Ok(FilePatch {
        path: name(delta.new_file()),
        renamed_from: (delta.status() == git2::Delta::Renamed).then(|| name(delta.old_file())),
        lines: (!delta.flags().is_binary()).then_some((added, removed)),
        text,
    })
}
