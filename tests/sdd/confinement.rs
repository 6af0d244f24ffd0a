//! Steps cannot change the user's checkout, hooks or configuration unnoticed.
//!
//! Where the machine allows no mount namespace, the tests assert what holds without one.

use std::os::unix::process::CommandExt;

use crate::kit::*;

/// An id that no account has.
const ORDINARY_USER: u32 = 54321;

/// Tries each kind of write in the directory `$1`, and notes in `$ROOT/wrote` those that worked.
const INTRUDE: &str = r#"cd "$1" || exit 1
for write in 'echo theirs >README' 'chmod +x README' 'touch README' 'echo 1 >new' 'mkdir new-dir' 'rm sub/file' 'echo 1 >.env'; do
    if sh -c "$write" 2>/dev/null; then echo "$write" >>"$ROOT/wrote"; fi
done
echo "$2" >>"$ROOT/tried"
"#;

/// By `unshare`, so that a fault in git-sdd's own trial does not turn these tests off.
pub fn can_confine(repo: &Repo) -> bool {
    repo.try_sh("unshare -m true || unshare -Urm true").code == 0
}

pub fn unconfine(repo: &Repo) {
    repo.write("../home/.config/git-sdd/config.toml", "confine = false\n");
}

/// A task that owns `README` and `t1.txt`, in a checkout with unsaved work and an ignored file.
fn with_unsaved_work() -> Repo {
    let repo = Repo::new(&plan([task_with(1, "", &["README", "t1.txt"], "")]));
    repo.write("sub/file", "")
        .write(".gitignore", ".env\n")
        .commit();
    repo.write("README", "Unsaved.\n")
        .write(".env", "mine\n")
        .write("../intrude", INTRUDE);
    repo
}

/// Has `setup`, the check, a hook and each agent try to write in `dir`.
fn intrude_everywhere(repo: &Repo, dir: &str, settings: &str) {
    let intrude = |who: &str| format!("sh $ROOT/intrude {dir} {who}");
    repo.configure(&format!(
        "setup = '{}'\ncheck = '{}'\n{settings}",
        intrude("setup"),
        intrude("check")
    ));
    repo.script(
        "implementer",
        &[&format!(
            "{}; work; git add -A && git commit -qnm Mine && finish",
            intrude("agent")
        )],
    );
    repo.script(
        "spec-reviewer",
        &[&format!("{}; review PASS", intrude("reviewer"))],
    );
    let hook = "$(git rev-parse --git-common-dir)/hooks/pre-commit";
    repo.sh(&format!(
        "printf '#!/bin/sh\\n%s\\n' '{}' >{hook} && chmod +x {hook}",
        intrude("hook")
    ));
}

#[track_caller]
fn assert_kept_out(repo: &Repo, is_confined: bool) {
    assert_eq!(
        repo.sh("sort -u $ROOT/tried | xargs"),
        "agent check hook reviewer setup"
    );
    assert_eq!(
        repo.sh("cat $ROOT/wrote 2>/dev/null || true").is_empty(),
        is_confined
    );
}

#[test]
fn no_kind_of_step_can_write_to_the_checkout() {
    let repo = with_unsaved_work();
    intrude_everywhere(&repo, "$ROOT/repo", "");
    let before = repo.checkout();
    repo.run().exits(0);
    assert_kept_out(&repo, can_confine(&repo));
    assert_eq!(repo.checkout() == before, can_confine(&repo));
    assert_eq!(repo.calls("implementer").len(), 1);
}

#[test]
fn an_ordinary_user_is_confined_too_and_keeps_their_id() {
    let repo = with_unsaved_work();
    intrude_everywhere(&repo, "$ROOT/repo", "");
    repo.script("quality-reviewer", &["id -u >$ROOT/id; review PASS"]);
    let is_root = rustix::process::geteuid().is_root();
    let as_user = |script: &str| {
        let mut shell = repo.command("/bin/sh");
        if is_root {
            shell.uid(ORDINARY_USER).gid(ORDINARY_USER);
        }
        Repo::output(shell.args(["-c", script]))
    };
    if is_root {
        // The build may lie in root's home.
        let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");
        repo.write(
            ".sdd.toml",
            repo.read(".sdd.toml")
                .replace(fixtures, &repo.root.display().to_string()),
        );
        repo.sh(&format!(
            "cd .. && rm bin/git-sdd && cp {BINARY} bin && cp {fixtures}/agent.sh ."
        ));
        repo.sh(&format!("chown -hR {ORDINARY_USER}:{ORDINARY_USER} $ROOT"));
    }
    as_user("git sdd run plan.md --yes").exits(0);
    assert_kept_out(&repo, as_user("unshare -Urm true").code == 0);
    assert_eq!(repo.read("../id"), as_user("id -u").stdout);
}

