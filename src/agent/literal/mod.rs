//! The agent with no model: it applies a task that spells out its whole change.
//!
//! A new file needs one block that holds all of it. An existing file needs a unified diff, or words
//! that say to replace all of it. Anything else that the task may be asking for is a doubt, and a
//! doubt changes nothing.

mod content;
mod diff;
mod prose;
mod shell;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use crate::plan::blocks::{self, Block, Shape};
use crate::plan::layout::Layout;
use crate::plan::scope;
use crate::plan::wording::Wording;
use crate::plan::{commands, files};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    pub path: String,
    /// `None` deletes the file.
    pub content: Option<Vec<u8>>,
    /// The task makes it executable. Otherwise an existing file keeps its mode.
    pub executable: bool,
}

/// Why the task cannot be applied without judgement, as a clause.
type Doubt = String;

/// The writes that carry out the task whose Markdown is `text` and which declares `files`.
pub fn apply(text: &str, files: &[String], read: &dyn Fn(&str) -> Option<Vec<u8>>) -> Result<Vec<Write>, Doubt> {
    if files.is_empty() {
        return Err("the task declares no files".to_owned());
    }
    if let Some(pattern) = files.iter().find(|path| !scope::is_one_file(path)) {
        return Err(format!("{pattern} is a pattern, not the name of one file"));
    }
    let blocks = blocks::parse(text);
    let listings = files::read(&blocks, &Layout::of(&blocks)).places;
    let is_listing = |at: usize| listings.iter().any(|listing| listing.contains(&at));
    let (listed, body): (Vec<_>, Vec<_>) = blocks.iter().enumerate().skip(1).partition(|(at, _)| is_listing(*at));
    let listed: Vec<_> = listed.into_iter().map(|(_, block)| block).collect();
    let body: Vec<_> = body.into_iter().map(|(_, block)| block).filter(|block| block.shape != Shape::Ignored).collect();

    let mut change = Change { files, read, listed: &listed, contents: BTreeMap::new(), executable: BTreeSet::new() };
    let first_step = body.iter().position(|block| block.is_step() || block.is_fence());
    // What comes before the steps sums them up.
    let (summary, steps) = body.split_at(first_step.filter(|&at| body[at].is_step()).unwrap_or(0));
    change.prose(summary, prose::Given::NewFile)?;
    for step in steps.chunk_by(|_, next| !next.is_step()) {
        change.step(step)?;
    }
    if let Some(missing) = files.iter().find(|path| !change.contents.contains_key(path.as_str())) {
        return Err(format!("no block gives the content of {missing}"));
    }
    if change.executable.is_empty() && body.iter().any(|block| prose::wants_executable(block)) {
        return Err("it asks for an executable file, and has no `chmod +x`".to_owned());
    }
    let write = |(path, content): (&str, Option<String>)| Write {
        path: path.to_owned(),
        content: content.map(String::into_bytes),
        executable: change.executable.contains(path),
    };
    Ok(change.contents.into_iter().map(write).collect())
}

struct Change<'a> {
    files: &'a [String],
    read: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    /// The lines of the Files block.
    listed: &'a [&'a Block<'a>],
    contents: BTreeMap<&'a str, Option<String>>,
    executable: BTreeSet<&'a str>,
}

impl<'a> Change<'a> {
    /// Prose that a block of the same step follows is its lead, and may ask for what that block does.
    fn step(&mut self, step: &[&Block]) -> Result<(), Doubt> {
        for part in step.split_inclusive(|block| block.is_fence()) {
            let (lead, fence) = match part {
                [lead @ .., fence] if fence.is_fence() => (lead, Some(*fence)),
                _ => (part, None),
            };
            let given = fence.map_or(Ok(prose::Given::Nothing), |fence| self.fence(lead, fence))?;
            self.prose(lead, given)?;
        }
        Ok(())
    }

    fn prose(&mut self, lines: &[&Block], given: prose::Given) -> Result<(), Doubt> {
        lines.iter().try_for_each(|line| {
            prose::asks_no_more(line, given)?;
            prose::commands(line).try_for_each(|command| self.script(command))
        })
    }

