//! The template language of `templates/*.md`, and helpers that wrap values in Markdown.
//!
//! `{{name}}` stands for a value. The lines between `{{#name}}` and `{{/name}}` are kept only if
//! that value is not empty. The lines between `{{^name}}` and `{{/name}}` are kept only if it is
//! empty. A value is inserted unchanged, and is never read as template text.

pub(super) struct Template {
    text: &'static str,
    values: Vec<(&'static str, String)>,
}

impl Template {
    pub fn new(text: &'static str) -> Self {
        Self {
            text,
            values: Vec::new(),
        }
    }

    pub fn set(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.values.push((name, value.into()));
        self
    }

    /// Sets the value to `text` in a code fence.
    pub fn fenced(self, name: &'static str, language: &str, text: &str) -> Self {
        self.set(name, fenced(language, text))
    }

    pub fn flag(self, name: &'static str, on: bool) -> Self {
        self.set(name, if on { "on" } else { "" })
    }

    fn value(&self, name: &str) -> &str {
        let (_, value) = self
            .values
            .iter()
            .find(|(known, _)| *known == name)
            .expect("a template's names are all set");
        value
    }

    pub fn render(&self) -> String {
        let mut brief = String::new();
        let mut left_out = None;
        for line in self.text.lines() {
            let tag = line
                .strip_prefix("{{")
                .and_then(|tag| tag.strip_suffix("}}")?.split_at_checked(1));
            match tag {
                Some(("/", name)) => left_out = left_out.filter(|&section| section != name),
                _ if left_out.is_some() => {}
                Some(("#", name)) => left_out = self.value(name).is_empty().then_some(name),
                Some(("^", name)) => left_out = (!self.value(name).is_empty()).then_some(name),
                _ => self.write_line(line, &mut brief),
            }
        }
        brief
    }

    /// Fills in one line. A blank line is dropped after another, so that none pile up where a
    /// section was left out.
    fn write_line(&self, mut line: &str, brief: &mut String) {
        let start = brief.len();
        while let Some((before, rest)) = line.split_once("{{")
            && let Some((name, after)) = rest.split_once("}}")
        {
            brief.extend([before, self.value(name)]);
            line = after;
        }
        brief.push_str(line);
        if brief.len() > start || !(brief.is_empty() || brief.ends_with("\n\n")) {
            brief.push('\n');
        }
    }
}

/// A run of at least `least` backticks that is longer than any run in `text`.
fn backticks(text: &str, least: usize) -> String {
    let longest = text
        .as_bytes()
        .split(|&byte| byte != b'`')
        .map(<[u8]>::len)
        .max()
        .unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// Wraps `text`, unchanged, in a code fence that nothing in it can close. Blank text gives an empty
/// string.
pub(super) fn fenced(language: &str, text: &str) -> String {
    if text.trim().is_empty() {
        return String::new();
    }
    let fence = backticks(text, 3);
    let newline = if text.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{language}\n{text}{newline}{fence}")
}

/// Wraps `text` as inline code.
pub fn code(text: &str) -> String {
    let ticks = backticks(text, 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// Writes a bulleted list. An item's later lines are indented, so that they cannot pass for a part
/// of the brief itself.
pub(super) fn bullets(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items = items
        .into_iter()
        .map(|item| format!("- {}", item.as_ref().trim_end().replace('\n', "\n  ")));
    items.collect::<Vec<_>>().join("\n")
}
