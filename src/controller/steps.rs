//! Runs steps side by side, each in a worker of its own. Every command that starts an agent or a
//! check does so here.

use std::collections::HashMap;
use std::hash::Hash;

use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use super::StepContext;
use crate::agent::Activity;
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::run::job::{Job, Outcome};
use crate::slots::Slot;
use crate::worker::{StepFiles, WorkerClient};

/// The steps that are running. `K` tells them apart.
pub(super) struct RunningSteps<K> {
    client: WorkerClient,
    cancel: CancellationToken,
    running: JoinSet<(K, Result<Outcome>)>,
    /// What stops each step by itself.
    tokens: HashMap<K, CancellationToken>,
}

/// A slot for a step, and the warming of that slot if the step has to wait for it.
pub(super) struct AssignedSlot {
    pub slot: Slot,
    pub warming: Option<JoinHandle<()>>,
}

impl<K: Copy + Eq + Hash + Send + 'static> RunningSteps<K> {
    /// `cancel` stops all steps cleanly.
    pub fn new(context: &StepContext, cancel: &CancellationToken) -> Self {
        Self {
            client: context.runner.clone(),
            cancel: cancel.clone(),
            running: JoinSet::new(),
            tokens: HashMap::new(),
        }
    }

    /// The worker starts when the caller next awaits something. `activity` is called whenever
    /// the step prints.
    pub fn start(
        &mut self,
        key: K,
        job: Job,
        AssignedSlot { slot, warming }: AssignedSlot,
        files: Option<StepFiles>,
        activity: impl Fn(Activity) + Send + 'static,
    ) {
        let client = self.client.clone();
        let cancel = self.cancel.child_token();
        self.tokens.insert(key, cancel.clone());
        self.running.spawn(async move {
            if let Some(warming) = warming {
                let _ = warming.await;
            }
            if cancel.is_cancelled() {
                return (key, Ok(Outcome::Interrupted));
            }
            (
                key,
                client.perform(job, slot, files, activity, cancel).await,
            )
        });
    }

    /// The next step to end, or `None` if no step is running.
    pub async fn next(&mut self) -> Option<Result<(K, Outcome)>> {
        let joined = self.running.join_next().await?.doing(|| "finish a step");
        Some(joined.and_then(|(key, outcome)| {
            self.tokens.remove(&key);
            Ok((key, outcome?))
        }))
    }

    /// Stops one step cleanly. Its outcome comes like any other.
    pub fn end(&self, key: K) {
        self.tokens.get(&key).inspect(|token| token.cancel());
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }
}

impl StepContext {
    /// Runs `jobs` in one slot, outside any journal, and gives their outcomes in the same order.
    /// There is no run to ask a question, so tampering and an interruption are errors. `who`
    /// names the program in those errors.
    pub async fn run_jobs(
        &self,
        who: &str,
        jobs: Vec<Job>,
        cancel: &CancellationToken,
    ) -> Result<Vec<Outcome>> {
        let lease = self.pool.lease()?;
        let mut steps = RunningSteps::new(self, cancel);
        for (index, job) in jobs.into_iter().enumerate() {
            steps.start(
                index,
                job,
                AssignedSlot {
                    slot: lease.slot(),
                    warming: None,
                },
                None,
                |_| {},
            );
        }
        // The slot stays leased until every step has ended, so an error waits for the others.
        let mut ended = Vec::new();
        while let Some(step) = steps.next().await {
            ended.push(step);
        }
        let mut ended = ended.into_iter().collect::<Result<Vec<_>>>()?;
        ended.sort_by_key(|(index, _)| *index);
        let refuse_if_unfinished = |(_, outcome)| match outcome {
            Outcome::Tampered(changes) => {
                let message = format!(
                    "git's hooks or configuration changed while {who} ran:\n{}",
                    changes.join("\n")
                );
                Err(Error::new(ErrorKind::NeedsPerson, message)
                    .hint("They can run code as you. Undo each change that is not your own."))
            }
            Outcome::Interrupted => Err(Error::failure(format!("{who} was interrupted"))),
            outcome => Ok(outcome),
        };
        ended.into_iter().map(refuse_if_unfinished).collect()
    }
}
