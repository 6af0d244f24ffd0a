//! Reads a title that is numbered in any way and in any language: `Phase 2: Pay`, `Etapa II`,
//! `第三阶段`, `U4. Pay`, `1.2 Pay`.

use super::heading::{self, HeadingMarks, TaskHeading, has_digit};
use crate::plan::wording::is_listed_in;
use crate::text::starts_with_digit;

/// Words for a unit of work, whose numbered parts are its steps.
const UNITS: &str = "task step story unit change fix slice commit pr prompt paso passo schritt étape \
                     stap krok adım bước langkah шаг крок خطوة الخطوة 步骤 步驟 步 任务 任務 ステップ タスク 작업";
/// Words for a stage of the work, whose numbered parts may be tasks of their own.
const STAGES: &str = "phase stage milestone sprint wave week day iteration workstream batch chunk \
                      epic session fase etapa etap semana hito giai-đoạn tahap faza faz aşama этап фаза \
                      етап مرحلة المرحلة 阶段 階段 里程碑 期 フェーズ 단계";
/// Words that number things other than work.
const OTHERS: &str = "option alternative approach variant risk question decision scenario case \
                      example appendix figure table requirement principle assumption finding \
                      person checkpoint gate q ac fr nfr adr \
                      opción opção 方案 风险";
const PRIORITIES: &str = "priority p tier version v 优先级";
const NUMBER_NAMES: &str = "zero one two three four five six seven eight nine ten";
const CHINESE_DIGITS: &str = "零一二三四五六七八九";

/// What the word before a number says of the thing that it numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberedAs {
    Unit,
    Stage,
    /// A priority or a release, which groups tasks and is none itself.
    Priority,
    NotWork,
    /// There is no word, or one that we do not know. Only the document's structure can tell.
    Unknown,
}

impl NumberedAs {
    pub fn of(word: &str) -> Self {
        [
            (UNITS, Self::Unit),
            (STAGES, Self::Stage),
            (PRIORITIES, Self::Priority),
            (OTHERS, Self::NotWork),
        ]
        .into_iter()
        .find(|(words, _)| is_listed_in(word, words))
        .map_or(Self::Unknown, |(_, numbered)| numbered)
    }

    pub fn is_work(self) -> bool {
        matches!(self, Self::Unit | Self::Stage)
    }
}

pub fn read(line: &str) -> Option<TaskHeading> {
    let (text, marks) = heading::take_marks(line);
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`');
    let (word, id, rest) = split(text)?;
    // A section's own number may come first, as in `3.1 Phase 1`.
    let named = split(rest.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`'))
        .filter(|(inner, ..)| word.is_empty() && NumberedAs::of(inner).is_work());
    named
        .and_then(|(word, id, rest)| heading_of(word, &id, rest, marks.clone()))
        .or_else(|| heading_of(word, &id, rest, marks))
}

/// Whether a title is that of a phase, a step or the like.
pub fn names_work(line: &str) -> bool {
    read(line).is_some_and(|it| NumberedAs::of(&it.word).is_work())
}

/// `rest` is what follows the number in the title.
fn heading_of(word: String, id: &str, rest: &str, marks: HeadingMarks) -> Option<TaskHeading> {
    let rest = match NumberedAs::of(&word).is_work() {
        true => rest.trim_start_matches('+'),
        false => rest,
    };
    // Without a sign or a space after it, a number is a part of the title, as in `2FA` or `3's`.
    let is_apart = !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "'’%+/".contains(c));
    let found = TaskHeading::new(word, id, rest, marks);
    let is_plain_number = !id.contains(['.', '-', '_']);
    let is_count = found.word.is_empty() && is_plain_number && !found.is_punctuated;
    (is_apart && !is_count && (found.is_punctuated || has_digit(id))).then_some(found)
}

