//! What the user's checkout has, beyond its commits, that a slot needs too.

use std::process::{Command, Stdio};
use std::time::Duration;

use crate::distinct::distinct;
use crate::error::Result;
use crate::git::Repo;
use crate::plan::{Tree, scope};
use crate::process::{Limit, Since};
use crate::project::CacheKind;

const INCLUDE_FILE: &str = ".worktreeinclude";
const MADE_BY_TOOLS: [CacheKind; 4] = [
    CacheKind::Dependencies,
    CacheKind::Rebuilt,
    CacheKind::Volatile,
    CacheKind::Byproduct,
];
const PATHS_AT_ONCE: usize = 1000;
const MISE_FILES: [&str; 5] = [
    "mise.toml",
    ".mise.toml",
    ".mise/config.toml",
    ".config/mise.toml",
    ".config/mise/config.toml",
];

/// The ignored files that `.worktreeinclude` matches. Dependencies and caches are left to the slot.
pub fn included(repo: &Repo) -> Result<Vec<String>> {
    let top = &repo.location().top;
    if !top.join(INCLUDE_FILE).is_file() {
        return Ok(Vec::new());
    }
    let list = |options: &[&str], within: &[&str]| {
        let git = repo.git().args([
            "--literal-pathspecs",
            "ls-files",
            "-z",
            "--others",
            "--ignored",
        ]);
        git.args(options).arg("--").args(within).run()
    };
    // With `--directory` git does not enter what is ignored, which is most of a checkout.
    let ignored = list(&["--exclude-standard", "--directory"], &[])?;
    let is_made_by_tools = |path: &str| {
        path.split('/')
            .any(|name| MADE_BY_TOOLS.iter().any(|kind| kind.includes(name)))
    };
    let ignored: Vec<_> = ignored
        .split_terminator('\0')
        .filter(|path| !is_made_by_tools(path))
        .collect();
    let mut found = Vec::new();
    for some in ignored.chunks(PATHS_AT_ONCE) {
        let listed = list(&["--exclude-from", INCLUDE_FILE], some)?;
        found.extend(listed.split_terminator('\0').map(str::to_owned));
    }
    found.retain(|path| {
        !is_made_by_tools(path)
            && top
                .join(path)
                .symlink_metadata()
                .is_ok_and(|it| it.is_file())
    });
    Ok(distinct(found))
}

/// The ignored files with instructions for agents that apply to `paths`. One that `tree` has, or
/// that the work is about, is left to the commits.
pub fn instructions(repo: &Repo, tree: &dyn Tree, paths: &[String]) -> Vec<String> {
    let dirs = distinct(
        paths
            .iter()
            .flat_map(|path| scope::ancestors(path))
            .chain([""]),
    );
    let files = dirs
        .into_iter()
        .flat_map(|dir| scope::INSTRUCTION_FILES.map(|name| scope::join(dir, name)));
    let is_local = |path: &String| {
        repo.location().top.join(path).is_file()
            && !tree.exists(path)
            && !paths.contains(path)
            && repo.would_ignore(path)
    };
    files.filter(is_local).collect()
}

/// Whether the user has told mise to trust the checkout's configuration. mise trusts by path, so it
/// would refuse the same file in a slot.
pub fn is_trusted_by_mise(repo: &Repo) -> bool {
    let top = &repo.location().top;
    let limit = Limit {
        time: Duration::from_secs(10),
        since: Since::Start,
        grace: None,
    };
    let shows_trust = || {
        let mut mise = Command::new("mise");
        mise.stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let shown = limit
            .run(mise.args(["trust", "--show"]).current_dir(top), &[])
            .ok()?
            .ok()?;
        let shown = String::from_utf8_lossy(&shown.stdout).into_owned();
        Some(shown.contains(": trusted") && !shown.contains(": untrusted"))
    };
    MISE_FILES.iter().any(|name| top.join(name).exists()) && shows_trust() == Some(true)
}
