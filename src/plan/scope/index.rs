//! Finds who holds a pattern that overlaps another, without comparing every pair.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::lineage;
use super::pattern::Pattern;

/// Patterns, each with its latest holder, filed under their leading plain components.
#[derive(Debug, Default)]
pub struct ScopeIndex<'a> {
    roots: BTreeMap<String, Vec<Held<'a>>>,
}

#[derive(Debug)]
struct Held<'a> {
    pattern: Pattern,
    written: &'a str,
    holder: usize,
}

impl<'a> ScopeIndex<'a> {
    /// A pattern that is already held passes to `holder`.
    pub fn insert(&mut self, patterns: impl IntoIterator<Item = &'a String>, holder: usize) {
        for written in patterns {
            for pattern in Pattern::parse(written) {
                let filed = self.roots.entry(pattern.root()).or_default();
                filed.retain(|held| held.pattern != pattern);
                filed.push(Held { pattern, written, holder });
            }
        }
    }

    /// The holder and the text of each pattern that overlaps one of `patterns`.
    pub fn overlapping<'b>(&self, patterns: impl IntoIterator<Item = &'b String>) -> Vec<(usize, &'a str)> {
        let mut found = Vec::new();
        for pattern in patterns.into_iter().flat_map(|written| Pattern::parse(written)) {
            let root = pattern.root();
            let inside = if root.is_empty() { String::new() } else { format!("{root}/") };
            let above = lineage(&root).filter_map(|dir| self.roots.get(dir));
            let below = (self.roots.range::<str, _>((Bound::Excluded(inside.as_str()), Bound::Unbounded)))
                .map_while(|(dir, filed)| dir.starts_with(&inside).then_some(filed));
            let overlapping = above.chain(below).flatten().filter(|held| held.pattern.overlaps(&pattern));
            found.extend(overlapping.map(|held| (held.holder, held.written)));
        }
        found
    }
}
