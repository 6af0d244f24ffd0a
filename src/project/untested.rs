//! Finds the tests that a repository has, and that no check which we can detect would run.

use std::collections::BTreeMap;

use super::predict::{now_and_planned, plan_paths};
use super::project_dir::ProjectDir;
use super::{Project, detect};
use crate::distinct::distinct;
use crate::plan::commands::shell::{self, CommandEffect, arguments, programs};
use crate::plan::wording::is_listed_in;
use crate::plan::{Check, Plan, Tree, scope};

/// The extensions of each language's files. Only code can be a test.
const LANGUAGES: &str = "rs, go, py, js jsx mjs cjs ts tsx mts cts, java kt scala groovy, cs fs \
                         vb, rb, php, ex exs, swift, dart, c cc cpp cxx, sh bash bats, hs, ml, \
                         clj, erl, lua, zig, pl t, r R, jl, nim, cr, gd, sol, el, ps1";

/// The test files that are a reason to ask for a check, or none. They are one if the work of `plan`
/// would meet no tests at all, or if no test in the repository's main language would ever run.
pub fn untested_files(tree: &dyn Tree, plan: &Plan) -> Vec<String> {
    let code = ProjectDir::new(tree, "")
        .all_files(|path| language(path).is_some() && !path.starts_with('.'));
    let mut sizes = BTreeMap::<_, usize>::new();
    for path in &code {
        *sizes.entry(language(path)).or_default() += 1;
    }
    let main = sizes
        .into_iter()
        .max_by_key(|(_, files)| *files)
        .and_then(|(language, _)| language);
    let tests: Vec<_> = code
        .into_iter()
        .filter(|path| scope::is_test_file(path) && !path.ends_with("__init__.py"))
        .collect();
    let dirs = distinct(tests.iter().map(|path| scope::split(path).0.to_owned()));
    let projects = detect(tree, &dirs);
    let (run, mut unrun): (Vec<_>, Vec<_>) = tests
        .into_iter()
        .partition(|path| projects.iter().any(|it| runs(it, path)));
    let paths = plan_paths(tree, plan);
    // A repository that has some check may be a collection of things, most of which have nothing to
    // do with the plan.
    let is_prose = !paths.is_empty() && paths.iter().all(|path| path.ends_with(".md"));
    if !run.is_empty() && (is_prose || runs_own_tests(plan)) {
        return Vec::new();
    }
    let planned = now_and_planned(tree, &paths);
    unrun.retain(|path| !planned.iter().any(|it| runs(it, path)));
    let met = if run.is_empty() {
        detect(tree, &paths)
    } else {
        planned
    };
    if met.iter().any(|it| it.tests.is_some()) {
        let is_main_tested = run.iter().any(|path| language(path) == main);
        unrun.retain(|path| !is_main_tested && language(path) == main);
    }
    // Beside files that hold tests, those that only serve them are no evidence.
    if !run.is_empty() || unrun.iter().any(|path| scope::holds_tests(path)) {
        unrun.retain(|path| scope::holds_tests(path));
    }
    unrun
}

fn runs_own_tests(plan: &Plan) -> bool {
    let checks = plan.tasks.iter().flat_map(|task| &task.checks);
    let statements = checks
        .filter_map(Check::shell_command)
        .flat_map(shell::parse);
    statements.flat_map(|it| it.parts).any(|part| {
        let is_test_script = match arguments::unwrapped(&part.word_refs()) {
            ["bash" | "sh", script, ..] | [script, ..] => {
                language(script).is_some() && scope::holds_tests(script)
            }
            [] => false,
        };
        is_test_script || programs::effect(&part.words) == CommandEffect::Test
    })
}

fn runs(project: &Project, file: &str) -> bool {
    project.tests.is_some()
        && scope::ancestors(file).any(|dir| dir == project.dir)
        && project
            .sources
            .is_none_or(|sources| is_listed_in(extension(file), sources))
}

fn language(path: &str) -> Option<&'static str> {
    LANGUAGES
        .split(',')
        .find(|extensions| is_listed_in(extension(path), extensions))
}

fn extension(path: &str) -> &str {
    scope::split(path)
        .1
        .rsplit_once('.')
        .map_or("/", |(_, extension)| extension)
}
