//! What each role is told. The words are in `briefs/*.md`; this file only fills them in.

mod template;

pub use template::code;
use template::{Template, bullets, fenced};

use super::{ExtraFile, Report, Role};
use crate::id::TaskId;
use crate::plan::{Phase, Withheld};

/// A task, with all that an agent may know about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assignment {
    pub id: TaskId,
    pub title: String,
    pub text: String,
    pub preamble: String,
    pub phase: Option<Phase>,
    /// Empty when the task owns everything.
    pub scope: Vec<String>,
    pub checks: Vec<String>,
    /// What its agent may run beside the checks.
    pub commands: Vec<String>,
    pub withheld: Vec<Withheld>,
    pub documents: Vec<Document>,
    /// The tasks that it names.
    pub related: Vec<Document>,
    pub answers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub name: String,
    pub text: String,
}

/// Why a task is sent again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Revision {
    pub findings: Vec<String>,
    pub earlier_work: EarlierWork,
    /// The changes outside the scope that were undone.
    pub restored_patch: Option<String>,
}

/// Where the previous attempt's work is.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum EarlierWork {
    #[default]
    None,
    InWorktree,
    /// It no longer applies to the base.
    Patch(String),
}

/// What a reviewer judges.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    pub diff: String,
    /// A result each.
    pub checks: Vec<String>,
    pub claims: Option<Report>,
    pub requests: Vec<ExtraFile>,
    pub earlier: Option<Earlier>,
}

/// The review before this one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Earlier {
    pub findings: Vec<String>,
    pub diff_since: String,
}

pub fn implementer(task: &Assignment, revision: Option<&Revision>) -> String {
    with_work(Template::new(include_str!("briefs/implementer.md")), task, revision).render()
}

/// For a person, or the agent that they are chatting with.
pub fn by_hand(task: &Assignment, revision: Option<&Revision>) -> String {
    with_work(Template::new(include_str!("briefs/by-hand.md")), task, revision).render()
}

pub fn reviewer(role: Role, task: &Assignment, evidence: &Evidence) -> String {
    let is_spec = role == Role::SpecReviewer;
    let requests = evidence.requests.iter().map(|file| match file.reason.as_str() {
        "" => format!("{} (it gave no reason)", code(&file.pattern)),
        reason => format!("{}: {reason}", code(&file.pattern)),
    });
    let earlier = evidence.earlier.as_ref();
    with_task(review(include_str!("briefs/reviewer.md"), role), task)
        .flag("spec", is_spec)
        .set("scope", bullets(task.scope.iter().map(|path| code(path))))
        .set("diff", fenced("diff", &evidence.diff))
        .set("results", bullets(&evidence.checks))
        .set("claims", fenced("text", &evidence.claims.as_ref().map(claims).unwrap_or_default()))
        .set("requests", bullets(requests))
        .flag("again", earlier.is_some())
        .set("findings", bullets(earlier.iter().flat_map(|earlier| &earlier.findings)))
        .set("diff_since", fenced("diff", earlier.map_or("", |earlier| &earlier.diff_since)))
        .render()
}

/// What a reviewer of this role looks for.
pub fn checklist(role: Role) -> &'static str {
    match role {
        Role::SpecReviewer => include_str!("briefs/checklist-spec.md"),
        Role::FinalReviewer => include_str!("briefs/checklist-final.md"),
        _ => include_str!("briefs/checklist-quality.md"),
    }
}

pub fn final_review(plan_text: &str, diff: &str) -> String {
    review(include_str!("briefs/final-reviewer.md"), Role::FinalReviewer)
        .set("plan", fenced("markdown", plan_text))
        .set("diff", fenced("diff", diff))
        .render()
}

/// With a task, the question is its implementer's; without, the user's.
pub fn explorer(task: Option<&Assignment>, question: &str) -> String {
    let template = Template::new(include_str!("briefs/explorer.md")).set("question", question);
    match task {
        Some(task) => with_task(template, task),
        None => template.set("task", ""),
    }
    .render()
}

/// Asks what `CONTEXT.md`, whose text is `context`, should gain from a task that has landed.
pub fn sweep(task: &Assignment, diff: &str, context: &str) -> String {
    Template::new(include_str!("briefs/sweep.md"))
        .set("text", fenced("markdown", &task.text))
        .set("diff", fenced("diff", diff))
        .set("context", fenced("markdown", context))
        .render()
}

pub fn simplifier(task: &Assignment, diff: &str, standards: &[Document]) -> String {
    with_limits(Template::new(include_str!("briefs/simplifier.md")), task)
        .set("text", fenced("markdown", &task.text))
        .set("diff", fenced("diff", diff))
        .set("standards", documents(standards))
        .render()
}

/// `rejected` is the planner's last plan, and the errors that our reader found in it.
pub fn planner(goal: &str, findings: &[Document], rejected: Option<(&str, &str)>) -> String {
    let (plan, errors) = rejected.unwrap_or_default();
    Template::new(include_str!("briefs/planner.md"))
        .set("goal", fenced("markdown", goal))
        .set("findings", documents(findings))
        .set("rejected", fenced("markdown", plan))
        .set("errors", fenced("text", errors))
        .render()
}

