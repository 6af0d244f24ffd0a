//! Reads which tools a project runs by itself, from its CI files and task runners, and from the
//! hook configuration that those run.

use super::project_dir::ProjectDir;
use crate::plan::commands::shell;
use crate::plan::wording::{ProseWords, has_substring, has_suffix, is_listed_in, up_to};

const CI_DIRS: [&str; 5] = [
    ".github/workflows",
    ".circleci",
    ".buildkite",
    ".forgejo/workflows",
    ".woodpecker",
];
const FILES: [&str; 10] = [
    ".gitlab-ci.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "Jenkinsfile",
    "Makefile",
    "justfile",
    "Justfile",
    "Taskfile.yml",
    "tox.ini",
];
/// Each hook manager's file, and the words by which a project has it check all files. Without those
/// the file binds only people who have installed the hooks, and then the hooks themselves are run.
const HOOK_MANAGERS: [(&str, &[&str]); 2] = [
    ("lefthook.yml", &["lefthook run"]),
    (
        ".pre-commit-config.yaml",
        &[
            "pre-commit run",
            "pre-commit/action",
            "prek run",
            "prek-action",
        ],
    ),
];
/// The marks of a line that only installs or describes a tool, or that lets it fail.
const NO_CHECKS: [&str; 9] = [
    "name:",
    "desc:",
    "uses:",
    "repo:",
    "echo ",
    "install ",
    "deps",
    "--exit-zero",
    "|| true",
];
/// The options whose value is a tool's name, as in `isort --profile black`.
const OPTIONS_FOR_A_TOOL: &str = "--profile --with --from --group --only-group --extra -e";

pub struct Automation<'a> {
    location: &'a ProjectDir<'a>,
    /// The lines of each file that may run a tool, CI's files first.
    files: Vec<Vec<String>>,
}

impl<'a> Automation<'a> {
    pub fn of(location: &'a ProjectDir<'a>) -> Self {
        let mut dirs: Vec<_> = location.ancestors().collect();
        dirs.reverse();
        let ci = CI_DIRS.iter().map(|name| dirs[0].child(name));
        let ci = ci.flat_map(|dir| {
            // People turn a workflow off by giving its file another ending.
            let mut names = dir.files();
            names.retain(|name| has_suffix(name, &[".yml", ".yaml", ".sh"]));
            names.into_iter().filter_map(move |name| dir.text(&name))
        });
        let others = dirs
            .iter()
            .flat_map(|dir| FILES.iter().filter_map(|name| dir.text(name)));
        let mut texts: Vec<_> = ci.chain(others).collect();
        for (name, calls) in HOOK_MANAGERS {
            if texts.iter().any(|text| has_substring(text, calls)) {
                texts.extend(dirs.iter().filter_map(|dir| dir.text(name)));
            }
        }
        let lines_of = |text: &String| {
            let code = text.lines().map(|line| up_to(line, &["#"]));
            let code = code.filter(|line| !has_substring(line, &NO_CHECKS));
            code.map(str::to_owned).collect()
        };
        let files = texts.iter().map(lines_of).collect();
        Self { location, files }
    }

    /// Whether some line runs `tool`, which may be a program with its subcommand.
    pub fn runs(&self, tool: &str) -> bool {
        !self.arguments(tool).is_empty()
    }

    /// `tool` with the first arguments that the project gives it. `None` if it is never run.
    pub fn command(&self, tool: &str) -> Option<String> {
        let arguments = *self.arguments(tool).first()?;
        Some(format!("{tool} {arguments}").trim_end().to_owned())
    }

    /// The arguments of each run of `tool`, from the first file whose runs can be repeated here. If
    /// no run can be, there is one with no arguments.
    pub fn arguments(&self, tool: &str) -> Vec<&str> {
        let mut found = Vec::new();
        for lines in &self.files {
            let uses = lines.iter().filter_map(|line| arguments_in(line, tool));
            let (own, others): (Vec<_>, Vec<_>) = uses.partition(|it| self.can_repeat(it));
            if !own.is_empty() {
                return own;
            } else if !others.is_empty() {
                found = vec![""];
            }
        }
        found
    }

    /// Whether `arguments` are plain words that name only paths of this project, and leave the tool
    /// to print its complaints and end.
    fn can_repeat(&self, arguments: &str) -> bool {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || " -_./=:,".contains(c);
        let words: Vec<_> = arguments.split_whitespace().collect();
        let is_sound = |(at, word): (usize, &&str)| {
            let may_be_value =
                at > 0 && shell::arguments::may_take_value(words[at - 1]) && !word.contains('/');
            let path = word.trim_start_matches("./").trim_end_matches(['.', '/']);
            word.starts_with('-') || may_be_value || path.is_empty() || self.location.has(path)
        };
        !words.is_empty()
            && arguments.chars().all(is_plain)
            && !ProseWords::of(arguments).contains_any("fix write add-noqa watch output-file")
            && words.iter().enumerate().all(is_sound)
    }
}

/// What follows `tool` in the command on `line` that runs it.
fn arguments_in<'a>(line: &'a str, tool: &str) -> Option<&'a str> {
    let is_quote = |c: char| "\"'".contains(c);
    line.match_indices(tool).find_map(|(at, _)| {
        let (before, rest) = (&line[..at], &line[at + tool.len()..]);
        let option = before.split_whitespace().next_back().unwrap_or_default();
        let starts_command = before
            .chars()
            .next_back()
            .is_none_or(|c| c.is_whitespace() || is_quote(c) || "@/".contains(c))
            && !is_listed_in(option, OPTIONS_FOR_A_TOOL);
        let arguments = match rest.chars().next() {
            Some(c) if c.is_whitespace() => up_to(rest, &["&", ";", "|"]).trim(),
            Some(c) if !is_quote(c) => return None,
            _ => "",
        };
        let only_describes = has_substring(arguments, &["--version", "--help"]);
        (starts_command && !only_describes).then_some(arguments)
    })
}
