//! The caches that tools keep in the main checkout even when they run in a linked worktree, as Turborepo does.
//!
//! A confined program finds a directory of its own at each of these paths. So the tool works, and the user's cache is
//! neither read nor written: a task cannot leave a result there that the user's next build would trust.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::git::Repo;

/// The files that show a tool to be in use, and its cache, whether git ignores that or not.
const KNOWN: [(&str, &str); 5] = [
    ("turbo.json", ".turbo"),
    ("turbo.jsonc", ".turbo"),
    ("nx.json", ".nx/cache"),
    ("nx.json", ".nx/workspace-data"),
    ("lerna.json", "node_modules/.cache"),
];

/// These hold the user's settings and dependencies, so a write to one has to fail even if it is not there yet.
const NEVER_CACHES: [&str; 3] = [".env", ".venv", ".git"];

/// The paths, from the top of `checkout`, none of which is under another.
pub(super) fn shared_in(checkout: &Repo) -> Vec<String> {
    let top = &checkout.location().top;
    let known = KNOWN.iter().filter(|(sign, _)| top.join(sign).exists()).map(|(_, cache)| (*cache).to_owned());
    let rules = [top.join(".gitignore"), checkout.location().common_dir.join("info/exclude")];
    let rules = rules.map(|file| fs::read_to_string(file).unwrap_or_default());
    let ignored = rules.iter().flat_map(|rules| rules.lines()).filter_map(plain_path);
    let candidates: BTreeSet<String> = known.chain(ignored.flat_map(|path| caches_at(top, path))).collect();
    let mut caches: Vec<String> = Vec::new();
    for path in candidates {
        let is_covered = caches.iter().any(|cache| Path::new(&path).starts_with(cache));
        if !is_covered && can_be_replaced(top, &path) && !checkout.tracks(&path) {
            caches.push(path);
        }
    }
    caches
}

/// The path that a line of an ignore file names, unless it is a glob or no pattern.
fn plain_path(line: &str) -> Option<&str> {
    let path =
        line.trim_end().trim_start_matches("**/").trim_end_matches("/**").trim_end_matches("/*").trim_matches('/');
    let is_plain = !path.contains(['*', '?', '[', '\\']) && !path.starts_with(['#', '!']);
    (is_plain && path.split('/').all(|name| !matches!(name, "" | "." | ".."))).then_some(path)
}

/// The caches that an ignored `path` is or holds. A step may have to read a directory that exists, such as one of data or
/// credentials, so that has to be both hidden and named as a cache. For one that does not exist yet, either is enough.
fn caches_at(top: &Path, path: &str) -> Vec<String> {
    let is_named = path.to_ascii_lowercase().contains("cache") || KNOWN.iter().any(|(_, it)| *it == path);
    let is_hidden =
        path.split('/').any(|name| name.starts_with('.')) && !NEVER_CACHES.iter().any(|start| path.starts_with(start));
    if is_named && is_hidden || (is_named || is_hidden) && !top.join(path).exists() {
        return vec![path.to_owned()];
    }
    let within = [Some(".cache"), is_hidden.then_some("cache")].into_iter().flatten();
    within.map(|name| format!("{path}/{name}")).filter(|it| top.join(it).is_dir()).collect()
}

/// Whether `path` is a directory or is free, with nothing but real directories above it.
fn can_be_replaced(top: &Path, path: &str) -> bool {
    let mut above = Path::new(path).ancestors();
    above.all(|above| top.join(above).symlink_metadata().ok().is_none_or(|found| found.is_dir()))
}
