//! `git sdd pr`: pushes a run's branch, and opens a pull request for it through `gh`.

use std::io::ErrorKind;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::writeback::{FileOutcome, Writeback};
use super::{append, ensure_deliverable, run_branch_commits};
use crate::error::{Doing, Error, Result};
use crate::git::Repo;
use crate::process::{Limit, Since, remove_git_variables, stall_time};
use crate::run::{Commit, RunState};
use crate::store::{RunCommits, RunStore, branch};

/// The time limit for `gh`, which makes only a few requests. If `check_timeout` is shorter, that
/// applies instead.
const GH_TIME: Duration = Duration::from_secs(2 * 60);

/// What `git sdd pr` is about to do. Building this moves no ref and pushes nothing.
pub struct PullRequestPlan {
    pub remote: String,
    /// The branch that the pull request targets. `None` lets `gh` choose.
    pub base: Option<String>,
    /// How many commits the remote is not known to have.
    pub commits: usize,
    /// The outcome for each file that the run's progress is written back to.
    pub writebacks: Vec<FileOutcome>,
    /// The commit that changes those files, if one is needed. It joins the run's branch just
    /// before the push.
    writeback_commit: Option<Commit>,
}

/// The result of `gh pr create`.
pub enum PullRequestOutcome {
    /// The pull request was created, or existed already. This holds the output of `gh`, which
    /// includes the URL.
    At(String),
    /// `gh` is not installed.
    NoGh,
    /// `gh` failed or timed out, for this reason.
    Refused(String),
}

impl PullRequestPlan {
    pub fn new(repo: &Repo, state: &RunState, base: Option<&str>, force: bool) -> Result<Self> {
        ensure_deliverable(repo, state, force)?;
        if run_branch_commits(repo, state)?.is_empty() {
            return Err(Error::usage(format!(
                "the run `{}` has no checkpoint to propose",
                state.name
            )));
        }
        let remote = repo.push_remote(state.from.as_deref())?;
        if !force {
            RunCommits::ensure_publishable(repo, state)?;
        }
        let writeback = Writeback::commit(repo, state, &[])?;
        if writeback.commit.is_some() {
            branch::ensure_free(repo, &state.name.branch())?;
        }
        let remote_refs = repo.refs(&format!("refs/remotes/{remote}/"))?;
        let remote_tips: Vec<_> = remote_refs
            .iter()
            .filter_map(|(name, _)| repo.resolve(name).transpose())
            .collect::<Result<_>>()?;
        let commits = repo
            .commits_only_in(writeback.tip(state), &Vec::from_iter(&remote_tips))?
            .len();
        Ok(Self {
            remote,
            base: base.map(str::to_owned).or(state.from.clone()),
            commits,
            writebacks: writeback.outcomes,
            writeback_commit: writeback.commit,
        })
    }

    pub fn push(&self, repo: &Repo, store: &mut RunStore) -> Result<()> {
        if let Some(commit) = &self.writeback_commit {
            append(repo, store, commit)?;
        }
        let hint =
            "git-sdd never forces a push. Once git can push the branch, run `git sdd pr` again.";
        repo.push(&self.remote, &store.state.name.branch())
            .map_err(|error| error.hint(hint))
    }

    pub fn open(
        &self,
        repo: &Repo,
        state: &RunState,
        title: &str,
        body: &str,
        draft: bool,
    ) -> Result<PullRequestOutcome> {
        let mut gh = Command::new("gh");
        remove_git_variables(&mut gh);
        gh.args([
            "pr",
            "create",
            "--head",
            &state.name.branch(),
            "--title",
            title,
            "--body",
            body,
        ]);
        gh.args(self.base.iter().flat_map(|base| ["--base", base]))
            .args(draft.then_some("--draft"));
        gh.current_dir(&repo.location().top)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let limit = Limit {
            time: GH_TIME.min(stall_time()),
            since: Since::Start,
            grace: Some(Duration::ZERO),
        };
        let ended = match limit.run(&mut gh, &[]) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(PullRequestOutcome::NoGh);
            }
            ended => ended.doing(|| "start gh")?,
        };
        let Ok(output) = ended else {
            return Ok(PullRequestOutcome::Refused(format!(
                "`gh pr create` had not finished after {} s. See whether `gh auth status` \
                 answers, then run `git sdd pr` again.",
                limit.time.as_secs()
            )));
        };
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        Ok(match text(&output.stderr) {
            _ if output.status.success() => PullRequestOutcome::At(text(&output.stdout)),
            // A pull request for the branch exists, and the push has updated it.
            stderr if stderr.contains("already exists") => PullRequestOutcome::At(stderr),
            stderr => PullRequestOutcome::Refused(stderr),
        })
    }
}
