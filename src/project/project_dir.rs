//! A directory that may hold a project, and the spelling of its paths and commands from the top.

use std::cell::RefCell;

use super::{Project, Tree, is_foreign};
use crate::id::Digest;
use crate::plan::scope::{self, Scope, ScopeMatcher};
use crate::project::Setup;

#[derive(Clone)]
pub(super) struct ProjectDir<'a> {
    tree: &'a dyn Tree,
    pub dir: String,
}

impl<'a> ProjectDir<'a> {
    pub fn new(tree: &'a dyn Tree, dir: &str) -> Self {
        Self { tree, dir: dir.to_owned() }
    }

    pub fn child(&self, dir: &str) -> Self {
        Self::new(self.tree, &self.path(dir))
    }

    pub fn path(&self, name: &str) -> String {
        scope::join(&self.dir, name)
    }

    /// `path` as seen from here, if it lies under here.
    pub fn relative<'p>(&self, path: &'p str) -> Option<&'p str> {
        if self.dir.is_empty() { Some(path) } else { path.strip_prefix(&self.dir)?.strip_prefix('/') }
    }

    pub fn has(&self, name: &str) -> bool {
        self.tree.exists(&self.path(name))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        let bytes = self.tree.read(&self.path(name))?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }

    /// A manifest that does not parse reads as empty; its own tool will say what is wrong.
    pub fn toml(&self, name: &str) -> Option<Toml> {
        Some(Toml(self.text(name)?.parse().unwrap_or_default()))
    }

    /// `wanted` sees paths relative to here.
    pub fn any_file(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.tree.any_file(&self.dir, &|path| self.relative(path).is_some_and(|path| wanted(path) && !is_foreign(path)))
    }

    /// The manifests of a workspace's members, relative to here.
    pub fn members(&self, globs: &[String], manifest: &str) -> Vec<String> {
        let mut found = Vec::new();
        for glob in globs.iter().filter(|glob| !glob.starts_with('!')) {
            let glob = glob.trim_start_matches("./").trim_end_matches('/');
            let Some(wild) = glob.find(['*', '?', '{']) else {
                found.push(scope::join(glob, manifest));
                continue;
            };
            let members = Members::new(&[glob.to_owned()]);
            let seen = RefCell::new(&mut found);
            self.tree.any_file(self.path(scope::split(&glob[..wild]).0).trim_end_matches('/'), &|path| {
                let member = self.relative(path).filter(|path| scope::split(path).1 == manifest);
                seen.borrow_mut().extend(member.filter(|path| members.has(scope::split(path).0)).map(String::from));
                false
            });
        }
        found
    }

    /// The path and the bytes of each of these files that exists.
    pub fn contents(&self, names: &[impl AsRef<str>]) -> Vec<Vec<u8>> {
        let paths = names.iter().map(|name| self.path(name.as_ref()));
        paths.filter_map(|path| Some([self.tree.read(&path)?, path.into_bytes()])).flatten().collect()
    }

    pub fn command(&self, command: &str) -> String {
        match self.dir.as_str() {
            "" => command.to_owned(),
            dir if dir.starts_with('-') => format!("cd {} && {command}", quoted(&format!("./{dir}"))),
            dir => format!("cd {} && {command}", quoted(dir)),
        }
    }

    pub fn setup(&self, command: &str, inputs: &[impl AsRef<str>]) -> Setup {
        Setup { command: self.command(command), inputs: Digest::of(self.contents(inputs)) }
    }

    pub fn paths(&self, names: &[impl AsRef<str>]) -> Vec<String> {
        names.iter().map(|name| self.path(name.as_ref())).collect()
    }

    /// A project with no setup and no caches.
    pub fn project(&self, manifest: &str, check: Option<&str>, commands: &[impl AsRef<str>]) -> Project {
        Project {
            dir: self.dir.clone(),
            manifest: self.path(manifest),
            check: check.map(|check| self.command(check)),
            commands: commands.iter().map(|command| self.command(command.as_ref())).collect(),
            ..Project::default()
        }
    }
}

pub(super) fn quoted(word: &str) -> String {
    // Only a NUL cannot be quoted, and no argument can hold one.
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// The directories that a workspace's globs take in; one that opens with `!` leaves them out.
pub(super) struct Members {
    included: ScopeMatcher,
    excluded: ScopeMatcher,
}

impl Members {
    pub fn new(globs: &[String]) -> Self {
        let matcher = |is_excluded: bool| {
            let globs = globs.iter().filter(|glob| glob.starts_with('!') == is_excluded);
            // A last component keeps a directory from taking in all those under it.
            let patterns = globs.map(|glob| format!("{}/*", glob.trim_start_matches('!'))).collect();
            Scope { patterns, ..Scope::default() }.matcher()
        };
        Self { included: matcher(false), excluded: matcher(true) }
    }

    pub fn has(&self, dir: &str) -> bool {
        let inside = format!("{dir}/file");
        self.included.owns(&inside) && !self.excluded.owns(&inside)
    }
}

/// A TOML document, asked by dotted keys.
#[derive(Default)]
pub(super) struct Toml(toml::Table);

impl Toml {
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

    pub fn strings(&self, key: &str) -> Vec<String> {
        let items = self.get(key).and_then(toml::Value::as_array).into_iter().flatten();
        items.filter_map(|item| item.as_str().map(String::from)).collect()
    }
}
