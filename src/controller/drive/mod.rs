//! The controller's loop: do what `decide` says, wait for something to happen, record it, and
//! decide again.

mod driver;
mod landing;
mod outside;

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::driver::Driver;
use super::jobs::{Execution, JobBuilder, PreparedStep};
use super::slot_leases::SlotLeases;
use super::steps::RunningSteps;
use super::{Observer, Session, Signals};
use crate::config::Team;
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::git::Author;
use crate::id::StepId;
use crate::run::job::{Editor, Job, JobKind, Outcome};
use crate::run::{Action, JournalEntry, Purpose, Rules, RunEnd, decide};
use crate::store::{self, RunStore, branch};
use crate::worker;

const TICK: Duration = Duration::from_millis(100);
/// How many lines of activity may wait for the observer. More are dropped, since only the latest is
/// shown.
const ACTIVITY_BACKLOG: usize = 64;

/// Runs until nothing more can be done. [`Session::take`] must have been called.
pub async fn drive(
    session: &mut Session,
    team: &Team,
    rules: Rules,
    author: Author,
    observer: &mut dyn Observer,
) -> Result<RunEnd> {
    let (activity, mut activity_lines) = mpsc::channel(ACTIVITY_BACKLOG);
    let mut signals = Signals::listen()?;
    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    let cancel = CancellationToken::new();
    let mut driver = Driver {
        steps: RunningSteps::new(&session.context, &cancel),
        slow_git: JoinSet::new(),
        slots: SlotLeases::new(&cancel),
        session,
        team,
        rules,
        author,
        observer,
        activity,
        cancel,
        resumes: None,
        plan_hold: None,
        idle: None,
        stop: None,
    };
    let mut result = driver.resume();
    loop {
        if let Err(error) = result.and_then(|()| driver.session.store.sync()) {
            driver.fail(error);
        }
        if driver.is_over() {
            // An answer may have come since the last tick.
            result = driver.on_tick();
            if result.is_ok() && driver.is_over() {
                break;
            }
            continue;
        }
        let is_git_idle = driver.slow_git.is_empty();
        if is_git_idle {
            driver.observer.tick(driver.session.state(), driver.resumes);
        }
        result = tokio::select! {
            biased;
            signal = signals.next() => {
                if matches!(driver.stop.replace(Ok(RunEnd::Interrupted { signal })), Some(Ok(_))) {
                    // A second signal does not wait for the steps. Each worker still ends its
                    // programs, because its stdin closes. Git has to be waited for, since only
                    // its thread ends a signer or a push that hangs.
                    driver.slow_git.shutdown().await;
                    return driver.finish();
                }
                driver.cancel.cancel();
                Ok(())
            }
            Some(done) = driver.slow_git.join_next() => {
                done.doing(|| "wait for git").and_then(|done| driver.on_git_done(done?))
            }
            Some(ended) = driver.steps.next(), if is_git_idle => {
                ended.and_then(|(step, outcome)| driver.on_finished(step, outcome))
            }
            _ = ticks.tick(), if is_git_idle => driver.on_tick(),
            Some((step, activity)) = activity_lines.recv() => {
                driver.observer.activity(step, activity);
                Ok(())
            }
        };
    }
    driver.slots.close(&driver.session.context).await;
    // Ctrl-C reaches our own git commands too. The user should hear of the signal, not of their
    // failure.
    if let Some(Err(_)) = driver.stop
        && let Some(signal) = signals.just_sent().await
    {
        driver.stop = Some(Ok(RunEnd::Interrupted { signal }));
    }
    driver.finish()
}

