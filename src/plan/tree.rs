//! Read access to a repository's files, for code that may not use git or the file system itself.

use crate::distinct::distinct;

/// The files of a commit. Paths are from the top, and `""` is the top.
pub trait Tree {
    fn read(&self, path: &str) -> Option<Vec<u8>>;

    fn exists(&self, path: &str) -> bool;

    /// The names of what is directly in `dir`. A directory's name ends in a slash.
    fn entries(&self, dir: &str) -> Vec<String>;

    /// Whether `wanted` accepts the whole path of some file at any depth under `dir`.
    fn any_file(&self, dir: &str, wanted: &dyn Fn(&str) -> bool) -> bool;
}

/// What [`Tree::entries`] gives for a tree that has the files `paths`.
pub fn entries_among<'a>(paths: impl Iterator<Item = &'a str>, dir: &str) -> Vec<String> {
    let below = paths.filter_map(|path| match dir {
        "" => Some(path),
        _ => path.strip_prefix(dir)?.strip_prefix('/'),
    });
    distinct(below.filter_map(|path| path.split_inclusive('/').next().map(str::to_owned)))
}
