//! What in a run needs a person's eye, the weightiest first.

use super::words::{self, ids};
use crate::id::TaskId;
use crate::run::{Checkpoint, RunState, SELF_REVIEW};

pub struct Topic {
    pub title: &'static str,
    /// Each with the task that it is about.
    pub items: Vec<(Option<TaskId>, String)>,
}

/// Only the topics that have something to say.
pub fn topics(state: &RunState) -> Vec<Topic> {
    let items: Vec<_> = state.notices.iter().map(|text| (None, text.clone())).collect();
    let notices = (!items.is_empty()).then_some(Topic { title: "In your repository", items });
    notices.into_iter().chain(of_the_work(state)).collect()
}

/// Those that may be published, as they say nothing of the user's own branches and settings.
pub fn of_the_work(state: &RunState) -> Vec<Topic> {
    let landed: Vec<_> = (0..state.tasks.len()).filter_map(|task| Some((task, state.checkpoint(task)?.1))).collect();
    let each = |texts: &dyn Fn(usize, &Checkpoint) -> Vec<String>| -> Vec<_> {
        let items = landed.iter().map(|(task, checkpoint)| (&checkpoint.task, texts(*task, checkpoint)));
        items.flat_map(|(id, texts)| texts.into_iter().map(|text| (Some(id.clone()), text))).collect()
    };
    let such = |is_such: &dyn Fn(&Checkpoint) -> bool, what: &str| {
        named(&landed.iter().filter(|(_, it)| is_such(it)).map(|(_, it)| &it.task).collect::<Vec<_>>(), what)
    };
    let of_the_run = |texts: &[String]| texts.iter().map(|text| (None, text.clone())).collect::<Vec<_>>();

    let red: Vec<_> = state.turned_red().iter().map(|check| format!("`{check}` fails on the branch")).collect();
    let weakly_gated = [
        such(&|it| it.checks.is_empty(), "unverified, as no check ran"),
        such(&Checkpoint::is_self_reviewed, SELF_REVIEW),
        such(&|it| it.reviews.is_empty(), "no model reviewed the work"),
    ];
    let left_to_do =
        [each(&|task, _| state.task_spec(task).left_to_do().map(Into::into).collect()), of_the_run(&state.spec.manual)];
    let left_out = [
        named(&ids(state, |task| state.tasks[task].is_skipped()), "skipped"),
        named(&ids(state, |task| state.is_reverted(task)), "reverted"),
    ];
    let unpushed = ids(state, |task| state.pushed.is_some() && !state.is_done(task));
    let out = state.task_specs().iter().zip(&state.tasks);
    let out = out.filter_map(|(card, task)| Some((Some(card.id.clone()), task.manual.as_ref()?.dir.clone())));
    [
        ("The project check is red", of_the_run(&red)),
        ("Concerns", each(&|_, it| it.concerns.clone())),
        ("Not fully checked", weakly_gated.concat()),
        ("For you to judge", each(&|_, it| it.unjudged.iter().map(ToString::to_string).collect())),
        ("The final review", of_the_run(state.final_review.as_deref().unwrap_or_default())),
        ("Notes", each(&|_, it| it.notes.clone())),
        ("Left for you to do", if landed.is_empty() { Vec::new() } else { left_to_do.concat() }),
        ("Left out", left_out.concat()),
        ("Not on the pushed branch", named(&unpushed, "not landed")),
        ("Out with a person, so no agent takes it", out.collect()),
    ]
    .into_iter()
    .filter(|(_, items)| !items.is_empty())
    .map(|(title, items)| Topic { title, items })
    .collect()
}

fn named(ids: &[&TaskId], what: &str) -> Vec<(Option<TaskId>, String)> {
    if ids.is_empty() { Vec::new() } else { vec![(None, format!("{}: {what}", words::tasks(ids)))] }
}
