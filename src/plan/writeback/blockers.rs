//! Updates a project's `BLOCKERS.md`. Each blocker gets one entry, which moves from Active to
//! Resolved.

use super::TaskRecord;
use super::progress_file::{ProgressFile, inline, quote};

const ACTIVE: &str = "Active";
const RESOLVED: &str = "Resolved";
const MAX_TITLE_CHARS: usize = 80;

pub fn update(text: &str, records: &[&TaskRecord]) -> String {
    let mut file = ProgressFile::new(text, "Blockers");
    let entries = file.entries();
    let numbers = entries
        .iter()
        .filter_map(|entry| entry.id()?.strip_prefix('B')?.parse::<u32>().ok());
    let mut number = u64::from(numbers.max().unwrap_or(0));
    for record in records {
        let blocked = format!("- **Blocked tasks:** {}", inline(record.task.as_str()));
        for (index, blocker) in record.blockers.iter().enumerate() {
            let title = title(&blocker.text);
            if record.blockers[index + 1..]
                .iter()
                .any(|later| self::title(&later.text) == title)
            {
                continue;
            }
            let section = if blocker.resolved || record.status.is_done() {
                RESOLVED
            } else {
                ACTIVE
            };
            match entries
                .iter()
                .find(|entry| entry.title() == title && entry.has_line(&blocked))
            {
                Some(entry) if entry.is_under(section) => {}
                Some(entry) => {
                    file.remove(entry);
                    file.add_to_section(section, &[entry.text()]);
                }
                None => {
                    number += 1;
                    let details = if inline(&blocker.text) == title {
                        ""
                    } else {
                        &blocker.text
                    };
                    let parts = [
                        format!("### [B{number:03}] {title}"),
                        format!("- **Severity:** blocking\n{blocked}"),
                        quote("Details", details),
                        quote(
                            "Required action",
                            blocker.required_action.as_deref().unwrap_or_default(),
                        ),
                    ];
                    file.add_to_section(section, &parts);
                }
            }
        }
    }
    file.finish()
}

fn title(text: &str) -> String {
    let line = inline(text);
    match line.char_indices().nth(MAX_TITLE_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None if line.is_empty() => "No reason was given".to_owned(),
        None => line,
    }
}
