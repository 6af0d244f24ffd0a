//! Takes one attempt through the gates, in their order: its reply, the scope, the hooks, the
//! checks, the reviews. The first gate that is not passed says what the attempt needs next. Where
//! other tasks stand is up to `decide`.

use super::attempt::{Conflict, HookGate, Proof, ScopeGate, Simplifier};
use super::job::{CheckEnd, CheckResult};
use super::{
    Candidate, Decision, Implementer, Purpose, QuestionKind, Reviewers, Rules, RunState,
    Submission, TaskSpec, TaskState,
};
use crate::agent::{Failure, Finding, ReplyBody, Report, ReportStatus, Role, Severity};
use crate::id::Rev;
use crate::plan::{Check, Format, Tier, scope};

const MAX_EXPLORATIONS: u8 = 2;
const MAX_REVIEW_TRIES: usize = 2;

/// What an attempt needs next.
#[derive(Debug)]
pub(super) enum Next {
    Implement,
    Decide(Decision),
    Ask(QuestionKind),
    /// A step that comes before the attempt joins the merge queue.
    Prepare(Purpose),
    /// The attempt belongs in the merge queue, and needs these steps. With none, it waits for a
    /// person's verdicts.
    Queue(Vec<Purpose>),
    Land,
    Fault(Box<Fault>),
}

/// Something is wrong with the attempt. Whether the attempt is to blame depends on what it was
/// built on.
#[derive(Debug)]
pub(super) struct Fault {
    pub findings: Vec<String>,
    /// The base on which the fault showed, if another base might not show it.
    pub on: Option<Rev>,
    /// What to do in place of a revision, if the attempt is to blame.
    pub instead: Option<Next>,
}

fn fault(findings: Vec<String>) -> Next {
    Next::Fault(Box::new(Fault {
        findings,
        on: None,
        instead: None,
    }))
}

fn fault_on(base: &Rev, findings: Vec<String>, question: Option<QuestionKind>) -> Next {
    Next::Fault(Box::new(Fault {
        findings,
        on: Some(base.clone()),
        instead: question.map(Next::Ask),
    }))
}

/// The implementer could not go on, and a revision would not help it.
fn stuck(instead: Next) -> Next {
    Next::Fault(Box::new(Fault {
        findings: Vec::new(),
        on: None,
        instead: Some(instead),
    }))
}

pub(super) fn next(state: &RunState, rules: &Rules, index: usize) -> Next {
    let task = &state.tasks[index];
    let Some(submission) = task.submission() else {
        return Next::Implement;
    };
    let gates = Gates {
        state,
        rules,
        index,
        spec: state.task_spec(index),
        task,
        submission,
    };
    if let Some(next) = gates.reply() {
        return next;
    }
    let Some(candidate) = &submission.candidate else {
        return fault(vec!["The attempt left no files to take.".into()]);
    };
    let order = [
        Gates::scope,
        Gates::hooks,
        Gates::checks,
        Gates::simplify_and_prove,
        Gates::reviews,
        Gates::context_update,
    ];
    order
        .into_iter()
        .find_map(|gate| gate(&gates, candidate))
        .unwrap_or(Next::Land)
}

/// Each method is a gate, and gives `None` if the attempt has passed it.
struct Gates<'a> {
    state: &'a RunState,
    rules: &'a Rules,
    index: usize,
    spec: &'a TaskSpec,
    task: &'a TaskState,
    submission: &'a Submission,
}

