use crate::plan::wording::Strings;
use crate::plan::{self, Check, Format, Mark, Plan};

const SAVED: &str = include_str!("../../../../fixtures/plans/saved.md");
const SPEC_KIT: &str = include_str!("../../../../fixtures/plans/spec-kit.md");
const KIRO: &str = include_str!("../../../../fixtures/plans/kiro.md");
const OPENSPEC: &str = include_str!("../../../../fixtures/plans/openspec.md");

fn read(text: &str) -> Plan {
    plan::read("specs/a/tasks.md", text.as_bytes()).unwrap()
}

/// The ids, with `+` after a task that is done, `?` after one that is skipped and `!` after one
/// that is blocked.
fn ids(plan: &Plan) -> String {
    let sign = |mark| match mark {
        Mark::Pending => "",
        Mark::Done => "+",
        Mark::Skipped => "?",
        Mark::Blocked => "!",
    };
    plan.tasks
        .iter()
        .map(|task| format!("{}{}", task.id, sign(task.mark)))
        .joined(" ")
}

#[test]
fn each_form_is_known_by_its_content() {
    for (text, format, expected) in [
        (SAVED, Format::Saved, "1+ 2"),
        (SPEC_KIT, Format::SpecKit, "T001+ T002 T003 T004 T005"),
        (KIRO, Format::Kiro, "1+ 2.1 2.2 2.3? 3 3.1"),
        (OPENSPEC, Format::Openspec, "1.1+ 1.2 2.1 2.2"),
        (
            "## SECTION 4: tasks\n* [ ] One\n\n**Given** a\n\n* [X] Two\n",
            Format::Saved,
            "1 2+",
        ),
        (
            "- [ ] [ID] [P?] Legend\n- [ ] **T001** One\n- [ ] [T002]: Two\n- [ ] TXXX Later",
            Format::SpecKit,
            "T001 T002",
        ),
        (
            "- [ ] T001 One\n```\n- [ ] T002 Sample\n```\n<!--\n- [ ] T003 Old\n-->",
            Format::SpecKit,
            "T001",
        ),
        (
            "- [ ] 1. One\n  - [ ] 1. Step\n  - [ ] Step\n- [ ]\\* 2. Two",
            Format::Kiro,
            "1 2?",
        ),
        (
            "- [x] **Task 1.1: One** ✅ COMPLETED\n- [ ] **Task 1.2: Two**",
            Format::Openspec,
            "1.1+ 1.2",
        ),
        (
            "-\u{a0}[\u{a0}]\u{a0}1.1\u{a0}A\n- [] 1.2 B\n- [/] 1.3 C\n- [ x] 1.4 D",
            Format::Openspec,
            "1.1 1.2 1.3 1.4+",
        ),
        (
            "# Tasks\n- [ ] 3 tests pass\n- [ ] Ship it",
            Format::Openspec,
            "1 2",
        ),
        (
            "### Task 1: One\n- [ ] 1. Step\n- [ ] 2. Step",
            Format::Markdown,
            "1",
        ),
    ] {
        let plan = read(text);
        assert_eq!(
            (plan.format, ids(&plan).as_str()),
            (format, expected),
            "{text}"
        );
        assert_eq!(
            read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))),
            plan
        );
    }
}

#[test]
fn a_few_checkboxes_make_no_plan() {
    let prose =
        "The shop keeps its stock in one table, and reads it through a cache.\n\n".repeat(5);
    for text in [
        "# Shop\n\n## Wishes\n\n- [ ] Dark mode\n".to_owned(),
        "# Implementation Plan: Stock\n\n## Constitution Check\n\n### Principle I\n\n- [ ] Tests \
         come first\n- [ ] No new service"
            .to_owned(),
        format!(
            "# Implementation Plan: Stock\n\n{prose}## Progress Tracking\n\n- [ ] Research is \
             complete"
        ),
        format!(
            "# Design\n\n## 1. Stock\n\n{prose}## 2. Success\n\n- [ ] A page loads in a second"
        ),
    ] {
        let error = plan::read("plan.md", text.as_bytes()).expect_err(&text);
        assert!(error.message.contains("not a plan"), "{error}");
    }
    assert_eq!(
        ids(&read(&format!(
            "# Stock\n\n{prose}## Tasks\n\n- [ ] Add the cache"
        ))),
        "1"
    );
    assert_eq!(
        ids(&read(
            "# Implementation Plan\n\n## Backend\n\n- [ ] Add the cache\n- [ ] Fill it"
        )),
        "1 2"
    );
}

#[test]
fn a_saved_task_has_its_gate_and_the_sections_before_it() {
    let plan = read(SAVED);
    assert_eq!(
        plan.tasks[1].checks,
        [Check::command("pytest tests/test_reminders.py")]
    );
    assert!(
        plan.tasks[1].text.contains("No mail for a returned book")
            && plan.tasks[1].text.ends_with("go out")
    );
    assert!(plan.preamble.ends_with("before a book is due."));
    assert_eq!(plan.manual_steps, ["A librarian has read the wording"]);
}

#[test]
fn a_spec_kit_task_has_its_phase_its_group_and_no_scope() {
    let plan = read(SPEC_KIT);
    let [_, seed, season, _, page] = &plan.tasks[..] else {
        panic!("five tasks")
    };
    assert_eq!(seed.title, "Add the seed model in src/models/seed.py");
    assert_eq!(
        (&seed.mentions[..], seed.declared_paths().len()),
        (&["src/models/seed.py".to_owned()][..], 0)
    );
    assert!(seed.group.is_some() && seed.group == season.group && seed.group != page.group);
    assert_eq!(page.depends_on, ["T002".into(), "T003".into()]);
    assert!(!page.text.contains("Checkpoint"));
    let phase = seed.phase.as_ref().unwrap();
    assert_eq!(phase.title, "Phase 2: Browse seeds / Models");
    assert_eq!(
        phase.introduction,
        "**Goal**: A gardener can list the seeds for a month."
    );
    assert_eq!(plan.documents[..2], ["specs/a/spec.md", "specs/a/plan.md"]);
}

#[test]
fn a_kiro_parent_is_its_childrens_phase() {
    let plan = read(KIRO);
    assert_eq!(plan.tasks[1].phase.as_ref().unwrap().title, "Predict tides");
    assert!(
        plan.tasks[1]
            .text
            .starts_with("- [ ] 2.1 Compute the height for an hour\n  - Sum")
    );
    assert!(!plan.tasks[1].text.contains("2.2"));
    assert!(plan.documents.contains(&"specs/a/design.md".to_owned()));
}

#[test]
fn asking_for_an_optional_task_keeps_its_hash() {
    let asked = read(&KIRO.replace("[ ]*", "[ ]"));
    assert_eq!(
        (asked.tasks[3].mark, &asked.tasks[3].hash),
        (Mark::Pending, &read(KIRO).tasks[3].hash)
    );
}
