//! Checked copies of a run's commits, on a branch that has moved.

use super::commit_checker::{CheckedCommit, CommitChecker, Trial};
use super::project_check::ProjectCheck;
use super::{run_paths, tasks};
use crate::error::{Error, Result};
use crate::git::{Author, CommitInfo, TreeMerge};
use crate::id::Rev;
use crate::run::job::{CheckEnd, CheckResult};
use crate::run::{CheckSummary, Commit, RunState, Trailers, red_concern, waiver};
use crate::store::{Comparison, Counterpart, Missing};

pub(super) struct Replay<'a> {
    pub bench: &'a CommitChecker<'a>,
    pub state: &'a RunState,
    /// The name of the branch that has moved.
    pub branch: &'a str,
    pub comparison: &'a Comparison,
    pub force: bool,
    pub tell: &'a dyn Fn(&CheckedCommit),
}

/// A command of today's project check that no trailer names, and the first commit of those that
/// fail it now.
struct NewFailure {
    name: String,
    result: CheckResult,
}

impl Replay<'_> {
    /// Copies the missing commits onto `onto`, and gives the last copy. No ref moves.
    pub async fn run(&self, onto: &Rev, project: &mut ProjectCheck<'_>) -> Result<Rev> {
        let Self { bench, state, .. } = *self;
        let commits = &self.comparison.missing;
        let mut tip = onto.clone();
        if commits.is_empty() {
            return Ok(tip);
        }
        let stamped = commits
            .iter()
            .filter_map(|missing| missing.commit.sdd_commit.as_ref());
        let trials: Vec<_> = stamped
            .map(|commit| bench.trial(state, commit))
            .collect::<Result<_>>()?;
        bench.admit(state, &trials)?;
        let author = bench.repo().author()?;
        let mut failing = Vec::new();
        let mut is_checked = true;
        for missing in commits {
            let Some(copy) = self.copy(&author, missing, &tip).await? else {
                continue;
            };
            let original = &missing.commit;
            let stamped = original
                .sdd_commit
                .as_ref()
                .filter(|commit| commit.trailers != Trailers::Books);
            is_checked = stamped.is_some();
            let Some(commit) = stamped else {
                tip = copy;
                continue;
            };
            let stamp = self.check(commit, &copy, project, &mut failing).await?;
            tip = if stamp == commit.trailers {
                copy
            } else {
                let message = stamp.write(&commit.origin, &original.message_without_trailers());
                bench.repo().copy_commit(
                    &author,
                    &original.authorship,
                    &copy.tree,
                    &tip.commit,
                    &message,
                )?
            };
        }
        // The last copy may be of a commit of the user's, or of a task in another project than the
        // one that fails.
        if !is_checked || !failing.is_empty() {
            let mut paths = run_paths(bench.repo(), state)?;
            paths.extend(bench.repo().changed_paths(onto, &tip)?);
            let results = project
                .run(&tip, &paths, |check| state.red.contains(check))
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

    /// The commit's change on `onto`. `None` if the branch has another version of it, which leaves
    /// nothing to add.
    async fn copy(&self, author: &Author, missing: &Missing, onto: &Rev) -> Result<Option<Rev>> {
        let Self {
            bench,
            state,
            branch,
            ..
        } = *self;
        let original = &missing.commit;
        let name = name_of(original);
        let [parent] = &original.parents[..] else {
            let merge = format!("On {branch}, run `git merge {}`.", state.name.branch());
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
        // is carried.
        if let Some(Counterpart::Unchanged(older)) = &missing.counterpart
            && let TreeMerge::Clean(tree) = bench
                .carry(state, older.parent(), &older.rev, parent)
                .await?
        {
            from = bench.repo().snapshot_commit(&tree, None)?;
        }
        match bench.carry(state, &from, &original.rev, onto).await? {
            TreeMerge::Clean(tree) if tree == onto.tree && missing.counterpart.is_some() => {
                Ok(None)
            }
            TreeMerge::Clean(tree) => bench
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

    /// Runs the commit's own checks and today's project check on its copy, and gives the stamp that
    /// says how they ended.
    async fn check(
        &self,
        commit: &Commit,
        copy: &Rev,
        project: &mut ProjectCheck<'_>,
        failing: &mut Vec<NewFailure>,
    ) -> Result<Trailers> {
        let Self { bench, state, .. } = *self;
        let name = tasks(commit.trailers.task());
        let trial = Trial {
            at: copy,
            ..bench.trial(state, commit)?
        };
        // The branch may have brought a manifest, and with it a `setup` command.
        bench.admit(state, [&trial])?;
        let mut checked = CheckedCommit {
            results: bench.check(state, &trial).await?,
            commit: commit.clone(),
        };
        if let Some(failure) = checked.surprises().next().filter(|_| !self.force) {
            (self.tell)(&checked);
            return Err(self.refusal(&name, failure));
        }
        // A later checkpoint may mend what a check that is new finds in this one, so that is no
        // refusal yet.
        let added = project
            .run(copy, &trial.paths, |check| {
                commit.trailers.has_judged(check)
            })
            .await?;
        checked.results.extend(added.iter().cloned());
        note_failures(failing, &added, &name);
        failing.retain(|it| {
            !checked
                .results
                .iter()
                .any(|now| now.check == it.result.check && now.end == CheckEnd::Passed)
        });
        (self.tell)(&checked);
        Ok(restamp(&checked, self.force))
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

    /// A plain rebase would take along the commits that the run is only built on, and those that
    /// are squashed already.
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
            self.state.name.branch()
        )
    }
}

fn name_of(commit: &CommitInfo) -> String {
    match commit
        .sdd_commit
        .as_ref()
        .and_then(|commit| commit.trailers.task())
    {
        Some(task) => tasks([task]),
        None => format!("the commit {}", commit.rev.commit.short()),
    }
}

/// Forgets the commands that pass now, and blames `name` for those that have just begun to fail.
fn note_failures(failing: &mut Vec<NewFailure>, results: &[CheckResult], name: &str) {
    for result in results {
        if !result.end.is_failure() {
            failing.retain(|earlier| earlier.result.check != result.check);
        } else if failing
            .iter()
            .all(|earlier| earlier.result.check != result.check)
        {
            failing.push(NewFailure {
                name: name.to_owned(),
                result: result.clone(),
            });
        }
    }
}

/// The commit's stamp, saying what its checks have just shown.
fn restamp(checked: &CheckedCommit, is_forced: bool) -> Trailers {
    let summary = CheckSummary::of(&checked.results);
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
            for failure in checked.surprises() {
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
            Trailers::Task(checkpoint)
        }
        Trailers::Reverts { task, .. } => Trailers::Reverts {
            task,
            checks: summary.checks,
            red: summary.red,
        },
        Trailers::Books => Trailers::Books,
    }
}
