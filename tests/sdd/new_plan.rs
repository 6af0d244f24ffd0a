//! A plan's path is not its identity: a new plan in the same file starts a run of its own, and an
//! edit does not.

use crate::history::clone_of;
use crate::kit::*;

const DOCS: &str = "### Task 2: Update the docs\n\nWrite them.\n";

fn feature(name: &str) -> String {
    format!("# The {name} plan\n\n### Task 1: Add {name}\n\nWrite it.\n\n{DOCS}")
}

/// Each task writes a file that is named after its plan and its id.
fn billing() -> Repo {
    let repo = Repo::new(&feature("billing"));
    let work = "grep -qi search $call/brief && name=search || name=billing; echo $SDD_TASK \
                >>$name$SDD_TASK; finish";
    repo.configure("reviewer = 'none'")
        .commit()
        .script("implementer", &[work]);
    repo
}

fn calls(repo: &Repo) -> usize {
    repo.calls("implementer").len()
}

/// Rewrites `main` as 0.1.0 would have written it.
fn strip_new_trailers(repo: &Repo) {
    repo.sh(
        "FILTER_BRANCH_SQUELCH_WARNING=1 git filter-branch --msg-filter 'grep -v ^Sdd-Plan-' main \
         >/dev/null",
    );
}

#[test]
fn a_new_plan_in_the_same_file_shares_nothing_with_the_merged_one() {
    for finish in [
        "git sdd merge && git sdd clean",
        "git sdd merge",
        "git merge -q sdd/plan/main",
        "git merge -q --squash sdd/plan/main && git commit -qm Squash",
        "git merge -q --squash sdd/plan/main && git commit -qm Squash && git sdd clean",
        "git sdd merge && git sdd clean && git sdd run plan.md",
    ] {
        let repo = billing();
        repo.run().exits(0);
        repo.sh(finish);
        repo.write("plan.md", feature("search")).run().exits(0);
        assert_eq!(
            (calls(&repo), &repo.status()["run"]),
            (4, &"plan-2".into()),
            "{finish}"
        );
        repo.sh("git sdd revert 1 && git sdd merge && git sdd clean");
        assert_eq!(
            repo.sh("ls billing* search*"),
            "billing1\nbilling2\nsearch2",
            "{finish}"
        );
        repo.run().exits(0);
        assert_eq!(
            (calls(&repo), repo.statuses().join(" ")),
            (4, "REVERTED DONE".into()),
            "{finish}"
        );

        repo.write("plan.md", feature("billing")).run().exits(0);
        assert_eq!(
            (calls(&repo), &repo.status()["run"]),
            (4, &"plan".into()),
            "{finish}"
        );
    }
}

#[test]
fn a_merged_plan_can_be_edited_and_extended_one_step_at_a_time() {
    for is_old in [false, true] {
        let repo = billing();
        repo.sh("git sdd run plan.md --yes --merge && git sdd clean");
        if is_old {
            strip_new_trailers(&repo);
        }
        let retitled = feature("billing").replace("The billing plan", "Payments")
            + "\n### Task 3: Refunds\n\nAdd them.\n";
        let reworded = retitled.replace("Write it.", "Write it well.");
        for (text, expected) in [(retitled, 3), (reworded, 4)] {
            repo.write("plan.md", text)
                .sh("git sdd run plan.md --yes --merge");
            assert_eq!(
                (calls(&repo), &repo.status()["run"]),
                (expected, &"plan".into()),
                "{is_old}"
            );
            repo.sh("git sdd clean");
        }
    }
}

