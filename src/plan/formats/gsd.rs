//! Reads a GSD plan, whose tasks are `<task>` elements.
//!
//! Such a plan is Markdown with tags in it, and not well-formed XML: code in it has bare `<` and `&`.
//! So an element is simply the text between a tag at the start of a line and its closing tag.

use std::ops::Range;

use super::remainder::{self, Claims, OtherSections};
use super::{Draft, MAX_TASKS};
use crate::id::TaskId;
use crate::plan::blocks::{self, Block};
use crate::plan::layout::RepoLayout;
use crate::plan::markdown::heading::{self, TaskHeading};
use crate::plan::wording::{Strings, first_line, trimmed_lines};
use crate::plan::{Destination, Format, Plan, Source, Task, commands, extract};
use crate::text::one_line;

/// The elements of a task that its brief has, each with the label that it gets there.
const LABELS: [(&str, &str); 4] = [
    ("read_first", "Read first"),
    ("behavior", "Behaviour"),
    ("action", "What to do"),
    ("verify", "Verification"),
];

struct Element<'a> {
    /// The bytes of the element, with its tags.
    span: Range<usize>,
    attributes: &'a str,
    inner: &'a str,
}

/// The plan, or `None` if the text has no `<task>` outside its fences.
pub fn read(source: &Source) -> Option<Draft> {
    let text = source.text.contains("</task>").then_some(&source.text)?;
    let blocks = blocks::parse(text);
    let is_example = |element: &Element| {
        let before = &blocks[..blocks.partition_point(|it| it.span.start <= element.span.start)];
        before.last().is_some_and(Block::is_fence)
    };
    let tasks: Vec<_> = elements(text, "task")
        .filter(|it| !is_example(it))
        .take(MAX_TASKS + 1)
        .collect();
    // A Markdown plan may speak of such tags.
    let opening = &text[..tasks
        .iter()
        .find(|it| inner(it.inner, "action").is_some())?
        .span
        .start];
    let layout = extract::layout::infer(&blocks, &source.checkout);
    let title = inner(opening, "objective").map_or("", |it| first_line(it.trim()));
    let mut draft = Draft {
        plan: Plan {
            format: Format::Gsd,
            title: heading::title_of_item(title),
            ..Plan::default()
        },
        spans: Vec::new(),
        is_free_form: true,
    };
    let mut claims = Claims::default();
    let last_end = tasks.last()?.span.end;
    for element in tasks
        .iter()
        .chain(&Vec::from_iter(elements(text, "checkpoint")))
    {
        if element.attributes.contains("checkpoint") || element.attributes.contains("human") {
            let steps = ["how-to-verify", "decision", "action", "name"]
                .iter()
                .find_map(|name| inner(element.inner, name));
            let steps = dedented(steps.unwrap_or(element.inner));
            draft
                .plan
                .manual_steps
                .extend(remainder::steps_of(&blocks::parse(&steps)));
            claims.add(element.span.clone(), Destination::User);
        } else if text[element.span.clone()].starts_with("<task") {
            let task = task(element, draft.plan.tasks.len() + 1, &layout);
            claims.add(element.span.clone(), Destination::Task(task.id.clone()));
            draft.spans.push(element.span.clone());
            draft.plan.tasks.push(task);
        }
    }
    // These tell GSD's own agent to execute the whole plan, and to write a summary of it.
    let is_outside_tasks =
        |it: &Element| it.span.end <= tasks[0].span.start || it.span.start >= last_end;
    for element in ["execution_context", "output"]
        .iter()
        .flat_map(|name| elements(text, name))
        .filter(is_outside_tasks)
    {
        claims.add(element.span, Destination::Nobody);
    }
    if let Some(last) = draft.plan.tasks.last_mut()
        && let Some(element) = elements(text, "verification").find(is_outside_tasks)
        && let verification =
            extract::task::verification(last, &with_commands_quoted(element.inner), &layout)
        && extract::task::add_checks(last, &verification)
    {
        claims.add(element.span, Destination::Checks(Some(last.id.clone())));
    }
    claims.distribute(source, &mut draft.plan, &layout, OtherSections::Context);
    Some(draft)
}

