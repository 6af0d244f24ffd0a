//! Slots stay warm, and pass nothing from one step to the next but what is kept.

use crate::kit::*;

const SECRET: &str = "s3cret-value-123";

fn ignoring(patterns: &str, plan: &str) -> Repo {
    let repo = Repo::new(plan);
    repo.write(".gitignore", patterns.replace(' ', "\n"))
        .commit();
    repo
}

#[test]
fn only_kept_paths_pass_from_one_step_to_the_next() {
    let repo = ignoring("*.log", &plan([task(1), task(2)]));
    repo.write("dir/file", "1\n").commit();
    let look = "find . -name .git -prune -o -print | sort | xargs ls -ld | cut -c 1-10 | tr '\\n' \
                ' '; find . | sort; cat README";
    let mess = "mkdir -p cache empty/dir; touch cache/warm junk.log; mkfifo pipe; chmod 444 \
                README; chmod 555 dir";
    repo.configure(
        "keep = ['cache']\ncheck = 'test ! -e junk.log && touch by-check && echo more >>README'",
    );
    repo.script(
        "implementer-1",
        &[&format!(
            "mkdir cache; touch cache/warm; work; ({look}) >$ROOT/first; {mess}; finish"
        )],
    );
    repo.script(
        "spec-reviewer",
        &["touch by-reviewer; rm -r dir; review PASS"],
    );
    repo.script(
        "implementer-2",
        &[&format!("({look}) >$ROOT/second; work; finish")],
    )
    .run()
    .exits(0);
    assert_eq!(repo.sh("cat $ROOT/second"), repo.sh("cat $ROOT/first"));
    assert_eq!(
        repo.sh(&format!("git diff --name-only main {BRANCH}")),
        "t1.txt\nt2.txt"
    );
}

#[test]
fn a_slot_is_reused_by_the_next_run_and_mended_first() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script("implementer", &["ls -i .sdd.toml >t$SDD_TASK.txt; finish"])
        .sdd("run plan.md --yes --task 1")
        .exits(0);
    let slot = repo.calls("implementer")[0].cwd.clone();
    std::fs::remove_file(slot.join("README")).unwrap();
    repo.sh("git checkout -q sdd/plan/task-1 && git checkout -q main");
    repo.run().exits(0);
    assert_eq!(repo.calls("implementer")[1].cwd, slot);
    assert_eq!(repo.file("t2.txt"), repo.file("t1.txt"));
    assert!(repo.file("README").is_some());
}

#[test]
fn a_slot_whose_files_or_records_are_lost_is_rebuilt() {
    for loss in [
        "rm -r $HOME/.cache",
        "rm -r .git/sdd/slots",
        "cd .git/sdd/slots/1; echo x >inventory",
        "cd .git/sdd/slots/1; echo x >index",
    ] {
        let repo = Repo::new(&plan([task(1), task(2)]));
        repo.sdd("run plan.md --yes --task 1").exits(0);
        repo.sh(loss);
        repo.run().exits(0);
        assert_eq!(
            repo.sh(&format!("git diff --name-only main {BRANCH}")),
            "t1.txt\nt2.txt",
            "{loss}"
        );
    }
}

#[test]
fn a_rejected_tasks_directory_is_deleted() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check = 'test ! -e t1.txt'\nrevisions = 0")
        .run()
        .exits(3);
    assert!(!repo.calls("implementer")[0].cwd.exists());
    assert_eq!(
        repo.sh("find $HOME/.cache -type f; git worktree list | tail -n +2"),
        ""
    );
}

#[test]
fn checks_see_the_files_as_the_commits_attributes_write_them() {
    let repo = Repo::new(&plan([task_with(1, "", &[".gitattributes"], ""), task(2)]));
    repo.configure("keep = ['cache']\ncheck = 'cat README t2.txt cache/warm >$ROOT/seen || true'");
    repo.script(
        "implementer-1",
        &[r"printf 'README eol=crlf\n*.txt eol=lf\n' >.gitattributes; mkdir cache; echo warm >cache/warm; finish"],
    );
    repo.script("implementer-2", &[r"printf '2\r\n' >t2.txt; finish"])
        .run()
        .exits(0);
    assert_eq!(repo.sh("cat $ROOT/seen"), "A sample.\r\n2\nwarm");
}

