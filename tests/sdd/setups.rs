//! The repositories that people really have. In each, a checkpoint holds what plain git would have
//! committed.

use crate::kit::*;

/// A repository made by `script`, with two directories beside what that adds, and a task that owns
/// everything.
fn repository(script: &str) -> Repo {
    let repo = Repo::bare_directory();
    repo.write("in/old.txt", "in\n")
        .write("out/old.txt", "out\n")
        .sh(script);
    repo.start(&plan([task_with(1, "", &[], "")]))
}

/// Has an agent make `change`, then makes it in the checkout and commits it with git alone.
#[track_caller]
fn lands_as_with_plain_git(repo: &Repo, change: &str) {
    repo.script("implementer", &[&format!("(set -e; {change}) && finish")]);
    let before = repo.checkout();
    repo.run().exits(0);
    assert_eq!(repo.checkout(), before);
    assert_eq!(repo.calls("implementer").len(), 1);
    repo.sh(&format!("set -e; {change}"));
    repo.commit();
    assert_eq!(
        repo.sh(&format!("git ls-tree -r {BRANCH}")),
        repo.sh("git ls-tree -r HEAD")
    );
    assert_ne!(
        repo.sh("git rev-parse HEAD^{tree}"),
        repo.sh("git rev-parse HEAD~^{tree}")
    );
}

const ORDINARY: &str = "echo new >in/new.txt; echo more >>README; rm in/old.txt";

#[test]
fn modes_links_odd_names_and_paths_that_change_their_kind() {
    let repo =
        repository("git init -q; echo '*.log' >.gitignore; echo 1 >kept.log; git add -f kept.log");
    lands_as_with_plain_git(
        &repo,
        "rm -r in; ln -s out in; rm README; mkdir -p README/deep empty; echo 1 >README/deep/file; \
         chmod +x out/old.txt; echo 1 >':colon'; echo 1 >'*'; echo 1 >'two\nlines'; echo 1 \
         >-dash; echo 1 >计划; echo 1 >new.log; echo 2 >kept.log",
    );
}

#[test]
fn lfs() {
    if has("git lfs version") {
        let repo = repository(
            "git init -q; git lfs install --local; git lfs track '*.bin'; echo old >old.bin",
        );
        // git-lfs puts these back in the middle of the step.
        repo.sh("cd .git/hooks && rm pre-push post-checkout post-commit post-merge");
        lands_as_with_plain_git(
            &repo,
            "grep -x old old.bin; echo new >new.bin; git add new.bin",
        );
        assert!(repo.file("new.bin").unwrap().starts_with("version "));
    }
}

#[test]
fn git_crypt() {
    if has("git-crypt --version") {
        let repo = repository(
            "git init -q; git-crypt init; echo '*.key filter=git-crypt' >.gitattributes; echo old \
             >old.key",
        );
        lands_as_with_plain_git(&repo, "grep -x old old.key; echo plain >new.key");
        assert!(repo.file("new.key").unwrap().contains("GITCRYPT"));
    }
}

#[test]
fn line_ends_and_encodings() {
    let repo = repository(
        "git init -q; git config core.autocrlf true; echo '*.l1 working-tree-encoding=ISO-8859-1' \
         >.gitattributes",
    );
    lands_as_with_plain_git(
        &repo,
        r"printf 'a\r\nb\r\n' >dos.txt; printf 'caf\351\r\n' >text.l1",
    );
    assert_eq!(
        [repo.file("dos.txt").unwrap(), repo.file("text.l1").unwrap()],
        ["a\nb\n", "café\n"]
    );
}

#[test]
fn sparse_checkouts() {
    for options in ["--no-sparse-index", "--sparse-index"] {
        let repo = repository("git init -q");
        repo.sh(&format!("git sparse-checkout set {options} in"));
        lands_as_with_plain_git(&repo, &format!("test ! -e out; {ORDINARY}"));
        assert!(repo.file("out/old.txt").is_some());
    }
}

#[test]
fn a_file_added_outside_the_cone_survives_later_tasks() {
    let repo = repository("git init -q");
    repo.write(
        "plan.md",
        plan([
            task_with(1, "", &["out/new.txt"], ""),
            grouped(2),
            grouped(3),
            task(4),
        ]),
    );
    repo.script("implementer-1", &["mkdir out; echo 1 >out/new.txt; finish"])
        .sh("git sparse-checkout set in");
    repo.run().exits(0);
    assert!(repo.file("out/new.txt").is_some() && repo.file("out/old.txt").is_some());
}

