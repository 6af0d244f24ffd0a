//! Puts text into the middle of a shell script, inside whatever quotes are open there.

#[derive(Clone, Copy, PartialEq)]
enum Quote {
    None,
    Single,
    Double,
}

/// The quote that is open at a position in a script, for each shell that reads that position,
/// outermost first. Inside `sh -c '...'` there are two shells.
pub struct Quoting(Vec<Quote>);

impl Quoting {
    /// The quoting at the end of `script`.
    pub fn after(script: &str) -> Self {
        // Each quote and bracket that is open, with its offset.
        let mut open: Vec<(char, usize)> = Vec::new();
        let mut chars = script.char_indices();
        while let Some((at, c)) = chars.next() {
            match (open.last().map(|(sign, _)| *sign), c) {
                (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => drop(open.pop()),
                (Some('\''), _) => {}
                (_, '\\') => drop(chars.next()),
                (Some('"'), '(') if script[..at].ends_with('$') => open.push((c, at)),
                (Some('"'), _) => {}
                (_, '\'' | '"' | '(') => open.push((c, at)),
                _ => {}
            }
        }
        let (quote, at) = match open.last() {
            Some(('\'', at)) => (Quote::Single, *at),
            Some(('"', at)) => (Quote::Double, *at),
            _ => return Self(vec![Quote::None]),
        };
        let mut quotes = vec![quote];
        if starts_shell(&script[..at]) {
            quotes.extend(Self::after(&script[at + 1..]).0);
        }
        Self(quotes)
    }

    /// What to write at this position so that the program receives `text` unchanged.
    pub fn literal(&self, text: &str) -> String {
        escape_for(&self.0, text.to_owned())
    }

    /// What to write at this position so that the program receives the output of `command`.
    pub fn output_of(&self, command: &str) -> String {
        let Some((innermost, outer)) = self.0.split_last() else {
            return String::new();
        };
        let written = match innermost {
            Quote::None => format!("\"$({command})\""),
            Quote::Single => format!("'\"$({command})\"'"),
            Quote::Double => format!("$({command})"),
        };
        escape_for(outer, written)
    }
}

/// Quotes `text` as one word, for a position outside any quotes.
pub fn word(text: &str) -> String {
    escape_for(&[Quote::None], text.to_owned())
}

fn escape_for(quotes: &[Quote], text: String) -> String {
    let in_single = |text: &str| text.replace('\'', r"'\''");
    quotes.iter().rev().fold(text, |text, quote| match quote {
        Quote::None
            if text
                .chars()
                .all(|c| c.is_alphanumeric() || "/._-+@".contains(c)) =>
        {
            text
        }
        Quote::None => format!("'{}'", in_single(&text)),
        Quote::Single => in_single(&text),
        Quote::Double => ["\\", "\"", "$", "`"]
            .iter()
            .fold(text, |text, sign| text.replace(sign, &format!("\\{sign}"))),
    })
}

/// Whether the next word is a script, as it is after `sh -c`.
fn starts_shell(before: &str) -> bool {
    let mut words = before.split_whitespace().rev();
    match words.next() {
        Some("eval") => true,
        Some(option) if option.starts_with('-') && option.ends_with('c') => {
            words.take(3).any(|program| program.ends_with("sh"))
        }
        _ => false,
    }
}
