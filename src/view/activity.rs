//! Renders what running steps are doing, for the live view and for `status`.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::text::{Text, accent, as_displayed, dim, one_line};
use super::words::{self, stage};
use crate::agent::{Activity, Usage};
use crate::id::StepId;
use crate::run::{Purpose, Step};

const STAGE_WIDTH: usize = 16;

/// The latest activity of each running step.
#[derive(Default)]
pub struct Activities(pub HashMap<StepId, Activity>);

impl Activities {
    /// What the running steps have spent, which the run's own total does not have yet.
    pub fn spent(&self) -> Usage {
        let mut total = Usage::default();
        for activity in self.0.values() {
            total += activity.spent;
        }
        total
    }

    /// The name for what `steps`, which run together, are doing.
    pub fn label(&self, steps: &[&Step]) -> &'static str {
        match &steps[0].purpose {
            _ if self.0.get(&steps[0].id).is_some_and(|it| it.is_setting_up) => "setting up",
            Purpose::Review { .. } if steps.len() > 1 => "reviewing",
            purpose => stage(purpose).label,
        }
    }

    pub fn latest_line(&self, steps: &[&Step]) -> Option<String> {
        let mut lines = steps
            .iter()
            .filter_map(|step| Some(&self.0.get(&step.id)?.line));
        lines
            .find(|line| !line.is_empty())
            .map(|line| one_line(&as_displayed(line)))
    }

    /// Describes steps that run together by their stage, their time so far, and the latest line of
    /// output.
    pub fn describe(&self, steps: &[&Step], now: Timestamp) -> Text {
        let first = steps[0];
        let agent = || first.agent.as_ref().map(ToString::to_string);
        accent(words::with_attempt(self.label(steps), first.attempt)).padded(STAGE_WIDTH)
            + format!(" {:>5}  ", clock(now.duration_since(first.started)))
            + dim(self.latest_line(steps).or_else(agent).unwrap_or_default())
    }
}

/// Formats a time in whole seconds, so that the status area changes only once a second.
pub fn clock(time: SignedDuration) -> String {
    match time.as_secs().max(0) {
        seconds @ ..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        seconds => format!(
            "{}:{:02}:{:02}",
            seconds / 3600,
            seconds % 3600 / 60,
            seconds % 60
        ),
    }
}
