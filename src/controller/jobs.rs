//! Turns the purpose of a step into the job that a worker carries out. `run` says what the step has
//! to do; this module adds what only the repository can supply: briefs, diffs, the project's
//! commands and the slot's environment.

use std::collections::BTreeSet;

use super::{Session, call_variables};
use crate::agent::{Call, Failure, Reply, ReplyBody, Role, brief, literal};
use crate::config::Team;
use crate::error::{Error, Result};
use crate::id::{AgentLabel, Rev, StepId};
use crate::plan::{Check, Tier, Tree};
use crate::run::job::{Editor, Job, JobKind, Outcome, Work};
use crate::run::{CheckInputs, CheckPlan, Implementer, Purpose, Suite, Trees};

pub(super) struct PreparedStep {
    /// The agent and its model, where there is one.
    pub agent: Option<AgentLabel>,
    pub suite: Suite,
    pub execution: Execution,
}

impl PreparedStep {
    fn new(execution: Execution) -> Self {
        Self {
            agent: None,
            suite: Suite::default(),
            execution,
        }
    }
}

pub(super) enum Execution {
    Job(Box<Job>),
    /// The outcome is known without a worker.
    Known(Box<Outcome>),
}

pub(super) struct JobBuilder<'a> {
    pub session: &'a Session,
    pub team: &'a Team,
    pub step: StepId,
    /// `None` for a step of the run itself.
    pub task: Option<usize>,
}

