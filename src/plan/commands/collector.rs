//! Goes through a task's commands in order, and rewrites each one so that it can run from the top
//! of a worktree.
//!
//! A command that must not run is withheld. A command that could serve as a check becomes a
//! candidate, and `checks` chooses among the candidates. The task's agent is allowed to run the
//! rest.

use std::collections::HashSet;

use super::expectation::{self, Expectation};
use super::find::{CommandRole, Occurrence};
use super::git::{self, GitStep};
use super::shell::arguments::is_assignment;
use super::shell::{self, CommandEffect, Connector, SimpleCommand, Statement, programs};
use super::working_directory::WorkingDirectory;
use crate::distinct::distinct;
use crate::plan::files::DeclaredFiles;
use crate::plan::layout::RepoLayout;
use crate::plan::wording::{ProseWords, first_line, has_substring, has_suffix, is_listed_in};
use crate::plan::{Task, UserCheckout, WithheldCommand, WithheldReason, path};
use crate::text::compose_accents;

/// Programs that only trim or format the output. At the end of a pipeline they would hide a check's
/// exit status.
const OUTPUT_FILTERS: &str = "tail head tee cat less more";

/// A fence's `export` commands are repeated before each later command, so their number must be
/// bounded.
const MAX_EXPORTS: usize = 8;
/// The last `cd` is repeated before each withheld command, so its length must be bounded.
const MAX_SHOWN_CHARS: usize = 200;

/// A command that can serve as a check, depending on the result that the plan expects of it.
pub struct CheckCandidate {
    pub command: String,
    pub is_test: bool,
    /// The command is in a `Verify:` field.
    pub is_required: bool,
    pub expectation: Option<Expectation>,
    /// The index, among the task's blocks, of the block that holds the command.
    pub block_index: usize,
    /// The paths that the command names, from the top.
    paths: Vec<String>,
}

pub struct CommandCollector<'a> {
    files: &'a DeclaredFiles,
    checkout: &'a UserCheckout,
    /// The paths that the task declares, without a closing slash.
    declared: HashSet<&'a str>,
    cwd: WorkingDirectory<'a>,
    /// The `export` commands of the current fence.
    exports: Vec<String>,
    /// The last `cd` as written. It shows where a withheld command would run, when that is outside
    /// the worktree.
    last_cd: String,
    /// An earlier command starts a server. That command is withheld, so tests that need the server
    /// cannot be checks.
    starts_server: bool,
    /// The task, of which only the fields that come from commands are filled in.
    task: Task,
    candidates: Vec<CheckCandidate>,
    /// The files that are gone when the task is done. A command that names one cannot be a check.
    removed: HashSet<String>,
    /// Whether each `git add` so far has named its paths. `None` before the first.
    all_adds_name_paths: Option<bool>,
}

impl<'a> CommandCollector<'a> {
    pub fn new(files: &'a DeclaredFiles, layout: &'a RepoLayout) -> Self {
        Self {
            files,
            checkout: &layout.checkout,
            declared: files
                .writable
                .iter()
                .map(|file| file.trim_end_matches('/'))
                .collect(),
            cwd: WorkingDirectory::new(layout, &files.writable),
            exports: Vec::new(),
            last_cd: String::new(),
            starts_server: false,
            task: Task::default(),
            candidates: Vec::new(),
            removed: files.removed.iter().cloned().collect(),
            all_adds_name_paths: None,
        }
    }

