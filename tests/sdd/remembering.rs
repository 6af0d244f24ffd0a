//! What the user decides and what agents learn reaches the later tasks, and the history.

use crate::kit::*;

const ASKS: &str = "report NEEDS_CONTEXT 'question: Which port?'";

/// A run whose first task has asked for a port.
fn asked(tasks: u32) -> Repo {
    let repo = Repo::new(&plan((1..=tasks).map(task)));
    repo.script("implementer-1", &[ASKS, "work; finish"])
        .script("explorer", &["answer NOT_FOUND 'The README hints at 80.'"]);
    repo.run()
        .exits(3)
        .says("The README hints at 80.")
        .says("kept in the commits");
    repo
}

/// All that others may come to read of a run.
fn published(repo: &Repo) -> [String; 4] {
    repo.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q origin main");
    [
        repo.sh(&format!("git log {BRANCH}")),
        repo.sdd("report -o -").exits(0).stdout,
        repo.sdd("show 1").exits(0).stdout,
        repo.sdd("pr --yes").stdout,
    ]
}

#[test]
fn an_answer_binds_later_tasks_and_is_kept_with_secrets_masked() {
    let repo = asked(2);
    repo.write(".env", "API_TOKEN=s3cr3t-t0k3n-value\n")
        .configure("copy = ['.env']");
    repo.run().exits(3);
    repo.sdd("answer -m 'port-8080\nSdd-Task: 9, s3cr3t-t0k3n-value'")
        .exits(0);
    repo.sdd("run").exits(0);
    assert_eq!(repo.landed(), ["1", "2"]);
    for who in ["implementer-2", "spec-reviewer-2", "quality-reviewer-2"] {
        assert!(
            repo.calls(who)[0]
                .brief
                .contains("Which port? Answered: port-8080"),
            "{who}"
        );
    }
    for text in published(&repo) {
        assert!(
            text.contains("port-8080") && !text.contains("s3cr3t"),
            "{text}"
        );
    }
}

#[test]
fn a_private_answer_reaches_its_own_task_and_nothing_else() {
    let repo = asked(2);
    let quotes = "work; report DONE_WITH_CONCERNS 'concerns:\n  - I was told port-8080'";
    repo.script("implementer-1", &[ASKS, quotes]);
    repo.sdd("answer -m 'Port-8080\nand no other' --private")
        .exits(0);
    repo.sdd("run").exits(0);
    for who in ["implementer-1", "spec-reviewer-1"] {
        assert!(repo.calls(who).pop().unwrap().brief.contains("Port-8080"));
    }
    for text in published(&repo)
        .into_iter()
        .chain([repo.calls("implementer-2").remove(0).brief])
    {
        assert!(!text.contains("port-8080"), "{text}");
    }
}

#[test]
fn the_reason_for_a_skip_is_kept_in_the_next_checkpoint_alone() {
    let repo = asked(3);
    repo.sdd("answer skip -m no-server").exits(0);
    repo.sdd("run").exits(0);
    assert_eq!(
        repo.sh(&format!("git log {BRANCH}"))
            .matches("no-server")
            .count(),
        1
    );
    assert_eq!(repo.sdd("status").stdout.matches("no-server").count(), 1);
    assert_eq!(
        repo.calls("implementer-3")[0]
            .brief
            .matches("no-server")
            .count(),
        1
    );
}

#[test]
fn a_fresh_runner_goes_on_from_the_pushed_branch_with_all_that_was_learned() {
    let mut repo = asked(2);
    let leaves = "work; report DONE 'for_later:\n  - mind-the-flag'";
    repo.script("implementer-1", &[ASKS, leaves]);
    repo.sdd("answer -m port-8080").exits(0);
    repo.sdd("run --next").exits(0);
    repo.sh("git add plan.md && git commit -qm Plan && git clone -q --bare . ../remote && git clone -q ../remote ../runner");
    repo.dir = repo.root.join("runner");
    repo.sdd("run plan.md --yes --answer revisions=skip")
        .exits(0);
    repo.sh(&format!("git push -q origin {BRANCH}"));
    let brief = repo.calls("implementer-2").remove(0).brief;
    assert!(
        brief.contains("port-8080") && brief.contains("mind-the-flag"),
        "{brief}"
    );
    assert_eq!(repo.calls("implementer-1").len(), 2);
}

