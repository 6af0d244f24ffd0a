//! Reads from a plan's prose whether a command is expected to pass or to fail.

use super::shell::arguments::has_any;
use crate::plan::blocks::{self, Inline};
use crate::plan::wording::{ProseWords, has_substring, is_listed_in};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    Pass,
    Fail,
    /// The command may fail, or passes only before the work is done. Neither result proves
    /// anything.
    Uncertain,
}

/// The labels of an `Expected:` line, in several languages.
pub const LABELS: &str = "expected expect expects expectation 预期 預期 期望 期待 예상 기대 ожида \
                          esperado attendu erwartet";

const PASSING: &str = "pass passes passed passing succeed succeeds succeeded success successful \
                       successfully green ok clean cleanly compiles 通过 通過 成功 绿 綠 통과 \
                       성공 успе проход";
const EXITING_ZERO: &str = "exit-0 exits-0 exit-code-0";
/// Phrases that make an expected pass uncertain.
const CAVEATS: &str = "may-fail might-fail will-fail still-fail now-fail newly-failing \
                       existing-failure existing-failures known-failures no-new-failure \
                       no-new-failures no-new-errors 0-new-failures except or-error or-errors \
                       later-task later-tasks next-task until-task will-not-compile \
                       will-not-build will-not-fully";
const FAILING: &str = "fail fails failed failing failure failures red 失败 失敗 실패 红 紅 пада \
                       упад провал falla falha échou";
const WRITING_FAILING_TEST: &str = "write-the-failing write-a-failing write-failing \
                                    add-the-failing add-a-failing add-failing write-red add-red";
/// Words that, just before "fails", show that it is the command that fails.
const SUBJECTS: &str = "it they them test tests to should must will may might still all both now \
                        build suite which that this";
const NEGATIONS: &str = "no 0 zero without not never any none nothing t fix without без 无 無";
const HEDGES: &str = "may might could possibly probably either or-fail or-fails except \
                      pre-existing preexisting unrelated known flaky if acceptable 可能";
/// Phrases that suggest an error without saying that the command fails.
const ERROR_SIGNS: &str = "cannot-find not-found not-defined no-such does-not-exist doesn-t-exist \
                           undefined unresolved unbound non-zero nonzero exit-1 exits-1 exit-2 \
                           exit-5 exit-code-1 exit-code-2 exit-code-5 no-tests panic panics \
                           does-not-compile not-compile not-pass 不存在 报错 找不到";

/// Reads the text of an `Expected:` line, all of which is about the command's result.
pub fn of_outcome(text: &str) -> Option<Expectation> {
    match of_sentence(first_sentence(text)) {
        Some(Expectation::Pass) | None if ProseWords::of(text).contains_any(CAVEATS) => {
            Some(Expectation::Uncertain)
        }
        stated => stated,
    }
}

fn of_sentence(sentence: &str) -> Option<Expectation> {
    let prose = ProseWords::of(&blocks::without_code(sentence));
    let all = ProseWords::of(sentence);
    // Quoted output may hold any word, so it counts only if the prose around it says neither "pass"
    // nor "fail".
    let wording = if prose.contains_any(PASSING) || prose.contains_any(FAILING) {
        &prose
    } else {
        &all
    };
    let passes = position_of_pass(wording);
    let is_sure = !prose.contains_any(HEDGES);
    match (passes, position_of(wording, is_failing)) {
        (None, Some(0)) if !prose.contains_any("may") => Some(Expectation::Fail),
        (_, Some(fails)) if is_sure && passes.is_none_or(|passes| fails < passes) => {
            Some(Expectation::Fail)
        }
        (Some(_), Some(fails)) if !is_about_the_run(wording, fails) => Some(Expectation::Pass),
        (_, Some(_)) => Some(Expectation::Uncertain),
        (Some(_), None) => Some(Expectation::Pass),
        (None, None) => {
            match position_of(&all, |word| {
                word.ends_with("error") || is_listed_in(word, "errors exception ошибка ошибки")
            }) {
                Some(0 | 1) if is_sure && !prose.contains_any("only") => Some(Expectation::Fail),
                errs => (errs.is_some() || all.contains_any(ERROR_SIGNS))
                    .then_some(Expectation::Uncertain),
            }
        }
    }
}

