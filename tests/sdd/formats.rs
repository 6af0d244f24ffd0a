//! Plans that were written for other tools, and `.claude/tasks.json` projects.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::kit::*;

const PROJECT: &str = ".claude/tasks.json";

/// A sample, committed at `path`, whose commands are swapped for one that needs no tool.
fn sample(name: &str, path: &str) -> Repo {
    let text = std::fs::read_to_string(format!(
        "{}/fixtures/plans/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap();
    let repo = Repo::new("");
    repo.write(
        path,
        text.replace("pytest tests/", "sh tests/")
            .replace("npm test", "sh tests/test_reminders.py"),
    );
    repo.write("tests/test_reminders.py", "").commit();
    repo
}

fn implemented(repo: &Repo) -> Vec<String> {
    repo.calls("implementer")
        .into_iter()
        .map(|call| call.task)
        .collect()
}

fn brief(repo: &Repo, who: &str) -> String {
    repo.calls(who)
        .pop()
        .unwrap_or_else(|| panic!("no call of {who}"))
        .brief
}

#[test]
fn each_format_runs_what_is_left_of_it_in_its_own_order() {
    for (name, expected) in [
        ("spec-kit.md", "T002 T003 T004 T005"),
        ("kiro.md", "2.1 2.2 3 3.1"),
        ("openspec.md", "1.2 2.1 2.2"),
        ("saved.md", "2"),
        ("taskmaster.json", "3 2"),
        ("ralph.json", "US-002"),
    ] {
        let repo = sample(name, "work/todo.txt");
        repo.sdd("run work/todo.txt --yes --no-step --parallel off")
            .exits(0);
        assert_eq!(
            repo.landed_on("sdd/todo/main").join(" "),
            expected,
            "{name}"
        );
        assert_eq!(repo.status()["state"], "done", "{name}");
        assert_eq!(
            repo.sh("git diff --name-only main sdd/todo/main -- work"),
            "",
            "{name}"
        );
    }
}

#[test]
fn sibling_documents_reach_the_implementer_and_the_reviewer() {
    for (name, siblings) in [
        ("spec-kit.md", &["spec.md", "plan.md", "data-model.md"][..]),
        ("kiro.md", &["requirements.md", "design.md"]),
        (
            "openspec.md",
            &["proposal.md", "design.md", "specs/search/spec.md"],
        ),
    ] {
        let repo = sample(name, "specs/a/tasks.md");
        for sibling in siblings.iter().chain(&["diary.md"]) {
            repo.write(&format!("specs/a/{sibling}"), format!("words-of-{sibling}"));
        }
        repo.sdd("run specs/a/tasks.md --yes --next").exits(0);
        for brief in ["implementer", "spec-reviewer"].map(|who| brief(&repo, who)) {
            assert!(
                siblings
                    .iter()
                    .all(|sibling| brief.contains(&format!("words-of-{sibling}"))),
                "{brief}"
            );
            assert!(!brief.contains("words-of-diary"), "{brief}");
        }
    }
}

#[test]
fn a_document_that_git_lacks_reaches_the_task_that_refers_to_it() {
    let refers = "Follow `docs/new.md` and `docs/old.md`, and read the key from `.env`.";
    let repo = Repo::new(&plan([task_with(1, "", &["t1.txt"], refers), task(2)]));
    repo.write("docs/old.md", "old-words")
        .commit()
        .write("docs/new.md", "new-words")
        .write(".env", "KEY=key-words");
    repo.run().exits(0);
    let first = brief(&repo, "implementer-1");
    assert!(
        first.contains("new-words") && !first.contains("old-words") && !first.contains("key-words"),
        "{first}"
    );
    assert!(!brief(&repo, "implementer-2").contains("new-words"));
    assert_eq!(repo.file("docs/new.md"), None);
}

const SAVED: &str = "## Section 4 — Tasks\n\n- [ ] One [P]\n- [ ] Two [P]\n- [ ] Three\n";

#[test]
fn a_saved_plan_asks_after_each_task() {
    let repo = Repo::new(SAVED);
    for landed in [1, 2] {
        repo.run().exits(3);
        assert_eq!(
            (repo.questions(), implemented(&repo).len()),
            (vec!["step".to_owned()], landed)
        );
        repo.sdd("answer continue").exits(0);
    }
    repo.run().exits(0);
    assert_eq!(repo.landed(), ["1", "2", "3"]);
}

#[test]
fn a_saved_plan_may_run_unasked_but_never_out_of_turn() {
    let repo = Repo::new(SAVED);
    repo.sdd("run plan.md --yes --lookahead")
        .exits(2)
        .says("--lookahead");
    assert!(repo.calls("").is_empty());
    repo.script("implementer", &["ls t*.txt >t$SDD_TASK.txt; finish"]);
    repo.sdd("run plan.md --yes --no-step").exits(0);
    assert!(repo.file("t2.txt").unwrap().contains("t1.txt"));
    assert_eq!(repo.landed(), ["1", "2", "3"]);
}

/// Task `T00<number>`, which owns the file that the scripted agent writes, with these `fields` over
/// its own.
fn entry(number: u32, fields: Value) -> Value {
    let id = format!("T00{number}");
    let mut entry = json!({
        "id": id, "name": format!("Part {number}"), "phase": 1, "estimated_complexity": "moderate",
        "output_files": [format!("t{id}.txt")], "status": "pending",
    });
    entry
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    entry
}

fn project(tasks: &[Value]) -> Repo {
    let repo = Repo::new("");
    repo.write(
        PROJECT,
        json!({"project": {"name": "Sample"}, "tasks": tasks}).to_string(),
    );
    repo.write(".claude/CONTEXT.md", "# Context\n\nfirst-context\n")
        .commit();
    repo
}

/// What git says of the run branch, which is found by the run's own name.
fn git_on_branch(repo: &Repo, command: &str) -> String {
    repo.sh(&format!(
        "git {}",
        command.replace("BRANCH", repo.status()["branch"].as_str().unwrap())
    ))
}

#[test]
fn a_project_runs_by_task_by_turn_and_to_its_end() {
    let after = |id: &str| json!({"depends_on": id});
    let repo = project(&[
        entry(1, json!({})),
        entry(2, after("T001")),
        entry(3, after("T001")),
        entry(4, after("T003")),
    ]);
    let before = repo.checkout();
    repo.sdd("run T002 --yes").exits(2).says("T001");
    repo.sdd("run --next --yes").exits(0);
    assert_eq!(repo.status()["state"], "paused");
    let card = repo.sdd("run T003").exits(0);
    card.says("T003: Part 3")
        .says("Phase 1")
        .says("moderate")
        .says("✓ T001 Part 1")
        .says("tT003.txt");
    assert_eq!(implemented(&repo), ["T001", "T003"]);
    repo.script("implementer-T004", &["cat tT002.txt >tT004.txt; finish"])
        .sdd("continue")
        .exits(0);
    assert_eq!(implemented(&repo), ["T001", "T003", "T002", "T004"]);
    assert_eq!(
        git_on_branch(&repo, "show BRANCH:tT004.txt"),
        "T002",
        "the rest keep their order"
    );
    assert_eq!(repo.checkout(), before);
    assert_eq!(
        git_on_branch(&repo, "diff --name-only main BRANCH -- .claude"),
        ""
    );
}

/// The address of a server that answers every request with 204.
fn server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n");
        }
    });
    url
}

