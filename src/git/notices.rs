//! Notices for the user, which any process may leave. They wait in files until a controller shows
//! them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Repo;
use crate::error::{Doing, Result};
use crate::id::Digest;

impl Repo {
    /// Leaves a one-line notice for any controller to show. It is written to disk, because no
    /// controller may be running.
    pub fn leave_notice(&self, notice: &str) -> Result<()> {
        self.append_notice(&self.notices_file(), notice)
    }

    /// Leaves a notice that is shown only by the controller of the run that `branch` belongs to.
    pub fn leave_run_notice(&self, branch: &str, notice: &str) -> Result<()> {
        self.append_notice(&self.run_notices_file(branch), notice)
    }

    /// Removes and returns the notices for any controller, and those for the run that `branch`
    /// belongs to.
    pub fn take_notices(&self, branch: &str) -> Result<Vec<String>> {
        let mut notices = self.take_lines(&self.notices_file())?;
        notices.extend(self.take_lines(&self.run_notices_file(branch))?);
        Ok(notices)
    }

    fn append_notice(&self, file: &Path, notice: &str) -> Result<()> {
        let _write_lock = self.write_lock()?;
        let line = notice.replace('\n', " ") + "\n";
        let file = File::options().create(true).append(true).open(file);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .doing(|| "leave a notice")
    }

    fn take_lines(&self, file: &Path) -> Result<Vec<String>> {
        if !file.exists() {
            return Ok(Vec::new());
        }
        let _write_lock = self.write_lock()?;
        match fs::read(file).and_then(|lines| fs::remove_file(file).map(|()| lines)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            lines => Ok(
                String::from_utf8_lossy(&lines.doing(|| "read the notices")?)
                    .lines()
                    .map(str::to_owned)
                    .collect(),
            ),
        }
    }

    fn run_notices_file(&self, branch: &str) -> PathBuf {
        let run = branch.rsplit_once('/').map_or(branch, |(run, _)| run);
        self.sdd_dir()
            .join(format!("notices-{}", Digest::of([run])))
    }

    fn notices_file(&self) -> PathBuf {
        self.sdd_dir().join("notices")
    }
}
