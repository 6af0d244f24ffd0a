//! Runs the repository's commit hooks as `git commit` would run them, and finds out whether a
//! refusal is the change's fault.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::slot_step::{DependencyTrust, SlotStep};
use crate::error::{Doing, Result};
use crate::git::{BranchView, COMMIT_HOOKS, GitIndex, HeadTarget, is_hook};
use crate::id::Rev;
use crate::plan::wording::has_substring;
use crate::process::ProcessEnd;
use crate::results::{complaints, names_file};
use crate::run::job::{Outcome, Work};
use crate::run::message::as_conventional;
use crate::slots::disk;
use crate::worker::EarlyExit;
use crate::worker::guard::{SlotHooks, setup_record};
use crate::worker::selection::{PathChange, SnapshotRules};
use crate::worker::shell::LoggedRun;

/// The most hooks that one step runs for one message: under two branch names, twice on the change
/// and once on its parent, each with two forms of the message.
pub const MOST_HOOK_RUNS: usize = 2 * 3 * (2 * COMMIT_HOOKS.len() - 1);

/// The message as the hooks left it, or the name and output of the hook that refused.
type HookVerdict = std::result::Result<String, String>;

impl SlotStep<'_> {
    /// Runs the hooks on the job's change, and snapshots their changes to the files. `from` is the
    /// user's branch.
    pub fn run_hooks(
        &mut self,
        base: &Rev,
        message: &str,
        from: Option<&str>,
    ) -> Result<Outcome, EarlyExit> {
        let _lock = self.ready_hooks()?;
        let mut work = None;
        let mut refused = None;
        for branch in self.branch_names(from)? {
            let mut verdict = Err(String::new());
            // A hook that reformats files often refuses as well, and then passes what it has made.
            for _ in 0..2 {
                let at = work
                    .as_ref()
                    .map_or(&self.job.at, |it: &Work| &it.rev)
                    .clone();
                let reformatted;
                (verdict, reformatted) = self.hooks_on(&at, base, message, branch)?;
                let is_settled = verdict.is_ok() || reformatted.is_none();
                work = reformatted.or(work);
                if is_settled {
                    break;
                }
            }
            let refusal = match verdict {
                Ok(message) => {
                    let passed = Outcome::Hooked {
                        refusal: None,
                        is_blameless: false,
                        message,
                        work,
                    };
                    return Ok(self.unless_deleted(passed));
                }
                Err(refusal) => refusal,
            };
            let mut on_parent = Ok(String::new());
            if !self.checkout.is_abandoned() {
                self.shell.note("Without the change:");
                on_parent = self.hooks_on_parent(base, message, branch)?;
            }
            let changed = self.repo.differing_paths(&base.tree, &self.job.at.tree)?;
            let is_blameless = is_blameless(&refusal, &on_parent, &changed);
            // What the hooks say under the user's name is what the user would have seen.
            if !is_blameless || refused.is_none() {
                refused = Some((refusal, is_blameless));
            }
            if on_parent.is_ok() {
                break;
            }
        }
        let (refusal, is_blameless) = refused.unzip();
        Ok(self.unless_deleted(Outcome::Hooked {
            refusal,
            is_blameless: is_blameless == Some(true),
            message: message.to_owned(),
            work,
        }))
    }

    /// Shows each of `messages` to the hooks that see a message.
    pub fn try_messages(
        &mut self,
        messages: &[String],
        from: Option<&str>,
    ) -> Result<Outcome, EarlyExit> {
        let _lock = self.ready_hooks()?;
        let mut hooks = self.commit_hooks()?;
        hooks.retain(|(hook, _)| *hook != "pre-commit");
        if hooks.iter().all(|(hook, _)| *hook != "commit-msg") {
            return Ok(Outcome::Tried(vec![None; messages.len()]));
        }
        self.checkout.before_program(None)?;
        let mut refusals = Vec::new();
        for branch in self.branch_names(from)? {
            let view = self.view(branch, &self.job.at)?;
            let refusal =
                |step: &Self, message| Ok(step.verdict(&hooks, message, view.as_ref())?.err());
            let tried: Vec<_> =
                self.guarded(|step| messages.iter().map(|it| refusal(step, it)).collect())?;
            let has_passed = tried.iter().all(Option::is_none);
            if has_passed || refusals.is_empty() {
                refusals = tried;
            }
            if has_passed {
                break;
            }
        }
        self.discard_changes()?;
        Ok(self.unless_deleted(Outcome::Tried(refusals)))
    }

    /// Runs `setup`, which may install hooks. Where other steps' `setup` writes to the real hooks,
    /// the returned lock keeps it waiting.
    fn ready_hooks(&mut self) -> Result<Option<File>, EarlyExit> {
        self.set_up_ignoring_failures(DependencyTrust::Verified)?;
        if self.shell.confinement.is_on() && !setup_record::replaces_hooks(self.repo.location()) {
            return Ok(None);
        }
        let lock = setup_record::real_hooks_lock(self.repo.location())?;
        lock.lock()
            .doing(|| "wait for the `setup` of other steps")?;
        Ok(Some(lock))
    }

    /// The names under which the hooks are tried in turn. `None` is the worktree's own branch. Many
    /// hooks refuse any commit on the default branch, and none needs its name.
    fn branch_names<'n>(&self, from: Option<&'n str>) -> Result<Vec<Option<&'n str>>> {
        Ok(match from {
            Some(name) if !self.repo.is_default_branch(name, &self.settings)? => vec![from, None],
            _ => vec![None],
        })
    }

    fn view(&self, branch: Option<&str>, head: &Rev) -> Result<Option<BranchView>> {
        branch
            .map(|name| {
                self.repo
                    .branch_view(&self.checkout.worktree, name, &head.commit)
            })
            .transpose()
    }

    /// Runs the hooks with `at` staged on `base`. Also gives the new snapshot, if they changed files.
    fn hooks_on(
        &mut self,
        at: &Rev,
        base: &Rev,
        message: &str,
        branch: Option<&str>,
    ) -> Result<(HookVerdict, Option<Work>), EarlyExit> {
        let (verdict, _view) = self.run_all(at, base, message, branch)?;
        // As with `git commit`, a new file counts only if a hook has staged it.
        let staged = GitIndex::of(&self.checkout.worktree)
            .additions(&at.tree)
            .unwrap_or_default();
        let staged: HashSet<String> = staged.iter().map(ToString::to_string).collect();
        let is_taken = |path: &str, change| change != PathChange::Added || staged.contains(path);
        Ok((
            verdict,
            self.snapshot(&SnapshotRules::filtered(base, None, &is_taken))?
                .work,
        ))
    }

    fn hooks_on_parent(
        &mut self,
        base: &Rev,
        message: &str,
        branch: Option<&str>,
    ) -> Result<HookVerdict, EarlyExit> {
        let verdict = self.run_all(base, base, message, branch)?.0;
        self.discard_changes()?;
        Ok(verdict)
    }

    /// The view has the objects that a hook has staged, so it has to outlive any use of the index.
    fn run_all(
        &mut self,
        at: &Rev,
        base: &Rev,
        message: &str,
        branch: Option<&str>,
    ) -> Result<(HookVerdict, Option<BranchView>), EarlyExit> {
        let head = HeadTarget {
            commit: &base.commit,
            ..self.head()
        };
        self.prepare_at(&at.tree, head)?;
        self.checkout.before_program(None)?;
        let hooks = self.commit_hooks()?;
        let view = self.view(branch, base)?;
        Ok((
            self.guarded(|step| step.verdict(&hooks, message, view.as_ref()))?,
            view,
        ))
    }

    /// Runs `hooks` in order until one refuses. A plan's author does not know what the hooks want of
    /// a message, so one that they refuse is offered again as a conventional commit.
    fn verdict(
        &self,
        hooks: &[(&str, PathBuf)],
        message: &str,
        view: Option<&BranchView>,
    ) -> Result<HookVerdict, EarlyExit> {
        let first_refusal = |hooks: &[(&str, PathBuf)], message: &str| -> Result<_, EarlyExit> {
            self.write_message(message)?;
            let mut refusals = hooks.iter().map(|hook| self.run_hook(hook, view));
            refusals.find_map(Result::transpose).transpose()
        };
        let (of_files, of_message) =
            hooks.split_at(hooks.partition_point(|(hook, _)| *hook == "pre-commit"));
        if let Some(refusal) = first_refusal(of_files, message)? {
            return Ok(Err(refusal));
        }
        if let Some(refusal) = first_refusal(of_message, message)? {
            let again = as_conventional(message).map(|other| first_refusal(of_message, &other));
            if again.transpose()? != Some(None) {
                return Ok(Err(refusal));
            }
        }
        let written = fs::read(self.message_file());
        Ok(Ok(match written.as_deref().map(String::from_utf8_lossy) {
            Ok(new) if new.trim_end() != message.trim_end() => self.shell.secrets.mask(&new),
            _ => message.to_owned(),
        }))
    }

    /// Each hook to run, with its directory. The user's own hook is preferred to one that `setup`
    /// installed, since a task can change what `setup` installs.
    fn commit_hooks(&self) -> Result<Vec<(&'static str, PathBuf)>> {
        let dirs = [
            self.repo.hooks_dir(&self.settings)?,
            SlotHooks(self.repo).install_in(self.slot)?,
        ];
        let find = |hook: &'static str| {
            let with_file = dirs.iter().find(|dir| is_hook(&dir.join(hook)));
            let dir = with_file.or(dirs.first().filter(|_| self.settings.configures_hook(hook)))?;
            Some((hook, dir.clone()))
        };
        Ok(COMMIT_HOOKS.into_iter().filter_map(find).collect())
    }

    /// Returns the hook's name and output if the hook refuses the commit.
    fn run_hook(
        &self,
        (hook, dir): &(&str, PathBuf),
        view: Option<&BranchView>,
    ) -> Result<Option<String>, EarlyExit> {
        let mut hooks_path = OsString::from("core.hooksPath=");
        hooks_path.push(dir);
        let mut git = self.shell.command("git");
        git.arg("-c").arg(hooks_path).args(["hook", "run"]);
        // A git that is too old for the hooks in its configuration finds none to run.
        git.args(
            self.settings
                .configures_hook(hook)
                .then_some("--ignore-missing"),
        )
        .args([hook, "--"]);
        match *hook {
            "prepare-commit-msg" => git.arg(self.message_file()).arg("message"),
            "commit-msg" => git.arg(self.message_file()),
            _ => &mut git,
        };
        git.env("GIT_INDEX_FILE", self.checkout.worktree.index_file())
            .env("GIT_EDITOR", ":")
            .envs(view.map(|it| ("GIT_DIR", it.git_dir())));
        self.shell.note(&format!("$ {hook}"));
        let LoggedRun { end, output } = self.shell.run_logged(git, self.job.timeout)?;
        Ok(match end {
            ProcessEnd::Exited(0) => None,
            ProcessEnd::Exited(code) if output.is_empty() => {
                Some(format!("{hook}: it exited with code {code}"))
            }
            _ => Some(format!("{hook}: {output}")),
        })
    }

    /// Takes nothing. Only a scan of the files shows that the worktree was deleted.
    fn discard_changes(&mut self) -> Result<()> {
        self.snapshot(&SnapshotRules::filtered(&self.job.at, None, &|_, _| false))
            .map(drop)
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

/// Whether no revision would help against `refusal`. A hook manager reports on each of its hooks,
/// and skips most of them when there is no change.
fn is_blameless(refusal: &str, on_parent: &HookVerdict, changed: &[Vec<u8>]) -> bool {
    static MISSING_PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)(command|: \S+:|Executable `.*`) not found$|^.*spawn \S+ ENOENT")
            .expect("the pattern is valid")
    });
    let is_routine = |line: &&str| has_substring(line, &["Passed", "Skipped"]);
    let is_same = |old: &String| complaints::new_lines(old, refusal).iter().all(is_routine);
    // A script that the task has changed may be what calls the program.
    let lacks_program = refusal.lines().any(|line| {
        let is_named = |path: &Vec<u8>| names_file(line, &String::from_utf8_lossy(path));
        MISSING_PROGRAM.is_match(line) && !changed.iter().any(is_named)
    });
    lacks_program || on_parent.as_ref().is_err_and(is_same)
}
