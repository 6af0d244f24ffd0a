//! The other ways in: `do`, `ask`, `plan`, and `literal` before the agent.

use rustix::process::Signal;

use crate::kit::*;

const BLOCKED: &str = "report BLOCKED 'blocker: no key\nrequired_action: set it'";

fn branch(repo: &Repo) -> String {
    repo.status()["branch"].as_str().unwrap().to_owned()
}

/// A planner's script that replies with `plan`.
fn planning(plan: &str) -> String {
    format!("cat <<'END'\n--- PLAN ---\n{plan}\n--- END PLAN ---\nEND")
}

#[test]
fn a_typed_task_meets_the_gates_and_is_a_new_run_each_time() {
    let repo = Repo::new("");
    repo.script(
        "implementer",
        &[
            "work; echo x >stray.txt; finish",
            "date +%N >>t1.txt; echo $$ >>t1.txt; finish",
        ],
    );
    let words = "do --own t1.txt 'Write the first file, please' --check 'test -s t1.txt' --merge";
    repo.sdd(&format!("{words} --yes")).exits(0);
    assert_eq!(branch(&repo), "sdd/write-the-first-file-please/main");
    assert_eq!(
        repo.sh("git show --format=%s --name-only"),
        "Write the first file, please\n\nt1.txt"
    );
    assert_eq!(
        repo.sh("git log -1 --format='%(trailers:key=Sdd-Check,valueonly)'"),
        "test -s t1.txt\ntrue"
    );
    assert_eq!(
        (
            repo.calls("implementer").len(),
            repo.calls("spec-reviewer").len()
        ),
        (2, 1)
    );
    repo.sdd("show 1").exits(0).says("Write the first file");

    // Every command of the project is approved by now, and the user has typed the rest.
    repo.sdd(&words.replace("test -s", "test -f")).exits(0);
    assert_eq!(branch(&repo), "sdd/write-the-first-file-please-2/main");
    assert_eq!(
        repo.sh("git log --format='%(trailers:key=Sdd-Plan,valueonly)' | sort -u | grep -c do:"),
        "2"
    );
}

#[test]
fn a_typed_task_waits_for_unapproved_commands_and_resumes_with_a_bare_run() {
    let repo = Repo::new("");
    repo.script("implementer", &[BLOCKED, "work; finish"]);
    repo.sdd("do 'Write it down' --model huge")
        .exits(3)
        .says("agent.sh");
    assert!(repo.calls("").is_empty());
    repo.sdd("answer approve").exits(0);
    repo.sdd("run").exits(3).says("no key");
    repo.sdd("answer retry").exits(0);
    repo.sdd("run").exits(0);
    let last = repo.calls("implementer").pop().unwrap();
    assert!(
        last.brief.contains("Write it down") && last.model == "huge",
        "{last:?}"
    );
    repo.script("implementer", &["echo again >t1.txt; finish"])
        .sdd("redo 1")
        .exits(0);
    assert_eq!(repo.landed_on(&branch(&repo)), ["1", "1"]);
}

#[test]
fn a_typed_task_that_was_not_approved_stays_so() {
    let repo = Repo::new("");
    repo.sdd("do 'A bad idea'").exits(3);
    repo.sdd("do 'A good idea' --yes").exits(0);
    repo.sdd("run").exits(3).says("a-bad-idea");
    assert_eq!(repo.calls("implementer").len(), 1);
}

#[test]
fn typed_tasks_fan_out_only_where_they_own_different_files() {
    let repo = Repo::new("");
    repo.script(
        "implementer-1",
        &["mark one; await two; test -e $ROOT/two && work; finish"],
    );
    repo.script("implementer-2", &["mark two; await one; work; finish"]);
    repo.script("implementer-3", &["cat t1.txt >t3.txt; finish"]);
    repo.sdd(
        "do 'Part one' --own t1.txt 'Part two' --own t2.txt --check 'test -f t2.txt' 'Part three' \
         --own 't{1,3}*' -y",
    )
    .exits(0);
    assert_eq!(repo.sh(&format!("git show {}:t3.txt", branch(&repo))), "1");
    let briefs =
        ["1", "2", "3"].map(|task| repo.calls(&format!("implementer-{task}")).remove(0).brief);
    assert_eq!(
        briefs.map(|brief| brief.contains("test -f t2.txt")),
        [false, true, false]
    );
}

