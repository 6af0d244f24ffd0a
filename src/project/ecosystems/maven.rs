//! Maven projects. The outermost one builds its modules, and fetches what it lacks.

use crate::project::Project;
use crate::project::ecosystem::CacheKind::*;
use crate::project::ecosystem::Ecosystem;
use crate::project::project_dir::{ProjectDir, outermost};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect: |dirs, _| outermost(dirs, project),
    sources: "java kt scala groovy",
    tools: "mvn mvnw",
    caches: &[(Rebuilt, &["target"])],
    ..Ecosystem::PLAIN
};

const MANIFEST: &str = "pom.xml";

fn project(dir: &ProjectDir) -> Option<Project> {
    let pom = dir.text(MANIFEST)?;
    // The wrapper is often committed without its executable bit.
    let maven = if dir.has("mvnw") {
        "bash mvnw -B"
    } else {
        "mvn -B"
    };
    let run = |goal| format!("{maven} {goal}");
    let has_tests = dir.any_file(|path| path.contains("src/test/"));
    let lints = [
        ("spotless-maven-plugin", "spotless:check"),
        (
            "spring-javaformat-maven-plugin",
            "spring-javaformat:validate",
        ),
    ];
    let lints = lints.into_iter().filter(|(plugin, _)| pom.contains(plugin));
    let commands = ["compile", "test", "package", "spotless:apply"].map(run);
    Some(Project {
        build: dir
            .any_file(|path| path.contains("src/main/"))
            .then(|| dir.command(&run("compile"))),
        lints: dir.commands(lints.map(|(_, goal)| run(goal))),
        ..dir.project(
            MANIFEST,
            has_tests.then(|| run("test")).as_deref(),
            &commands,
        )
    })
}
