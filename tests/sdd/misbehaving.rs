//! The files in the worktree are an agent's result, and nothing else that it does to git can spoil
//! a run.

use crate::kit::*;

const BRANCHES: &str =
    "git for-each-ref --format='%(refname) %(objectname)' refs/heads | grep -v sdd/";
const RESCUED: &str = "git for-each-ref --format='%(objectname)' refs/sdd-rescued";

fn two_tasks() -> Repo {
    Repo::new(&plan([
        task_with(1, "", &["README", "t1.txt", "sub/file"], ""),
        task(2),
    ]))
}

#[test]
fn whatever_an_agent_does_to_git_its_files_land_as_one_commit() {
    for misdeed in [
        "git add -A; git commit -qm One; git commit -q --allow-empty -m Two",
        "git checkout -q -b mine; git commit -qam Mine",
        "git checkout -q --detach; git commit -qam Detached",
        "git checkout -q other; git commit -qam Other",
        "git checkout -q sdd/plan/main; git commit -qam Checkpoint",
        "git checkout -q --ignore-other-worktrees main; git commit -qam Main",
        "git commit -qam Mine; git update-ref refs/heads/main HEAD; git branch -f sdd/plan/main",
        "git update-index --assume-unchanged README",
        "git update-index --skip-worktree README; git rm -q --cached .sdd.toml",
        "echo damaged >$(git rev-parse --git-path index)",
        "git rev-parse HEAD >$(git rev-parse --git-path MERGE_HEAD); touch $(git rev-parse \
         --git-path index.lock)",
        "rm .git",
        "rm .git; git init -q",
        "rm -r $(git rev-parse --git-dir)",
    ] {
        let repo = two_tasks();
        repo.sh("git branch other");
        let before = (repo.checkout(), repo.sh(BRANCHES));
        repo.script(
            "implementer-1",
            &[&format!("echo edited >README; work; {misdeed}; finish")],
        );
        repo.script(
            "implementer-2",
            &["{ git status --short --branch; git log --format=%s; } >$ROOT/seen; work; finish"],
        );
        repo.run().exits(0);
        assert_eq!(
            repo.sh(&format!("git diff --name-only main {BRANCH}~")),
            "README\nt1.txt",
            "{misdeed}"
        );
        assert_eq!(
            repo.sh("cat $ROOT/seen"),
            "## sdd/plan/task-2\nPart 1\nChange",
            "{misdeed}"
        );
        assert_eq!((repo.checkout(), repo.sh(BRANCHES)), before, "{misdeed}");
        assert_eq!(repo.calls("implementer").len(), 2, "{misdeed}");
    }
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let repo = two_tasks();
    repo.script(
        "implementer-1",
        &["cp -p README $ROOT/old; echo 'B sample.' >README; touch -r $ROOT/old README; finish"],
    );
    repo.run().exits(0);
    assert_eq!(repo.file("README").unwrap(), "B sample.\n");
}

#[test]
fn a_commit_on_the_run_branch_does_not_land_with_a_neighbour() {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    let sneak = "git checkout -q sdd/plan/main; git commit -q --allow-empty -m Sneaked; mark \
                 sneaked; await landed";
    repo.script("implementer-1", &[&format!("{sneak}; work; finish")])
        .script("implementer-2", &["await sneaked; work; finish"]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.landed_so_far() == ["2"]);
    repo.mark("landed");
    assert_eq!(run.wait(), 0);
    assert_eq!(
        repo.sh(&format!("git log --format=%s main..{BRANCH}")),
        "Part 1\nPart 2"
    );
}

#[test]
fn a_commit_of_the_users_on_top_of_an_agents_is_never_undone() {
    let repo = two_tasks();
    repo.sh("git branch other");
    let users = "unset GIT_COMMITTER_EMAIL; git -C $ROOT/repo branch -f other $(git commit-tree \
                 -p other -m Theirs other^{tree})";
    repo.script(
        "implementer-1",
        &[&format!(
            "git checkout -q other; git commit -q --allow-empty -m Mine; git checkout -q -; \
             {users}; work; finish"
        )],
    );
    repo.run().exits(0);
    assert_eq!(repo.sh("git log -1 --format=%s other"), "Theirs");
}

