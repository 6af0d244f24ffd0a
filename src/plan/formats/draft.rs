//! What a format's reader makes of a file, before it is validated.

use std::ops::Range;

use crate::plan::Plan;

/// The most tasks that a plan may have. A reader stops one task past this, which is enough for
/// validation to refuse the plan.
pub const MAX_TASKS: usize = 10_000;

#[derive(Default)]
pub struct Draft {
    pub plan: Plan,
    /// For each task, the bytes of the source that an error about it points at: its heading, its
    /// checkbox or its id.
    pub spans: Vec<Range<usize>>,
}
