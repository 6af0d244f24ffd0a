//! Cargo packages and workspaces. They need no setup: Cargo fetches what it lacks.

use super::Project;
use super::project_dir::{ProjectDir, Toml};
use crate::plan::scope;

const MANIFEST: &str = "Cargo.toml";
const COMMANDS: [&str; 6] = ["cargo build", "cargo check", "cargo test", "cargo clippy", "cargo fmt", "cargo add"];

pub(super) fn detect(sites: &[ProjectDir]) -> Vec<Project> {
    let manifests: Vec<_> = sites.iter().filter_map(|site| Some((site, site.toml(MANIFEST)?))).collect();
    // Cargo takes every package under a workspace for a member, or for a mistake, unless it is excluded.
    let is_member = |site: &ProjectDir| {
        manifests.iter().filter(|(_, manifest)| manifest.has("workspace")).any(|(root, manifest)| {
            let excluded = manifest.strings("workspace.exclude");
            let is_excluded = |dir: &str| excluded.iter().any(|path| path.trim_end_matches(['/', '*']) == dir);
            root.relative(&site.dir).is_some_and(|dir| !scope::lineage(dir).any(is_excluded))
        })
    };
    let roots = manifests.iter().filter(|(site, manifest)| manifest.has("workspace") || !is_member(site));
    roots.map(|(site, manifest)| project(site, manifest)).collect()
}

fn project(site: &ProjectDir, manifest: &Toml) -> Project {
    let members = manifest.strings("workspace.members");
    let is_sources = |path: &str| path.ends_with(".rs");
    let mut named = members.iter().filter(|member| !member.contains('*') && *member != ".");
    let can_build =
        named.all(|member| site.child(member.trim_end_matches('/')).any_file(is_sources)) && site.any_file(is_sources);
    // Without the flag, a workspace whose root is a package tests that package alone.
    let check = if manifest.has("package") && !members.is_empty() { "cargo test --workspace" } else { "cargo test" };
    Project { keep: site.paths(&["target"]), ..site.project(MANIFEST, can_build.then_some(check), &COMMANDS) }
}