/// Writes the element out as Markdown, and reads that as a task.
fn task(element: &Element, position: usize, layout: &RepoLayout) -> Task {
    let name = one_line(inner(element.inner, "name").unwrap_or_default());
    let TaskHeading { id, title, .. } =
        heading::read(&name).unwrap_or_else(|| match name.is_empty() {
            true => TaskHeading::unnumbered(&format!("Task {position}"), position.to_string()),
            false => TaskHeading::unnumbered(&name, position.to_string()),
        });
    let mut text = format!("### Task {id}: {title}\n");
    if let Some(files) = inner(element.inner, "files") {
        let files = trimmed_lines(files).map(|line| format!("- {}", line.trim_start_matches("- ")));
        text += &format!("\n**Files:**\n{}\n", files.joined("\n"));
    }
    let mut rest = element.inner;
    let mut untagged = String::new();
    while let Some((name, child)) = first_child(rest) {
        untagged += &rest[..child.span.start];
        rest = &rest[child.span.end..];
        let label = LABELS
            .iter()
            .find(|(known, _)| *known == name)
            .map_or(name, |(_, label)| label);
        let body = match name {
            "name" | "files" => continue,
            "verify" => with_commands_quoted(child.inner),
            _ => dedented(child.inner),
        };
        text += &format!("\n#### {}\n\n{body}\n", label.replace('_', " "));
    }
    untagged += rest;
    if !untagged.trim().is_empty() {
        text += &format!("\n#### Also\n\n{}\n", trimmed_lines(&untagged).joined("\n"));
    }
    extract::task::read(
        TaskId::from(id),
        &title,
        &text,
        &blocks::parse(&text),
        layout,
    )
}

/// The text of a `<verify>` as Markdown, in which each line that is a bare command is a code span.
fn with_commands_quoted(verify: &str) -> String {
    let verify = verify
        .replace("<automated>", "\n")
        .replace("</automated>", "\n")
        .replace("<manual>", "\nManual: ")
        .replace("</manual>", "\n");
    let verify = verify
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&");
    if verify.contains("```") {
        return dedented(&verify);
    }
    let quoted = |line: &str| {
        let outcomes = [" passes", " succeeds", " exits 0"];
        let command = outcomes
            .iter()
            .find_map(|it| line.strip_suffix(it))
            .unwrap_or(line);
        match !line.contains('`') && commands::is_bare_command(command) {
            true => format!("Run: `{command}`"),
            false => line.to_owned(),
        }
    };
    trimmed_lines(&verify).map(quoted).joined("\n\n")
}

/// The text without the indentation that all its lines after the first share.
fn dedented(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let margin = text
        .lines()
        .skip(1)
        .filter(|line| !line.trim().is_empty())
        .map(indent)
        .min();
    let lines = text
        .lines()
        .map(|line| &line[indent(line).min(margin.unwrap_or(usize::MAX))..]);
    lines.joined("\n").trim().to_owned()
}

fn inner<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let open = format!("<{name}>");
    let rest = &text[text.find(&open)? + open.len()..];
    Some(&rest[..rest.find(&format!("</{name}>"))?])
}

/// The first element in `text`, with its name.
fn first_child(text: &str) -> Option<(&str, Element<'_>)> {
    // Each tag that is not closed costs a search of the whole text.
    const MAX_UNCLOSED: usize = 100;
    text.match_indices('<')
        .take(MAX_UNCLOSED)
        .find_map(|(start, _)| {
            let name = text[start + 1..]
                .split(|c: char| !c.is_ascii_lowercase() && !"_-".contains(c))
                .next()?;
            Some((
                name,
                element_at(text, start, name).filter(|_| !name.is_empty())?,
            ))
        })
}

/// The elements called `name` whose opening tag starts a line.
fn elements<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = Element<'a>> {
    let mut done = 0;
    text.lines().filter_map(move |line| {
        let start = blocks::offset(text, line.trim_start());
        let element = (start >= done).then(|| element_at(text, start, name))??;
        done = element.span.end;
        Some(element)
    })
}

fn element_at<'a>(text: &'a str, start: usize, name: &str) -> Option<Element<'a>> {
    let rest = text[start..]
        .strip_prefix('<')?
        .strip_prefix(name)
        .filter(|it| it.starts_with(['>', ' ']))?;
    let (attributes, rest) = rest.split_once('>')?;
    let close = format!("</{name}>");
    let inner = &rest[..rest.find(&close)?];
    Some(Element {
        span: start..blocks::span(text, inner).end + close.len(),
        attributes,
        inner,
    })
}
