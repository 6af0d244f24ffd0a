//! A directory that may hold a project. It reads the files in it, and rewrites paths and commands
//! that are relative to it so that they work from the top of the repository.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::detected::Project;
use super::setup::Setup;
use super::toml_document::TomlDocument;
use crate::id::Digest;
use crate::plan::Tree;
use crate::plan::scope::{self, Scope, ScopeMatcher};
use crate::plan::wording::Strings;

#[derive(Clone)]
pub struct ProjectDir<'a> {
    tree: &'a dyn Tree,
    pub dir: String,
}

impl<'a> ProjectDir<'a> {
    pub fn new(tree: &'a dyn Tree, dir: &str) -> Self {
        Self {
            tree,
            dir: dir.to_owned(),
        }
    }

    pub fn child(&self, dir: &str) -> Self {
        Self::new(self.tree, &self.path(dir))
    }

    /// This directory, and each one above it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        scope::ancestors(&self.dir).map(|dir| Self::new(self.tree, dir))
    }

    /// This directory, and those up to `depth` levels under it that may hold a project.
    pub fn descendants(&self, depth: usize) -> Vec<Self> {
        let mut found = vec![self.clone()];
        if depth > 0 {
            for name in self.dirs() {
                if !name.starts_with('.') && !is_foreign(&name) {
                    found.extend(self.child(&name).descendants(depth - 1));
                }
            }
        }
        found
    }

    /// The names of the files that are directly in this directory.
    pub fn files(&self) -> Vec<String> {
        let mut entries = self.tree.entries(&self.dir);
        entries.retain(|name| !name.ends_with('/'));
        entries
    }

    /// The names of the directories that are directly in this one.
    pub fn dirs(&self) -> Vec<String> {
        let entries = self.tree.entries(&self.dir);
        let names = entries.iter().filter_map(|name| name.strip_suffix('/'));
        names.map(str::to_owned).collect()
    }

    /// The first of `names` that exists here.
    pub fn first_of(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.has(name))
    }

    pub fn path(&self, name: &str) -> String {
        scope::join(&self.dir, name)
    }

    /// `path` relative to this directory, if it lies under this directory.
    pub fn relative<'p>(&self, path: &'p str) -> Option<&'p str> {
        if self.dir.is_empty() {
            Some(path)
        } else {
            path.strip_prefix(&self.dir)?.strip_prefix('/')
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.tree.exists(&self.path(name))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        let bytes = self.tree.read(&self.path(name))?;
        Some(
            String::from_utf8_lossy(&bytes)
                .trim_start_matches('\u{feff}')
                .to_owned(),
        )
    }

    pub fn file_contains(&self, name: &str, wanted: &str) -> bool {
        self.text(name).is_some_and(|text| text.contains(wanted))
    }

    /// A manifest that does not parse is read as empty, because its own tool will say what is wrong
    /// with it.
    pub fn toml(&self, name: &str) -> Option<TomlDocument> {
        Some(TomlDocument(self.text(name)?.parse().unwrap_or_default()))
    }

    /// As [`Self::toml`], for JSON.
    pub fn json(&self, name: &str) -> Option<serde_json::Value> {
        Some(serde_json::from_str(&self.text(name)?).unwrap_or_default())
    }

    /// Whether the name of some file under the directory `dir` ends in `ending`.
    pub fn has_file_ending(&self, dir: &str, ending: &str) -> bool {
        self.child(dir).any_file(|path| path.ends_with(ending))
    }

    /// The files under this directory that `wanted` accepts, as for [`Self::any_file`].
    pub fn all_files(&self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let found = RefCell::new(Vec::new());
        self.any_file(|path| {
            if wanted(path) {
                found.borrow_mut().push(path.to_owned());
            }
            false
        });
        found.into_inner()
    }

    /// Whether `wanted` accepts some file under this directory, samples and other people's code
    /// aside. `wanted` is given paths relative to this directory.
    pub fn any_file(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.tree.any_file(&self.dir, &|path| {
            self.relative(path)
                .is_some_and(|path| wanted(path) && !is_foreign(path))
        })
    }

    /// Whether `other` is a member of a workspace in this directory that has these `globs`.
    pub fn has_member(&self, globs: &[String], other: &ProjectDir) -> bool {
        !globs.is_empty()
            && self
                .relative(&other.dir)
                .is_some_and(|dir| !dir.is_empty() && WorkspaceMembers::new(globs).has(dir))
    }

    /// The manifests of a workspace's members, relative to this directory.
    pub fn members(&self, globs: &[String], manifest: &str) -> Vec<String> {
        let mut found = Vec::new();
        for glob in globs.iter().filter(|glob| !glob.starts_with('!')) {
            let glob = glob.trim_start_matches("./").trim_end_matches('/');
            let Some(wild) = glob.find(['*', '?', '{']) else {
                found.push(scope::join(glob, manifest));
                continue;
            };
            let members = WorkspaceMembers::new(&[glob.to_owned()]);
            let seen = RefCell::new(&mut found);
            self.tree.any_file(
                self.path(scope::split(&glob[..wild]).0)
                    .trim_end_matches('/'),
                &|path| {
                    if let Some(path) = self.relative(path)
                        && let (dir, name) = scope::split(path)
                        && name == manifest
                        && members.has(dir)
                    {
                        seen.borrow_mut().push(path.to_owned());
                    }
                    false
                },
            );
        }
        found
    }

    /// The content and then the path of each of these files that exists, as input for a digest.
    pub fn contents(&self, names: &[impl AsRef<str>]) -> Vec<Vec<u8>> {
        let paths = names.iter().map(|name| self.path(name.as_ref()));
        paths
            .filter_map(|path| Some([self.tree.read(&path)?, path.into_bytes()]))
            .flatten()
            .collect()
    }

    /// `command` with a `cd` to this directory before it.
    pub fn command(&self, command: &str) -> String {
        match self.dir.as_str() {
            "" => command.to_owned(),
            dir if dir.starts_with('-') => {
                format!("cd {} && {command}", quoted(&format!("./{dir}")))
            }
            dir => format!("cd {} && {command}", quoted(dir)),
        }
    }

    /// A setup that runs again when one of `inputs` changes. They are relative to this directory.
    pub fn setup(&self, command: &str, inputs: &[impl AsRef<str>]) -> Setup {
        Setup::new(
            self.command(command),
            Some(Digest::of(self.contents(inputs))),
        )
    }

    /// A setup whose inputs are not known, and that therefore runs for every tree.
    pub fn setup_for_each_tree(&self, command: &str) -> Setup {
        Setup::new(self.command(command), None)
    }

    pub fn commands(&self, commands: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
        let commands = commands.into_iter();
        commands.map(|it| self.command(it.as_ref())).collect()
    }

    pub fn paths(&self, names: &[&str]) -> Vec<String> {
        names.iter().map(|name| self.path(name)).collect()
    }

    /// A project with no setup and no caches.
    pub fn project(
        &self,
        manifest: &str,
        tests: Option<&str>,
        commands: &[impl AsRef<str>],
    ) -> Project {
        Project {
            dir: self.dir.clone(),
            manifest: Some(self.path(manifest)),
            tests: tests.map(|tests| self.command(tests)),
            commands: self.commands(commands),
            ..Project::default()
        }
    }
}

