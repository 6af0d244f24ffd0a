//! What the files around a plan change about how it is read, and what is written back to it.

use serde_json::json;

use crate::kit::*;

fn dry_run(repo: &Repo, plan: &str) -> serde_json::Value {
    repo.sdd(&format!("run {plan} --dry-run --json"))
        .exits(0)
        .json()
}

#[test]
fn a_path_from_a_subdirectory_resolves_where_it_has_one_reading() {
    let body =
        "- Modify: `ui/a.js`\n- Create: `ui/new.js`\n- Modify: `lib/b.js`\n- Modify: `gone.js`";
    let repo = Repo::new(&format!("### Task 1: A\n\n**Files:**\n{body}\n"));
    for file in ["web/src/ui/a.js", "api/lib/b.js", "cli/lib/b.js"] {
        repo.write(file, "");
    }
    let plan = dry_run(repo.commit(), "plan.md");
    assert_eq!(
        plan["tasks"][0]["scope"],
        json!([
            "web/src/ui/a.js",
            "web/src/ui/new.js",
            "lib/b.js",
            "gone.js"
        ])
    );
    repo.sdd("run plan.md")
        .exits(3)
        .says("ui/a.js as web/src/ui/a.js")
        .says("lib/b.js, gone.js, which the repository does not have");
}

#[test]
fn a_file_that_an_earlier_task_creates_is_not_gone() {
    let repo = Repo::new(&plan([
        task(1).replace("Modify", "Create"),
        task_with(2, "", &["t1.txt"], ""),
    ]));
    assert_eq!(dry_run(&repo, "plan.md")["notices"], json!([]));
}

#[test]
fn a_plan_in_utf_16_is_read_and_ticked_in_its_own_encoding() {
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let encoded = |tick: char| -> Vec<u8> {
            let text = format!("\u{feff}# TODO\r\n\r\n- [{tick}] Add a café\r\n");
            text.encode_utf16().flat_map(to_bytes).collect()
        };
        let repo = Repo::new("");
        repo.write("plan.md", encoded(' '))
            .sdd("run plan.md --yes --merge")
            .exits(0);
        assert!(repo.calls("implementer")[0].brief.contains("Add a café"));
        assert_eq!(
            std::fs::read(repo.dir.join("plan.md")).unwrap(),
            encoded('x')
        );
    }
}

#[test]
fn a_merge_marks_each_shape_in_its_own_way() {
    let cursor = "---\nname: Cart\ntodos:\n  - id: '1'\n    content: Add it\n    status: pending # not begun\n---\n";
    let phases = "# Shop\n## Phase 1: Cart\n- [ ] Add it\n## Phase 2: Pay\n- [ ] Take cards\n#### Manual verification\n* [ ] Pay\n";
    for (text, old, new) in [(cursor, "pending", "completed"), (phases, "- [ ]", "- [x]")] {
        let repo = Repo::new(text);
        repo.sdd("run plan.md --yes --merge").exits(0);
        assert_eq!(repo.read("plan.md"), text.replace(old, new));
        let calls = repo.calls("implementer").len();
        repo.run().exits(0);
        assert_eq!(repo.calls("implementer").len(), calls);
    }
}

#[test]
fn each_tag_of_taskmaster_has_a_run_of_its_own() {
    const PLAN: &str = ".taskmaster/tasks/tasks.json";
    let task =
        |id, title, status| json!({"id": id, "title": title, "details": "", "status": status});
    let tags = json!({
        "master": {"tasks": [task(1, "Main", "pending")]},
        "search": {"tasks": [task(1, "Index", "review"), task(2, "Query", "pending")]},
    });
    let repo = Repo::new("");
    let use_tag = |tag| {
        repo.write(
            ".taskmaster/state.json",
            json!({"currentTag": tag}).to_string(),
        )
    };
    repo.write(PLAN, tags.to_string());
    use_tag("master").sdd(&format!("run {PLAN}")).exits(3);
    use_tag("search").sdd(&format!("run {PLAN} --yes")).exits(0);
    assert_eq!(repo.calls("implementer").len(), 1);
    assert!(repo.calls("implementer")[0].brief.contains("Query"));

    use_tag("master").sdd("merge --yes").exits(0);
    let written: serde_json::Value = serde_json::from_str(&repo.read(PLAN)).unwrap();
    assert_eq!(written["master"], tags["master"]);
    assert_eq!(written["search"]["tasks"][1]["status"], "done");
    assert_eq!(dry_run(&repo, PLAN)["run"], "tasks");
    use_tag("none")
        .sdd(&format!("run {PLAN}"))
        .exits(2)
        .says("currentTag");
}

#[test]
fn a_landed_task_that_an_insertion_has_moved_does_not_run_again() {
    for (before, after) in [
        (
            "# TODO\n- [ ] Add cart\n- [ ] Add pay\n",
            "# TODO\n- [ ] Add logging\n- [ ] Add cart\n- [ ] Add pay\n",
        ),
        (
            "## Steps\n1. Add cart\n2. Add pay\n",
            "## Steps\n1. Add logging\n2. Add cart\n3. Add pay\n",
        ),
        (
            "# Shop\n### Task 1: Add cart\n### Task 2: Add pay\n",
            "# Shop\n### Task 1: Add logging\n### Task 2: Add cart\n### Task 3: Add pay\n",
        ),
    ] {
        for cleans in [false, true] {
            let repo = Repo::new(before);
            repo.sdd("run plan.md --yes --task 1").exits(0);
            if cleans {
                repo.sdd("merge --yes").exits(0);
                repo.sdd("clean --force").exits(0);
            }
            repo.write("plan.md", after);
            repo.sdd("run plan.md --yes --merge").exits(0);
            assert_eq!(
                repo.sh("git log --reverse --format=%s --grep=^Sdd-Task:"),
                "Add cart\nAdd logging\nAdd pay",
                "{after}"
            );
        }
    }
}

#[test]
fn a_merge_ticks_a_moved_task_and_not_the_one_in_its_place() {
    let repo = Repo::new("# TODO\n- [ ] Add cart\n- [ ] Add pay\n");
    repo.sdd("run plan.md --yes --task 1").exits(0);
    let edited = "# TODO\n- [ ] Add logging\n- [ ] Add cart\n- [ ] Add pay\n";
    repo.write("plan.md", edited)
        .sh("git add plan.md && git commit -q -m Edit");
    repo.sdd("merge --yes").exits(0);
    assert_eq!(
        repo.read("plan.md"),
        edited.replace("[ ] Add cart", "[x] Add cart")
    );
}
