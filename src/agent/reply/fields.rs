//! Splits the body of a reply block into its `key: value` fields. Models write these like YAML, but
//! seldom as valid YAML.

use crate::plan::wording::{Strings, has_prefix};
/// The characters that models put around a word for emphasis.
pub const EMPHASIS: [char; 6] = ['*', '_', '`', '"', '\'', ' '];

struct BlockField<'a> {
    /// The key in lower case, with `_` between words.
    key: String,
    indent: usize,
    bulleted: bool,
    /// The rest of the key's own line.
    first: &'a str,
    /// The lines that follow the key's own line.
    rest: Vec<&'a str>,
}

pub struct BlockFields<'a>(Vec<BlockField<'a>>);

impl<'a> BlockFields<'a> {
    /// Splits `body` into fields. A key that is among `known` is recognized even where it is badly
    /// indented.
    pub fn read(body: &'a str, known: &[&str]) -> Self {
        let mut fields: Vec<BlockField> = Vec::new();
        for line in body.lines() {
            let field = BlockField::parse_first_line(line).filter(|next| {
                let is_known = known.contains(&next.key.as_str());
                let is_new = || is_known && fields.iter().all(|field| field.key != next.key);
                fields
                    .last()
                    .is_none_or(|field| field.is_ended_by(next, is_known, is_new))
            });
            match (field, fields.last_mut()) {
                (Some(field), _) => fields.push(field),
                (None, Some(field)) => field.rest.push(line),
                (None, None) => {}
            }
        }
        Self(fields)
    }

    fn named(&self, key: &str) -> impl Iterator<Item = &BlockField<'a>> {
        self.0.iter().filter(move |field| field.key == key)
    }

    /// The first line that is not blank of each value of `key`.
    pub fn first_lines(&self, key: &str) -> impl Iterator<Item = &'a str> {
        self.named(key).map(|field| {
            field
                .lines()
                .map(str::trim)
                .find(|line| !line.is_empty())
                .unwrap_or_default()
        })
    }

    /// All values of `key` as one text. Returns `None` if the key is missing or says "none".
    pub fn text(&self, key: &str) -> Option<String> {
        let texts: Vec<String> = self
            .named(key)
            .map(BlockField::text)
            .filter(|text| !means_none(text))
            .collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    }

    /// All values of `key` as list items, without those that say "none".
    pub fn list(&self, key: &str) -> Vec<String> {
        self.named(key)
            .flat_map(BlockField::items)
            .filter(|item| !means_none(item))
            .collect()
    }
}

