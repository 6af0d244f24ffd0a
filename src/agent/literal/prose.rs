//! Reads the words around a task's fenced blocks, to find out whether they ask for more than the
//! blocks hold.

use super::Refusal;
use crate::plan::blocks::{self, Block, Inline};
use crate::plan::wording::{ProseWords, Strings, has_prefix, is_listed_in};
use crate::plan::{commands, path};
use crate::text::one_line;

const CREATING: &str = "create write add implement define put save";
const CHANGING: &str = "update modify change edit replace rewrite overwrite apply patch fix \
                        remove delete insert append extend rename set";
/// Verbs for work that no block can do.
const OTHER_WORK: &str = "move copy install register import export wire generate regenerate \
                          download scaffold adjust adapt fill repeat document refactor configure \
                          bump include port extract merge keep preserve handle support enable \
                          translate convert swap substitute do";
/// Words that may come before the verb of an instruction.
const OPENINGS: &str = "step then now next also and finally first please optionally additionally \
                        you must should need to we";
/// Words that show that a block is only a sample, or only a part of the work.
const HEDGES: &str = "something-like for-example e-g example skeleton sketch outline pseudocode \
                      pseudo-code roughly similar similarly likewise as-needed if-needed \
                      if-necessary and-so-on etc placeholder excerpt snippet partial \
                      starting-point at-the-end at-the-top to-the-end to-the-top";
/// Words that add a demand, whatever verb comes with them.
const EXTRA_DEMANDS: &str =
    "also too as-well additionally in-addition remember forget make-sure be-sure ensure";
const ASKS_FOR_MORE: &str = "it asks for more than its blocks hold";
/// Fields that describe a task and ask for nothing.
const DESCRIBING: &str = "status complexity depends-on dependencies independent parallel-group \
                          verify commit commit-message expected expected-output consumes produces \
                          interfaces";

/// What the fenced block after some prose does to the task's files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockEffect {
    Nothing,
    NewFile,
    Replacement,
    Diff,
}

/// Refuses a line of prose that asks for anything beyond `effect`, which is what the block after
/// the line does.
pub fn asks_no_more(block: &Block, effect: BlockEffect) -> Result<(), Refusal> {
    if block.value_of(DESCRIBING).is_some() {
        return Ok(());
    }
    let refuse = |why: &str| {
        Err(format!(
            "{why}: {:?}",
            String::from_iter(one_line(block.content).chars().take(120))
        ))
    };
    let prose = blocks::without_code(block.content);
    let prose = prose
        .split_whitespace()
        .filter(|word| !is_file_name(word))
        .joined(" ");
    if prose.chars().any(|c| c.is_alphabetic() && c > '\u{24f}') {
        return refuse("it can only judge instructions in English");
    }
    let wording = ProseWords::of(&prose);
    let is_hedged = wording.contains_any(HEDGES)
        || (effect == BlockEffect::NewFile && wording.contains_any("existing"));
    if is_hedged && matches!(effect, BlockEffect::NewFile | BlockEffect::Replacement) {
        return refuse("a block may be only a sample or a part");
    }
    if wording.contains_any(EXTRA_DEMANDS) && !wording.contains_any("pass passes fail fails") {
        return refuse(ASKS_FOR_MORE);
    }
    let clauses = prose
        .replace(" and ", ",")
        .replace(" then ", ",")
        .replace(". ", ",");
    let mut instructions = 0;
    for clause in clauses.split([',', ';', ':', '(', '—']) {
        let clause = ProseWords::of(clause);
        let is_opening = |word: &&str| {
            ProseWords::of(word).is_any(OPENINGS) || word.starts_with(|c: char| c.is_ascii_digit())
        };
        let verb = ProseWords::of(clause.words().find(|word| !is_opening(word)).unwrap_or(""));
        let is_met = match effect {
            _ if verb.is_any(OTHER_WORK) => clause.contains_any("not"),
            _ if !verb.is_any(CREATING) && !verb.is_any(CHANGING) => continue,
            BlockEffect::Nothing => false,
            BlockEffect::NewFile => verb.is_any(CREATING),
            BlockEffect::Replacement | BlockEffect::Diff => true,
        };
        instructions += 1;
        if !is_met || (instructions > 1 && effect == BlockEffect::NewFile) {
            return refuse(ASKS_FOR_MORE);
        }
    }
    Ok(())
}

