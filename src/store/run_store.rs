//! The only code that records events. Each method says in the run's terms what has happened,
//! appends that to the journal, and applies it to the state.
//!
//! An event is durable only after [`RunStore::sync`]. A caller syncs before it acts on the event
//! outside the journal.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::journal::Journal;
use super::{Comparison, RunCommits, RunFiles, branch, reconcile};
use crate::config::FlagSettings;
use crate::error::Result;
use crate::git::Repo;
use crate::id::{AgentLabel, Digest, QuestionId, Rev, RunName, StepId};
use crate::plan::TypedTask;
use crate::run::job::Outcome;
use crate::run::{
    Commit, Decision, Event, JournalEntry, PlanOrigin, Purpose, Question, Response, RunEnd,
    RunSpec, RunState, Steering, SteeringRequest, Suite, UserNote,
};
use crate::worker::{self, StepFiles};

/// A run's state, together with the journal that it comes from.
pub struct RunStore {
    pub files: RunFiles,
    pub state: RunState,
    /// `None` for a preview, which changes nothing on disk.
    writer: Option<Journal>,
}

impl RunStore {
    pub fn preview(files: RunFiles) -> Result<Self> {
        Ok(Self {
            state: files.read()?,
            files,
            writer: None,
        })
    }

    /// A copy whose events stay in memory, to see what the state would become.
    pub fn rehearsal(&self) -> Self {
        Self {
            files: self.files.clone(),
            state: self.state.clone(),
            writer: None,
        }
    }

    /// Becomes the run's only writer, and settles what an earlier writer left open.
    pub fn lock(repo: &Repo, files: RunFiles) -> Result<Self> {
        let (journal, state) = files.lock()?;
        let mut store = Self {
            files,
            state,
            writer: Some(journal),
        };
        store
            .state
            .skip_steps_to(last_step_with_a_ref(repo, &store.files.name)?);
        store.close_after_crash(repo)?;
        store.take_user_input()?;
        for task in 0..store.state.tasks.len() {
            // A power cut, or a `git gc` after its ref was deleted, can take away the commit of an
            // attempt.
            if store.state.tasks[task]
                .work()
                .is_some_and(|work| !repo.has_commit(&work.rev))
            {
                store.decide(task, Decision::TakeOver)?;
            }
            store.keep_unfinished_work(repo, task)?;
        }
        Ok(store)
    }

    /// Records the end of what a killed controller left open, as of when that was last alive.
    fn close_after_crash(&mut self, repo: &Repo) -> Result<()> {
        let last_alive = self.files.last_alive().unwrap_or_default();
        let at = last_alive.min(Timestamp::now()).max(self.state.updated);
        for step in self.state.running.clone() {
            // The worker of a controller that died may have finished the step, and that is not paid
            // for twice.
            let outcome = worker::recover_outcome(repo.location(), &self.step_files(step))?;
            self.finish_step_at(at, step, outcome.unwrap_or(Outcome::Interrupted))?;
        }
        if self.state.ending.is_none() && self.state.begun {
            let ending = RunEnd::Interrupted { signal: 0 };
            self.record_at(at, Event::Stopped { ending })?;
        }
        Ok(())
    }

    fn record(&mut self, event: Event) -> Result<JournalEntry> {
        self.record_at(Timestamp::now(), event)
    }

    fn record_at(&mut self, at: Timestamp, mut event: Event) -> Result<JournalEntry> {
        // No worker has masked these texts.
        if let Event::Noticed { text }
        | Event::Answered(Response {
            text: Some(text), ..
        })
        | Event::Steered {
            request:
                SteeringRequest {
                    steering: Steering::Tell(UserNote { text, .. }),
                    ..
                },
        }
        | Event::Decided {
            decision: Decision::Reopen { note: Some(text) },
            ..
        } = &mut event
            && self.writer.is_some()
        {
            *text = self.files.mask(&self.state, text)?;
        }
        let entry = JournalEntry { at, event };
        if let Some(journal) = &mut self.writer {
            journal.append(&entry)?;
        }
        self.state.apply(&entry);
        Ok(entry)
    }

    fn record_if(&mut self, is_new: bool, event: Event) -> Result<()> {
        if is_new {
            self.record(event)?;
        }
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        self.writer.as_mut().map_or(Ok(()), Journal::sync)
    }

    pub fn step_files(&self, step: StepId) -> StepFiles {
        StepFiles {
            transcript: self.files.transcript(step),
            receipt: self.files.receipt(step),
        }
    }

    /// The first event of a run. `source` is where its plan is read from.
    pub fn open_run(&mut self, origin: &PlanOrigin, source: &str, head: Rev) -> Result<()> {
        let PlanOrigin {
            run, plan, plan_id, ..
        } = origin.clone();
        self.record(Event::Opened {
            run,
            plan,
            plan_id,
            source: source.to_owned(),
            head,
        })
        .map(drop)
    }

    pub fn set_typed_tasks(&mut self, requests: Vec<TypedTask>) -> Result<()> {
        self.record_if(
            self.state.requests != requests,
            Event::Requested { requests },
        )
    }

