//! Swift packages. SwiftPM fetches what it lacks.

use crate::project::Project;
use crate::project::ecosystem::CacheKind::*;
use crate::project::ecosystem::Ecosystem;
use crate::project::project_dir::ProjectDir;

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect: |dirs, _| dirs.iter().filter_map(project).collect(),
    sources: "swift",
    tools: "swift",
    manifests: &[MANIFEST],
    caches: &[(Rebuilt, &[".build"])],
    ..Ecosystem::PLAIN
};

const MANIFEST: &str = "Package.swift";

fn project(dir: &ProjectDir) -> Option<Project> {
    let has_tests =
        dir.text(MANIFEST)?.contains("testTarget") && dir.any_file(|path| path.contains("Tests/"));
    Some(Project {
        build: dir.has("Sources").then(|| dir.command("swift build")),
        lints: dir.commands(dir.has(".swiftlint.yml").then_some("swiftlint")),
        keep: dir.paths(&[".build"]),
        ..dir.project(
            MANIFEST,
            has_tests.then_some("swift test"),
            &["swift build", "swift test"],
        )
    })
}
