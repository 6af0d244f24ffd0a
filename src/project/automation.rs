//! Reads which tools a project runs by itself, from its CI files and task runners, and from the
//! hook configuration that those run.

use regex::Regex;

use super::project_dir::ProjectDir;
use crate::plan::commands::shell;
use crate::plan::wording::{ProseWords, has_substring, has_suffix, up_to};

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

pub struct Automation<'a> {
    location: &'a ProjectDir<'a>,
    /// The lines that may run a tool, CI's first.
    lines: Vec<String>,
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
        let mut lines = Vec::new();
        for text in texts {
            let code = text.lines().map(|line| up_to(line, &["#"]));
            lines.extend(
                code.filter(|line| !has_substring(line, &NO_CHECKS))
                    .map(str::to_owned),
            );
        }
        Self { location, lines }
    }

    /// Whether some line runs `tool`, which may be a program with its subcommand.
    pub fn runs(&self, tool: &str) -> bool {
        !self.uses(tool).is_empty()
    }

    /// `tool` with the arguments that the project gives it, or with the `usual` ones if the
    /// project's cannot be repeated here. `None` if the project does not run it.
    pub fn command(&self, tool: &str, usual: &str) -> Option<String> {
        let uses = self.uses(tool);
        let own = uses.iter().find(|arguments| self.can_repeat(arguments));
        let command = format!("{tool} {}", own.unwrap_or(&usual));
        (!uses.is_empty()).then(|| command.trim_end().to_owned())
    }

    /// What follows `tool` in each command that runs it.
    fn uses(&self, tool: &str) -> Vec<&str> {
        let lines: Vec<_> = self
            .lines
            .iter()
            .filter(|line| line.contains(tool))
            .collect();
        if lines.is_empty() {
            return Vec::new();
        }
        let pattern = format!(
            r#"(?:^|[\s@/"']){}(?:["']|$|\s+([^&;|]*))"#,
            regex::escape(tool)
        );
        let call = Regex::new(&pattern).expect("an escaped pattern is valid");
        let found = lines.into_iter().filter_map(|line| call.captures(line));
        found
            .map(|it| it.get(1).map_or("", |rest| rest.as_str().trim()))
            .collect()
    }

    /// Whether `arguments` are plain words that change no file, and name only paths of this project.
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
            && !ProseWords::of(arguments).contains_any("fix write")
            && words.iter().enumerate().all(is_sound)
    }
}
