//! Works out from a repository's manifests how to install and test it, when it has no configuration
//! that says so. `ecosystems/mod.rs` says how to add an ecosystem.
//!
//! A guess must never stop good work. So if a command would fail only because the project has no
//! sources or no tests yet, that command is not offered.

mod alternatives;
mod automation;
mod caches;
mod dependents;
mod detected;
mod ecosystem;
mod ecosystems;
mod local_paths;
mod predict;
mod project_dir;
mod recipes;
mod setup;
mod setup_commands;
mod task_runners;
#[cfg(test)]
mod tests;
mod toml_document;
mod untested;

pub use alternatives::{MOST_ALTERNATIVES, alternatives};
pub use caches::{default_keep, is_tool_byproduct};
pub use detected::Project;
pub use ecosystem::CacheKind;
pub use local_paths::beside_checkout;
pub use predict::predict;
use project_dir::{ProjectDir, dirs_above};
pub use setup::{Setup, SetupRole};
pub use setup_commands::{configured_setup, plan_setup, prepares_checks};
pub use untested::untested_files;

use crate::distinct::distinct;
use crate::plan::{Tree, scope};

/// The projects that a change to `paths` can break, outermost first: those at the top and in the
/// directories above `paths`, and those that depend on them.
pub fn detect(tree: &dyn Tree, paths: &[String]) -> Vec<Project> {
    let dirs = dirs_above(tree, &[paths, &dependents::of(tree, paths)].concat());
    let mut projects = ecosystems::detect(&dirs, paths);
    projects.extend(task_runners::detect(tree, &dirs));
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
    let name = |project: &'a Project| project.manifest.as_deref().map(|it| scope::split(it).1);
    let covers = |new: &'a Project, old: &'a Project| {
        let is_same_kind =
            new.dir == old.dir && new.sources == old.sources || name(new) == name(old);
        let is_as_strong = match old.tests {
            Some(_) => new.tests.is_some() && (old.lacks_test_script || !new.lacks_test_script),
            None => new.check().is_some(),
        };
        is_as_strong && old.dir.starts_with(&new.dir) && is_same_kind
    };
    let still_exists = |old: &&Project| tree.exists(old.manifest.as_ref().unwrap_or(&old.dir));
    // Deleting a project's tests, or its test script, must not take its check away.
    let lost_their_checks = before
        .iter()
        .filter(still_exists)
        .filter(|old| !now.iter().any(|new| covers(new, old)));
    let checks = now
        .iter()
        .chain(lost_their_checks)
        .filter_map(Project::check);
    // A task may be about adding or replacing a lint, so only those count that both sides have.
    let lints = now.iter().flat_map(|project| &project.lints);
    let lints = lints.filter(|lint| before.iter().any(|old| old.lints.contains(lint)));
    distinct(checks.chain(lints))
}

/// The directories near the top that may hold a project. They stand for the whole repository where
/// no task says which paths matter.
pub fn shallow_dirs(tree: &dyn Tree) -> Vec<String> {
    /// Two levels reach `apps/web/`.
    const DEPTH: usize = 2;
    let dirs = ProjectDir::new(tree, "").descendants(DEPTH);
    dirs.into_iter().map(|it| it.dir).collect()
}
