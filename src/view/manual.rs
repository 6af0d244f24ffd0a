//! The screens of a task that a person does: `next` and `submit`.

use std::path::Path;

use serde_json::json;

use super::text::{Text, accent, bold, dim, warn};
use super::text_builder::TextBuilder;
use super::words::{command, quoted};
use super::{json, prompt, summary, terminal};
use crate::agent::{Review, Role, brief};
use crate::controller::{ManualStart, SavedWorktree};
use crate::run::job::Outcome;
use crate::run::{Purpose, RunState, SELF_REVIEW};

/// How much of a failed command's output is shown.
const OUTPUT_LINES: usize = 40;

/// What follows the brief.
pub fn handout(state: &RunState, handout: &ManualStart) -> String {
    let mut sheet = TextBuilder::default();
    sheet.line("");
    for failure in &handout.failed_setup {
        sheet.item(warn("! "), format!("The setup {}. Mend that in the worktree.", failure.summary()));
        sheet.output("  ", &failure.output, OUTPUT_LINES);
    }
    sheet.heading(format!("Task {} of the run {} is yours.", state.task_spec(handout.task).id, state.name));
    sheet.verbatim("  ", accent(cd(&handout.worktree)));
    sheet.offers(&offers(state));
    sheet.fitted()
}

/// With no `handout`, the run is done or waits for an answer.
pub fn handout_json(state: &RunState, handout: Option<&ManualStart>) -> String {
    let fields = json!({
        "task": handout.map(|it| &state.task_spec(it.task).id),
        "worktree": handout.map(|it| it.worktree.display().to_string()),
        "brief": handout.map(|it| &it.brief),
    });
    json::encode(&json::merged(fields, run_json(state)))
}

/// What a person who has a task may type.
pub(super) fn offers(state: &RunState) -> Vec<(String, String)> {
    [("submit", "hand it in"), ("next --give-back", "leave it to an agent")]
        .map(|(words, purpose)| (command(state, words), purpose.to_owned()))
        .into()
}

pub fn given_back(state: &RunState, task: usize) -> String {
    let mut sheet = TextBuilder::default();
    sheet.heading(format!("Task {} is no longer yours.", state.task_spec(task).id));
    sheet.offers(&[(command(state, "run"), "let an agent do it".to_owned())]);
    sheet.fitted()
}

pub fn keepsake(SavedWorktree { task, reference, directory }: &SavedWorktree) -> String {
    let mut sheet = TextBuilder::default();
    sheet.item(
        "  ",
        dim(format!("The worktree of task {task} is removed. Until `clean`, its files are in {reference}.")),
    );
    if let Some(dir) = directory {
        let why = "It held another repository, which git cannot store, so the directory is now";
        sheet.item(warn("! "), format!("{why} {}", dir.display()));
    }
    sheet.fitted()
}

/// For a shell whose directory has been removed.
pub fn way_back(top: &Path) -> String {
    (Text::from("This directory is gone: ") + accent(cd(top))).to_string()
}

/// What has become of a submission. `due` are the verdicts that it waits for.
pub fn submission(state: &RunState, task: usize, due: &[Role]) -> String {
    let mut sheet = TextBuilder::default();
    let id = &state.task_spec(task).id;
    if !due.is_empty() {
        sheet.heading(format!("Task {id} has passed its checks, and no reviewer can be started."));
        sheet.line(format!("Read `{}` as if someone else had written it.", command(state, format!("diff {id}"))));
        due.iter().for_each(|role| checklist(&mut sheet, *role));
        sheet.heading("Then give your verdicts");
        sheet.line(format!("{VERDICTS}. They hold for these files only, and are marked {SELF_REVIEW}."));
        let flags: String = due.iter().map(|role| format!(" --{} VERDICT", topic(*role))).collect();
        sheet.verbatim("  ", accent(command(state, format!("submit{flags}"))));
        return sheet.fitted();
    }
    let findings = findings(state, task);
    if findings.is_empty() {
        return summary(state);
    }
    sheet.heading(format!("Task {id} has not landed. Its worktree is as you left it."));
    findings.iter().for_each(|finding| sheet.finding("  ", finding, OUTPUT_LINES));
    sheet.heading("Next");
    sheet.offers(&cures(state, task));
    sheet.fitted()
}