    pub fn add(&mut self, occurrence: &Occurrence) {
        if occurrence.role == CommandRole::Mentioned {
            return;
        }
        self.exports.clear();
        // A `cd` to a directory outside the worktree lasts only until the end of its fence.
        if self.cwd.directory().is_none() {
            self.cwd.return_to_top();
        }
        if let Some(directory) = &occurrence.directory {
            self.cwd.move_if_known(directory);
        }
        // The declared paths are in Unicode's composed form, and the paths in a command must
        // compare equal to them.
        let written = compose_accents(&occurrence.script);
        let script = self.checkout.portable(&written);
        if occurrence.role == CommandRole::VerifyField {
            return self.verify_field(&script, occurrence);
        }
        for statement in shell::parse(&script) {
            let before = statement.is_subshell.then(|| self.cwd.clone());
            self.statement(statement, occurrence);
            if let Some(before) = before {
                self.cwd = before;
            }
        }
        // Paths into the user's checkout were rewritten above, but a commit message must keep them
        // as written.
        if script != written {
            for part in shell::parse(&written)
                .iter()
                .flat_map(|statement| &statement.parts)
            {
                if let Some(GitStep::Commit(message)) = git::step(part) {
                    self.task.message = Some(message);
                }
            }
        }
    }

    pub fn finish(mut self) -> (Task, Vec<CheckCandidate>) {
        // With no Files block, the staged paths become the task's whole scope. That is only safe if
        // every `git add` names its paths, because otherwise the task changes more than the
        // list shows.
        if self.files.writable.is_empty() && self.all_adds_name_paths != Some(true) {
            self.task.staged.clear();
        }
        self.task.staged = distinct(self.task.staged);
        self.task.withheld = distinct(self.task.withheld);
        for run in self
            .candidates
            .iter_mut()
            .filter(|run| run.paths.iter().any(|found| self.removed.contains(found)))
        {
            run.expectation = Some(Expectation::Uncertain);
        }
        (self.task, self.candidates)
    }

    /// Records the command of a `Verify:` field. It runs as written, in the directory that the task
    /// has reached. Only an opening `cd` is rewritten, because it may lead into the author's
    /// own checkout.
    fn verify_field(&mut self, script: &str, occurrence: &Occurrence) {
        let mut cwd = self.cwd.clone();
        let mut command = script;
        match shell::parse(script)
            .first()
            .map(|statement| &statement.parts[..])
        {
            Some([cd, next, ..])
                if cd.words[0] == "cd"
                    && cd.words.len() == 2
                    && next.connector == Connector::And =>
            {
                cwd.change(&cd.words[1], true);
                if let (Some(_), Some((_, rest))) = (cwd.directory(), script.split_once("&&")) {
                    command = rest.trim_start();
                }
            }
            Some([first, ..]) if cwd.directory() != Some("") => cwd.move_to_suit(first),
            _ => {}
        }
        let command = format!("{}{command}", cd_command(cwd.directory().unwrap_or("")));
        let expectation = occurrence
            .expectation
            .filter(|expected| *expected == Expectation::Fail);
        self.candidates.push(CheckCandidate {
            command,
            is_test: true,
            is_required: true,
            expectation,
            block_index: occurrence.block_index,
            paths: Vec::new(),
        });
    }

    fn statement(&mut self, statement: Statement, occurrence: &Occurrence) {
        let parts = statement.parts;
        if statement.is_compound {
            return self.compound(&parts);
        }
        // A line that starts with `cd web` says where it runs, and we trust it. An absolute path is
        // less certain, because we may have guessed wrongly which part of it is the top of
        // the repository.
        let names_directory = matches!(&parts[0].words[..], [cd, target] if cd == "cd" && !path::is_absolute(&path::normalise(target)));
        let mut line = RebuiltLine::default();
        for (at, mut part) in without_output_filters(parts).into_iter().enumerate() {
            match part.word_refs()[..] {
                ["cd" | "pushd" | "Set-Location", .., target] => {
                    // The parser reads the brackets of `cd <repo root>` as redirections, so the
                    // words are rejoined.
                    self.cwd.change(
                        &if part.redirects {
                            part.words[1..].concat()
                        } else {
                            target.to_owned()
                        },
                        at == 0,
                    );
                    self.last_cd = part.text.chars().take(MAX_SHOWN_CHARS).collect();
                }
                ["cd" | "popd"] => self.cwd.return_to_top(),
                ["export", ..]
                    if part.expands && part.text.replace(path::TOP, "").contains(['$', '`']) => {}
                ["export", ..]
                    if self.cwd.reaches_outside(&part) || self.exports.len() >= MAX_EXPORTS => {}
                ["export", ..] => self.exports.push(format!("{} && ", part.text)),
                ["set", ..] => {}
                _ if is_activation(&part) => {}
                _ => {
                    without_environment_path(&mut part);
                    if line.text.is_empty() {
                        if names_directory {
                            self.cwd.record_toolchain(&part)
                        } else {
                            self.cwd.move_to_suit(&part)
                        }
                    }
                    self.part(&part, &mut line);
                }
            }
        }
        self.record(line, &statement.comment, occurrence);
    }

