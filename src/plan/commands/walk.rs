//! Goes through a task's commands in order, and gives each one the form in which it can run in a worktree.

use std::collections::HashSet;

use super::Steps;
use super::expectation::{self, Expectation};
use super::find::{Occurrence, Standing};
use super::git::{self, GitStep};
use super::place::Place;
use super::programs::{self, Effect};
use super::shell::{self, Joint, Part, Statement};
use crate::plan::files::Files;
use crate::plan::layout::Layout;
use crate::plan::wording::{Wording, among, composed, distinct};
use crate::plan::{Reason, UserCheckout, Withheld, path};

/// Programs that only trim or dress the output, and would hide the exit status.
const OUTPUT_FILTERS: &str = "tail head tee cat less more xcpretty xcbeautify Select-Object";

/// These are repeated before each later command, so they must be bounded.
const MAX_EXPORTS: usize = 8;
const MAX_SHOWN_CHARS: usize = 200;

/// A command that is fit to be a check, if the plan expects the right thing of it.
pub struct Run {
    pub command: String,
    pub is_test: bool,
    pub expectation: Option<Expectation>,
    /// Its block's place in the task.
    pub place: usize,
    /// The paths that it names, from the top.
    paths: Vec<String>,
}

pub struct Walk<'a> {
    files: &'a Files,
    checkout: &'a UserCheckout,
    declared: HashSet<&'a str>,
    place: Place<'a>,
    /// The `export` commands of the current fence.
    exports: Vec<String>,
    /// As written, to show where a command that leaves the worktree would run.
    last_cd: String,
    starts_server: bool,
    steps: Steps,
    runs: Vec<Run>,
    removed: HashSet<String>,
    /// Whether each `git add` so far has named its paths. `None` before the first.
    adds_by_name: Option<bool>,
}

impl<'a> Walk<'a> {
    pub fn new(files: &'a Files, layout: &'a Layout) -> Self {
        Self {
            files,
            checkout: &layout.checkout,
            declared: files.writable.iter().map(|file| file.trim_end_matches('/')).collect(),
            place: Place::new(layout, &files.writable),
            exports: Vec::new(),
            last_cd: String::new(),
            starts_server: false,
            steps: Steps::default(),
            runs: Vec::new(),
            removed: files.removed.iter().cloned().collect(),
            adds_by_name: None,
        }
    }

    pub fn follow(&mut self, occurrence: &Occurrence) {
        if occurrence.standing == Standing::Mentioned {
            return;
        }
        self.exports.clear();
        // A visit to a scratch folder ends with its fence.
        if self.place.directory().is_none() {
            self.place.return_to_top();
        }
        if let Some(directory) = &occurrence.directory {
            self.place.suggest(directory);
        }
        // The paths in a command must be spelled as the declared ones are.
        let written = composed(&occurrence.script);
        let script = self.checkout.portable(&written);
        if occurrence.standing == Standing::Decreed {
            return self.decreed(&script, occurrence);
        }
        for statement in shell::parse(&script) {
            let before = statement.is_subshell.then(|| self.place.clone());
            self.statement(statement, occurrence);
            if let Some(before) = before {
                self.place = before;
            }
        }
        // A commit message keeps its paths as they are written.
        if script != written {
            for part in shell::parse(&written).iter().flat_map(|statement| &statement.parts) {
                if let Some(GitStep::Commit(Some(message))) = git::step(part) {
                    self.steps.message = Some(message);
                }
            }
        }
    }

    pub fn finish(mut self) -> (Steps, Vec<Run>) {
        // With no Files block, a part of what the task changes would be taken for all of it.
        if self.files.writable.is_empty() && self.adds_by_name != Some(true) {
            self.steps.staged.clear();
        }
        self.steps.staged = distinct(self.steps.staged);
        self.steps.withheld = distinct(self.steps.withheld);
        for run in self.runs.iter_mut().filter(|run| run.paths.iter().any(|found| self.removed.contains(found))) {
            run.expectation = Some(Expectation::Doubt);
        }
        (self.steps, self.runs)
    }

