//! A run that nobody sits at: detached, watched from elsewhere, or answered in advance.

use rustix::process::Signal;

use crate::kit::*;

#[test]
fn a_detached_run_is_watched_by_several_and_outlives_them() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script("implementer-2", &["mark begun; await go; work; finish"]);
    repo.sdd("run plan.md --detach")
        .exits(3)
        .says("need your approval");
    repo.sdd("run plan.md --yes --detach --merge")
        .exits(0)
        .says("git sdd watch  ");
    until(|| repo.is_marked("begun"));
    repo.run().exits(4).says("git sdd watch");
    let [mut leaves, mut stays, mut in_json] =
        ["watch", "watch", "watch --json"].map(|it| repo.spawn(it));
    until(|| {
        repo.read("../spawned.log")
            .matches("task 2: implementing")
            .count()
            == 2
    });
    until(|| repo.read("../spawned.log").contains("step_started"));
    leaves.signal(Signal::INT);
    assert_eq!(
        (leaves.wait(), &repo.status()["state"]),
        (130, &"running".into())
    );
    repo.mark("go");
    assert_eq!((stays.wait(), in_json.wait()), (0, 0));
    assert_eq!(repo.landed_on("main"), ["1", "2"]);
    assert!(repo.read("../spawned.log").contains("run_stopped"));
    repo.sdd("watch")
        .exits(0)
        .says("is done")
        .says("main is now at");
}

#[test]
fn watch_ends_as_the_run_did() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script(
        "implementer",
        &["report BLOCKED 'required_action: set it'", "exit 127"],
    );
    repo.sdd("run plan.md --yes --detach").exits(0);
    repo.sdd("watch").exits(3).says("set it");
    repo.sdd("answer retry").exits(0);
    repo.sdd("run --detach").exits(0);
    repo.sdd("watch").exits(2).says("could not be started");
    repo.sdd("run missing.md --detach")
        .exits(2)
        .says("cannot read the plan");
}

#[test]
fn an_answer_in_advance_is_used_once_for_each_task_and_recorded() {
    let repo = Repo::new(&plan([task(1), task(2), task(3)]));
    repo.configure("revisions = 0\nnotify = 'echo $SDD_EVENT >>$ROOT/told'")
        .script("implementer", &["finish", "work; finish"])
        .script("implementer-3", &["finish"]);
    let args = "run plan.md --yes --step --answer revisions=retry --answer step=continue";
    repo.sdd(args)
        .exits(3)
        .says("tasks 1, 2, 3: revisions=retry");
    assert_eq!(
        repo.trailers("Sdd-Advance-Answer"),
        ["step=continue (task 1)", "revisions=retry"]
    );
    assert_eq!(repo.read("../told").matches("question").count(), 1);
    repo.sdd(args).exits(3);
    assert_eq!(
        (repo.questions(), repo.calls("implementer-3").len()),
        (vec!["revisions".into()], 2)
    );
}

#[test]
fn answers_in_advance_come_from_the_user_alone_and_approve_nothing() {
    let repo = Repo::new(&plan([task(1)]));
    for (answer, why) in [
        ("approval=approve", "no kind of question that can be"),
        ("proposal=approve", "no kind of question that can be"),
        ("revisions=waive", "retry, accept, skip"),
        ("revisions", "KIND=OPTION"),
    ] {
        repo.sdd(&format!("run plan.md --answer {answer}"))
            .exits(2)
            .says(why);
    }
    repo.configure("answers = { revisions = 'accept' }")
        .run()
        .exits(2)
        .says("only you");
    repo.configure("revisions = 0")
        .write(
            "../home/.config/git-sdd/config.toml",
            "[answers]\nblocked = 'retry'\nrevisions = 'skip'",
        )
        .script("implementer", &["mark begun; await go; finish"]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("begun"));
    repo.executable(".git/hooks/post-commit", "true").mark("go");
    assert_eq!((run.wait(), repo.questions()), (3, vec!["blocked".into()]));
    repo.sdd("answer retry").exits(0);
    repo.sdd("run").exits(0);
    assert_eq!(repo.statuses(), ["SKIPPED"]);
}
