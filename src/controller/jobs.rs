//! From what a step is for to the job that does it.

use std::collections::BTreeSet;

use super::Session;
use crate::agent::{Call, Failure, Reply, ReplyBody, Role, Usage, brief, literal};
use crate::config::Team;
use crate::error::{Error, Result};
use crate::id::{Rev, StepId};
use crate::plan::Check;
use crate::plan::Tier;
use crate::plan::scope;
use crate::plan::wording::distinct;
use crate::project::Tree;
use crate::run::job::{Editor, Job, JobKind, Outcome, Take, Work};
use crate::run::{Implementer, Purpose, Suite};

/// A step that is ready to start.
pub(super) struct Prepared {
    /// The agent and its model, where there is one.
    pub agent: Option<String>,
    pub suite: Suite,
    pub means: Means,
}

pub(super) enum Means {
    Job(Box<Job>),
    /// The outcome is known without a worker.
    Known(Box<Outcome>),
}

pub(super) struct Preparation<'a> {
    pub session: &'a Session,
    pub team: &'a Team,
    pub step: StepId,
    pub task: Option<usize>,
}

impl Preparation<'_> {
    pub fn prepare(&self, purpose: &Purpose) -> Result<Prepared> {
        let state = self.session.state();
        match (purpose, self.task) {
            (Purpose::TryMessages, _) => {
                let unsettled = (0..state.tasks.len()).filter(|task| !state.is_settled(*task));
                self.job(
                    &state.tip,
                    JobKind::TryMessages(unsettled.map(|task| state.task_spec(task).message.clone()).collect()),
                )
            }
            (Purpose::Baseline { on }, _) => {
                let project = self.session.context.project_checks(on, on, &self.paths()?)?;
                self.check(on, Suite { project, ..Suite::default() }, None)
            }
            (Purpose::FinalReview, _) => {
                self.consult(&state.tip, Role::FinalReviewer, Tier::Architecture, self.session.final_brief()?)
            }
            (Purpose::Implement { by, tier, base, .. }, Some(task)) => self.implement(task, *by, *tier, base),
            (_, Some(task)) => match &state.tasks[task].work {
                Some(work) => self.on_work(purpose, task, work),
                None => self.on_work(
                    purpose,
                    task,
                    &Work { base: state.tip.clone(), rev: state.tip.clone(), paths: Vec::new() },
                ),
            },
            (_, None) => Err(Error::failure(format!("the step {purpose:?} needs a task"))),
        }
    }

    fn on_work(&self, purpose: &Purpose, task: usize, work: &Work) -> Result<Prepared> {
        let session = self.session;
        let repo = session.repo();
        let card = session.state().task_spec(task);
        let progress = &session.state().tasks[task];
        let diff = || session.whole_diff(&work.base, &work.rev, &work.paths);
        // A reviewer on the cheapest tier misses what it is there to find.
        let tier = card.tier.max(Tier::Integration);
        match purpose {
            Purpose::Explore { question } => {
                let brief = brief::explorer(Some(&session.assignment(task, &work.base)?), question);
                self.consult(&work.rev, Role::Explorer, Tier::Integration, Some(brief))
            }
            Purpose::Trim { paths } => Ok(known(Outcome::Carried(repo.without(work, paths, &self.keep_as())?))),
            Purpose::Carry { onto } => self
                .job(&work.rev, JobKind::Carry { from: work.base.clone(), to: work.rev.clone(), onto: onto.clone() }),
            Purpose::Hooks => {
                self.job(&work.rev, JobKind::Hooks { base: work.base.clone(), message: card.message.clone() })
            }
            Purpose::Check => {
                let own: Vec<_> =
                    card.checks.iter().filter(|check| !progress.waived.contains(check)).cloned().collect();
                let mut project = session.context.project_checks(&work.base, &work.rev, &self.paths()?)?;
                // Work that is accepted as it is still has to say whether it leaves the project red.
                let own =
                    distinct(own.into_iter().filter(|check| !(progress.current.accepted && project.contains(check))));
                project.retain(|check| !own.contains(check));
                let mut later = session.state().later_checks(task);
                later.retain(|check| {
                    !own.contains(check) && !project.contains(check) && !progress.waived.contains(check)
                });
                let take =
                    (!progress.current.retaken).then(|| Take { base: work.base.clone(), scope: card.scope.clone() });
                self.check(&work.rev, Suite { own, project, later }, take)
            }
            Purpose::CheckBase => {
                // A command that the base does not call for, as of a project that the task creates, was never red.
                let mut project = session.context.project_checks(&work.base, &work.base, &self.paths()?)?;
                let mut later = progress.current.checked.as_ref().map(|suite| suite.later.clone()).unwrap_or_default();
                later.retain(|check| !session.state().has_passed(&work.rev.tree, check));
                for checks in [&mut project, &mut later] {
                    checks.retain(|check| session.state().result(&work.base.tree, check).is_none());
                }
                self.check(&work.base, Suite { own: Vec::new(), project, later }, None)
            }
            Purpose::Simplify => {
                let Some(diff) = diff()? else {
                    return Ok(known(Outcome::Edited { reply: too_large(), work: None, flaws: Vec::new() }));
                };
                let assignment = session.assignment(task, &work.base)?;
                let brief = brief::simplifier(&assignment, &diff, &session.standards(&work.base)?);
                self.edit(task, &work.rev, &work.base, Role::Simplifier, tier, brief)
            }
            Purpose::Prove => {
                let rest: Vec<_> = work.paths.iter().filter(|path| !scope::is_test_file(path)).cloned().collect();
                let tests_only = repo.without(work, &rest, &self.keep_as())?;
                // A task that only adds tests cannot be told apart from its tests.
                let own: Vec<_> = card.proof.iter().filter(|_| !rest.is_empty()).map(Check::command).collect();
                if own.is_empty() {
                    return Ok(known(Outcome::Checked { results: Vec::new(), work: None, restored: Vec::new() }));
                }
                self.job(&tests_only.rev, JobKind::Check { own, project: Vec::new(), take: None })
            }
            Purpose::Review { role } => self.consult(&work.rev, *role, tier, session.review_brief(task, work, *role)?),
            Purpose::Sweep => {
                let context = session.document(&session.beside_plan("CONTEXT.md"), &work.base)?.unwrap_or_default();
                let assignment = session.assignment(task, &work.base)?;
                self.consult(
                    &work.rev,
                    Role::Explorer,
                    Tier::Integration,
                    diff()?.map(|diff| brief::sweep(&assignment, &diff, &context.text)),
                )
            }
            Purpose::TryMessages | Purpose::Baseline { .. } | Purpose::FinalReview | Purpose::Implement { .. } => {
                self.prepare(purpose)
            }
        }
    }

    fn implement(&self, task: usize, by: Implementer, tier: Tier, base: &Rev) -> Result<Prepared> {
        let session = self.session;
        let card = self.session.state().task_spec(task);
        if by == Implementer::Agent {
            let at = session.state().tasks[task].work.as_ref().map_or(base, |work| &work.rev);
            let brief = brief::implementer(&session.assignment(task, base)?, session.revision(task)?.as_ref());
            return self.edit(task, at, base, Role::Implementer, tier, brief);
        }
        let editor = Editor::Literal { text: card.text.clone(), files: card.files.clone() };
        let prepared = self.job(base, JobKind::Edit { editor, base: base.clone(), scope: card.scope.clone() })?;
        Ok(Prepared { agent: Some("literal".to_owned()), ..prepared })
    }

    fn edit(&self, task: usize, at: &Rev, base: &Rev, role: Role, tier: Tier, brief: String) -> Result<Prepared> {
        let card = self.session.state().task_spec(task);
        let context = &self.session.context;
        let paths = self.paths()?;
        let (mut call, agent) = self.call(role, tier, brief)?;
        let checks = card.checks.iter().cloned().chain(context.project_checks(base, at, &paths)?);
        let checks = checks.chain(self.session.state().later_checks(task));
        // The approved list covers the projects that this task is about to create, too.
        let approved = self.session.state().spec.commands.iter().filter(|command| command.usage.is_for_agents());
        call.commands = distinct(
            (checks.filter_map(|check| check.shell().map(str::to_owned)).chain(card.commands.iter().cloned()))
                .chain(context.project_commands(at, &paths)?)
                .chain(approved.map(|command| command.text.clone())),
        );
        let errand = JobKind::Edit { editor: Editor::Agent(call), base: base.clone(), scope: card.scope.clone() };
        Ok(Prepared { agent: Some(agent), ..self.job(at, errand)? })
    }

    /// `brief` is `None` if its diff is too large to make.
    fn consult(&self, at: &Rev, role: Role, tier: Tier, brief: Option<String>) -> Result<Prepared> {
        let Some(brief) = brief else { return Ok(known(Outcome::Consulted(too_large()))) };
        let (call, agent) = self.call(role, tier, brief)?;
        Ok(Prepared { agent: Some(agent), ..self.job(at, JobKind::Consult(call))? })
    }

    fn call(&self, role: Role, tier: Tier, brief: String) -> Result<(Call, String)> {
        let state = self.session.state();
        let agent = self.team.agent(role).ok_or_else(|| Error::usage(format!("no agent serves as {role}")))?;
        let mut call = self.session.context.call(agent, role, tier, brief);
        let task = self.task.map(|task| state.task_spec(task).id.to_string()).unwrap_or_default();
        call.env =
            [("SDD_RUN", state.name.to_string()), ("SDD_TASK", task), ("SDD_ATTEMPT", self.attempt().to_string())]
                .map(|(name, value)| (name.to_owned(), value))
                .into();
        Ok((call, agent.label(role, tier)))
    }

    /// Runs what is not yet known to pass on this tree.
    fn check(&self, at: &Rev, suite: Suite, take: Option<Take>) -> Result<Prepared> {
        let state = self.session.state();
        let due = |checks: &[Check]| {
            checks.iter().filter(|check| !state.has_passed(&at.tree, check)).cloned().collect::<Vec<_>>()
        };
        let mut own = due(&suite.own);
        let mut project = due(&suite.project);
        project.extend(due(&suite.later));
        if self.task.is_some_and(|task| state.tasks[task].current.accepted) {
            // A failure of its own would otherwise keep the project check from running.
            own.append(&mut project);
        }
        let prepared = if own.is_empty() && project.is_empty() {
            known(Outcome::Checked { results: Vec::new(), work: None, restored: Vec::new() })
        } else {
            self.job(at, JobKind::Check { own, project, take })?
        };
        Ok(Prepared { suite, ..prepared })
    }

    fn job(&self, at: &Rev, errand: JobKind) -> Result<Prepared> {
        let state = self.session.state();
        let mut job = self.session.context.job(at, &self.paths()?, self.keep_as(), errand)?;
        // A person who is doing the task has its branch in their own worktree.
        let own_branch = self.task.filter(|task| state.tasks[*task].manual.is_none());
        job.branch = own_branch.map(|task| state.name.task_branch(&state.task_spec(task).id));
        Ok(Prepared { agent: None, suite: Suite::default(), means: Means::Job(Box::new(job)) })
    }

    /// The paths whose projects the step works in.
    fn paths(&self) -> Result<Vec<String>> {
        let state = self.session.state();
        if let Some(task) = self.task {
            return Ok(self.session.task_paths(task));
        }
        let changed = self.session.repo().changed_paths(&state.base, &state.tip)?;
        let paths: BTreeSet<_> = self.session.plan.whereabouts().into_iter().chain(changed).collect();
        Ok(paths.into_iter().collect())
    }

    fn attempt(&self) -> u32 {
        self.task.map_or(1, |task| self.session.state().tasks[task].attempt.max(1))
    }

    fn keep_as(&self) -> String {
        self.session.state().step_ref(self.task, self.step)
    }
}

impl Session {
    /// Whether `literal` can apply the task to `base` without doubt. Asking costs no slot and no step.
    pub(super) fn is_spelled_out(&self, task: usize, base: &Rev) -> Result<bool> {
        let card = self.state().task_spec(task);
        let files = self.repo().files(base)?;
        Ok(literal::apply(&card.text, &card.files, &|path| files.read(path)).is_ok())
    }
}

fn known(outcome: Outcome) -> Prepared {
    Prepared { agent: None, suite: Suite::default(), means: Means::Known(Box::new(outcome)) }
}

fn too_large() -> Reply {
    let failure =
        Failure::BriefTooLong { detail: "the change is too large to show, and is never cut for a review".into() };
    Reply { body: ReplyBody::Failed(failure), usage: Usage::default(), denials: Vec::new() }
}
