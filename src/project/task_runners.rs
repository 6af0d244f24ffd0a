//! The targets of Make, just and Task. A target that only calls an ecosystem's own tool is passed
//! over, since that ecosystem's project also installs what the tool needs.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::Project;
use super::ecosystems::{self, ECOSYSTEMS};
use super::project_dir::{ProjectDir, outermost};
use crate::plan::wording::{ProseWords, up_to};
use crate::plan::{Tree, scope};

/// Each program, with the names of its file.
const RUNNERS: [(&str, &[&str]); 3] = [
    ("make", &["GNUmakefile", "makefile", "Makefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    (
        "task",
        &[
            "Taskfile.yml",
            "Taskfile.yaml",
            "taskfile.yml",
            "taskfile.yaml",
        ],
    ),
];
const TEST_TARGETS: [&str; 6] = [
    "test",
    "tests",
    "test-unit",
    "test:unit",
    "unit-test",
    "check",
];
const LINT_TARGETS: [&str; 6] = [
    "lint",
    "typecheck",
    "fmt-check",
    "format-check",
    "check-format",
    "check-fmt",
];
const OTHER_TARGETS: [&str; 4] = ["build", "fmt", "format", "generate"];

pub fn detect(tree: &dyn Tree, dirs: &[ProjectDir]) -> Vec<Project> {
    let top = ProjectDir::new(tree, "");
    let native = LazyCell::new(|| {
        let mut all = top.descendants(2);
        all.extend(
            dirs.iter()
                .filter(|it| it.dir.matches('/').count() > 1)
                .cloned(),
        );
        ecosystems::detect(&all, &[])
    });
    outermost(dirs, |dir| {
        RUNNERS.iter().find_map(|(program, names)| {
            let file = dir.first_of(names)?;
            let recipes = Recipes::read(&dir.text(file)?);
            let command = |target: &&str| format!("{program} {target}");
            let is_own = |target: &&&str| {
                recipes
                    .of(target)
                    .is_some_and(|it| !is_native(&it, dir, &native))
            };
            let test = TEST_TARGETS.iter().find(|it| recipes.of(it).is_some());
            let tests = test.filter(is_own).map(command);
            let lints = dir.commands(LINT_TARGETS.iter().filter(is_own).map(command));
            let targets = test.into_iter().chain(&LINT_TARGETS).chain(&OTHER_TARGETS);
            let commands: Vec<_> = targets
                .filter(|it| recipes.of(it).is_some())
                .map(command)
                .collect();
            (tests.is_some() || !lints.is_empty()).then(|| Project {
                lints,
                ..dir.project(file, tests.as_deref(), &commands)
            })
        })
    })
}

/// Whether one of the `native` projects does what `recipe` does.
fn is_native(recipe: &str, dir: &ProjectDir, native: &[Project]) -> bool {
    let words = ProseWords::of(recipe);
    let has_tests = LazyCell::new(|| dir.any_file(scope::holds_tests));
    native.iter().any(|project| {
        let ecosystem = ECOSYSTEMS
            .iter()
            .find(|it| Some(it.sources) == project.sources);
        let calls_its_tool = ecosystem.is_some_and(|it| words.contains_any(it.tools));
        let enters_it = scope::ancestors(&project.dir)
            .filter_map(|it| dir.relative(it))
            .any(|it| {
                !it.is_empty()
                    && ["-C", "cd"]
                        .iter()
                        .any(|lead| recipe.contains(&format!("{lead} {it}")))
            });
        match project.tests {
            Some(_) => calls_its_tool || enters_it || words.contains_any("docker podman"),
            None => calls_its_tool && !*has_tests,
        }
    })
}

/// The text of each target and variable: the rest of its line, and the indented lines under it.
struct Recipes(BTreeMap<String, String>);

impl Recipes {
    fn read(text: &str) -> Self {
        static HEADER: LazyLock<Regex> = LazyLock::new(|| {
            let yaml = r#"^(?: {2}| {4})["']?([\w:-]+)["']?:(?:\s|$)"#;
            let plain = r#"^(?:export )?@?([\w./ -]*[\w-])(?: +[*+$]?\w+(?:=(?:"[^"]*"|'[^']*'))?)*? *[?+]?[:=]"#;
            Regex::new(&format!("{plain}|{yaml}")).expect("the pattern is valid")
        });
        let indent = |line: &str| line.len() - line.trim_start().len();
        let is_yaml = text.lines().any(|line| line.trim_end() == "tasks:");
        let lines = text.lines().map(|line| up_to(line, &["#"]));
        let lines: Vec<_> = lines.filter(|line| !line.trim().is_empty()).collect();
        let mut recipes = BTreeMap::<_, String>::new();
        for (at, line) in lines.iter().enumerate() {
            let Some(header) = HEADER
                .captures(line)
                .filter(|_| is_yaml == (indent(line) > 0))
            else {
                continue;
            };
            let body = lines[at + 1..]
                .iter()
                .take_while(|it| indent(it) > indent(line));
            let body = body.fold(line[header[0].len()..].to_owned(), |text, it| {
                text + "\n" + it
            });
            let names = header.get(1).or(header.get(2)).map_or("", |it| it.as_str());
            for name in names.split_whitespace() {
                *recipes.entry(name.to_owned()).or_default() += &body;
            }
        }
        Self(recipes)
    }

    /// The text of `target`, and of all the targets and variables that it leads to.
    fn of(&self, target: &str) -> Option<String> {
        let mut reached = vec![self.0.get_key_value(target)?];
        let mut next = 0;
        while let Some((_, text)) = reached.get(next).copied() {
            let words = text.split(|c: char| !c.is_alphanumeric() && !"_-:./".contains(c));
            for found in words.filter_map(|word| self.0.get_key_value(word)) {
                if !reached.contains(&found) {
                    reached.push(found);
                }
            }
            next += 1;
        }
        Some(
            reached
                .iter()
                .map(|(_, text)| format!("{text}\n"))
                .collect(),
        )
    }
}
