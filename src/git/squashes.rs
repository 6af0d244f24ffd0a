//! Finds squash merges: commits on another branch that contain several of a run's commits at once.
//!
//! A squash seldom has exactly the run's change, because a reviewer's suggestion or a resolved
//! conflict is in it too. So a checkpoint counts as contained if most of its lines are. A commit
//! that the user made has to be contained in full.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};
use git2::{Oid, Tree};

use super::same_change::{FileEdit, PathVersion, version};
use super::{CommitInfo, Repo};
use crate::error::Result;
use crate::id::Rev;
use crate::run::Trailers;

/// How many of a checkpoint's changed lines a squash has to have.
const ENOUGH_PERCENT: usize = 80;

/// A commit that may have been squashed.
#[derive(Clone, Copy)]
pub struct SquashMember<'a> {
    pub commit: &'a CommitInfo,
    /// Whether a close match is enough. This is set for a commit that is as git-sdd made it, since
    /// a difference on the other branch is then the user's later edit.
    pub may_differ: bool,
}

/// A commit that was found to be a squash.
pub struct FoundSquash<'a> {
    pub commit: &'a CommitInfo,
    /// How many commits it contains, counted from the first one that no earlier squash contains.
    pub count: usize,
}

impl Repo {
    /// Finds the candidate that contains the first few of `commits`, then the one that contains the
    /// next few, and so on. Both lists are oldest first.
    pub fn find_squashes<'a>(
        &self,
        commits: &[SquashMember<'_>],
        candidates: &[&'a CommitInfo],
    ) -> Result<Vec<FoundSquash<'a>>> {
        let mut found = Vec::new();
        if commits.is_empty() || candidates.is_empty() {
            return Ok(found);
        }
        let mut search = SquashSearch::new(self, commits)?;
        let mut start = 0;
        for candidate in candidates {
            let end = named_in_message(commits, candidate).max(search.held_by(candidate, start)?);
            if end > start {
                found.push(FoundSquash {
                    commit: candidate,
                    count: end - start,
                });
                start = end;
            }
            if start == commits.len() {
                break;
            }
        }
        Ok(found)
    }
}

/// How many of `commits`, from the first and in their order, have their trailers in the candidate's
/// message.
fn named_in_message(commits: &[SquashMember<'_>], candidate: &CommitInfo) -> usize {
    if candidate.sdd_commit.is_some() {
        return 0;
    }
    let mut kept = Trailers::read_squashed(&candidate.message).into_iter();
    let is_named = |member: &&SquashMember<'_>| {
        member.may_differ
            && member.commit.sdd_commit.as_ref().is_some_and(|commit| {
                kept.any(|(origin, trailers)| {
                    origin == commit.origin && trailers.does_the_same(&commit.trailers)
                })
            })
    };
    commits.iter().take_while(is_named).count()
}

/// The changes of the commits that are being looked for, with a cache of line counts.
struct SquashSearch<'a> {
    repo: &'a Repo,
    commits: &'a [SquashMember<'a>],
    /// The edits of each commit.
    edits: Vec<Vec<FileEdit>>,
    /// For each edit of each commit, the lines whose number of occurrences the edit changes, as
    /// ids from `lines`.
    changed_lines: Vec<Vec<Vec<usize>>>,
    /// Every line that some commit adds or removes, with an id for it.
    lines: HashMap<BString, usize>,
    /// For each blob seen so far, how often each of those lines occurs in it.
    counts: HashMap<Oid, HashMap<usize, usize>>,
}

