//! Reads Kiro's "Task Dependency Graph", a block of JSON that puts the tasks into waves.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::id::TaskId;
use crate::plan::blocks::Block;
use crate::plan::{Mark, Task};

#[derive(Deserialize)]
struct WaveGraph {
    waves: Vec<Wave>,
}

#[derive(Deserialize)]
struct Wave {
    /// Ids, as strings or as numbers.
    tasks: Vec<Value>,
}

/// Makes each task of a wave wait for the wave before, and lets it run beside the rest of its own.
/// Returns the block that holds the graph, if there is one.
pub fn apply<'a>(blocks: &'a [Block<'a>], tasks: &mut [Task]) -> Option<&'a Block<'a>> {
    let mut fences = blocks
        .iter()
        .filter(|it| it.is_fence() && it.content.contains("\"waves\""));
    let (block, graph): (_, WaveGraph) =
        fences.find_map(|it| Some((it, serde_json::from_str(it.content).ok()?)))?;
    let mut wave_of: HashMap<String, usize> = HashMap::new();
    for (number, wave) in graph.waves.iter().enumerate() {
        for id in &wave.tasks {
            wave_of.insert(
                id.as_str().map_or_else(|| id.to_string(), str::to_owned),
                number,
            );
        }
    }
    // A wave may name a task by its parent.
    let wave = |id: &TaskId| {
        let parent = id.as_str().rsplit_once('.').map(|(parent, _)| parent);
        wave_of
            .get(id.as_str())
            .or_else(|| wave_of.get(parent?))
            .copied()
    };
    // Nothing waits for an optional task, which will not run.
    let mut members = vec![Vec::new(); graph.waves.len()];
    for task in tasks.iter().filter(|task| task.mark != Mark::Skipped) {
        if let Some(number) = wave(&task.id) {
            members[number].push(task.id.clone());
        }
    }
    // The graph leaves out checkpoints such as "Ensure all tests pass", which keep their place after
    // the tasks that are listed before them.
    let mut since_unlisted: Vec<TaskId> = Vec::new();
    for task in tasks {
        if let Some(number) = wave(&task.id) {
            let before = members[..number].iter().rfind(|wave| !wave.is_empty());
            task.depends_on
                .extend(before.into_iter().flatten().cloned());
            task.group = Some(format!("wave {number}"));
        } else if task.mark != Mark::Skipped {
            task.depends_on.append(&mut since_unlisted);
        }
        since_unlisted.extend((task.mark != Mark::Skipped).then(|| task.id.clone()));
    }
    Some(block)
}
