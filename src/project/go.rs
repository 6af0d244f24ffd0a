//! Go modules. They need no setup, and their caches lie outside the repository.

use super::detected::Project;
use super::ecosystem::Ecosystem;
use super::project_dir::ProjectDir;

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect,
    extra_inputs: &[],
    typical_manifest: None,
    caches: &[],
};

const COMMANDS: [&str; 6] = [
    "go build",
    "go test",
    "go vet",
    "go fmt",
    "go get",
    "go mod tidy",
];

/// Each module of a workspace is a project of its own, since `./...` stops at the next `go.mod`.
fn detect(dirs: &[ProjectDir], _paths: &[String]) -> Vec<Project> {
    dirs.iter()
        .filter(|dir| dir.has("go.mod"))
        .map(project)
        .collect()
}

fn project(dir: &ProjectDir) -> Project {
    let check = dir
        .any_file(|path| path.ends_with(".go"))
        .then_some("go test ./...");
    dir.project("go.mod", check, &COMMANDS)
}
