//! Validates the result that a host sends back, and turns it into an outcome. The host is not
//! trusted: the only code that is taken from it is a tree. The commit, its list of paths and its
//! ref are made here.

use super::wire::HostResult;
use crate::error::{Error, Result};
use crate::git::{Pack, Repo};
use crate::id::ObjectId;
use crate::plan::{Check, Tree};
use crate::project::Setup;
use crate::run::CheckResult;
use crate::run::job::{Job, JobKind, Outcome, Work};
use crate::slots::KeptPaths;
use crate::worker::secrets::Secrets;

/// Fails if the result does not fit `job`, or changes a file that the job may not change.
pub fn accept(
    repo: &Repo,
    job: &Job,
    HostResult { outcome, tree }: HostResult,
    pack: Pack,
    secrets: &Secrets,
) -> Result<Outcome> {
    let snapshot = || {
        tree.as_ref()
            .map(|tree| import_work(repo, job, tree, pack, secrets))
            .transpose()
            .map(Option::unzip)
    };
    // The host may lack our variables and the `copy` files, and then could not mask their secrets.
    Ok(match (&job.kind, secrets.mask_outcome(outcome)?) {
        (
            JobKind::Edit { .. },
            Outcome::Edited {
                reply, mut flaws, ..
            },
        ) => {
            let (work, leaks) = snapshot()?;
            flaws.extend(leaks.into_iter().flatten());
            Outcome::Edited { reply, work, flaws }
        }
        (
            JobKind::Check(checks),
            Outcome::Checked {
                results, restored, ..
            },
        ) => {
            let locks = checks.locks.iter().map(|it| Setup::new(it.clone(), None));
            let setup: Vec<_> = locks.chain(job.environment.setup.clone()).collect();
            let has_only_locked = results.is_empty() && tree.is_some() && !checks.locks.is_empty();
            if !has_only_locked && !match_request(&results, &setup, &checks.own, &checks.project) {
                return Err(Error::failure(
                    "they are not the results of the checks that were asked for",
                ));
            }
            Outcome::Checked {
                results,
                work: snapshot()?.0,
                restored,
            }
        }
        (JobKind::Edit { .. }, Outcome::Interrupted) => snapshot().map(|_| Outcome::Interrupted)?,
        (_, Outcome::Tampered(changes)) => Outcome::Tampered(
            changes
                .iter()
                .map(|change| format!("in the launcher's own repository, {change}"))
                .collect(),
        ),
        (JobKind::Consult(_), outcome @ Outcome::Consulted(_))
        | (_, outcome @ (Outcome::Interrupted | Outcome::Lost(_))) => outcome,
        // This list is spelled out so that a new kind of job has to say which outcome it accepts.
        (
            JobKind::Warm
            | JobKind::Edit { .. }
            | JobKind::Consult(_)
            | JobKind::Check(_)
            | JobKind::Hooks { .. }
            | JobKind::TryMessages { .. }
            | JobKind::Rebase { .. },
            _,
        ) => return Err(Error::failure("it is the outcome of another kind of step")),
    })
}

/// Whether `results` are for exactly these commands, in order: any `setup` commands that failed,
/// then all of `own`, then all of `project` unless one of `own` failed.
fn match_request(
    results: &[CheckResult],
    setup: &[Setup],
    own: &[Check],
    project: &[Check],
) -> bool {
    let is_failed_setup = |result: &&CheckResult| {
        result.end.is_failure()
            && setup
                .iter()
                .any(|it| result.check == Check::command(&it.command))
    };
    // A check may have the same command as a `setup`, so each possible number of leading `setup`
    // results is tried.
    (0..=results.iter().take_while(is_failed_setup).count()).any(|setups| {
        let results = &results[setups..];
        let has_fault = results.iter().take(own.len()).any(CheckResult::is_fault);
        let ran = || results.iter().map(|result| &result.check);
        ran().eq(own.iter().chain(project)) || has_fault && ran().eq(own)
    })
}

