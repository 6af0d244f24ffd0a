//! Tells a fence of commands from one that is only to be written into a file.

use super::context::{Context, RUNNING, WRITING};
use super::{Occurrence, Standing};
use crate::plan::blocks::{self, Block, Shape};
use crate::plan::commands::{expectation, is_command, is_shell};
use crate::plan::wording::{Wording, among};
use crate::plan::{layout, path};

/// How a fence of steps starts, in a task whose other fences are the script that it writes.
const STEP_OPENERS: &str = "chmod git mkdir touch bash sh npm pytest cargo";

pub struct Fence<'a> {
    pub block: &'a Block<'a>,
    /// The prose just before it.
    pub lead: Option<&'a Block<'a>>,
    /// An `Expected:` line follows it.
    pub has_outcome: bool,
}

impl Fence<'_> {
    pub fn holds_commands(&self, step: &Context, task_writes_script: bool) -> bool {
        let lines = || self.block.content.lines().map(str::trim).filter(|line| !line.is_empty());
        let top = lines().next().unwrap_or("");
        let first = lines().find(|line| !line.starts_with('#')).unwrap_or("").trim_start_matches("$ ");
        let is_plain = matches!(self.block.shape, Shape::Fence { tag: "" | "text" });
        if top.starts_with("#!") || !(is_shell(self.block) || is_plain && is_command(first)) {
            return false;
        }
        let said = self.said();
        let is_headed_by_name = top.strip_prefix("# ").is_some_and(|name| is_script(name) && !name.contains(' '));
        if said.opens_with(expectation::LABELS) {
            false
        } else if self.has_outcome {
            true
        } else if is_headed_by_name || self.lead.is_some_and(introduces_content) {
            false
        } else if said.has(RUNNING) || said.opens_with("verify commit") || lines().any(is_commit_step) {
            true
        } else {
            let opens_like_steps = first.split(' ').next().is_some_and(|program| among(program, STEP_OPENERS));
            let may_be_the_script = task_writes_script && !step.says_to_run && !opens_like_steps;
            !(step.writes_commands || may_be_the_script || said.has("example usage e-g"))
        }
    }

    pub fn occurrence(&self, context: &Context, place: usize) -> Occurrence {
        let code = self.block.code();
        let said = self.said();
        let prompted: Vec<&str> = code.lines().filter_map(|line| line.strip_prefix("$ ")).collect();
        let is_conditional = said.opens_with("if or otherwise alternatively 如果 若");
        let says_where = said.has(RUNNING) || said.opens_with("from in");
        Occurrence {
            script: if prompted.is_empty() { code.clone() } else { prompted.join("\n") },
            standing: if is_conditional { Standing::Provisional } else { context.standing() },
            expectation: context.expectation,
            directory: self.lead.filter(|_| says_where).and_then(|lead| layout::stated_directory(lead.content)),
            place,
        }
    }

    fn said(&self) -> Wording {
        Wording::of(&blocks::without_code(self.lead.map_or("", |lead| lead.content)))
    }
}

fn is_commit_step(line: &str) -> bool {
    line.starts_with("git add ") || line.starts_with("git commit ")
}

pub fn is_script(file: &str) -> bool {
    match path::extension(file) {
        Some(extension) => among(extension, "sh bash zsh bats ps1"),
        None => file.split('/').any(|folder| among(folder, "bin scripts hooks .husky")) && !file.ends_with('/'),
    }
}

/// Whether a line introduces the content of a script, a document or a CI file.
pub fn introduces_content(block: &Block) -> bool {
    let said = Wording::of(&blocks::without_code(block.content));
    let names_file = || blocks::code_spans(block.content).any(may_hold_commands);
    let names_kind = || said.has("readme documentation docs section usage snippet script hook workflow");
    let introduces = if said.is_empty() { names_file() } else { said.has(WRITING) && (names_kind() || names_file()) };
    introduces && !said.has(RUNNING) && !said.has("commit stage executable verify")
}

fn may_hold_commands(written: &str) -> bool {
    let file = path::normalise(written);
    let is_configuration = among(path::name(&file), "Makefile Dockerfile")
        || file.contains(".env")
        || matches!(path::extension(&file), Some("yml" | "yaml"));
    !file.contains(' ') && (is_script(&file) || path::is_document(&file) || is_configuration)
}
