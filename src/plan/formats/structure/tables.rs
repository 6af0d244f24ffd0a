//! Finds the tables whose rows could be a plan's tasks.

use std::ops::Range;

use super::reading::Reading;
use crate::plan::blocks::BlockType;
use crate::plan::formats::headings::{HeadingOutline, TaskSection};
use crate::plan::formats::section_tree::{Section, SectionTree};
use crate::plan::markdown::heading::{self, TaskHeading};
use crate::plan::markdown::numbering::NumberedAs;
use crate::plan::markdown::{table, topic};

/// The reading by the numbered rows of each table that is under a heading such as "Tasks", or has a
/// column such as "Step". The heading and the table's header are the phase of those rows, so that a
/// brief says what the columns are.
pub fn numbered(tree: &SectionTree) -> Option<Reading> {
    let mut outline = HeadingOutline::default();
    for section in tree
        .sections
        .iter()
        .filter(|it| it.context.may_hold_tasks())
    {
        let rows = rows_of(tree, section);
        let has_column_of_work = || {
            let header = table::cells(tree.blocks[rows.start - 2].content);
            let mut names = header.iter().take(2).map(|cell| cell.to_lowercase());
            names.any(|name| NumberedAs::of(&name).is_work())
        };
        if rows.is_empty() || !topic::lists_work(tree.title(section)) && !has_column_of_work() {
            continue;
        }
        let headings = rows.clone().map(|row| read_row(tree.blocks[row].content));
        let Some(headings) = headings.collect::<Option<Vec<_>>>() else {
            continue;
        };
        if outline.tasks.is_empty() {
            outline.preamble = 0..section.blocks.start;
        }
        let phase = Some(outline.phases.len());
        outline.phases.push(section.blocks.start..rows.start);
        outline
            .tasks
            .extend(rows.zip(headings).map(|(row, heading)| TaskSection {
                heading,
                blocks: row..row + 1,
                phase,
            }));
    }
    let score = tree.share(outline.task_blocks());
    (outline.tasks.len() > 1).then_some(Reading { outline, score })
}

/// The rows of the first table that stands directly in the section, without its header and rule.
fn rows_of(tree: &SectionTree, section: &Section) -> Range<usize> {
    let own = (section.blocks.start + 1..section.blocks.end)
        .take_while(|&it| tree.blocks[it].heading_level().is_none());
    let is_row = |index: &usize| tree.blocks[*index].kind == BlockType::TableRow;
    let rows: Vec<_> = own
        .skip_while(|it| !is_row(it))
        .take_while(is_row)
        .skip(2)
        .collect();
    rows.first()
        .map_or(0..0, |&first| first..first + rows.len())
}

/// A row is a task if it starts with an id. Its title is the first text after that which is no status.
fn read_row(row: &str) -> Option<TaskHeading> {
    let cells = table::cells(row);
    let (first, others) = cells.split_first()?;
    let (id, rest) = heading::split_id(first.trim_start_matches(['*', '`']))?;
    let rest = rest.trim_matches(['*', '`', '.', ':', ' ']);
    let status = |cell: &str| heading::parse_status(cell).filter(|_| cell.split(' ').count() <= 3);
    let title = std::iter::once(&rest)
        .chain(others)
        .find(|cell| cell.contains(char::is_alphabetic) && status(cell).is_none())?;
    let mut heading = TaskHeading::unnumbered(&heading::title_of_item(title), id.to_owned());
    heading.marks.status = others.iter().find_map(|cell| status(cell));
    Some(heading)
}