    /// Our own `Verify:` runs as it is written, where the task has got to. Only a `cd` to its author's checkout goes.
    fn decreed(&mut self, script: &str, occurrence: &Occurrence) {
        let mut place = self.place.clone();
        let mut command = script;
        match shell::parse(script).first().map(|statement| &statement.parts[..]) {
            Some([cd, next, ..]) if cd.words[0] == "cd" && cd.words.len() == 2 && next.joint == Joint::And => {
                place.change(&cd.words[1], true);
                if let (Some(_), Some((_, rest))) = (place.directory(), script.split_once("&&")) {
                    command = rest.trim_start();
                }
            }
            Some([first, ..]) if place.directory() != Some("") => place.settle(first),
            _ => {}
        }
        let command = format!("{}{command}", change_to(place.directory().unwrap_or("")));
        let expectation = occurrence.expectation.filter(|said| *said == Expectation::Fail);
        self.runs.push(Run { command, is_test: true, expectation, place: occurrence.place, paths: Vec::new() });
    }

    fn statement(&mut self, statement: Statement, occurrence: &Occurrence) {
        let Statement { parts, comment, is_compound, .. } = statement;
        if is_compound {
            return self.compound(&parts);
        }
        // A line that starts with `cd web` says where it runs. An absolute one may have been cut at the wrong place.
        let says_where =
            matches!(&parts[0].words[..], [cd, target] if cd == "cd" && !path::is_absolute(&path::normalise(target)));
        let mut line = Line::default();
        for (at, mut part) in without_dressing(parts).into_iter().enumerate() {
            match part.words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["cd" | "pushd" | "Set-Location", .., target] => {
                    // `cd <repo root>` was read as redirections.
                    self.place
                        .change(&if part.redirects { part.words[1..].concat() } else { target.to_owned() }, at == 0);
                    self.last_cd = part.text.chars().take(MAX_SHOWN_CHARS).collect();
                }
                ["cd" | "popd"] => self.place.return_to_top(),
                ["export", ..] if part.expands && part.text.replace(path::TOP, "").contains(['$', '`']) => {}
                ["export", ..] if self.place.is_left_by(&part) || self.exports.len() >= MAX_EXPORTS => {}
                ["export", ..] => self.exports.push(format!("{} && ", part.text)),
                ["set", ..] => {}
                _ if is_activation(&part) => {}
                _ => {
                    without_environment_path(&mut part);
                    if line.text.is_empty() {
                        if says_where { self.place.note(&part) } else { self.place.settle(&part) }
                    }
                    self.part(&part, &mut line);
                }
            }
        }
        self.record(line, &comment, occurrence);
    }

    fn part(&mut self, part: &Part, line: &mut Line) {
        self.note_git(part);
        let effect = self.effect(part);
        if let Effect::Withheld(reason) = effect {
            line.is_cut = true;
            line.follows_withheld = true;
            return self.withhold(&part.text, reason);
        }
        line.follows_withheld &= matches!(part.joint, Joint::Pipe | Joint::Or);
        // What writes a file from a here-document is that file's content.
        if line.follows_withheld
            || part.here_document.is_some()
            || part.words.iter().all(|word| programs::is_assignment(word))
        {
            line.is_cut = true;
            return;
        }
        let directory = self.place.directory().unwrap_or("");
        if line.text.is_empty() {
            line.text = format!("{}{}", change_to(directory), self.exports.concat());
        } else {
            line.text.push_str(if part.joint == Joint::Then { Joint::And } else { part.joint }.text());
            if line.directory != directory {
                let up = "../".repeat(line.directory.split('/').filter(|part| !part.is_empty()).count());
                line.text.push_str(&change_to(format!("{up}{directory}").trim_end_matches('/')));
            }
        }
        directory.clone_into(&mut line.directory);
        line.text.push_str(&part.text);
        line.is_unfit |= matches!(part.joint, Joint::Or | Joint::Pipe) || part.redirects || has_placeholder(part);
        line.effects.push(effect);
        line.paths.extend(part.words.iter().filter_map(|word| self.place.resolve(word)));
    }

    fn effect(&mut self, part: &Part) -> Effect {
        let mut substituted = part.text.split("$(").skip(1).filter_map(|rest| rest.split(')').next());
        match substituted.find_map(programs::danger_in).map_or_else(|| programs::effect(&part.words), Effect::Withheld)
        {
            Effect::Withheld(Reason::Deletion) if self.removes_own_files(part) => Effect::Harmless,
            Effect::Withheld(reason) => Effect::Withheld(reason),
            _ if part.in_background => Effect::Withheld(Reason::Server),
            _ if self.place.is_left_by(part) => Effect::Withheld(Reason::Outside),
            // Text from elsewhere that is piped into a shell could do anything.
            _ if part.joint == Joint::Pipe && among(&part.words[0], "sh bash zsh") => Effect::Withheld(Reason::Outside),
            effect => effect,
        }
    }

    /// Whether it is an `rm` of nothing but paths that the task declares: that is the task's own work.
    fn removes_own_files(&mut self, part: &Part) -> bool {
        let targets = part.words[1..].iter().filter(|word| !word.starts_with('-'));
        let targets: Option<Vec<String>> = targets.map(|word| self.place.resolve(word)).collect();
        let Some(targets) = targets.filter(|targets| part.words[0] == "rm" && !targets.is_empty()) else {
            return false;
        };
        let is_own = targets.iter().all(|target| self.declared.contains(target.trim_end_matches('/')));
        self.removed.extend(targets.into_iter().filter(|target| path::is_file(target)));
        is_own && !self.place.is_left_by(part)
    }

    fn note_git(&mut self, part: &Part) {
        let resolved = |paths: &[&str]| -> Vec<String> {
            let found = paths.iter().filter_map(|written| self.place.resolve(written));
            found.flat_map(|found| path::expand_braces(&found)).map(|found| path::with_wildcards(&found)).collect()
        };
        match git::step(part) {
            Some(GitStep::Add(paths)) => {
                self.adds_by_name = Some(self.adds_by_name != Some(false) && !paths.is_empty());
                self.steps.staged.extend(resolved(&paths));
            }
            Some(GitStep::Remove(paths, gone)) => {
                self.removed.extend(resolved(&paths[..gone]));
                self.steps.staged.extend(resolved(&paths));
            }
            Some(GitStep::Commit(Some(message))) => self.steps.message = Some(message),
            Some(GitStep::Commit(None)) | None => {}
        }
    }

    /// A loop or a conditional is never a check, and is too much to allow as a whole. Only its dangers are noted.
    fn compound(&mut self, parts: &[Part]) {
        for part in parts {
            if let Effect::Withheld(reason) = programs::effect(&part.words) {
                let keywords = ["if ", "then ", "do ", "else "];
                self.withhold(keywords.iter().fold(&part.text, |text, word| text.trim_start_matches(word)), reason);
            }
        }
    }

    fn withhold(&mut self, command: &str, reason: Reason) {
        let way_there = match self.place.directory() {
            _ if reason == Reason::Commit => String::new(),
            Some(directory) => change_to(directory),
            None => format!("{} && ", self.last_cd),
        };
        self.starts_server |= reason == Reason::Server;
        let command = format!("{way_there}{}", command.lines().next().unwrap_or(""));
        self.steps.withheld.push(Withheld { command, reason, is_check: false });
    }

    fn record(&mut self, line: Line, comment: &str, occurrence: &Occurrence) {
        if line.text.is_empty() {
            return;
        }
        let judges = |effect: &Effect| match effect {
            Effect::Test | Effect::Check => true,
            Effect::Assertion => {
                let names_own_file = line.paths.iter().any(|found| self.declared.contains(found.as_str()));
                let is_wanted = match occurrence.expectation {
                    Some(Expectation::Fail) => false,
                    Some(Expectation::Pass) => true,
                    _ => occurrence.standing == Standing::Verifying,
                };
                names_own_file && is_wanted
            }
            _ => false,
        };
        if line.is_cut || line.is_unfit || !line.effects.iter().all(judges) {
            return self.steps.commands.push(line.text);
        }
        let needs_server =
            self.starts_server && Wording::of(&line.text).has("e2e playwright cypress integration smoke");
        let is_provisional = occurrence.standing == Standing::Provisional || expectation::is_provisional(comment);
        let expectation = match expectation::of_remark(comment).or(occurrence.expectation) {
            _ if needs_server || is_provisional => Some(Expectation::Doubt),
            said => said,
        };
        let is_test = line.effects.contains(&Effect::Test);
        self.runs.push(Run { command: line.text, is_test, expectation, place: occurrence.place, paths: line.paths });
    }
}