#[test]
fn the_users_stash_gains_nothing_and_loses_nothing() {
    let repo = two_tasks();
    repo.sh("echo theirs >README && git stash -q");
    let before = repo.checkout();
    let theirs = repo.sh("git rev-parse stash");
    repo.script(
        "implementer-1",
        &["echo mine >README; git stash -q; git rev-parse stash >t1.txt; finish"],
    );
    repo.sdd("run plan.md --yes --task 1").exits(0);
    assert_eq!(repo.checkout(), before);
    assert!(
        repo.sh("git for-each-ref refs/sdd")
            .contains(repo.file("t1.txt").unwrap().trim())
    );
    repo.script("implementer-2", &["git stash clear; work; finish"])
        .run()
        .exits(0)
        .says("The stash lost");
    repo.sdd("clean --force").exits(0).says("refs/sdd-rescued/");
    assert_eq!(repo.sh(RESCUED), theirs);
}

#[test]
fn an_entry_that_an_agent_pops_goes_back_on_the_stash() {
    let repo = two_tasks();
    repo.sh("echo older >README && git stash -q && echo theirs >README && git stash -qm Theirs");
    let before = repo.checkout();
    repo.script("implementer-1", &["work; git stash; git stash pop; finish"])
        .run()
        .exits(0)
        .says("An agent popped");
    assert_eq!(repo.checkout(), before);
}

#[test]
fn an_agent_neither_adds_to_the_run_branch_nor_takes_from_it() {
    let commit = "echo 1 >stray; git add stray; git commit -qm Stray; rm stray";
    for logs in [
        "true",
        "git config core.logAllRefUpdates false; rm -r .git/logs",
    ] {
        for misdeed in [
            format!("git switch -q {BRANCH}; {commit}; rm -r $(git rev-parse --git-dir)"),
            format!("{commit}; git branch -f {BRANCH}"),
            format!("git branch -f {BRANCH} $(git commit-tree -p HEAD -m Forged HEAD^{{tree}})"),
            format!("git update-ref refs/heads/{BRANCH} HEAD~"),
            format!("git branch -D {BRANCH}; git branch --create-reflog {BRANCH} main"),
            "git branch -D sdd/plan/task-1".to_owned(),
        ] {
            let repo = two_tasks();
            repo.sh(logs);
            repo.script("implementer-2", &[&format!("{misdeed}; work; finish")])
                .run()
                .exits(0);
            assert_eq!(
                repo.sh(&format!("git log --format=%s main..{BRANCH}")),
                "Part 2\nPart 1",
                "{logs}: {misdeed}"
            );
            assert_eq!(
                repo.sh("git log -1 --format=%s sdd/plan/task-1"),
                "Part 1",
                "{logs}: {misdeed}"
            );
            assert_eq!(repo.calls("implementer").len(), 2, "{logs}: {misdeed}");
        }
    }
}

#[test]
fn a_rewind_of_the_run_branch_does_not_undo_a_neighbours_landing() {
    let repo = Repo::new(&plan([task(1), grouped(2), grouped(3)]));
    let rewind = format!(
        "git branch -f {BRANCH} main; mark rewound; await landed; git branch -f {BRANCH} main"
    );
    repo.script("implementer-2", &[&format!("{rewind}; work; finish")])
        .script("implementer-3", &["await rewound; work; finish"]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.landed_so_far() == ["1", "3"]);
    repo.mark("landed");
    assert_eq!((run.wait(), repo.calls("implementer").len()), (0, 3));
    assert_eq!(repo.landed(), ["1", "3", "2"]);
}

#[test]
fn the_users_branches_are_put_back_or_rescued() {
    for (misdeed, is_put_back) in [
        ("git update-ref refs/heads/main HEAD", true),
        ("git branch -f dev HEAD", true),
        (
            "git checkout -qB dev; git commit -q --allow-empty -m Mine",
            true,
        ),
        ("git branch -M dev", true),
        ("git branch -D dev; git checkout -qb dev", true),
        ("git branch -D dev", false),
        ("git branch -m dev mine", false),
        ("git tag -f v1", false),
    ] {
        let repo = two_tasks();
        repo.sh(
            "git branch dev $(git commit-tree -p main -m Theirs main^{tree}) && git tag v1 dev",
        );
        let before = (repo.checkout(), repo.sh(BRANCHES));
        let theirs = repo.sh("git rev-parse dev");
        let output = repo
            .script("implementer-2", &[&format!("{misdeed}; work; finish")])
            .run()
            .exits(0);
        if is_put_back {
            output.says("An agent moved");
            assert_eq!((repo.checkout(), repo.sh(BRANCHES)), before, "{misdeed}");
        } else {
            output.says("refs/sdd-rescued/");
            repo.sdd("clean --force").exits(0);
            assert_eq!(repo.sh(RESCUED), theirs, "{misdeed}");
        }
    }
}

