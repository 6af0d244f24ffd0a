//! What each kind of question says. Every kind has one function here, which adds the evidence and
//! returns the rest.

use super::composer::Composer;
use crate::agent::{ExtraFile, Finding, cli};
use crate::id::TaskId;
use crate::run::{CheckResult, Choice, QuestionKind, Standing, list_tests};
use crate::view::text::bold;
use crate::view::words::{self, count, list, list_some, suggest, suggest_for_task, usage_parts};
use crate::view::{steps, test_changes};

/// The text that depends on a question's kind.
pub struct KindText {
    /// What happened, in a sentence. It ends in a colon if the evidence continues it.
    pub headline: String,
    pub advice: Advice,
    /// The reason for the advice, as the end of the sentence "Recommended: retry, ...".
    pub reason: &'static str,
}

/// What the user is advised to do.
pub enum Advice {
    Choose(Choice),
    /// The option is unlikely to help without a note, so the suggested command includes one.
    ChooseWithNote(Choice),
    AnswerInWords,
    RaiseBudget,
}

impl Advice {
    /// The recommended option, if the advice is to choose one.
    pub fn choice(&self) -> Option<Choice> {
        match self {
            Self::Choose(choice) | Self::ChooseWithNote(choice) => Some(*choice),
            Self::AnswerInWords | Self::RaiseBudget => None,
        }
    }
}

/// The text of a question for which the advice is simply to choose an option.
fn recommend(headline: impl Into<String>, choice: Choice, reason: &'static str) -> KindText {
    KindText {
        headline: headline.into(),
        advice: Advice::Choose(choice),
        reason,
    }
}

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
            QuestionKind::Held => self.held(),
            QuestionKind::Orphan { of } => self.orphan(of),
            QuestionKind::Tampered { changes } => self.tampered(changes),
            QuestionKind::Lost { detail } => self.lost(detail),
            QuestionKind::Revisions { findings } => self.revisions(findings),
            QuestionKind::Check { failed, claim } => self.check(failed, claim.as_deref()),
            QuestionKind::Scope { paths, requests } => self.scope(paths, requests),
            QuestionKind::NoVerdict { role, detail } => self.no_verdict(role.name(), detail),
            QuestionKind::PlanFlaw { findings } => self.plan_flaw(findings),
            QuestionKind::RedAtStart { failed } => self.red_at_start(failed),
            QuestionKind::RedAtEnd { failed } => self.red_at_end(failed),
            QuestionKind::RedOnParent { failed } => self.red_on_parent(failed),
            QuestionKind::Capacity => self.capacity(),
            QuestionKind::Concerns { tasks } => self.concerns(tasks),
            QuestionKind::Step { landed } => self.step(landed),
            QuestionKind::Budget => self.budget(),
        }
    }

    fn approval(&mut self) -> KindText {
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
        }
        KindText {
            headline: format!("{} needs an answer from you.", self.subject()),
            advice: Advice::AnswerInWords,
            reason: "as the task is then sent again with your words in its brief",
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

    fn held(&mut self) -> KindText {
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

    fn orphan(&mut self, of: &TaskId) -> KindText {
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

    fn red_at_start(&mut self, failed: &[CheckResult]) -> KindText {
        self.add_failures(failed);
        for result in failed {
            self.add_fact(match result.tests {
                None => format!(
                    "`{}` gives no per-test results, so an old failure cannot be told from a new \
                     one.",
                    result.check
                ),
                Some(counts) => format!(
                    "`{}` has {counts}, which leaves too few tests to catch a fault.",
                    result.check
                ),
            });
        }
        self.add_fact(
            "It ran on the committed files alone. Ignored files that it needs go under `copy` in \
             .sdd.toml.",
        );
        recommend(
            "The project check fails before any task has run.",
            Choice::Retry,
            "once you have mended it, as a check that already fails catches nothing",
        )
    }

    fn red_at_end(&mut self, failed: &[CheckResult]) -> KindText {
        let state = self.state;
        self.add_failures(&Vec::from_iter(
            failed.iter().filter(|it| it.tests.is_none()).cloned(),
        ));
        let tests = list_tests(state.tests.left_failing(), test_changes::NAMED);
        let headline = if failed.iter().any(|it| it.tests.is_some())
            || failed.is_empty() && !tests.is_empty()
        {
            self.add_output(&tests);
            "No task is left, but tests that tasks have left failing still fail:"
        } else if state
            .turned_red()
            .into_iter()
            .all(|check| state.has_ever_passed(check))
        {
            "No task is left, but the project check, which has passed in this run, now fails."
        } else {
            "No task is left, and the project check fails. It has not passed in this run."
        };
        recommend(
            headline,
            Choice::Retry,
            "once a new task or a commit on that branch has mended it, as it cannot merge red",
        )
    }

    fn red_on_parent(&mut self, failed: &[CheckResult]) -> KindText {
        self.add_failures(failed);
        self.add_fact("No task is blamed for it, and no revision is used.");
        let passed_earlier = failed.iter().any(|it| {
            it.standing
                == Standing::RedOnParent {
                    passed_earlier: true,
                }
        });
        let headline = if passed_earlier {
            self.add_fact(
                "Something that it needs may be down, or a commit on the run's branch may have \
                 broken it.",
            );
            "A check that passed earlier in this run now fails, with a task's change and without \
             it."
        } else {
            "A check that is new to this run fails, with a task's change and without it."
        };
        recommend(
            headline,
            Choice::Retry,
            "once you have mended it, as what fails already catches nothing",
        )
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
