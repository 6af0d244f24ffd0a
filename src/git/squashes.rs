//! Finding the commits of another branch that hold several of a run's commits at once.
//!
//! A squash seldom has a run's change to the letter: a reviewer's suggestion or a resolved conflict is in it too. So a
//! checkpoint counts as held if most of its lines are. A commit of the user's has to be there whole.

use std::collections::{BTreeSet, HashMap};

use bstr::{BString, ByteSlice};
use git2::{Oid, Tree};

use super::same_change::{FileEdit, FileVersion, version};
use super::{Original, Repo};
use crate::error::Result;
use crate::id::Rev;
use crate::run::Trailers;

/// How many of a checkpoint's changed lines a squash has to have.
const ENOUGH_PERCENT: usize = 80;

/// A commit that a squash may hold.
#[derive(Clone, Copy)]
pub struct Sought<'a> {
    pub commit: &'a Original,
    /// It is as git-sdd made it, so an edit of it on the other branch is the user's later word.
    pub may_differ: bool,
}

pub struct Squash<'a> {
    pub commit: &'a Original,
    /// How many commits it holds, from the first that no earlier squash holds.
    pub count: usize,
}

impl Repo {
    /// Those of `candidates` that hold the first few of `commits`, then the next few, and so on. Both are oldest first.
    pub fn squashes<'a>(&self, commits: &[Sought<'_>], candidates: &[&'a Original]) -> Result<Vec<Squash<'a>>> {
        let mut found = Vec::new();
        if commits.is_empty() || candidates.is_empty() {
            return Ok(found);
        }
        let mut search = Search::new(self, commits)?;
        let mut start = 0;
        for candidate in candidates {
            let end = named_in_message(commits, candidate).max(search.held_by(candidate, start)?);
            if end > start {
                found.push(Squash { commit: candidate, count: end - start });
                start = end;
            }
            if start == commits.len() {
                break;
            }
        }
        Ok(found)
    }
}

/// How many of `commits`, from the first and in their order, have their trailers in the candidate's message.
fn named_in_message(commits: &[Sought<'_>], candidate: &Original) -> usize {
    if candidate.stamped.is_some() {
        return 0;
    }
    let mut kept = Trailers::read_squashed(&candidate.message).into_iter();
    let is_named = |sought: &&Sought<'_>| {
        let Some(commit) = sought.commit.stamped.as_ref().filter(|_| sought.may_differ) else { return false };
        kept.any(|(origin, stamp)| origin == commit.origin && stamp.does_the_same(&commit.trailers))
    };
    commits.iter().take_while(is_named).count()
}

struct Search<'a> {
    repo: &'a Repo,
    commits: &'a [Sought<'a>],
    edits: Vec<Vec<FileEdit>>,
    /// For each commit and each of its edits, the lines whose number it changes, as places in `lines`.
    changed_lines: Vec<Vec<Vec<usize>>>,
    /// Every line that some commit adds or removes, with its place.
    lines: HashMap<BString, usize>,
    /// How often each of those lines is in a blob.
    counts: HashMap<Oid, HashMap<usize, usize>>,
}

