//! With no configuration, each ecosystem's real tools reject a broken change and land a sound one.

use crate::kit::*;
use crate::projects::unconfigured;

/// The project has the file `source`, in which its one test wants the number 7.
pub fn check_gate(repo: &Repo, source: &str, check: &str) {
    let edit = |from, to| format!("sed -i 's/{from}/{to}/' {source}; echo 1 >t1.txt; finish");
    repo.write("plan.md", plan([task_with(1, "", &[source, "t1.txt"], "")]));
    repo.script("implementer", &[&edit("7", "12"), &edit("12", "7")]);
    repo.run().exits(0);
    let calls = repo.calls("implementer");
    assert_eq!((calls.len(), repo.statuses()), (2, vec!["DONE".to_owned()]));
    assert!(
        calls[1].brief.contains(&format!("{check}` fail")),
        "{}",
        calls[1].brief
    );
    assert_eq!(repo.sh("git diff --name-only main sdd/plan/main"), "t1.txt");
    assert_eq!(repo.sh("git status --short --ignored"), "?? plan.md");
}

/// A second task adds a dependency to `manifest` by `edit`, and leaves `lockfile` as it was.
pub fn check_lockfile_is_updated(
    repo: &Repo,
    manifest: &str,
    edit: &str,
    lockfile: &str,
    added: &str,
) {
    repo.write(
        "plan.md",
        repo.read("plan.md") + &task_with(2, "", &[manifest], ""),
    );
    repo.script("implementer-2", &[&format!("{edit}; finish")]);
    repo.run().exits(0);
    assert_eq!(repo.calls("implementer-2").len(), 1);
    assert!(!repo.read(lockfile).contains(added) && repo.file(lockfile).unwrap().contains(added));
}

