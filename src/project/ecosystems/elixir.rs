//! Mix projects. An umbrella project tests its applications.

use crate::project::Project;
use crate::project::automation::Automation;
use crate::project::ecosystem::Ecosystem;
use crate::project::project_dir::{ProjectDir, outermost};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect: |dirs, _| outermost(dirs, project),
    sources: "ex exs",
    tools: "mix",
    manifests: &[MANIFEST],
    ..Ecosystem::PLAIN
};

const MANIFEST: &str = "mix.exs";
const COMMANDS: [&str; 4] = ["mix compile", "mix test", "mix format", "mix deps.get"];

fn project(dir: &ProjectDir) -> Option<Project> {
    dir.first_of(&[MANIFEST])?;
    let mut inputs = dir.members(&["apps/*".to_owned()], MANIFEST);
    inputs.extend([MANIFEST, "mix.lock"].map(String::from));
    let automation = Automation::of(dir);
    let format = automation
        .runs("mix format")
        .then(|| "mix format --check-formatted".to_owned());
    let has_tests = dir.has_file_ending("", "_test.exs");
    Some(Project {
        install: vec![dir.setup("mix deps.get", &inputs)],
        lock: dir.has("mix.lock").then(|| dir.command("mix deps.get")),
        build: Some(dir.command("mix compile")),
        lints: dir.commands(format.into_iter().chain(automation.command("mix credo"))),
        keep: dir.paths(&["deps", "_build"]),
        ..dir.project(MANIFEST, has_tests.then_some("mix test"), &COMMANDS)
    })
}
