//! Generated files are made again for each tree, and never taken from an agent.

use crate::kit::*;

/// `make generate` makes the ignored file `made`, which the check reads.
fn repository(tasks: impl IntoIterator<Item = String>, settings: &str) -> Repo {
    let repo = Repo::new(&plan(tasks));
    repo.write("schema", "sound\n")
        .write(".gitignore", "made\n")
        .write(
            "Makefile",
            "generate:\n\tcp schema made\n\tcp schema unignored\n",
        )
        .configure(&format!(
            "check = '! test -f t1.txt || grep -qx sound made'\n{settings}"
        ))
        .commit();
    repo
}

fn schema_task(id: u32, body: &str) -> String {
    task_with(id, "", &["schema", &format!("t{id}.txt")], body)
}

#[test]
fn a_configured_setup_runs_for_each_tree() {
    let repo = repository([schema_task(1, "")], "setup = 'cp schema made'");
    repo.script(
        "implementer",
        &[
            "echo broken >schema; work; finish",
            "echo sound >schema; finish",
        ],
    );
    repo.run().exits(0);
    assert_eq!(repo.calls("implementer").len(), 2);
}

#[test]
fn nothing_that_setup_made_from_other_files_passes_a_check() {
    let check = "check = 'grep -qx sound out/schema'";
    for (is_committed, edit) in [
        (false, "mv in/schema in/other"),
        (true, "echo broken >in/schema"),
    ] {
        let repo = Repo::new(&plan([task_with(1, "", &["in/"], "")]));
        repo.write("in/schema", "sound\n").write(
            if is_committed {
                "out/schema"
            } else {
                ".gitignore"
            },
            if is_committed { "sound\n" } else { "out" },
        );
        repo.configure(&format!(
            "{check}\nsetup = 'mkdir -p out; cp in/* out'\nrevisions = 0"
        ))
        .commit();
        repo.script("implementer", &[&format!("{edit}; finish")]);
        repo.run().exits(3);
        assert_eq!(repo.statuses(), ["REJECTED"], "{edit}");
    }
}

#[test]
fn a_plans_generator_runs_again_for_the_checks_of_its_task_and_of_later_ones() {
    if !has("make --version") {
        return;
    }
    let tasks = [
        schema_task(1, "Run: `make generate`\n\nVerify: `test ! -f unignored`"),
        schema_task(2, ""),
    ];
    let repo = repository(tasks, "");
    let forge = "echo sound >made; work; finish";
    repo.script(
        "implementer-2",
        &[
            &format!("echo broken >schema; {forge}"),
            &format!("rm schema; {forge}"),
            "echo sound >schema; finish",
        ],
    );
    repo.run().exits(0);
    assert_eq!(
        (
            repo.calls("implementer-1").len(),
            repo.calls("implementer-2").len()
        ),
        (1, 3)
    );

    // A clone has no plan, and learns of the generator from the trailers.
    repo.sh("git clone -q . ../clone");
    repo.try_sh("cd ../clone && git switch -q sdd/plan/main && git sdd verify --yes")
        .exits(0)
        .says("make generate");
}

#[test]
fn a_test_brings_its_snapshots_into_scope() {
    let repo = Repo::new(&plan([task_with(1, "", &["a.test.js"], "")]));
    let write = |names| {
        format!("mkdir -p __snapshots__; : >a.test.js; cd __snapshots__; touch {names}; finish")
    };
    repo.script(
        "implementer",
        &[&write("a.test.js.snap b.test.js.snap"), "finish"],
    );
    repo.run().exits(0);
    assert_eq!(
        repo.sh(&format!("git diff --name-only main {BRANCH}")),
        "__snapshots__/a.test.js.snap\na.test.js"
    );
}

#[test]
fn a_run_never_takes_a_command_from_a_trailer() {
    let repo = repository([task(2), task(3)], "");
    repo.sdd("run plan.md --yes --next").exits(0);
    repo.sh(&format!(
        "git switch -q {BRANCH} && git commit -q --amend --no-edit --trailer 'Sdd-Setup: touch \
         $ROOT/forged' && git switch -q main"
    ));
    repo.run().exits(0);
    repo.sdd("verify").exits(3).says("touch $ROOT/forged");
    assert!(!repo.is_marked("forged"));
}

#[test]
fn a_lockfile_that_changes_alone_lands_only_if_it_is_asked_for() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.write("go.sum", "old").commit();
    repo.script("implementer-1", &["echo stray >go.sum; work; finish"]);
    repo.script(
        "implementer-2",
        &["echo needed >>go.sum; work; report DONE 'extra_files: go.sum'"],
    );
    repo.run().exits(0);
    assert_eq!(
        (repo.calls("implementer").len(), repo.file("go.sum")),
        (2, Some("oldneeded\n".into()))
    );
}

#[test]
fn a_lock_command_that_fails_without_the_task_too_costs_no_revision() {
    let repo = Repo::new(&plan([task_with(1, "", &["package.json"], "")]));
    repo.write("package.json", "{}")
        .write("package-lock.json", "{}")
        .commit();
    repo.executable("../bin/npm", "echo the registry is down; false");
    repo.script("implementer", &["echo >>package.json; finish"]);
    repo.run().exits(3).says("the registry is down");
    repo.sdd("answer continue").exits(0);
    repo.run().exits(0);
    assert_eq!(repo.calls("implementer").len(), 1);
}
