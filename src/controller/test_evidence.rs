//! What the briefs say of tests: the known failures, and for reviewers what the checks have shown.

use crate::agent::brief::{DisputedCheck, code};
use crate::id::Rev;
use crate::results::{FailureCause, TestId, complaints};
use crate::run::job::Work;
use crate::run::{CheckResult, RunState, Standing, TaskState};

/// How many tests a list in a brief names.
const NAMED_TESTS: usize = 100;
/// How many new lines of a failing command's output a reviewer sees.
const NEW_LINES: usize = 60;

pub(super) fn known_failures(state: &RunState, on: &Rev) -> Vec<String> {
    let known = state.known_failures(&on.tree);
    let planned = named(known.with(FailureCause::Task));
    let planned = planned.into_iter().map(|test| {
        format!("{test} (left failing by an earlier task, and has to pass by the plan's end)")
    });
    planned
        .chain(named(known.with(FailureCause::Outside)))
        .collect()
}

pub(super) fn named<'a>(ids: impl IntoIterator<Item = &'a TestId>) -> Vec<String> {
    let mut ids = ids.into_iter();
    let mut items: Vec<_> = ids
        .by_ref()
        .take(NAMED_TESTS)
        .map(|id| code(id.as_str()))
        .collect();
    if let rest @ 1.. = ids.count() {
        items.push(format!("and {rest} more"));
    }
    items
}

pub(super) fn describe_result(state: &RunState, work: &Work, result: &CheckResult) -> String {
    let summary = result.summary();
    let counts = result
        .tests
        .map(|counts| format!(" ({counts})"))
        .unwrap_or_default();
    match result.standing {
        _ if !result.end.is_failure() || result.is_disputable() => summary + &counts,
        Standing::SetAside => {
            format!("{summary}. It is set aside, as other runs have shown what it was to show")
        }
        _ => {
            let before = state
                .result(&work.base.tree, &result.check)
                .filter(|it| it.tests.is_none() && result.tests.is_none());
            let change =
                match before.map(|before| complaints::new_lines(&before.output, &result.output)) {
                    None => String::new(),
                    Some(new) if new.is_empty() => {
                        ". Its output has nothing that it did not have before the change".to_owned()
                    }
                    Some(new) => format!(
                        ". These lines of its output are new:\n{}",
                        new[..new.len().min(NEW_LINES)].join("\n")
                    ),
                };
            format!("{summary}{counts}, which this task is not held to{change}")
        }
    }
}

/// The failure as the spec reviewer has to decide it, if it is one of those.
pub(super) fn dispute(
    state: &RunState,
    task: &TaskState,
    result: &CheckResult,
) -> Option<DisputedCheck> {
    let Standing::Disputable { parent_output } = &result.standing else {
        return None;
    };
    let is_open =
        !state.was_lifted(result) && !task.exceptions.waived_checks.contains(&result.check);
    is_open.then(|| DisputedCheck {
        command: result.as_run().to_string(),
        with_change: result.evidence(),
        without_change: parent_output.clone(),
    })
}
