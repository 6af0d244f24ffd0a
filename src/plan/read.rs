//! Turns the bytes of a plan file into a validated [`Plan`].

use super::validate::{refuse_oversized, validate};
use super::{Plan, Source, UserCheckout, formats, path};
use crate::distinct::distinct;
use crate::error::{Error, Result};

const SMALLEST_PLAN: &str = "the smallest plan is a heading for each task, and what to do under \
                             it:

### Task 1: Add a greeting
Make `hello.sh` print \"hello\".";

/// Reads a plan without knowing which absolute paths lead into the checkout.
#[cfg(test)]
pub fn read(path: &str, bytes: &[u8]) -> Result<Plan> {
    read_in_checkout(UserCheckout::default(), path, bytes)
}

/// Reads and validates a plan. `path` is relative to the top of the repository. The plan's content
/// decides its format, and its name does not.
pub fn read_in_checkout(checkout: UserCheckout, path: &str, bytes: &[u8]) -> Result<Plan> {
    let source = Source {
        checkout,
        ..Source::decode(path, bytes)?
    };
    if source.text.trim().is_empty() {
        return Err(Error::usage(format!("{path} is empty")).hint(SMALLEST_PLAN));
    }
    refuse_oversized(&source)?;
    let Some(draft) = formats::read(&source)?.filter(|draft| !draft.plan.tasks.is_empty()) else {
        let first_line = 0..source.text.find('\n').unwrap_or(source.text.len());
        let message = format!("{path} is not a plan: it has no tasks");
        return Err(source
            .error(first_line, message, "no task heading or task list follows")
            .hint(SMALLEST_PLAN));
    };
    let mut plan = validate(&source, draft)?;
    resolve_references(&mut plan.references, path);
    for task in &mut plan.tasks {
        resolve_references(&mut task.references, path);
    }
    Ok(plan)
}

/// A link may be relative to the top of the repository or to the plan's folder, so this keeps both
/// readings of each. It drops paths outside the repository, and the plan itself, which would show a
/// task all the other tasks.
fn resolve_references(references: &mut Vec<String>, plan: &str) {
    let candidates = references.drain(..).flat_map(|written| {
        let beside_plan = path::join(path::parent(plan), &written);
        [written, beside_plan]
    });
    *references =
        distinct(candidates.filter(|candidate| candidate != plan && !path::is_outside(candidate)));
}
