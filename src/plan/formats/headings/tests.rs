use crate::plan::Tier::{Architecture, Integration, Mechanical};
use crate::plan::tests::{plan, task};
use crate::plan::wording::Strings;
use crate::plan::{Mark, Plan};

fn ids(plan: &Plan) -> String {
    plan.tasks.iter().map(|task| task.id.as_str()).joined(" ")
}

#[test]
fn every_form_of_a_heading_is_read() {
    for (heading, id, title) in [
        ("### Task 3: Add it", "3", "Add it"),
        ("## Task 05 — Add it", "05", "Add it"),
        ("#### TASK\u{a0}4b.1 - Add it ####", "4b.1", "Add it"),
        ("## task 1.2. Add it", "1.2", "Add it"),
        ("## **Task A1: Add it**", "A1", "Add it"),
        (
            "## Task B: Add `[P]x` to app/[id]",
            "B",
            "Add `[P]x` to app/[id]",
        ),
        ("## Task #0 Add it", "0", "Add it"),
        ("## Task 7", "7", "Task 7"),
        ("### 任务6.3：添加", "6.3", "添加"),
        ("### Tâche 2 : Café", "2", "Café"),
        ("### Task 1: Add it [PARALLEL_GROUP: A]", "1", "Add it"),
        ("### [P] Task 1: Add it (DONE)", "1", "Add it"),
        ("### ✅ Task 1: Add it", "1", "Add it"),
        ("### Task 1: Show ✅", "1", "Show ✅"),
        ("\x1b[1m### Task 1: Add\x07 it\x1b[0m\0", "1", "Add it"),
    ] {
        let plan = plan(heading);
        assert_eq!(
            (plan.tasks[0].id.as_str(), plan.tasks[0].title.as_str()),
            (id, title),
            "{heading}"
        );
    }
}

#[test]
fn only_real_task_headings_count() {
    for (text, expected) in [
        (
            "## Tasks\n## Task overview\n## Task 1: a\n## Task 1's limits\n## Task 1 notes\n## \
             Task 2: b",
            "1 2",
        ),
        (
            "## Task 1: a\n```md\n## Task 8: x\n```\n~~~\n## Task 9: x\n~~~\n## Task 2: b",
            "1 2",
        ),
        (
            "## Task 1: a\n```md\n```sh\nx\n```\n## Task 9: x\n```\n## Task 2: b",
            "1 2",
        ),
        (
            "## Task 1: a\n````md\n```\n## Task 9: x\n````\n## Task 2: b",
            "1 2",
        ),
        (
            "## Task 1: a\n```py\nleft = open\n## Task 2: b\n```py\nx\n```\n## Task 3: c",
            "1 2 3",
        ),
        (
            "## Task 1: a\n<!--\n## Task 9: x\n-->\n### Task 2: b",
            "1 2",
        ),
        (
            "## Task 1: both\nIn two parts.\n### Task 1a: a\n### Task 1b: b\n## Task 2: c",
            "1a 1b 2",
        ),
        (
            "## Phase 1\n### Task 1: a\n## Phase 2\n### Task 1: b\n### Task 2: c",
            "1.1 2.1 2.2",
        ),
        (
            "## Section 3\n### Task 9: why\n## Section 4 — Tasks\n- [ ] a\n- [ ] b",
            "1 2",
        ),
        (
            "## Section 4 — Tasks\n### Task 9: a\n- [ ] Step 1\n- [ ] Step 2",
            "9",
        ),
        (
            "## Step 1: a\nFile: `a.py`\n## Step 2: b\nFile: `b.py`",
            "1 2",
        ),
        (
            "# Cart\n## Tasks\n1. Add it\n   - with care\n1. Test it\n## Risks\n1. None",
            "1 2",
        ),
    ] {
        assert_eq!(ids(&plan(text)), expected, "{text}");
    }
}

#[test]
fn a_task_gets_the_preamble_and_its_phase_and_no_trailing_section() {
    let plan = plan(
        "# Cart\n\n> **For agentic workers:** REQUIRED SUB-SKILL: Use a skill to implement this \
         plan\n> task-by-task.\n\n**Goal:** totals. See `docs/spec.md` and `.env`.\n\n## \
         Constraints\n\nNo floats.\n\n## Phase 1: Core\n\nKeep it pure.\n\n### Task 1: \
         a\n\nOne.\n\n#### Notes\n\nMore.\n\n---\n\n## Phase 2: Shell\n\n### Task 2: \
         b\n\nTwo.\n\n## Manual testing\n\n- [ ] Buy a **hat**\n\n## Summary\n\nRun: `pytest`\n",
    );
    assert_eq!(plan.title, "Cart");
    assert_eq!(
        plan.preamble,
        "# Cart\n\n**Goal:** totals. See `docs/spec.md` and `.env`.\n\n## Constraints\n\nNo \
         floats."
    );
    assert_eq!(
        (plan.references, plan.manual_steps),
        (
            vec!["docs/spec.md".to_owned()],
            vec!["Buy a hat".to_owned()]
        )
    );
    let [first, second] = &plan.tasks[..] else {
        panic!("two tasks")
    };
    assert_eq!(first.text, "### Task 1: a\n\nOne.\n\n#### Notes\n\nMore.");
    assert_eq!(
        (second.text.as_str(), second.checks.len()),
        ("### Task 2: b\n\nTwo.", 0)
    );
    let phases: Vec<_> = plan
        .tasks
        .iter()
        .flat_map(|task| &task.phase)
        .map(|it| (&*it.title, &*it.introduction))
        .collect();
    assert_eq!(
        phases,
        [("Phase 1: Core", "Keep it pure."), ("Phase 2: Shell", "")]
    );
}

