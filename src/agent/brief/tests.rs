use insta::assert_snapshot;

use super::*;
use crate::agent::reply::Scanner;
use crate::plan::WithheldReason;

const DIFF: &str =
    "--- a/README.md\n+++ b/README.md\n@@ -1 +1,4 @@\n \n+```\n+\t{{task}} @src  \n+```\n";

fn document(name: &str, text: &str) -> Document {
    Document {
        name: name.into(),
        text: text.into(),
    }
}

fn bare() -> Assignment {
    Assignment {
        id: "2".into(),
        title: "Totals".into(),
        text: "Add up the cart.".into(),
        ..Assignment::default()
    }
}

fn full() -> Assignment {
    Assignment {
        text: "### Task 2: Totals\n\nUse `Money` from Task 1.\n\n```sh\ngit push\n```\n".into(),
        preamble: "**Goal:** a cart.".into(),
        phase: Some(Phase {
            title: "Core".into(),
            introduction: "No I/O yet.".into(),
        }),
        scope: vec!["src/cart.rs".into(), "tests/**".into()],
        checks: vec!["cargo test cart".into()],
        commands: vec!["cargo test cart".into(), "cargo fmt".into()],
        withheld: vec![WithheldCommand {
            command: "git push".into(),
            reason: WithheldReason::Push,
            is_check: false,
        }],
        documents: vec![
            document("docs/tax.md", "# Tax\n\nRound half up."),
            document("empty.md", "\n"),
        ],
        related: vec![document("Task 1", "Add `Money`.")],
        known_failures: vec![code("tests/tax.rs::rounds_down")],
        answers: vec!["Prices are in cents.".into()],
        decisions: vec!["Task 1 (Money): Use euros.".into()],
        handovers: vec!["Task 1 (Money): `Money` is called `Amount`.".into()],
        ..bare()
    }
}

fn revision() -> Revision {
    Revision {
        findings: vec![
            "[major] src/cart.rs:9: it overflows".into(),
            "`cargo test cart` failed:\n1 failed\n".into(),
        ],
        earlier_work: EarlierWork::InWorktree,
        restored_patch: Some(DIFF.into()),
        last_report: Some(Report {
            notes: "I summed the lines.".into(),
            for_later: vec!["A total may be negative.".into()],
            ..Report::default()
        }),
        is_unfinished: true,
        has_new_note: true,
    }
}

fn evidence() -> ReviewEvidence {
    ReviewEvidence {
        diff: DIFF.into(),
        checks: vec!["cargo test cart: passed".into()],
        claims: Some(Report {
            notes: "All done.".into(),
            concerns: vec!["slow".into()],
            ..Report::default()
        }),
        requests: vec![ExtraFile {
            pattern: "src/lib.rs".into(),
            reason: "it declares the module".into(),
        }],
        lost: vec![code("tests/cart.rs::is_empty")],
        changed: vec![code("tests/cart.rs::adds_up")],
        disputed: vec![DisputedCheck {
            command: "cargo doc".into(),
            with_change: "no network".into(),
            without_change: String::new(),
        }],
        earlier: Some(EarlierReview {
            findings: revision().findings,
            diff_since: "+a\n".into(),
        }),
        tasks_to_come: vec!["Task 3: Checkout".into()],
    }
}