#[test]
fn a_file_moved_into_place_is_newer_than_the_warm_build() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check = 'test ! -e t1.txt || test t1.txt -nt $ROOT/built'")
        .sh("touch -t 200101010000 $ROOT/built");
    repo.script(
        "implementer",
        &["work; touch -t 200001010000 t1.txt; finish"],
    )
    .run()
    .exits(0);
    assert_eq!(repo.calls("implementer").len(), 1);
}

#[test]
fn new_files_under_keep_and_litter_land_only_by_name() {
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["vendor/named", "vendor/old", "src/"],
        "",
    )]));
    repo.write("vendor/old", "1\n")
        .configure("keep = ['vendor', 'src/cache']")
        .commit();
    let files = "vendor/named vendor/old vendor/other src/code src/cache/x src/__pycache__/x.pyc";
    repo.script(
        "implementer",
        &[&format!(
            "mkdir -p src/cache src/__pycache__; for f in {files}; do echo 2 >$f; done; finish"
        )],
    );
    repo.run().exits(0);
    assert_eq!(
        repo.sh(&format!("git diff --name-only main {BRANCH}")),
        "src/code\nvendor/named\nvendor/old"
    );
}

#[test]
fn what_a_check_changes_in_the_tasks_files_lands_and_the_rest_does_not() {
    let repo = Repo::new(&plan([task_with(1, "", &["t1.txt", "made.txt"], "")]));
    repo.configure(
        "check = 'test ! -e t1.txt || { echo formatted | tee t1.txt made.txt other.txt README; }'",
    )
    .run()
    .exits(0);
    assert_eq!(
        repo.sh(&format!("git diff --name-only main {BRANCH}")),
        "made.txt\nt1.txt"
    );
    assert_eq!(repo.file("t1.txt").unwrap(), "formatted\n");
}

#[test]
fn an_install_runs_once_and_again_when_a_manifest_changes() {
    let repo = ignoring(
        "deps",
        &plan([
            task(1),
            task(2),
            task_with(3, "", &["package.json"], ""),
            task(4),
        ]),
    );
    repo.executable(
        "../bin/bundle",
        "echo ran >>$ROOT/setups; mkdir -p deps; echo 1 >deps/lib; echo 1 >generated; echo more \
         >>README",
    );
    repo.configure(
        "setup = 'bundle install'\ncheck = 'test -e deps/lib && test -e generated && mkdir -p \
         deps/.cache && date >deps/.cache/x'",
    );
    repo.script(
        "implementer-3",
        &["cp $ROOT/setups $ROOT/before; echo {} >package.json; finish"],
    )
    .run()
    .exits(0);
    assert_eq!(
        [repo.sh("cat $ROOT/before"), repo.sh("cat $ROOT/setups")],
        ["ran", "ran\nran"]
    );
    assert_eq!(
        repo.sh(&format!("git diff --name-only main {BRANCH}")),
        "package.json\nt1.txt\nt2.txt\nt4.txt"
    );
}

#[test]
fn patching_the_dependencies_does_not_make_a_check_pass() {
    for patch in [
        "echo ok >node_modules/lib",
        "echo ok >node_modules/new",
        "mkdir -p src/node_modules; echo ok >src/node_modules/lib",
    ] {
        let repo = Repo::new(&plan([task(1)]));
        let setup =
            "setup = 'test -d node_modules || { mkdir node_modules; echo no >node_modules/lib; }'";
        repo.configure(&format!(
            "{setup}\ncheck = 'test ! -e t1.txt || grep -rqx ok .'\nrevisions = 0"
        ));
        repo.script("implementer", &[&format!("{patch}; work; finish")])
            .run()
            .exits(3);
        assert_eq!(repo.statuses(), ["REJECTED"], "{patch}");
    }
}

