//! .NET solutions and projects. `dotnet test` restores what it lacks.

use crate::plan::wording::{has_substring, has_suffix};
use crate::project::Project;
use crate::project::automation::Automation;
use crate::project::ecosystem::Ecosystem;
use crate::project::project_dir::{ProjectDir, outermost, quoted};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect,
    sources: "cs fs vb",
    tools: "dotnet",
    ..Ecosystem::PLAIN
};

const SOLUTIONS: [&str; 2] = [".sln", ".slnx"];
const PROJECTS: [&str; 3] = [".csproj", ".fsproj", ".vbproj"];
const TEST_PACKAGES: [&str; 5] = ["Test.Sdk", "xunit", "NUnit", "MSTest", "TUnit"];
const COMMANDS: [&str; 5] = [
    "dotnet build",
    "dotnet test",
    "dotnet restore",
    "dotnet format",
    "dotnet add",
];

fn detect(dirs: &[ProjectDir], _paths: &[String]) -> Vec<Project> {
    let solutions = outermost(dirs, solution);
    let has_project = |dir: &ProjectDir| dir.files().iter().any(|name| has_suffix(name, &PROJECTS));
    match dirs.first() {
        // Test projects lie beside the code, so without a solution they are looked for everywhere.
        Some(top) if solutions.is_empty() && dirs.iter().any(has_project) => {
            let project = |file: &String| {
                top.project(
                    file,
                    Some(&format!("dotnet test {}", quoted(file))),
                    &COMMANDS,
                )
            };
            test_projects(top).iter().map(project).collect()
        }
        _ => solutions,
    }
}

fn solution(dir: &ProjectDir) -> Option<Project> {
    let files = dir
        .files()
        .into_iter()
        .filter(|name| has_suffix(name, &SOLUTIONS));
    let file = files.min_by_key(String::len)?;
    let run = |verb| format!("dotnet {verb} {}", quoted(&file));
    let lists_tests =
        dir.text(&file)?.to_lowercase().contains("test") || !test_projects(dir).is_empty();
    let is_formatted = Automation::of(dir).runs("dotnet format");
    Some(Project {
        build: Some(dir.command(&run("build"))),
        lints: dir.commands(is_formatted.then(|| run("format") + " --verify-no-changes")),
        ..dir.project(
            &file,
            lists_tests.then(|| run("test")).as_deref(),
            &COMMANDS,
        )
    })
}

fn test_projects(dir: &ProjectDir) -> Vec<String> {
    dir.all_files(|path| {
        has_suffix(path, &PROJECTS)
            && (path.contains("Tests.")
                || dir
                    .text(path)
                    .is_some_and(|text| has_substring(&text, &TEST_PACKAGES)))
    })
}
