//! The facts of a run, and the plain questions that can be asked of them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::job::Outcome;
use super::judge::command_as_test;
use super::proposals::Proposals;
use super::test_history::TestHistory;
use super::{
    CheckResult, Checkpoint, Commit, Implementer, Landing, PlanOrigin, Purpose, Question, RunEnd,
    RunSpec, Suite, TaskSpec, TaskState, Trailers, UsedAnswer, UserNote,
};
use crate::agent::{Reply, Report, Role, Usage};
use crate::config::FlagSettings;
use crate::id::{AgentLabel, Digest, ObjectId, PlanId, QuestionId, Rev, RunName, StepId, TaskId};
use crate::plan::{Check, Mark, TypedTask};

/// The two roles that review every task.
pub const REVIEWERS: [Role; 2] = [Role::SpecReviewer, Role::QualityReviewer];

/// A task is addressed by its index in `spec.tasks`, which is also its index in `tasks`.
#[derive(Clone, Debug, Default)]
pub struct RunState {
    pub name: RunName,
    /// What `Sdd-Plan` says.
    pub plan: String,
    pub plan_id: PlanId,
    /// Where the plan is read from: a path from the top of the repository, or an absolute one.
    pub source: String,
    /// A digest of each progress file in the checkout, as the run last read or wrote it. These are
    /// the plan itself and the files that go with it.
    pub progress_files: BTreeMap<String, Digest>,
    /// The tasks as they were typed, if the run has no plan file.
    pub requests: Vec<TypedTask>,
    pub choices: FlagSettings,
    pub spec: Arc<RunSpec>,
    /// The spec that the user last approved.
    pub approved: Option<Arc<RunSpec>>,
    pub(super) is_approved: bool,
    /// The run branch exists.
    pub begun: bool,
    pub base: Rev,
    /// The branch that the run started from.
    pub from: Option<String>,
    pub tip: Rev,
    /// The commits of other branches that the run branch has been built on.
    pub built_on: BTreeSet<ObjectId>,
    /// The commits that git-sdd has put on the run branch. Nobody has amended these.
    pub made: BTreeSet<ObjectId>,
    pub tasks: Vec<TaskState>,
    /// The latest checkpoint or revert of each task, even if the task's text has changed since.
    pub landings: HashMap<TaskId, Landing>,
    /// Every step so far, in the order of their ids. The ids of steps that the journal lost are
    /// left out.
    pub steps: Vec<Step>,
    pub running: BTreeSet<StepId>,
    /// The questions that are open.
    pub questions: Vec<Question>,
    /// What the user has said in answer to questions that belong to no task.
    pub run_notes: Vec<UserNote>,
    pub used_answers: Vec<UsedAnswer>,
    pub usage: Usage,
    /// The project checks that fail on the tip.
    pub red: BTreeSet<Check>,
    /// The project checks whose failure is no task's doing: a lint that was red already, or a
    /// command that the user has said to go on without.
    pub red_at_start: BTreeSet<Check>,
    pub tests: TestHistory,
    pub proposals: Proposals,
    pub shortage: Option<Shortage>,
    /// The final review's findings, once it is over.
    pub final_review: Option<Vec<String>>,
    /// What has happened to the user's branches, tags, stash and settings, without repeats.
    pub notices: Vec<String>,
    /// Where the run branch was pushed, since the last controller took the run.
    pub pushed: Option<String>,
    pub(super) merged: Option<LastMerge>,
    /// The run has neither a journal nor a branch, and was read from the history of HEAD.
    pub is_cleaned: bool,
    /// No other run has a journal, so a command finds this one without its name.
    pub is_only_run: bool,
    /// How the last controller ended; `None` if it is still at work, or died.
    pub ending: Option<RunEnd>,
    /// The time that controllers have spent on the run.
    pub elapsed: SignedDuration,
    pub updated: Timestamp,

    /// The journal was repaired, and has not been compared with all of the run branch since.
    pub is_in_doubt: bool,