impl<'a> SquashSearch<'a> {
    fn new(repo: &'a Repo, commits: &'a [SquashMember<'a>]) -> Result<Self> {
        let edits: Vec<_> = commits
            .iter()
            .map(|member| repo.edits(member.commit))
            .collect::<Result<_>>()?;
        let mut lines = HashMap::new();
        let mut changed_lines = Vec::new();
        for (member, edits) in commits.iter().zip(&edits) {
            let tree = repo.find_tree(&member.commit.rev.tree)?;
            let mut of_edit = |FileEdit { path, before }: &FileEdit| {
                let mut balance = HashMap::new();
                for (side, sign) in [(*before, -1), (version(&tree, path), 1)] {
                    for_each_line(repo, side, |line| {
                        *balance.entry(BString::from(line)).or_insert(0) += sign
                    });
                }
                let changed = balance.into_iter().filter(|(_, balance)| *balance != 0);
                Vec::from_iter(changed.map(|(line, _)| {
                    let next = lines.len();
                    *lines.entry(line).or_insert(next)
                }))
            };
            changed_lines.push(edits.iter().map(&mut of_edit).collect());
        }
        Ok(Self {
            repo,
            commits,
            edits,
            changed_lines,
            lines,
            counts: HashMap::new(),
        })
    }

    /// The exclusive end of the longest sequence of commits from `start` that `candidate`
    /// introduces to its branch.
    fn held_by(&mut self, candidate: &CommitInfo, start: usize) -> Result<usize> {
        if candidate.parents.is_empty() {
            return Ok(start);
        }
        let Some(first_brought) = self.first_brought(candidate, start)? else {
            return Ok(start);
        };
        for end in (first_brought + 1..=self.commits.len()).rev() {
            if self.holds(&candidate.rev, start, end)? {
                // If the parent matches too, the candidate did not introduce the change. For
                // example, a commit from before a task lacks the task's files, but does not
                // therefore contain the task's revert.
                return Ok(if self.holds(candidate.parent(), start, end)? {
                    start
                } else {
                    end
                });
            }
        }
        Ok(start)
    }

    /// The first commit from `start` whose change `candidate` makes at least in part. This rules
    /// out most candidates cheaply.
    fn first_brought(&mut self, candidate: &CommitInfo, start: usize) -> Result<Option<usize>> {
        let repo = self.repo;
        let touched = repo.differences(&candidate.parent().tree, &candidate.rev.tree)?;
        let old = repo.find_tree(&candidate.parent().tree)?;
        let new = repo.find_tree(&candidate.rev.tree)?;
        for commit in start..self.commits.len() {
            for edit in 0..self.edits[commit].len() {
                let path = &self.edits[commit][edit].path;
                if !touched.contains_key(path) {
                    continue;
                }
                let old = version(&old, path);
                let new = version(&new, path);
                self.prepare_counts(&[old, new]);
                let lines = &self.changed_lines[commit][edit];
                if lines.is_empty()
                    || lines
                        .iter()
                        .any(|line| self.count(old, *line) != self.count(new, *line))
                {
                    return Ok(Some(commit));
                }
            }
        }
        Ok(None)
    }

    /// Whether the files of `holder` contain the changes of the commits in `start..end`.
    fn holds(&mut self, holder: &Rev, start: usize, end: usize) -> Result<bool> {
        let repo = self.repo;
        let last = &self.commits[end - 1].commit.rev;
        let theirs = repo.find_tree(&holder.tree)?;
        let ours = repo.find_tree(&last.tree)?;
        for commit in (start..end).rev() {
            let is_held = (self.commits[commit].may_differ
                && self.has_most_lines(commit, &theirs, &ours))
                || repo.has_edits(holder, &self.edits[commit..=commit], last)?;
            if !is_held {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether `theirs` has most of the commit's line changes, and at least one in each file where
    /// it differs from `ours`. Only the changes that survive in `ours` are counted.
    fn has_most_lines(&mut self, commit: usize, theirs: &Tree<'_>, ours: &Tree<'_>) -> bool {
        let mut held = 0;
        let mut all = 0;
        for edit in 0..self.edits[commit].len() {
            let FileEdit { path, before } = &self.edits[commit][edit];
            let before = *before;
            let ours = version(ours, path);
            let theirs = version(theirs, path);
            self.prepare_counts(&[before, ours, theirs]);
            let direction = |side, line| self.count(side, line).cmp(&self.count(before, line));
            let lasting = self.changed_lines[commit][edit]
                .iter()
                .filter(|line| direction(ours, **line).is_ne());
            let alike = lasting
                .clone()
                .filter(|line| direction(theirs, **line) == direction(ours, **line))
                .count();
            if alike == 0 && theirs != ours {
                return false;
            }
            held += alike;
            all += lasting.count();
        }
        held * 100 >= all * ENOUGH_PERCENT
    }

    /// Counts the lines of these versions for [`Self::count`].
    fn prepare_counts(&mut self, sides: &[Option<PathVersion>]) {
        for file in sides.iter().flatten() {
            self.counts.entry(file.id).or_insert_with(|| {
                let mut counts = HashMap::new();
                for_each_line(self.repo, Some(*file), |line| {
                    if let Some(index) = self.lines.get(line.as_bstr()) {
                        *counts.entry(*index).or_insert(0) += 1;
                    }
                });
                counts
            });
        }
    }

    fn count(&self, side: Option<PathVersion>, line: usize) -> usize {
        side.and_then(|file| self.counts[&file.id].get(&line).copied())
            .unwrap_or(0)
    }
}

/// Calls `each` with the significant lines of a file. Blank lines and lone brackets are skipped,
/// because every change has them. A binary file has no lines.
fn for_each_line(repo: &Repo, side: Option<PathVersion>, each: impl FnMut(&[u8])) {
    let is_significant = |line: &&[u8]| {
        line.iter()
            .any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
    };
    if let Some(file) = side
        && let Ok(blob) = repo.inner.find_blob(file.id)
        && !blob.is_binary()
    {
        blob.content().lines().filter(is_significant).for_each(each);
    }
}
