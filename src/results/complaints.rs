//! Compares what a command printed on two trees, for a command that gives no per-test results.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::{names_file, paths_in};
use crate::id::Digest;

/// A project that lives with more complaints than this in the same words does not hold to their
/// rule.
const MOST_ALIKE: usize = 10;

/// Whether `now` says nothing that `before` did not, but for numbers and the worktree's place.
pub fn is_same_failure(before: &str, now: &str) -> bool {
    new_lines(before, now).is_empty()
}

/// Numbers differ from run to run and are no news, unless they count more failures.
pub fn new_lines<'a>(before: &'a str, now: &'a str) -> Vec<&'a str> {
    static FAILURES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?i)\b(\d+) (?:\w+ )?(?:fail|error|problem)|\b(?:failures|errors|failed)[:=] ?(\d+)",
        )
        .expect("the pattern is valid")
    });
    let count = |text| {
        FAILURES
            .captures_iter(text)
            .filter_map(|it| it.get(1).or(it.get(2))?.as_str().parse::<u64>().ok())
            .max()
    };
    let most = count(before);
    let mut new = beyond(before.lines(), now.lines());
    let worse: Vec<_> = now
        .lines()
        .filter(|line| count(line) > most && !new.contains(line))
        .collect();
    new.extend(worse);
    new
}

/// What `output` says about `files`: each line that names one, and the indented lines under it.
pub fn about<'a>(output: &'a str, files: &[String]) -> Vec<&'a str> {
    let mut is_under = false;
    let is_about = |line: &&str| {
        let goes_on = is_under && line.starts_with(char::is_whitespace);
        is_under = goes_on || files.iter().any(|file| names_file(line, file));
        is_under
    };
    output.lines().filter(is_about).collect()
}

/// What `now` holds against a change to `files`, and `before` did not. A change can break a file
/// that it does not touch, so new complaints about those count too. They do not count if an old
/// complaint is gone, because a compiler that gets past one error finds others that were there all
/// along.
pub fn caused_by<'a>(before: &str, now: &'a str, files: &[String]) -> Vec<&'a str> {
    let new = beyond(about(before, files), about(now, files));
    let mut new = without_habits(before, now, new);
    if new.is_empty() && beyond(with_place(now), with_place(before)).is_empty() {
        let own: HashSet<_> = about(now, files).iter().map(|it| it.as_ptr()).collect();
        new = beyond(with_place(before), with_place(now));
        new.retain(|line| !own.contains(&line.as_ptr()));
    }
    new
}

/// The `new` lines of `now`, without the complaints of which `before` has very many already.
fn without_habits<'a>(before: &str, now: &'a str, mut new: Vec<&'a str>) -> Vec<&'a str> {
    let mut alike = HashMap::<_, usize>::new();
    for (_, message) in messages(before) {
        *alike.entry(message).or_default() += 1;
    }
    let starts: HashSet<_> = new.iter().map(|line| line.as_ptr()).collect();
    let (habits, others): (Vec<_>, Vec<_>) = messages(now)
        .filter(|(line, _)| starts.contains(&line.as_ptr()))
        .partition(|(_, message)| alike.get(message) > Some(&MOST_ALIKE));
    // The lines that would be left are only the headings and the quoted code of those complaints.
    if others.is_empty() && !habits.is_empty() {
        return Vec::new();
    }
    let habits: HashSet<_> = habits.iter().map(|(line, _)| line.as_ptr()).collect();
    new.retain(|line| !habits.contains(&line.as_ptr()));
    new
}

/// Each line that points at a file or a place in one, with the words of its complaint.
fn messages(output: &str) -> impl Iterator<Item = (&str, String)> {
    /// A line and a column, or a measure such as `(85 > 79 characters)`.
    static NUMBERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\(\d[^)]*\)|^\s*\d*(:\d+)+").expect("the pattern is valid"));
    let with_previous = output.lines().zip([""].into_iter().chain(output.lines()));
    with_previous.filter_map(|(line, previous)| {
        let text = if line.trim_start().starts_with("--> ") {
            previous.to_owned()
        } else if line.starts_with(char::is_whitespace) {
            with_place(line).next()?.to_owned()
        } else {
            line.replacen(paths_in(line).next()?, "", 1)
                .replacen("./", "", 1)
        };
        let text = NUMBERS.replace_all(&text, "");
        let message = Vec::from_iter(text.split_whitespace()).join(" ");
        // mypy attaches a hint to the first complaint of a kind, whichever that is.
        let is_complaint = message.contains(char::is_alphabetic) && !message.contains(": note: ");
        is_complaint.then_some((line, message))
    })
}