    pub(super) last_step: u32,
    pub(super) last_step_before_repair: u32,
    pub(super) indices: HashMap<TaskId, usize>,
    pub(super) needs: Vec<Vec<usize>>,
    pub(super) by_rank: Vec<usize>,
    /// Every tree that the tip has had.
    pub(super) tips: HashSet<ObjectId>,
    /// The latest result of each check on each tree. A check that has passed does not run again.
    pub(super) results: HashMap<ObjectId, BTreeMap<Check, CheckResult>>,
    /// The last tree of the run branch that each check ran on.
    pub(super) last_checked: BTreeMap<Check, ObjectId>,
    /// The paths that landed tasks have changed outside their own scopes.
    pub(super) granted_paths: BTreeSet<String>,
    pub(super) tip_checked: bool,
    pub(super) messages_tried: bool,
    /// The user has said to go on although a hook refuses every commit.
    pub(super) is_refusing_hook_waived: bool,
    /// An implementer or a person has started some task.
    pub any_attempt: bool,
    pub(super) red_end_accepted: bool,
    pub(super) final_review_misses: u8,
    /// The tasks that landed with concerns since the user last said to go on.
    pub(super) landed_with_concerns: Vec<TaskId>,
    /// The task that landed last, until the user confirms it or another attempt starts.
    pub(super) unconfirmed: Option<TaskId>,
    pub(super) tampered: Option<(Option<TaskId>, Vec<String>)>,
    /// Why each of the run's own last steps in a row lost its worker.
    pub(super) lost_workers: Vec<String>,
    pub(super) unusable: Option<RunEnd>,
    /// Set if the user chose to wait for capacity. It counts the pauses that were in vain since.
    pub(super) capacity_waits: Option<u32>,
    pub(super) last_question: u32,
    /// The text of each decision in the journal, oldest first.
    pub(super) decision_order: Vec<String>,
    pub(super) steering_ids: HashSet<String>,
}

#[derive(Clone, Debug)]
pub(super) struct LastMerge {
    pub into: String,
    pub tip: ObjectId,
    /// The progress files that the merge left up to date.
    pub progress_files: Vec<String>,
    /// How many steps the run had made. A later step may have notes that those files lack.
    pub steps: usize,
}

/// An agent had no capacity.
#[derive(Clone, Debug, PartialEq)]
pub struct Shortage {
    pub since: Timestamp,
    pub resets_at: Option<Timestamp>,
    pub role: Role,
    /// The agent and its model.
    pub agent: AgentLabel,
    pub detail: String,
    pub(super) push: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub id: StepId,
    pub task: Option<TaskId>,
    pub attempt: u32,
    pub purpose: Purpose,
    pub agent: Option<AgentLabel>,
    pub suite: Suite,
    pub started: Timestamp,
    pub finished: Option<(Timestamp, Outcome)>,
    /// The step's result was thrown away because it rested on work that had not landed.
    pub wasted: bool,
}

impl Step {
    /// Who made the attempt, if the step is one.
    pub fn implementer(&self) -> Option<Implementer> {
        match self.purpose {
            Purpose::Implement { by, .. } => Some(by),
            _ => None,
        }
    }

    /// The completion block, if the step's reply is one.
    pub fn report(&self) -> Option<&Report> {
        self.reply()?.report()
    }

    pub fn reply(&self) -> Option<&Reply> {
        match &self.finished {
            Some((_, Outcome::Edited { reply, .. } | Outcome::Consulted(reply))) => Some(reply),
            _ => None,
        }
    }
}

impl RunState {
    pub fn task_specs(&self) -> &[TaskSpec] {
        &self.spec.tasks
    }

    pub fn task_spec(&self, task: usize) -> &TaskSpec {
        &self.spec.tasks[task]
    }

    /// Every task, each after those that it waits for.
    pub fn in_order(&self) -> impl Iterator<Item = usize> {
        self.by_rank.iter().copied()
    }

    pub fn index_of(&self, id: &TaskId) -> Option<usize> {
        self.indices.get(id).copied()
    }

    /// The index of the task that a step or a question belongs to. `None` if it belongs to the run
    /// itself, or if the plan no longer has the task.
    pub fn task_index(&self, id: &Option<TaskId>) -> Option<usize> {
        self.index_of(id.as_ref()?)
    }

    pub fn task_branch(&self, task: usize) -> String {
        self.name.task_branch(&self.task_spec(task).id)
    }

    pub fn task_of_branch(&self, branch: &str) -> Option<usize> {
        (0..self.tasks.len()).find(|task| self.task_branch(*task) == branch)
    }

