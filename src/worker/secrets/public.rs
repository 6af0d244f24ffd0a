//! Finds the values that a commit already holds, which are therefore not secrets.
//!
//! Searching a whole tree is slow. So the result is cached, and for the next tree only the files
//! that differ are read.

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::{Repo, create_private_dir};
use crate::id::{Digest, ObjectId, Rev};
use crate::plan::Tree;
use crate::slots::disk;

const FILE: &str = "public-values";

/// With more changed files than this, `git grep` on the whole tree is used again.
const MAX_CHANGES: usize = 2000;

/// The result of the last search. The values themselves are never written to disk, only their
/// digest.
#[derive(Serialize, Deserialize)]
struct CachedSearch {
    values: Digest,
    tree: ObjectId,
    /// For each value, a file that holds it in its content or its name.
    holders: Vec<Option<String>>,
}

/// For each of `values`, whether `rev` holds it.
pub fn find(repo: &Repo, rev: &Rev, values: &[String]) -> Result<Vec<bool>> {
    let dir = repo.sdd_dir();
    let digest = Digest::of(values);
    let last = disk::read_json(&dir.join(FILE))
        .filter(|last: &CachedSearch| last.values == digest && last.holders.len() == values.len());
    let holders = match last.and_then(|last| update(repo, rev, values, last)) {
        Some(holders) => holders,
        None => search(repo, rev, values)?,
    };
    let are_public = holders.iter().map(Option::is_some).collect();
    let saved = CachedSearch {
        values: digest,
        tree: rev.tree.clone(),
        holders,
    };
    if let Err(error) =
        create_private_dir(&dir).and_then(|()| disk::write_json(&dir.join(FILE), &saved))
    {
        tracing::debug!(%error, "the next step searches again");
    }
    Ok(are_public)
}

/// Updates the holders from the last search by reading the files that differ in `rev`. Returns
/// `None` if the whole tree has to be searched again.
fn update(
    repo: &Repo,
    rev: &Rev,
    values: &[String],
    last: CachedSearch,
) -> Option<Vec<Option<String>>> {
    let changed = repo
        .differing_paths(&last.tree, &rev.tree)
        .ok()
        .filter(|paths| paths.len() <= MAX_CHANGES)?;
    let files = repo.tree_files(rev).ok()?;
    let mut holders = last.holders;
    for path in &changed {
        let path = path.to_str().ok()?;
        let content = files.read(path);
        for (value, holder) in values.iter().zip(&mut holders) {
            if content
                .as_ref()
                .is_some_and(|content| path.contains(value) || content.contains_str(value))
            {
                holder.get_or_insert_with(|| path.to_owned());
            } else if holder.as_deref() == Some(path) {
                return None;
            }
        }
    }
    Some(holders)
}

fn search(repo: &Repo, rev: &Rev, values: &[String]) -> Result<Vec<Option<String>>> {
    let options = [
        "--no-color",
        "--no-line-number",
        "--no-column",
        "--fixed-strings",
        "--text",
        "--null",
    ];
    // The values go on stdin, so that they do not show in the list of processes.
    let grep = repo.git().arg("grep").args(options).args([
        "--only-matching",
        "-f",
        "-",
        rev.tree.as_str(),
    ]);
    let found = grep.input(values.join("\n")).accepting(&[0, 1])?;
    let found = found.to_str_lossy();
    let matches = found
        .lines()
        .filter_map(|line| line.split_once(':')?.1.split_once('\0'));
    let paths = repo.paths(rev)?;
    let texts = matches.chain(paths.iter().map(|path| (path.as_str(), path.as_str())));
    let holder = |value: &String| {
        texts
            .clone()
            .find(|(_, text)| text.contains(value))
            .map(|(path, _)| path.to_owned())
    };
    Ok(values.iter().map(holder).collect())
}
