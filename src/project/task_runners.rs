//! The targets of Make, just and Task. A target that only calls an ecosystem's own tool is passed
//! over, since that ecosystem's project also installs what the tool needs.

use std::cell::LazyCell;

use super::Project;
use super::ecosystems::{self, ECOSYSTEMS};
use super::project_dir::{ProjectDir, outermost};
use super::recipes::Recipes;
use crate::plan::wording::{ProseWords, has_substring};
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
                let lines = recipes.commands(target);
                let (theirs, own): (Vec<_>, Vec<_>) =
                    lines.iter().partition(|it| is_native(it, dir, &native));
                recipes.has(target)
                    && (theirs.is_empty()
                        || own
                            .iter()
                            .any(|it| has_substring(it, &["test", "spec", "e2e"])))
            };
            let test = TEST_TARGETS.iter().find(|it| recipes.has(it));
            let tests = test.filter(is_own).map(command);
            let lints = dir.commands(LINT_TARGETS.iter().filter(is_own).map(command));
            let targets = test.into_iter().chain(&LINT_TARGETS).chain(&OTHER_TARGETS);
            let commands: Vec<_> = targets.filter(|it| recipes.has(it)).map(command).collect();
            (tests.is_some() || !lints.is_empty()).then(|| Project {
                lints,
                ..dir.project(file, tests.as_deref(), &commands)
            })
        })
    })
}

/// Whether one of the `native` projects does what this line of a `recipe` does.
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
