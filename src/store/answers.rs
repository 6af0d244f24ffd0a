//! The answers that wait for the controller. Only the controller writes the journal, so `git sdd
//! answer` leaves a file, and the controller takes it in.

use std::fs;
use std::path::{Path, PathBuf};

use super::files::{RunFiles, set_aside, write_whole};
use super::line;
use crate::error::{Doing, Result};
use crate::run::{Response, RunState};

const ANSWERS: &str = "answers";

impl RunFiles {
    /// Leaves an answer for the controller, whether one is live or comes later.
    pub fn leave_answer(&self, state: &RunState, mut response: Response) -> Result<()> {
        response.text = response
            .text
            .map(|text| self.mask(state, &text))
            .transpose()?;
        write_whole(&self.answer_file(&response), &line::encode(&response)?)
    }

    /// The answers that the journal may not have yet, in the order of their questions.
    pub fn answers(&self) -> Vec<Response> {
        let mut answers: Vec<_> = self
            .waiting_files(ANSWERS)
            .filter_map(|(file, bytes)| self.answer(&file, &bytes))
            .collect();
        answers.sort_by_key(|response| response.question);
        answers
    }

    /// Moves the answers that cannot be read out of the way, and gives where they are now.
    pub fn set_damaged_answers_aside(&self) -> Result<Vec<PathBuf>> {
        self.set_damaged_aside(ANSWERS, |file, bytes| self.answer(file, bytes).is_some())
    }

    pub(super) fn set_damaged_aside(
        &self,
        dir: &str,
        is_sound: impl Fn(&Path, &[u8]) -> bool,
    ) -> Result<Vec<PathBuf>> {
        let mut kept = Vec::new();
        for (file, bytes) in self.waiting_files(dir) {
            if !is_sound(&file, &bytes) {
                kept.push(set_aside(&file, &bytes)?);
                fs::remove_file(&file).doing(|| format!("remove {}", file.display()))?;
            }
        }
        Ok(kept)
    }

    /// The path and content of each file that was left for the controller in `dir`.
    pub(super) fn waiting_files(&self, dir: &str) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
        let files = fs::read_dir(self.dir().join(dir))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|file| {
                file.extension()
                    .is_some_and(|extension| extension == "json")
            });
        // The controller may have taken a file since it was listed.
        files.filter_map(|file| fs::read(&file).ok().map(|bytes| (file, bytes)))
    }

    fn answer(&self, file: &Path, bytes: &[u8]) -> Option<Response> {
        let response: Response = serde_json::from_slice(bytes).ok()?;
        let says_something = response.choice.is_some() || response.text.is_some();
        let is_sound = says_something && line::check(bytes) != line::Checksum::Wrong;
        (is_sound && self.answer_file(&response) == file).then_some(response)
    }

    /// Removes the file of an answer that the journal now has.
    pub fn forget(&self, response: &Response) -> Result<()> {
        fs::remove_file(self.answer_file(response))
            .doing(|| format!("remove the answer to {}", response.question))
    }

    fn answer_file(&self, response: &Response) -> PathBuf {
        self.dir()
            .join(format!("{ANSWERS}/{}.json", response.question))
    }
}
