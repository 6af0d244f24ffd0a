use miette::Diagnostic;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::formats::MAX_TASKS;
use super::{Check, MAX_BYTES, Plan, Task, TypedTask, adhoc, path, read};
use crate::error::ErrorKind;

const STEPS: &str = include_str!("../../fixtures/plans/steps.md");
const FIELDS: &str = include_str!("../../fixtures/plans/fields.md");

pub fn plan(text: &str) -> Plan {
    read("plan.md", text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The only task of a plan, with this body.
pub fn task(body: &str) -> Task {
    plan(&format!("### Task 1: Do it\n\n{body}\n"))
        .tasks
        .remove(0)
}

/// Property tests try the same cases on every run, and write no file.
pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Each case is a task's body, and what `describe` must say of that task.
pub fn assert_tasks(cases: &[(&str, &str)], describe: fn(Task) -> String) {
    let found = cases
        .iter()
        .map(|(body, expected)| (body, describe(task(body)), expected));
    let wrong: Vec<_> = found
        .filter(|(_, found, expected)| found != *expected)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// The facts that a run acts on, as one line for each task.
fn understood(text: &str) -> Vec<String> {
    let line = |task: &Task| {
        let checks: Vec<_> = task.checks.iter().map(ToString::to_string).collect();
        let needs: Vec<_> = task.depends_on.iter().map(|id| id.as_str()).collect();
        format!(
            "{} {} {:?} {:?} {checks:?} {needs:?} {}",
            task.id,
            task.title,
            task.mark,
            task.declared_paths(),
            task.tier
        )
    };
    plan(text).tasks.iter().map(line).collect()
}

#[test]
fn a_plan_of_steps_is_understood() {
    assert_eq!(
        understood(STEPS),
        [
            r#"1 Add up a cart Pending ["shop/cart.py", "tests/test_cart.py", "shop/__init__.py"] ["pytest tests/test_cart.py"] [] mechanical"#,
            r#"2 Show the total Pending ["web/src/Cart.tsx"] ["cd web && npm test"] [] integration"#,
        ]
    );
}

#[test]
fn a_plan_of_fields_is_understood() {
    assert_eq!(
        understood(FIELDS),
        [
            r#"1 Number the receipts Done ["shop/receipt.py", "tests/test_receipt.py"] [] [] integration"#,
            r#"2 Print a receipt Pending ["shop/printer.py", "tests/test_printer.py"] ["pytest tests/test_printer.py"] ["1"] mechanical"#,
            r#"3 Write the reçu guide Pending ["docs/reçus.md"] ["grep -q columns docs/reçus.md"] [] integration"#,
        ]
    );
}

#[test]
fn a_file_as_people_save_it_gives_the_same_plan() {
    for clean in [STEPS, FIELDS] {
        assert_eq!(
            plan(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))),
            plan(clean)
        );
        for variant in [
            clean.replace('\n', "  \n"),
            clean.replace(' ', "\u{a0}"),
            clean
                .replace("Task", "TASK")
                .replace("Files", "files")
                .replace("Expected", "EXPECTED"),
            clean
                .replace("shop/", "shop\\")
                .replace("tests/", "tests\\"),
            clean.replace('ç', "c\u{327}"),
        ] {
            assert_eq!(understood(&variant), understood(clean), "{variant}");
        }
    }
}

#[test]
fn a_bad_plan_is_refused_with_its_cause_line_and_hint() {
    let too_many: String = (0..=MAX_TASKS)
        .map(|number| format!("## Task {number}\n"))
        .collect();
    let endless = "## Task 1\n".repeat(1_000_000);
    let cases: [(&[u8], &str, Option<usize>); 12] = [
        (b" \n", "plan.md is empty", None),
        (&vec![b'x'; MAX_BYTES + 1], "larger than 16 MB", None),
        (
            too_many.as_bytes(),
            "more than 10000 tasks",
            Some(MAX_TASKS + 1),
        ),
        (
            endless.as_bytes(),
            "the limit for a plan is 10000 tasks",
            Some(200_001),
        ),
        (b"## Task 1: a\ncaf\xe9", "not UTF-8", Some(2)),
        (b"# Notes\n\n## 1. Why\nSome prose.", "not a plan", Some(1)),
        (
            b"## Task 1: a\n\nDepends on: Task 7",
            "depends on task 7",
            Some(3),
        ),
        (
            b"## Task 1: a\nDepends on: Task 1",
            "cycle: 1 -> 1",
            Some(2),
        ),
        (
            b"## Task 1: a\nDepends on: Task 2\n## Task 2: b\nDepends on: Task 1",
            "cycle: 1 -> 2 -> 1",
            Some(2),
        ),
        (
            b"## Task 1: a\nFiles touched: a.py, ../outside.txt",
            "outside the repository",
            Some(2),
        ),
        (
            b"## Task 1: a\nFiles:\n- Modify: `/etc/hosts`",
            "outside the repository",
            Some(3),
        ),
        (
            b"## Task 1: a\nFile: `!src/*.rs`",
            "not a valid glob",
            Some(2),
        ),
    ];
    for (bytes, cause, line) in cases {
        let error = read("plan.md", bytes).expect_err(cause);
        assert!(
            error.message.contains(cause) && error.hint.is_some() && error.kind == ErrorKind::Usage,
            "{error:?}"
        );
        let position = error
            .labels()
            .and_then(|mut labels| labels.next())
            .map(|label| label.offset());
        let found = position.map(|position| bytes[..position].split(|&byte| byte == b'\n').count());
        assert_eq!(found, line, "{cause}");
    }
}

#[test]
fn the_smallest_plan_that_an_error_shows_is_one() {
    let help = read("plan.md", b"")
        .expect_err("it is empty")
        .hint
        .expect("it has a hint");
    assert_eq!(plan(&help).tasks.len(), 1);
}

#[test]
fn a_link_leads_from_the_plans_folder() {
    let plan = read(
        "docs/plans/a.md",
        b"## Task 1: a\nSee [the spec](../specs/b.md).",
    )
    .expect("a plan");
    assert_eq!(plan.tasks[0].references, ["docs/specs/b.md"]);
}

#[test]
fn requests_become_one_group_and_give_no_commands() {
    let request = |text: &str, own: &str| TypedTask {
        text: text.into(),
        own: vec![own.into()],
        checks: vec!["make".into()],
    };
    let plan = adhoc(&[
        request("Fix it\nVerify: `rm -rf x`", ".\\src\\*.rs"),
        request(&"word ".repeat(30), "."),
    ])
    .expect("a plan");
    let [first, second] = &plan.tasks[..] else {
        panic!("two tasks")
    };
    assert_eq!(
        (first.id.as_str(), first.title.as_str(), &first.checks),
        ("1", "Fix it", &vec![Check::command("make")])
    );
    assert_eq!(
        [first.declared_paths(), second.declared_paths()],
        [["src/*.rs"], ["**"]]
    );
    assert!(first.group.is_some() && first.group == second.group);
    assert!(second.title.ends_with("word…") && second.title.chars().count() <= 72);
    assert!(adhoc(&[request(" ", "a")]).is_err() && adhoc(&[request("a", "../b")]).is_err());
}

/// Pieces of syntax that mean something to a reader, separated by `¦`.
const FRAGMENTS: &str = "\
    \n¦\n¦\n\n¦ ¦  ¦\t¦\u{a0}¦é¦任务¦İ¦：¦（¦）¦。¦—¦✅¦## Task 2: ¦### Task 2a¦## Phase 1¦## \
     Tasks\n1. ¦# ¦- ¦- [x] ¦> \
     ¦|¦\n```bash\n¦\n```\n¦~~~¦<!--¦-->¦`¦`¦``¦**¦Files:¦\n**Files:**\n- Create: ¦\nRun: \
     `¦\nVerify: `¦\nExpected: ¦FAIL¦\nDepends on: Task ¦\nStatus: ¦Commit: ¦RED: ¦cd ¦git add \
     ¦git mv ¦git commit -m ¦rm ¦pytest ¦npm run ¦make ¦timeout ¦sh -c ¦export ¦if ¦&& \
     ¦&¦;¦<<¦<¦>¦$(¦$(cat <<¦EOF¦(¦)¦[¦]¦{¦}¦,¦'¦\"¦\\¦/¦../¦/home/a/b¦C:¦~¦a.py¦.¦*¦-¦:¦=¦1";

fn any_fragment() -> impl Strategy<Value = &'static str> {
    prop::sample::select(FRAGMENTS.split('¦').collect::<Vec<_>>())
}

