//! Predicts the projects that a repository will have once a plan's files exist, so that the user
//! can approve their commands before the run starts.

use super::ecosystems::ECOSYSTEMS;
use super::{Project, detect, shallow_dirs};
use crate::distinct::distinct;
use crate::plan::{Plan, Tree, entries_among, scope};

/// Every value that these fields of [`Project`] may have during a run, without duplicates.
#[derive(Debug, Default)]
pub struct Prediction {
    pub setups: Vec<String>,
    pub locks: Vec<String>,
    pub checks: Vec<String>,
    pub keep: Vec<String>,
    pub commands: Vec<String>,
}

/// Gathers what [`detect`] finds now, and what it would find if the plan's files existed. A
/// manifest that is still to be written is taken to be a typical one. Only the projects count that
/// `is_wanted` accepts.
pub fn predict(tree: &dyn Tree, plan: &Plan, is_wanted: impl Fn(&Project) -> bool) -> Prediction {
    let mut projects = now_and_planned(tree, &plan_paths(tree, plan));
    projects.retain(is_wanted);
    let all = |field: fn(&Project) -> Vec<String>| distinct(projects.iter().flat_map(field));
    Prediction {
        setups: all(|project| project.setup().map(|it| it.command.clone()).collect()),
        locks: all(|project| project.lock.iter().cloned().collect()),
        checks: all(|project| {
            project
                .check()
                .into_iter()
                .chain(&project.lints)
                .cloned()
                .collect()
        }),
        keep: all(|project| project.keep.clone()),
        commands: all(|project| project.commands.clone()),
    }
}

/// The projects for `paths` as they are, and as they will be once all of those paths exist.
pub fn now_and_planned(tree: &dyn Tree, paths: &[String]) -> Vec<Project> {
    let planned = paths
        .iter()
        .map(String::as_str)
        .filter(|path| !tree.exists(path))
        .collect();
    [
        detect(tree, paths),
        detect(&PlannedTree { tree, planned }, paths),
    ]
    .concat()
}

/// The paths whose projects a plan may work in.
pub fn plan_paths(tree: &dyn Tree, plan: &Plan) -> Vec<String> {
    let mut paths = plan.project_paths();
    if plan
        .tasks
        .iter()
        .all(|task| task.declared_paths().is_empty())
    {
        paths.extend(shallow_dirs(tree));
    }
    paths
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

    fn entries(&self, dir: &str) -> Vec<String> {
        let planned = entries_among(self.planned.iter().copied(), dir);
        distinct(self.tree.entries(dir).into_iter().chain(planned))
    }

    fn any_file(&self, dir: &str, wanted: &dyn Fn(&str) -> bool) -> bool {
        self.planned
            .iter()
            .any(|path| scope::ancestors(path).any(|above| above == dir) && wanted(path))
            || self.tree.any_file(dir, wanted)
    }
}