impl Driver<'_> {
    fn resume(&mut self) -> Result<()> {
        self.catch_up()?;
        self.look_outside()?;
        self.act()
    }

    /// Does what follows from the answers that the state has been given.
    fn catch_up(&mut self) -> Result<()> {
        self.session.follow_proposals()?;
        if self.session.state().is_approved() {
            self.session.remember_approval()?;
        }
        for task in 0..self.session.state().tasks.len() {
            self.remove_if_discarded(task)?;
        }
        self.record_notices()
    }

    fn is_over(&self) -> bool {
        let state = self.session.state();
        match &self.idle {
            _ if !self.steps.is_empty() || !self.slow_git.is_empty() => false,
            _ if self.stop.is_some() => true,
            _ if self.plan_hold.is_some() => false,
            Some(RunEnd::Waiting | RunEnd::NoCapacity) => {
                let is_attended =
                    self.observer.is_attended(state) || self.session.store.files.is_attended();
                state.questions.is_empty() || !is_attended
            }
            ending => ending.is_some(),
        }
    }

    fn fail(&mut self, error: Error) {
        // An error that only needs the user lets the running agents finish, since their calls are
        // paid for.
        if error.kind != ErrorKind::NeedsPerson {
            self.cancel.cancel();
        }
        self.stop.get_or_insert(Err(error));
    }

    fn finish(mut self) -> Result<RunEnd> {
        let end = self
            .stop
            .take()
            .or(self.idle.take().map(Ok))
            .unwrap_or(Ok(RunEnd::Waiting));
        let ending = match &end {
            Ok(ending) => ending.clone(),
            Err(error) if error.kind == ErrorKind::NeedsPerson => RunEnd::Waiting,
            Err(_) => RunEnd::Interrupted { signal: 0 },
        };
        let recorded = self
            .record(|store| store.stop(ending))
            .and_then(|()| self.session.store.sync());
        let end = end.map_err(|mut error| {
            error.hint.get_or_insert_with(|| {
                "Nothing is lost. Once that is mended, `git sdd run` resumes.".to_owned()
            });
            error
        })?;
        recorded.map(|()| end)
    }

    /// Records an event through `change`, and shows it to the observer.
    fn record(&mut self, change: impl FnOnce(&mut RunStore) -> Result<JournalEntry>) -> Result<()> {
        let entry = change(&mut self.session.store)?;
        self.observer.event(self.session.state(), &entry);
        Ok(())
    }

    /// A step that ends in an error never gets here. It stays open, so that the next controller
    /// looks for its receipt.
    fn on_finished(&mut self, step: StepId, outcome: Outcome) -> Result<()> {
        self.record(|store| store.finish_step(step, outcome))?;
        self.record_notices()?;
        let Session { context, store, .. } = &mut self.session;
        if let Some(task) = store.state.task_index(&store.state.step(step).task)
            && let Some(entry) = store.keep_unfinished_work(&context.repo, task)?
        {
            self.observer.event(&store.state, &entry);
        }
        if self.session.state().step(step).task.is_none() {
            self.session.follow_proposals()?;
            // `setup` may have installed hooks.
            self.rules.has_hooks = self.session.repo().has_commit_hooks()?;
        }
        self.look_outside()?;
        self.act()
    }

    fn on_tick(&mut self) -> Result<()> {
        self.session.store.files.note_alive();
        let mut has_changed = self.look_outside()?;
        if self.stop.is_some() {
            return Ok(());
        }
        self.record_notices()?;
        if self
            .resumes
            .take_if(|time| *time <= Timestamp::now())
            .is_some()
        {
            self.record(RunStore::end_shortage)?;
            has_changed = true;
        }
        if has_changed { self.act() } else { Ok(()) }
    }

    /// Decides and acts until only waiting is left.
    fn act(&mut self) -> Result<()> {
        for step in self.session.state().steps_to_end() {
            self.steps.end(step);
        }
        let mut again = self.stop.is_none() && self.plan_hold.is_none();
        while std::mem::take(&mut again) {
            self.resumes = None;
            self.idle = None;
            let state = self.session.state();
            let actions = decide(state, &self.rules);
            tracing::debug!(?actions, "decided");
            self.slots
                .release(|holder| state.keeps_slot(holder, &actions));
            let implements = actions
                .iter()
                .any(|action| matches!(action, Action::Start(_, Purpose::Implement { .. })));
            for action in actions {
                // Once the facts have changed, the remaining actions no longer hold.
                again = again || self.perform(action)?;
            }
            if implements && !again {
                self.warm_ahead()?;
            }
        }
        Ok(())
    }

    /// Gives true if the facts have changed by more than the start of a step, so that `decide` has
    /// to run again.
    fn perform(&mut self, action: Action) -> Result<bool> {
        match action {
            Action::Decide(task, decision) => self.record(|store| store.decide(task, decision))?,
            Action::Ask(question) => {
                let task = self.session.state().task_index(&question.task);
                self.record(|store| store.ask(question))?;
                task.map_or(Ok(()), |task| self.remove_if_discarded(task))?;
            }
            Action::Answer(response) => {
                self.record(|store| store.answer(response))?;
                self.catch_up()?;
            }
            Action::Withdraw(question) => self.record(|store| store.withdraw(question))?,
            Action::TryLiteral(task, base) => {
                let is_spelled_out = self.session.is_spelled_out(task, &base)?;
                self.rules
                    .spelled_out
                    .insert((task, base.tree), is_spelled_out);
            }
            Action::Begin => self.begin()?,
            Action::Start(task, purpose) => return self.start(task, purpose),
            Action::Land(task) => return self.start_commit(task).map(|()| false),
            Action::Push => return self.start_push().map(|()| false),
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
        let base = branch::first_base(self.session.repo(), self.session.state())?;
        let from = branch::starting_branch(self.session.repo())?;
        self.record(|store| store.begin(base, from))?;
        self.session.store.sync()?;
        branch::ensure_exists(self.session.repo(), self.session.state())?;
        self.reconcile().map(drop)
    }

    /// Gives true if the run branch had something that the journal did not know.
    fn reconcile(&mut self) -> Result<bool> {
        let entry = self.session.store.adopt(&self.session.context.repo)?;
        if let Some(entry) = &entry {
            self.observer.event(self.session.state(), entry);
        }
        self.record_notices().map(|()| entry.is_some())
    }

    fn record_notices(&mut self) -> Result<()> {
        let notices = self
            .session
            .repo()
            .take_notices(&self.session.state().name.branch())?;
        notices
            .into_iter()
            .try_for_each(|text| self.record(|store| store.notice(text)))
    }

    fn start(&mut self, task: Option<usize>, purpose: Purpose) -> Result<bool> {
        let step = self.session.state().next_step();
        let builder = JobBuilder {
            session: self.session,
            team: self.team,
            step,
            task,
        };
        let PreparedStep {
            agent,
            suite,
            execution,
        } = builder.prepare(&purpose)?;
        let started = |store: &mut RunStore| store.start_step(task, purpose, agent, suite);
        match execution {
            Execution::Known(outcome) => {
                self.record(started)?;
                self.record(|store| store.finish_step(step, *outcome))
                    .map(|()| true)
            }
            Execution::Job(job) => {
                self.spawn(step, task, *job)?;
                self.record(started).map(|()| false)
            }
        }
    }

    /// The worker starts at the loop's next wait, by which time the step's start is on disk in the
    /// journal.
    fn spawn(&mut self, step: StepId, task: Option<usize>, job: Job) -> Result<()> {
        let Session { context, store, .. } = &self.session;
        if let Some(branch) = job.branch.as_ref().filter(|_| !self.slots.holds(task)) {
            branch::ensure_free(&context.repo, branch)?;
        }
        let slot = self.slots.take(context, task)?;
        if let JobKind::Consult(call)
        | JobKind::Edit {
            editor: Editor::Agent(call),
            ..
        } = &job.kind
        {
            let brief =
                worker::mask_secrets(context.repo.location(), &job.environment, &call.brief)?;
            store::write_whole(&store.files.brief(step), &brief)?;
        }
        let files = store.step_files(step);
        // A journal that lost its tail uses a step's id again, and the old outcome must not be
        // taken for the new one's.
        for stale in [&files.receipt, &files.transcript] {
            let _ = std::fs::remove_file(stale);
        }
        let activity = self.activity.clone();
        self.steps
            .start(step, job, slot, Some(files), move |latest| {
                drop(activity.try_send((step, latest)))
            });
        Ok(())
    }

    /// While agents work, gets slots ready for the tasks that will start next.
    fn warm_ahead(&mut self) -> Result<()> {
        let state = self.session.state();
        let context = &self.session.context;
        // Behind a launcher, agents work in slots of the worker's own.
        let wanted = state
            .slots_to_warm(&self.rules)
            .filter(|_| context.config.launchers.agents.is_none());
        let Some((first, count)) = wanted else {
            return Ok(());
        };
        let keep_as = state.step_ref(None, state.next_step());
        let warm = || {
            context.job(
                &state.tip,
                &self.session.task_paths(first),
                &state.plan_setup(Some(first)),
                keep_as.clone(),
                JobKind::Warm,
            )
        };
        self.slots.provide(context, count, warm)
    }

    /// Removes a discarded task's worktree, directory and branch. Its attempts stay under their
    /// refs.
    fn remove_if_discarded(&mut self, task: usize) -> Result<()> {
        let state = self.session.state();
        if state.is_discarded(task) {
            self.slots.discard(Some(task))?;
            self.session
                .repo()
                .set_task_branch(&state.task_branch(task), None)?;
        }
        Ok(())
    }
}