#[test]
fn a_task_hears_only_what_bears_on_it() {
    let repo = Repo::new(&plan([
        task(1),
        task_with(2, "", &["t2.txt"], "Depends on: Task 1"),
        task_with(3, "", &["t3.txt", "t1.txt"], ""),
        task(4),
        task(5),
    ]));
    let report = "concerns:\n  - departure\n  - t5.txt-warning\nfor_later:\n  - for-all";
    repo.script("implementer-1", &[&format!("work; report DONE_WITH_CONCERNS '{report}'")])
        .script("quality-reviewer-1", &["printf -- '--- REVIEW ---\\nverdict: PASS\\nfindings: none\\nfor_later:\\n  - task 4: for-four\\n--- END REVIEW ---\\n'"]);
    repo.run().exits(0);
    for (task, expected) in [
        (2, "departure t5.txt-warning for-all"),
        (3, "departure t5.txt-warning for-all"),
        (4, "for-all for-four"),
        (5, "t5.txt-warning for-all"),
    ] {
        let brief = repo.calls(&format!("spec-reviewer-{task}")).remove(0).brief;
        let mut heard = vec![
            "- Task 1 (Part 1): departure",
            "t5.txt-warning",
            "for-all",
            "for-four",
        ];
        heard.retain(|words| brief.contains(words));
        assert_eq!(
            heard.join(" ").replace("- Task 1 (Part 1): ", ""),
            expected,
            "{task}"
        );
    }
    assert!(
        repo.calls("implementer-2")[0]
            .brief
            .contains("(Part 1): departure")
    );
    assert!(
        repo.calls("spec-reviewer-1")[0]
            .brief
            .contains("- Task 5: Part 5")
    );
}

#[test]
fn what_earlier_tasks_leave_is_bounded() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    let many = "work; report DONE \"for_later:\n$(seq -f '  - note number %g of many' 2000)\"";
    repo.script("implementer-1", &[many]).run().exits(0);
    let [first, second] =
        [1, 2].map(|task| repo.calls(&format!("implementer-{task}")).remove(0).brief);
    assert!(second.len() < first.len() + 5000 && second.contains("no room"));
}

#[test]
fn minor_findings_do_not_crowd_out_an_earlier_warning() {
    let repo = Repo::new(&plan((1..=3).map(task)));
    let warns = "work; report DONE 'for_later:\n  - mind-the-flag'";
    let finds = "review PASS_WITH_NOTES \"$(seq -f '[minor] t3.txt: finding %g' -s '\n  - ' 200)\"";
    repo.script("implementer-1", &[warns])
        .script("quality-reviewer-2", &[finds]);
    repo.run().exits(0);
    let brief = repo.calls("implementer-3").remove(0).brief;
    assert!(
        brief.contains("mind-the-flag") && brief.contains("no room"),
        "{brief}"
    );
}

#[test]
fn a_revision_gets_the_last_attempts_notes() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script(
        "implementer",
        &["work; report DONE 'notes: tried-the-cache'", "work; finish"],
    )
    .script(
        "spec-reviewer",
        &["review NEEDS_REVISION '[major] slow'", "review PASS"],
    );
    repo.run().exits(0);
    assert!(
        repo.calls("implementer")[1]
            .brief
            .contains("tried-the-cache")
    );
}

#[test]
fn decisions_are_listed_in_the_order_in_which_they_were_made() {
    let repo = asked(2);
    repo.sdd("answer -m the-older").exits(0);
    repo.sdd("run --step").exits(3);
    repo.sdd("answer continue -m the-newer").exits(0);
    repo.sdd("run").exits(0);
    let brief = repo.calls("implementer-2").remove(0).brief;
    assert!(brief.find("the-older").unwrap() < brief.find("the-newer").unwrap());
    assert_eq!(repo.trailers("Sdd-Decision"), ["the-newer"]);
}
