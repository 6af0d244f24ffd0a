//! The work of `git sdd bisect`: a binary search for the first checkpoint at which a command fails.

use std::collections::BTreeSet;

use super::commit_checker::{CheckRequest, CommitChecker};
use super::{ends_red, run_branch_commits, run_paths};
use crate::error::{Error, Result};
use crate::id::{Rev, TaskId};
use crate::plan::Check;
use crate::results::{TestChange, TestId};
use crate::run::judge::Expectations;
use crate::run::{CheckEnd, CheckResult, Commit, Trailers};

/// With this exit code a command says that it cannot judge a commit, as under `git bisect run`.
const SKIP: i32 = 125;

/// A commit of the run branch at which the command can be tried.
#[derive(Clone)]
pub enum BisectPoint {
    Base(Rev),
    Ours(Box<Commit>),
    /// The last of one or more commits that git-sdd did not make.
    Foreign(Rev),
}

pub enum BisectVerdict {
    Good,
    Bad(Box<CheckResult>),
    /// The commit cannot be judged, for the given reason.
    Skipped(String),
}

pub enum BisectResult {
    /// The command first fails at `point`. The `skipped` points come just before it, and any of
    /// them may be the true cause.
    Culprit {
        point: BisectPoint,
        failure: CheckResult,
        skipped: Vec<BisectPoint>,
    },
    BaseFails(CheckResult),
    /// The command passes at the last point that could be judged. The `skipped` points come after
    /// that one.
    TipPasses {
        skipped: Vec<BisectPoint>,
    },
    NothingJudged,
}

impl BisectPoint {
    pub fn rev(&self) -> &Rev {
        match self {
            Self::Base(rev) | Self::Foreign(rev) => rev,
            Self::Ours(commit) => &commit.rev,
        }
    }

    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Ours(commit) => commit.trailers.task(),
            Self::Base(_) | Self::Foreign(_) => None,
        }
    }
}

/// Searches the run's checkpoints, and calls `on_verdict` for each point that it tries. The user
/// has just typed `command`, so it needs no approval.
pub async fn bisect(
    checker: &CommitChecker<'_>,
    command: Option<&str>,
    test: Option<&str>,
    on_verdict: &dyn Fn(&BisectPoint, &BisectVerdict),
) -> Result<BisectResult> {
    let state = checker.state;
    let repo = checker.repo();
    let mut commits = run_branch_commits(repo, state)?;
    commits.retain(|commit| !commit.is_inseparable());
    if commits.is_empty() {
        return Err(Error::usage(format!(
            "the run `{}` has no checkpoint to search",
            state.name
        )));
    }
    let points = points(&commits, &state.tip);
    let paths = run_paths(repo, state)?;
    let project = match command {
        Some(_) => Vec::new(),
        None => checker
            .context
            .project_checks(&state.tip, &state.tip, &paths)?,
    };
    let checks: Vec<_> = command
        .map(Check::command)
        .into_iter()
        .chain(project.clone())
        .collect();
    if checks.is_empty() {
        return Err(
            Error::usage("the repository has no project check to find the test with")
                .hint("Name the command: `git sdd bisect --test NAME -- CMD`."),
        );
    }
    let setups: Vec<_> = points
        .iter()
        .map(|it| CheckRequest {
            at: it.point.rev(),
            paths: paths.clone(),
            checks: &project,
        })
        .collect();
    checker.ensure_approved(&setups)?;

    let judge = async |at: usize| {
        let SearchPoint {
            point,
            red_by_design,
            planned,
        } = &points[at];
        let is_red = match test {
            Some(name) => planned.iter().any(|id| id.answers_to(name)),
            None => *red_by_design || !planned.is_empty(),
        };
        let verdict = if is_red {
            BisectVerdict::Skipped("red by the plan's design".into())
        } else {
            let expected = test.map(|name| Expectations {
                sought: Some(name.to_owned()),
                ..Expectations::default()
            });
            let results = checker
                .run(point.rev(), &paths, checks.clone(), expected)
                .await?;
            match test {
                Some(name) => test_verdict(name, results, at + 1 == points.len())?,
                None => verdict(results, point)?,
            }
        };
        on_verdict(point, &verdict);
        Ok(verdict)
    };
    let SearchBounds { good, bad } = search(points.len(), judge).await?;
    let start = good.map_or(0, |good| good + 1);
    let end = bad.as_ref().map_or(points.len(), |(at, _)| *at);
    let skipped = points[start..end]
        .iter()
        .map(|it| it.point.clone())
        .collect();
    Ok(match bad {
        Some((0, failure)) => BisectResult::BaseFails(failure),
        Some((at, failure)) => BisectResult::Culprit {
            point: points[at].point.clone(),
            failure,
            skipped,
        },
        None if good.is_some() => BisectResult::TipPasses { skipped },
        None => BisectResult::NothingJudged,
    })
}

