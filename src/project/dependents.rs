//! Finds the projects that a change can break although it does not touch them.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::ecosystem::{Ecosystem, Links};
use super::ecosystems::ECOSYSTEMS;
use super::local_paths;
use super::project_dir::ProjectDir;
use crate::distinct::distinct;
use crate::plan::Tree;
use crate::plan::wording::Strings;

/// How many directories deep dependents are looked for.
const DEPTH: usize = 3;
/// Projects in these directories use the code, but often need more than its tests do.
const SHOWCASES: &str = "example examples fuzz bench benches benchmarks playground";

/// The directories of the projects that depend, directly or not, on one that has some of `paths`.
pub fn of(tree: &dyn Tree, paths: &[String]) -> Vec<String> {
    let all = LazyCell::new(|| ProjectDir::new(tree, "").descendants(DEPTH));
    let code = paths.iter().filter(|path| !path.ends_with(".md"));
    let code: Vec<_> = code
        .map(|path| ProjectDir::new(tree, path.trim_end_matches('/')))
        .collect();
    let mut found = Vec::new();
    for ecosystem in ECOSYSTEMS {
        let is_project = |dir: &ProjectDir| dir.first_of(ecosystem.manifests).is_some();
        let owners = code
            .iter()
            .filter_map(|path| path.ancestors().find(is_project));
        let changed = distinct(owners.map(|it| it.dir));
        if !changed.is_empty() {
            let others = all
                .iter()
                .filter(|it| is_project(it) && !it.dir.split('/').any_listed_in(SHOWCASES));
            let changed = changed
                .iter()
                .map(|dir| links(ecosystem, &ProjectDir::new(tree, dir)));
            found.extend(users_of(
                changed,
                others
                    .map(|it| (it.dir.clone(), links(ecosystem, it)))
                    .collect(),
            ));
        }
    }
    found
}

fn links(ecosystem: &Ecosystem, dir: &ProjectDir) -> Links {
    let mut links = (ecosystem.links)(dir);
    links.provides.push(dir.dir.clone());
    links
        .needs
        .extend(local_paths::of(dir, ecosystem.manifests));
    links
}

fn users_of(changed: impl Iterator<Item = Links>, mut others: Vec<(String, Links)>) -> Vec<String> {
    let mut affected: HashSet<_> = changed.flat_map(|it| it.provides).collect();
    let mut users = Vec::new();
    while let Some(at) = others
        .iter()
        .position(|(_, it)| it.needs.iter().any(|name| affected.contains(name)))
    {
        let (dir, links) = others.swap_remove(at);
        affected.extend(links.provides);
        users.push(dir);
    }
    users
}
