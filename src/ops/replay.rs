//! Copies a run's commits onto a branch that has moved, and checks each copy.

use super::commit_checker::{CheckRequest, CheckedCommit, CommitChecker};
use super::project_check::ProjectCheck;
use super::{is_blind, run_paths};
use crate::error::{Error, Result};
use crate::git::{Author, CommitInfo, TreeMerge};
use crate::id::Rev;
use crate::results::{KnownFailures, TestChange};
use crate::run::{
    CheckEnd, CheckResult, CheckSummary, Commit, Trailers, name_tasks, red_concern, waiver,
};
use crate::store::{Comparison, Counterpart, Missing};

pub(super) struct Replay<'a> {
    pub checker: &'a CommitChecker<'a>,

    /// The name of the branch that has moved.
    pub branch: &'a str,
    pub comparison: &'a Comparison,
    pub force: bool,
    pub on_checked: &'a dyn Fn(&CheckedCommit),
}

/// A failure of a command that is in today's project check but in no trailer. `name` describes the
/// commit at which the command began to fail.
struct NewFailure {
    name: String,
    result: CheckResult,
}

/// What the copies so far have shown.
struct ReplayFindings<'a> {
    destination: &'a Rev,
    /// The tests that tasks have left failing, and those that have been found to fail on the
    /// destination. What failed when the run began may have been mended there since.
    known: KnownFailures,
    failing: Vec<NewFailure>,
}

impl Replay<'_> {
    /// Copies the missing commits onto `onto`, and returns the last copy. No ref moves.
    pub async fn run(&self, onto: &Rev, project: &mut ProjectCheck<'_>) -> Result<Rev> {
        let checker = self.checker;
        let state = checker.state;
        let repo = checker.repo();
        let commits = &self.comparison.missing;
        let mut tip = onto.clone();
        if commits.is_empty() {
            return Ok(tip);
        }
        let requests: Vec<_> = commits
            .iter()
            .filter_map(|missing| missing.commit.sdd_commit.as_ref())
            .map(|commit| checker.request(commit))
            .collect::<Result<_>>()?;
        checker.ensure_approved(&requests)?;
        let author = repo.author()?;
        let first = commits.iter().find_map(|it| it.commit.sdd_commit.as_ref());
        let known = first
            .map(|it| state.tests.listed_at(&it.rev.commit).left_by_tasks())
            .unwrap_or_default();
        let mut found = ReplayFindings {
            destination: onto,
            known,
            failing: Vec::new(),
        };
        let mut is_checked = true;
        for missing in commits {
            let Some(copy) = self.copy(&author, missing, &tip).await? else {
                continue;
            };
            let original = &missing.commit;
            let with_checks = original
                .sdd_commit
                .as_ref()
                .filter(|commit| commit.trailers != Trailers::Bookkeeping);
            is_checked = with_checks.is_some();
            let Some(commit) = with_checks else {
                tip = copy;
                continue;
            };
            let trailers = self.check(commit, &copy, project, &mut found).await?;
            tip = if trailers == commit.trailers {
                copy
            } else {
                let message = trailers.write(&commit.origin, &original.message_without_trailers());
                repo.copy_commit(
                    &author,
                    &original.authorship,
                    &copy.tree,
                    &tip.commit,
                    &message,
                )?
            };
        }
        let mut failing = found.failing;
        // The last copy may be of a commit of the user's, or of a task in another project than the
        // one that fails.
        if !is_checked || !failing.is_empty() {
            let mut paths = run_paths(repo, state)?;
            paths.extend(repo.changed_paths(onto, &tip)?);
            let results = project
                .run(&tip, &paths, |check| is_blind(state, check))
                .await?;
            note_failures(
                &mut failing,
                &results,
                &format!("the last commit of {}", state.name.branch()),
            );
        }
        match failing.first().filter(|_| !self.force) {
            Some(NewFailure { name, result }) => Err(self.refusal(name, result)),
            None => Ok(tip),
        }
    }

    /// Copies one commit onto `onto`. Returns `None` if the branch has another version of the
    /// commit, and the copy would add nothing to it.
    async fn copy(&self, author: &Author, missing: &Missing, onto: &Rev) -> Result<Option<Rev>> {
        let Self {
            checker, branch, ..
        } = *self;
        let original = &missing.commit;
        let name = name_of(original);
        let [parent] = &original.parents[..] else {
            let merge = format!(
                "On {branch}, run `git merge {}`.",
                checker.state.name.branch()
            );
            let hint = if self.comparison.foreign.is_empty() {
                merge
            } else {
                self.rebase_hint()
            };
            return Err(Error::failure(format!(
                "{branch} has moved, and {name} is a merge, which cannot be replayed"
            ))
            .hint(format!("Nothing has changed. {hint}")));
        };
        let mut from = parent.clone();
        // The branch has the checkpoint as it was before the user amended it, so only the amendment
        // is rebased.
        if let Some(Counterpart::Unchanged(older)) = &missing.counterpart
            && let TreeMerge::Clean(tree) =
                checker.rebase(older.parent(), &older.rev, parent).await?
        {
            from = checker.repo().snapshot_commit(&tree, None)?;
        }
        match checker.rebase(&from, &original.rev, onto).await? {
            TreeMerge::Clean(tree) if tree == onto.tree && missing.counterpart.is_some() => {
                Ok(None)
            }
            TreeMerge::Clean(tree) => checker
                .repo()
                .copy_commit(
                    author,
                    &original.authorship,
                    &tree,
                    &onto.commit,
                    &original.message,
                )
                .map(Some),
            TreeMerge::Conflict(paths) => Err(Error::failure(format!(
                "{name} conflicts with {branch} in {}",
                paths.join(", ")
            ))
            .hint(format!("Nothing has changed. {}", self.rebase_hint()))),
        }
    }

    /// Runs the commit's own checks and today's project check on its copy, and returns trailers
    /// that say how the checks ended.
    async fn check(
        &self,
        commit: &Commit,
        copy: &Rev,
        project: &mut ProjectCheck<'_>,
        found: &mut ReplayFindings<'_>,
    ) -> Result<Trailers> {
        let ReplayFindings {
            destination,
            known,
            failing,
        } = found;
        let checker = self.checker;
        let name = name_tasks(commit.trailers.task());
        let request = CheckRequest {
            at: copy,
            ..checker.request(commit)?
        };
        // The branch may have brought a manifest, and with it a `setup` command.
        checker.ensure_approved([&request])?;
        let mut listed = commit.trailers.tests().changes.clone();
        listed.take(TestChange::Known);
        known.apply(&listed);
        let mut checked = checker
            .recheck(commit, &request, known.clone(), Some(destination))
            .await?;
        if let Some(failure) = checked.unexpected_failures().next().filter(|_| !self.force) {
            (self.on_checked)(&checked);
            return Err(self.refusal(&name, failure));
        }
        // A later checkpoint may fix what a new check finds in this one, so such a failure does not
        // refuse the merge yet.
        let added = project
            .run(copy, &request.paths, |check| {
                commit.trailers.has_judged(check)
            })
            .await?;
        note_failures(failing, &added, &name);
        checked.results.extend(added);
        failing.retain(|it| {
            !checked
                .results
                .iter()
                .any(|now| now.check == it.result.check && now.end == CheckEnd::Passed)
        });
        (self.on_checked)(&checked);
        let trailers = updated_trailers(&checked, self.force);
        known.apply(&trailers.tests().changes);
        Ok(trailers)
    }

    fn refusal(&self, name: &str, failure: &CheckResult) -> Error {
        let branch = self.branch;
        Error::failure(format!(
            "{name} does not hold on today's {branch}: {}",
            failure.summary()
        ))
        .hint(format!(
            "Nothing has changed. Mend {branch} or the task, or merge with --force, and the \
             commit will say what fails."
        ))
    }

    /// Tells the user how to rebase the run. A plain rebase would also copy the commits that the
    /// run is only built on, and those that have been squashed already.
    fn rebase_hint(&self) -> String {
        let Self {
            branch, comparison, ..
        } = *self;
        let squashed = comparison.squashes.last().map(|(_, last)| last);
        let upstream = match squashed.or(comparison.foreign.last().map(|commit| &commit.rev)) {
            Some(last) => format!("--onto {branch} {}", last.commit.short()),
            None => branch.to_owned(),
        };
        format!(
            "Resolve it with `git rebase {upstream} {}`, switch back to {branch}, and run `git \
             sdd verify` and this command again.",
            self.checker.state.name.branch()
        )
    }
}

