//! Has a model outline a plan that plain code cannot read, and keeps the outline once it is sound.

use std::collections::HashSet;

use super::read_only_agents::{ReadOnlyAgents, describe_failure};
use crate::agent::{ReplyBody, Role, brief};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::id::{Digest, TaskId};
use crate::plan::outlining::{self, EarlierTask};
use crate::plan::{self, Destination, Format, Outline, Source};
use crate::run::{Landing, RunState, Trailers};
use crate::store::outlines::{Outlines, StoredOutline};
use crate::store::{PlanPath, RunFiles, branch};

const TRIES: u32 = 3;

/// What the user has said of how a plan is to be read.
#[derive(Clone, Debug, PartialEq)]
pub enum OutlineWish {
    IfNeeded,
    /// By an outline, though plain code may find tasks. The note is for the model.
    Always {
        note: Option<String>,
    },
    Never,
}

/// A plan for which a model has to be called.
pub struct OutlineRequest {
    source: Source,
    note: Option<String>,
    outlines: Outlines,
    /// The path as checkpoints name it.
    plan: String,
    /// The runs of that path, the most recently active first.
    pub runs: Vec<RunState>,
}

impl OutlineRequest {
    /// Records the `wish`, and gives `None` if the plan can then be read without a further call.
    pub fn new(
        repo: &Repo,
        path: &PlanPath,
        source: Source,
        wish: &OutlineWish,
    ) -> Result<Option<Self>> {
        let outlines = Outlines::of(repo.location(), &source.path);
        if *wish == OutlineWish::Never {
            if plan::has_no_tasks(&source) {
                return Err(plan::no_tasks_error(
                    &source,
                    "Without --no-outline, a model is asked where the tasks are.",
                ));
            }
            refuse_to_repeat(repo, path, &source)?;
            return outlines.set_used(false).map(|()| None);
        }
        let is_asked_for = *wish != OutlineWish::IfNeeded;
        if !is_asked_for && !outlines.are_used() && !plan::has_no_tasks(&source) {
            return Ok(None);
        }
        let note = match wish {
            OutlineWish::Always { note } => note.clone(),
            _ => None,
        };
        if let Some(stored) = outlines.find(&source)?
            && (note.is_none() || note == stored.note)
        {
            return outlines.set_used(true).map(|()| None);
        }
        let before_edit = outlines.before_edit(&source)?;
        if !is_asked_for && before_edit.is_none() && !plan::has_no_tasks(&source) {
            return Ok(None);
        }
        plan::refuse_unreadable(&source)?;
        if plan::read_source(&source).is_ok_and(|plan| plan.parts.is_empty()) {
            return Err(Error::usage(format!(
                "{} needs no outline: its fields say what its tasks are",
                source.path
            ))
            .hint("Leave out --outline."));
        }
        let runs = RunFiles::readable(repo.location()).map(|(_, state)| state);
        Ok(Some(Self {
            source,
            note: note.or(before_edit.and_then(|stored| stored.note)),
            outlines,
            plan: path.plan.clone(),
            runs: runs.filter(|state| state.plan == path.plan).collect(),
        }))
    }

    /// The error for a plan that has to do without an outline, because of `why`.
    pub fn refusal(&self, why: Error) -> Error {
        match plan::has_no_tasks(&self.source) {
            true => plan::no_tasks_error(
                &self.source,
                &format!("A model could find them, but {}.", why.message),
            ),
            false => why,
        }
    }

    /// Asks the outliner until its outline is sound, or the tries are used up. `on_retry` gets the
    /// first fault before each further try.
    pub async fn carry_out(
        mut self,
        agents: &ReadOnlyAgents,
        on_retry: &dyn Fn(&str),
    ) -> Result<()> {
        let earlier = self.earlier_tasks(&agents.context.repo)?;
        let landed = outlining::landed_lines(&self.source, &earlier);
        let landed: Vec<_> = landed.into_iter().map(|(lines, _)| lines).collect();
        let mut faults: Vec<String> = Vec::new();
        for attempt in 1..=TRIES {
            if let Some(fault) = faults.first() {
                on_retry(fault);
            }
            let brief = brief::outliner(&self.source.text, self.note.as_deref(), &landed, &faults);
            let accepted = match agents
                .consult(Role::Outliner, attempt, vec![brief])
                .await?
                .remove(0)
            {
                ReplyBody::Outline(outline) => self.accept(outline, &earlier),
                other => Err(vec![describe_failure(&other)]),
            };
            match accepted {
                Ok(outline) => return self.keep(outline, agents),
                Err(found) => faults = found,
            }
        }
        let why = format!(
            "the outliner gave no sound outline in {TRIES} tries: {}",
            faults.join("; ")
        );
        Err(self.refusal(Error::usage(why).hint("Try again, or with another --agent.")))
    }