#[test]
fn what_a_task_owns_is_typed_from_the_current_directory() {
    let repo = Repo::new("");
    repo.script(
        "implementer",
        &["mkdir lib; echo a >lib/a.txt; work; finish"],
    );
    repo.sh(
        "mkdir lib && cd lib && git sdd do 'Write both' --own a.txt --own ../t1.txt --yes --merge",
    );
    assert_eq!(
        repo.sh("git show --format= --name-only"),
        "lib/a.txt\nt1.txt"
    );
}

#[test]
fn words_that_a_shell_has_split_start_nothing() {
    let repo = Repo::new("");
    for (words, cause) in [
        ("fix the bug", "two tasks"),
        ("'Fix it' --own plan.md README", "`README` is a path"),
        ("--own a 'Fix it' 'Fix more'", "before the first"),
        ("'Fix it' --check ''", "cannot be empty"),
        ("'Fix it' --own ../x", "outside the repository"),
        ("' '", "empty"),
    ] {
        repo.sdd(&format!("do {words} --yes")).exits(2).says(cause);
    }
    assert!(!repo.dir.join(".git/sdd").exists());
}

fn spelled_out(check: &str) -> Repo {
    let body = format!("Write `t1.txt`:\n\n```text\nliteral\n```\n\nVerify: `{check}`");
    let repo = Repo::new(&plan([
        task_with(1, "", &["t1.txt"], &body).replace("Modify", "Create")
    ]));
    repo.write(
        "plan.md",
        repo.read("plan.md")
            .replace("The words of part-1.", "Complexity: mechanical"),
    );
    repo.configure("revisions = 0");
    repo
}

#[test]
fn a_trivial_task_needs_no_implementer_and_is_still_reviewed() {
    let repo = spelled_out("test -s t1.txt");
    repo.run().exits(0);
    assert_eq!(
        (repo.file("t1.txt").unwrap(), repo.trailers("Sdd-Agent")),
        ("literal\n".into(), vec!["literal".into()])
    );
    assert_eq!(
        (repo.calls("implementer").len(), repo.calls("").len()),
        (0, 2)
    );
}

#[test]
fn the_agent_takes_over_from_literal_at_no_revision() {
    let failing_check = spelled_out("grep -q 1 t1.txt");
    let failing_review = spelled_out("test -s t1.txt");
    failing_review.script(
        "spec-reviewer",
        &[
            "review NEEDS_REVISION '[major] t1.txt:1: wrong'",
            "review PASS",
        ],
    );
    for (repo, reviews) in [(failing_check, 1), (failing_review, 2)] {
        repo.run().exits(0);
        assert_eq!(repo.file("t1.txt").unwrap(), "1\n");
        assert_eq!(
            repo.calls("implementer")
                .iter()
                .map(|call| &call.attempt)
                .collect::<Vec<_>>(),
            ["1"]
        );
        assert_eq!(repo.calls("spec-reviewer").len(), reviews);
        assert!(
            repo.sh("git log --format= -p --glob=refs/sdd")
                .contains("+literal")
        );
    }
}

#[test]
fn an_agent_cannot_start_a_nested_run() {
    let repo = Repo::new(&plan([task(1)]));
    let nested = "for words in \"run $ROOT/repo/plan.md --name other\" 'do more' 'ask why' 'plan \
                  more' next submit; do
        git sdd $words --yes 2>>$ROOT/refusals; echo $? >>$ROOT/codes; done; work; finish";
    repo.script("implementer", &[nested]).run().exits(0);
    assert_eq!(
        repo.sh("sort -u $ROOT/codes; grep -c 'nested run' $ROOT/refusals"),
        "2\n6"
    );
    assert_eq!(
        (repo.calls("").len(), repo.sh("ls .git/sdd/runs")),
        (3, "plan".into())
    );
}

