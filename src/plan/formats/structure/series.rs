//! Finds the runs of sections that could be a plan's tasks.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::evidence::Evidence;
use super::grain;
use super::reading::Reading;
use crate::plan::extract::files_block;
use crate::plan::formats::headings::HeadingOutline;
use crate::plan::formats::section_tree::{Section, SectionTree};
use crate::plan::markdown::heading::{self, TaskHeading};
use crate::plan::markdown::numbering::NumberedAs;
use crate::plan::markdown::topic::SectionTopic;
use crate::plan::path;

/// A reading for each run of sections that are numbered alike, the outermost first.
pub fn numbered(tree: &SectionTree) -> Vec<Reading> {
    let words: HashSet<_> = tree
        .sections
        .iter()
        .filter_map(|it| Some(it.numbering.as_ref()?.word.as_str()))
        .collect();
    let counted_once: HashSet<_> = words
        .into_iter()
        .filter(|word| is_counted_once(tree, word))
        .collect();
    let mut groups: BTreeMap<(usize, &str, bool), Vec<usize>> = BTreeMap::new();
    for (index, section) in tree.sections.iter().enumerate() {
        if let Some(numbering) = section
            .numbering
            .as_ref()
            .filter(|_| may_start_series(tree, section))
        {
            // Bare numbers under "Steps" have nothing to do with those under another heading.
            let is_bare_work = numbering.word.is_empty() && section.is_under_work();
            // Phases that were added later may stand at another level.
            let level = match counted_once.contains(numbering.word.as_str()) {
                true => 0,
                false => section.level,
            };
            groups
                .entry((level, &numbering.word, is_bare_work))
                .or_default()
                .push(index);
        }
    }
    let runs = groups.values().flat_map(|group| runs(tree, group));
    runs.filter_map(|run| read_run(tree, run, Evidence::of_run(tree, run)?))
        .collect()
}

/// Whether `word` names phases, of which no two have one number and none is inside another.
fn is_counted_once(tree: &SectionTree, word: &str) -> bool {
    if NumberedAs::of(word) != NumberedAs::Stage {
        return false;
    }
    let mut ids = HashSet::new();
    let mut end = 0;
    tree.sections
        .iter()
        .all(|section| match &section.numbering {
            Some(numbering) if numbering.word == word && tree.is_work(section) => {
                let is_apart =
                    std::mem::replace(&mut end, section.blocks.end) <= section.blocks.start;
                is_apart && ids.insert(&numbering.id)
            }
            _ => true,
        })
}

/// The reading by sections such as `P1: Title` or `v1.2`. Those usually group tasks, so this is for a
/// document in which no others are found.
pub fn by_priority(tree: &SectionTree) -> Option<Reading> {
    let is_priority = |index: &usize| {
        let section = &tree.sections[*index];
        section.numbered() == Some(NumberedAs::Priority) && section.context.may_hold_tasks()
    };
    let mut run: Vec<_> = (0..tree.sections.len()).filter(is_priority).collect();
    let level = tree.sections[*run.first()?].level;
    run.retain(|&index| tree.sections[index].level == level);
    read_run(tree, &run, Evidence::Labelled).filter(|_| run.len() > 1)
}

fn read_run(tree: &SectionTree, run: &[usize], evidence: Evidence) -> Option<Reading> {
    reading(
        tree,
        run,
        grain::refined(tree, with_siblings(tree, run)),
        evidence,
    )
}

/// The deepest level of numbered sections at which most have a Files block.
pub fn with_files(tree: &SectionTree) -> Option<HeadingOutline> {
    let has_files = |blocks: Range<usize>| tree.blocks[blocks].iter().any(files_block::is_label);
    let at_level = |level| {
        let sections = tree
            .sections
            .iter()
            .filter(|it| it.level == level && tree.is_work(it));
        let numbered = sections.filter_map(|section| {
            let heading = section
                .numbering
                .clone()
                .filter(|it| heading::has_digit(&it.id))?;
            let is_other = matches!(
                section.numbered()?,
                NumberedAs::NotWork | NumberedAs::Priority
            );
            (!is_other).then_some((section.blocks.clone(), heading))
        });
        let numbered: Vec<_> = numbered.collect();
        // Sections that are called otherwise and have no files, such as sprints, only put the tasks
        // in order.
        let words: HashSet<_> = numbered
            .iter()
            .filter(|(blocks, _)| has_files(blocks.clone()))
            .map(|(_, heading)| heading.word.clone())
            .collect();
        let headings = numbered
            .into_iter()
            .filter(|(_, heading)| words.contains(&heading.word))
            .map(|(blocks, heading)| (blocks.start, heading));
        HeadingOutline::of_headings(tree.blocks, headings.collect())
    };
    (2..=4).rev().filter_map(at_level).find(|outline| {
        let with_files = outline.task_blocks().filter(|task| has_files(task.clone()));
        with_files.count() * 2 > outline.tasks.len()
    })
}

