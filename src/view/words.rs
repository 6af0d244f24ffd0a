//! The small phrases that every screen shares: amounts, times, lists and the names of stages.

use std::fmt::Display;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::text::{Text, Tone};
use crate::agent::{Role, Usage};
use crate::id::TaskId;
use crate::run::{Purpose, RunState, TaskStatus};

/// "1 task", "3 tasks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The first `most` of `items`, and how many more there are.
pub fn some(items: &[impl Display], most: usize) -> String {
    match items.split_at_checked(most) {
        Some((first, rest)) if rest.len() > 1 => format!("{} and {} more", list(first), rest.len()),
        _ => list(items),
    }
}

/// The ids of the tasks that are `wanted`.
pub fn ids(state: &RunState, wanted: impl Fn(usize) -> bool) -> Vec<&TaskId> {
    (0..state.tasks.len()).filter(|task| wanted(*task)).map(|task| &state.task_spec(task).id).collect()
}

/// "task 3", "tasks 3, 4".
pub fn tasks(ids: &[impl Display]) -> String {
    format!("task{} {}", if ids.len() == 1 { "" } else { "s" }, list(ids))
}

/// `text` with a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let mut chars = text.trim().chars();
    let first: String = chars.next().into_iter().flat_map(char::to_uppercase).collect();
    format!("{first}{}{}", chars.as_str(), if text.trim().ends_with(['.', '?', '!']) { "" } else { "." })
}

pub fn duration(time: SignedDuration) -> String {
    match time.as_secs().max(0) {
        ..10 => format!("{:.1}s", time.as_secs_f64().max(0.0)),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// On the user's own clock.
pub fn moment(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%H:%M %Z on %-d %b").to_string()
}

pub fn tokens(tokens: u64) -> String {
    match tokens {
        ..10_000 => format!("{tokens} tokens"),
        10_000..999_500 => format!("{:.0}k tokens", tokens as f64 / 1e3),
        _ => format!("{:.1}M tokens", tokens as f64 / 1e6),
    }
}

pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.005 { format!("${cost:.4}") } else { format!("${cost:.2}") }
}

/// The tokens and the cost, as far as the agents reported them.
pub fn spent(usage: Usage) -> Vec<String> {
    (usage.tokens() > 0).then(|| tokens(usage.tokens())).into_iter().chain(usage.cost_usd.map(dollars)).collect()
}

/// A command on this run, which still means this run when another has started since.
pub fn command(state: &RunState, words: impl Display) -> String {
    format!("git sdd {words} --run {}", state.name)
}

/// `word` as a shell has to be given it.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), Into::into)
}

/// "2 of 5 tasks done, 1 skipped".
pub fn progress(state: &RunState) -> String {
    let statuses: Vec<_> = (0..state.tasks.len()).map(|task| state.task_status(task, false)).collect();
    let with = |wanted: TaskStatus| statuses.iter().filter(|status| **status == wanted).count();
    let done = with(TaskStatus::Done) + with(TaskStatus::DoneWithConcerns);
    let others = [(with(TaskStatus::Skipped), "skipped"), (with(TaskStatus::Reverted), "reverted")];
    let others = others.into_iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}"));
    list([format!("{done} of {} done", count(statuses.len(), "task"))].into_iter().chain(others))
}

/// What a step is called: its name in JSON, and what it is doing.
pub fn stage(purpose: &Purpose) -> (&'static str, &'static str) {
    match purpose {
        Purpose::TryMessages => ("try_messages", "trying messages"),
        Purpose::Baseline { .. } => ("baseline", "project check"),
        Purpose::Implement { .. } => ("implement", "implementing"),
        Purpose::Explore { .. } => ("explore", "exploring"),
        Purpose::Trim { .. } => ("restore", "restoring paths"),
        Purpose::Carry { .. } => ("merge", "merging"),
        Purpose::Hooks => ("hooks", "commit hooks"),
        Purpose::Check => ("check", "checking"),
        Purpose::CheckBase => ("check_base", "checking base"),
        Purpose::Simplify => ("simplify", "simplifying"),
        Purpose::Prove => ("prove", "proving tests"),
        Purpose::Review { role: Role::SpecReviewer } => ("spec_review", "spec review"),
        Purpose::Review { .. } => ("quality_review", "quality review"),
        Purpose::Sweep => ("sweep", "updating context"),
        Purpose::FinalReview => ("final_review", "final review"),
    }
}

/// A status's sign, its name for people, and its colour. The signs differ, for screens without colour.
pub fn look(status: TaskStatus) -> (&'static str, &'static str, Tone) {
    match status {
        TaskStatus::Pending => ("·", "pending", Tone::Dim),
        TaskStatus::Running => ("▸", "running", Tone::Accent),
        TaskStatus::Done => ("✓", "done", Tone::Good),
        TaskStatus::DoneWithConcerns => ("!", "done with concerns", Tone::Warn),
        TaskStatus::NeedsContext => ("?", "needs context", Tone::Warn),
        TaskStatus::Blocked => ("?", "blocked", Tone::Bad),
        TaskStatus::Rejected => ("✗", "rejected", Tone::Bad),
        TaskStatus::Skipped => ("-", "skipped", Tone::Dim),
        TaskStatus::Reverted => ("↶", "reverted", Tone::Dim),
    }
}

pub fn sign(status: TaskStatus) -> Text {
    let (sign, _, tone) = look(status);
    tone.paint(sign)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_short() {
        for (millis, text) in [(-5, "0.0s"), (1234, "1.2s"), (59_900, "59s"), (61_000, "1m01s"), (7_380_000, "2h03m")] {
            assert_eq!(duration(SignedDuration::from_millis(millis)), text);
        }
        for (number, text) in [(9_999, "9999 tokens"), (12_400, "12k tokens"), (999_600, "1.0M tokens")] {
            assert_eq!(tokens(number), text);
        }
        assert_eq!([dollars(0.0012), dollars(1.5)], ["$0.0012", "$1.50"]);
        assert_eq!([some(&[1, 2, 3], 2), some(&[1, 2, 3, 4], 2)], ["1, 2, 3", "1, 2 and 2 more"]);
    }
}
