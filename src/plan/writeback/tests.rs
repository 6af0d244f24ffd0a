use proptest::prelude::*;

use super::*;
use crate::id::Digest;
use crate::plan::{self, Mark};

const PLAN: &str = ".claude/plan";
const HEADINGS: &str = "### Task 1: One\n\n**Status:** PENDING\n\n- [ ] Step\n\n### Task 2: \
                        Two\n\n- Status: `pending` (for now)\n\n### [ ] Task 3: Three\n\n### Task \
                        4: Four [Pending]\n";
const KIRO: &str = include_str!("../../../fixtures/plans/kiro.md");
const PROJECT: &str = include_str!("../../../fixtures/plans/project.json");
const PLANS: [&str; 8] = [
    HEADINGS,
    KIRO,
    PROJECT,
    include_str!("../../../fixtures/plans/saved.md"),
    include_str!("../../../fixtures/plans/spec-kit.md"),
    include_str!("../../../fixtures/plans/openspec.md"),
    include_str!("../../../fixtures/plans/taskmaster.json"),
    include_str!("../../../fixtures/plans/ralph.json"),
];

fn record_of(task: &str, status: RecordedStatus) -> TaskRecord {
    TaskRecord {
        task: task.into(),
        title: "A title".into(),
        status,
        commit: Some("0123456789abcdef".into()),
        finished: "2026-03-04T05:06:07.8Z".parse().ok(),
        created: vec!["a.ts".into()],
        notes: "Went well.".into(),
        ..TaskRecord::default()
    }
}

fn blocked(task: &str, text: &str, resolved: bool) -> TaskRecord {
    let blockers = vec![Blocker {
        text: text.into(),
        required_action: Some("Set it".into()),
        resolved,
    }];
    TaskRecord {
        blockers,
        ..record_of(task, RecordedStatus::Blocked)
    }
}

/// The updated text. Also asserts that a second update changes nothing.
fn updated(format: Format, path: &str, text: &str, records: &[TaskRecord]) -> String {
    let once = |text: &str| {
        let source = (path == PLAN).then(|| Source::new(path, text));
        update(format, source.as_ref(), path, Some(text), records).unwrap()
    };
    let new = once(text).unwrap_or(text.into());
    assert_eq!(once(&new), None, "{new}");
    new
}

fn progress_file(name: &str, text: &str, records: &[TaskRecord]) -> String {
    updated(Format::Project, &format!(".claude/{name}"), text, records)
}

fn hashes(text: &str) -> Vec<Digest> {
    let plan = plan::read(PLAN, text.as_bytes()).unwrap();
    plan.tasks.into_iter().map(|task| task.hash).collect()
}

fn mark_all(text: &str, status: RecordedStatus) -> String {
    let plan = plan::read(PLAN, text.as_bytes()).unwrap();
    let records: Vec<_> = plan
        .tasks
        .iter()
        .map(|task| record_of(task.id.as_str(), status))
        .collect();
    updated(plan.format, PLAN, text, &records)
}

#[test]
fn marking_is_read_back_and_changes_no_hash() {
    let tasks = |text: &str| plan::read(PLAN, text.as_bytes()).unwrap().tasks;
    for text in PLANS {
        let done = mark_all(text, RecordedStatus::Done);
        let reverted = mark_all(&done, RecordedStatus::Reverted);
        assert!(
            tasks(&done).iter().all(|task| task.mark == Mark::Done),
            "{done}"
        );
        assert!(
            tasks(&reverted).iter().all(|task| task.mark != Mark::Done),
            "{reverted}"
        );
        for marked in [
            done,
            reverted,
            mark_all(text, RecordedStatus::Blocked),
            mark_all(text, RecordedStatus::Skipped),
        ] {
            assert_eq!(hashes(&marked), hashes(text), "{marked}");
        }
    }
}

