//! Renders what a run would do, for `run --dry-run` and for the approval prompt. The user approves
//! what is shown here, so no command that may run is left out or shortened.

use super::text::{Text, bold, dim, warn};
use super::text_builder::{TextBuilder, screen};
use super::words::{self, count, list, sentence, status_style};
use super::{plan_parts, spec_changes, steps, task_spec};
use crate::agent::{Permissions, Program, Role};
use crate::config::{Agent, Approvable, CommandUse, Config, Team};
use crate::controller::Session;
use crate::plan::{Check, Parallel, Plan, Tier, WithheldReason};
use crate::run::{REVIEWERS, RunState, TaskSpec, name_tasks};

/// The share of a task's time that implementing is assumed to take, used to estimate the gain of
/// `--lookahead`.
const IMPLEMENTING: f64 = 2.0 / 3.0;

/// With more tasks than this, the start of the overview has scrolled away by its end.
const TASKS_ON_A_SCREEN: usize = 6;

struct Overview<'a> {
    state: &'a RunState,
    plan: &'a Plan,
    config: &'a Config,
    /// `None` in a dry run without an agent.
    team: Option<&'a Team>,
    warnings: &'a [String],
}

pub fn overview(session: &Session, warnings: &[String]) -> String {
    let overview = Overview {
        state: session.state(),
        plan: &session.plan,
        config: &session.context.config,
        team: session.team.as_ref().ok(),
        warnings: &[warnings, &session.task_notices()].concat(),
    };
    screen(|out| overview.add(out))
}

/// Lists commands that need approval outside a run, grouped by what they are used for.
pub fn approvables(approvables: &[&Approvable]) -> String {
    screen(|out| add_approvables(out, approvables.to_vec()))
}

fn add_approvables(out: &mut TextBuilder, mut approvables: Vec<&Approvable>) {
    approvables.sort_by_key(|approvable| approvable.usage);
    for same_use in approvables.chunk_by(|a, b| a.usage == b.usage) {
        let usage = same_use[0].usage;
        let commands = same_use.iter().map(|approvable| &approvable.text);
        match usage {
            CommandUse::Allowed => out.commands(&usage.to_string(), side_by_side(commands)),
            _ => out.commands(&usage.to_string(), commands),
        }
    }
}

/// Puts short commands on one line, each of them whole.
fn side_by_side<'a>(commands: impl Iterator<Item = &'a String>) -> Vec<Text> {
    const WIDTH: usize = 64;
    let mut lines: Vec<Text> = Vec::new();
    for command in commands {
        match lines.pop_if(|line| line.width() + command.len() <= WIDTH && !command.contains('\n'))
        {
            Some(line) => lines.push(line + dim(" · ") + command.as_str()),
            None => lines.push(command.into()),
        }
    }
    lines
}

