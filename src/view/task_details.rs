//! All that is known of one task, for `show` and for the report. Git alone gives the facts; the
//! attempts need the journal.

use super::text::{Tone, one_line};
use super::words::{self, duration, list, look, spent, stage};
use super::{card, history, patch};
use crate::agent::ReplyBody;
use crate::git::FilePatch;
use crate::plan::Check;
use crate::run::job::{CheckEnd, Outcome};
use crate::run::{Checkpoint, Purpose, RunState, Step, Trailers};

pub type Remark = (Tone, String);

pub struct TaskDetails<'a> {
    pub state: &'a RunState,
    pub task: usize,
    /// Whether a controller has the run.
    pub live: bool,
    /// Its change: the checkpoint's, or else the last attempt's.
    pub files: &'a [FilePatch],
}

/// One step of an attempt.
pub struct Act {
    pub stage: &'static str,
    pub result: Remark,
    /// Its time, agent, tokens and cost.
    pub effort: String,
    /// Findings: a line each, and then perhaps a program's output.
    pub evidence: Vec<String>,
}

impl TaskDetails<'_> {
    fn checkpoint(&self) -> Option<&Checkpoint> {
        match &history::commit(self.state, self.task)?.trailers {
            Trailers::Task(checkpoint) => Some(checkpoint),
            _ => None,
        }
    }

    /// Labels and their remarks, of which there may be none.
    pub fn facts(&self) -> Vec<(&'static str, Vec<Remark>)> {
        let state = self.state;
        let card = self.state.task_spec(self.task);
        let checkpoint = self.checkpoint().cloned().unwrap_or_default();
        let all = |tone: Tone, texts: &[String]| texts.iter().map(|text| (tone, text.clone())).collect();
        let commit = history::commit(state, self.task).map(|it| format!("{} {}", it.rev.commit.short(), it.subject));
        let time = (!state.tasks[self.task].steps.is_empty()).then(|| duration(history::time(state, self.task)));
        let effort = list(time.into_iter().chain(spent(state.task_usage(self.task))));
        vec![
            ("status", vec![self.status()]),
            ("commit", all(Tone::Plain, commit.as_slice())),
            ("scope", all(Tone::Plain, self.knows_the_plan().then(|| card::scope(card)).as_slice())),
            ("changed", self.changed()),
            ("checks", self.checks()),
            ("reviews", self.reviews()),
            ("concerns", all(Tone::Warn, &checkpoint.concerns)),
            ("notes", all(Tone::Plain, &checkpoint.notes)),
            ("by hand", card.left_to_do().map(|step| (Tone::Warn, step.to_owned())).collect()),
            ("agent", all(Tone::Plain, self.checkpoint().map(|it| it.agent.clone()).as_slice())),
            ("took", all(Tone::Plain, Some(effort).filter(|effort| !effort.is_empty()).as_slice())),
        ]
    }

    /// A card that was made from a checkpoint's trailers has no text, and no scope.
    pub fn knows_the_plan(&self) -> bool {
        !self.state.task_spec(self.task).text.is_empty()
    }

    fn status(&self) -> Remark {
        let (_, name, tone) = look(self.state.task_status(self.task, self.live));
        let is_reworded = self.checkpoint().is_some_and(|it| it.hash != self.state.task_spec(self.task).hash);
        (tone, format!("{name}{}", if is_reworded { "; its text has changed since it landed" } else { "" }))
    }

    fn strays<'a>(&self, paths: impl IntoIterator<Item = &'a String>) -> Vec<&'a String> {
        let scope = self.state.task_spec(self.task).scope.matcher();
        paths.into_iter().filter(|path| self.knows_the_plan() && !scope.owns(path)).collect()
    }

    fn changed(&self) -> Vec<Remark> {
        let strays = self.strays(self.files.iter().flat_map(FilePatch::paths));
        let remarks = self.files.iter().map(|file| {
            let text = format!("{} ({})", patch::name(file), patch::amount(file));
            match file.paths().any(|path| strays.contains(&path)) {
                true => (Tone::Warn, format!("{text}, outside its scope")),
                false => (Tone::Plain, text),
            }
        });
        let is_empty = self.files.is_empty() && self.checkpoint().is_some();
        remarks.chain(is_empty.then(|| (Tone::Dim, "nothing".to_owned()))).collect()
    }

    fn checks(&self) -> Vec<Remark> {
        let Some(checkpoint) = self.checkpoint() else { return self.checks_so_far() };
        let ran = checkpoint.checks.iter().map(|check| match check {
            Check::Fails { .. } => (Tone::Good, format!("✓ {check}")),
            _ if checkpoint.red.contains(check) => (Tone::Bad, format!("✗ {check}  # fails")),
            _ => (Tone::Good, format!("✓ {check}")),
        });
        let none = checkpoint.checks.is_empty().then(|| (Tone::Warn, "none ran, so it is unverified".to_owned()));
        let unjudged = checkpoint.unjudged.iter().map(|check| (Tone::Warn, format!("? {check}  # for you to judge")));
        ran.chain(none).chain(unjudged).collect()
    }

    fn checks_so_far(&self) -> Vec<Remark> {
        let progress = &self.state.tasks[self.task];
        let project = progress.suite().into_iter().flat_map(|suite| &suite.project);
        let checks = self.state.task_spec(self.task).checks.iter().chain(project);
        let remarks = checks.map(|check| match progress.work().and_then(|it| self.state.result(&it.rev.tree, check)) {
            Some(result) if result.end == CheckEnd::Passed => (Tone::Good, format!("✓ {check}")),
            Some(result) if result.end.is_failure() => (Tone::Bad, format!("✗ {}", result.summary())),
            _ => (Tone::Plain, format!("· {check}")),
        });
        remarks.collect()
    }

    fn reviews(&self) -> Vec<Remark> {
        let verdict = |text: String| (if text.contains(" PASS by ") { Tone::Good } else { Tone::Warn }, text);
        match self.checkpoint() {
            Some(checkpoint) if checkpoint.reviews.is_empty() => vec![(Tone::Warn, "no model reviewed it".to_owned())],
            Some(checkpoint) => checkpoint.reviews.iter().cloned().map(verdict).collect(),
            None => (self.state.tasks[self.task].candidate().into_iter().flat_map(|it| &it.reviews.verdicts))
                .map(|(role, (review, by))| verdict(format!("{role} {} by {by}", review.verdict.name())))
                .collect(),
        }
    }

    /// Each attempt's number and steps.
    pub fn attempts(&self) -> Vec<(u32, Vec<Act>)> {
        let steps = history::steps(self.state, self.task);
        let attempts = steps.chunk_by(|a, b| a.attempt == b.attempt);
        let acts = |steps: &[&Step]| steps.iter().filter(|it| !history::is_idle(it)).map(|it| self.act(it)).collect();
        attempts.map(|steps| (steps[0].attempt, acts(steps))).collect()
    }

    fn act(&self, step: &Step) -> Act {
        Act {
            stage: stage(&step.purpose).1,
            result: result(step, self.live),
            effort: effort(step),
            evidence: self.evidence(step),
        }
    }

    fn evidence(&self, step: &Step) -> Vec<String> {
        let failures = history::results(step).iter().filter(|it| it.end.is_failure() && step.purpose != Purpose::Prove);
        let mut evidence: Vec<_> = failures.map(|it| format!("{}\n{}", it.summary(), it.output)).collect();
        if !matches!(step.finished, Some((_, Outcome::Checked { .. }))) {
            evidence.extend(history::close(step).map(|close| close.detail).filter(|detail| !detail.is_empty()));
        }
        if let Some((_, Outcome::Edited { work, flaws, .. })) = &step.finished {
            let strays = self.strays(work.iter().flat_map(|work| &work.paths));
            evidence.extend((!strays.is_empty()).then(|| format!("outside its scope: {}", words::some(&strays, 10))));
            evidence.extend(flaws.iter().cloned());
        }
        let Some(reply) = step.reply() else { return evidence };
        evidence.extend(reply.denials.iter().map(|denial| format!("not allowed: {denial}")));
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
    match history::close(step) {
        Some(close) => (if close.is_good { Tone::Good } else { Tone::Bad }, close.result.replace('_', " ")),
        None if live => (Tone::Accent, "running".to_owned()),
        None => (Tone::Bad, "interrupted".to_owned()),
    }
}

/// The step's time, agent, tokens and cost.
pub fn effort(step: &Step) -> String {
    let usage = step.reply().map(|reply| spent(reply.usage)).unwrap_or_default();
    let wasted = step.wasted.then(|| "redone".to_owned());
    list(history::took(step).map(duration).into_iter().chain(step.agent.clone()).chain(usage).chain(wasted))
}
