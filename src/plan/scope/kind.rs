//! Tells from a file's path whether it is a manifest, a lockfile, a test or configuration.

use super::components::{ancestors, canonical, join, split};
use super::pattern::NamePattern;
use crate::plan::path;
use crate::plan::wording::{has_prefix, has_suffix, is_listed_in};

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

/// Where the usual libraries keep the snapshots of the tests that `pattern` names.
pub fn snapshots(pattern: &str) -> Vec<String> {
    let path = canonical(pattern);
    let (dir, name) = split(&path);
    let places = match name.rsplit_once('.') {
        // Rust has its tests in any source file, and insta names a snapshot after its module.
        Some(("mod" | "lib" | "main", "rs")) => vec!["snapshots/*.snap".to_owned()],
        Some((stem, "rs")) => vec![format!("snapshots/*{stem}__*.snap")],
        _ if !holds_tests(&path) => Vec::new(),
        Some((stem, "py")) => vec![
            format!("__snapshots__/{stem}.ambr"),
            format!("__snapshots__/{stem}"),
        ],
        Some((stem, "go")) => vec![
            format!("__snapshots__/{stem}.snap"),
            "testdata/**/*.golden".to_owned(),
        ],
        _ => vec![
            format!("__snapshots__/{name}.snap"),
            format!("{name}-snapshots"),
            format!("{name}.snapshot"),
        ],
    };
    places.iter().map(|place| join(dir, place)).collect()
}

/// The files in which a project, or one of its directories, instructs agents.
pub const INSTRUCTION_FILES: [&str; 6] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".claude/CLAUDE.md",
    "GEMINI.md",
];

pub fn is_instruction_file(path: &str) -> bool {
    INSTRUCTION_FILES.contains(&split(path).1)
}

/// The names of all manifests that have a lockfile, and of those lockfiles.
pub fn dependency_files() -> impl Iterator<Item = &'static str> {
    LOCKFILES
        .into_iter()
        .flat_map(|(manifest, locks)| locks.iter().copied().chain([manifest]))
}

/// Whether `path` has the name of `manifest`, or of one of its lockfiles.
pub fn is_dependency_file_like(path: &str, manifest: &str) -> bool {
    let name = split(path).1;
    let mut rows = LOCKFILES
        .iter()
        .filter(|(known, _)| *known == split(manifest).1);
    rows.any(|(manifest, locks)| *manifest == name || locks.contains(&name))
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

/// Whether the file is a test, or serves only tests.
pub fn is_test_file(path: &str) -> bool {
    let (dir, name) = split(path);
    let is_test_dir = |dir| {
        is_test_word(dir)
            || matches!(
                dir,
                "__tests__" | "__mocks__" | "__snapshots__" | "e2e" | "testdata"
            )
    };
    dir.split('/').any(is_test_dir) || path::stem(name) == "conftest" || holds_tests(path)
}

/// Whether the file is named as one that a runner looks for tests in.
pub fn holds_tests(path: &str) -> bool {
    let name = split(path).1;
    let stem = path::stem(name);
    let is_named_so = stem.split(['_', '-', '.']).any(is_test_word)
        || has_suffix(stem, &["Test", "Tests", "Spec", ".spec", "_spec", ".cy"]);
    is_named_so && !name.ends_with(".md") && !is_configuration(path)
}

fn is_test_word(word: &str) -> bool {
    is_listed_in(&word.to_ascii_lowercase(), "test tests")
}

/// Whether all that the file does is to configure a test runner.
pub fn is_test_configuration(path: &str) -> bool {
    let name = split(path).1;
    is_listed_in(
        name,
        "conftest.py pytest.ini .pytest.ini pytest.toml tox.ini .rspec spec_helper.rb \
         nextest.toml bunfig.toml",
    ) || has_prefix(
        name,
        &[
            "jest.config.",
            "jest.setup.",
            "vitest.",
            ".mocharc",
            "phpunit.xml",
        ],
    )
}

/// Whether the file may say how tests run, among other things.
pub fn may_configure_tests(path: &str) -> bool {
    let name = split(path).1;
    is_listed_in(
        name,
        "package.json pyproject.toml setup.cfg Makefile justfile Rakefile composer.json",
    ) || name.starts_with("vite.config.")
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
