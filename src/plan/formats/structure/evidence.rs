//! Judges whether a run of sections is work, or only the chapters of a document.

use crate::plan::blocks::BlockType;
use crate::plan::formats::section_tree::{Section, SectionTree};
use crate::plan::markdown::heading;
use crate::plan::markdown::numbering::NumberedAs;
use crate::plan::markdown::topic::{self, SectionTopic};

/// How sure we are that some sections are work.
#[derive(Clone, Copy)]
pub enum Evidence {
    /// They are called phases, steps or the like.
    Named,
    /// The same, under a heading such as "Implementation".
    NamedUnderWork,
    /// Each has a word before its number, which we do not know: `M1`, `Feature 2`.
    Labelled,
    /// They are numbered, under a heading such as "Changes".
    NumberedUnderWork,
    /// Their titles name files, under a heading such as "Changes".
    FilesUnderWork,
    /// They are merely under such a heading.
    UnderWork,
    /// They are merely numbered.
    Numbered,
}

impl Evidence {
    /// `run` has the indices of sections that are numbered alike. Gives `None` if they are no tasks.
    pub fn of_run(tree: &SectionTree, run: &[usize]) -> Option<Self> {
        let sections = || run.iter().map(|&index| &tree.sections[index]);
        let count = |is_so: &dyn Fn(&Section) -> bool| sections().filter(|it| is_so(it)).count();
        let share = tree.share(sections().map(|it| it.blocks.clone()));
        let first = &tree.sections[run[0]];
        let are_under_work = count(&Section::is_under_work) * 2 > run.len();
        let have_checkboxes = count(&|it| tree.has_checkbox(it)) * 4 > run.len() * 3;
        // The steps of phases must not outweigh those phases, some of which may have no steps.
        let are_in_phases = count(&|it| tree.ancestors(it).any(Section::is_named_work)) > 0;
        if first.is_named_work() || first.has_label() && have_checkboxes && !are_in_phases {
            let evidence = match are_under_work && !are_in_phases {
                true => Self::NamedUnderWork,
                false => Self::Named,
            };
            return (run.len() > 1 || share > 0.5).then_some(evidence);
        }
        let could_be_work = run.len() > 1
            && count(&|it| holds_a_series(tree, it)) == 0
            && (first.has_label() && share > 0.8
                || count(&|it| is_concrete(tree, it)) * 2 >= run.len());
        if could_be_work && first.has_label() {
            return Some(Self::Labelled);
        }
        if are_under_work {
            return (run.len() > 1 || share > 0.3).then_some(Self::NumberedUnderWork);
        }
        // Any document may number its chapters, and those have titles such as "Overview".
        let chapters = count(&|it| {
            !matches!(
                it.topic,
                SectionTopic::Unknown | SectionTopic::Verification | SectionTopic::Finished
            )
        });
        let are_chapters = first.topic == SectionTopic::Background
            || chapters * 4 >= run.len()
            || chapters >= 3
            || count(&|it| lists_the_work(tree, it)) == 1;
        (could_be_work && !are_chapters).then_some(Self::Numbered)
    }

    /// What the sections' share of the document is multiplied by, and the least share that will do.
    pub fn weight_and_least_share(self) -> (f64, f64) {
        match self {
            Self::Named => (10.0, 0.02),
            Self::NamedUnderWork => (20.0, 0.01),
            Self::Labelled => (3.0, 0.1),
            Self::NumberedUnderWork => (2.0, 0.1),
            Self::FilesUnderWork => (1.5, 0.05),
            Self::UnderWork => (1.25, 0.25),
            Self::Numbered => (1.5, 0.3),
        }
    }
}

/// Whether a section has phases in it, or several sections such as `M1`, so that it is no task itself.
fn holds_a_series(tree: &SectionTree, section: &Section) -> bool {
    let children = || section.children.iter().map(|&child| &tree.sections[child]);
    let is_labelled = |it: &&Section| it.has_label() && it.numbered() == Some(NumberedAs::Unknown);
    children().any(|child| child.numbered() == Some(NumberedAs::Stage))
        || !section.has_label() && children().filter(is_labelled).count() > 2
}

/// Whether a section is one such as "Implementation order" with a numbered list, so that the sections
/// beside it are the design.
fn lists_the_work(tree: &SectionTree, section: &Section) -> bool {
    let mut blocks = tree.blocks[section.blocks.clone()].iter();
    topic::lists_work(tree.title(section)) && blocks.any(|it| it.kind == BlockType::Numbered)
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