/// The directories that may hold a project for `paths`, outermost first: the top, each path itself,
/// and those between.
pub fn dirs_above<'a>(tree: &'a dyn Tree, paths: &[String]) -> Vec<ProjectDir<'a>> {
    let paths = paths
        .iter()
        .map(|path| path.trim_start_matches("./").trim_end_matches('/'));
    let dirs: BTreeSet<_> = paths.flat_map(scope::ancestors).chain([""]).collect();
    dirs.into_iter()
        .filter(|dir| *dir != "." && !is_foreign(dir))
        .map(|dir| ProjectDir::new(tree, dir))
        .collect()
}

/// The projects that `detect` finds in `dirs`, but for those inside another. Many build tools test
/// the projects under their own.
pub fn outermost(
    dirs: &[ProjectDir],
    detect: impl Fn(&ProjectDir) -> Option<Project>,
) -> Vec<Project> {
    let mut found = Vec::<Project>::new();
    for dir in dirs {
        let is_inside = |outer: &Project| scope::ancestors(&dir.dir).any(|it| it == outer.dir);
        if !found.iter().any(is_inside) {
            found.extend(detect(dir));
        }
    }
    found
}

/// Whether the path lies among samples or other people's code, whose manifests and tests are not
/// the repository's.
pub fn is_foreign(path: &str) -> bool {
    const NAMES: &str =
        "node_modules vendor third_party fixtures __fixtures__ testdata template templates";
    path.split('/').any_listed_in(NAMES)
}

pub fn quoted(word: &str) -> String {
    // Only a NUL cannot be quoted, and no argument can hold one.
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// The directories that a workspace's globs include. A glob that starts with `!` excludes
/// directories.
struct WorkspaceMembers {
    included: ScopeMatcher,
    excluded: ScopeMatcher,
}

impl WorkspaceMembers {
    fn new(globs: &[String]) -> Self {
        let matcher = |is_excluded: bool| {
            let globs = globs
                .iter()
                .filter(|glob| glob.starts_with('!') == is_excluded);
            // A scope would own everything under a directory. With `/*` added, it owns only what is
            // directly in it.
            let patterns = globs
                .map(|glob| format!("{}/*", glob.trim_start_matches('!')))
                .collect();
            Scope {
                patterns,
                ..Scope::default()
            }
            .matcher()
        };
        Self {
            included: matcher(false),
            excluded: matcher(true),
        }
    }

    fn has(&self, dir: &str) -> bool {
        let inside = format!("{dir}/file");
        self.included.owns(&inside) && !self.excluded.owns(&inside)
    }
}
