//! One attempt against the gates, in their order: its reply, the scope, the hooks, the checks, the
//! reviews. Nothing here looks at where other tasks stand.

use std::collections::HashSet;

use super::{Decision, Implementer, Purpose, QuestionKind, Reviewers, Rules, RunState, TaskSpec, TaskState};
use crate::agent::{Failure, Finding, ReplyBody, Role, Severity, Status};
use crate::id::Rev;
use crate::plan::Tier;
use crate::plan::scope::{self, Scope};
use crate::plan::{Check, Format};
use crate::run::job::{CheckEnd, CheckResult, Work};

const MAX_EXPLORATIONS: u8 = 2;
const MAX_REVIEW_TRIES: usize = 2;

/// What an attempt needs next.
#[derive(Debug)]
pub(super) enum Next {
    Implement,
    Rule(Decision),
    Ask(QuestionKind),
    /// A step that comes before it joins the line of candidates.
    Prepare(Purpose),
    /// It belongs in the line, and needs these steps. With none, it waits for a person's verdicts.
    Gates(Vec<Purpose>),
    Land,
    Fault(Box<Fault>),
}

/// Something is wrong with the attempt. Whether that is its own fault depends on what it was built on.
#[derive(Debug, Default)]
pub(super) struct Fault {
    pub findings: Vec<String>,
    /// The fault showed only on this base.
    pub on: Option<Rev>,
    /// What to do in place of a revision, if the fault stands.
    pub instead: Option<Next>,
}

fn fault(findings: Vec<String>) -> Next {
    Next::Fault(Box::new(Fault { findings, ..Fault::default() }))
}

fn stop(instead: Next) -> Next {
    Next::Fault(Box::new(Fault { instead: Some(instead), ..Fault::default() }))
}

pub(super) struct Gates<'a> {
    state: &'a RunState,
    rules: &'a Rules,
    place: usize,
    card: &'a TaskSpec,
    task: &'a TaskState,
}

impl<'a> Gates<'a> {
    pub fn new(state: &'a RunState, rules: &'a Rules, place: usize) -> Self {
        Self { state, rules, place, card: state.task_spec(place), task: &state.tasks[place] }
    }

    pub fn next(&self) -> Next {
        if let Some(next) = self.reply() {
            return next;
        }
        let Some(work) = &self.task.work else {
            return fault(vec!["The attempt left no files to take.".into()]);
        };
        (self.scope(work).or_else(|| self.hooks()).or_else(|| self.checks(work)))
            .or_else(|| self.extras(work))
            .or_else(|| self.reviews())
            .or_else(|| self.sweep())
            .unwrap_or(Next::Land)
    }

    fn reply(&self) -> Option<Next> {
        let round = &self.task.current;
        let Some(reply) = &round.reply else { return Some(Next::Implement) };
        if round.accepted {
            return None;
        }
        let status = round.report().map_or(Status::Failed, |report| report.status);
        let done = matches!(status, Status::Done | Status::DoneWithConcerns);
        let idle = self.task.work.as_ref().is_none_or(|work| work.paths.is_empty()) && !self.card.files.is_empty();
        if !reply.denials.is_empty() && status != Status::NeedsContext && (!done || idle) {
            return Some(stop(Next::Ask(QuestionKind::Denied { denials: reply.denials.clone() })));
        }
        let report = match &reply.body {
            ReplyBody::Report(report) => report,
            ReplyBody::Failed(failure @ Failure::BriefTooLong { .. }) if self.task.findings.is_empty() => {
                let required_action = Some("Split the task, or shorten the documents that its brief carries.".into());
                return Some(Next::Ask(QuestionKind::Blocked { blocker: failure.to_string(), required_action }));
            }
            ReplyBody::Failed(failure) => return Some(self.unfinished(&failure.to_string())),
            _ => return Some(self.unfinished("its reply was no completion block")),
        };
        let said = |text: &Option<String>| {
            let text = text.iter().chain([&report.notes]).find(|text| !text.trim().is_empty());
            text.cloned().unwrap_or_else(|| "It gave no reason.".into())
        };
        match status {
            Status::Done | Status::DoneWithConcerns if round.flaws.is_empty() => None,
            Status::Done | Status::DoneWithConcerns => Some(fault(round.flaws.clone())),
            Status::Failed => Some(self.unfinished(&format!("it reported failure: {}", said(&report.blocker)))),
            Status::NeedsContext => {
                let question = said(&report.question);
                let may_look = self.rules.explorer && round.by != Implementer::Literal && !round.unanswered;
                Some(stop(if may_look && self.task.explorations < MAX_EXPLORATIONS {
                    Next::Prepare(Purpose::Explore { question })
                } else {
                    Next::Ask(QuestionKind::Context { question, explored: self.task.explorations > 0 })
                }))
            }
            Status::Blocked => {
                let blocker = said(&report.blocker);
                let required_action = report.required_action.clone();
                Some(stop(if required_action.is_none() && !self.task.escalated && round.by == Implementer::Agent {
                    Next::Rule(Decision::Escalate { blocker })
                } else {
                    Next::Ask(QuestionKind::Blocked { blocker, required_action })
                }))
            }
        }
    }

