//! The controller's loop: do what `decide` says, wait for something to happen, record it, and
//! decide again.

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::jobs::{Execution, JobBuilder, PreparedStep};
use super::slot_leases::SlotLeases;
use super::steps::RunningSteps;
use super::{NewCommit, Observer, Session, Signals};
use crate::config::Team;
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::git::{Author, Repo};
use crate::id::StepId;
use crate::run::job::{Editor, Job, JobKind, Outcome};
use crate::run::{
    Action, CheckpointDraft, Commit, JournalEntry, Purpose, Rules, RunEnd, Trailers, decide,
};
use crate::store::{self, RunCommits, RunStore, branch};
use crate::worker;

const TICK: Duration = Duration::from_millis(100);
/// Every step lists the branches, and each task leaves one, so a long run would slow down on loose
/// refs.
const PACK_REFS_EVERY: usize = 50;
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
            Some((step, line)) = activity_lines.recv() => {
                driver.observer.activity(step, &line);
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

/// What the loop keeps from one turn to the next. None of it has to survive a crash.
struct Driver<'a> {
    session: &'a mut Session,
    team: &'a Team,
    rules: Rules,
    author: Author,
    observer: &'a mut dyn Observer,
    activity: mpsc::Sender<(StepId, String)>,
    steps: RunningSteps<StepId>,
    /// A signature or a push, either of which may wait for minutes, and so runs on another thread.
    /// There is at most one. Until it has ended the loop handles only signals: the state has to
    /// stay as it was when the landing was decided, and git may be asking for a passphrase at the
    /// terminal.
    slow_git: JoinSet<Result<GitDone>>,
    slots: SlotLeases,
    cancel: CancellationToken,
    /// The end of a pause for capacity.
    resumes: Option<Timestamp>,
    /// How the run would end now, if there is nothing to do.
    idle: Option<RunEnd>,
    /// Once this is set nothing new starts, and the run ends in this way when its steps have
    /// ended.
    stop: Option<Result<RunEnd>>,
}

enum GitDone {
    Committed {
        task: usize,
        commit: Box<Commit>,
    },
    /// The name of the remote, or why the push failed.
    Pushed(Result<String>),
}

impl Driver<'_> {
    fn resume(&mut self) -> Result<()> {
        self.session.follow_proposals()?;
        if self.session.state().is_approved() {
            self.session.remember_approval()?;
        }
        for task in 0..self.session.state().tasks.len() {
            self.remove_if_discarded(task)?;
        }
        self.record_notices()?;
        self.act()
    }

    fn is_over(&self) -> bool {
        let state = self.session.state();
        match &self.idle {
            _ if !self.steps.is_empty() || !self.slow_git.is_empty() => false,
            _ if self.stop.is_some() => true,
            Some(RunEnd::Waiting | RunEnd::NoCapacity) => {
                state.questions.is_empty() || !self.observer.is_attended(state)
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
        if self.session.state().step(step).task.is_none() {
            self.session.follow_proposals()?;
            // `setup` may have installed hooks.
            self.rules.has_hooks = self.session.repo().has_commit_hooks()?;
        }
        self.act()
    }

    fn on_git_done(&mut self, done: GitDone) -> Result<()> {
        match done {
            GitDone::Committed { task, commit } => self.land(task, *commit)?,
            GitDone::Pushed(Ok(remote)) => self.record(|store| store.pushed(remote))?,
            GitDone::Pushed(Err(error)) => return self.give_up_push(error),
        }
        self.act()
    }

    fn on_tick(&mut self) -> Result<()> {
        if self.stop.is_some() {
            return Ok(());
        }
        self.record_notices()?;
        if self.resumes.is_some_and(|time| time <= Timestamp::now()) {
            self.record(RunStore::end_shortage)?;
            return self.act();
        }
        if self.session.state().questions.is_empty() {
            return Ok(());
        }
        let answers = self.session.store.take_answers()?;
        if answers.is_empty() {
            return Ok(());
        }
        for entry in &answers {
            self.observer.event(self.session.state(), entry);
        }
        // While the question waited, the user may have committed to the run branch, or changed the
        // hooks.
        self.rules.has_hooks = self.session.repo().has_commit_hooks()?;
        self.session.store.follow_head(&self.session.context.repo)?;
        self.reconcile()?;
        self.resume()
    }

    /// Decides and acts until only waiting is left.
    fn act(&mut self) -> Result<()> {
        let mut again = self.stop.is_none();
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

    fn start_slow_git(&mut self, work: impl FnOnce(&Repo) -> Result<GitDone> + Send + 'static) {
        let location = self.session.repo().location().clone();
        self.slow_git
            .spawn_blocking(move || work(&Repo::open(&location)?));
    }

    fn start_commit(&mut self, task: usize) -> Result<()> {
        let state = self.session.state();
        let Some(CheckpointDraft {
            tree,
            message,
            checkpoint,
            ..
        }) = state.draft_checkpoint(task)
        else {
            let id = &state.task_spec(task).id;
            return Err(Error::failure(format!(
                "task {id} has no work on the tip of {}",
                state.name.branch()
            )));
        };
        let new = NewCommit::on_tip(state, tree, &message, &Trailers::Task(checkpoint));
        let author = self.author.clone();
        self.start_slow_git(move |repo| {
            Ok(GitDone::Committed {
                task,
                commit: Box::new(new.create(repo, &author)?),
            })
        });
        Ok(())
    }

    fn land(&mut self, task: usize, commit: Commit) -> Result<()> {
        self.session.store.sync()?;
        let repo = self.session.repo();
        let state = self.session.state();
        if !branch::advance(repo, state, &commit.rev)? {
            // An agent's commit on the run branch is undone. A commit of the user's becomes the new
            // tip.
            repo.undo_agent_commits()?;
            branch::ensure_exists(repo, state)?;
            if !branch::advance(repo, state, &commit.rev)? {
                let stuck =
                    Error::failure(format!("could not move the branch {}", state.name.branch()));
                return if self.reconcile()? {
                    Ok(())
                } else {
                    Err(stuck)
                };
            }
        }
        self.slots.release(|holder| holder != Some(task));
        repo.set_task_branch(&state.task_branch(task), Some(&commit.rev.commit))?;
        if (state.landings.len() + 1).is_multiple_of(PACK_REFS_EVERY) {
            repo.pack_refs();
        }
        self.record(|store| store.landed(commit))?;
        self.record_notices()
    }

    fn start_push(&mut self) -> Result<()> {
        let state = self.session.state();
        if let Err(error) = RunCommits::ensure_publishable(self.session.repo(), state) {
            return self.give_up_push(error);
        }
        let from = state.from.clone();
        let branch = state.name.branch();
        self.start_slow_git(move |repo| {
            let pushed = repo
                .push_remote(from.as_deref())
                .and_then(|remote| repo.push(&remote, &branch).map(|()| remote));
            Ok(GitDone::Pushed(pushed))
        });
        Ok(())
    }

    /// Uses up the answer that asked for the push. Otherwise a push that cannot work would be tried
    /// on every resume.
    fn give_up_push(&mut self, error: Error) -> Result<()> {
        self.record(RunStore::end_shortage).and(Err(error))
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
        self.steps.start(step, job, slot, Some(files), move |line| {
            drop(activity.try_send((step, line)))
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
