//! Which steps run through which launcher.

use serde::{Deserialize, Serialize};

use super::ConfigFile;

/// A command that runs git-sdd's worker somewhere else, and forwards its stdin and stdout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launcher {
    pub program: String,
    pub args: Vec<String>,
    /// The path of git-sdd behind the launcher. `None` means the same path as on this machine.
    pub worker: Option<String>,
    /// Whether the `copy` files go with each job.
    pub send_copy: bool,
}

/// The launchers for agent calls and for checks. A step that has no launcher runs on this machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launchers {
    pub agents: Option<Launcher>,
    pub checks: Option<Launcher>,
}

impl Launchers {
    pub(super) fn new(file: &ConfigFile) -> Self {
        let launcher = |own: &Option<Vec<String>>| {
            let (program, args) = own.as_ref().or(file.launcher.as_ref())?.split_first()?;
            let worker = file.worker.clone();
            let send_copy = file.send_copy.unwrap_or(false);
            Some(Launcher {
                program: program.clone(),
                args: args.to_vec(),
                worker,
                send_copy,
            })
        };
        Self {
            agents: launcher(&file.agent_launcher),
            checks: launcher(&file.check_launcher),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Launcher> {
        self.agents.iter().chain(&self.checks)
    }
}