/// The parts of one statement that may run, as they are put together again.
#[derive(Default)]
struct Line {
    text: String,
    /// Where `text` has got to.
    directory: String,
    effects: Vec<Effect>,
    paths: Vec<String>,
    /// A part was left out, so the rest may not work alone.
    is_cut: bool,
    follows_withheld: bool,
    /// Its exit status is not that of its checks, or it is not ready to run.
    is_unfit: bool,
}

fn change_to(directory: &str) -> String {
    match shlex::try_quote(directory) {
        _ if directory.is_empty() => String::new(),
        Ok(quoted) if !directory.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) => {
            format!("cd {quoted} && ")
        }
        _ => format!("cd {directory} && "),
    }
}

/// Without the `| tail` and `&& echo ok` that only change what is printed.
fn without_dressing(mut parts: Vec<Part>) -> Vec<Part> {
    let mut kept: Vec<Part> = Vec::new();
    while let Some(part) = parts.pop() {
        let feeds_another = kept.last().is_some_and(|next| next.joint == Joint::Pipe);
        let is_filter = part.joint == Joint::Pipe && among(&part.words[0], OUTPUT_FILTERS);
        let is_cheer = part.words[0] == "echo" && part.joint != Joint::Or && !part.redirects && kept.is_empty();
        if feeds_another || !(is_filter || is_cheer) {
            kept.push(part);
        }
    }
    kept.reverse();
    kept
}