impl<'a> Search<'a> {
    fn new(repo: &'a Repo, commits: &'a [Sought<'a>]) -> Result<Self> {
        let edits: Vec<_> = commits.iter().map(|sought| repo.edits(sought.commit)).collect::<Result<_>>()?;
        let mut lines = HashMap::new();
        let mut changed_lines = Vec::new();
        for (sought, edits) in commits.iter().zip(&edits) {
            let tree = repo.find_tree(&sought.commit.rev.tree)?;
            let mut of_edit = |FileEdit { path, before }: &FileEdit| {
                let mut balance = HashMap::new();
                for (side, sign) in [(*before, -1), (version(&tree, path), 1)] {
                    for_each_line(repo, side, |line| *balance.entry(BString::from(line)).or_insert(0) += sign);
                }
                let changed = balance.into_iter().filter(|(_, balance)| *balance != 0);
                Vec::from_iter(changed.map(|(line, _)| {
                    let next = lines.len();
                    *lines.entry(line).or_insert(next)
                }))
            };
            changed_lines.push(edits.iter().map(&mut of_edit).collect());
        }
        Ok(Self { repo, commits, edits, changed_lines, lines, counts: HashMap::new() })
    }

    /// The end of the longest row of commits from `start` that `candidate` brings to its branch.
    fn held_by(&mut self, candidate: &Original, start: usize) -> Result<usize> {
        if candidate.parents.is_empty() {
            return Ok(start);
        }
        let Some(first_brought) = self.first_brought(candidate, start)? else { return Ok(start) };
        for end in (first_brought + 1..=self.commits.len()).rev() {
            if self.holds(&candidate.rev, start, end)? {
                // A commit from before a task lacks its files too, and does not hold its revert for that.
                return Ok(if self.holds(candidate.parent(), start, end)? { start } else { end });
            }
        }
        Ok(start)
    }

    /// The first commit from `start` of whose change `candidate` makes any part. This rules out most candidates cheaply.
    fn first_brought(&mut self, candidate: &Original, start: usize) -> Result<Option<usize>> {
        let repo = self.repo;
        let touched: BTreeSet<_> =
            repo.differing_paths(&candidate.parent().tree, &candidate.rev.tree)?.into_iter().collect();
        let old = repo.find_tree(&candidate.parent().tree)?;
        let new = repo.find_tree(&candidate.rev.tree)?;
        for commit in start..self.commits.len() {
            for edit in 0..self.edits[commit].len() {
                let path = &self.edits[commit][edit].path;
                if !touched.contains(path) {
                    continue;
                }
                let sides = [version(&old, path), version(&new, path)];
                let [old, new] = self.counted(sides);
                let lines = &self.changed_lines[commit][edit];
                if lines.is_empty() || lines.iter().any(|line| self.count(old, *line) != self.count(new, *line)) {
                    return Ok(Some(commit));
                }
            }
        }
        Ok(None)
    }

    fn holds(&mut self, holder: &Rev, start: usize, end: usize) -> Result<bool> {
        let repo = self.repo;
        let last = &self.commits[end - 1].commit.rev;
        let theirs = repo.find_tree(&holder.tree)?;
        let ours = repo.find_tree(&last.tree)?;
        for commit in (start..end).rev() {
            let is_held = (self.commits[commit].may_differ && self.has_most_lines(commit, &theirs, &ours))
                || repo.has_edits(holder, &self.edits[commit..=commit], last)?;
            if !is_held {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Of the lines that the commit changed and that `ours` still has so: whether `theirs` has most, and some in each file.
    fn has_most_lines(&mut self, commit: usize, theirs: &Tree<'_>, ours: &Tree<'_>) -> bool {
        let mut held = 0;
        let mut all = 0;
        for edit in 0..self.edits[commit].len() {
            let FileEdit { path, before } = &self.edits[commit][edit];
            let sides = [*before, version(ours, path), version(theirs, path)];
            let [before, ours, theirs] = self.counted(sides);
            let direction = |side, line| self.count(side, line).cmp(&self.count(before, line));
            let lasting = self.changed_lines[commit][edit].iter().filter(|line| direction(ours, **line).is_ne());
            let alike = lasting.clone().filter(|line| direction(theirs, **line) == direction(ours, **line)).count();
            if alike == 0 && theirs != ours {
                return false;
            }
            held += alike;
            all += lasting.count();
        }
        held * 100 >= all * ENOUGH_PERCENT
    }

    /// Makes [`Self::count`] ready for these versions.
    fn counted<const N: usize>(&mut self, sides: [Option<FileVersion>; N]) -> [Option<FileVersion>; N] {
        for file in sides.into_iter().flatten() {
            self.counts.entry(file.id).or_insert_with(|| {
                let mut counts = HashMap::new();
                for_each_line(self.repo, Some(file), |line| {
                    if let Some(place) = self.lines.get(line.as_bstr()) {
                        *counts.entry(*place).or_insert(0) += 1;
                    }
                });
                counts
            });
        }
        sides
    }

    fn count(&self, side: Option<FileVersion>, line: usize) -> usize {
        side.and_then(|file| self.counts[&file.id].get(&line).copied()).unwrap_or(0)
    }
}

/// Blank lines and lone brackets are in every change, so they say nothing. A binary file has no lines.
fn for_each_line(repo: &Repo, side: Option<FileVersion>, each: impl FnMut(&[u8])) {
    let blob = side.and_then(|file| repo.inner.find_blob(file.id).ok()).filter(|blob| !blob.is_binary());
    let says_something = |line: &&[u8]| line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    blob.iter().flat_map(|blob| blob.content().lines()).filter(says_something).for_each(each);
}