    /// An outline is sound if the plan that it gives is one that can be run.
    fn accept(
        &mut self,
        outline: Outline,
        earlier: &[EarlierTask],
    ) -> Result<Outline, Vec<String>> {
        let outline = outlining::accept(outline, &self.source, earlier)?;
        if outline.tasks.is_empty() {
            return Ok(outline);
        }
        self.source.outline = Some(outline.clone());
        let plan = plan::read_source(&self.source);
        self.source.outline = None;
        plan.map(|_| outline).map_err(|error| vec![error.message])
    }

    fn keep(self, outline: Outline, agents: &ReadOnlyAgents) -> Result<()> {
        let made_by = agents.label(Role::Outliner)?;
        // An outline without tasks would hide those that plain code finds.
        if outline.tasks.is_empty() && !plan::has_no_tasks(&self.source) {
            let message = format!(
                "{made_by} finds no tasks in {}. {}",
                self.source.path, outline.why
            );
            return Err(Error::usage(message)
                .hint("Say where they are, with --outline=NOTE, or use --no-outline."));
        }
        let stored = StoredOutline {
            made_by,
            note: self.note,
            text: self.source.text.clone(),
            outline,
        };
        self.outlines.keep(&self.source, &stored)?;
        self.outlines.set_used(true)
    }

    /// The tasks whose identities the outline has to keep.
    fn earlier_tasks(&self, repo: &Repo) -> Result<Vec<EarlierTask>> {
        let merged = branch::merged_commits(repo)?;
        let of_runs = self.runs.iter().flat_map(|state| state.landings.values());
        let commits = of_runs.filter_map(Landing::checkpoint).chain(&merged);
        let commits = commits.filter(|commit| commit.origin.plan == self.plan);
        let checkpoints: Vec<_> = commits
            .filter_map(|commit| match &commit.trailers {
                Trailers::Task(checkpoint) => Some((&checkpoint.task, &checkpoint.hash)),
                _ => None,
            })
            .collect();
        let landed: HashSet<_> = checkpoints.iter().copied().collect();
        let task = |id: &TaskId, hash: &Digest, text: &str| EarlierTask {
            id: id.clone(),
            hash: hash.clone(),
            text: text.to_owned(),
            has_landed: landed.contains(&(id, hash)),
        };
        let mut earlier = Vec::new();
        // A run that has tried nothing has no claim to its ids.
        for state in self.runs.iter().filter(|state| state.any_attempt) {
            let specs = state.task_specs().iter();
            let tasks: Vec<_> = specs.map(|it| task(&it.id, &it.hash, &it.text)).collect();
            let texts: Vec<_> = tasks.iter().map(|it| it.text.clone()).collect();
            if outlining::is_edit_of(&self.source, &texts)
                || !outlining::landed_lines(&self.source, &tasks).is_empty()
            {
                earlier.extend(tasks);
            }
        }
        // Once a run has been cleaned away, only these readings have the text of what it landed.
        let outlined = self.outlines.all().map(|stored| {
            let mut source = Source::new(&self.source.path, &stored.text);
            source.outline = Some(stored.outline);
            plan::read_source(&source)
        });
        for plan in outlined.chain([plan::read_source(&self.source)]).flatten() {
            let tasks: Vec<_> = plan
                .tasks
                .iter()
                .map(|it| task(&it.id, &it.hash, &it.text))
                .collect();
            if !outlining::landed_lines(&self.source, &tasks).is_empty() {
                earlier.extend(tasks.into_iter().filter(|it| it.has_landed));
            }
        }
        earlier.extend(checkpoints.iter().map(|(id, hash)| task(id, hash, "")));
        Ok(earlier)
    }
}

/// The tasks of a run that have landed.
pub(super) fn landed_tasks(state: &RunState) -> Vec<EarlierTask> {
    let specs = state.task_specs().iter().enumerate();
    let landed = specs.filter(|(task, _)| state.checkpoint(*task).is_some());
    landed
        .map(|(_, spec)| EarlierTask {
            id: spec.id.clone(),
            hash: spec.hash.clone(),
            text: spec.text.clone(),
            has_landed: true,
        })
        .collect()
}

/// Refuses to give up an outline if plain code would put its landed work into another task.
fn refuse_to_repeat(repo: &Repo, path: &PlanPath, source: &Source) -> Result<()> {
    let plan = plan::read_source(source)?;
    let runs = RunFiles::readable(repo.location()).map(|(_, state)| state);
    for state in runs.filter(|it| it.plan == path.plan && it.spec.format == Format::Outline) {
        for (lines, landed) in outlining::landed_lines(source, &landed_tasks(&state)) {
            let overlapping = plan.parts.iter().filter(|part| part.lines.overlaps(lines));
            let mut tasks = overlapping.filter_map(|part| match &part.destination {
                Destination::Task(id) => plan.tasks.iter().find(|task| task.id == *id),
                _ => None,
            });
            if let Some(task) = tasks.find(|it| it.mark.is_open() && it.hash != landed.hash) {
                return Err(Error::usage(format!(
                    "the work on lines {lines} has landed, and without the outline it would run \
                     again in task {}",
                    task.id
                ))
                .hint("Leave out --no-outline, or take those lines out of the plan."));
            }
        }
    }
    Ok(())
}
