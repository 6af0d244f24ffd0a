//! Gradle builds. The outermost one builds its subprojects, and fetches what it lacks.

use crate::project::Project;
use crate::project::automation::Automation;
use crate::project::ecosystem::CacheKind::*;
use crate::project::ecosystem::Ecosystem;
use crate::project::project_dir::{ProjectDir, outermost};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect: |dirs, _| outermost(dirs, project),
    sources: "java kt kts scala groovy",
    tools: "gradle gradlew",
    caches: &[
        (Byproduct, &[".gradle"]),
        (Volatile, &[".gradle", ".kotlin"]),
        (KeptIfIgnored, &[".gradle"]),
    ],
    ..Ecosystem::PLAIN
};

const MANIFESTS: [&str; 4] = [
    "settings.gradle.kts",
    "settings.gradle",
    "build.gradle.kts",
    "build.gradle",
];
const LINTS: [&str; 4] = ["spotlessCheck", "ktlintCheck", "detekt", "checkstyleMain"];

fn project(dir: &ProjectDir) -> Option<Project> {
    let manifest = dir.first_of(&MANIFESTS)?;
    // The wrapper is often committed without its executable bit.
    let gradle = if dir.has("gradlew") {
        "bash gradlew"
    } else {
        "gradle"
    };
    let run = |task: &str| format!("{gradle} {task}");
    let has_sources = |set: &str| dir.any_file(|path| path.contains(&format!("src/{set}/")));
    // Kotlin Multiplatform has no task called `test`.
    let task = if has_sources("commonTest") {
        Some("allTests")
    } else {
        has_sources("test").then_some("test")
    };
    let automation = Automation::of(dir);
    let commands = ["build", "test", "check", "spotlessApply"].map(run);
    Some(Project {
        lints: dir.commands(LINTS.into_iter().filter(|it| automation.runs(it)).map(run)),
        ..dir.project(manifest, task.map(run).as_deref(), &commands)
    })
}