impl Overview<'_> {
    /// What is unusual comes first. The changes since an approval come last, next to the prompt, since
    /// they are all that is new.
    fn add(&self, out: &mut TextBuilder) {
        let state = self.state;
        let cautions = self.cautions();
        out.heading(words::run_title(state));
        out.section("Take note", warn("  ! "), &cautions);
        out.gap();
        for task in 0..state.tasks.len() {
            self.add_task(out, task);
        }
        plan_parts::add(out, self.plan);
        out.heading("The run");
        out.field(
            "plan",
            [format!(
                "{}: {} to do",
                state.plan,
                count(self.to_do().count(), "task")
            )],
        );
        out.field(
            "branch",
            [format!(
                "{}, a commit for each task; your checkout stays as it is",
                state.name.branch()
            )],
        );
        out.field("order", self.order());
        self.add_agents(out);
        add_approvables(out, Vec::from_iter(&state.spec.commands));
        out.field("by hand", &state.spec.manual);
        if !cautions.is_empty() && state.tasks.len() > TASKS_ON_A_SCREEN {
            out.gap();
            out.item(
                warn("! "),
                format!(
                    "Take note of {} above the tasks.",
                    count(cautions.len(), "thing")
                ),
            );
        }
        if let Some(approved) = state.approved.as_ref().filter(|_| !state.is_approved()) {
            out.heading("Changed since you approved it");
            spec_changes::add(out, approved, &state.spec);
        }
    }

    fn to_do(&self) -> impl Iterator<Item = &TaskSpec> {
        self.state
            .unsettled()
            .map(|task| self.state.task_spec(task))
    }

    fn add_task(&self, out: &mut TextBuilder, task: usize) {
        let state = self.state;
        let spec = state.task_spec(task);
        if state.is_settled(task) {
            let status = status_style(state.task_status(task, false)).name;
            return out.line(dim(format!("Task {}: {} ({status})", spec.id, spec.title)));
        }
        out.line(task_spec::title(spec) + dim(format!(" ({})", spec.tier.name())));
        let blocker = spec.blocker.as_deref().unwrap_or("the plan marks it so");
        out.field("blocked", state.is_held(task).then(|| warn(blocker)));
        let again =
            "it has landed before, and runs again on top of that; `Status: DONE` would leave it";
        out.field("again", state.has_landed_before(task).then(|| warn(again)));
        out.field("scope", [task_spec::scope(spec)]);
        out.commands("checks", spec.checks.iter().map(Check::to_string));
        out.field(
            "checks",
            (spec.checks.is_empty() && self.is_unverified(spec)).then(|| warn("none")),
        );
        out.commands("setup", &spec.setup);
        let others = (spec.commands.iter())
            .filter(|it| !spec.setup.contains(it))
            .filter(|it| !spec.checks.iter().any(|c| c.shell_command() == Some(it)));
        out.commands("may run", side_by_side(others));
        // Every task is committed, which the line on the branch says once.
        let withheld = spec
            .withheld
            .iter()
            .filter(|it| it.reason != WithheldReason::Commit);
        out.commands(
            "not run",
            withheld.map(|it| Text::from(&it.command) + dim(format!("  # {}", it.reason.label()))),
        );
        out.field("by hand", &spec.manual);
        let needs = spec.needs.iter();
        if self.starts_tasks_early() {
            out.field(
                "after",
                needs.map(|need| Text::from(need.task.as_str()) + dim(format!(" ({})", need.why))),
            );
        } else if !spec.needs.is_empty()
            && !steps::dependencies(state, task).eq(task.checked_sub(1))
        {
            out.field("after", [list(needs.map(|need| &need.task))]);
        }
        out.field(
            "group",
            spec.group
                .as_ref()
                .filter(|_| self.config.parallel != Parallel::Off),
        );
    }

    /// Whether tasks may start earlier than the plan itself allows.
    fn starts_tasks_early(&self) -> bool {
        self.config.lookahead || self.config.parallel == Parallel::Infer
    }

    fn is_unverified(&self, spec: &TaskSpec) -> bool {
        spec.checks
            .iter()
            .all(|check| matches!(check, Check::ManualVerify { .. }))
            && !self
                .state
                .spec
                .commands
                .iter()
                .any(|command| command.usage == CommandUse::Check)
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
        if self.starts_tasks_early() && span < tasks {
            let share = if self.config.lookahead {
                " and implementing is two thirds of each"
            } else {
                ""
            };
            lines.push(format!(
                "up to {:.1}x as fast as one at a time, if tasks take equally long{share}",
                tasks / span
            ));
        }
        lines
    }

    /// The length of the longest chain of dependent tasks that are still to do, where each task
    /// takes one unit of time.
    fn longest_chain(&self) -> f64 {
        let state = self.state;
        let delay = if self.config.lookahead {
            IMPLEMENTING
        } else {
            1.0
        };
        // For each task, the time at which the tasks that depend on it can start.
        let mut unblocks_at = vec![0.0; state.tasks.len()];
        let mut longest = 0.0_f64;
        for task in state.in_order() {
            let needs = steps::dependencies(state, task);
            unblocks_at[task] = needs.map(|need| unblocks_at[need]).fold(0.0, f64::max);
            if !state.is_settled(task) {
                longest = longest.max(unblocks_at[task] + 1.0);
                unblocks_at[task] += delay;
            }
        }
        longest
    }

    fn add_agents(&self, out: &mut TextBuilder) {
        let Some(team) = self.team else { return };
        let with_models = |role: Role, agent: &Agent| {
            let lowest = if role.reviews() {
                Tier::Integration
            } else {
                Tier::Mechanical
            };
            let mut tiers: Vec<_> = self.to_do().map(|spec| spec.tier.max(lowest)).collect();
            tiers.sort_unstable();
            let mut models: Vec<_> = tiers
                .into_iter()
                .filter_map(|tier| agent.model(role, tier))
                .collect();
            models.dedup();
            if models.is_empty() {
                agent.name.clone()
            } else {
                format!("{} ({})", agent.name, list(models))
            }
        };
        match team.agent(Role::Implementer) {
            None => out.field("writer", ["literal, which uses no model"]),
            Some(agent) => {
                out.field("writer", [with_models(Role::Implementer, agent)]);
                out.field("mode", [self.mode(agent)]);
            }
        }
        let mut reviewers: Vec<_> = REVIEWERS
            .iter()
            .filter_map(|role| Some(with_models(*role, team.agent(*role)?)))
            .collect();
        reviewers.dedup();
        let none = || warn("none: no model reviews the work");
        out.field(
            "reviewer",
            [if reviewers.is_empty() {
                none()
            } else {
                list(reviewers).into()
            }],
        );
    }

    fn mode(&self, agent: &Agent) -> Text {
        match (&agent.program, self.config.permissions) {
            (Program::Custom(_), _) => {
                "a command of your own: git-sdd does not limit what it runs".into()
            }
            (Program::BuiltIn(cli), Permissions::Edit) if cli.sandboxes_commands => {
                bold("edit") + ": it edits its worktree, and runs any command in its sandbox"
            }
            (_, Permissions::Edit) => {
                bold("edit") + ": it edits its worktree, and may run the commands listed here"
            }
            (_, Permissions::Full) => warn("full") + ": it may run any command as you, unasked",
        }
    }

    fn cautions(&self) -> Vec<String> {
        let mut cautions = [&self.state.spec.notices, self.warnings].concat();
        let unverified: Vec<_> = self
            .to_do()
            .filter(|spec| self.is_unverified(spec))
            .map(|spec| &spec.id)
            .collect();
        if !unverified.is_empty() {
            cautions.push(format!(
                "Nothing checks {}, which will land unverified. Set `check` in .sdd.toml, or add \
                 {}.",
                name_tasks(unverified),
                if self.state.requests.is_empty() {
                    "a `Run:` step"
                } else {
                    "--check"
                }
            ));
        }
        for spec in self.to_do() {
            for step in spec.withheld.iter().filter(|step| step.is_check) {
                let reason = step.reason.label();
                cautions.push(format!(
                    "A check of task {} makes {reason}, so it will not run, and the checkpoint \
                     will say so. `--permit {}` runs it, but only until the task has landed.",
                    spec.id,
                    reason.trim_start_matches("a ")
                ));
            }
        }
        if let Some(agent) = self.team.and_then(|team| team.agent(Role::Implementer)) {
            for spec in self.to_do() {
                let uneditable = spec
                    .files
                    .iter()
                    .filter_map(|path| agent.program.cannot_edit(self.config.permissions, path));
                cautions
                    .extend(uneditable.map(|why| sentence(&format!("task {}: {why}", spec.id))));
            }
        }
        cautions
    }
}
