//! Goes through a task's steps, and works out which declared file each fenced block is for.
//!
//! It only returns the writes. The caller makes them.

use std::collections::{BTreeMap, BTreeSet};

use super::prose::{self, BlockEffect};
use super::{Refusal, content, diff, only, shell};
use crate::plan::blocks::{self, Block, BlockType};
use crate::plan::wording::{ProseWords, Strings, first_line};
use crate::plan::{commands, files, files_block, scope};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileWrite {
    pub path: String,
    /// `None` deletes the file.
    pub content: Option<Vec<u8>>,
    /// The task makes the file executable. Otherwise an existing file keeps its mode.
    pub executable: bool,
}

/// Returns the writes that carry out a task. `text` is the task's Markdown, `files` are the paths
/// that it declares, and `read` gives a file's current content.
pub fn apply(
    text: &str,
    files: &[String],
    read: &dyn Fn(&str) -> Option<Vec<u8>>,
) -> Result<Vec<FileWrite>, Refusal> {
    if files.is_empty() {
        return Err("the task declares no files".to_owned());
    }
    if let Some(pattern) = files.iter().find(|path| !scope::is_one_file(path)) {
        return Err(format!("{pattern} is a pattern, not the name of one file"));
    }
    let blocks = blocks::parse(text);
    let listings = files_block::find(&blocks).ranges;
    let mut listed = Vec::new();
    let mut body = Vec::new();
    for (at, block) in blocks.iter().enumerate().skip(1) {
        if listings.iter().any(|listing| listing.contains(&at)) {
            listed.push(block);
        } else if block.kind != BlockType::Ignored {
            body.push(block);
        }
    }
    let mut pending = PendingWrites {
        files,
        read,
        listed: &listed,
        contents: BTreeMap::new(),
        executable: BTreeSet::new(),
    };
    let first_step = body
        .iter()
        .position(|block| block.is_step() || block.is_fence());
    // The text before the first step is a summary, so it may say to create a file without a block
    // after it.
    let (summary, steps) = body.split_at(first_step.filter(|&at| body[at].is_step()).unwrap_or(0));
    pending.prose(summary, BlockEffect::NewFile)?;
    for step in steps.chunk_by(|_, next| !next.is_step()) {
        pending.step(step)?;
    }
    if let Some(missing) = files
        .iter()
        .find(|path| !pending.contents.contains_key(path.as_str()))
    {
        return Err(format!("no block gives the content of {missing}"));
    }
    if pending.executable.is_empty() && body.iter().any(|block| prose::wants_executable(block)) {
        return Err("it asks for an executable file, and has no `chmod +x`".to_owned());
    }
    let writes = pending
        .contents
        .into_iter()
        .map(|(path, content)| FileWrite {
            path: path.to_owned(),
            content: content.map(String::into_bytes),
            executable: pending.executable.contains(path),
        });
    Ok(writes.collect())
}

/// The writes that the steps so far ask for.
struct PendingWrites<'a> {
    files: &'a [String],
    read: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    /// The lines of the Files block.
    listed: &'a [&'a Block<'a>],
    /// The new content of each file, or `None` for a file that is deleted.
    contents: BTreeMap<&'a str, Option<String>>,
    executable: BTreeSet<&'a str>,
}

impl<'a> PendingWrites<'a> {
    /// Reads one step. The prose before each fenced block introduces that block, and may ask only
    /// for what the block does.
    fn step(&mut self, step: &[&Block]) -> Result<(), Refusal> {
        for part in step.split_inclusive(|block| block.is_fence()) {
            match part {
                [intro @ .., fence] if fence.is_fence() => {
                    let effect = self.fence(intro, fence)?;
                    self.prose(intro, effect)?;
                }
                _ => self.prose(part, BlockEffect::Nothing)?,
            }
        }
        Ok(())
    }

    fn prose(&mut self, lines: &[&Block], effect: BlockEffect) -> Result<(), Refusal> {
        lines.iter().try_for_each(|line| {
            prose::asks_no_more(line, effect)?;
            prose::commands(line).try_for_each(|command| self.script(command))
        })
    }

