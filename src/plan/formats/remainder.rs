//! Finds a place for each part of a document that is no task, and records where every part went.
//!
//! A reader claims the parts that it knows. Each section that is left goes by its topic to every
//! brief, to the user, to the checks of the task before it, or to nobody.

use std::ops::Range;

use super::section_tree::SectionTree;
use crate::distinct::distinct;
use crate::plan::blocks::{self, Block, BlockType};
use crate::plan::extract::{self, files_block, preamble};
use crate::plan::layout::RepoLayout;
use crate::plan::markdown::numbering::{self, NumberedAs};
use crate::plan::markdown::topic::{self, MANUAL_WORDS, SectionTopic};
use crate::plan::markdown::{heading, implied_headings};
use crate::plan::wording::first_line;
use crate::plan::{Destination, Part, Plan, Source};
use crate::text::one_line;

/// What a format's sections between and after its tasks usually are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OtherSections {
    /// They explain the work, so a brief has them unless they are plainly of no use to it.
    Context,
    /// They are about the plan itself, such as how to execute it, so a brief has only their rules.
    Unrelated,
    /// An outline has given out all that is wanted.
    Dropped,
}

/// The bytes of a document whose destination the reader has decided.
#[derive(Default)]
pub struct Claims {
    claims: Vec<(Range<usize>, Destination)>,
    /// The bytes of a section before the tasks that lists the commands which check each of them.
    common_checks: Option<Range<usize>>,
}

impl Claims {
    /// Claims the `opening` of `text`, which [`preamble::read`] puts into every brief.
    pub fn of_opening(text: &str, opening: &[Block]) -> Self {
        let mut claims = Self::default();
        let banners: Vec<_> = preamble::banners(text, opening).collect();
        let is_banner = |block: &Block| banners.contains(&block.span);
        for part in
            opening.chunk_by(|a, b| b.heading_level().is_none() && is_banner(a) == is_banner(b))
        {
            let destination = match is_banner(&part[0]) {
                true => Destination::Nobody,
                false => Destination::EveryBrief,
            };
            claims.add_blocks(part, destination);
            if part[0]
                .value_of("validation-commands verification-commands")
                .is_some()
            {
                claims.common_checks = Some(span_of(part));
            }
        }
        claims
    }

    pub fn add(&mut self, span: Range<usize>, destination: Destination) {
        self.claims.push((span, destination));
    }

    pub fn add_blocks(&mut self, blocks: &[Block], destination: Destination) {
        if !blocks.is_empty() {
            self.add(span_of(blocks), destination);
        }
    }

    /// Gives out what is unclaimed, and fills in the plan's `parts`. Each task must have one claim.
    pub fn distribute(
        mut self,
        source: &Source,
        plan: &mut Plan,
        layout: &RepoLayout,
        others: OtherSections,
    ) {
        self.claims.sort_by_key(|(span, _)| span.start);
        let mut distributor = Distributor {
            source,
            plan,
            layout,
            others,
            tasks_passed: 0,
        };
        let mut done = 0;
        for (span, destination) in self.claims {
            distributor.unclaimed(done..span.start.max(done));
            // A part whose commands are checks is still to be given out.
            if !matches!(destination, Destination::Checks(_)) {
                done = span.end.max(done);
            } else {
                done = span.start.max(done);
            }
            distributor.tasks_passed += usize::from(matches!(destination, Destination::Task(_)));
            let is_context =
                destination == Destination::EveryBrief && others == OtherSections::Context;
            distributor.record(span.clone(), destination);
            if is_context
                && let blocks @ [first, _, ..] = &blocks::parse(&source.text[span.clone()])[..]
            {
                let title = first.heading_level().map_or("", |_| first.content);
                distributor.note_work(blocks, span, SectionTopic::of(title));
            }
        }
        distributor.unclaimed(done..source.text.len());
        if let Some(span) = self.common_checks {
            let tasks = 0..distributor.plan.tasks.len();
            if distributor.add_checks(span.clone(), tasks) {
                distributor.record(span, Destination::Checks(None));
            }
        }
        plan.parts.sort_by_key(|part| part.lines.first);
        plan.manual_steps = distinct(std::mem::take(&mut plan.manual_steps));
    }
}

/// The bytes that `blocks` cover, without any rules or comments at the end.
fn span_of(blocks: &[Block]) -> Range<usize> {
    let last = blocks
        .iter()
        .rfind(|block| block.kind != BlockType::Ignored);
    blocks[0].span.start..last.unwrap_or(&blocks[0]).span.end
}

struct Distributor<'a> {
    source: &'a Source,
    plan: &'a mut Plan,
    layout: &'a RepoLayout,
    others: OtherSections,
    /// How many tasks come before the text that is being given out.
    tasks_passed: usize,
}