#[test]
fn one_explorer_answers_from_head_and_changes_nothing() {
    let repo = Repo::new("");
    repo.script(
        "explorer",
        &["answer FOUND \"README:1 says $(cat README)\"; echo x >README; echo x >new"],
    );
    let before = repo.write("README", "Uncommitted.\n").checkout();
    repo.sdd("ask 'What is it?'").exits(3).says("agent.sh");
    assert!(repo.calls("").is_empty());
    for words in ["ask 'What is it?' --yes", "ask What is it?"] {
        let asked = repo
            .sdd(words)
            .exits(0)
            .says("uncommitted changes to README");
        assert_eq!(asked.stdout, "README:1 says A sample.\n");
    }
    assert_eq!(
        repo.calls("")
            .iter()
            .filter(|call| call.brief.contains("What is it?"))
            .count(),
        2
    );
    assert_eq!(
        (repo.checkout(), repo.sh("git worktree list | wc -l")),
        (before, "1".into())
    );
    repo.sdd("status").exits(2).says("no run");
}

#[test]
fn explorers_fan_out_when_told_to() {
    let repo = Repo::new("");
    repo.write("a", "").write("z", "").commit();
    repo.script(
        "explorer",
        &["test $n = 3 && mark all; await all; answer FOUND \"$(grep 'only for' $call/brief)\""],
    );
    let answers = repo
        .sdd("ask 'What is it?' -j 3 --yes --json")
        .exits(0)
        .json()["answers"]
        .clone();
    assert_eq!(answers.as_array().unwrap().len(), 3);
    for answer in answers.as_array().unwrap() {
        assert!(
            answer["answer"]
                .as_str()
                .unwrap()
                .contains(answer["part"].as_str().unwrap()),
            "{answer}"
        );
    }
}

#[test]
fn an_explorer_that_fails_is_asked_once_more_unless_it_has_no_capacity() {
    for (script, code, calls, said) in [
        (&["exit 1", "answer FOUND yes"][..], 0, 2, "yes"),
        (&["answer NOT_FOUND nowhere"], 0, 1, "does not settle"),
        (&["echo chatter"], 1, 2, "no answer"),
        (&["exit 75"], 4, 1, "no capacity"),
    ] {
        let repo = Repo::new("");
        repo.script("explorer", script)
            .sdd("ask Why? --yes")
            .exits(code)
            .says(said);
        assert_eq!(repo.calls("").len(), calls);
    }
}

#[test]
fn a_signal_ends_the_explorer_and_frees_its_slot() {
    let repo = Repo::new("");
    let mut asking = repo
        .script("explorer", &["mark asked; await never"])
        .spawn("ask Why? --yes");
    until(|| repo.is_marked("asked"));
    asking.signal(Signal::INT);
    assert_eq!(asking.wait(), 130);
    assert!(!is_alive(repo.calls("")[0].pid));
    assert_eq!(repo.sh("git worktree list | wc -l"), "1");
}

#[test]
fn a_goal_goes_through_plan_and_run_to_merge() {
    let repo = Repo::new("");
    let good = plan([task(1), task(2)]);
    let bad = plan([task_with(1, "", &["t1.txt"], "Depends on: Task 9")]);
    repo.script(
        "explorer",
        &["test $n = 3 && mark all; await all; answer FOUND lead-$n"],
    );
    repo.script("planner", &[&planning(&bad), &planning(&good)]);
    repo.sdd("plan 'Write two files' --yes")
        .exits(0)
        .says("git sdd run docs/plans/write-two-files.md");
    let briefs: Vec<_> = repo
        .calls("planner")
        .into_iter()
        .map(|call| call.brief)
        .collect();
    assert!(
        ["Write two files", "lead-1", "lead-2", "lead-3"]
            .iter()
            .all(|it| briefs[0].contains(it))
    );
    assert!(
        briefs[1].contains("depends on task 9, which the plan does not have")
            && briefs[1].contains("part-1")
    );
    assert_eq!(
        repo.read("docs/plans/write-two-files.md").trim(),
        good.trim()
    );
    repo.sh("git sdd run docs/plans/write-two-files.md --yes && git sdd merge");
    assert_eq!(repo.landed_on("main"), ["1", "2"]);
    assert_eq!(repo.read("t2.txt"), "2\n");
}

