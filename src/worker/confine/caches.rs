//! Finds the caches that tools keep in the main checkout even when they run in a linked worktree,
//! as Turborepo does.
//!
//! A confined program can write at each of these paths, but its writes do not reach the user's
//! files. So the tool works, and a task cannot leave a result there that the user's next build
//! would trust.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::git::Repo;

/// Pairs of a file that shows that a tool is in use, and that tool's cache. These caches count
/// whether or not git ignores them.
const KNOWN: [(&str, &str); 5] = [
    ("turbo.json", ".turbo"),
    ("turbo.jsonc", ".turbo"),
    ("nx.json", ".nx/cache"),
    ("nx.json", ".nx/workspace-data"),
    ("lerna.json", "node_modules/.cache"),
];

/// Many ignore files name these caches, but their tools keep them in the directory in which they
/// run.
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

/// Whether only one tool reads `cache`. Such a cache is hidden from a step, because the tool must
/// not find the user's state there, such as the address of the user's daemon. Any other cache stays
/// readable, because it may hold something that the step needs, such as a downloaded model.
pub fn is_private_to_one_tool(cache: &str) -> bool {
    KNOWN
        .iter()
        .any(|(_, known)| *known == cache && !known.ends_with("/.cache"))
}

/// The shared caches of `checkout`, as paths from its top. None of them lies under another.
pub fn shared_in(checkout: &Repo) -> Vec<String> {
    let top = &checkout.location().top;
    let known = KNOWN
        .iter()
        .filter(|(marker, _)| top.join(marker).exists())
        .map(|(_, cache)| (*cache).to_owned());
    let rules = [
        top.join(".gitignore"),
        checkout.location().common_dir.join("info/exclude"),
    ]
    .map(|file| fs::read_to_string(file).unwrap_or_default());
    let ignored = rules
        .iter()
        .flat_map(|rules| rules.lines())
        .filter_map(plain_path);
    let candidates: BTreeSet<_> = known
        .chain(ignored.flat_map(|path| caches_at(top, path)))
        .collect();
    let mut caches: Vec<String> = Vec::new();
    for path in candidates {
        let is_covered = caches
            .iter()
            .any(|cache| Path::new(&path).starts_with(cache));
        if !is_covered && can_be_replaced(top, &path) && !checkout.tracks(&path) {
            caches.push(path);
        }
    }
    caches
}

/// The path that a line of an ignore file names. Returns `None` for a glob, a comment or a
/// negation.
fn plain_path(line: &str) -> Option<&str> {
    let path = line
        .trim_end()
        .trim_start_matches("**/")
        .trim_end_matches("/**")
        .trim_end_matches("/*")
        .trim_matches('/');
    let is_plain = !path.contains(['*', '?', '[', '\\']) && !path.starts_with(['#', '!']);
    (is_plain && path.split('/').all(|name| !matches!(name, "" | "." | ".."))).then_some(path)
}

/// The caches at or under the ignored `path`: those of known tools, and hidden paths with `cache`
/// in their names.
fn caches_at(top: &Path, path: &str) -> Vec<String> {
    let is_hidden = path.split('/').any(|name| name.starts_with('.'));
    if is_hidden && path.to_ascii_lowercase().contains("cache") && !NEVER_SHARED.contains(&path) {
        return vec![path.to_owned()];
    }
    let known = KNOWN
        .iter()
        .map(|(_, cache)| *cache)
        .filter(|it| is_private_to_one_tool(it) && Path::new(it).starts_with(path));
    let within = [Some(".cache"), is_hidden.then_some("cache")]
        .into_iter()
        .flatten();
    let existing = within
        .map(|name| format!("{path}/{name}"))
        .filter(|it| top.join(it).is_dir());
    known.map(str::to_owned).chain(existing).collect()
}

/// Whether `path` is a directory or does not exist, and has no link or file among its ancestors.
fn can_be_replaced(top: &Path, path: &str) -> bool {
    Path::new(path).ancestors().all(|above| {
        top.join(above)
            .symlink_metadata()
            .ok()
            .is_none_or(|found| found.is_dir())
    })
}
