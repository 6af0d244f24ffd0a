//! Progress in the plans that are JSON.

use jiff::Timestamp;
use serde_json::Value;

use super::splice::Splices;
use super::{Latest, Progress, TaskRecord};
use crate::error::{Error, Result};
use crate::plan::json::{self, Node, Object, Outline};
use crate::plan::{Format, Mark};

pub(super) fn update(path: &str, text: &str, entries: &Latest) -> Result<String> {
    let outline = Outline::of(Node::parse(path, text)?)?.ok_or_else(|| {
        Error::usage(format!("{path} is no longer a plan")).hint("restore it, so that progress can be written to it")
    })?;
    let mut file = File { text, splices: Splices::default() };
    let mut completed = 0;
    for task in &outline.tasks {
        let entry = entries.get(&json::id(task)?);
        match (outline.format, entry) {
            (_, None) => {}
            (Format::Project, Some(entry)) => file.project_task(task, entry),
            (Format::Ralph, Some(entry)) => file.set(task, "passes", entry.status.is_done().into()),
            (_, Some(entry)) => file.taskmaster_task(task, entry.status),
        }
        let was_done = || json::mark(task).is_ok_and(|mark| mark == Mark::Done);
        completed += usize::from(entry.map_or_else(was_done, |entry| entry.status.is_done()));
    }
    let project = outline.root.get("project").and_then(|project| project.object());
    if let Some(project) = project.filter(|it| outline.format == Format::Project && it.has_any(&["completed_tasks"])) {
        file.set(&project, "completed_tasks", completed.into());
    }
    Ok(file.splices.apply(text))
}

struct File<'a> {
    text: &'a str,
    splices: Splices,
}

impl File<'_> {
    fn project_task(&mut self, task: &Object, entry: &TaskRecord) {
        let status = match entry.status {
            Progress::Done | Progress::DoneWithConcerns => "completed",
            Progress::Blocked => "blocked",
            Progress::Skipped => "skipped",
            Progress::Reverted => "pending",
        };
        self.set(task, "status", status.into());
        let time = |time: Timestamp| Value::from(format!("{time:.0}"));
        if let Some(started) = entry.started {
            self.set(task, "started_at", time(started));
        }
        match entry.finished {
            _ if !entry.status.is_done() => self.set(task, "completed_at", Value::Null),
            Some(finished) => self.set(task, "completed_at", time(finished)),
            None => {}
        }
        match entry.blockers.iter().rfind(|blocker| !blocker.resolved) {
            _ if entry.status != Progress::Blocked => self.set(task, "blocked_reason", Value::Null),
            Some(blocker) => self.set(task, "blocked_reason", blocker.text.as_str().into()),
            None => {}
        }
        // The author's own notes stay, before ours.
        let notes = entry.notes.trim();
        match task.get("notes").map(|notes| notes.value()) {
            _ if notes.is_empty() => {}
            None => self.set(task, "notes", notes.into()),
            Some(Value::String(old)) if !old.contains(notes) => {
                self.set(task, "notes", format!("{old}\n\n{notes}").trim_start().into());
            }
            Some(_) => {}
        }
    }

    fn taskmaster_task(&mut self, task: &Object, progress: Progress) {
        let status = match progress {
            Progress::Done | Progress::DoneWithConcerns => "done",
            Progress::Blocked => "blocked",
            Progress::Skipped => "deferred",
            Progress::Reverted => "pending",
        };
        self.set(task, "status", status.into());
        let is_changing: fn(Mark) -> bool = match progress {
            Progress::Done | Progress::DoneWithConcerns => Mark::is_open,
            Progress::Reverted => |mark| mark == Mark::Done,
            Progress::Blocked | Progress::Skipped => return,
        };
        for subtask in task.list("subtasks").iter().filter_map(Node::object) {
            if json::mark(&subtask).is_ok_and(is_changing) {
                self.set(&subtask, "status", status.into());
            }
        }
    }

    /// A new member goes last, laid out like the one before it. None is added to say null.
    fn set(&mut self, object: &Object, key: &str, value: Value) {
        if let Some(old) = object.member(key) {
            if old.value() != value {
                self.splices.replace(old.span(), value.to_string());
            }
        } else if let Some((_, last)) = object.members().last().filter(|_| !value.is_null()) {
            let before = &self.text[..last.span().start];
            let (through_key, colon) = before.rsplit_once('"').unwrap_or_default();
            let ahead = through_key.rsplit_once('"').unwrap_or_default().0;
            let indent = &ahead[ahead.trim_end().len()..];
            self.splices.replace(last.span().end..last.span().end, format!(",{indent}\"{key}\"{colon}{value}"));
        }
    }
}
