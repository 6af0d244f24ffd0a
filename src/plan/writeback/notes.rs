//! Updates a project's `PROGRESS-NOTES.md`, a log that only grows, and its `CONTEXT.md`, which
//! describes the tasks that have landed and are not reverted.

use super::progress_file::{ProgressFile, inline, quote};
use super::{RecordedStatus, TaskRecord};

const LANDED: &str = "Landed tasks";
/// `CONTEXT.md` goes into every brief, so a task that changes many files must not fill it.
const MAX_PATHS_IN_CONTEXT: usize = 20;

pub fn update_progress_notes(text: &str, records: &[&TaskRecord]) -> String {
    let mut file = ProgressFile::new(text, "Progress notes");
    let entries = file.entries();
    for record in records {
        let latest = entries
            .iter()
            .rfind(|entry| entry.is_about(record.task.as_str()));
        if !latest.is_some_and(|entry| entry.has_line(&status_line(record))) {
            let blockers = record.blockers.iter().filter(|blocker| !blocker.resolved);
            let mut parts = vec![
                heading(record),
                facts(record, usize::MAX),
                quote("Notes", &record.notes),
            ];
            parts.extend(
                record
                    .concerns
                    .iter()
                    .map(|concern| quote("Concern", concern)),
            );
            parts.extend(blockers.map(|blocker| quote("Blocker", &blocker.text)));
            file.append(&parts);
        }
    }
    file.finish()
}

pub fn update_context(text: &str, records: &[&TaskRecord]) -> String {
    let mut file = ProgressFile::new(text, "Context");
    let entries = file.entries();
    for record in records {
        let existing = entries
            .iter()
            .find(|entry| entry.is_under(LANDED) && entry.is_about(record.task.as_str()));
        // An entry with the current status is left alone, since the user may have edited it.
        if existing.is_some_and(|entry| entry.has_line(&status_line(record))) {
            continue;
        }
        if let Some(stale) = existing {
            file.remove(stale);
        }
        if record.status.is_done() {
            let notes = quote("Notes", &record.notes);
            let context = record.context.as_deref().unwrap_or_default();
            file.add_to_section(
                LANDED,
                &[
                    heading(record),
                    facts(record, MAX_PATHS_IN_CONTEXT),
                    notes,
                    quote("To know", context),
                ],
            );
        }
    }
    file.finish()
}

fn heading(record: &TaskRecord) -> String {
    format!(
        "### [{}] {}",
        inline(record.task.as_str()),
        inline(&record.title)
    )
    .trim_end()
    .to_owned()
}

/// The line with the task's status and commit. An entry that has this line is up to date.
fn status_line(record: &TaskRecord) -> String {
    let status = match record.status {
        RecordedStatus::Done => "completed",
        RecordedStatus::DoneWithConcerns => "completed, with concerns",
        RecordedStatus::Blocked => "blocked",
        RecordedStatus::Skipped => "skipped",
        RecordedStatus::Reverted => "reverted",
    };
    let commit = record
        .commit
        .as_ref()
        .map(|commit| format!(" ({})", commit.short()));
    format!("- **Status:** {status}{}", commit.unwrap_or_default())
}

fn facts(record: &TaskRecord, max_paths: usize) -> String {
    let mut lines = vec![status_line(record)];
    lines.extend(
        record
            .finished
            .map(|time| format!("- **Finished:** {time:.0}")),
    );
    for (label, paths) in [
        ("Created", &record.created),
        ("Modified", &record.modified),
        ("Deleted", &record.deleted),
    ] {
        let mut listed: Vec<_> = paths
            .iter()
            .take(max_paths)
            .map(|path| format!("`{}`", inline(path)))
            .collect();
        if paths.len() > max_paths {
            listed.push(format!("and {} more", paths.len() - max_paths));
        }
        if !paths.is_empty() {
            lines.push(format!("- **{label}:** {}", listed.join(", ")));
        }
    }
    lines.join("\n")
}
