//! A `merge` that is cut short leaves the checkout as it was, and can be repeated.

use rustix::process::{Pid, Signal, kill_process_group};

use crate::kit::*;

/// A run that changes, deletes and adds files. Git stalls at the last of them while `$ROOT/stall`
/// exists, and fails there while `$ROOT/fail` does.
fn run_with_slow_last_file() -> Repo {
    let repo = Repo::new(&plan([task_with(1, "", &[], "")]));
    let smudge = "if test -e $ROOT/stall; then touch $ROOT/stalled; sleep 60; fi; test ! -e \
                  $ROOT/fail && cat";
    repo.sh(&format!(
        "git config filter.slow.smudge '{smudge}'; git config filter.slow.clean cat"
    ));
    repo.sh("git config filter.slow.required true");
    repo.write(".gitattributes", "z-last filter=slow\ncrlf eol=crlf\n")
        .write("gone", "old\n")
        .write("changed", "old\n");
    repo.write("was-a-file", "old\n")
        .write("crlf", "old\r\n")
        .commit();
    let work = "rm gone was-a-file; mkdir -p deep/er was-a-file; ln -s changed link
        for file in changed crlf deep/er/new was-a-file/new z-last; do echo new >$file; done; \
                finish";
    repo.script("implementer", &[work]).run().exits(0);
    repo.sh(
        "echo staged >README && git add README && echo unstaged >>README && echo mine >untracked",
    );
    repo
}

fn snapshot(repo: &Repo) -> String {
    repo.checkout() + &repo.sh("git status --porcelain; find . -name .git -prune -o -print | sort")
}

fn stalled_merge(repo: &Repo) -> Running {
    repo.mark("stall");
    let merge = repo.spawn("merge");
    until(|| repo.is_marked("stalled"));
    assert_eq!(repo.read("changed"), "new\n");
    repo.sh("rm $ROOT/stall");
    merge
}

fn assert_merges(repo: &Repo) {
    repo.sdd("merge").exits(0);
    assert_eq!(
        repo.sh("git status --porcelain"),
        "MM README\n?? plan.md\n?? untracked"
    );
    assert_eq!(
        (repo.landed_on("main").len(), repo.read("z-last")),
        (1, "new\n".into())
    );
}

#[test]
fn ctrl_c_sigterm_and_a_closed_terminal_put_the_checkout_back() {
    for (signal, to_group, code) in [
        (Signal::INT, true, 130),
        (Signal::TERM, false, 143),
        (Signal::HUP, true, 1),
    ] {
        let repo = run_with_slow_last_file();
        let before = snapshot(&repo);
        let mut merge = stalled_merge(&repo);
        if to_group {
            kill_process_group(Pid::from_child(&merge.0), signal).unwrap();
        } else {
            merge.signal(signal);
        }
        assert_eq!(merge.wait(), code);
        assert_eq!(snapshot(&repo), before);
        assert_merges(&repo);
    }
}

#[test]
fn a_file_that_cannot_be_written_puts_the_checkout_back() {
    let repo = run_with_slow_last_file();
    let before = snapshot(&repo);
    repo.mark("fail");
    repo.sdd("merge")
        .exits(1)
        .says("z-last")
        .says("Nothing has changed");
    assert_eq!(snapshot(&repo), before);
    repo.sh("rm $ROOT/fail");
    assert_merges(&repo);
}

#[test]
fn after_a_kill_the_next_merge_puts_back_all_but_the_users_edits() {
    [false, true].into_iter().for_each(merge_after_a_kill);
}

fn merge_after_a_kill(commits_meanwhile: bool) {
    let repo = run_with_slow_last_file();
    let mut merge = stalled_merge(&repo);
    kill_process_group(Pid::from_child(&merge.0), Signal::KILL).unwrap();
    merge.wait();
    // A kill can also cut a file short.
    repo.write("deep/er/new", "ne")
        .write("changed", "my edit\n");
    if commits_meanwhile {
        repo.sh(
            "rm .git/index.lock && echo other >other && git add other && git commit -qm Other \
             other",
        );
    }
    repo.sdd("merge").exits(1).says("changed");
    assert_eq!(
        repo.sh("git status --porcelain"),
        "MM README\n M changed\n?? plan.md\n?? untracked"
    );
    assert_eq!(repo.read("changed"), "my edit\n");
    repo.sh("git checkout changed");
    assert_merges(&repo);
}

#[test]
fn a_git_that_outlives_its_merge_is_left_to_finish() {
    let repo = run_with_slow_last_file();
    let mut merge = stalled_merge(&repo);
    let group = Pid::from_child(&merge.0);
    merge.kill();
    repo.sdd("merge").exits(4).says("still writing");
    kill_process_group(group, Signal::KILL).unwrap();
    until(|| repo.sdd("merge").code != 4);
    assert_merges(&repo);
}

#[test]
fn a_hook_that_hangs_is_ended_and_the_merge_is_whole() {
    let repo = Repo::new(&plan([task(1)]));
    repo.run().exits(0);
    repo.write(
        ".git/hooks/post-merge",
        "#!/bin/sh\necho $$ >$ROOT/pid\nexec sleep 300\n",
    );
    repo.sh("chmod +x .git/hooks/post-merge");
    repo.configure("check_timeout = '3s'")
        .sdd("merge")
        .exits(0)
        .says("made no progress");
    assert!(!is_alive(repo.sh("cat $ROOT/pid").parse().unwrap()));
    assert_eq!(
        (repo.read("t1.txt"), repo.landed_on("main").len()),
        ("1\n".into(), 1)
    );
    repo.sdd("clean").exits(0);
}
