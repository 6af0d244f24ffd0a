//! The rule by which git ignores a path, as `git check-ignore` reports it.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::ByteSlice;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct IgnoreRule {
    /// The file that contains the rule. For a file in the tree, the path is relative to the top.
    pub source: String,
    pub pattern: String,
}

impl IgnoreRule {
    /// Parses the output of `git check-ignore -v -z` into the ignored paths, each with its rule.
    pub(super) fn parse(listed: &[u8]) -> BTreeMap<&[u8], Self> {
        let fields: Vec<_> = listed.split_str("\0").collect();
        let text = |field: &[u8]| field.to_str_lossy().into_owned();
        fields
            .as_chunks()
            .0
            .iter()
            .filter(|[_, _, pattern, _]| !pattern.starts_with(b"!"))
            .map(|[source, _, pattern, path]| {
                (
                    *path,
                    Self {
                        source: text(source),
                        pattern: text(pattern),
                    },
                )
            })
            .collect()
    }

    /// Whether the rule is in a `.gitignore` of the tree. Any other rule, such as one in
    /// `info/exclude`, exists only on this machine.
    pub fn is_in_tree(&self) -> bool {
        let source = Path::new(&self.source);
        source.is_relative() && source.ends_with(".gitignore")
    }

    /// Whether this rule is a line of `rules`, the content of a `.gitignore`.
    pub fn is_listed_in(&self, rules: &[u8]) -> bool {
        rules
            .to_str_lossy()
            .trim_start_matches('\u{feff}')
            .lines()
            .any(|line| line.trim_end() == self.pattern.trim_end())
    }
}
