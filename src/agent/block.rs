//! What the body of each kind of block means. An `Err` says why it is unreadable, which is never a pass.

use super::event::excerpt;
use super::fields::{EMPHASIS, Fields, split_commas};
use super::{Answer, ExtraFile, Finding, Report, Review, Severity, Status, Verdict};

const FILE_KEYS: [&str; 5] = ["files_created", "files_modified", "files_deleted", "files_changed", "files"];
const REPORT_KEYS: [&str; 11] = [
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
];

pub(super) fn report(body: &str) -> Result<Report, String> {
    let fields = Fields::read(body, &[&REPORT_KEYS[..], &FILE_KEYS].concat());
    let statuses = [
        ("DONE", Status::Done),
        ("COMPLETED", Status::Done),
        ("COMPLETE", Status::Done),
        ("DONE_WITH_CONCERNS", Status::DoneWithConcerns),
        ("COMPLETED_WITH_CONCERNS", Status::DoneWithConcerns),
        ("NEEDS_CONTEXT", Status::NeedsContext),
        ("BLOCKED", Status::Blocked),
        ("FAILED", Status::Failed),
    ];
    let unmet = fields.list("success_criteria").into_iter().filter_map(|criterion| {
        let (tag, criterion) = leading_tag(&criterion)?;
        tag.eq_ignore_ascii_case("fail").then(|| format!("a success criterion is not met: {criterion}"))
    });
    let files = FILE_KEYS.iter().flat_map(|key| fields.list(key));
    Ok(Report {
        status: choice(&fields, "status", &statuses)?,
        concerns: fields.list("concerns").into_iter().chain(unmet).collect(),
        extra_files: fields.list("extra_files").iter().flat_map(|item| paths(item)).collect(),
        wrong_check: fields.text("wrong_check"),
        question: fields.text("question"),
        blocker: fields.text("blocker"),
        required_action: fields.text("required_action"),
        simplification_requested: choice(&fields, "simplification_requested", &[("TRUE", ()), ("YES", ())]).is_ok(),
        files: files.flat_map(|item| paths(&item)).map(|file| file.pattern).collect(),
        notes: fields.text("notes").unwrap_or_default(),
    })
}

pub(super) fn review(body: &str) -> Result<Review, String> {
    let fields = Fields::read(body, &["verdict", "findings"]);
    let verdicts = [Verdict::Pass, Verdict::PassWithNotes, Verdict::NeedsRevision];
    let verdict = choice(&fields, "verdict", &verdicts.map(|verdict| (verdict.name(), verdict)))?;
    let untagged = if verdict == Verdict::NeedsRevision { Severity::Major } else { Severity::Minor };
    // A finding must not be lost for want of the `findings:` line above it, or because it looks like a key.
    let stray = fields.list("verdict").into_iter().filter(|item| item.starts_with('['));
    let items = stray.chain(["findings", "finding", "issues"].iter().flat_map(|key| fields.list(key)));
    let by_severity = ["minor", "major", "critical"].iter().flat_map(|key| {
        let items = fields.list(key).into_iter().filter(|item| item.parse::<u32>().is_err());
        items.map(move |item| format!("[{key}] {item}"))
    });
    let findings = items
        .chain(by_severity)
        .filter_map(|item| finding(&item, untagged).transpose())
        .collect::<Result<Vec<_>, _>>()?;
    if verdict == Verdict::NeedsRevision && findings.is_empty() {
        return Err("it asked for a revision and gave no finding".to_owned());
    }
    Ok(Review { verdict, findings })
}

/// As a person types it: a verdict, then after a colon its findings, one a line.
impl std::str::FromStr for Review {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (verdict, findings) = text.split_once([':', '\n']).unwrap_or((text, ""));
        let findings =
            findings.lines().map(|line| line.trim().trim_start_matches("- ")).filter(|line| !line.is_empty());
        let body = findings.fold(format!("verdict: {verdict}\nfindings:\n"), |body, line| body + "  - " + line + "\n");
        review(&body).map_err(|_| "expected PASS, `PASS_WITH_NOTES: NOTE` or `NEEDS_REVISION: FINDING`".to_owned())
    }
}

pub(super) fn answer(body: &str) -> Result<Answer, String> {
    let fields = Fields::read(body, &["status", "answer"]);
    let found = choice(&fields, "status", &[("FOUND", true), ("NOT_FOUND", false)])?;
    match fields
        .text("answer")
        .or_else(|| fields.words("answer").find(|word| found && !word.is_empty()).map(Into::into))
    {
        None if found => Err("it said FOUND and gave no answer".to_owned()),
        text => Ok(Answer { found, text: text.unwrap_or_default() }),
    }
}

/// The plan without what a planner says around it: a greeting, a fence, a closing block.
pub(super) fn plan(body: &str) -> Result<String, String> {
    let lines: Vec<_> = body.lines().take_while(|line| line.trim() != "--- TASK COMPLETION ---").collect();
    let heading = lines.iter().position(|line| line.starts_with('#')).unwrap_or(0);
    let fences = |lines: &[&str]| lines.iter().filter(|line| line.starts_with("```")).count();
    let plan = match (
        lines[..heading].iter().rposition(|line| line.starts_with("```")),
        lines.iter().rposition(|line| line.starts_with("```")),
    ) {
        (Some(open), Some(close)) if close > heading && fences(&lines[..heading]) % 2 == 1 => &lines[open + 1..close],
        _ if lines.get(heading).is_some_and(|title| title.starts_with("# ")) => &lines[heading..],
        _ => &lines[..],
    };
    match plan.join("\n").trim_start_matches('\n').trim_end() {
        "" => Err("its plan is empty".to_owned()),
        plan => Ok(format!("{plan}\n")),
    }
}