/// A point in the order of the search.
struct SearchPoint {
    point: BisectPoint,
    /// Whether the plan intends checks to fail here. That starts with a task that ends on a
    /// failing test, and lasts for as long as any check that this task turned red stays red.
    red_by_design: bool,
    /// The tests that fail here because the plan intends it.
    planned: BTreeSet<TestId>,
}

/// The points to search, from the run's base to its tip.
fn points(commits: &[Commit], tip: &Rev) -> Vec<SearchPoint> {
    let ordinary = |point| SearchPoint {
        point,
        red_by_design: false,
        planned: BTreeSet::new(),
    };
    let mut points = Vec::new();
    let mut last = None;
    let mut meant_to_fail: BTreeSet<&Check> = BTreeSet::new();
    let mut red_before: &[Check] = &[];
    let mut planned = BTreeSet::new();
    for commit in commits {
        match last.replace(&commit.rev) {
            None => points.push(ordinary(BisectPoint::Base(commit.parent.clone()))),
            Some(last) if *last != commit.parent => {
                points.push(ordinary(BisectPoint::Foreign(commit.parent.clone())))
            }
            Some(_) => {}
        }
        if commit.trailers != Trailers::Bookkeeping {
            let (_, red) = commit.trailers.checks();
            let tests = commit.trailers.tests();
            meant_to_fail.retain(|check| red.contains(check));
            meant_to_fail.extend(red.iter().filter(|check| {
                ends_red(&commit.trailers)
                    && !red_before.contains(check)
                    && tests.counts_of(check).is_none()
            }));
            planned.retain(|id| {
                [TestChange::Mended, TestChange::Lost]
                    .iter()
                    .all(|it| !tests.changes.get(*it).contains(id))
            });
            planned.extend(
                tests
                    .changes
                    .get(TestChange::Failing)
                    .iter()
                    .filter(|_| ends_red(&commit.trailers))
                    .cloned(),
            );
            points.push(SearchPoint {
                point: BisectPoint::Ours(Box::new(commit.clone())),
                red_by_design: !meant_to_fail.is_empty(),
                planned: planned.clone(),
            });
            red_before = red;
        }
    }
    points.extend((last != Some(tip)).then(|| ordinary(BisectPoint::Foreign(tip.clone()))));
    points
}

/// Judges one point by the test `name` alone. A point that does not have the test yet is good.
fn test_verdict(name: &str, results: Vec<CheckResult>, is_tip: bool) -> Result<BisectVerdict> {
    if let Some(failure) = results.iter().find(|it| !it.failures.is_empty()) {
        Ok(BisectVerdict::Bad(Box::new(failure.clone())))
    } else if results.iter().any(|it| it.tests.is_some()) {
        Ok(BisectVerdict::Good)
    } else if results.iter().any(|it| it.end != CheckEnd::Passed) {
        Ok(BisectVerdict::Skipped(
            "a failure kept the test from running".into(),
        ))
    } else if is_tip {
        Err(Error::usage(format!(
            "no test called `{name}` runs on the run's last commit"
        ))
        .hint(
            "Give the name as `git sdd show` has it, or its last parts, and a command that runs \
             it after `--`.",
        ))
    } else {
        Ok(BisectVerdict::Good)
    }
}

