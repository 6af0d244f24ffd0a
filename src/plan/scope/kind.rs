//! Tells from a file's path whether it is a manifest, a lockfile, a test or configuration.

use super::components::{ancestors, canonical, join, split};
use super::pattern::NamePattern;
use crate::plan::path;
use crate::plan::wording::{has_suffix, is_listed_in};

/// Each manifest, with the lockfiles that a task owns if it owns the manifest. The table is here
/// and not in `project` because `plan` may not import `project`. It also covers ecosystems that
/// `project` cannot detect.
const LOCKFILES: [(&str, &[&str]); 12] = [
    ("Cargo.toml", &["Cargo.lock"]),
    (
        "package.json",
        &[
            "package-lock.json",
            "pnpm-lock.yaml",
            "yarn.lock",
            "bun.lock",
            "bun.lockb",
        ],
    ),
    ("pyproject.toml", &["uv.lock", "poetry.lock", "pdm.lock"]),
    ("Pipfile", &["Pipfile.lock"]),
    ("go.mod", &["go.sum", "go.work.sum"]),
    ("Gemfile", &["Gemfile.lock"]),
    ("composer.json", &["composer.lock"]),
    ("mix.exs", &["mix.lock"]),
    ("pubspec.yaml", &["pubspec.lock"]),
    ("Package.swift", &["Package.resolved"]),
    ("deno.json", &["deno.lock"]),
    ("flake.nix", &["flake.lock"]),
];

/// The lockfiles of the manifests whose names `pattern` matches.
///
/// A workspace may keep its lockfile in any directory above a member, so a pattern that names a
/// manifest exactly gets the lockfiles of all those directories. A glob such as `*.json` is weaker
/// evidence of a manifest, and gets only the lockfiles in its own directory.
pub fn lockfiles(pattern: &str) -> Vec<String> {
    let path = canonical(pattern);
    let (dir, written) = split(&path);
    if !written.contains(char::is_alphabetic) {
        return Vec::new();
    }
    let name = NamePattern::parse(written);
    let mut found = Vec::new();
    for (manifest, locks) in LOCKFILES
        .into_iter()
        .filter(|(manifest, _)| name.could_match(manifest))
    {
        let dirs = ancestors(dir).take(if written == manifest { usize::MAX } else { 1 });
        found.extend(dirs.flat_map(|dir| locks.iter().map(|lock| join(dir, lock))));
    }
    found
}

/// The names of all manifests that have a lockfile, and of those lockfiles.
pub fn dependency_files() -> impl Iterator<Item = &'static str> {
    LOCKFILES
        .into_iter()
        .flat_map(|(manifest, locks)| locks.iter().copied().chain([manifest]))
}

pub fn is_lockfile(path: &str) -> bool {
    LOCKFILES
        .iter()
        .any(|(_, locks)| locks.contains(&split(path).1))
}

/// Whether the file lists a project's dependencies.
pub fn is_manifest(path: &str) -> bool {
    let name = split(path).1;
    LOCKFILES.iter().any(|(manifest, _)| *manifest == name)
        || (name.starts_with("requirements") && name.ends_with(".txt"))
}

pub fn is_test_file(path: &str) -> bool {
    let (dir, name) = split(path);
    let stem = path::stem(name);
    let is_test_word = |word: &str| is_listed_in(&word.to_ascii_lowercase(), "test tests");
    let is_prose = name.ends_with(".md");
    let in_test_dir = dir
        .split('/')
        .any(|dir| is_test_word(dir) || matches!(dir, "__tests__" | "e2e" | "testdata"));
    let is_named_so = stem.split(['_', '-', '.']).any(is_test_word)
        || stem == "conftest"
        || has_suffix(stem, &["Test", "Tests", "Spec", ".spec", "_spec", ".cy"]);
    in_test_dir || (is_named_so && !is_prose && !is_configuration(path))
}

/// Whether the file holds settings rather than code.
pub fn is_configuration(path: &str) -> bool {
    const EXTENSIONS: &str = "json jsonc json5 toml yaml yml ini cfg conf properties lock lockb";
    let name = split(path).1;
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    name.starts_with('.')
        || is_listed_in(extension, EXTENSIONS)
        || stem.ends_with(".config")
        || matches!(name, "Dockerfile" | "Procfile" | "go.sum")
        || is_manifest(path)
}