impl<'a> BlockField<'a> {
    fn parse_first_line(line: &'a str) -> Option<Self> {
        let bullet = after_bullet(line);
        let (label, value) = bullet.unwrap_or(line).split_once(':')?;
        let key = label.trim().trim_matches(EMPHASIS);
        let is_key = key.starts_with(|c: char| c.is_ascii_alphabetic())
            && key
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"_- ".contains(&byte))
            && key.split(' ').count() <= 3;
        // In `**key:** value` the emphasis closes after the colon.
        let value = if label.matches("**").count() == 1 {
            value.strip_prefix("**").unwrap_or(value)
        } else {
            value
        };
        is_key.then(|| Self {
            key: key.to_ascii_lowercase().replace(['-', ' '], "_"),
            indent: indent(line),
            bulleted: bullet.is_some(),
            first: value.trim(),
            rest: Vec::new(),
        })
    }

    /// Whether `next` starts a new field. Otherwise it is a line of this field's value that happens
    /// to have a colon in it.
    fn is_ended_by(&self, next: &BlockField, is_known: bool, is_new: impl Fn() -> bool) -> bool {
        let first_line = self.rest.iter().find(|line| !line.trim().is_empty());
        if next.bulleted && !self.bulleted {
            false
        } else if next.indent <= self.indent {
            is_known
                || !self.is_block_scalar()
                || first_line.is_some_and(|line| indent(line) > self.indent)
        } else {
            !self.is_block_scalar()
                && first_line.is_none_or(|line| next.indent <= indent(line))
                && is_new()
        }
    }

    /// Whether the value starts on the next line, as after YAML's `key: |`.
    fn is_block_scalar(&self) -> bool {
        matches!(self.first, "|" | "|-" | "|+" | ">" | ">-" | ">+")
    }

    fn lines(&self) -> impl Iterator<Item = &'a str> {
        (!self.is_block_scalar())
            .then_some(self.first)
            .into_iter()
            .chain(self.rest.iter().copied())
    }

    fn text(&self) -> String {
        let first = if self.is_block_scalar() {
            ""
        } else {
            self.first
        };
        let text = format!("{first}\n{}", textwrap::dedent(&self.rest.join("\n")));
        unquote(text.trim()).to_owned()
    }

    fn items(&self) -> Vec<String> {
        let text = self.lines().joined("\n");
        if let Some(inline) = inside_brackets(text.trim()) {
            return split_commas(inline)
                .map(|item| unquote(item).to_owned())
                .collect();
        }
        let mut items: Vec<String> = Vec::new();
        let mut depth = None;
        for line in text
            .lines()
            .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with("```"))
        {
            let bullet = after_bullet(line);
            let text = bullet.unwrap_or(line).trim();
            let is_deeper = depth.is_some_and(|depth| indent(line) > depth);
            let starts_item = match bullet {
                Some(_) => !is_deeper || text.starts_with('['),
                None => {
                    !is_deeper
                        && (text.starts_with('[') || (depth.is_none() && text.contains(": ")))
                }
            };
            match items.last_mut() {
                Some(item) if !starts_item && !means_none(item) => *item = format!("{item} {text}"),
                _ => {
                    items.push(text.to_owned());
                    depth = bullet.map(|_| indent(line));
                }
            }
        }
        items.iter().map(|item| unquote(item).to_owned()).collect()
    }
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn after_bullet(line: &str) -> Option<&str> {
    let (bullet, rest) = line
        .trim()
        .split_once([' ', '\t'])
        .unwrap_or((line.trim(), ""));
    let is_number = bullet
        .strip_suffix(['.', ')'])
        .is_some_and(|number| number.parse::<u16>().is_ok());
    (is_number || matches!(bullet, "-" | "*" | "+" | "•")).then_some(rest)
}

/// Whether `text` is one of the ways in which models say "none".
fn means_none(text: &str) -> bool {
    let text = text
        .trim_matches(|c: char| !c.is_alphanumeric())
        .to_lowercase();
    let remark = ["none", "n/a"]
        .iter()
        .find_map(|word| text.strip_prefix(word));
    remark.is_some_and(|remark| has_prefix(remark, &[" - ", " — ", " (", ". "]))
        || "|none|n/a|null|nil|no|false|nothing|none found|no findings|no issues|no issues \
            found|no concerns"
            .split('|')
            .any(|nothing| text == nothing)
}

fn unquote(text: &str) -> &str {
    let inside = |quote| {
        text.strip_prefix(quote)?
            .strip_suffix(quote)
            .filter(|inner: &&str| !inner.contains(quote))
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// Returns what is inside the brackets of a list such as `[a, b]`. `[major] a[0]` is not such a
/// list.
fn inside_brackets(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('[')?.strip_suffix(']')?;
    let closes_early = inside
        .find(']')
        .is_some_and(|close| inside.find('[').is_none_or(|open| close < open));
    (!closes_early).then_some(inside)
}

/// Splits at the commas that are outside quotes and brackets.
pub fn split_commas(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let mut quote = None;
    let mut at_start = true;
    let splits = move |c: char| {
        match c {
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => {}
            '"' | '\'' if at_start => quote = Some(c),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        let splits = c == ',' && depth == 0 && quote.is_none();
        at_start = splits || (at_start && c.is_whitespace());
        splits
    };
    text.split(splits).map(str::trim)
}
