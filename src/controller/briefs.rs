//! Gathers the contents of each brief: the task, its documents, its diffs and its findings.

use super::Session;
use super::documents::cut;
use super::test_evidence::{describe_result, dispute, known_failures, named};
use crate::agent::Role;
use crate::agent::brief::{
    self, Assignment, Document, EarlierReview, EarlierWork, ReviewEvidence, Revision,
};
use crate::distinct::distinct;
use crate::error::Result;
use crate::id::Rev;
use crate::plan::{graph, scope};
use crate::results::TestChange;
use crate::run::Candidate;
use crate::run::job::Work;

/// The limit for a patch that reminds an implementer of earlier work. A reviewer's diff is never
/// cut.
const MAX_REMINDER_BYTES: usize = 100 * 1024;
/// A reviewer's diff that is larger than this names its lockfiles without showing them.
const LOCKFILES_LEFT_OUT_PAST: usize = 200 * 1024;
const MAX_HANDOVER_BYTES: usize = 4 * 1024;
const MAX_DECISION_BYTES: usize = 16 * 1024;
const MAX_TITLE_BYTES: usize = 2 * 1024;
const LANDED_BEFORE: &str = "This task has landed before, perhaps in other words, and the user \
                             wants it done again. Look for its earlier work among the files: the \
                             change is only what that work still needs, which may be nothing.";

impl Session {
    /// The paths whose projects a task works in.
    pub fn task_paths(&self, task: usize) -> Vec<String> {
        // A task that names no path, such as a final verification, is about all of the plan's
        // paths.
        let mut paths = self.plan.tasks[task].project_paths();
        if paths.is_empty() {
            paths = self.plan.project_paths();
        }
        if let Some(work) = self.state().tasks[task].work() {
            paths.extend_from_slice(&work.paths);
        }
        paths.sort();
        paths.dedup();
        paths
    }

    /// What an agent that starts on `base` is told about the task.
    pub fn assignment(&self, task: usize, base: &Rev) -> Result<Assignment> {
        let state = self.state();
        let spec = state.task_spec(task);
        let facts = &state.tasks[task];
        let paths = self.task_paths(task);
        let own = spec
            .checks
            .iter()
            .filter(|check| !facts.exceptions.waived_checks.contains(check))
            .cloned();
        let checks = distinct(own.chain(self.context.project_checks(base, base, &paths)?));
        let commands = spec
            .commands
            .iter()
            .cloned()
            .chain(self.context.project_commands(base, &paths)?);
        let related = graph::named_tasks(&self.plan, task)
            .into_iter()
            .map(|other| state.task_spec(other));
        let scope = spec
            .scope
            .patterns
            .iter()
            .chain(&spec.scope.shared)
            .chain(&facts.exceptions.granted_paths)
            .cloned();
        let mut answers: Vec<_> = facts.guidance.iter().map(ToString::to_string).collect();
        if state.has_landed_before(task) {
            answers.insert(0, LANDED_BEFORE.to_owned());
        }
        let handovers = state.handovers(&self.plan, task).into_iter();
        Ok(Assignment {
            id: spec.id.clone(),
            title: spec.title.clone(),
            text: spec.text.clone(),
            preamble: self.plan.preamble.clone(),
            phase: self.plan.tasks[task].phase.clone(),
            scope: if spec.scope.everything {
                Vec::new()
            } else {
                scope.collect()
            },
            commands: distinct(commands.filter(|command| {
                !checks
                    .iter()
                    .any(|check| check.shell_command() == Some(command))
            })),
            checks: checks.iter().map(ToString::to_string).collect(),
            withheld: spec.withheld.clone(),
            documents: self.documents(task, base)?,
            related: related
                .map(|other| Document {
                    name: format!("Task {}", other.id),
                    text: other.text.clone(),
                })
                .collect(),
            known_failures: known_failures(state, base),
            answers,
            decisions: self.decisions_for(task),
            handovers: within(
                MAX_HANDOVER_BYTES,
                handovers.map(|(from, text)| self.with_its_task(Some(from), &text)),
            ),
        })
    }

    /// The decisions that bind the task, oldest first. If there are too many, the latest stay.
    fn decisions_for(&self, task: usize) -> Vec<String> {
        let state = self.state();
        let private = state.run_notes.iter().filter(|note| note.is_private);
        let public = state.decisions_binding(task).into_iter();
        let public = public.map(|(about, text)| self.with_its_task(about, &text));
        let all: Vec<_> = private.map(ToString::to_string).chain(public).collect();
        let mut kept = within(MAX_DECISION_BYTES, all.into_iter().rev());
        kept.reverse();
        kept
    }

    fn with_its_task(&self, task: Option<usize>, text: &str) -> String {
        match task.map(|task| self.state().task_spec(task)) {
            Some(spec) => format!("Task {} ({}): {text}", spec.id, spec.title),
            None => text.to_owned(),
        }
    }

