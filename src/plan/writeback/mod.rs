//! Writes a run's progress into the plan's own files.
//!
//! Those *progress files* are the plan itself, with its checkboxes and statuses, and for a
//! `.claude/tasks.json` project also `CONTEXT.md`, `PROGRESS-NOTES.md` and `BLOCKERS.md` beside it.
//! They belong to the user, so each change replaces only a span of text, and every other byte stays
//! as it was. This module turns old text into new text; its callers read and write the files.

mod blockers;
pub mod encoding;
mod json_plan;
mod mark_locations;
mod markdown_plan;
mod notes;
mod progress_file;
mod record;
mod splice;
#[cfg(test)]
mod tests;

use self::record::LatestRecords;
pub use self::record::{Blocker, RecordedStatus, TaskRecord};
use crate::error::Result;
use crate::plan::{Format, Source, scope};

const CONTEXT: &str = "CONTEXT.md";
const PROGRESS_NOTES: &str = "PROGRESS-NOTES.md";
const BLOCKERS: &str = "BLOCKERS.md";

/// The paths of a plan's progress files, with the plan itself first.
pub fn paths(format: Format, plan_path: &str) -> Vec<String> {
    let beside = [CONTEXT, PROGRESS_NOTES, BLOCKERS]
        .map(|name| scope::join(scope::split(plan_path).0, name));
    [plan_path.to_owned()]
        .into_iter()
        .chain(beside.into_iter().filter(|_| format == Format::Project))
        .collect()
}

/// The new text of the progress file at `path`, or `None` if the file is up to date. `current` is
/// its text, if it exists. `source` is given if the file is the plan itself, and says how that text
/// is read. If a task has several records, the last one counts.
pub fn update(
    format: Format,
    source: Option<&Source>,
    path: &str,
    current: Option<&str>,
    records: &[TaskRecord],
) -> Result<Option<String>> {
    let latest: LatestRecords = records
        .iter()
        .map(|record| (&record.task, record))
        .collect();
    let records: Vec<_> = records
        .iter()
        .filter(|record| std::ptr::eq(latest[&record.task], *record))
        .collect();
    let text = current.unwrap_or_default();
    let updated = match (format, source, scope::split(path).1) {
        (_, Some(_), _) if current.is_none() => return Ok(None),
        (Format::Project | Format::Taskmaster | Format::Ralph, Some(source), _) => {
            json_plan::update(source, text, &latest)?
        }
        (_, Some(source), _) => markdown_plan::update(source, text, &latest)?,
        (Format::Project, _, CONTEXT) => notes::update_context(text, &records),
        (Format::Project, _, PROGRESS_NOTES) => notes::update_progress_notes(text, &records),
        (Format::Project, _, BLOCKERS) => blockers::update(text, &records),
        _ => return Ok(None),
    };
    Ok((updated != text).then_some(updated))
}
