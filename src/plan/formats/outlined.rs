//! Reads a document of any form by a model's outline, which `outlining` has checked.

use super::Draft;
use super::remainder::{self, Claims, OtherSections};
use crate::distinct::distinct;
use crate::id::Digest;
use crate::plan::blocks::{self, Block, BlockType};
use crate::plan::extract::{self, preamble};
use crate::plan::layout::RepoLayout;
use crate::plan::markdown::{hash, heading, numbering, status};
use crate::plan::wording::Strings;
use crate::plan::{Destination, Format, Mark, Outline, OutlinedTask, Plan, Source, Task, path};
use crate::text::one_line;

pub fn read(source: &Source, outline: &Outline) -> Draft {
    let blocks = blocks::parse(&source.text);
    let layout = extract::layout::infer(&blocks, &source.checkout);
    let text_of = |lines| &source.text[source.span_of(lines)];
    let shared = outline
        .shared
        .iter()
        .map(|&lines| text_of(lines))
        .joined("\n\n");
    let title = blocks.iter().find(|block| block.heading_level() == Some(1));
    let mut draft = Draft {
        plan: Plan {
            format: Format::Outline,
            title: one_line(title.map_or("", |title| title.content)),
            notices: Vec::from_iter(
                Some(one_line(&outline.why))
                    .filter(|why| !why.is_empty())
                    .map(|why| format!("The model says of its outline: {why}")),
            ),
            ..preamble::read(&shared, &blocks::parse(&shared), &layout)
        },
        spans: Vec::new(),
        is_free_form: true,
    };
    let mut claims = Claims::default();
    for &lines in &outline.shared {
        claims.add(source.span_of(lines), Destination::EveryBrief);
    }
    for &lines in &outline.manual {
        draft
            .plan
            .manual_steps
            .extend(remainder::steps_of(&blocks::parse(text_of(lines))));
        claims.add(source.span_of(lines), Destination::User);
    }
    for outlined in &outline.tasks {
        let span = source.span_of(outlined.lines);
        let waited_for = outline
            .tasks
            .iter()
            .filter(|it| outlined.after.contains(&it.lines.first));
        draft.plan.tasks.push(Task {
            depends_on: waited_for.map(|it| it.id.clone()).collect(),
            ..task(&source.text[span.clone()], outlined, &layout)
        });
        claims.add(span.clone(), Destination::Task(outlined.id.clone()));
        draft.spans.push(span);
    }
    claims.distribute(source, &mut draft.plan, &layout, OtherSections::Dropped);
    draft
}

fn task(text: &str, outlined: &OutlinedTask, layout: &RepoLayout) -> Task {
    let blocks = blocks::parse(text);
    let title = heading::shortened(&one_line(&outlined.title));
    let mut task = extract::task::read(outlined.id.clone(), &title, text, &blocks, layout);
    task.hash = outlined.landed_as.clone().unwrap_or_else(|| hash_of(text));
    let files = outlined
        .files
        .iter()
        .flat_map(|file| path::expand_braces(&path::normalise(file)));
    let files = files.map(|file| path::with_wildcards(&layout.make_relative(&file)));
    task.files = distinct(std::mem::take(&mut task.files).into_iter().chain(files));
    for command in &outlined.checks {
        let sorted =
            extract::task::verification(&task, &format!("````sh\n{command}\n````"), layout);
        extract::task::add_checks(&mut task, &sorted);
        task.commands.extend(sorted.commands);
        task.withheld.extend(sorted.withheld);
    }
    task.commands = distinct(task.commands);
    task.withheld = distinct(task.withheld);
    task.mark = own_mark(text, &blocks).unwrap_or(if outlined.done {
        Mark::Done
    } else {
        Mark::Pending
    });
    task
}

/// What the task's text says of its progress. That may have changed since it was outlined.
fn own_mark(text: &str, blocks: &[Block]) -> Option<Mark> {
    let first = blocks.first()?;
    let mut boxes = blocks
        .iter()
        .filter(|block| block.kind == BlockType::Checkbox && block.indent <= first.indent);
    match first.kind {
        BlockType::Checkbox if boxes.all(|it| it.is_ticked(text)) => Some(Mark::Done),
        BlockType::Checkbox => Some(Mark::Pending),
        _ => status::field(text, blocks)
            .and_then(status::mark_of)
            .or(heading::take_marks(first.content).1.status)
            .or(status::is_ticked_off(text, blocks).then_some(Mark::Done)),
    }
}

/// The hash of a task's text. A model's title has no part in it, so another outline with the same
/// lines gives the same task.
pub fn hash_of(text: &str) -> Digest {
    let blocks = blocks::parse(text);
    let line = blocks.first().map_or("", |first| first.content);
    let title = numbering::read(line).map_or_else(|| line.to_owned(), |it| it.title);
    hash::of_task(&title, text, &blocks)
}