    /// Appends one simple command to `line`, unless the command is withheld or left out.
    fn part(&mut self, part: &SimpleCommand, line: &mut RebuiltLine) {
        self.record_git_step(part);
        let effect = self.effect(part);
        if let CommandEffect::Withheld(reason) = effect {
            line.cannot_be_check = true;
            line.follows_withheld = true;
            return self.withhold(&part.text, reason);
        }
        line.follows_withheld &= matches!(part.connector, Connector::Pipe | Connector::Or);
        // Three kinds of command are left out: one that is joined to a withheld command by `|` or
        // `||`, one that only spells out a file in a here-document, and one that only sets
        // variables.
        if line.follows_withheld
            || part.here_document.is_some()
            || part.words.iter().all(|word| is_assignment(word))
        {
            line.cannot_be_check = true;
            return;
        }
        let directory = self.cwd.directory().unwrap_or("");
        if line.text.is_empty() {
            line.text = format!("{}{}", cd_command(directory), self.exports.concat());
        } else {
            line.text.push_str(match part.connector {
                Connector::Sequence | Connector::And => " && ",
                Connector::Or => " || ",
                Connector::Pipe => " | ",
            });
            if line.directory != directory {
                let up = "../".repeat(path::components(&line.directory).count());
                line.text.push_str(&cd_command(
                    format!("{up}{directory}").trim_end_matches('/'),
                ));
            }
        }
        directory.clone_into(&mut line.directory);
        line.text.push_str(&part.text);
        line.cannot_be_check |= matches!(part.connector, Connector::Or | Connector::Pipe)
            || part.redirects
            || has_placeholder(part);
        line.effects.push(effect);
        line.paths
            .extend(part.words.iter().filter_map(|word| self.cwd.resolve(word)));
    }

    /// What `part` does, given where it runs and how it is joined to the other commands.
    fn effect(&mut self, part: &SimpleCommand) -> CommandEffect {
        let substituted_danger = part.substitutions().find_map(programs::danger_in);
        match substituted_danger
            .map_or_else(|| programs::effect(&part.words), CommandEffect::Withheld)
        {
            CommandEffect::Withheld(WithheldReason::Deletion) if self.removes_own_files(part) => {
                CommandEffect::Harmless
            }
            withheld @ CommandEffect::Withheld(_) => withheld,
            _ if part.in_background => CommandEffect::Withheld(WithheldReason::Server),
            _ if self.cwd.reaches_outside(part) => CommandEffect::Withheld(WithheldReason::Outside),
            // Text from elsewhere that is piped into a shell could do anything.
            _ if part.connector == Connector::Pipe
                && is_listed_in(&part.words[0], "sh bash zsh") =>
            {
                CommandEffect::Withheld(WithheldReason::Outside)
            }
            effect => effect,
        }
    }

    /// Whether `part` is an `rm` of nothing but paths that the task declares, which is the task's
    /// own work. It also records the files that any `rm` removes.
    fn removes_own_files(&mut self, part: &SimpleCommand) -> bool {
        let targets = part.words[1..].iter().filter(|word| !word.starts_with('-'));
        let targets: Option<Vec<String>> = targets.map(|word| self.cwd.resolve(word)).collect();
        let Some(targets) = targets.filter(|targets| part.words[0] == "rm" && !targets.is_empty())
        else {
            return false;
        };
        let is_own = targets
            .iter()
            .all(|target| self.declared.contains(target.trim_end_matches('/')));
        self.removed
            .extend(targets.into_iter().filter(|target| path::is_file(target)));
        is_own && !self.cwd.reaches_outside(part)
    }

