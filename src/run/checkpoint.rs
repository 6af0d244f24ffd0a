//! A checkpoint's trailers, written and read. They are all that a clone knows of a run.

use std::fmt::Write;
use std::sync::LazyLock;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::message::unfold_trailers;
use super::{CheckEnd, CheckResult, Fingerprint, TestTrailers};
use crate::id::{AgentLabel, Digest, PlanId, Rev, RunName, TaskId};
use crate::plan::wording::Strings;
use crate::plan::{Check, forge};
use crate::results::TestCounts;

/// Marks a verdict that no independent reviewer gave.
pub const SELF_REVIEW: &str = "[self-review — confirmation bias risk]";

pub(super) const RED_CONCERN: &str = "it lands on a red project check";

pub fn red_concern(check: &Check) -> String {
    format!("{RED_CONCERN}: {check}")
}

/// What `Sdd-Waived` says of a check that the user lifted.
pub fn waiver(check: &Check) -> String {
    format!("check: {check}")
}

/// A commit that git-sdd made on a run branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub rev: Rev,
    pub parent: Rev,
    pub at: Timestamp,
    pub subject: String,
    #[serde(flatten)]
    pub origin: PlanOrigin,
    #[serde(rename = "stamp")]
    pub trailers: Trailers,
    /// The squash that holds this commit in the history where it was found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub squash: Option<SquashCommit>,
}

impl Commit {
    /// The commit that brings this change to the branch, and that commit's parent.
    pub fn on_branch(&self) -> (&Rev, &Rev) {
        self.squash
            .as_ref()
            .map_or((&self.rev, &self.parent), |squash| {
                (&squash.rev, &squash.parent)
            })
    }

    /// Whether only a squash's message records this commit, so that its own change is not known.
    pub fn is_inseparable(&self) -> bool {
        self.squash
            .as_ref()
            .is_some_and(|squash| squash.rev == self.rev)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SquashCommit {
    pub rev: Rev,
    pub parent: Rev,
}

/// The run and the plan that a commit comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanOrigin {
    pub run: RunName,
    /// The plan's path.
    pub plan: String,
    pub plan_id: PlanId,
    /// The plan as it was worded when the commit was made.
    pub fingerprint: Option<Fingerprint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every commit is a checkpoint"
)]
pub enum Trailers {
    Task(Checkpoint),
    Reverts {
        task: TaskId,
        checks: Vec<Check>,
        red: Vec<Check>,
        #[serde(default, skip_serializing_if = "TestTrailers::is_empty")]
        tests: TestTrailers,
    },
    /// A commit that only writes progress into the plan's files.
    #[serde(rename = "books")]
    Bookkeeping,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub task: TaskId,
    pub hash: Digest,
    pub with_concerns: bool,
    /// The checks that ran on this tree. All of them passed, except those in `red`.
    pub checks: Vec<Check>,
    /// The checks that fail on this tree: because the plan intends it, because they failed before,
    /// or because the user allowed it.
    pub red: Vec<Check>,
    /// The plan's commands that installed or generated something for the checks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<String>,
    /// The criteria that only a person can judge.
    pub unjudged: Vec<Check>,
    #[serde(skip_serializing_if = "TestTrailers::is_empty")]
    pub tests: TestTrailers,
    /// A line for each verdict; none if there was no reviewer.
    pub reviews: Vec<String>,
    pub agent: AgentLabel,
    /// The gates that the user or the spec reviewer lifted.
    pub waived: Vec<String>,
    pub concerns: Vec<String>,
    /// Minor findings, which count toward no limit.
    pub notes: Vec<String>,
    /// The user's answers and notes, which bind later tasks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<String>,
    /// The answers that were given in advance and used for the task, each as `KIND=OPTION`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub advance_answers: Vec<String>,
    /// What the task's agents have left for later tasks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub for_later: Vec<String>,
}

/// What a commit's trailers say of the checks that ran on its tree. The fields mean what they do in
/// [`Checkpoint`].
#[derive(Default)]
pub struct CheckSummary {
    pub checks: Vec<Check>,
    pub red: Vec<Check>,
    pub unjudged: Vec<Check>,
    pub counts: Vec<(Check, TestCounts)>,
}

