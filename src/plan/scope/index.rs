//! Finds the owners of the patterns that overlap a given pattern, without comparing every pair.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::components::ancestors;
use super::pattern::Pattern;

/// Patterns with their latest owners. An owner is a number that the caller chooses, such as a
/// task's index.
#[derive(Default)]
pub struct ScopeIndex<'a> {
    /// The key is a pattern's leading components that have no wildcard. Two patterns can overlap
    /// only if their keys are equal, or one key is a directory above the other.
    roots: BTreeMap<String, Vec<OwnedPattern<'a>>>,
}

struct OwnedPattern<'a> {
    pattern: Pattern,
    written: &'a str,
    owner: usize,
}

impl<'a> ScopeIndex<'a> {
    /// Gives `patterns` to `owner`. If the index already has one of them, `owner` replaces its
    /// previous owner.
    pub fn insert(&mut self, patterns: impl IntoIterator<Item = &'a String>, owner: usize) {
        for written in patterns {
            for pattern in Pattern::parse(written) {
                let patterns_here = self.roots.entry(pattern.root()).or_default();
                patterns_here.retain(|owned| owned.pattern != pattern);
                patterns_here.push(OwnedPattern {
                    pattern,
                    written,
                    owner,
                });
            }
        }
    }

    /// The owner and the text of each pattern in the index that overlaps one of `patterns`.
    pub fn overlapping<'b>(
        &self,
        patterns: impl IntoIterator<Item = &'b String>,
    ) -> Vec<(usize, &'a str)> {
        let mut found = Vec::new();
        for pattern in patterns
            .into_iter()
            .flat_map(|written| Pattern::parse(written))
        {
            let root = pattern.root();
            let inside = if root.is_empty() {
                String::new()
            } else {
                format!("{root}/")
            };
            let above = ancestors(&root).filter_map(|dir| self.roots.get(dir));
            let below = (self
                .roots
                .range::<str, _>((Bound::Excluded(inside.as_str()), Bound::Unbounded)))
            .map_while(|(dir, patterns_here)| dir.starts_with(&inside).then_some(patterns_here));
            let overlapping = above
                .chain(below)
                .flatten()
                .filter(|owned| owned.pattern.overlaps(&pattern));
            found.extend(overlapping.map(|owned| (owned.owner, owned.written)));
        }
        found
    }
}
