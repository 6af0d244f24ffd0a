//! The user's commit hooks see what they would see on the user's own commit, and cost a revision
//! only for a fault of the change.

use crate::kit::*;

const PRE_COMMIT: &str = ".git/hooks/pre-commit";
const COMMIT_MSG: &str = ".git/hooks/commit-msg";

fn message(repo: &Repo) -> String {
    repo.sh(&format!("git log -1 --format=%B {BRANCH}"))
}

#[test]
fn a_hook_that_reformats_and_refuses_costs_no_revision() {
    let repo = Repo::new(&plan([task(1)]));
    repo.executable(
        PRE_COMMIT,
        "grep -qs ' $' t1.txt || exit 0; sed -i 's/ *$//' t1.txt; false",
    );
    repo.script("implementer", &["echo 'one  ' >t1.txt; finish"]);
    repo.run().exits(0);
    assert_eq!(
        (repo.calls("implementer").len(), repo.file("t1.txt")),
        (1, Some("one\n".into()))
    );
}

#[test]
fn a_title_becomes_a_conventional_commit_and_long_trailers_are_folded() {
    let repo = Repo::new(&plan([task(1)]));
    let check = format!("true {} '  ' {}", "word ".repeat(30), "x".repeat(150));
    repo.configure(&format!("check = \"{check}\"")).commit();
    repo.executable(COMMIT_MSG, "grep -q '^feat: [a-z]' \"$1\"");
    repo.run().exits(0);
    assert!(
        message(&repo).starts_with("feat: ")
            && message(&repo).lines().all(|line| line.len() <= 100)
    );

    // A merge onto a branch that has moved writes the message anew.
    repo.sh("git commit -q --allow-empty -m 'feat: move'");
    repo.sdd("merge").exits(0);
    let merged = repo.sh("git log --format=%B --grep=Sdd-Task: main");
    assert_eq!(
        merged.matches(&"x".repeat(50)).count(),
        message(&repo).matches(&"x".repeat(50)).count()
    );
    repo.sh("rm -r .git/sdd");
    repo.sdd("verify --run plan").exits(3).says(&"x".repeat(60));
}

#[test]
fn hooks_find_the_users_branch_and_cannot_move_it() {
    let repo = Repo::new(&plan([task(1)]));
    repo.sh("git switch -qc SHOP-12-cart && git tag v1");
    let before = repo.sh("git rev-parse HEAD");
    repo.executable(
        PRE_COMMIT,
        "git describe --tags && test $(git diff --cached --name-only) = t1.txt && git -c \
         core.hooksPath=none commit -qm mine",
    );
    repo.executable(
        ".git/hooks/prepare-commit-msg",
        "sed -i \"1s|^|$(git branch --show-current | cut -d- -f-2): |\" \"$1\"",
    );
    repo.executable(COMMIT_MSG, "grep -q ^SHOP-12 \"$1\"");
    repo.run().exits(0);
    assert!(
        message(&repo).starts_with("SHOP-12: "),
        "{}",
        message(&repo)
    );
    assert_eq!(repo.sh("git rev-parse SHOP-12-cart"), before);
}

#[test]
fn a_hook_that_refuses_the_users_branch_sees_the_tasks_own() {
    for branch in ["main", "develop"] {
        let repo = Repo::new(&plan([task(1)]));
        repo.sh(&format!("git switch -qC {branch}"));
        repo.executable(
            PRE_COMMIT,
            "git symbolic-ref HEAD | tee -a $ROOT/names | grep -v -e heads/main$ -e develop && ! \
             grep -sH bad t1.txt",
        );
        repo.script("implementer", &["echo bad >t1.txt; finish", "work; finish"]);
        repo.run().exits(0);
        assert!(
            repo.calls("implementer")[1].brief.contains("t1.txt:bad"),
            "{branch}"
        );
        assert_eq!(
            repo.read("../names").contains(&format!("heads/{branch}")),
            branch == "develop"
        );
    }
}

#[test]
fn a_hook_managers_report_on_its_other_hooks_hides_nothing() {
    let report = "git diff --cached --quiet && echo fix...Skipped || echo fix...Passed";
    for (script, code) in [
        ("test $(git branch --show-current) != develop", 0),
        ("false", 3),
        ("git diff --cached --quiet || no-such-tool", 3),
    ] {
        let repo = Repo::new(&plan([task(1)]));
        repo.sh("git switch -qc develop");
        repo.executable(PRE_COMMIT, &format!("{report}; {script}"));
        repo.run().exits(code);
        assert_eq!(repo.calls("implementer").len(), 1, "{script}");
    }
}

#[test]
fn a_program_that_the_tasks_own_script_lacks_is_the_tasks_fault() {
    let repo = Repo::new(&plan([task(1)]));
    repo.executable(PRE_COMMIT, "test ! -f t1.txt || bash ./t1.txt");
    repo.script(
        "implementer",
        &["echo misspelt >t1.txt; finish", "echo true >t1.txt; finish"],
    );
    repo.run().exits(0);
    assert_eq!(repo.file("t1.txt"), Some("true\n".into()));
}

#[test]
fn a_hook_that_refuses_everything_is_one_question_and_no_revision() {
    for (answer, status) in [("retry", "DONE"), ("continue", "DONE_WITH_CONCERNS")] {
        let repo = Repo::new(&plan([task(1), task(2)]));
        repo.executable(
            PRE_COMMIT,
            "test -f $ROOT/mended || ! echo lefthook is missing",
        );
        repo.run().exits(3).says("lefthook is missing");
        assert_eq!(repo.questions(), ["hook"]);
        if answer == "retry" {
            repo.mark("mended");
        }
        repo.sdd(&format!("answer {answer}")).exits(0);
        repo.run().exits(0);
        assert_eq!(
            (repo.calls("implementer").len(), repo.statuses()),
            (2, vec![status.to_owned(); 2])
        );
    }
}