#[test]
fn old_trailers_tell_a_new_plan_by_its_tasks_or_by_the_committed_title() {
    let repo = billing();
    repo.sh("git sdd run plan.md --yes --merge && git sdd clean");
    strip_new_trailers(&repo);
    repo.write("plan.md", feature("search")).run().exits(0);
    assert_eq!(calls(&repo), 4);
    repo.sdd("revert 1").exits(0);
    assert!(
        repo.sh("git ls-tree --name-only sdd/plan-2/main")
            .contains("billing1")
    );

    let repo = billing();
    repo.sh(
        "git add plan.md && git commit -qm Plan && git sdd run plan.md --yes --merge && git sdd \
         clean",
    );
    strip_new_trailers(&repo);
    // By its tasks alone, this would be an edit.
    repo.write(
        "plan.md",
        feature("search")
            .replace("Add search", "Add billing")
            .replace("Write it", "Find it"),
    )
    .run()
    .exits(0);
    assert_eq!(calls(&repo), 4);
}

#[test]
fn before_a_merge_every_change_is_an_edit() {
    let repo = billing();
    repo.run().exits(0);
    repo.write("plan.md", feature("search")).run().exits(0);
    assert_eq!(
        (repo.landed().join(" "), &repo.status()["run"]),
        ("1 2 1".into(), &"plan".into())
    );
}

#[test]
fn ralphs_next_feature_is_a_new_plan_although_the_project_keeps_its_name() {
    let prd = |name: &str| {
        format!(
            r#"{{"project": "Shop", "branchName": "ralph/{name}", "description": "For {name}.", "userStories": [
              {{"id": "1", "title": "Add {name}", "description": "Write it.", "priority": 1, "passes": false}},
              {{"id": "2", "title": "Update the docs", "description": "Write them.", "priority": 2, "passes": false}}]}}"#
        )
    };
    let repo = billing();
    for name in ["billing", "search"] {
        repo.write("prd.json", prd(name))
            .sh("git sdd run prd.json --yes --merge && git sdd clean");
    }
    assert_eq!(
        repo.sh("ls billing* search*"),
        "billing1\nbilling2\nsearch1\nsearch2"
    );
}

#[test]
fn the_old_run_neither_runs_nor_marks_the_new_plan() {
    let checklist = |name: &str| {
        format!("# The {name} plan\n\n- [ ] 1. Add {name}\n- [ ] 2. Update the docs\n")
    };
    let repo = billing();
    repo.write("tasks.md", checklist("billing"))
        .commit()
        .sh("git sdd run tasks.md --yes --merge");
    repo.write("tasks.md", checklist("search")).commit();
    for command in [
        "run --yes",
        "redo 1 --yes",
        "run tasks.md --name tasks --yes",
    ] {
        repo.sdd(command).exits(2).says("tasks.md");
    }
    repo.sh(
        "git sdd merge && git sdd clean && git sdd revert 2 --run tasks --yes && git sdd merge",
    );
    assert_eq!(
        (repo.read("tasks.md"), calls(&repo)),
        (checklist("search"), 2)
    );
}

#[test]
fn a_clone_tells_the_two_plans_apart() {
    let repo = billing();
    repo.sh("git sdd run plan.md --yes --merge");
    repo.write("plan.md", feature("search"))
        .sh("git sdd run plan.md --yes --next");
    let clone = clone_of(repo);
    clone.write("plan.md", feature("search")).run().exits(0);
    assert_eq!(
        (
            calls(&clone),
            clone.landed_on("main..sdd/plan-2/main").join(" ")
        ),
        (4, "1 2".into())
    );
}

#[test]
fn a_bare_revert_never_means_the_replaced_plan() {
    let repo = billing();
    repo.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git");
    repo.sh("git sdd run plan.md --yes --merge && git push -q origin sdd/plan/main");
    repo.write("plan.md", feature("search"))
        .run()
        .exits(0)
        .says("taken for a new plan");
    repo.sh("git sdd merge && git sdd clean");
    repo.sdd("revert 1").exits(2).says("--run plan");
    repo.sh("git sdd clean --run plan");
    repo.sdd("status --run plan")
        .exits(0)
        .says("merged into main");
    repo.sh("git sdd revert 1 && git sdd merge");
    assert_eq!(
        repo.sh("ls billing* search*"),
        "billing1\nbilling2\nsearch2"
    );
}
