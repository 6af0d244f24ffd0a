//! The one select loop: do what `decide` says, wait for something to happen, record it, decide again.

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::jobs::{Means, Preparation, Prepared};
use super::signals::Signals;
use super::slot_leases::SlotLeases;
use super::{Observer, Session};
use crate::config::Team;
use crate::controller::land;
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::git::Author;
use crate::id::StepId;
use crate::run::job::{Editor, Job, JobKind, Outcome};
use crate::run::{Action, Event, Implementer, Purpose, QuestionKind, Rules, RunEnd, decide};
use crate::store;
use crate::store::branch;
use crate::store::{RunCommits, reconcile};
use crate::worker;

const TICK: Duration = Duration::from_millis(100);
/// Every step lists the branches, and each task leaves one, so a long run would slow down on loose refs.
const PACK_REFS_EVERY: usize = 50;
/// Lines of activity that may wait for the observer. More are dropped: only the latest is shown.
const ACTIVITY_BACKLOG: usize = 64;

/// Runs until nothing more can be done. `session` must have been taken.
pub async fn drive(
    session: &mut Session,
    team: &Team,
    rules: Rules,
    author: Author,
    observer: &mut dyn Observer,
) -> Result<RunEnd> {
    let (activity, mut heard) = mpsc::channel(ACTIVITY_BACKLOG);
    let mut signals = Signals::listen()?;
    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    let cancel = CancellationToken::new();
    let mut driver = Driver {
        session,
        team,
        rules,
        author,
        observer,
        activity,
        steps: JoinSet::new(),
        seats: SlotLeases::new(&cancel),
        cancel,
        resumes: None,
        idle: None,
        stop: None,
    };
    let mut result = driver.resume();
    loop {
        if let Err(error) = result.and_then(|()| driver.session.store.sync()) {
            driver.fail(error);
        }
        if driver.is_over() {
            // An answer may have come since the last look.
            result = driver.on_tick();
            if result.is_ok() && driver.is_over() {
                break;
            }
            continue;
        }
        driver.observer.tick(driver.session.state(), driver.resumes);
        result = tokio::select! {
            biased;
            signal = signals.next() => {
                if matches!(driver.stop.replace(Ok(RunEnd::Interrupted { signal })), Some(Ok(_))) {
                    // Each worker still ends its programs, because its stdin closes.
                    return driver.finish();
                }
                driver.cancel.cancel();
                Ok(())
            }
            Some(joined) = driver.steps.join_next() => driver.on_finished(joined),
            _ = ticks.tick() => driver.on_tick(),
            Some((step, line)) = heard.recv() => {
                driver.observer.activity(step, &line);
                Ok(())
            }
        };
    }
    driver.seats.close(&driver.session.context).await;
    // Ctrl-C reaches our own git commands too, and their failure is not the news.
    if let Some(Err(_)) = driver.stop
        && let Some(signal) = signals.just_sent().await
    {
        driver.stop = Some(Ok(RunEnd::Interrupted { signal }));
    }
    driver.finish()
}

/// SIGINT and SIGTERM.
pub struct Driver<'a> {
    session: &'a mut Session,
    team: &'a Team,
    rules: Rules,
    author: Author,
    observer: &'a mut dyn Observer,
    activity: mpsc::Sender<(StepId, String)>,
    steps: JoinSet<(StepId, Result<Outcome>)>,
    seats: SlotLeases,
    cancel: CancellationToken,
    /// The end of a pause for capacity.
    resumes: Option<Timestamp>,
    /// How the run would end now, if there is nothing to do.
    idle: Option<RunEnd>,
    /// Once this is set nothing new starts, and the run ends so when its steps have.
    stop: Option<Result<RunEnd>>,
}

