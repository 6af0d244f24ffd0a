//! What each ecosystem's file tells the rest of git-sdd.

use super::detected::Project;
use super::project_dir::ProjectDir;

pub struct Ecosystem {
    /// Finds the ecosystem's projects among `dirs`. `paths` are those that the work is about.
    pub detect: fn(dirs: &[ProjectDir], paths: &[String]) -> Vec<Project>,
    /// Files that list dependencies, beyond the manifests and lockfiles that `plan::scope` knows.
    /// A change to one runs a configured `setup` again. A detected setup ignores this list, and
    /// names its own inputs in [`ProjectDir::setup`].
    pub extra_inputs: &'static [&'static str],
    /// A manifest that a plan has yet to write is predicted to be like this one. With `None`, it
    /// is taken to be empty.
    pub typical_manifest: Option<TypicalManifest>,
    /// These names apply in every repository, whether or not the ecosystem is detected in it. The
    /// caches of one project go in [`Project::keep`].
    pub caches: CacheTable,
}

pub struct TypicalManifest {
    pub name: &'static str,
    pub text: &'static str,
}

/// The names of files and directories that tools generate, by kind. A name may be of several kinds,
/// and `*.x` stands for any name that ends in `.x`.
///
/// A name is one component of a path. [`CacheKind::includes`] is never given more than that, so it
/// never matches an entry such as `vendor/bundle`.
pub type CacheTable = &'static [(CacheKind, &'static [&'static str])];

/// How git-sdd treats a file or a directory that a tool generates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CacheKind {
    /// Tools leave it behind as they run. It is never part of a task's work, even if git does not
    /// ignore it.
    Byproduct,
    /// Tools write it as they run, even inside installed dependencies. It is left out of every
    /// fingerprint.
    Volatile,
    /// Each build rewrites it, so it has no fingerprint. Inside a dependency, the same name is that
    /// dependency's code.
    Rebuilt,
    /// Each build adds to it, so only the files that `setup` put there are fingerprinted.
    BuildOutput,
    /// It holds installed dependencies. If an agent made it, it is deleted before the checks. This
    /// kind does not make a slot keep it.
    Dependencies,
    /// Nobody commits it, so a slot keeps it between tasks, at any depth.
    AlwaysKept,
    /// A slot keeps this directory at its top between tasks, but only if the repository ignores it.
    KeptIfIgnored,
}
