//! Finds the lists whose items could be a plan's tasks.

use std::collections::BTreeMap;

use super::reading::Reading;
use crate::plan::blocks::BlockType;
use crate::plan::formats::headings::{HeadingOutline, TaskSection};
use crate::plan::formats::list_items;
use crate::plan::formats::section_tree::SectionTree;
use crate::plan::markdown::heading::{self, TaskHeading};
use crate::plan::markdown::numbering;
use crate::plan::markdown::topic::{self, SectionTopic};

/// A reading for the numbered items in each section such as "Steps", and one for those that stand
/// under no such heading, which have to be the bulk of the document.
pub fn numbered(tree: &SectionTree) -> Vec<Reading> {
    let mut by_holder: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
    for item in outer_items(tree, BlockType::Numbered, SectionTopic::may_hold_tasks) {
        let section = tree.section_of(item).into_iter();
        let above = section.flat_map(|it| std::iter::once(it).chain(tree.ancestors(it)));
        let holder = above.filter(|it| it.topic == SectionTopic::Work).last();
        by_holder
            .entry(holder.map(|it| tree.first_alike(it).blocks.start))
            .or_default()
            .push(item);
    }
    // A list under a heading such as "Steps" is the work, and the other lists are the design.
    let lists_work = |heading: &usize| topic::lists_work(tree.blocks[*heading].content);
    if by_holder.keys().flatten().any(lists_work) {
        by_holder.retain(|holder, _| holder.is_some());
    }
    let read = |(holder, items): (Option<usize>, Vec<usize>)| {
        let outline = outline(tree, &items, holder);
        let share = tree.share(outline.task_blocks());
        let is_enough = match holder {
            Some(heading) => share > 0.1 || tree.blocks[heading].words().is_any("tasks"),
            None => items.len() > 1 && share > 0.5,
        };
        let score = if holder.is_some() { share * 1.5 } else { share };
        is_enough.then_some(Reading { outline, score })
    };
    by_holder.into_iter().filter_map(read).collect()
}

/// The reading of a document that has nothing better than a short list, or one of plain bullets.
/// Every kind of document has those, so a heading or the file's name has to say that they are work,
/// unless the document has nothing else.
pub fn short(tree: &SectionTree) -> Option<Reading> {
    let holder = |item: usize| {
        let section = tree.section_of(item).filter(|it| !it.is_title)?;
        let is_numbered_work =
            tree.blocks[item].kind == BlockType::Numbered && section.topic == SectionTopic::Work;
        (is_numbered_work || topic::lists_work(tree.title(section))).then_some(section.blocks.start)
    };
    let is_named_work = |item: usize| numbering::names_work(tree.blocks[item].content);
    let read = |kind| {
        let items = outer_items(tree, kind, |topic| {
            topic.may_hold_tasks() || topic == SectionTopic::Background
        });
        let lists = items.chunk_by(|&a, &b| {
            tree.section_of(a).map(|it| it.blocks.start)
                == tree.section_of(b).map(|it| it.blocks.start)
        });
        let lists = lists.filter(|list| {
            holder(list[0]).is_some() || list.len() > 1 && list.iter().all(|&it| is_named_work(it))
        });
        let readings = lists.map(|list| reading(tree, list, holder(list[0])));
        readings.collect::<Vec<_>>()
    };
    let bullets = outer_items(tree, BlockType::Bullet, SectionTopic::may_hold_tasks);
    let least_share = if tree.is_to_do_list { 0.15 } else { 0.8 };
    let whole_file = (!bullets.is_empty()).then(|| reading(tree, &bullets, None));
    let whole_file = whole_file
        .filter(|it| it.score > least_share && (tree.is_to_do_list || tree.sections.len() <= 1));
    let listed = [BlockType::Numbered, BlockType::Bullet]
        .into_iter()
        .flat_map(read);
    listed.chain(whole_file).reduce(Reading::better)
}

fn reading(tree: &SectionTree, items: &[usize], holder: Option<usize>) -> Reading {
    let outline = outline(tree, items, holder);
    let score = tree.share(outline.task_blocks());
    Reading { outline, score }
}

/// The items of this kind that are in no other item, in sections of a wanted topic.
fn outer_items(
    tree: &SectionTree,
    kind: BlockType,
    is_wanted: fn(SectionTopic) -> bool,
) -> Vec<usize> {
    let mut margin = None;
    let mut items = Vec::new();
    for (index, block) in tree.blocks.iter().enumerate() {
        if block.heading_level().is_some() {
            margin = None;
        } else if block.is_item() && margin.is_none_or(|margin| block.indent <= margin) {
            margin = Some(block.indent);
            items.extend((block.kind == kind && is_wanted(tree.topic_at(index))).then_some(index));
        }
    }
    items
}

/// `holder` is the heading that all the items are under, if there is one. Any other heading above an
/// item is its phase.
fn outline(tree: &SectionTree, items: &[usize], holder: Option<usize>) -> HeadingOutline {
    let mut outline = HeadingOutline::default();
    for (&start, end) in items.iter().zip(list_items::ends(tree.blocks, items)) {
        let section = tree.section_of(start);
        let phase = section.filter(|it| !it.is_title && Some(it.blocks.start) != holder);
        let phase = phase.map(|it| it.blocks.start);
        if let Some(heading) =
            phase.filter(|&it| outline.phases.last().is_none_or(|last| last.start != it))
        {
            outline.phases.push(heading..start);
        }
        if outline.tasks.is_empty() {
            let bare_holder = holder.filter(|heading| heading + 1 == start);
            outline.preamble = 0..phase.or(bare_holder).unwrap_or(start);
        }
        // Markdown numbers a list by itself, so every item may say `1.`.
        let line = tree.blocks[start].content;
        let mut heading = TaskHeading::unnumbered(line, (outline.tasks.len() + 1).to_string());
        heading.title = heading::title_of_item(if line.starts_with("**") {
            line
        } else {
            &heading.title
        });
        heading.marks.looks_done |= tree.topic_at(start) == SectionTopic::Finished;
        outline.tasks.push(TaskSection {
            heading,
            blocks: start..end,
            phase: phase.map(|_| outline.phases.len() - 1),
        });
    }
    outline
}
