//! Reads Ralph's `prd.json`, whose tasks are called stories.

use super::task::{compose, ids, mark_in};
use super::{Node, Object};
use crate::error::Result;
use crate::plan::{Mark, Plan, Task, UserCheckout};

pub fn stories<'a>(root: &Object<'a>) -> Option<Vec<Node<'a>>> {
    ["userStories", "stories", "user_stories"]
        .into_iter()
        .find_map(|key| root.get(key)?.array())
}

/// Sorts by `priority`, with the most urgent story first. Stories without a priority come last.
pub fn sort(stories: &mut [Object]) {
    stories.sort_by_cached_key(|story| {
        let priority = story.prose("priority").to_lowercase();
        let named = ["critical", "high", "medium", "low"]
            .iter()
            .position(|name| *name == priority);
        let number = priority
            .trim_start_matches('p')
            .parse::<f64>()
            .ok()
            .or(named.map(|rank| rank as f64));
        number.map_or(i64::MAX, |number| (number * 1000.0) as i64)
    });
}

pub fn plan(root: &Object) -> Plan {
    let title = ["project", "name", "title"]
        .into_iter()
        .find_map(|key| root.get(key)?.scalar());
    let branch = root.get("branchName").and_then(|name| name.scalar());
    Plan {
        title: title.unwrap_or_default(),
        branch,
        preamble: root.prose("description"),
        ..Plan::default()
    }
}

pub fn task(story: &Object, checkout: &UserCheckout) -> Result<Task> {
    let title = story.required("title", "a story")?;
    let parts = [
        ("", story.prose("description")),
        (
            "Acceptance criteria",
            story.prose("acceptanceCriteria") + &story.prose("acceptance_criteria"),
        ),
        ("Notes", story.prose("notes")),
    ];
    let mark = match story.prose("passes").to_lowercase().as_str() {
        "true" => Mark::Done,
        "false" => Mark::Pending,
        _ => mark_in(story, "passes")?,
    };
    Ok(Task {
        mark,
        depends_on: ids(story, "dependsOn")?,
        // A story's commands are among its acceptance criteria.
        guessed: Vec::new(),
        ..compose(story, &title, &parts, checkout)?
    })
}
