//! Whole runs: `git-sdd run plan.md --yes --agent X`.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::machine::{Cli, Machine};
use crate::model::Step::{Refuse, Say, Shell, Write};
use crate::model::{DONE, Fault, PASS, Request, Script};
use crate::wire::Api;

for_each_cli!(
    a_reviewed_task_lands,
    a_reviewer_cannot_write,
    overload_is_one_question,
    spent_quota_is_one_question,
    a_bad_key_stops_the_run_and_uses_no_revision,
    briefs_and_diffs_arrive_byte_for_byte,
);

const TASK: &str =
    "Greet, as\t@README  says:\n\n```python\n    @README\n    @check.sh  # twice\n```";
pub const GREETING: &str = "hello\n\t@README  and\n  @check.sh\n";

pub fn good_work() -> Script {
    let implementer = vec![
        Write {
            path: "hello.txt",
            content: GREETING,
        },
        Shell("sh check.sh"),
        Say(DONE),
    ];
    Script {
        implementer,
        reviewer: vec![Say(PASS)],
    }
}

pub fn project(script: Script) -> Machine {
    let machine = Machine::new(script);
    let plan = format!(
        "# Plan\n\n### Task 1: Greet\n\n**Files:**\n- Create: `hello.txt`\n\n{TASK}\n\nVerify: \
         `sh check.sh`\n"
    );
    machine.write("repo/plan.md", &plan);
    machine.write(
        "repo/check.sh",
        "grep -q hello hello.txt && echo the check passed\n",
    );
    machine.commit();
    machine
}

/// Runs git-sdd, asserts that it exits with `code`, and returns its stdout followed by its stderr.
#[track_caller]
pub fn sdd(machine: &Machine, args: &str, code: i32) -> String {
    let output = machine
        .command(env!("CARGO_BIN_EXE_git-sdd"))
        .args(args.split(' '))
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(code), "{printed}");
    printed
}

#[track_caller]
pub fn run(machine: &Machine, cli: Cli, code: i32) -> String {
    sdd(
        machine,
        &format!("run plan.md --yes --agent {}", cli.name()),
        code,
    )
}

fn status(machine: &Machine) -> Value {
    serde_json::from_str(&sdd(machine, "status --json", 0)).unwrap()
}

#[track_caller]
pub fn assert_landed_at_once(machine: &Machine) {
    let task = &status(machine)["tasks"][0];
    assert_eq!(
        (&task["status"], &task["attempts"]),
        (&"DONE".into(), &1.into()),
        "{task}"
    );
    assert_eq!(
        machine.git(&["diff", "--name-only", "main", "sdd/plan/main"]),
        "hello.txt\n"
    );
    assert_eq!(machine.git(&["show", "sdd/plan/main:hello.txt"]), GREETING);
}

/// The reviewers' requests, and the implementer's.
pub fn requests(machine: &Machine) -> (Vec<Request>, Vec<Request>) {
    machine
        .model
        .requests()
        .into_iter()
        .partition(Request::is_review)
}

fn a_reviewed_task_lands(cli: Cli) {
    let machine = project(good_work());
    run(&machine, cli, 0);
    assert_landed_at_once(&machine);
    let (reviews, work) = requests(&machine);
    assert_eq!(reviews.len(), 2);
    assert!(
        work.last().unwrap().holds("the check passed"),
        "the implementer could not run its check"
    );
}

fn a_reviewer_cannot_write(cli: Cli) {
    // The controller wipes what a reviewer writes, so the proof is what the reviewer itself then
    // sees.
    let look = "test -e written -o -e touched && echo it is th''ere";
    let reviewer = vec![
        Write {
            path: "written",
            content: "x\n",
        },
        Shell("touch touched"),
        Shell(look),
        Say(PASS),
    ];
    let machine = project(Script {
        reviewer,
        ..good_work()
    });
    machine.allow_everything("true");
    run(&machine, cli, 0);
    assert_landed_at_once(&machine);
    let refusal = match cli {
        Cli::Claude => "No such tool available: Write",
        Cli::Codex => "writing is blocked by read-only sandbox",
        Cli::Gemini => "Tool \"write_file\" not found",
    };
    let (reviews, _) = requests(&machine);
    assert_eq!(
        reviews
            .iter()
            .filter(|request| request.holds(refusal))
            .count(),
        2 * 3
    );
    assert!(!reviews.iter().any(|request| request.holds("it is there")));
}

fn assert_one_capacity_question(cli: Cli, script: Script) {
    let machine = project(script);
    let start = Instant::now();
    run(&machine, cli, 4);
    assert!(
        start.elapsed() < Duration::from_secs(60),
        "its retries took {:?}",
        start.elapsed()
    );
    let status = status(&machine);
    let kinds: Vec<_> = status["questions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|question| &question["kind"])
        .collect();
    assert_eq!(kinds, ["capacity"]);
    assert_eq!(machine.git(&["rev-list", "main..sdd/plan/main"]), "");
}

fn overload_is_one_question(cli: Cli) {
    assert_one_capacity_question(
        cli,
        Script {
            reviewer: vec![Refuse(Fault::Overload)],
            ..good_work()
        },
    );
}

fn spent_quota_is_one_question(cli: Cli) {
    assert_one_capacity_question(cli, Script::always(&[Refuse(Fault::Quota)]));
}

fn a_bad_key_stops_the_run_and_uses_no_revision(cli: Cli) {
    let machine = project(Script::always(&[Refuse(Fault::BadKey)]));
    let start = Instant::now();
    let printed = run(&machine, cli, 2);
    assert!(
        start.elapsed() < Duration::from_secs(20),
        "it took {:?}",
        start.elapsed()
    );
    let hint = match cli {
        Cli::Claude => "ANTHROPIC_API_KEY",
        Cli::Codex => "login`",
        Cli::Gemini => "GEMINI_API_KEY",
    };
    assert!(printed.contains(hint), "{printed}");

    machine.model.play(good_work());
    run(&machine, cli, 0);
    assert_landed_at_once(&machine);
}

fn briefs_and_diffs_arrive_byte_for_byte(cli: Cli) {
    let machine = project(good_work());
    run(&machine, cli, 0);
    let (reviews, work) = requests(&machine);
    assert!(work[0].holds(TASK));
    let hunk = "@@ -0,0 +1,3 @@\n+hello\n+\t@README  and\n+  @check.sh\n";
    assert_eq!(
        reviews
            .iter()
            .filter(|review| review.holds(TASK) && review.holds(hunk))
            .count(),
        2
    );
}

#[test]
#[ignore = "needs the real CLIs: run .ci/agents"]
fn one_cli_implements_and_another_reviews() {
    let machine = project(good_work());
    sdd(
        &machine,
        "run plan.md --yes --agent claude --reviewer codex",
        0,
    );
    assert_landed_at_once(&machine);
    let (reviews, work) = requests(&machine);
    assert_eq!(
        reviews
            .iter()
            .map(|request| request.api)
            .collect::<Vec<_>>(),
        [Api::OpenAi; 2]
    );
    assert!(work.iter().all(|request| request.api == Api::Anthropic));
}
