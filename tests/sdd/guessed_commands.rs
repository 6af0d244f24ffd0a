//! A plan's commands are guesses: those that reach no test, and those that fail without the task
//! too.

use crate::kit::*;
use crate::suite::*;

const PROTEST: &str = "work; report DONE 'wrong_check: it needs a database'";

/// The suite, with a `make build` that runs `recipe`.
fn with_build(plan: &str, recipe: &str, settings: &str) -> Option<Repo> {
    has("make --version").then(|| {
        let repo = green(plan, settings);
        repo.write("Makefile", format!("build:\n\t@{recipe}\n"))
            .commit();
        repo
    })
}

#[test]
fn a_command_that_reaches_no_test_is_set_aside_if_the_project_check_ran_the_tasks_tests() {
    for (body, lands) in [
        ("Run: `./run-tests.sh -v tests/new.test`", true),
        ("Run: `ava tests/new.test`", true),
        ("Verify: `./run-tests.sh -v tests/new.test`", false),
        ("Run: `ava e2e/browser.test`", false),
        ("Run: `ava test/new.test`", true),
        ("Run: `ava tests/other.test::is_new`", true),
        ("Run: `ava tests/new.test::is_unwritten`", false),
    ] {
        let repo = green(&plan([free(1, body)]), "revisions = 0");
        repo.edits(1, &["echo 'is_new: true' >tests/new.test"]);
        repo.run().exits(if lands { 0 } else { 3 });
        if lands {
            assert_eq!(repo.statuses(), ["DONE"]);
            assert!(
                repo.trailers("Sdd-Note")[0].contains("was set aside"),
                "{body}"
            );
            assert_eq!(repo.trailers("Sdd-Check"), [CHECK]);
        }
    }
}

#[test]
fn a_command_is_not_set_aside_for_a_file_that_the_task_did_not_write() {
    let repo = green(
        &plan([task_with(
            1,
            "",
            &["t1.txt", "tests/new.test"],
            "Run: `ava tests/new.test`",
        )]),
        "",
    );
    repo.script("implementer", &[PROTEST]);
    repo.run().exits(3);
    assert_eq!(repo.questions(), ["check"]);
}

#[test]
fn the_spec_reviewer_lifts_a_failure_that_the_parent_has_too_for_as_long_as_it_stays_the_same() {
    let tasks = (1..=3).map(|id| free(id, "Run: `make build`"));
    let recipe = "echo no database at $$(date +%N); cat worse 2>/dev/null; false";
    let Some(repo) = with_build(&plan(tasks), recipe, "concern_limit = 1\nrevisions = 1") else {
        return;
    };
    repo.script("implementer-1", &["work; finish", PROTEST]);
    repo.edits(3, &["echo a new complaint >worse"]);
    repo.run().exits(3);
    assert!(
        repo.calls("implementer-1")[1]
            .brief
            .contains("say so under `wrong_check`.")
    );
    let brief = &repo.calls("spec-reviewer-1")[0].brief;
    assert!(
        brief.contains("Without the change:") && brief.matches("no database at").count() == 2,
        "{brief}"
    );
    assert_eq!(repo.calls("implementer-2").len(), 1);
    assert_eq!(repo.all_trailers("Sdd-Waived"), ["check: make build"; 2]);
    assert_eq!(repo.statuses(), ["DONE_WITH_CONCERNS", "DONE", "REJECTED"]);
}

#[test]
fn a_reviewer_who_disagrees_sends_the_task_back() {
    let Some(repo) = with_build(
        &plan([free(1, "Run: `make build`")]),
        "false",
        "revisions = 0",
    ) else {
        return;
    };
    repo.script("implementer", &[PROTEST]);
    repo.script(
        "spec-reviewer",
        &["review NEEDS_REVISION '[major] the task was to mend the build'"],
    );
    repo.run().exits(3).says("the task was to mend the build");
    assert!(repo.landed().is_empty());
}

#[test]
fn only_the_user_lifts_a_verify_field_or_a_failure_that_has_changed() {
    for (body, recipe) in [
        ("Verify: `make build`", "false"),
        ("Run: `make build`", "ls; false"),
    ] {
        let Some(repo) = with_build(&plan([free(1, body)]), recipe, "") else {
            return;
        };
        repo.script("implementer", &[&format!("touch another; {PROTEST}")]);
        repo.run().exits(3);
        assert_eq!(repo.questions(), ["check"], "{body}");
        assert!(repo.calls("spec-reviewer").is_empty());
    }
}

