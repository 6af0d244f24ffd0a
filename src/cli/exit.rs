//! How a command ends, and the one place where that becomes an exit code.

use crate::error::{Error, ErrorKind, Result};
use crate::run::RunEnd;

/// How a command ended, if it did not return an error.
#[derive(PartialEq)]
pub(super) enum Exit {
    Done,
    /// The command did not succeed, and has already printed why.
    With(ErrorKind),
    /// The signal with this number stopped the command.
    Interrupted(i32),
    /// Another process of git-sdd did the work, and ended with this code.
    AsChild(u8),
}

impl Exit {
    pub fn of(ending: RunEnd) -> Result<Self> {
        Ok(match ending {
            RunEnd::Done | RunEnd::Paused => Self::Done,
            RunEnd::Waiting => Self::With(ErrorKind::NeedsPerson),
            RunEnd::NoCapacity => Self::With(ErrorKind::TryLater),
            RunEnd::Interrupted { signal } => Self::Interrupted(signal),
            RunEnd::Unusable { cause, hint } => return Err(Error::usage(cause).hint(hint)),
        })
    }

    /// For a command that has already printed its result, whether that is good or bad.
    pub fn failure_unless(succeeded: bool) -> Self {
        if succeeded {
            Self::Done
        } else {
            Self::With(ErrorKind::Failure)
        }
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::With(ErrorKind::Failure) => 1,
            Self::With(ErrorKind::Usage) => 2,
            Self::With(ErrorKind::NeedsPerson) => 3,
            Self::With(ErrorKind::TryLater) => 4,
            Self::AsChild(code) => code,
            Self::Interrupted(signal) => 128 + signal as u8,
        }
    }
}
