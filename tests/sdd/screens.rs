//! What a run prints without a terminal: the overview, its news, the summary, `status` and
//! `answer`.

use serde_json::{Value, json};

use crate::kit::*;

const BLOCKED: &str = "report BLOCKED 'blocker: no key\nrequired_action: set it'";

#[test]
fn the_overview_names_all_that_may_run_and_what_changed_since_approval() {
    let steps = "Run: `cargo fmt`\n\nRun: `git push origin main`";
    let repo = Repo::new(&plan([
        task_with(1, "", &["t1.txt"], steps),
        task_with(2, "", &["t2.txt"], "Run: `cargo test two`"),
    ]));
    repo.configure("setup = 'echo ready'").commit();
    let shown = repo
        .sdd("run plan.md --dry-run")
        .exits(0)
        .says("may run   cargo fmt")
        .says("checks    cargo test two");
    shown
        .says("not run   git push origin main  # a push")
        .says("setup     echo ready")
        .says("check     true");

    repo.sdd("run plan.md --yes --task 1")
        .exits(0)
        .says("Left for you to do\n  - task 1: git push origin main");
    repo.configure("setup = 'echo changed'");
    repo.write(
        "plan.md",
        repo.read("plan.md").replace("part-2", "another part"),
    );
    let shown = repo
        .sdd("run plan.md")
        .exits(3)
        .says("- setup: echo ready\n    + setup: echo changed");
    shown
        .says("- The words of part-2.\n    + The words of another part.")
        .says("git sdd answer q1 approve");
}

#[test]
fn the_overview_of_five_usual_tasks_is_short_and_leads_with_what_is_unusual() {
    let steps = "Run: `pytest tests/test_a.py`\n\n```sh\ngit add README\ngit commit -m Add\n```";
    let mut tasks: Vec<_> = (1..=4)
        .map(|id| task_with(id, "", &["README"], steps))
        .collect();
    tasks.push(task_with(5, "", &["gone.txt"], "Depends on: Task 2"));
    let repo = Repo::new(&plan(tasks));
    let shown = repo.sdd("run plan.md --dry-run").exits(0).stdout;
    assert!(
        shown.starts_with("A plan\n\nTake note\n  ! Task 5 is to change gone.txt"),
        "{shown}"
    );
    assert!(
        shown.lines().count() <= 40 && !shown.contains("git commit"),
        "{shown}"
    );
}

#[test]
fn a_hint_names_the_run_only_if_there_is_another() {
    let repo = Repo::new(&plan([task(1)]));
    repo.run().exits(0).says("git sdd merge  ");
    repo.write("other.md", plan([task(2)]));
    repo.sdd("run other.md --yes")
        .exits(0)
        .says("git sdd merge --run other");
}

#[test]
fn the_report_has_whole_titles_numbered_lines_and_each_concern_once() {
    let title = "Part 2 of the work, whose title is far too long for one line";
    let repo = Repo::new(&plan([
        task_with(1, "", &["README"], ""),
        task(2).replace("Part 2", title),
    ]));
    let worries = "report DONE_WITH_CONCERNS 'concerns:\n  - a-worry'";
    repo.script(
        "implementer-1",
        &[&format!("echo more >>README; {worries}")],
    )
    .script("implementer-2", &[&format!("work; {worries}")]);
    repo.run().exits(0);
    repo.sdd("report -o -")
        .says("<li>tasks 1, 2: a-worry</li>")
        .says("one line</text>")
        .says("data-lines=\"    1     1\"> A sample.")
        .says("data-lines=\"          2\">+more");
}

#[test]
fn the_expected_gain_follows_the_graph() {
    let repo = Repo::new(&plan((1..=4).map(task)));
    repo.sdd("run plan.md --dry-run").says("one task at a time");
    repo.sdd("run plan.md --dry-run --parallel infer --jobs 2")
        .says("up to 2.0x as fast");
    repo.sdd("run plan.md --dry-run --lookahead")
        .says("up to 1.3x as fast")
        .says("3 (it comes next in the plan)");
}