/// Stores `tree` and commits it as the job's work. Also returns a finding for each file that was
/// left out because it holds a secret.
fn import_work(
    repo: &Repo,
    job: &Job,
    tree: &ObjectId,
    pack: Pack,
    secrets: &Secrets,
) -> Result<(Work, Vec<String>)> {
    let base = job
        .base()
        .ok_or_else(|| Error::failure("the step was not to change any file"))?;
    repo.import_untrusted_tree(pack, tree, &job.at)?;
    let keep = KeptPaths::new(&job.environment)?;
    let owned = match &job.kind {
        JobKind::Check(checks) => checks
            .take
            .as_ref()
            .map(|take| (take.scope.matcher(), &take.scope)),
        _ => None,
    };
    for path in repo.differing_paths(&job.at.tree, tree)? {
        let path = String::from_utf8_lossy(&path);
        let refuse = |why: &str| Err(Error::failure(format!("it changes `{path}`, {why}")));
        // Git checked for such names only in the trees that it did not have already.
        if path
            .split('/')
            .any(|name| name.eq_ignore_ascii_case(".git"))
        {
            return refuse("which is git's own");
        }
        if keep.is_copy(path.as_bytes()) {
            return refuse("which is a `copy` file");
        }
        if let Some((matcher, scope)) = &owned
            && !matcher.owns(&path)
            && !scope.names_exactly(&path)
        {
            return refuse("which a check of this task may not");
        }
    }
    let mut change = repo.commit_work(&job.at, tree, &job.keep_as)?;
    let (leaks, flaws): (Vec<_>, _) = leaks(repo, &change, secrets)?.into_iter().unzip();
    if !leaks.is_empty() {
        change = repo.work_without(&change, &leaks, &job.keep_as)?;
    }
    Ok((
        repo.commit_work(base, &change.rev.tree, &job.keep_as)?,
        flaws,
    ))
}

/// The path of each file that `work` changes and that holds a secret, with the finding about it.
fn leaks(repo: &Repo, work: &Work, secrets: &Secrets) -> Result<Vec<(String, String)>> {
    if secrets.is_empty() {
        return Ok(Vec::new());
    }
    let files = repo.tree_files(&work.rev)?;
    let find_leak = |path: &String| {
        let content = files.read(path)?;
        let key = secrets
            .key_in_bytes(path.as_bytes())
            .or_else(|| secrets.key_in_bytes(&content))?;
        Some((path.clone(), secrets.leak_finding(path, key)))
    };
    Ok(work.paths.iter().filter_map(find_leak).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::CheckEnd;

    #[test]
    fn results_must_be_those_of_the_checks_asked() {
        let setup = [Setup::new("s".into(), None)];
        let checks = |names: &str| {
            names
                .chars()
                .map(|name| Check::command(name.to_string()))
                .collect::<Vec<_>>()
        };
        // A capital letter is a check that failed.
        let result = |name: char| {
            let end = if name.is_uppercase() {
                CheckEnd::Failed(None)
            } else {
                CheckEnd::Passed
            };
            CheckResult::new(Check::command(name.to_lowercase().to_string()), end)
        };
        for (own, project, results, expected) in [
            ("ab", "p", "abp", true),
            ("ab", "p", "Ab", true),
            ("ab", "p", "SabP", true),
            ("s", "p", "SS", true),
            ("s", "p", "S", true),
            ("ab", "p", "", false),
            ("ab", "p", "ab", false),
            ("ab", "p", "Sab", false),
            ("ab", "p", "sabp", false),
            ("ab", "p", "axp", false),
            ("ab", "p", "abpx", false),
        ] {
            let given: Vec<_> = results.chars().map(result).collect();
            assert_eq!(
                match_request(&given, &setup, &checks(own), &checks(project)),
                expected,
                "{results}"
            );
        }
    }
}