#[test]
fn every_kind_of_criterion_can_pass_and_can_fail() {
    let url = server();
    let criteria = |file: &str, pattern: &str, variable: &str, status: u16| {
        let commands = [
            "command_succeeds",
            "test_passes",
            "type_checks",
            "lint_passes",
        ];
        let mut all = commands
            .map(|kind| json!({"type": kind, "command": format!("test -f {file} # {kind}")}))
            .to_vec();
        all.extend([
            json!({"type": "file_exists", "target": file}),
            json!({"type": "file_contains", "target": "tT001.txt", "pattern": pattern}),
            json!({"type": "env_var_set", "variable": variable}),
            json!({"type": "server_responds", "method": "GET", "url": url, "expected_status": status}),
        ]);
        project(&[entry(1, json!({"success_criteria": all}))])
    };
    criteria("tT001.txt", r"^T\d+$", "ROOT", 204)
        .sdd("run --yes")
        .exits(0)
        .says("8/8 passed");
    let failing = criteria("absent", r"^\d", "UNSET", 200);
    failing
        .configure("revisions = 0")
        .sdd("run --yes")
        .exits(3)
        .says("0/8 passed");
    assert_eq!(failing.statuses(), ["REJECTED"]);
}

#[test]
fn a_criterion_that_cannot_be_judged_is_listed_and_never_passed() {
    // The near end of a connection holds a port on which nothing listens.
    let far_end = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = TcpStream::connect(far_end.local_addr().unwrap()).unwrap();
    let url = format!("http://{}/map", closed.local_addr().unwrap());
    let criteria = json!([
        {"type": "file_exists", "target": "tT001.txt"},
        {"type": "file_contains", "target": "tT001.txt", "pattern": "T001"},
        {"type": "test_passes", "command": "test -s tT001.txt"},
        {"type": "manual_verify", "instruction": "Pins sit on land"},
        {"type": "server_responds", "url": url},
    ]);
    let repo = project(&[entry(1, json!({"success_criteria": criteria}))]);
    let run = repo.sdd("run --yes").exits(0).says("3/3 passed");
    let (_, summary) = run
        .stdout
        .split_once("For you to judge")
        .unwrap_or_else(|| panic!("{run:?}"));
    let trailers = |key| {
        git_on_branch(
            &repo,
            &format!("log -1 --format='%(trailers:key={key})' BRANCH"),
        )
    };
    for unjudged in ["Pins sit on land", &url] {
        assert!(summary.contains(unjudged), "{summary}");
        assert!(
            trailers("Sdd-Unjudged").contains(unjudged)
                && !trailers("Sdd-Check").contains(unjudged)
        );
    }
}

