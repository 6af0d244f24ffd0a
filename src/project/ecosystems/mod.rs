//! One file an ecosystem.
//!
//! # Adding an ecosystem
//!
//! 1. Write one file with an [`Ecosystem`] that says how its projects are detected and what its
//!    caches are called. `swift.rs` is the shortest example, and `php.rs` also has a setup, a
//!    lockfile and lints. If `caches.rs` lists a name that only this ecosystem uses, move it to the
//!    new file. A cache that is known by its path goes in [`Project::keep`].
//! 2. Declare the file below, and add it to [`ECOSYSTEMS`].
//! 3. Make sure that `LOCKFILES` in `plan/scope/kind.rs` has its manifest and lockfiles; a dozen
//!    are there already. That table cannot live here, because a task's scope needs it and `plan`
//!    may not import `project`.
//! 4. Add cases to `project/tests/`, and a row to `docs/projects.md`. Neither the compiler nor a
//!    test asks for these.
//!
//! Which commands in a plan's own text are checks is decided apart from this, in
//! `plan/commands/shell/programs.rs`.

mod cargo;
mod cmake;
mod dart;
mod deno;
mod dotnet;
mod elixir;
mod go;
mod gradle;
mod maven;
mod node;
mod php;
mod python;
mod ruby;
mod swift;

use super::Project;
use super::ecosystem::Ecosystem;
use super::project_dir::ProjectDir;

/// Projects in the same directory are listed in this order.
pub const ECOSYSTEMS: &[Ecosystem] = &[
    cargo::ECOSYSTEM,
    node::ECOSYSTEM,
    python::ECOSYSTEM,
    go::ECOSYSTEM,
    maven::ECOSYSTEM,
    gradle::ECOSYSTEM,
    dotnet::ECOSYSTEM,
    ruby::ECOSYSTEM,
    php::ECOSYSTEM,
    elixir::ECOSYSTEM,
    swift::ECOSYSTEM,
    dart::ECOSYSTEM,
    cmake::ECOSYSTEM,
    deno::ECOSYSTEM,
];

/// The projects of every ecosystem in `dirs`.
pub fn detect(dirs: &[ProjectDir], paths: &[String]) -> Vec<Project> {
    let of_one = |ecosystem: &'static Ecosystem| {
        let projects = (ecosystem.detect)(dirs, paths).into_iter();
        projects.map(|project| Project {
            sources: Some(ecosystem.sources),
            ..project
        })
    };
    ECOSYSTEMS.iter().flat_map(of_one).collect()
}