impl Driver<'_> {
    fn resume(&mut self) -> Result<()> {
        if self.session.state().is_approved() {
            self.session.remember_approval()?;
        }
        (0..self.session.state().tasks.len()).try_for_each(|task| self.discard_if_rejected(task))?;
        self.tell_notices()?;
        self.act()
    }

    fn is_over(&self) -> bool {
        let state = self.session.state();
        match &self.idle {
            _ if !self.steps.is_empty() => false,
            _ if self.stop.is_some() => true,
            Some(RunEnd::Waiting | RunEnd::NoCapacity) => {
                state.questions.is_empty() || !self.observer.is_attended(state)
            }
            ending => ending.is_some(),
        }
    }

    fn fail(&mut self, error: Error) {
        // What only needs the user can wait for the agents at work, whose calls are paid for.
        if error.kind != ErrorKind::NeedsPerson {
            self.cancel.cancel();
        }
        self.stop.get_or_insert(Err(error));
    }

    fn finish(mut self) -> Result<RunEnd> {
        let end = self.stop.take().or(self.idle.take().map(Ok)).unwrap_or(Ok(RunEnd::Waiting));
        let ending = match &end {
            Ok(ending) => ending.clone(),
            Err(error) if error.kind == ErrorKind::NeedsPerson => RunEnd::Waiting,
            Err(_) => RunEnd::Interrupted { signal: 0 },
        };
        let recorded = self.record(Event::Stopped { ending }).and_then(|()| self.session.store.sync());
        let end = end.map_err(|mut error| {
            error.hint.get_or_insert_with(|| "Nothing is lost. Once that is mended, `git sdd run` resumes.".to_owned());
            error
        })?;
        recorded.map(|()| end)
    }

    fn record(&mut self, event: Event) -> Result<()> {
        let entry = self.session.store.record(event)?;
        self.observer.event(self.session.state(), &entry);
        Ok(())
    }

    fn on_finished(&mut self, joined: Result<(StepId, Result<Outcome>), tokio::task::JoinError>) -> Result<()> {
        let (step, outcome) = joined.doing(|| "finish a step")?;
        // A step that ends in an error stays open, so that the next controller looks for its receipt.
        self.record(Event::Finished { step, outcome: outcome? })?;
        self.tell_notices()?;
        if self.session.state().step(step).task.is_none() {
            // `setup` may have installed them.
            self.rules.hooks = self.session.repo().has_commit_hooks()?;
        }
        self.act()
    }

    fn on_tick(&mut self) -> Result<()> {
        if self.stop.is_some() {
            return Ok(());
        }
        self.tell_notices()?;
        if self.resumes.is_some_and(|time| time <= Timestamp::now()) {
            self.record(Event::Waited)?;
            return self.act();
        }
        let answers =
            if self.session.state().questions.is_empty() { Vec::new() } else { self.session.store.take_answers()? };
        if answers.is_empty() {
            return Ok(());
        }
        answers.iter().for_each(|entry| self.observer.event(self.session.state(), entry));
        // While the question waited, the user may have committed to the run branch, or changed the hooks.
        self.rules.hooks = self.session.repo().has_commit_hooks()?;
        branch::follow_head(&self.session.context.repo, &mut self.session.store)?;
        self.reconcile()?;
        self.resume()
    }

    /// Decides and acts until only waiting is left.
    fn act(&mut self) -> Result<()> {
        let mut again = self.stop.is_none();
        while std::mem::take(&mut again) {
            self.resumes = None;
            self.idle = None;
            let actions = decide(self.session.state(), &self.rules);
            tracing::debug!(?actions, "decided");
            if !actions.iter().any(|action| matches!(action, Action::Record(_))) {
                self.release_slots(&actions);
            }
            let implements = actions.iter().any(|action| matches!(action, Action::Start(_, Purpose::Implement { .. })));
            for action in actions {
                // The rest was decided on facts that no longer hold.
                again = again || self.perform(action)?;
            }
            if implements && !again {
                self.warm_ahead()?;
            }
        }
        Ok(())
    }

    /// Says whether the facts have changed, beyond a step having started.
    fn perform(&mut self, action: Action) -> Result<bool> {
        match action {
            Action::Record(event) => {
                let rejected = match &event {
                    Event::Asked { question } => {
                        question.task.as_ref().and_then(|id| self.session.state().index_of(id))
                    }
                    _ => None,
                };
                self.record(event)?;
                rejected.map_or(Ok(()), |task| self.discard_if_rejected(task))?;
            }
            Action::Begin => self.begin()?,
            Action::Start(task, purpose) => return self.start(task, purpose),
            Action::Land(task) => self.land(task)?,
            Action::Push => self.push()?,
            Action::Wait(time) => {
                self.resumes = Some(time);
                return Ok(false);
            }
            Action::End(ending) => {
                self.idle = Some(ending);
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn begin(&mut self) -> Result<()> {
        let repo = self.session.repo();
        let state = self.session.state();
        let base = reconcile::base_of(repo, state, &reconcile::first_tip(repo, state)?)?;
        self.record(Event::Began { base, from: repo.current_branch()?.filter(|branch| !branch.starts_with("sdd/")) })?;
        self.session.store.sync()?;
        branch::ensure_exists(self.session.repo(), self.session.state())?;
        self.reconcile().map(drop)
    }

    /// Says whether git had any news.
    fn reconcile(&mut self) -> Result<bool> {
        let news = self.session.store.adopt(&self.session.context.repo)?;
        news.iter().for_each(|entry| self.observer.event(self.session.state(), entry));
        self.tell_notices().map(|()| news.is_some())
    }

    fn tell_notices(&mut self) -> Result<()> {
        let notices = self.session.repo().take_notices(&self.session.state().name.branch())?;
        notices.into_iter().try_for_each(|text| self.record(Event::Noticed { text }))
    }

    fn land(&mut self, task: usize) -> Result<()> {
        self.session.store.sync()?;
        let repo = self.session.repo();
        let state = self.session.state();
        let mut landed = land::checkpoint(repo, &self.author, state, task)?;
        if landed.is_none() {
            // A commit that an agent made on the run branch goes. One of the user's becomes the new tip.
            repo.undo_agent_commits()?;
            branch::ensure_exists(repo, state)?;
            landed = land::checkpoint(repo, &self.author, state, task)?;
        }
        let Some(commit) = landed else {
            let stuck = Error::failure(format!("could not move the branch {}", state.name.branch()));
            return if self.reconcile()? { Ok(()) } else { Err(stuck) };
        };
        let branch = state.name.task_branch(&state.task_spec(task).id);
        self.seats.release(|holder| holder != Some(task));
        repo.set_task_branch(&branch, Some(&commit.rev.commit))?;
        if (state.landings.len() + 1).is_multiple_of(PACK_REFS_EVERY) {
            repo.pack_refs();
        }
        self.record(Event::Landed { commit: Box::new(commit) })?;
        self.tell_notices()
    }

    fn push(&mut self) -> Result<()> {
        let repo = self.session.repo();
        let state = self.session.state();
        let pushed = RunCommits::ensure_publishable(repo, state)
            .and_then(|()| repo.push_remote(state.from.as_deref()))
            .and_then(|remote| repo.push(&remote, &state.name.branch()).map(|()| remote));
        match pushed {
            Ok(remote) => self.record(Event::Pushed { remote }),
            // The answer is used up, or a push that cannot work would leave no way on.
            Err(error) => self.record(Event::Waited).and(Err(error)),
        }
    }

    fn start(&mut self, task: Option<usize>, mut purpose: Purpose) -> Result<bool> {
        if let (Purpose::Implement { by: by @ Implementer::LiteralFirst, base, .. }, Some(task)) = (&mut purpose, task)
            && !self.session.is_spelled_out(task, base)?
        {
            *by = Implementer::Agent;
        }
        let step = self.session.state().next_step();
        let Prepared { agent, suite, means } =
            Preparation { session: self.session, team: self.team, step, task }.prepare(&purpose)?;
        let started = Event::Started {
            step,
            task: task.map(|task| self.session.state().task_spec(task).id.clone()),
            purpose,
            agent,
            suite,
        };
        match means {
            Means::Known(outcome) => {
                self.record(started)?;
                self.record(Event::Finished { step, outcome: *outcome }).map(|()| true)
            }
            Means::Job(job) => {
                self.spawn(step, task, *job)?;
                self.record(started).map(|()| false)
            }
        }
    }

    /// The worker starts at the loop's next wait, by when the journal has the intent on disk.
    fn spawn(&mut self, step: StepId, task: Option<usize>, job: Job) -> Result<()> {
        let context = &self.session.context;
        let store = &self.session.store;
        if let Some(branch) = job.branch.as_ref().filter(|_| !self.seats.holds(task)) {
            branch::ensure_free(&context.repo, branch)?;
        }
        let (slot, warming) = self.seats.take(context, task)?;
        if let JobKind::Consult(call) | JobKind::Edit { editor: Editor::Agent(call), .. } = &job.kind {
            store::write_whole(
                &store.files.brief(step),
                &worker::mask(context.repo.location(), &job.environment, &call.brief)?,
            )?;
        }
        let runner = context.runner.clone();
        let traces = store.traces(step);
        let activity = self.activity.clone();
        let cancel = self.cancel.clone();
        // A journal that lost its tail uses a step's id again, and the old outcome must not be taken for the new one's.
        for stale in [&traces.receipt, &traces.transcript] {
            let _ = std::fs::remove_file(stale);
        }
        self.steps.spawn(async move {
            if let Some(warming) = warming {
                let _ = warming.await;
            }
            if cancel.is_cancelled() {
                return (step, Ok(Outcome::Interrupted));
            }
            let tell = move |line| drop(activity.try_send((step, line)));
            (step, runner.perform(job, slot, Some(traces), tell, cancel).await)
        });
        Ok(())
    }

    /// A task that waits for a person, for capacity or for another task gives its slot back.
    fn release_slots(&mut self, actions: &[Action]) {
        let state = self.session.state();
        self.seats.release(|holder| {
            let acts = actions.iter().any(|action| match action {
                Action::Start(task, _) => *task == holder,
                Action::Land(task) => Some(*task) == holder,
                _ => false,
            });
            acts || state.running_for(holder).next().is_some() || holder.is_some_and(|task| state.is_under_way(task))
        });
    }

    /// While agents work, gets slots ready for the tasks that will start next.
    fn warm_ahead(&mut self) -> Result<()> {
        let state = self.session.state();
        let context = &self.session.context;
        let next: Vec<_> = state.up_next().into_iter().filter(|task| self.rules.wants(*task)).collect();
        // Behind a launcher, agents work in slots of the worker's own.
        let Some(first) = next.first().filter(|_| context.config.launchers.agents.is_none()) else { return Ok(()) };
        let wanted = self.rules.jobs.min(next.len() + usize::from(self.rules.lookahead));
        let keep_as = state.step_ref(None, state.next_step());
        let warm = || context.job(&state.tip, &self.session.task_paths(*first), keep_as.clone(), JobKind::Warm);
        self.seats.provide(context, wanted, warm)
    }

    /// A rejected or skipped task's worktree, directory and branch go. Its attempts stay under their refs.
    fn discard_if_rejected(&mut self, task: usize) -> Result<()> {
        let repo = self.session.repo();
        let state = self.session.state();
        let rejected =
            state.question_for(task).is_some_and(|question| matches!(question.kind, QuestionKind::Revisions { .. }));
        if rejected || state.tasks[task].skipped {
            self.seats.discard(Some(task))?;
            repo.set_task_branch(&state.name.task_branch(&state.task_spec(task).id), None)?;
        }
        Ok(())
    }
}
