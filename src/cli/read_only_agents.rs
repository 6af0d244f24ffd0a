//! What `ask` and `plan` share: the flags that choose an agent, and the approval that is needed
//! before it starts.

use super::{refuse_agents, trust};
use crate::agent::{Role, cli};
use crate::config::{FILE_NAME, FlagSettings};
use crate::error::Result;
use crate::git::Repo;
use crate::ops::read_only_agents::ReadOnlyAgents;
use crate::view::text::sanitize;
use crate::view::{self, words};

#[derive(clap::Args)]
pub(super) struct ReadOnlyAgentFlags {
    #[arg(long, value_name = "NAME", help = format!("{}, or a name under [agents]", cli::names(", ")))]
    agent: Option<String>,
    /// Its model
    #[arg(long)]
    model: Option<String>,
    /// Approve the commands in the repository's .sdd.toml
    #[arg(short, long)]
    yes: bool,
}

impl ReadOnlyAgentFlags {
    /// Prepares the agents, gets the repository's commands approved, and warns of uncommitted
    /// changes. Fails if no agent can take the `required` role.
    pub fn prepare(self, repo: Repo, required: Role) -> Result<ReadOnlyAgents> {
        refuse_agents()?;
        let agents = ReadOnlyAgents::new(
            repo,
            &FlagSettings {
                agent: self.agent,
                model: self.model,
                ..FlagSettings::default()
            },
        )?;
        agents.agent(required)?;
        trust::require(
            &agents.context.repo,
            &agents.context.config.repository_approvables,
            self.yes,
        )?;
        let mut unseen = agents.context.repo.uncommitted()?;
        unseen.retain(|path| path != FILE_NAME);
        if !unseen.is_empty() {
            let unseen = sanitize(&words::list_some(&unseen, 8));
            view::print_stderr(&format!(
                "Agents read HEAD, and will not see your uncommitted changes to {unseen}"
            ));
        }
        Ok(agents)
    }
}
