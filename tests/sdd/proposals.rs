//! Where plain code finds no check that works, a model proposes one and the user approves it.

use crate::kit::*;

const WORKS: &str = "setup = ['cp tests/a.zig ready']\ncheck = ['touch $ROOT/ran; cmp ready \
                     tests/a.zig && ! grep -s bad t1.txt']";

/// A repository with tests that no ecosystem knows, whose proposer gives `replies` in turn.
fn untested(replies: &[&str]) -> Repo {
    let repo = Repo::new(&plan([task(1)]));
    repo.detect_check().write("tests/a.zig", "test {}").commit();
    let reply =
        |text: &&str| format!("cat <<'END'\n--- PROPOSAL ---\n{text}\n--- END PROPOSAL ---\nEND");
    let scripts: Vec<_> = replies.iter().map(reply).collect();
    repo.script(
        "proposer",
        &Vec::from_iter(scripts.iter().map(String::as_str)),
    );
    repo
}

/// Answers the open question, and runs until the next one.
fn answer(repo: &Repo, answer: &str) -> Output {
    repo.sdd(&format!("answer {answer}")).exits(0);
    repo.sdd("run")
}

#[test]
fn tests_with_no_check_are_a_question_unless_the_user_wants_none() {
    let repo = untested(&[]);
    repo.run().exits(3).says("tests/a.zig");
    assert_eq!(
        (repo.questions(), repo.calls("implementer").len()),
        (vec!["untested".to_owned()], 0)
    );
    answer(&repo, "continue").exits(0);

    let repo = untested(&[]);
    repo.run().exits(3);
    repo.configure("check = []").run().exits(0);
}

#[test]
fn a_proposal_runs_only_once_it_has_been_shown_and_is_then_remembered() {
    let repo = untested(&[WORKS]);
    repo.script(
        "implementer-1",
        &["echo bad >t1.txt; finish", "work; finish"],
    );
    repo.run().exits(3);
    repo.sdd("answer propose").exits(0);
    repo.run().exits(3).says("cp tests/a.zig ready");
    assert!(repo.questions() == ["proposal"] && !repo.is_marked("ran"));
    assert!(repo.calls("proposer")[0].brief.contains("tests/a.zig"));

    repo.run().exits(0);
    assert_eq!(repo.calls("implementer").len(), 2);
    repo.sdd("verify").exits(0);
    repo.write("other.md", plan([task(2)]).replacen('#', "# Other", 1));
    repo.sdd("run other.md --yes").exits(0);
    assert_eq!(repo.calls("proposer").len(), 1);
    repo.sdd("init --force")
        .exits(0)
        .says("setup = [\"cp tests/a.zig ready\"]");
}

#[test]
fn a_proposal_that_fails_is_not_remembered_and_the_next_sees_why() {
    let repo = untested(&["check = ['echo no compiler; false']", WORKS]);
    repo.run().exits(3);
    answer(&repo, "propose").exits(3);
    answer(&repo, "approve").exits(3).says("no compiler");
    assert!(repo.questions() == ["red"] && !repo.dir.join(".git/sdd/commands.toml").exists());
    answer(&repo, "propose -m Hurry").exits(3);
    let brief = &repo.calls("proposer")[1].brief;
    assert!(
        brief.contains("exit code 1\nno compiler") && brief.contains("The user said: Hurry"),
        "{brief}"
    );
    answer(&repo, "approve").exits(0);
    repo.sdd("run").exits(0);
}

#[test]
fn a_proposal_that_never_worked_holds_for_its_run_alone() {
    let repo = untested(&["check = ['false']"]);
    repo.run().exits(3);
    answer(&repo, "propose").exits(3);
    answer(&repo, "approve").exits(3);
    answer(&repo, "continue").exits(0);
    assert!(!repo.dir.join(".git/sdd/commands.toml").exists());
}

#[test]
fn there_are_three_tries() {
    let repo = untested(&["check = 'not a list", "why = 'It needs a device.'", WORKS]);
    repo.run().exits(3);
    answer(&repo, "propose").exits(3).says("not the TOML");
    answer(&repo, "propose").exits(3).says("It needs a device.");
    answer(&repo, "propose").exits(3);
    answer(&repo, "deny").exits(3);
    repo.sdd("answer propose").exits(2);
    assert!(repo.questions() == ["untested"] && !repo.is_marked("ran"));
}

#[test]
fn a_check_of_the_users_own_is_never_replaced() {
    let repo = untested(&[WORKS]);
    repo.configure("check = 'false'").run().exits(3);
    repo.sdd("answer propose").exits(2);
}

#[test]
fn a_proposal_is_dropped_once_the_user_has_set_a_check() {
    let repo = untested(&[WORKS]);
    repo.run().exits(3);
    answer(&repo, "propose").exits(3);
    repo.configure("").run().exits(0);
    assert!(!repo.is_marked("ran") && !repo.dir.join(".git/sdd/commands.toml").exists());
}