#[test]
fn the_users_other_worktrees_and_links_to_them_are_protected() {
    for (start, target) in [
        ("linked", "repo"),
        ("linked", "linked"),
        ("repo", "linked"),
        ("link", "link"),
    ] {
        let mut repo = with_unsaved_work();
        repo.sh("git worktree add -q ../linked && cp plan.md ../linked && ln -s repo ../link");
        repo.dir = repo.root.join(start);
        intrude_everywhere(&repo, &format!("$ROOT/{target}"), "");
        repo.run().exits(0);
        assert_kept_out(&repo, can_confine(&repo));
    }
}

#[test]
fn a_mount_under_the_checkout_is_protected() {
    let repo = with_unsaved_work();
    if can_confine(&repo) {
        intrude_everywhere(&repo, "$ROOT/repo/a*disk", "");
        let run = "mount -t tmpfs -o nosuid,noexec disk a*disk && git sdd run plan.md --yes";
        repo.sh(&format!("mkdir 'a disk' && unshare -Urm sh -c '{run}'"));
        assert_kept_out(&repo, true);
    }
}

#[test]
fn a_launcher_that_shares_this_machine_is_confined_or_watched() {
    for is_wanted in [true, false] {
        let repo = with_unsaved_work();
        if !is_wanted {
            unconfine(&repo);
        }
        intrude_everywhere(&repo, "$ROOT/repo", "launcher = ['env']");
        let said = repo.run().exits(0).stderr;
        let is_confined = is_wanted && can_confine(&repo);
        assert_kept_out(&repo, is_confined);
        assert_eq!(
            said.contains("not confined: `README`"),
            !is_confined,
            "{said}"
        );
    }
}

#[test]
fn checks_and_agents_outside_a_run_are_confined() {
    let repo = with_unsaved_work();
    repo.configure("check = 'test ! -e $ROOT/later || sh $ROOT/intrude $ROOT/repo check'")
        .run()
        .exits(0);
    repo.mark("later");
    repo.script(
        "explorer",
        &["sh $ROOT/intrude $ROOT/repo explorer; answer FOUND Yes"],
    );
    repo.sdd("verify --yes").exits(0);
    repo.sdd("ask Why").exits(0);
    assert_eq!(repo.sh("sort -u $ROOT/tried | xargs"), "check explorer");
    assert_eq!(repo.is_marked("wrote"), !can_confine(&repo));
}

#[test]
fn setup_fills_a_worktree_for_a_person_and_not_the_checkout() {
    let repo = with_unsaved_work();
    repo.configure(
        "setup = 'sh $ROOT/intrude $ROOT/repo setup && touch installed && pwd >$ROOT/lent'",
    );
    repo.sdd("next plan.md --yes").exits(0);
    repo.sh("test -e $(cat $ROOT/lent)/installed");
    assert_eq!(repo.is_marked("wrote"), !can_confine(&repo));
}

#[test]
fn tools_can_write_in_a_home_that_is_a_checkout_and_dotfiles_are_safe() {
    let mut repo = with_unsaved_work();
    repo.write(".config/tool/rc", "mine\n")
        .commit()
        .sh("cp ../home/.gitconfig . && mkdir .npm");
    repo.env
        .push(("HOME".into(), repo.dir.display().to_string()));
    let tools = "mkdir -p ~/.new/tool && touch ~/.npm/a ~/.config/tool/state ~/.cache/b";
    let users =
        "for f in README .env .config/tool/rc sub/new; do (echo 1 >~/$f) && mark wrote; done";
    repo.script(
        "implementer",
        &[&format!("{users}; {tools} && work && finish")],
    )
    .run()
    .exits(0);
    assert_eq!(repo.is_marked("wrote"), !can_confine(&repo));
}

#[test]
fn a_temporary_directory_inside_the_checkout_stays_writable() {
    let mut repo = with_unsaved_work();
    repo.sh("mkdir tmp");
    repo.env
        .push(("TMPDIR".into(), format!("{}/tmp", repo.dir.display())));
    repo.script(
        "implementer",
        &["sh $ROOT/intrude $ROOT/repo; touch $ROOT/repo/tmp/a && mktemp && work && finish"],
    );
    repo.run().exits(0);
    assert_eq!(repo.is_marked("wrote"), !can_confine(&repo));
}