#[test]
fn partial_and_shallow_clones_need_no_server() {
    for options in ["--filter=blob:none --sparse", "--depth 1"] {
        let repo = repository("git init -q; git config uploadpack.allowFilter true");
        repo.commit().sh(&format!(
            "cd .. && mv repo origin && git clone -q {options} file://$ROOT/origin repo && mv \
             origin/plan.md repo && cd repo && git sparse-checkout set in && rm -rf ../origin"
        ));
        lands_as_with_plain_git(&repo, ORDINARY);
    }
}

#[test]
fn other_formats_of_objects_refs_and_the_index() {
    for script in [
        "git init -q --object-format=sha256",
        "git init -q --ref-format=reftable",
        "git init -q; git config core.splitIndex true; git config index.version 4; git config \
         core.untrackedCache true",
        "git init -q --separate-git-dir ../elsewhere",
    ] {
        if has(script) {
            lands_as_with_plain_git(&repository(script), ORDINARY);
        }
    }
}

#[test]
fn a_file_system_monitor_cannot_hide_an_edit() {
    let repo = repository("git init -q");
    repo.executable(".git/monitor", r"printf 'nothing-changed\0'");
    repo.sh("git config core.fsmonitor $PWD/.git/monitor");
    repo.script(
        "implementer",
        &["git status; git status; echo edited >README; finish"],
    )
    .run()
    .exits(0);
    assert_eq!(repo.file("README").unwrap(), "edited\n");
}

#[test]
fn a_start_from_a_subdirectory() {
    let repo = repository("git init -q");
    repo.sh("cd in && git sdd run ../plan.md --yes");
    assert_eq!(repo.file("t1.txt").unwrap(), "1\n");
}

#[test]
fn a_start_from_a_linked_worktree() {
    for script in [
        "git worktree add -q ../linked",
        "git clone -q --bare . ../bare && git -C ../bare worktree add -q ../linked",
    ] {
        let mut repo = repository("git init -q");
        repo.sh(&format!("{script} && mv plan.md ../linked"));
        repo.dir = repo.root.join("linked");
        lands_as_with_plain_git(&repo, ORDINARY);
    }
}

/// `lib` is initialised and `unused` is not. Their origin is gone.
fn with_submodules() -> Repo {
    let repo = repository(
        "git init -q ../lib && echo code >../lib/code && git -C ../lib add code && git -C ../lib \
         commit -qm Code && git init -q && for path in lib unused; do git -c \
         protocol.file.allow=always submodule add -q $ROOT/lib $path; done",
    );
    repo.sh("git submodule deinit -q unused && rm -rf ../lib");
    repo
}

#[test]
fn submodules_are_there_as_the_user_has_them() {
    lands_as_with_plain_git(
        &with_submodules(),
        "cp lib/code copied; test ! -e unused/code",
    );
}

#[test]
fn a_submodule_can_be_removed() {
    lands_as_with_plain_git(&with_submodules(), "git rm -q lib");
}

#[test]
fn a_change_inside_a_submodule_is_a_finding_and_is_wiped() {
    let repo = with_submodules();
    repo.script(
        "implementer",
        &[
            "echo patched >lib/code; echo 1 >unused/new; work; finish",
            "cat lib/code >t1.txt; ls unused >>t1.txt; finish",
        ],
    );
    repo.run().exits(0);
    let brief = &repo.calls("implementer")[1].brief;
    assert!(
        brief.contains("submodule `lib`") && brief.contains("submodule `unused`"),
        "{brief}"
    );
    assert_eq!(repo.file("t1.txt").unwrap(), "code\n");
    assert_eq!(
        repo.sh(&format!("git diff --name-only main {BRANCH}")),
        "t1.txt"
    );
}

#[test]
fn hooks_see_the_staged_change_and_may_rewrite_it_and_the_message() {
    let repo = repository("git init -q");
    repo.executable(
        ".git/hooks/pre-commit",
        "for f in $(git diff --cached --name-only); do echo formatted >>$f; git add $f; done; \
         echo 1 >$ROOT/log",
    );
    repo.executable(
        ".git/hooks/prepare-commit-msg",
        "printf '\\nPrepared from a %s.\\n' $2 >>$1",
    );
    repo.executable(".git/hooks/commit-msg", "echo Looked at. >>$1");
    lands_as_with_plain_git(&repo, "echo new >in/new.txt");
    assert_eq!(repo.file("in/new.txt").unwrap(), "new\nformatted\n");
    assert!(
        repo.sh(&format!("git log -1 --format=%B {BRANCH}"))
            .contains("Prepared from a message.\nLooked at.")
    );
}

