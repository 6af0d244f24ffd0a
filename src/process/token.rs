//! The token that marks processes through their environment, so that they can be found after their
//! parent has died.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::id::Digest;

/// The environment variable that holds the [`StepToken`] in every process of a step.
pub const STEP_VARIABLE: &str = "SDD_STEP";

/// Marks the processes of one step, so that they can be found when their supervisor is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepToken(pub String);

impl StepToken {
    pub fn unique() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let seed = (
            std::process::id(),
            SystemTime::now(),
            MADE.fetch_add(1, Ordering::Relaxed),
        );
        Self(Digest::of([format!("{seed:?}")]).to_string())
    }
}
