//! Lets the user choose the agent, its model and its permissions before a run is approved.

use crate::agent::{BuiltInCli, Permissions};
use crate::config::FlagSettings;
use crate::controller::{Session, is_installed};
use crate::error::Result;
use crate::plan::Tier;
use crate::view;

/// Asks only at a terminal and without `--yes`, when several CLIs are installed, no agent is
/// configured and the run is not yet approved.
pub(super) fn choose_agent(session: Session, yes: bool) -> Result<Session> {
    let config = &session.context.config;
    if yes
        || config.agent.is_some()
        || session.state().approved.is_some()
        || !view::is_interactive()
    {
        return Ok(session);
    }
    let installed: Vec<_> = BuiltInCli::all()
        .filter(|cli| is_installed(session.repo(), cli.name))
        .collect();
    if installed.len() < 2 {
        return Ok(session);
    }
    let tasks = session.state().task_specs();
    let blocked_tasks = |cli: BuiltInCli| {
        let cannot_edit = |path: &String| (cli.cannot_edit)(config.permissions, path).is_some();
        tasks
            .iter()
            .filter(|task| task.files.iter().any(cannot_edit))
            .count()
    };
    let labels: Vec<_> = installed
        .iter()
        .map(|cli| match blocked_tasks(*cli) {
            0 => cli.name.to_owned(),
            count => format!(
                "{}, which cannot edit some files of {count} of the tasks",
                cli.name
            ),
        })
        .collect();
    let best = (0..installed.len())
        .min_by_key(|index| blocked_tasks(installed[*index]))
        .unwrap_or(0);
    let cli =
        installed[view::choose("Which agent should do the tasks?", &labels, best).unwrap_or(best)];

    let tiers = [Tier::Mechanical, Tier::Integration, Tier::Architecture];
    let count = |tier: Tier| tasks.iter().filter(|task| task.tier == tier).count();
    let by_tier: Vec<_> = tiers
        .into_iter()
        .zip(cli.models)
        .filter(|(tier, _)| count(*tier) > 0)
        .map(|(tier, model)| {
            format!(
                "{} {tier} on {}",
                count(tier),
                model.unwrap_or("its default model")
            )
        })
        .collect();
    let mut models: Vec<_> = cli.models.into_iter().flatten().collect();
    models.dedup();
    let mut labels = vec![format!("by each task's complexity: {}", by_tier.join(", "))];
    labels.extend(models.iter().map(|model| format!("{model} for every task")));
    let mut model = config.model.clone();
    // The first option keeps a model for each tier.
    if model.is_none()
        && !models.is_empty()
        && let Some(option @ 1..) = view::choose("Which model?", &labels, 0)
    {
        model = Some(models[option - 1].to_owned());
    }

    let modes = [
        "edit: change its worktree, and run the approved commands",
        "full: run any command as you, unasked",
    ];
    let is_undecided =
        session.state().choices.permissions.is_none() && config.permissions == Permissions::Edit;
    let full = is_undecided && view::choose("What may it do?", &modes, 0) == Some(1);
    session.with_choices(FlagSettings {
        agent: Some(cli.name.to_owned()),
        model,
        permissions: full.then_some(Permissions::Full),
        ..FlagSettings::default()
    })
}
