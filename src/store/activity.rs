//! What a running step is doing, as the end of its transcript tells a process that is not its
//! controller.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use super::RunFiles;
use crate::agent::Activity;
use crate::id::StepId;

/// The spending is noted often enough to be within this much of a transcript's end.
const TAIL_BYTES: u64 = 32 << 10;

impl RunFiles {
    pub fn activity(&self, step: StepId) -> Activity {
        let mut tail = Vec::new();
        // The file is missing until the step prints something.
        let _ = File::open(self.transcript(step)).and_then(|mut file| {
            let start = file.metadata()?.len().saturating_sub(TAIL_BYTES);
            file.seek(SeekFrom::Start(start))?;
            file.read_to_end(&mut tail)
        });
        let mut activity = Activity::default();
        activity.read(&String::from_utf8_lossy(&tail));
        activity
    }
}
