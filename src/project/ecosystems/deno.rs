//! Deno projects. Deno fetches what it lacks.

use crate::plan::scope;
use crate::plan::wording::has_suffix;
use crate::project::Project;
use crate::project::automation::Automation;
use crate::project::ecosystem::Ecosystem;
use crate::project::project_dir::{ProjectDir, outermost};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect: |dirs, _| outermost(dirs, project),
    sources: "ts tsx js jsx mjs",
    tools: "deno",
    ..Ecosystem::PLAIN
};

const COMMANDS: [&str; 6] = [
    "deno test",
    "deno task test",
    "deno check",
    "deno fmt",
    "deno lint",
    "deno add",
];

fn project(dir: &ProjectDir) -> Option<Project> {
    let manifest = dir.first_of(&["deno.json", "deno.jsonc", "deps.ts"])?;
    // The file may have comments, so it is not parsed.
    let has_task = dir
        .text(manifest)?
        .split_once("\"tasks\"")
        .is_some_and(|(_, tasks)| tasks.contains("\"test\":"));
    // A package that Node tests may have this manifest only to be published with.
    if !has_task && dir.file_contains("package.json", "\"test\":") {
        return None;
    }
    let has_tests =
        dir.any_file(|path| has_suffix(path, &[".ts", ".tsx", ".js"]) && scope::holds_tests(path));
    let tests = if has_task {
        "deno task test"
    } else {
        "deno test --allow-all"
    };
    let automation = Automation::of(dir);
    let lints = [("deno lint", "deno lint"), ("deno fmt", "deno fmt --check")];
    let lints = lints.into_iter().filter(|(tool, _)| automation.runs(tool));
    Some(Project {
        lints: dir.commands(lints.map(|(_, command)| command)),
        ..dir.project(manifest, has_tests.then_some(tests), &COMMANDS)
    })
}
