//! A slot has what the user's checkout has beyond its commits, and resources of its own.

use std::collections::HashSet;

use crate::kit::*;

#[test]
fn ignored_instructions_reach_the_agent_as_they_are_and_never_land() {
    let repo = Repo::new(&plan([task_with(1, "", &["web/a"], "")]));
    repo.write(".gitignore", "CLAUDE.md\nAGENTS.md\n").commit();
    repo.write("../mine.md", "PASSWORD=quite-a-long-one\n")
        .write("web/AGENTS.md", "Be brief.\n");
    repo.sh("ln -s ../mine.md CLAUDE.md");
    repo.script(
        "implementer",
        &["cat CLAUDE.md web/AGENTS.md >web/a; finish"],
    );
    repo.run().exits(0);
    assert_eq!(
        repo.file("web/a").unwrap(),
        "PASSWORD=quite-a-long-one\nBe brief.\n"
    );
    assert_eq!(
        repo.sh(&format!("git diff --name-only main {BRANCH}")),
        "web/a"
    );
}

#[test]
fn the_ignored_files_of_worktreeinclude_are_approved_and_copied() {
    let repo = Repo::new(&plan([task(1)]));
    repo.write(".gitignore", "*.env\nother\nnode_modules\n")
        .write(".worktreeinclude", "*.env\nunignored\n")
        .commit();
    repo.sh("mkdir api node_modules && touch api/a.env node_modules/b.env other unignored");
    repo.script(
        "implementer",
        &["git ls-files --others >$ROOT/seen; work; finish"],
    );
    repo.sdd("run plan.md").exits(3).says("api/a.env");
    repo.run().exits(0);
    assert_eq!(repo.read("../seen"), "api/a.env\n");
}

#[test]
fn a_variable_that_only_the_example_file_has_is_named() {
    let repo = Repo::new(&plan([task(1)]));
    repo.write(".env.example", "DB_URL=\nOTHER=1\n")
        .configure("check = 'set -u; echo $DB_URL'")
        .commit();
    repo.run().exits(3);
    let text = repo.status()["questions"][0]["text"].to_string();
    assert!(text.contains("shows DB_URL, which no variable"), "{text}");
}

#[test]
fn slots_at_work_together_share_no_number_port_directory_or_compose_project() {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    let script = "mark $SDD_TASK; await 1; await 2; touch $TMPDIR/mine &&
        echo $SDD_SLOT $SDD_PORT $SDD_PORT_LAST $COMPOSE_PROJECT_NAME $TMPDIR >t$SDD_TASK.txt; finish";
    repo.script("implementer", &[script]);
    repo.run().exits(0);
    let both = repo.file("t1.txt").unwrap() + &repo.file("t2.txt").unwrap();
    assert_eq!(
        HashSet::<_>::from_iter(both.split_whitespace()).len(),
        10,
        "{both}"
    );
    repo.sdd("clean --force").exits(0);
    repo.try_sh(&format!(
        "test -e {}",
        both.split_whitespace().last().unwrap()
    ))
    .exits(1);
}
