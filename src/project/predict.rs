//! The projects that a repository will have once a plan's files exist, for approval.

use std::cell::RefCell;

use super::{Project, Tree, detect, node, python};
use crate::plan::Plan;
use crate::plan::scope;
use crate::plan::wording::distinct;

/// How far down manifests are sought for a plan that names no files: `web/` and `apps/web/`.
const MAX_DEPTH: usize = 2;

/// All that the fields of [`Project`] may hold in the course of a run, each once.
#[derive(Debug, Default)]
pub struct Prediction {
    pub setups: Vec<String>,
    pub checks: Vec<String>,
    pub keep: Vec<String>,
    pub commands: Vec<String>,
}

/// What [`detect`] finds now, then whatever else it would find if the plan's files existed. A manifest
/// that is still to be written is taken to be an ordinary one.
pub fn predict(tree: &dyn Tree, plan: &Plan) -> Prediction {
    let mut paths = plan.whereabouts();
    if plan.tasks.iter().all(|task| task.declared().is_empty()) {
        paths.extend(upper_manifests(tree));
    }
    let planned = paths.iter().map(String::as_str).filter(|path| !tree.exists(path)).collect();
    let projects = [detect(tree, &paths), detect(&Planned { tree, planned }, &paths)].concat();
    let all = |field: fn(&Project) -> Vec<String>| distinct(projects.iter().flat_map(field));
    Prediction {
        setups: all(|project| project.setup.iter().map(|setup| setup.command.clone()).collect()),
        checks: all(|project| project.check.iter().cloned().collect()),
        keep: all(|project| project.keep.clone()),
        commands: all(|project| project.commands.clone()),
    }
}

fn upper_manifests(tree: &dyn Tree) -> Vec<String> {
    let found = RefCell::new(Vec::new());
    tree.any_file("", &|path| {
        if path.matches('/').count() <= MAX_DEPTH && scope::is_manifest(path) {
            found.borrow_mut().push(path.to_owned());
        }
        false
    });
    found.into_inner()
}

struct Planned<'a> {
    tree: &'a dyn Tree,
    planned: Vec<&'a str>,
}

impl Tree for Planned<'_> {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        if !self.planned.contains(&path) {
            return self.tree.read(path);
        }
        let ordinary = match scope::split(path).1 {
            node::MANIFEST => {
                r#"{"scripts": {"test": "jest", "build": "tsc", "typecheck": "tsc", "lint": "eslint"},
                    "devDependencies": {"jest": "*"}}"#
            }
            python::PYPROJECT => "[build-system]\n[project.optional-dependencies]\ndev = []",
            _ => "",
        };
        Some(ordinary.into())
    }

    fn exists(&self, path: &str) -> bool {
        self.planned.contains(&path) || self.tree.exists(path)
    }

    fn any_file(&self, dir: &str, wanted: &dyn Fn(&str) -> bool) -> bool {
        self.planned.iter().any(|path| scope::lineage(path).any(|above| above == dir) && wanted(path))
            || self.tree.any_file(dir, wanted)
    }
}