    /// The findings that it was given still stand, since it never got to the end.
    fn unfinished(&self, why: &str) -> Next {
        const LEAD: &str = "The last attempt did not finish: ";
        let earlier = self.task.findings.iter().filter(|finding| !finding.starts_with(LEAD)).cloned();
        fault([format!("{LEAD}{why}")].into_iter().chain(self.task.current.flaws.clone()).chain(earlier).collect())
    }

    /// The changed paths outside the scope: those that may yet be granted, and the strays with the reason.
    pub fn outside(&self, work: &Work) -> (Vec<String>, Vec<(String, String)>) {
        let owned = self.card.scope.matcher();
        let outside: Vec<_> = work.paths.iter().filter(|path| !owned.owns(path)).collect();
        if outside.is_empty() {
            return Default::default();
        }
        let patterns = self.task.requests.iter().map(|request| request.pattern.clone());
        let asked: Vec<_> = patterns.filter(|pattern| scope::validate(pattern).is_ok()).collect();
        let requested = (!asked.is_empty()).then(|| Scope::new(&asked, &[], &self.state.source).matcher());
        let neighbours: Vec<_> = match requested {
            Some(_) => self.beside().into_iter().map(|card| (&card.id, card.scope.matcher())).collect(),
            None => Vec::new(),
        };
        let mut extra = Vec::new();
        let mut strays = Vec::new();
        for path in outside {
            let refusal = if owned.guards(path) {
                "only a task that names it exactly may change it".to_owned()
            } else if self.task.granted.contains(path) {
                String::new()
            } else if self.rules.strict_scope {
                "the scope is strict, so no other path is granted".to_owned()
            } else if self.task.denied.contains(path) {
                "the user denied it".to_owned()
            } else if !requested.as_ref().is_some_and(|requested| requested.owns(path)) {
                "it was not asked for under extra_files".to_owned()
            } else if let Some((id, _)) = neighbours.iter().find(|(_, theirs)| theirs.owns(path)) {
                format!("task {id} owns it, and may run beside this one")
            } else {
                String::new()
            };
            if refusal.is_empty() { extra.push(path.clone()) } else { strays.push((path.clone(), refusal)) }
        }
        (extra, strays)
    }

