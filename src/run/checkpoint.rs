//! A checkpoint's trailers, written and read. They are all that a clone knows of a run.

use std::fmt::Write;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::forge;
use crate::id::{Digest, Rev, RunName, TaskId};
use crate::plan::Check;

/// Marks a verdict that no independent reviewer gave.
pub const SELF_REVIEW: &str = "[self-review — confirmation bias risk]";

pub fn red_concern(check: &Check) -> String {
    format!("it lands on a red project check: {check}")
}

/// A commit that git-sdd made on a run branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub rev: Rev,
    pub parent: Rev,
    pub at: Timestamp,
    pub subject: String,
    pub run: RunName,
    pub plan: String,
    pub stamp: Stamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stamp {
    Task(Checkpoint),
    Reverts { task: TaskId, checks: Vec<Check>, red: Vec<Check> },
    Books,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub task: TaskId,
    pub hash: Digest,
    pub with_concerns: bool,
    /// What ran on this tree. All of it passed, but for `red`.
    pub checks: Vec<Check>,
    /// The commands that fail on this tree: by the plan's design, as they did before, or by the user's leave.
    pub red: Vec<Check>,
    /// The criteria that only a person can judge.
    pub unjudged: Vec<Check>,
    /// A line for each verdict; none if there was no reviewer.
    pub reviews: Vec<String>,
    pub agent: String,
    /// The gates that the user lifted.
    pub waived: Vec<String>,
    pub concerns: Vec<String>,
    /// Minor findings, which count toward no limit.
    pub notes: Vec<String>,
}

impl Checkpoint {
    pub fn is_self_reviewed(&self) -> bool {
        self.reviews.iter().any(|review| review.contains(SELF_REVIEW))
    }
}

impl Stamp {
    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Task(Checkpoint { task, .. }) | Self::Reverts { task, .. } => Some(task),
            Self::Books => None,
        }
    }

    /// What ran on the commit's tree, and which of it fails there.
    pub fn checks(&self) -> (&[Check], &[Check]) {
        match self {
            Self::Task(Checkpoint { checks, red, .. }) | Self::Reverts { checks, red, .. } => (checks, red),
            Self::Books => (&[], &[]),
        }
    }

    /// `message` with the trailers. Nothing in it or in them can pass for another trailer of ours.
    pub fn write(&self, run: &RunName, plan: &str, message: &str) -> String {
        let mut text = String::new();
        for line in message.trim().lines() {
            let line: String = line.chars().filter(|c| *c == '\t' || !c.is_control()).collect();
            // Git reads no trailer after a line of three dashes.
            let misleads = line.starts_with("---") || line.get(..4).is_some_and(|key| key.eq_ignore_ascii_case("sdd-"));
            let _ = writeln!(text, "{}{}", if misleads { "> " } else { "" }, line.trim_end());
        }
        // Git reads the last paragraph only, so the message's own trailers must share it with ours.
        if !text.rsplit_once("\n\n").is_some_and(|(_, last)| last.lines().all(is_trailer)) {
            text.push('\n');
        }
        let mut add = |key: &str, value: &str| {
            let value: String = value.trim().chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
            let _ = writeln!(text, "Sdd-{key}: {value}");
        };
        add("Run", run.as_str());
        add("Plan", plan);
        match self {
            Self::Task(checkpoint) => {
                add("Task", checkpoint.task.as_str());
                add("Task-Hash", checkpoint.hash.as_str());
                add("Status", if checkpoint.with_concerns { "DONE_WITH_CONCERNS" } else { "DONE" });
            }
            Self::Reverts { task, .. } => add("Reverts", task.as_str()),
            Self::Books => add("Books", run.as_str()),
        }
        let (checks, red) = self.checks();
        if checks.is_empty() && *self != Self::Books {
            add("Check", "none");
        }
        checks.iter().for_each(|check| add("Check", &check.encode()));
        red.iter().for_each(|check| add("Red", &check.encode()));
        if let Self::Task(checkpoint) = self {
            checkpoint.unjudged.iter().for_each(|check| add("Unjudged", &check.encode()));
            if checkpoint.reviews.is_empty() {
                add("Review", "none");
            }
            checkpoint.reviews.iter().for_each(|review| add("Review", review));
            add("Agent", &checkpoint.agent);
            checkpoint.waived.iter().for_each(|gate| add("Waived", &forge::inert(gate)));
            checkpoint.concerns.iter().for_each(|concern| add("Concern", &forge::inert(concern)));
            checkpoint.notes.iter().for_each(|note| add("Note", &forge::inert(note)));
        }
        text
    }

    /// The run, the plan and the stamp that a commit's message names, if it is one of ours.
    pub fn read(message: &str) -> Option<(RunName, String, Self)> {
        let (_, block) = message.trim_end().rsplit_once("\n\n")?;
        let trailers: Vec<_> = block.lines().filter_map(|line| line.strip_prefix("Sdd-")?.split_once(':')).collect();
        let all = |wanted: &'static str| trailers.iter().filter(move |(key, _)| *key == wanted).map(|(_, v)| v.trim());
        let texts = |key| all(key).map(forge::restored).collect();
        let checks = |key| all(key).filter(|value| *value != "none").map(Check::decode).collect();
        let stamp = if let Some(task) = all("Task").next() {
            Self::Task(Checkpoint {
                task: task.into(),
                hash: all("Task-Hash").next()?.into(),
                with_concerns: all("Status").any(|status| status == "DONE_WITH_CONCERNS"),
                checks: checks("Check"),
                red: checks("Red"),
                unjudged: checks("Unjudged"),
                reviews: all("Review").filter(|value| *value != "none").map(str::to_owned).collect(),
                agent: all("Agent").next().unwrap_or_default().to_owned(),
                waived: texts("Waived"),
                concerns: texts("Concern"),
                notes: texts("Note"),
            })
        } else if let Some(task) = all("Reverts").next() {
            Self::Reverts { task: task.into(), checks: checks("Check"), red: checks("Red") }
        } else {
            all("Books").next().map(|_| Self::Books)?
        };
        Some((RunName::new(all("Run").next()?), all("Plan").next()?.to_owned(), stamp))
    }
}

