//! A document as a tree of sections, each with its number and its topic.

use std::ops::Range;

use crate::plan::blocks::{Block, BlockType};
use crate::plan::markdown::heading::{self, TaskHeading};
use crate::plan::markdown::numbering::{self, NumberedAs};
use crate::plan::markdown::status;
use crate::plan::markdown::topic::SectionTopic;
use crate::plan::wording::{ProseWords, up_to};
use crate::plan::{Mark, path};

pub struct SectionTree<'a> {
    text: &'a str,
    pub blocks: &'a [Block<'a>],
    /// The file's name or its title says "TODO" or "tasks".
    pub is_to_do_list: bool,
    /// In the document's order. Other fields refer to a section by its index here.
    pub sections: Vec<Section>,
}

pub struct Section {
    /// The heading, and every block under it at any depth.
    pub blocks: Range<usize>,
    pub level: usize,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub numbering: Option<TaskHeading>,
    /// What the section's own title says.
    pub topic: SectionTopic,
    /// What the titles above it say.
    pub context: SectionTopic,
    /// The heading is that of the whole document. It names the work, which may well be a review or a
    /// check, so it has no topic.
    pub is_title: bool,
}

impl Section {
    pub fn numbered(&self) -> Option<NumberedAs> {
        self.numbering.as_ref().map(|it| NumberedAs::of(&it.word))
    }

    /// Whether the section is called a phase, a step or the like.
    pub fn is_named_work(&self) -> bool {
        self.numbered().is_some_and(NumberedAs::is_work)
    }

    /// Whether a heading above the section is one such as "Changes".
    pub fn is_under_work(&self) -> bool {
        matches!(
            self.context,
            SectionTopic::Work | SectionTopic::Finished | SectionTopic::Files
        )
    }

    /// Whether a word stands before the section's number.
    pub fn has_label(&self) -> bool {
        self.numbering
            .as_ref()
            .is_some_and(|it| !it.word.is_empty())
    }

    pub fn has_number_of(&self, other: &Self) -> bool {
        let both = self.numbering.as_ref().zip(other.numbering.as_ref());
        both.is_some_and(|(this, other)| {
            !this.word.is_empty() && this.word == other.word && this.id == other.id
        })
    }

    /// The topic of what stands in the section.
    pub fn inner_topic(&self) -> SectionTopic {
        match (self.context, self.topic) {
            (outer @ (SectionTopic::Future | SectionTopic::Log | SectionTopic::Manual), _) => outer,
            (SectionTopic::Verification, inner) if inner != SectionTopic::Manual => {
                SectionTopic::Verification
            }
            (SectionTopic::Finished, SectionTopic::Work) => SectionTopic::Finished,
            (outer, SectionTopic::Unknown) => outer,
            (_, inner) => inner,
        }
    }
}

impl<'a> SectionTree<'a> {
    /// `blocks` are those of `text`, which is from the file at `path`.
    pub fn of(path: &str, text: &'a str, blocks: &'a [Block<'a>]) -> Self {
        let levels = || blocks.iter().filter_map(Block::heading_level);
        let mut sections: Vec<Section> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        for (index, block) in blocks.iter().enumerate() {
            let Some(level) = block.heading_level() else {
                continue;
            };
            while let Some(closed) = open.pop_if(|above| sections[*above].level >= level) {
                sections[closed].blocks.end = index;
            }
            let parent = open.last().copied();
            let context = parent.map_or(SectionTopic::Unknown, |parent| {
                sections[parent].inner_topic()
            });
            let is_title = sections.is_empty()
                && (level == 1
                    || levels().skip(1).all(|other| other > level) && levels().count() > 1);
            let numbering = numbering::read(block.content)
                .filter(|_| !is_title || levels().skip(1).any(|other| other == 1));
            let new = sections.len();
            if let Some(parent) = parent {
                sections[parent].children.push(new);
            }
            open.push(new);
            sections.push(Section {
                blocks: index..blocks.len(),
                level,
                parent,
                children: Vec::new(),
                topic: match is_title && level == 1 {
                    true => SectionTopic::Unknown,
                    false => topic_of(block.content, numbering.as_ref(), context),
                },
                is_title: is_title && level == 1 && numbering.is_none(),
                numbering,
                context,
            });
        }
        let title = sections
            .first()
            .filter(|it| it.is_title)
            .map(|it| blocks[it.blocks.start].content);
        let says_to_do =
            |name| ProseWords::of(name).contains_any("todo todos to-do tasks checklist");
        let is_to_do_list = says_to_do(path::stem(path)) || title.is_some_and(says_to_do);
        Self {
            text,
            blocks,
            is_to_do_list,
            sections,
        }
    }

    pub fn is_open_checkbox(&self, block: &Block) -> bool {
        block.kind == BlockType::Checkbox && !block.is_ticked(self.text)
    }

    /// Whether a section in a run is work, as nearly all are.
    pub fn is_work(&self, section: &Section) -> bool {
        let is_no_work = |topic| {
            matches!(
                topic,
                SectionTopic::Future | SectionTopic::Manual | SectionTopic::Nothing
            )
        };
        let is_a_remark = section.is_named_work() && is_about_its_number(self.title(section));
        !is_no_work(section.topic) && !is_no_work(section.context) && !is_a_remark
    }

    pub fn has_checkbox(&self, section: &Section) -> bool {
        let blocks = &self.blocks[section.blocks.clone()];
        blocks.iter().any(|it| it.kind == BlockType::Checkbox)
    }

    pub fn title(&self, section: &Section) -> &'a str {
        self.blocks[section.blocks.start].content
    }