impl JobBuilder<'_> {
    pub fn prepare(&self, purpose: &Purpose) -> Result<PreparedStep> {
        let session = self.session;
        let state = session.state();
        let task = || {
            self.task
                .ok_or_else(|| Error::failure(format!("the step {purpose:?} needs a task")))
        };
        let no_work = Work {
            base: state.tip.clone(),
            rev: state.tip.clone(),
            paths: Vec::new(),
        };
        let work = self
            .task
            .and_then(|task| state.tasks[task].work())
            .unwrap_or(&no_work);
        let diff = || session.whole_diff(&work.base, &work.rev, &work.paths);
        let tier = state.tier_for(self.task, purpose);
        match purpose {
            Purpose::TryMessages => {
                let messages = state
                    .unsettled()
                    .map(|task| state.task_spec(task).message.clone());
                self.job(
                    &state.tip,
                    JobKind::TryMessages {
                        messages: messages.collect(),
                        from: state.from.clone(),
                    },
                )
            }
            Purpose::Propose => self.consult(
                &state.tip,
                Role::Proposer,
                tier,
                Some(session.proposal_brief()?),
            ),
            Purpose::Baseline { on } => {
                let project = session.context.project_roles(on, on, &self.paths()?)?;
                self.check(on, state.plan_baseline(on, project))
            }
            Purpose::FinalReview => self.consult(
                &state.tip,
                Role::FinalReviewer,
                tier,
                session.final_brief()?,
            ),
            Purpose::Implement { by, base, .. } => self.implement(task()?, *by, tier, base),
            Purpose::Explore { question } => {
                let brief =
                    brief::explorer(Some(&session.assignment(task()?, &work.base)?), question);
                self.consult(&work.rev, Role::Explorer, tier, Some(brief))
            }
            Purpose::Restore { paths } => Ok(without_worker(Outcome::Rebased(
                session.repo().work_without(work, paths, &self.keep_as())?,
            ))),
            Purpose::Rebase { onto } => self.job(
                &work.rev,
                JobKind::Rebase {
                    from: work.base.clone(),
                    to: work.rev.clone(),
                    onto: onto.clone(),
                },
            ),
            Purpose::Hooks => {
                let message = state.task_spec(task()?).message.clone();
                self.job(
                    &work.rev,
                    JobKind::Hooks {
                        base: work.base.clone(),
                        message,
                        from: state.from.clone(),
                    },
                )
            }
            Purpose::Check => self.check(&work.rev, self.plan_checks(task()?, work)?),
            Purpose::CheckBase | Purpose::Prove => Ok(nothing_to_check()),
            Purpose::Simplify => {
                let Some(diff) = diff()? else {
                    return Ok(without_worker(Outcome::Edited {
                        reply: too_large(),
                        work: None,
                        flaws: Vec::new(),
                    }));
                };
                let assignment = session.assignment(task()?, &work.base)?;
                let brief = brief::simplifier(&assignment, &diff, &session.standards(&work.base)?);
                self.edit(
                    task()?,
                    &work.rev,
                    &work.base,
                    Role::Simplifier,
                    tier,
                    brief,
                )
            }
            Purpose::Review { role } => self.consult(
                &work.rev,
                *role,
                tier,
                session.review_brief(task()?, work, *role)?,
            ),
            Purpose::UpdateContext => {
                let context = session
                    .document(&session.beside_plan("CONTEXT.md"), &work.base)?
                    .unwrap_or_default();
                let assignment = session.assignment(task()?, &work.base)?;
                let brief =
                    diff()?.map(|diff| brief::context_update(&assignment, &diff, &context.text));
                self.consult(&work.rev, Role::Explorer, tier, brief)
            }
        }
    }

    fn implement(
        &self,
        task: usize,
        by: Implementer,
        tier: Tier,
        base: &Rev,
    ) -> Result<PreparedStep> {
        let session = self.session;
        if by == Implementer::Agent {
            let at = session.state().tasks[task]
                .work()
                .map_or(base, |work| &work.rev);
            let brief = brief::implementer(
                &session.assignment(task, base)?,
                session.revision(task)?.as_ref(),
            );
            return self.edit(task, at, base, Role::Implementer, tier, brief);
        }
        let spec = session.state().task_spec(task);
        let editor = Editor::Literal {
            text: spec.text.clone(),
            files: spec.files.clone(),
        };
        let prepared = self.job(
            base,
            JobKind::Edit {
                editor,
                base: base.clone(),
                scope: spec.scope.clone(),
            },
        )?;
        Ok(PreparedStep {
            agent: Some("literal".into()),
            ..prepared
        })
    }

    fn edit(
        &self,
        task: usize,
        at: &Rev,
        base: &Rev,
        role: Role,
        tier: Tier,
        brief: String,
    ) -> Result<PreparedStep> {
        let state = self.session.state();
        let (mut call, agent) = self.call(role, tier, brief)?;
        let usual = self.session.context.project_commands(at, &self.paths()?)?;
        call.commands = state.allowed_commands(task, self.project_checks(base, at)?, usual);
        let kind = JobKind::Edit {
            editor: Editor::Agent(call),
            base: base.clone(),
            scope: state.task_spec(task).scope.clone(),
        };
        Ok(PreparedStep {
            agent: Some(agent),
            ..self.job(at, kind)?
        })
    }

    /// `brief` is `None` if its diff is too large to make.
    fn consult(
        &self,
        at: &Rev,
        role: Role,
        tier: Tier,
        brief: Option<String>,
    ) -> Result<PreparedStep> {
        let Some(brief) = brief else {
            return Ok(without_worker(Outcome::Consulted(too_large())));
        };
        let (call, agent) = self.call(role, tier, brief)?;
        Ok(PreparedStep {
            agent: Some(agent),
            ..self.job(at, JobKind::Consult(call))?
        })
    }

    fn call(&self, role: Role, tier: Tier, brief: String) -> Result<(Call, AgentLabel)> {
        let state = self.session.state();
        let agent = self
            .team
            .agent(role)
            .ok_or_else(|| Error::usage(format!("no agent serves as {role}")))?;
        let task = self
            .task
            .map_or("", |task| state.task_spec(task).id.as_str());
        let attempt = self.task.map_or(1, |task| state.tasks[task].attempt.max(1));
        let mut call = self.session.context.call(agent, role, tier, brief);
        call.env = call_variables(state.name.as_str(), task, attempt);
        Ok((call, agent.label(role, tier)))
    }

    fn project_checks(&self, base: &Rev, at: &Rev) -> Result<Vec<Check>> {
        self.session
            .context
            .project_checks(base, at, &self.paths()?)
    }

    fn plan_checks(&self, task: usize, work: &Work) -> Result<CheckPlan> {
        let context = &self.session.context;
        let state = self.session.state();
        let paths = self.paths()?;
        let trees = Trees {
            parent: &context.repo.tree_files(&work.base)?,
            candidate: &context.repo.tree_files(&work.rev)?,
        };
        let inputs = CheckInputs {
            project_checks: context.project_roles(&work.base, &work.rev, &paths)?,
            projects: &context.projects(&work.rev, &paths)?,
            parent_setup: context
                .environment(&work.base, &paths, &state.plan_setup(self.task))?
                .setup,
            facts: state.task_facts(task, work, &trees, context.config.test_first),
        };
        Ok(state.plan_checks(task, work, inputs))
    }

    fn check(&self, at: &Rev, CheckPlan { suite, job }: CheckPlan) -> Result<PreparedStep> {
        Ok(PreparedStep {
            suite,
            ..job.map_or(Ok(nothing_to_check()), |kind| self.job(at, kind))?
        })
    }

    fn job(&self, at: &Rev, kind: JobKind) -> Result<PreparedStep> {
        let state = self.session.state();
        let mut job = self.session.context.job(
            at,
            &self.paths()?,
            &state.plan_setup(self.task),
            self.keep_as(),
            kind,
        )?;
        // A person who is doing the task has its branch checked out in their own worktree.
        job.branch = self
            .task
            .filter(|task| state.tasks[*task].manual.is_none())
            .map(|task| state.task_branch(task));
        Ok(PreparedStep::new(Execution::Job(Box::new(job))))
    }

    /// The paths whose projects the step works in.
    fn paths(&self) -> Result<Vec<String>> {
        let state = self.session.state();
        if let Some(task) = self.task {
            return Ok(self.session.task_paths(task));
        }
        let mut paths = BTreeSet::from_iter(self.session.plan.project_paths());
        paths.extend(self.session.repo().changed_paths(&state.base, &state.tip)?);
        Ok(Vec::from_iter(paths))
    }

    fn keep_as(&self) -> String {
        self.session.state().step_ref(self.task, self.step)
    }
}

impl Session {
    /// Whether `literal` can apply the task to `base` without doubt. Asking costs no slot and no
    /// step.
    pub(super) fn is_spelled_out(&self, task: usize, base: &Rev) -> Result<bool> {
        let spec = self.state().task_spec(task);
        let files = self.repo().tree_files(base)?;
        Ok(literal::apply(&spec.text, &spec.files, &|path| files.read(path)).is_ok())
    }
}

fn without_worker(outcome: Outcome) -> PreparedStep {
    PreparedStep::new(Execution::Known(Box::new(outcome)))
}

fn nothing_to_check() -> PreparedStep {
    without_worker(Outcome::Checked {
        results: Vec::new(),
        work: None,
        restored: Vec::new(),
    })
}

fn too_large() -> Reply {
    Reply::without_usage(ReplyBody::Failed(Failure::BriefTooLong {
        detail: "the change is too large to show, and is never cut for a review".into(),
    }))
}
