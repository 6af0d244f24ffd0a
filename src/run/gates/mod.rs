//! Takes one attempt through the gates, in their order: its reply, the scope, the hooks, the
//! checks, the reviews. The first gate that is not passed says what the attempt needs next. Where
//! other tasks stand is up to `decide`.

mod checks;

use super::attempt::{HookGate, ScopeGate, Simplifier};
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
        Gates::simplify,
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
        let work = &candidate.work;
        let accepted = self.submission.accepted;
        let exceptions = &self.task.exceptions;
        let mut paths = candidate.scope.extra().to_vec();
        paths.retain(|path| !exceptions.granted_paths.contains(path));
        // The scope may have been made strict since the paths were admitted.
        if candidate.scope != ScopeGate::Unchecked && (paths.is_empty() || !self.rules.strict_scope)
        {
            let asks = !(paths.is_empty() || accepted || self.has_spec_reviewer(candidate));
            return asks.then(|| {
                Next::Ask(QuestionKind::Scope {
                    paths,
                    requests: exceptions.requested_paths.clone(),
                })
            });
        }
        let outside = self.state.outside_scope(self.rules, self.index, work);
        // An earlier task may have done this one's work too, which the spec reviewer can tell.
        let is_done_by_others = self.has_spec_reviewer(candidate)
            && self
                .spec
                .files
                .iter()
                .all(|file| self.state.granted_paths.contains(file));
        let verifiable = self
            .spec
            .checks
            .iter()
            .any(|check| !matches!(check, Check::ManualVerify { .. }));
        Some(if !outside.refused.is_empty() && accepted {
            Next::Prepare(Purpose::Restore {
                paths: outside.refused_paths(),
            })
        } else if !outside.refused.is_empty() {
            fault(outside.findings())
        } else if work.paths.is_empty()
            && !self.spec.files.is_empty()
            && !verifiable
            && !is_done_by_others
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
            HookGate::Refused {
                is_blameless: true,
                message: Some(_),
                ..
            } if self.state.is_refusing_hook_waived => None,
            HookGate::Refused {
                output,
                is_blameless: true,
                ..
            } if !self.submission.accepted && !candidate.insisted => {
                Some(Next::Ask(QuestionKind::Hook {
                    output: output.clone(),
                }))
            }
            HookGate::Refused { output, .. } if !self.submission.accepted => {
                Some(fault(vec![format!(
                    "A commit hook refused the change.\n{output}"
                )]))
            }
            hooks => (self.rules.has_hooks && hooks.message().is_none())
                .then_some(Next::Prepare(Purpose::Hooks)),
        }
    }

    /// Whether an agent has given the spec review, or is going to.
    fn has_spec_reviewer(&self, candidate: &Candidate) -> bool {
        self.rules.reviewers != Reviewers::Person
            && self.rules.reviewing().contains(&Role::SpecReviewer)
            && (candidate.reviews.verdicts.contains_key(&Role::SpecReviewer)
                || !candidate.reviews.self_reviewed)
    }

    /// The simplifier cannot fail the attempt.
    fn simplify(&self, candidate: &Candidate) -> Option<Next> {
        let is_due = self.rules.simplifier
            && !self.submission.accepted
            && candidate.simplifier == Simplifier::NotRun
            && self
                .submission
                .report()
                .is_some_and(|report| report.simplification_requested)
            && self.spec.tier != Tier::Mechanical
            && !candidate
                .work
                .paths
                .iter()
                .all(|path| scope::is_configuration(path));
        is_due.then(|| Next::Queue(vec![Purpose::Simplify]))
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
