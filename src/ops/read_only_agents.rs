//! Runs the agents that belong to no run: the explorers and the planner of `ask` and `plan`, and the
//! outliner. They read HEAD in a slot.

use std::cell::Cell;

use tokio_util::sync::CancellationToken;

use crate::agent::brief::{self, Document, Planning};
use crate::agent::{ExplorerAnswer, Failure, ReplyBody, Role, Usage, cli, survey};
use crate::config::{Agent, FlagSettings, Team};
use crate::controller::{StepContext, call_variables, is_installed, read_config};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::id::{AgentLabel, Rev};
use crate::plan::{self, Plan, Tier};
use crate::project;
use crate::run::job::{JobKind, Outcome};
use crate::store::{branch, plain_source};

/// How often an explorer is asked, if it crashes or gives no readable reply.
const EXPLORER_TRIES: u32 = 2;
const PLANNER_TRIES: u32 = 3;

pub struct ReadOnlyAgents {
    pub context: StepContext,
    pub head: Rev,
    pub cancel: CancellationToken,
    team: Team,
    usage: Cell<Usage>,
}

/// The planner's last draft, and the result of parsing it.
pub struct Drafted {
    pub text: String,
    pub plan: Result<Plan>,
}

impl ReadOnlyAgents {
    /// Resolves the configuration and the agents. It creates nothing on disk.
    pub fn new(repo: Repo, flags: &FlagSettings) -> Result<Self> {
        let config = read_config(&repo, flags)?;
        let head = branch::head(&repo)?;
        let team = Team::without_implementer(&config, &|program| is_installed(&repo, program))?;
        let context = StepContext::new(repo, config)?;
        context.check_launchers(&head)?;
        Ok(Self {
            context,
            head,
            cancel: CancellationToken::new(),
            team,
            usage: Cell::default(),
        })
    }

    pub fn agent(&self, role: Role) -> Result<&Agent> {
        self.team.agent(role).ok_or_else(|| {
            Error::usage(format!("no agent can be started as the {role}")).hint(format!(
                "Install {}, or name another with --agent. `git sdd doctor` says what is missing.",
                cli::names(" or ")
            ))
        })
    }

    pub fn usage(&self) -> Usage {
        self.usage.get()
    }

    /// Asks one explorer for each question, side by side. An `Err` among the answers says why an
    /// explorer gave none.
    pub async fn explore(
        &self,
        questions: &[String],
    ) -> Result<Vec<Result<ExplorerAnswer, String>>> {
        let mut answers = vec![Err(String::new()); questions.len()];
        for attempt in 1..=EXPLORER_TRIES {
            let open: Vec<_> = (0..answers.len())
                .filter(|at| answers[*at].is_err())
                .collect();
            let briefs = open
                .iter()
                .map(|at| brief::explorer(None, &questions[*at]))
                .collect();
            for (at, body) in open
                .into_iter()
                .zip(self.consult(Role::Explorer, attempt, briefs).await?)
            {
                answers[at] = match body {
                    ReplyBody::Answer(answer) => Ok(answer),
                    other => Err(describe_failure(&other)),
                };
            }
        }
        Ok(answers)
    }

    /// Has explorers study the repository for the planner. An explorer that fails is left out, as
    /// the planner can do without it.
    pub async fn research(&self, goal: &str) -> Result<Vec<Document>> {
        let questions = survey::PLANNING_TOPICS.map(|(_, question)| {
            format!("{question}\n\nThe goal, which is not yours to carry out:\n\n{goal}")
        });
        let answers = survey::PLANNING_TOPICS
            .iter()
            .zip(self.explore(&questions).await?);
        Ok(answers
            .filter_map(|((name, _), answer)| {
                Some(Document {
                    name: (*name).to_owned(),
                    text: answer.ok()?.text,
                })
            })
            .collect())
    }

    /// The checks that a run would give every task.
    pub fn project_checks(&self) -> Result<Vec<String>> {
        let tree = self.context.repo.tree_files(&self.head)?;
        let detected = || project::predict(&tree, &Plan::default(), |_| true).checks;
        Ok(self.context.config.check.clone().unwrap_or_else(detected))
    }

