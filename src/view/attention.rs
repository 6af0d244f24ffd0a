//! Collects what the user should look at after a run, such as concerns and skipped tasks. The
//! summary, the report and the pull request all show these topics, with the most serious first.

use super::words::{self, ids};
use crate::id::TaskId;
use crate::run::{Checkpoint, RunState, SELF_REVIEW};

pub struct Topic {
    pub title: &'static str,
    pub items: Vec<TopicItem>,
}

#[derive(Clone)]
pub struct TopicItem {
    /// The task that the item is about, unless it is about the run or several tasks.
    pub task: Option<TaskId>,
    pub text: String,
}

/// Every topic that has at least one item.
pub fn topics(state: &RunState) -> Vec<Topic> {
    let items = run_items(&state.notices);
    let notices = (!items.is_empty()).then_some(Topic {
        title: "In your repository",
        items,
    });
    notices
        .into_iter()
        .chain(publishable_topics(state))
        .collect()
}

/// The topics that may go into a pull request. They leave out the notices about the user's own
/// branches and settings.
pub fn publishable_topics(state: &RunState) -> Vec<Topic> {
    let landed: Vec<_> = (0..state.tasks.len())
        .filter_map(|task| Some((task, state.checkpoint(task)?.1)))
        .collect();
    let per_checkpoint = |texts: &dyn Fn(usize, &Checkpoint) -> Vec<String>| -> Vec<_> {
        let items = landed
            .iter()
            .map(|(task, checkpoint)| (&checkpoint.task, texts(*task, checkpoint)));
        items
            .flat_map(|(id, texts)| {
                texts.into_iter().map(|text| TopicItem {
                    task: Some(id.clone()),
                    text,
                })
            })
            .collect()
    };
    let checkpoints_where = |wanted: &dyn Fn(&Checkpoint) -> bool, what: &str| {
        group_item(
            &landed
                .iter()
                .filter(|(_, it)| wanted(it))
                .map(|(_, it)| &it.task)
                .collect::<Vec<_>>(),
            what,
        )
    };

    let red: Vec<_> = state
        .turned_red()
        .iter()
        .map(|check| format!("`{check}` fails on the branch"))
        .collect();
    let weakly_gated = [
        checkpoints_where(&|it| it.checks.is_empty(), "unverified, as no check ran"),
        checkpoints_where(&Checkpoint::is_self_reviewed, SELF_REVIEW),
        checkpoints_where(&|it| it.reviews.is_empty(), "no model reviewed the work"),
    ];
    let left_to_do = [
        per_checkpoint(&|task, _| state.task_spec(task).left_to_do().map(Into::into).collect()),
        run_items(&state.spec.manual),
    ];
    let left_out = [
        group_item(
            &ids(state, |task| state.tasks[task].is_skipped()),
            "skipped",
        ),
        group_item(&ids(state, |task| state.is_reverted(task)), "reverted"),
    ];
    let unpushed = ids(state, |task| state.pushed.is_some() && !state.is_done(task));
    let manual = state
        .task_specs()
        .iter()
        .zip(&state.tasks)
        .filter_map(|(spec, task)| {
            Some(TopicItem {
                task: Some(spec.id.clone()),
                text: task.manual.as_ref()?.dir.clone(),
            })
        });
    [
        ("The project check is red", run_items(&red)),
        ("Concerns", per_checkpoint(&|_, it| it.concerns.clone())),
        ("Not fully checked", weakly_gated.concat()),
        (
            "For you to judge",
            per_checkpoint(&|_, it| it.unjudged.iter().map(ToString::to_string).collect()),
        ),
        (
            "The final review",
            run_items(state.final_review.as_deref().unwrap_or_default()),
        ),
        ("Notes", per_checkpoint(&|_, it| it.notes.clone())),
        (
            "Left for you to do",
            if landed.is_empty() {
                Vec::new()
            } else {
                left_to_do.concat()
            },
        ),
        ("Left out", left_out.concat()),
        (
            "Not on the pushed branch",
            group_item(&unpushed, "not landed"),
        ),
        ("Out with a person, so no agent takes it", manual.collect()),
    ]
    .into_iter()
    .filter(|(_, items)| !items.is_empty())
    .map(|(title, items)| Topic { title, items })
    .collect()
}

fn run_items(texts: &[String]) -> Vec<TopicItem> {
    texts
        .iter()
        .map(|text| TopicItem {
            task: None,
            text: text.clone(),
        })
        .collect()
}

/// One item that says `what` of all these tasks, or no item if there are none.
fn group_item(ids: &[&TaskId], what: &str) -> Vec<TopicItem> {
    if ids.is_empty() {
        Vec::new()
    } else {
        run_items(&[format!("{}: {what}", words::tasks(ids))])
    }
}
