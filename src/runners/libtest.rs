//! Reads the text that Rust's test harness prints, which is its only stable format. Tests can print
//! into the same stream, so the lines are checked against the harness's closing summary.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::results::TestOutcome;

static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^test result: \w+\. ([0-9]+) passed; ([0-9]+) failed; ([0-9]+) ignored;.*\n?")
        .unwrap()
});

/// What one start of the harness printed.
pub struct HarnessOutput<'a> {
    /// A test that started and printed no outcome has none.
    pub outcomes: BTreeMap<&'a str, Option<TestOutcome>>,
    /// What the harness kept of each failed test's output.
    pub failures: BTreeMap<&'a str, &'a str>,
    /// How many tests the summary counts. There is no summary if the harness ended early.
    pub total: Option<usize>,
    /// The text after the summary, or else all of it.
    pub rest: &'a str,
}

impl<'a> HarnessOutput<'a> {
    pub fn parse(text: &'a str) -> Self {
        let summary = SUMMARY.captures_iter(text).last();
        let span = summary.as_ref().map(|it| it.get_match().range());
        let body = &text[..span.as_ref().map_or(text.len(), |span| span.start)];
        let mut output = Self {
            outcomes: BTreeMap::new(),
            failures: BTreeMap::new(),
            total: None,
            rest: &text[span.map_or(0, |span| span.end)..],
        };
        for (_, name, after) in body.lines().filter_map(split_test_line) {
            output.outcomes.entry(name).or_insert(outcome(after));
        }
        let Some(summary) = summary else {
            return output;
        };
        let count = |group: usize| summary[group].parse().unwrap_or(0_usize);
        output.total = Some(count(1) + count(2) + count(3));

        // The closing list of failures is printed when no test runs any more, so it is exact.
        let (details, list) = body.rsplit_once("\nfailures:\n").unwrap_or_default();
        let names = list.lines().filter_map(|line| line.strip_prefix("    "));
        let failed: BTreeSet<_> = names.take(count(2)).collect();
        for (name, outcome) in &mut output.outcomes {
            if failed.contains(name) {
                *outcome = Some(TestOutcome::Failed);
            } else if *outcome != Some(TestOutcome::Skipped) {
                *outcome = Some(TestOutcome::Passed);
            }
        }
        for detail in details.split("\n---- ").skip(1) {
            let (title, printed) = detail.split_once(" ----\n").unwrap_or_default();
            let name = title.strip_suffix(" stdout").unwrap_or(title);
            output.failures.insert(name, printed);
        }
        output
    }
}

/// How many tests the harness announces in this line.
pub fn announced(line: &str) -> Option<usize> {
    let (count, noun) = line.trim_end().strip_prefix("running ")?.split_once(' ')?;
    count
        .parse()
        .ok()
        .filter(|_| ["test", "tests"].contains(&noun))
}

/// Splits `test NAME ... ok` into what a test printed before it, the name, and what follows.
fn split_test_line(line: &str) -> Option<(&str, &str, &str)> {
    let (start, after) = line.split_once(" ... ")?;
    let modes = [" - should panic", " - compile fail", " - compile"];
    let start = start.trim_end();
    let start = modes
        .iter()
        .find_map(|mode| start.strip_suffix(mode))
        .unwrap_or(start);
    let (before, name) = start.rsplit_once(' ')?;
    match before.strip_suffix("test") {
        Some(before) if !name.ends_with(')') => Some((before, name, after)),
        // The names of doctests, and those of some other harnesses, hold spaces.
        _ => Some(("", start.strip_prefix("test ")?, after)),
    }
}

fn outcome(word: &str) -> Option<TestOutcome> {
    match word.trim_end() {
        "ok" => Some(TestOutcome::Passed),
        "FAILED" => Some(TestOutcome::Failed),
        word if word.starts_with("ignored") => Some(TestOutcome::Skipped),
        _ => None,
    }
}

/// Rewrites the harness's lines as it prints them under `--quiet`, where it names no passing test.
#[derive(Default)]
pub struct TerseFormat {
    total: usize,
    done: usize,
    column: usize,
    /// The test whose outcome is still to come, after its own output.
    running: Option<String>,
}

impl TerseFormat {
    const WIDTH: usize = 87;

    pub fn rewrite(&mut self, line: &str) -> Option<String> {
        if let Some(total) = announced(line) {
            *self = Self {
                total,
                ..Self::default()
            };
        }
        let mut shown = String::new();
        let mut word = line;
        if self.done < self.total
            && let Some((before, name, after)) = split_test_line(line)
        {
            self.running = Some(name.to_owned());
            shown.push_str(before);
            word = after;
        }
        self.running.as_ref()?;
        let Some(outcome) = outcome(word) else {
            return Some(shown + word);
        };
        let name = self.running.take()?;
        if outcome == TestOutcome::Failed {
            if self.column > 0 {
                shown += &self.end_row();
            }
            self.done += 1;
            return Some(format!("{shown}{name} --- FAILED\n"));
        }
        shown.push(if outcome == TestOutcome::Passed {
            '.'
        } else {
            'i'
        });
        self.done += 1;
        self.column += 1;
        if self.column == Self::WIDTH {
            shown += &self.end_row();
        }
        Some(shown)
    }

    fn end_row(&mut self) -> String {
        self.column = 0;
        format!(" {}/{}\n", self.done, self.total)
    }
}