impl Distributor<'_> {
    fn record(&mut self, span: Range<usize>, destination: Destination) {
        let opening =
            first_line(self.source.text[span.clone()].trim_start_matches(['-', '\n', ' ']));
        self.plan.parts.push(Part {
            lines: self.source.lines_of(&span),
            title: heading::title_of_item(opening.trim_start_matches(['#', '>', ' '])),
            destination,
        });
    }

    fn unclaimed(&mut self, span: Range<usize>) {
        let text = &self.source.text[span.clone()];
        if !text.contains(char::is_alphanumeric) {
            return;
        }
        // The heading stands for the document's title, which no section in `text` is.
        const TITLE: &str = "# Plan\n\n";
        let titled = format!("{TITLE}{text}");
        let mut blocks = blocks::parse(&titled);
        implied_headings::promote_underlined(&titled, &mut blocks);
        implied_headings::promote_bold(&mut blocks);
        let tree = SectionTree::of(&self.source.path, &titled, &blocks);
        let mut index = 1;
        for section in blocks[1..].chunk_by(|_, next| next.heading_level().is_none()) {
            let own = span_of(section);
            let own = span.start + own.start - TITLE.len()..span.start + own.end - TITLE.len();
            if section.iter().any(|block| block.kind != BlockType::Ignored) {
                self.section(section, own, tree.topic_at(index));
            }
            index += section.len();
        }
    }

    /// `blocks` are those of a section without its subsections, and `span` is where it is.
    fn section(&mut self, blocks: &[Block], span: Range<usize>, topic: SectionTopic) {
        let has_title = blocks[0].heading_level().is_some();
        let body = &blocks[usize::from(has_title)..];
        let is_only_a_title = body.iter().all(|block| block.kind == BlockType::Ignored);
        if self.others == OtherSections::Dropped {
            if !is_only_a_title {
                self.record(span, Destination::Nobody);
            }
            return;
        }
        let is_manual = topic == SectionTopic::Manual
            || !matches!(topic, SectionTopic::Future | SectionTopic::Rules)
                && has_title
                && blocks[0].words().contains_any(MANUAL_WORDS);
        if is_manual {
            self.plan.manual_steps.extend(steps_of(body));
            return self.record(span, Destination::User);
        }
        if topic != SectionTopic::Future {
            let says_manually =
                |it: &&Block| it.is_item() && it.words().starts_with_any("manually");
            let items = body.iter().filter(says_manually);
            let steps = extract::task::manual_steps(body).into_iter();
            self.plan
                .manual_steps
                .extend(steps.chain(items.map(|it| one_line(&it.content.replace("**", "")))));
        }
        if topic == SectionTopic::Verification
            && let Some(last) = self.tasks_passed.checked_sub(1)
            && self.add_checks(span.clone(), last..last + 1)
        {
            self.record(
                span.clone(),
                Destination::Checks(Some(self.plan.tasks[last].id.clone())),
            );
        }
        let is_shared = match topic {
            SectionTopic::Rules => true,
            SectionTopic::Future | SectionTopic::Log | SectionTopic::Finished => false,
            _ => self.others == OtherSections::Context,
        };
        if is_shared && !is_only_a_title {
            let references =
                extract::task::references(&extract::task::mentions(blocks, self.layout));
            self.plan.references.extend(references);
            let gap = if self.plan.preamble.is_empty() {
                ""
            } else {
                "\n\n"
            };
            self.plan.preamble += &format!("{gap}{}", &self.source.text[span.clone()]);
        }
        if !is_only_a_title {
            self.record(
                span.clone(),
                if is_shared {
                    Destination::EveryBrief
                } else {
                    Destination::Nobody
                },
            );
        }
        if !is_only_a_title {
            self.note_work(blocks, span, topic);
        }
    }

    /// Leaves a notice if the section that was recorded last might have been meant as a task.
    fn note_work(&mut self, blocks: &[Block], span: Range<usize>, topic: SectionTopic) {
        let verdict = match topic {
            SectionTopic::Future if is_named_work(blocks) => "is read as work for later",
            SectionTopic::Nothing if is_named_work(blocks) => "is read as needing no work",
            _ if looks_like_work(blocks, &self.source.text[span], topic) => "looks like work",
            _ => return,
        };
        if let Some(Part { lines, title, .. }) = self.plan.parts.last() {
            self.plan.notices.push(format!(
                "The text from line {} ({title}) {verdict}, and is in no task.",
                lines.first
            ));
        }
    }

    /// Makes the commands in `span` checks of the `tasks`. Returns whether there are any.
    fn add_checks(&mut self, span: Range<usize>, tasks: Range<usize>) -> bool {
        let text = &self.source.text[span];
        // The section's own heading would take the place of the one that says what the commands are.
        let body = text.split_once('\n').filter(|_| text.starts_with('#'));
        let body = body.map_or(text, |(_, body)| body);
        let mut has_any = false;
        for task in &mut self.plan.tasks[tasks] {
            let verification = extract::task::verification(task, body, self.layout);
            has_any |= extract::task::add_checks(task, &verification);
        }
        has_any
    }
}

/// Whether a section is called a phase, a step or the like.
fn is_named_work(section: &[Block]) -> bool {
    let title = section[0]
        .heading_level()
        .and_then(|_| numbering::read(section[0].content));
    title.is_some_and(|it| NumberedAs::of(&it.word).is_work())
}

/// Whether a section has an open checkbox that is no criterion, or else has a topic that may be work
/// and is called a phase, lists files, or has a numbered list under a title such as "Steps".
fn looks_like_work(section: &[Block], text: &str, topic: SectionTopic) -> bool {
    let body = || section.iter().filter(|it| it.heading_level().is_none());
    let has_open_box = body().any(|it| it.kind == BlockType::Checkbox) && text.contains("[ ]");
    match topic {
        SectionTopic::Log => has_open_box,
        SectionTopic::Work | SectionTopic::Unknown => {
            has_open_box
                || is_named_work(section)
                || body().any(files_block::is_label) && text.contains('`')
                || topic::lists_work(section[0].content)
                    && body().any(|it| it.kind == BlockType::Numbered)
        }
        _ => false,
    }
}

/// The steps in a section for a person: its items, or else its paragraphs.
pub fn steps_of(body: &[Block]) -> Vec<String> {
    let has_items = body.iter().any(Block::is_item);
    let is_step = |block: &&Block| match has_items {
        true => block.is_item(),
        false => block.kind == BlockType::Paragraph,
    };
    let steps = body.iter().filter(is_step);
    steps
        .map(|item| one_line(&item.content.replace("**", "")))
        .collect()
}
