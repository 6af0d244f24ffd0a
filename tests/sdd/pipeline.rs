//! A task's life, from its brief to its checkpoint.

use crate::kit::*;

#[test]
fn each_task_lands_as_one_checkpoint_from_a_worktree_of_its_own() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script(
        "implementer",
        &["git branch --show-current >t$SDD_TASK.txt; finish"],
    );
    repo.sh("echo staged >README && git add README && echo unstaged >>README");
    let before = repo.checkout();
    repo.sh("git sdd run plan.md --yes");
    assert_eq!(repo.landed(), ["1", "2"]);
    assert_eq!(repo.file("t2.txt").unwrap(), "sdd/plan/task-2\n");
    assert_eq!(
        repo.sh("git rev-parse sdd/plan/task-2"),
        repo.sh("git rev-parse sdd/plan/main")
    );
    assert_eq!(repo.trailers("Sdd-Check"), ["true"]);
    assert_eq!(repo.trailers("Sdd-Review").len(), 2);
    assert_eq!(repo.checkout(), before);
    assert_eq!(repo.sh("git worktree list").lines().count(), 1);
    assert_eq!(repo.status()["state"], "done");
}

#[test]
fn a_brief_holds_its_own_task_and_the_preamble() {
    let repo = Repo::new(&plan([task(1), task(2), task(3)]));
    repo.run().exits(0);
    for call in ["implementer-2", "spec-reviewer-2", "quality-reviewer-2"]
        .map(|who| repo.calls(who).remove(0))
    {
        assert!(
            call.brief.contains("part-2") && call.brief.contains("the-goal"),
            "{}",
            call.brief
        );
        assert!(!call.brief.contains("part-1") && !call.brief.contains("part-3"));
        assert!(!call.cwd.starts_with(&repo.dir));
    }
    assert!(
        repo.calls("spec-reviewer-2")[0]
            .brief
            .contains("+++ b/t2.txt")
    );
}

#[test]
fn nothing_runs_before_approval_and_a_changed_command_needs_it_again() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.configure("check = 'touch $ROOT/checked'\nnotify = 'touch $ROOT/notified'");
    repo.sdd("run plan.md").exits(3).says("touch $ROOT/checked");
    assert!(repo.calls("").is_empty() && !repo.is_marked("checked") && !repo.is_marked("notified"));
    assert_eq!(repo.sh("git branch --list 'sdd/*'"), "");
    repo.sdd("answer approve").exits(0);
    repo.sdd("run --next").exits(0);
    repo.configure("check = 'touch $ROOT/other'");
    repo.sdd("run").exits(3);
    assert_eq!(
        (repo.questions(), repo.landed(), repo.is_marked("other")),
        (vec!["approval".into()], vec!["1".into()], false)
    );
}

#[test]
fn a_dry_run_needs_no_agent_and_creates_nothing() {
    let repo = Repo::new(&plan([task(1), grouped(2), grouped(3), task(4)]));
    repo.sh("rm .sdd.toml");
    let understood = repo.sdd("run plan.md --dry-run --json").exits(0).json();
    assert_eq!(
        understood["tasks"][3]["needs"],
        serde_json::json!(["2", "3"])
    );
    assert!(!repo.dir.join(".git/sdd").exists() && !repo.root.join("home/.cache").exists());
}

#[test]
fn bad_input_is_refused_before_anything_is_created() {
    let cases = [
        ("rm plan.md", "cannot read the plan"),
        (": >plan.md", "is empty"),
        ("echo 'Files: ../a.txt' >>plan.md", "plan.md:"),
        ("echo 'Depends on: Task 9' >>plan.md", "plan.md:"),
        ("rm .sdd.toml", "no agent"),
        ("echo 'jbos = 2' >.sdd.toml", "unknown field `jbos`"),
        (
            "printf '[user]\\nuseConfigOnly = true\\n' >~/.gitconfig",
            "no identity",
        ),
        ("git update-ref -d HEAD", "no commit"),
        ("git branch sdd", "no room"),
        ("rm -rf .git", "not a checkout"),
    ];
    for (damage, cause) in cases {
        let repo = Repo::new(&plan([task(1)]));
        repo.sh(damage);
        repo.run().exits(2).says(cause);
        assert!(
            !repo.dir.join(".git/sdd").exists() && !repo.root.join("home/.cache").exists(),
            "{damage}"
        );
    }
}

#[test]
fn strays_of_every_kind_are_restored_and_their_patch_is_shown() {
    for stray in [
        "echo stray-text >new.txt",
        "rm README",
        "chmod +x README",
        "mv README t1.txt",
        "ln -s README link",
        "echo >>.sdd.toml",
    ] {
        let repo = Repo::new(&plan([task(1)]));
        repo.script(
            "implementer",
            &[&format!("work; {stray}; finish"), "work; finish"],
        );
        repo.run().exits(0);
        assert_eq!(
            repo.sh("git diff --name-only main sdd/plan/main"),
            "t1.txt",
            "{stray}"
        );
        let revision = &repo.calls("implementer")[1];
        assert!(
            revision.brief.contains("diff --git") && revision.attempt == "2",
            "{stray}"
        );
    }
}