/// Reads `text`. If it is a plan, asserts what the rest of the program relies on.
fn assert_sound(text: &str) {
    for task in read("plan.md", text.as_bytes())
        .map(|plan| plan.tasks)
        .unwrap_or_default()
    {
        assert!(
            !task.id.as_str().is_empty() && !task.title.contains('\n'),
            "{task:?}"
        );
        assert!(
            task.declared_paths()
                .iter()
                .all(|it| !path::is_outside(it) && !path::is_in_git_directory(it)),
            "{task:?}"
        );
        assert!(
            task.checks
                .iter()
                .filter_map(Check::shell_command)
                .all(|command| !command.trim().is_empty()),
            "{task:?}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(6),
        ..seeded()
    })]

    #[test]
    fn no_jumble_of_syntax_makes_a_reader_panic(fragments in prop::collection::vec(any_fragment(), 0..60)) {
        assert_sound(&fragments.concat());
        assert_sound(&format!("## Task 1: a\n{}", fragments.concat()));
        assert_sound(&format!("## Task 1: a\nRun:\n```sh\n{}\n```", fragments.concat()));
    }

    #[test]
    fn no_damage_to_a_plan_makes_a_reader_panic(
        clean in prop::sample::select(vec![STEPS, FIELDS]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), any_fragment()), 1..12),
    ) {
        let mut pieces: Vec<&str> = clean.split_inclusive([' ', '\n', '`']).collect();
        for (position, fragment) in edits {
            *position.get_mut(&mut pieces) = fragment;
        }
        assert_sound(&pieces.concat());
    }
}
