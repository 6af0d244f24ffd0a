//! Builds the brief for each role, which is the whole prompt that an agent gets. The wording is in
//! `templates/*.md`, and this file only fills those templates in.

mod section;
mod template;

pub use section::section;
pub use template::code;
use template::{Template, bullets, fenced};

use super::{ExtraFile, Report, Role};
use crate::id::TaskId;
use crate::plan::wording::Strings;
use crate::plan::{Lines, Phase, WithheldCommand};

/// A task, with everything that its agent is told about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assignment {
    pub id: TaskId,
    pub title: String,
    pub text: String,
    /// The part of the plan that applies to every task.
    pub preamble: String,
    pub phase: Option<Phase>,
    /// The paths and globs that the task may change. It is empty if the task may change anything.
    pub scope: Vec<String>,
    pub checks: Vec<String>,
    /// The commands that the agent may run in addition to the checks.
    pub commands: Vec<String>,
    /// The task's steps that the agent must not run, such as a push.
    pub withheld: Vec<WithheldCommand>,
    pub documents: Vec<Document>,
    /// The other tasks that this task's text mentions.
    pub related: Vec<Document>,
    /// The tests and commands that fail before the task, each as an item of a list.
    pub known_failures: Vec<String>,
    pub answers: Vec<String>,
    /// What the user has decided about other tasks or the whole run.
    pub decisions: Vec<String>,
    /// What the agents of earlier tasks have said that bears on this one.
    pub handovers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub name: String,
    pub text: String,
}

/// Why a task is sent to an implementer again, and what became of the previous attempt.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Revision {
    pub findings: Vec<String>,
    pub earlier_work: EarlierWork,
    /// The changes outside the scope that were undone.
    pub restored_patch: Option<String>,
    pub last_report: Option<Report>,
    /// The last call ended midway, and its files are in the worktree.
    pub is_unfinished: bool,
    /// The user has sent a note since the earlier work began.
    pub has_new_note: bool,
}

/// Where the previous attempt's work is.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum EarlierWork {
    #[default]
    None,
    InWorktree,
    /// The work no longer applies to the base, so the brief quotes it as a patch.
    Patch(String),
}

/// What a reviewer judges.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReviewEvidence {
    pub diff: String,
    /// One line or paragraph for the result of each check.
    pub checks: Vec<String>,
    /// The implementer's own report.
    pub claims: Option<Report>,
    /// The files outside the scope that the implementer asks to change.
    pub requests: Vec<ExtraFile>,
    /// The tests that ran before the change, and are gone or skipped.
    pub lost: Vec<String>,
    /// The tests that pass only as the change has them.
    pub changed: Vec<String>,
    pub disputed: Vec<DisputedCheck>,
    pub earlier: Option<EarlierReview>,
    /// The id and title of each task that is still to be done.
    pub tasks_to_come: Vec<String>,
}

/// A check that fails alike with the change and without it, and that the implementer calls wrong.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DisputedCheck {
    pub command: String,
    pub with_change: String,
    pub without_change: String,
}

/// The findings of the previous review of the same task, and what has changed since.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EarlierReview {
    pub findings: Vec<String>,
    pub diff_since: String,
}

pub fn implementer(task: &Assignment, revision: Option<&Revision>) -> String {
    work_brief(include_str!("templates/implementer.md"), task, revision)
}

/// The brief for a task that a person does, alone or with the agent that they are chatting with.
pub fn by_hand(task: &Assignment, revision: Option<&Revision>) -> String {
    work_brief(include_str!("templates/by-hand.md"), task, revision)
}

pub fn reviewer(role: Role, task: &Assignment, evidence: &ReviewEvidence) -> String {
    let requests = evidence
        .requests
        .iter()
        .map(|file| match file.reason.as_str() {
            "" => format!("{} (it gave no reason)", code(&file.pattern)),
            reason => format!("{}: {reason}", code(&file.pattern)),
        });
    let earlier = evidence.earlier.as_ref();
    with_task(
        review_template(include_str!("templates/reviewer.md"), role),
        task,
    )
    .flag("spec", role == Role::SpecReviewer)
    .set("scope", code_bullets(&task.scope))
    .fenced("diff", "diff", &evidence.diff)
    .set("results", bullets(&evidence.checks))
    .fenced(
        "claims",
        "text",
        &evidence.claims.as_ref().map(claims).unwrap_or_default(),
    )
    .set("lost", bullets(&evidence.lost))
    .set("changed", bullets(&evidence.changed))
    .flag(
        "tests_differ",
        !evidence.lost.is_empty() || !evidence.changed.is_empty(),
    )
    .set(
        "disputed",
        evidence
            .disputed
            .iter()
            .map(disputed_check)
            .collect::<Vec<_>>()
            .join("\n\n"),
    )
    .set("requests", bullets(requests))
    .set("to_come", bullets(&evidence.tasks_to_come))
    .flag("again", earlier.is_some())
    .set(
        "findings",
        bullets(earlier.iter().flat_map(|earlier| &earlier.findings)),
    )
    .fenced(
        "diff_since",
        "diff",
        earlier.map_or("", |earlier| &earlier.diff_since),
    )
    .render()
}

