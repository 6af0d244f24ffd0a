//! Writes progress into a plan that is JSON: statuses, times and notes.

use jiff::Timestamp;
use serde_json::Value;

use super::record::{LatestRecords, RecordedStatus, TaskRecord};
use super::splice::Splices;
use crate::error::{Error, Result};
use crate::plan::formats::json::{self, JsonOutline, Node, Object};
use crate::plan::{Format, Mark, Source, formats};

pub fn update(source: &Source, text: &str, records: &LatestRecords) -> Result<String> {
    let path = &source.path;
    let outline =
        JsonOutline::of(Node::parse(path, text)?, source.tag.as_deref())?.ok_or_else(|| {
            Error::usage(format!("{path} is no longer a plan"))
                .hint("restore it, so that progress can be written to it")
        })?;
    let mut editor = JsonEditor {
        text,
        splices: Splices::default(),
    };
    let mut completed = 0;
    let ids = outline
        .tasks
        .iter()
        .map(json::task::id)
        .collect::<Result<_>>()?;
    for (task, id) in outline.tasks.iter().zip(formats::make_unique(ids)) {
        let record = records.get(&id);
        match (outline.format, record) {
            (_, None) => {}
            (Format::Project, Some(record)) => editor.update_project_task(task, record),
            (Format::Ralph, Some(record)) => editor.set(task, "passes", record.status.is_done()),
            (_, Some(record)) => editor.update_taskmaster_task(task, record.status),
        }
        let was_done = || json::task::mark(task).is_ok_and(|mark| mark == Mark::Done);
        completed += usize::from(record.map_or_else(was_done, |record| record.status.is_done()));
    }
    if outline.format == Format::Project
        && let Some(project) = outline.root.child("project")
        && project.has_any(&["completed_tasks"])
    {
        editor.set(&project, "completed_tasks", completed);
    }
    Ok(editor.splices.apply(text))
}

struct JsonEditor<'a> {
    text: &'a str,
    splices: Splices,
}

impl JsonEditor<'_> {
    fn update_project_task(&mut self, task: &Object, record: &TaskRecord) {
        let status = match record.status {
            RecordedStatus::Done | RecordedStatus::DoneWithConcerns => "completed",
            RecordedStatus::Blocked => "blocked",
            RecordedStatus::Skipped => "skipped",
            RecordedStatus::Reverted => "pending",
        };
        self.set(task, "status", status);
        let time = |time: Timestamp| format!("{time:.0}");
        if let Some(started) = record.started {
            self.set(task, "started_at", time(started));
        }
        match record.finished {
            _ if !record.status.is_done() => self.set(task, "completed_at", Value::Null),
            Some(finished) => self.set(task, "completed_at", time(finished)),
            None => {}
        }
        match record.blockers.iter().rfind(|blocker| !blocker.resolved) {
            _ if record.status != RecordedStatus::Blocked => {
                self.set(task, "blocked_reason", Value::Null)
            }
            Some(blocker) => self.set(task, "blocked_reason", blocker.text.as_str()),
            None => {}
        }
        // The author's own notes are kept, and the run's notes are added after them.
        let notes = record.notes.trim();
        match task.get("notes").map(|notes| notes.value()) {
            _ if notes.is_empty() => {}
            None => self.set(task, "notes", notes),
            Some(Value::String(old)) if !old.contains(notes) => {
                self.set(task, "notes", format!("{old}\n\n{notes}").trim_start());
            }
            Some(_) => {}
        }
    }

    fn update_taskmaster_task(&mut self, task: &Object, progress: RecordedStatus) {
        let status = match progress {
            RecordedStatus::Done | RecordedStatus::DoneWithConcerns => "done",
            RecordedStatus::Blocked => "blocked",
            RecordedStatus::Skipped => "deferred",
            RecordedStatus::Reverted => "pending",
        };
        self.set(task, "status", status);
        let needs_update: fn(Mark) -> bool = match progress {
            RecordedStatus::Done | RecordedStatus::DoneWithConcerns => Mark::is_open,
            RecordedStatus::Reverted => |mark| mark == Mark::Done,
            RecordedStatus::Blocked | RecordedStatus::Skipped => return,
        };
        for subtask in task.list("subtasks").iter().filter_map(Node::object) {
            if json::task::mark(&subtask).is_ok_and(needs_update) {
                self.set(&subtask, "status", status);
            }
        }
    }

    /// Sets a member of `object`. A new member goes last, with the indentation and spacing of the
    /// member before it. A missing member is not added only to hold null.
    fn set(&mut self, object: &Object, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if let Some(old) = object.member(key) {
            if old.value() != value {
                self.splices.replace(old.span(), value.to_string());
            }
        } else if let Some((_, last)) = object.members().last().filter(|_| !value.is_null()) {
            let before = &self.text[..last.span().start];
            let (through_key, colon) = before.rsplit_once('"').unwrap_or_default();
            let before_key = through_key.rsplit_once('"').unwrap_or_default().0;
            let indent = &before_key[before_key.trim_end().len()..];
            self.splices.replace(
                last.span().end..last.span().end,
                format!(",{indent}\"{key}\"{colon}{value}"),
            );
        }
    }
}