    pub fn step(&self, id: StepId) -> &Step {
        &self.steps[self.step_index(id)]
    }

    /// The task's steps, oldest first.
    pub fn steps_of(&self, task: usize) -> impl DoubleEndedIterator<Item = &Step> {
        self.tasks[task].steps.iter().map(|step| self.step(*step))
    }

    pub(super) fn running_steps(&self) -> impl Iterator<Item = &Step> {
        self.running.iter().map(|step| self.step(*step))
    }

    pub(super) fn step_index(&self, id: StepId) -> usize {
        self.steps.partition_point(|step| step.id < id)
    }

    /// Gives later steps ids above `last`, since files or refs are named after the ids up to that
    /// one.
    pub fn skip_steps_to(&mut self, last: u32) {
        self.last_step = self.last_step.max(last);
    }

    pub fn next_step(&self) -> StepId {
        StepId(self.last_step.saturating_add(1))
    }

    pub(super) fn next_question(&self) -> QuestionId {
        QuestionId(self.last_question + 1)
    }

    /// The branch that has been given all that the run has landed.
    pub fn merged_into(&self) -> Option<&str> {
        let by_merge = self
            .merged
            .as_ref()
            .filter(|merge| merge.tip == self.tip.commit)
            .map(|merge| &merge.into);
        // After `clean` the journal knows of no merge, but the run begins on top of its own
        // checkpoints.
        let began_merged = self.tip == self.base && !self.landings.is_empty();
        by_merge
            .or(self.from.as_ref().filter(|_| began_merged))
            .map(String::as_str)
    }

    /// The branch of the last merge, whatever has landed since.
    pub fn last_merged_into(&self) -> Option<&str> {
        self.merged.as_ref().map(|merge| merge.into.as_str())
    }

    /// Whether a merge has written all that the run knows into the progress file at `path`.
    pub fn has_written(&self, path: &str) -> bool {
        self.merged.as_ref().is_some_and(|merge| {
            merge.tip == self.tip.commit
                && merge.steps == self.steps.len()
                && merge.progress_files.iter().any(|it| it == path)
        })
    }

    /// What the trailers of a commit that is made now say of the run and its plan.
    pub fn origin(&self) -> PlanOrigin {
        PlanOrigin {
            run: self.name.clone(),
            plan: self.plan.clone(),
            plan_id: self.plan_id.clone(),
            fingerprint: self.spec.fingerprint.clone(),
        }
    }

    /// Whether the commit belongs to this plan, and not to another that its path has held.
    pub fn owns(&self, commit: &Commit) -> bool {
        commit.origin.plan == self.plan && commit.origin.plan_id == self.plan_id
    }

    /// The steps that are running for a task, or with `None` for the run itself.
    pub fn running_for(&self, task: Option<usize>) -> impl Iterator<Item = &Step> {
        let id = task.map(|task| &self.task_spec(task).id);
        self.running_steps()
            .filter(move |step| step.task.as_ref() == id)
    }

    /// The ref that keeps any commit which a step makes.
    pub fn step_ref(&self, task: Option<usize>, step: StepId) -> String {
        let Some(task) = task else {
            return format!("{}step-{step}", self.name.refs());
        };
        let slug = self.task_spec(task).id.slug();
        let attempt = self.tasks[task].attempt.max(1);
        format!("{}{slug}/attempt-{attempt}-step-{step}", self.name.refs())
    }

    /// The task's last step, if that is an agent's attempt which ended without a reply.
    pub fn cut_short_attempt(&self, task: usize) -> Option<&Step> {
        let step = self.steps_of(task).next_back()?;
        let has_no_reply = matches!(
            step.finished,
            Some((_, Outcome::Interrupted | Outcome::Lost(_)))
        );
        let is_current = self.tasks[task].current_attempt().is_some();
        (has_no_reply && is_current && step.implementer() == Some(Implementer::Agent))
            .then_some(step)
    }

    pub fn question_for(&self, task: usize) -> Option<&Question> {
        self.questions
            .iter()
            .find(|question| question.task.as_ref() == Some(&self.task_spec(task).id))
    }

