//! What a snapshot leaves out, and how that is told.

use crate::kit::*;

const SECRET: &str = "sk-live-ZQ81xxyy77abcdef";
const EXCLUDE: &str = "$(git rev-parse --git-common-dir)/info/exclude";

fn with_env(env: &str) -> Repo {
    let repo = Repo::new(&plan([task_with(1, "", &["t1.txt", "d/"], "")]));
    repo.write(".gitignore", ".env\n")
        .configure("copy = ['.env']")
        .commit()
        .write(".env", env);
    repo
}

#[test]
fn a_secret_as_a_name_a_link_or_a_part_of_its_value_is_a_finding_that_names_its_key() {
    for leak in [
        "echo $s >t1.txt",
        "mkdir d; touch d/$s.json",
        "touch $s",
        "ln -s $s t1.txt",
    ] {
        let repo = with_env(&format!(
            "AUTH_HEADER=\"Bearer {SECRET}\" # the \"live\" one\n"
        ));
        repo.script(
            "implementer",
            &[&format!("s={SECRET}; {leak}; finish"), "work; finish"],
        )
        .run()
        .exits(0);
        assert!(
            repo.calls("implementer")[1]
                .brief
                .contains("(`AUTH_HEADER`)"),
            "{leak}"
        );
        let search = format!(
            "grep -rl {SECRET} .git $ROOT/calls; git cat-file --batch-all-objects --batch | grep \
             -a {SECRET}"
        );
        assert_eq!(repo.try_sh(&search).stdout, "", "{leak}");
    }
}

#[test]
fn a_setting_or_a_name_that_is_tracked_already_is_no_secret() {
    let repo = with_env("APP_NAME=MyShopApplication\nTENANT=first-customer\n");
    repo.write("d/first-customer/old", "1\n").commit();
    repo.script(
        "implementer",
        &["echo MyShopApplication >d/first-customer/new; finish"],
    )
    .run()
    .exits(0);
    assert_eq!(
        repo.file("d/first-customer/new").unwrap(),
        "MyShopApplication\n"
    );
}

#[test]
fn a_file_that_git_refuses_is_a_finding_and_the_others_are_kept() {
    for (attribute, bad, good) in [
        (
            "working-tree-encoding=UTF-16",
            r"1\n",
            r"\377\3761\000\n\000",
        ),
        ("text eol=lf", r"1\r\n", r"1\n"),
    ] {
        let repo = Repo::new(&plan([task_with(1, "", &["a", "b", "t1.txt"], "")]));
        repo.write(".gitattributes", format!("t1.txt {attribute}\n"))
            .commit()
            .sh("git config core.safecrlf true");
        let write = |content| format!("printf '{content}' >t1.txt; finish");
        repo.script(
            "implementer",
            &[&format!("touch a b; {}", write(bad)), &write(good)],
        )
        .run()
        .exits(0);
        assert!(
            repo.calls("implementer")[1]
                .brief
                .contains("Git refuses to stage `t1.txt`"),
            "{attribute}"
        );
        assert_eq!(
            repo.sh(&format!("git diff --name-only main {BRANCH}")),
            "a\nb\nt1.txt"
        );
    }
}

#[test]
fn a_named_file_lands_whatever_this_machine_ignores() {
    let repo = Repo::new(&plan([task(1), task(2), task(3)]));
    repo.sh("mkdir -p $HOME/.config/git; echo t3.txt >$HOME/.config/git/ignore");
    repo.script(
        "implementer-1",
        &[&format!("work; echo 't[12].txt' >>{EXCLUDE}; finish")],
    );
    assert!(!format!("{:?}", repo.run().exits(0)).contains("Git ignores"));
    assert_eq!(
        repo.sh(&format!("git diff --name-only main {BRANCH}")),
        "t1.txt\nt2.txt\nt3.txt"
    );
    assert_eq!(repo.calls("implementer").len(), 3);
}

#[test]
fn a_declared_file_that_is_ignored_is_a_concern_unless_the_approval_said_so() {
    for (deed, status) in [
        (
            format!("touch d/lost; echo lost >>{EXCLUDE}"),
            "DONE_WITH_CONCERNS",
        ),
        (
            "touch lost; echo lost >>.gitignore".to_owned(),
            "DONE_WITH_CONCERNS",
        ),
        (
            "touch .env.local d/built; echo built >>.gitignore".to_owned(),
            "DONE",
        ),
    ] {
        let repo = Repo::new(&plan([task_with(
            1,
            "",
            &["t1.txt", "d/", "lost", ".env.local", ".gitignore"],
            "",
        )]));
        repo.write(".gitignore", ".env.local\n").commit();
        repo.script("implementer", &[&format!("mkdir d; {deed}; work; finish")])
            .run()
            .exits(0)
            .says(".env.local");
        assert_eq!(
            (repo.statuses(), repo.calls("implementer").len()),
            (vec![status.to_owned()], 1),
            "{deed}"
        );
        assert_eq!(
            repo.sdd("show 1")
                .stdout
                .contains("lost` is not in the commit"),
            status != "DONE",
            "{deed}"
        );
        assert_eq!(
            repo.sh(&format!(
                "git diff --name-only main {BRANCH} -- . :!.gitignore"
            )),
            "t1.txt"
        );
    }
}
