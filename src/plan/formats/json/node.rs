//! JSON values that know where they are in the file, so that an error can point at one, and so that
//! `writeback` can replace one without touching the rest.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Error, Result};
use crate::plan::blocks;

/// One JSON value. `raw` is its slice of `text`, which is the whole file at `path`.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    path: &'a str,
    text: &'a str,
    raw: &'a str,
}

/// An object's members. If a key occurs twice, the later member counts, as it does in other JSON
/// parsers.
pub struct Object<'a> {
    pub node: Node<'a>,
    members: BTreeMap<String, Node<'a>>,
}

impl<'a> Node<'a> {
    pub fn parse(path: &'a str, text: &'a str) -> Result<Self> {
        let json = text.trim_start_matches('\u{feff}');
        // The text is parsed in full once, because a `RawValue` is not checked for its depth or for
        // bad escapes.
        let raw = serde_json::from_str::<Value>(json)
            .map(|_| json.trim())
            .map_err(|cause| {
                let lines = json
                    .split_inclusive('\n')
                    .take(cause.line().saturating_sub(1));
                let offset = lines.map(str::len).sum::<usize>() + cause.column().saturating_sub(1);
                let at = json.floor_char_boundary(offset);
                Error::usage(format!("{path} is not valid JSON: {cause}"))
                    .at(path, json, at..at, "here")
                    .hint(
                        "JSON allows no comments, no fence around it, no single quotes and no \
                         comma after the last item",
                    )
            })?;
        Ok(Self { path, text, raw })
    }

    pub fn span(&self) -> Range<usize> {
        blocks::span(self.text, self.raw)
    }

    /// A usage error that points at the value's first line.
    pub fn error(&self, message: impl Into<String>, label: impl Into<String>) -> Error {
        let first_line = self.raw.lines().next().unwrap_or(self.raw);
        Error::usage(message).at(
            self.path,
            self.text,
            blocks::span(self.text, first_line),
            label,
        )
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(self.raw).unwrap_or_default()
    }

    pub fn object(&self) -> Option<Object<'a>> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(self.raw).ok()?;
        Some(Object {
            node: *self,
            members: members
                .into_iter()
                .map(|(key, raw)| (key, self.inner(raw)))
                .collect(),
        })
    }

    pub fn array(&self) -> Option<Vec<Self>> {
        let items: Vec<&RawValue> = serde_json::from_str(self.raw).ok()?;
        Some(items.into_iter().map(|raw| self.inner(raw)).collect())
    }

    /// The value of a string, or a number exactly as it is written, since the id `1.10` is not the
    /// id `1.1`.
    pub fn scalar(&self) -> Option<String> {
        let is_number = self
            .raw
            .starts_with(|c: char| c.is_ascii_digit() || c == '-');
        if is_number {
            Some(self.raw.to_owned())
        } else {
            serde_json::from_str(self.raw).ok()
        }
    }

    /// As [`Node::scalar`], but any other value is an error. `what` names the value in the message.
    pub fn text(&self, what: &str) -> Result<String> {
        self.scalar()
            .ok_or_else(|| self.error(format!("{what} must be text"), "not a string"))
    }

    fn inner(&self, raw: &'a RawValue) -> Self {
        Self {
            raw: raw.get(),
            ..*self
        }
    }
}

impl<'a> Object<'a> {
    /// The members in the order in which they are written.
    pub fn members(&self) -> Vec<(&str, Node<'a>)> {
        let mut members: Vec<_> = self
            .members
            .iter()
            .map(|(key, node)| (key.as_str(), *node))
            .collect();
        members.sort_by_key(|(_, node)| node.span().start);
        members
    }

    /// The member, even if it is null.
    pub fn member(&self, key: &str) -> Option<Node<'a>> {
        self.members.get(key).copied()
    }

    /// The member, or else this object, as the place that an error about the member points at.
    pub fn place_of(&self, key: &str) -> Node<'a> {
        self.member(key).unwrap_or(self.node)
    }

    /// The member, unless it is null.
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        self.member(key).filter(|node| node.raw != "null")
    }

    /// The member, if it is an object.
    pub fn child(&self, key: &str) -> Option<Self> {
        self.get(key)?.object()
    }

    pub fn has_any(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.members.contains_key(*key))
    }

    /// The items of a list. A member that is not a list counts as one item, and a missing member as
    /// none.
    pub fn list(&self, key: &str) -> Vec<Node<'a>> {
        self.get(key)
            .map(|node| node.array().unwrap_or_else(|| vec![node]))
            .unwrap_or_default()
    }

    /// The items of a list, each of which must be text. Blank ones are left out.
    pub fn texts(&self, key: &str) -> Result<Vec<String>> {
        let texts = self
            .list(key)
            .into_iter()
            .map(|item| item.text(&format!("each of `{key}`")));
        texts
            .filter(|text| !text.as_ref().is_ok_and(|text| text.trim().is_empty()))
            .collect()
    }

    /// A member as Markdown: a list becomes one bullet for each item, and an object stays JSON. A
    /// missing member is empty.
    pub fn prose(&self, key: &str) -> String {
        let line = |node: &Node| node.scalar().unwrap_or_else(|| node.value().to_string());
        let Some(node) = self.get(key) else {
            return String::new();
        };
        let text = match node.array() {
            Some(items) => items
                .iter()
                .map(|item| format!("- {}\n", line(item)))
                .collect(),
            None => line(&node),
        };
        text.replace("\r\n", "\n").trim().to_owned()
    }

    /// As [`Self::prose`], but `None` in place of an empty text.
    pub fn nonblank(&self, key: &str) -> Option<String> {
        Some(self.prose(key)).filter(|text| !text.is_empty())
    }

    /// A member that has to be text and not blank. `owner` names this object in the error, such as
    /// "a task".
    pub fn required(&self, key: &str, owner: &str) -> Result<String> {
        let missing = || {
            self.node.error(
                format!("{owner} has no `{key}`"),
                format!("add \"{key}\" here"),
            )
        };
        let text = self
            .get(key)
            .ok_or_else(missing)?
            .text(&format!("`{key}`"))?;
        if text.trim().is_empty() {
            Err(missing())
        } else {
            Ok(text)
        }
    }
}
