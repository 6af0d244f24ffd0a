//! Refuses a plan that cannot be run, with an error that points into the plan's text. Also resolves
//! each dependency to the ids of the tasks that it means.

use std::collections::HashMap;
use std::ops::Range;

use super::formats::{Draft, MAX_TASKS};
use super::{Mark, Plan, Source, Task, blocks, path, scope};
use crate::distinct::distinct;
use crate::error::{Error, Result};
use crate::id::TaskId;
use crate::plan::wording::has_prefix;

const SPLIT_HINT: &str = "split it into several plans";

/// Refuses a text with far more headings and checkboxes than any plan has, before a reader spends
/// time on it.
pub fn refuse_oversized(source: &Source) -> Result<()> {
    const MAX_MARKED_LINES: usize = 20 * MAX_TASKS;
    let is_marked = |line: &&str| has_prefix(line, &["#", "- [", "* [", "+ ["]);
    let Some(line) = source
        .text
        .lines()
        .map(str::trim_start)
        .filter(is_marked)
        .nth(MAX_MARKED_LINES)
    else {
        return Ok(());
    };
    let message = format!(
        "{} has more than {MAX_MARKED_LINES} headings and checkboxes; the limit for a plan is \
         {MAX_TASKS} tasks",
        source.path
    );
    Err(source
        .error(
            blocks::span(&source.text, line),
            message,
            "the first one too many",
        )
        .hint(SPLIT_HINT))
}

pub fn validate(source: &Source, mut draft: Draft) -> Result<Plan> {
    let locator = ErrorLocator {
        source,
        spans: &draft.spans,
    };
    let tasks = &mut draft.plan.tasks;
    if tasks.len() > MAX_TASKS {
        let message = format!(
            "{} has more than {MAX_TASKS} tasks, the limit for a plan",
            source.path
        );
        return Err(locator
            .error_at(MAX_TASKS, "", message, "the first task too many")
            .hint(SPLIT_HINT));
    }
    let ids = TaskIdIndex::of(tasks);
    let mut graph = Vec::new();
    for (index, task) in tasks.iter_mut().enumerate() {
        check_paths(task, index, draft.is_free_form, &locator)?;
        let mut dependencies = Vec::new();
        for wanted in &task.depends_on {
            match ids.find(wanted.as_str()) {
                Some(meant) if !draft.is_free_form || !meant.contains(&index) => dependencies.extend(meant),
                // A task that is done or skipped will not run, so its unknown dependency does no
                // harm.
                _ if !task.mark.is_open() => {}
                _ if draft.is_free_form => task.notices.push(format!(
                    "Task {} depends on {wanted}, which is no other task of this plan, so that is ignored.",
                    task.id
                )),
                _ => {
                    let message = format!(
                        "task {} depends on task {wanted}, which the plan does not have",
                        task.id
                    );
                    let error = locator.error_at_dependency(index, wanted.as_str(), message);
                    return Err(error.hint("name a task of this plan, or remove the dependency"));
                }
            }
        }
        let dependencies = distinct(dependencies);
        task.depends_on = dependencies
            .iter()
            .map(|&index| ids.all[index].clone())
            .collect();
        graph.push(dependencies);
    }
    if let Some(cycle) = find_cycle(&graph) {
        let chain: Vec<_> = cycle
            .iter()
            .chain(cycle.first())
            .map(|&index| ids.all[index].as_str())
            .collect();
        let message = format!(
            "the tasks depend on each other in a cycle: {}",
            chain.join(" -> ")
        );
        return Err(locator
            .error_at_dependency(cycle[0], chain[1], message)
            .hint("remove one of these dependencies"));
    }
    Ok(draft.plan)
}

/// Makes errors that point into a task's text. A task is given by its index in the plan.
struct ErrorLocator<'a> {
    source: &'a Source,
    spans: &'a [Range<usize>],
}

impl ErrorLocator<'_> {
    /// The offset at which a task starts, and the text from there to the start of the next task.
    fn text(&self, task: usize) -> (usize, &str) {
        let start = self.spans.get(task).map_or(0, |span| span.start);
        let end = self
            .spans
            .get(task + 1)
            .map_or(self.source.text.len(), |next| next.start);
        (start, self.source.text.get(start..end).unwrap_or(""))
    }

    /// An error that points at `word` in the task, or at the task itself if `word` is empty or is
    /// not found.
    fn error_at(&self, task: usize, word: &str, message: String, label: &str) -> Error {
        self.error_after(task, 0, word, message, label)
    }

    /// An error that points at `id` in the task's list of dependencies.
    fn error_at_dependency(&self, task: usize, id: &str, message: String) -> Error {
        let field = self.text(task).1.to_ascii_lowercase().find("depend");
        self.error_after(
            task,
            field.unwrap_or(0),
            if field.is_some() { id } else { "" },
            message,
            "this dependency",
        )
    }

    /// As [`Self::error_at`], but does not look for `word` in the task's first `skip` bytes.
    fn error_after(
        &self,
        task: usize,
        skip: usize,
        word: &str,
        message: String,
        label: &str,
    ) -> Error {
        let (start, text) = self.text(task);
        let span = match text[skip..].find(word) {
            Some(at) if !word.is_empty() => start + skip + at..start + skip + at + word.len(),
            _ => self.spans.get(task).cloned().unwrap_or_default(),
        };
        self.source.error(span, message, label)
    }
}

