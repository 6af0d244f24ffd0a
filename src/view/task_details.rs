//! Gathers all that is known about one task, for `show` and for the report to lay out. The facts of
//! a landed task come from git alone, so they are also there in a clone. The attempts come from the
//! journal.

use super::text::{Text, Tone, one_line};
use super::words::{self, StatusStyle, duration, list, status_style, usage_parts, with_usage};
use super::{diff, steps, task_spec, test_changes};
use crate::agent::ReplyBody;
use crate::git::FilePatch;
use crate::plan::Check;
use crate::run::job::Outcome;
use crate::run::{CheckEnd, CheckResult, Checkpoint, Purpose, RunState, Step, Trailers};

/// A short text with its tone, which the terminal and the report each style in their own way.
pub struct Remark {
    pub tone: Tone,
    pub text: String,
}

impl Tone {
    pub fn remark(self, text: impl Into<String>) -> Remark {
        Remark {
            tone: self,
            text: text.into(),
        }
    }

    fn remarks(self, texts: impl IntoIterator<Item: Into<String>>) -> Vec<Remark> {
        texts.into_iter().map(|text| self.remark(text)).collect()
    }
}

impl Remark {
    pub fn paint(&self) -> Text {
        self.tone.paint(&self.text)
    }
}

pub struct TaskDetails<'a> {
    pub state: &'a RunState,
    pub task: usize,
    pub live: bool,
    /// The files that the task changed, in its work in progress, its checkpoint or its last
    /// attempt.
    pub files: &'a [FilePatch],
}

