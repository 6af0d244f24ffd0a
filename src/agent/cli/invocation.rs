//! What a CLI's `prepare` function is given, and what it fills in.

use std::path::{Path, PathBuf};

use super::ProjectSettings;
use crate::agent::Permissions;

/// The parts of a call that a CLI's command line depends on.
pub struct CliCall<'a> {
    pub model: Option<&'a str>,
    /// What the agent may change. `None` means that it may only read.
    pub access: Option<Permissions>,
    /// The shell commands that the agent may run under [`Permissions::Edit`].
    pub commands: &'a [String],
    pub brief: &'a str,
    pub settings: &'a ProjectSettings,
    /// A directory outside the worktree, for the files that this call needs.
    pub scratch: &'a Path,
}

/// How to start an agent in its worktree.
#[derive(Debug, Default)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Inherited variables to remove from the agent's environment.
    pub unset: Vec<&'static str>,
    /// The path and content of each file to write before the start. All lie directly in the
    /// scratch directory.
    pub files: Vec<(PathBuf, String)>,
    pub stdin: String,
    /// Paths in the worktree at which the CLI may leave an empty file behind. Such a file is not
    /// the agent's work.
    pub placeholders: Vec<String>,
}

impl Invocation {
    pub(in crate::agent) fn args<'a>(&mut self, args: impl IntoIterator<Item = &'a str>) {
        self.argv.extend(args.into_iter().map(String::from));
    }

    pub(in crate::agent) fn var(&mut self, name: &str, value: &str) {
        self.env.push((name.to_owned(), value.to_owned()));
    }

    /// Passes the call's model after `--model`, if the call names one.
    pub(super) fn model(&mut self, call: &CliCall) {
        if let Some(model) = call.model {
            self.args(["--model", model]);
        }
    }

    /// Adds a file to write, and passes its path to the CLI after `flag`.
    pub(super) fn file(&mut self, flag: &str, path: PathBuf, content: String) {
        self.args([flag, &path.to_string_lossy()]);
        self.files.push((path, content));
    }
}
