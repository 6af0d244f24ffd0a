//! Read-only agents outside any run, in a slot at HEAD: the explorers and the planner of `ask` and
//! `plan`.

use std::cell::Cell;

use tokio_util::sync::CancellationToken;

use crate::agent::brief::{self, Document};
use crate::agent::{ExplorerAnswer, Failure, ReplyBody, Role, Usage, cli, survey};
use crate::config::{Agent, FlagSettings, Team};
use crate::controller::{StepContext, call_variables, is_installed, read_config};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::id::{AgentLabel, Rev};
use crate::plan::{self, Plan, Tier};
use crate::run::job::{JobKind, Outcome};
use crate::store::branch;
use crate::worker::redirect;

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

/// The planner's last word, and what our reader makes of it.
pub struct Drafted {
    pub text: String,
    pub plan: Result<Plan>,
}

impl ReadOnlyAgents {
    /// Creates nothing.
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

    /// An explorer for each question, side by side. An `Err` among the answers is one that gave
    /// none.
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
            for (at, said) in open
                .into_iter()
                .zip(self.consult(Role::Explorer, attempt, briefs).await?)
            {
                answers[at] = match said {
                    ReplyBody::Answer(answer) => Ok(answer),
                    other => Err(why_not(&other)),
                };
            }
        }
        Ok(answers)
    }

    /// What explorers find out for the planner. It can do without any of it.
    pub async fn research(&self, goal: &str) -> Result<Vec<Document>> {
        if self.team.agent(Role::Explorer).is_none() {
            return Ok(Vec::new());
        }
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

    /// Asks the planner until our reader accepts its plan, which is to be saved as `path`.
    /// `refused` is told of each other one.
    pub async fn draft(
        &self,
        goal: &str,
        findings: &[Document],
        path: &str,
        refused: &dyn Fn(&str),
    ) -> Result<Drafted> {
        let mut last = Drafted {
            text: String::new(),
            plan: Err(Error::failure("")),
        };
        for attempt in 1..=PLANNER_TRIES {
            let errors = last
                .plan
                .as_ref()
                .err()
                .map(|it| format!("{it}\n{}", it.hint.as_deref().unwrap_or_default()));
            let rejected = errors
                .as_deref()
                .filter(|_| attempt > 1)
                .map(|errors| (last.text.as_str(), errors));
            match self
                .consult(
                    Role::Planner,
                    attempt,
                    vec![brief::planner(goal, findings, rejected)],
                )
                .await?
                .pop()
            {
                Some(ReplyBody::Plan(text)) => {
                    let checkout = redirect::user_checkout(&self.context.repo.location().top);
                    last = Drafted {
                        plan: plan::read_in_checkout(checkout, path, text.as_bytes()),
                        text,
                    };
                }
                other => {
                    last.plan = Err(Error::failure(
                        other.as_ref().map(why_not).unwrap_or_default(),
                    ))
                }
            }
            match &last.plan {
                Err(error) if attempt < PLANNER_TRIES => refused(&error.message),
                _ => break,
            }
        }
        Ok(last)
    }

    /// The agent and its model, for people.
    pub fn label(&self, role: Role) -> Result<AgentLabel> {
        Ok(self.agent(role)?.label(role, tier(role)))
    }

    /// The replies, in the order of the briefs. What no second try can mend is an error.
    async fn consult(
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
            .map(|outcome| self.hear(agent, outcome))
            .collect()
    }

    fn hear(&self, agent: &Agent, outcome: Outcome) -> Result<ReplyBody> {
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
            ReplyBody::Failed(Failure::Unusable { detail, cure }) => {
                Err(Error::usage(format!("{} cannot work: {detail}", agent.name)).hint(cure))
            }
            ReplyBody::Failed(failure @ Failure::BriefTooLong { .. }) => {
                Err(Error::usage(failure.to_string()).hint("Say it in fewer words."))
            }
            said => Ok(said),
        }
    }
}

/// Every task inherits a plan's mistakes.
fn tier(role: Role) -> Tier {
    if role == Role::Planner {
        Tier::Architecture
    } else {
        Tier::Integration
    }
}

fn why_not(said: &ReplyBody) -> String {
    match said {
        ReplyBody::Failed(failure) => failure.to_string(),
        _ => "the agent's reply is not of the kind that was asked for".to_owned(),
    }
}
