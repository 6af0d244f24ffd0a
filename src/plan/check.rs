//! A check: one thing that git-sdd verifies about a tree, and how it is written in a commit
//! trailer.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::forge;

const MUST_FAIL: &str = "  # must fail";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Check {
    /// A shell command that must succeed.
    Command {
        command: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        timeout_seconds: Option<u64>,
    },
    /// A shell command that must start, run and fail, because the task ends with a test that is
    /// meant to fail.
    Fails {
        command: String,
    },
    FileExists {
        target: String,
    },
    FileContains {
        target: String,
        pattern: String,
    },
    EnvVarSet {
        variable: String,
    },
    ServerResponds {
        method: String,
        url: String,
        expected_status: u16,
    },
    ManualVerify {
        instruction: String,
    },
}

impl Check {
    pub fn command(command: impl Into<String>) -> Self {
        Self::Command {
            command: command.into(),
            timeout_seconds: None,
        }
    }

    /// The shell command, if the check is one.
    pub fn shell_command(&self) -> Option<&str> {
        match self {
            Self::Command { command, .. } | Self::Fails { command } => Some(command),
            _ => None,
        }
    }

    /// The check as one line for a trailer, which [`Check::decode`] reads back exactly. A command
    /// is written as it is displayed, unless that would be misread or would close an issue on a
    /// forge. Everything else is JSON.
    pub fn encode(&self) -> String {
        let shown = self.to_string();
        let is_plain =
            shown.trim() == shown && shown != "none" && !shown.contains(char::is_control);
        if is_plain && Self::decode(&shown) == *self && !forge::closes_issue(&shown) {
            shown
        } else {
            forge::escape_closing_references(
                &serde_json::to_string(self).expect("a check is plain data"),
            )
        }
    }

    pub fn decode(line: &str) -> Self {
        serde_json::from_str(line).unwrap_or_else(|_| match line.strip_suffix(MUST_FAIL) {
            Some(command) => Self::Fails {
                command: command.to_owned(),
            },
            None => Self::command(line),
        })
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command { command, .. } => write!(f, "{command}"),
            Self::Fails { command } => write!(f, "{command}{MUST_FAIL}"),
            Self::FileExists { target } => write!(f, "file_exists {target}"),
            Self::FileContains { target, pattern } => {
                write!(f, "file_contains {target} /{pattern}/")
            }
            Self::EnvVarSet { variable } => write!(f, "env_var_set {variable}"),
            Self::ServerResponds {
                method,
                url,
                expected_status,
            } => {
                write!(f, "server_responds {method} {url} {expected_status}")
            }
            Self::ManualVerify { instruction } => write!(f, "manual_verify {instruction}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_check_survives_a_trailer() {
        for check in [
            Check::command("cargo test"),
            Check::command("none"),
            Check::command("grep -q 'closes #7' NEWS"),
            Check::command("x  # must fail"),
            Check::command("a\nSdd-Task: 9"),
            Check::command("{\"type\":\"fails\",\"command\":\"x\"}"),
            Check::Fails {
                command: "pytest".into(),
            },
            Check::FileContains {
                target: "a b".into(),
                pattern: "^x$".into(),
            },
        ] {
            assert!(!check.encode().contains('\n') && !check.encode().contains("#7"));
            assert_eq!(Check::decode(&check.encode()), check);
        }
        assert_eq!(Check::command("cargo test").encode(), "cargo test");
    }
}
