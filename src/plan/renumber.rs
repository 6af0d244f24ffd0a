//! Keeps the id of a task that a run knows, when an edit of the plan has moved the task.
//!
//! The id of a checkbox is its position, and people renumber their lists, so an insertion would
//! otherwise make every later task a new one, and run it again.

use std::collections::{HashMap, HashSet};

use super::formats::make_unique;
use super::markdown::hash;
use super::{Destination, Format, Plan, Task, blocks};
use crate::id::{Digest, TaskId};

impl Plan {
    /// Gives each task that is one of the `known` tasks the id that it is known by. A task that has
    /// been given that id since gets a suffix. Returns whether any id has changed.
    pub fn keep_ids(&mut self, known: &[(&TaskId, &Digest)]) -> bool {
        // A plan in JSON has ids that nobody renumbers, and an outline has settled its own.
        if self.parts.is_empty() || self.format == Format::Outline {
            return false;
        }
        let moved = moved(&self.tasks, known);
        if moved.is_empty() {
            return false;
        }
        let staying = (0..self.tasks.len()).filter(|index| !moved.contains_key(index));
        let order: Vec<_> = moved.keys().copied().chain(staying).collect();
        let wanted = order.iter().map(|index| match moved.get(index) {
            Some(&(id, _)) => id.clone(),
            None => self.tasks[*index].id.clone(),
        });
        let mut renamed = HashMap::new();
        for (&index, id) in order.iter().zip(make_unique(wanted.collect())) {
            let task = &mut self.tasks[index];
            if let Some(&(_, hash)) = moved.get(&index) {
                task.hash = hash.clone();
            } else if id != task.id {
                task.notices.push(format!(
                    "Task {} is called {id}, because a task that has landed, has begun or has a note keeps that id.",
                    task.id
                ));
            }
            renamed.insert(std::mem::replace(&mut task.id, id.clone()), id);
        }
        let dependencies = self.tasks.iter_mut().flat_map(|task| &mut task.depends_on);
        let destinations = self
            .parts
            .iter_mut()
            .filter_map(|part| match &mut part.destination {
                Destination::Task(id) | Destination::Checks(Some(id)) => Some(id),
                _ => None,
            });
        for id in dependencies.chain(destinations) {
            *id = renamed.get(id).unwrap_or(id).clone();
        }
        true
    }
}

/// The `known` tasks that now have other ids, by their index in `tasks`.
fn moved<'a>(
    tasks: &[Task],
    known: &[(&'a TaskId, &'a Digest)],
) -> HashMap<usize, (&'a TaskId, &'a Digest)> {
    let present: HashSet<_> = tasks.iter().map(|task| (&task.id, &task.hash)).collect();
    let (in_place, mut missing): (Vec<_>, Vec<_>) =
        known.iter().copied().partition(|it| present.contains(it));
    let in_place: HashSet<_> = in_place.into_iter().map(|(id, _)| id).collect();
    let mut moved = HashMap::new();
    for (index, task) in tasks.iter().enumerate() {
        let is_this = |&(id, hash): &(&TaskId, &Digest)| {
            *hash == task.hash || hash_if_numbered(task, id).as_ref() == Some(hash)
        };
        if !in_place.contains(&task.id)
            && let Some(position) = missing.iter().position(is_this)
        {
            moved.insert(index, missing.remove(position));
        }
    }
    moved
}

/// The hash of a list item covers its number. This is the hash that it would have as number `id`.
fn hash_if_numbered(task: &Task, id: &TaskId) -> Option<Digest> {
    let (before, after) = task.text.split_once(task.id.as_str())?;
    let is_its_number = !before.contains(|c: char| c.is_alphanumeric() || c == '#');
    is_its_number.then(|| {
        let text = format!("{before}{id}{after}");
        hash::of_task(&task.title, &text, &blocks::parse(&text))
    })
}