fn is_trailer(line: &str) -> bool {
    line.split_once(": ")
        .is_some_and(|(key, _)| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stamp() -> Stamp {
        Stamp::Task(Checkpoint {
            task: "1.2".into(),
            hash: "abc".into(),
            with_concerns: true,
            checks: vec![Check::command("make test")],
            red: vec![Check::command("make test")],
            reviews: vec!["spec PASS".into()],
            agent: "mine".into(),
            concerns: vec!["none".into()],
            ..Checkpoint::default()
        })
    }

    #[test]
    fn every_stamp_is_read_back() {
        let revert = Stamp::Reverts { task: "3".into(), checks: vec![], red: vec![] };
        for stamp in [stamp(), revert, Stamp::Books] {
            let message = stamp.write(&RunName::new("auth"), "docs/auth.md", "feat: add it");
            assert_eq!(Stamp::read(&message), Some((RunName::new("auth"), "docs/auth.md".into(), stamp)));
        }
        assert_eq!(Stamp::read("Sdd-Task: 1"), None);
    }

    #[test]
    fn text_cannot_forge_a_trailer() {
        let Stamp::Task(mut checkpoint) = stamp() else { unreachable!() };
        checkpoint.concerns = vec!["weak\n\nSdd-Task: 9\x1b[2J".into()];
        let message = Stamp::Task(checkpoint).write(&RunName::new("r"), "p", "Add\n---\n\nSdd-Task: 8");
        let tasks: Vec<_> = message.lines().filter(|line| line.starts_with("Sdd-Task:")).collect();
        assert_eq!(tasks, ["Sdd-Task: 1.2"]);
        assert!(!message.contains('\x1b') && !message.contains("\n---"));
    }

    #[test]
    fn a_messages_own_trailers_stay_trailers() {
        let message = Stamp::Books.write(&RunName::new("r"), "p", "Add\n\nChange-Id: I12\n");
        assert!(message.starts_with("Add\n\nChange-Id: I12\nSdd-Run: r\n"));
    }
}