#[test]
fn a_byte_order_mark_and_crlf_are_kept() {
    let saved_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for text in PLANS {
        assert_eq!(
            mark_all(&saved_on_windows(text), RecordedStatus::Done),
            saved_on_windows(&mark_all(text, RecordedStatus::Done))
        );
    }
    let records = [
        blocked("T1", "No key", false),
        record_of("T2", RecordedStatus::Done),
    ];
    for name in [CONTEXT, PROGRESS_NOTES, BLOCKERS] {
        let text = "# Book\n\n## Active\n\nNone.\n\n## Other\n";
        assert_eq!(
            progress_file(name, &saved_on_windows(text), &records),
            saved_on_windows(&progress_file(name, text, &records))
        );
    }
}

#[test]
fn a_status_keeps_its_style() {
    let expected = HEADINGS
        .replace("PENDING", "DONE")
        .replace("pending", "done")
        .replace("Pending", "Done");
    assert_eq!(
        mark_all(HEADINGS, RecordedStatus::Done),
        expected.replace("[ ] Task", "[x] Task")
    );
}

#[test]
fn what_the_hash_covers_is_never_taken_for_a_mark() {
    for text in [
        "### Task 1: A\n\nStatus:\n  PENDING\n",
        "### Task 1: A\nFile: `a.py`\n- [ ] Status: pending\n",
        "### Task 1: `a [Pending]`\n",
    ] {
        assert_eq!(mark_all(text, RecordedStatus::Done), text);
    }
}

#[test]
fn a_parent_is_ticked_with_its_last_required_child() {
    let done = ["2.1", "2.2"].map(|id| record_of(id, RecordedStatus::Done));
    let one = KIRO.replace("[-] 2.1", "[x] 2.1");
    assert_eq!(updated(Format::Kiro, PLAN, KIRO, &done[..1]), one);
    assert_eq!(
        updated(Format::Kiro, PLAN, KIRO, &done),
        one.replace("[ ] 2.", "[x] 2.")
    );
}

#[test]
fn tasks_json_changes_only_in_its_progress_fields() {
    let expected = PROJECT
        .replace("\"completed_tasks\": 0", "\"completed_tasks\": 1")
        .replacen("\"pending\"", "\"completed\"", 1)
        .replace(
            "\"completed_at\": null",
            "\"completed_at\": \"2026-03-04T05:06:07Z\"",
        )
        .replace("species.\"", "species.\\n\\nWent well.\"")
        .replace(
            "\"pending\"",
            "\"blocked\",\n      \"blocked_reason\": \"No key\",\n      \"notes\": \"Went well.\"",
        );
    let records = [
        blocked("T001", "Old", true),
        record_of("T001", RecordedStatus::Done),
        blocked("T002", "No key", false),
    ];
    assert_eq!(updated(Format::Project, PLAN, PROJECT, &records), expected);
}

#[test]
fn progress_notes_only_grow() {
    let done = progress_file(
        PROGRESS_NOTES,
        "",
        &[record_of("T005", RecordedStatus::Done)],
    );
    assert_eq!(
        done,
        "# Progress notes\n\n### [T005] A title\n\n- **Status:** completed (01234567)\n- \
         **Finished:** 2026-03-04T05:06:07Z\n- **Created:** `a.ts`\n\n**Notes:**\n\n> Went well.\n"
    );
    let reverted = progress_file(
        PROGRESS_NOTES,
        &done,
        &[record_of("T005", RecordedStatus::Reverted)],
    );
    assert!(reverted.strip_prefix(&done).unwrap().contains("reverted"));
}

#[test]
fn context_holds_what_has_landed_and_no_more() {
    let text = "# Context\n\n## Landed tasks\n\n---\n\n## Conventions\n\nTabs.\n";
    let landed = progress_file(
        CONTEXT,
        text,
        &[TaskRecord {
            context: Some("Times are UTC.".into()),
            ..record_of("T1", RecordedStatus::Done)
        }],
    );
    assert!(
        landed.ends_with("> Times are UTC.\n\n---\n\n## Conventions\n\nTabs.\n"),
        "{landed}"
    );
    assert_eq!(
        progress_file(
            CONTEXT,
            &landed,
            &[record_of("T1", RecordedStatus::Reverted)]
        ),
        text
    );
}

