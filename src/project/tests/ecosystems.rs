//! Which commands each ecosystem's manifests lead to.

use super::*;

/// The checks and then the lints for a change to `paths`.
fn all_checks(files: &[&str], paths: &str) -> String {
    let projects = detect(&Files(files), &strings(paths));
    check_commands(&projects, &projects, &Files(files))
        .into_iter()
        .cloned()
        .joined("; ")
}

#[track_caller]
fn assert_checks(cases: &[(&[&str], &str, &str)]) {
    for (files, paths, expected) in cases {
        assert_eq!(all_checks(files, paths), *expected, "{files:?}");
    }
}

#[test]
fn each_ecosystem_runs_its_tests_once_it_has_some() {
    let cmake =
        "CMakeLists.txt=cmake_minimum_required(VERSION 3.20)\noption(A_BUILD_TESTS \"\" OFF)";
    let build = "cmake -S . -B build -DA_BUILD_TESTS=ON && cmake --build build --parallel 4";
    assert_checks(&[
        (
            &["pom.xml", "a/pom.xml", "a/src/test/A.java"],
            "a/B.java",
            "mvn -B test",
        ),
        (
            &["pom.xml", "mvnw", "src/main/A.java"],
            "",
            "bash mvnw -B compile",
        ),
        (
            &["settings.gradle", "gradlew", "a/src/test/A.kt"],
            "",
            "bash gradlew test",
        ),
        (&["build.gradle.kts", "src/main/A.kt"], "", ""),
        (&["A.sln=A.Tests"], "", "dotnet test A.sln"),
        (
            &["src/A/A.csproj", "t/B.csproj=xunit"],
            "src/A/C.cs",
            "dotnet test t/B.csproj",
        ),
        (&["Gemfile", "spec/a_spec.rb"], "", "bundle exec rspec"),
        (
            &["Gemfile", "bin/rails", "test/a_test.rb"],
            "",
            "bundle exec rails test",
        ),
        (
            &["Rakefile=Rake::TestTask.new", "test/a_test.rb"],
            "",
            "rake test",
        ),
        (
            &["composer.json", "phpunit.xml.dist", "tests/ATest.php"],
            "",
            "phpunit",
        ),
        (&["mix.exs", "test/a_test.exs"], "", "mix test"),
        (
            &["Package.swift=.testTarget", "Tests/A/B.swift"],
            "",
            "swift test",
        ),
        (
            &["pubspec.yaml=sdk: flutter", "test/a_test.dart"],
            "",
            "flutter test",
        ),
        (&["pubspec.yaml", "test/a_test.dart"], "", "dart test"),
        (
            &[
                "deno.jsonc=// a\n{\"tasks\": {\"test\": \"x\"}}",
                "a_test.ts",
            ],
            "",
            "deno task test",
        ),
        (&[cmake], "", build),
        (&[&format!("{cmake}\noption(NO_TESTS \"\" OFF)")], "", build),
        (&["test/gtest/test/a_test.py"], "", ""),
        (
            &[VITEST, "vite.config.ts=include:", "test/setup.ts"],
            "",
            "npm run build",
        ),
        (
            &[cmake, "t/CMakeLists.txt=add_test(a a)"],
            "",
            &format!("{build} && ctest --test-dir build --no-tests=error --output-on-failure"),
        ),
        (
            &["tool/a.py", "tool/tests/test_a.py"],
            "tool/a.py",
            "cd tool && .venv/bin/python -m pytest",
        ),
        (&["go.mod", "tools.go=//go:build tools"], "", ""),
        (
            &["package.json={}", "bun.lock", "a.test.ts"],
            "",
            "bun test",
        ),
        (
            &["package.json={}", "nx.json", "a.spec.ts"],
            "",
            "nx run-many --targets=test --skip-nx-cache",
        ),
        (
            &[
                r#"package.json={"scripts": {"test": "jest"}, "jest": {"testMatch": []}}"#,
                "test/a.js=it()",
            ],
            "",
            "npm test",
        ),
        (
            &[
                r#"package.json={"scripts": {"test": "ng test"}}"#,
                "a.spec.ts",
            ],
            "",
            "npm test -- --watch=false",
        ),
    ]);
}