/// `brief` with `change` applied to all but its diffs, which have to stay true to the files.
pub fn map_outside_diffs(brief: &str, change: impl Fn(&str) -> String) -> String {
    let mut changed = String::new();
    let mut part = String::new();
    // The line that closes the open fence. Text inside a fence has only shorter runs of backticks.
    let mut closing = None;
    let mut is_diff = false;
    for line in brief.split_inclusive('\n') {
        match closing {
            Some(fence) if line.trim_end() == fence => (closing, is_diff) = (None, false),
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

/// `brief` with a section that says that its paths were rewritten.
pub fn with_redirection(brief: &str, checkout: &str, worktree: &str) -> String {
    let section = Template::new(include_str!("briefs/redirection.md"));
    format!(
        "{}\n\n{}",
        brief.trim_end(),
        section.set("checkout", code(checkout)).set("worktree", code(worktree)).render()
    )
}

/// The part of a document under the heading that `anchor` names, with the heading.
pub fn section<'a>(markdown: &'a str, anchor: &str) -> Option<&'a str> {
    let slug = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let wanted = slug(anchor);
    let headings = headings(markdown);
    let titled = |is_match: &dyn Fn(&str) -> bool| headings.iter().position(|heading| is_match(&slug(heading.title)));
    let index = titled(&|title| title == wanted)
        .or_else(|| titled(&|title| title.trim_start_matches(char::is_numeric) == wanted))?;
    let next = headings[index + 1..].iter().find(|heading| heading.level <= headings[index].level);
    Some(markdown[headings[index].start..next.map_or(markdown.len(), |next| next.start)].trim_end())
}

struct Heading<'a> {
    start: usize,
    level: usize,
    title: &'a str,
}

fn headings(markdown: &str) -> Vec<Heading<'_>> {
    let mut headings = Vec::new();
    let mut start = 0;
    let mut fence = None;
    for line in markdown.split_inclusive('\n') {
        let text = line.trim_start_matches('\u{feff}').trim();
        let rest = text.chars().next().map_or("", |first| text.trim_start_matches(first));
        let run = &text[..text.len() - rest.len()];
        match fence {
            Some(open) if run.starts_with(open) && rest.is_empty() => fence = None,
            None if run.starts_with("```") || run.starts_with("~~~") => fence = Some(run),
            None if run.starts_with('#') && rest.starts_with([' ', '\t']) => {
                headings.push(Heading { start, level: run.len(), title: rest });
            }
            _ => {}
        }
        start += line.len();
    }
    headings
}

fn review(text: &'static str, role: Role) -> Template {
    Template::new(text)
        .set("checklist", checklist(role).trim_end())
        .set("verdict", include_str!("briefs/verdict.md").trim_end())
}

fn with_task(template: Template, task: &Assignment) -> Template {
    let phase = task.phase.as_ref().filter(|phase| !phase.introduction.trim().is_empty());
    let text = Template::new(include_str!("briefs/task.md"))
        .set("preamble", fenced("markdown", &task.preamble))
        .set("phase_title", phase.map_or("", |phase| &phase.title))
        .set("phase", fenced("markdown", phase.map_or("", |phase| &phase.introduction)))
        .set("documents", documents(&task.documents))
        .set("related", documents(&task.related))
        .set("text", fenced("markdown", &task.text))
        .set("answers", bullets(&task.answers));
    template.set("id", task.id.as_str()).set("title", &task.title).set("task", text.render().trim_end())
}

fn with_limits(template: Template, task: &Assignment) -> Template {
    let commands = task.commands.iter().filter(|command| !task.checks.contains(command));
    let withheld = task.withheld.iter().map(|step| format!("{} ({})", code(&step.command), step.reason.label()));
    let limits = Template::new(include_str!("briefs/limits.md"))
        .set("scope", bullets(task.scope.iter().map(|path| code(path))))
        .set("checks", bullets(task.checks.iter().map(|check| code(check))))
        .set("commands", bullets(commands.map(|command| code(command))))
        .set("withheld", bullets(withheld));
    template.set("id", task.id.as_str()).set("limits", limits.render().trim_end())
}

fn with_work(template: Template, task: &Assignment, revision: Option<&Revision>) -> Template {
    let revision = revision.map(|revision| {
        let patch = if let EarlierWork::Patch(patch) = &revision.earlier_work { patch } else { "" };
        Template::new(include_str!("briefs/revision.md"))
            .set("findings", bullets(&revision.findings))
            .flag("in_worktree", revision.earlier_work == EarlierWork::InWorktree)
            .flag("from_scratch", revision.earlier_work == EarlierWork::None)
            .set("patch", fenced("diff", patch))
            .set("restored", fenced("diff", revision.restored_patch.as_deref().unwrap_or_default()))
            .render()
    });
    with_limits(with_task(template, task), task)
        .flag("scoped", !task.scope.is_empty())
        .set("revision", revision.unwrap_or_default().trim_end())
}

fn documents(documents: &[Document]) -> String {
    let written = documents.iter().filter(|document| !document.text.trim().is_empty());
    let sections = written.map(|document| format!("### {}\n\n{}", document.name, fenced("", &document.text)));
    sections.collect::<Vec<_>>().join("\n\n")
}

fn claims(report: &Report) -> String {
    let concerns = report.concerns.iter().map(|concern| format!("Concern: {concern}"));
    let check = report.wrong_check.iter().map(|check| format!("A check is wrong: {check}"));
    let files = (!report.files.is_empty()).then(|| format!("Files changed: {}", report.files.join(", ")));
    let notes = (!report.notes.is_empty()).then(|| report.notes.clone());
    notes.into_iter().chain(concerns).chain(check).chain(files).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests;
