//! Formats the short phrases that many screens share: amounts, times, lists, commands, and the
//! names of stages and statuses.

use std::fmt::Display;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::text::{Text, Tone, join};
use crate::agent::{Role, Usage};
use crate::id::TaskId;
use crate::run::{Purpose, RunState, TaskSpec, TaskStatus};

/// Said wherever the user is asked for words.
pub const NOTES_ARE_KEPT: &str =
    "What you write binds later tasks, and is kept in the commits, unless you add --private.";

/// "1 task", "3 tasks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    join(items, ", ")
}

/// Lists the first `most` of `items`, and says how many more there are. A single further item is
/// listed too.
pub fn list_some(items: &[impl Display], most: usize) -> String {
    match items.split_at_checked(most) {
        Some((first, rest)) if rest.len() > 1 => format!("{} and {} more", list(first), rest.len()),
        _ => list(items),
    }
}

/// The ids of the tasks that are `wanted`.
pub fn ids(state: &RunState, wanted: impl Fn(usize) -> bool) -> Vec<&TaskId> {
    (0..state.tasks.len())
        .filter(|task| wanted(*task))
        .map(|task| &state.task_spec(task).id)
        .collect()
}

/// A task's id and title, as in "3 Add the cart".
pub fn id_and_title(spec: &TaskSpec) -> String {
    format!("{} {}", spec.id, spec.title)
}

/// Appends the number of any attempt but the first, as in "checking #2".
pub fn with_attempt(name: &str, attempt: u32) -> String {
    match attempt {
        ..=1 => name.to_owned(),
        _ => format!("{name} #{attempt}"),
    }
}

/// Starts `text` with a capital, and ends it with a full stop unless it has a closing mark already.
pub fn sentence(text: &str) -> String {
    let text = text.trim();
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    let stop = if text.ends_with(['.', '?', '!']) {
        ""
    } else {
        "."
    };
    format!("{}{rest}{stop}", first.to_uppercase())
}

pub fn duration(time: SignedDuration) -> String {
    match time.as_secs().max(0) {
        ..10 => format!("{:.1}s", time.as_secs_f64().max(0.0)),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// Formats a moment in the user's time zone.
pub fn local_time(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system())
        .strftime("%H:%M %Z on %-d %b")
        .to_string()
}

pub fn tokens(tokens: u64) -> String {
    match tokens {
        ..10_000 => format!("{tokens} tokens"),
        10_000..999_500 => format!("{:.0}k tokens", tokens as f64 / 1e3),
        _ => format!("{:.1}M tokens", tokens as f64 / 1e6),
    }
}

pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.005 {
        format!("${cost:.4}")
    } else {
        format!("${cost:.2}")
    }
}

/// The number of tokens and the cost. Each is left out if the agents did not report it.
pub fn usage_parts(usage: Usage) -> Vec<String> {
    (usage.tokens() > 0)
        .then(|| tokens(usage.tokens()))
        .into_iter()
        .chain(usage.cost_usd.map(dollars))
        .collect()
}

/// Lists `facts`, followed by the tokens and the cost of `usage`.
pub fn with_usage(facts: impl IntoIterator<Item = String>, usage: Usage) -> String {
    list(facts.into_iter().chain(usage_parts(usage)))
}

/// The plan's title, or the run's name if the plan has none.
pub fn run_title(state: &RunState) -> &str {
    if state.spec.title.is_empty() {
        state.name.as_str()
    } else {
        &state.spec.title
    }
}

/// A `git sdd` command line for this run. It names the run if there are others.
pub fn command(state: &RunState, args: impl Display) -> String {
    match state.is_only_run {
        true => format!("git sdd {args}"),
        false => lasting_command(state, args),
    }
}

/// A command line for a script or a page that is read later, when other runs may have started.
pub fn lasting_command(state: &RunState, args: impl Display) -> String {
    format!("git sdd {args} --run {}", state.name)
}

/// A command that the user may type next.
pub struct Suggestion {
    pub command: String,
    pub purpose: String,
}

impl Suggestion {
    pub fn new(command: String, purpose: &str) -> Self {
        Self {
            command,
            purpose: purpose.to_owned(),
        }
    }
}

/// Suggests `git sdd ARGS` for this run.
pub fn suggest(state: &RunState, args: impl Display, purpose: &str) -> Suggestion {
    Suggestion::new(command(state, args), purpose)
}

/// Suggests `git sdd VERB TASK` for this run.
pub fn suggest_for_task(state: &RunState, verb: &str, task: &TaskId, purpose: &str) -> Suggestion {
    suggest(
        state,
        format!("{verb} {}", shell_quoted(task.as_str())),
        purpose,
    )
}