    /// Why the task is sent again, if it is.
    pub fn revision(&self, task: usize) -> Result<Option<Revision>> {
        let task = &self.state().tasks[task];
        let reminder = |work: &Work, paths: &[String]| -> Result<String> {
            let patch = self.repo().unified_diff(&work.base, &work.rev, paths)?;
            Ok(patch.map_or_else(
                || format!("[too large to show: {}]", paths.join(", ")),
                |patch| cut(&patch, MAX_REMINDER_BYTES),
            ))
        };
        let earlier_work = match (&task.feedback.unmerged, task.work()) {
            (Some(work), _) => EarlierWork::Patch(reminder(work, &work.paths)?),
            (None, Some(work)) if !work.paths.is_empty() => EarlierWork::InWorktree,
            _ => EarlierWork::None,
        };
        let restored_patch = task
            .feedback
            .restored
            .as_ref()
            .map(|(work, paths)| reminder(work, paths))
            .transpose()?;
        let revision = Revision {
            findings: task.feedback.findings.clone(),
            earlier_work,
            restored_patch,
            last_report: task.feedback.last_report.clone(),
            is_unfinished: task.feedback.is_unfinished,
            has_new_note: task.has_unread_note
                && task.work().is_some_and(|it| !it.paths.is_empty()),
        };
        Ok((revision != Revision::default()).then_some(revision))
    }

    /// The whole diff; `None` if it is too large for any agent.
    pub(super) fn whole_diff(
        &self,
        from: &Rev,
        to: &Rev,
        paths: &[String],
    ) -> Result<Option<String>> {
        let diff = self.repo().unified_diff(from, to, paths)?;
        let (lockfiles, rest): (Vec<_>, Vec<_>) = paths
            .iter()
            .cloned()
            .partition(|path| scope::is_lockfile(path));
        if lockfiles.is_empty()
            || diff
                .as_ref()
                .is_some_and(|diff| diff.len() <= LOCKFILES_LEFT_OUT_PAST)
        {
            return Ok(diff);
        }
        let notice = format!(
            "# Also changed, and left out here for their size; read them in the worktree: {}\n",
            lockfiles.join(", ")
        );
        Ok(self
            .repo()
            .unified_diff(from, to, &rest)?
            .map(|diff| notice + &diff))
    }

    pub(super) fn review_brief(
        &self,
        task: usize,
        work: &Work,
        role: Role,
    ) -> Result<Option<String>> {
        let state = self.state();
        let facts = &state.tasks[task];
        let Some(diff) = self.whole_diff(&work.base, &work.rev, &work.paths)? else {
            return Ok(None);
        };
        let results = facts
            .check_results()
            .iter()
            .map(|result| describe_result(state, work, result));
        let waived = facts
            .exceptions
            .waived_checks
            .iter()
            .map(|check| format!("`{check}` was waived by the user"));
        let earlier = match &facts.feedback.reviewed {
            Some((reviewed, findings)) => {
                let paths = distinct(reviewed.paths.iter().chain(&work.paths).cloned());
                let findings = findings
                    .get(&role)
                    .into_iter()
                    .flatten()
                    .map(ToString::to_string)
                    .collect();
                self.whole_diff(&reviewed.rev, &work.rev, &paths)?
                    .map(|diff_since| EarlierReview {
                        findings,
                        diff_since,
                    })
            }
            None => None,
        };
        let has_extra = facts
            .candidate()
            .is_some_and(|candidate| !candidate.scope.extra().is_empty());
        let changes = facts
            .candidate()
            .map(Candidate::test_changes)
            .unwrap_or_default();
        let evidence = ReviewEvidence {
            diff,
            checks: results
                .chain(waived)
                .chain(state.false_claims(task))
                .collect(),
            lost: named(changes.get(TestChange::Lost)),
            changed: named(changes.get(TestChange::Changed)),
            disputed: facts
                .check_results()
                .iter()
                .filter_map(|result| dispute(state, facts, result))
                .collect(),
            claims: facts.report().cloned(),
            requests: if has_extra {
                facts.exceptions.requested_paths.clone()
            } else {
                Vec::new()
            },
            earlier,
            tasks_to_come: within(
                MAX_TITLE_BYTES,
                (state.tasks_to_come(task)).map(|it| format!("Task {}: {}", it.id, it.title)),
            ),
        };
        Ok(Some(brief::reviewer(
            role,
            &self.assignment(task, &work.base)?,
            &evidence,
        )))
    }

    pub(super) fn final_brief(&self) -> Result<Option<String>> {
        let state = self.state();
        let mut text = self.plan.preamble.clone();
        for (task, spec) in state.task_specs().iter().enumerate() {
            text += &match state.is_done(task) {
                true => format!("\n\n{}", spec.text),
                false => format!("\n\n(Task {} was left out by the user.)", spec.id),
            };
        }
        for (task, decision) in state.all_decisions() {
            let decision = self.with_its_task(task, &decision);
            text += &format!("\n\n(The user has decided since: {decision})");
        }
        let diff = self.whole_diff(
            &state.base,
            &state.tip,
            &self.repo().changed_paths(&state.base, &state.tip)?,
        )?;
        Ok(diff.map(|diff| brief::final_review(&text, &diff, &known_failures(state, &state.tip))))
    }
}

/// The first of `items` that fit into `bytes`. No item takes more than half, so that one long item
/// does not crowd out the others. A last item says if any were left out.
fn within(bytes: usize, items: impl Iterator<Item = String>) -> Vec<String> {
    let mut room = bytes;
    let mut kept = Vec::new();
    for item in items.map(|item| cut(&item, bytes / 2)) {
        let Some(left) = room.checked_sub(item.len()) else {
            kept.push("(There are more, for which this brief has no room.)".to_owned());
            break;
        };
        room = left;
        kept.push(item);
    }
    kept
}
