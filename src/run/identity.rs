//! Tells an edit of a plan from a new plan at the same path.
//!
//! People reuse `plan.md` and `prd.json` for one feature after another, so a path does not say
//! which commits belong to a plan. This module compares plans; it does not know what has been
//! merged.

use std::collections::BTreeMap;

use super::{Commit, Fingerprint, Landing, RunState, Trailers};
use crate::id::{Digest, TaskId};
use crate::plan::wording::is_listed_in;
use crate::plan::{Format, Plan, Task};

/// What is on record of a plan that has been run.
#[derive(Debug, Default)]
pub struct EarlierPlan {
    /// One for each version of the plan that is known. The trailers of 0.1.0 hold none.
    fingerprints: Vec<Fingerprint>,
    landed: BTreeMap<TaskId, LandedTask>,
    /// The Taskmaster tag, where a journal tells. Trailers do not.
    tag: Option<Option<String>>,
}

#[derive(Debug)]
struct LandedTask {
    hash: Digest,
    subject: String,
}

impl EarlierPlan {
    pub fn of_commits<'a>(commits: impl IntoIterator<Item = &'a Commit>) -> Self {
        let mut earlier = Self::default();
        for commit in commits {
            earlier
                .fingerprints
                .extend(commit.origin.fingerprint.clone());
            if let Trailers::Task(checkpoint) = &commit.trailers {
                let task = LandedTask {
                    hash: checkpoint.hash.clone(),
                    subject: commit.subject.clone(),
                };
                earlier.landed.insert(checkpoint.task.clone(), task);
            }
        }
        earlier
    }

    pub fn of_run(state: &RunState) -> Self {
        let mut earlier = Self::of_commits(state.landings.values().filter_map(Landing::checkpoint));
        let spec = &state.spec;
        earlier.tag = spec.fingerprint.is_some().then(|| spec.tag.clone());
        // A journal of 0.1.0 has the title and the tasks, but not Ralph's branch.
        let title = Some(spec.title.as_str())
            .filter(|title| !title.is_empty() && spec.format != Format::Ralph);
        let derived = || Fingerprint::new(title, spec.tasks.first().map(|task| &task.hash));
        earlier
            .fingerprints
            .push(spec.fingerprint.clone().unwrap_or_else(derived));
        earlier
    }

    fn has_landed(&self, task: &Task) -> bool {
        self.landed.values().any(|landed| landed.hash == task.hash)
    }

    pub fn has_title(&self) -> bool {
        self.fingerprints
            .iter()
            .any(|fingerprint| fingerprint.title.is_some())
    }

    /// Records `plan` as an earlier version, if one of its tasks landed with exactly the same text.
    pub fn learn_from(&mut self, plan: &Plan) {
        if plan.tasks.iter().any(|task| self.has_landed(task)) {
            self.fingerprints.push(Fingerprint::of(plan));
        }
    }

    /// Whether `plan` is this plan, perhaps edited or extended.
    pub fn is_continued_by(&self, plan: &Plan) -> bool {
        let now = Fingerprint::of(plan);
        if self
            .fingerprints
            .iter()
            .any(|earlier| earlier.first_task == now.first_task)
        {
            return true;
        }
        if self.tag.as_ref().is_some_and(|tag| *tag != plan.tag) {
            return false;
        }
        if now.title.is_some() && self.has_title() {
            let has_same_title = self
                .fingerprints
                .iter()
                .any(|earlier| earlier.title == now.title);
            if !has_same_title || names_a_feature(plan) {
                return has_same_title;
            }
        }
        // The title says nothing, so the tasks decide. Plans often share a closing task, and seldom
        // their first.
        let Some(first) = plan.tasks.first() else {
            return false;
        };
        let recognised = self
            .landed
            .values()
            .filter(|landed| plan.tasks.iter().any(|task| landed.matches(task)))
            .count();
        self.has_landed(first)
            || recognised * 2 > self.landed.len()
            || (recognised * 2 == self.landed.len()
                && self.landed.values().any(|landed| landed.matches(first)))
    }
}

/// Kiro calls every plan "Implementation Plan", and a JSON plan's title is the name of its project.
fn names_a_feature(plan: &Plan) -> bool {
    let is_usual = |word: &str| {
        is_listed_in(
            &word.to_lowercase(),
            "implementation plan task tasks list todo the",
        )
    };
    let mut words = plan
        .title
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    plan.branch.is_some()
        || (!matches!(plan.format, Format::Ralph | Format::Project) && !words.all(is_usual))
}

