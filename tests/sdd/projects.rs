//! With no configuration, `setup` and the project check come from the manifests.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::kit::*;

const MANIFEST: &str = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}"#;

/// Like the real one, it tests only after an install, and fails when it finds no tests.
const NPM: &str = r#"
echo "npm $1 $(git rev-parse --show-prefix)" >>"$ROOT/tools.log"
case $1 in
install) mkdir -p node_modules && cp package.json node_modules/ ;;
run) [ -f exported ] || echo "user.ts(1,1): error TS2: no export"; echo "old.ts(3,1): error TS1: old"; false ;;
test) cmp package.json node_modules/package.json && ls ./*.test.js && ! grep -q broken ./*.js ;;
esac"#;

/// Stands in for `python3 -m venv`, for `uv sync`, and for the Python and the pytest that they
/// install.
const PYTHON: &str = r#"
echo "$0 $*" >>"$ROOT/tools.log"
case $* in
"-m venv .venv" | sync) mkdir -p .venv/bin && cp "$0" .venv/bin/python && cp "$0" .venv/bin/pytest ;;
esac"#;

/// A repository of these files, whose `.sdd.toml` only names the agent.
fn unconfigured(files: &[(&str, &str)], tasks: impl IntoIterator<Item = String>) -> Repo {
    let repo = Repo::new(&plan(tasks));
    repo.write(
        ".sdd.toml",
        repo.read(".sdd.toml").replace("check = 'true'\n", ""),
    );
    for (path, content) in files {
        repo.write(path, content);
    }
    for (name, script) in [("npm", NPM), ("python3", PYTHON), ("uv", PYTHON)] {
        let path = repo.root.join("bin").join(name);
        fs::write(&path, format!("#!/bin/sh{script}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    repo.commit();
    repo
}

fn web_project(tasks: impl IntoIterator<Item = String>) -> Repo {
    unconfigured(
        &[("web/package.json", MANIFEST), ("web/a.test.js", "")],
        tasks,
    )
}

fn tool_calls(repo: &Repo) -> Vec<String> {
    let log = fs::read_to_string(repo.root.join("tools.log")).unwrap_or_default();
    log.lines().map(|line| line.trim().to_owned()).collect()
}

fn installs(repo: &Repo) -> usize {
    tool_calls(repo)
        .iter()
        .filter(|call| call.starts_with("npm install"))
        .count()
}

#[test]
fn a_project_in_a_subdirectory_is_set_up_and_gates_its_tasks() {
    let repo = web_project([task_with(1, "", &["web/a.js"], "")]);
    repo.script(
        "implementer",
        &[
            "test -d web/node_modules && echo broken >web/a.js; finish",
            ": >web/a.js; finish",
        ],
    );
    repo.sdd("run plan.md")
        .exits(3)
        .says("cd web && npm install")
        .says("cd web && npm test");
    assert!(tool_calls(&repo).is_empty(), "nothing runs before approval");
    repo.run().exits(0);
    assert!(
        repo.calls("implementer")[1]
            .brief
            .contains("`cd web && npm test` failed")
    );
    assert_eq!(repo.trailers("Sdd-Check"), ["cd web && npm test"]);
    assert_eq!(
        repo.sh("git diff --name-only main sdd/plan/main"),
        "web/a.js"
    );
    assert!(!repo.dir.join("web/node_modules").exists());
}

#[test]
fn a_task_elsewhere_is_not_held_to_a_project_in_a_subdirectory() {
    let repo = web_project([task(1)]);
    repo.run().exits(0).says("unverified");
    assert_eq!(
        (repo.trailers("Sdd-Check"), tool_calls(&repo)),
        (vec!["none".to_owned()], vec![])
    );
}

#[test]
fn a_project_that_the_plan_creates_is_approved_at_the_start_and_checked_once_it_has_tests() {
    let repo = unconfigured(
        &[],
        [
            task_with(1, "", &["package.json"], ""),
            task_with(2, "", &["a.test.js"], ""),
        ],
    );
    repo.script(
        "implementer-1",
        &[&format!("echo '{MANIFEST}' >package.json; finish")],
    );
    repo.script(
        "implementer-2",
        &["test -d node_modules && : >a.test.js; finish"],
    );
    repo.sdd("run plan.md")
        .exits(3)
        .says("npm install")
        .says("npm test");
    repo.sdd("answer approve").exits(0);
    repo.sdd("run").exits(0);
    assert_eq!(repo.statuses(), ["DONE", "DONE"]);
    assert_eq!(repo.trailers("Sdd-Check"), ["npm test"]);
    assert_eq!(tool_calls(&repo), ["npm install", "npm test"]);
}

#[test]
fn setup_runs_again_when_a_manifest_changes_and_not_otherwise() {
    let repo = web_project(
        ["web/a.js", "web/b.js", "web/package.json", "web/c.js"]
            .into_iter()
            .zip(1..)
            .map(|(file, id)| task_with(id, "", &[file], "")),
    );
    for (id, file) in [(1, "a.js"), (2, "b.js"), (3, "package.json"), (4, "c.js")] {
        repo.script(
            &format!("implementer-{id}"),
            &[&format!("echo >>web/{file}; finish")],
        );
    }
    for expected in [1, 1, 2, 2] {
        repo.sdd("run plan.md --yes --next").exits(0);
        assert_eq!(
            installs(&repo),
            expected,
            "after task {:?}",
            repo.landed().last()
        );
    }
    assert_eq!(repo.statuses(), ["DONE"; 4]);
}

#[test]
fn deleting_the_tests_or_their_script_does_not_remove_the_gate() {
    for cheat in [
        "rm web/a.test.js",
        "echo {} >web/package.json; echo broken >web/a.js",
    ] {
        let repo = web_project([task_with(1, "", &["web/"], "")]);
        repo.script("implementer", &[&format!("{cheat}; finish")]);
        repo.run().exits(3).says("`cd web && npm test` failed");
        assert_eq!(repo.statuses(), ["REJECTED"], "{cheat}");
    }
}

#[test]
fn deleting_a_whole_project_does() {
    let repo = web_project([task_with(1, "", &["web/"], "")]);
    repo.script("implementer", &["rm -r web; finish"]);
    repo.run().exits(0);
    assert_eq!(repo.file("web/package.json"), None);
}

#[test]
fn a_check_that_enters_another_project_finds_it_set_up() {
    let repo = web_project([task_with(1, "", &["t1.txt"], "Run: `cd web && npm test`")]);
    repo.run().exits(0);
    assert_eq!((repo.calls("implementer").len(), installs(&repo)), (1, 1));
}

#[test]
fn a_last_verification_that_names_nothing_is_checked_by_the_plans_projects() {
    let repo = web_project([
        task_with(1, "", &["web/a.js"], ""),
        task_with(2, "", &[], ""),
    ]);
    repo.script("implementer-1", &[": >web/a.js; finish"])
        .script("implementer-2", &["finish"]);
    repo.run().exits(0);
    assert_eq!(repo.trailers("Sdd-Check"), ["cd web && npm test"]);
}

#[test]
fn a_plan_that_names_no_files_shows_the_commands_of_the_projects_that_it_may_touch() {
    let repo = web_project([task_with(1, "", &[], "")]);
    repo.script("implementer", &[": >web/a.js; finish"]);
    repo.sdd("run plan.md")
        .exits(3)
        .says("cd web && npm install");
    repo.run().exits(0);
    assert_eq!(repo.trailers("Sdd-Check"), ["cd web && npm test"]);
}

#[test]
fn python_runs_from_an_environment_in_the_slot_and_never_from_the_users() {
    for (lockfile, install) in [
        (
            "README",
            "-m pip install --disable-pip-version-check -e . pytest",
        ),
        ("uv.lock", "sync"),
    ] {
        let files = [
            ("pyproject.toml", "[build-system]"),
            (lockfile, "name = \"pytest\""),
            ("a.py", ""),
            ("test_a.py", ""),
        ];
        let mut repo = unconfigured(
            &files,
            [task_with(1, "", &["t1.txt"], "Run: `pytest test_a.py`")],
        );
        repo.sh("mkdir -p .venv/bin && ln -s /bin/false .venv/bin/pytest");
        let users = repo.dir.join(".venv").display().to_string();
        repo.env[0].1.insert_str(0, &format!("{users}/bin:"));
        repo.env.push(("VIRTUAL_ENV".into(), users));
        repo.run().exits(0);
        let calls = tool_calls(&repo);
        let slot = &repo.calls("implementer")[0].cwd;
        assert_eq!(
            calls.iter().filter(|call| call.ends_with(install)).count(),
            1,
            "{calls:?}"
        );
        assert!(
            calls.contains(&format!("{}/.venv/bin/pytest test_a.py", slot.display())),
            "{calls:?}"
        );
        assert_eq!(
            repo.trailers("Sdd-Check"),
            ["pytest test_a.py", ".venv/bin/python -m pytest"]
        );
        assert_eq!(repo.sh("git diff --name-only main sdd/plan/main"), "t1.txt");
    }
}

#[test]
fn a_type_check_that_is_red_already_stops_a_task_that_breaks_another_file() {
    let files = [
        ("package.json", r#"{"scripts": {"typecheck": "tsc"}}"#),
        ("a.ts", ""),
        ("exported", ""),
    ];
    let repo = unconfigured(&files, [task(1), task_with(2, "", &["exported"], "")]);
    repo.script(
        "implementer-2",
        &["rm exported; finish", "echo >exported; finish"],
    );
    repo.sdd("run plan.md --yes --next").exits(0);
    assert_eq!(
        tool_calls(&repo).len(),
        3,
        "twice at the start, and the same complaints need no run on the parent"
    );
    repo.run().exits(0);
    let brief = &repo.calls("implementer-2")[1].brief;
    assert!(
        brief.contains("user.ts(1,1)") && !brief.contains("old.ts"),
        "{brief}"
    );
}
