//! Says whether an attempt is to blame for a fault, and so whether the fault costs a revision.

use crate::run::attempt::Simplifier;
use crate::run::gates::{Fault, Next};
use crate::run::merge_queue::{Fate, MergeQueue};
use crate::run::{Decision, Implementer, QuestionKind, Rules, Submission, TaskState};

/// What follows from the fault. `None` while the answer depends on work that has yet to land.
pub(super) fn blame(
    task: &TaskState,
    rules: &Rules,
    queue: &MergeQueue,
    fault: Fault,
) -> Option<Next> {
    let Submission {
        attempt, accepted, ..
    } = task.submission()?;
    let Fault {
        findings,
        on,
        instead,
    } = fault;
    let decide = |decision| Some(Next::Decide(decision));
    if task
        .candidate()
        .is_some_and(|candidate| matches!(candidate.simplifier, Simplifier::OnTrial { .. }))
    {
        return decide(Decision::Unsimplify);
    }
    match on.map(|base| queue.fate(&base)) {
        Some(Fate::Queued) => return None,
        Some(Fate::Superseded) => return decide(Decision::Recheck),
        Some(Fate::Landed) | None => {}
    }
    let needs_the_user = matches!(
        instead,
        Some(Next::Ask(
            QuestionKind::Blocked {
                required_action: Some(_),
                ..
            } | QuestionKind::Denied { .. }
        ))
    );
    let may_revise = task.retries.retry_granted || task.retries.revisions < rules.revisions;
    match (attempt.by, queue.fate(&attempt.started_on)) {
        (Implementer::LiteralFirst, _) => decide(Decision::TakeOver),
        (Implementer::Person, _) => instead.or(decide(Decision::Redo { findings })),
        (_, Fate::Queued) => None,
        (_, Fate::Superseded) => decide(Decision::Redo { findings }),
        // The earlier tasks may supply what an early attempt lacked, unless only the user can
        // supply it.
        _ if attempt.early && !accepted && !needs_the_user => decide(Decision::Defer { findings }),
        _ if instead.is_some() => instead,
        // Accepted work that still cannot land has a conflict, which only an agent can mend.
        _ if *accepted || may_revise => decide(Decision::Revise { findings }),
        _ => Some(Next::Ask(QuestionKind::Revisions { findings })),
    }
}