/// Judges one point. `results` holds the results of any `setup` commands that failed, followed by
/// the result of the user's command.
fn verdict(mut results: Vec<CheckResult>, point: &BisectPoint) -> Result<BisectVerdict> {
    let result = results
        .pop()
        .ok_or_else(|| Error::failure("the command gave no result"))?;
    let stop = |hint: &str| {
        let at = point.rev().commit.short();
        let what = result.summary();
        Err(Error::failure(
            format!("the search stops at {at}: {what}\n{}", result.output).trim_end(),
        )
        .hint(hint))
    };
    match (result.end, results.first()) {
        (CheckEnd::Passed, _) => Ok(BisectVerdict::Good),
        (_, Some(setup)) => Ok(BisectVerdict::Skipped(format!(
            "the setup command {}",
            setup.summary()
        ))),
        (CheckEnd::Failed(Some(SKIP)), _) => {
            Ok(BisectVerdict::Skipped(format!("exit code {SKIP}")))
        }
        (CheckEnd::Failed(Some(..128)) | CheckEnd::CouldNotStart, _) => {
            Ok(BisectVerdict::Bad(Box::new(result)))
        }
        (CheckEnd::TimedOut, _) => stop(
            "Raise `check_timeout`, or, if the hang is the fault, let the command time itself out.",
        ),
        _ => stop(
            "As in git, a signal or an exit code above 127 is no verdict. To count it as one: -- \
             'CMD || exit 1'.",
        ),
    }
}

/// The indexes of the last point known to be good and of the first known to be bad. Every point
/// between the two was skipped.
#[derive(Default)]
struct SearchBounds {
    good: Option<usize>,
    bad: Option<(usize, CheckResult)>,
}

/// Tries the last point, then the first, and then halves the range between them. No point is tried
/// twice.
async fn search(
    points: usize,
    judge: impl AsyncFn(usize) -> Result<BisectVerdict>,
) -> Result<SearchBounds> {
    let mut untried: Vec<_> = (0..points).collect();
    let mut bounds = SearchBounds::default();
    while !untried.is_empty() {
        let index = match bounds {
            SearchBounds { bad: None, .. } => untried.len() - 1,
            SearchBounds { good: None, .. } => 0,
            _ => untried.len() / 2,
        };
        let at = untried.remove(index);
        match judge(at).await? {
            BisectVerdict::Good => {
                untried.drain(..index);
                bounds.good = Some(at);
            }
            BisectVerdict::Bad(failure) => {
                untried.truncate(index);
                bounds.bad = Some((at, *failure));
            }
            BisectVerdict::Skipped(_) => {}
        }
    }
    Ok(bounds)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn the_search_finds_the_border_in_few_tries() {
        let long = "g".repeat(700) + &"b".repeat(324);
        for (history, good, bad, most_tries) in [
            ("ggbb", Some(1), Some(2), 4),
            ("bbbb", None, Some(0), 2),
            ("gbgg", Some(3), None, 1),
            ("gg--bb", Some(1), Some(4), 6),
            ("-bb", None, Some(1), 3),
            ("ggb--", Some(1), Some(2), 5),
            ("gg-", Some(1), None, 2),
            ("--", None, None, 2),
            (&long, Some(699), Some(700), 12),
        ] {
            let failure = CheckResult::new(Check::command("x"), CheckEnd::Failed(Some(1)));
            let tries = Cell::new(0);
            let judge = async |at: usize| {
                tries.set(tries.get() + 1);
                Ok(match history.as_bytes()[at] {
                    b'g' => BisectVerdict::Good,
                    b'b' => BisectVerdict::Bad(Box::new(failure.clone())),
                    _ => BisectVerdict::Skipped(String::new()),
                })
            };
            let bounds = search(history.len(), judge)
                .now_or_never()
                .unwrap()
                .unwrap();
            assert_eq!(
                (bounds.good, bounds.bad.map(|(at, _)| at)),
                (good, bad),
                "{history}"
            );
            assert!(
                tries.get() <= most_tries,
                "{history}: {} tries",
                tries.get()
            );
        }
    }
}