impl Gates<'_> {
    fn reply(&self) -> Option<Next> {
        let Submission {
            attempt,
            reply,
            flaws,
            explorer_failed,
            accepted,
            ..
        } = self.submission;
        if *accepted {
            return None;
        }
        let report = reply.report();
        let done = report.is_some_and(Report::is_done);
        let needs_context = report.is_some_and(|it| it.status == ReportStatus::NeedsContext);
        let changed_nothing = self.task.work().is_none_or(|work| work.paths.is_empty())
            && !self.spec.files.is_empty();
        if !reply.denials.is_empty() && !needs_context && (!done || changed_nothing) {
            return Some(stuck(Next::Ask(QuestionKind::Denied {
                denials: reply.denials.clone(),
            })));
        }
        let report = match &reply.body {
            ReplyBody::Report(report) => report,
            ReplyBody::Failed(failure @ Failure::BriefTooLong { .. })
                if self.task.feedback.findings.is_empty() =>
            {
                return Some(Next::Ask(QuestionKind::Blocked {
                    blocker: failure.to_string(),
                    required_action: Some(
                        "Split the task, or shorten the documents that its brief carries.".into(),
                    ),
                }));
            }
            ReplyBody::Failed(failure) => return Some(self.unfinished(&failure.to_string())),
            _ => return Some(self.unfinished("its reply was no completion block")),
        };
        let reason = |text: &Option<String>| {
            text.iter()
                .chain([&report.notes])
                .find(|text| !text.trim().is_empty())
                .cloned()
                .unwrap_or_else(|| "It gave no reason.".into())
        };
        let retries = &self.task.retries;
        match report.status {
            ReportStatus::Done | ReportStatus::DoneWithConcerns => {
                (!flaws.is_empty()).then(|| fault(flaws.clone()))
            }
            ReportStatus::Failed => {
                Some(self.unfinished(&format!("it reported failure: {}", reason(&report.blocker))))
            }
            ReportStatus::NeedsContext => {
                let question = reason(&report.question);
                let may_explore =
                    self.rules.explorer && attempt.by != Implementer::Literal && !explorer_failed;
                Some(stuck(
                    if may_explore && retries.explorations < MAX_EXPLORATIONS {
                        Next::Prepare(Purpose::Explore { question })
                    } else {
                        Next::Ask(QuestionKind::Context {
                            question,
                            explored: retries.explorations > 0,
                        })
                    },
                ))
            }
            ReportStatus::Blocked => {
                let blocker = reason(&report.blocker);
                let required_action = report.required_action.clone();
                Some(stuck(
                    if required_action.is_none()
                        && !retries.escalated
                        && attempt.by == Implementer::Agent
                    {
                        Next::Decide(Decision::Escalate { blocker })
                    } else {
                        Next::Ask(QuestionKind::Blocked {
                            blocker,
                            required_action,
                        })
                    },
                ))
            }
        }
    }

    /// The implementer never got to the end, so the findings that it was given still stand.
    fn unfinished(&self, why: &str) -> Next {
        const LEAD: &str = "The last attempt did not finish: ";
        let earlier = self
            .task
            .feedback
            .findings
            .iter()
            .filter(|finding| !finding.starts_with(LEAD))
            .cloned();
        fault(
            [format!("{LEAD}{why}")]
                .into_iter()
                .chain(self.submission.flaws.clone())
                .chain(earlier)
                .collect(),
        )
    }

    fn scope(&self, candidate: &Candidate) -> Option<Next> {
        let Candidate { work, reviews, .. } = candidate;
        let accepted = self.submission.accepted;
        let exceptions = &self.task.exceptions;
        let mut paths = candidate.scope.extra().to_vec();
        paths.retain(|path| !exceptions.granted_paths.contains(path));
        // The scope may have been made strict since the paths were admitted.
        if candidate.scope != ScopeGate::Unchecked && (paths.is_empty() || !self.rules.strict_scope)
        {
            let has_reviewer = self.rules.reviewers != Reviewers::Person
                && self.rules.reviewing().contains(&Role::SpecReviewer);
            let is_judged =
                reviews.verdicts.contains_key(&Role::SpecReviewer) || !reviews.self_reviewed;
            let asks = !(paths.is_empty() || accepted || (has_reviewer && is_judged));
            return asks.then(|| {
                Next::Ask(QuestionKind::Scope {
                    paths,
                    requests: exceptions.requested_paths.clone(),
                })
            });
        }
        let outside = self.state.outside_scope(self.rules, self.index, work);
        let verifiable = self
            .spec
            .checks
            .iter()
            .any(|check| !matches!(check, Check::ManualVerify { .. }));
        Some(if !outside.refused.is_empty() && accepted {
            Next::Prepare(Purpose::Trim {
                paths: outside.refused_paths(),
            })
        } else if !outside.refused.is_empty() {
            fault(outside.findings())
        } else if work.paths.is_empty()
            && !self.spec.files.is_empty()
            && !verifiable
            && !self.state.has_landed_before(self.index)
            && !accepted
        {
            fault(vec![
                "The task declares files, and the attempt changed none.".into(),
            ])
        } else {
            Next::Decide(Decision::Admitted {
                extra: outside.grantable,
            })
        })
    }

    fn hooks(&self, candidate: &Candidate) -> Option<Next> {
        match &candidate.hooks {
            HookGate::Refused { output, .. } if !self.submission.accepted => {
                Some(fault(vec![format!(
                    "A commit hook refused the change.\n{output}"
                )]))
            }
            hooks => (self.rules.has_hooks && hooks.message().is_none())
                .then_some(Next::Prepare(Purpose::Hooks)),
        }
    }

    fn checks(&self, candidate: &Candidate) -> Option<Next> {
        let work = &candidate.work;
        if let Some(Conflict { onto, paths }) = &candidate.queue.conflict {
            let finding = format!(
                "The change conflicts with work that has landed since, in {}.",
                paths.join(", ")
            );
            return Some(fault_on(onto, vec![finding], None));
        }
        let run = |purpose| Some(Next::Queue(vec![purpose]));
        let Some(suite) = candidate.checks.suite() else {
            return run(Purpose::Check);
        };
        if self.submission.accepted {
            return None;
        }
        let own = self.state.own_failures(self.index);
        if own
            .iter()
            .any(|result| self.rules.has_more_time_for(result))
        {
            return run(Purpose::Check);
        }
        let failed = |failures: &[&CheckResult], question: Option<QuestionKind>| {
            let finding = |result: &&CheckResult| {
                format!("The check {}\n{}", result.summary(), result.output)
                    .trim_end()
                    .to_owned()
            };
            let denials = self.submission.reply.denials.clone();
            let is_denied_again = !denials.is_empty() && self.task.feedback.had_denials;
            fault_on(
                &work.base,
                failures.iter().map(finding).collect(),
                question.or(is_denied_again.then_some(QuestionKind::Denied { denials })),
            )
        };
        if !own.is_empty() {
            let claim = self
                .submission
                .report()
                .and_then(|report| report.wrong_check.clone());
            let never_starts = |result: &CheckResult| {
                result.end == CheckEnd::CouldNotStart
                    && self.task.feedback.unstartable.contains(&result.check)
            };
            let suspect: Vec<_> = own
                .iter()
                .copied()
                .filter(|it| claim.is_some() || never_starts(it))
                .cloned()
                .collect();
            let asks = !suspect.is_empty() && !candidate.insisted;
            let question = QuestionKind::Check {
                failed: suspect,
                claim,
            };
            return Some(failed(&own, asks.then_some(question)));
        }
        // A check with no result has not passed.
        let is_unknown = |check| {
            self.state
                .result(&work.rev.tree, check)
                .is_none_or(|it| self.rules.has_more_time_for(it))
        };
        if suite.all().any(is_unknown) {
            return run(Purpose::Check);
        }
        let ends_red = suite
            .own
            .iter()
            .any(|check| matches!(check, Check::Fails { .. }));
        let on_base = |result: &CheckResult| self.state.result(&work.base.tree, &result.check);
        let mut broken = self
            .state
            .failures(&work.rev, suite.project.iter().chain(&suite.later));
        // A test that is meant to fail excuses the project's failure, but not a project check that
        // hangs.
        broken.retain(|result| !(ends_red && matches!(result.end, CheckEnd::Failed(_))));
        broken.retain(|result| !self.task.exceptions.waived_checks.contains(&result.check));
        broken.retain(|result| !on_base(result).is_some_and(|before| before.end.is_failure()));
        if !candidate.checks.ran_on_base && broken.iter().any(|result| on_base(result).is_none()) {
            return run(Purpose::CheckBase);
        }
        (!broken.is_empty()).then(|| failed(&broken, None))
    }

    /// The simplifier, and the proof that the task's test needs the change. Neither can fail the
    /// attempt.
    fn simplify_and_prove(&self, candidate: &Candidate) -> Option<Next> {
        let paths = &candidate.work.paths;
        if self.submission.accepted {
            return None;
        }
        let simplify = self.rules.simplifier
            && candidate.simplifier == Simplifier::NotRun
            && self
                .submission
                .report()
                .is_some_and(|report| report.simplification_requested)
            && self.spec.tier != Tier::Mechanical
            && !paths.iter().all(|path| scope::is_configuration(path));
        if simplify {
            return Some(Next::Queue(vec![Purpose::Simplify]));
        }
        let prove = self.rules.test_first
            && candidate.proof == Proof::NotRun
            && !self.state.has_landed_before(self.index)
            && self.spec.proof.is_some()
            && paths.iter().any(|path| scope::is_test_file(path));
        prove.then(|| Next::Queue(vec![Purpose::Prove]))
    }

    fn reviews(&self, candidate: &Candidate) -> Option<Next> {
        let reviews = &candidate.reviews;
        if self.submission.accepted || reviews.waived {
            return None;
        }
        let failures = |role: &Role| reviews.failures.get(role).map_or(&[][..], Vec::as_slice);
        let is_missing =
            |role: &&Role| !reviews.verdicts.contains_key(role) && !reviews.self_reviewed;
        let (given_up, to_ask): (Vec<Role>, Vec<Role>) = self
            .rules
            .reviewing()
            .iter()
            .filter(is_missing)
            .partition(|role| {
                failures(role).len() >= MAX_REVIEW_TRIES
                    || matches!(failures(role), [Failure::BriefTooLong { .. }])
            });
        let findings = || {
            reviews
                .verdicts
                .iter()
                .flat_map(|(role, (review, _))| review.findings.iter().map(move |it| (role, it)))
        };
        let is_flaw_in_plan =
            |finding: &Finding| finding.dictated_by_plan && finding.severity == Severity::Critical;
        let revise = findings().any(|(_, it)| {
            (!it.dictated_by_plan && it.severity >= Severity::Major)
                || (candidate.insisted && is_flaw_in_plan(it))
        });
        if !to_ask.is_empty() {
            if self.rules.reviewers != Reviewers::Person {
                let steps = to_ask.into_iter().map(|role| Purpose::Review { role });
                return Some(Next::Queue(steps.collect()));
            } else if !revise {
                return Some(Next::Queue(Vec::new()));
            }
        }
        if revise {
            // An implementer that mended what the plan dictates would fail the spec review.
            let mendable =
                findings().filter(|(_, finding)| !finding.dictated_by_plan || candidate.insisted);
            return Some(fault(
                mendable
                    .map(|(role, finding)| format!("{role}: {finding}"))
                    .collect(),
            ));
        }
        if let Some(&role) = given_up.first() {
            let detail = failures(&role)
                .last()
                .map(ToString::to_string)
                .unwrap_or_default();
            return Some(Next::Ask(QuestionKind::NoVerdict { role, detail }));
        }
        let flaws: Vec<_> = findings()
            .map(|(_, finding)| finding.clone())
            .filter(is_flaw_in_plan)
            .collect();
        (!flaws.is_empty()).then_some(Next::Ask(QuestionKind::PlanFlaw { findings: flaws }))
    }

    fn context_update(&self, candidate: &Candidate) -> Option<Next> {
        let is_due = self.state.spec.format == Format::Project
            && self.spec.tier != Tier::Mechanical
            && self.rules.explorer
            && !candidate.context_updated
            && !candidate.reviews.self_reviewed;
        is_due.then(|| Next::Queue(vec![Purpose::UpdateContext]))
    }
}