/// The commands that a line says to run, other than the task's own check.
pub fn commands<'a>(block: &Block<'a>) -> impl Iterator<Item = &'a str> {
    let is_described = block.value_of(DESCRIBING).is_some();
    let is_run = block.value_of("run").is_some() || block.prose_words().is_any("run then-run");
    blocks::code_spans(block.content)
        .enumerate()
        .filter_map(move |(at, code)| {
            (!is_described && ((is_run && at == 0) || commands::is_command(code))).then_some(code)
        })
}

/// Whether a shell block is to be run rather than saved.
pub fn says_to_run(intro: &[&Block], code: &str) -> bool {
    let is_instructed = intro
        .last()
        .map(|block| block.prose_words())
        .is_some_and(|it| {
            it.contains_any("run commit verify check executable")
                && !it.contains_any("create write")
        });
    !code.starts_with("#!")
        && (is_instructed || has_prefix(code, &["git ", "chmod ", "cat >", "cat <<"]))
}

pub fn wants_executable(block: &Block) -> bool {
    block.is_prose() && block.words().contains_any("executable")
}

/// Whether a line says to replace, overwrite or rewrite a whole file, and not only a part of it.
pub fn says_to_replace_all(block: &Block) -> bool {
    const WHOLE: &str = "all entire entirely whole full complete completely";
    const FILLERS: &str = "the this its it of in existing file content contents";
    let spelled = blocks::split_inline(block.content)
        .into_iter()
        .map(|piece| match piece {
            Inline::Text(text) => text
                .split(' ')
                .map(|word| if is_file_name(word) { "file" } else { word })
                .collect(),
            Inline::Code(code) => vec![if path::is_file(code) { "file" } else { "code" }],
        });
    let wording = ProseWords::of(&spelled.flatten().joined(" "));
    let mut words = wording
        .words()
        .skip_while(|word| !is_listed_in(word, "replace overwrite rewrite"));
    let Some(verb) = words.next() else {
        return false;
    };
    let object: Vec<_> = words
        .take_while(|word| !is_listed_in(word, "with as to"))
        .collect();
    let has = |wanted| object.iter().any_listed_in(wanted);

    let is_of_file =
        has("file content contents") || (has("all") && has("it") && !wording.contains_any("code"));
    object.iter().all_listed_in(&format!("{WHOLE} {FILLERS}"))
        && is_of_file
        && (verb != "rewrite" || has(WHOLE))
        && !wording.contains_any("not never don-t except but keep keeping")
}

fn is_file_name(word: &str) -> bool {
    path::is_file(word.trim_end_matches(['*', ':', ',']))
}

/// Whether `written` is the path `file`, or its last components.
pub fn is_suffix_of(written: &str, file: &str) -> bool {
    file.strip_suffix(&path::normalise(written))
        .is_some_and(|above| above.is_empty() || above.ends_with('/'))
}

fn words<'a>(block: &Block<'a>) -> impl Iterator<Item = &'a str> {
    let words = block
        .content
        .split(|c: char| c.is_whitespace() || "`*,\"".contains(c));
    let words = words
        .map(|word| word.trim_end_matches([':', '.', ')']))
        .filter(|word| !word.is_empty());
    words.chain(blocks::code_spans(block.content))
}

pub fn names(block: &Block, file: &str) -> bool {
    words(block).any(|word| is_suffix_of(word, file))
}

pub fn names_some_file(block: &Block) -> bool {
    words(block).any(path::is_file)
}
