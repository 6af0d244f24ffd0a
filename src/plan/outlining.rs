//! Checks a model's outline against the plan's text, and gives its tasks their ids.
//!
//! A task's identity has to outlast the outline that found it, or an edit of the plan would run
//! landed work again. So a task that has landed keeps its lines in every later outline, and any task
//! that an earlier reading had keeps its id.

use std::collections::{HashMap, HashSet};

use super::formats::{MAX_TASKS, outlined};
use super::markdown::{heading, numbering, status};
use super::wording::{ProseWords, first_line, trimmed_lines};
use super::{Lines, Outline, OutlinedTask, Source, path};
use crate::id::{Digest, TaskId};
use crate::text::one_line;

/// A task of an earlier reading of the same plan.
#[derive(Clone, Debug)]
pub struct EarlierTask {
    pub id: TaskId,
    pub hash: Digest,
    /// It is empty for a task of which only a checkpoint tells.
    pub text: String,
    pub has_landed: bool,
}

/// The hash that an outline is kept by. Ticking a box or changing a status leaves it as it is, since
/// that moves no line.
pub fn plan_hash(source: &Source) -> Digest {
    Digest::of(source.text.trim_end().lines().map(without_progress))
}

/// Whether any of the `tasks` of an earlier outline still starts in the document, which is then taken
/// for an edit of that plan. To take a new plan for an edit only costs a call, while the opposite
/// mistake would run landed work again.
pub fn is_edit_of(source: &Source, tasks: &[String]) -> bool {
    let lines: HashSet<_> = source.text.lines().map(without_progress).collect();
    tasks
        .iter()
        .any(|text| lines.contains(&without_progress(first_line(text))))
}

fn without_progress(line: &str) -> String {
    let line = line.trim();
    let unticked = line
        .split_once(']')
        .filter(|(marks, _)| marks.len() < 10 && marks.contains('[') && !marks.starts_with('['));
    let label = line
        .split_once([':', '：'])
        .map(|(label, _)| ProseWords::of(label));
    match unticked {
        _ if line.starts_with('#') => heading::without_status(line),
        Some((_, rest)) => rest.trim().to_owned(),
        None if label.is_some_and(|it| it.is_any(status::LABELS)) => "status".to_owned(),
        None => line.to_owned(),
    }
}

/// The tasks that have landed and whose text the document still has, each with its lines.
pub fn landed_lines<'a>(
    source: &Source,
    earlier: &'a [EarlierTask],
) -> Vec<(Lines, &'a EarlierTask)> {
    let filled = source
        .text
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty());
    let (lines, numbers): (Vec<_>, Vec<usize>) = filled
        .map(|(line, number)| (without_progress(line), number))
        .unzip();
    let mut found: Vec<(Lines, &EarlierTask)> = Vec::new();
    for task in earlier
        .iter()
        .filter(|task| task.has_landed && !task.text.trim().is_empty())
    {
        let wanted: Vec<_> = trimmed_lines(&task.text).map(without_progress).collect();
        let places = lines
            .windows(wanted.len())
            .zip(numbers.windows(wanted.len()));
        let mut places = places
            .filter(|(lines, _)| *lines == wanted)
            .map(|(_, numbers)| Lines {
                first: numbers[0],
                last: numbers[numbers.len() - 1],
            });
        let is_free = |lines: &Lines| {
            !found
                .iter()
                .any(|(taken, it)| taken.overlaps(*lines) || it.id == task.id)
        };
        found.extend(places.find(is_free).map(|lines| (lines, task)));
    }
    found.sort_by_key(|(lines, _)| *lines);
    found
}

/// The outline with its ids, or each thing that is wrong with it.
pub fn accept(
    mut outline: Outline,
    source: &Source,
    earlier: &[EarlierTask],
) -> Result<Outline, Vec<String>> {
    let mut faults = range_faults(&outline, source);
    if !faults.is_empty() {
        return Err(faults);
    }
    let starts: Vec<_> = outline.tasks.iter().map(|task| task.lines.first).collect();
    let trimmed: Vec<_> = outline
        .tasks
        .iter()
        .map(|task| source.lines_of(&source.span_of(task.lines)))
        .collect();
    let document = one_line(&source.text);
    for (index, task) in outline.tasks.iter_mut().enumerate() {
        let name = format!("the task on lines {}", task.lines);
        task.lines = trimmed[index];
        if task.title.trim().is_empty() {
            faults.push(format!("{name} has no title"));
        }
        let is_in_text = |part: &&String| has_whole(&document, &one_line(part));
        for missing in task
            .files
            .iter()
            .chain(&task.checks)
            .filter(|it| !is_in_text(it))
        {
            faults.push(format!(
                "{name} names {missing:?}, which is not in the plan's text"
            ));
        }
        for file in task.files.iter().filter(|file| {
            !path::is_possible(&path::normalise(file)) || path::is_outside(&path::normalise(file))
        }) {
            faults.push(format!(
                "{name} names {file:?}, which is no path within the repository"
            ));
        }
        for line in &mut task.after {
            match starts[..index].iter().position(|start| start == line) {
                Some(position) => *line = trimmed[position].first,
                None => faults.push(format!(
                    "{name} is after {line}, where no earlier task starts"
                )),
            }
        }
    }
    let landed = landed_lines(source, earlier);
    for (lines, _) in landed.iter().filter(|(lines, _)| !trimmed.contains(lines)) {
        faults.push(format!(
            "the task on lines {lines} has landed, and must be a task of exactly those lines"
        ));
    }
    if !faults.is_empty() {
        return Err(faults);
    }
    give_ids(&mut outline, source, earlier, &landed);
    Ok(outline)
}