#[test]
fn a_blocker_is_numbered_and_moves_when_it_is_resolved() {
    let layout = |active: &str, resolved: &str| {
        format!(
            "## Active Blockers\n{active}\n## Resolved Blockers\n\n### [B007] Old\n{resolved}\n## \
             Template\n\n```\n### [B999] x\n```\n"
        )
    };
    let record = "\n### [B008] No key\n\n- **Severity:** blocking\n- **Blocked tasks:** \
                  T2\n\n**Required action:**\n\n> Set it\n";
    let active = progress_file(
        BLOCKERS,
        &layout("\n_None._\n", ""),
        &[blocked("T2", "No key", false)],
    );
    assert_eq!(active, layout(record, ""));
    assert_eq!(
        progress_file(BLOCKERS, &active, &[blocked("T2", "No key", true)]),
        layout("", record)
    );
}

#[test]
fn no_progress_file_is_made_to_say_nothing() {
    for path in paths(Format::Project, PLAN) {
        assert_eq!(
            update(Format::Project, None, &path, None, &[]).unwrap(),
            None
        );
    }
    assert_eq!(paths(Format::Kiro, PLAN), [PLAN]);
}

/// Pieces that mean something to one reader or another.
const PIECES: &str = r#"(\n|\r|\r\n|  |é|计|- \[ \] |- \[x\]\* |[0-9]\.|T00[12] |#{1,3} |\[T1\]|Status: |DONE|```|<!--|-->|---|[\[\]{}(),:"*>]|null|Task 1)"#;

proptest! {
    #![proptest_config(crate::plan::tests::seeded())]

    #[test]
    fn an_agents_text_forges_no_heading(pieces in prop::collection::vec(PIECES, 0..12)) {
        let agent_text = pieces.concat();
        let mut done = TaskRecord { title: agent_text.clone(), notes: agent_text.clone(), ..blocked("T1", &agent_text, false) };
        done.status = RecordedStatus::Done;
        done.context = Some(agent_text.clone());
        done.created = vec![agent_text];
        for (name, headings) in [(PROGRESS_NOTES, 2), (CONTEXT, 3), (BLOCKERS, 3)] {
            let text = progress_file(name, "", std::slice::from_ref(&done));
            let lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches(['>', ' ']));
            prop_assert_eq!(lines.filter(|line| line.starts_with('#')).count(), headings, "{}", text);
        }
    }

    #[test]
    fn a_damaged_plan_is_refused_or_marked_and_nothing_panics(
        text in prop::sample::select(&PLANS[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4_usize, PIECES), 1..6),
    ) {
        let mut text: Vec<char> = text.chars().collect();
        for (at, cut, piece) in edits {
            let at = at.index(text.len());
            text.splice(at..text.len().min(at + cut), piece.chars());
        }
        let text = String::from_iter(text);
        if plan::read(PLAN, text.as_bytes()).is_ok() {
            prop_assert_eq!(hashes(&text), hashes(&mark_all(&text, RecordedStatus::Done)), "{}", text);
        }
    }

    #[test]
    fn any_progress_file_keeps_its_lines(pieces in prop::collection::vec(prop_oneof![PIECES, "\n## (Active|Landed tasks)\n"], 0..12)) {
        let text = pieces.concat();
        let records = [blocked("T2", "No key", false), record_of("T3", RecordedStatus::Done)];
        for path in &paths(Format::Project, PLAN)[1..] {
            let new = update(Format::Project, None, path, Some(&text), &records).unwrap().unwrap();
            prop_assert!(text.lines().all(|line| new.contains(line.trim())), "{}", new);
        }
    }
}
