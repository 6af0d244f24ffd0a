//! What each kind of question says: its headline, its evidence, the outcome of each option, and the advice.

use super::{OUTPUT_LINES, Wording};
use crate::agent::{ExtraFile, Program};
use crate::id::TaskId;
use crate::run::job::CheckResult;
use crate::run::{Choice, Purpose, QuestionKind};
use crate::view::history;
use crate::view::text::bold;
use crate::view::words::{self, count, list, moment, some, spent};

impl Wording<'_> {
    pub(super) fn compose(&mut self) {
        match &self.question.kind {
            QuestionKind::Approval => self.approval(),
            QuestionKind::Context { question, explored } => self.context(question, *explored),
            QuestionKind::Blocked { blocker, required_action } => self.blocked(blocker, required_action.as_deref()),
            QuestionKind::Denied { denials } => self.denied(denials),
            QuestionKind::Held => self.held(),
            QuestionKind::Orphan { of } => self.orphan(of),
            QuestionKind::Tampered { changes } => self.tampered(changes),
            QuestionKind::Lost { detail } => self.lost(detail),
            QuestionKind::Revisions { findings } => self.revisions(findings),
            QuestionKind::Check { failed, claim } => self.check(failed, claim.as_deref()),
            QuestionKind::Scope { paths, requests } => self.scope(paths, requests),
            QuestionKind::NoVerdict { role, detail } => self.no_verdict(role.name(), detail),
            QuestionKind::PlanFlaw { findings } => {
                self.plan_flaw(&findings.iter().map(|it| it.text.clone()).collect::<Vec<_>>())
            }
            QuestionKind::RedAtStart { failed } => self.red_at_start(failed),
            QuestionKind::RedAtEnd { failed } => self.red_at_end(failed),
            QuestionKind::Capacity => self.capacity(),
            QuestionKind::Concerns { tasks } => self.concerns(tasks),
            QuestionKind::Step { landed } => self.step(landed),
            QuestionKind::Budget => self.budget(),
        }
    }

    fn approval(&mut self) {
        self.headline = match self.state.approved {
            Some(_) => "The plan or its commands have changed since you approved them.".to_owned(),
            None => format!("The plan {} and its commands need your approval.", self.state.plan),
        };
        self.fact("The commands run on this machine, as you.");
        self.look_at("run --dry-run", None, "lists them");
        self.offer(Choice::Approve, "The tasks start. You are asked again only if the plan or a command changes.");
        self.recommend(Choice::Approve, "if you have read the commands, as nothing runs until then");
    }

    fn context(&mut self, question: &str, explored: bool) {
        self.headline = format!("{} needs an answer from you.", self.subject());
        self.evidence.item("  ", bold(question.trim()));
        if explored {
            self.fact("An explorer searched the repository, and that did not settle it.");
        }
        self.offer_skip();
        self.reason = "as the task is then sent again with your words in its brief".to_owned();
    }

    fn blocked(&mut self, blocker: &str, required_action: Option<&str>) {
        self.headline = format!("{} is blocked, so no new task starts.", self.subject());
        self.evidence.field("blocker", [blocker.trim()]);
        self.evidence.field("to do", required_action);
        self.offer(Choice::Retry, format!("{} goes on from the work so far, with any note of yours.", self.reviser()));
        self.offer_skip();
        self.recommend(Choice::Retry, "once you have cleared the blocker, as it keeps the task and its work");
    }

    fn denied(&mut self, denials: &[String]) {
        let agent = self.place().and_then(|task| self.state.tasks[task].current_attempt()?.agent.split(' ').next());
        let program = Program::BUILT_IN.into_iter().find(|(name, _)| Some(*name) == agent);
        let cure = program.map_or(Program::Custom(Vec::new()), |(_, program)| program).denial_cure(denials);
        self.headline = format!("{} stopped, because its agent was not allowed to do this:", self.subject());
        self.findings(denials);
        self.fact(format!("To allow it, {cure}."));
        self.offer(Choice::Retry, format!("{} goes on from the work so far, with any note of yours.", self.reviser()));
        self.offer_skip();
        self.recommend(Choice::Retry, "once it is allowed, as another agent would meet the same refusal");
    }

    fn held(&mut self) {
        self.headline = format!("{} is marked blocked in the plan.", self.subject());
        self.evidence.field("blocker", self.place().and_then(|task| self.state.task_spec(task).blocker.as_ref()));
        self.offer(Choice::Retry, "It runs, with any note of yours.");
        self.offer_skip();
        self.recommend(Choice::Retry, "once you have cleared the blocker; or change its status in the plan");
    }

    fn orphan(&mut self, of: &TaskId) {
        let is_reverted = self.state.index_of(of).is_some_and(|task| self.state.is_reverted(task));
        let fate = if is_reverted { "reverted" } else { "skipped" };
        self.headline = format!("{} depends on task {}, which was {fate}.", self.subject(), self.named(of));
        self.offer(Choice::Retry, format!("It runs anyway, without the work of task {of}."));
        self.offer_skip();
        self.recommend(Choice::Skip, "as the plan says that it needs that work");
    }

    fn tampered(&mut self, changes: &[String]) {
        let whose =
            self.question.task.as_ref().map_or("the run".to_owned(), |task| format!("task {}", self.named(task)));
        self.headline =
            format!("Git's hooks or configuration changed during a step of {whose}, so everything has stopped.");
        self.findings(changes);
        self.fact("They can run code as you. Nothing was undone, and the step's result was not used.");
        self.offer(Choice::Retry, "The step runs again, with the hooks and the configuration as they are then.");
        self.offer_skip();
        self.recommend(Choice::Retry, "once you have undone each change that is not your own");
    }

    fn lost(&mut self, detail: &str) {
        self.headline = format!("{} keeps losing the process that runs its step.", self.subject());
        self.evidence.output("  ", detail, OUTPUT_LINES);
        self.offer(Choice::Retry, "The step runs again. No revision is used.");
        self.offer_skip();
        self.recommend(Choice::Retry, "once memory, disk and any launcher are in order, as the work is not at fault");
    }

    fn revisions(&mut self, findings: &[String]) {
        let attempt = self.place().map_or(1, |task| self.state.tasks[task].attempt);
        self.headline = format!(
            "{} is rejected after {}. What is still wrong:",
            self.subject(),
            count(attempt as usize, "attempt")
        );
        self.findings(findings);
        self.look_at("show", self.question.task.as_ref(), "every attempt, with all its findings");
        self.offer(Choice::Retry, format!("{} goes on from the last attempt, with new revisions.", self.reviser()));
        self.offer(
            Choice::Accept,
            "What the last attempt changed within its scope lands, faults and all, as a concern.",
        );
        self.offer_skip();
        self.recommend(Choice::Retry, "with a note on what to do, as the findings alone have not been enough");
    }

    fn check(&mut self, failed: &[CheckResult], claim: Option<&str>) {
        self.headline = format!("{} fails a check that may itself be wrong.", self.subject());
        self.failures(failed);
        match claim {
            Some(claim) => self.fact(format!("The implementer says: {}", claim.trim())),
            None => self.fact("It could not start on two attempts."),
        }
        self.offer(
            Choice::Retry,
            "The check runs again, and if it fails the task is revised. With a note, it is revised at once.",
        );
        self.offer(Choice::Waive, "The task goes on without this check, and lands as a concern.");
        self.offer_skip();
        self.recommend(Choice::Retry, "once the check can work, as the task then lands verified");
    }

    fn scope(&mut self, paths: &[String], requests: &[ExtraFile]) {
        self.headline = format!("{} changed paths outside its scope, and no reviewer can judge that.", self.subject());
        // Every path is named, because every one is granted.
        self.evidence.field("paths", [list(paths)]);
        self.evidence.field("why", requests.iter().map(|request| format!("{}: {}", request.pattern, request.reason)));
        self.look_at("diff", self.question.task.as_ref(), "the change");
        self.offer(Choice::Grant, "The task keeps these changes, and lands with the paths named as a concern.");
        self.offer(Choice::Deny, "The paths are put back, and the task is revised to do without them.");
        self.recommend(Choice::Grant, "if the reason holds, as no task that runs beside it owns them");
    }

    fn no_verdict(&mut self, role: &str, detail: &str) {
        self.headline = format!("{} passed its checks, but the {role} gave no verdict.", self.subject());
        self.evidence.output("  ", detail, OUTPUT_LINES);
        self.offer(Choice::Retry, "The reviewer is asked again. The work stays as it is.");
        self.offer(Choice::Accept, "The task lands without that review, as a concern.");
        self.offer_skip();
        self.recommend(Choice::Retry, "as it costs one review, and nothing lands unreviewed");
    }

    fn plan_flaw(&mut self, findings: &[String]) {
        self.headline =
            format!("{} follows the plan, and a reviewer finds a critical flaw in the plan itself:", self.subject());
        self.findings(findings);
        self.offer(Choice::Retry, format!("{} mends the flaw, although the plan says otherwise.", self.reviser()));
        self.offer(Choice::Accept, "The task lands as the plan has it, with the flaw as a concern.");
        self.offer_skip();
        self.recommend(Choice::Retry, "with a note on what you want instead, as later tasks would build on the flaw");
    }

    fn red_at_start(&mut self, failed: &[CheckResult]) {
        self.headline = "The project check fails before any task has run.".to_owned();
        self.failures(failed);
        self.fact("It ran on the committed files alone. Ignored files that it needs go under `copy` in .sdd.toml.");
        self.offer(Choice::Retry, "The check runs again.");
        self.offer(Choice::Continue, "The tasks start. Each one that lands while the check still fails is a concern.");
        self.recommend(Choice::Retry, "once you have mended it, as a check that already fails catches nothing");
    }

    fn red_at_end(&mut self, failed: &[CheckResult]) {
        self.headline = "No task is left, but the project check, which has passed in this run, now fails.".to_owned();
        self.failures(failed);
        self.offer(Choice::Retry, "The check runs again on the run's branch.");
        self.offer(Choice::Continue, "The run ends with the check failing. `merge` and `pr` then need --force.");
        self.recommend(
            Choice::Retry,
            "once a new task or a commit on that branch has mended it, as it cannot merge red",
        );
    }

    fn capacity(&mut self) {
        let state = self.state;
        let shortage = self.state.shortage.as_ref();
        let agent = shortage.map_or("An agent", |shortage| &shortage.agent);
        self.headline = format!("No capacity is left for {agent}. All that could land has landed.");
        self.evidence.output("  ", shortage.map_or("", |shortage| &shortage.detail), OUTPUT_LINES);
        self.offer(
            Choice::Wait,
            match shortage.and_then(|shortage| shortage.resets_at) {
                Some(reset) => format!("The run goes on when the limit resets, at {}.", moment(reset)),
                None => "The run tries again after a pause, which grows with each try up to an hour.".to_owned(),
            },
        );
        let unreviewed =
            words::ids(state, |task| state.tasks[task].awaiting_capacity && state.tasks[task].suite().is_some());
        self.offer(
            Choice::SelfReview,
            match unreviewed.as_slice() {
                [] if state.steps.last().is_some_and(|step| step.purpose == Purpose::FinalReview) => {
                    "The run ends without its final review, and says so.".to_owned()
                }
                [] => "No work waits for a review, so the agent is only tried again now.".to_owned(),
                ids => format!(
                    "The checks stand in for the missing verdicts on {}, marked as given by no model.",
                    words::tasks(ids)
                ),
            },
        );
        let missing = words::ids(state, |task| !state.is_done(task));
        let without = if missing.is_empty() { String::new() } else { format!(", without {}", words::tasks(&missing)) };
        self.offer(Choice::Push, format!("{} is pushed as it is{without}, for CI to judge.", state.name.branch()));
        self.recommend(Choice::Wait, "as no finished step is repeated, and every task gets its review");
    }

    fn concerns(&mut self, tasks: &[TaskId]) {
        self.headline = format!("The run pauses, because {} landed with concerns.", count(tasks.len(), "task"));
        let state = self.state;
        for (_, checkpoint) in tasks.iter().filter_map(|task| state.checkpoint(state.index_of(task)?)) {
            self.evidence.item(format!("  - task {}: ", checkpoint.task), checkpoint.concerns.join("\n"));
        }
        self.offer(Choice::Continue, "The run goes on, and the count starts again.");
        self.recommend(
            Choice::Continue,
            "unless later tasks would build on one of these; then leave this open, and run `git sdd redo TASK`",
        );
    }

    fn step(&mut self, landed: &TaskId) {
        let state = self.state;
        self.headline = format!("Task {} has landed.", self.named(landed));
        if let Some((task, (commit, checkpoint))) =
            state.index_of(landed).and_then(|at| Some((at, state.checkpoint(at)?)))
        {
            self.evidence.field("commit", [format!("{} {}", commit.rev.commit.short(), commit.subject)]);
            let work = history::works(state, task).find(|(_, work)| work.rev.tree == commit.rev.tree);
            let paths = work.map(|(_, work)| some(&work.paths, 12));
            self.evidence.field("changed", paths.map(|paths| if paths.is_empty() { "nothing".into() } else { paths }));
            let passed = checkpoint.checks.iter().filter(|check| !checkpoint.red.contains(check));
            self.evidence
                .field("passed", [Some(list(passed)).filter(|it| !it.is_empty()).unwrap_or("no check".into())]);
            self.evidence.field("concerns", &checkpoint.concerns);
        }
        self.look_at("diff", Some(landed), "the change");
        let next = state.ready().first().map(|task| self.named(&state.task_spec(*task).id));
        self.offer(Choice::Continue, next.map_or("The run goes on.".to_owned(), |next| format!("Task {next} starts.")));
        self.recommend(
            Choice::Continue,
            "if the change is what you wanted; if not, leave this open, and run `git sdd redo TASK`",
        );
    }

    fn budget(&mut self) {
        let choices = &self.state.choices;
        let limit = choices.budget.map(words::dollars).or(choices.token_budget.map(words::tokens)).unwrap_or_default();
        self.headline = format!("The budget of {limit} is used up, so no new work starts.");
        self.fact(format!("The run has spent {}.", spent(self.state.usage).join(" and ")));
        self.reason = "as the run then goes on where it stopped".to_owned();
    }
}