/// Whether it enters an environment that only its author has. A worktree gets one of its own.
fn is_activation(part: &Part) -> bool {
    match part.words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["source" | ".", script] | [script] if script.to_lowercase().contains("/activate") => true,
        ["source" | ".", script] => script.ends_with(".cargo/env") || script.ends_with("nvm.sh"),
        ["conda" | "mamba" | "pyenv", "activate", ..] | ["nvm" | "fnm", "use", ..] | ["poetry", "shell"] => true,
        _ => part.text.starts_with("eval") && part.text.contains("opam env"),
    }
}

/// `.venv/bin/pytest` as `pytest`, for the same reason.
fn without_environment_path(part: &mut Part) {
    let Some(program) = part.words.iter_mut().find(|word| !programs::is_assignment(word)) else { return };
    let folder = path::parent(program);
    if among(path::name(folder), "bin Scripts") && among(path::name(path::parent(folder)), ".venv venv env .env") {
        let name = path::name(program).trim_end_matches(".exe").to_owned();
        part.text = part.text.replacen(program.as_str(), &name, 1);
        *program = name;
    }
}

/// Whether something in it is still to be filled in, or is known only to its author's shell.
fn has_placeholder(part: &Part) -> bool {
    let is_blank = |word: &String| {
        let is_bracketed = word.len() > 2
            && (word.starts_with('[') && word.ends_with(']') || word.contains('{') && !word.contains(','));
        // Go writes all the packages under a directory so.
        let word = word.trim_end_matches("/...");
        is_bracketed
            || word.ends_with("...")
            || ["…", ".../", "path/to/", "YOUR_", "your-"].iter().any(|sign| word.contains(sign))
            || path::with_wildcards(word) != word
    };
    needs_authors_shell(part) || part.words.iter().any(is_blank)
}

/// Whether it expands anything but the worktree's own directories.
fn needs_authors_shell(part: &Part) -> bool {
    let own: usize = ["$PWD", "$(pwd)", "${PWD}", path::TOP].iter().map(|name| part.text.matches(name).count()).sum();
    part.expands && own != part.text.matches(['$', '`']).count()
}