    pub fn set_choices(&mut self, choices: FlagSettings) -> Result<()> {
        self.record_if(self.state.choices != choices, Event::Chose { choices })
    }

    pub fn set_spec(&mut self, spec: RunSpec) -> Result<()> {
        if *self.state.spec != spec {
            self.change_spec(spec)?;
        }
        Ok(())
    }

    pub fn change_spec(&mut self, spec: RunSpec) -> Result<JournalEntry> {
        self.record(Event::Planned {
            spec: Box::new(spec),
        })
    }

    pub fn set_progress_file_digests(
        &mut self,
        progress_files: BTreeMap<String, Digest>,
    ) -> Result<()> {
        self.record_if(
            self.state.progress_files != progress_files,
            Event::Read { progress_files },
        )
    }

    pub fn approve(&mut self) -> Result<()> {
        self.record(Event::Approved).map(drop)
    }

    pub fn resume(&mut self) -> Result<()> {
        self.record(Event::Resumed).map(drop)
    }

    pub fn stop(&mut self, ending: RunEnd) -> Result<JournalEntry> {
        self.record(Event::Stopped { ending })
    }

    pub fn begin(&mut self, base: Rev, from: Option<String>) -> Result<JournalEntry> {
        self.record(Event::Began { base, from })
    }

    /// Starts the step that has the id [`RunState::next_step`].
    pub fn start_step(
        &mut self,
        task: Option<usize>,
        purpose: Purpose,
        agent: Option<AgentLabel>,
        suite: Suite,
    ) -> Result<JournalEntry> {
        let task = task.map(|task| self.state.task_spec(task).id.clone());
        self.record(Event::Started {
            step: self.state.next_step(),
            task,
            purpose,
            agent,
            suite,
        })
    }

    pub fn finish_step(&mut self, step: StepId, outcome: Outcome) -> Result<JournalEntry> {
        self.finish_step_at(Timestamp::now(), step, outcome)
    }

    fn finish_step_at(
        &mut self,
        at: Timestamp,
        step: StepId,
        mut outcome: Outcome,
    ) -> Result<JournalEntry> {
        if let Outcome::Edited { reply, .. } | Outcome::Consulted(reply) = &mut outcome {
            let task = self.state.task_index(&self.state.step(step).task);
            for text in self.state.private_texts(task) {
                reply.mask_private(text);
            }
        }
        // These outcomes have no reply that says what the agent spent.
        if matches!(
            outcome,
            Outcome::Interrupted | Outcome::Lost(_) | Outcome::Tampered(_)
        ) && let Some(usage) = self.step_files(step).spending()
        {
            self.record_at(at, Event::Spent { step, usage })?;
        }
        self.record_at(at, Event::Finished { step, outcome })
    }

    pub fn decide(&mut self, task: usize, decision: Decision) -> Result<JournalEntry> {
        self.record(Event::Decided {
            task: self.state.task_spec(task).id.clone(),
            decision,
        })
    }

    pub fn ask(&mut self, question: Question) -> Result<JournalEntry> {
        self.record(Event::Asked { question })
    }

    pub fn answer(&mut self, response: Response) -> Result<JournalEntry> {
        self.record(Event::Answered(response))
    }

    pub fn withdraw(&mut self, question: QuestionId) -> Result<JournalEntry> {
        self.record(Event::Withdrawn { question })
    }

    pub fn end_shortage(&mut self) -> Result<JournalEntry> {
        self.record(Event::Waited)
    }

    pub fn notice(&mut self, text: String) -> Result<JournalEntry> {
        self.record(Event::Noticed { text })
    }

    pub fn landed(&mut self, commit: Commit) -> Result<JournalEntry> {
        self.record(Event::Landed {
            commit: Box::new(commit),
        })
    }

    pub fn pushed(&mut self, remote: String) -> Result<JournalEntry> {
        self.record(Event::Pushed { remote })
    }

    /// `progress_files` are the plan's progress files that are up to date after the merge.
    pub fn merged(&mut self, into: String, progress_files: Vec<String>) -> Result<()> {
        let is_known = self.state.merged_into() == Some(&into)
            && progress_files
                .iter()
                .all(|path| self.state.has_written(path));
        self.record_if(
            !is_known,
            Event::Merged {
                into,
                progress_files,
            },
        )
    }

    /// The run branch is about to build on this commit of another branch.
    pub fn follow(&mut self, other: &Rev) -> Result<()> {
        self.record(Event::Followed {
            commit: other.commit.clone(),
        })?;
        self.sync()
    }

    /// Records the plan's commits that `tip` reaches as all that has landed, whatever the journal
    /// had.
    pub fn take_whole_history(&mut self, repo: &Repo, tip: &Rev) -> Result<()> {
        let commits = branch::plan_commits(repo, &self.state, tip)?;
        self.record(Event::Reconciled {
            tip: tip.clone(),
            commits,
            complete: true,
        })
        .map(drop)
    }