/// A reading for each section such as "Proposed changes" that is divided into further sections.
pub fn unnumbered(tree: &SectionTree) -> Vec<Reading> {
    let holds_work = |section: &&Section| {
        matches!(section.topic, SectionTopic::Work | SectionTopic::Files)
            && section.inner_topic() == section.topic
            && section
                .numbered()
                .is_none_or(|it| it == NumberedAs::Unknown)
    };
    let divisions = |holder: &Section| {
        let mut children = &holder.children;
        while let [only] = children[..]
            && !tree.sections[only].children.is_empty()
        {
            children = &tree.sections[only].children;
        }
        children.clone()
    };
    let mut by_holder: BTreeMap<usize, (&Section, Vec<usize>)> = BTreeMap::new();
    for holder in tree
        .sections
        .iter()
        .filter(holds_work)
        .filter(|it| !it.children.is_empty())
    {
        let first = tree.first_alike(holder);
        let (_, children) = by_holder
            .entry(first.blocks.start)
            .or_insert((first, Vec::new()));
        children.extend(divisions(holder));
    }
    let read = |(holder, children): (&Section, Vec<usize>)| {
        let is_task = |child: &usize| {
            let child = &tree.sections[*child];
            tree.is_work(child)
                && (names_a_file(tree, child)
                    || match child.topic {
                        SectionTopic::Rules | SectionTopic::Files => false,
                        // "Summary" is about the work, and "Order summary" is a part of it.
                        SectionTopic::Background => {
                            tree.title(child).contains(' ')
                                && holder.topic == SectionTopic::Work
                                && child.blocks.start > tree.sections[children[0]].blocks.start
                        }
                        _ => true,
                    })
        };
        let tasks: Vec<_> = children.iter().copied().filter(is_task).collect();
        let with_files = tasks
            .iter()
            .filter(|&&it| names_a_file(tree, &tree.sections[it]));
        let evidence = match with_files.count() * 2 > tasks.len() {
            true => Evidence::FilesUnderWork,
            false if tasks.len() > 1 && holder.topic == SectionTopic::Work => Evidence::UnderWork,
            false => return None,
        };
        reading(tree, &tasks, tasks.clone(), evidence)
    };
    by_holder.into_values().filter_map(read).collect()
}

/// The reading by the sections whose titles name files, whatever heading they are under. Any design has
/// such sections, so this is for a document in which no others are found.
pub fn by_files(tree: &SectionTree) -> Option<Reading> {
    let is_task = |index: &usize| {
        let section = &tree.sections[*index];
        !section.is_title
            && tree.is_work(section)
            && section.context != SectionTopic::Verification
            && names_a_file(tree, section)
            && !tree
                .ancestors(section)
                .any(|it| !it.is_title && names_a_file(tree, it))
    };
    let tasks: Vec<_> = (0..tree.sections.len()).filter(is_task).collect();
    reading(tree, &tasks, tasks.clone(), Evidence::UnderWork).filter(|_| tasks.len() > 2)
}

fn names_a_file(tree: &SectionTree, section: &Section) -> bool {
    tree.title(section)
        .split([' ', '`', '[', ']', '(', ')', '*'])
        .any(|word| path::is_file(word.trim_end_matches(':')))
}

fn may_start_series(tree: &SectionTree, section: &Section) -> bool {
    let parent = section.parent.map(|parent| &tree.sections[parent]);
    match section.numbered() {
        _ if !tree.is_work(section) && section.topic != SectionTopic::Future => false,
        // The phases of a long design may stand under any chapter.
        Some(NumberedAs::Stage) if section.context == SectionTopic::Background => true,
        Some(NumberedAs::Stage | NumberedAs::Unit) => section.context.may_hold_tasks(),
        Some(NumberedAs::Unknown) if section.has_label() => section.context.may_hold_tasks(),
        // The parts of a numbered section become tasks only if that section is one of a series.
        Some(NumberedAs::Unknown) => {
            (section.context.may_hold_tasks() || section.context == SectionTopic::Files)
                && parent.is_none_or(|it| it.numbering.is_none() || it.topic == SectionTopic::Work)
        }
        _ => false,
    }
}

