//! Read access to a repository's files, for code that may not use git or the file system itself.

/// The files of a commit. Paths are from the top, and `""` is the top.
pub trait Tree {
    fn read(&self, path: &str) -> Option<Vec<u8>>;

    fn exists(&self, path: &str) -> bool;

    /// Whether `wanted` accepts the whole path of some file at any depth under `dir`.
    fn any_file(&self, dir: &str, wanted: &dyn Fn(&str) -> bool) -> bool;
}