/// What a reviewer of this role looks for.
pub fn checklist(role: Role) -> &'static str {
    match role {
        Role::SpecReviewer => include_str!("templates/checklist-spec.md"),
        Role::FinalReviewer => include_str!("templates/checklist-final.md"),
        _ => include_str!("templates/checklist-quality.md"),
    }
}

pub fn final_review(plan_text: &str, diff: &str, known: &[String]) -> String {
    review_template(
        include_str!("templates/final-reviewer.md"),
        Role::FinalReviewer,
    )
    .set("known", known_failures(known))
    .fenced("plan", "markdown", plan_text)
    .fenced("diff", "diff", diff)
    .render()
}

/// `task` is the task whose implementer asked the question. It is `None` if the question belongs to
/// no task.
pub fn explorer(task: Option<&Assignment>, question: &str) -> String {
    let template = Template::new(include_str!("templates/explorer.md")).set("question", question);
    match task {
        Some(task) => with_task(template, task),
        None => template.set("task", ""),
    }
    .render()
}

/// Asks how the repository is installed and tested. `tests` are files that no check runs,
/// `commands` are those in use, and `earlier` says what came of earlier proposals.
pub fn proposer(
    system: &str,
    tests: &[String],
    commands: &[String],
    failures: &[String],
    earlier: &[String],
) -> String {
    let block = |lines: &[String]| {
        if lines.is_empty() {
            String::new()
        } else {
            template::fenced("text", &lines.join("\n"))
        }
    };
    Template::new(include_str!("templates/proposer.md"))
        .set("system", system)
        .set("tests", block(tests))
        .set("commands", block(commands))
        .set("failures", block(failures))
        .set("earlier", block(earlier))
        .render()
}

/// Asks an explorer what should be added to `CONTEXT.md` after a task has landed. `context` is the
/// text of that file.
pub fn context_update(task: &Assignment, diff: &str, context: &str) -> String {
    Template::new(include_str!("templates/sweep.md"))
        .fenced("text", "markdown", &task.text)
        .fenced("diff", "diff", diff)
        .fenced("context", "markdown", context)
        .render()
}

pub fn simplifier(task: &Assignment, diff: &str, standards: &[Document]) -> String {
    with_limits(Template::new(include_str!("templates/simplifier.md")), task)
        .fenced("text", "markdown", &task.text)
        .fenced("diff", "diff", diff)
        .set("known", known_failures(&task.known_failures))
        .set("standards", documents(standards))
        .render()
}

/// What a planner is asked for.
#[derive(Default)]
pub struct Planning<'a> {
    /// What is to be built, or what is to change in the `earlier` plan.
    pub goal: &'a str,
    pub earlier: Option<&'a str>,
    pub findings: &'a [Document],
    /// The project's checks.
    pub checks: &'a [String],
}

/// `rejected` holds the planner's previous plan, and the errors that the plan reader found in it.
pub fn planner(planning: &Planning, rejected: Option<(&str, &str)>) -> String {
    let (plan, errors) = rejected.unwrap_or_default();
    Template::new(include_str!("templates/planner.md"))
        .fenced("goal", "markdown", planning.goal)
        .fenced("earlier", "markdown", planning.earlier.unwrap_or_default())
        .set("findings", documents(planning.findings))
        .set("checks", code_bullets(planning.checks))
        .fenced("rejected", "markdown", plan)
        .fenced("errors", "text", errors)
        .render()
}

/// `landed` are the lines of the tasks that have landed, and `faults` are those of the last outline.
pub fn outliner(plan: &str, note: Option<&str>, landed: &[Lines], faults: &[String]) -> String {
    let numbered = plan
        .lines()
        .zip(1..)
        .map(|(line, number)| format!("{number}| {line}"));
    Template::new(include_str!("templates/outliner.md"))
        .fenced("plan", "text", &numbered.joined("\n"))
        .fenced("note", "text", note.unwrap_or_default())
        .set("landed", landed.iter().map(Lines::to_string).joined(", "))
        .fenced("faults", "text", &faults.join("\n"))
        .render()
}

/// Applies `change` to every part of `brief` except its diffs, which have to stay true to the
/// files.
pub fn map_outside_diffs(brief: &str, change: impl Fn(&str) -> String) -> String {
    let mut changed = String::new();
    let mut part = String::new();
    // The line that will close the open fence. Text inside a fence has only shorter runs of
    // backticks.
    let mut closing = None;
    let mut is_diff = false;
    for line in brief.split_inclusive('\n') {
        match closing {
            Some(fence) if line.trim_end() == fence => {
                closing = None;
                is_diff = false;
            }
            None if line.starts_with("```") => {
                let language = line.trim_start_matches('`');
                closing = Some(&line[..line.len() - language.len()]);
                is_diff = language.trim_end() == "diff";
            }
            _ => {}
        }
        if !is_diff {
            part += line;
            continue;
        }
        if !part.is_empty() {
            changed += &change(&std::mem::take(&mut part));
        }
        changed += line;
    }
    changed + &change(&part)
}

