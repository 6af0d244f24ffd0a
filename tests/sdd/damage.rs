//! A damaged record locks nothing, loses nothing and lets nothing through.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::kit::*;

const RECORDS: &str = ".git/sdd/runs/plan";
const JOURNAL: &str = ".git/sdd/runs/plan/journal.jsonl";
const REFS: &str = "git for-each-ref refs/sdd/";

/// The journal without the line at `place`, or with one of its bytes changed.
fn damaged(journal: &str, place: usize, rng: &mut TestRng) -> Vec<u8> {
    let mut lines: Vec<_> = journal
        .split_inclusive('\n')
        .map(|line| line.as_bytes().to_vec())
        .collect();
    if rng.random() {
        lines.remove(place);
    } else {
        let byte = rng.random_range(0..lines[place].len() - 1);
        // A header with another digit would be a newer version's.
        lines[place][byte] ^= if place == 0 {
            0x80
        } else {
            1 << rng.random_range(0..8)
        };
    }
    lines.concat()
}

/// Leaves the records as 0.1.0 wrote them, with no numbers, checksums or copy.
fn as_of_first_release(repo: &Repo) {
    repo.sh(&format!(
        "sed 's/,\"line\":[0-9]*,\"sum\":\"[0-9a-f]*\"//' {JOURNAL} >../old; mv ../old {JOURNAL}"
    ));
    repo.sh(&format!("rm {RECORDS}/essentials.jsonl"));
}

/// Task 1 has landed after a revision, and task 2 never passes its review.
fn half_done() -> Repo {
    let repo = Repo::new(&plan([task(1), task(2)]));
    let refusal = "review NEEDS_REVISION '[major] t1.txt:1: wrong'";
    repo.configure("revisions = 1")
        .script("spec-reviewer-1", &[refusal, "review PASS"]);
    repo.script("implementer", &["echo $$ >t$SDD_TASK.txt; finish"])
        .script("quality-reviewer-2", &[refusal]);
    repo.run().exits(3);
    repo
}

/// Damages each line in turn, and resumes the run from there.
fn survives_each_line(repo: &Repo, mut damage: impl FnMut(&str, usize) -> Vec<u8>) {
    let journal = repo.read(JOURNAL);
    let refs = repo.sh(REFS);
    repo.sh("cp -a .git ../saved");
    for (place, line) in journal.lines().enumerate() {
        eprintln!("line {}: {line}", place + 1);
        repo.sh("rm -rf .git && cp -a ../saved .git");
        repo.write(JOURNAL, damage(&journal, place)).run().exits(3);
        assert_eq!(repo.landed(), ["1"]);
        let now = repo.sh(REFS);
        assert!(
            refs.lines().all(|kept| now.contains(kept)),
            "{refs}\n\n{now}"
        );
    }
    assert_eq!(repo.calls("implementer-1").len(), 2);
}

#[test]
fn a_run_goes_on_whichever_line_is_damaged() {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    survives_each_line(&half_done(), |journal, place| {
        damaged(journal, place, &mut rng)
    });
}

#[test]
fn a_run_of_the_first_release_goes_on_whichever_line_is_missing() {
    let repo = half_done();
    as_of_first_release(&repo);
    survives_each_line(&repo, |journal, place| {
        let kept = journal
            .split_inclusive('\n')
            .enumerate()
            .filter(|(other, _)| *other != place);
        kept.flat_map(|(_, line)| line.bytes()).collect()
    });
}

#[test]
fn a_run_of_the_first_release_finishes_without_its_first_event() {
    let blocked = "report BLOCKED 'blocker: no key'";
    for (damage, landed_before) in [("2d", 1), ("2s/.*/garbage/", 1), ("2d", 0)] {
        let repo = Repo::new(&plan([task(1), task(2)]));
        repo.script(
            &format!("implementer-{}", landed_before + 1),
            &[blocked, blocked, "work; finish"],
        )
        .run()
        .exits(3);
        as_of_first_release(&repo);
        repo.sh(&format!(
            "sed '{damage}' {JOURNAL} >../damaged; cp ../damaged {JOURNAL}"
        ));
        repo.run().exits(3).says("no key");
        repo.sdd("answer retry").exits(0);
        repo.sdd("run").exits(0);
        assert_eq!(
            (repo.landed().len(), repo.calls("implementer").len()),
            (2, 4)
        );
        assert_eq!(repo.sh("ls .git/sdd/runs"), "plan");
    }
}

#[test]
fn no_damage_to_a_long_journal_makes_status_panic() {
    let journal = include_str!("../../fixtures/journal/format-1.jsonl");
    let repo = Repo::new("");
    assert!(
        !repo
            .write(JOURNAL, journal)
            .sdd("status")
            .exits(0)
            .stdout
            .contains("damaged")
    );
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[2; 32]);
    for place in 0..journal.lines().count() {
        let status = repo
            .write(JOURNAL, damaged(journal, place, &mut rng))
            .sdd("status");
        assert!(
            matches!(status.code, 0..=2),
            "line {}: {status:?}",
            place + 1
        );
    }
}

