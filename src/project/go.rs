//! Go modules. They need no setup, and their caches lie outside the repository.

use super::Project;
use super::project_dir::ProjectDir;

const COMMANDS: [&str; 6] = ["go build", "go test", "go vet", "go fmt", "go get", "go mod tidy"];

/// Each module of a workspace stands for itself, since `./...` stops at the next `go.mod`.
pub(super) fn detect(site: &ProjectDir) -> Option<Project> {
    site.has("go.mod").then(|| {
        let check = site.any_file(|path| path.ends_with(".go")).then_some("go test ./...");
        site.project("go.mod", check, &COMMANDS)
    })
}