    /// Records the answers, notes and requests to stop a task that were left for the controller.
    pub fn take_user_input(&mut self) -> Result<Vec<JournalEntry>> {
        let mut entries = Vec::new();
        for (what, damaged) in [
            ("An answer", self.files.set_damaged_answers_aside()?),
            (
                "A note or a request to stop",
                self.files.set_damaged_requests_aside()?,
            ),
        ] {
            for kept in damaged {
                let kept = kept.display();
                entries.push(self.notice(format!(
                    "{what} was damaged, and was not taken. The file is kept as {kept}."
                ))?);
            }
        }
        for request in self.files.requests() {
            if !self.state.has_taken(&request) {
                entries.push(self.record(Event::Steered {
                    request: request.clone(),
                })?);
                self.sync()?;
            }
            self.files.forget_request(&request)?;
        }
        for response in self.files.answers() {
            if self
                .state
                .questions
                .iter()
                .any(|open| open.id == response.question)
            {
                entries.push(self.answer(response.clone())?);
                self.sync()?;
            }
            self.files.forget(&response)?;
        }
        Ok(entries)
    }

    /// Records what git holds of the run and the state does not know.
    pub fn reconcile(&mut self, repo: &Repo) -> Result<Option<JournalEntry>> {
        if self.writer.is_some() && self.state.begun {
            repo.undo_agent_commits()?;
        }
        if !(self.state.is_in_doubt
            && self.state.begun
            && branch::local_tip(repo, &self.files.name)?.is_some())
        {
            return reconcile::missing_event(repo, &self.state)?
                .map(|event| self.record(event))
                .transpose();
        }
        // The journal was repaired, so all of the branch is read again, as for a run that has not
        // begun.
        let mut not_begun = self.state.clone();
        not_begun.begun = false;
        let event = reconcile::missing_event(repo, &not_begun)?.unwrap_or(Event::Reconciled {
            tip: not_begun.tip,
            commits: Vec::new(),
            complete: true,
        });
        let entry = self.record(event)?;
        self.find_manual_worktrees(repo).map(|()| Some(entry))
    }

    /// As [`Self::reconcile`], for a run that will go on. The user is told if it goes on from
    /// somebody else's commit.
    pub fn adopt(&mut self, repo: &Repo) -> Result<Option<JournalEntry>> {
        let old = self.state.tip.clone();
        let entry = self.reconcile(repo)?;
        if entry.is_some() {
            reconcile::report_foreign_move(repo, &self.state, &old)?;
        }
        Ok(entry)
    }

    /// Moves the run onto HEAD if the starting branch has all of the run branch and more. The user
    /// has then merged the run, perhaps as a squash, or has committed what the run was waiting
    /// for.
    pub fn follow_head(&mut self, repo: &Repo) -> Result<()> {
        let state = &self.state;
        let head = branch::head(repo)?;
        if head == state.tip || state.from.is_none() || repo.current_branch()? != state.from {
            return Ok(());
        }
        let is_ahead = repo.is_ancestor(&state.tip.commit, &head.commit)?;
        if !is_ahead {
            let commits = RunCommits::new(repo, state);
            let Comparison {
                missing, squashes, ..
            } = commits.compare(&state.tip, &head)?;
            if !missing.is_empty() || squashes.is_empty() {
                return Ok(());
            }
            commits.record(&squashes)?;
            commits.rescue(&[(state.name.branch(), state.tip.commit.clone())])?;
        }
        self.follow(&head)?;
        if !branch::advance(repo, &self.state, &head)? {
            return Ok(());
        }
        if self.state.tip == self.state.base {
            let event = reconcile::missing_event(repo, &self.state)?;
            self.begin(head, self.state.from.clone())?;
            if let Some(event) = event {
                self.record(event)?;
            }
        } else if !is_ahead {
            // `adopt` would otherwise report this move as a reset by the user.
            self.reconcile(repo)?;
        }
        Ok(())
    }

    /// Gives each unfinished task its worktree back, if a person has one that the journal lost.
    fn find_manual_worktrees(&mut self, repo: &Repo) -> Result<()> {
        for (branch, dir) in repo.manual_worktrees() {
            let state = &self.state;
            let is_lost =
                |task: &usize| !state.is_settled(*task) && state.tasks[*task].manual.is_none();
            let Some(task) = state.task_of_branch(&branch).filter(is_lost) else {
                continue;
            };
            let base =
                branch::fork_point(repo, state, &dir, "HEAD")?.unwrap_or_else(|| state.tip.clone());
            self.decide(
                task,
                Decision::Manual {
                    worktree: Some(dir.display().to_string()),
                    base,
                },
            )?;
        }
        Ok(())
    }
}

/// The highest step id in the names that [`RunState::step_ref`] has given. The refs outlive a
/// journal that is lost.
fn last_step_with_a_ref(repo: &Repo, run: &RunName) -> Result<u32> {
    let id = |name: &str| {
        name.rsplit('/')
            .next()?
            .split_once("step-")?
            .1
            .split('-')
            .next()?
            .parse()
            .ok()
    };
    Ok(repo
        .refs(&run.refs())?
        .iter()
        .filter_map(|(name, _)| id(name))
        .max()
        .unwrap_or(0))
}
