use proptest::prelude::*;

use super::*;

fn findings(body: &str) -> Vec<String> {
    review(body)
        .unwrap()
        .findings
        .iter()
        .map(ToString::to_string)
        .collect()
}

#[test]
fn a_verdict_is_read_however_it_is_dressed() {
    for (body, verdict) in [
        ("verdict: PASS", Verdict::Pass),
        ("  Verdict : pass.\nconfidence: high", Verdict::Pass),
        ("**Verdict:** **PASS** ✅", Verdict::Pass),
        (
            "- **verdict**: `PASS` (no issues)\n- findings: none",
            Verdict::Pass,
        ),
        ("verdict:\n  \"PASS\"\nfindings: []", Verdict::Pass),
        (
            "```yaml\nverdict: PASS\nfindings:\n  - None.\n```",
            Verdict::Pass,
        ),
        (
            "verdict: PASS\nfindings: none\nSummary: all is well",
            Verdict::Pass,
        ),
        (
            "verdict: PASS\nfindings: None - the change is as asked",
            Verdict::Pass,
        ),
        (
            "verdict: PASS\nnotes: |\n  verdict: NEEDS_REVISION, I first thought",
            Verdict::Pass,
        ),
        ("verdict: Pass with notes", Verdict::PassWithNotes),
        ("verdict: pass-with-notes - nearly", Verdict::PassWithNotes),
    ] {
        assert_eq!(
            review(body),
            Ok(Review {
                verdict,
                findings: Vec::new(),
                for_later: Vec::new(),
            }),
            "{body}"
        );
    }
}

#[test]
fn a_doubtful_verdict_is_none() {
    for body in [
        "",
        "PASS",
        "verdict:",
        "verdict: PASS | PASS_WITH_NOTES | NEEDS_REVISION",
        "verdict: PASS, PASS_WITH_NOTES, NEEDS_REVISION",
        "verdict: PASS or NEEDS_REVISION",
        "verdict: pass (or needs revision)",
        "verdict: PASS/FAIL",
        "verdict: NOT PASS",
        "verdict: 不 PASS",
        "verdict: PASSABLE",
        "verdict: PASS?",
        "verdict: PASS\nverdict: NEEDS_REVISION\nfindings: a bug",
        "verdict: NEEDS_REVISION",
        "verdict: NEEDS_REVISION\nfindings: none",
        "verdict: NEEDS_REVISION\nfindings:\n  - [major]\n  -",
        "verdict: PASS\nfindings:\n  - [critical|major|minor] a.rs:1: what is wrong",
    ] {
        assert!(review(body).is_err(), "{body}");
    }
}

#[test]
fn no_finding_is_lost_or_softened() {
    let table: &[(&str, &[&str])] = &[
        (
            "findings:\n  - [major] a.rs:1: x\n  - [MINOR] [Plan] y",
            &["[major] a.rs:1: x", "[minor] [plan] y"],
        ),
        (
            "findings:\n- [plan][critical] x\n* **[major, plan]** y",
            &["[critical] [plan] x", "[major] [plan] y"],
        ),
        (
            "findings:\n1. **Critical**: x\n2) (major) y\n3. Major: z",
            &["[critical] x", "[major] y", "[major] z"],
        ),
        (
            "findings:\n[major] x\n[minor] y",
            &["[major] x", "[minor] y"],
        ),
        (
            "findings:\n  [major] x\n  [minor] y",
            &["[major] x", "[minor] y"],
        ),
        (
            "findings:\nminor: x\ncritical: y",
            &["[minor] x", "[critical] y"],
        ),
        (
            "findings:\n  minor: x\n  critical: y",
            &["[minor] x", "[critical] y"],
        ),
        ("findings: |\n  - [major] x", &["[major] x"]),
        ("findings: [major] a[0] is read", &["[major] a[0] is read"]),
        (
            "findings: [\"[major] x, y\", '[minor] z']",
            &["[major] x, y", "[minor] z"],
        ),
        (
            "findings:\n  - [major] x\n    verdict: wrong\n    - and more",
            &["[major] x verdict: wrong and more"],
        ),
        (
            "findings:\n  - a.rs:4: [critical] x",
            &["[critical] a.rs:4: [critical] x"],
        ),
        (
            "findings:\n  - severity: major\n    text: x",
            &["[major] severity: major text: x"],
        ),
        (
            "findings:\n  - high latency - see [a]",
            &["[minor] high latency - see [a]"],
        ),
        (
            "findings:\n  - None of the tests run",
            &["[minor] None of the tests run"],
        ),
        ("    findings:\n      - [major] x", &["[major] x"]),
        ("- [major] x", &["[major] x"]),
    ];
    for (body, expected) in table {
        assert_eq!(
            findings(&format!("verdict: PASS\n{body}")),
            *expected,
            "{body}"
        );
    }
    assert_eq!(
        findings("verdict: NEEDS_REVISION\nfindings:\n  - x\n  - [minor] y"),
        ["[major] x", "[minor] y"]
    );
}