/// Splits a title into the word for what it numbers, in lower case, the number, and the rest.
fn split(text: &str) -> Option<(String, String, &str)> {
    // Chinese puts the word after an ordinal number.
    if let Some(ordinal) = text.strip_prefix('第') {
        let (id, rest) = number(ordinal.trim_start())?;
        let (word, rest) = leading_word(rest.trim_start());
        return Some((word.to_owned(), id, rest));
    }
    if let Some((id, rest)) =
        number(text).filter(|_| !text.starts_with(|c: char| c.is_ascii_alphabetic()))
    {
        // So does Korean, after any number.
        return Some(match leading_word(rest) {
            (word, rest) if NumberedAs::of(word).is_work() => (word.to_owned(), id, rest),
            _ => (String::new(), id, rest),
        });
    }
    let (word, rest) = leading_word(text);
    let lower = word.to_lowercase();
    if word.is_empty() {
        return None;
    }
    if starts_with_digit(rest) && word.is_ascii() && !NumberedAs::of(&lower).is_work() {
        // The letters of `U1` are a part of the id.
        let (id, rest) = heading::split_id(text).filter(|_| word.len() <= 3)?;
        return Some((lower, id.to_owned(), rest));
    }
    if word.len() == 1 && rest.starts_with(['.', ')']) && word != lower {
        return Some((String::new(), word.to_owned(), rest));
    }
    let after_word = rest.trim_start_matches([' ', '#', '-', '_']);
    // After a word such as "Step", any code will do for a number, as in `Step P2A-0: Pay`.
    let code = || {
        heading::split_id(after_word)
            .filter(|(_, rest)| NumberedAs::of(&lower).is_work() && rest.starts_with([':', '：']))
            .map(|(id, rest)| (id.to_owned(), rest))
    };
    let spelled = || {
        let (name, rest) = leading_word(after_word);
        let position = NUMBER_NAMES
            .split(' ')
            .position(|it| name.eq_ignore_ascii_case(it))?;
        let is_a_title = rest.trim_start().starts_with([':', '—', '–', '-']);
        (NumberedAs::of(&lower).is_work() && is_a_title).then(|| (position.to_string(), rest))
    };
    if let Some((id, rest)) = number(after_word).or_else(code).or_else(spelled) {
        return Some((lower, id, rest));
    }
    // Of two words, the second is usually the one that matters, as in `User Story 1`.
    let (second, rest) = leading_word(rest.strip_prefix([' ', '-'])?);
    let (id, rest) = number(rest.strip_prefix(' ')?)?;
    let second = second.to_lowercase();
    let words = [format!("{lower}-{second}"), second];
    let word = words
        .into_iter()
        .find(|it| NumberedAs::of(it) != NumberedAs::Unknown)?;
    Some((word, id, rest))
}

fn leading_word(text: &str) -> (&str, &str) {
    let ends_word = |c: char| !c.is_alphabetic() || CHINESE_DIGITS.contains(c) || c == '十';
    text.split_at(text.find(ends_word).unwrap_or(text.len()))
}

/// The number that `text` starts with, in digits, Roman or Chinese numerals or as one capital, and
/// the rest.
fn number(text: &str) -> Option<(String, &str)> {
    let rest = text.trim_start_matches(|c| CHINESE_DIGITS.contains(c) || c == '十');
    if rest.len() < text.len() {
        let value = |digit: &str| CHINESE_DIGITS.find(digit).map(|at| at / '一'.len_utf8());
        let number = match text[..text.len() - rest.len()].split_once('十') {
            Some((tens, ones)) => value(tens)?.max(1) * 10 + value(ones)?,
            None => value(&text[..text.len() - rest.len()])?,
        };
        return Some((number.to_string(), rest));
    }
    let rest = text.trim_start_matches(['I', 'V', 'X']);
    let (id, rest) = heading::split_id(text).or_else(|| {
        Some((text.strip_suffix(rest)?, rest)).filter(|(roman, _)| !roman.is_empty())
    })?;
    let is_year = id.bytes().take_while(u8::is_ascii_digit).count() > 3;
    let letters = id.bytes().filter(u8::is_ascii_alphabetic).count();
    let is_word =
        id.starts_with(char::is_lowercase) || has_digit(id) && letters > 1 && !id.contains('.');
    (!is_year && !is_word).then(|| (id.to_owned(), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_found_in_any_language() {
        for (line, expected) in [
            ("Phase 2: Pay", "phase|2|Pay"),
            ("🎓 **FASE 0 - Pagar**", "fase|0|Pagar"),
            ("**Step 1:** Pay", "step|1|Pay"),
            ("Etap IV. Płać", "etap|IV|Płać"),
            ("Phase B — Pay", "phase|B|Pay"),
            ("Phase 3A Pay", "phase|3A|Pay"),
            ("Giai đoạn 2: Trả", "giai-đoạn|2|Trả"),
            ("User Story 1.2: Pay", "story|1.2|Pay"),
            ("3.1 Phase 1: Pay", "phase|1|Pay"),
            ("第十二阶段：支付", "阶段|12|支付"),
            ("第 2 阶段：支付", "阶段|2|支付"),
            ("阶段一：支付", "阶段|1|支付"),
            ("三、支付", "|3|支付"),
            ("2단계: 결제", "단계|2|결제"),
            ("U4. Pay", "u|U4|Pay"),
            ("1.2 Pay", "|1.2|Pay"),
            ("B. Pay", "|B|Pay"),
            ("2) **Pay** now", "|2|Pay now"),
            ("3.3 Session Isolation", "|3.3|Session Isolation"),
            ("Sprint 3+ — Pay", "sprint|3|Pay"),
            ("Step P2A-0: Pay", "step|P2A-0|Pay"),
            ("Phase Two: Pay", "phase|2|Pay"),
            ("3 tests pass", ""),
            ("2FA: setup", ""),
            ("2026-02-01 Notes", ""),
            ("Add a cart", ""),
            ("What I found", ""),
            ("Set up 2 carts", ""),
        ] {
            let found = read(line)
                .map(|it| format!("{}|{}|{}", it.word, it.id, it.title.replace("**", "")));
            assert_eq!(found.unwrap_or_default(), expected, "{line}");
        }
    }
}
