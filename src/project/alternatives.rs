//! Rewrites a plan's command as the project would run it: in the project's directory, in its
//! environment, and with its runner.

use super::detected::Project;
use super::project_dir::quoted;
use crate::distinct::distinct;
use crate::plan::commands::shell::arguments::{is_assignment, may_take_value, program};
use crate::plan::commands::shell::programs::toolchain_of;
use crate::plan::commands::shell::{self, Connector};
use crate::plan::path;

pub const MOST_ALTERNATIVES: usize = 4;

/// The other forms of `command`, the likeliest first. `projects` come outermost first. Each form
/// runs the same tool with the same arguments, so approving the command covers them.
pub fn alternatives(command: &str, projects: &[Project]) -> Vec<String> {
    let statements = shell::parse(command);
    let [statement] = &statements[..] else {
        return Vec::new();
    };
    let (dir, part) = match &statement.parts[..] {
        [only] => (String::new(), only),
        [_, last] if last.connector == Connector::And => match shell::directory_of(command) {
            Some(dir) => (dir.trim_end_matches('/').to_owned(), last),
            None => return Vec::new(),
        },
        _ => return Vec::new(),
    };
    // Words that the shell would expand cannot be quoted again without changing their meaning.
    if part.expands || part.redirects {
        return Vec::new();
    }
    let (variables, words) = part
        .words
        .split_at(part.words.iter().take_while(|it| is_assignment(it)).count());
    let toolchain = toolchain_of(words);
    let uses_toolchain = |project: &&Project| {
        let toolchains = project.commands.iter().filter_map(|it| {
            let parts = shell::parse(it).pop()?.parts;
            toolchain_of(&parts.last()?.words)
        });
        toolchains
            .into_iter()
            .any(|it| toolchain.is_none_or(|wanted| wanted == it))
    };
    let projects: Vec<_> = projects.iter().rev().filter(uses_toolchain).collect();
    // A command that names its directory is about the tests there, so it may only move to a project
    // that the name is short for.
    let is_meant = |target: &&str| dir.is_empty() || target.ends_with(&format!("/{dir}"));
    let dirs = distinct(
        [&*dir]
            .into_iter()
            .chain(projects.iter().map(|it| &*it.dir).filter(is_meant)),
    );
    let own_runner = with_own_runner(words, &projects);
    let mut forms = Vec::new();
    for target in dirs
        .into_iter()
        .filter(|target| own_runner != words || *target != dir)
    {
        let moved = own_runner
            .iter()
            .map(|word| word_of_shell(&moved(word, &dir, target)));
        let assigned = variables.iter().filter_map(|it| it.split_once('='));
        let assigned = assigned.map(|(name, value)| format!("{name}={}", quoted(value)));
        let cd = (!target.is_empty()).then(|| format!("cd {} &&", quoted(target)));
        forms.push(
            cd.into_iter()
                .chain(assigned)
                .chain(moved)
                .collect::<Vec<_>>()
                .join(" "),
        );
    }
    forms.truncate(MOST_ALTERNATIVES);
    forms
}

