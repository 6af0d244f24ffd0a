//! Refuses a plan that cannot be run, and points at the place.

use std::collections::HashMap;
use std::ops::Range;

use super::wording::distinct;
use super::{Draft, Plan, Source, Task, blocks, path};
use crate::error::{Error, Result};
use crate::id::TaskId;
use crate::plan::scope;

/// A reader stops one task past this, which is enough for the plan to be refused.
pub const MAX_TASKS: usize = 10_000;
const SPLIT: &str = "split it into several plans";

/// Refuses, before any reader spends time on it, a text with far more headings and checkboxes than any plan.
pub fn refuse_endless(source: &Source) -> Result<()> {
    const MAX_MARKED_LINES: usize = 20 * MAX_TASKS;
    let is_marked = |line: &&str| ["#", "- [", "* [", "+ ["].iter().any(|mark| line.starts_with(mark));
    let Some(line) = source.text.lines().map(str::trim_start).filter(is_marked).nth(MAX_MARKED_LINES) else {
        return Ok(());
    };
    let message = format!(
        "{} has more than {MAX_MARKED_LINES} headings and checkboxes; the limit for a plan is {MAX_TASKS} tasks",
        source.path
    );
    let start = blocks::offset(&source.text, line);
    Err(source.error(start..start + line.len(), message, "the first one too many").hint(SPLIT))
}

pub fn validate(source: &Source, mut draft: Draft) -> Result<Plan> {
    let places = Places { source, spans: &draft.spans };
    let tasks = &mut draft.plan.tasks;
    if tasks.len() > MAX_TASKS {
        let message = format!("{} has more than {MAX_TASKS} tasks, the limit for a plan", source.path);
        return Err(places.at(MAX_TASKS, "", message, "the first task too many").hint(SPLIT));
    }
    let ids = Ids::of(tasks, &places)?;
    let mut needs = Vec::new();
    for (at, task) in tasks.iter_mut().enumerate() {
        check_paths(task, at, &places)?;
        let mut found = Vec::new();
        for wanted in &task.depends_on {
            match ids.find(wanted.as_str()) {
                Some(meant) => found.extend(meant),
                // A finished task waits for nothing.
                None if !task.mark.is_open() => {}
                None => {
                    let message = format!("task {} depends on task {wanted}, which the plan does not have", task.id);
                    let error = places.at_dependency(at, wanted.as_str(), message);
                    return Err(error.hint("name a task of this plan, or remove the dependency"));
                }
            }
        }
        let found = distinct(found);
        task.depends_on = found.iter().map(|&at| ids.all[at].clone()).collect();
        needs.push(found);
    }
    if let Some(cycle) = find_cycle(&needs) {
        let chain: Vec<_> = cycle.iter().chain(cycle.first()).map(|&at| ids.all[at].as_str()).collect();
        let message = format!("the tasks depend on each other in a cycle: {}", chain.join(" -> "));
        return Err(places.at_dependency(cycle[0], chain[1], message).hint("remove one of these dependencies"));
    }
    Ok(draft.plan)
}

struct Places<'a> {
    source: &'a Source,
    spans: &'a [Range<usize>],
}

impl Places<'_> {
    /// The text from a task's own place to the next task's, and where it starts.
    fn text(&self, task: usize) -> (usize, &str) {
        let start = self.spans.get(task).map_or(0, |span| span.start);
        let end = self.spans.get(task + 1).map_or(self.source.text.len(), |next| next.start);
        (start, self.source.text.get(start..end).unwrap_or(""))
    }

    /// Points at `word` in a task, or else at the task.
    fn at(&self, task: usize, word: &str, message: String, label: &str) -> Error {
        self.after(task, 0, word, message, label)
    }

    fn at_dependency(&self, task: usize, id: &str, message: String) -> Error {
        let field = self.text(task).1.to_ascii_lowercase().find("depend");
        self.after(task, field.unwrap_or(0), if field.is_some() { id } else { "" }, message, "this dependency")
    }

    fn after(&self, task: usize, skip: usize, word: &str, message: String, label: &str) -> Error {
        let (start, text) = self.text(task);
        let found = text[skip..].find(word).filter(|_| !word.is_empty()).map(|at| start + skip + at);
        let span = found.map(|at| at..at + word.len()).or_else(|| self.spans.get(task).cloned());
        self.source.error(span.unwrap_or(0..0), message, label)
    }
}

