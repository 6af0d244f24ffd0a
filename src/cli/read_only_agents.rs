//! What `ask` and `plan` share: the choice of an agent, and approval before it starts.

use super::{refuse_agents, trust};
use crate::agent::Role;
use crate::config::{Choices, FILE_NAME};
use crate::error::Result;
use crate::git::Repo;
use crate::ops::ReadOnlyAgents;
use crate::view::{self, text::clean, words};

#[derive(clap::Args)]
pub(super) struct Flags {
    /// claude, codex, gemini, or a name under [agents]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Its model
    #[arg(long)]
    model: Option<String>,
    /// Approve the commands in the repository's .sdd.toml
    #[arg(short, long)]
    yes: bool,
}

impl Flags {
    /// `role` is the one that the command cannot do without.
    pub fn convene(self, repo: Repo, role: Role) -> Result<ReadOnlyAgents> {
        refuse_agents()?;
        let panel = ReadOnlyAgents::new(repo, &Choices { agent: self.agent, model: self.model, ..Choices::default() })?;
        panel.agent(role)?;
        trust::require(&panel.context.repo, &panel.context.config.from_repository, self.yes)?;
        let mut unseen = panel.context.repo.uncommitted()?;
        unseen.retain(|path| path != FILE_NAME);
        if !unseen.is_empty() {
            let unseen = clean(&words::some(&unseen, 8));
            view::narrate(&format!("Agents read HEAD, and will not see your uncommitted changes to {unseen}"));
        }
        Ok(panel)
    }
}