/// Appends a section which tells the agent that paths into the user's checkout were rewritten to
/// point into its worktree.
pub fn with_redirection(brief: &str, checkout: &str, worktree: &str) -> String {
    let section = Template::new(include_str!("templates/redirection.md"));
    format!(
        "{}\n\n{}",
        brief.trim_end(),
        section
            .set("checkout", code(checkout))
            .set("worktree", code(worktree))
            .render()
    )
}

fn review_template(text: &'static str, role: Role) -> Template {
    let verdict = Template::new(include_str!("templates/verdict.md"))
        .flag("of_task", role != Role::FinalReviewer);
    Template::new(text)
        .set("checklist", checklist(role).trim_end())
        .set("verdict", verdict.render().trim_end())
}

fn with_task(template: Template, task: &Assignment) -> Template {
    let phase = task
        .phase
        .as_ref()
        .filter(|phase| !phase.introduction.trim().is_empty());
    let text = Template::new(include_str!("templates/task.md"))
        .fenced("preamble", "markdown", &task.preamble)
        .set("phase_title", phase.map_or("", |phase| &phase.title))
        .fenced(
            "phase",
            "markdown",
            phase.map_or("", |phase| &phase.introduction),
        )
        .set("documents", documents(&task.documents))
        .set("related", documents(&task.related))
        .fenced("text", "markdown", &task.text)
        .set("known", known_failures(&task.known_failures))
        .set("decisions", bullets(&task.decisions))
        .fenced("handovers", "text", &bullets(&task.handovers))
        .set("answers", bullets(&task.answers));
    template
        .set("id", task.id.as_str())
        .set("title", &task.title)
        .set("task", text.render().trim_end())
}

fn with_limits(template: Template, task: &Assignment) -> Template {
    let commands = task
        .commands
        .iter()
        .filter(|command| !task.checks.contains(command));
    let withheld = task
        .withheld
        .iter()
        .map(|step| format!("{} ({})", code(&step.command), step.reason.label()));
    let limits = Template::new(include_str!("templates/limits.md"))
        .set("scope", code_bullets(&task.scope))
        .set("checks", code_bullets(&task.checks))
        .set("commands", code_bullets(commands))
        .set("withheld", bullets(withheld));
    template
        .set("id", task.id.as_str())
        .set("limits", limits.render().trim_end())
}

fn work_brief(text: &'static str, task: &Assignment, revision: Option<&Revision>) -> String {
    let revision = revision.map(|revision| {
        let patch = if let EarlierWork::Patch(patch) = &revision.earlier_work {
            patch
        } else {
            ""
        };
        Template::new(include_str!("templates/revision.md"))
            .set("findings", bullets(&revision.findings))
            .flag(
                "in_worktree",
                revision.earlier_work == EarlierWork::InWorktree,
            )
            .flag("unfinished", revision.is_unfinished)
            .flag("new_note", revision.has_new_note)
            .fenced(
                "report",
                "text",
                &revision
                    .last_report
                    .as_ref()
                    .map(claims)
                    .unwrap_or_default(),
            )
            .flag("from_scratch", revision.earlier_work == EarlierWork::None)
            .fenced("patch", "diff", patch)
            .fenced(
                "restored",
                "diff",
                revision.restored_patch.as_deref().unwrap_or_default(),
            )
            .render()
    });
    with_limits(with_task(Template::new(text), task), task)
        .flag("scoped", !task.scope.is_empty())
        .set("revision", revision.unwrap_or_default().trim_end())
        .render()
}

fn known_failures(items: &[String]) -> String {
    let section =
        Template::new(include_str!("templates/known-failures.md")).set("tests", bullets(items));
    section.render().trim_end().to_owned()
}

fn disputed_check(check: &DisputedCheck) -> String {
    let section = Template::new(include_str!("templates/disputed-check.md"))
        .set("command", code(&check.command))
        .fenced("with", "text", &check.with_change)
        .fenced("without", "text", &check.without_change);
    section.render().trim_end().to_owned()
}

fn code_bullets<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    bullets(items.into_iter().map(|item| code(item)))
}

fn documents(documents: &[Document]) -> String {
    documents
        .iter()
        .filter(|document| !document.text.trim().is_empty())
        .map(|document| format!("### {}\n\n{}", document.name, fenced("", &document.text)))
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn claims(report: &Report) -> String {
    let mut lines = Vec::new();
    if !report.notes.is_empty() {
        lines.push(report.notes.clone());
    }
    for concern in &report.concerns {
        lines.push(format!("Concern: {concern}"));
    }
    for note in &report.for_later {
        lines.push(format!("For later tasks: {note}"));
    }
    if let Some(check) = &report.wrong_check {
        lines.push(format!("A check is wrong: {check}"));
    }
    if !report.files.is_empty() {
        lines.push(format!("Files changed: {}", report.files.join(", ")));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests;
