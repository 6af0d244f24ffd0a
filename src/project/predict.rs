//! Predicts the projects that a repository will have once a plan's files exist, so that the user
//! can approve their commands before the run starts.

use std::cell::RefCell;

use super::{ECOSYSTEMS, Project, detect};
use crate::distinct::distinct;
use crate::plan::{Plan, Tree, scope};

/// How many directories deep manifests are looked for when a plan declares no files. Two reaches
/// `apps/web/`.
const MAX_DEPTH: usize = 2;

/// Every value that these fields of [`Project`] may have during a run, without duplicates.
#[derive(Debug, Default)]
pub struct Prediction {
    pub setups: Vec<String>,
    pub checks: Vec<String>,
    pub keep: Vec<String>,
    pub commands: Vec<String>,
}

/// Gathers what [`detect`] finds now, and what it would find if the plan's files existed. A
/// manifest that is still to be written is taken to be a typical one.
pub fn predict(tree: &dyn Tree, plan: &Plan) -> Prediction {
    let mut paths = plan.project_paths();
    if plan
        .tasks
        .iter()
        .all(|task| task.declared_paths().is_empty())
    {
        paths.extend(shallow_manifests(tree));
    }
    let planned = paths
        .iter()
        .map(String::as_str)
        .filter(|path| !tree.exists(path))
        .collect();
    let projects = [
        detect(tree, &paths),
        detect(&PlannedTree { tree, planned }, &paths),
    ]
    .concat();
    let all = |field: fn(&Project) -> Vec<String>| distinct(projects.iter().flat_map(field));
    Prediction {
        setups: all(|project| {
            project
                .setup
                .iter()
                .map(|setup| setup.command.clone())
                .collect()
        }),
        checks: all(|project| project.check.iter().cloned().collect()),
        keep: all(|project| project.keep.clone()),
        commands: all(|project| project.commands.clone()),
    }
}

fn shallow_manifests(tree: &dyn Tree) -> Vec<String> {
    let found = RefCell::new(Vec::new());
    tree.any_file("", &|path| {
        if path.matches('/').count() <= MAX_DEPTH && scope::is_manifest(path) {
            found.borrow_mut().push(path.to_owned());
        }
        false
    });
    found.into_inner()
}

/// A tree with the files added that a plan will create.
struct PlannedTree<'a> {
    tree: &'a dyn Tree,
    planned: Vec<&'a str>,
}

impl Tree for PlannedTree<'_> {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        if !self.planned.contains(&path) {
            return self.tree.read(path);
        }
        let mut manifests = ECOSYSTEMS
            .iter()
            .flat_map(|ecosystem| &ecosystem.typical_manifest);
        let typical = manifests.find(|manifest| manifest.name == scope::split(path).1);
        Some(typical.map_or("", |manifest| manifest.text).into())
    }

    fn exists(&self, path: &str) -> bool {
        self.planned.contains(&path) || self.tree.exists(path)
    }

    fn any_file(&self, dir: &str, wanted: &dyn Fn(&str) -> bool) -> bool {
        self.planned
            .iter()
            .any(|path| scope::ancestors(path).any(|above| above == dir) && wanted(path))
            || self.tree.any_file(dir, wanted)
    }
}