impl CheckSummary {
    pub fn of<'a>(results: impl IntoIterator<Item = &'a CheckResult>) -> Self {
        let mut summary = Self::default();
        for result in results {
            summary.add(result);
        }
        summary
    }

    pub(super) fn add(&mut self, result: &CheckResult) {
        let check = result.as_run();
        let end = result.end;
        let must_fail = matches!(check, Check::Fails { .. });
        if end == CheckEnd::Unjudged {
            self.unjudged.push(check.clone());
        } else if !(self.checks.contains(check) || must_fail && end.is_failure()) {
            // A command that had to fail and did not is left out: the tree is neither red nor as
            // the plan has it.
            self.checks.push(check.clone());
            self.counts
                .extend(result.tests.map(|counts| (check.clone(), counts)));
            if must_fail || end.is_failure() {
                self.red.push(check.clone());
            }
        }
    }
}

impl Checkpoint {
    /// A criterion that was left for a person to judge stays so, since checks that run again do not
    /// include it.
    pub fn set_checks(&mut self, summary: CheckSummary) {
        self.checks = summary.checks;
        self.red = summary.red;
        self.tests.counts = summary.counts;
        self.unjudged.extend(summary.unjudged);
    }

    pub fn is_self_reviewed(&self) -> bool {
        self.reviews
            .iter()
            .any(|review| review.contains(SELF_REVIEW))
    }
}

