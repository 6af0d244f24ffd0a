//! A command that makes a worktree ready for its checks.

use serde::{Deserialize, Serialize};

use crate::id::Digest;

/// A command that installs dependencies, or generates files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setup {
    pub command: String,
    /// A digest of the files that the command reads. The command runs again when this changes. With
    /// `None` it may read any file, and runs again for every tree.
    pub inputs: Option<Digest>,
    #[serde(default)]
    pub role: SetupRole,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SetupRole {
    /// The project needs it, so a task must not break it.
    #[default]
    Project,
    /// A step of the plan that installs. It may fail, and only the ignored files that it makes are
    /// kept.
    Install,
    /// The same for a step that generates files. They are deleted before it runs again.
    Generate,
}

impl Setup {
    pub fn new(command: String, inputs: Option<Digest>) -> Self {
        Self {
            command,
            inputs,
            role: SetupRole::Project,
        }
    }
}
