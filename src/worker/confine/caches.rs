//! The caches that tools keep in the main checkout even when they run in a linked worktree, as Turborepo does.
//!
//! A confined program can write at each of these paths, but not to the user's files. So the tool works, and a task cannot
//! leave a result there that the user's next build would trust.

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

/// Many ignore files name these, but their tools keep them in the directory that they run in.
const NEVER_SHARED: [&str; 8] = [
    ".eslintcache",
    ".mypy_cache",
    ".parcel-cache",
    ".phpunit.result.cache",
    ".pytest_cache",
    ".ruff_cache",
    ".sass-cache",
    ".stylelintcache",
];

/// Whether only one tool reads `cache`. Such a tool must not find the user's state there, such as their daemon's address.
/// Any other cache may hold what a step needs, such as a downloaded model.
pub(super) fn is_of_one_tool(cache: &str) -> bool {
    KNOWN.iter().any(|(_, known)| *known == cache && !known.ends_with("/.cache"))
}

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

/// The caches that an ignored `path` is or holds: a known tool's, or a hidden one that is named as a cache.
fn caches_at(top: &Path, path: &str) -> Vec<String> {
    let is_hidden = path.split('/').any(|name| name.starts_with('.'));
    if is_hidden && path.to_ascii_lowercase().contains("cache") && !NEVER_SHARED.contains(&path) {
        return vec![path.to_owned()];
    }
    let known =
        KNOWN.iter().map(|(_, cache)| *cache).filter(|it| is_of_one_tool(it) && Path::new(it).starts_with(path));
    let within = [Some(".cache"), is_hidden.then_some("cache")].into_iter().flatten();
    let existing = within.map(|name| format!("{path}/{name}")).filter(|it| top.join(it).is_dir());
    known.map(str::to_owned).chain(existing).collect()
}

/// Whether `path` is a directory or is free, with nothing but real directories above it.
fn can_be_replaced(top: &Path, path: &str) -> bool {
    let mut above = Path::new(path).ancestors();
    above.all(|above| top.join(above).symlink_metadata().ok().is_none_or(|found| found.is_dir()))
}