pub fn submission_json(state: &RunState, task: usize, due: &[Role]) -> String {
    let due =
        due.iter().map(|role| json!({ "flag": format!("--{}", topic(*role)), "checklist": brief::checklist(*role) }));
    let fields = json!({
        "task": state.task_spec(task).id,
        "commit": state.checkpoint(task).map(|(commit, _)| &commit.rev.commit),
        "findings": findings(state, task),
        "verdicts_due": due.collect::<Vec<_>>(),
    });
    json::encode(&json::merged(fields, run_json(state)))
}

/// Shows the checklist and reads the verdict, if there is a terminal.
pub fn verdict(role: Role) -> Option<Review> {
    prompt::is_interactive().then_some(())?;
    let mut sheet = TextBuilder::default();
    sheet.line("");
    checklist(&mut sheet, role);
    sheet.gap();
    sheet.line(dim(format!("No reviewer can be started, so your verdict is marked {SELF_REVIEW}.")));
    terminal::narrate(&sheet.fitted());
    loop {
        terminal::narrate(&format!("{VERDICTS}. Enter alone leaves it for later."));
        let line = prompt::line(&bold(format!("Your {} verdict: ", topic(role)))).filter(|line| !line.is_empty())?;
        if let Ok(review) = line.parse() {
            return Some(review);
        }
    }
}

const VERDICTS: &str = "A verdict is PASS, \"PASS_WITH_NOTES: NOTE\" or \"NEEDS_REVISION: FINDING\"";

fn topic(role: Role) -> &'static str {
    role.name().trim_end_matches("-reviewer")
}

fn checklist(sheet: &mut TextBuilder, role: Role) {
    sheet.heading(format!("The {} review", topic(role)));
    for point in brief::checklist(role).replace("\n   ", " ").replace("**", "").lines() {
        let (number, text) = point.split_once(' ').unwrap_or(("", point));
        sheet.item(format!("  {number} "), text);
    }
}

/// Why the attempt is back with the person; none while it is in the gates.
fn findings(state: &RunState, task: usize) -> &[String] {
    let progress = &state.tasks[task];
    match progress.steps.last().map(|step| &state.step(*step).purpose) {
        _ if progress.submission().is_some() || progress.manual.is_none() || !state.is_approved() => &[],
        // They asked, and the newest answer is the explorer's or the user's.
        Some(Purpose::Explore { .. }) => progress.answers.last().map_or(&[], std::slice::from_ref),
        _ => &progress.feedback.findings,
    }
}

fn cures(state: &RunState, task: usize) -> Vec<(String, String)> {
    let progress = &state.tasks[task];
    let scope = state.task_spec(task).scope.matcher();
    let last = progress.steps.last().and_then(|step| state.step(*step).finished.as_ref());
    let mut cures = vec![(command(state, "submit"), "when you have mended it".to_owned())];
    if matches!(last, Some((_, Outcome::Conflict(_)))) {
        let merge = format!("git add -A && git commit -m WIP && git merge {}", state.name.branch());
        cures.insert(0, (merge, "in the worktree".to_owned()));
    } else if progress.exceptions.requested_paths.is_empty()
        && let Some(stray) = progress.work().into_iter().flat_map(|work| &work.paths).find(|path| !scope.owns(path))
    {
        cures.push((command(state, format!("submit --extra {} -m WHY", quoted(stray))), "if it is needed".to_owned()));
    }
    cures
}

fn run_json(state: &RunState) -> serde_json::Value {
    let questions: Vec<_> = state.questions.iter().map(|question| json::question(state, question)).collect();
    json!({ "run": state.name, "state": state.status(false), "questions": questions })
}

fn cd(dir: &Path) -> String {
    format!("cd {}", quoted(&dir.display().to_string()))
}
