//! Works out what the judge has to know of a task and of its candidate's files.

use std::collections::HashSet;

use super::RunState;
use super::job::Work;
use super::judge::TaskFacts;
use crate::plan::{Check, Tree, scope, test_wording};

/// The two trees of a candidate.
pub struct Trees<'a> {
    pub parent: &'a dyn Tree,
    pub candidate: &'a dyn Tree,
}

impl RunState {
    /// `proves` is whether the proof of test first is turned on.
    pub fn task_facts(
        &self,
        index: usize,
        work: &Work,
        trees: &Trees<'_>,
        proves: bool,
    ) -> TaskFacts {
        let spec = self.task_spec(index);
        let changed_where = |wanted: &dyn Fn(&str) -> bool| -> Vec<String> {
            work.paths
                .iter()
                .filter(|path| wanted(path))
                .cloned()
                .collect()
        };
        let created = changed_where(&|path| !trees.parent.exists(path));
        let test_paths = changed_where(&|path| {
            scope::is_test_file(path)
                || scope::is_test_configuration(path)
                || changes_how_tests_run(path, trees)
        });
        let alters = |path: &String| {
            !path.ends_with(".md")
                && (!created.contains(path) || scope::is_test_configuration(path))
        };
        let is_missing = |file: &&String| {
            scope::is_one_file(file) && !trees.candidate.exists(file) && !trees.parent.exists(file)
        };
        let commands: Vec<_> = spec
            .checks
            .iter()
            .filter_map(Check::shell_command)
            .collect();
        let mut facts = TaskFacts {
            text: Vec::from_iter(
                spec.text
                    .lines()
                    .filter(|line| !test_wording::disowns_a_failure(line)),
            )
            .join("\n"),
            commands: commands.join("\n"),
            changed: work.paths.clone(),
            deleted: changed_where(&|path| !trees.candidate.exists(path)),
            missing: spec.files.iter().filter(is_missing).cloned().collect(),
            alters_old_tests: test_paths.iter().any(alters),
            proof: spec.proof.as_ref().map(Check::command),
            is_accepted: self.tasks[index].is_accepted(),
            created,
            test_paths,
            ..TaskFacts::default()
        };
        let has_tests = facts.changed.iter().any(|path| scope::is_test_file(path));
        let phase = spec.phase.iter().chain(&spec.phase_text);
        let says_test_first = spec.proof.is_some()
            || phase
                .chain([&spec.text])
                .any(|it| test_wording::says_test_first(it));
        facts.wants_proof = proves
            && has_tests
            && !facts.is_tests_alone()
            && says_test_first
            && !self.has_landed_before(index);
        facts.ends_red = spec
            .checks
            .iter()
            .any(|check| matches!(check, Check::Fails { .. }))
            || has_tests && facts.is_tests_alone() && self.only_writes_failing_tests(index);
        facts
    }

    /// Whether the plan asks this task for failing tests, and for nothing else.
    fn only_writes_failing_tests(&self, index: usize) -> bool {
        let spec = self.task_spec(index);
        let is_for_tests = |file: &String| {
            scope::is_test_file(file)
                || scope::is_test_configuration(file)
                || scope::is_manifest(file)
        };
        if !spec.files.iter().all(is_for_tests)
            || spec.files.is_empty() && test_wording::asks_for_code(&spec.text)
        {
            return false;
        }
        let asks = |text: &String| test_wording::asks_for_failing_tests(text);
        // A plan often says once, over its first group of tests, what holds for every later group.
        let (before, after) = self.task_specs().split_at(index + 1);
        let phases = before
            .iter()
            .flat_map(|task| task.phase.iter().chain(&task.phase_text));
        let has_code_to_come = after
            .iter()
            .any(|task| task.files.is_empty() || !task.files.iter().all(is_for_tests));
        spec.phase
            .iter()
            .chain(&spec.phase_text)
            .chain([&spec.text])
            .any(asks)
            || has_code_to_come && phases.chain([&self.spec.preamble]).any(asks)
    }
}

/// Whether the change to a file that configures more than tests, such as a manifest, is about
/// tests.
fn changes_how_tests_run(path: &str, trees: &Trees<'_>) -> bool {
    if !scope::may_configure_tests(path) {
        return false;
    }
    let (Some(before), Some(after)) = (trees.parent.read(path), trees.candidate.read(path)) else {
        return false;
    };
    let before = String::from_utf8_lossy(&before);
    let after = String::from_utf8_lossy(&after);
    let lines = |text| {
        str::lines(text)
            .map(|line| line.trim().trim_end_matches(','))
            .collect::<HashSet<_>>()
    };
    let is_about_tests = |line: &&str| {
        ["test", "jest", "mocha", "addopts", "||"]
            .iter()
            .any(|it| line.contains(it))
    };
    lines(&before)
        .symmetric_difference(&lines(&after))
        .any(is_about_tests)
}
