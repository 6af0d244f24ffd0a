//! The input and the output file of `git sdd plan`. Both are validated before any agent is started,
//! so that a typing mistake costs no tokens.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::init::write_file;
use super::read_only_agents::Drafted;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::id::RunName;
use crate::plan::{self, Plan, Source};
use crate::process::StepToken;
use crate::store::write_whole;

const DEFAULT_DIR: &str = "docs/plans";

pub struct PlanRequest {
    pub goal: String,
    /// The plan that is to be revised, in which case `goal` says how.
    pub earlier: Option<String>,
    output: PathBuf,
    force: bool,
}

impl PlanRequest {
    /// `typed` is a goal, or the path of a specification.
    /// A plan to `revise` is replaced, unless `output` names another file.
    pub fn new(
        repo: &Repo,
        typed: &str,
        revise: Option<PathBuf>,
        output: Option<PathBuf>,
        force: bool,
    ) -> Result<Self> {
        let earlier = revise
            .as_deref()
            .map(|path| read_text(path, "plan", "Check the path."))
            .transpose()?;
        if let (Some(path), None) = (&revise, &output)
            && path.extension().is_some_and(|it| it == "json")
        {
            return Err(Error::usage(format!(
                "{} is JSON, and the revised plan is Markdown",
                path.display()
            ))
            .hint("Name a file for it, with --output."));
        }
        let force = force || (revise.is_some() && output.is_none());
        let output = output.or(revise);
        let typed = typed.trim();
        let file = Path::new(typed);
        let is_meant_as_path =
            !typed.contains(char::is_whitespace) && plan::path::is_document(typed);
        let (goal, name) = match file.is_file() || is_meant_as_path {
            true => (
                read_text(
                    file,
                    "specification",
                    "Check the path, or say the goal in words.",
                )?,
                RunName::of_words(&file.file_stem().unwrap_or_default().to_string_lossy()),
            ),
            false => (typed.to_owned(), RunName::of_words(typed)),
        };
        if goal.trim().is_empty() {
            return Err(Error::usage("the goal is empty")
                .hint("Say what is to be built: git sdd plan \"Add a search page\""));
        }
        let is_taken = |path: &Path| path.symlink_metadata().is_ok();
        let output = output.unwrap_or_else(|| {
            let path_for =
                |name: &str| repo.location().top.join(format!("{DEFAULT_DIR}/{name}.md"));
            let is_spec = |path: &Path| file.canonicalize().is_ok_and(|spec| spec == path);
            let mut paths =
                crate::store::naming::numbered(name).map(|name| path_for(name.as_str()));
            paths
                .find(|path| !is_taken(path) || (force && !is_spec(path)))
                .unwrap_or_default()
        });
        if output.is_dir() || output.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(Error::usage(format!("{} is a directory", output.display()))
                .hint("Name a file in it."));
        }
        if is_taken(&output) && !force {
            return Err(Error::usage(format!("{} exists", output.display()))
                .hint("Name another file with --output, or overwrite it with --force."));
        }
        Ok(Self {
            goal,
            earlier,
            output,
            force,
        })
    }

    /// The plan's path, relative to the current directory if it is under it.
    pub fn display_path(&self) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        self.output
            .strip_prefix(here)
            .unwrap_or(&self.output)
            .display()
            .to_string()
    }

    /// Writes the plan to the output file. If the draft is not a valid plan or cannot be written
    /// there, it is saved in git-sdd's own directory, because the user has paid for it. So is the
    /// file that a revision replaces.
    pub fn save(&self, repo: &Repo, Drafted { text, plan }: Drafted) -> Result<SavedPlan> {
        let refused = |error: Error| {
            Error::failure(format!(
                "the planner wrote no plan that can be run: {error}"
            ))
        };
        let written = plan.map_err(refused).and_then(|plan| {
            let replaced = self
                .earlier
                .as_ref()
                .and_then(|_| std::fs::read(&self.output).ok());
            let replaced = replaced.map(|bytes| keep_draft(repo, &bytes)).transpose()?;
            write_file(&self.output, &text, self.force)?;
            Ok(SavedPlan { plan, replaced })
        });
        written.or_else(|error| {
            if text.is_empty() {
                return Err(error.hint("Try again, or with another --agent."));
            }
            let draft = keep_draft(repo, text.as_bytes())?;
            Err(error.hint(format!("Its last draft is kept as {}", draft.display())))
        })
    }
}

pub struct SavedPlan {
    pub plan: Plan,
    /// Where the version before a revision is kept.
    pub replaced: Option<PathBuf>,
}

fn keep_draft(repo: &Repo, bytes: &[u8]) -> Result<PathBuf> {
    let draft = repo
        .sdd_dir()
        .join(format!("drafts/{}.md", &StepToken::unique().0[..8]));
    write_whole(&draft, bytes).map(|()| draft)
}

fn read_text(path: &Path, what: &str, hint: &str) -> Result<String> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| {
            file.take(plan::MAX_BYTES as u64 + 1)
                .read_to_end(&mut bytes)
        })
        .map_err(|cause| {
            Error::usage(format!("cannot read the {what} {name}: {cause}")).hint(hint)
        })?;
    Ok(Source::decode(&name, &bytes)?.text)
}