/// Refuses a bad path that an open task declares. A bad path is only dropped if the task is
/// finished, or if it comes from a `git add` step.
fn check_paths(
    task: &mut Task,
    index: usize,
    is_free_form: bool,
    locator: &ErrorLocator,
) -> Result<()> {
    if !task.mark.is_open() {
        task.files.retain(|file| path_fault(file).is_none());
    }
    task.staged.retain(|file| path_fault(file).is_none());
    leave_to_user(task, "inside .git", |file| {
        path::is_in_git_directory(file) && !path::is_outside(file)
    });
    if is_free_form {
        leave_to_user(task, "outside the repository", path::is_outside);
    }
    for file in &task.files {
        if let Some(PathFault { problem, hint }) = path_fault(file) {
            let message = format!("task {} names {file}, which {problem}", task.id);
            return Err(locator
                .error_at(index, file, message, "named here")
                .hint(hint));
        }
    }
    Ok(())
}

/// Takes the files that no commit can hold, because they are in `place`, from the task. A task that has
/// no other file is skipped, because without any it would own them all.
fn leave_to_user(task: &mut Task, place: &str, is_there: fn(&str) -> bool) {
    let files = Vec::from_iter(task.files.extract_if(.., |file| is_there(file))).join(", ");
    if files.is_empty() {
        return;
    }
    task.manual_steps
        .push(format!("Change {files}, which is {place}"));
    let mut notice = format!(
        "Task {} names {files}, which is {place} and is left to you.",
        task.id
    );
    if task.declared_paths().is_empty() {
        task.mark = Mark::Skipped;
        notice += " It has no other file, so it is skipped.";
    }
    task.notices.push(notice);
}

/// Why a task may not declare a path.
pub struct PathFault {
    /// Completes a sentence that starts with the path: "is inside .git".
    pub problem: String,
    pub hint: &'static str,
}

pub fn path_fault(file: &str) -> Option<PathFault> {
    Some(if path::is_outside(file) {
        PathFault {
            problem: "is outside the repository".into(),
            hint: "write the path from the top of the repository, or do that step yourself",
        }
    } else if path::is_in_git_directory(file) {
        PathFault {
            problem: "is inside .git".into(),
            hint: "a task can only change files that git tracks: do that step yourself",
        }
    } else {
        PathFault {
            problem: format!("is not a valid glob: {}", scope::validate(file).err()?),
            hint: "mend the pattern, or list the files one by one",
        }
    })
}

/// Finds the indices of the tasks that a dependency names.
struct TaskIdIndex {
    all: Vec<TaskId>,
    exact: HashMap<TaskId, usize>,
    /// Each task by the [`loose_key`] of its id.
    loose: HashMap<String, usize>,
    /// The tasks that are parts of a whole, by the key of that whole: `4` for `4a` and `4.1`.
    parts: HashMap<String, Vec<usize>>,
}

impl TaskIdIndex {
    fn of(tasks: &[Task]) -> Self {
        let all: Vec<TaskId> = tasks.iter().map(|task| task.id.clone()).collect();
        let mut exact = HashMap::new();
        let mut loose = HashMap::new();
        let mut parts = HashMap::<_, Vec<_>>::new();
        for (index, id) in all.iter().enumerate() {
            exact.insert(id.clone(), index);
            let key = loose_key(id.as_str());
            let whole = key
                .rsplit_once('.')
                .map_or(key.trim_end_matches(char::is_alphabetic), |(whole, _)| {
                    whole
                });
            parts.entry(whole.to_owned()).or_default().push(index);
            loose.entry(key).or_insert(index);
        }
        Self {
            all,
            exact,
            loose,
            parts,
        }
    }

    /// The tasks that one id or a range such as `2-4` means.
    fn find(&self, wanted: &str) -> Option<Vec<usize>> {
        self.find_one(wanted).or_else(|| {
            let (from, to) = wanted.split_once('-')?;
            let from = *self.find_one(from)?.first()?;
            let to = *self.find_one(to)?.last()?;
            (from <= to).then(|| (from..=to).collect())
        })
    }

    /// The task with this id, or else all the parts of that id.
    fn find_one(&self, wanted: &str) -> Option<Vec<usize>> {
        let key = loose_key(wanted);
        let one = self
            .exact
            .get(&TaskId::from(wanted))
            .or_else(|| self.loose.get(&key));
        one.map(|&index| vec![index])
            .or_else(|| self.parts.get(&key).cloned())
    }
}

/// An id without what people leave out or add when they refer to it: letter case, a leading `T`,
/// leading zeros.
fn loose_key(id: &str) -> String {
    id.to_lowercase()
        .trim_start_matches('t')
        .trim_start_matches('0')
        .to_owned()
}

/// Finds a cycle: tasks of which each depends on the next, and the last on the first.
/// `dependencies` lists, for each task, the indices of those that it depends on.
fn find_cycle(dependencies: &[Vec<usize>]) -> Option<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        NotYet,
        OnPath,
        Clear,
    }
    let mut visits = vec![Visit::NotYet; dependencies.len()];
    for start in 0..dependencies.len() {
        let mut path = vec![(start, dependencies[start].iter())];
        while let Some((task, unseen)) = path.last_mut() {
            visits[*task] = Visit::OnPath;
            match unseen.find(|&&next| visits[next] != Visit::Clear) {
                Some(&next) if visits[next] == Visit::OnPath => {
                    return Some(
                        path.iter()
                            .map(|(task, _)| *task)
                            .skip_while(|&task| task != next)
                            .collect(),
                    );
                }
                Some(&next) => path.push((next, dependencies[next].iter())),
                None => {
                    visits[*task] = Visit::Clear;
                    path.pop();
                }
            }
        }
    }
    None
}
