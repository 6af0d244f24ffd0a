//! Sorts a task's commands into checks, commands that its agent may run, and commands that nobody runs.
//!
//! A check that fails on good work stops a run for nothing, so whatever is in doubt is only allowed, not checked.

mod expectation;
mod find;
mod git;
mod names;
mod outward;
pub mod permits;
mod place;
pub mod programs;
pub mod shell;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::HashSet;

use self::expectation::Expectation;
use self::programs::Effect;
use self::walk::{Run, Walk};
use super::blocks::{self, Block, Shape};
use super::files::Files;
use super::layout::Layout;
use super::wording::{Wording, among, distinct};
use super::{Check, Withheld, path};

/// The parts of a [`super::Task`] that come from its commands.
#[derive(Default)]
pub struct Steps {
    pub checks: Vec<Check>,
    pub proof: Option<String>,
    pub commands: Vec<String>,
    pub withheld: Vec<Withheld>,
    pub staged: Vec<String>,
    pub message: Option<String>,
}

pub fn read(blocks: &[Block], files: &Files, layout: &Layout) -> Steps {
    let mut walk = Walk::new(files, layout);
    for occurrence in find::occurrences(blocks, files) {
        walk.follow(&occurrence);
    }
    let (mut steps, runs) = walk.finish();
    choose_checks(&mut steps, &runs, blocks);
    let checked: HashSet<&str> = steps.checks.iter().filter_map(Check::shell).collect();
    let unchecked = runs.iter().map(|run| run.command.clone());
    let commands =
        steps.commands.iter().cloned().chain(unchecked).filter(|command| !checked.contains(command.as_str()));
    steps.commands = distinct(commands);
    steps
}

fn choose_checks(steps: &mut Steps, runs: &[Run], blocks: &[Block]) {
    let is_green = |run: &&Run| matches!(run.expectation, None | Some(Expectation::Pass));
    let mut green: Vec<&Run> = runs.iter().filter(is_green).collect();
    let last_test = runs.iter().rfind(|run| run.is_test).or(runs.last());
    let mut fails = None;
    if let Some(red) = last_test.filter(|run| run.expectation == Some(Expectation::Fail)) {
        match sequel(&blocks[red.place..]) {
            Sequel::Nothing => {
                // An earlier run of the same suite was green only because the new test was not there yet.
                green.retain(|run| {
                    run.place > red.place || !red.command.starts_with(run.command.split(" -").next().unwrap_or(""))
                });
                green.retain(|run| run.command != red.command);
                fails = Some(Check::Fails { command: red.command.clone() });
            }
            Sequel::Passes if red.is_test => green.push(red),
            Sequel::Passes | Sequel::Work => {}
        }
    }
    let passing: HashSet<&str> = green.iter().map(|run| run.command.as_str()).collect();
    let is_proof = |run: &&Run| {
        run.is_test && run.expectation == Some(Expectation::Fail) && passing.contains(run.command.as_str())
    };
    let first_run =
        |red: &&Run| runs.iter().find(|run| run.command == red.command).is_some_and(|first| first.place == red.place);
    steps.proof = runs.iter().find(is_proof).filter(first_run).map(|run| run.command.clone());
    steps.checks = distinct(green.iter().map(|run| Check::command(&run.command)).chain(fails));
}

/// What a task does after a run that is meant to fail.
enum Sequel {
    /// At most a commit: the task ends red.
    Nothing,
    Work,
    /// It says that the tests then pass, without spelling the command out again.
    Passes,
}

/// `blocks` start with the one that holds the run.
fn sequel(blocks: &[Block]) -> Sequel {
    let mut sequel = Sequel::Nothing;
    let mut is_past_the_step = false;
    for (at, block) in blocks.iter().enumerate().filter(|(_, block)| block.shape != Shape::Ignored) {
        if block.is_fence() {
            sequel = if is_source_code(block) { Sequel::Work } else { sequel };
            continue;
        }
        let said = Wording::of(&blocks::without_code(block.content));
        if block.value_of("green").is_some() {
            let opening = Wording::of(&said.words().take(12).collect::<Vec<_>>().join(" "));
            let is_not_yet = opening.has("later deferred until once-task after-task fail failures collects collected");
            return if is_not_yet { Sequel::Work } else { Sequel::Passes };
        }
        if said.has("task next later until") || said.has("commit 提交") && !said.has("implement") {
            continue;
        }
        let opens_step = at > 0 && block.is_step();
        is_past_the_step |= opens_step;
        let is_green = expectation::of_remark(block.content) == Some(Expectation::Pass);
        if is_past_the_step && is_green && said.has("run rerun test tests again it expected 测试 測試") {
            return Sequel::Passes;
        }
        let says_to_work = said.has("implement then-fix make-it make-them 实现 實作")
            || at > 0 && said.opens_with("then now write add create fix");
        if opens_step || says_to_work {
            sequel = Sequel::Work;
        }
    }
    sequel
}

/// The directory of the worktree that a command enters first, with a closing slash.
pub fn directory_of(command: &str) -> Option<String> {
    let statement = shell::parse(command.starts_with("cd ").then_some(command)?).into_iter().next()?;
    let directory = path::normalise(&format!("{}/", statement.parts[0].words.get(1)?));
    (path::is_possible(&directory) && !path::is_outside(&directory)).then_some(directory)
}

/// Whether a block is a fence that spells out a part of a file.
pub fn is_source_code(block: &Block) -> bool {
    matches!(block.shape, Shape::Fence { tag } if !matches!(tag, "" | "text" | "mermaid")) && !is_shell(block)
}

/// Whether a block is a fence that is tagged as shell commands.
pub fn is_shell(block: &Block) -> bool {
    let tags = "bash sh shell zsh console terminal shell-session powershell pwsh ps1 cmd bat fish";
    matches!(block.shape, Shape::Fence { tag } if among(&tag.to_ascii_lowercase(), tags))
}

/// Whether a code span is a command, rather than a name, a path or a line of code.
pub fn is_command(code: &str) -> bool {
    let Some(statement) = shell::parse(code.lines().next().unwrap_or("")).into_iter().next() else { return false };
    let mut words = statement.parts[0].words.iter().skip_while(|word| programs::is_assignment(word));
    let Some(program) = words.next() else { return false };
    let effect = programs::effect(&statement.parts[0].words);
    let is_path = program.contains('/') || path::is_file(program);
    match words.next() {
        _ if statement.is_compound || program.contains("::") => false,
        None if is_path => program.starts_with("./") && path::extension(program).is_none_or(|found| found == "sh"),
        None => {
            statement.parts.len() > 1 && effect != Effect::Unknown || matches!(effect, Effect::Test | Effect::Check)
        }
        Some(next) if among(next, "= : > ->") || program == "test" && !next.starts_with(['-', '!']) => false,
        Some(_) if is_path => {
            program.starts_with("./")
                || program.contains("bin/")
                || program.ends_with(".sh")
                || program.contains("Scripts/")
        }
        Some(_) => effect != Effect::Unknown || program == ".",
    }
}