/// Cuts a group where its phases are counted anew, since a document may go through them twice, as in
/// a summary and then in detail.
fn runs<'a>(tree: &SectionTree, group: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
    let mut seen = HashSet::new();
    group.chunk_by(move |&before, &next| {
        let [before, next] = [before, next].map(|index| &tree.sections[index]);
        let id = |section: &Section| section.numbering.as_ref().map(|it| it.id.clone());
        seen.insert(id(before));
        let is_again = next.numbered() == Some(NumberedAs::Stage)
            && before.parent != next.parent
            && seen.contains(&id(next));
        if is_again {
            seen.clear();
        }
        !is_again
    })
}

/// The run, and the sections beside it that are work too: phases that are named in another language,
/// "Final phase", a section that stands where a number is missing, and one amid the run that has files
/// or open checkboxes.
fn with_siblings(tree: &SectionTree, run: &[usize]) -> Vec<usize> {
    let members: HashSet<_> = run.iter().collect();
    let parents: HashSet<_> = run
        .iter()
        .map(|&index| tree.sections[index].parent)
        .collect();
    let first = &tree.sections[run[0]];
    let word = first.numbering.as_ref().map_or("", |it| &it.word);
    let belongs = |index: &usize| {
        let section = &tree.sections[*index];
        let blocks = &tree.blocks[section.blocks.clone()];
        let is_amid =
            (run[0]..run[run.len() - 1]).contains(index) || section.context == SectionTopic::Work;
        let has_work = || {
            blocks.iter().any(|it| {
                tree.is_open_checkbox(it)
                    || it.heading_level().is_none() && files_block::is_label(it)
            }) || section
                .children
                .iter()
                .any(|&child| names_a_file(tree, &tree.sections[child]))
        };
        members.contains(index)
            || section.level == first.level
                && parents.contains(&section.parent)
                && (section.is_named_work()
                    || *index > run[0] && heading::is_unnumbered(blocks[0].content, word)
                    || section.topic == SectionTopic::Unknown
                        && (is_amid && has_work() || fills_a_gap(tree, run, *index)))
    };
    // `Phase 4 Notes` is only about the phase.
    let is_about_another = |index: usize| {
        let section = &tree.sections[index];
        section
            .numbering
            .as_ref()
            .is_some_and(|it| !it.is_punctuated)
            && run
                .iter()
                .any(|&other| other < index && tree.sections[other].has_number_of(section))
    };
    (0..tree.sections.len())
        .filter(belongs)
        .filter(|&index| !is_about_another(index))
        .filter(|&index| tree.is_work(&tree.sections[index]))
        .collect()
}

/// Whether the section at `index` stands between two of the run whose numbers are two apart.
fn fills_a_gap(tree: &SectionTree, run: &[usize], index: usize) -> bool {
    let number = |position: usize| {
        let numbering = tree.sections[*run.get(position)?].numbering.as_ref()?;
        numbering.id.parse::<u32>().ok()
    };
    let next = run.partition_point(|&member| member < index);
    let before = next.checked_sub(1).and_then(number);
    before
        .zip(number(next))
        .is_some_and(|(before, next)| next.checked_sub(before) == Some(2))
}

/// `run` is what the reading is scored by, and `tasks` are the sections that it makes tasks of.
fn reading(
    tree: &SectionTree,
    run: &[usize],
    tasks: Vec<usize>,
    evidence: Evidence,
) -> Option<Reading> {
    let (weight, least_share) = evidence.weight_and_least_share();
    let share = tree.share(run.iter().map(|&index| tree.sections[index].blocks.clone()));
    let is_numbered = !matches!(evidence, Evidence::UnderWork | Evidence::FilesUnderWork);
    let headings = tasks.iter().zip(1_usize..).map(|(&index, position)| {
        let section = &tree.sections[index];
        let title = tree.title(section);
        let mut heading = match section.numbering.clone() {
            Some(numbering) if is_numbered => numbering,
            _ if is_numbered => TaskHeading::unnumbered(title, heading::id_from_words(title)),
            _ => TaskHeading::unnumbered(title, position.to_string()),
        };
        heading.marks.looks_done |= tree.is_in_finished_section(section);
        (section.blocks.start, heading)
    });
    let outline = (share >= least_share)
        .then(|| HeadingOutline::of_headings(tree.blocks, headings.collect()))??;
    Some(Reading {
        outline,
        score: share * weight,
    })
}
