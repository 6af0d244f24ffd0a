//! Go modules. They need no setup, and their caches lie outside the repository.

use crate::plan::scope;
use crate::project::Project;
use crate::project::automation::Automation;
use crate::project::ecosystem::Ecosystem;
use crate::project::ecosystem::Links;
use crate::project::project_dir::ProjectDir;

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    // Each module of a workspace is a project of its own, since `./...` stops at the next `go.mod`.
    detect: |dirs, _| dirs.iter().filter_map(project).collect(),
    sources: "go",
    tools: "go gotestsum golangci-lint gofmt",
    manifests: &[MANIFEST, WORKSPACE],
    links,
    ..Ecosystem::PLAIN
};

const MANIFEST: &str = "go.mod";
const WORKSPACE: &str = "go.work";
const COMMANDS: [&str; 6] = [
    "go build",
    "go test",
    "go vet",
    "go fmt",
    "go get",
    "go mod tidy",
];
/// `gofmt` exits with 0 whatever it finds.
const FORMAT_CHECK: &str = "! gofmt -l . | grep -v ^vendor/";

/// A workspace's modules may import each other with no word of that in their manifests.
fn links(dir: &ProjectDir) -> Links {
    let workspace = dir.ancestors().find(|it| it.has(WORKSPACE));
    let names = Vec::from_iter(workspace.map(|it| it.path(WORKSPACE)));
    Links {
        provides: names.clone(),
        needs: names,
    }
}

fn project(dir: &ProjectDir) -> Option<Project> {
    if !dir.has(MANIFEST) {
        return None;
    }
    let has_package = dir.any_file(|path| path.ends_with(".go") && is_built(dir, path));
    let automation = Automation::of(dir);
    let has_linters = dir
        .files()
        .iter()
        .any(|name| name.starts_with(".golangci."));
    let lints = [
        automation.runs("go vet").then_some("go vet ./..."),
        (automation.runs("gofmt") || automation.runs("go fmt")).then_some(FORMAT_CHECK),
        (has_linters || automation.runs("golangci-lint")).then_some("golangci-lint run"),
    ];
    Some(Project {
        lints: dir.commands(lints.into_iter().flatten().filter(|_| has_package)),
        ..dir.project(MANIFEST, has_package.then_some("go test ./..."), &COMMANDS)
    })
}

/// Whether `./...` finds the file. With no such file, `go test` fails.
fn is_built(module: &ProjectDir, path: &str) -> bool {
    let mut between = scope::ancestors(path).skip(1).filter(|dir| !dir.is_empty());
    let is_left_out = |text: String| {
        ["tools", "ignore"]
            .iter()
            .any(|tag| text.contains(&format!("//go:build {tag}")))
    };
    !between.any(|dir| module.child(dir).has(MANIFEST))
        && !module.text(path).is_some_and(is_left_out)
}
