//! With several agents installed and none configured, the user at a terminal chooses before approval.

use crate::agent::{Permissions, Program};
use crate::config::Choices;
use crate::controller::{Session, is_installed};
use crate::error::Result;
use crate::plan::Tier;
use crate::view;

pub(super) fn agents(session: Session) -> Result<Session> {
    let config = &session.context.config;
    if config.agent.is_some() || session.state().approved.is_some() || !view::is_interactive() {
        return Ok(session);
    }
    let installed: Vec<_> =
        Program::BUILT_IN.into_iter().filter(|(_, it)| is_installed(session.repo(), it.executable())).collect();
    if installed.len() < 2 {
        return Ok(session);
    }
    let cards = session.state().task_specs();
    let hampered = |program: &Program| {
        cards
            .iter()
            .filter(|card| card.files.iter().any(|path| program.cannot_edit(config.permissions, path).is_some()))
            .count()
    };
    let labels: Vec<_> = (installed.iter())
        .map(|(name, program)| match hampered(program) {
            0 => (*name).to_owned(),
            tasks => format!("{name}, which cannot edit some files of {tasks} of the tasks"),
        })
        .collect();
    let fittest = (0..installed.len()).min_by_key(|at| hampered(&installed[*at].1)).unwrap_or(0);
    let (name, program) =
        &installed[view::choose("Which agent should do the tasks?", &labels, fittest).unwrap_or(fittest)];

    let tiers = [Tier::Mechanical, Tier::Integration, Tier::Architecture];
    let count = |tier: Tier| cards.iter().filter(|card| card.tier == tier).count();
    let by_tier: Vec<_> = (tiers.iter().filter(|tier| count(**tier) > 0))
        .map(|tier| {
            format!("{} {tier} on {}", count(*tier), program.default_model(*tier).unwrap_or("its default model"))
        })
        .collect();
    let mut models: Vec<_> = tiers.iter().filter_map(|tier| program.default_model(*tier)).collect();
    models.dedup();
    let labels: Vec<_> = [format!("by each task's complexity: {}", by_tier.join(", "))]
        .into_iter()
        .chain(models.iter().map(|model| format!("{model} for every task")))
        .collect();
    let chosen =
        (config.model.is_none() && !models.is_empty()).then(|| view::choose("Which model?", &labels, 0)).flatten();
    let model = chosen.and_then(|at| at.checked_sub(1)).map(|at| models[at].to_owned()).or(config.model.clone());

    let modes = ["edit: change its worktree, and run the approved commands", "full: run any command as you, unasked"]
        .map(str::to_owned);
    let is_open = session.state().choices.permissions.is_none() && config.permissions == Permissions::Edit;
    let full = is_open && view::choose("What may it do?", &modes, 0) == Some(1);
    session.with_choices(Choices {
        agent: Some((*name).to_owned()),
        model,
        permissions: full.then_some(Permissions::Full),
        ..Choices::default()
    })
}
