//! What a task is told of the tasks before it: where they departed from the plan, and what their
//! agents left for it. All other history stays out of a brief.

use super::checkpoint::RED_CONCERN;
use super::{RunState, TaskSpec};
use crate::distinct::distinct;
use crate::plan::Plan;
use crate::plan::graph::TaskIndices;

/// A note for later tasks may open with their ids and a colon. Text that is longer than this before
/// its first colon is no such address.
const MAX_ADDRESS_BYTES: usize = 40;

/// What the agents of one task have said that others may need.
#[derive(Default)]
struct Remarks {
    departures: Vec<String>,
    for_later: Vec<String>,
    minor_findings: Vec<String>,
}

impl RunState {
    /// What the task has to know, each with the task that it comes from. A brief may have no room
    /// for all, so the latest task comes first, and the reviewers' minor findings come last.
    pub fn handovers(&self, plan: &Plan, task: usize) -> Vec<(usize, String)> {
        let spec = self.task_spec(task);
        let indices = TaskIndices::of(plan);
        let named = indices.named_in(&spec.text);
        let is_about_task =
            |text: &String| indices.named_in(text).contains(&task) || names_a_file(text, spec);
        let mut handovers = Vec::new();
        let mut findings = Vec::new();
        for &other in self.by_rank.iter().rev().filter(|other| **other != task) {
            let remarks = self.remarks(other, task);
            let for_task = |text: String| {
                let (address, note) = text.split_once(':').unwrap_or_default();
                let mut to = indices.named_in(address);
                to.retain(|it| *it != other && address.len() <= MAX_ADDRESS_BYTES);
                match to[..] {
                    [] => Some(text),
                    _ => to.contains(&task).then(|| format!("For this task:{note}")),
                }
            };
            let earlier = self.task_spec(other);
            let builds_on = || {
                named.contains(&other)
                    || spec
                        .needs
                        .iter()
                        .any(|it| it.stated && it.task == earlier.id)
                    || spec.scope.overlaps(&earlier.scope)
                    || names_a_file(&spec.text, earlier)
            };
            let departures = remarks.departures.into_iter();
            let texts = (remarks.for_later.into_iter().filter_map(for_task))
                .chain(departures.filter(|it| builds_on() || is_about_task(it)));
            handovers.extend(texts.map(|text| (other, text)));
            let about_task = remarks.minor_findings.into_iter().filter(is_about_task);
            findings.extend(about_task.map(|text| (other, text)));
        }
        handovers.append(&mut findings);
        handovers
    }

    /// The remarks of `other`, if it has landed or its work in the gates comes before `task`.
    fn remarks(&self, other: usize, task: usize) -> Remarks {
        if let Some((_, checkpoint)) = self.checkpoint(other) {
            let concerns = checkpoint.concerns.iter().cloned();
            return Remarks {
                departures: concerns.filter(|it| !it.starts_with(RED_CONCERN)).collect(),
                for_later: checkpoint.for_later.clone(),
                minor_findings: checkpoint.notes.clone(),
            };
        }
        let is_before = self.task_spec(other).rank < self.task_spec(task).rank;
        match self.tasks[other].report() {
            Some(report) if is_before && report.is_done() => Remarks {
                departures: report.concerns.clone(),
                for_later: self.left_for_later(other),
                ..Remarks::default()
            },
            _ => Remarks::default(),
        }
    }

    /// What the implementer and the reviewers of the task's present attempt leave for later tasks.
    pub(super) fn left_for_later(&self, task: usize) -> Vec<String> {
        let task = &self.tasks[task];
        let reviews = task
            .candidate()
            .into_iter()
            .flat_map(|it| it.reviews.verdicts.values());
        let of_reviewers = reviews.flat_map(|(review, _)| &review.for_later);
        let of_implementer = task.report().into_iter().flat_map(|it| &it.for_later);
        distinct(of_implementer.chain(of_reviewers).cloned())
    }

    /// The tasks that are still to be done after this one, or beside it.
    pub fn tasks_to_come(&self, task: usize) -> impl Iterator<Item = &TaskSpec> {
        self.in_order()
            .filter(move |other| *other != task && !self.is_settled(*other))
            .map(|other| self.task_spec(other))
    }
}

fn names_a_file(text: &str, of: &TaskSpec) -> bool {
    of.files.iter().any(|file| text.contains(file.as_str()))
}
