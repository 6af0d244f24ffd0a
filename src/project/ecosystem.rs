//! What each ecosystem's file tells the rest of git-sdd.

use super::detected::Project;
use super::project_dir::ProjectDir;

pub struct Ecosystem {
    /// Finds the ecosystem's projects among `dirs`, which come outermost first. `paths` are those
    /// that the work is about.
    pub detect: fn(dirs: &[ProjectDir], paths: &[String]) -> Vec<Project>,
    /// The extensions of its source files.
    pub sources: &'static str,
    /// The programs that run its tests. A Makefile's target that calls one of them adds nothing.
    pub tools: &'static str,
    /// The names of the files in which a project may name another by its path.
    pub manifests: &'static [&'static str],
    /// How a project depends on others in the repository, if not by their paths.
    pub links: fn(&ProjectDir) -> Links,
    /// Files that an install reads, beyond the manifests and lockfiles that `plan::scope` knows.
    pub extra_inputs: &'static [&'static str],
    /// A manifest that a plan has yet to write is predicted to be like this one. With `None`, it
    /// is taken to be empty.
    pub typical_manifest: Option<TypicalManifest>,
    /// These names apply in every repository, whether or not the ecosystem is detected in it. The
    /// caches of one project go in [`Project::keep`].
    pub caches: CacheTable,
}

impl Ecosystem {
    /// The values of the fields that most ecosystems leave out.
    pub const PLAIN: Self = Self {
        detect: |_, _| Vec::new(),
        sources: "",
        tools: "",
        manifests: &[],
        links: |_| Links::default(),
        extra_inputs: &[],
        typical_manifest: None,
        caches: &[],
    };
}

/// A project depends on another if it needs a name that the other provides. Every project provides
/// the path of its directory.
#[derive(Default)]
pub struct Links {
    pub provides: Vec<String>,
    pub needs: Vec<String>,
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