    /// The tasks that may run beside this one.
    fn beside(&self) -> Vec<&'a TaskSpec> {
        let state = self.state;
        let mut before = HashSet::from([self.place]);
        let mut after = HashSet::from([self.place]);
        for task in state.by_rank.iter().rev() {
            if before.contains(task) {
                before.extend(&state.needs[*task]);
            }
        }
        for task in &state.by_rank {
            if state.needs[*task].iter().any(|need| after.contains(need)) {
                after.insert(*task);
            }
        }
        // Inference leaves most tasks unordered, so there only those that really are at work count.
        let counts = |task: usize| !self.rules.infer || state.tasks[task].active || self.shares_group(task);
        let unordered = (0..state.tasks.len()).filter(|task| !before.contains(task) && !after.contains(task));
        unordered
            .filter(|task| counts(*task) && !state.task_spec(*task).scope.everything)
            .map(|task| state.task_spec(task))
            .collect()
    }

    pub fn shares_group(&self, other: usize) -> bool {
        self.card.group.is_some() && self.card.group == self.state.task_spec(other).group
    }

    fn scope(&self, work: &Work) -> Option<Next> {
        let round = &self.task.current;
        // The scope may have been made strict since the paths were admitted.
        let still_holds = |extra: &&Vec<String>| {
            !self.rules.strict_scope || extra.iter().all(|path| self.task.granted.contains(path))
        };
        if let Some(extra) = round.extra.as_ref().filter(still_holds) {
            let judged = round.reviews.contains_key(&Role::SpecReviewer) || !round.self_reviewed;
            let reviewer =
                matches!(&self.rules.reviewers, Reviewers::Agents(roles) if roles.contains(&Role::SpecReviewer));
            let paths: Vec<_> = extra.iter().filter(|path| !self.task.granted.contains(path)).cloned().collect();
            let asks = !(paths.is_empty() || round.accepted || (reviewer && judged));
            return asks.then(|| Next::Ask(QuestionKind::Scope { paths, requests: self.task.requests.clone() }));
        }
        let (extra, strays) = self.outside(work);
        let verifiable = self.card.checks.iter().any(|check| !matches!(check, Check::ManualVerify { .. }));
        Some(if !strays.is_empty() && round.accepted {
            Next::Prepare(Purpose::Trim { paths: strays.into_iter().map(|(path, _)| path).collect() })
        } else if !strays.is_empty() {
            fault(stray_findings(&strays))
        } else if work.paths.is_empty()
            && !self.card.files.is_empty()
            && !verifiable
            && !self.state.has_landed_before(self.place)
            && !round.accepted
        {
            fault(vec!["The task declares files, and the attempt changed none.".into()])
        } else {
            Next::Rule(Decision::Admitted { extra })
        })
    }

    fn hooks(&self) -> Option<Next> {
        let round = &self.task.current;
        match &round.refusal {
            Some(refusal) if !round.accepted => {
                Some(fault(vec![format!("A commit hook refused the change.\n{refusal}")]))
            }
            _ => (self.rules.hooks && round.message.is_none()).then_some(Next::Prepare(Purpose::Hooks)),
        }
    }

    fn checks(&self, work: &Work) -> Option<Next> {
        let round = &self.task.current;
        if let Some((onto, paths)) = &round.conflict {
            let finding = format!("The change conflicts with work that has landed since, in {}.", paths.join(", "));
            return Some(Next::Fault(Box::new(Fault {
                findings: vec![finding],
                on: Some(onto.clone()),
                instead: None,
            })));
        }
        let Some(suite) = &round.checked else { return Some(Next::Gates(vec![Purpose::Check])) };
        if round.accepted {
            return None;
        }
        if self.state.own_failures(self.place).iter().any(|result| self.rules.has_more_time_for(result)) {
            return Some(Next::Gates(vec![Purpose::Check]));
        }
        let failed = |failures: &[&CheckResult], instead: Option<QuestionKind>| {
            let findings = failures.iter().map(|result| check_finding(result)).collect();
            let denials = round.reply.as_ref().map(|reply| reply.denials.clone()).filter(|denials| !denials.is_empty());
            let denied = denials.filter(|_| self.task.denied_before).map(|denials| QuestionKind::Denied { denials });
            Some(Next::Fault(Box::new(Fault {
                findings,
                on: Some(work.base.clone()),
                instead: instead.or(denied).map(Next::Ask),
            })))
        };
        let own = self.state.own_failures(self.place);
        if !own.is_empty() {
            let claim = round.report().and_then(|report| report.wrong_check.clone());
            let never_starts =
                |r: &CheckResult| r.end == CheckEnd::CouldNotStart && self.task.unstartable.contains(&r.check);
            let suspect: Vec<_> =
                own.iter().filter(|r| claim.is_some() || never_starts(r)).map(|r| (*r).clone()).collect();
            return failed(
                &own,
                (!suspect.is_empty() && !round.insisted).then_some(QuestionKind::Check { failed: suspect, claim }),
            );
        }
        // A gate with no result is no pass.
        let is_unknown =
            |check| self.state.result(&work.rev.tree, check).is_none_or(|it| self.rules.has_more_time_for(it));
        if suite.all().any(is_unknown) {
            return Some(Next::Gates(vec![Purpose::Check]));
        }
        let ends_red = suite.own.iter().any(|check| matches!(check, Check::Fails { .. }));
        let on_base = |result: &CheckResult| self.state.result(&work.base.tree, &result.check);
        let mut broken = self.state.failures(&work.rev, suite.project.iter().chain(&suite.later));
        // A test that is meant to fail excuses the project's failure, but not a project check that hangs.
        broken.retain(|result| !(ends_red && matches!(result.end, CheckEnd::Failed(_))));
        broken.retain(|result| !self.task.waived.contains(&result.check));
        broken.retain(|result| !on_base(result).is_some_and(|before| before.end.is_failure()));
        if !round.base_checked && broken.iter().any(|result| on_base(result).is_none()) {
            return Some(Next::Gates(vec![Purpose::CheckBase]));
        }
        if broken.is_empty() { None } else { failed(&broken, None) }
    }

    /// The simplifier and the proof of test first, neither of which can fail the attempt.
    fn extras(&self, work: &Work) -> Option<Next> {
        let round = &self.task.current;
        if round.accepted {
            return None;
        }
        let simplify = self.rules.simplifier
            && !round.simplified
            && round.report().is_some_and(|report| report.simplification_requested)
            && self.card.tier != Tier::Mechanical
            && !work.paths.iter().all(|path| scope::is_configuration(path));
        if simplify {
            return Some(Next::Gates(vec![Purpose::Simplify]));
        }
        let prove = self.rules.test_first
            && round.proves_nothing.is_none()
            && !self.state.has_landed_before(self.place)
            && self.card.proof.is_some()
            && work.paths.iter().any(|path| scope::is_test_file(path));
        prove.then(|| Next::Gates(vec![Purpose::Prove]))
    }

    fn reviews(&self) -> Option<Next> {
        let round = &self.task.current;
        if round.accepted || round.review_waived {
            return None;
        }
        let missing =
            self.rules.reviewing().iter().filter(|role| !round.reviews.contains_key(role) && !round.self_reviewed);
        let (given_up, to_ask): (Vec<Role>, Vec<Role>) = missing.partition(|role| {
            let misses = round.misses.get(role).map_or(&[][..], Vec::as_slice);
            misses.len() >= MAX_REVIEW_TRIES || matches!(misses, [Failure::BriefTooLong { .. }])
        });
        let findings =
            || round.reviews.iter().flat_map(|(role, (review, _))| review.findings.iter().map(move |f| (role, f)));
        let is_flaw_in_plan = |finding: &Finding| finding.plan && finding.severity == Severity::Critical;
        let revise = findings()
            .any(|(_, f)| (!f.plan && f.severity >= Severity::Major) || (round.insisted && is_flaw_in_plan(f)));
        match &self.rules.reviewers {
            Reviewers::Person if !to_ask.is_empty() && !revise => return Some(Next::Gates(Vec::new())),
            Reviewers::Agents(_) if !to_ask.is_empty() => {
                return Some(Next::Gates(to_ask.into_iter().map(|role| Purpose::Review { role }).collect()));
            }
            _ => {}
        }
        if revise {
            // An implementer that mended what the plan dictates would fail the spec review.
            let mendable = findings().filter(|(_, finding)| !finding.plan || round.insisted);
            return Some(fault(mendable.map(|(role, finding)| format!("{role}: {finding}")).collect()));
        }
        if let Some(role) = given_up.first() {
            let detail = round.misses.get(role).and_then(|misses| misses.last()).map(ToString::to_string);
            return Some(Next::Ask(QuestionKind::NoVerdict { role: *role, detail: detail.unwrap_or_default() }));
        }
        let flaws: Vec<_> =
            findings().map(|(_, finding)| finding).filter(|finding| is_flaw_in_plan(finding)).cloned().collect();
        (!flaws.is_empty()).then_some(Next::Ask(QuestionKind::PlanFlaw { findings: flaws }))
    }

    fn sweep(&self) -> Option<Next> {
        let round = &self.task.current;
        let wanted = self.state.spec.format == Format::Project && self.card.tier != Tier::Mechanical;
        (wanted && self.rules.explorer && !round.swept && !round.self_reviewed)
            .then(|| Next::Gates(vec![Purpose::Sweep]))
    }
}

impl RunState {
    pub(super) fn failures<'a>(&self, on: &Rev, checks: impl IntoIterator<Item = &'a Check>) -> Vec<&CheckResult> {
        let results = checks.into_iter().filter_map(|check| self.result(&on.tree, check));
        results.filter(|result| result.end.is_failure()).collect()
    }

    /// The task's own checks that fail on its current work.
    pub(super) fn own_failures(&self, task: usize) -> Vec<&CheckResult> {
        match (&self.tasks[task].work, &self.tasks[task].current.checked) {
            (Some(work), Some(suite)) => self.failures(&work.rev, &suite.own),
            _ => Vec::new(),
        }
    }
}

fn stray_findings(strays: &[(String, String)]) -> Vec<String> {
    const LISTED: usize = 50;
    let listed = strays.iter().take(LISTED).map(|(path, why)| format!("{path} is outside the task's scope: {why}."));
    let rest = strays.len().checked_sub(LISTED).filter(|rest| *rest > 0);
    listed.chain(rest.map(|rest| format!("{rest} more paths are outside the task's scope."))).collect()
}

fn check_finding(result: &CheckResult) -> String {
    format!("The check {}\n{}", result.summary(), result.output).trim_end().to_owned()
}