/// The one option that `key` names. A remark may follow it, but no other option.
fn choice<T: Copy + PartialEq>(fields: &Fields, key: &str, options: &[(&str, T)]) -> Result<T, String> {
    let letters = |text: &str| text.to_ascii_uppercase().replace(|c: char| !c.is_alphabetic(), "");
    let mut chosen = None;
    for value in fields.words(key) {
        let (word, remark) = cut(value, &["(", " - ", "—", "–", "#", ",", ".", ";", ": "]);
        let option = options.iter().find(|(name, _)| letters(name) == letters(word)).map(|&(_, option)| option);
        let hedges = value.contains(['|', '?'])
            || remark.trim_start_matches(|c: char| !c.is_alphabetic()).starts_with("or ")
            || options.iter().any(|&(name, other)| Some(other) != option && remark.contains(name));
        if option.is_none() || hedges {
            return Err(format!("`{key}: {}` is not one {key}", excerpt(value)));
        }
        if chosen.is_some() && chosen != option {
            return Err(format!("it gave more than one {key}"));
        }
        chosen = option;
    }
    chosen.ok_or_else(|| format!("its block has no `{key}:` line"))
}

/// The text before the first of `separators`, and the text from there on.
fn cut<'a>(text: &'a str, separators: &[&str]) -> (&'a str, &'a str) {
    text.split_at(separators.iter().filter_map(|separator| text.find(separator)).min().unwrap_or(text.len()))
}

/// `a.rs, b.rs: the reason`
fn paths(item: &str) -> Vec<ExtraFile> {
    let item = item.strip_prefix("path:").unwrap_or(item);
    let (patterns, reason) = cut(item, &[": ", " - ", " -- ", " — ", " – ", " (", " # ", " reason:"]);
    let reason = reason.trim_start_matches([':', ' ', '-', '—', '–', '#']);
    let reason = reason.strip_prefix('(').and_then(|reason| reason.strip_suffix(')')).unwrap_or(reason);
    let reason = reason.strip_prefix("reason:").unwrap_or(reason).trim();
    split_commas(patterns)
        .into_iter()
        .map(|pattern| pattern.trim_matches(['`', '"', '\'', ':']).trim_start_matches("./"))
        .filter(|pattern| !pattern.is_empty())
        .map(|pattern| ExtraFile { pattern: pattern.to_owned(), reason: reason.to_owned() })
        .collect()
}

/// The `major` of `[major] text`, `(major) text`, `**major** text` or `major: text`, and the text.
fn leading_tag(text: &str) -> Option<(&str, &str)> {
    let bare = text.trim_start_matches(|c: char| !c.is_alphanumeric() && !"[(".contains(c));
    let (tag, rest) = match bare.strip_prefix(['[', '(']) {
        Some(inside) => inside.split_once([']', ')'])?,
        None => cut(bare, &[":", "**", " - ", " — ", " [", " ("]),
    };
    Some((tag.trim_matches(EMPHASIS), rest.trim_start_matches(['*', ':', '-', '—', ' '])))
}

fn severity(word: &str) -> Option<Severity> {
    match word.trim_matches(EMPHASIS).to_ascii_lowercase().as_str() {
        "critical" | "blocker" => Some(Severity::Critical),
        "major" | "important" | "high" => Some(Severity::Major),
        "minor" | "nit" | "low" => Some(Severity::Minor),
        _ => None,
    }
}

/// `None` for tags with no text.
fn finding(item: &str, untagged: Severity) -> Result<Option<Finding>, String> {
    let mut text = item;
    let mut tagged = None;
    let mut plan = false;
    while let Some((tag, rest)) = leading_tag(text) {
        let words: Vec<&str> = tag.split([',', '|', '/', ' ']).filter(|word| !word.is_empty()).collect();
        let severities: Vec<Severity> = words.iter().filter_map(|word| severity(word)).collect();
        let plans = words.iter().filter(|word| word.eq_ignore_ascii_case("plan")).count();
        if words.is_empty() || severities.len() + plans < words.len() {
            break;
        }
        if severities.len() > 1 && tag.contains('|') {
            return Err(format!("`[{tag}]` is not one severity"));
        }
        text = rest;
        tagged = tagged.max(severities.into_iter().max());
        plan = plan || plans > 0;
    }
    let severity = tagged.or_else(|| severity_within(text)).unwrap_or(untagged);
    Ok((!text.is_empty()).then(|| Finding { severity, plan, text: text.to_owned() }))
}

/// A severity that is not at the start: `a.rs:4: [major] text`, or `severity: major`.
fn severity_within(text: &str) -> Option<Severity> {
    let text = text.to_ascii_lowercase();
    let bracketed = text.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    let labelled = text.split("severity:").skip(1).filter_map(|rest| rest.trim_start().split([' ', ',']).next());
    bracketed.chain(labelled).filter_map(severity).max()
}

#[cfg(test)]
mod tests;
