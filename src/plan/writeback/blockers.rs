//! A project's `BLOCKERS.md`: each blocker is recorded once, and moves from Active to Resolved.

use super::TaskRecord;
use super::ledger::{Ledger, inline, quote};

const ACTIVE: &str = "Active";
const RESOLVED: &str = "Resolved";
const MAX_TITLE_CHARS: usize = 80;

pub(super) fn update(text: &str, entries: &[&TaskRecord]) -> String {
    let mut ledger = Ledger::new(text, "Blockers");
    let records = ledger.records();
    let numbers = records.iter().filter_map(|record| record.id()?.strip_prefix('B')?.parse::<u32>().ok());
    let mut number = u64::from(numbers.max().unwrap_or(0));
    for entry in entries {
        let blocked = format!("- **Blocked tasks:** {}", inline(entry.task.as_str()));
        for (place, blocker) in entry.blockers.iter().enumerate() {
            let title = title(&blocker.text);
            if entry.blockers[place + 1..].iter().any(|later| self::title(&later.text) == title) {
                continue;
            }
            let section = if blocker.resolved || entry.status.is_done() { RESOLVED } else { ACTIVE };
            match records.iter().find(|record| record.title() == title && record.has_line(&blocked)) {
                Some(record) if record.is_under(section) => {}
                Some(record) => {
                    ledger.remove(record);
                    ledger.add(section, &[record.text()]);
                }
                None => {
                    number += 1;
                    let details = if inline(&blocker.text) == title { "" } else { &blocker.text };
                    let parts = [
                        format!("### [B{number:03}] {title}"),
                        format!("- **Severity:** blocking\n{blocked}"),
                        quote("Details", details),
                        quote("Required action", blocker.required_action.as_deref().unwrap_or_default()),
                    ];
                    ledger.add(section, &parts);
                }
            }
        }
    }
    ledger.finish()
}

fn title(text: &str) -> String {
    let line = inline(text);
    match line.char_indices().nth(MAX_TITLE_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None if line.is_empty() => "No reason was given".to_owned(),
        None => line,
    }
}