#[test]
fn nor_does_patching_what_a_check_installs_or_setup_builds() {
    let install = |dir: &str| format!("test -d {dir} || {{ mkdir -p {dir}; echo no >{dir}/lib; }}");
    for (settings, first, file) in [
        (
            "keep = ['node_modules']".to_owned(),
            "true".to_owned(),
            "node_modules/lib",
        ),
        (String::new(), install("node_modules"), "node_modules/lib"),
        (
            format!("keep = ['build']\nsetup = '{}'", install("build/a")),
            "true".to_owned(),
            "build/a/lib",
        ),
        (
            "copy = ['conf/.env']".to_owned(),
            "true".to_owned(),
            "conf/.env",
        ),
    ] {
        let repo = Repo::new(&plan([task(1), task(2)]));
        repo.write(".gitignore", "node_modules\nbuild\n").commit();
        repo.configure(&format!(
            "{settings}\ncheck = '{first}; test ! -e t2.txt || grep -x ok {file}'\nrevisions = 0"
        ));
        repo.script(
            "implementer-2",
            &[&format!(
                "mkdir -p $(dirname {file}); echo ok >{file}; work; finish"
            )],
        );
        repo.run().exits(3);
        assert_eq!(repo.statuses(), ["DONE", "REJECTED"], "{settings}");
    }
}

#[test]
fn what_builds_add_to_a_cache_stays_warm() {
    let repo = ignoring("target build .env", &plan([task(1), task(2)]));
    let setup = "echo ran >>$ROOT/setups; mkdir -p target build/a; touch target/x build/a/lib .env";
    let check = "test ! -e t1.txt || cat target/x build/a/1/o cache/x .env >$ROOT/seen";
    repo.configure(&format!(
        "keep = ['target', 'build', 'cache']\ncopy = ['.env']\nsetup = '{setup}'\ncheck = \
         '{check}'"
    ));
    let build = "mkdir -p cache build/a/1; echo 1 | tee target/x build/a/1/o >cache/x";
    repo.script("implementer-1", &[&format!("{build}; work; finish")])
        .run()
        .exits(0);
    assert_eq!(
        repo.sh("cat $ROOT/setups $ROOT/seen"),
        "ran\nran\nran\n1\n1\n1",
        "once for each tree"
    );
}

#[test]
fn dependencies_that_a_check_installs_stay_while_they_are_untouched() {
    let repo = ignoring("node_modules", &plan([task(1), task(2)]));
    let check = "test -d node_modules || { mkdir node_modules; echo ran >>$ROOT/installs; }";
    repo.configure(&format!("check = '{check}'")).run().exits(0);
    assert_eq!(repo.sh("cat $ROOT/installs"), "ran");
}

#[test]
fn a_setup_that_a_task_breaks_is_a_finding() {
    let repo = Repo::new(&plan([task_with(1, "", &["package.json"], "")]));
    repo.configure("setup = '! grep -H broken package.json'");
    repo.script(
        "implementer",
        &[
            "echo broken >package.json; finish",
            "echo {} >package.json; finish",
        ],
    )
    .run()
    .exits(0);
    assert!(
        repo.calls("implementer")[1]
            .brief
            .contains("package.json:broken")
    );
}

#[test]
fn a_copied_file_is_restored_and_never_lands() {
    let repo = Repo::new(&plan([task_with(1, "", &[], "")]));
    repo.write("config/.env", "DEBUG=1\n")
        .configure("copy = ['config/.env', 'absent']\ncheck = 'grep -x DEBUG=1 config/.env'");
    repo.script(
        "implementer",
        &["echo DEBUG=0 >config/.env; git add -A; work; finish"],
    )
    .run()
    .exits(0);
    assert_eq!(
        repo.sh(&format!("git diff --name-only main {BRANCH}")),
        "t1.txt"
    );
}

#[test]
fn only_files_of_the_checkout_are_copied() {
    for path in ["../outside", "link", "dir", ".git/config"] {
        let repo = Repo::new(&plan([task(1)]));
        repo.sh("touch ../outside && ln -s ../outside link && mkdir dir");
        repo.configure(&format!("copy = ['{path}']"))
            .run()
            .exits(2)
            .says(path);
        assert!(repo.calls("").is_empty());
    }
}

