//! Compares the paths that a plan declares with the files of its repository.
//!
//! An author who works in `web/src` writes `ui/a.js`. Such a path is resolved where the repository
//! allows only one reading of it.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Plan, Task, Tree, path, scope};
use crate::distinct::distinct;

impl Plan {
    /// Resolves the tasks' paths against `tree`, and notes each file to modify that is not there.
    pub fn locate(&mut self, tree: &dyn Tree) {
        let resolved = resolve(&self.tasks, tree);
        let mut earlier: HashSet<String> = HashSet::new();
        // A task that declares no files may create any.
        let mut may_exist = false;
        for task in &mut self.tasks {
            let moved = task
                .files
                .iter()
                .filter_map(|file| Some(format!("{file} as {}", resolved.get(file)?)));
            let moved: Vec<_> = moved.collect();
            if !moved.is_empty() {
                task.notices.push(format!(
                    "Task {} is read with {}.",
                    task.id,
                    moved.join(", ")
                ));
            }
            for paths in [
                &mut task.files,
                &mut task.staged,
                &mut task.mentions,
                &mut task.existing,
                &mut task.created,
            ] {
                *paths = distinct(
                    paths
                        .drain(..)
                        .map(|path| resolved.get(&path).cloned().unwrap_or(path)),
                );
            }
            let is_gone = |file: &&String| {
                scope::is_one_file(file)
                    && task.files.contains(file)
                    && !task.created.contains(file)
                    && !earlier.contains(*file)
                    && !path::ancestors(file).any(|dir| earlier.contains(dir))
                    && !tree.exists(file)
            };
            let gone: Vec<_> = task
                .existing
                .iter()
                .filter(is_gone)
                .map(String::as_str)
                .collect();
            if !gone.is_empty() {
                let unless = if may_exist {
                    ", unless an earlier task makes it"
                } else {
                    ""
                };
                task.notices.push(format!(
                    "Task {} is to change {}, which the repository does not have{unless}.",
                    task.id,
                    gone.join(", ")
                ));
            }
            if task.mark.is_open() {
                may_exist |= task.files.is_empty();
                let made = task
                    .declared_paths()
                    .into_iter()
                    .filter(|path| !task.existing.contains(path));
                earlier.extend(made.map(|path| path.trim_end_matches(['/', '*']).to_owned()));
            }
        }
    }
}

/// The full path for each path that is written from a subdirectory.
fn resolve(tasks: &[Task], tree: &dyn Tree) -> HashMap<String, String> {
    let created: HashSet<_> = tasks.iter().flat_map(|task| &task.created).collect();
    let existing: HashSet<_> = tasks.iter().flat_map(|task| &task.existing).collect();
    let declared = tasks
        .iter()
        .filter(|task| task.mark.is_open())
        .flat_map(|task| &task.files);
    let absent: BTreeSet<_> = declared
        .filter(|path| !tree.exists(path.trim_end_matches('/')))
        .collect();
    // A path that starts with a directory which the top has may be meant from there, unless the task
    // says that the file exists.
    let lacks_top = |path: &str| {
        path.split_once('/')
            .is_some_and(|(top, _)| !tree.exists(top))
    };
    let sought: HashSet<&str> = absent
        .iter()
        .filter(|path| scope::is_one_file(path) && !created.contains(*path))
        .filter(|path| existing.contains(*path) || lacks_top(path))
        .map(|path| path.as_str())
        .collect();
    let mut resolved = HashMap::new();
    let mut prefixes = BTreeSet::new();
    for (path, files) in files_ending_in(&sought, tree) {
        if let [full] = &files[..] {
            prefixes.insert(full[..full.len() - path.len()].to_owned());
            resolved.insert(path, full.clone());
        }
    }
    // The plan's other paths are written from the same places, if their directories are there.
    for path in absent
        .into_iter()
        .filter(|path| lacks_top(path) && !resolved.contains_key(*path))
        .collect::<Vec<_>>()
    {
        let top = path.split('/').next().unwrap_or(path);
        let fitting: Vec<_> = prefixes
            .iter()
            .filter(|prefix| tree.exists(&format!("{prefix}{top}")))
            .collect();
        if let [prefix] = fitting[..] {
            resolved.insert(path.clone(), format!("{prefix}{path}"));
        }
    }
    resolved
}

/// For each of the `sought` paths, the files whose paths end in it.
fn files_ending_in(sought: &HashSet<&str>, tree: &dyn Tree) -> HashMap<String, Vec<String>> {
    let found: RefCell<HashMap<String, Vec<String>>> = RefCell::default();
    if !sought.is_empty() {
        tree.any_file("", &|file| {
            let tails = file.match_indices('/').map(|(slash, _)| &file[slash + 1..]);
            for tail in tails.filter(|tail| sought.contains(tail)) {
                found
                    .borrow_mut()
                    .entry(tail.to_owned())
                    .or_default()
                    .push(file.to_owned());
            }
            false
        });
    }
    found.into_inner()
}