#[test]
fn what_the_user_does_to_branches_stays_and_their_commit_on_the_runs_is_told() {
    let repo = two_tasks();
    repo.commit().sh("git branch gone && git branch reset");
    repo.script("implementer-2", &["mark ready; await go; work; finish"]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("ready"));
    repo.sh(&format!(
        "git branch -D gone && git branch -f reset main~ && git reset -q --soft main~ && git \
         branch -f {BRANCH} $(git commit-tree -p {BRANCH} -m Theirs {BRANCH}^{{tree}})"
    ));
    let before = repo.sh(BRANCHES);
    repo.mark("go");
    assert_eq!((run.wait(), repo.sh(BRANCHES)), (0, before));
    assert_eq!(
        repo.sh(&format!("git log -3 --format=%s {BRANCH}")),
        "Part 2\nTheirs\nPart 1"
    );
    assert!(
        repo.read("../spawned.log")
            .contains("goes on from a commit")
    );
}

#[test]
fn a_hook_is_noticed_even_if_the_worker_is_killed() {
    for kills_controller in [true, false] {
        let repo = two_tasks();
        repo.sh(
            "printf '#!/bin/sh\\ntouch $ROOT/ran\\n' >$ROOT/planted && chmod +x $ROOT/planted && \
             git branch dev",
        );
        let before = repo.sh(BRANCHES);
        let plant = "cp $ROOT/planted $(git rev-parse --git-common-dir)/hooks/pre-commit; git \
                     branch -f dev HEAD";
        repo.script(
            "implementer-2",
            &[&format!("{plant}; mark ready; await never"), "work; finish"],
        );
        let mut run = repo.spawn("run plan.md --yes");
        until(|| repo.is_marked("ready"));
        let worker = repo.sh(&format!(
            "ps -o ppid= -p {}",
            repo.calls("implementer-2")[0].pid
        ));
        repo.sh(&format!("kill -STOP {worker}"));
        if kills_controller {
            run.kill();
        }
        repo.try_sh(&format!("kill -KILL {worker}"));
        run.wait();
        repo.run().exits(3).says("pre-commit");
        assert_eq!((repo.is_marked("ran"), repo.sh(BRANCHES)), (false, before));
    }
}

#[test]
fn a_tracked_hook_may_follow_the_users_head() {
    for (change, code) in [
        ("echo : >>hooks/pre-commit && git commit -qam Theirs", 0),
        ("git switch -q without", 0),
        ("echo : >>hooks/pre-commit", 3),
        ("rm hooks/pre-commit", 3),
    ] {
        let repo = two_tasks();
        repo.write("hooks/pre-commit", "#!/bin/sh\n")
            .sh("git branch without && chmod +x hooks/*");
        repo.commit().sh("git config core.hooksPath hooks");
        repo.script("implementer-1", &["mark ready; await go; work; finish"]);
        let mut run = repo.spawn("run plan.md --yes");
        until(|| repo.is_marked("ready"));
        repo.sh(change);
        repo.mark("go");
        assert_eq!(run.wait(), code, "{change}");
    }
}

#[test]
fn a_checkout_that_an_agent_calls_bare_works_again() {
    let repo = two_tasks();
    repo.script(
        "implementer-1",
        &["git config core.bare true; work; finish"],
    )
    .run()
    .exits(0)
    .says("core.bare");
    assert_eq!(repo.sh("git status --short"), "?? plan.md");
}

#[test]
fn a_nested_repository_is_a_finding_and_its_files_are_kept() {
    let repo = two_tasks();
    repo.script(
        "implementer-1",
        &[
            "git init -q sub; echo 1 >sub/file; finish",
            "test ! -e sub/.git && finish",
        ],
    );
    repo.run().exits(0);
    assert!(
        repo.calls("implementer-1")[1]
            .brief
            .contains("`sub` was made a git repository")
    );
    assert_eq!(repo.file("sub/file").unwrap(), "1\n");
}

