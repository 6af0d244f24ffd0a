//! What the user should know before a run starts: how its plan was read, and the files and commits
//! that it will not see, or cannot commit.

use std::collections::BTreeSet;

use super::Session;
use crate::config::FILE_NAME;
use crate::distinct::distinct;
use crate::error::Result;
use crate::plan::scope;

impl Session {
    pub fn warnings(&self) -> Result<Vec<String>> {
        self.warnings_given(self.repo().uncommitted()?)
    }

    /// The warnings that need no walk of the user's checkout, whose time grows with the repository.
    pub fn quick_warnings(&self) -> Result<Vec<String>> {
        self.warnings_given(Vec::new())
    }

    /// What the user should know of how each task that is still to do was read. These are not among
    /// the warnings, which tell nothing of later tasks.
    pub fn task_notices(&self) -> Vec<String> {
        let to_do = self
            .state()
            .unsettled()
            .filter_map(|task| self.plan.tasks.get(task));
        distinct(to_do.flat_map(|task| task.notices.clone()))
    }

    fn warnings_given(&self, mut unseen: Vec<String>) -> Result<Vec<String>> {
        const LISTED: usize = 8;
        let list = |paths: &[String]| match paths.len().saturating_sub(LISTED) {
            0 => paths.join(", "),
            more => format!("{} and {more} more", paths[..LISTED].join(", ")),
        };
        unseen.retain(|path| {
            *path != self.target.source
                && path != FILE_NAME
                && !(path.ends_with('/') && self.target.source.starts_with(path.as_str()))
        });
        let declared: BTreeSet<_> = self
            .plan
            .tasks
            .iter()
            .flat_map(|task| &task.files)
            .map(String::as_str)
            .filter(|path| scope::is_one_file(path))
            .collect();
        let ignored: Vec<_> = self
            .repo()
            .ignored(&Vec::from_iter(declared))?
            .into_iter()
            .filter(|(_, rule)| rule.is_in_tree())
            .map(|(path, _)| path)
            .collect();
        let mut warnings = self.plan.notices.clone();
        if !unseen.is_empty() {
            warnings.push(format!(
                "The run starts from commits, and will not see your uncommitted changes to {}",
                list(&unseen)
            ));
        }
        if !ignored.is_empty() {
            warnings.push(format!(
                "Git ignores these declared paths, so no checkpoint will hold them: {}",
                list(&ignored)
            ));
        }
        if self.context.config.launchers.iter().next().is_some()
            && self.repo().has_commit_hooks()?
        {
            warnings.push(
                "The commit hooks, and `setup` for them, run on this machine, not behind the \
                 launcher"
                    .to_owned(),
            );
        }
        if let Some(earlier) = &self.target.follows {
            warnings.push(format!(
                "This is taken for a new plan, so no task of the merged run `{earlier}` counts as \
                 done. If it is an edit, keep that plan's title or its first task"
            ));
        }
        Ok(warnings)
    }

    /// A warning if the starting branch has commits that the run does not see, such as a fix meant
    /// for it.
    pub fn unseen_commits(&self) -> Result<Option<String>> {
        let repo = self.repo();
        let state = self.state();
        let Some(from) = state.from.as_ref().filter(|_| !state.ready().is_empty()) else {
            return Ok(None);
        };
        let Some(theirs) = repo.resolve(&format!("refs/heads/{from}"))? else {
            return Ok(None);
        };
        Ok(
            (!repo.is_ancestor(&theirs.commit, &state.tip.commit)?).then(|| {
                format!(
                    "{from} has commits that the run does not see. To bring the two together, \
                     stop and run `git sdd merge`."
                )
            }),
        )
    }
}
