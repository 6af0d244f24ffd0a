//! When a run that an agent's usage limit has stopped may go on.

use std::time::Duration;

use jiff::Timestamp;

use super::{RunState, Shortage};
use crate::agent::Role;
use crate::config::Team;
use crate::plan::Tier;

impl RunState {
    /// When the agent is next worth trying: at its reset time, or after a pause that grows with
    /// each try.
    pub fn capacity_returns(&self, first_pause: Duration) -> Option<Timestamp> {
        const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
        let shortage = self.shortage.as_ref()?;
        let pause =
            first_pause.saturating_mul(4u32.saturating_pow(self.capacity_waits.unwrap_or(0)));
        let paused = shortage
            .since
            .saturating_add(pause.min(LONGEST_PAUSE.max(first_pause)))
            .ok()?;
        Some(
            shortage
                .resets_at
                .filter(|reset| *reset > shortage.since)
                .unwrap_or(paused),
        )
    }

    /// Whether the user has said what to do about the shortage, and that is still to be done.
    pub fn shortage_is_answered(&self) -> bool {
        self.capacity_waits.is_some()
            || self.shortage.as_ref().is_some_and(|shortage| shortage.push)
    }

    /// Whether a controller that takes the run at the time `now` tries the agent again without
    /// asking. `team` is `None` if no agents could be chosen.
    pub fn is_shortage_over(
        &self,
        team: Option<&Team>,
        first_pause: Duration,
        now: Timestamp,
    ) -> bool {
        let Some(Shortage {
            role, agent: label, ..
        }) = &self.shortage
        else {
            return false;
        };
        // A user who comes back after the reset time means "try again".
        let is_due = self
            .capacity_returns(first_pause)
            .is_some_and(|time| time <= now)
            && !self.shortage_is_answered();
        // The limit no longer matters if another agent or model has the role, or if no task waits
        // for it any more.
        let is_moot = |team: &Team| {
            let tiers = [Tier::Mechanical, Tier::Integration, Tier::Architecture];
            let is_same = team
                .agent(*role)
                .is_some_and(|it| tiers.iter().any(|tier| it.label(*role, *tier) == *label));
            !is_same
                || (*role != Role::FinalReviewer
                    && !self.tasks.iter().any(|task| task.awaiting_capacity))
        };
        is_due || team.is_some_and(is_moot)
    }
}