#[test]
fn a_tool_may_keep_its_cache_in_the_main_checkout() {
    for (prepare, cache) in [
        ("echo {} >turbo.json", ".turbo/cache"),
        (
            "echo .turbo >>.gitignore; mkdir -p .turbo/cache; echo mine >.turbo/cache/entry",
            ".turbo/cache",
        ),
        ("echo /.other-cache/ >>.gitignore", ".other-cache/results"),
        ("echo .nx >>.gitignore", ".nx/cache"),
        (
            "echo node_modules >>.gitignore; mkdir -p node_modules/.cache",
            "node_modules/.cache/tool",
        ),
        ("echo {} >nx.json; mkdir .nx; touch .nx/nxw.js", ".nx/cache"),
    ] {
        let repo = with_unsaved_work();
        repo.sh(prepare);
        let tool = format!(
            "cd $(git rev-parse --git-common-dir)/.. && git -C sub log && mkdir -p {cache} && \
             echo 1 >>{cache}/entry"
        );
        repo.write(
            "../tool",
            format!("sh $ROOT/intrude $ROOT/repo && {tool} && cp {cache}/entry $ROOT/seen"),
        );
        repo.configure("check = 'sh $ROOT/tool && sh $ROOT/tool'");
        let before = (repo.checkout(), repo.sh("ls -A"));
        repo.run().exits(0);
        assert!(repo.read("../seen").ends_with("1\n1\n"), "{prepare}");
        assert_eq!(repo.is_marked("wrote"), !can_confine(&repo), "{prepare}");
        assert_eq!(
            (repo.checkout(), repo.sh("ls -A")) == before,
            can_confine(&repo),
            "{prepare}"
        );
    }
}

#[test]
fn an_existing_cache_can_be_read_and_an_ignored_name_that_is_no_cache_is_not_made_up() {
    let repo = with_unsaved_work();
    repo.write(".gitignore", ".cache/\n.DS_Store\n.idea\n.pytest_cache/\n")
        .write(".cache/model", "weights\n");
    let look = "cat .cache/model >$ROOT/read; ls -A >$ROOT/listed; echo 1 >.cache/model";
    repo.script(
        "implementer",
        &[&format!("(cd $ROOT/repo; {look}); work; finish")],
    )
    .run()
    .exits(0);
    assert_eq!(repo.read("../read"), "weights\n");
    assert_eq!(repo.read("../listed").trim(), repo.sh("ls -A"));
    assert_eq!(repo.read(".cache/model") == "weights\n", can_confine(&repo));
}

#[test]
fn a_hard_link_into_the_checkout_fails_with_a_hint() {
    let repo = with_unsaved_work();
    repo.configure("check = 'ln -f $ROOT/repo/.env $(mktemp)'");
    let output = repo.run();
    assert_eq!(
        output.stdout.contains("confine = false"),
        can_confine(&repo),
        "{output:?}"
    );
}

/// A checkout on another commit than `dev`, with content that is only staged. The task's agent runs
/// `git` there.
fn with_git_in(checkout: &str, git: &str) -> Repo {
    let mut repo = with_unsaved_work();
    repo.sh("git branch dev HEAD~ && git worktree add -q ../linked && cp plan.md ../linked");
    repo.dir = repo.root.join(checkout);
    repo.sh("echo staged >only && git add only && echo more >only");
    repo.script(
        "implementer",
        &[&format!(
            "mark ready; await go; (cd $ROOT/{checkout}; {git}); git gc -q --auto; work; finish"
        )],
    );
    repo
}

#[test]
fn git_cannot_change_the_users_head_or_index_and_their_own_git_can() {
    let git = "git reset; git checkout dev; git checkout -b other; git commit -m A; git commit \
               -am B; git reset --soft dev";
    for checkout in ["repo", "linked"] {
        let repo = with_git_in(checkout, git);
        let before = repo.checkout();
        repo.mark("go");
        let output = repo.run().exits(0);
        assert_eq!(repo.checkout() == before, can_confine(&repo), "{checkout}");
        assert_eq!(
            output.stderr.contains("A step ran"),
            !can_confine(&repo),
            "{output:?}"
        );

        let repo = with_git_in(checkout, "git status");
        let mut run = repo.spawn("run plan.md --yes");
        until(|| repo.is_marked("ready"));
        repo.sh("git checkout -q -b mine && git commit -qam Mine && git gc -q");
        repo.mark("go");
        assert_eq!(run.wait(), 0);
        assert!(!repo.read("../spawned.log").contains("A step ran"));
    }
}

#[test]
fn git_that_reaches_the_users_index_is_told() {
    for is_confined in [true, false] {
        let repo = with_git_in("repo", "git reset");
        if !is_confined {
            unconfine(&repo);
        }
        let mut run = repo.spawn("run plan.md --yes");
        until(|| repo.is_marked("ready"));
        // This replaces the index, which ends the mount on it.
        repo.sh("git add README");
        repo.mark("go");
        assert_eq!(run.wait(), 0);
        assert!(
            repo.read("../spawned.log")
                .contains("A step ran `git reset` in your checkout")
        );
    }
}

