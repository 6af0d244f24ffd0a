//! Parses the body of each kind of reply block. An `Err` says why a block is unreadable, and never
//! counts as a pass.

use super::fields::{BlockFields, EMPHASIS, split_commas};
use super::{
    ExplorerAnswer, ExtraFile, Finding, Report, ReportStatus, Review, Severity, Verdict, excerpt,
};
use crate::plan::wording::up_to;

const FILE_KEYS: [&str; 5] = [
    "files_created",
    "files_modified",
    "files_deleted",
    "files_changed",
    "files",
];
const REPORT_KEYS: [&str; 12] = [
    "task_id",
    "status",
    "concerns",
    "extra_files",
    "wrong_check",
    "question",
    "blocker",
    "required_action",
    "simplification_requested",
    "success_criteria",
    "notes",
    "for_later",
];

pub fn report(body: &str) -> Result<Report, String> {
    let fields = BlockFields::read(body, &[&REPORT_KEYS[..], &FILE_KEYS].concat());
    let statuses = [
        ("DONE", ReportStatus::Done),
        ("COMPLETED", ReportStatus::Done),
        ("COMPLETE", ReportStatus::Done),
        ("DONE_WITH_CONCERNS", ReportStatus::DoneWithConcerns),
        ("COMPLETED_WITH_CONCERNS", ReportStatus::DoneWithConcerns),
        ("NEEDS_CONTEXT", ReportStatus::NeedsContext),
        ("BLOCKED", ReportStatus::Blocked),
        ("FAILED", ReportStatus::Failed),
    ];
    let unmet = fields
        .list("success_criteria")
        .into_iter()
        .filter_map(|criterion| {
            let (tag, criterion) = leading_tag(&criterion)?;
            tag.eq_ignore_ascii_case("fail")
                .then(|| format!("a success criterion is not met: {criterion}"))
        });
    let files = FILE_KEYS.iter().flat_map(|key| fields.list(key));
    Ok(Report {
        status: one_of(&fields, "status", &statuses)?,
        concerns: fields.list("concerns").into_iter().chain(unmet).collect(),
        extra_files: fields
            .list("extra_files")
            .iter()
            .flat_map(|item| paths(item))
            .collect(),
        wrong_check: fields.text("wrong_check"),
        question: fields.text("question"),
        blocker: fields.text("blocker"),
        required_action: fields.text("required_action"),
        simplification_requested: one_of(
            &fields,
            "simplification_requested",
            &[("TRUE", ()), ("YES", ())],
        )
        .is_ok(),
        files: files
            .flat_map(|item| paths(&item))
            .map(|file| file.pattern)
            .collect(),
        notes: fields.text("notes").unwrap_or_default(),
        for_later: fields.list("for_later"),
    })
}

pub fn review(body: &str) -> Result<Review, String> {
    let fields = BlockFields::read(body, &["verdict", "findings", "for_later"]);
    let verdicts = [
        Verdict::Pass,
        Verdict::PassWithNotes,
        Verdict::NeedsRevision,
    ];
    let verdict = one_of(
        &fields,
        "verdict",
        &verdicts.map(|verdict| (verdict.name(), verdict)),
    )?;
    let untagged = if verdict == Verdict::NeedsRevision {
        Severity::Major
    } else {
        Severity::Minor
    };
    // A finding must not be lost because the `findings:` line above it is missing, or because it
    // looks like a key, as in `major: text`.
    let unlabelled = fields
        .list("verdict")
        .into_iter()
        .filter(|item| item.starts_with('['));
    let items = unlabelled.chain(
        ["findings", "finding", "issues"]
            .iter()
            .flat_map(|key| fields.list(key)),
    );
    let by_severity = ["minor", "major", "critical"].iter().flat_map(|key| {
        let items = fields
            .list(key)
            .into_iter()
            .filter(|item| item.parse::<u32>().is_err());
        items.map(move |item| format!("[{key}] {item}"))
    });
    let findings = items
        .chain(by_severity)
        .filter_map(|item| finding(&item, untagged).transpose())
        .collect::<Result<Vec<_>, _>>()?;
    if verdict == Verdict::NeedsRevision && findings.is_empty() {
        return Err("it asked for a revision and gave no finding".to_owned());
    }
    Ok(Review {
        verdict,
        findings,
        for_later: fields.list("for_later"),
    })
}