#[test]
fn a_status_is_read() {
    for (body, mark) in [
        ("Status: DONE", Mark::Done),
        ("- **Status**: done(4f2a9c1)", Mark::Done),
        ("**Status:** ✅ Complete", Mark::Done),
        ("Status: skipped", Mark::Skipped),
        ("Status: PENDING", Mark::Pending),
        ("Status: blocked until it is done", Mark::Blocked),
        ("Status: not done", Mark::Pending),
        ("- [x] Step 1: done\n- [ ] Step 2", Mark::Pending),
        ("- [x] Step 1\n- [x] Step 2", Mark::Done),
        ("Status: pending\n\n- [x] Step 1", Mark::Pending),
        (
            "The row must read:\n\n- id: 7\n- status: completed",
            Mark::Pending,
        ),
        ("- Store the order\n  - Status: Completed", Mark::Pending),
        (
            "| Field | Value |\n|---|---|\n| Status | Done |",
            Mark::Done,
        ),
        ("```\nStatus: DONE\n```", Mark::Pending),
    ] {
        assert_eq!(task(body).mark, mark, "{body}");
    }
}

#[test]
fn groups_are_read() {
    let plan = plan(
        "## Task 1: a [PARALLEL_GROUP: A]\n## Task 2: b [parallel_group:a]\n## Task 3: c [P]\n## \
         Task 4: d\n- **Independent**: true\n## Task 5: e\nIndependent: false",
    );
    let groups: Vec<_> = plan
        .tasks
        .iter()
        .map(|task| task.group.as_deref())
        .collect();
    assert_eq!(groups, [Some("a"), Some("a"), Some("P"), Some("P"), None]);
}

#[test]
fn dependencies_are_read() {
    for (field, expected) in [
        ("Depends on: Task 2", "2"),
        (
            "- **Dependencies**: Task 2 completes first (Task 9 of the old plan did too)",
            "2",
        ),
        ("Dependencies: Tasks 1, 3a complete first", "1 3a"),
        ("Depends on: Task 1 and Task 02", "1 2"),
        ("Depends on: Tasks 1–3a", "1 2 3a"),
        ("Depends on: T1, T3", "1 3a 3b"),
        ("Depends on: 1, 2", "1 2"),
        ("Depends on:\n- Task 1\n- Task 2: its types", "1 2"),
        ("Dependencies: none (unlike Task 2)", ""),
        ("Dependencies: sqlite3, zod 4", ""),
        ("Depends on: Task 9 of plan 2", ""),
    ] {
        let plan = plan(&format!(
            "## Task 1: a\n## Task 2: b\n## Task 3a: c\n## Task 3b: d\n## Task 4: e\n{field}"
        ));
        let found = plan.tasks[4].depends_on.iter().map(|id| id.as_str());
        assert_eq!(found.joined(" "), expected, "{field}");
    }
}

#[test]
fn the_tier_comes_from_the_plan_or_else_from_the_task() {
    let code = "```python\ndef total(cart):\n    return sum(cart)\n```";
    for (body, tier, reason) in [
        ("Complexity: trivial", Mechanical, "the plan says trivial"),
        (
            "**Complexity:** Simple (one line)",
            Mechanical,
            "the plan says simple",
        ),
        (
            &format!("File: `a.py`\nComplexity: moderate\n{code}"),
            Integration,
            "the plan says moderate",
        ),
        (
            "- Complexity: complex",
            Architecture,
            "the plan says complex",
        ),
        (
            "Complexity: architecture",
            Architecture,
            "the plan says architecture",
        ),
        (
            &format!("File: `a.py`\n{code}"),
            Mechanical,
            "1 file, with the code spelled out",
        ),
        (
            "File: `a.py`\n\nComplexity: O(n)",
            Integration,
            "described in prose",
        ),
        (
            "Files: `{a,b,c,d}/{x,y}.py`",
            Architecture,
            "8 files, described in prose",
        ),
    ] {
        let task = task(body);
        assert_eq!(
            (task.tier, task.tier_reason.as_str()),
            (tier, reason),
            "{body}"
        );
    }
}

#[test]
fn the_hash_ignores_progress_and_nothing_else() {
    let hash = |text: &str| plan(text).tasks.remove(0).hash;
    let clean = hash("## Task 1: a\nDo it.\n- [ ] now\n```\nx\n```");
    // Checkpoints hold hashes, so this value must never change.
    assert_eq!(clean.as_str(), "e695a8156452ede2915b4f79");
    for same in [
        "## Task 1: a\n\n**Status:** DONE\nDo it.\n- [x] now\n```\nx\n```",
        "## Task 1: a ✅ DONE\r\nDo it.  \r\n- [X] now\r\n```\r\nx\r\n```\r\n- Status: \
         done(4f2a9c1)\r\n\r\n---\r\n## Summary",
    ] {
        assert_eq!(hash(same), clean, "{same}");
    }
    for other in [
        "## Task 1: b\nDo it.\n- [ ] now\n```\nx\n```",
        "## Task 1: a\nDo it.\n- [ ] later\n```\nx\n```",
        "## Task 1: a\nDo it.\n- [ ] now\n```\nx\nStatus: DONE\n```",
    ] {
        assert_ne!(hash(other), clean, "{other}");
    }
}

#[test]
fn mentions_and_manual_steps_are_noted() {
    let task = task(
        "File: `a.py`\n\nLike `lib/b.py`, see [it](docs/c.md), `plan.md` and \
         `user.name`.\n\n**Step 2: Test it by hand**",
    );
    assert_eq!(task.mentions, ["lib/b.py", "docs/c.md", "plan.md"]);
    assert_eq!(task.references, ["docs/c.md"]);
    assert_eq!(task.manual_steps, ["Step 2: Test it by hand"]);
}