/// Whether `text` has `part`, and not only as the end or the start of a longer word.
fn has_whole(text: &str, part: &str) -> bool {
    let is_in_a_word = |c: char| c.is_ascii_alphanumeric();
    !part.is_empty()
        && text.match_indices(part).any(|(start, _)| {
            !text[..start].ends_with(is_in_a_word)
                && !text[start + part.len()..].starts_with(is_in_a_word)
        })
}

/// An outline of just those `landed` tasks that the document still has.
pub fn of_landed(source: &Source, landed: &[EarlierTask]) -> Outline {
    let tasks = landed_lines(source, landed).into_iter();
    let tasks = tasks.map(|(lines, task)| OutlinedTask {
        lines,
        title: task.id.to_string(),
        id: task.id.clone(),
        landed_as: Some(task.hash.clone()),
        ..OutlinedTask::default()
    });
    Outline {
        tasks: tasks.collect(),
        ..Outline::default()
    }
}

/// What is wrong with the ranges of lines. An outline without such faults can be read.
pub fn range_faults(outline: &Outline, source: &Source) -> Vec<String> {
    let tasks: Vec<_> = outline.tasks.iter().map(|task| task.lines).collect();
    let mut all = [&tasks[..], &outline.shared, &outline.manual].concat();
    all.sort();
    let count = source.line_count();
    let mut faults = Vec::new();
    if tasks.len() > MAX_TASKS {
        faults.push(format!("there are more than {MAX_TASKS} tasks"));
    }
    if !tasks.is_sorted() {
        faults.push("the tasks are not in the order of their lines".to_owned());
    }
    for lines in &all {
        if lines.last > count {
            faults.push(format!("lines {lines} go past the last line, {count}"));
        } else if source.span_of(*lines).is_empty() {
            faults.push(format!("lines {lines} are blank"));
        }
    }
    let overlapping = all.windows(2).filter(|pair| pair[0].overlaps(pair[1]));
    faults.extend(overlapping.map(|pair| format!("lines {} and {} overlap", pair[0], pair[1])));
    faults
}

/// A task takes the id that it had before, or else the number that the plan gives it, or else the
/// first number that no landed task of this plan has.
fn give_ids(
    outline: &mut Outline,
    source: &Source,
    earlier: &[EarlierTask],
    landed: &[(Lines, &EarlierTask)],
) {
    let texts: Vec<_> = outline
        .tasks
        .iter()
        .map(|task| &source.text[source.span_of(task.lines)])
        .collect();
    let mut ids: Vec<Option<TaskId>> = Vec::new();
    for task in &mut outline.tasks {
        let before = landed
            .iter()
            .find(|(lines, _)| *lines == task.lines)
            .map(|(_, task)| task);
        task.landed_as = before.map(|it| it.hash.clone());
        ids.push(before.map(|it| it.id.clone()));
    }
    let mut given: HashSet<TaskId> = ids.iter().flatten().cloned().collect();
    let mut offer = |id_for: &dyn Fn(&str) -> Option<TaskId>| {
        for (id, text) in ids.iter_mut().zip(&texts).filter(|(id, _)| id.is_none()) {
            *id = id_for(text).filter(|id| given.insert(id.clone()));
        }
    };
    let opening = |text: &str| without_progress(first_line(text));
    let by_hash: HashMap<_, _> = earlier.iter().rev().map(|it| (&it.hash, &it.id)).collect();
    let by_opening: HashMap<_, _> = earlier
        .iter()
        .rev()
        .map(|it| (opening(&it.text), &it.id))
        .collect();
    let is_unused = |id: &TaskId| {
        !earlier
            .iter()
            .any(|it| it.id == *id && it.has_landed && !it.text.is_empty())
    };
    offer(&|text| by_hash.get(&outlined::hash_of(text)).map(|&id| id.clone()));
    offer(&|text| by_opening.get(&opening(text)).map(|&id| id.clone()));
    let own_number = |text: &str| Some(TaskId::from(numbering::read(first_line(text))?.id));
    if texts
        .iter()
        .filter_map(|text| own_number(text))
        .collect::<HashSet<_>>()
        .len()
        == texts.len()
    {
        offer(&|text| own_number(text).filter(is_unused));
    }
    let numbers = (1_usize..).map(|number| TaskId::from(number.to_string()));
    let mut free = numbers.filter(|id| is_unused(id) && !given.contains(id));
    for (task, id) in outline.tasks.iter_mut().zip(ids) {
        task.id = id.or_else(|| free.next()).expect("the numbers never end");
    }
}

#[cfg(test)]
mod tests;
