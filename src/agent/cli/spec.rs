//! The interface between git-sdd and an agent CLI, and the wording of the failures that all CLIs
//! have in common.

use serde_json::Value;

use super::meter::CostEstimator;
use super::settings::SettingsSpec;
use super::{CliCall, Invocation, StreamState};
use crate::agent::reply::excerpt;
use crate::agent::{Failure, Permissions};

/// Everything that git-sdd knows about one agent CLI.
pub struct CliSpec {
    /// The name of the executable, which is also the agent's name in flags and in the
    /// configuration.
    pub name: &'static str,
    /// The name of the product, as in "Claude Code".
    pub title: &'static str,
    /// The shell command that installs or updates the CLI.
    pub install_command: &'static str,
    /// What to tell a user whose login is missing or not valid.
    pub login_hint: &'static str,
    /// The arguments that print the CLI's help.
    pub help_args: &'static [&'static str],
    /// The flags that git-sdd passes and that the help lists. `doctor` reports any that the help
    /// no longer has.
    pub required_flags: &'static [&'static str],
    /// Where, from the top of a repository, the CLI looks for the skill that `init --skill`
    /// writes.
    pub skill_file: &'static str,
    /// The default model for each tier, the cheapest first. These are aliases, because dated names
    /// go stale. `None` leaves the choice to the CLI.
    pub models: [Option<&'static str>; 3],
    /// Prices a call that ends before the CLI gives its total. It is `None` for a CLI that reports
    /// no cost.
    pub estimate_cost: Option<CostEstimator>,
    /// A longer brief is refused before the CLI starts.
    pub max_brief_bytes: usize,
    /// The name under which a shell command appears in transcripts and denials.
    pub shell_tool: &'static str,
    /// Whether, in edit mode, the CLI runs any command inside a sandbox, and not only the approved
    /// commands. This only chooses what the user is told; `prepare` has to make it true.
    pub sandboxes_commands: bool,
    pub settings: SettingsSpec,
    /// Adds the arguments, variables and files for one call. The executable and the brief on stdin
    /// are already set.
    ///
    /// This function has to turn the call's `access`, `commands` and `settings` into the CLI's own
    /// limits. A CLI that is not given them runs with its defaults in every role.
    pub prepare: fn(&CliCall, &mut Invocation),
    /// Records one JSON event from the CLI's stdout, and returns the text for the transcript, if
    /// there is any.
    ///
    /// The reply is read from `StreamState::message`, and not from the returned text. A call in
    /// which `StreamState::end` is never set has failed, even if the CLI exits with 0. Output and
    /// tool results go to `StreamState::meter`, which estimates a call that is cut short.
    pub read_event: fn(&Value, &mut StreamState) -> Option<String>,
    /// Records one line of the CLI's stderr.
    pub read_stderr_line: fn(&str, &mut StreamState),
    /// Names the cause of a failure that no event explained, from the exit code and the end of
    /// stderr.
    pub diagnose: fn(i32, &str) -> Option<Failure>,
    /// If the CLI cannot edit this path with these permissions, says why not and what to do about
    /// it.
    pub cannot_edit: fn(Permissions, &str) -> Option<String>,
}

impl CliSpec {
    /// Refuses a call that the CLI cannot take, or that the repository's settings do not allow.
    pub fn check_call(&self, call: &CliCall) -> Result<(), Failure> {
        let size = call.brief.len();
        if size > self.max_brief_bytes {
            let detail = format!(
                "it has {size} bytes, and {} takes {}",
                self.name, self.max_brief_bytes
            );
            return Err(Failure::BriefTooLong { detail });
        }
        if let Some(refusal) = &call.settings.refusal {
            return Err(refusal.clone());
        }
        if call.access == Some(Permissions::Full) && call.settings.forbids_full_permissions {
            let detail = format!(
                "the repository's settings for {} forbid full permissions",
                self.name
            );
            return Err(Failure::unusable(
                detail,
                "run again with `--permissions edit`",
            ));
        }
        Ok(())
    }

    /// Classifies an error of the model's API by its HTTP status.
    pub(super) fn http_failure(&self, status: u64, detail: &str) -> Failure {
        match status {
            401 | 403 => self.bad_login(detail),
            404 => self.unknown_model(detail),
            413 => Failure::too_long(detail),
            402 | 429 | 500.. => self.no_capacity(detail),
            _ => Failure::Crashed {
                detail: excerpt(detail),
            },
        }
    }

    pub(super) fn no_capacity(&self, detail: &str) -> Failure {
        Failure::NoCapacity {
            detail: format!("{}: {}", self.name, excerpt(detail)),
            resets_at: None,
        }
    }

    pub(super) fn bad_login(&self, detail: &str) -> Failure {
        self.unusable("has no valid login", detail, self.login_hint)
    }

    pub(super) fn unknown_model(&self, detail: &str) -> Failure {
        let hint = "choose a model that your account has, with --model or under `models` in the \
                    configuration";
        self.unusable("cannot use the model", detail, hint)
    }

    pub(super) fn unknown_flag(&self, detail: &str) -> Failure {
        let hint = format!(
            "update it with `{}`, then run `git sdd doctor`",
            self.install_command
        );
        self.unusable("refused its command line", detail, &hint)
    }

    /// `problem` follows the CLI's name in the message, and `detail` is what the CLI printed.
    pub(super) fn unusable(&self, problem: &str, detail: &str, hint: &str) -> Failure {
        Failure::unusable(
            format!("{} {problem}: {}", self.name, excerpt(detail)),
            hint,
        )
    }
}
