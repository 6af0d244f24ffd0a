//! Cargo packages and workspaces. They need no setup: Cargo fetches what it lacks.

use crate::plan::scope;
use crate::project::Project;
use crate::project::automation::Automation;
use crate::project::ecosystem::CacheKind::*;
use crate::project::ecosystem::Ecosystem;
use crate::project::project_dir::ProjectDir;
use crate::project::toml_document::TomlDocument;

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect,
    sources: "rs",
    tools: "cargo",
    manifests: &[MANIFEST],
    caches: &[(Rebuilt, &["target"]), (KeptIfIgnored, &["target"])],
    ..Ecosystem::PLAIN
};

const MANIFEST: &str = "Cargo.toml";
const COMMANDS: [&str; 6] = [
    "cargo build",
    "cargo check",
    "cargo test",
    "cargo clippy",
    "cargo fmt",
    "cargo add",
];

fn detect(dirs: &[ProjectDir], _paths: &[String]) -> Vec<Project> {
    let manifests: Vec<_> = dirs
        .iter()
        .filter_map(|location| Some((location, location.toml(MANIFEST)?)))
        .collect();
    // To Cargo, a package under a workspace is either a member or an error, unless the workspace
    // excludes it.
    let is_member = |location: &ProjectDir| {
        manifests
            .iter()
            .filter(|(_, manifest)| manifest.has("workspace"))
            .any(|(root, manifest)| {
                let excluded = manifest.strings("workspace.exclude");
                let is_excluded = |dir: &str| {
                    excluded
                        .iter()
                        .any(|path| path.trim_end_matches(['/', '*']) == dir)
                };
                root.relative(&location.dir)
                    .is_some_and(|dir| !scope::ancestors(dir).any(is_excluded))
            })
    };
    let roots = manifests
        .iter()
        .filter(|(location, manifest)| manifest.has("workspace") || !is_member(location));
    roots
        .map(|(location, manifest)| project(location, manifest))
        .collect()
}

fn project(location: &ProjectDir, manifest: &TomlDocument) -> Project {
    let members = manifest.strings("workspace.members");
    let is_source = |path: &str| path.ends_with(".rs");
    let mut named = members
        .iter()
        .filter(|member| !member.contains('*') && *member != ".");
    let can_build = named.all(|member| {
        location
            .child(member.trim_end_matches('/'))
            .any_file(is_source)
    }) && location.any_file(is_source);
    // Without the flag, a workspace tests only its default members, or else its root's package.
    let is_narrowed = manifest.has("workspace.default-members")
        || manifest.has("package") && manifest.has("workspace");
    let check = if is_narrowed {
        "cargo test --workspace"
    } else {
        "cargo test"
    };
    let automation = Automation::of(location);
    let is_formatted = automation.runs("cargo fmt")
        || location
            .first_of(&["rustfmt.toml", ".rustfmt.toml"])
            .is_some();
    let lints = [
        is_formatted.then(|| "cargo fmt --all --check".to_owned()),
        automation.command("cargo clippy"),
    ];
    Project {
        lints: location.commands(lints.into_iter().flatten().filter(|_| can_build)),
        keep: location.paths(&["target"]),
        ..location.project(MANIFEST, can_build.then_some(check), &COMMANDS)
    }
}
