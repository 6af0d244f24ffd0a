//! From what a host claims to an outcome. Of code, only a tree is taken: the commit, its paths and
//! its ref are made here.

use super::wire::Claim;
use crate::error::{Error, Result};
use crate::git::{Pack, Repo};
use crate::id::ObjectId;
use crate::plan::Check;
use crate::project::Setup;
use crate::project::Tree;
use crate::run::job::{CheckResult, Job, JobKind, Outcome, Work};
use crate::slots::Keep;
use crate::worker::secrets::Secrets;
use crate::worker::snapshot::leak;

pub fn accept(
    repo: &Repo,
    job: &Job,
    Claim { outcome, tree }: Claim,
    pack: Pack,
    secrets: &Secrets,
) -> Result<Outcome> {
    let snapshot = || tree.map(|tree| take(repo, job, &tree, pack, secrets)).transpose().map(Option::unzip);
    // A host may lack our variables and the `copy` files, and then cannot know their secrets.
    Ok(match (&job.kind, secrets.mask_outcome(outcome)?) {
        (JobKind::Edit { .. }, Outcome::Edited { reply, mut flaws, .. }) => {
            let (work, leaks) = snapshot()?;
            flaws.extend(leaks.into_iter().flatten());
            Outcome::Edited { reply, work, flaws }
        }
        (JobKind::Check { own, project, .. }, Outcome::Checked { results, restored, .. }) => {
            if !are_for(&results, &job.environment.setup, own, project) {
                return Err(Error::failure("they are not the results of the checks that were asked for"));
            }
            Outcome::Checked { results, work: snapshot()?.0, restored }
        }
        (JobKind::Edit { .. }, Outcome::Interrupted) => snapshot().map(|_| Outcome::Interrupted)?,
        (_, Outcome::Tampered(changes)) => Outcome::Tampered(
            changes.iter().map(|change| format!("in the launcher's own repository, {change}")).collect(),
        ),
        (JobKind::Consult(_), outcome @ Outcome::Consulted(_))
        | (_, outcome @ (Outcome::Interrupted | Outcome::Lost(_))) => outcome,
        _ => return Err(Error::failure("it is the outcome of another kind of step")),
    })
}

/// Whether these are any failed `setup` commands, then all of `own`, then all of `project` unless one of `own` failed.
fn are_for(results: &[CheckResult], setup: &[Setup], own: &[Check], project: &[Check]) -> bool {
    let is_failed_setup = |result: &&CheckResult| {
        result.end.is_failure() && setup.iter().any(|it| result.check == Check::command(&it.command))
    };
    // A check may be the very command that `setup` is.
    (0..=results.iter().take_while(is_failed_setup).count()).any(|setups| {
        let results = &results[setups..];
        let has_failed = results.iter().take(own.len()).any(|result| result.end.is_failure());
        results.iter().map(|result| &result.check).eq(own.iter().chain(if has_failed { &[] } else { project }))
    })
}

/// The job's work, and a finding for each file that was left out of it.
fn take(repo: &Repo, job: &Job, tree: &ObjectId, pack: Pack, secrets: &Secrets) -> Result<(Work, Vec<String>)> {
    let base = job.base().ok_or_else(|| Error::failure("the step was not to change any file"))?;
    repo.admit_tree(pack, tree, &job.at)?;
    let keep = Keep::new(&job.environment)?;
    let owned = match &job.kind {
        JobKind::Check { take: Some(take), .. } => Some((take.scope.matcher(), &take.scope)),
        _ => None,
    };
    let changed = repo.differing_paths(&job.at.tree, tree)?;
    for path in changed.iter().map(|path| String::from_utf8_lossy(path)) {
        let refuse = |why: &str| Err(Error::failure(format!("it changes `{path}`, {why}")));
        // Git has looked for this only in the trees that were new to it.
        if path.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
            return refuse("which is git's own");
        }
        if keep.is_copy(path.as_bytes()) {
            return refuse("which is a `copy` file");
        }
        if owned.as_ref().is_some_and(|(matcher, scope)| !matcher.owns(&path) && !scope.names(&path)) {
            return refuse("which a check of this task may not");
        }
    }
    let mut change = repo.work(&job.at, tree, &job.keep_as)?;
    let (leaks, flaws): (Vec<_>, _) = leaks(repo, &change, secrets)?.into_iter().unzip();
    if !leaks.is_empty() {
        change = repo.without(&change, &leaks, &job.keep_as)?;
    }
    Ok((repo.work(base, &change.rev.tree, &job.keep_as)?, flaws))
}

/// The files that `work` changes, and that hold a secret, each with its finding.
fn leaks(repo: &Repo, work: &Work, secrets: &Secrets) -> Result<Vec<(String, String)>> {
    if secrets.is_empty() {
        return Ok(Vec::new());
    }
    let files = repo.files(&work.rev)?;
    let judge = |path: &String| {
        let content = files.read(path)?;
        let key = secrets.key_among(path.as_bytes()).or_else(|| secrets.key_among(&content))?;
        Some((path.clone(), leak(secrets, path, key)))
    };
    Ok(work.paths.iter().filter_map(judge).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::job::CheckEnd;

    #[test]
    fn results_must_be_those_of_the_checks_asked() {
        let setup = [Setup { command: "s".into(), inputs: "".into() }];
        let checks = |names: &str| names.chars().map(|name| Check::command(name.to_string())).collect::<Vec<_>>();
        // A capital letter is a check that failed.
        let result = |name: char| CheckResult {
            check: Check::command(name.to_lowercase().to_string()),
            end: if name.is_uppercase() { CheckEnd::Failed(None) } else { CheckEnd::Passed },
            output: String::new(),
            millis: 0,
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
            assert_eq!(are_for(&given, &setup, &checks(own), &checks(project)), expected, "{results}");
        }
    }
}