    /// The task's checkpoint, unless the task's text has changed since that landed.
    pub fn checkpoint(&self, task: usize) -> Option<(&Commit, &Checkpoint)> {
        let spec = self.task_spec(task);
        match self.landings.get(&spec.id)? {
            Landing::Landed(
                commit @ Commit {
                    trailers: Trailers::Task(checkpoint),
                    ..
                },
            ) if checkpoint.hash == spec.hash => Some((commit, checkpoint)),
            _ => None,
        }
    }

    /// A task whose text has changed since the revert counts as new, and not as reverted.
    pub fn is_reverted(&self, task: usize) -> bool {
        let spec = self.task_spec(task);
        let Some(landing @ Landing::Reverted { .. }) = self.landings.get(&spec.id) else {
            return false;
        };
        !matches!(landing.checkpoint().map(|commit| &commit.trailers),
            Some(Trailers::Task(old)) if old.hash != spec.hash)
    }

    /// How the plan marks the task. A task that the user has reopened is pending again.
    pub(super) fn mark(&self, task: usize) -> Mark {
        if self.tasks[task].reopened {
            Mark::Pending
        } else {
            self.task_spec(task).mark
        }
    }

    pub fn is_done(&self, task: usize) -> bool {
        self.checkpoint(task).is_some()
            || (self.mark(task) == Mark::Done && !self.is_reverted(task))
    }

    /// The tasks that still have to be done, in the plan's order.
    pub fn unsettled(&self) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(|task| !self.is_settled(*task))
    }

    /// Whether nothing more will be done for the task.
    pub fn is_settled(&self, task: usize) -> bool {
        self.tasks[task].is_skipped()
            || !self.mark(task).is_open()
            || self.checkpoint(task).is_some()
            || self.is_reverted(task)
    }

    /// Whether the task waits because the plan marks it as blocked. Once the run or the user has
    /// taken the task up, git-sdd may have written that mark itself, so it no longer counts.
    pub fn is_held(&self, task: usize) -> bool {
        let facts = &self.tasks[task];
        let is_taken_up = facts.was_answered || !facts.steps.is_empty() || facts.manual.is_some();
        self.mark(task) == Mark::Blocked && !is_taken_up && !self.is_settled(task)
    }

    /// A stated dependency that was skipped or reverted, unless the user has said to go on without
    /// it.
    pub fn missing_dependency(&self, task: usize) -> Option<&TaskId> {
        let stated = self
            .task_spec(task)
            .needs
            .iter()
            .filter(|need| need.stated && !self.tasks[task].exceptions.without_dependency);
        stated.map(|need| &need.task).find(|id| {
            self.index_of(id)
                .is_some_and(|need| self.is_settled(need) && !self.is_done(need))
        })
    }

    /// Whether the tip has a checkpoint of this task already, because the task is being redone, or
    /// was reworded or renumbered since.
    pub fn has_landed_before(&self, task: usize) -> bool {
        let spec = self.task_spec(task);
        let subject = spec.message.lines().next();
        let is_of_task = |(id, landing): (&TaskId, &Landing)| {
            let Landing::Landed(commit) = landing else {
                return false;
            };
            let is_unclaimed = || {
                self.index_of(id)
                    .and_then(|it| self.checkpoint(it))
                    .is_none()
            };
            *id == spec.id || (Some(commit.subject.as_str()) == subject && is_unclaimed())
        };
        matches!(self.tasks[task].earlier_landing, Some(Landing::Landed(_)))
            || self.landings.iter().any(is_of_task)
    }

    /// The project checks that the run turned red. One with per-test results counts only while a
    /// task has left a test failing.
    pub fn turned_red(&self) -> Vec<&Check> {
        let has_failing_tests = self.tests.left_failing().next().is_some();
        let is_turned = |check: &&Check| match self.tests.with_results.contains(check) {
            true => has_failing_tests,
            false => !self.red_at_start.contains(check),
        };
        self.red.iter().filter(is_turned).collect()
    }

    /// Whether the run has turned the project check red in a way that the user has yet to decide
    /// on.
    pub(super) fn is_red_unasked(&self) -> bool {
        let accepted = &self.tests.accepted;
        let is_unasked = |check: &Check| match self.tests.with_results.contains(check) {
            true => self
                .tests
                .left_failing()
                .any(|id| !self.tests.is_accepted(id)),
            false => !accepted.contains(&command_as_test(check)),
        };
        !self.red_end_accepted && self.turned_red().into_iter().any(is_unasked)
    }
}