/// Suggests `git sdd redo TASK -m NOTE` for this run.
pub fn suggest_redo_with_note(state: &RunState, task: &TaskId, purpose: &str) -> Suggestion {
    suggest(
        state,
        format!("redo {} -m NOTE", shell_quoted(task.as_str())),
        purpose,
    )
}

/// Quotes `word` for a shell, if it needs quoting.
pub fn shell_quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), Into::into)
}

/// "2 of 5 tasks done, 1 skipped".
pub fn progress(state: &RunState) -> String {
    let with = |status| ids(state, |task| state.task_status(task, false) == status).len();
    let done = with(TaskStatus::Done) + with(TaskStatus::DoneWithConcerns);
    let mut text = format!("{done} of {} done", count(state.tasks.len(), "task"));
    for status in [TaskStatus::Skipped, TaskStatus::Reverted] {
        if let number @ 1.. = with(status) {
            text += &format!(", {number} {}", status_style(status).name);
        }
    }
    text
}

/// The names of a kind of step.
pub struct StageName {
    /// The value of `stage` in JSON.
    pub key: &'static str,
    /// The name for people.
    pub label: &'static str,
}

pub fn stage(purpose: &Purpose) -> StageName {
    let (key, label) = match purpose {
        Purpose::Propose => ("propose", "proposing commands"),
        Purpose::TryMessages => ("try_messages", "trying messages"),
        Purpose::Baseline { .. } => ("baseline", "project check"),
        Purpose::Implement { .. } => ("implement", "implementing"),
        Purpose::Explore { .. } => ("explore", "exploring"),
        Purpose::Restore { .. } => ("restore", "restoring paths"),
        Purpose::Rebase { .. } => ("merge", "merging"),
        Purpose::Hooks => ("hooks", "commit hooks"),
        Purpose::Check => ("check", "checking"),
        Purpose::CheckBase => ("check_base", "checking base"),
        Purpose::Simplify => ("simplify", "simplifying"),
        Purpose::Prove => ("prove", "proving tests"),
        Purpose::Review {
            role: Role::SpecReviewer,
        } => ("spec_review", "spec review"),
        Purpose::Review { .. } => ("quality_review", "quality review"),
        Purpose::UpdateContext => ("sweep", "updating context"),
        Purpose::FinalReview => ("final_review", "final review"),
    };
    StageName { key, label }
}

/// How a task's status is shown.
pub struct StatusStyle {
    /// A symbol that gives the status at a glance, even on a screen without colour.
    pub sign: &'static str,
    pub name: &'static str,
    pub tone: Tone,
}

pub fn status_style(status: TaskStatus) -> StatusStyle {
    let (sign, name, tone) = match status {
        TaskStatus::Pending => ("·", "pending", Tone::Dim),
        TaskStatus::Running => ("▸", "running", Tone::Accent),
        TaskStatus::Done => ("✓", "done", Tone::Good),
        TaskStatus::DoneWithConcerns => ("!", "done with concerns", Tone::Warn),
        TaskStatus::NeedsContext => ("?", "needs context", Tone::Warn),
        TaskStatus::Blocked => ("?", "blocked", Tone::Bad),
        TaskStatus::Rejected => ("✗", "rejected", Tone::Bad),
        TaskStatus::Skipped => ("-", "skipped", Tone::Dim),
        TaskStatus::Reverted => ("↶", "reverted", Tone::Dim),
    };
    StatusStyle { sign, name, tone }
}

pub fn sign(status: TaskStatus) -> Text {
    let style = status_style(status);
    style.tone.paint(style.sign)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_short() {
        for (millis, text) in [
            (-5, "0.0s"),
            (1234, "1.2s"),
            (59_900, "59s"),
            (61_000, "1m01s"),
            (7_380_000, "2h03m"),
        ] {
            assert_eq!(duration(SignedDuration::from_millis(millis)), text);
        }
        for (number, text) in [
            (9_999, "9999 tokens"),
            (12_400, "12k tokens"),
            (999_600, "1.0M tokens"),
        ] {
            assert_eq!(tokens(number), text);
        }
        assert_eq!([dollars(0.0012), dollars(1.5)], ["$0.0012", "$1.50"]);
        assert_eq!(
            [list_some(&[1, 2, 3], 2), list_some(&[1, 2, 3, 4], 2)],
            ["1, 2, 3", "1, 2 and 2 more"]
        );
    }
}
