//! Works out from a repository's manifests how to install and test it, when it has no configuration
//! that says so.
//!
//! A guess must never stop good work. So if a command would fail only because the project has no
//! sources or no tests yet, that command is not offered.
//!
//! # Adding an ecosystem
//!
//! 1. Write one file with an [`Ecosystem`] that says how its projects are detected and what its
//!    caches are called. `go.rs` is the shortest example, and `node.rs` also has a setup and
//!    caches. If `caches.rs` lists a name that only this ecosystem uses, move it to the new file. A
//!    cache that is known by its path, such as `vendor/bundle`, goes in [`Project::keep`].
//! 2. Declare the file below, and add it to [`ECOSYSTEMS`].
//! 3. Make sure that `LOCKFILES` in `plan/scope/kind.rs` has its manifest and lockfiles; a dozen
//!    are there already. That table cannot live here, because a task's scope needs it and `plan`
//!    may not import `project`.
//! 4. Add cases to `tests.rs`, and a row to "With no configuration" in `docs/configuration.md`.
//!    Neither the compiler nor a test asks for these.
//!
//! Which commands in a plan's own text are checks is decided apart from this, in
//! `plan/commands/shell/programs.rs`.

mod alternatives;
mod caches;
mod cargo;
mod detected;
mod ecosystem;
mod go;
mod node;
mod predict;
mod project_dir;
mod python;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use alternatives::{MOST_ALTERNATIVES, alternatives};
pub use caches::{default_keep, is_tool_byproduct};
pub use detected::{Project, Setup};
pub use ecosystem::CacheKind;
use ecosystem::Ecosystem;
pub use predict::predict;
use project_dir::{ProjectDir, is_foreign};

use crate::distinct::distinct;
use crate::id::Digest;
use crate::plan::{Tree, scope};

/// Projects in the same directory are listed in this order.
const ECOSYSTEMS: &[Ecosystem] = &[
    cargo::ECOSYSTEM,
    node::ECOSYSTEM,
    python::ECOSYSTEM,
    go::ECOSYSTEM,
];

/// The projects at the top and in the directories above `paths`, outermost first.
pub fn detect(tree: &dyn Tree, paths: &[String]) -> Vec<Project> {
    let dirs = dirs_above(tree, paths);
    let mut projects: Vec<_> = ECOSYSTEMS
        .iter()
        .flat_map(|ecosystem| (ecosystem.detect)(&dirs, paths))
        .collect();
    projects.sort_by(|a, b| a.dir.cmp(&b.dir));
    projects
}

/// The project check for a change after which the files are `tree`. `before` and `now` are the
/// projects on both sides.
pub fn check_commands<'a>(
    before: &'a [Project],
    now: &'a [Project],
    tree: &dyn Tree,
) -> Vec<&'a String> {
    let covers = |new: &Project, old: &Project| {
        let is_same_kind =
            new.dir == old.dir || scope::split(&new.manifest).1 == scope::split(&old.manifest).1;
        new.check.is_some() && old.dir.starts_with(&new.dir) && is_same_kind
    };
    // Deleting a project's tests, or its test script, must not take its check away.
    let lost_its_check =
        |old: &&Project| tree.exists(&old.manifest) && !now.iter().any(|new| covers(new, old));
    distinct(
        now.iter()
            .chain(before.iter().filter(lost_its_check))
            .filter_map(|project| project.check.as_ref()),
    )
}

/// A digest of the manifests and lockfiles at the top and in the directories above `paths`.
pub fn inputs_digest(tree: &dyn Tree, paths: &[String]) -> Digest {
    let names: Vec<_> = input_names().collect();
    Digest::of(
        dirs_above(tree, paths)
            .iter()
            .flat_map(|dir| dir.contents(&names)),
    )
}

/// Whether a file of this name may make its directory a project.
pub fn is_input(name: &str) -> bool {
    input_names().any(|input| input == name)
}

fn input_names() -> impl Iterator<Item = &'static str> {
    scope::dependency_files().chain(
        ECOSYSTEMS
            .iter()
            .flat_map(|ecosystem| ecosystem.extra_inputs)
            .copied(),
    )
}

/// The directories that may hold a project for `paths`: the top, each path itself, and those
/// between.
fn dirs_above<'a>(tree: &'a dyn Tree, paths: &[String]) -> Vec<ProjectDir<'a>> {
    let paths = paths
        .iter()
        .map(|path| path.trim_start_matches("./").trim_end_matches('/'));
    let dirs: BTreeSet<_> = paths.flat_map(scope::ancestors).chain([""]).collect();
    dirs.into_iter()
        .filter(|dir| *dir != "." && !is_foreign(dir))
        .map(|dir| ProjectDir::new(tree, dir))
        .collect()
}