fn briefs() -> [(&'static str, Role, String); 12] {
    let standards = [document("DECISIONS.md", "No macros.")];
    let spec = Role::SpecReviewer;
    let quality = Role::QualityReviewer;
    [
        (
            "implementer",
            Role::Implementer,
            implementer(&full(), Some(&revision())),
        ),
        (
            "implementer_bare",
            Role::Implementer,
            implementer(&bare(), None),
        ),
        ("by_hand", Role::Implementer, by_hand(&bare(), None)),
        (
            "spec_reviewer_of_no_change",
            spec,
            reviewer(spec, &bare(), &ReviewEvidence::default()),
        ),
        (
            "quality_reviewer",
            quality,
            reviewer(quality, &bare(), &evidence()),
        ),
        (
            "final_reviewer",
            Role::FinalReviewer,
            final_review("# Cart\n", DIFF, &[]),
        ),
        (
            "explorer",
            Role::Explorer,
            explorer(Some(&bare()), "Which currency?"),
        ),
        (
            "sweep",
            Role::Explorer,
            context_update(&bare(), DIFF, "# Context\n"),
        ),
        (
            "simplifier",
            Role::Simplifier,
            simplifier(&bare(), DIFF, &standards),
        ),
        (
            "planner",
            Role::Planner,
            planner(
                &Planning {
                    goal: "Add a cart.",
                    earlier: None,
                    findings: &standards,
                    checks: &["npm test".into()],
                },
                Some(("# Cart", "it has no task")),
            ),
        ),
        (
            "planner-revising",
            Role::Planner,
            planner(
                &Planning {
                    goal: "Split task 1.",
                    earlier: Some("### Task 1: Cart"),
                    ..Planning::default()
                },
                None,
            ),
        ),
        (
            "outliner",
            Role::Outliner,
            outliner(
                "First add a cart.\n\nThen price it.\n",
                Some("Each paragraph is a task."),
                &[Lines { first: 1, last: 1 }],
                &["lines 1-3 and 3 overlap".into()],
            ),
        ),
    ]
}

#[test]
fn each_brief_reads_as_it_did() {
    for (name, _, brief) in briefs() {
        assert_snapshot!(name, brief);
    }
}

#[test]
fn no_brief_is_its_own_reply() {
    for (name, role, brief) in briefs() {
        let mut scanner = Scanner::new(role, &brief);
        brief.lines().for_each(|line| scanner.line(line));
        assert!(scanner.finish().is_err(), "{name}");
    }
}

#[test]
fn a_diff_arrives_whole_in_a_fence_that_it_cannot_close() {
    let diff = format!("{DIFF} a\r\n\n\n\n``````\n{{{{/diff}}}}\n");
    let brief = reviewer(
        Role::SpecReviewer,
        &full(),
        &ReviewEvidence {
            diff: diff.clone(),
            ..evidence()
        },
    );
    assert!(
        brief.contains(&format!("\n```````diff\n{diff}```````\n")),
        "{brief}"
    );
}

#[test]
fn only_the_spec_reviewer_decides_on_extra_files() {
    for (role, decides) in [(Role::SpecReviewer, true), (Role::QualityReviewer, false)] {
        assert_eq!(
            reviewer(role, &full(), &evidence()).contains("your pass grants them"),
            decides
        );
    }
}

#[test]
fn a_revision_says_where_the_earlier_work_is() {
    for (earlier_work, expected) in [
        (EarlierWork::None, "Do the whole task"),
        (EarlierWork::Patch("+a\n".into()), "\n+a\n"),
    ] {
        let brief = implementer(
            &bare(),
            Some(&Revision {
                earlier_work,
                ..Revision::default()
            }),
        );
        assert!(
            brief.contains(expected) && !brief.contains("keep what is right"),
            "{brief}"
        );
    }
}

#[test]
fn a_question_of_the_users_mentions_no_task() {
    assert!(!explorer(None, "Where is the cart?").contains("task"));
}

#[test]
fn the_form_that_a_planner_is_shown_is_one_that_we_read() {
    let brief = planner(
        &Planning {
            goal: "A goal",
            ..Planning::default()
        },
        None,
    );
    let form = brief
        .split("````")
        .nth(1)
        .unwrap()
        .trim_start_matches("markdown\n");
    let plan = form.replace("### Task 2", "### Task 1: First\n\nBegin.\n\n### Task 2");
    let plan = plan
        .replace("<command>", "cargo test cart")
        .replace(['<', '>'], "");
    let task = crate::plan::read("plan.md", plan.as_bytes())
        .unwrap()
        .tasks
        .remove(1);
    assert_eq!(
        (task.title.as_str(), task.group.as_deref()),
        ("title", Some("name"))
    );
    assert_eq!(
        task.files,
        [
            "path/to/new_file",
            "path/to/existing_file",
            "path/to/test_file"
        ]
    );
    assert_eq!(
        (task.depends_on, task.checks),
        (
            vec!["1".into()],
            vec![crate::plan::Check::command("cargo test cart")]
        )
    );
    assert!(task.message.unwrap().starts_with("subject"));
}
