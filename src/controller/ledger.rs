//! A run's state together with the journal that it is the fold of.

use super::reconcile;
use crate::error::Result;
use crate::git::{Location, Repo};
use crate::id::StepId;
use crate::job::Outcome;
use crate::journal::{self, Journal, Records};
use crate::run::{Entry, Event, Response, State};
use crate::step::{self, Record};

pub struct Ledger {
    pub records: Records,
    pub state: State,
    /// `None` for a preview, which changes nothing on disk.
    journal: Option<Journal>,
    /// Whose secrets are masked; `None` for a preview.
    repo: Option<Location>,
}

impl Ledger {
    pub(super) fn preview(records: Records) -> Result<Self> {
        Ok(Self { state: records.read()?, records, journal: None, repo: None })
    }

    /// Becomes the run's only writer, and settles what an earlier one left open.
    pub(super) fn lock(repo: &Repo, records: Records) -> Result<Self> {
        let (journal, state) = records.lock()?;
        let mut ledger = Self { records, state, journal: Some(journal), repo: Some(repo.location().clone()) };
        for step in ledger.state.running.clone() {
            // The worker of a controller that died may have finished the step, and that is not paid for twice.
            let outcome = step::recover(repo.location(), &ledger.traces(step))?.unwrap_or(Outcome::Interrupted);
            ledger.record(Event::Finished { step, outcome })?;
        }
        ledger.take_answers()?;
        for event in reconcile::lost_work(repo, &ledger.state) {
            ledger.record(event)?;
        }
        Ok(ledger)
    }

    pub fn record(&mut self, mut event: Event) -> Result<Entry> {
        match (&mut event, &self.repo) {
            (Event::Finished { step, outcome: Outcome::Interrupted | Outcome::Lost(_) | Outcome::Tampered(_) }, _) => {
                if let Some(usage) = self.traces(*step).spending() {
                    self.record(Event::Spent { step: *step, usage })?;
                }
            }
            // No worker has masked these.
            (Event::Noticed { text } | Event::Answered(Response { text: Some(text), .. }), Some(repo)) => {
                *text = step::mask_all(repo, &[], std::mem::take(text))?;
            }
            _ => {}
        }
        let entry = journal::now(event);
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
    pub(super) fn take_answers(&mut self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for response in self.records.answers()? {
            if self.state.questions.iter().any(|open| open.id == response.question) {
                entries.push(self.record(Event::Answered(response.clone()))?);
                self.sync()?;
            }
            self.records.forget(&response)?;
        }
        Ok(entries)
    }

    /// Records what git holds of the run and the state does not know.
    pub fn reconcile(&mut self, repo: &Repo) -> Result<Option<Entry>> {
        if self.journal.is_some() && self.state.begun {
            repo.undo_agent_commits()?;
        }
        reconcile::news(repo, &self.state)?.map(|event| self.record(event)).transpose()
    }

    /// The same for a run that has begun and will go on, with a notice if that is from another's commit.
    pub(super) fn adopt(&mut self, repo: &Repo) -> Result<Option<Entry>> {
        let (old, news) = (self.state.tip.clone(), self.reconcile(repo)?);
        if news.is_some() {
            reconcile::tell_of_adoption(repo, &self.state, &old)?;
        }
        Ok(news)
    }

    pub(super) fn traces(&self, step: StepId) -> Record {
        Record { transcript: self.records.transcript(step), receipt: self.records.receipt(step) }
    }
}
