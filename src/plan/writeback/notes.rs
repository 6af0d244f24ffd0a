//! A project's `PROGRESS-NOTES.md`, which only grows, and its `CONTEXT.md`, which says what holds now.

use super::ledger::{Ledger, inline, quote};
use super::{Progress, TaskRecord};

const LANDED: &str = "Landed tasks";
/// `CONTEXT.md` goes into every brief, so one sweeping task must not fill it.
const MAX_PATHS_IN_CONTEXT: usize = 20;

pub(super) fn progress(text: &str, entries: &[&TaskRecord]) -> String {
    let mut ledger = Ledger::new(text, "Progress notes");
    let records = ledger.records();
    for entry in entries {
        let latest = records.iter().rfind(|record| record.is_about(entry.task.as_str()));
        if !latest.is_some_and(|record| record.has_line(&status(entry))) {
            let blockers = entry.blockers.iter().filter(|blocker| !blocker.resolved);
            let mut parts = vec![heading(entry), facts(entry, usize::MAX), quote("Notes", &entry.notes)];
            parts.extend(entry.concerns.iter().map(|concern| quote("Concern", concern)));
            parts.extend(blockers.map(|blocker| quote("Blocker", &blocker.text)));
            ledger.append(&parts);
        }
    }
    ledger.finish()
}

pub(super) fn context(text: &str, entries: &[&TaskRecord]) -> String {
    let mut ledger = Ledger::new(text, "Context");
    let records = ledger.records();
    for entry in entries {
        let ours = records.iter().find(|record| record.is_under(LANDED) && record.is_about(entry.task.as_str()));
        // A record that is current may since have been edited by hand.
        if ours.is_some_and(|record| record.has_line(&status(entry))) {
            continue;
        }
        if let Some(stale) = ours {
            ledger.remove(stale);
        }
        if entry.status.is_done() {
            let notes = quote("Notes", &entry.notes);
            let context = entry.context.as_deref().unwrap_or_default();
            ledger.add(LANDED, &[heading(entry), facts(entry, MAX_PATHS_IN_CONTEXT), notes, quote("To know", context)]);
        }
    }
    ledger.finish()
}

fn heading(entry: &TaskRecord) -> String {
    format!("### [{}] {}", inline(entry.task.as_str()), inline(&entry.title)).trim_end().to_owned()
}

/// The line by which a record is known to be of this very outcome.
fn status(entry: &TaskRecord) -> String {
    let status = match entry.status {
        Progress::Done => "completed",
        Progress::DoneWithConcerns => "completed, with concerns",
        Progress::Blocked => "blocked",
        Progress::Skipped => "skipped",
        Progress::Reverted => "reverted",
    };
    let commit = entry.commit.as_ref().map(|commit| format!(" ({})", commit.short()));
    format!("- **Status:** {status}{}", commit.unwrap_or_default())
}

fn facts(entry: &TaskRecord, max_paths: usize) -> String {
    let mut lines = vec![status(entry)];
    lines.extend(entry.finished.map(|time| format!("- **Finished:** {time:.0}")));
    for (label, paths) in [("Created", &entry.created), ("Modified", &entry.modified), ("Deleted", &entry.deleted)] {
        let mut listed: Vec<_> = paths.iter().take(max_paths).map(|path| format!("`{}`", inline(path))).collect();
        listed.extend((paths.len() > max_paths).then(|| format!("and {} more", paths.len() - max_paths)));
        lines.extend((!paths.is_empty()).then(|| format!("- **{label}:** {}", listed.join(", "))));
    }
    lines.join("\n")
}
