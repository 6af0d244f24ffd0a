//! The programs that git itself starts can hang too.

use rustix::process::Signal;

use crate::kit::*;

const FILTER: &str =
    "echo 't1.txt filter=h' >.git/info/attributes; git config filter.h.clean $ROOT/hang";

/// Starts a run in a repository that `prepare` has made to call `$ROOT/hang`, and gives that
/// program's id once it hangs.
fn hanging(repo: &Repo, prepare: &str) -> (Running, u32) {
    repo.write(
        "../hang",
        "#!/bin/sh\necho $$ >$ROOT/new; mv $ROOT/new $ROOT/pid; exec sleep 100\n",
    );
    repo.sh(&format!("chmod +x ../hang; {prepare}"));
    let run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("pid"));
    (run, repo.read("../pid").trim().parse().unwrap())
}

#[test]
fn a_signal_ends_the_wait_for_a_signature_and_nothing_is_lost() {
    let repo = Repo::new(&plan([task(1)]));
    let (mut run, signer) = hanging(
        &repo,
        "git config commit.gpgsign true; git config gpg.program $ROOT/hang",
    );
    run.signal(Signal::TERM);
    assert_eq!((run.wait(), is_alive(signer)), (143, false));
    repo.sh("git config commit.gpgsign false");
    repo.run().exits(0);
    assert_eq!(
        (repo.landed(), repo.calls("implementer").len()),
        (vec!["1".to_owned()], 1)
    );
}

#[test]
fn a_second_signal_leaves_no_signer_behind() {
    let repo = Repo::new(&plan([task(1)]));
    let (mut run, signer) = hanging(
        &repo,
        "git config commit.gpgsign true; git config gpg.program $ROOT/hang",
    );
    run.signal(Signal::TERM);
    run.signal(Signal::INT);
    assert!(matches!(run.wait(), 130 | 143));
    assert!(!is_alive(signer));
}

#[test]
fn a_signal_ends_the_wait_for_a_push() {
    let repo = Repo::new(&plan([task(1)]));
    repo.sh("git init -q --bare ../remote && git remote add origin ../remote");
    repo.script("implementer", &["exit 75"]).run().exits(4);
    repo.sdd("answer q1 push").exits(0);
    let (mut run, remote) = hanging(&repo, "git config remote.origin.receivepack $ROOT/hang");
    run.signal(Signal::INT);
    assert_eq!((run.wait(), is_alive(remote)), (130, false));
}

#[test]
fn a_clean_filter_that_hangs_is_timed_out() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check_timeout = '5s'");
    let (mut run, filter) = hanging(&repo, FILTER);
    assert_eq!((run.wait(), is_alive(filter)), (1, false));
    assert!(repo.read("../spawned.log").contains("clean filter"));
    repo.sh("git config --unset filter.h.clean");
    repo.run().exits(0);
    assert_eq!(
        (
            repo.file("t1.txt").unwrap(),
            repo.calls("implementer").len()
        ),
        ("1\n".into(), 1)
    );
}

#[test]
fn a_clean_filter_that_hangs_does_not_outlive_a_killed_controller() {
    let repo = Repo::new(&plan([task(1)]));
    let (mut run, filter) = hanging(&repo, FILTER);
    run.kill();
    until(|| !is_alive(filter));
}

const SMUDGE: &str =
    "echo 'README filter=h' >.git/info/attributes; git config filter.h.smudge $ROOT/hang";

#[test]
fn a_smudge_filter_that_hangs_is_ended_and_named() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check_timeout = '1s'");
    let (mut run, filter) = hanging(&repo, SMUDGE);
    assert_eq!((run.wait(), is_alive(filter)), (1, false));
    let said = repo.read("../spawned.log");
    assert!(
        said.contains("made no progress")
            && said.contains("`sleep`")
            && said.contains("check_timeout"),
        "{said}"
    );
    repo.sh("git config --unset filter.h.smudge");
    repo.run().exits(0);
}

#[test]
fn a_download_may_take_longer_than_the_time_out() {
    let repo = Repo::new(&plan([task(1)]));
    let download = "mkdir $ROOT/once && for s in $(seq 12); do head -c 20000 /dev/zero \
                    >>$ROOT/part; sleep 1; done; cat";
    repo.configure("check_timeout = '1s'")
        .write("../hang", format!("#!/bin/sh\n{download}\n"));
    repo.sh(&format!("chmod +x ../hang; {SMUDGE}"));
    repo.run().exits(0);
    assert_eq!(repo.read("../part").len(), 12 * 20000);
}

#[test]
fn a_child_that_a_filter_leaves_behind_holds_nothing_up() {
    let repo = Repo::new(&plan([task(1)]));
    let leave = "(while [ -d $ROOT ]; do sleep 0.2; done) >/dev/null </dev/null &\ncat";
    repo.write("../hang", format!("#!/bin/sh\n{leave}\n"))
        .sh(&format!("chmod +x ../hang; {SMUDGE}"));
    assert_eq!(repo.spawn("run plan.md --yes").wait(), 0);
}

#[test]
fn a_gh_that_hangs_is_ended_by_a_signal() {
    let repo = Repo::new(&plan([task(1)]));
    repo.run().exits(0);
    repo.write(
        "../bin/gh",
        "#!/bin/sh\nsleep 100 & echo $! >$ROOT/new; mv $ROOT/new $ROOT/pid; wait\n",
    );
    repo.sh("chmod +x ../bin/gh; git init -q --bare ../remote && git remote add origin ../remote");
    let mut pr = repo.spawn("pr --yes");
    until(|| repo.is_marked("pid"));
    pr.signal(Signal::TERM);
    assert_eq!(
        (
            pr.wait(),
            is_alive(repo.read("../pid").trim().parse().unwrap())
        ),
        (-15, false)
    );
}

#[test]
fn pr_gives_gh_and_a_push_no_longer_than_the_time_out() {
    for (program, said) in [
        ("../bin/gh", "had not finished after 8 s"),
        (".git/hooks/pre-push", "made no progress"),
    ] {
        let repo = Repo::new(&plan([task(1)]));
        repo.run().exits(0);
        repo.configure("check_timeout = '1s'")
            .write(program, "#!/bin/sh\nexec sleep 40\n");
        repo.sh(&format!(
            "chmod +x {program}; git init -q --bare ../remote && git remote add origin ../remote"
        ));
        repo.sdd("pr --yes").exits(1).says(said);
    }
}

#[test]
fn time_spent_suspended_does_not_count_against_a_check() {
    let repo = Repo::new(&plan([task(1)]));
    // The check stops its worker and stays idle for longer than its time-out, as on a machine that
    // sleeps.
    let check = "if [ -e t1.txt ]; then kill -STOP $PPID; sleep 4; kill -CONT $PPID; sleep 0.3; fi";
    repo.configure(&format!(
        "check = '{check}'\ncheck_timeout = '3s'\nrevisions = 0"
    ))
    .run()
    .exits(0);
    assert_eq!(repo.landed(), ["1"]);
}
