//! Renders a change as text: as one unified diff for an agent's brief, or file by file for a
//! person.

use git2::{Diff, DiffFindOptions, DiffFormat, DiffOptions, Patch};

use super::Repo;
use crate::error::{Doing, Result};
use crate::id::Rev;

/// If the changed files are larger than this in total, no diff is made. It is far more than any
/// agent can read.
const MAX_BYTES: u64 = 64 << 20;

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
    /// The whole diff of `paths` between two commits, or `None` if it is too large to make.
    pub fn unified_diff(&self, from: &Rev, to: &Rev, paths: &[String]) -> Result<Option<String>> {
        if paths.is_empty() {
            return Ok(Some(String::new()));
        }
        let sizes = self.new_sizes(&from.tree, &to.tree)?;
        if paths
            .iter()
            .filter_map(|path| sizes.get(path.as_bytes()))
            .sum::<u64>()
            > MAX_BYTES
        {
            return Ok(None);
        }
        let mut options = DiffOptions::new();
        options
            .disable_pathspec_match(true)
            .include_typechange(true);
        // A name that is not UTF-8 cannot be given as a pathspec. Rather than lose that file, the
        // diff then covers every path.
        if !paths
            .iter()
            .any(|path| path.contains(char::REPLACEMENT_CHARACTER))
        {
            for path in paths {
                options.pathspec(path).doing(|| format!("select {path}"))?;
            }
        }
        let mut text = Vec::new();
        self.with_diff(from, to, &mut options, |diff| {
            diff.print(DiffFormat::Patch, |_, _, line| {
                text.extend(matches!(line.origin(), '+' | '-' | ' ').then(|| line.origin() as u8));
                text.extend(line.content());
                true
            })
        })?;
        Ok(Some(String::from_utf8_lossy(&text).into_owned()))
    }

    /// The patch of each file that differs. The default `Rev` as `from` stands for the missing
    /// parent of a root commit, or of the oldest commit in a shallow clone.
    pub fn patches(&self, from: &Rev, to: &Rev) -> Result<Vec<FilePatch>> {
        self.with_diff(
            from,
            to,
            DiffOptions::new().indent_heuristic(true),
            |diff| {
                (0..diff.deltas().len())
                    .filter_map(|index| Patch::from_diff(diff, index).transpose())
                    .map(|patch| file_patch(patch?))
                    .collect()
            },
        )
    }

    /// Compares two commits, detects renames, and passes the diff to `render`.
    fn with_diff<T>(
        &self,
        from: &Rev,
        to: &Rev,
        options: &mut DiffOptions,
        render: impl FnOnce(&Diff<'_>) -> Result<T, git2::Error>,
    ) -> Result<T> {
        let old = (*from != Rev::default())
            .then(|| self.find_tree(&from.tree))
            .transpose()?;
        let new = self.find_tree(&to.tree)?;
        let compare = || {
            // The user's `diff.noprefix` must not change the text.
            options.old_prefix("a/")?.new_prefix("b/")?;
            let mut diff = self
                .inner
                .diff_tree_to_tree(old.as_ref(), Some(&new), Some(options))?;
            diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
            render(&diff)
        };
        compare().doing(|| format!("compare {} and {}", from.commit.short(), to.commit.short()))
    }
}

fn file_patch(mut patch: Patch<'_>) -> Result<FilePatch, git2::Error> {
    let text = patch.to_buf()?.to_vec();
    let delta = patch.delta();
    let (_, added, removed) = patch.line_stats()?;
    let name = |file: git2::DiffFile<'_>| {
        String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned()
    };
    Ok(FilePatch {
        path: name(delta.new_file()),
        renamed_from: (delta.status() == git2::Delta::Renamed).then(|| name(delta.old_file())),
        lines: (!delta.flags().is_binary()).then_some((added, removed)),
        text,
    })
}