#[test]
fn every_field_of_a_report_is_read() {
    let body = "task_id: 3\nStatus: done with concerns\nconcerns: [one, \"two, \
                three\"]\nextra_files:\n\x20 - `src/lib.rs`: it declares: the module\n  - \
                ./a/{b,c}.rs, *.md - generated\n  - path: d.rs\n    reason: why\nwrong_check: \
                N/A\nquestion: Which port,\n  80 or 443?\nblocker: none\nRequired action: 'Add \
                it'\nsimplification_requested: True\nnotes: |\n  First.\n\n    status: \
                200\nnext_task: null";
    let extra = |pattern: &str, reason: &str| ExtraFile {
        pattern: pattern.into(),
        reason: reason.into(),
    };
    let expected = Report {
        status: ReportStatus::DoneWithConcerns,
        concerns: vec!["one".into(), "two, three".into()],
        extra_files: vec![
            extra("src/lib.rs", "it declares: the module"),
            extra("a/{b,c}.rs", "generated"),
            extra("*.md", "generated"),
            extra("d.rs", "why"),
        ],
        question: Some("Which port,\n80 or 443?".into()),
        required_action: Some("Add it".into()),
        simplification_requested: true,
        notes: "First.\n\n  status: 200".into(),
        ..Report::default()
    };
    assert_eq!(report(body), Ok(expected));
}

#[test]
fn the_completion_signal_of_a_project_is_read() {
    let body = "task_id: T005\ntask_name: Cart\nstatus: completed\nduration_minutes: \
                4\n\nfiles_created:\n  - a.ts\n\nfiles_modified:\n  - b.ts (added totals)\n  - \
                app/(shop)/[id].ts\nfiles_deleted: []\n\nsuccess_criteria:\n  - [PASS] it \
                builds\n  - [FAIL] it answers\n\nblocker: none\ncontext_updated: true";
    let report = report(body).unwrap();
    assert_eq!((report.status, report.blocker), (ReportStatus::Done, None));
    assert_eq!(report.files, ["a.ts", "b.ts", "app/(shop)/[id].ts"]);
    assert_eq!(
        report.concerns,
        ["a success criterion is not met: it answers"]
    );
}

#[test]
fn a_report_needs_one_status() {
    for body in [
        "notes: done",
        "status: DONE | BLOCKED",
        "status: [completed|blocked|failed]",
        "status: nearly",
    ] {
        assert!(report(body).is_err(), "{body}");
    }
    assert_eq!(
        report("status: failed").unwrap().status,
        ReportStatus::Failed
    );
}

#[test]
fn an_answer_keeps_its_lines() {
    for (body, found, text) in [
        (
            "status: FOUND\nanswer: |\n  Port: 80\n    - a.rs:1",
            true,
            "Port: 80\n  - a.rs:1",
        ),
        (
            "status: FOUND\nanswer: |\nIt is 80.\nEvidence: a.rs",
            true,
            "It is 80.\nEvidence: a.rs",
        ),
        ("status: FOUND\nanswer: No", true, "No"),
        ("status: not found", false, ""),
    ] {
        assert_eq!(
            answer(body),
            Ok(ExplorerAnswer {
                found,
                text: text.into()
            }),
            "{body}"
        );
    }
    assert!(answer("status: FOUND\nanswer: |").is_err());
}

proptest! {
    #![proptest_config(crate::plan::tests::seeded())]

    #[test]
    fn no_body_panics_or_passes_without_saying_so(
        body in r#"(verdict|findings|status|extra_files|answer|major|DONE|NEEDS_REVISION|[-:|*\[\](),"' \n\té—]){0,40}"#
    ) {
        let _ = (report(&body), answer(&body), plan(&body));
        prop_assert!(review(&body).ok().is_none_or(|review| review.verdict == Verdict::NeedsRevision));
    }
}