#[test]
fn the_summary_puts_what_needs_an_eye_before_the_totals() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("check = []").script(
        "implementer-1",
        &["work; report DONE_WITH_CONCERNS 'concerns:\n  - weak'"],
    );
    repo.script(
        "quality-reviewer-2",
        &["review PASS_WITH_NOTES '[minor] a vague name'"],
    );
    let out = repo.run().exits(0).stdout;
    let parts = [
        "task 1: weak",
        "tasks 1, 2: unverified",
        "a vague name",
        "is done: 2 of 2",
        "git sdd merge",
    ];
    let places = parts.map(|part| {
        out.rfind(part)
            .unwrap_or_else(|| panic!("no {part:?} in {out}"))
    });
    assert!(places.is_sorted(), "{out}");
    assert!(
        !out.contains('$') && !out.contains("tokens"),
        "no agent reported any: {out}"
    );
}

#[test]
fn json_events_tell_a_tasks_life_and_nothing_else_is_on_stdout() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script(
        "spec-reviewer-1",
        &["review NEEDS_REVISION '[major] wrong'", "review PASS"],
    );
    repo.script("implementer-2", &[BLOCKED]);
    let out = repo.sdd("run plan.md --yes --json").exits(3).stdout;
    let events: Vec<Value> = out
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        events
            .iter()
            .all(|event| event["at"].is_string() && event.get("task").is_some())
    );
    let told: Vec<_> = events
        .iter()
        .filter(|event| event.get("step").is_none())
        .collect();
    let names: Vec<_> = told
        .iter()
        .map(|event| event["event"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        [
            "run_started",
            "task_started",
            "task_sent_back",
            "task_landed",
            "task_started",
            "question_asked",
            "run_stopped"
        ]
    );
    assert_eq!(told[3]["commit"], repo.sh("git rev-parse sdd/plan/main"));
    assert_eq!(told[5]["question"], repo.status()["questions"][0]);
    assert_eq!(told[5]["question"]["options"][0]["recommended"], true);

    let calls = repo.status()["tasks"][0]["calls"]
        .as_array()
        .unwrap()
        .clone();
    let review = calls
        .iter()
        .find(|call| call["stage"] == "spec_review")
        .unwrap();
    assert_eq!(
        (calls.len(), &review["result"], &review["findings"]),
        (6, &json!("needs_revision"), &json!(["[major] wrong"]))
    );
    assert!(review["seconds"].is_f64() && review["usage"]["cost_usd"].is_null());
}

#[test]
fn a_project_shows_each_card_and_never_counts_an_unjudged_criterion() {
    let criteria = json!([
        {"type": "file_exists", "target": "tT2.txt"},
        {"type": "manual_verify", "instruction": "look at it"},
    ]);
    let tasks = json!({"tasks": [
        {"id": "T1", "name": "First", "status": "pending", "output_files": ["tT1.txt"]},
        {"id": "T2", "name": "Second", "status": "pending", "output_files": ["tT2.txt"], "depends_on": ["T1"],
         "estimated_complexity": "complex", "success_criteria": criteria},
    ]});
    let repo = Repo::new("");
    repo.write(".claude/tasks.json", tasks.to_string()).commit();
    let out = repo
        .sdd("run --yes")
        .exits(0)
        .says("after     ✓ T1 First")
        .says("outputs   tT2.txt");
    out.says("task T2: criteria 1/1 passed")
        .says("For you to judge\n  - task T2: manual_verify look at it");
}

