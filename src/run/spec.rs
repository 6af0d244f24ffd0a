//! The plan and the configuration together: what a run has been asked to do, and what the user
//! approves.

use serde::{Deserialize, Serialize};

use super::Fingerprint;
use crate::config::{Approvable, Config};
use crate::id::{Digest, TaskId};
use crate::plan::commands::permits::PermittedCommands;
use crate::plan::graph::{self, EdgeReason};
use crate::plan::scope::Scope;
use crate::plan::{Check, Format, Mark, Plan, Tier, WithheldCommand, edits};
use crate::project;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSpec {
    pub format: Format,
    pub title: String,
    /// `None` in a journal of 0.1.0, and for a run whose plan is not at hand.
    pub fingerprint: Option<Fingerprint>,
    /// The Taskmaster tag that the tasks are from, unless it is the default one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    pub preamble: String,
    /// Steps for a person that belong to no task.
    pub manual: Vec<String>,
    /// Where the order differs from what the plan declares.
    pub notices: Vec<String>,
    /// The commands of the run as a whole. Each task lists its own.
    pub commands: Vec<Approvable>,
    /// `None` if 0.1.0 recorded this.
    pub strict_scope: Option<bool>,
    #[serde(rename = "cards")]
    pub tasks: Vec<TaskSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskSpec {
    pub id: TaskId,
    pub title: String,
    pub text: String,
    pub hash: Digest,
    /// The notes in `text` that git-sdd wrote back into the plan from this task's reports.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub our_notes: Vec<String>,
    pub phase: Option<String>,
    /// What a brief says of the task's phase, as Markdown. `None` if 0.1.0 recorded this.
    pub phase_text: Option<String>,
    pub mark: Mark,
    /// The reason that the plan gives for [`Mark::Blocked`].
    pub blocker: Option<String>,
    pub files: Vec<String>,
    pub scope: Scope,
    pub checks: Vec<Check>,
    /// Those of `checks` that are only its author's guess at a command, and that a reviewer may
    /// lift.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub guessed: Vec<Check>,
    pub proof: Option<String>,
    /// The commands that the task's agent may run in addition to the checks.
    pub commands: Vec<String>,
    /// Those of `commands` that install or generate something, and that git-sdd runs again for the
    /// checks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<String>,
    pub withheld: Vec<WithheldCommand>,
    pub manual: Vec<String>,
    /// The checkpoint's message, before the trailers.
    pub message: String,
    /// The tasks that this task directly waits for.
    pub needs: Vec<Dependency>,
    /// The task's position in an order that puts every task after its dependencies.
    pub rank: usize,
    pub group: Option<String>,
    pub tier: Tier,
    pub tier_reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    pub task: TaskId,
    /// The plan names this dependency; any other only keeps the order.
    pub stated: bool,
    pub why: String,
}

impl RunSpec {
    /// `path` is the plan's, from the top of the repository.
    pub fn new(plan: &Plan, path: &str, config: &Config, commands: Vec<Approvable>) -> Self {
        let scopes: Vec<_> = plan
            .tasks
            .iter()
            .map(|task| Scope::new(&task.declared_paths(), &config.allow, path))
            .collect();
        let order = graph::order(plan, &scopes, config.parallel);
        let tasks = (plan
            .tasks
            .iter()
            .zip(scopes)
            .zip(order.dependencies)
            .zip(order.rank))
        .map(|(((task, scope), needs), rank)| {
            let PermittedCommands {
                checks,
                commands,
                withheld,
            } = if plan.typed_tasks.is_empty() {
                PermittedCommands::of(task, &config.permit)
            } else {
                // The user typed these checks.
                PermittedCommands {
                    checks: task.checks.clone(),
                    ..PermittedCommands::default()
                }
            };
            let phase_text = task
                .phase
                .as_ref()
                .filter(|phase| !phase.introduction.trim().is_empty())
                .map(|phase| format!("## {}\n\n{}", phase.title, phase.introduction));
            TaskSpec {
                id: task.id.clone(),
                title: task.title.clone(),
                text: task.text.clone(),
                hash: task.hash.clone(),
                phase: task.phase.as_ref().map(|phase| phase.title.clone()),
                phase_text: Some(phase_text.unwrap_or_default()),
                our_notes: Vec::new(),
                mark: task.mark,
                blocker: task.blocker.clone(),
                files: task.files.clone(),
                scope,
                proof: task.proof.clone().filter(|proof| {
                    checks
                        .iter()
                        .any(|check| check.shell_command() == Some(proof))
                }),
                guessed: checks
                    .iter()
                    .filter(|it| task.guessed.contains(it))
                    .cloned()
                    .collect(),
                checks,
                setup: commands
                    .iter()
                    .filter(|it| project::prepares_checks(it))
                    .cloned()
                    .collect(),
                commands,
                withheld,
                manual: task.manual_steps.clone(),
                message: (task.message.clone().into_iter().chain([task.title.clone()]))
                    .find(|message| !message.trim().is_empty())
                    .unwrap_or_else(|| format!("Task {}", task.id)),
                needs: (needs.iter())
                    .map(|edge| Dependency {
                        task: plan.tasks[edge.on].id.clone(),
                        stated: matches!(edge.reason, EdgeReason::Stated),
                        why: edge.reason.to_string(),
                    })
                    .collect(),
                rank,
                group: task.group.clone(),
                tier: task.tier,
                tier_reason: task.tier_reason.clone(),
            }
        })
        .collect();
        Self {
            format: plan.format,
            title: plan.title.clone(),
            fingerprint: Some(Fingerprint::of(plan)),
            tag: plan.tag.clone(),
            preamble: plan.preamble.clone(),
            manual: plan.manual_steps.clone(),
            notices: order.notices,
            commands,
            strict_scope: Some(config.strict_scope),
            tasks,
        }
    }
}

impl TaskSpec {
    /// Whether the task has the same text as `old`, apart from marks and notes of progress.
    pub fn has_words_of(&self, old: &Self, format: Format) -> bool {
        // The longest go first, since one note may be a part of another.
        let mut our_notes = [&self.our_notes[..], &old.our_notes].concat();
        our_notes.sort_by_key(|note| std::cmp::Reverse(note.len()));
        self.hash == old.hash && edits::is_same_task(format, &old.text, &self.text, &our_notes)
    }

    /// Whether the task's phase has the same text as that of `old`, apart from marks of progress.
    pub fn has_phase_of(&self, old: &Self) -> bool {
        match (&old.phase_text, &self.phase_text) {
            (Some(old), Some(new)) => edits::is_same_section(old, new),
            _ => true,
        }
    }

    /// What the user still has to do for this task once it has landed.
    pub fn left_to_do(&self) -> impl Iterator<Item = &str> {
        self.withheld
            .iter()
            .filter(|step| step.reason.is_left_to_do())
            .map(|step| step.command.as_str())
            .chain(self.manual.iter().map(String::as_str))
    }
}