const ASKS_FOR_MORE: &str =
    "work; echo x >more.txt; report DONE 'extra_files:\n  - *.txt: it has to be listed'";

#[test]
fn a_requested_path_is_granted_by_the_spec_reviewer_and_named() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer", &[ASKS_FOR_MORE])
        .run()
        .exits(0)
        .says("more.txt");
    assert_eq!(repo.statuses(), ["DONE_WITH_CONCERNS"]);
    assert!(
        repo.calls("spec-reviewer")[0]
            .brief
            .contains("it has to be listed")
    );
}

#[test]
fn no_path_is_granted_that_is_a_neighbours_or_under_a_strict_scope() {
    let neighbour = task_with(2, GROUP, &["more.txt"], "");
    for (tasks, settings) in [
        (vec![grouped(1), neighbour], "revisions = 0"),
        (vec![task(1)], "revisions = 0\nscope = 'strict'"),
    ] {
        let repo = Repo::new(&plan(tasks));
        repo.configure(settings)
            .script("implementer-1", &[ASKS_FOR_MORE])
            .script("implementer-2", &["echo 2 >more.txt; finish"]);
        repo.run().exits(3);
        assert_eq!(repo.statuses()[0], "REJECTED");
    }
}

#[test]
fn a_task_that_declares_nothing_owns_all_but_the_plan_and_the_configuration() {
    let repo = Repo::new(&plan([task_with(1, "", &[], "")]));
    repo.script(
        "implementer",
        &[
            "echo a >a; echo >>.sdd.toml; echo b >plan.md; finish",
            "finish",
        ],
    )
    .run()
    .exits(0);
    assert_eq!(repo.sh("git diff --name-only main sdd/plan/main"), "a");
}

#[test]
fn a_rejected_task_is_discarded_and_its_attempts_stay_readable() {
    let repo = Repo::new(&plan([
        task_with(1, "", &["t1.txt"], "Verify: `echo the-reason; false`"),
        task(2),
    ]));
    repo.run().exits(3);
    let calls = repo.calls("");
    assert_eq!(repo.statuses(), ["REJECTED", "PENDING"]);
    assert_eq!(
        calls.iter().map(|call| &call.model[..]).collect::<Vec<_>>(),
        ["medium", "medium", "medium", "large"]
    );
    assert!(calls[1].brief.contains("the-reason") && !calls[3].cwd.exists());
    assert!(!repo.sh("git branch; git worktree list").contains("task-1"));
    assert_eq!(
        repo.sh("git for-each-ref refs/sdd/plan/task-1")
            .lines()
            .count(),
        4
    );
    repo.run().exits(3);
    assert_eq!(
        repo.calls("").len(),
        4,
        "the count of revisions survives a restart"
    );
}

#[test]
fn an_empty_change_lands_only_where_the_design_allows_it() {
    let repo = Repo::new(&plan([
        task_with(1, "", &[], ""),
        task_with(2, "", &["README"], "Verify: `test -f README`"),
        task(3),
    ]));
    repo.script("implementer", &["finish"]).run().exits(3);
    assert_eq!(repo.statuses(), ["DONE", "DONE", "REJECTED"]);
}

#[test]
fn findings_outrank_the_verdict() {
    for (review, implementers, status) in [
        ("review PASS '[major] t1.txt:1: the-flaw'", 2, "DONE"),
        (
            "review NEEDS_REVISION '[minor] t1.txt:1: the-flaw'",
            1,
            "DONE_WITH_CONCERNS",
        ),
        (
            "review PASS_WITH_NOTES '[minor] t1.txt:1: the-flaw'",
            1,
            "DONE_WITH_CONCERNS",
        ),
        (
            "review NEEDS_REVISION '[major] [plan] t1.txt:1: the-flaw'",
            1,
            "DONE_WITH_CONCERNS",
        ),
        ("review NEEDS_REVISION", 1, "DONE"),
    ] {
        let repo = Repo::new(&plan([task(1)]));
        repo.script("quality-reviewer", &[review, "review PASS"])
            .run()
            .exits(0);
        assert_eq!(
            (repo.calls("implementer").len(), repo.statuses()),
            (implementers, vec![status.to_owned()]),
            "{review}"
        );
    }
}

#[test]
fn a_second_review_sees_its_own_findings_and_what_changed_since() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script(
        "implementer",
        &["echo first >t1.txt; finish", "echo second >t1.txt; finish"],
    );
    repo.script(
        "spec-reviewer",
        &["review NEEDS_REVISION '[major] spec-flaw'", "review PASS"],
    );
    repo.script(
        "quality-reviewer",
        &[
            "review NEEDS_REVISION '[major] quality-flaw'",
            "review PASS",
        ],
    )
    .run()
    .exits(0);
    let revision = &repo.calls("implementer")[1].brief;
    let review = &repo.calls("spec-reviewer")[1].brief;
    assert!(revision.contains("spec-flaw") && revision.contains("quality-flaw"));
    assert!(
        review.contains("spec-flaw")
            && review.contains("-first\n+second")
            && !review.contains("quality-flaw")
    );
}