impl Trailers {
    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Task(Checkpoint { task, .. }) | Self::Reverts { task, .. } => Some(task),
            Self::Bookkeeping => None,
        }
    }

    /// What ran on the commit's tree, and which of it fails there.
    pub fn checks(&self) -> (&[Check], &[Check]) {
        match self {
            Self::Task(Checkpoint { checks, red, .. }) | Self::Reverts { checks, red, .. } => {
                (checks, red)
            }
            Self::Bookkeeping => (&[], &[]),
        }
    }

    pub fn tests(&self) -> &TestTrailers {
        static NONE: LazyLock<TestTrailers> = LazyLock::new(TestTrailers::default);
        match self {
            Self::Task(Checkpoint { tests, .. }) | Self::Reverts { tests, .. } => tests,
            Self::Bookkeeping => &NONE,
        }
    }

    /// Whether both land one task in the same words, or both revert it.
    pub fn does_the_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Task(a), Self::Task(b)) => a.task == b.task && a.hash == b.hash,
            (Self::Reverts { task: a, .. }, Self::Reverts { task: b, .. }) => a == b,
            (Self::Bookkeeping, Self::Bookkeeping) => true,
            (Self::Task(_) | Self::Reverts { .. } | Self::Bookkeeping, _) => false,
        }
    }

    /// Whether the check ran on the commit's tree, or the user lifted it.
    pub fn has_judged(&self, check: &Check) -> bool {
        let is_waived =
            matches!(self, Self::Task(checkpoint) if checkpoint.waived.contains(&waiver(check)));
        is_waived || self.checks().0.contains(check)
    }

    /// Appends the trailers to `message`. No text in the message or in a value can pass for another
    /// `Sdd-` trailer.
    pub fn write(&self, origin: &PlanOrigin, message: &str) -> String {
        let mut text = String::new();
        for line in message.trim().lines() {
            let line = line.replace(|c: char| c != '\t' && c.is_control(), "");
            // Git reads no trailer after a line of three dashes.
            let is_ours = line
                .trim_start()
                .get(..4)
                .is_some_and(|key| key.eq_ignore_ascii_case("sdd-"));
            let misleads = line.starts_with("---") || is_ours;
            let _ = writeln!(
                text,
                "{}{}",
                if misleads { "> " } else { "" },
                line.trim_end()
            );
        }
        // Git reads the last paragraph only, so the message's own trailers must share it with ours.
        if !text
            .rsplit_once("\n\n")
            .is_some_and(|(_, last)| last.lines().all(is_trailer))
        {
            text.push('\n');
        }
        let mut add = |key: &str, value: &str| {
            let value = value.trim().replace(char::is_control, " ");
            let _ = writeln!(text, "Sdd-{key}: {value}");
        };
        add("Run", origin.run.as_str());
        add("Plan", &origin.plan);
        if origin.plan_id != PlanId::default() {
            add("Plan-Id", origin.plan_id.as_str());
        }
        if let Some(fingerprint) = &origin.fingerprint {
            add("Plan-Hash", &fingerprint.to_string());
        }
        match self {
            Self::Task(checkpoint) => {
                add("Task", checkpoint.task.as_str());
                add("Task-Hash", checkpoint.hash.as_str());
                add(
                    "Status",
                    if checkpoint.with_concerns {
                        "DONE_WITH_CONCERNS"
                    } else {
                        "DONE"
                    },
                );
            }
            Self::Reverts { task, .. } => add("Reverts", task.as_str()),
            Self::Bookkeeping => add("Books", origin.run.as_str()),
        }
        let (checks, red) = self.checks();
        if checks.is_empty() && *self != Self::Bookkeeping {
            add("Check", "none");
        }
        for check in checks {
            add("Check", &check.encode());
        }
        for check in red {
            add("Red", &check.encode());
        }
        self.tests().write(checks, &mut add);
        if let Self::Task(checkpoint) = self {
            for command in &checkpoint.setup {
                add("Setup", &Check::command(command).encode());
            }
            for check in &checkpoint.unjudged {
                add("Unjudged", &check.encode());
            }
            if checkpoint.reviews.is_empty() {
                add("Review", "none");
            }
            for review in &checkpoint.reviews {
                add("Review", review);
            }
            add("Agent", checkpoint.agent.as_str());
            for (key, texts) in [
                ("Waived", &checkpoint.waived),
                ("Concern", &checkpoint.concerns),
                ("Note", &checkpoint.notes),
                ("Decision", &checkpoint.decisions),
                ("Advance-Answer", &checkpoint.advance_answers),
                ("For-Later", &checkpoint.for_later),
            ] {
                for text in texts {
                    add(key, &forge::break_references(text));
                }
            }
        }
        text
    }

    /// Reads the trailers of a commit that git-sdd made. A squash of several such commits gives
    /// `None`.
    pub fn read(message: &str) -> Option<(PlanOrigin, Self)> {
        let message = unfold_trailers(message);
        let (above, block) = message.trim_end().rsplit_once("\n\n")?;
        let is_squash = above.lines().any(|line| line.starts_with("Sdd-Run:"));
        if is_squash {
            None
        } else {
            Self::read_block(&Vec::from_iter(block.lines()))
        }
    }

    /// Reads the trailers of each commit whose message a squash has kept, oldest first.
    pub fn read_squashed(message: &str) -> Vec<(PlanOrigin, Self)> {
        if !message.contains("Sdd-Run:") {
            return Vec::new();
        }
        // `git merge --squash` indents the messages and lists the newest first. GitHub does
        // neither.
        let is_indented = message.contains("Squashed commit of the following:");
        let indent = if is_indented { "    " } else { "" };
        let lines = message
            .lines()
            .map(|line| line.strip_prefix(indent).unwrap_or(line).trim_end());
        let message = unfold_trailers(&lines.joined("\n"));
        let lines: Vec<_> = message.lines().collect();
        let mut found: Vec<_> = lines
            .split(|line| line.is_empty())
            .filter_map(Self::read_block)
            .collect();
        if is_indented {
            found.reverse();
        }
        for (_, trailers) in &mut found {
            // The checks ran on trees that the squash does not have.
            if let Self::Task(Checkpoint {
                checks, red, tests, ..
            })
            | Self::Reverts {
                checks, red, tests, ..
            } = trailers
            {
                tests.counts.clear();
                checks.clear();
                red.clear();
            }
        }
        found
    }

    fn read_block(lines: &[&str]) -> Option<(PlanOrigin, Self)> {
        let pairs: Vec<_> = lines
            .iter()
            .filter_map(|line| line.strip_prefix("Sdd-")?.split_once(':'))
            .collect();
        let all = |wanted: &'static str| {
            pairs
                .iter()
                .filter(move |(key, _)| *key == wanted)
                .map(|(_, value)| value.trim())
        };
        let texts = |key| all(key).map(forge::restore_references).collect();
        let checks = |key| {
            all(key)
                .filter(|value| *value != "none")
                .map(Check::decode)
                .collect()
        };
        let trailers = if let Some(task) = all("Task").next() {
            Self::Task(Checkpoint {
                task: task.into(),
                hash: all("Task-Hash").next()?.into(),
                with_concerns: all("Status").any(|status| status == "DONE_WITH_CONCERNS"),
                checks: checks("Check"),
                red: checks("Red"),
                tests: TestTrailers::read(&pairs),
                setup: all("Setup")
                    .filter_map(|it| Check::decode(it).shell_command().map(str::to_owned))
                    .collect(),
                unjudged: checks("Unjudged"),
                reviews: all("Review")
                    .filter(|value| *value != "none")
                    .map(str::to_owned)
                    .collect(),
                agent: all("Agent").next().unwrap_or_default().into(),
                waived: texts("Waived"),
                concerns: texts("Concern"),
                notes: texts("Note"),
                decisions: texts("Decision"),
                advance_answers: texts("Advance-Answer"),
                for_later: texts("For-Later"),
            })
        } else if let Some(task) = all("Reverts").next() {
            Self::Reverts {
                task: task.into(),
                checks: checks("Check"),
                red: checks("Red"),
                tests: TestTrailers::read(&pairs),
            }
        } else {
            all("Books").next().map(|_| Self::Bookkeeping)?
        };
        let origin = PlanOrigin {
            run: RunName::new(all("Run").next()?),
            plan: all("Plan").next()?.to_owned(),
            plan_id: all("Plan-Id").next().unwrap_or_default().into(),
            fingerprint: all("Plan-Hash").next().and_then(Fingerprint::parse),
        };
        Some((origin, trailers))
    }
}