#[test]
fn an_unknown_criterion_is_refused_before_anything_runs() {
    let repo = project(&[entry(
        1,
        json!({"success_criteria": [{"type": "looks_good"}]}),
    )]);
    repo.sdd("run --yes")
        .exits(2)
        .says("looks_good")
        .says("file_exists");
    assert!(repo.calls("").is_empty());
}

#[test]
fn an_error_far_along_a_minified_line_is_shown_in_brief() {
    let long = json!({"description": "word ".repeat(20_000)});
    let repo = project(&[
        entry(1, long.clone()),
        entry(2, json!({"status": "nearly"})),
        entry(3, long),
    ]);
    let refusal = repo.sdd("run --yes").exits(2).says(r#""status":"nearly""#);
    assert!(refusal.stderr.len() < 4000, "{refusal:?}");
}

#[test]
fn context_files_reach_the_brief_cut_to_their_anchors() {
    let files = [
        "docs/needs.md#bird-sightings",
        "src/types.ts",
        "docs/absent.md",
    ];
    let repo = project(&[entry(
        1,
        json!({"context_files": files, "subagent_prompt": "prompt-words"}),
    )]);
    repo.write(
        "docs/needs.md",
        "# Needs\n\n## Bird Sightings\n\nwanted-words\n\n## Maps\n\nother-words\n",
    );
    repo.write("src/types.ts", "type-words").commit();
    repo.sdd("run --yes").exits(0);
    let brief = brief(&repo, "implementer");
    for words in [
        "wanted-words",
        "type-words",
        "prompt-words",
        "first-context",
    ] {
        assert!(brief.contains(words), "no {words} in {brief}");
    }
    assert!(!brief.contains("other-words"), "{brief}");
}

#[test]
fn the_sweep_keeps_the_next_brief_current() {
    let simple = json!({"estimated_complexity": "simple"});
    let repo = project(&[
        entry(1, json!({})),
        entry(2, simple.clone()),
        entry(3, simple),
    ]);
    repo.script(
        "implementer",
        &["work; report DONE \"notes: notes-of-$SDD_TASK\""],
    );
    repo.script("explorer", &[": >scribble; answer FOUND proposed-words"]);
    repo.sdd("run --yes --next").exits(0);
    repo.sdd("continue").exits(0);
    let sweeps = repo.calls("explorer");
    assert_eq!(sweeps.len(), 1, "a mechanical task needs no explorer");
    assert!(
        sweeps[0].brief.contains("+T001") && sweeps[0].brief.contains("first-context"),
        "{}",
        sweeps[0].brief
    );
    let last = brief(&repo, "implementer-T003");
    for words in [
        "first-context",
        "proposed-words",
        "notes-of-T001",
        "notes-of-T002",
        "`tT002.txt`",
    ] {
        assert!(last.contains(words), "no {words} in {last}");
    }
    assert_eq!(
        git_on_branch(&repo, "diff --name-only main BRANCH"),
        "tT001.txt\ntT002.txt\ntT003.txt"
    );
}

#[test]
fn a_sweep_that_fails_stops_nothing() {
    let repo = project(&[entry(1, json!({})), entry(2, json!({}))]);
    repo.script("explorer", &["exit 1"])
        .sdd("run --yes")
        .exits(0);
    assert_eq!(repo.statuses(), ["DONE", "DONE"]);
    assert!(brief(&repo, "implementer-T002").contains("`tT001.txt`"));
}

#[test]
fn claims_about_files_are_compared_with_the_diff() {
    let repo = project(&[entry(1, json!({})), entry(2, json!({}))]);
    let claiming = |files: &str| {
        format!("work; report completed 'files_created:\n{files}\nfiles_modified: []'")
    };
    repo.script("implementer-T001", &[&claiming("  - tT001.txt")]);
    repo.script(
        "implementer-T002",
        &[&claiming("  - tT002.txt\n  - imagined.txt")],
    );
    repo.sdd("run --yes").exits(0).says("imagined.txt");
    let told = |who| {
        brief(&repo, who)
            .lines()
            .any(|line| line.contains("imagined.txt") && line.contains("not"))
    };
    assert!(
        told("spec-reviewer-T002"),
        "{}",
        brief(&repo, "spec-reviewer-T002")
    );
    assert_eq!(repo.statuses()[0], "DONE");
}

/// One task, whose implementer writes `untidy` to `file` and asks for the simplifier, which runs
/// `script`.
fn simplified(complexity: &str, file: &str, script: &str) -> (Repo, String) {
    let criteria = json!([{"type": "file_contains", "target": file, "pattern": "tidy"}]);
    let fields = json!({"estimated_complexity": complexity, "output_files": [file], "success_criteria": criteria});
    let repo = project(&[entry(1, fields)]);
    repo.write(".claude/ARCHITECTURE.md", "architecture-words")
        .write("DECISIONS.md", "decision-words")
        .commit();
    repo.script(
        "implementer",
        &[&format!(
            "echo untidy >{file}; report DONE 'simplification_requested: true'"
        )],
    );
    repo.script("simplifier", &[script])
        .sdd("run --yes")
        .exits(0);
    assert_eq!(
        (
            repo.calls("implementer").len(),
            git_on_branch(&repo, "diff --name-only main BRANCH")
        ),
        (1, file.into())
    );
    let landed = git_on_branch(&repo, &format!("show BRANCH:{file}"));
    (repo, landed)
}

#[test]
fn the_simplifier_tidies_to_the_standards_before_review() {
    let (repo, landed) = simplified("moderate", "a.py", "echo tidy >a.py; finish");
    assert_eq!(landed, "tidy");
    let told = brief(&repo, "simplifier");
    assert!(
        ["architecture-words", "decision-words", "+untidy"]
            .iter()
            .all(|words| told.contains(words)),
        "{told}"
    );
    assert!(brief(&repo, "quality-reviewer").contains("+tidy"));
}

#[test]
fn a_simplification_that_fails_a_gate_is_dropped() {
    for script in [
        "echo broken >a.py; finish",
        "echo tidy >a.py; : >stray; finish",
        "echo tidy >a.py; exit 1",
    ] {
        let (repo, landed) = simplified("moderate", "a.py", script);
        assert_eq!(
            (landed.as_str(), repo.calls("simplifier").len()),
            ("untidy", 1),
            "{script}"
        );
        assert!(
            brief(&repo, "quality-reviewer").contains("+untidy"),
            "{script}"
        );
    }
}

#[test]
fn mechanical_tasks_and_configuration_are_not_simplified() {
    for (complexity, file) in [("simple", "a.py"), ("complex", "a.toml")] {
        let (repo, landed) = simplified(complexity, file, "finish");
        assert_eq!(
            (landed.as_str(), repo.calls("simplifier").len()),
            ("untidy", 0),
            "{file}"
        );
    }
}

#[test]
fn a_document_is_found_by_its_path_from_the_plans_own_folder() {
    let repo = Repo::new("");
    repo.write(
        "specs/a/tasks.md",
        "# Tasks\n\n## Phase 1: Setup\n\n- [ ] T001 Implement the contract in contracts/api.md\n",
    );
    repo.write("specs/a/contracts/api.md", "the-contract\n")
        .sdd("run specs/a/tasks.md --yes")
        .exits(0);
    assert!(repo.calls("implementer")[0].brief.contains("the-contract"));
}