    /// Asks the planner until its plan parses, or the tries are used up. `path` is where the plan
    /// will be saved. `on_retry` gets the error before each further try.
    pub async fn draft(
        &self,
        planning: &Planning<'_>,
        path: &str,
        on_retry: &dyn Fn(&str),
    ) -> Result<Drafted> {
        let mut last = Drafted {
            text: String::new(),
            plan: Err(Error::failure("")),
        };
        for attempt in 1..=PLANNER_TRIES {
            let errors = match &last.plan {
                Err(error) if attempt > 1 => {
                    on_retry(&error.message);
                    Some(format!(
                        "{error}\n{}",
                        error.hint.as_deref().unwrap_or_default()
                    ))
                }
                Err(_) => None,
                Ok(_) => break,
            };
            let rejected = errors.as_deref().map(|errors| (last.text.as_str(), errors));
            let briefs = vec![brief::planner(planning, rejected)];
            match self
                .consult(Role::Planner, attempt, briefs)
                .await?
                .remove(0)
            {
                ReplyBody::Plan(text) => {
                    last.plan = plain_source(&self.context.repo, path, text.as_bytes())
                        .and_then(|source| plan::read_source(&source));
                    last.text = text;
                }
                other => last.plan = Err(Error::failure(describe_failure(&other))),
            }
        }
        Ok(last)
    }

    /// The names of the agent and its model, to show to the user.
    pub fn label(&self, role: Role) -> Result<AgentLabel> {
        Ok(self.agent(role)?.label(role, tier(role)))
    }

    /// Starts an agent for each brief, and returns the replies in the same order. A failure that
    /// another try cannot fix is an error.
    pub(super) async fn consult(
        &self,
        role: Role,
        attempt: u32,
        briefs: Vec<String>,
    ) -> Result<Vec<ReplyBody>> {
        if briefs.is_empty() {
            return Ok(Vec::new());
        }
        let agent = self.agent(role)?;
        let job = |brief| {
            let mut call = self.context.call(agent, role, tier(role), brief);
            call.env = call_variables("", "", attempt);
            self.context.job(
                &self.head,
                &[],
                &[],
                format!("refs/sdd/+{role}/step"),
                JobKind::Consult(call),
            )
        };
        let jobs = briefs.into_iter().map(job).collect::<Result<_>>()?;
        let outcomes = self
            .context
            .run_jobs(&agent.name, jobs, &self.cancel)
            .await?;
        outcomes
            .into_iter()
            .map(|outcome| self.read_reply(agent, outcome))
            .collect()
    }

    fn read_reply(&self, agent: &Agent, outcome: Outcome) -> Result<ReplyBody> {
        let reply = match outcome {
            Outcome::Consulted(reply) => reply,
            Outcome::Lost(detail) => return Ok(ReplyBody::Failed(Failure::Crashed { detail })),
            _ => return Err(Error::failure(format!("{} gave no reply", agent.name))),
        };
        let mut usage = self.usage.get();
        usage += reply.usage;
        self.usage.set(usage);
        match reply.body {
            ReplyBody::Failed(Failure::NoCapacity { detail, resets_at }) => {
                let when = resets_at.map_or("later".to_owned(), |time| format!("after {time}"));
                Err(Error::new(
                    ErrorKind::TryLater,
                    format!("{} has no capacity: {detail}", agent.name),
                )
                .hint(format!("Try again {when}, or with another --agent.")))
            }
            ReplyBody::Failed(Failure::Unusable { detail, hint }) => {
                Err(Error::usage(format!("{} cannot work: {detail}", agent.name)).hint(hint))
            }
            ReplyBody::Failed(failure @ Failure::BriefTooLong { .. }) => {
                Err(Error::usage(failure.to_string()).hint("Say it in fewer words."))
            }
            body => Ok(body),
        }
    }
}

/// The planner gets the strongest model, because every task inherits a plan's mistakes.
fn tier(role: Role) -> Tier {
    if role == Role::Planner {
        Tier::Architecture
    } else {
        Tier::Integration
    }
}

pub(super) fn describe_failure(body: &ReplyBody) -> String {
    match body {
        ReplyBody::Failed(failure) => failure.to_string(),
        _ => "the agent's reply is not of the kind that was asked for".to_owned(),
    }
}
