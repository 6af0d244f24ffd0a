//! The repository's commit hooks, run as `git commit` would run them.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::Halt;
use super::errand::{Dependencies, Step};
use super::setup::SlotHooks;
use super::shell::Logged;
use super::snapshot::{Change, Wanted};
use crate::error::{Doing, Result};
use crate::git::{COMMIT_HOOKS, GitIndex, Head, is_hook};
use crate::id::Rev;
use crate::process::ProcessEnd;
use crate::run::job::Outcome;
use crate::slots::disk;

impl Step<'_> {
    pub fn run_hooks(&mut self, base: &Rev, message: &str) -> Result<Outcome, Halt> {
        self.set_up_quietly(Dependencies::Verified)?;
        self.checkout.attach(Head { commit: &base.commit, ..self.head() })?;
        self.checkout.hand_over(None)?;
        self.write_message(message)?;
        let hooks = self.commit_hooks()?;
        let refusal = self.watched(|step| {
            for (hook, dir) in &hooks {
                if let Some(output) = step.run_hook(hook, dir)? {
                    return Ok(Some(format!("{hook}: {output}")));
                }
            }
            Ok(None)
        })?;
        let left = fs::read(self.message_file()).map(|left| String::from_utf8_lossy(&left).into_owned());
        let message = left
            .ok()
            .filter(|left| left.trim_end() != message.trim_end())
            .map_or_else(|| message.to_owned(), |left| self.shell.secrets.mask(&left).into_owned());
        // As with `git commit`, a new file counts only if a hook has staged it.
        let worktree = self.checkout.worktree();
        let staged =
            GitIndex::new(worktree, worktree.git_dir.join("index")).additions(&self.job.at.tree).unwrap_or_default();
        let staged: HashSet<String> = staged.iter().map(ToString::to_string).collect();
        let is_taken = |path: &str, change| change != Change::Added || staged.contains(path);
        let work = self.snapshot(&Wanted::some(base, None, &is_taken))?.work;
        Ok(self.unless_deleted(Outcome::Hooked { refusal, message, work }))
    }

    pub fn try_messages(&mut self, messages: &[String]) -> Result<Outcome, Halt> {
        self.set_up_quietly(Dependencies::Verified)?;
        let Some((hook, dir)) = self.commit_hooks()?.into_iter().find(|(hook, _)| *hook == "commit-msg") else {
            return Ok(Outcome::Tried(vec![None; messages.len()]));
        };
        self.checkout.hand_over(None)?;
        let refusals = self.watched(|step| {
            let refusal = |message: &String| {
                step.write_message(message).map_err(Halt::from).and_then(|()| step.run_hook(hook, &dir))
            };
            messages.iter().map(refusal).collect()
        })?;
        // Looking at the files is what shows that they are gone.
        self.snapshot(&Wanted::some(&self.job.at, None, &|_, _| false))?;
        Ok(self.unless_deleted(Outcome::Tried(refusals)))
    }

    /// Each hook to run, with its directory. The user's own goes before one of `setup`, which a task can change.
    fn commit_hooks(&self) -> Result<Vec<(&'static str, PathBuf)>> {
        let dirs = [self.repo.hooks_dir(&self.settings)?, SlotHooks::of(self.repo).install_in(self.slot)?];
        let find = |hook: &'static str| Some((hook, dirs.iter().find(|dir| is_hook(&dir.join(hook)))?.clone()));
        Ok(COMMIT_HOOKS.into_iter().filter_map(find).collect())
    }

    /// Gives the hook's output if it refuses.
    fn run_hook(&self, hook: &str, dir: &Path) -> Result<Option<String>, Halt> {
        let mut hooks_path = OsString::from("core.hooksPath=");
        hooks_path.push(dir);
        let mut git = self.shell.command("git");
        git.arg("-c").arg(hooks_path).args(["hook", "run", hook, "--"]);
        match hook {
            "prepare-commit-msg" => git.arg(self.message_file()).arg("message"),
            "commit-msg" => git.arg(self.message_file()),
            _ => &mut git,
        };
        git.env("GIT_INDEX_FILE", self.checkout.worktree().git_dir.join("index")).env("GIT_EDITOR", ":");
        self.shell.note(&format!("$ {hook}"));
        Ok(match self.shell.log(git, self.job.timeout)? {
            Logged { ending: ProcessEnd::Exited(0), .. } => None,
            Logged { ending: ProcessEnd::Exited(code), output } if output.is_empty() => {
                Some(format!("it exited with code {code}"))
            }
            Logged { output, .. } => Some(output),
        })
    }

    fn write_message(&self, message: &str) -> Result<()> {
        let file = self.message_file();
        disk::replace(&file, format!("{}\n", message.trim_end()).as_bytes(), 0o666)
            .doing(|| format!("write {}", file.display()))
    }

    fn message_file(&self) -> PathBuf {
        self.checkout.worktree().git_dir.join("COMMIT_EDITMSG")
    }
}