#[test]
fn a_task_runners_target_counts_unless_an_ecosystem_does_the_same() {
    let task = "Taskfile.yml=version: '3'\ntasks:\n  test:\n    cmds:\n      - ./run";
    assert_checks(&[
        (
            &["Makefile=.PHONY: test\nall test: a\n\t./a\nlint:\n\t./b"],
            "",
            "make test; make lint",
        ),
        (&["Makefile=.PHONY: test\nall:\n\techo test: none"], "", ""),
        (
            &[
                "Makefile=test:\n\tgo test\n\tsh cli_test.sh",
                "go.mod",
                "a.go",
            ],
            "",
            "go test ./...; make test",
        ),
        (
            &[
                "Makefile=b:\n\tgo build\ntest: b\n\t./run-tests",
                "go.mod",
                "a.go",
            ],
            "",
            "go test ./...; make test",
        ),
        (
            &[
                "Makefile=test:\n\t@echo tests\n\tgo test \\\n\t  ./tests",
                "go.mod",
                "a.go",
            ],
            "",
            "go test ./...",
        ),
        (&["justfile=@test *args:\n  ./run"], "", "just test"),
        (&[task], "", "task test"),
        (
            &[
                "Makefile=GO ?= go\nunit:\n\t$(GO) test\ntest: unit",
                "go.mod",
                "a.go",
            ],
            "",
            "go test ./...",
        ),
        (
            &["Makefile=test:\n\t./e2e", "go.mod", "a.go"],
            "",
            "go test ./...; make test",
        ),
        (
            &[
                "Makefile=test:\n\t$(MAKE) -C web test",
                WEB,
                "web/a.test.js",
            ],
            "README",
            "",
        ),
    ]);
}

#[test]
fn a_python_lint_keeps_the_projects_arguments_and_only_reads() {
    for (recipe, expected) in [
        ("black src/", "black --check src/"),
        ("ls | xargs black --check", "black --check ."),
        ("ruff format -- src", "ruff format --check -- src"),
        ("ruff check --add-noqa src", "ruff check ."),
        (
            "isort --profile black --check-only .",
            "isort --profile black --check-only .",
        ),
        ("uvx --from black black -l 99 .", "black --check -l 99 ."),
        (
            "flake8 --version && flake8 src --select=E9",
            "flake8 --extend-exclude=.venv src --select=E9",
        ),
        (
            "flake8 --extend-exclude docs",
            "flake8 --extend-exclude=docs,.venv",
        ),
        (
            "flake8 src --output-file=found",
            "flake8 --extend-exclude=.venv",
        ),
        ("mypy src\n\tmypy tests", "mypy src; mypy tests"),
        ("flake8 . --exit-zero\n\tmypy . || true", ""),
    ] {
        let makefile = format!("Makefile=a:\n\t{recipe}");
        let files = ["pyproject.toml", "src/a.py", "tests/a.py", &makefile];
        let lints = detect(&Files(&files), &[]).remove(0).lints.join("; ");
        assert_eq!(lints.replace(".venv/bin/python -m ", ""), expected);
    }
}