#[test]
fn what_a_check_formats_is_checked_once_more_and_lands() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure(
        "check = '[ ! -f t1.txt ] || { echo run >>$ROOT/runs; echo tidy >t1.txt; echo litter \
         >out.log; }'",
    );
    repo.run().exits(0);
    assert_eq!(
        (repo.file("t1.txt").unwrap(), repo.file("out.log")),
        ("tidy\n".into(), None)
    );
    assert_eq!(repo.sh("cat $ROOT/runs"), "run\nrun");
}

#[test]
fn a_pass_is_cached_by_tree_and_command() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check = 'echo run >>$ROOT/runs'").script(
        "spec-reviewer",
        &["review PASS '[major] again'", "review PASS"],
    );
    repo.run().exits(0);
    assert_eq!(
        (repo.calls("implementer").len(), repo.sh("cat $ROOT/runs")),
        (2, "run\nrun".into())
    );
}

#[test]
fn a_task_with_no_check_or_reviewer_says_so() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check = []\nreviewer = 'none'")
        .run()
        .exits(0);
    assert_eq!(
        (repo.trailers("Sdd-Check"), repo.trailers("Sdd-Review")),
        (vec!["none".into()], vec!["none".into()])
    );
}

#[test]
fn every_subject_is_tried_before_the_first_agent() {
    let repo = Repo::new(&plan([
        task_with(1, "", &["t1.txt"], "```sh\ngit commit -m 'feat: one'\n```"),
        task(2),
    ]));
    repo.write(
        ".git/hooks/commit-msg",
        "#!/bin/sh\ngrep -q '^feat: [ot]'  \"$1\" || { echo needs-a-type; exit 1; }\n",
    );
    repo.sh("chmod +x .git/hooks/commit-msg");
    repo.run().exits(2).says("task 2").says("needs-a-type");
    assert!(repo.calls("").is_empty());
    repo.sh("printf '```sh\\ngit commit -m \"feat: two\"\\n```\\n' >>plan.md");
    repo.run().exits(0);
    assert_eq!(
        repo.sh("git log --format=%s main..sdd/plan/main"),
        "feat: two\nfeat: one"
    );
}

#[test]
fn two_plans_with_one_stem_get_two_runs() {
    let repo = Repo::new(&plan([task(1)]));
    repo.write("other/plan.md", plan([task(2)])).run().exits(0);
    repo.sdd("run other/plan.md --yes").exits(0);
    assert_eq!(
        (repo.landed(), repo.landed_on("sdd/other-plan/main")),
        (vec!["1".into()], vec!["2".into()])
    );
    repo.sdd("run other/plan.md --yes --name plan")
        .exits(2)
        .says("belongs to the plan plan.md");
}

#[test]
fn json_is_one_event_a_line() {
    let repo = Repo::new(&plan([task(1)]));
    let printed = repo.sdd("run plan.md --yes --json").exits(0).stdout;
    let events: Vec<serde_json::Value> = printed
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(events.len() > 4 && events.iter().all(|event| event["event"].is_string()));
}

#[test]
fn the_demo_needs_nothing_and_shows_a_real_rejection() {
    let empty = Repo::bare_directory();
    empty.sh("rm ~/.gitconfig");
    empty
        .sdd("demo")
        .exits(0)
        .says("expected 450, got 50")
        .says("Sdd-Task: 3")
        .says("No model");
    assert_eq!(
        empty.sh("ls -A ~ ."),
        format!(".:\n\n{}/home:", empty.root.display())
    );
}

#[test]
fn a_change_that_a_formatter_undoes_is_no_change() {
    let repo = Repo::new(&plan([task_with(1, "", &["README"], "")]));
    repo.configure("revisions = 0\ncheck = 'echo A sample. >README'")
        .script("implementer", &["echo >>README; finish"]);
    repo.run().exits(3).says("changed none");
}

#[test]
fn approval_names_what_the_run_cannot_see_or_commit() {
    let repo = Repo::new(&plan([task_with(1, "", &["README", "out/new.txt"], "")]));
    repo.write(".gitignore", "out\nREADME\n")
        .commit()
        .write("notes.txt", "mine");
    repo.sdd("run plan.md")
        .exits(3)
        .says("changes to notes.txt")
        .says("hold them: out/new.txt");
}

#[test]
fn a_task_whose_files_an_earlier_one_was_granted_may_have_nothing_left_to_do() {
    let repo = Repo::new(&plan((1..=3).map(task)));
    repo.configure("revisions = 0").commit();
    repo.script(
        "implementer-1",
        &["work; touch t2.txt; report DONE 'extra_files:\n  - t2.txt: needed'"],
    );
    repo.script("implementer", &["finish"]);
    repo.run().exits(3).says("changed none");
    assert_eq!(repo.landed(), ["1", "2"]);
}