/// The `chosen` lines of `output`, each indented one under the line that heads it, which for many
/// linters is the only one that names the file.
pub fn with_headings<'a>(output: &'a str, chosen: &[&'a str]) -> Vec<&'a str> {
    let mut heading = None;
    let mut lines = Vec::new();
    for line in output.lines() {
        let is_indented = line.starts_with(char::is_whitespace);
        if chosen.iter().any(|it| std::ptr::eq(*it, line)) {
            lines.extend(heading.take().filter(|_| is_indented));
            lines.push(line);
        } else if !is_indented {
            heading = Some(line);
        }
    }
    lines
}

/// Whether `output` points at places in source files, as a linter's or a compiler's does and a
/// crash's does not.
pub fn has_any(output: &str) -> bool {
    with_place(output).next().is_some()
}

/// A digest that two outputs share if they have the same complaints. `None` if there are none.
pub fn digest(output: &str) -> Option<Digest> {
    let mut lines: Vec<_> = with_place(output).map(steady).collect();
    lines.sort();
    (!lines.is_empty()).then(|| Digest::of(lines))
}

fn with_place(output: &str) -> impl Iterator<Item = &str> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(\s*--> )?\S+\.\w+[:(]\d+[:,]|^\s+\d+:\d+\s+(error|warning)\s")
            .expect("the pattern is valid")
    });
    output.lines().filter(|line| PLACE.is_match(line))
}

/// The lines of `now` that are left once each line of `before` has been matched with one.
fn beyond<'a, 'b>(
    before: impl IntoIterator<Item = &'b str>,
    now: impl IntoIterator<Item = &'a str>,
) -> Vec<&'a str> {
    let mut unmatched: HashMap<String, usize> = HashMap::new();
    for line in before {
        *unmatched.entry(steady(line)).or_default() += 1;
    }
    let is_new = |line: &&str| {
        let line = steady(line);
        match unmatched.get_mut(&line) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => line.contains(char::is_alphabetic),
        }
    };
    now.into_iter().filter(is_new).collect()
}

/// A line without the words that have digits in them. Those are times, line numbers, counts and
/// temporary names, which differ between two runs of one failure.
fn steady(line: &str) -> String {
    let words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words =
        words.filter(|word| !word.is_empty() && !word.contains(|c: char| c.is_ascii_digit()));
    words
        .filter(|word| !matches!(*word, "ms" | "s"))
        .collect::<Vec<_>>()
        .join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEFORE: &str =
        "a.ts(3,1): error TS1: old\n\n/w/1/b.ts\n  4:2  error  unused  no-unused\n\nDone in 3.1s";

    #[test]
    fn a_failure_stays_the_same_when_lines_move_or_complaints_go() {
        assert!(is_same_failure(
            BEFORE,
            "a.ts(9,1): error TS1: old\nDone in 900 ms"
        ));
        assert!(!is_same_failure(
            BEFORE,
            "a.ts(9,1): error TS1: old\na.ts(12,1): error TS1: old"
        ));
        assert!(!is_same_failure(BEFORE, "a.ts(3,1): error TS1: new"));
        assert!(is_same_failure("3 tests failed", "2 tests failed"));
        assert_eq!(
            new_lines("3 tests failed", "40 tests failed"),
            ["40 tests failed"]
        );
    }

    #[test]
    fn a_rule_that_the_project_breaks_everywhere_stops_nothing() {
        for form in [
            "./FILE:3:80: E501 WORDS (85 > 79)",
            "FILE:3: error: WORDS\nFILE:3: note: about FILE",
            "FILE(3,1): error TS2: WORDS",
            "WORDS /w/FILE",
            "/w/FILE\n  4:2  error  WORDS  a/b\n",
            "warning: WORDS\n  --> FILE:3:1\n   | let FILE\n",
        ] {
            let complaint = |file: &str, words| form.replace("FILE", file).replace("WORDS", words);
            let is_stopped = |old_ones, words| {
                let files = ('a'..).take(old_ones).map(|name| format!("{name}.ts"));
                let before: String = files.map(|it| complaint(&it, "no base64") + "\n").collect();
                let now = before.clone() + &complaint("new.ts", words);
                !caused_by(&before, &now, &["new.ts".into()]).is_empty()
            };
            assert!(is_stopped(10, "no base64"), "{form}");
            assert!(!is_stopped(11, "no base64"), "{form}");
            assert!(is_stopped(11, "no boto3"), "{form}");
        }
        let before = "a.ts(1,1): error TS2: no export\n".repeat(11);
        let elsewhere = format!("{before}user.ts(1,1): error TS2: no export");
        assert_eq!(caused_by(&before, &elsewhere, &["b.ts".into()]).len(), 1);
    }

    #[test]
    fn new_complaints_count_against_a_change() {
        let now = "a.ts(3,1): error TS2: new\n\n/w/2/b.ts\n  5:2  error  unused  no-unused\n  9:1  \
             error  shadow  no-shadow";
        assert_eq!(
            caused_by(BEFORE, now, &["b.ts".into()]),
            ["  9:1  error  shadow  no-shadow"]
        );
        assert!(
            caused_by(BEFORE, now, &["c.ts".into()]).is_empty(),
            "a.ts may have hidden them"
        );
        assert_eq!(
            with_headings(now, &caused_by(BEFORE, now, &["b.ts".into()]))[0],
            "/w/2/b.ts"
        );
        let broken = format!("{BEFORE}\nuser.ts(1,1): error TS2: no export");
        assert_eq!(
            caused_by(BEFORE, &broken, &["c.ts".into()]),
            ["user.ts(1,1): error TS2: no export"]
        );
        assert_ne!(digest(BEFORE), digest(&broken));
        assert_eq!(digest(BEFORE), digest(&BEFORE.replace('3', "9")));
        assert!(
            has_any(now) && !has_any("/w/build.js:1\nError: no key\n    at run (/w/build.js:1:9)")
        );
    }
}
