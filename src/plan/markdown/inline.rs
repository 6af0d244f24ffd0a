//! Tells the code spans of a line of prose from its plain text.

/// A stretch of prose: plain text, or the inside of a code span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inline<'a> {
    Text(&'a str),
    Code(&'a str),
}

/// Splits prose into plain text and code spans.
pub fn split_inline(text: &str) -> Vec<Inline<'_>> {
    let ticks_at = |at: usize| text[at..].bytes().take_while(|&byte| byte == b'`').count();
    let next_run = |from: usize| {
        text[from..]
            .find('`')
            .map(|at| (from + at, ticks_at(from + at)))
    };
    let mut pieces = Vec::new();
    let mut done = 0;
    let mut from = 0;
    while let Some((open, ticks)) = next_run(from) {
        from = open + ticks;
        let mut runs = std::iter::successors(next_run(from), |&(at, length)| next_run(at + length));
        if let Some((close, _)) = runs.find(|&(_, length)| length == ticks) {
            pieces.extend([
                Inline::Text(&text[done..open]),
                Inline::Code(text[from..close].trim()),
            ]);
            done = close + ticks;
            from = done;
        }
    }
    pieces.push(Inline::Text(&text[done..]));
    pieces
}

pub fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    split_inline(text).into_iter().filter_map(|piece| {
        if let Inline::Code(code) = piece {
            Some(code)
        } else {
            None
        }
    })
}

/// The text with a space in place of each code span.
pub fn without_code(text: &str) -> String {
    split_inline(text)
        .into_iter()
        .map(|piece| {
            if let Inline::Text(text) = piece {
                text
            } else {
                " "
            }
        })
        .collect()
}
