//! Reads a Markdown plan whose tasks have headings.

mod outline;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use self::outline::{Outline, Section};
use super::blocks::{self, Block, Shape};
use super::heading::{self, Heading};
use super::layout::{self, Layout};
use super::validate::MAX_TASKS;
use super::wording::{Wording, distinct, one_line};
use super::{Draft, Phase, Plan, Source, body, files};
use crate::id::TaskId;

/// The plan, if it has headings such as `Task 3: Title`.
pub fn read(source: &Source) -> Option<Draft> {
    let blocks = blocks::parse(&source.text);
    Outline::of(&blocks, heading::read).map(|outline| draft(source, &blocks, outline))
}

/// The plan, if its tasks are only numbered: headings that have a Files block, or a list under `## Tasks`.
pub fn read_numbered(source: &Source) -> Option<Draft> {
    let blocks = blocks::parse(&source.text);
    let fits = |outline: &Outline| {
        let with_files = outline.tasks.iter().filter(|task| blocks[task.blocks.clone()].iter().any(files::is_label));
        with_files.count() * 2 > outline.tasks.len()
    };
    let by_headings =
        (2..=4).rev().filter_map(|level| Outline::at_level(&blocks, level, heading::read_numbered)).find(fits);
    let outline = by_headings.or_else(|| Outline::of_list(&source.text, &blocks))?;
    Some(draft(source, &blocks, outline))
}

fn draft(source: &Source, blocks: &[Block], outline: Outline) -> Draft {
    let text = &source.text;
    let opening = &blocks[outline.preamble.clone()];
    let mut layout = Layout::in_checkout(blocks, &source.checkout);
    layout.stated_directories = stated_directories(opening);
    let phases: Vec<Phase> = outline.phases.iter().map(|range| phase(text, &blocks[range.clone()])).collect();
    let restarts = numbering_restarts(&outline, &phases);
    let mut draft = Draft {
        plan: Plan {
            title: opening
                .iter()
                .find(|block| block.shape == Shape::Heading { level: 1 })
                .map_or_else(String::new, |title| one_line(title.content)),
            preamble: preamble(text, opening),
            references: body::references(&body::mentions(opening, &layout)),
            manual: distinct(outline.others.iter().flat_map(|range| manual_steps(&blocks[range.clone()]))),
            ..Plan::default()
        },
        spans: Vec::new(),
    };
    for Section { heading: Heading { id, title, marks, .. }, blocks: range, phase } in
        outline.tasks.into_iter().take(MAX_TASKS + 1)
    {
        let qualified = |id: &str| match phase.filter(|_| restarts) {
            Some(phase) => TaskId::from(format!("{}.{id}", phase + 1)),
            None => TaskId::from(id),
        };
        let own = &blocks[range];
        let mut task = body::read_blocks(qualified(&id), &title, text, own, &layout);
        task.depends_on = task
            .depends_on
            .iter()
            .map(|id| if id.as_str().contains('.') { id.clone() } else { qualified(id.as_str()) })
            .collect();
        task.phase = phase.map(|at| phases[at].clone());
        task.group = marks.group.or(task.group);
        task.mark = marks.progress.filter(|_| super::fields::mark(own).is_none()).unwrap_or(task.mark);
        draft.plan.tasks.push(task);
        draft.spans.push(own[0].span.clone());
    }
    draft
}

fn phase(text: &str, blocks: &[Block]) -> Phase {
    Phase { title: one_line(blocks[0].content), introduction: body::text_of(text, &blocks[1..]).to_owned() }
}

/// Whether each phase counts its tasks from the start, so that an id needs its phase's number to be unique.
fn numbering_restarts(outline: &Outline, phases: &[Phase]) -> bool {
    let ids: HashSet<_> = outline.tasks.iter().map(|task| &task.heading.id).collect();
    let placed: HashSet<_> = outline.tasks.iter().map(|task| (task.phase, &task.heading.id)).collect();
    ids.len() < placed.len() && phases.iter().all(|phase| outline::is_phase_title(&phase.title))
}

/// The opening, less any banner that tells an agent to carry out the whole plan.
pub(super) fn preamble(text: &str, opening: &[Block]) -> String {
    let whole = body::text_of(text, opening);
    let is_quoted = |block: &Block| text[block.span.clone()].trim_start().starts_with('>');
    let mut kept = String::new();
    let mut from = opening.first().map_or(0, |first| first.span.start);
    let end = from + whole.len();
    let mut in_banner = false;
    for block in opening.iter().filter(|block| block.span.start < end) {
        // The rest of a banner's quotation goes with it, up to the next label.
        in_banner = is_banner(block) || in_banner && is_quoted(block) && !block.after_gap && block.field.is_none();
        if in_banner {
            kept.push_str(&text[from..block.span.start]);
            from = end - text[block.span.end.min(end)..end].trim_start_matches('\n').len();
        }
    }
    kept.push_str(&text[from..end]);
    kept.trim().to_owned()
}

fn is_banner(block: &Block) -> bool {
    let said = Wording::of(block.content);
    let is_addressed = said.opens_with("for-agentic-workers for-claude for-agents for-ai-agents for-codex");
    let names_skill = said.has("sub-skill subagent-driven-development executing-plans");
    let says_to_execute = said.has("this-plan the-plan task-by-task required 计划 計畫 計劃 任务 任務");
    block.is_prose()
        && (names_skill && (is_addressed || says_to_execute) || is_addressed && said.has("skill task-by-task"))
}

/// The directories of sentences such as "All commands run from `web/`".
fn stated_directories(opening: &[Block]) -> Vec<String> {
    let about_commands =
        |block: &&Block| block.is_prose() && Wording::of(block.content).has("commands command run working-directory");
    opening
        .iter()
        .filter(about_commands)
        .filter_map(|block| layout::stated_directory(block.content))
        .take(layout::MAX_KEPT)
        .collect()
}

/// What a section outside the tasks leaves to a person: all its items if its heading says so.
fn manual_steps(section: &[Block]) -> Vec<String> {
    let mut steps = Vec::new();
    for part in section.chunk_by(|_, next| !matches!(next.shape, Shape::Heading { .. })) {
        let is_manual = Wording::of(part[0].content).has(body::BY_HAND);
        let has_items = part.iter().any(Block::is_item);
        let listed =
            part[1..].iter().filter(|block| if has_items { block.is_item() } else { block.shape == Shape::Paragraph });
        if is_manual {
            steps.extend(listed.map(|item| one_line(&item.content.replace("**", ""))));
        } else {
            steps.extend(body::manual_steps(&part[1..]));
        }
    }
    steps
}
