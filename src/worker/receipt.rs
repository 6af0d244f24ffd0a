//! Saves a step's outcome on disk, so that an agent call that ended while the controller was dead
//! is not paid for again. The client's `recover` module reads it back.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Doing, Result};
use crate::git::create_private_dir;
use crate::process::StepToken;
use crate::run::job::Outcome;
use crate::slots::disk;

/// A receipt that is still to be written. While this value lives, the worker holds the lock on the
/// file at [`lock_path`].
pub struct Receipt {
    path: PathBuf,
    _lock: File,
}

impl Receipt {
    pub fn open(path: &Path, token: &StepToken) -> Result<Self> {
        path.parent().map_or(Ok(()), create_private_dir)?;
        let mut lock = disk::lock_file(&lock_path(path))?;
        let mut initialize = || {
            lock.lock()?;
            lock.set_len(0)?;
            lock.write_all(token.0.as_bytes())?;
            disk::remove(path)
        };
        initialize().doing_to("write", path)?;
        Ok(Self {
            path: path.to_owned(),
            _lock: lock,
        })
    }

    pub fn write(&self, outcome: &Outcome) -> Result<()> {
        disk::write_json(&self.path, outcome)
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        let _ = fs::remove_file(lock_path(&self.path));
    }
}

/// The file that the worker keeps locked while it lives. It holds the step's token.
pub fn lock_path(receipt: &Path) -> PathBuf {
    receipt.with_added_extension("worker")
}
