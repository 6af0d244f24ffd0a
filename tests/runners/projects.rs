//! With no configuration, `setup` and the project check come from the manifests.

use crate::kit::*;
use crate::sample::tool_variables;

const MANIFEST: &str =
    r#"{"scripts": {"test": "node --test *.test.js"}, "devDependencies": {"local": "file:local"}}"#;
const TEST: &str =
    r#"require("node:test")("loads", () => { require("local"); require("./a.js") })"#;
const LOCAL: [(&str, &str); 2] = [
    (
        "local/package.json",
        r#"{"name": "local", "version": "1.0.0"}"#,
    ),
    ("local/index.js", ""),
];

/// A repository of these files, with the real tools, whose `.sdd.toml` only names the agent.
pub fn unconfigured(files: &[(&str, &str)], tasks: impl IntoIterator<Item = String>) -> Repo {
    let mut repo = Repo::new(&plan(tasks));
    repo.env
        .extend(tool_variables().map(|(name, value)| match &*name {
            "PATH" => (name, format!("{}/bin:{value}", repo.root.display())),
            _ => (name, value),
        }));
    for (path, content) in files {
        repo.write(path, content);
    }
    repo.detect_check().commit();
    repo
}

fn web_project(tasks: impl IntoIterator<Item = String>) -> Repo {
    let repo = unconfigured(
        &[
            ("web/package.json", MANIFEST),
            ("web/a.test.js", TEST),
            ("web/a.js", "//"),
        ],
        tasks,
    );
    for (path, text) in LOCAL {
        repo.write(&format!("web/{path}"), text);
    }
    repo.commit();
    repo
}

/// The commands that the run's steps have started.
fn tool_calls(repo: &Repo) -> Vec<String> {
    let transcripts = repo.sh("find .git/sdd -type f | sort -V | xargs -r grep -ah '' || true");
    let command = |line: &str| {
        let command = line.strip_prefix("$ ");
        Some(command.or(line.strip_prefix("Setting up: "))?.to_owned())
    };
    transcripts.lines().filter_map(command).collect()
}

fn installs(repo: &Repo) -> usize {
    tool_calls(repo)
        .iter()
        .filter(|call| call.contains("npm install"))
        .count()
}

