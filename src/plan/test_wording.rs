//! Reads from a plan's words what is to become of tests, such as that they are written before the
//! code.

use super::wording::ProseWords;

/// Phrases that ask for tests which fail. "Fails" alone is no sign, since a task may describe a
/// test of something that has to fail.
const FAILING_TESTS: &str = "write-the-failing write-a-failing write-failing add-the-failing add-a-failing add-failing \
     create-a-failing create-failing write-red tests-first test-first tests-must-fail \
     test-must-fail tests-should-fail and-must-fail see-it-fail see-them-fail watch-it-fail \
     watch-them-fail ensure-they-fail ensure-it-fails verify-they-fail confirm-they-fail \
     expected-to-fail fail-first fail-before fail-initially fail-until red-phase 失败的测试 \
     失败测试 失敗的測試 失敗測試";

pub fn asks_for_failing_tests(text: &str) -> bool {
    ProseWords::of(text).contains_any(FAILING_TESTS)
}

pub fn says_test_first(text: &str) -> bool {
    let words = ProseWords::of(text);
    words.contains_any(FAILING_TESTS) || words.contains_any("tdd test-driven")
}

/// Whether a task that asks for failing tests also asks for the code that passes them.
pub fn asks_for_code(text: &str) -> bool {
    ProseWords::of(text).contains_any(
        "implement make-it-pass make-them-pass make-the-test-pass make-the-tests-pass",
    )
}

/// Whether a line says that a failure is old and none of the task's business.
pub fn disowns_a_failure(line: &str) -> bool {
    let words = ProseWords::of(line);
    words.contains_any(
        "pre-existing preexisting unrelated out-of-scope leave-it leave-them known-failure \
         known-failures",
    ) && !words.contains_any("fix mend repair")
}

/// Whether a line wants the tests that it names to pass. To name a test there is no leave to drop
/// or change it.
pub fn wants_tests_to_pass(line: &str) -> bool {
    let words = ProseWords::of(line);
    words.contains_any("pass passes passing keep fix mend repair run verify")
        && !words.contains_any("update change rename remove delete drop replace rewrite")
}
