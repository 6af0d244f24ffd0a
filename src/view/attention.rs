//! Collects what the user should look at after a run, such as concerns and skipped tasks. The
//! summary, the report and the pull request all show these topics, with the most serious first.

use std::collections::HashMap;

use super::steps;
use super::test_changes::RunTests;
use super::words::ids;
use crate::distinct::distinct;
use crate::id::TaskId;
use crate::run::{Checkpoint, RunState, SELF_REVIEW, TaskSpec, name_tasks};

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
    let mut topics = publishable_topics(state);
    if !state.notices.is_empty() {
        topics.insert(
            0,
            Topic {
                title: "In your repository",
                items: run_items(&state.notices),
            },
        );
    }
    topics
}

/// The topics that may go into a pull request. They leave out the notices about the user's own
/// branches and settings.
pub fn publishable_topics(state: &RunState) -> Vec<Topic> {
    let per_checkpoint = |texts: fn(&TaskSpec, &Checkpoint) -> Vec<String>| {
        let landed = steps::landed(state);
        grouped(landed.map(|(spec, _, checkpoint)| (&spec.id, texts(spec, checkpoint))))
    };
    let checkpoints_where = |wanted: fn(&Checkpoint) -> bool, what| {
        let is_wanted = |task| state.checkpoint(task).is_some_and(|(_, it)| wanted(it));
        group_item(state, is_wanted, what)
    };

    let red = state
        .turned_red()
        .into_iter()
        .map(|check| format!("`{check}` fails on the branch"));
    let weakly_gated = [
        checkpoints_where(|it| it.checks.is_empty(), "unverified, as no check ran"),
        checkpoints_where(Checkpoint::is_self_reviewed, SELF_REVIEW),
        checkpoints_where(|it| it.reviews.is_empty(), "no model reviewed the work"),
    ];
    let left_to_do = [
        per_checkpoint(|spec, _| spec.left_to_do().map(Into::into).collect()),
        run_items(&state.spec.manual),
    ];
    let left_out = [
        group_item(state, |task| state.tasks[task].is_skipped(), "skipped"),
        group_item(state, |task| state.is_reverted(task), "reverted"),
    ];
    let is_unpushed = |task| state.pushed.is_some() && !state.is_done(task);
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
        ("The project check is red", run_items(red)),
        ("Decided during the run", decisions(state)),
        ("Answered in advance", advance_answers(state)),
        ("Concerns", per_checkpoint(|_, it| it.concerns.clone())),
        ("Tests", run_items(RunTests::of(state).lines())),
        ("Not fully checked", weakly_gated.concat()),
        (
            "For you to judge",
            per_checkpoint(|_, it| it.unjudged.iter().map(ToString::to_string).collect()),
        ),
        (
            "The final review",
            run_items(state.final_review.iter().flatten()),
        ),
        ("Notes", per_checkpoint(|_, it| it.notes.clone())),
        (
            "Left for you to do",
            if steps::landed(state).next().is_none() {
                Vec::new()
            } else {
                left_to_do.concat()
            },
        ),
        ("Left out", left_out.concat()),
        (
            "Not on the pushed branch",
            group_item(state, is_unpushed, "not landed"),
        ),
        ("Out with a person, so no agent takes it", manual.collect()),
    ]
    .into_iter()
    .filter(|(_, items)| !items.is_empty())
    .map(|(title, items)| Topic { title, items })
    .collect()
}

/// An item for each text. A text that several tasks share is given once.
fn grouped<'a>(texts: impl Iterator<Item = (&'a TaskId, Vec<String>)>) -> Vec<TopicItem> {
    let mut groups: Vec<(String, Vec<&TaskId>)> = Vec::new();
    let mut places = HashMap::new();
    for (task, text) in
        texts.flat_map(|(task, texts)| distinct(texts).into_iter().map(move |it| (task, it)))
    {
        let place = *places.entry(text.clone()).or_insert(groups.len());
        match groups.get_mut(place) {
            Some((_, tasks)) => tasks.push(task),
            None => groups.push((text, vec![task])),
        }
    }
    let item = |(text, tasks): (String, Vec<&TaskId>)| match tasks[..] {
        [task] => TopicItem {
            task: Some(task.clone()),
            text,
        },
        _ => TopicItem {
            task: None,
            text: format!("{}: {text}", name_tasks(tasks)),
        },
    };
    groups.into_iter().map(item).collect()
}

fn decisions(state: &RunState) -> Vec<TopicItem> {
    let item = |(task, text): (Option<usize>, _)| TopicItem {
        task: task.map(|task| state.task_spec(task).id.clone()),
        text,
    };
    state.all_decisions().into_iter().map(item).collect()
}

fn advance_answers(state: &RunState) -> Vec<TopicItem> {
    let of_task = |task: usize| {
        let id = &state.task_spec(task).id;
        let used = state
            .used_answers
            .iter()
            .filter(|it| it.task.as_ref() == Some(id));
        // Without a journal, as in a clone, only the checkpoints know.
        let recorded = state
            .checkpoint(task)
            .filter(|_| state.used_answers.is_empty())
            .into_iter()
            .flat_map(|(_, it)| it.advance_answers.clone());
        (id, recorded.chain(used.map(ToString::to_string)).collect())
    };
    let of_run = state.used_answers.iter().filter(|it| it.task.is_none());
    [
        grouped(state.in_order().map(of_task)),
        run_items(of_run.map(ToString::to_string)),
    ]
    .concat()
}

fn run_items(texts: impl IntoIterator<Item: Into<String>>) -> Vec<TopicItem> {
    texts
        .into_iter()
        .map(|text| TopicItem {
            task: None,
            text: text.into(),
        })
        .collect()
}

/// One item that says `what` of all the `wanted` tasks, or no item if there are none.
fn group_item(state: &RunState, wanted: impl Fn(usize) -> bool, what: &str) -> Vec<TopicItem> {
    let ids = ids(state, wanted);
    run_items((!ids.is_empty()).then(|| format!("{}: {what}", name_tasks(ids))))
}
