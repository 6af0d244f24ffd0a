//! Applies one event of the journal to a [`RunState`]. This records facts; what to do about them is
//! up to `decide`.

mod answers;
mod checks;
mod decisions;
mod repair;
mod steps;

use std::collections::HashMap;
use std::mem::take;
use std::sync::Arc;

use super::state::LastMerge;
use super::task::Transition;
use super::{
    Candidate, Commit, Event, JournalEntry, Landing, QuestionKind, RunSpec, RunState, Step,
    TaskState, Trailers,
};
use crate::agent::{Report, ReportStatus};
use crate::id::Rev;
use crate::plan::Check;

impl RunState {
    pub fn apply(&mut self, entry: &JournalEntry) {
        if self.ending.is_none() && !matches!(entry.event, Event::Opened { .. } | Event::Resumed) {
            self.elapsed += entry
                .at
                .duration_since(self.updated)
                .max(jiff::SignedDuration::ZERO);
        }
        self.updated = entry.at;
        match &entry.event {
            Event::Opened {
                run,
                plan,
                plan_id,
                source,
                head,
            } => {
                self.plan_id = plan_id.clone();
                self.name = run.clone();
                self.plan = plan.clone();
                self.source = source.clone();
                // A journal that lost this event gets it again at its end.
                if !self.begun {
                    self.base = head.clone();
                    self.tip = head.clone();
                }
            }
            Event::Requested { requests } => self.requests = requests.clone(),
            Event::Resumed => self.resumed(),
            Event::Chose { choices } => self.choices = choices.clone(),
            Event::Planned { spec } => self.planned(spec),
            Event::Read { progress_files } => self.progress_files = progress_files.clone(),
            Event::Approved => self.approve(),
            Event::Began { base, from } => {
                self.begun = true;
                self.base = base.clone();
                self.from = from.clone();
                self.tip_checked = false;
                self.built_on.insert(base.commit.clone());
                self.move_tip(base);
            }
            Event::Followed { commit } => {
                self.built_on.insert(commit.clone());
            }
            Event::Reconciled {
                tip,
                commits,
                complete,
            } => self.reconciled(tip, commits, *complete),
            Event::Started {
                step,
                task,
                purpose,
                agent,
                suite,
            } => self.started(Step {
                id: *step,
                task: task.clone(),
                attempt: 0,
                purpose: purpose.clone(),
                agent: agent.clone(),
                suite: suite.clone(),
                started: entry.at,
                finished: None,
                wasted: false,
            }),
            Event::Finished { step, outcome } => self.finished(*step, outcome, entry.at),
            Event::Decided { task, decision } => {
                if let Some(task) = self.index_of(task) {
                    self.decided(task, decision);
                }
            }
            Event::Landed { commit } => self.landed(commit),
            Event::Asked { question } => {
                self.last_question = question.id.0;
                if question.kind == QuestionKind::Capacity {
                    self.capacity_waits = None;
                }
                self.questions.push(question.clone());
            }
            Event::Answered(response) => self.answered(response),
            Event::Steered { request } => self.steered(request),
            Event::Withdrawn { question } => self.questions.retain(|open| open.id != *question),
            Event::Waited => {
                self.capacity_waits = self.capacity_waits.map(|waits| waits + 1);
                self.end_shortage();
            }
            Event::Spent { usage, .. } => self.usage += *usage,
            Event::Noticed { text } if self.notices.contains(text) => {}
            Event::Noticed { text } => self.notices.push(text.clone()),
            Event::Repaired { last_step } => self.repaired(*last_step),
            Event::Pushed { remote } => {
                self.pushed = Some(remote.clone());
                if let Some(shortage) = &mut self.shortage {
                    shortage.push = false;
                }
            }
            Event::Merged {
                into,
                progress_files,
            } => {
                self.merged = Some(LastMerge {
                    into: into.clone(),
                    tip: self.tip.commit.clone(),
                    progress_files: progress_files.clone(),
                    steps: self.steps.len(),
                });
            }
            Event::Stopped { ending } => self.ending = Some(ending.clone()),
        }
    }

    fn resumed(&mut self) {
        self.ending = None;
        self.unusable = None;
        if self.pushed.take().is_some() {
            self.end_shortage();
        }
    }

    fn approve(&mut self) {
        self.approved = Some(Arc::clone(&self.spec));
        self.is_approved = true;
        self.questions
            .retain(|question| question.kind != QuestionKind::Approval);
    }