fn check_paths(task: &mut Task, at: usize, places: &Places) -> Result<()> {
    if !task.mark.is_open() {
        task.files.retain(|file| path_fault(file).is_none());
    }
    task.staged.retain(|file| path_fault(file).is_none());
    match task.files.iter().find_map(|file| Some((file, path_fault(file)?))) {
        Some((file, (fault, cure))) => {
            Err(places.at(at, file, format!("task {} names {file}, which {fault}", task.id), "named here").hint(cure))
        }
        None => Ok(()),
    }
}

/// What is wrong with a declared path, and the cure.
pub fn path_fault(file: &str) -> Option<(String, &'static str)> {
    if path::is_outside(file) {
        Some((
            "is outside the repository".into(),
            "write the path from the top of the repository, or do that step yourself",
        ))
    } else if path::is_in_git_directory(file) {
        Some(("is inside .git".into(), "a task can only change files that git tracks: do that step yourself"))
    } else {
        let cause = scope::validate(file).err()?;
        Some((format!("is not a valid glob: {cause}"), "mend the pattern, or list the files one by one"))
    }
}

/// Finds tasks by the ids that a dependency gives them.
struct Ids {
    all: Vec<TaskId>,
    exact: HashMap<TaskId, usize>,
    /// By [`loosely`], and by that of the whole that they are parts of: `4` for `4a` and `4.1`.
    loose: HashMap<String, usize>,
    parts: HashMap<String, Vec<usize>>,
}

impl Ids {
    fn of(tasks: &[Task], places: &Places) -> Result<Self> {
        let all: Vec<TaskId> = tasks.iter().map(|task| task.id.clone()).collect();
        let mut exact = HashMap::new();
        let mut loose = HashMap::new();
        let mut parts = HashMap::<_, Vec<_>>::new();
        for (at, id) in all.iter().enumerate() {
            if let Some(first) = exact.insert(id.clone(), at) {
                let line = places.source.text[..places.text(first).0].matches('\n').count() + 1;
                let label = format!("a duplicate of the id on line {line}");
                return Err(places
                    .at(at, "", format!("two tasks have the id {id}"), &label)
                    .hint("give each task an id of its own"));
            }
            let key = loosely(id.as_str());
            let whole = key.rsplit_once('.').map_or(key.trim_end_matches(char::is_alphabetic), |(whole, _)| whole);
            parts.entry(whole.to_owned()).or_default().push(at);
            loose.entry(key).or_insert(at);
        }
        Ok(Self { all, exact, loose, parts })
    }

    fn find(&self, wanted: &str) -> Option<Vec<usize>> {
        self.find_one(wanted).or_else(|| {
            let (from, to) = wanted.split_once('-')?;
            let from = *self.find_one(from)?.first()?;
            let to = *self.find_one(to)?.last()?;
            (from <= to).then(|| (from..=to).collect())
        })
    }

    fn find_one(&self, wanted: &str) -> Option<Vec<usize>> {
        let key = loosely(wanted);
        let one = self.exact.get(&TaskId::from(wanted)).or_else(|| self.loose.get(&key));
        one.map(|&at| vec![at]).or_else(|| self.parts.get(&key).cloned())
    }
}

/// An id without what people leave out or add when they refer to it: case, a `T`, leading zeros.
fn loosely(id: &str) -> String {
    id.to_lowercase().trim_start_matches('t').trim_start_matches('0').to_owned()
}

/// Some tasks of which each needs the next, and the last the first.
fn find_cycle(needs: &[Vec<usize>]) -> Option<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        NotYet,
        OnPath,
        Clear,
    }
    let mut visits = vec![Visit::NotYet; needs.len()];
    for start in 0..needs.len() {
        let mut path = vec![(start, needs[start].iter())];
        while let Some((task, unseen)) = path.last_mut() {
            visits[*task] = Visit::OnPath;
            match unseen.find(|&&next| visits[next] != Visit::Clear) {
                Some(&next) if visits[next] == Visit::OnPath => {
                    return Some(path.iter().map(|(task, _)| *task).skip_while(|&task| task != next).collect());
                }
                Some(&next) => path.push((next, needs[next].iter())),
                None => {
                    visits[*task] = Visit::Clear;
                    path.pop();
                }
            }
        }
    }
    None
}