#[test]
fn a_secret_reaches_no_brief_record_or_object() {
    let repo = ignoring(
        ".env",
        &plan([task_with(1, "", &["t1.txt"], "Keep documented-value.")]),
    );
    repo.write("example", "OTHER_KEY=documented-value\n")
        .commit();
    repo.write(
        ".env",
        format!("API_KEY={SECRET}\nOTHER_KEY=documented-value\n"),
    );
    repo.configure("copy = ['.env']\ncheck = 'cat .env; ! grep -q fail t1.txt'");
    let tell = "cat .env; cat .env >&2; report DONE_WITH_CONCERNS \"concerns: $(head -n 1 .env)\"";
    repo.script(
        "implementer",
        &[
            "cp .env t1.txt; finish",
            "echo fail >t1.txt; finish",
            &format!("cp example t1.txt; {tell}"),
        ],
    );
    let output = repo.run().exits(0);
    let calls = repo.calls("implementer");
    assert!(
        calls[1].brief.contains("`t1.txt` held a secret")
            && calls[2].brief.contains("API_KEY=[secret]")
    );
    assert!(calls[0].brief.contains("documented-value") && !format!("{output:?}").contains(SECRET));
    assert_eq!(
        repo.try_sh(&format!(
            "grep -rl {SECRET} .git $ROOT/calls; git cat-file --batch-all-objects --batch | grep \
             -a {SECRET}"
        ))
        .stdout,
        ""
    );
}

#[test]
fn a_check_or_hook_whose_slot_is_deleted_under_it_runs_again() {
    for deletion in [
        "rm -r $PWD",
        "rm -r $PWD; mkdir $PWD",
        "rm -r ./*",
        "rm .git t1.txt",
        "git ls-files | xargs rm",
    ] {
        for is_hook in [false, true] {
            let repo = Repo::new(&plan([task(1)]));
            // It passes when it finds no file to complain of.
            let judge = format!(
                "#!/bin/sh\nif grep -qs bad t1.txt && mkdir $ROOT/once; then {deletion}; fi\n! \
                 grep -s bad t1.txt\n"
            );
            let path = if is_hook {
                ".git/hooks/pre-commit"
            } else {
                "../judge"
            };
            repo.write(path, judge).sh(&format!("chmod +x {path}"));
            repo.configure(if is_hook { "" } else { "check = '$ROOT/judge'" });
            repo.script("implementer", &["echo bad >t1.txt; finish", "work; finish"])
                .run()
                .exits(0);
            assert_eq!(repo.file("t1.txt").unwrap(), "1\n", "{deletion}");
            assert_eq!(repo.calls("implementer").len(), 2, "{deletion}");
        }
    }
}

#[test]
fn messages_are_tried_again_if_the_slot_is_emptied_under_the_hook() {
    let repo = Repo::new(&plan([task(1)]));
    let hook = "#!/bin/sh\nif mkdir $ROOT/once; then rm -r ./*; fi\ntest -e t1.txt || echo tried \
                >>$ROOT/tries\n";
    repo.write(".git/hooks/commit-msg", hook)
        .sh("chmod +x .git/hooks/commit-msg");
    repo.run().exits(0);
    assert_eq!(repo.read("../tries"), "tried\ntried\n");
}

#[test]
fn a_test_that_has_to_fail_may_crash_but_not_be_killed() {
    let make = "echo 'make: *** [Makefile:2: test] Killed'; exit 2";
    for (test, has_failed) in [
        ("exit 1", true),
        ("kill -ABRT $$", true),
        ("kill -KILL $$", false),
        (r#"echo "  signal: 'SIGKILL'"; exit 1"#, false),
        (r#"echo "  signal: 'SIGABRT'"; exit 1"#, true),
        (
            "echo was terminated by another process: signal=SIGKILL, exitCode=null; exit 1",
            false,
        ),
        ("echo Error: Worker exited unexpectedly; exit 1", false),
        (
            "echo [gw0] node down: Not properly terminated; exit 1",
            false,
        ),
        (
            "echo Fatal Python error: Aborted; echo [gw0] node down: Not properly terminated; \
             exit 1",
            true,
        ),
        ("kill -TERM $PPID", false),
        ("sh -c 'kill -TERM $$'; exit $?", false),
        (make, false),
    ] {
        let repo = Repo::new(&plan([task_with(
            1,
            "",
            &["t1.txt"],
            "Run: `sh test.sh`\nExpected: FAIL",
        )]));
        repo.write("test.sh", format!("ulimit -c 0; {test}\n"))
            .commit();
        let output = repo.run();
        assert_eq!(repo.landed() == ["1"], has_failed, "{test}: {output:?}");
        assert_eq!(
            output.stdout.contains("a signal ended it"),
            !has_failed,
            "{test}: {output:?}"
        );
    }
}
