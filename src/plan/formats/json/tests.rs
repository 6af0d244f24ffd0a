use miette::Diagnostic;

use crate::plan::{self, Check, Format, Mark, Plan, Tier};

const PROJECT: &str = include_str!("../../../../fixtures/plans/project.json");
const TASKMASTER: &str = include_str!("../../../../fixtures/plans/taskmaster.json");
const RALPH: &str = include_str!("../../../../fixtures/plans/ralph.json");

fn read(text: &str) -> Plan {
    plan::read(".claude/tasks.json", text.as_bytes()).unwrap()
}

#[test]
fn a_project_task_is_read_from_its_fields() {
    let plan = read(PROJECT);
    let [first, second] = &plan.tasks[..] else {
        panic!("two tasks")
    };
    assert_eq!(
        (plan.format, plan.title.as_str()),
        (Format::Project, "Bird log")
    );
    assert_eq!(plan.documents, [".claude/CONTEXT.md"]);
    assert_eq!(first.files, ["src/sighting.ts", "tests/"]);
    assert_eq!(first.documents, ["docs/needs.md#sightings"]);
    assert_eq!(
        (first.tier, second.tier),
        (Tier::Mechanical, Tier::Architecture)
    );
    assert_eq!(first.phase.as_ref().unwrap().title, "Phase 1");
    assert_eq!(second.depends_on, ["T001".into()]);
    assert!(
        first.text.contains("Keep times in UTC.") && first.text.contains("Ask about rare species.")
    );
    assert_eq!(
        first.checks[2],
        Check::Command {
            command: "npm run build".into(),
            timeout_seconds: Some(60)
        }
    );
    assert_eq!(
        plan.tasks
            .iter()
            .flat_map(|task| &task.checks)
            .map(Check::to_string)
            .collect::<Vec<_>>(),
        [
            "file_exists src/sighting.ts",
            "file_contains src/sighting.ts /export (class|function)/",
            "npm run build",
            "npm test",
            "npx tsc --noEmit",
            "npm run lint",
            "server_responds GET http://localhost:3000/map 200",
            "env_var_set MAP_KEY",
            "manual_verify Pins sit on land",
        ]
    );
}

#[test]
fn taskmaster_subtasks_are_steps_of_their_task() {
    let plan = read(TASKMASTER);
    assert_eq!(plan.format, Format::Taskmaster);
    assert_eq!(
        plan.tasks.iter().map(|task| task.mark).collect::<Vec<_>>(),
        [Mark::Done, Mark::Pending, Mark::Pending]
    );
    let task = &plan.tasks[1];
    assert_eq!(task.depends_on, ["3".into(), "1".into()]);
    assert_eq!(task.checks, [Check::command("npm test")]);
    assert!(task.text.contains("Use minutes from now.") && !task.text.contains("Animate"));
}

#[test]
fn taskmaster_runs_one_tag() {
    let tag = r#"{"tasks": [{"id": 1, "title": "One", "dependencies": []}]}"#;
    assert_eq!(read(tag).tasks.len(), 1);
    assert_eq!(read(&format!(r#"{{"search": {tag}}}"#)).tasks.len(), 1);
    assert!(
        read(&format!(r#"{{"search": {tag}, "master": {tag}}}"#)).notices[0].contains("search")
    );
    let error = plan::read(
        "t.json",
        format!(r#"{{"a": {tag}, "b": {tag}}}"#).as_bytes(),
    )
    .unwrap_err();
    assert!(error.message.contains(r#""a", "b""#), "{error}");
}

#[test]
fn ralph_stories_run_by_priority() {
    let plan = read(RALPH);
    let tasks: Vec<_> = plan
        .tasks
        .iter()
        .map(|task| (task.id.as_str(), task.mark))
        .collect();
    assert_eq!(
        (plan.format, tasks),
        (
            Format::Ralph,
            vec![("US-001", Mark::Done), ("US-002", Mark::Pending)]
        )
    );
    assert!(
        plan.tasks[1]
            .text
            .contains("- Nobody has one chore twice running")
    );
    assert_eq!(
        read(&RALPH.replace("false", "\"cancelled\"")).tasks[1].mark,
        Mark::Skipped
    );
}

#[test]
fn a_hash_follows_content_and_not_layout() {
    let hash = |text: &str| read(text).tasks[0].hash.clone();
    let mut value: serde_json::Value = serde_json::from_str(PROJECT).unwrap();
    value.sort_all_objects();
    assert_eq!(hash(&value.to_string()), hash(PROJECT));
    assert_ne!(hash(&PROJECT.replace("UTC", "local time")), hash(PROJECT));
}

#[test]
fn an_error_points_at_the_value() {
    for (good, bad, message) in [
        (
            "\"lint_passes\"",
            "\"looks_nice\"",
            "no kind of success criterion",
        ),
        (
            "\"export (class|function)\"",
            "\"export (\"",
            "regular expression",
        ),
        ("\"tests/\"", "\"../tests\"", "outside the repository"),
        (
            "\"docs/needs.md#sightings\"",
            "\"/etc/passwd\"",
            "outside the repository",
        ),
        ("\"pending\"", "\"finnished\"", "no status"),
        ("60", "\"soon\"", "whole number"),
        ("\"Record a sighting\"", "[1]", "must be text"),
    ] {
        let text = PROJECT.replacen(good, bad, 1);
        let error = plan::read("t.json", text.as_bytes()).unwrap_err();
        let label = error.labels().unwrap().next().unwrap();
        assert!(error.message.contains(message), "{error}");
        assert_eq!(&text[label.offset()..][..label.len()], bad);
    }
}

#[test]
fn other_json_is_no_plan() {
    for (text, message) in [
        (
            r#"{"version": "2.0.0", "tasks": [{"label": "build", "type": "shell"}]}"#,
            "not a plan",
        ),
        (r#"{"project": {}, "tasks": []}"#, "no tasks"),
        (r#"{"tasks": [{"id": 1},]}"#, "not valid JSON"),
        ("// Ours\n{\"tasks\": []}", "not valid JSON"),
        ("```json\n{\"tasks\": []}\n```", "not valid JSON"),
    ] {
        let error = plan::read(".claude/tasks.json", text.as_bytes()).unwrap_err();
        assert!(error.message.contains(message), "{error}");
    }
}

#[test]
fn a_phase_that_is_a_number_is_called_a_phase() {
    for (written, title) in [
        ("1", "Phase 1"),
        ("10.0", "Phase 10"),
        ("2.5", "Phase 2.5"),
        ("\"Launch\"", "Launch"),
    ] {
        let text = format!(
            r#"{{"project": {{}}, "tasks": [{{"id": "T1", "name": "a", "phase": {written}}}]}}"#
        );
        let task = read(&text).tasks.remove(0);
        assert_eq!(task.phase.unwrap().title, title);
    }
}
