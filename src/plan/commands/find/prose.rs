//! Finds the commands that a line of prose says to run.

use super::context::{ProseContext, RUNNING, VERIFYING, is_script};
use super::occurrence::{CommandRole, Occurrence};
use crate::plan::blocks::{self, Block, Inline};
use crate::plan::commands::expectation::{self, Expectation};
use crate::plan::commands::shell::is_command;
use crate::plan::wording::{ProseWords, Strings, is_listed_in, up_to};
use crate::plan::{layout, path};
use crate::text::one_line;

/// Words that, before a command, mean that this task does not run it.
const NOT_RUNNING: &str = "not never don-t no-need without instead-of avoid skip if unless e-g \
                           example such-as would later ci readme document documents documented \
                           mention mentions says 不要 无需 不需 如果";

pub fn occurrences(block: &Block, context: &ProseContext, block_index: usize) -> Vec<Occurrence> {
    let occurrence = |script: &str, role, expectation| {
        // A code span that was wrapped over lines is one line.
        let script = if script.contains('\n') {
            one_line(script)
        } else {
            script.to_owned()
        };
        Occurrence {
            script,
            role,
            expectation,
            directory: None,
            block_index,
        }
    };
    if let Some(commands) = block.value_of("verify").and_then(verify_field_commands) {
        return commands
            .into_iter()
            .map(|script| occurrence(script, CommandRole::VerifyField, None))
            .collect();
    }
    let run_value = block.value_of("run command 运行 執行 执行");
    if let Some(bare) = run_value
        && !bare.contains('`')
        && is_bare_command(bare)
    {
        return vec![occurrence(bare, context.role(), context.expectation)];
    }
    let labelled = run_value
        .filter(|value| value.starts_with('`'))
        .and_then(|value| blocks::code_spans(value).next());
    let (commands, prose) = cut_at_commands(block.content, |code| {
        Some(code) == labelled || is_command(code)
    });
    let directory = commands
        .first()
        .and_then(|_| layout::stated_directory(block.content));
    let mut previous = CommandRole::Mentioned;
    let mut found = Vec::new();
    for (code, around) in commands.into_iter().zip(prose.windows(2)) {
        let sentence = Sentence::around(&around[0], &around[1]);
        previous = sentence.role(previous, block, context);
        let expectation = match block.value_of("red") {
            Some(_) => Some(Expectation::Fail),
            None => sentence.expectation().or(context.expectation),
        };
        found.push(Occurrence {
            directory: directory.clone(),
            ..occurrence(code, previous, expectation)
        });
    }
    found
}

/// Splits a line into its commands, and the pieces of prose before, between and after them.
fn cut_at_commands(line: &str, is_wanted: impl Fn(&str) -> bool) -> (Vec<&str>, Vec<String>) {
    let mut commands = Vec::new();
    let mut prose = Vec::new();
    let mut open = String::new();
    for piece in blocks::split_inline(line) {
        match piece {
            Inline::Text(text) => open.push_str(text),
            Inline::Code(code) if is_wanted(code) => {
                commands.push(code);
                prose.push(std::mem::take(&mut open));
            }
            Inline::Code(_) => open.push(' '),
        }
    }
    prose.push(open);
    (commands, prose)
}

/// The words on either side of a command.
struct Sentence<'a> {
    before: &'a str,
    /// This may continue past a full stop, so that it includes an `Expected:` on the same line.
    after: &'a str,
    is_example: bool,
}

impl<'a> Sentence<'a> {
    fn around(before: &'a str, after: &'a str) -> Self {
        Self {
            before: before.rsplit(['.', ';', '。']).next().unwrap_or(before),
            after: up_to(after, &[";", "。"]),
            is_example: before.contains("e.g."),
        }
    }

    fn expectation(&self) -> Option<Expectation> {
        let expected = self
            .after
            .to_ascii_lowercase()
            .find("expect")
            .and_then(|at| self.after[at..].split_once([' ', ':']));
        let outcome = expected.and_then(|(_, outcome)| expectation::of_outcome(outcome));
        let remarks = [up_to(self.after, &[". "]), self.before];
        outcome.or_else(|| remarks.into_iter().find_map(expectation::of_remark))
    }

    /// The role of the command in this sentence. `previous` is the role of the command before it on
    /// the same line.
    fn role(&self, previous: CommandRole, block: &Block, context: &ProseContext) -> CommandRole {
        let intro = ProseWords::of(self.before);
        let tail = ProseWords::of(self.after);
        if self.is_example
            || intro.contains_any(NOT_RUNNING)
            || intro.words().next_back() == Some("or")
        {
            return CommandRole::Mentioned;
        }
        if tail.starts_with_any("if or when") || expectation::is_provisional(self.before) {
            return CommandRole::Provisional;
        }
        if previous != CommandRole::Mentioned
            && intro
                .words()
                .all_listed_in("and then plus also 然後 然后 и")
        {
            return previous;
        }
        let says_to_run = intro.contains_any(RUNNING)
            || intro.starts_with_any(VERIFYING)
            || intro.contains_any("verify confirm commit");
        let is_criterion = context.is_acceptance
            && (intro.words().count() <= 3
                || self
                    .before
                    .trim_end_matches([' ', '*'])
                    .ends_with([':', '(']));
        let states_result = tail
            .words()
            .take(3)
            .any_listed_in("passes pass succeeds green exits exit fails clean");
        let comes_first = intro
            .words()
            .all(|word| word == "step" || word.starts_with(char::is_numeric));
        let is_the_step = block.is_step() && (tail.is_empty() || self.after.starts_with('.'));
        if says_to_run
            || is_criterion
            || states_result
            || comes_first && (context.is_imperative || is_the_step)
        {
            context.role()
        } else {
            CommandRole::Mentioned
        }
    }
}

/// The commands of a `Verify:` field that holds nothing else.
fn verify_field_commands(value: &str) -> Option<Vec<&str>> {
    if !value.contains('`') {
        return is_bare_command(value).then(|| vec![value]);
    }
    let is_alone = ProseWords::of(&blocks::without_code(value))
        .words()
        .all_listed_in("and then passes pass succeeds must should");
    let is_file = |code: &&str| {
        !code.contains(char::is_whitespace)
            && path::is_file(code)
            && !code.starts_with("./")
            && !is_script(code)
    };
    let commands: Vec<&str> = blocks::code_spans(value)
        .filter(|code| !code.is_empty())
        .collect();
    (is_alone && !commands.is_empty() && !commands.iter().any(is_file)).then_some(commands)
}

/// Whether text with no backticks is a command, unlike "make sure that it works".
pub fn is_bare_command(text: &str) -> bool {
    let is_sentence = text
        .split_whitespace()
        .any_listed_in("the that is are should sure passes and with shows");
    (is_command(text) || is_listed_in(text, "true false")) && !is_sentence
}