#[test]
#[ignore = "needs .ci/runners"]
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
            .contains("`cd web && npm test` fails")
    );
    assert_eq!(repo.trailers("Sdd-Check"), ["cd web && npm test"]);
    assert_eq!(
        repo.sh("git diff --name-only main sdd/plan/main"),
        "web/a.js"
    );
    assert!(!repo.dir.join("web/node_modules").exists());
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_task_elsewhere_is_not_held_to_a_project_in_a_subdirectory() {
    let repo = web_project([task(1)]);
    repo.run().exits(0).says("unverified");
    assert_eq!(
        (repo.trailers("Sdd-Check"), tool_calls(&repo)),
        (vec!["none".to_owned()], vec![])
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_project_that_the_plan_creates_is_approved_at_the_start_and_checked_once_it_has_tests() {
    let repo = unconfigured(
        &[LOCAL[0], LOCAL[1], ("a.js", "")],
        [
            task_with(1, "", &["package.json"], "").replace("Modify", "Create"),
            task_with(2, "", &["a.test.js"], "").replace("Modify", "Create"),
        ],
    );
    repo.script(
        "implementer-1",
        &[&format!("echo '{MANIFEST}' >package.json; finish")],
    );
    repo.script(
        "implementer-2",
        &[&format!(
            "test -d node_modules && echo '{TEST}' >a.test.js; finish"
        )],
    );
    repo.sdd("run plan.md")
        .exits(3)
        .says("npm install")
        .says("npm test");
    repo.sdd("answer approve").exits(0);
    repo.sdd("run").exits(0);
    assert_eq!(repo.statuses(), ["DONE", "DONE"]);
    assert_eq!(repo.trailers("Sdd-Check"), ["npm test"]);
    assert_eq!(
        tool_calls(&repo),
        ["npm install --no-save --no-audit --no-fund", "npm test"]
    );
}

#[test]
#[ignore = "needs .ci/runners"]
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
#[ignore = "needs .ci/runners"]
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
#[ignore = "needs .ci/runners"]
fn deleting_a_whole_project_does() {
    let repo = web_project([task_with(1, "", &["web/"], "")]);
    repo.script("implementer", &["rm -r web; finish"]);
    repo.run().exits(0);
    assert_eq!(repo.file("web/package.json"), None);
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_check_that_enters_another_project_finds_it_set_up() {
    let repo = web_project([task_with(1, "", &["t1.txt"], "Run: `cd web && npm test`")]);
    repo.run().exits(0);
    assert_eq!((repo.calls("implementer").len(), installs(&repo)), (1, 1));
}

#[test]
#[ignore = "needs .ci/runners"]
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
#[ignore = "needs .ci/runners"]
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
#[ignore = "needs .ci/runners"]
fn a_type_check_that_is_red_already_stops_a_task_that_breaks_another_file() {
    let files = [
        (
            "package.json",
            r#"{"scripts": {"typecheck": "tsc --noEmit --pretty false a.ts old.ts user.ts"}}"#,
        ),
        ("a.ts", "export const a = 1;"),
        ("old.ts", "export const old: string = 1;"),
        ("user.ts", "import { a } from './a';"),
    ];
    let repo = unconfigured(&files, [task(1), task_with(2, "", &["a.ts"], "")]);
    repo.script(
        "implementer-2",
        &[
            "echo 'export {};' >a.ts; finish",
            "echo 'export const a = 2;' >a.ts; finish",
        ],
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
        brief.contains("user.ts(1,") && !brief.contains("old.ts"),
        "{brief}"
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn what_an_install_generates_follows_its_source_with_no_further_install() {
    let manifest = MANIFEST.replace(r#""test": "node --test *.test.js""#, r#""test": "grep -qx sound node_modules/.client", "postinstall": "cp schema node_modules/.client""#);
    let files = [
        LOCAL[0],
        LOCAL[1],
        ("package.json", &manifest),
        ("schema", "sound\n"),
    ];
    let repo = unconfigured(&files, [task_with(1, "", &["schema"], "")]);
    repo.script(
        "implementer",
        &[
            "echo broken >schema; finish",
            "printf 'sound\\nmore\\n' >schema; finish",
        ],
    );
    repo.run().exits(0);
    assert_eq!((repo.calls("implementer").len(), installs(&repo)), (2, 1));
    repo.sdd("verify").exits(0);
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_dependency_beside_the_checkout_is_there() {
    let manifest = MANIFEST.replace("file:local", "file:../local");
    let repo = unconfigured(
        &[
            ("package.json", &manifest),
            ("a.test.js", TEST),
            ("a.js", ""),
        ],
        [task(1)],
    );
    for (path, text) in LOCAL {
        repo.write(&format!("../{path}"), text);
    }
    repo.run().exits(0);
    assert_eq!(repo.trailers("Sdd-Tests"), ["1 passed: npm test"]);
    repo.sdd("clean --force").exits(0);
    assert_eq!(repo.read("../local/index.js"), "");
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_task_does_not_land_unformatted_where_ci_would_refuse_it() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'"),
        ("src/lib.rs", "pub fn a() {}\n"),
        (".github/workflows/ci.yml", "- run: cargo fmt --check"),
        (".gitignore", "target"),
    ];
    let repo = unconfigured(&files, [task_with(1, "", &["src/lib.rs"], "")]);
    // The agent's own run of the tests writes a lockfile, which is no stray.
    repo.script(
        "implementer",
        &[
            "echo 'pub fn  b(){}' >src/lib.rs; cargo test; finish",
            "cargo fmt; finish",
        ],
    );
    repo.run().exits(0);
    let calls = repo.calls("implementer");
    assert!(calls.len() == 2 && calls[1].brief.contains("`cargo fmt --all --check` failed"));
    assert_eq!(
        repo.sh("git diff --name-only main sdd/plan/main"),
        "src/lib.rs"
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn mise_trusts_a_slot_only_if_it_trusts_the_checkout() {
    for (trust, expected) in [("true", ""), ("mise trust", "tea")] {
        let repo = unconfigured(&[("mise.toml", "[env]\nDRINK = 'tea'")], [task(1)]);
        repo.sh(trust);
        repo.script(
            "implementer",
            &["mise exec -- printenv DRINK >t1.txt; finish"],
        );
        repo.run().exits(0);
        assert_eq!(repo.file("t1.txt").unwrap().trim(), expected);
    }
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_library_is_built_before_the_member_that_imports_it_is_tested() {
    let files = [
        ("package.json", r#"{"workspaces": ["*"]}"#),
        (
            "lib/package.json",
            r#"{"name": "lib", "main": "out.js", "scripts": {"build": "cp a.js out.js"}}"#,
        ),
        ("lib/a.js", "module.exports = 7"),
        (
            "app/package.json",
            r#"{"name": "app", "dependencies": {"lib": "*"}, "scripts": {"test": "node --test"}}"#,
        ),
        (
            "app/a.test.js",
            "require('node:test')('a', () => require('assert').equal(require('lib'), 3 + 4))",
        ),
        (".gitignore", "node_modules\nout.js"),
    ];
    crate::ecosystems::check_gate(&unconfigured(&files, []), "lib/a.js", "cd app && npm test");
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_lockfile_that_a_task_damages_is_mended() {
    let files = [
        LOCAL[0],
        LOCAL[1],
        ("package.json", MANIFEST),
        (".gitignore", "node_modules"),
    ];
    let repo = unconfigured(&files, [task_with(1, "", &[], "")]);
    repo.sh("npm install --offline --package-lock-only");
    repo.commit()
        .script("implementer", &["echo {} >package-lock.json; work; finish"]);
    repo.run().exits(0);
    assert!(
        repo.file("package-lock.json")
            .unwrap()
            .contains("node_modules/local")
    );
}