    fn record_git_step(&mut self, part: &SimpleCommand) {
        let resolved = |paths: &[&str]| -> Vec<String> {
            let found = paths.iter().filter_map(|written| self.cwd.resolve(written));
            found
                .flat_map(|found| path::expand_braces(&found))
                .map(|found| path::with_wildcards(&found))
                .collect()
        };
        match git::step(part) {
            Some(GitStep::Add(paths)) => {
                self.all_adds_name_paths =
                    Some(self.all_adds_name_paths != Some(false) && !paths.is_empty());
                self.task.staged.extend(resolved(&paths));
            }
            Some(GitStep::Remove {
                paths,
                removed_count,
            }) => {
                self.removed.extend(resolved(&paths[..removed_count]));
                self.task.staged.extend(resolved(&paths));
            }
            Some(GitStep::Commit(message)) => self.task.message = Some(message),
            None => {}
        }
    }

    /// Records the withheld commands inside a loop or a conditional. Such a statement is never a
    /// check, and it could do too much for the agent to be allowed to run it whole.
    fn compound(&mut self, parts: &[SimpleCommand]) {
        for part in parts {
            if let Some(reason) = programs::effect(&part.words).withheld() {
                let keywords = ["if ", "then ", "do ", "else "];
                self.withhold(
                    keywords
                        .iter()
                        .fold(&part.text, |text, word| text.trim_start_matches(word)),
                    reason,
                );
            }
        }
    }

    fn withhold(&mut self, command: &str, reason: WithheldReason) {
        let cd_prefix = match self.cwd.directory() {
            _ if reason == WithheldReason::Commit => String::new(),
            Some(directory) => cd_command(directory),
            None => format!("{} && ", self.last_cd),
        };
        self.starts_server |= reason == WithheldReason::Server;
        let command = format!("{cd_prefix}{}", first_line(command));
        self.task.withheld.push(WithheldCommand {
            command,
            reason,
            is_check: false,
        });
    }

    /// Records a finished line as a candidate for a check, or else as a command that the agent may
    /// run.
    fn record(&mut self, line: RebuiltLine, comment: &str, occurrence: &Occurrence) {
        if line.text.is_empty() {
            return;
        }
        let gives_verdict = |effect: &CommandEffect| match effect {
            CommandEffect::Test | CommandEffect::Check => true,
            CommandEffect::Assertion => {
                let names_own_file = line
                    .paths
                    .iter()
                    .any(|found| self.declared.contains(found.as_str()));
                let is_wanted = match occurrence.expectation {
                    Some(Expectation::Fail) => false,
                    Some(Expectation::Pass) => true,
                    _ => occurrence.role == CommandRole::Acceptance,
                };
                names_own_file && is_wanted
            }
            CommandEffect::Harmless | CommandEffect::Unknown | CommandEffect::Withheld(_) => false,
        };
        if line.cannot_be_check || !line.effects.iter().all(gives_verdict) {
            return self.task.commands.push(line.text);
        }
        let needs_server = self.starts_server
            && ProseWords::of(&line.text).contains_any("e2e playwright cypress integration smoke");
        let is_provisional =
            occurrence.role == CommandRole::Provisional || expectation::is_provisional(comment);
        let expectation = match expectation::of_remark(comment).or(occurrence.expectation) {
            _ if needs_server || is_provisional => Some(Expectation::Uncertain),
            stated => stated,
        };
        let is_test = line.effects.contains(&CommandEffect::Test);
        self.candidates.push(CheckCandidate {
            command: line.text,
            is_test,
            is_required: false,
            expectation,
            block_index: occurrence.block_index,
            paths: line.paths,
        });
    }
}

/// A statement that is put together again from those of its commands that may run.
#[derive(Default)]
struct RebuiltLine {
    text: String,
    /// The directory that `text` has changed to so far.
    directory: String,
    effects: Vec<CommandEffect>,
    paths: Vec<String>,

