//! Chooses a task's checks from its commands, by whether the plan expects each command to pass or
//! to fail.
//!
//! A run is called green if it is expected to pass, and red if it is expected to fail.

use std::collections::HashSet;

use super::collector::CheckCandidate;
use super::expectation::{self, Expectation};
use super::find::is_source_code;
use crate::distinct::distinct;
use crate::plan::blocks::{Block, BlockType};
use crate::plan::wording::{ProseWords, Strings, up_to};
use crate::plan::{Check, Task};

/// Fills in `task.checks` and `task.proof`. Green runs become checks. A red run becomes a check
/// that must fail only if it is the task's last test and no work follows it.
pub fn choose(task: &mut Task, candidates: &[CheckCandidate], blocks: &[Block]) {
    let is_green =
        |run: &&CheckCandidate| matches!(run.expectation, None | Some(Expectation::Pass));
    let mut green: Vec<&CheckCandidate> = candidates.iter().filter(is_green).collect();
    let last_test = candidates
        .iter()
        .rfind(|run| run.is_test)
        .or(candidates.last());
    let mut fails = None;
    if let Some(red) = last_test
        && red.expectation == Some(Expectation::Fail)
    {
        match after_failure(&blocks[red.block_index..]) {
            AfterFailure::Nothing => {
                // An earlier run of the same suite was green only because the new test was not
                // there yet.
                green.retain(|run| {
                    run.command != red.command
                        && (run.block_index > red.block_index
                            || !red.command.starts_with(up_to(&run.command, &[" -"])))
                });
                fails = Some(Check::Fails {
                    command: red.command.clone(),
                });
            }
            AfterFailure::Passes if red.is_test => green.push(red),
            AfterFailure::Passes | AfterFailure::Work => {}
        }
    }
    let passing: HashSet<&str> = green.iter().map(|run| run.command.as_str()).collect();
    // A test proves that it was written first if its first run is red and the same command is later
    // green.
    let is_proof = |run: &&CheckCandidate| {
        run.is_test
            && run.expectation == Some(Expectation::Fail)
            && passing.contains(run.command.as_str())
    };
    if let Some(red) = candidates.iter().find(is_proof)
        && let Some(first) = candidates.iter().find(|run| run.command == red.command)
        && first.block_index == red.block_index
    {
        task.proof = Some(red.command.clone());
    }
    let is_guess = |run: &&&CheckCandidate| {
        !green
            .iter()
            .any(|it| it.is_required && it.command == run.command)
    };
    task.guessed = distinct(
        green
            .iter()
            .filter(is_guess)
            .map(|run| Check::command(&run.command)),
    );
    task.checks = distinct(
        green
            .iter()
            .map(|run| Check::command(&run.command))
            .chain(fails),
    );
}

/// What a task does after a run that is meant to fail.
enum AfterFailure {
    /// The task at most commits, so it ends with a failing test.
    Nothing,
    /// The task goes on working, and does not say that the test then passes.
    Work,
    /// The task says that the test then passes, without spelling the command out again.
    Passes,
}

/// Reads what follows a red run. The first of `blocks` is the block that holds the run.
fn after_failure(blocks: &[Block]) -> AfterFailure {
    let mut after_failure = AfterFailure::Nothing;
    let mut is_past_the_step = false;
    for (at, block) in blocks
        .iter()
        .enumerate()
        .filter(|(_, block)| block.kind != BlockType::Ignored)
    {
        if block.is_fence() {
            if is_source_code(block) {
                after_failure = AfterFailure::Work;
            }
            continue;
        }
        let wording = block.prose_words();
        if block.value_of("green").is_some() {
            let opening = ProseWords::of(&wording.words().take(12).joined(" "));
            let is_not_yet = opening.contains_any(
                "later deferred until once-task after-task fail failures collects collected",
            );
            return if is_not_yet {
                AfterFailure::Work
            } else {
                AfterFailure::Passes
            };
        }
        if wording.contains_any("task next later until")
            || wording.contains_any("commit 提交") && !wording.contains_any("implement")
        {
            continue;
        }
        let opens_step = at > 0 && block.is_step();
        is_past_the_step |= opens_step;
        let is_green = expectation::of_remark(block.content) == Some(Expectation::Pass);
        if is_past_the_step
            && is_green
            && wording.contains_any("run rerun test tests again it expected 测试 測試")
        {
            return AfterFailure::Passes;
        }
        let says_to_work = wording.contains_any("implement then-fix make-it make-them 实现 實作")
            || at > 0 && wording.starts_with_any("then now write add create fix");
        if opens_step || says_to_work {
            after_failure = AfterFailure::Work;
        }
    }
    after_failure
}