#[test]
fn the_lints_are_those_that_the_project_uses() {
    let rust = |ci| ["Cargo.toml", "a.rs", ci];
    let python = |ci| ["pyproject.toml", "src/a.py", ci];
    let hooks = ".pre-commit-config.yaml=- id: black";
    let scripts = r#"package.json={"scripts": {"lint": "eslint --fix", "format": "prettier --check .", "typecheck": "tsc"}}"#;
    assert_checks(&[
        (
            &rust(".github/workflows/a.yml=name: cargo clippy\n# cargo fmt"),
            "",
            "cargo test",
        ),
        (
            &rust(".github/workflows/a.yml=run: cargo fmt && cargo clippy -- -D warnings"),
            "",
            "cargo test; cargo fmt --all --check; cargo clippy -- -D warnings",
        ),
        (
            &rust(".gitlab-ci.yml=- cargo clippy $FLAGS"),
            "",
            "cargo test; cargo clippy",
        ),
        (
            &python("Makefile=a:\n\tuv run mypy src\n\truff check --fix"),
            "",
            ".venv/bin/python -m ruff check .; .venv/bin/python -m mypy src",
        ),
        (
            &python("tox.ini=commands = mypy elsewhere"),
            "",
            ".venv/bin/python -m mypy .",
        ),
        (&python(".github/workflows/a.yml.off=run: mypy ."), "", ""),
        (&python(hooks), "", ""),
        (
            &[
                &python(hooks)[..],
                &["tox.ini=commands = pre-commit run -a"],
            ]
            .concat(),
            "",
            ".venv/bin/python -m black --check .",
        ),
        (&[scripts, "a.ts"], "", "npm run typecheck; npm run format"),
        (
            &[
                r#"package.json={"workspaces": ["web"], "scripts": {"format:check": "x"}}"#,
                &format!("web/{scripts}"),
                "web/a.ts",
            ],
            "web/a.ts",
            "cd web && npm run typecheck; npm run format:check",
        ),
    ]);
    let before = ["package.json={}", "a.ts"];
    let now = [r#"package.json={"scripts": {"lint": "eslint"}}"#, "a.ts"];
    let [before, after] = [before, now].map(|files| detect(&Files(&files), &[]));
    assert_eq!(
        check_commands(&before, &after, &Files(&now)).len(),
        0,
        "a new lint gates the next task"
    );
}

#[test]
fn a_change_is_checked_wherever_it_can_break_something() {
    let member = |dir: &str, needs: &str| {
        format!(
            r#"pkg/{dir}/package.json={{"name": "{dir}", "scripts": {{"test": "./t"}}, "dependencies": {{"{needs}": "*"}}}}"#
        )
    };
    let [a, b, c, d] = [
        member("a", "x"),
        member("b", "a"),
        member("c", "b"),
        member("d", "x"),
    ];
    let root = |scripts: &str| {
        format!(r#"package.json={{"workspaces": ["pkg/*"], "scripts": {{{scripts}}}}}"#)
    };
    let [builds, tests] = [
        root(r#""build": "tsc""#),
        root(r#""test": "npm test --workspaces""#),
    ];
    let each = |dirs: &str| {
        dirs.chars()
            .map(|it| format!("cd pkg/{it} && npm test"))
            .joined("; ")
    };
    assert_checks(&[
        (
            &[&builds, &a, &b, &c, &d, "pkg/a/a.js"],
            "pkg/a/a.js",
            &each("abc"),
        ),
        (&[&builds, &a, &b, &c, &d], "tsconfig.json", &each("abcd")),
        (&[&builds, &a, &b, &c, &d], "README.md", ""),
        (
            &[&tests, &a, &b, "pkg/a/a.test.js"],
            "pkg/a/a.js",
            "npm test",
        ),
        (
            &[
                &root(r#""test": "node -r ./a.js t.js""#),
                &a,
                "pkg/a/a.test.js",
            ],
            "pkg/a/a.js",
            "npm test; cd pkg/a && npm test",
        ),
        (
            &[&builds, &a, &member("docs", "a")],
            "pkg/a/a.js",
            "cd pkg/a && npm test; cd pkg/docs && npm test",
        ),
        (
            &["Cargo.toml=[workspace]\ndefault-members=['a']", "a/a.rs"],
            "",
            "cargo test --workspace",
        ),
        (
            &[
                "a/Cargo.toml",
                "a/a.rs",
                "b/Cargo.toml=a = { path = '../a' }",
                "b/b.rs",
                "fuzz/Cargo.toml=a.path = '../a'",
                "fuzz/f.rs",
            ],
            "a/a.rs",
            "cd a && cargo test; cd b && cargo test",
        ),
        (
            &["go.work", "a/go.mod", "a/a.go", "b/go.mod", "b/b.go"],
            "a/a.go",
            "cd a && go test ./...; cd b && go test ./...",
        ),
        (
            &[
                "a/go.mod",
                "a/a.go",
                "b/go.mod=replace a => ../a",
                "b/b.go",
                "c/go.mod",
                "c/c.go",
            ],
            "a/a.go",
            "cd a && go test ./...; cd b && go test ./...",
        ),
    ]);
}

#[test]
fn tests_call_for_a_check_only_if_none_runs_them() {
    let with_plan =
        |files: &[&str], body: &str| untested_files(&Files(files), &plan(body)).join(" ");
    let untested = |files: &[&str], path| with_plan(files, &format!("**Files:** `{path}`"));
    assert_eq!(untested(&["a.zig", "tests/a.zig"], "a.zig"), "tests/a.zig");
    assert_eq!(untested(&["a.zig", "tests/notes.md"], "a.zig"), "");
    assert_eq!(untested(&[WEB, "web/a.test.js"], "README"), "");
    assert_eq!(
        untested(&[VITEST, "a.test.js", "a.js", "test.sh"], "a.js"),
        ""
    );
    assert_eq!(
        untested(
            &[
                VITEST,
                "a.test.js",
                "a.hs",
                "b.hs",
                "test/A.hs",
                "test/ATest.hs"
            ],
            "a.hs"
        ),
        "test/ATest.hs"
    );

    let collection = [WEB, "web/a.test.js", "a.py", "b.py", "tests/a_test.sh"];
    let own_tests = "**Files:** `a.sh`\n\nRun: `bash tests/a_test.sh`";
    assert_eq!(untested(&collection, "a.sh"), "tests/a_test.sh");
    assert_eq!(untested(&collection, "notes.md"), "");
    assert_eq!(untested(&collection, "tool/test_new.py"), "");
    assert_eq!(
        untested(&collection[2..], "tool/test_new.py"),
        "tests/a_test.sh"
    );
    assert_eq!(with_plan(&collection, own_tests), "");
    for reader in ["grep -q exit", "bash -n"] {
        let only_reads = format!("**Files:** `a.sh`\n\nVerify: `{reader} tests/a_test.sh`");
        assert_eq!(with_plan(&collection, &only_reads), "tests/a_test.sh");
    }
    assert_eq!(with_plan(&collection[2..], own_tests), "tests/a_test.sh");
}

#[test]
fn a_dependency_beside_the_checkout_is_found() {
    let files = [
        r#"web/package.json={"dependencies": {"a": "file:../../shared", "b": "file:../b"}}"#,
        "Cargo.toml=c.path = \"../c\"",
    ];
    assert_eq!(
        beside_checkout(&Files(&files), &strings("web/a.js")),
        ["../c", "../shared"]
    );
}
