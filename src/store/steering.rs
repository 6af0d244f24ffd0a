//! What `tell` and `stop` leave for the controller. Like an answer, each is a file until the journal
//! has it.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;

use super::files::{RunFiles, write_whole};
use super::line;
use crate::error::{Doing, Result};
use crate::id::TaskId;
use crate::run::{Steering, SteeringRequest};

const REQUESTS: &str = "steering";

impl RunFiles {
    /// Leaves a request for the controller, whether one is live or comes later.
    pub fn leave_request(&self, task: &TaskId, steering: Steering) -> Result<SteeringRequest> {
        let request = SteeringRequest {
            id: format!(
                "{}-{}",
                Timestamp::now().as_nanosecond(),
                std::process::id()
            ),
            task: task.clone(),
            steering,
        };
        write_whole(&self.request_file(&request), line::encode(&request)?)?;
        Ok(request)
    }

    /// The requests that the journal may not have yet, oldest first.
    pub fn requests(&self) -> Vec<SteeringRequest> {
        let files = self.waiting_files(REQUESTS);
        let mut requests: Vec<_> = files.filter_map(|(_, bytes)| request(&bytes)).collect();
        requests.sort_by(|a, b| a.id.cmp(&b.id));
        requests
    }

    pub(super) fn set_damaged_requests_aside(&self) -> Result<Vec<PathBuf>> {
        self.set_damaged_aside(REQUESTS, |file, bytes| {
            request(bytes).is_some_and(|request| self.request_file(&request) == file)
        })
    }

    pub fn is_waiting(&self, request: &SteeringRequest) -> bool {
        self.request_file(request).exists()
    }

    pub(super) fn forget_request(&self, request: &SteeringRequest) -> Result<()> {
        let file = self.request_file(request);
        fs::remove_file(&file).doing_to("remove", &file)
    }

    fn request_file(&self, request: &SteeringRequest) -> PathBuf {
        self.dir().join(format!("{REQUESTS}/{}.json", request.id))
    }

    /// Asks the live controller to end the run.
    pub fn ask_to_stop(&self) -> Result<()> {
        write_whole(&self.dir().join("stop"), "")
    }

    /// Whether the controller has been asked to end the run. The request is used up.
    pub fn take_stop_request(&self) -> bool {
        fs::remove_file(self.dir().join("stop")).is_ok()
    }
}

fn request(bytes: &[u8]) -> Option<SteeringRequest> {
    let request = serde_json::from_slice(bytes).ok();
    request.filter(|_| line::check(bytes) != line::Checksum::Wrong)
}
