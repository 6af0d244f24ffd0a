//! Notices for the user, which any process may leave. They wait in files until a controller shows them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Repo;
use crate::error::{Doing, Result};
use crate::id::Digest;

impl Repo {
    /// Leaves a line for a controller to show. It waits on disk, since the controller may be dead.
    pub fn notify(&self, notice: &str) -> Result<()> {
        self.leave_notice(&self.notices(), notice)
    }

    /// As [`Self::notify`], for the controller of one run alone: the run that `branch` belongs to.
    pub fn notify_run(&self, branch: &str, notice: &str) -> Result<()> {
        self.leave_notice(&self.notices_of_run(branch), notice)
    }

    /// The notices for any controller, and those for the run that `branch` belongs to.
    pub fn take_notices(&self, branch: &str) -> Result<Vec<String>> {
        Ok([self.take_lines(&self.notices())?, self.take_lines(&self.notices_of_run(branch))?].concat())
    }

    fn leave_notice(&self, file: &Path, notice: &str) -> Result<()> {
        let _writing = self.writing()?;
        let line = notice.replace('\n', " ") + "\n";
        let file = File::options().create(true).append(true).open(file);
        file.and_then(|mut file| file.write_all(line.as_bytes())).doing(|| "leave a notice")
    }

    fn take_lines(&self, file: &Path) -> Result<Vec<String>> {
        if !file.exists() {
            return Ok(Vec::new());
        }
        let _writing = self.writing()?;
        match fs::read(file).and_then(|lines| fs::remove_file(file).map(|()| lines)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            lines => {
                Ok(String::from_utf8_lossy(&lines.doing(|| "read the notices")?).lines().map(str::to_owned).collect())
            }
        }
    }

    fn notices_of_run(&self, branch: &str) -> PathBuf {
        let run = branch.rsplit_once('/').map_or(branch, |(run, _)| run);
        self.sdd_dir().join(format!("notices-{}", Digest::of([run])))
    }

    fn notices(&self) -> PathBuf {
        self.sdd_dir().join("notices")
    }
}
