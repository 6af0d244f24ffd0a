//! Makes Python import the worktree's sources. An environment with an editable install imports the
//! user's sources wherever it is run. `PYTHONPATH` is searched first, so listing the worktree's
//! directories there overrides the install.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Redirect;
use crate::git::dir_paths;

impl Redirect<'_> {
    /// Finds the Python environments that contain `paths`, and the directories of the checkout that
    /// they import from. Returns the matching directories of the worktree.
    pub fn python_sources(&self, paths: &[PathBuf]) -> BTreeSet<PathBuf> {
        let is_environment =
            |dir: &&Path| dir.join("pyvenv.cfg").exists() || dir.join("conda-meta").exists();
        let around = paths
            .iter()
            .filter(|path| path.is_absolute() && !path.starts_with(self.worktree));
        // A program lies in `ENVIRONMENT/bin`.
        let environments: BTreeSet<_> = around
            .filter_map(|path| path.ancestors().take(3).find(is_environment))
            .collect();
        let versions = environments
            .iter()
            .flat_map(|environment| dir_paths(environment.join("lib")));
        let installed = versions.flat_map(|version| dir_paths(version.join("site-packages")));
        installed.flat_map(|file| self.sources_in(&file)).collect()
    }

    /// The worktree's source directories that one file in `site-packages` refers to. A `.pth` file
    /// lists directories to import from. A setuptools finder lists the packages themselves, so
    /// their parents are taken.
    fn sources_in(&self, file: &Path) -> Vec<PathBuf> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_finder = name.starts_with("__editable__") && name.ends_with("_finder.py");
        if !is_finder && !name.ends_with(".pth") {
            return Vec::new();
        }
        let text = fs::read_to_string(file).unwrap_or_default();
        let lines = text
            .lines()
            .filter(|line| !is_finder || line.starts_with("MAPPING"));
        let paths = lines
            .flat_map(|line| self.finder.mentions(line))
            .map(|mention| mention.path);
        let dirs = paths.filter_map(|path| {
            if is_finder {
                path.parent().map(Path::to_owned)
            } else {
                Some(path)
            }
        });
        dirs.map(|dir| super::joined(self.worktree, &dir))
            .filter(|dir| dir.is_dir())
            .collect()
    }
}