/// A slot has the project's programs on `PATH`, so they need no launcher that the author happened
/// to use.
fn with_own_runner(words: &[String], projects: &[&Project]) -> Vec<String> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let words = match words[..] {
        ["uv" | "poetry" | "pdm" | "pipenv", "run", first, ..] if !first.starts_with('-') => {
            &words[2..]
        }
        ["pnpm" | "yarn", "exec", ..] => &words[2..],
        [
            "pnpm" | "yarn",
            "vitest" | "jest" | "mocha" | "tsc" | "eslint",
            ..,
        ]
        | ["bunx", ..] => &words[1..],
        _ => &words[..],
    };
    let Some((first, arguments)) = words.split_first() else {
        return Vec::new();
    };
    let joined = |start: &[&str], rest: &[&str]| {
        let words = start.iter().map(|it| it.to_string());
        words.chain(rest.iter().map(|it| it.to_string())).collect()
    };
    match (program(first), arguments) {
        // Only `python -m` puts the current directory among the places that modules are imported
        // from.
        ("pytest", rest) | ("python", ["-m", "pytest", rest @ ..]) => {
            joined(&["python", "-m", "pytest"], rest)
        }
        ("cargo", ["test", rest @ ..]) => joined(&["cargo", "test"], &with_filters_last(rest)),
        (tool @ ("pnpm" | "yarn"), ["run", script, rest @ ..] | [script, rest @ ..])
            if !projects
                .iter()
                .flat_map(|it| &it.commands)
                .any(|it| it.contains(tool))
                && !script.starts_with('-') =>
        {
            let rest = rest.strip_prefix(&["--"]).unwrap_or(rest);
            joined(
                &["npm", "run", script, "--"][..3 + usize::from(!rest.is_empty())],
                rest,
            )
        }
        _ => joined(words, &[]),
    }
}

/// Cargo takes one filter, and the test binary any number.
fn with_filters_last<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    const FLAGS: [&str; 9] = [
        "--lib",
        "--bins",
        "--tests",
        "--workspace",
        "--all",
        "--all-features",
        "--release",
        "--quiet",
        "-q",
    ];
    let (own, passed_on) = arguments.split_at(
        arguments
            .iter()
            .position(|it| *it == "--")
            .unwrap_or(arguments.len()),
    );
    let is_value =
        |at: usize| at > 0 && may_take_value(own[at - 1]) && !FLAGS.contains(&own[at - 1]);
    let (filters, options): (Vec<_>, Vec<_>) = own
        .iter()
        .copied()
        .enumerate()
        .partition(|(at, word)| !word.starts_with('-') && !is_value(*at));
    if filters.len() < 2 {
        return arguments.to_vec();
    }
    let words = |list: Vec<(usize, &'a str)>| list.into_iter().map(|(_, word)| word);
    words(options)
        .chain(["--"])
        .chain(words(filters))
        .chain(passed_on.iter().skip(1).copied())
        .collect()
}

/// `word` as a command in the directory `to` has to spell it, if it is a path into that directory.
fn moved(word: &str, from: &str, to: &str) -> String {
    let whole = path::join(from, word);
    let below = [whole.as_str(), word]
        .into_iter()
        .find_map(|it| it.strip_prefix(to)?.strip_prefix('/'));
    below
        .filter(|it| !to.is_empty() && !it.is_empty() && from != to)
        .unwrap_or(word)
        .to_owned()
}

/// A glob stays as it is, for the shell to expand.
fn word_of_shell(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "*/._-=:".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        quoted(word).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_moved_to_its_project_and_given_its_runner() {
        let project = |dir: &str, command: &str| Project {
            dir: dir.into(),
            commands: vec![command.into()],
            ..Project::default()
        };
        let projects = [
            project("", "cargo test"),
            project("api", "pytest"),
            project("web", "cd web && npm test"),
        ];
        for (command, expected) in [
            ("npm test", &["cd web && npm test"][..]),
            (
                "cd web && yarn test a.js",
                &["cd web && npm run test -- a.js"],
            ),
            ("cd ui && npm test", &[]),
            (
                "A='b c' uv run pytest api/t.py -k 'a or b'",
                &[
                    "A='b c' python -m pytest api/t.py -k 'a or b'",
                    "cd api && A='b c' python -m pytest t.py -k 'a or b'",
                ],
            ),
            (
                "cargo test -p shop --lib adds subtracts -- --nocapture",
                &["cargo test -p shop --lib -- adds subtracts --nocapture"],
            ),
            ("cargo test -p shop adds", &[]),
            ("pytest $FILE", &[]),
            ("make && pytest", &[]),
        ] {
            assert_eq!(alternatives(command, &projects), expected, "{command}");
        }
    }
}