    /// Records what a fenced block does. `intro` is the prose before it.
    fn fence(&mut self, intro: &[&Block], fence: &Block) -> Result<BlockEffect, Refusal> {
        let code = fence.code();
        if let Some(last) = intro.last()
            && last.is_label_only()
            && last.label_starts_with("expected output verify commit-message")
        {
            return Ok(BlockEffect::Nothing);
        }
        let target = self.target(intro, fence)?;
        let suits_target = target.is_some_and(|path| content::matches_language(fence, path));
        if diff::is_diff(fence) && !suits_target {
            return self.patch(&code, target).map(|()| BlockEffect::Diff);
        }
        let says_to_run = prose::says_to_run(intro, &code);
        let is_untagged_command = fence.fence_tag() == Some("") && says_to_run;
        if commands::is_shell_fence(fence) && (says_to_run || !suits_target) || is_untagged_command
        {
            return self.script(&code).map(|()| BlockEffect::Nothing);
        }
        let opening = first_line(&code).trim();
        let path = target.ok_or_else(|| {
            format!("it does not say which file gets the block that opens {opening:?}")
        })?;
        self.refuse_second_block(path)?;
        content::is_whole(fence, path)?;
        let mut listings = self.listed.iter().filter(|line| prose::names(line, path));
        let effect = if (self.read)(path).is_some() {
            if !intro
                .iter()
                .chain(listings)
                .copied()
                .any(prose::says_to_replace_all)
            {
                return Err(format!(
                    "{path} exists, and the task neither has a diff nor says to replace all of it"
                ));
            }
            BlockEffect::Replacement
        } else if listings.any(|line| files::says_to_modify(line.content)) {
            return Err(format!("{path} is to be modified, and does not exist"));
        } else {
            BlockEffect::NewFile
        };
        self.contents.insert(path, Some(code + "\n"));
        Ok(effect)
    }

    /// The declared file that a block is for, if the task leaves only one choice.
    fn target(&self, intro: &[&Block], fence: &Block) -> Result<Option<&'a str>, Refusal> {
        let files = || self.files.iter().map(String::as_str);
        if let Some(captioned) = content::caption(fence) {
            let found = only(files().filter(|path| prose::is_suffix_of(captioned, path)));
            return found.map(Some).ok_or_else(|| {
                format!("a block is headed {captioned}, which is not one declared file")
            });
        }
        if let Some(naming) = intro
            .iter()
            .rfind(|block| files().any(|path| prose::names(block, path)))
        {
            return Ok(only(files().filter(|path| prose::names(naming, path))));
        }
        let wording = ProseWords::of(&intro.iter().map(|block| block.content).joined(" "));
        let suitable = || files().filter(|path| content::matches_language(fence, path));
        Ok(
            match (
                wording.contains_any("test tests"),
                wording.contains_any("implement implementation"),
            ) {
                _ if intro.iter().any(|block| prose::names_some_file(block)) => None,
                (true, false) => only(suitable().filter(|path| scope::is_test_file(path))),
                (false, true) => only(suitable().filter(|path| !scope::is_test_file(path))),
                _ if diff::is_diff(fence) => only(files()),
                _ => only(files()).filter(|path| content::matches_language(fence, path)),
            },
        )
    }

    fn patch(&mut self, code: &str, target: Option<&'a str>) -> Result<(), Refusal> {
        for patch in diff::parse(code)? {
            let path = match patch.path {
                Some(named) => self.declared(named)?,
                None => target.ok_or("it does not say which file a diff is for")?,
            };
            self.refuse_second_block(path)?;
            let old = (self.read)(path)
                .map(String::from_utf8)
                .transpose()
                .map_err(|_| format!("{path} is not text"))?;
            let new = patch
                .apply(old.as_deref())
                .map_err(|why| format!("the diff of {path} {why}"))?;
            self.contents.insert(path, new);
            self.executable
                .extend(patch.makes_executable.then_some(path));
        }
        Ok(())
    }

    fn script(&mut self, script: &str) -> Result<(), Refusal> {
        for path in shell::made_executable(script)? {
            self.executable.insert(self.declared(&path)?);
        }
        Ok(())
    }

    fn refuse_second_block(&self, path: &str) -> Result<(), Refusal> {
        if self.contents.contains_key(path) {
            Err(format!("more than one block is for {path}"))
        } else {
            Ok(())
        }
    }

    fn declared(&self, written: &str) -> Result<&'a str, Refusal> {
        let found = self
            .files
            .iter()
            .find(|path| *path == written.trim_start_matches("./"));
        found
            .map(String::as_str)
            .ok_or_else(|| format!("it changes {written}, which it does not declare"))
    }
}
