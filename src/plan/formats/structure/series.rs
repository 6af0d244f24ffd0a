//! Finds the runs of sections that could be a plan's tasks.

use std::collections::{BTreeMap, HashSet};

use super::reading::Reading;
use crate::plan::extract::files_block;
use crate::plan::formats::headings::HeadingOutline;
use crate::plan::formats::section_tree::{Section, SectionTree};
use crate::plan::markdown::heading::{self, TaskHeading};
use crate::plan::markdown::implied_headings::BOLD_LEVEL;
use crate::plan::markdown::numbering::NumberedAs;
use crate::plan::markdown::topic::SectionTopic;
use crate::plan::path;

/// How sure we are that some sections are work.
#[derive(Clone, Copy)]
enum Evidence {
    /// They are called phases, steps or the like.
    Named,
    NamedUnderWork,
    /// They are numbered, under a heading such as "Changes".
    NumberedUnderWork,
    /// Their titles name files, under a heading such as "Changes".
    FilesUnderWork,
    UnderWork,
    Numbered,
}

impl Evidence {
    /// What the sections' share of the document is multiplied by, and the least share that will do.
    fn weight_and_least_share(self) -> (f64, f64) {
        match self {
            Self::Named => (4.0, 0.02),
            Self::NamedUnderWork => (8.0, 0.01),
            Self::NumberedUnderWork => (2.0, 0.1),
            Self::FilesUnderWork => (1.5, 0.05),
            Self::UnderWork => (1.25, 0.25),
            Self::Numbered => (1.5, 0.3),
        }
    }
}

/// A reading for each run of sections that are numbered alike, the outermost first.
pub fn numbered(tree: &SectionTree) -> Vec<Reading> {
    let mut groups: BTreeMap<(usize, &str), Vec<usize>> = BTreeMap::new();
    for (index, section) in tree.sections.iter().enumerate() {
        if let Some(numbering) = section
            .numbering
            .as_ref()
            .filter(|_| may_start_series(tree, section))
        {
            groups
                .entry((section.level, &numbering.word))
                .or_default()
                .push(index);
        }
    }
    let runs = groups.values().flat_map(|group| runs(tree, group));
    runs.filter_map(|run| {
        let evidence = evidence(tree, run)?;
        let tasks = with_siblings(tree, run)
            .into_iter()
            .flat_map(|it| refined(tree, it));
        reading(tree, run, tasks.collect(), evidence)
    })
    .collect()
}

/// The deepest level of numbered sections at which most have a Files block.
pub fn with_files(tree: &SectionTree) -> Option<HeadingOutline> {
    let at_level = |level| {
        let sections = tree
            .sections
            .iter()
            .filter(|it| it.level == level && is_work(it));
        let headings = sections.filter_map(|section| {
            let heading = section
                .numbering
                .clone()
                .filter(|it| heading::has_digit(&it.id))?;
            let is_other = matches!(
                section.numbered()?,
                NumberedAs::NotWork | NumberedAs::Priority
            );
            (!is_other).then_some((section.blocks.start, heading))
        });
        HeadingOutline::of_headings(tree.blocks, headings.collect())
    };
    (2..=4).rev().filter_map(at_level).find(|outline| {
        let with_files = outline
            .task_blocks()
            .filter(|task| tree.blocks[task.clone()].iter().any(files_block::is_label));
        with_files.count() * 2 > outline.tasks.len()
    })
}

