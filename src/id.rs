//! Identifiers. Each kind has a type of its own, so that one cannot be passed for another.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

macro_rules! number_id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u32);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }
    };
}

text_id! {
    /// A task's id as its plan writes it: `3`, `1.2`, `T005`.
    TaskId
}
text_id! {
    /// A run's name, valid as one component of a ref name or of a path.
    RunName
}
text_id! {
    /// Tells apart different plans that were kept at the same path. It is empty for a plan whose
    /// run was started by version 0.1.0.
    PlanId
}
text_id! {
    /// A git object id in hex. Its length depends on the repository's hash function.
    ObjectId
}
text_id! {
    /// A short hash of some text, to tell whether it has changed.
    Digest
}
text_id! {
    /// Who did a step, for people to read: an agent and its model, such as "claude sonnet", or
    /// "literal" or "by hand".
    AgentLabel
}
number_id! {
    /// The number of a step, counted over its whole run.
    StepId, ""
}
number_id! {
    /// The number of a question, counted over its whole run.
    QuestionId, "q"
}

impl RunName {
    /// The name nearest to `text` that git and the file system accept.
    pub fn new(text: &str) -> Self {
        Self(ref_component(text))
    }

    /// A short name made of the first words of `text`.
    pub fn of_words(text: &str) -> Self {
        const WORDS: usize = 5;
        const CHARS: usize = 40;
        let words = text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .take(WORDS);
        Self::new(
            &words
                .collect::<Vec<_>>()
                .join("-")
                .to_lowercase()
                .chars()
                .take(CHARS)
                .collect::<String>(),
        )
    }

    /// The branch that holds the checkpoints.
    pub fn branch(&self) -> String {
        format!("sdd/{self}/main")
    }

    pub fn task_branch(&self, task: &TaskId) -> String {
        format!("sdd/{self}/{}", task.slug())
    }

    /// The prefix of the refs that keep every attempt, ending in a slash.
    pub fn refs(&self) -> String {
        format!("refs/sdd/{self}/")
    }
}

impl TaskId {
    /// `task-<id>`, safe in a ref name or a path. Different ids give different slugs.
    pub fn slug(&self) -> String {
        let safe = ref_component(&self.0);
        if safe == self.0 {
            format!("task-{safe}")
        } else {
            format!("task-{safe}-{}", &Digest::of([&self.0]).0[..6])
        }
    }
}

impl ObjectId {
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

impl Digest {
    pub fn of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            // The length keeps ["ab", "c"] apart from ["a", "bc"].
            hasher.update((part.as_ref().len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(
            hasher.finalize()[..12]
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect(),
        )
    }
}

/// A commit with its tree. A candidate and its checkpoint are different commits with the same tree,
/// so compare the trees to learn whether two revisions have the same files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rev {
    pub commit: ObjectId,
    pub tree: ObjectId,
}

/// Leaves room in a 255-byte file name for the prefixes and suffixes that git and we add.
const MAX_COMPONENT_BYTES: usize = 100;

/// Makes `text` valid as one component of a ref name or of a path.
fn ref_component(text: &str) -> String {
    let mut safe = String::new();
    for c in text.chars() {
        let c = if c.is_alphanumeric() || matches!(c, '_' | '.') {
            c
        } else {
            '-'
        };
        let repeats = matches!(c, '-' | '.') && (safe.is_empty() || safe.ends_with(['-', '.']));
        if safe.len() + c.len_utf8() > MAX_COMPONENT_BYTES {
            break;
        }
        if !repeats {
            safe.push(c);
        }
    }
    let safe = safe.trim_end_matches(['-', '.']);
    match safe.strip_suffix(".lock") {
        Some(stem) => format!("{stem}-lock"),
        None if safe.is_empty() => "x".to_owned(),
        None => safe.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_made_safe_for_refs() {
        for (text, name) in [
            ("auth", "auth"),
            ("my plan (v2)", "my-plan-v2"),
            ("../x..y.lock", "x.y-lock"),
            ("计划", "计划"),
            ("~", "x"),
        ] {
            assert_eq!(RunName::new(text).as_str(), name);
        }
    }

    #[test]
    fn ids_that_differ_only_in_unsafe_characters_get_different_slugs() {
        assert_eq!(TaskId::from("1.2").slug(), "task-1.2");
        assert_ne!(TaskId::from("a b").slug(), TaskId::from("a/b").slug());
    }
}