impl TaskDetails<'_> {
    fn checkpoint(&self) -> Option<&Checkpoint> {
        match &steps::commit(self.state, self.task)?.trailers {
            Trailers::Task(checkpoint) => Some(checkpoint),
            _ => None,
        }
    }

    /// The facts about the task, each as a label and its remarks. A label may have no remarks.
    pub fn facts(&self) -> Vec<(&'static str, Vec<Remark>)> {
        let state = self.state;
        let spec = state.task_spec(self.task);
        let checkpoint = self.checkpoint().cloned().unwrap_or_default();
        let scope = self.has_plan_text().then(|| task_spec::scope(spec));
        let agent = self.checkpoint().map(|it| it.agent.to_string());
        let commit = steps::commit(state, self.task)
            .map(|it| format!("{} {}", it.rev.commit.short(), it.subject));
        let time = (!state.tasks[self.task].steps.is_empty())
            .then(|| duration(steps::time(state, self.task)));
        let effort = with_usage(time, state.task_usage(self.task));
        vec![
            ("status", vec![self.status()]),
            ("commit", Tone::Plain.remarks(commit)),
            ("scope", Tone::Plain.remarks(scope)),
            ("changed", self.changed()),
            ("checks", self.checks()),
            (
                "tests",
                test_changes::of_commit(&checkpoint.tests)
                    .map(|(tone, text)| tone.remark(text))
                    .collect(),
            ),
            ("reviews", self.reviews()),
            ("you said", self.decisions()),
            ("concerns", Tone::Warn.remarks(checkpoint.concerns)),
            ("notes", Tone::Plain.remarks(checkpoint.notes)),
            ("for later", Tone::Plain.remarks(checkpoint.for_later)),
            ("by hand", Tone::Warn.remarks(spec.left_to_do())),
            ("agent", Tone::Plain.remarks(agent)),
            (
                "took",
                Tone::Plain.remarks((!effort.is_empty()).then_some(effort)),
            ),
        ]
    }

    /// Whether the plan's text and scope for the task are known. They are not if the task's spec
    /// was rebuilt from the trailers of its checkpoint.
    pub fn has_plan_text(&self) -> bool {
        !self.state.task_spec(self.task).text.is_empty()
    }

    fn status(&self) -> Remark {
        let StatusStyle { name, tone, .. } =
            status_style(self.state.task_status(self.task, self.live));
        let is_reworded = self
            .checkpoint()
            .is_some_and(|it| it.hash != self.state.task_spec(self.task).hash);
        if is_reworded {
            tone.remark(format!("{name}; its text has changed since it landed"))
        } else {
            tone.remark(name)
        }
    }

    fn decisions(&self) -> Vec<Remark> {
        let private = self
            .state
            .user_notes(self.task)
            .filter(|it| it.is_private)
            .count();
        let mut remarks = Tone::Plain.remarks(self.state.decisions(self.task));
        remarks
            .extend((private > 0).then(|| Tone::Dim.remark(words::count(private, "private note"))));
        remarks
    }

    fn outside_scope<'a>(&self, paths: impl IntoIterator<Item = &'a String>) -> Vec<&'a String> {
        let scope = self.state.task_spec(self.task).scope.matcher();
        paths
            .into_iter()
            .filter(|path| self.has_plan_text() && !scope.owns(path))
            .collect()
    }

    fn changed(&self) -> Vec<Remark> {
        let outside_scope = self.outside_scope(self.files.iter().flat_map(FilePatch::paths));
        let remarks = self.files.iter().map(|file| {
            let text = format!("{} ({})", diff::name(file), diff::amount(file));
            match file.paths().any(|path| outside_scope.contains(&path)) {
                true => Tone::Warn.remark(format!("{text}, outside its scope")),
                false => Tone::Plain.remark(text),
            }
        });
        let is_empty = self.files.is_empty() && self.checkpoint().is_some();
        remarks
            .chain(is_empty.then(|| Tone::Dim.remark("nothing")))
            .collect()
    }

    fn checks(&self) -> Vec<Remark> {
        let Some(checkpoint) = self.checkpoint() else {
            return self.checks_so_far();
        };
        let ran = checkpoint.checks.iter().map(|check| {
            let counts = checkpoint.tests.counts_of(check);
            let is_red = checkpoint.red.contains(check) && !matches!(check, Check::Fails { .. });
            match counts {
                Some(counts) if is_red => Tone::Warn.remark(format!("! {check}  # {counts}")),
                Some(counts) => Tone::Good.remark(format!("✓ {check}  # {counts}")),
                None if is_red => Tone::Bad.remark(format!("✗ {check}  # fails")),
                None => Tone::Good.remark(format!("✓ {check}")),
            }
        });
        let none = checkpoint
            .checks
            .is_empty()
            .then(|| Tone::Warn.remark("none ran, so it is unverified"));
        let unjudged = checkpoint
            .unjudged
            .iter()
            .map(|check| Tone::Warn.remark(format!("? {check}  # for you to judge")));
        ran.chain(none).chain(unjudged).collect()
    }

    fn checks_so_far(&self) -> Vec<Remark> {
        let task_state = &self.state.tasks[self.task];
        let project = task_state
            .suite()
            .into_iter()
            .flat_map(|suite| &suite.project);
        let checks = self.state.task_spec(self.task).checks.iter().chain(project);
        let result = |check: &Check| {
            task_state
                .check_results()
                .iter()
                .find(|it| it.check == *check)
        };
        checks
            .map(|check| match result(check) {
                Some(result) if result.end == CheckEnd::Passed => {
                    Tone::Good.remark(format!("✓ {check}"))
                }
                Some(result) if !result.is_fault() && result.end.is_failure() => {
                    Tone::Warn.remark(format!("! {}", result.summary()))
                }
                Some(result) if result.end.is_failure() => {
                    Tone::Bad.remark(format!("✗ {}", result.summary()))
                }
                _ => Tone::Plain.remark(format!("· {check}")),
            })
            .collect()
    }

    fn reviews(&self) -> Vec<Remark> {
        let verdict = |text: String| {
            (if text.contains(" PASS by ") {
                Tone::Good
            } else {
                Tone::Warn
            })
            .remark(text)
        };
        match self.checkpoint() {
            Some(checkpoint) if checkpoint.reviews.is_empty() => {
                vec![Tone::Warn.remark("no model reviewed it")]
            }
            Some(checkpoint) => checkpoint.reviews.iter().cloned().map(verdict).collect(),
            None => (self.state.tasks[self.task]
                .candidate()
                .into_iter()
                .flat_map(|it| &it.reviews.verdicts))
            .map(|(role, (review, by))| {
                verdict(format!("{role} {} by {by}", review.verdict.name()))
            })
            .collect(),
        }
    }

    /// The number of each attempt, with its steps.
    pub fn attempts(&self) -> Vec<(u32, Vec<&Step>)> {
        let steps = steps::of_task(self.state, self.task);
        let mut attempts = Vec::new();
        for attempt in steps.chunk_by(|a, b| a.attempt == b.attempt) {
            let mut shown = attempt.to_vec();
            shown.retain(|step| !steps::had_nothing_to_check(step));
            attempts.push((attempt[0].attempt, shown));
        }
        attempts
    }

    /// The step's findings. Each is one line, which may be followed by a program's output.
    pub fn evidence(&self, step: &Step) -> Vec<String> {
        let mut evidence = Vec::new();
        if step.purpose != Purpose::Prove {
            evidence.extend(
                steps::results(step)
                    .iter()
                    .filter(|it| it.is_fault())
                    .map(CheckResult::report),
            );
        }
        if !matches!(step.finished, Some((_, Outcome::Checked { .. }))) {
            evidence.extend(
                steps::result(step)
                    .map(|result| result.detail)
                    .filter(|detail| !detail.is_empty()),
            );
        }
        if let Some((_, Outcome::Edited { work, flaws, .. })) = &step.finished {
            let outside_scope = self.outside_scope(work.iter().flat_map(|work| &work.paths));
            evidence.extend((!outside_scope.is_empty()).then(|| {
                format!(
                    "outside its scope: {}",
                    words::list_some(&outside_scope, 10)
                )
            }));
            evidence.extend(flaws.iter().cloned());
        }
        let Some(reply) = step.reply() else {
            return evidence;
        };
        evidence.extend(
            reply
                .denials
                .iter()
                .map(|denial| format!("not allowed: {denial}")),
        );
        match &reply.body {
            ReplyBody::Review(review) => {
                let mut findings: Vec<_> = review.findings.iter().collect();
                findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
                evidence.extend(findings.iter().map(ToString::to_string));
            }
            ReplyBody::Report(report) if !report.notes.trim().is_empty() => {
                evidence.push(format!("it says: {}", one_line(&report.notes)));
            }
            _ => {}
        }
        evidence
    }
}

/// How the step ended, in a word or two.
pub fn result(step: &Step, live: bool) -> Remark {
    match steps::result(step) {
        Some(result) => {
            let tone = if result.is_good {
                Tone::Good
            } else {
                Tone::Bad
            };
            tone.remark(result.label)
        }
        None if live => Tone::Accent.remark("running"),
        None => Tone::Bad.remark("interrupted"),
    }
}

/// The step's time, agent, tokens and cost.
pub fn effort(step: &Step) -> String {
    let mut facts = Vec::from_iter(steps::took(step).map(duration));
    facts.extend(step.agent.as_ref().map(ToString::to_string));
    facts.extend(
        step.reply()
            .iter()
            .flat_map(|reply| usage_parts(reply.usage)),
    );
    facts.extend(step.wasted.then(|| "redone".to_owned()));
    list(facts)
}
