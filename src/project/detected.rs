//! What detection finds out about one project.

use serde::{Deserialize, Serialize};

use crate::id::Digest;

/// One package or workspace. Every path here starts from the top of the repository, and every
/// command runs there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Project {
    pub dir: String,
    /// The path of the file by which the project was detected.
    pub manifest: String,
    pub setup: Option<Setup>,
    /// The command that tests the project, if there is anything to test yet.
    pub check: Option<String>,
    /// Globs for the project's caches, which a slot keeps between tasks.
    pub keep: Vec<String>,
    /// Directories to put first on `PATH`.
    pub bins: Vec<String>,
    /// The project's usual commands to build, test, format and install, which agents may run.
    pub commands: Vec<String>,
}

/// A command that installs dependencies.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setup {
    pub command: String,
    /// A digest of the manifests and lockfiles that the command reads. The command runs again when
    /// this changes.
    pub inputs: Digest,
}
