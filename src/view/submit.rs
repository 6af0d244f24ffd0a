//! Renders `git sdd submit`: what became of a person's work. It also asks for their verdict if no
//! reviewer can start.

use serde_json::json;

use super::text::{accent, bold, dim};
use super::text_builder::TextBuilder;
use super::words::{Suggestion, command, shell_quoted, suggest};
use super::{json, prompt, summary, terminal};
use crate::agent::{Review, Role, brief};
use crate::run::job::Outcome;
use crate::run::{Purpose, RunState, SELF_REVIEW};

/// How much of a failed command's output is shown.
const OUTPUT_LINES: usize = 40;

/// The result of a submission. `due` lists the reviews for which the user has to give the verdict.
pub fn submission(state: &RunState, task: usize, due: &[Role]) -> String {
    let mut out = TextBuilder::default();
    let id = &state.task_spec(task).id;
    if !due.is_empty() {
        out.heading(format!(
            "Task {id} has passed its checks, and no reviewer can be started."
        ));
        out.line(format!(
            "Read `{}` as if someone else had written it.",
            command(state, format!("diff {id}"))
        ));
        for role in due {
            add_checklist(&mut out, *role);
        }
        out.heading("Then give your verdicts");
        out.line(format!(
            "{VERDICTS}. They hold for these files only, and are marked {SELF_REVIEW}."
        ));
        let flags: String = due
            .iter()
            .map(|role| format!(" --{} VERDICT", review_name(*role)))
            .collect();
        out.verbatim("  ", accent(command(state, format!("submit{flags}"))));
        return out.fitted();
    }
    let findings = findings(state, task);
    if findings.is_empty() {
        return summary::summary(state);
    }
    out.heading(format!(
        "Task {id} has not landed. Its worktree is as you left it."
    ));
    for finding in &findings {
        out.finding("  ", finding, OUTPUT_LINES);
    }
    out.heading("Next");
    out.suggestions(fixes(state, task));
    out.fitted()
}

pub fn submission_json(state: &RunState, task: usize, due: &[Role]) -> String {
    let due = due
        .iter()
        .map(|role| json!({ "flag": format!("--{}", review_name(*role)), "checklist": brief::checklist(*role) }));
    let fields = json!({
        "task": state.task_spec(task).id,
        "commit": state.checkpoint(task).map(|(commit, _)| &commit.rev.commit),
        "findings": findings(state, task),
        "verdicts_due": Vec::from_iter(due),
    });
    json::encode_with_run(fields, state)
}

/// Shows the checklist of a review and reads the user's verdict. Returns `None` if there is no
/// terminal, or if the user leaves the verdict for later.
pub fn ask_verdict(role: Role) -> Option<Review> {
    prompt::is_interactive().then_some(())?;
    let mut out = TextBuilder::default();
    out.line("");
    add_checklist(&mut out, role);
    out.gap();
    out.line(dim(format!(
        "No reviewer can be started, so your verdict is marked {SELF_REVIEW}."
    )));
    terminal::print_stderr(&out.fitted());
    loop {
        terminal::print_stderr(&format!("{VERDICTS}. Enter alone leaves it for later."));
        let line = prompt::line(&bold(format!("Your {} verdict: ", review_name(role))))
            .filter(|line| !line.is_empty())?;
        if let Ok(review) = line.parse() {
            return Some(review);
        }
    }
}

const VERDICTS: &str =
    "A verdict is PASS, \"PASS_WITH_NOTES: NOTE\" or \"NEEDS_REVISION: FINDING\"";

fn review_name(role: Role) -> &'static str {
    role.name().trim_end_matches("-reviewer")
}

fn add_checklist(out: &mut TextBuilder, role: Role) {
    out.heading(format!("The {} review", review_name(role)));
    for point in brief::checklist(role)
        .replace("\n   ", " ")
        .replace("**", "")
        .lines()
    {
        let (number, text) = point.split_once(' ').unwrap_or(("", point));
        out.item(format!("  {number} "), text);
    }
}

/// The reasons why the submission was sent back to the person. It is empty while the work is still
/// in the gates.
fn findings(state: &RunState, task: usize) -> Vec<String> {
    let task_state = &state.tasks[task];
    match task_state
        .steps
        .last()
        .map(|step| &state.step(*step).purpose)
    {
        _ if task_state.submission().is_some()
            || task_state.manual.is_none()
            || !state.is_approved() =>
        {
            Vec::new()
        }
        // The person submitted a question, so the thing to show is the newest answer, from an
        // explorer or from the user.
        Some(Purpose::Explore { .. }) => {
            Vec::from_iter(task_state.guidance.last().map(ToString::to_string))
        }
        _ => task_state.feedback.findings.clone(),
    }
}

/// The commands that would help with a submission that was sent back.
fn fixes(state: &RunState, task: usize) -> Vec<Suggestion> {
    let task_state = &state.tasks[task];
    let scope = state.task_spec(task).scope.matcher();
    let last = task_state
        .steps
        .last()
        .and_then(|step| state.step(*step).finished.as_ref());
    let mut fixes = vec![suggest(state, "submit", "when you have mended it")];
    if matches!(last, Some((_, Outcome::Conflict(_)))) {
        let merge = format!(
            "git add -A && git commit -m WIP && git merge {}",
            state.name.branch()
        );
        fixes.insert(0, Suggestion::new(merge, "in the worktree"));
    } else if task_state.exceptions.requested_paths.is_empty()
        && let Some(work) = task_state.work()
        && let Some(unowned) = work.paths.iter().find(|path| !scope.owns(path))
    {
        fixes.push(suggest(
            state,
            format!("submit --extra {} -m WHY", shell_quoted(unowned)),
            "if it is needed",
        ));
    }
    fixes
}