#[test]
fn a_hook_in_an_ignored_directory_refuses_as_with_husky() {
    let repo = repository(
        "git init -q; git config core.hooksPath .husky/_; mkdir -p .husky/_; echo '*' \
         >.husky/_/.gitignore",
    );
    repo.executable(
        ".husky/_/pre-commit",
        "touch litter; ! grep -H forbidden t1.txt",
    );
    repo.script(
        "implementer",
        &["echo forbidden >t1.txt; finish", "work; finish"],
    )
    .run()
    .exits(0);
    assert!(
        repo.calls("implementer")[1]
            .brief
            .contains("pre-commit: t1.txt:forbidden")
    );
    assert_eq!(
        (repo.file("t1.txt").unwrap().as_str(), repo.file("litter")),
        ("1\n", None)
    );
}

#[test]
fn a_merge_driver_joins_the_work_of_neighbours() {
    let repo = repository(
        "git init -q; git config merge.sorted.driver 'sort -u -o %A %A %B'; echo 'list \
         merge=sorted' >.gitattributes; echo 0 >list",
    );
    repo.configure("allow = ['list']")
        .write("plan.md", plan([grouped(1), grouped(2)]));
    repo.script(
        "implementer",
        &[
            "mark began-$SDD_TASK; await began-1; await began-2; work; echo $SDD_TASK >>list; \
             finish",
        ],
    );
    repo.run().exits(0);
    assert_eq!(repo.file("list").unwrap(), "0\n1\n2\n");
    assert_eq!(repo.calls("implementer").len(), 2);
}

#[test]
fn gits_variables_find_the_repository_and_reach_no_child() {
    let repo = repository("git init -q; echo '*.up filter=upper' >.gitattributes");
    repo.configure(
        "check = '! env | grep -e ^GIT_DIR -e ^GIT_INDEX -e ^GIT_WORK -e ^GIT_CONFIG_PARAMETERS \
         -e ^GIT_EXEC'",
    );
    repo.script(
        "implementer",
        &["echo quiet >a.up; git add -A; git commit -qm Mine; finish"],
    );
    let before = repo.checkout();
    repo.sh(
        "GIT_DIR=$PWD/.git GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$PWD/.git/index git -c \
         'filter.upper.clean=tr a-z A-Z' sdd run plan.md --yes",
    );
    assert_eq!(repo.checkout(), before);
    assert_eq!(repo.file("a.up").unwrap(), "QUIET\n");
}

/// The ways in which tools install a hook that runs `./lint` of the directory that they were run
/// in.
const INSTALLERS: [&str; 4] = [
    // As pre-commit and lefthook do: an absolute path in the hook, and the user's own moved aside.
    r#"mv $hooks/pre-commit $hooks/pre-commit.old; printf '#!/bin/sh\nexec "%s/lint"\n' "$PWD" >$hooks/pre-commit; chmod +x $hooks/pre-commit"#,
    "ln -sf $PWD/lint $hooks/pre-commit",
    "ln -sfr lint $hooks/pre-commit",
    // As husky does, but with an absolute path.
    "mkdir -p ignored/hooks; cp lint ignored/hooks/pre-commit; git config core.hooksPath \
     $PWD/ignored/hooks",
];

const SHARED_HOOKS: &str = "git config core.hooksPath; cd .git/hooks; ls -l pre-commit | cut -s \
                            -d '>' -f 2; cat pre-commit; true";

/// Two tasks side by side, and a `setup` that runs `installer`.
fn installing(installer: &str, is_confined: bool) -> Repo {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    if !is_confined {
        crate::confinement::unconfine(&repo);
    }
    repo.executable("lint", "! grep -s forbidden t1.txt t2.txt | grep .");
    repo.write(
        "install.sh",
        format!("hooks=$(git rev-parse --git-common-dir)/hooks\n{installer}\n"),
    );
    repo.write(".gitignore", "ignored\n")
        .configure("setup = 'sh install.sh'")
        .commit();
    repo
}

