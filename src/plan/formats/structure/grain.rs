//! Decides whether a plan's phases are its tasks, or their numbered parts are.

use crate::plan::formats::section_tree::SectionTree;
use crate::plan::markdown::implied_headings::BOLD_LEVEL;
use crate::plan::markdown::numbering::NumberedAs;
use crate::plan::markdown::topic::SectionTopic;

/// The tasks that the `sections` come to. Those that are mostly made of numbered parts give way to
/// their parts, unless they are few or another is divided in some other way, since the tasks would
/// then be of two sizes. The parts of a step or a story are never tasks of their own.
pub fn refined(tree: &SectionTree, sections: Vec<usize>) -> Vec<usize> {
    let parts: Vec<_> = sections.iter().map(|&it| parts_of(tree, it)).collect();
    let is_divided_otherwise = |(&index, parts): (&usize, &Vec<usize>)| {
        let children = tree.sections[index].children.iter();
        let mut work = children
            .map(|&child| &tree.sections[child])
            .filter(|child| child.level < BOLD_LEVEL && child.topic == SectionTopic::Unknown);
        parts.is_empty() && work.nth(1).is_some()
    };
    let divided = parts.iter().filter(|parts| !parts.is_empty()).count();
    let stay_whole = divided * 3 <= sections.len()
        || sections.len() > 1 && are_chapters(tree, &parts.concat())
        || sections.iter().zip(&parts).any(is_divided_otherwise);
    if stay_whole {
        return sections;
    }
    let tasks = sections.into_iter().zip(parts);
    tasks
        .flat_map(|(section, parts)| match parts.is_empty() {
            true => vec![section],
            false => refined(tree, parts),
        })
        .collect()
}

/// Whether the numbered `parts` of phases describe them, and are no pieces of work. Then one is called
/// "Overview" or the like, or only a few have the checkboxes.
fn are_chapters(tree: &SectionTree, parts: &[usize]) -> bool {
    let parts = parts.iter().map(|&part| &tree.sections[part]);
    let unnamed: Vec<_> = parts.filter(|part| !part.is_named_work()).collect();
    let with_checkboxes = unnamed.iter().filter(|it| tree.has_checkbox(it)).count();
    let descriptions = unnamed
        .iter()
        .filter_map(|it| it.numbering.as_ref())
        .filter(|it| {
            matches!(
                SectionTopic::of(&it.title),
                SectionTopic::Background | SectionTopic::Files | SectionTopic::Work
            )
        });
    with_checkboxes > 0 && with_checkboxes * 2 < unnamed.len()
        || descriptions.count() * 5 > unnamed.len()
}

/// The numbered parts of a section, if it is mostly made of them.
fn parts_of(tree: &SectionTree, index: usize) -> Vec<usize> {
    let section = &tree.sections[index];
    let is_part = |child: &usize| {
        let child = &tree.sections[*child];
        child.level < BOLD_LEVEL
            && child.numbered().is_some_and(|it| {
                it.is_work() && tree.is_work(child)
                    || it == NumberedAs::Unknown && child.topic.may_hold_tasks()
            })
            && !child.has_number_of(section)
    };
    let parts: Vec<_> = section.children.iter().copied().filter(is_part).collect();
    let share = tree.share(parts.iter().map(|&part| tree.sections[part].blocks.clone()));
    let is_whole = section.numbered() == Some(NumberedAs::Unit)
        || share * 2.0 < tree.share([section.blocks.clone()]);
    if is_whole { Vec::new() } else { parts }
}
