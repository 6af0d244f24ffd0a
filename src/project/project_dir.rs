//! A directory that may hold a project. It reads the files in it, and rewrites paths and commands
//! that are relative to it so that they work from the top of the repository.

use std::cell::RefCell;

use super::detected::{Project, Setup};
use crate::id::Digest;
use crate::plan::Tree;
use crate::plan::scope::{self, Scope, ScopeMatcher};
use crate::plan::wording::Strings;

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

    /// A setup that runs again when a manifest among `members` or a file among `inputs` changes.
    /// Both are relative to this directory. `members` are a workspace's, so `inputs` has to name
    /// the project's own manifest and lockfile.
    pub fn setup(&self, command: &str, members: Vec<String>, inputs: &[&str]) -> Setup {
        Setup {
            command: self.command(command),
            inputs: Digest::of([self.contents(&members), self.contents(inputs)].concat()),
        }
    }

    pub fn paths(&self, names: &[&str]) -> Vec<String> {
        names.iter().map(|name| self.path(name)).collect()
    }

    /// A project with no setup and no caches.
    pub fn project(
        &self,
        manifest: &str,
        check: Option<&str>,
        commands: &[impl AsRef<str>],
    ) -> Project {
        Project {
            dir: self.dir.clone(),
            manifest: self.path(manifest),
            check: check.map(|check| self.command(check)),
            commands: commands
                .iter()
                .map(|command| self.command(command.as_ref()))
                .collect(),
            ..Project::default()
        }
    }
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

/// A TOML document whose values are looked up by dotted keys, such as `tool.uv.package`.
#[derive(Default)]
pub struct TomlDocument(toml::Table);

impl TomlDocument {
    pub fn get(&self, key: &str) -> Option<&toml::Value> {
        let mut keys = key.split('.');
        let first = self.0.get(keys.next()?)?;
        keys.try_fold(first, |value, key| value.get(key))
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn list(&self, key: &str) -> &[toml::Value] {
        self.get(key)
            .and_then(toml::Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    pub fn strings(&self, key: &str) -> Vec<String> {
        self.list(key)
            .iter()
            .filter_map(|item| item.as_str().map(String::from))
            .collect()
    }
}