fn check_node(manager: &str, lockfile: &str, check: &str) {
    let package = |name| format!(r#"{{"name": "{name}", "version": "1.0.0"}}"#);
    let files = [
        (
            "package.json",
            r#"{"scripts": {"test": "node --test a.test.js"}, "dependencies": {"one": "file:./one"}}"#,
        ),
        ("one/package.json", &package("one")),
        ("one/index.js", "module.exports = 7"),
        ("spare/package.json", &package("spare")),
        ("a.js", "module.exports = 7"),
        (
            "a.test.js",
            "require('node:test')('a', () => require('assert').equal(require('./a'), require('one')))",
        ),
        (".gitignore", "node_modules"),
    ];
    let repo = unconfigured(&files, []);
    repo.sh(&format!(
        "npm_config_offline=true {manager} install && rm -r node_modules"
    ));
    check_gate(repo.commit(), "a.js", check);
    check_lockfile_is_updated(
        &repo,
        "package.json",
        "npm pkg set dependencies.spare=file:./spare",
        lockfile,
        "spare",
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn npm() {
    check_node("npm", "package-lock.json", "npm test");
}

#[test]
#[ignore = "needs .ci/runners"]
fn pnpm() {
    check_node("pnpm", "pnpm-lock.yaml", "pnpm test");
}

#[test]
#[ignore = "needs .ci/runners"]
fn yarn() {
    check_node("yarn", "yarn.lock", "yarn test");
}

#[test]
#[ignore = "needs .ci/runners"]
fn bun() {
    check_node("bun", "bun.lock", "bun run test");
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_go_workspace() {
    let test = "package b\n\nimport (\"testing\"; \"a\")\n\nfunc TestA(t *testing.T) { if a.A != 7 { t.Fail() } }";
    let files = [
        ("go.work", "go 1.21\nuse ./a\nuse ./b"),
        ("a/go.mod", "module a\ngo 1.21"),
        ("a/a.go", "package a\n\nconst A = 7\n"),
        ("b/go.mod", "module b\ngo 1.21"),
        ("b/b_test.go", test),
        (".gitlab-ci.yml", "- gofmt -l ."),
    ];
    let repo = unconfigured(&files, []);
    check_gate(&repo, "a/a.go", "cd b && go test ./...");
    assert_eq!(
        repo.trailers("Sdd-Red"),
        ["cd b && ! gofmt -l . | grep -v ^vendor/"]
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn cmake() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(a C)\noption(A_TESTS \"\" OFF)\nif(A_TESTS)\nenable_testing()\n\
                 add_executable(a a.c)\nadd_test(a a)\nendif()";
    let files = [
        ("CMakeLists.txt", lists),
        ("a.c", "int main(void) { return 7 != 3 + 4; }"),
    ];
    check_gate(&unconfigured(&files, []), "a.c", "--output-on-failure");
}

#[test]
#[ignore = "needs .ci/runners"]
fn ruby() {
    let spec = (
        "spec/a_spec.rb",
        "require 'a'\nRSpec.describe('a') { it('is') { expect(A).to eq 7 } }",
    );
    let minitest = (
        "test/a_test.rb",
        "require 'minitest/autorun'\nrequire 'a'\nclass T < Minitest::Test\ndef test_a = assert_equal(7, A)\nend",
    );
    for (test, check) in [(spec, "bundle exec rspec"), (minitest, "}'")] {
        let repo = unconfigured(
            &[
                ("Gemfile", "gem 'rspec'\ngem 'minitest'\n"),
                ("lib/a.rb", "A = 7"),
                test,
            ],
            [],
        );
        repo.sh("bundle lock --local");
        check_gate(repo.commit(), "lib/a.rb", check);
        check_lockfile_is_updated(
            &repo,
            "Gemfile",
            "echo \"gem 'rake'\" >>Gemfile",
            "Gemfile.lock",
            "rake",
        );
    }
}

#[test]
#[ignore = "needs .ci/runners"]
fn php() {
    let manifest = r#"{"autoload": {"classmap": ["src"]}, "require": {"php": "*"},
        "repositories": [{"packagist.org": false}, {"type": "path", "url": "spare"}]}"#;
    let test = "<?php class ATest extends PHPUnit\\Framework\\TestCase { function testA() { $this->assertSame(7, A::N); } }";
    let files = [
        ("composer.json", manifest),
        (
            "spare/composer.json",
            r#"{"name": "own/spare", "version": "1.0.0"}"#,
        ),
        (
            "phpunit.xml",
            r#"<phpunit bootstrap="vendor/autoload.php"><testsuite name="all"><directory>tests</directory></testsuite></phpunit>"#,
        ),
        ("src/A.php", "<?php class A { const N = 7; }"),
        ("tests/ATest.php", test),
    ];
    let repo = unconfigured(&files, []);
    repo.sh("composer update --no-install --no-interaction --no-audit");
    check_gate(repo.commit(), "src/A.php", "phpunit");
    check_lockfile_is_updated(
        &repo,
        "composer.json",
        r#"sed -i 's|"php"|"own/spare": "*", &|' composer.json"#,
        "composer.lock",
        "own/spare",
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn elixir() {
    let files = [
        (
            "mix.exs",
            "defmodule A.MixProject do\nuse Mix.Project\ndef project, do: [app: :a, version: \"1.0.0\"]\nend",
        ),
        ("lib/a.ex", "defmodule A do\ndef a, do: 7\nend"),
        ("test/test_helper.exs", "ExUnit.start()"),
        (
            "test/a_test.exs",
            "defmodule ATest do\nuse ExUnit.Case\ntest \"a\", do: assert(A.a() == 7)\nend",
        ),
    ];
    check_gate(&unconfigured(&files, []), "lib/a.ex", "mix test");
}

#[test]
#[ignore = "needs .ci/runners"]
fn task_runners() {
    for (file, text, check) in [
        ("Makefile", "test:\n\tgrep -q 7 a\n", "make test"),
        ("justfile", "test:\n  grep -q 7 a\n", "just test"),
        (
            "Taskfile.yml",
            "version: '3'\ntasks:\n  test:\n    cmds:\n      - grep -q 7 a\n",
            "task test",
        ),
    ] {
        check_gate(&unconfigured(&[(file, text), ("a", "7\n")], []), "a", check);
    }
}