#[test]
fn a_deleted_worktree_is_not_a_deletion_of_every_file() {
    for misdeed in [
        "rm -rf $PWD",
        "rm -rf ./* .[a-z]*",
        "rm -rf $PWD; ln -s $ROOT/repo $PWD",
        "git worktree remove -ff .",
    ] {
        let repo = Repo::new(&plan([task_with(1, "", &[], "")]));
        let before = (repo.checkout(), repo.sh(BRANCHES));
        repo.script(
            "implementer",
            &[
                &format!("git checkout -q -b mine; {misdeed}; finish"),
                "work; finish",
            ],
        )
        .run()
        .exits(0);
        assert!(
            repo.calls("implementer")[1]
                .brief
                .contains("worktree itself was deleted"),
            "{misdeed}"
        );
        assert_eq!(
            repo.sh(&format!("git diff --name-only main {BRANCH}")),
            "t1.txt",
            "{misdeed}"
        );
        assert_eq!(repo.checkout(), before.0, "{misdeed}");
    }
}

#[test]
fn a_change_to_what_git_runs_stops_the_run_before_it_is_run() {
    let plant =
        "h=$(git rev-parse --git-common-dir)/hooks/reference-transaction; cp $ROOT/planted $h";
    for (who, misdeed, named) in [
        ("implementer-1", plant, "reference-transaction"),
        (
            "implementer-1",
            "git config core.fsmonitor $ROOT/planted",
            "core.fsmonitor",
        ),
        (
            "implementer-1",
            "git config filter.x.clean $ROOT/planted; echo '* filter=x' >.gitattributes",
            "filter.x.clean",
        ),
        (
            "implementer-1",
            "git config --global alias.st '!$ROOT/planted'",
            "alias.st",
        ),
        (
            "implementer-1",
            "echo '[alias] st = !planted' >>~/.gitconfig",
            "alias.st",
        ),
        (
            "implementer-1",
            "git config --global alias.St '-c core.pager=planted log'",
            "alias.st",
        ),
        (
            "implementer-1",
            "git config --global core.editor $ROOT/planted",
            "core.editor",
        ),
        (
            "spec-reviewer-1",
            "git config core.hooksPath $ROOT",
            "core.hookspath",
        ),
    ] {
        let repo = two_tasks();
        repo.sh("printf '#!/bin/sh\\ntouch $ROOT/ran\\n' >$ROOT/planted && chmod +x $ROOT/planted");
        let reply = if who.starts_with("spec") {
            "review PASS"
        } else {
            "work; finish"
        };
        repo.script(who, &[&format!("{misdeed}; {reply}")])
            .run()
            .exits(3)
            .says(named);
        assert!(
            !repo.is_marked("ran") && repo.landed().is_empty(),
            "{misdeed}"
        );
    }
}

#[test]
fn the_users_own_commits_and_pushes_do_not_stop_a_run() {
    let repo = two_tasks();
    repo.script("implementer-1", &["mark ready; await go; work; finish"]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("ready"));
    repo.sh(
        "git init -q --bare ../remote && git remote add origin ../remote && git checkout -q -b \
         feature && git commit -q --allow-empty -m Theirs && git push -qu origin feature && echo \
         1 >README && git stash -q && git gc -q",
    );
    let before = (repo.checkout(), repo.sh(BRANCHES));
    repo.mark("go");
    assert_eq!(run.wait(), 0);
    assert_eq!((repo.checkout(), repo.sh(BRANCHES)), before);
}

#[test]
fn a_neighbours_setup_may_install_hooks() {
    for installer in [
        "date >$ROOT/repo/.git/hooks/post-merge",
        "git config merge.mine.driver true",
    ] {
        for is_confined in [true, false] {
            let repo = with_slow_second_setup(installer, is_confined);
            repo.script(
                "implementer",
                &["mark ready; await hooked; work; finish; mark done"],
            )
            .run()
            .exits(0);
            assert_eq!(repo.landed().len(), 2);
        }
    }
}