#[test]
fn a_plan_is_revised_from_feedback_and_its_old_version_is_kept() {
    let old = plan([task(1)]);
    let repo = Repo::new(&old);
    repo.configure("check = ['sh the-suite.sh']");
    repo.script("planner", &[&planning("Only prose.")]);
    repo.sdd("plan --revise plan.md 'Add a second file' --yes")
        .exits(1);
    assert_eq!(repo.read("plan.md"), old);

    repo.sh("rm .git/sdd/drafts/*");
    repo.script("planner", &[&planning(&plan([task(1), task(2)]))]);
    repo.sdd("plan --revise plan.md 'Add a second file'")
        .exits(0)
        .says("is kept as");
    let brief = &repo.calls("planner")[0].brief;
    assert!(
        ["part-1", "Add a second file", "sh the-suite.sh"]
            .iter()
            .all(|it| brief.contains(it)),
        "{brief}"
    );
    assert!(repo.read("plan.md").contains("part-2") && repo.calls("explorer").is_empty());
    assert_eq!(repo.sh("cat .git/sdd/drafts/*"), old.trim());
    repo.sdd("plan --revise missing.md more")
        .exits(2)
        .says("cannot read the plan");
    repo.write("prd.json", "{}")
        .sdd("plan --revise prd.json more")
        .exits(2)
        .says("--output");
}

#[test]
fn a_plan_overwrites_no_file_unasked() {
    let repo = Repo::new("mine");
    repo.script("planner", &[&planning(&plan([task(1)]))]);
    repo.sdd("plan goal -o plan.md --yes")
        .exits(2)
        .says("--force");
    repo.sdd("plan missing.md --yes")
        .exits(2)
        .says("cannot read the specification");
    assert!(repo.calls("").is_empty() && repo.read("plan.md") == "mine");

    repo.write("docs/plans/spec.md", "\u{feff}The wanted\r\nbehaviour.");
    let written = repo
        .sdd("plan docs/plans/spec.md --force --yes --json")
        .exits(0)
        .json();
    assert_eq!(written["plan"], "docs/plans/spec-2.md");
    assert!(
        repo.calls("")
            .iter()
            .all(|call| call.brief.contains("The wanted\nbehaviour."))
    );
    repo.sdd("plan goal -o plan.md --force").exits(0);
    assert!(repo.read("plan.md").contains("part-1"));
}

#[test]
fn a_planner_has_three_tries_and_its_last_draft_is_kept() {
    let repo = Repo::new("");
    repo.script("planner", &["exit 1", &planning("Only prose.")])
        .sdd("plan goal --yes")
        .exits(1)
        .says("no tasks");
    assert_eq!(
        (
            repo.calls("planner").len(),
            repo.sh("cat .git/sdd/drafts/*")
        ),
        (3, "Only prose.".into())
    );
    repo.script("planner", &["exit 75"])
        .sdd("plan goal")
        .exits(4);
    assert!(!repo.dir.join("docs").exists());
}

#[test]
fn flags_that_follow_all_the_tasks_are_dealt_out() {
    let repo = Repo::new("");
    repo.sdd("do 'Write one' 'Write two' --own a --own b --own c --yes")
        .exits(2)
        .says("not clear which task");
    repo.script(
        "implementer-1",
        &["work; echo x >t2.txt; finish", "work; finish"],
    );
    repo.sdd("do 'Write one' 'Write two' --own t1.txt --own t2.txt --check 'test -f README' --yes")
        .exits(0);
    assert_eq!(repo.calls("implementer-1").len(), 2);
    assert!(
        repo.calls("implementer")
            .iter()
            .all(|call| call.brief.contains("test -f README"))
    );
}

#[test]
fn what_a_planner_says_around_its_plan_is_left_out() {
    let text = plan([task_with(1, "", &["t1.txt"], "```sh\necho\n```")]);
    for (before, after) in [
        ("Here it is:\n\n```markdown\n", "```\n\nGood luck."),
        ("Here it is:\n\n", "--- TASK COMPLETION ---\nstatus: DONE"),
    ] {
        let repo = Repo::new("");
        repo.write("../said", format!("{before}{text}{after}\n"))
            .script("planner", &["cat $ROOT/said"]);
        repo.sdd("plan goal --yes --output out.md").exits(0);
        assert_eq!(repo.read("out.md").trim_end(), text.trim_end());
    }
}
