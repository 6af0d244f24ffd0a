//! The `key: value` lines of a block, read as models write them: like YAML, but seldom valid YAML.

/// What models put around a word for emphasis.
pub(super) const EMPHASIS: [char; 6] = ['*', '_', '`', '"', '\'', ' '];

struct Field<'a> {
    /// In lower case, with `_` between words.
    key: String,
    indent: usize,
    bulleted: bool,
    /// The rest of the key's own line.
    first: &'a str,
    rest: Vec<&'a str>,
}

pub(super) struct Fields<'a>(Vec<Field<'a>>);

impl<'a> Fields<'a> {
    /// A `known` key is found even where it is badly indented.
    pub fn read(body: &'a str, known: &[&str]) -> Self {
        let mut fields: Vec<Field> = Vec::new();
        for line in body.lines() {
            let field = Field::starting(line).filter(|next| {
                let is_known = known.contains(&next.key.as_str());
                let is_new = || is_known && fields.iter().all(|field| field.key != next.key);
                fields.last().is_none_or(|field| field.gives_way_to(next, is_known, is_new))
            });
            match (field, fields.last_mut()) {
                (Some(field), _) => fields.push(field),
                (None, Some(field)) => field.rest.push(line),
                (None, None) => {}
            }
        }
        Self(fields)
    }

    fn named(&self, key: &str) -> impl Iterator<Item = &Field<'a>> {
        self.0.iter().filter(move |field| field.key == key)
    }

    /// The first line of each value that `key` is given.
    pub fn words(&self, key: &str) -> impl Iterator<Item = &'a str> {
        self.named(key).map(|field| field.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default())
    }

    pub fn text(&self, key: &str) -> Option<String> {
        let texts: Vec<String> = self.named(key).map(Field::text).filter(|text| !is_nothing(text)).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        self.named(key).flat_map(Field::items).filter(|item| !is_nothing(item)).collect()
    }
}

impl<'a> Field<'a> {
    fn starting(line: &'a str) -> Option<Self> {
        let bullet = after_bullet(line);
        let (label, value) = bullet.unwrap_or(line).split_once(':')?;
        let key = label.trim().trim_matches(EMPHASIS);
        let is_key = key.starts_with(|c: char| c.is_ascii_alphabetic())
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_- ".contains(&byte))
            && key.split(' ').count() <= 3;
        // In `**key:** value` the emphasis closes after the colon.
        let value = if label.matches("**").count() == 1 { value.strip_prefix("**").unwrap_or(value) } else { value };
        is_key.then(|| Self {
            key: key.to_ascii_lowercase().replace(['-', ' '], "_"),
            indent: indent(line),
            bulleted: bullet.is_some(),
            first: value.trim(),
            rest: Vec::new(),
        })
    }

    /// Whether `next` is a key, and not a line of this field's value that has a colon in it.
    fn gives_way_to(&self, next: &Field, is_known: bool, is_new: impl Fn() -> bool) -> bool {
        let first_line = self.rest.iter().find(|line| !line.trim().is_empty());
        if next.bulleted && !self.bulleted {
            false
        } else if next.indent <= self.indent {
            is_known || !self.is_literal() || first_line.is_some_and(|line| indent(line) > self.indent)
        } else {
            !self.is_literal() && first_line.is_none_or(|line| next.indent <= indent(line)) && is_new()
        }
    }

    /// `key: |`
    fn is_literal(&self) -> bool {
        matches!(self.first, "|" | "|-" | "|+" | ">" | ">-" | ">+")
    }

    fn lines(&self) -> impl Iterator<Item = &'a str> {
        (!self.is_literal()).then_some(self.first).into_iter().chain(self.rest.iter().copied())
    }

    fn text(&self) -> String {
        let first = if self.is_literal() { "" } else { self.first };
        let text = format!("{first}\n{}", textwrap::dedent(&self.rest.join("\n")));
        unquote(text.trim()).to_owned()
    }

    fn items(&self) -> Vec<String> {
        let text = self.lines().collect::<Vec<_>>().join("\n");
        if let Some(inline) = inside_brackets(text.trim()) {
            return split_commas(inline).into_iter().map(|item| unquote(item).to_owned()).collect();
        }
        let mut items: Vec<String> = Vec::new();
        let mut depth = None;
        for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with("```")) {
            let bullet = after_bullet(line);
            let text = bullet.unwrap_or(line).trim();
            let is_deeper = depth.is_some_and(|depth| indent(line) > depth);
            let starts_item = match bullet {
                Some(_) => !is_deeper || text.starts_with('['),
                None => !is_deeper && (text.starts_with('[') || (depth.is_none() && text.contains(": "))),
            };
            match items.last_mut() {
                Some(item) if !starts_item && !is_nothing(item) => *item = format!("{item} {text}"),
                _ => {
                    items.push(text.to_owned());
                    depth = bullet.map(|_| indent(line));
                }
            }
        }
        items.iter().map(|item| unquote(item).to_owned()).collect()
    }
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn after_bullet(line: &str) -> Option<&str> {
    let (bullet, rest) = line.trim().split_once([' ', '\t']).unwrap_or((line.trim(), ""));
    let is_number = bullet.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u16>().is_ok());
    (is_number || matches!(bullet, "-" | "*" | "+" | "•")).then_some(rest)
}

/// "none", in the ways that models say it.
fn is_nothing(text: &str) -> bool {
    let text = text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let remark = ["none", "n/a"].iter().find_map(|word| text.strip_prefix(word));
    remark.is_some_and(|remark| [" - ", " — ", " (", ". "].iter().any(|mark| remark.starts_with(mark)))
        || "|none|n/a|null|nil|no|false|nothing|none found|no findings|no issues|no issues found|no concerns"
            .split('|')
            .any(|nothing| text == nothing)
}

fn unquote(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner: &&str| !inner.contains(quote));
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// The inside of `[a, b]`, but not of `[major] a[0]`.
fn inside_brackets(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('[')?.strip_suffix(']')?;
    let closes_early = inside.find(']').is_some_and(|close| inside.find('[').is_none_or(|open| close < open));
    (!closes_early).then_some(inside)
}

/// Splits at the commas that are outside quotes and brackets.
pub(super) fn split_commas(text: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let mut quote = None;
    let mut at_start = true;
    let splits = |c: char| {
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
    text.split(splits).map(str::trim).collect()
}
