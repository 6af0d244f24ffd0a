//! A run's state together with the journal that it is the fold of.

use super::reconcile;
use crate::error::Result;
use crate::git::{Location, Repo, Worktree};
use crate::id::{RunName, StepId};
use crate::run::job::Outcome;
use crate::run::{Decision, Event, JournalEntry, Response, RunState};
use crate::store::{self, Journal, RunFiles};
use crate::worker::{self, StepFiles};

pub struct RunStore {
    pub files: RunFiles,
    pub state: RunState,
    /// `None` for a preview, which changes nothing on disk.
    journal: Option<Journal>,
    /// Whose secrets are masked; `None` for a preview.
    repo: Option<Location>,
}

impl RunStore {
    pub fn preview(records: RunFiles) -> Result<Self> {
        Ok(Self { state: records.read()?, files: records, journal: None, repo: None })
    }

    /// Becomes the run's only writer, and settles what an earlier one left open.
    pub fn lock(repo: &Repo, records: RunFiles) -> Result<Self> {
        let (journal, state) = records.lock()?;
        let mut store = Self { files: records, state, journal: Some(journal), repo: Some(repo.location().clone()) };
        store.state.skip_steps_to(last_step_with_a_ref(repo, &store.files.name)?);
        for step in store.state.running.clone() {
            // The worker of a controller that died may have finished the step, and that is not paid for twice.
            let outcome = worker::recover(repo.location(), &store.traces(step))?.unwrap_or(Outcome::Interrupted);
            store.record(Event::Finished { step, outcome })?;
        }
        store.take_answers()?;
        for event in reconcile::lost_work(repo, &store.state) {
            store.record(event)?;
        }
        Ok(store)
    }

    pub fn record(&mut self, mut event: Event) -> Result<JournalEntry> {
        match (&mut event, &self.repo) {
            (Event::Finished { step, outcome: Outcome::Interrupted | Outcome::Lost(_) | Outcome::Tampered(_) }, _) => {
                if let Some(usage) = self.traces(*step).spending() {
                    self.record(Event::Spent { step: *step, usage })?;
                }
            }
            // No worker has masked these.
            (Event::Noticed { text } | Event::Answered(Response { text: Some(text), .. }), Some(repo)) => {
                *text = worker::mask_all(repo, &[], std::mem::take(text))?;
            }
            _ => {}
        }
        let entry = store::now(event);
        if let Some(journal) = &mut self.journal {
            journal.append(&entry)?;
        }
        self.state.apply(&entry);
        Ok(entry)
    }

    /// Makes what was recorded durable.
    pub fn sync(&mut self) -> Result<()> {
        self.journal.as_mut().map_or(Ok(()), Journal::sync)
    }

    /// Records the answers that were left for the controller.
    pub fn take_answers(&mut self) -> Result<Vec<JournalEntry>> {
        let mut entries = Vec::new();
        for kept in self.files.set_damaged_answers_aside()? {
            let text = format!("An answer was damaged, and was not taken. The file is kept as {}.", kept.display());
            entries.push(self.record(Event::Noticed { text })?);
        }
        for response in self.files.answers() {
            if self.state.questions.iter().any(|open| open.id == response.question) {
                entries.push(self.record(Event::Answered(response.clone()))?);
                self.sync()?;
            }
            self.files.forget(&response)?;
        }
        Ok(entries)
    }

    /// Records what git holds of the run and the state does not know.
    pub fn reconcile(&mut self, repo: &Repo) -> Result<Option<JournalEntry>> {
        if self.journal.is_some() && self.state.begun {
            repo.undo_agent_commits()?;
        }
        let name = &self.files.name;
        if !(self.state.is_in_doubt && self.state.begun && reconcile::local_tip(repo, name)?.is_some()) {
            return reconcile::news(repo, &self.state)?.map(|event| self.record(event)).transpose();
        }
        // For a run that has not begun, the news are all that the branch holds.
        let mut not_begun = self.state.clone();
        not_begun.begun = false;
        let news = reconcile::news(repo, &not_begun)?;
        let news = news.unwrap_or(Event::Reconciled { tip: not_begun.tip, commits: Vec::new(), complete: true });
        let entry = self.record(news)?;
        self.find_lent_worktrees(repo).map(|()| Some(entry))
    }

    /// Gives each unfinished task its worktree back, if a person has one that the journal lost.
    fn find_lent_worktrees(&mut self, repo: &Repo) -> Result<()> {
        for (branch, dir) in repo.manual_worktrees() {
            let state = &self.state;
            let task = state.task_specs().iter().position(|card| state.name.task_branch(&card.id) == branch);
            let task = task.filter(|task| !state.is_settled(*task) && state.tasks[*task].manual.is_none());
            let Some(task) = task else { continue };
            let head = repo.head_of(&Worktree::of_person(repo.location(), &dir), "HEAD")?;
            let shared = head.map(|head| repo.merge_base(&head.commit, &state.tip.commit)).transpose()?;
            let base = shared.flatten().unwrap_or_else(|| state.tip.clone());
            let ruling = Decision::Hand { worktree: Some(dir.display().to_string()), base };
            self.record(Event::Ruled { task: state.task_spec(task).id.clone(), ruling })?;
        }
        Ok(())
    }

    /// The same for a run that has begun and will go on, with a notice if that is from another's commit.
    pub fn adopt(&mut self, repo: &Repo) -> Result<Option<JournalEntry>> {
        let old = self.state.tip.clone();
        let news = self.reconcile(repo)?;
        if news.is_some() {
            reconcile::tell_of_adoption(repo, &self.state, &old)?;
        }
        Ok(news)
    }

    pub fn traces(&self, step: StepId) -> StepFiles {
        StepFiles { transcript: self.files.transcript(step), receipt: self.files.receipt(step) }
    }
}

/// The highest step id in the names that [`State::step_ref`] has given. The refs outlive a journal that is lost.
fn last_step_with_a_ref(repo: &Repo, run: &RunName) -> Result<u32> {
    let id = |name: &str| name.rsplit('/').next()?.split_once("step-")?.1.split('-').next()?.parse().ok();
    Ok(repo.refs(&run.refs())?.iter().filter_map(|(name, _)| id(name)).max().unwrap_or(0))
}