impl LandedTask {
    /// A commit hook may have put a ticket's number before the subject.
    fn matches(&self, task: &Task) -> bool {
        let subject = task
            .message
            .as_deref()
            .unwrap_or(&task.title)
            .lines()
            .next()
            .unwrap_or_default()
            .trim();
        self.hash == task.hash || (!subject.is_empty() && self.subject.ends_with(subject))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tasks` are written as `Heading=words`, with commas between them.
    fn plan(title: &str, tasks: &str) -> Plan {
        let sections = tasks.split(", ").zip(1..).map(|(task, number)| {
            let (heading, words) = task.split_once('=').unwrap();
            format!("### Task {number}: {heading}\n\n{words}\n\n")
        });
        let heading = (!title.is_empty()).then(|| format!("# {title}\n\n"));
        let text: String = heading.into_iter().chain(sections).collect();
        crate::plan::read("plan.md", text.as_bytes()).unwrap()
    }

    fn landed(plan: &Plan, with_fingerprint: bool) -> EarlierPlan {
        let task = |task: &Task| {
            (
                task.id.clone(),
                LandedTask {
                    hash: task.hash.clone(),
                    subject: task.title.clone(),
                },
            )
        };
        EarlierPlan {
            tag: None,
            fingerprints: Vec::from_iter(with_fingerprint.then(|| Fingerprint::of(plan))),
            landed: plan.tasks.iter().map(task).collect(),
        }
    }

    #[test]
    fn an_edit_continues_a_plan_and_a_new_feature_does_not() {
        let billing = plan("Billing", "Invoices=a, Taxes=b, Docs=c");
        for (title, tasks, continues, continues_unmarked) in [
            (
                "Billing",
                "Invoices=a, Taxes=b, Docs=c, Refunds=d",
                true,
                true,
            ),
            ("Billing", "Invoices=other, Taxes=b, Docs=c", true, true),
            ("Billing", "Invoices=x, Taxes=y, Docs=z", true, true),
            (
                "Billing",
                "Schema=new, Invoices=a, Taxes=b, Docs=c",
                true,
                true,
            ),
            ("Payments", "Invoices=a, Refunds=d", true, true),
            ("", "Bills=other, Taxes=b, Docs=c", true, true),
            ("Search", "Index=x, Query=y, Docs=c", false, false),
            ("Billing", "Bills=x, Duties=y", true, false),
            ("", "Index=x, Query=y, Docs=c", false, false),
            // Without the old title, the tasks that stayed decide.
            ("Payments", "Invoices=other, Taxes=b, Docs=c", false, true),
        ] {
            let now = plan(title, tasks);
            assert_eq!(
                landed(&billing, true).is_continued_by(&now),
                continues,
                "{title}: {tasks}"
            );
            assert_eq!(
                landed(&billing, false).is_continued_by(&now),
                continues_unmarked,
                "unmarked {title}: {tasks}"
            );
        }
    }

    #[test]
    fn a_title_that_every_plan_has_leaves_it_to_the_tasks() {
        for (before, now, continues) in [
            ("Invoices=a, Docs=c", "Invoices=other, Docs=c", true),
            ("Invoices=a, Docs=c", "Invoices=other, Manual=d", true),
            ("Invoices=a, Docs=c", "Docs=c, Refunds=d", true),
            ("Invoices=a, Docs=c", "Index=x, Docs=c", false),
            ("Invoices=a", "Index=x", false),
            ("Add tests for invoices=a", "Add tests=x", false),
            (
                "Set up=a, Invoices=b, Taxes=c",
                "Set up=x, Index=y, Query=z",
                false,
            ),
        ] {
            let earlier = landed(&plan("Implementation Plan", before), true);
            assert_eq!(
                earlier.is_continued_by(&plan("Implementation Plan", now)),
                continues,
                "{before} to {now}"
            );
        }
    }

    #[test]
    fn a_fingerprint_is_read_back() {
        for title in ["Billing", ""] {
            let fingerprint = Fingerprint::of(&plan(title, "Invoices=a"));
            assert_eq!(
                Fingerprint::parse(&fingerprint.to_string()),
                Some(fingerprint)
            );
        }
    }
}