#[test]
fn a_damaged_journal_is_kept_aside_and_told_of_once() {
    for damage in ["sed '9s/.*/garbage/'", "sed 1,2d", "head -n 8", "head -c 0"] {
        let repo = Repo::new(&plan([task(1), task(2)]));
        repo.sdd("run plan.md --yes --next").exits(0);
        repo.sh(&format!(
            "{damage} {JOURNAL} >../damaged; cp ../damaged {JOURNAL}"
        ));
        assert_eq!(repo.statuses(), ["DONE", "PENDING"]);
        repo.sdd("run").exits(0).says("The damaged file is kept as");
        repo.sdd("run").exits(0);
        repo.sh(&format!("cmp ../damaged {RECORDS}/journal.damaged-*"));
        assert_eq!(
            (repo.landed().len(), repo.calls("implementer").len()),
            (2, 2)
        );
    }
}

#[test]
fn the_report_draws_the_steps_that_a_repaired_journal_has_kept() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.sdd("run plan.md --yes --next").exits(0);
    let journal = repo.read(JOURNAL);
    let first_step = journal
        .split_inclusive('\n')
        .find(|line| line.contains(r#""event":"started""#))
        .unwrap();
    repo.write(JOURNAL, journal.replace(first_step, ""));
    repo.sdd("run").exits(0).says("The damaged file is kept as");

    let report = repo.sdd("report -o -").exits(0);
    let percent = |text: &str| text.split('%').next().unwrap().parse::<f64>().unwrap();
    let bars = report
        .stdout
        .split(r#"style="left:"#)
        .skip(1)
        .map(|bar| bar.split_once(";width:").unwrap());
    let right_edges = bars.map(|(left, width)| percent(left) + percent(width));
    // The bar that ends last ends with the axis, but for rounding.
    assert!(
        (right_edges.fold(0.0, f64::max) - 100.0).abs() < 0.02,
        "{}",
        report.stdout
    );
    for command in [
        "status",
        "status --json",
        "show 1",
        "show 2",
        "diff 2",
        "log 2",
    ] {
        repo.sdd(command).exits(0);
    }
}

#[test]
fn a_task_that_was_redone_does_not_land_again() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer", &["echo $$ >t1.txt; finish"])
        .run()
        .exits(0);
    repo.sdd("redo 1 --yes").exits(0);
    let landed = repo.landed();
    let journal = repo.read(JOURNAL);
    let landing = journal
        .lines()
        .rfind(|line| line.contains(r#""event":"landed""#))
        .unwrap();
    repo.write(JOURNAL, journal.replace(landing, "garbage"))
        .run()
        .exits(0);
    assert_eq!(repo.landed(), landed);
}

#[test]
fn a_run_without_its_records_overwrites_no_earlier_attempt() {
    let repo = half_done();
    let refs = repo.sh(REFS);
    repo.sh("rm -r .git/sdd/runs; git branch -f sdd/plan/main main");
    repo.run().exits(3);
    let now = repo.sh(REFS);
    assert!(
        refs.lines().all(|kept| now.contains(kept)),
        "{refs}\n\n{now}"
    );
}

#[test]
fn a_persons_worktree_outlives_its_records() {
    for is_old in [false, true] {
        let repo = Repo::new(&plan([task(1)]));
        let handed = repo.sdd("next plan.md --yes --json").exits(0).json();
        let dir = handed["worktree"].as_str().unwrap();
        if is_old {
            as_of_first_release(&repo);
        }
        repo.sh(&format!(
            "echo mine >{dir}/t1.txt; sed '/worktree/s/.*/garbage/' {JOURNAL} >../j; mv ../j \
             {JOURNAL}"
        ));
        repo.sh("for file in .git/worktrees/*/sdd-lender; do : >$file; done");
        repo.sdd("next").exits(0).says(dir);
        repo.try_sh(&format!("cd {dir} && git sdd submit")).exits(0);
        assert_eq!(repo.file("t1.txt").unwrap(), "mine\n");
    }
}

#[test]
fn a_journal_from_a_newer_version_is_left_as_it_is_and_holds_up_no_other_run() {
    let event = r#"$a\
{"at":"2030-01-01T00:00:00Z","event":"teleported"}"#;
    for change in [
        "1s/1/99/",
        event,
        r#"s/"purpose":"check"/"purpose":"audit"/"#,
    ] {
        let repo = Repo::new(&plan([task(1), task(2)]));
        repo.sdd("run plan.md --yes --next").exits(0);
        let newer = repo.sh(&format!("sed '{change}' {JOURNAL}")) + "\n";
        repo.write(JOURNAL, &newer)
            .write("other.md", plan([task(3)]));
        for command in ["run plan.md --yes", "run", "status", "merge"] {
            repo.sdd(command)
                .exits(2)
                .says("newer git-sdd")
                .says("Upgrade");
        }
        repo.sdd("next other.md --yes").exits(0);
        repo.sdd("status --all")
            .exits(0)
            .says("other")
            .says("newer git-sdd");
        repo.sdd("doctor")
            .says("the run other")
            .says("newer git-sdd");
        assert_eq!(repo.sh("ls .git/sdd/runs"), "other\nplan");
        assert_eq!(repo.read(JOURNAL), newer);
    }
}

#[test]
fn a_damaged_run_can_be_cleaned_before_it_has_a_checkpoint() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer", &["report BLOCKED"])
        .run()
        .exits(3);
    repo.write(JOURNAL, b"\xff\n\0\0")
        .sdd("clean --force --run plan")
        .exits(0);
    assert!(!repo.dir.join(RECORDS).exists());
}

#[test]
fn a_damaged_answer_is_not_taken_and_can_be_given_again() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer", &["report BLOCKED"])
        .run()
        .exits(3);
    let id = repo.status()["questions"][0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let file = format!("{RECORDS}/answers/{id}.json");
    repo.sdd(&format!("answer {id} retry")).exits(0);
    let answer = repo.read(&file);
    for damage in ["", &answer[..9], &answer.replace("retry", "skip")] {
        repo.write(&file, damage);
        assert_eq!(repo.questions(), ["blocked"]);
        repo.run().exits(3).says("An answer was damaged");
    }
    repo.sdd(&format!("answer {id} skip")).exits(0);
    assert_eq!(repo.statuses(), ["SKIPPED"]);
}

#[test]
fn a_run_goes_on_with_every_other_file_damaged() {
    for damage in [
        ": >$file",
        "printf '\\377{' >$file",
        "head -c 17 $file >../part; cat ../part >$file",
    ] {
        let repo = Repo::new(&plan([task(1), task(2)]));
        repo.sdd("run plan.md --yes --next").exits(0);
        let files = "find .git/sdd ../home -type f ! -name journal.jsonl \\( -path '.git/*' -o \
                     -name inventory \\)";
        repo.sh(&format!("for file in $({files}); do {damage}; done"));
        repo.sdd("run").exits(0);
        assert_eq!(
            repo.sh("git diff --name-status main sdd/plan/main"),
            "A\tt1.txt\nA\tt2.txt"
        );
        repo.sdd("verify").exits(0);
    }
}

/// A finished run, and a git that has prepared to delete its refs and so holds their locks.
fn with_locked_refs(init: &str) -> (Repo, Running) {
    let repo = Repo::bare_directory();
    repo.sh(init);
    let repo = repo.start(&plan([task(1)]));
    repo.run().exits(0);
    let deletions = repo.sh(
        "git pack-refs --all; git for-each-ref --format='delete %(refname)' refs/sdd/ \
         refs/heads/sdd/",
    );
    let mut git = repo.command("git");
    let mut git = git
        .args(["update-ref", "--stdin"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(git.stdin.as_mut().unwrap(), "start\n{deletions}\nprepare").unwrap();
    assert!(
        BufReader::new(git.stdout.as_mut().unwrap())
            .lines()
            .any(|line| line.unwrap() == "prepare: ok")
    );
    (repo, Running(git))
}

#[test]
fn the_ref_locks_of_a_git_are_cleared_only_once_it_is_dead() {
    let (repo, mut git) = with_locked_refs("git init -q");
    repo.write(".git/refs/heads/main.lock", "");
    let locks = || repo.sh("find .git -name 'packed-refs.*' -o -path '.git/refs/*.lock' | sort");
    let held = locks();
    repo.sdd("clean --force").exits(1).says(".lock");
    assert_eq!(locks(), held);
    git.kill();
    repo.sdd("clean --force").exits(0);
    assert_eq!(
        (locks(), repo.sh(REFS)),
        (".git/refs/heads/main.lock".into(), String::new())
    );
}

#[test]
fn the_lock_of_a_reftable_is_cleared_after_a_kill() {
    // A git before 2.45 has no reftable, and the test is then of `packed-refs.lock`.
    let (repo, mut git) = with_locked_refs("git init -q --ref-format=reftable || git init -q");
    git.kill();
    repo.write(".git/sdd/writing", "\0")
        .sh("touch -r .git/HEAD .git/sdd/writing");
    repo.sdd("clean --force").exits(0);
    repo.sh("git branch mine");
}

#[test]
fn an_idle_git_protects_a_fresh_lock_of_the_run_branch_and_no_old_one() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.sdd("run plan.md --yes --next").exits(0);
    let _idle = Running(
        repo.command("git")
            .args(["hash-object", "--stdin"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    repo.write(&format!(".git/refs/heads/{BRANCH}.lock"), "")
        .run()
        .exits(1)
        .says("Another git may be writing it");
    repo.sh(&format!(
        "touch -t 202001010000 .git/refs/heads/{BRANCH}.lock"
    ));
    repo.run().exits(0);
    assert_eq!(repo.landed(), ["1", "2"]);
}
