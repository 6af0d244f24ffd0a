//! Renders `git sdd pr`: what will be pushed, and the title and body of the pull request.

use super::attention::{self, TopicItem};
use super::merge::{add_unlanded, add_writeback, by_status};
use super::steps;
use super::summary::totals;
use super::text::{join, one_line, sanitize, warn};
use super::text_builder::screen;
use super::words::{self, count, lasting_command};
use crate::ops::pr::{PullRequestOutcome, PullRequestPlan};
use crate::plan::forge;
use crate::run::RunState;

/// GitHub limits the body of a pull request to 65,536 characters.
const MAX_BODY_BYTES: usize = 60_000;

pub fn proposal(state: &RunState, proposal: &PullRequestPlan) -> String {
    screen(|out| {
        let new = count(proposal.commits, "new commit");
        let base = proposal.base.as_deref().unwrap_or("the default branch");
        out.heading(format!(
            "This pushes {} ({new}) to {}, for a pull request into {base}.",
            state.name.branch(),
            proposal.remote
        ));
        add_writeback(out, state, &proposal.writebacks);
        add_unlanded(out, state);
    })
}

pub fn pushed(state: &RunState, proposal: &PullRequestPlan, opened: &PullRequestOutcome) -> String {
    screen(|out| {
        out.heading(format!(
            "Pushed {} to {}.",
            state.name.branch(),
            proposal.remote
        ));
        match opened {
            PullRequestOutcome::At(_) => {}
            PullRequestOutcome::NoGh => out
                .line("`gh` is not installed, so open the pull request yourself, with this body:"),
            PullRequestOutcome::Refused(output) => {
                out.line(warn("`gh` could not open the pull request:"));
                out.output("  ", output, 10);
                out.line(
                    "Mend that and run `git sdd pr` again, or open it yourself, with this body:",
                );
            }
        }
    })
}

pub fn pull_request_title(state: &RunState) -> String {
    match one_line(&sanitize(&state.spec.title)).as_str() {
        "" => state.name.to_string(),
        title => forge::break_references(title),
    }
}

/// The body of the pull request, in Markdown.
pub fn pull_request_body(state: &RunState) -> String {
    let progress = escaped(&format!(
        "The plan `{}`: {}.",
        state.plan,
        words::progress(state)
    ));
    let mut body = format!("{progress} {}", totals(state))
        .trim_end()
        .to_owned()
        + "\n";
    let mut section = |title: &str, items: Vec<String>| {
        if !items.is_empty() {
            body += &format!("\n### {title}\n\n");
            body.extend(items.iter().map(|item| format!("- {}\n", escaped(item))));
        }
    };
    section(
        "Still to do",
        by_status(state, |task| !state.is_settled(task)),
    );
    for topic in attention::publishable_topics(state) {
        let item = |TopicItem { task, text }| {
            task.map_or(String::new(), |id| format!("task {id}: ")) + &text
        };
        section(topic.title, topic.items.into_iter().map(item).collect());
    }
    let landed = steps::landed(state).map(|(spec, commit, checkpoint)| {
        let checks = count(checkpoint.checks.len(), "check");
        format!(
            "{} task {}: {} ({checks})",
            commit.rev.commit.short(),
            spec.id,
            spec.title
        )
    });
    section("Checkpoints", landed.collect());
    if body.len() > MAX_BODY_BYTES {
        body.truncate(
            body.as_bytes()[..MAX_BODY_BYTES]
                .iter()
                .rposition(|byte| *byte == b'\n')
                .unwrap_or(0),
        );
        body += "\n\nThe rest is too long for this page, and is in the commits' trailers.\n";
    }
    body += &format!(
        "\nEach task is one commit. `{}` runs their checks again.\n",
        lasting_command(state, "verify")
    );
    body
}

/// Makes `text` safe for the body of a pull request. Agents wrote much of that text, so it must not
/// produce any markup other than code spans, close an issue or mention anybody.
fn escaped(text: &str) -> String {
    let text = one_line(&sanitize(text));
    // A bare link swallows a backtick that touches it. The remaining backticks would then pair up
    // differently, and text that was taken for code would be rendered as Markdown.
    let is_link = |word: &str| word.contains("://") || word.contains("www.");
    let mut before_spans = text
        .rsplit_once('`')
        .map_or("", |(before, _)| before)
        .split('`')
        .step_by(2);
    let touches_link = before_spans.any(|prose| prose.rsplit(' ').next().is_some_and(is_link));
    let has_plain_spans =
        text.matches('`').count().is_multiple_of(2) && !text.contains("``") && !touches_link;
    let pieces: Vec<_> = if has_plain_spans {
        text.split('`').collect()
    } else {
        vec![&text]
    };
    // A squash merge may copy the body into a commit message, where backticks protect nothing.
    let safe = pieces.iter().enumerate().map(|(at, piece)| match at % 2 {
        0 => escaped_prose(piece),
        _ => forge::break_closing_references(piece),
    });
    let safe = join(safe, "`");
    // At the start of a line, these characters open a heading, a quotation, a list or a GitLab
    // quick action.
    if safe.starts_with(['#', '>', '-', '+', '/']) {
        format!("\\{safe}")
    } else {
        safe
    }
}

fn escaped_prose(text: &str) -> String {
    let text = forge::break_references(text);
    let mut safe = String::new();
    for (at, c) in text.char_indices() {
        let is_before_word = || text[at + 1..].starts_with(|next: char| next.is_alphanumeric());
        let is_markup = match c {
            '`' | '\\' | '<' | '[' | '*' | '~' | '$' => true,
            '_' => !(text[..at].ends_with(char::is_alphanumeric) && is_before_word()),
            // A forge decodes `&#35;` to `#` before it looks for references to issues.
            '&' => is_before_word() || text[at + 1..].starts_with('#'),
            _ => false,
        };
        safe.extend(is_markup.then_some('\\'));
        safe.push(c);
    }
    safe.replace(&format!("@{}", forge::BREAK), "@&#8203;")
}

#[cfg(test)]
mod tests {
    use super::escaped;

    #[test]
    fn an_agents_words_stay_words() {
        for (text, safe) in [
            ("`Vec<T>` is\n\n# slow", "`Vec<T>` is # slow"),
            ("<!-- ![x](y) @team", "\\<!-- !\\[x](y) @&#8203;team"),
            ("one ` <b>", "one \\` \\<b>"),
            (
                "closes #7, `fixes a/b#8`",
                "closes #\u{200b}7, `fixes a/b#\u{200b}8`",
            ),
            ("`npm i @types/node` && a_b", "`npm i @types/node` && a_b"),
            (
                "closes &num;7 or #*7* _now_",
                "closes \\&num;7 or #\\*7\\* \\_now\\_",
            ),
            ("http://a.b/`<b>` c", "http://a.b/\\`\\<b>\\` c"),
            ("/merge\n/close", "\\/merge /close"),
        ] {
            assert_eq!(escaped(text), safe);
        }
    }
}