fn name_of(commit: &CommitInfo) -> String {
    match commit
        .sdd_commit
        .as_ref()
        .and_then(|commit| commit.trailers.task())
    {
        Some(task) => name_tasks([task]),
        None => format!("the commit {}", commit.rev.commit.short()),
    }
}

/// Forgets the commands that pass now, and blames `name` for those that have just begun to fail.
fn note_failures(failing: &mut Vec<NewFailure>, results: &[CheckResult], name: &str) {
    for result in results {
        let is_other = |earlier: &NewFailure| earlier.result.check != result.check;
        if !result.end.is_failure() {
            failing.retain(is_other);
        } else if failing.iter().all(is_other) {
            failing.push(NewFailure {
                name: name.to_owned(),
                result: result.clone(),
            });
        }
    }
}

/// The commit's trailers, updated with the results of its checks.
fn updated_trailers(checked: &CheckedCommit, is_forced: bool) -> Trailers {
    let summary = CheckSummary::of(&checked.results);
    let mut tests = checked.commit.trailers.tests().clone();
    tests.counts = summary.counts.clone();
    tests.changes.take(TestChange::Known);
    for result in &checked.results {
        tests.add_findings(result);
    }
    match checked.commit.trailers.clone() {
        Trailers::Task(mut checkpoint) => {
            for mended in checkpoint
                .red
                .iter()
                .filter(|check| !summary.red.contains(check))
            {
                checkpoint
                    .concerns
                    .retain(|concern| *concern != red_concern(mended));
            }
            for failure in checked.unexpected_failures() {
                if is_forced {
                    checkpoint.waived.push(waiver(&failure.check));
                    checkpoint
                        .concerns
                        .push(format!("merged by force: {}", failure.summary()));
                } else {
                    checkpoint.concerns.push(red_concern(&failure.check));
                }
                checkpoint.with_concerns = true;
            }
            checkpoint.set_checks(summary);
            checkpoint.tests = tests;
            Trailers::Task(checkpoint)
        }
        Trailers::Reverts { task, .. } => Trailers::Reverts {
            task,
            checks: summary.checks,
            red: summary.red,
            tests,
        },
        Trailers::Bookkeeping => Trailers::Bookkeeping,
    }
}
