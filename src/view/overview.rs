//! What a run would do, for `--dry-run` and for approval. Nothing that may run is left out or cut short.

use super::text::{Text, bold, dim, warn};
use super::text_builder::TextBuilder;
use super::words::{self, count, list, look, sentence};
use super::{card, changes};
use crate::agent::{Permissions, Program, Role};
use crate::config::{Agent, Approvable, CommandUse, Config, Team};
use crate::plan::Tier;
use crate::plan::{Check, Parallel};
use crate::run::{REVIEWERS, RunState, TaskSpec};

/// The part of a task's time that its implementer is taken to need, for the expected gain.
const IMPLEMENTING: f64 = 2.0 / 3.0;

pub struct Overview<'a> {
    pub state: &'a RunState,
    pub config: &'a Config,
    /// `None` in a dry run without an agent.
    pub team: Option<&'a Team>,
    pub warnings: &'a [String],
}

pub fn overview(overview: &Overview) -> String {
    overview.sheet().fitted()
}

/// Commands that need approval outside a run, each with what it is for.
pub fn approvables(approvables: &[&Approvable]) -> String {
    let mut sheet = TextBuilder::default();
    add_approvables(&mut sheet, approvables.iter().copied());
    sheet.fitted()
}

fn add_approvables<'a>(sheet: &mut TextBuilder, approvables: impl Iterator<Item = &'a Approvable>) {
    let mut approvables: Vec<_> = approvables.collect();
    approvables.sort_by_key(|approvable| approvable.usage);
    for alike in approvables.chunk_by(|a, b| a.usage == b.usage) {
        sheet.commands(&alike[0].usage.to_string(), alike.iter().map(|approvable| &approvable.text));
    }
}

