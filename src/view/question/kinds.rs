//! What each kind of question says. Every kind has one function, here or in `of_checks`, which
//! adds the evidence and returns the rest.

use super::composer::Composer;
use super::kind_text::{Advice, KindText, recommend};
use crate::agent::{ExtraFile, Finding, ReplyBody, cli};
use crate::id::TaskId;
use crate::run::{CheckResult, Choice, QuestionKind};
use crate::view::text::{Text, bold, one_line};
use crate::view::words::{self, count, list, list_some, suggest, suggest_for_task, usage_parts};
use crate::view::{spec_changes, steps};

/// The most that is shown of what an explorer nearly found, so that the question fits one screen.
const NEAR_MISS_WIDTH: usize = 800;

impl Composer<'_> {
    pub fn kind_text(&mut self) -> KindText {
        match &self.question.kind {
            QuestionKind::Approval => self.approval(),
            QuestionKind::Context { question, explored } => self.context(question, *explored),
            QuestionKind::Blocked {
                blocker,
                required_action,
            } => self.blocked(blocker, required_action.as_deref()),
            QuestionKind::Denied { denials } => self.denied(denials),
            QuestionKind::MarkedBlocked => self.marked_blocked(),
            QuestionKind::DependencyGone { of } => self.dependency_gone(of),
            QuestionKind::Tampered { changes } => self.tampered(changes),
            QuestionKind::Lost { detail } => self.lost(detail),
            QuestionKind::Stopped => self.stopped(),
            QuestionKind::Revisions { findings } => self.revisions(findings),
            QuestionKind::Check { failed, claim } => self.check(failed, claim.as_deref()),
            QuestionKind::Scope { paths, requests } => self.scope(paths, requests),
            QuestionKind::NoVerdict { role, detail } => self.no_verdict(role.name(), detail),
            QuestionKind::PlanFlaw { findings } => self.plan_flaw(findings),
            QuestionKind::Hook { output } => self.hook(output),
            QuestionKind::Untested {
                files,
                count,
                may_propose,
            } => self.untested(files, *count, *may_propose),
            QuestionKind::Proposal { proposal, .. } => self.proposal(proposal),
            QuestionKind::RedAtStart {
                failed,
                may_propose,
            } => self.red_at_start(failed, *may_propose),
            QuestionKind::RedAtEnd { failed } => self.red_at_end(failed),
            QuestionKind::RedOnParent { failed } => self.red_on_parent(failed),
            QuestionKind::Capacity => self.capacity(),
            QuestionKind::Concerns { tasks } => self.concerns(tasks),
            QuestionKind::Step { landed } => self.step(landed),
            QuestionKind::Budget => self.budget(),
        }
    }

    fn approval(&mut self) -> KindText {
        if let Some(approved) = &self.state.approved {
            spec_changes::add(&mut self.evidence, approved, &self.state.spec);
        }
        self.add_fact("The commands run on this machine, as you.");
        self.evidence
            .suggestions([suggest(self.state, "run --dry-run", "lists them")]);
        let headline = match self.state.approved {
            Some(_) => "The plan or its commands have changed since you approved them.".to_owned(),
            None => format!(
                "The plan {} and its commands need your approval.",
                self.state.plan
            ),
        };
        recommend(
            headline,
            Choice::Approve,
            "if you have read the commands, as nothing runs until then",
        )
    }

    fn context(&mut self, question: &str, explored: bool) -> KindText {
        self.evidence.item("  ", bold(question.trim()));
        if explored {
            self.add_fact("An explorer searched the repository, and that did not settle it.");
            self.evidence.field(
                "it saw",
                self.near_miss()
                    .map(|text| Text::from(one_line(text)).cut(NEAR_MISS_WIDTH)),
            );
        }
        KindText {
            headline: format!("{} needs an answer from you.", self.subject()),
            advice: Advice::AnswerInWords,
            reason: "as the task is then sent again with your words in its brief",
        }
    }

    /// What the explorer said of the task's last question, though it found no answer.
    fn near_miss(&self) -> Option<&str> {
        match &self
            .state
            .steps_of(self.task_index()?)
            .next_back()?
            .reply()?
            .body
        {
            ReplyBody::Answer(answer) if !answer.text.trim().is_empty() => Some(&answer.text),
            _ => None,
        }
    }

    fn blocked(&mut self, blocker: &str, required_action: Option<&str>) -> KindText {
        self.evidence.field("blocker", [blocker.trim()]);
        self.evidence.field("to do", required_action);
        recommend(
            format!("{} is blocked, so no new task starts.", self.subject()),
            Choice::Retry,
            "once you have cleared the blocker, as it keeps the task and its work",
        )
    }

    fn denied(&mut self, denials: &[String]) -> KindText {
        self.add_findings(denials);
        self.add_fact(format!("To allow it, {}.", cli::denial_hint(denials)));
        recommend(
            format!(
                "{} stopped, because its agent was not allowed to do this:",
                self.subject()
            ),
            Choice::Retry,
            "once it is allowed, as another agent would meet the same refusal",
        )
    }

    fn marked_blocked(&mut self) -> KindText {
        self.evidence.field(
            "blocker",
            self.task_index()
                .and_then(|task| self.state.task_spec(task).blocker.as_ref()),
        );
        recommend(
            format!("{} is marked blocked in the plan.", self.subject()),
            Choice::Retry,
            "once you have cleared the blocker; or change its status in the plan",
        )
    }

    fn dependency_gone(&mut self, of: &TaskId) -> KindText {
        let is_reverted = self
            .state
            .index_of(of)
            .is_some_and(|task| self.state.is_reverted(task));
        let status = if is_reverted { "reverted" } else { "skipped" };
        recommend(
            format!(
                "{} depends on task {}, which was {status}.",
                self.subject(),
                self.named(of)
            ),
            Choice::Skip,
            "as the plan says that it needs that work",
        )
    }

    fn tampered(&mut self, changes: &[String]) -> KindText {
        self.add_findings(changes);
        self.add_fact(
            "They can run code as you. Nothing was undone, and the step's result was not used.",
        );
        let whose = self
            .question
            .task
            .as_ref()
            .map_or("the run".to_owned(), |task| {
                format!("task {}", self.named(task))
            });
        recommend(
            format!(
                "Git's hooks or configuration changed during a step of {whose}, so everything has \
                 stopped."
            ),
            Choice::Retry,
            "once you have undone each change that is not your own",
        )
    }

    fn lost(&mut self, detail: &str) -> KindText {
        self.add_output(detail);
        recommend(
            format!(
                "{} keeps losing the process that runs its step.",
                self.subject()
            ),
            Choice::Retry,
            "once memory, disk and any launcher are in order, as the work is not at fault",
        )
    }

    fn stopped(&mut self) -> KindText {
        if self
            .task_index()
            .is_some_and(|task| self.state.tasks[task].work().is_some())
        {
            self.add_command("diff", "its work so far, which is kept");
        }
        KindText {
            headline: format!("{} is stopped, as you asked.", self.subject()),
            advice: Advice::ChooseWithNote(Choice::Retry),
            reason: "with a note on what to do differently, as it keeps the task and its work",
        }
    }

    fn revisions(&mut self, findings: &[String]) -> KindText {
        self.add_findings(findings);
        self.add_command("show", "every attempt, with all its findings");
        let attempt = self
            .task_index()
            .map_or(1, |task| self.state.tasks[task].attempt);
        KindText {
            headline: format!(
                "{} is rejected after {}. What is still wrong:",
                self.subject(),
                count(attempt as usize, "attempt")
            ),
            advice: Advice::ChooseWithNote(Choice::Retry),
            reason: "with a note on what to do, as the findings alone have not been enough",
        }
    }

    fn check(&mut self, failed: &[CheckResult], claim: Option<&str>) -> KindText {
        self.add_failures(failed);
        match claim {
            Some(claim) => self.add_fact(format!("The implementer says: {}", claim.trim())),
            None => self.add_fact("It could not start on two attempts."),
        }
        recommend(
            format!("{} fails a check that may itself be wrong.", self.subject()),
            Choice::Retry,
            "once the check can work, as the task then lands verified",
        )
    }

    fn scope(&mut self, paths: &[String], requests: &[ExtraFile]) -> KindText {
        // The list is never shortened, because the user grants every path in it.
        self.evidence.field("paths", [list(paths)]);
        self.evidence.field(
            "why",
            requests
                .iter()
                .map(|request| format!("{}: {}", request.pattern, request.reason)),
        );
        self.add_command("diff", "the change");
        recommend(
            format!(
                "{} changed paths outside its scope, and no reviewer can judge that.",
                self.subject()
            ),
            Choice::Grant,
            "if the reason holds, as no task that runs beside it owns them",
        )
    }

    fn no_verdict(&mut self, role: &str, detail: &str) -> KindText {
        self.add_output(detail);
        recommend(
            format!(
                "{} passed its checks, but the {role} gave no verdict.",
                self.subject()
            ),
            Choice::Retry,
            "as it costs one review, and nothing lands unreviewed",
        )
    }

    fn plan_flaw(&mut self, findings: &[Finding]) -> KindText {
        self.add_findings(&Vec::from_iter(findings.iter().map(|it| it.text.clone())));
        KindText {
            headline: format!(
                "{} follows the plan, and a reviewer finds a critical flaw in the plan itself:",
                self.subject()
            ),
            advice: Advice::ChooseWithNote(Choice::Retry),
            reason: "with a note on what you want instead, as later tasks would build on the flaw",
        }
    }

    fn capacity(&mut self) -> KindText {
        let shortage = self.state.shortage.as_ref();
        let agent = shortage.map_or("An agent", |shortage| shortage.agent.as_str());
        self.add_output(shortage.map_or("", |shortage| &shortage.detail));
        recommend(
            format!("No capacity is left for {agent}. All that could land has landed."),
            Choice::Wait,
            "as no finished step is repeated, and every task gets its review",
        )
    }

    fn concerns(&mut self, tasks: &[TaskId]) -> KindText {
        for (_, checkpoint) in tasks
            .iter()
            .filter_map(|task| self.state.checkpoint(self.state.index_of(task)?))
        {
            self.evidence.item(
                format!("  - task {}: ", checkpoint.task),
                checkpoint.concerns.join("\n"),
            );
        }
        recommend(
            format!(
                "The run pauses, because {} landed with concerns.",
                count(tasks.len(), "task")
            ),
            Choice::Continue,
            "unless later tasks would build on one of these; then leave this open, and run `git \
             sdd redo TASK`",
        )
    }

    fn step(&mut self, landed: &TaskId) -> KindText {
        let state = self.state;
        if let Some(task) = state.index_of(landed)
            && let Some((commit, checkpoint)) = state.checkpoint(task)
        {
            self.evidence.field(
                "commit",
                [format!("{} {}", commit.rev.commit.short(), commit.subject)],
            );
            let work =
                steps::snapshots(state, task).find(|(_, work)| work.rev.tree == commit.rev.tree);
            let paths = work.map(|(_, work)| match &work.paths[..] {
                [] => "nothing".to_owned(),
                paths => list_some(paths, 12),
            });
            self.evidence.field("changed", paths);
            let passed = list(
                checkpoint
                    .checks
                    .iter()
                    .filter(|check| !checkpoint.red.contains(check)),
            );
            self.evidence.field(
                "passed",
                [if passed.is_empty() {
                    "no check"
                } else {
                    &passed
                }],
            );
            self.evidence.field("concerns", &checkpoint.concerns);
        }
        self.evidence
            .suggestions([suggest_for_task(state, "diff", landed, "the change")]);
        recommend(
            format!("Task {} has landed.", self.named(landed)),
            Choice::Continue,
            "if the change is what you wanted; if not, leave this open, and run `git sdd redo \
             TASK`",
        )
    }

    fn budget(&mut self) -> KindText {
        self.add_fact(format!(
            "The run has spent {}.",
            usage_parts(self.state.usage).join(" and ")
        ));
        let choices = &self.state.choices;
        let limit = choices
            .budget
            .map(words::dollars)
            .or(choices.token_budget.map(words::tokens))
            .unwrap_or_default();
        KindText {
            headline: format!("The budget of {limit} is used up, so no new work starts."),
            advice: Advice::RaiseBudget,
            reason: "as the run then goes on where it stopped",
        }
    }
}
