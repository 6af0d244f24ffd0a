//! Reads a run's plan from the user's checkout or from a commit, and says what is on record of its
//! earlier versions.

use std::io::Read;
use std::path::Path;

use super::branch;
use super::outlines::Outlines;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::id::{Digest, RunName};
use crate::plan::{self, Plan, Source, Tree};
use crate::run::{Commit, EarlierPlan, Landing, RunState};
use crate::worker::redirect;

/// The two names of a plan's file.
pub struct PlanPath {
    /// What `Sdd-Plan` says.
    pub plan: String,
    /// Where the plan is read from: a path from the top of the repository, or an absolute one.
    pub source: String,
}

impl PlanPath {
    /// `path` is as the user typed it.
    pub fn of(repo: &Repo, path: &Path) -> Result<Self> {
        let missing = |cause| {
            Error::usage(format!("cannot read the plan {}: {cause}", path.display()))
                .hint("Check the path. `git sdd plan GOAL` writes a plan.")
        };
        path.metadata().map_err(missing)?;
        // The plan may itself be a link, and is known by where that link is.
        let absolute = std::path::absolute(path).map_err(missing)?;
        let dir = absolute
            .parent()
            .unwrap_or(&absolute)
            .canonicalize()
            .map_err(missing)?;
        let file = absolute.file_name().unwrap_or_default();
        let absolute = dir.join(file);
        let (plan, source) = match absolute.strip_prefix(&repo.location().top) {
            Ok(within) => (within.display().to_string(), within.display().to_string()),
            // A checkpoint is published, and must not tell where the user keeps their files.
            Err(_) => {
                let place = Digest::of([dir.as_os_str().as_encoded_bytes()]);
                (
                    format!("outside-{}/{}", &place.as_str()[..8], file.display()),
                    absolute.display().to_string(),
                )
            }
        };
        let plan = plan.replace(char::is_control, " ").trim().to_owned();
        Ok(Self { plan, source })
    }
}

/// The tag that Taskmaster is working in, if the plan at `source` is one of its files.
pub fn current_tag(repo: &Repo, source: &str) -> Result<Option<String>> {
    let plan = repo.location().top.join(source);
    let home = plan
        .ancestors()
        .nth(2)
        .filter(|dir| dir.ends_with(".taskmaster"));
    let Some(file) = home.map(|dir| dir.join("state.json")) else {
        return Ok(None);
    };
    let Ok(bytes) = std::fs::read(&file) else {
        return Ok(None);
    };
    let name = file.display().to_string();
    let state: serde_json::Value = serde_json::from_str(&Source::decode(&name, &bytes)?.text)
        .map_err(|cause| {
            Error::usage(format!("{name} is not JSON: {cause}"))
                .hint("Its `currentTag` says which tasks to run. Mend it, or delete it.")
        })?;
    Ok(state["currentTag"].as_str().map(str::to_owned))
}

/// The text at `source`: from the user's checkout, or from the run branch if only that has it.
pub fn load_text(repo: &Repo, run: &RunName, source: &str) -> Result<Source> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(repo.location().top.join(source));
    if let Err(cause) = file.and_then(|file| {
        file.take(plan::MAX_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
    }) {
        let committed =
            branch::tip(repo, run)?.and_then(|tip| repo.tree_files(&tip).ok()?.read(source));
        bytes = committed.ok_or_else(|| {
            Error::usage(format!("cannot read the plan {source}: {cause}"))
                .hint("A plan is one file, and its run needs it where it was.")
        })?;
    }
    plain_source(repo, source, &bytes)
}

/// The text in `bytes`, which may name files of the user's checkout by their absolute paths.
pub fn plain_source(repo: &Repo, path: &str, bytes: &[u8]) -> Result<Source> {
    let mut source = Source::decode(path, bytes)?;
    source.checkout = redirect::user_checkout(&repo.location().top);
    Ok(source)
}

/// The plan that [`load_text`] finds. `tag` is the Taskmaster tag that is wanted.
pub fn load_plan(repo: &Repo, run: &RunName, source: &str, tag: Option<&str>) -> Result<Plan> {
    let mut source = load_text(repo, run, source)?;
    source.tag = tag.map(str::to_owned);
    read_plan(repo, source)
}

/// Reads the text by its outline if it has one, and else by plain code. An edit of an outlined plan
/// is refused, because plain code would give its tasks other identities.
fn read_plan(repo: &Repo, mut source: Source) -> Result<Plan> {
    let outlines = Outlines::of(repo.location(), &source.path);
    if !outlines.are_used() {
        return plan::read_source(&source);
    }
    let path = source.path.clone();
    let Some(stored) = outlines.find(&source)? else {
        if outlines.before_edit(&source)?.is_some() {
            return Err(Error::usage(format!("{path} has been edited since a model outlined it")).hint(
                "`git sdd run`, without --dry-run, asks the model again. With --no-outline, plain \
                 code reads the plan.",
            ));
        }
        return plan::read_source(&source);
    };
    let why = stored.outline.why.trim().to_owned();
    if stored.outline.tasks.is_empty() {
        return Err(plan::no_tasks_error(
            &source,
            &format!(
                "A model, {}, finds none either. {why}\n`--outline=NOTE` asks it again, with your note.",
                stored.made_by
            ),
        ));
    }
    source.outline = Some(stored.outline);
    let mut plan = plan::read_source(&source)?;
    plan.outlined_by = Some(stored.made_by);
    Ok(plan)
}

pub fn earlier_plan(repo: &Repo, state: &RunState) -> EarlierPlan {
    let last = state
        .landings
        .values()
        .filter_map(Landing::checkpoint)
        .max_by_key(|commit| commit.at);
    with_committed_title(repo, EarlierPlan::of_run(state), last)
}

/// What a plan's `commits`, oldest first, say of that plan.
pub fn earlier_plan_of(repo: &Repo, commits: &[&Commit]) -> EarlierPlan {
    with_committed_title(
        repo,
        EarlierPlan::of_commits(commits.iter().copied()),
        commits.last().copied(),
    )
}

/// The trailers of 0.1.0 do not tell a plan's title, but the plan itself may have been committed.
fn with_committed_title(
    repo: &Repo,
    mut earlier: EarlierPlan,
    last: Option<&Commit>,
) -> EarlierPlan {
    if let Some(Commit { rev, origin, .. }) = last
        && !earlier.has_title()
        && let Ok(files) = repo.tree_files(rev)
        && let Some(bytes) = files.read(&origin.plan)
        && let Ok(source) = plain_source(repo, &origin.plan, &bytes)
        && let Ok(committed) = read_plan(repo, source)
    {
        earlier.learn_from(&committed);
    }
    earlier
}
