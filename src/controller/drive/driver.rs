//! The state of the controller's loop.

use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::agent::Activity;
use crate::config::Team;
use crate::controller::plan_edits::EditedPlan;
use crate::controller::slot_leases::SlotLeases;
use crate::controller::steps::RunningSteps;
use crate::controller::{Observer, Session};
use crate::error::{Error, Result};
use crate::git::Author;
use crate::id::StepId;
use crate::run::{Commit, Rules, RunEnd};

/// What the loop keeps from one turn to the next. None of it has to survive a crash.
pub(super) struct Driver<'a> {
    pub session: &'a mut Session,
    pub team: &'a Team,
    pub rules: Rules,
    pub author: Author,
    pub observer: &'a mut dyn Observer,
    pub activity: mpsc::Sender<(StepId, Activity)>,
    pub steps: RunningSteps<StepId>,
    /// A signature or a push, either of which may wait for minutes, and so runs on another thread.
    /// There is at most one. Until it has ended the loop handles only signals: the state has to
    /// stay as it was when the landing was decided, and git may be asking for a passphrase at the
    /// terminal.
    pub slow_git: JoinSet<Result<GitDone>>,
    pub slots: SlotLeases,
    pub cancel: CancellationToken,
    /// The end of a pause for capacity.
    pub resumes: Option<Timestamp>,
    pub plan_hold: Option<PlanHold>,
    /// How the run would end now, if there is nothing to do.
    pub idle: Option<RunEnd>,
    /// Once this is set nothing new starts, and the run ends in this way when its steps have
    /// ended.
    pub stop: Option<Result<RunEnd>>,
}

pub(super) enum GitDone {
    Committed {
        task: usize,
        commit: Box<Commit>,
    },
    /// The name of the remote, or why the push failed.
    Pushed(Result<String>),
}

/// Why nothing may start or land although the run's state would allow it.
pub(super) enum PlanHold {
    /// The plan's file may still be being written.
    Unsettled,
    /// Steps that the edit outdates have yet to end.
    Edited(Box<EditedPlan>),
    /// The user may yet mend the file while the running steps finish.
    Unreadable(Error),
}
