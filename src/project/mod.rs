//! How to install and test a repository that has no configuration, read from its manifests.
//!
//! A guess must never stop good work: where a command would fail only because the project is young,
//! with no sources or no tests yet, there is no command.

mod cargo;
mod go;
mod node;
mod predict;
mod project_dir;
mod python;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use predict::predict;
use project_dir::ProjectDir;

use crate::id::Digest;
use crate::plan::scope;
use serde::{Deserialize, Serialize};

/// The files of a commit. Paths are from the top, and `""` is the top.
pub trait Tree {
    fn read(&self, path: &str) -> Option<Vec<u8>>;

    fn exists(&self, path: &str) -> bool;

    /// Whether `wanted` accepts the whole path of some file at any depth under `dir`.
    fn any_file(&self, dir: &str, wanted: &dyn Fn(&str) -> bool) -> bool;
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Project {
    pub dir: String,
    /// The path of the file that it was known by.
    pub manifest: String,
    pub setup: Option<Setup>,
    /// Like every command here, it runs from the top.
    pub check: Option<String>,
    /// Globs, from the top, of its caches.
    pub keep: Vec<String>,
    /// Directories, from the top, to put first on PATH.
    pub bins: Vec<String>,
    /// Its usual build, test, format and install commands, for agents.
    pub commands: Vec<String>,
}

/// The projects at the top and above `paths`, outermost first.
pub fn detect(tree: &dyn Tree, paths: &[String]) -> Vec<Project> {
    let sites = sites(tree, paths);
    let mut projects = cargo::detect(&sites);
    projects.extend(node::detect(&sites));
    projects.extend(python::detect(&sites, paths));
    projects.extend(sites.iter().filter_map(go::detect));
    projects.sort_by(|a, b| a.dir.cmp(&b.dir));
    projects
}

/// Of the manifests and lockfiles at the top and above `paths`.
pub fn inputs(tree: &dyn Tree, paths: &[String]) -> Digest {
    let names: Vec<_> = input_names().collect();
    Digest::of(sites(tree, paths).iter().flat_map(|site| site.contents(&names)))
}

/// Whether a file of this name may make its directory a project.
pub fn is_input(name: &str) -> bool {
    input_names().any(|input| input == name)
}

fn input_names() -> impl Iterator<Item = &'static str> {
    scope::dependency_files().chain(python::INPUTS)
}

/// Whether a tool dropped the file in passing, so that it is never part of anyone's work.
pub fn is_litter(path: &str) -> bool {
    const NAMES: [&str; 9] = [
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".tox",
        ".coverage",
        ".eslintcache",
        ".DS_Store",
    ];
    const ENDINGS: [&str; 3] = [".egg-info", ".pyc", ".tsbuildinfo"];
    path.split('/').any(|name| NAMES.contains(&name) || ENDINGS.iter().any(|end| name.ends_with(end)))
}

fn sites<'a>(tree: &'a dyn Tree, paths: &[String]) -> Vec<ProjectDir<'a>> {
    let paths = paths.iter().map(|path| path.trim_start_matches("./").trim_end_matches('/'));
    let dirs: BTreeSet<_> = paths.flat_map(scope::lineage).chain([""]).collect();
    dirs.into_iter().filter(|dir| *dir != "." && !is_foreign(dir)).map(|dir| ProjectDir::new(tree, dir)).collect()
}

/// Whether the path lies among samples or other people's code, whose manifests and tests are not the repository's.
fn is_foreign(path: &str) -> bool {
    const NAMES: [&str; 8] =
        ["node_modules", "vendor", "third_party", "fixtures", "__fixtures__", "testdata", "template", "templates"];
    path.split('/').any(|name| NAMES.contains(&name))
}

/// A command that installs dependencies.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setup {
    pub command: String,
    /// Of the manifests and lockfiles that it reads. It runs again when this changes.
    pub inputs: Digest,
}