/// Reads a step's title or the words around a command. This is stricter than [`of_outcome`],
/// because such text may speak of failures for other reasons.
pub fn of_remark(text: &str) -> Option<Expectation> {
    let wording = ProseWords::of(&blocks::without_code(text));
    let fails = position_of(&wording, is_failing).is_some_and(|at| is_about_the_run(&wording, at))
        || wording.contains_any(WRITING_FAILING_TEST);
    let passes = position_of_pass(&wording).is_some();
    if fails && (passes || wording.contains_any(HEDGES) || wording.contains_any("implement")) {
        Some(Expectation::Uncertain)
    } else if fails {
        Some(Expectation::Fail)
    } else if wording.contains_any(
        "non-zero nonzero exits-1 exit-1 no-new-failure no-new-failures 0-new-failures",
    ) {
        Some(Expectation::Uncertain)
    } else {
        passes.then_some(Expectation::Pass)
    }
}

/// Whether a step is optional or records a baseline. Its commands need not pass when the task is
/// done.
pub fn is_provisional(step: &str) -> bool {
    let wording = ProseWords::of(&blocks::without_code(first_sentence(step)));
    wording.contains_any(
        "optional optionally temporarily if-available if-installed if-you-have 可选 可選 \
         опционально",
    ) || wording.contains_any(
        "baseline current-state before-changing before-making before-starting before-any 基线",
    ) && !wording.contains_any("ci full against")
}

/// The text up to the first full stop that is not in a code span.
fn first_sentence(text: &str) -> &str {
    let end = blocks::split_inline(text).into_iter().find_map(|piece| {
        let Inline::Text(prose) = piece else {
            return None;
        };
        let stops = |&(at, stop): &(usize, &str)| {
            stop == "。"
                || prose[at + 1..]
                    .trim_start_matches('*')
                    .starts_with(char::is_whitespace)
        };
        prose
            .match_indices(['.', '。'])
            .find(stops)
            .map(|(at, _)| blocks::offset(text, prose) + at)
    });
    &text[..end.unwrap_or(text.len())]
}

/// Where the text says that the command passes. An exit code of 0 counts as said last.
fn position_of_pass(wording: &ProseWords) -> Option<usize> {
    position_of(wording, |word| matches_word_or_stem(word, PASSING))
        .or(wording.contains_any(EXITING_ZERO).then_some(usize::MAX))
}

fn is_failing(word: &str) -> bool {
    matches_word_or_stem(word, FAILING)
        && !has_substring(word, &["无失败", "無失敗", "0失败", "0失敗", "紅字"])
}

/// Whether `word` is in `vocabulary`. An entry that is not ASCII is a stem, and may match a part of
/// the word.
fn matches_word_or_stem(word: &str, vocabulary: &str) -> bool {
    if word.is_ascii() {
        is_listed_in(word, vocabulary)
    } else {
        vocabulary
            .split_whitespace()
            .any(|stem| !stem.is_ascii() && word.contains(stem))
    }
}

/// The index of the first word that `is_wanted` accepts and that is not negated, as "errors" is in
/// "no new errors".
fn position_of(wording: &ProseWords, is_wanted: impl Fn(&str) -> bool) -> Option<usize> {
    let words: Vec<&str> = wording.words().collect();
    (0..words.len()).find(|&at| {
        is_wanted(words[at])
            && !has_any(&words[at.saturating_sub(3)..at], NEGATIONS)
            && words.get(at + 1) != Some(&"0")
    })
}

/// Whether the word for failing at `position` says that the command fails. In "failure handling"
/// and in "fails closed", it does not.
fn is_about_the_run(wording: &ProseWords, position: usize) -> bool {
    let words: Vec<&str> = wording.words().collect();
    let word = words[position];
    let before = &words[position.saturating_sub(3)..position];
    let next = words.get(position + 1).unwrap_or(&"");
    let previous = before.last().unwrap_or(&"");
    let follows = |vocabulary| is_listed_in(previous, vocabulary);
    let is_counted = previous.parse::<u32>().is_ok();
    let is_watched = has_any(
        before,
        "verify confirm see watch expect expected observe reproduce check ensure",
    );
    if !word.is_ascii() {
        return true;
    }
    if is_listed_in(
        next,
        "closed fast loud loudly safe open handling path paths case cases mode modes flags",
    ) {
        return false;
    }
    match word {
        "red" => position == 0 || is_watched || next.is_empty() || follows("is are be goes stays"),
        "failing" | "failure" | "failures" => {
            is_watched || is_counted || follows("is are still pre existing known")
        }
        _ => position == 0 || is_watched || is_counted || follows(SUBJECTS),
    }
}
