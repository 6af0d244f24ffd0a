//! What detection finds out about one project.

use super::setup::Setup;

/// One package or workspace. Every path here starts from the top of the repository, and every
/// command runs there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Project {
    pub dir: String,
    /// The path of the file by which the project was detected. `None` if only its tests show that
    /// there is a project.
    pub manifest: Option<String>,
    /// The extensions of the files that `tests` is about. `None` for a task runner, which may test
    /// anything.
    pub sources: Option<&'static str>,
    /// The commands that install the dependencies.
    pub install: Vec<Setup>,
    /// The commands that make ignored files from the sources, once the dependencies are there.
    pub generate: Vec<Setup>,
    /// The command that brings a committed lockfile up to date with its manifest, if the tests do
    /// not do that themselves.
    pub lock: Option<String>,
    /// The command that tests the project, if there is anything to test yet.
    pub tests: Option<String>,
    /// `tests` calls a runner directly, for want of a script that says how the project tests itself.
    pub lacks_test_script: bool,
    /// The command that stands in for `tests` until there are some.
    pub build: Option<String>,
    /// The lint, type and format checks that the project uses.
    pub lints: Vec<String>,
    /// Globs for the project's caches, which a slot keeps between tasks.
    pub keep: Vec<String>,
    /// Directories to put first on `PATH`.
    pub bins: Vec<String>,
    /// The project's usual commands to build, test, format and install, which agents may run.
    pub commands: Vec<String>,
}

impl Project {
    /// The command that shows whether the project works.
    pub fn check(&self) -> Option<&String> {
        self.tests.as_ref().or(self.build.as_ref())
    }

    pub fn setup(&self) -> impl Iterator<Item = &Setup> {
        self.install.iter().chain(&self.generate)
    }
}