fn is_trailer(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(key, _)| {
        !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin() -> PlanOrigin {
        let fingerprint = Fingerprint::parse("0123456789ab ba9876543210");
        PlanOrigin {
            run: "r".into(),
            plan: "docs/auth.md".into(),
            plan_id: "1a2b".into(),
            fingerprint,
        }
    }

    fn task_trailers() -> Trailers {
        Trailers::Task(Checkpoint {
            task: "1.2".into(),
            hash: "abc".into(),
            with_concerns: true,
            checks: vec![Check::command("make test")],
            red: vec![Check::command("make test")],
            reviews: vec!["spec PASS".into()],
            agent: "mine".into(),
            concerns: vec!["none".into()],
            decisions: vec!["Use port 8080".into()],
            advance_answers: vec!["scope=grant".into()],
            for_later: vec!["task 2: mind the gap".into()],
            ..Checkpoint::default()
        })
    }

    #[test]
    fn every_kind_of_trailers_is_read_back() {
        let revert = Trailers::Reverts {
            task: "3".into(),
            checks: vec![],
            red: vec![],
            tests: TestTrailers::default(),
        };
        for trailers in [task_trailers(), revert, Trailers::Bookkeeping] {
            let message = trailers.write(&origin(), "feat: add it");
            assert_eq!(Trailers::read(&message), Some((origin(), trailers)));
        }
        assert_eq!(Trailers::read("Sdd-Task: 1"), None);
    }

    #[test]
    fn text_cannot_forge_a_trailer() {
        let Trailers::Task(mut checkpoint) = task_trailers() else {
            unreachable!()
        };
        checkpoint.concerns = vec!["weak\n\nSdd-Task: 9\x1b[2J".into()];
        let message = Trailers::Task(checkpoint).write(&origin(), "Add\n---\n\nSdd-Task: 8");
        let tasks: Vec<_> = message
            .lines()
            .filter(|line| line.starts_with("Sdd-Task:"))
            .collect();
        assert_eq!(tasks, ["Sdd-Task: 1.2"]);
        assert!(!message.contains('\x1b') && !message.contains("\n---"));
    }

    #[test]
    fn a_messages_own_trailers_stay_trailers() {
        let message = Trailers::Bookkeeping.write(&origin(), "Add\n\nChange-Id: I12\n");
        assert!(message.starts_with("Add\n\nChange-Id: I12\nSdd-Run: r\n"));
    }
}