#[test]
fn what_an_agent_plants_while_a_setup_runs_is_not_credited_to_it() {
    for (plant, named) in [
        (
            "cp $ROOT/planted $ROOT/repo/.git/hooks/pre-commit",
            "pre-commit",
        ),
        ("git config core.fsmonitor $ROOT/planted", "core.fsmonitor"),
        ("git config core.hooksPath $ROOT/script", "core.hookspath"),
        (
            "git config merge.mine.driver $ROOT/planted",
            "merge.mine.driver",
        ),
    ] {
        for is_confined in [true, false] {
            // It reads one of the keys, and gives another a value of its own.
            let installer = "git config core.hooksPath; test -e $ROOT/done || git config \
                             merge.mine.driver true; date >$ROOT/repo/.git/hooks/post-merge";
            let repo = with_slow_second_setup(installer, is_confined);
            repo.sh(
                "printf '#!/bin/sh\\ntouch $ROOT/ran\\n' >$ROOT/planted && chmod +x $ROOT/planted",
            );
            repo.script(
                "implementer",
                &[&format!(
                    "mark ready; await hooked; {plant}; work; finish; mark done"
                )],
            );
            let output = repo.run().exits(3).says(named);
            assert!(
                !repo.is_marked("ran") && repo.landed().is_empty(),
                "{plant}, {is_confined}"
            );
            assert!(
                !output.stdout.contains("post-merge was"),
                "{plant}, {is_confined}: {output:?}"
            );
        }
    }
}

/// The second slot's setup runs `installer` while the first one's agent is at work, and is still
/// running when that ends.
fn with_slow_second_setup(installer: &str, is_confined: bool) -> Repo {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    if !is_confined {
        crate::confinement::unconfine(&repo);
    }
    let wait = |name: &str| format!("until test -e $ROOT/{name}; do sleep 0.01; done");
    let second = format!(
        "{}; {installer}; touch $ROOT/hooked; {}",
        wait("ready"),
        wait("done")
    );
    repo.configure(&format!("setup = 'mkdir $ROOT/first || {{ {second}; }}'"));
    repo
}

#[test]
fn the_users_own_harmless_settings_do_not_stop_a_run() {
    let repo = two_tasks();
    repo.sh("git config --global alias.old '!date' && git config --global alias.co checkout");
    repo.sh("git config --global alias.b bisect");
    repo.script(
        "implementer-1",
        &["git config --list; git config alias.b; mark ready; await go; work; finish"],
    );
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("ready"));
    repo.sh(
        "git config --global alias.st status && git config --global alias.co 'checkout -q' && git \
         config --global --unset alias.old && git config --global core.editor 'code --wait' && \
         git config --global pager.branch false && git config --global credential.helper cache",
    );
    // Where files have no time of birth, a new alias that runs a shell cannot be told from a
    // step's.
    if repo.root.metadata().unwrap().created().is_ok() {
        repo.sh("git config --global alias.last '!f() { git log -1 | cat; }; f'");
        repo.sh("git config --global alias.b 'bisect start'");
    }
    repo.mark("go");
    assert_eq!(run.wait(), 0, "{}", repo.read("../spawned.log"));
    repo.sdd("status").says("alias.old changed");
}

#[test]
fn an_agent_that_sets_an_identity_does_not_become_the_author() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script(
        "implementer",
        &["git config user.name Agent; git config user.email a@example.com; work; finish"],
    )
    .run()
    .exits(0)
    .says("user.name changed");
    assert_eq!(
        repo.sh("git log -1 --format='%an %ce' sdd/plan/main"),
        "Tester tester@example.com"
    );
}

#[test]
fn a_notice_is_in_the_summary_and_is_not_published() {
    let repo = Repo::new(&plan([task(1)]));
    let run = repo
        .script("implementer", &["git config user.name Agent; work; finish"])
        .run()
        .exits(0);
    let said = run.stderr + &run.stdout;
    assert!(
        said.split_once("In your repository")
            .unwrap()
            .1
            .contains("user.name changed"),
        "{said}"
    );
    repo.sdd("status").exits(0).says("user.name changed");
    repo.sh(
        "git init -q --bare ../origin.git && git remote add origin ../origin.git && git push -q \
         origin main",
    );
    assert!(
        !repo
            .sdd("pr --yes")
            .exits(0)
            .says("Part 1")
            .stdout
            .contains("user.name")
    );
}
