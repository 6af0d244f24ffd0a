//! Runs the repository's commit hooks as `git commit` would run them.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::slot_step::{DependencyTrust, SlotStep};
use crate::error::{Doing, Result};
use crate::git::{COMMIT_HOOKS, GitIndex, HeadTarget, is_hook};
use crate::id::Rev;
use crate::process::ProcessEnd;
use crate::run::job::Outcome;
use crate::slots::disk;
use crate::worker::EarlyExit;
use crate::worker::guard::SlotHooks;
use crate::worker::selection::{PathChange, SnapshotRules};
use crate::worker::shell::LoggedRun;

impl SlotStep<'_> {
    /// Runs the hooks in order until one refuses, and snapshots their changes to the files.
    pub fn run_hooks(&mut self, base: &Rev, message: &str) -> Result<Outcome, EarlyExit> {
        self.set_up_ignoring_failures(DependencyTrust::Verified)?;
        self.checkout.attach(HeadTarget {
            commit: &base.commit,
            ..self.head()
        })?;
        self.checkout.before_program(None)?;
        self.write_message(message)?;
        let hooks = self.commit_hooks()?;
        let refusal = self.guarded(|step| {
            for (hook, dir) in &hooks {
                if let Some(output) = step.run_hook(hook, dir)? {
                    return Ok(Some(format!("{hook}: {output}")));
                }
            }
            Ok(None)
        })?;
        let written = fs::read(self.message_file());
        let message = match written.as_deref().map(String::from_utf8_lossy) {
            Ok(new) if new.trim_end() != message.trim_end() => self.shell.secrets.mask(&new),
            _ => message.to_owned(),
        };
        // As with `git commit`, a new file counts only if a hook has staged it.
        let staged = GitIndex::of(&self.checkout.worktree)
            .additions(&self.job.at.tree)
            .unwrap_or_default();
        let staged: HashSet<String> = staged.iter().map(ToString::to_string).collect();
        let is_taken = |path: &str, change| change != PathChange::Added || staged.contains(path);
        let work = self
            .snapshot(&SnapshotRules::filtered(base, None, &is_taken))?
            .work;
        Ok(self.unless_deleted(Outcome::Hooked {
            refusal,
            message,
            work,
        }))
    }

    /// Shows each of `messages` to the `commit-msg` hook.
    pub fn try_messages(&mut self, messages: &[String]) -> Result<Outcome, EarlyExit> {
        self.set_up_ignoring_failures(DependencyTrust::Verified)?;
        let Some((hook, dir)) = self
            .commit_hooks()?
            .into_iter()
            .find(|(hook, _)| *hook == "commit-msg")
        else {
            return Ok(Outcome::Tried(vec![None; messages.len()]));
        };
        self.checkout.before_program(None)?;
        let refusals = self.guarded(|step| {
            let refusal = |message: &String| {
                step.write_message(message)?;
                step.run_hook(hook, &dir)
            };
            messages.iter().map(refusal).collect()
        })?;
        // This snapshot takes nothing. It is made because only a scan of the files shows that the
        // worktree was deleted.
        self.snapshot(&SnapshotRules::filtered(&self.job.at, None, &|_, _| false))?;
        Ok(self.unless_deleted(Outcome::Tried(refusals)))
    }

    /// Each hook to run, with its directory. The user's own hook is preferred to one that `setup`
    /// installed, since a task can change what `setup` installs.
    fn commit_hooks(&self) -> Result<Vec<(&'static str, PathBuf)>> {
        let dirs = [
            self.repo.hooks_dir(&self.settings)?,
            SlotHooks(self.repo).install_in(self.slot)?,
        ];
        let find = |hook: &'static str| {
            Some((
                hook,
                dirs.iter().find(|dir| is_hook(&dir.join(hook)))?.clone(),
            ))
        };
        Ok(COMMIT_HOOKS.into_iter().filter_map(find).collect())
    }

    /// Returns the hook's output if the hook refuses the commit.
    fn run_hook(&self, hook: &str, dir: &Path) -> Result<Option<String>, EarlyExit> {
        let mut hooks_path = OsString::from("core.hooksPath=");
        hooks_path.push(dir);
        let mut git = self.shell.command("git");
        git.arg("-c")
            .arg(hooks_path)
            .args(["hook", "run", hook, "--"]);
        match hook {
            "prepare-commit-msg" => git.arg(self.message_file()).arg("message"),
            "commit-msg" => git.arg(self.message_file()),
            _ => &mut git,
        };
        git.env("GIT_INDEX_FILE", self.checkout.worktree.index_file())
            .env("GIT_EDITOR", ":");
        self.shell.note(&format!("$ {hook}"));
        let LoggedRun { end, output } = self.shell.run_logged(git, self.job.timeout)?;
        Ok(match end {
            ProcessEnd::Exited(0) => None,
            ProcessEnd::Exited(code) if output.is_empty() => {
                Some(format!("it exited with code {code}"))
            }
            _ => Some(output),
        })
    }

    fn write_message(&self, message: &str) -> Result<()> {
        let file = self.message_file();
        disk::replace(&file, format!("{}\n", message.trim_end()).as_bytes(), 0o666)
            .doing_to("write", file)
    }

    fn message_file(&self) -> PathBuf {
        self.checkout.worktree.git_dir.join("COMMIT_EDITMSG")
    }
}