impl Overview<'_> {
    /// What needs a decision comes last, where it is still on the screen after a hundred tasks.
    fn sheet(&self) -> TextBuilder {
        let state = self.state;
        let mut sheet = TextBuilder::default();
        sheet.heading(if state.spec.title.is_empty() { state.name.as_str() } else { &state.spec.title });
        (0..state.tasks.len()).for_each(|task| self.task(&mut sheet, task));
        sheet.heading("The run");
        sheet.field("plan", [format!("{}: {} to do", state.plan, count(self.to_do().count(), "task"))]);
        sheet.field(
            "branch",
            [format!("{}, a commit for each task; your checkout stays as it is", state.name.branch())],
        );
        sheet.field("order", self.order());
        self.agents(&mut sheet);
        add_approvables(&mut sheet, state.spec.commands.iter());
        sheet.field("by hand", &state.spec.manual);
        let cautions = self.cautions();
        if !cautions.is_empty() {
            sheet.heading("Take note");
            cautions.iter().for_each(|caution| sheet.item(warn("  ! "), caution));
        }
        if let Some(approved) = state.approved.as_ref().filter(|_| !state.is_approved()) {
            sheet.heading("Changed since you approved it");
            changes::add(&mut sheet, approved, &state.spec);
        }
        sheet
    }

    fn to_do(&self) -> impl Iterator<Item = &TaskSpec> {
        (0..self.state.tasks.len()).filter(|task| !self.state.is_settled(*task)).map(|task| self.state.task_spec(task))
    }

    fn task(&self, sheet: &mut TextBuilder, task: usize) {
        let state = self.state;
        let card = self.state.task_spec(task);
        if task == 0 || !state.is_settled(task) || !state.is_settled(task - 1) {
            sheet.gap();
        }
        if state.is_settled(task) {
            let (_, status, _) = look(state.task_status(task, false));
            return sheet.line(dim(format!("Task {}: {} ({status})", card.id, card.title)));
        }
        sheet.line(card::title(card));
        let blocker = card.blocker.as_deref().unwrap_or("the plan marks it so");
        sheet.field("blocked", state.is_held(task).then(|| warn(blocker)));
        let again = "it has landed before, and runs again on top of that; `Status: DONE` would leave it";
        sheet.field("again", state.has_landed_before(task).then(|| warn(again)));
        sheet.field("scope", [card::scope(card)]);
        sheet.commands("checks", card.checks.iter().map(Check::to_string));
        if card.checks.is_empty() {
            sheet.field("checks", [if self.is_unverified(card) { warn("none") } else { dim("none of its own") }]);
        }
        sheet.commands("may run", card.commands.iter().filter(|it| !card.checks.iter().any(|c| c.shell() == Some(it))));
        let withheld = card.withheld.iter();
        sheet.commands(
            "withheld",
            withheld.map(|it| Text::from(&it.command) + dim(format!("  # {}", it.reason.label()))),
        );
        sheet.field("by hand", &card.manual);
        if self.is_ambitious() {
            let needs = card.needs.iter();
            sheet.field("after", needs.map(|need| Text::from(need.task.as_str()) + dim(format!(" ({})", need.why))));
        } else {
            sheet.field("after", (!card.needs.is_empty()).then(|| list(card.needs.iter().map(|need| &need.task))));
        }
        sheet.field("group", card.group.as_ref().filter(|_| self.config.parallel != Parallel::Off));
        sheet.field("tier", [card::tier(card)]);
    }

    fn is_ambitious(&self) -> bool {
        self.config.lookahead || self.config.parallel == Parallel::Infer
    }

    fn is_unverified(&self, card: &TaskSpec) -> bool {
        card.checks.iter().all(|check| matches!(check, Check::ManualVerify { .. }))
            && !self.state.spec.commands.iter().any(|command| command.usage == CommandUse::Check)
    }

    fn order(&self) -> Vec<String> {
        if self.config.is_stepwise(self.state.spec.format) {
            return vec!["one task at a time, and you confirm each".to_owned()];
        }
        let tasks = self.to_do().count() as f64;
        let span = self.longest_chain().max(tasks / self.config.jobs as f64);
        let mut lines = vec![match self.config.jobs {
            jobs if span < tasks => format!("up to {jobs} tasks at a time"),
            _ => "one task at a time".to_owned(),
        }];
        if self.is_ambitious() && span < tasks {
            let share = if self.config.lookahead { " and implementing is two thirds of each" } else { "" };
            lines.push(format!(
                "up to {:.1}x as fast as one at a time, if tasks take equally long{share}",
                tasks / span
            ));
        }
        lines
    }

    /// In units of one task's time.
    fn longest_chain(&self) -> f64 {
        let state = self.state;
        let lead = if self.config.lookahead { IMPLEMENTING } else { 1.0 };
        let mut frees = vec![0.0; state.tasks.len()];
        let mut longest = 0.0_f64;
        for task in state.in_order() {
            let needs = state.task_spec(task).needs.iter().filter_map(|need| state.index_of(&need.task));
            frees[task] = needs.map(|need| frees[need]).fold(0.0, f64::max);
            if !state.is_settled(task) {
                longest = longest.max(frees[task] + 1.0);
                frees[task] += lead;
            }
        }
        longest
    }

    fn agents(&self, sheet: &mut TextBuilder) {
        let Some(team) = self.team else { return };
        let serves = |role: Role, agent: &Agent| {
            let lowest = if role.reviews() { Tier::Integration } else { Tier::Mechanical };
            let mut tiers: Vec<_> = self.to_do().map(|card| card.tier.max(lowest)).collect();
            tiers.sort_unstable();
            let mut models: Vec<_> = tiers.into_iter().filter_map(|tier| agent.model(role, tier)).collect();
            models.dedup();
            if models.is_empty() { agent.name.clone() } else { format!("{} ({})", agent.name, list(models)) }
        };
        match team.agent(Role::Implementer) {
            None => sheet.field("writer", ["literal, which uses no model"]),
            Some(agent) => {
                sheet.field("writer", [serves(Role::Implementer, agent)]);
                sheet.field("mode", [self.mode(agent)]);
            }
        }
        let mut reviewers: Vec<_> =
            REVIEWERS.iter().filter_map(|role| Some(serves(*role, team.agent(*role)?))).collect();
        reviewers.dedup();
        let none = || warn("none: no model reviews the work");
        sheet.field("reviewer", [if reviewers.is_empty() { none() } else { list(reviewers).into() }]);
    }

    fn mode(&self, agent: &Agent) -> Text {
        match (&agent.program, self.config.permissions) {
            (Program::Custom(_), _) => "a command of your own: git-sdd does not limit what it runs".into(),
            (crate::agent::Program::Codex, Permissions::Edit) => {
                bold("edit") + ": it edits its worktree, and runs any command in its sandbox"
            }
            (_, Permissions::Edit) => bold("edit") + ": it edits its worktree, and may run the commands listed here",
            (_, Permissions::Full) => warn("full") + ": it may run any command as you, unasked",
        }
    }

    fn cautions(&self) -> Vec<String> {
        let mut cautions: Vec<_> = self.state.spec.notices.iter().chain(self.warnings).cloned().collect();
        let unverified: Vec<_> = self.to_do().filter(|card| self.is_unverified(card)).map(|card| &card.id).collect();
        if !unverified.is_empty() {
            cautions.push(format!(
                "Nothing checks {}, which will land unverified. Set `check` in .sdd.toml, or add {}.",
                words::tasks(&unverified),
                if self.state.requests.is_empty() { "a `Run:` step" } else { "--check" }
            ));
        }
        for card in self.to_do() {
            cautions.extend(card.withheld.iter().filter(|step| step.is_check).map(|step| {
                let reason = step.reason.label();
                format!(
                    "A check of task {} makes {reason}, so it will not run, and the checkpoint will say so. \
                     `--permit {}` runs it, but only until the task has landed.",
                    card.id,
                    reason.trim_start_matches("a ")
                )
            }));
        }
        if let Some(agent) = self.team.and_then(|team| team.agent(Role::Implementer)) {
            for card in self.to_do() {
                let barred =
                    card.files.iter().filter_map(|path| agent.program.cannot_edit(self.config.permissions, path));
                cautions.extend(barred.map(|why| sentence(&format!("task {}: {why}", card.id))));
            }
        }
        cautions
    }
}
