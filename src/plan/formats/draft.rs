//! What a format's reader makes of a file, before it is validated.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::id::TaskId;
use crate::plan::{Destination, Plan, Source};

/// The most tasks that a plan may have. A reader stops one task past this, which is enough for
/// validation to refuse the plan.
pub const MAX_TASKS: usize = 10_000;

#[derive(Default)]
pub struct Draft {
    pub plan: Plan,
    /// For each task, the bytes of the source that an error about it points at: its heading, its
    /// checkbox or its id.
    pub spans: Vec<Range<usize>>,
    /// The plan follows no tool's format, so a dependency may well name something that is no task.
    pub is_free_form: bool,
}

impl Draft {
    /// Renames each task whose id an earlier one has. A dependency on such an id means the nearest
    /// task before it.
    pub fn with_unique_ids(mut self, source: &Source) -> Self {
        let plan = &mut self.plan;
        let ids = make_unique(plan.tasks.iter().map(|task| task.id.clone()).collect());
        let mut parts = plan
            .parts
            .iter_mut()
            .filter_map(|part| match &mut part.destination {
                Destination::Task(id) => Some(id),
                _ => None,
            });
        let mut renamed: HashMap<TaskId, TaskId> = HashMap::new();
        for ((task, id), span) in plan.tasks.iter_mut().zip(ids).zip(&self.spans) {
            for wanted in &mut task.depends_on {
                *wanted = renamed.get(wanted).unwrap_or(wanted).clone();
            }
            if let Some(in_part) = parts.next() {
                in_part.clone_from(&id);
            }
            if id != task.id {
                let line = source.lines_of(span).first;
                task.notices.push(format!(
                    "The task on line {line} repeats the id {}, so it is called {id}.",
                    task.id
                ));
                renamed.insert(std::mem::replace(&mut task.id, id.clone()), id);
            }
        }
        self
    }
}

/// The ids, with `_2`, `_3` and so on after those that have come before.
pub fn make_unique(ids: Vec<TaskId>) -> Vec<TaskId> {
    let written: HashSet<_> = ids.iter().cloned().collect();
    let mut counts: HashMap<TaskId, usize> = HashMap::new();
    let unique = |id: TaskId| {
        let count = counts.entry(id.clone()).or_default();
        loop {
            *count += 1;
            if *count == 1 {
                return id;
            }
            let numbered = TaskId::from(format!("{id}_{count}"));
            if !written.contains(&numbered) {
                return numbered;
            }
        }
    };
    ids.into_iter().map(unique).collect()
}
