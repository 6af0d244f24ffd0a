//! Tells a fence of commands to run from a fence that is the content of a file.

use super::context::{ProseContext, RUNNING, introduces_content, is_script};
use super::occurrence::{CommandRole, Occurrence};
use crate::plan::blocks::{self, Block};
use crate::plan::commands::expectation;
use crate::plan::commands::shell::is_command;
use crate::plan::layout;
use crate::plan::wording::{ProseWords, has_prefix, is_listed_in, trimmed_lines, up_to};

/// In a task that writes a shell script, a fence that starts with one of these programs is a step
/// and not the script.
const STEP_OPENERS: &str = "chmod git mkdir touch bash sh npm pytest cargo";

pub struct FenceInText<'a> {
    pub block: &'a Block<'a>,
    /// The prose just before the fence.
    pub intro: Option<&'a Block<'a>>,
    /// An `Expected:` line follows the fence.
    pub has_outcome: bool,
}

impl FenceInText<'_> {
    pub fn holds_commands(&self, step: &ProseContext, task_writes_script: bool) -> bool {
        let lines = || trimmed_lines(self.block.content);
        let top = lines().next().unwrap_or("");
        let first = lines()
            .find(|line| !line.starts_with('#'))
            .unwrap_or("")
            .trim_start_matches("$ ");
        let is_plain = matches!(self.block.fence_tag(), Some("" | "text"));
        if top.starts_with("#!") || !(is_shell_fence(self.block) || is_plain && is_command(first)) {
            return false;
        }
        let wording = self.wording();
        let is_headed_by_name = top
            .strip_prefix("# ")
            .is_some_and(|name| is_script(name) && !name.contains(' '));
        if wording.starts_with_any(expectation::LABELS) {
            false
        } else if self.has_outcome {
            true
        } else if is_headed_by_name || self.intro.is_some_and(introduces_content) {
            false
        } else if wording.contains_any(RUNNING)
            || wording.starts_with_any("verify commit")
            || lines().any(|line| has_prefix(line, &["git add ", "git commit "]))
        {
            true
        } else {
            let opens_like_steps = is_listed_in(up_to(first, &[" "]), STEP_OPENERS);
            let may_be_the_script = task_writes_script && !step.says_to_run && !opens_like_steps;
            !(step.writes_commands
                || may_be_the_script
                || wording.contains_any("example usage e-g"))
        }
    }

    pub fn occurrence(&self, context: &ProseContext, block_index: usize) -> Occurrence {
        let code = self.block.code();
        let wording = self.wording();
        let prompted: Vec<&str> = code
            .lines()
            .filter_map(|line| line.strip_prefix("$ "))
            .collect();
        let is_conditional = wording.starts_with_any("if or otherwise alternatively 如果 若");
        let names_directory = wording.contains_any(RUNNING) || wording.starts_with_any("from in");
        Occurrence {
            script: if prompted.is_empty() {
                code.clone()
            } else {
                prompted.join("\n")
            },
            role: if is_conditional {
                CommandRole::Provisional
            } else {
                context.role()
            },
            expectation: context.expectation,
            directory: self
                .intro
                .filter(|_| names_directory)
                .and_then(|intro| layout::stated_directory(intro.content)),
            block_index,
        }
    }

    /// The words of the prose just before the fence.
    fn wording(&self) -> ProseWords {
        ProseWords::of(&blocks::without_code(
            self.intro.map_or("", |intro| intro.content),
        ))
    }
}

/// Whether a block is a fence that spells out a part of a file.
pub fn is_source_code(block: &Block) -> bool {
    !matches!(block.fence_tag(), None | Some("" | "text" | "mermaid")) && !is_shell_fence(block)
}

/// Whether a block is a fence that is tagged as shell commands.
pub fn is_shell_fence(block: &Block) -> bool {
    let tags = "bash sh shell zsh console terminal shell-session powershell pwsh ps1 cmd bat fish";
    block
        .fence_tag()
        .is_some_and(|tag| is_listed_in(&tag.to_ascii_lowercase(), tags))
}