    /// The previous command was withheld, or depends on one that was.
    follows_withheld: bool,
    /// A command was left out, so the rest may not work alone. Or the line has a placeholder, or a
    /// pipe, an `||` or a redirection, which may hide a failure.
    cannot_be_check: bool,
}

/// The prefix `cd directory && `, or nothing for the top of the worktree.
fn cd_command(directory: &str) -> String {
    match shlex::try_quote(directory) {
        _ if directory.is_empty() => String::new(),
        Ok(quoted)
            if !directory
                .chars()
                .all(|c| c.is_alphanumeric() || "/._-".contains(c)) =>
        {
            format!("cd {quoted} && ")
        }
        _ => format!("cd {directory} && "),
    }
}

/// Drops a closing `| tail` or `&& echo ok`, which only change what is printed.
fn without_output_filters(mut parts: Vec<SimpleCommand>) -> Vec<SimpleCommand> {
    let mut kept: Vec<SimpleCommand> = Vec::new();
    while let Some(part) = parts.pop() {
        let feeds_another = kept
            .last()
            .is_some_and(|next| next.connector == Connector::Pipe);
        let is_filter =
            part.connector == Connector::Pipe && is_listed_in(&part.words[0], OUTPUT_FILTERS);
        let is_closing_echo = part.words[0] == "echo"
            && part.connector != Connector::Or
            && !part.redirects
            && kept.is_empty();
        if feeds_another || !(is_filter || is_closing_echo) {
            kept.push(part);
        }
    }
    kept.reverse();
    kept
}

/// Whether the command activates an environment that only the plan's author has. A worktree gets
/// its own.
fn is_activation(part: &SimpleCommand) -> bool {
    match part.word_refs()[..] {
        ["source" | ".", script] | [script] if script.to_lowercase().contains("/activate") => true,
        ["source" | ".", script] => has_suffix(script, &[".cargo/env", "nvm.sh"]),
        ["conda" | "mamba" | "pyenv", "activate", ..]
        | ["nvm" | "fnm", "use", ..]
        | ["poetry", "shell"] => true,
        _ => part.text.starts_with("eval") && part.text.contains("opam env"),
    }
}

/// Rewrites `.venv/bin/pytest` as `pytest`, because the worktree's own environment is put on
/// `PATH`.
fn without_environment_path(part: &mut SimpleCommand) {
    let Some(program) = part.words.iter_mut().find(|word| !is_assignment(word)) else {
        return;
    };
    let folder = path::parent(program);
    if is_listed_in(path::name(folder), "bin Scripts")
        && is_listed_in(path::name(path::parent(folder)), ".venv venv env .env")
    {
        let name = path::name(program).trim_end_matches(".exe").to_owned();
        part.text = part.text.replacen(program.as_str(), &name, 1);
        *program = name;
    }
}

/// Whether the command has a placeholder to fill in, or a variable that only its author's shell
/// knows.
fn has_placeholder(part: &SimpleCommand) -> bool {
    let is_placeholder = |word: &String| {
        let is_bracketed = word.len() > 2
            && (word.starts_with('[') && word.ends_with(']')
                || word.contains('{') && !word.contains(','));
        // In Go, `dir/...` means all the packages under a directory, and is no placeholder.
        let word = word.trim_end_matches("/...");
        is_bracketed
            || word.ends_with("...")
            || has_substring(word, &["…", ".../", "path/to/", "YOUR_", "your-"])
            || path::with_wildcards(word) != word
    };
    needs_authors_shell(part) || part.words.iter().any(is_placeholder)
}

/// Whether the command expands anything other than the current directory or the top of the
/// worktree.
fn needs_authors_shell(part: &SimpleCommand) -> bool {
    let own: usize = ["$PWD", "$(pwd)", "${PWD}", path::TOP]
        .iter()
        .map(|name| part.text.matches(name).count())
        .sum();
    part.expands && own != part.text.matches(['$', '`']).count()
}