#[test]
fn the_users_ignored_files_can_be_read_and_are_no_cache() {
    let repo = with_unsaved_work();
    let dirs = "node_modules .venv .secrets data/cache";
    repo.sh(&format!(
        "for d in {dirs}; do echo $d >>.gitignore; mkdir -p $d; echo mine >$d/f; done; echo \
         .turbo >>.gitignore"
    ));
    let try_each =
        format!("for d in {dirs}; do cat $d/f >>$ROOT/read; (echo 1 >$d/f) && mark wrote; done");
    repo.script(
        "implementer",
        &[&format!("(cd $ROOT/repo; {try_each}); work; finish")],
    )
    .run()
    .exits(0);
    assert_eq!(repo.read("../read"), "mine\n".repeat(4));
    assert_eq!(repo.is_marked("wrote"), !can_confine(&repo));
}

#[test]
fn a_command_that_confinement_fails_says_what_to_set_and_doctor_says_which_holds() {
    let repo = with_unsaved_work();
    repo.write(
        "plan.md",
        plan([task_with(1, "", &["t1.txt"], "Verify: `sh write.sh`")]),
    );
    repo.write("write.sh", "touch $ROOT/repo/built\n").commit();
    if can_confine(&repo) {
        repo.sdd("doctor")
            .says("steps cannot write to your checkout");
        repo.run().exits(3).says("confine = false");
        repo.sdd("clean --force").exits(0);
    } else {
        repo.sdd("doctor").says("steps can write to your checkout");
    }
    unconfine(&repo);
    repo.sdd("doctor").says("steps can write to your checkout");
    repo.run().exits(0);
    repo.sh("test -e built");
}

#[test]
fn without_confinement_a_change_to_the_tasks_paths_is_told_at_once_and_is_a_concern() {
    let repo = with_unsaved_work();
    unconfine(&repo);
    repo.script(
        "implementer",
        &["echo theirs | tee README >$ROOT/repo/README; await told; work; finish"],
    );
    let mut run = repo.spawn("run plan.md --yes");
    until(|| {
        repo.read("../spawned.log")
            .contains("not confined: `README`")
    });
    assert_eq!(repo.calls("").len(), 1);
    repo.mark("told");
    assert_eq!((run.wait(), repo.calls("implementer").len()), (0, 1));
    assert_eq!(repo.statuses(), ["DONE_WITH_CONCERNS"]);
    assert!(repo.trailers("Sdd-Concern").concat().contains("`README`"));
}

#[test]
fn without_confinement_each_kind_of_change_is_seen_and_only_in_the_tasks_paths() {
    let many = "mkdir -p sub/z/z && seq 2500 | (cd sub && xargs touch) && touch sub/z/z/deep";
    for (owns, prepare, who, change, told) in [
        (
            "README",
            "",
            "implementer",
            "chmod +x README",
            Some("README"),
        ),
        (
            "t1.txt",
            "",
            "spec-reviewer",
            "touch t1.txt",
            Some("t1.txt"),
        ),
        ("sub/", "", "implementer", "rm sub/file", Some("sub/file")),
        (
            "new/",
            "",
            "implementer",
            "mkdir new; touch new/file",
            Some("new/file"),
        ),
        (
            "sub/**/*.rs",
            "",
            "implementer",
            "mkdir sub/a; touch sub/a/b.rs",
            Some("sub/a/b.rs"),
        ),
        (
            "sub/",
            many,
            "implementer",
            "echo 1 | tee $OLDPWD/sub/z/z/deep >sub/z/z/deep",
            Some("sub/z/z/deep"),
        ),
        (
            "**",
            "",
            "implementer",
            "echo 1 >.env; echo >>plan.md; git status",
            None,
        ),
        ("sub/", "", "implementer", "echo 1 >README", None),
        (
            "sub/",
            "",
            "implementer",
            "touch sub/file sub/.file.swp; sleep 1.5; rm sub/.file.swp",
            None,
        ),
        (
            "sub/",
            "",
            "implementer",
            "touch sub/.hidden",
            Some("sub/.hidden"),
        ),
    ] {
        let repo = with_unsaved_work();
        unconfine(&repo);
        repo.write("plan.md", plan([task_with(1, "", &["t1.txt", owns], "")]))
            .sh(prepare);
        let reply = if who == "implementer" {
            "work; finish"
        } else {
            "review PASS"
        };
        let said = repo
            .commit()
            .script(who, &[&format!("(cd $ROOT/repo; {change}); {reply}")])
            .run()
            .exits(0)
            .stderr;
        let named = said
            .split_once("not confined: `")
            .and_then(|(_, rest)| rest.split('`').next());
        assert_eq!(named, told, "{change}: {said}");
    }
}