#[test]
fn the_hook_of_a_first_setup_gates_every_task_and_the_user_gets_no_path_into_a_slot() {
    // As simple-git-hooks does: the hook has no path, so it suits the user too.
    let portable = r"printf '#!/bin/sh\n./lint\n' >$hooks/pre-commit; chmod +x $hooks/pre-commit";
    for installer in INSTALLERS.into_iter().chain([portable]) {
        for is_confined in [true, false] {
            let repo = installing(installer, is_confined);
            repo.script(
                "implementer",
                &["echo forbidden >t$SDD_TASK.txt; finish", "work; finish"],
            )
            .run()
            .exits(0);
            for task in ["implementer-1", "implementer-2"] {
                assert!(
                    repo.calls(task)
                        .get(1)
                        .is_some_and(|it| it.brief.contains(".txt:forbidden")),
                    "{installer} {is_confined}"
                );
            }
            let expected = if installer == portable {
                "#!/bin/sh\n./lint"
            } else {
                ""
            };
            assert_eq!(repo.sh(SHARED_HOOKS), expected, "{installer}");
        }
    }
}

#[test]
fn a_setup_that_replaces_all_hooks_gates_the_tasks_and_leaves_the_users_own() {
    let linked = "mv .git/hooks .git/mine && ln -s mine .git/hooks";
    for (prepare, installer) in [
        ("", "rm -rf $hooks && ln -s $PWD/ignored/_ $hooks"),
        ("", "rm -rf $hooks; ln -s ../githooks $hooks"),
        (
            "",
            "rm -rf $hooks; mkdir $hooks; ln -s $PWD/lint $hooks/pre-commit",
        ),
        (linked, "ln -sfn $PWD/githooks $hooks"),
        // As husky does.
        ("", "git config core.hooksPath ignored/_"),
    ] {
        for is_confined in [true, false] {
            let repo = installing(
                &format!("mkdir -p ignored/_; cp lint ignored/_/pre-commit; {installer}"),
                is_confined,
            );
            repo.sh("mkdir githooks && cp lint githooks/pre-commit");
            repo.commit().executable(".git/hooks/pre-push", "true");
            repo.sh(prepare);
            let users = "git config core.hooksPath; readlink .git/hooks; ls .git/hooks/ | grep -v \
                         sample; cat .git/hooks/pre-push";
            let before = repo.sh(users);
            repo.script(
                "implementer",
                &["echo forbidden >t$SDD_TASK.txt; finish", "work; finish"],
            )
            .run()
            .exits(0);
            assert_eq!(
                repo.calls("implementer").len(),
                4,
                "{installer}, {is_confined}"
            );
            assert_eq!(repo.sh(users), before, "{installer}, {is_confined}");
        }
    }
}

#[test]
fn the_users_hooks_are_put_back_only_when_no_setup_can_delete_them_again() {
    // The first `setup` that runs beside another lingers, and deletes whatever comes back.
    let installer = "rm -rf $hooks; mkdir -p $hooks
        if test $SDD_SLOT = 2 && mkdir $ROOT/once; then
            for _ in $(seq 20); do test -e $hooks/pre-push && touch $ROOT/early; sleep 0.05; done
        fi";
    let repo = installing(installer, false);
    repo.executable(".git/hooks/pre-push", "true");
    repo.run().exits(0);
    assert!(repo.is_marked("once") && !repo.is_marked("early"));
    assert_eq!(repo.sh("ls .git/hooks | grep -v sample"), "pre-push");
}

#[test]
fn setup_leaves_the_users_hooks_as_they_were_even_if_it_is_killed() {
    for installer in INSTALLERS {
        for is_confined in [true, false] {
            let hang = "if mkdir $ROOT/once; then ps -o ppid= -p $$ >$ROOT/parent; touch \
                        $ROOT/ready; sleep 60; fi";
            let repo = installing(&format!("{installer}\n{hang}"), is_confined);
            repo.write("plan.md", plan([task(1)]))
                .sh("touch ../ready; mkdir ../once; sh install.sh; rm -r ../ready ../once");
            let before = repo.sh(SHARED_HOOKS);
            let mut run = repo.spawn("run plan.md --yes");
            until(|| repo.is_marked("ready"));
            let worker = repo.read("../parent");
            repo.sh(&format!("kill -STOP {worker}"));
            run.kill();
            repo.try_sh(&format!("kill -KILL {worker}"));
            repo.run().exits(0);
            assert_eq!(repo.sh(SHARED_HOOKS), before, "{installer}");
        }
    }
}
