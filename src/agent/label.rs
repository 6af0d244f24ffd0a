//! How the journal, the trailers and messages name the agent that did a step.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::BuiltInCli;

/// An agent and its model, such as "claude sonnet". Work that no agent did has a label too: "literal" or "by hand".
///
/// A label is stored as the one string that it displays as. Any string can be read, and is written back unchanged.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct AgentLabel {
    name: String,
    /// Set only for a built-in CLI. A custom agent's name may hold spaces, so the stored string does not show where
    /// that name ends, and its model stays a part of `name`. A label therefore equals itself after it has been stored.
    model: Option<String>,
}

impl AgentLabel {
    pub fn new(name: &str, model: Option<&str>) -> Self {
        model.map_or_else(|| name.to_owned(), |model| format!("{name} {model}")).into()
    }

    /// The built-in CLI that the label names, if it names one.
    pub fn cli(&self) -> Option<BuiltInCli> {
        BuiltInCli::named(&self.name)
    }
}

impl From<String> for AgentLabel {
    fn from(text: String) -> Self {
        match text.split_once(' ').filter(|(name, _)| BuiltInCli::named(name).is_some()) {
            Some((name, model)) => Self { name: name.to_owned(), model: Some(model.to_owned()) },
            None => Self { name: text, model: None },
        }
    }
}

impl From<AgentLabel> for String {
    fn from(label: AgentLabel) -> Self {
        label.to_string()
    }
}

impl fmt::Display for AgentLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.model {
            Some(model) => f.pad(&format!("{} {model}", self.name)),
            None => f.pad(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, to_value};

    use super::*;

    #[test]
    fn any_stored_string_is_written_back_unchanged() {
        for (text, cli) in [
            ("claude sonnet", Some("claude")),
            ("codex", Some("codex")),
            ("gemini  two words ", Some("gemini")),
            ("claude ", Some("claude")),
            ("claudette sonnet", None),
            (" claude", None),
            ("literal", None),
            ("by hand", None),
            ("", None),
        ] {
            let label: AgentLabel = from_value(text.into()).unwrap();
            assert_eq!(label.cli().map(|cli| cli.name), cli, "{text}");
            assert_eq!(label.to_string(), text);
            assert_eq!(to_value(label).unwrap(), Value::from(text));
        }
    }

    #[test]
    fn a_label_equals_itself_after_it_has_been_stored() {
        for name in ["claude", "claude at work", "mine", "my own agent"] {
            for model in [None, Some("small"), Some("a b")] {
                let label = AgentLabel::new(name, model);
                assert_eq!(from_value::<AgentLabel>(to_value(&label).unwrap()).unwrap(), label);
            }
        }
    }
}
