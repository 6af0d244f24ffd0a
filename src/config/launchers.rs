//! Which steps run through which launcher.

use serde::{Deserialize, Serialize};

use super::{Approvable, CommandUse, ConfigFile};

/// A command that runs git-sdd's worker somewhere else, and forwards its stdin and stdout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launcher {
    pub program: String,
    pub args: Vec<String>,
    /// The path of git-sdd there. `None` is the path that it has here.
    pub worker: Option<String>,
    /// Whether the `copy` files go with each job.
    pub send_copy: bool,
}

/// Without a launcher, a step runs on this machine.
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
            Some(Launcher { program: program.clone(), args: args.to_vec(), worker, send_copy })
        };
        Self { agents: launcher(&file.agent_launcher), checks: launcher(&file.check_launcher) }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Launcher> {
        self.agents.iter().chain(&self.checks)
    }
}

impl ConfigFile {
    /// An empty launcher is among them: it would take steps out of the user's sandbox.
    pub(super) fn launcher_approvables(&self) -> Vec<Approvable> {
        let commands =
            [(&self.launcher, ""), (&self.agent_launcher, "for agents: "), (&self.check_launcher, "for checks: ")];
        let commands = commands.into_iter().filter_map(|(argv, steps)| match argv.as_deref()? {
            [] => Some(format!("{steps}none (run on this machine)")),
            argv => Some(format!("{steps}{}", Approvable::argv(CommandUse::Launcher, argv).text)),
        });
        let worker = self.worker.iter().map(|path| format!("its worker: {path}"));
        let copies = (self.send_copy == Some(true)).then(|| "is sent the `copy` files".to_owned());
        commands.chain(worker).chain(copies).map(|text| Approvable::new(CommandUse::Launcher, text)).collect()
    }
}
