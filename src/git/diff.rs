//! A change as a unified diff, for a brief.

use git2::{DiffFindOptions, DiffFormat, DiffOptions};

use super::Repo;
use crate::error::{Doing, Result};
use crate::id::Rev;

/// If the changed files are larger than this in total, no diff is made. It is far more than any agent can read.
const MAX_BYTES: u64 = 64 << 20;

impl Repo {
    /// The whole diff of `paths` between two commits, or `None` if it is too large to make.
    pub fn unified_diff(&self, from: &Rev, to: &Rev, paths: &[String]) -> Result<Option<String>> {
        if paths.is_empty() {
            return Ok(Some(String::new()));
        }
        let sizes = self.new_sizes(&from.tree, &to.tree)?;
        if paths.iter().filter_map(|path| sizes.get(path.as_bytes())).sum::<u64>() > MAX_BYTES {
            return Ok(None);
        }
        let mut options = DiffOptions::new();
        options.disable_pathspec_match(true).include_typechange(true);
        // A name that is not UTF-8 cannot be given as a pathspec. Rather than lose that file, the diff then covers
        // every path.
        if !paths.iter().any(|path| path.contains(char::REPLACEMENT_CHARACTER)) {
            for path in paths {
                options.pathspec(path).doing(|| format!("select {path}"))?;
            }
        }
        let old = self.find_tree(&from.tree)?;
        let new = self.find_tree(&to.tree)?;
        let mut text = Vec::new();
        let mut print = || {
            // The user's `diff.noprefix` must not change what agents read.
            options.old_prefix("a/")?.new_prefix("b/")?;
            let mut diff = self.inner.diff_tree_to_tree(Some(&old), Some(&new), Some(&mut options))?;
            diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
            diff.print(DiffFormat::Patch, |_, _, line| {
                text.extend(matches!(line.origin(), '+' | '-' | ' ').then(|| line.origin() as u8));
                text.extend(line.content());
                true
            })
        };
        print().doing(|| format!("compare {} and {}", from.commit.short(), to.commit.short()))?;
        Ok(Some(String::from_utf8_lossy(&text).into_owned()))
    }
}