#[test]
fn no_screen_passes_on_an_escape_sequence() {
    let repo = Repo::new(&plan([task(1), task(2)]).replace("Part 1", "Part \u{202e}1\x1b[2J"));
    let noise = r"printf '\033]0;title\007\302\233'";
    repo.script(
        "implementer-1",
        &[&format!(
            "{noise}; echo; {noise} >t1.txt; report DONE \"concerns:\n  - a$({noise})\""
        )],
    );
    repo.script(
        "implementer-2",
        &[&format!(
            "report BLOCKED \"blocker: b$({noise})\nrequired_action: none\""
        )],
    );
    for args in [
        "run plan.md --yes",
        "status",
        "status --json",
        "answer",
        "show 1",
        "show 2",
        "log 1",
        "report -o -",
    ] {
        let out = repo.sdd(args);
        let text = out.stdout + &out.stderr;
        assert!(
            text.len() > 50 && !text.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
            "{args}: {text:?}"
        );
    }
    let coloured = repo.sh("git -c color.ui=always sdd diff 1");
    assert!(
        coloured.contains("\x1b[32m+^[]0;title^G<U+009B>"),
        "{coloured:?}"
    );
    assert!(
        !repo
            .sh("NO_COLOR=1 git -c color.ui=always sdd status")
            .contains('\x1b')
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let repo = Repo::new(&plan([task(1)]));
    for args in ["run plan.md --yes --json", "status", "log 1", "diff 1"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let out = Repo::output(repo.command(BINARY).args(args.split(' ')).stdout(writer)).exits(0);
        assert!(
            !out.stderr.contains("panic") && !out.stderr.contains("pipe"),
            "{args}: {}",
            out.stderr
        );
    }
    assert_eq!(repo.landed(), ["1"]);
}

#[test]
fn an_answer_finds_its_question_or_says_which_are_open() {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    repo.script(
        "implementer",
        &[
            "report NEEDS_CONTEXT 'question: which port?'",
            "work; finish",
        ],
    );
    repo.run().exits(3);
    repo.sdd("answer")
        .exits(0)
        .says("Task 1 (Part 1) needs")
        .says("Task 2 (Part 2) needs");
    repo.sdd("answer -m 80")
        .exits(2)
        .says("several questions are open");
    repo.sdd("answer q9 -m 80")
        .exits(2)
        .says("(context, task 1)");
    repo.sdd("answer 1 retry")
        .exits(2)
        .says("`retry` is not an option");
    repo.sdd("answer 1 -m '-p 8080'")
        .exits(0)
        .says("1 question still open");
    repo.sdd("answer 1 skip")
        .exits(2)
        .says("`1` names no open question");
    repo.sdd("answer SKIP").exits(0).says("git sdd run");
    repo.sdd("answer skip").exits(2).says("no question is open");
    repo.sdd("run").exits(0);
    assert_eq!(repo.statuses(), ["DONE", "SKIPPED"]);
    assert!(repo.calls("implementer-1")[1].brief.contains("-p 8080"));
}

#[test]
fn status_lists_every_run_and_a_questions_command_reaches_its_own() {
    let repo = Repo::new(&plan([task(1)]));
    assert_eq!(
        repo.sdd("status --all --json").exits(0).json()["runs"],
        json!([])
    );
    repo.script("implementer-1", &[BLOCKED, "work; finish"])
        .run()
        .exits(3);
    let command = repo.status()["questions"][0]["command"]
        .as_str()
        .unwrap()
        .to_owned();
    repo.write("other.md", plan([task(2)]))
        .sdd("run other.md --yes")
        .exits(0);
    let listed = repo.sh("git sdd status --all");
    let rows: Vec<Vec<_>> = listed
        .lines()
        .map(|line| line.split_whitespace().take(2).collect())
        .collect();
    assert_eq!(rows, [["other", "done"], ["plan", "waiting"]]);
    repo.sh(&format!("{command} && git sdd run --run plan"));
    assert_eq!(repo.landed(), ["1"]);
}

#[test]
fn a_push_names_the_tasks_that_are_not_on_the_branch() {
    let repo = Repo::new(&plan([task(1), task(2), task(3)]));
    repo.sh("git init -q --bare ../remote && git remote add origin ../remote");
    repo.script("implementer-2", &["exit 75"])
        .run()
        .exits(4)
        .says("pushed as it is, without tasks 2, 3,");
    repo.sdd("answer push").exits(0);
    repo.sdd("run")
        .says("Not on the pushed branch\n  - tasks 2, 3: not landed")
        .says("pushed to origin");
}

#[test]
fn a_literal_that_gives_way_to_the_agent_is_no_news() {
    let text = "### Task 1: Spelled out\n\n**Complexity:** trivial\n\n**Files:**\n- Create: \
                `t1.txt`\n\nCreate `t1.txt`:\n\n```text\nwrong\n```\n";
    let repo = Repo::new(&plan([text.to_owned()]));
    repo.configure("check = '! grep -qs wrong t1.txt'");
    let told = repo.run().exits(0).stderr;
    assert!(
        repo.sh("git sdd log 1").contains("implementing, literal"),
        "it went first"
    );
    assert!(
        !told.contains("literal")
            && !told.contains("sent back")
            && told.matches("checking").count() == 1,
        "{told}"
    );
    assert!(!repo.sh("git sdd show 1").contains("literal"));
}

#[test]
fn approval_says_what_the_cli_cannot_edit() {
    let repo = Repo::new(&plan([task_with(1, "", &[".claude/settings.json"], "")]));
    repo.sh("ln -s /bin/sh ../bin/claude");
    let shown = repo
        .sdd("run plan.md --dry-run --agent claude")
        .exits(0)
        .says("mode      edit: ");
    shown.says("! Task 1: claude edits .claude only with `--permissions full`.");
}