    /// The sections above this one, the nearest first.
    pub fn ancestors(&self, section: &Section) -> impl Iterator<Item = &Section> {
        let parent = |section: &Section| Some(&self.sections[section.parent?]);
        std::iter::successors(parent(section), move |it| parent(it))
    }

    /// The first of the sections beside this one whose titles end in the same word, as "Backend
    /// changes" and "Frontend changes" do. Each has a part of the work.
    pub fn first_alike<'t>(&'t self, section: &'t Section) -> &'t Section {
        let last_word = |it: &Section| {
            let words = ProseWords::of(up_to(self.title(it), &["("]));
            words.words().skip(1).last().map(str::to_owned)
        };
        let word = last_word(section);
        let is_alike = |it: &&Section| {
            (it.parent, it.topic) == (section.parent, section.topic) && last_word(it) == word
        };
        let first = word
            .as_ref()
            .and_then(|_| self.sections.iter().find(is_alike));
        first.unwrap_or(section)
    }

    /// Whether a heading above the section, or the status under that, says that all under it is done.
    pub fn is_in_finished_section(&self, section: &Section) -> bool {
        let mut above = self.ancestors(section).filter(|it| !it.is_title);
        section.context == SectionTopic::Finished
            || above.any(|it| {
                let end = self.sections[it.children[0]].blocks.start;
                let status = status::field(self.text, &self.blocks[it.blocks.start..end]);
                heading::looks_done(self.title(it))
                    || status.and_then(status::mark_of) == Some(Mark::Done)
            })
    }

    /// The innermost section that holds the block.
    pub fn section_of(&self, block: usize) -> Option<&Section> {
        let after = self.sections.partition_point(|it| it.blocks.start <= block);
        self.sections[..after].last()
    }

    pub fn topic_at(&self, block: usize) -> SectionTopic {
        self.section_of(block)
            .map_or(SectionTopic::Unknown, Section::inner_topic)
    }

    /// How long a range of blocks is.
    pub fn bytes(&self, range: Range<usize>) -> usize {
        match &self.blocks[range] {
            [] => 0,
            [first, .., last] => last.span.end - first.span.start,
            [only] => only.span.len(),
        }
    }

    /// How much of the document the `ranges` of blocks are, from 0 to 1.
    pub fn share(&self, ranges: impl IntoIterator<Item = Range<usize>>) -> f64 {
        let bytes: usize = ranges.into_iter().map(|range| self.bytes(range)).sum();
        bytes as f64 / self.bytes(0..self.blocks.len()).max(1) as f64
    }
}

/// Whether a title is one such as `Phase 1 verification` or `Phase 1 notes`, which starts no phase.
pub fn is_about_its_number(title: &str) -> bool {
    numbering::read(title)
        .filter(|it| !it.is_punctuated)
        .is_some_and(|it| {
            matches!(
                SectionTopic::of(&it.title),
                SectionTopic::Verification | SectionTopic::Background | SectionTopic::Log
            )
        })
}

/// A phase is work even if it is called "Testing" or "Architecture", and so is any numbered section
/// among the tasks.
fn topic_of(title: &str, numbering: Option<&TaskHeading>, context: SectionTopic) -> SectionTopic {
    let Some(numbering) = numbering else {
        return SectionTopic::of(title);
    };
    match (
        NumberedAs::of(&numbering.word),
        SectionTopic::of(&numbering.title),
    ) {
        // `Phase 3: Dashboard & future work` has work for now too.
        (NumberedAs::Unit | NumberedAs::Stage | NumberedAs::Unknown, SectionTopic::Future)
            if !numbering.word.is_empty()
                && !title.contains('(')
                && SectionTopic::of(up_to(&numbering.title, &[" & ", " and "]))
                    != SectionTopic::Future =>
        {
            SectionTopic::Work
        }
        (_, topic @ (SectionTopic::Future | SectionTopic::Manual | SectionTopic::Nothing)) => topic,
        (NumberedAs::Unit | NumberedAs::Stage, topic) if is_about_its_number(title) => topic,
        (NumberedAs::Unit | NumberedAs::Stage | NumberedAs::Priority, _) => SectionTopic::Work,
        (NumberedAs::NotWork, _) if numbering.word == "checkpoint" => SectionTopic::Verification,
        (NumberedAs::NotWork, _) => SectionTopic::Background,
        (NumberedAs::Unknown, _)
            if matches!(context, SectionTopic::Work | SectionTopic::Files)
                || !numbering.word.is_empty() && numbering.is_punctuated =>
        {
            SectionTopic::Unknown
        }
        (NumberedAs::Unknown, topic) => topic,
    }
}