    fn fence(&mut self, lead: &[&Block], fence: &Block) -> Result<prose::Given, Doubt> {
        let code = fence.code();
        let said = lead.last().and_then(|last| last.field.as_ref());
        if said.is_some_and(|it| it.value.is_empty() && it.label.opens_with("expected output verify commit-message")) {
            return Ok(prose::Given::Nothing);
        }
        let target = self.target(lead, fence)?;
        if diff::is_one(fence) && !target.is_some_and(|path| content::suits(fence, path)) {
            return self.patch(&code, target).map(|()| prose::Given::Diff);
        }
        let is_script = target.is_some_and(|path| content::suits(fence, path)) && !prose::says_to_run(lead, &code);
        let is_untagged_command = fence.shape == Shape::Fence { tag: "" } && prose::says_to_run(lead, &code);
        if (commands::is_shell_fence(fence) && !is_script) || is_untagged_command {
            return self.script(&code).map(|()| prose::Given::Nothing);
        }
        let opening = code.lines().next().unwrap_or("").trim();
        let path = target.ok_or_else(|| format!("it does not say which file gets the block that opens {opening:?}"))?;
        if self.contents.contains_key(path) {
            return Err(format!("more than one block is for {path}"));
        }
        content::is_whole(fence, path)?;
        let about = || lead.iter().chain(self.listed.iter().filter(|line| prose::names(line, path))).copied();
        let given = match ((self.read)(path).is_some(), about().any(prose::says_to_replace_all)) {
            (true, true) => prose::Given::Replacement,
            (true, false) => {
                return Err(format!("{path} exists, and the task neither has a diff nor says to replace all of it"));
            }
            (false, _)
                if self.listed.iter().any(|line| prose::names(line, path) && files::says_to_modify(line.content)) =>
            {
                return Err(format!("{path} is to be modified, and does not exist"));
            }
            (false, _) => prose::Given::NewFile,
        };
        self.contents.insert(path, Some(code + "\n"));
        Ok(given)
    }

    /// The declared file that a block is for, if the task leaves one choice.
    fn target(&self, lead: &[&Block], fence: &Block) -> Result<Option<&'a str>, Doubt> {
        let files = || self.files.iter().map(String::as_str);
        if let Some(captioned) = content::caption(fence) {
            let found = only(files().filter(|path| prose::is_spelling(captioned, path)));
            return found
                .map(Some)
                .ok_or_else(|| format!("a block is headed {captioned}, which is not one declared file"));
        }
        if let Some(naming) = lead.iter().rfind(|block| files().any(|path| prose::names(block, path))) {
            return Ok(only(files().filter(|path| prose::names(naming, path))));
        }
        let said = Wording::of(&lead.iter().map(|block| block.content).collect::<Vec<_>>().join(" "));
        let suitable = || files().filter(|path| content::suits(fence, path));
        Ok(match (said.has("test tests"), said.has("implement implementation")) {
            _ if lead.iter().any(|block| prose::names_some_file(block)) => None,
            (true, false) => only(suitable().filter(|path| scope::is_test_file(path))),
            (false, true) => only(suitable().filter(|path| !scope::is_test_file(path))),
            _ if diff::is_one(fence) => only(files()),
            _ => only(files()).filter(|path| content::suits(fence, path)),
        })
    }

    fn patch(&mut self, code: &str, target: Option<&'a str>) -> Result<(), Doubt> {
        for patch in diff::parse(code)? {
            let path = match patch.path {
                Some(named) => self.declared(named)?,
                None => target.ok_or("it does not say which file a diff is for")?,
            };
            if self.contents.contains_key(path) {
                return Err(format!("more than one block is for {path}"));
            }
            let old =
                (self.read)(path).map(String::from_utf8).transpose().map_err(|_| format!("{path} is not text"))?;
            let new = patch.apply(old.as_deref()).map_err(|why| format!("the diff of {path} {why}"))?;
            self.contents.insert(path, new);
            self.executable.extend(patch.makes_executable.then_some(path));
        }
        Ok(())
    }

    fn script(&mut self, script: &str) -> Result<(), Doubt> {
        for path in shell::made_executable(script)? {
            self.executable.insert(self.declared(&path)?);
        }
        Ok(())
    }

    fn declared(&self, written: &str) -> Result<&'a str, Doubt> {
        let found = self.files.iter().find(|path| *path == written.trim_start_matches("./"));
        found.map(String::as_str).ok_or_else(|| format!("it changes {written}, which it does not declare"))
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