    fn planned(&mut self, new: &RunSpec) {
        let old = std::mem::replace(&mut self.spec, Arc::new(new.clone()));
        let mut earlier: HashMap<_, _> = old
            .tasks
            .iter()
            .zip(take(&mut self.tasks))
            .map(|(spec, task)| (&spec.id, (spec, task)))
            .collect();
        let new_commands = old.commands != new.commands;
        let is_stuck = |report: &Report| {
            matches!(
                report.status,
                ReportStatus::NeedsContext | ReportStatus::Blocked
            )
        };
        for spec in &new.tasks {
            let Some((old_spec, mut task)) = earlier.remove(&spec.id) else {
                self.tasks.push(TaskState::default());
                self.messages_tried = false;
                continue;
            };
            if old_spec.hash != spec.hash {
                task.reword();
            } else if old.preamble != new.preamble && task.report().is_some_and(is_stuck) {
                task.advance(Transition::Requeue);
            } else if new_commands || old_spec.scope != spec.scope {
                task.update_gates(Candidate::forget_scope_and_checks);
            }
            if old.preamble != new.preamble || !spec.has_phase_of(old_spec) {
                task.forget_reviews(self.last_step);
            }
            self.messages_tried &= old_spec.message == spec.message;
            self.tasks.push(task);
        }
        self.tip_checked &= !new_commands;
        self.indices = new
            .tasks
            .iter()
            .enumerate()
            .map(|(index, spec)| (spec.id.clone(), index))
            .collect();
        self.needs = (new.tasks.iter())
            .map(|spec| {
                spec.needs
                    .iter()
                    .filter_map(|need| self.index_of(&need.task))
                    .collect()
            })
            .collect();
        self.by_rank = (0..new.tasks.len()).collect();
        self.by_rank.sort_by_key(|task| new.tasks[*task].rank);
        self.is_approved = self
            .approved
            .as_ref()
            .is_some_and(|approved| new.is_covered_by(approved));
        // An answer to the old question must not approve the new plan.
        self.questions
            .retain(|question| question.kind != QuestionKind::Approval);
    }

    fn move_tip(&mut self, tip: &Rev) {
        self.tip = tip.clone();
        self.tips.insert(tip.tree.clone());
        let checked = self
            .results
            .get(&tip.tree)
            .into_iter()
            .flat_map(|results| results.keys());
        self.last_checked
            .extend(checked.map(|check| (check.clone(), tip.tree.clone())));
    }

    fn reconciled(&mut self, tip: &Rev, commits: &[Commit], complete: bool) {
        if complete {
            self.is_in_doubt = false;
            self.landings.clear();
            self.red.clear();
            self.tests.listed = Arc::default();
        }
        for commit in commits {
            // A checkpoint of a task in flight is one that a controller made just before it died.
            let in_flight = commit
                .trailers
                .task()
                .and_then(|id| self.index_of(id))
                .is_some_and(|task| self.tasks[task].is_active());
            if in_flight && !complete && commit.squash.is_none() {
                self.landed(commit)
            } else {
                self.record_commit(commit, complete)
            }
        }
        self.tip_checked &= commits
            .last()
            .is_some_and(|last| last.rev == *tip && !complete);
        self.move_tip(tip);
    }

    /// Records what the trailers of a commit on the run branch say.
    fn record_commit(&mut self, commit: &Commit, is_whole_history: bool) {
        let (ran, red) = commit.trailers.checks();
        self.red.retain(|check| !ran.contains(check));
        self.red.extend(
            red.iter()
                .filter(|check| !matches!(check, Check::Fails { .. }))
                .cloned(),
        );
        // A check that has passed once has to keep passing, even if it failed at the start.
        self.red_at_start.retain(|check| self.red.contains(check));
        self.tests.committed(commit);
        self.move_tip(&commit.rev);
        let Some(id) = commit.trailers.task() else {
            return;
        };
        // A rewritten history has a copy of a reopened task's old checkpoint, which does not settle
        // the task. A commit with the new attempt's own files does settle it, even if the journal
        // lost the event of its landing.
        let is_attempt = |task: &TaskState| {
            task.work()
                .is_some_and(|work| work.base == commit.parent && work.rev.tree == commit.rev.tree)
        };
        let is_old = |task: &TaskState| {
            is_whole_history && task.earlier_landing.is_some() && !is_attempt(task)
        };
        if let Some(task) = self.index_of(id).filter(|task| is_old(&self.tasks[*task])) {
            let earlier = &mut self.tasks[task].earlier_landing;
            *earlier = Some(Landing::after(earlier.take(), commit));
            return;
        }
        let landing = Landing::after(self.landings.remove(id), commit);
        self.landings.insert(id.clone(), landing);
        if let Some(task) = self.index_of(id).filter(|task| self.is_settled(*task)) {
            self.tasks[task].settle(Transition::Settle);
        }
    }

    fn landed(&mut self, commit: &Commit) {
        self.made.insert(commit.rev.commit.clone());
        let task = commit.trailers.task().and_then(|id| self.index_of(id));
        let draft = task.and_then(|task| self.draft_checkpoint(task));
        if let Some(task) = task {
            self.note_excused(task);
        }
        self.record_commit(commit, false);
        if let Trailers::Task(checkpoint) = &commit.trailers {
            if draft.map_or(!checkpoint.concerns.is_empty(), |draft| {
                draft.counts_toward_limit
            }) {
                self.landed_with_concerns.push(checkpoint.task.clone());
            }
            self.unconfirmed = Some(checkpoint.task.clone());
            self.final_review = None;
            self.final_review_misses = 0;
            self.red_end_accepted = false;
        }
    }
}

impl TaskState {
    /// The task's text has changed, so nothing that was judged still holds. The next implementer
    /// starts from its work.
    fn reword(&mut self) {
        let was_active = self.is_active();
        let was_done = self.report().is_some_and(Report::is_done);
        let old = self.reset(if was_active {
            Transition::Requeue
        } else {
            Transition::Settle
        });
        self.manual = old.manual;
        self.was_answered = old.was_answered;
        self.is_stopped = old.is_stopped;
        if was_active {
            self.attempt += u32::from(was_done);
            self.retries.literal_tried = true;
            self.feedback.findings = vec![
                "The task's text has changed since the earlier attempt. Make the work match it."
                    .into(),
            ];
        }
    }
}