#[test]
fn a_plans_lint_that_complains_only_of_other_files_stops_nothing() {
    let tasks = [
        free(1, "Run: `make build`"),
        free(2, "Mend old.c.\n\nRun: `make build`"),
    ];
    let recipe = "echo 'old.c:3:1: warning'; false";
    let Some(repo) = with_build(&plan(tasks), recipe, "revisions = 0") else {
        return;
    };
    repo.run().exits(3);
    assert_eq!(repo.statuses(), ["DONE", "REJECTED"]);
    assert!(repo.trailers("Sdd-Note")[0].contains("nothing new to say of its files"));
}

#[test]
fn a_plans_lint_that_lacks_its_arguments_stops_nothing_unless_the_task_is_about_it() {
    for (command, work, status) in [
        ("bash check.sh", "work; finish", "DONE"),
        ("bash check.sh --strict", "work; finish", "REJECTED"),
        ("bash check.sh", "echo >>check.sh; finish", "REJECTED"),
    ] {
        let body = format!("Run: `{command}`");
        let repo = green(&plan([free(1, &body)]), "revisions = 0");
        repo.write("check.sh", "echo 'usage: check.sh DIR'; exit 2\n")
            .commit();
        repo.script("implementer", &[work]).run();
        assert_eq!(repo.statuses(), [status], "{command}: {work}");
    }
}

#[test]
fn a_command_in_the_wrong_directory_runs_in_its_project() {
    if !has("npm --version") {
        return;
    }
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["ui/a.js", "web/ui/a.js"],
        "Run: `npm run lint`",
    )]));
    repo.write(
        "web/package.json",
        r#"{"scripts": {"lint": "grep -q good ui/a.js"}}"#,
    )
    .commit();
    repo.script(
        "implementer",
        &[
            "mkdir -p web/ui; echo bad >web/ui/a.js; finish",
            "echo good >web/ui/a.js; finish",
        ],
    );
    repo.run().exits(0);
    assert_eq!(repo.calls("implementer").len(), 2);
    assert_eq!(
        repo.trailers("Sdd-Check"),
        ["cd web && npm run lint", "true"]
    );
}

#[test]
fn a_type_check_that_was_found_red_asks_nothing_and_is_judged_by_the_changed_files() {
    if !has("npm --version") {
        return;
    }
    let repo = Repo::new(&plan([free(1, ""), free(2, "")]));
    repo.write(
        "package.json",
        r#"{"scripts": {"typecheck": "! grep -n bad *.ts"}}"#,
    );
    repo.write("a.ts", "bad one\n").write("b.ts", "good\n");
    repo.sh("sed -i '/^check =/d' .sdd.toml");
    repo.commit();
    repo.edits(1, &["sed -i '1i good' a.ts"])
        .edits(2, &["echo 'bad two' >>b.ts", "echo fine >b.ts"]);
    repo.run().exits(0);
    assert_eq!(repo.statuses(), ["DONE", "DONE"]);
    assert_eq!(repo.calls("implementer-1").len(), 1);
    let brief = &repo.calls("implementer-2")[1].brief;
    assert!(
        brief.contains("bad two") && !brief.contains("bad one"),
        "{brief}"
    );
    repo.sdd("merge").exits(0);
}

#[test]
fn a_test_command_runs_without_an_option_that_its_runner_rejects_unless_the_task_was_to_add_it() {
    let command = "Run: `./run-tests.sh --cover=all tests/price.test`";
    for (words, checks) in [
        ("", &["./run-tests.sh tests/price.test"][..]),
        ("Add `--cover`.", &[]),
    ] {
        let repo = green(&plan([free(1, &format!("{words}\n\n{command}"))]), "");
        repo.configure("check = []\njunit = ['report.xml']\nrevisions = 0")
            .commit();
        repo.run().exits(if checks.is_empty() { 3 } else { 0 });
        assert_eq!(repo.trailers("Sdd-Check"), checks);
    }
}

#[test]
fn another_projects_tests_do_not_stand_in_for_a_directory_that_the_task_did_not_make() {
    if !has("npm --version") {
        return;
    }
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["t1.txt", "web/package.json"],
        "Verify: `cd web && npm test`",
    )]));
    repo.write("package.json", r#"{"scripts": {"test": "true"}}"#)
        .configure("revisions = 0")
        .commit();
    repo.run().exits(3);
    assert!(repo.landed().is_empty());
}
