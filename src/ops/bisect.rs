//! Finding the first checkpoint at which a command fails.

use std::collections::BTreeSet;

use super::commit_checker::{CommitChecker, Trial};
use super::{commits, ends_red, run_paths};
use crate::error::{Error, Result};
use crate::id::{Rev, TaskId};
use crate::plan::Check;
use crate::run::job::{CheckEnd, CheckResult};
use crate::run::{Commit, RunState, Trailers};

/// With this exit code a command says that it cannot judge a commit, as under `git bisect run`.
const SKIP: i32 = 125;

/// A place on the run branch at which the command can be tried.
#[derive(Clone, Debug, PartialEq)]
pub enum Point {
    Base(Rev),
    Ours(Box<Commit>),
    /// The last of one or more commits that git-sdd did not make.
    Foreign(Rev),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Good,
    Bad(CheckResult),
    /// Why it cannot be judged.
    Skipped(String),
}

pub enum Found {
    /// Any of the `skipped` points, which come just before it, may be the true cause.
    Culprit {
        point: Point,
        failure: CheckResult,
        skipped: Vec<Point>,
    },
    BaseFails(CheckResult),
    /// It passes at the last point that can be judged. The `skipped` ones follow that.
    TipPasses {
        skipped: Vec<Point>,
    },
    NothingJudged,
}

impl Point {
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

/// `command` is the user's own, so it needs no approval. `tell` hears of each point that is tried.
pub async fn bisect(
    bench: &CommitChecker<'_>,
    state: &RunState,
    command: &str,
    tell: &dyn Fn(&Point, &Verdict),
) -> Result<Found> {
    let mut commits = commits(bench.repo(), state)?;
    commits.retain(|commit| !commit.is_inseparable());
    if commits.is_empty() {
        return Err(Error::usage(format!("the run `{}` has no checkpoint to search", state.name)));
    }
    let points = points(&commits, &state.tip);
    let paths = run_paths(bench.repo(), state)?;
    let setups: Vec<_> =
        points.iter().map(|(point, _)| Trial { at: point.rev(), paths: paths.clone(), checks: &[] }).collect();
    bench.admit(state, &setups)?;
    let checks = [Check::command(command)];
    let judge = async |at: usize| {
        let (point, red_by_design) = &points[at];
        let verdict = if *red_by_design {
            Verdict::Skipped("red by the plan's design".into())
        } else {
            verdict(bench.run(state, &Trial { at: point.rev(), paths: paths.clone(), checks: &checks }).await?, point)?
        };
        tell(point, &verdict);
        Ok(verdict)
    };
    let between = |from: usize, to: usize| points[from..to].iter().map(|(point, _)| point.clone()).collect();
    Ok(match search(points.len(), judge).await? {
        Bounds { bad: Some((0, failure)), .. } => Found::BaseFails(failure),
        Bounds { good, bad: Some((bad, failure)) } => {
            let skipped = between(good.map_or(0, |good| good + 1), bad);
            Found::Culprit { point: points[bad].0.clone(), failure, skipped }
        }
        Bounds { good: Some(good), bad: None } => Found::TipPasses { skipped: between(good + 1, points.len()) },
        Bounds { good: None, bad: None } => Found::NothingJudged,
    })
}

/// From the base to the tip, each with whether it is red by the plan's design: from a task that ends on
/// a failing test, for as long as what that turned red stays so.
fn points(commits: &[Commit], tip: &Rev) -> Vec<(Point, bool)> {
    let mut points = Vec::new();
    let mut last = None;
    let (mut designed, mut red_before): (BTreeSet<&Check>, &[Check]) = Default::default();
    for commit in commits {
        match last.replace(&commit.rev) {
            None => points.push((Point::Base(commit.parent.clone()), false)),
            Some(last) if *last != commit.parent => points.push((Point::Foreign(commit.parent.clone()), false)),
            Some(_) => {}
        }
        if commit.trailers != Trailers::Books {
            let (_, red) = commit.trailers.checks();
            designed.retain(|check| red.contains(check));
            designed.extend(red.iter().filter(|check| ends_red(&commit.trailers) && !red_before.contains(check)));
            points.push((Point::Ours(Box::new(commit.clone())), !designed.is_empty()));
            red_before = red;
        }
    }
    points.extend((last != Some(tip)).then(|| (Point::Foreign(tip.clone()), false)));
    points
}

/// `results` are those of any `setup` command that failed, and then the command's.
fn verdict(mut results: Vec<CheckResult>, point: &Point) -> Result<Verdict> {
    let result = results.pop().ok_or_else(|| Error::failure("the command gave no result"))?;
    let stop = |cure: &str| {
        let at = point.rev().commit.short();
        let what = result.summary();
        Err(Error::failure(format!("the search stops at {at}: {what}\n{}", result.output).trim_end()).hint(cure))
    };
    match (result.end, results.first()) {
        (CheckEnd::Passed, _) => Ok(Verdict::Good),
        (_, Some(setup)) => Ok(Verdict::Skipped(format!("the setup command {}", setup.summary()))),
        (CheckEnd::Failed(Some(SKIP)), _) => Ok(Verdict::Skipped(format!("exit code {SKIP}"))),
        (CheckEnd::Failed(Some(..128)) | CheckEnd::CouldNotStart, _) => Ok(Verdict::Bad(result)),
        (CheckEnd::TimedOut, _) => {
            stop("Raise `check_timeout`, or, if the hang is the fault, let the command time itself out.")
        }
        _ => {
            stop("As in git, a signal or an exit code above 127 is no verdict. To count it as one: -- 'CMD || exit 1'.")
        }
    }
}

/// The nearest points known to be good and bad. All between them were skipped.
#[derive(Debug)]
struct Bounds {
    good: Option<usize>,
    bad: Option<(usize, CheckResult)>,
}

/// Tries the two ends, and then halves what lies between. No point is tried twice.
async fn search(points: usize, judge: impl AsyncFn(usize) -> Result<Verdict>) -> Result<Bounds> {
    let (mut open, mut bounds): (Vec<_>, _) = ((0..points).collect(), Bounds { good: None, bad: None });
    while !open.is_empty() {
        let place = match bounds {
            Bounds { bad: None, .. } => open.len() - 1,
            Bounds { good: None, .. } => 0,
            _ => open.len() / 2,
        };
        let at = open.remove(place);
        match judge(at).await? {
            Verdict::Good => {
                open.drain(..place);
                bounds.good = Some(at);
            }
            Verdict::Bad(failure) => {
                open.truncate(place);
                bounds.bad = Some((at, failure));
            }
            Verdict::Skipped(_) => {}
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
        for (line, good, bad, most_tries) in [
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
            let failure = CheckResult {
                check: Check::command("x"),
                end: CheckEnd::Failed(Some(1)),
                output: "".into(),
                millis: 0,
            };
            let tries = Cell::new(0);
            let judge = async |at: usize| {
                tries.set(tries.get() + 1);
                Ok(match line.as_bytes()[at] {
                    b'g' => Verdict::Good,
                    b'b' => Verdict::Bad(failure.clone()),
                    _ => Verdict::Skipped(String::new()),
                })
            };
            let bounds = search(line.len(), judge).now_or_never().unwrap().unwrap();
            assert_eq!((bounds.good, bounds.bad.map(|(at, _)| at)), (good, bad), "{line}");
            assert!(tries.get() <= most_tries, "{line}: {} tries", tries.get());
        }
    }
}
