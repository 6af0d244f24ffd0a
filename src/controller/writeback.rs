//! Collects from a run's state what is written back to the plan and its progress files.

use std::collections::BTreeMap;

use crate::agent::{ReplyBody, ReportStatus};
use crate::error::Result;
use crate::git::Repo;
use crate::id::Digest;
use crate::plan::Tree;
use crate::plan::writeback::{self, Blocker, RecordedStatus, TaskRecord};
use crate::run::{Purpose, RunState, Step, TaskStatus};

/// A digest of each progress file as the user's checkout has it now. A missing file has one too.
pub fn progress_file_digests(repo: &Repo, state: &RunState) -> BTreeMap<String, Digest> {
    let digest = |path: &str| Digest::of(std::fs::read(repo.location().top.join(path)));
    writeback::paths(state.spec.format, &state.source)
        .into_iter()
        .map(|path| (path.clone(), digest(&path)))
        .collect()
}

/// An entry for each task that the run has settled or that is blocked, in the order in which they
/// ended.
pub fn task_records(repo: &Repo, state: &RunState) -> Result<Vec<TaskRecord>> {
    let mut entries = Vec::new();
    for (task, spec) in state.task_specs().iter().enumerate() {
        let checkpoint = state.checkpoint(task);
        let status = match state.task_status(task, false) {
            TaskStatus::Done if checkpoint.is_some() => RecordedStatus::Done,
            TaskStatus::DoneWithConcerns => RecordedStatus::DoneWithConcerns,
            TaskStatus::Blocked if state.is_held(task) => continue,
            TaskStatus::Blocked | TaskStatus::Rejected | TaskStatus::NeedsContext => {
                RecordedStatus::Blocked
            }
            TaskStatus::Skipped if state.tasks[task].is_skipped() => RecordedStatus::Skipped,
            TaskStatus::Reverted => RecordedStatus::Reverted,
            _ => continue,
        };
        let reports: Vec<_> = state
            .steps_of(task)
            .filter(|step| step.implementer().is_some())
            .filter_map(Step::report)
            .collect();
        let context_update = state
            .steps_of(task)
            .rfind(|step| step.purpose == Purpose::UpdateContext)
            .and_then(|step| match &step.reply()?.body {
                ReplyBody::Answer(answer) if answer.found => Some(answer.text.clone()),
                _ => None,
            });
        let blockers = reports
            .iter()
            .filter(|report| report.status == ReportStatus::Blocked)
            .filter_map(|report| {
                Some(Blocker {
                    text: report.blocker.clone()?,
                    required_action: report.required_action.clone(),
                    resolved: status != RecordedStatus::Blocked,
                })
            });
        let mut entry = TaskRecord {
            task: spec.id.clone(),
            hash: spec.hash.clone(),
            title: spec.title.clone(),
            status,
            started: state.steps_of(task).next().map(|step| step.started),
            notes: reports
                .last()
                .map(|report| report.notes.clone())
                .unwrap_or_default(),
            blockers: blockers.collect(),
            ..TaskRecord::default()
        };
        if let Some((commit, checkpoint)) = checkpoint {
            let before = repo.tree_files(&commit.parent)?;
            let after = repo.tree_files(&commit.rev)?;
            for path in repo.changed_paths(&commit.parent, &commit.rev)? {
                match (before.exists(&path), after.exists(&path)) {
                    (false, _) => entry.created.push(path),
                    (_, false) => entry.deleted.push(path),
                    _ => entry.modified.push(path),
                }
            }
            entry.commit = Some(commit.on_branch().0.commit.clone());
            entry.finished = Some(commit.at);
            entry.concerns = checkpoint.concerns.clone();
            entry.context = context_update;
        }
        entries.push(entry);
    }
    entries.sort_by_key(|entry| (entry.finished.is_none(), entry.finished));
    Ok(entries)
}