/// Parses a review as a person types it: a verdict, a colon, and then one finding a line.
impl std::str::FromStr for Review {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (verdict, findings) = text.split_once([':', '\n']).unwrap_or((text, ""));
        let findings = findings
            .lines()
            .map(|line| line.trim().trim_start_matches("- "))
            .filter(|line| !line.is_empty());
        let body = findings.fold(format!("verdict: {verdict}\nfindings:\n"), |body, line| {
            body + "  - " + line + "\n"
        });
        review(&body).map_err(|_| {
            "expected PASS, `PASS_WITH_NOTES: NOTE` or `NEEDS_REVISION: FINDING`".to_owned()
        })
    }
}

pub fn answer(body: &str) -> Result<ExplorerAnswer, String> {
    let fields = BlockFields::read(body, &["status", "answer"]);
    let found = one_of(&fields, "status", &[("FOUND", true), ("NOT_FOUND", false)])?;
    match fields.text("answer").or_else(|| {
        fields
            .first_lines("answer")
            .find(|word| found && !word.is_empty())
            .map(Into::into)
    }) {
        None if found => Err("it said FOUND and gave no answer".to_owned()),
        text => Ok(ExplorerAnswer {
            found,
            text: text.unwrap_or_default(),
        }),
    }
}

/// Extracts the plan from what a planner may write around it: a greeting, a code fence or a
/// completion block.
pub fn plan(body: &str) -> Result<String, String> {
    let lines: Vec<_> = body
        .lines()
        .take_while(|line| line.trim() != "--- TASK COMPLETION ---")
        .collect();
    let heading = lines
        .iter()
        .position(|line| line.starts_with('#'))
        .unwrap_or(0);
    let fences: Vec<_> = (0..lines.len())
        .filter(|&at| lines[at].starts_with("```"))
        .collect();
    let (before, after) = fences.split_at(fences.partition_point(|&at| at < heading));
    let plan = match (before, after) {
        (&[.., open], &[.., close]) if before.len() % 2 == 1 => &lines[open + 1..close],
        _ if lines
            .get(heading)
            .is_some_and(|title| title.starts_with("# ")) =>
        {
            &lines[heading..]
        }
        _ => &lines[..],
    };
    match plan.join("\n").trim_start_matches('\n').trim_end() {
        "" => Err("its plan is empty".to_owned()),
        plan => Ok(format!("{plan}\n")),
    }
}

/// Returns the option that the value of `key` names. A remark may follow the option, but the value
/// must not name another.
fn one_of<T: Copy + PartialEq>(
    fields: &BlockFields,
    key: &str,
    options: &[(&str, T)],
) -> Result<T, String> {
    let letters = |text: &str| {
        text.to_ascii_uppercase()
            .replace(|c: char| !c.is_alphabetic(), "")
    };
    let mut chosen = None;
    for value in fields.first_lines(key) {
        let (word, remark) =
            split_at_first(value, &["(", " - ", "—", "–", "#", ",", ".", ";", ": "]);
        let option = options
            .iter()
            .find(|(name, _)| letters(name) == letters(word))
            .map(|&(_, option)| option);
        let is_ambiguous = value.contains(['|', '?'])
            || remark
                .trim_start_matches(|c: char| !c.is_alphabetic())
                .starts_with("or ")
            || options
                .iter()
                .any(|&(name, other)| Some(other) != option && remark.contains(name));
        if option.is_none() || is_ambiguous {
            return Err(format!("`{key}: {}` is not one {key}", excerpt(value)));
        }
        if chosen.is_some() && chosen != option {
            return Err(format!("it gave more than one {key}"));
        }
        chosen = option;
    }
    chosen.ok_or_else(|| format!("its block has no `{key}:` line"))
}

