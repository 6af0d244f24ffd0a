//! Dart and Flutter packages.

use crate::project::Project;
use crate::project::automation::Automation;
use crate::project::ecosystem::CacheKind::*;
use crate::project::ecosystem::Ecosystem;
use crate::project::project_dir::ProjectDir;

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect: |dirs, _| dirs.iter().filter_map(project).collect(),
    sources: "dart",
    tools: "dart flutter",
    manifests: &[MANIFEST],
    caches: &[(Rebuilt, &[".dart_tool", ".flutter-plugins-dependencies"])],
    ..Ecosystem::PLAIN
};

const MANIFEST: &str = "pubspec.yaml";
const LOCKFILE: &str = "pubspec.lock";

fn project(dir: &ProjectDir) -> Option<Project> {
    let pubspec = dir.text(MANIFEST)?;
    let tool = if pubspec.contains("sdk: flutter") {
        "flutter"
    } else {
        "dart"
    };
    let run = |verb: &str| format!("{tool} {verb}");
    let ignores_generated = pubspec.contains("build_runner")
        && dir
            .ancestors()
            .any(|it| it.file_contains(".gitignore", ".g.dart"));
    let generate =
        || dir.setup_for_each_tree("dart run build_runner build --delete-conflicting-outputs");
    let lints = [
        dir.has("analysis_options.yaml").then(|| run("analyze")),
        Automation::of(dir)
            .runs("dart format")
            .then(|| "dart format --output=none --set-exit-if-changed .".to_owned()),
    ];
    let tests = dir
        .has_file_ending("test", "_test.dart")
        .then(|| run("test"));
    let commands = [
        run("test"),
        run("analyze"),
        run("pub get"),
        run("pub add"),
        "dart format".to_owned(),
    ];
    Some(Project {
        install: vec![dir.setup(&run("pub get"), &[MANIFEST, LOCKFILE])],
        generate: Vec::from_iter(ignores_generated.then(generate)),
        lock: dir.has(LOCKFILE).then(|| dir.command(&run("pub get"))),
        lints: dir.commands(lints.into_iter().flatten()),
        keep: dir.paths(&[".dart_tool"]),
        ..dir.project(MANIFEST, tests.as_deref(), &commands)
    })
}
