//! CMake projects, tested by CTest.

use std::sync::LazyLock;

use regex::Regex;

use crate::plan::wording::{ProseWords, has_substring};
use crate::project::Project;
use crate::project::ecosystem::Ecosystem;
use crate::project::project_dir::{ProjectDir, outermost};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect: |dirs, _| outermost(dirs, project),
    sources: "c cc cpp cxx",
    tools: "cmake ctest",
    ..Ecosystem::PLAIN
};

const MANIFEST: &str = "CMakeLists.txt";

fn project(dir: &ProjectDir) -> Option<Project> {
    /// An option that turns the tests on, which is often off by default.
    static TEST_OPTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)option\s*\(\s*((?:\w+_)?TEST(?:S|ING)?)\s").expect("the pattern is valid")
    });
    // These tools drive CMake themselves, or offer it only as a second way to build.
    if dir
        .first_of(&["Package.swift", "pubspec.yaml", "Cargo.toml"])
        .is_some()
    {
        return None;
    }
    let text = dir
        .text(MANIFEST)
        .filter(|it| it.to_lowercase().contains("cmake_minimum_required"))?;
    // A directory of that name may be the project's own.
    let out = if dir.has("build") { "_build" } else { "build" };
    let option = TEST_OPTION
        .captures_iter(&text)
        .map(|it| it[1].to_owned())
        .filter(|name| !ProseWords::of(name).contains_any("disable skip no without"))
        .min_by_key(String::len);
    let option = option
        .map(|name| format!(" -D{name}=ON"))
        .unwrap_or_default();
    let build = format!("cmake -S . -B {out}{option} && cmake --build {out} --parallel 4");
    let adds_tests = |path: &str| {
        path.ends_with(MANIFEST)
            && dir.text(path).is_some_and(|it| {
                has_substring(
                    &it.to_lowercase(),
                    &["add_test", "discover_tests", "enable_testing"],
                )
            })
    };
    let tests = dir
        .any_file(adds_tests)
        .then(|| format!("{build} && ctest --test-dir {out} --no-tests=error --output-on-failure"));
    Some(Project {
        build: dir
            .first_of(&["pyproject.toml", "setup.py", "package.json"])
            .is_none()
            .then(|| dir.command(&build)),
        keep: dir.paths(&[out]),
        ..dir.project(MANIFEST, tests.as_deref(), &["cmake", "ctest"])
    })
}