/// Splits `text` just before the first occurrence of any of `separators`.
fn split_at_first<'a>(text: &'a str, separators: &[&str]) -> (&'a str, &'a str) {
    text.split_at(up_to(text, separators).len())
}

/// Parses a list item such as `a.rs, b.rs: the reason`.
fn paths(item: &str) -> Vec<ExtraFile> {
    let item = item.strip_prefix("path:").unwrap_or(item);
    let (patterns, reason) = split_at_first(
        item,
        &[": ", " - ", " -- ", " — ", " – ", " (", " # ", " reason:"],
    );
    let reason = reason.trim_start_matches([':', ' ', '-', '—', '–', '#']);
    let reason = reason
        .strip_prefix('(')
        .and_then(|reason| reason.strip_suffix(')'))
        .unwrap_or(reason);
    let reason = reason.strip_prefix("reason:").unwrap_or(reason).trim();
    split_commas(patterns)
        .map(|pattern| {
            pattern
                .trim_matches(['`', '"', '\'', ':'])
                .trim_start_matches("./")
        })
        .filter(|pattern| !pattern.is_empty())
        .map(|pattern| ExtraFile {
            pattern: pattern.to_owned(),
            reason: reason.to_owned(),
        })
        .collect()
}

/// Splits `[major] text`, `(major) text`, `**major** text` or `major: text` into the tag and the
/// text.
fn leading_tag(text: &str) -> Option<(&str, &str)> {
    let bare = text.trim_start_matches(|c: char| !c.is_alphanumeric() && !"[(".contains(c));
    let (tag, rest) = match bare.strip_prefix(['[', '(']) {
        Some(inside) => inside.split_once([']', ')'])?,
        None => split_at_first(bare, &[":", "**", " - ", " — ", " [", " ("]),
    };
    Some((
        tag.trim_matches(EMPHASIS),
        rest.trim_start_matches(['*', ':', '-', '—', ' ']),
    ))
}

fn severity(word: &str) -> Option<Severity> {
    match word.trim_matches(EMPHASIS).to_ascii_lowercase().as_str() {
        "critical" | "blocker" => Some(Severity::Critical),
        "major" | "important" | "high" => Some(Severity::Major),
        "minor" | "nit" | "low" => Some(Severity::Minor),
        _ => None,
    }
}

/// Parses one finding. `untagged` is its severity if it names none. Returns `None` for an item that
/// has tags but no text.
fn finding(item: &str, untagged: Severity) -> Result<Option<Finding>, String> {
    let mut text = item;
    let mut tagged = None;
    let mut plan = false;
    while let Some((tag, rest)) = leading_tag(text) {
        let words = tag
            .split([',', '|', '/', ' '])
            .filter(|word| !word.is_empty());
        let severities: Vec<_> = words.clone().filter_map(severity).collect();
        let plans = words
            .clone()
            .filter(|word| word.eq_ignore_ascii_case("plan"))
            .count();
        let known = severities.len() + plans;
        if known == 0 || known < words.count() {
            break;
        }
        if severities.len() > 1 && tag.contains('|') {
            return Err(format!("`[{tag}]` is not one severity"));
        }
        text = rest;
        tagged = tagged.max(severities.into_iter().max());
        plan |= plans > 0;
    }
    let severity = tagged.or_else(|| severity_within(text)).unwrap_or(untagged);
    Ok((!text.is_empty()).then(|| Finding {
        severity,
        dictated_by_plan: plan,
        text: text.to_owned(),
    }))
}

/// Finds a severity that is not at the start of the text, as in `a.rs:4: [major] text` or
/// `severity: major`.
fn severity_within(text: &str) -> Option<Severity> {
    let text = text.to_ascii_lowercase();
    let bracketed = text
        .split('[')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once(']')?.0));
    let labelled = text
        .split("severity:")
        .skip(1)
        .filter_map(|rest| rest.trim_start().split([' ', ',']).next());
    bracketed.chain(labelled).filter_map(severity).max()
}

#[cfg(test)]
mod tests;