/// Whether a section in a run is work, as nearly all are.
fn is_work(section: &Section) -> bool {
    let is_no_work = |topic| {
        matches!(
            topic,
            SectionTopic::Future | SectionTopic::Manual | SectionTopic::Nothing
        )
    };
    !is_no_work(section.topic) && !is_no_work(section.context)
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
    let read = |holder: &Section| {
        let mut children = &holder.children;
        while let [only] = children[..]
            && !tree.sections[only].children.is_empty()
        {
            children = &tree.sections[only].children;
        }
        let is_task = |child: &usize| {
            let child = &tree.sections[*child];
            is_work(child)
                && (names_a_file(tree, child)
                    || !matches!(
                        child.topic,
                        SectionTopic::Log
                            | SectionTopic::Background
                            | SectionTopic::Rules
                            | SectionTopic::Files
                    ))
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
    tree.sections
        .iter()
        .filter(holds_work)
        .filter_map(read)
        .collect()
}

fn names_a_file(tree: &SectionTree, section: &Section) -> bool {
    let title = tree.blocks[section.blocks.start].content;
    title
        .split([' ', '`', '[', ']', '(', ')', '*'])
        .any(|word| path::is_file(word.trim_end_matches(':')))
}

fn may_start_series(tree: &SectionTree, section: &Section) -> bool {
    let parent = section.parent.map(|parent| &tree.sections[parent]);
    match section.numbered() {
        // The phases of a long design may stand under any chapter.
        Some(NumberedAs::Stage) if section.context == SectionTopic::Background => true,
        Some(NumberedAs::Stage | NumberedAs::Unit) => section.context.may_hold_tasks(),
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

fn evidence(tree: &SectionTree, run: &[usize]) -> Option<Evidence> {
    let sections = || run.iter().map(|&index| &tree.sections[index]);
    let count = |is_so: &dyn Fn(&Section) -> bool| sections().filter(|it| is_so(it)).count();
    let share = tree.share(sections().map(|it| it.blocks.clone()));
    let is_under_work = count(&|it| {
        matches!(
            it.context,
            SectionTopic::Work | SectionTopic::Finished | SectionTopic::Files
        )
    }) * 2
        > run.len();
    if tree.sections[run[0]].numbered()?.is_work() {
        // The steps of phases must not outweigh those phases, some of which may have no steps.
        let is_in_a_phase = |it: &Section| {
            it.parent
                .and_then(|parent| tree.sections[parent].numbered())
                .is_some_and(NumberedAs::is_work)
        };
        let evidence = match is_under_work && count(&is_in_a_phase) == 0 {
            true => Evidence::NamedUnderWork,
            false => Evidence::Named,
        };
        return (run.len() > 1 || share > 0.5).then_some(evidence);
    }
    if is_under_work {
        return (run.len() > 1 || share > 0.3).then_some(Evidence::NumberedUnderWork);
    }
    // Any document may number its chapters. Those have titles such as "Overview", or the phases are
    // in one of them.
    let chapters = count(&|it| {
        !matches!(
            it.topic,
            SectionTopic::Unknown | SectionTopic::Verification | SectionTopic::Finished
        )
    });
    let with_stages = count(&|it| {
        it.children
            .iter()
            .any(|&child| tree.sections[child].numbered() == Some(NumberedAs::Stage))
    });
    let has_shape_of_work = count(&|it| is_concrete(tree, it)) * 2 >= run.len();
    let opens_with_background = tree.sections[run[0]].topic == SectionTopic::Background;
    (run.len() > 1
        && !opens_with_background
        && chapters * 4 < run.len()
        && chapters < 3
        && with_stages == 0
        && has_shape_of_work)
        .then_some(Evidence::Numbered)
}

/// Whether a section has a list, code or a status, as work has and an essay has not.
fn is_concrete(tree: &SectionTree, section: &Section) -> bool {
    let blocks = &tree.blocks[section.blocks.clone()];
    blocks
        .iter()
        .any(|block| block.is_item() || block.is_fence() || block.content.contains('`'))
        || heading::looks_done(blocks[0].content)
        || section
            .numbering
            .as_ref()
            .is_some_and(|it| it.title.contains(' '))
}

/// The run, and the sections beside it that are work too: phases that are named in another language,
/// "Final phase", and a section amid the run that has files or open checkboxes.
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
        let is_amid = (run[0]..run[run.len() - 1]).contains(index)
            || section.context == SectionTopic::Work && *index > run[0];
        let has_work = || {
            blocks.iter().any(|it| {
                tree.is_open_checkbox(it)
                    || it.heading_level().is_none() && files_block::is_label(it)
            })
        };
        members.contains(index)
            || section.level == first.level
                && parents.contains(&section.parent)
                && (section.numbered().is_some_and(NumberedAs::is_work)
                    || *index > run[0] && heading::is_unnumbered(blocks[0].content, word)
                    || is_amid && section.topic == SectionTopic::Unknown && has_work())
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
        .filter(|&index| is_work(&tree.sections[index]))
        .collect()
}

/// The tasks that a section comes to: its numbered parts if it is mostly made of them, or else the
/// section itself. The parts of a step or a story are never tasks of their own.
fn refined(tree: &SectionTree, index: usize) -> Vec<usize> {
    let section = &tree.sections[index];
    let is_part = |child: &usize| {
        let child = &tree.sections[*child];
        child.level < BOLD_LEVEL
            && child.numbered().is_some_and(|it| {
                it.is_work() && is_work(child)
                    || it == NumberedAs::Unknown && child.topic.may_hold_tasks()
            })
            && !child.has_number_of(section)
    };
    let parts: Vec<_> = section.children.iter().copied().filter(is_part).collect();
    let share = tree.share(parts.iter().map(|&part| tree.sections[part].blocks.clone()));
    if section.numbered() == Some(NumberedAs::Unit)
        || share * 2.0 < tree.share([section.blocks.clone()])
    {
        return vec![index];
    }
    parts
        .into_iter()
        .flat_map(|part| refined(tree, part))
        .collect()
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
        let title = tree.blocks[section.blocks.start].content;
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
