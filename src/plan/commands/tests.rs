use crate::plan::WithheldReason::{
    self, Commit, Deletion, Deployment, Migration, Outside, Push, Server,
};
use crate::plan::tests::{assert_tasks, task};
use crate::plan::wording::{Strings, trimmed_lines};

/// Each case is a task's body and its checks, with ` ¦ ` between them.
fn assert_checks(cases: &[(&str, &str)]) {
    assert_tasks(cases, |task| {
        task.checks.iter().map(ToString::to_string).joined(" ¦ ")
    });
}

fn fenced(script: &str) -> String {
    format!("Run:\n\n```bash\n{script}\n```\n")
}

#[test]
fn tests_builds_and_lints_are_checks() {
    let script = r"
        pytest tests/test_a.py::test_b -v
        PYTHONPATH=. uv run --with pytest python3 -m pytest -q
        python -m unittest discover
        python manage.py test
        npm test -- --watchAll=false
        npm run build:dev
        pnpm --filter web typecheck
        pnpm vitest run src/a.test.ts
        yarn workspace web lint
        npx tsc --noEmit && npx eslint .
        npx prettier --check .
        node --test
        npx tape test/cart.js
        bun test
        cargo +nightly clippy --all-targets -- -D warnings
        cargo fmt --all -- --check
        go test ./...
        ./gradlew :app:testDebugUnitTest
        mvn -q -pl api test
        make -j 4 lint test
        dotnet build
        opam exec -- dune runtest
        bundle exec rspec
        npx ng test --watch=false
        sh tests/cart.sh
        bash tests/start-server.test.sh
        ./check.sh";
    for command in trimmed_lines(script) {
        assert_checks(&[(&fenced(command), command)]);
    }
}

#[test]
fn harmless_commands_are_the_agents() {
    let script = r#"
        npm install zod
        npx prisma generate
        cargo fmt --all
        ruff check --fix .
        npm run lint:fix
        npx jest -u
        pytest --collect-only
        pip install -e . && pytest
        pytest || true
        npx tsc | grep cart.ts
        pytest tests/<name>.py
        pytest $TEST_FILE
        pytest path/to/test.py
        grep -rn "/api/cart" src
        git status
        mkdir -p src/cart
        shop --help"#;
    for command in trimmed_lines(script) {
        let task = task(&fenced(command));
        assert_eq!(
            (task.commands, task.checks, task.withheld),
            (vec![command.to_owned()], vec![], vec![])
        );
    }
}

#[test]
fn dangerous_commands_are_withheld() {
    let cases: [(WithheldReason, &[&str]); 7] = [
        (
            Commit,
            &[
                "git commit -m x",
                "git add a.py",
                "git reset --hard",
                "git checkout -b x",
                "git stash",
            ],
        ),
        (
            Push,
            &[
                "git push -u origin x",
                "gh pr create --fill",
                "sh -c 'git push'",
                "wrap run -- git push",
            ],
        ),
        (
            Deployment,
            &[
                "npm run deploy",
                "npm publish",
                "npm run test:deploy",
                "cargo publish",
                "make test deploy",
                "npx vercel --prod",
                "./deploy.sh",
                "terraform apply",
                "npm run build-and-deploy",
            ],
        ),
        (
            Migration,
            &[
                "npx prisma migrate deploy",
                "alembic upgrade head",
                "bin/rails db:migrate",
                "python manage.py migrate",
            ],
        ),
        (
            Server,
            &[
                "npm run dev",
                "pnpm start",
                "npm run test:watch",
                "npx jest --watch",
                "npx tsc -w",
                "cargo watch -x test",
                "npx ng test",
                "uvicorn app:app",
                "python manage.py runserver",
                "docker compose up",
                "curl localhost:3000",
            ],
        ),
        (
            Deletion,
            &[
                "rm -rf build",
                "git clean -fd",
                "find . -name x -delete",
                "npm run clean",
                "pytest $(rm -rf x)",
            ],
        ),
        (
            Outside,
            &[
                "pytest /opt/tests",
                "pytest ../other",
                "sudo make test",
                "npm i -g x",
                "cp a ~/b",
                "ssh host make test",
            ],
        ),
    ];
    for (reason, commands) in cases {
        for command in commands {
            let task = task(&fenced(command));
            let withheld: Vec<_> = task
                .withheld
                .iter()
                .map(|withheld| (withheld.command.as_str(), withheld.reason))
                .collect();
            assert_eq!(
                (withheld, task.checks, task.commands),
                (vec![(*command, reason)], vec![], vec![])
            );
        }
    }
}

#[test]
fn a_danger_in_a_chain_spoils_the_check_and_is_withheld_alone() {
    let task = task("Run: `npm test && git push`");
    assert!(task.checks.is_empty());
    assert_eq!(
        (task.commands[0].as_str(), task.withheld[0].command.as_str()),
        ("npm test", "git push")
    );
}

#[test]
fn a_withheld_command_shows_where_it_would_run() {
    let task = task(&fenced(
        "cd web\nnpm run dev &\nnpx playwright test\ncd /tmp/copy\npytest",
    ));
    let withheld: Vec<_> = task
        .withheld
        .iter()
        .map(|withheld| withheld.command.as_str())
        .collect();
    assert_eq!(
        withheld,
        ["cd web && npm run dev", "cd /tmp/copy && pytest"]
    );
    assert!(task.checks.is_empty(), "the browser tests need the server");
}

#[test]
fn a_task_may_delete_what_it_declares() {
    let task = task(
        "**Files:**\n- Delete: `t/test_old.py`\n\n```sh\npytest t/test_old.py\nrm \
         t/test_old.py\n```",
    );
    assert_eq!(task.commands, ["rm t/test_old.py", "pytest t/test_old.py"]);
    assert!(task.checks.is_empty() && task.withheld.is_empty());
}

#[test]
fn commands_are_found_wherever_they_stand() {
    assert_checks(&[
        ("**Run:** `pytest`", "pytest"),
        ("RUN:\u{a0}`cargo\u{a0}test`", "cargo test"),
        ("Run: cargo test cart", "cargo test cart"),
        (
            "```sh\ncargo test \\\n  --lib  # all of them\n```",
            "cargo test --lib",
        ),
        ("Run:\n```\n$ cargo test\ntest a ... ok\n```", "cargo test"),
        (
            "- [ ] Run `cargo test`, then `cargo clippy`.",
            "cargo test ¦ cargo clippy",
        ),
        ("Make sure that `npm test` passes.", "npm test"),
        ("Run: `pytest`\n\nRun: `pytest`", "pytest"),
        ("Do not run `npm test` here.", ""),
        ("Add a script so that CI can run `npm run lint`.", ""),
        ("The `cargo test` output is noisy.", ""),
        ("Run: make sure that it works", ""),
    ]);
}

#[test]
fn file_content_is_no_command() {
    for body in [
        "Add this to `README.md`:\n\n```bash\nnpm test\nnpm run deploy\n```",
        "```sh\n#!/bin/sh\nnpm test\nrm -rf dist\n```",
        "**File:** `ci.sh`\n\nWrite it.\n\n```sh\nset -e\nmake test\ngit push\n```",
        "```bash\ncat > ci.sh <<'EOF'\nnpm test\ngit push\nEOF\n```",
        "```yaml\nrun: npm test\n```",
        "```markdown\n```bash\nnpm test\n```\n```",
    ] {
        let task = task(body);
        assert_eq!(
            (task.checks, task.commands, task.withheld),
            (vec![], vec![], vec![]),
            "{body}"
        );
    }
}

#[test]
fn a_check_is_put_in_the_form_that_runs_in_a_worktree() {
    assert_checks(&[
        ("Run: `cargo test 2>&1 | tail -20`", "cargo test"),
        ("Run: `cargo test && echo OK`", "cargo test"),
        (
            "Run: `cargo build; cargo test`",
            "cargo build && cargo test",
        ),
        ("Run: `source venv/bin/activate && pytest`", "pytest"),
        (
            "Run: `.venv/bin/python -m pytest tests\\test_a.py`",
            "python -m pytest tests/test_a.py",
        ),
        (
            "```sh\nexport CI=1\nnpm test\n```",
            "export CI=1 && npm test",
        ),
        ("Run: `cd /home/ana/shop && pytest`", "pytest"),
        ("Run: `cd \"C:\\Users\\Ana B\\shop\" && pytest`", "pytest"),
        ("Run: `cd ~/code/shop/.worktrees/cart && pytest`", "pytest"),
        (
            "**File:** `web/a.ts`\n\nRun: `cd /home/ana/shop/web && npm test`",
            "cd web && npm test",
        ),
        ("Run: `cd <repo root> && pytest`", "pytest"),
        (
            "Run: `cd \"$(git rev-parse --show-toplevel)\" && pytest`",
            "pytest",
        ),
        ("Run: `cd /tmp/copy && pytest`", ""),
        ("Run: `cd .. && pytest`", ""),
        ("Run: `cd ~ && pytest`", ""),
    ]);
}

#[test]
fn a_cd_carries_as_far_as_its_author_meant() {
    assert_checks(&[
        (
            "```sh\ncd web\nnpm test\n```\n\nRun: `npm run lint`",
            "cd web && npm test ¦ cd web && npm run lint",
        ),
        (
            "Run: `cd web && npm test`\n\nRun: `cd web && npm run lint`",
            "cd web && npm test ¦ cd web && npm run lint",
        ),
        (
            "```sh\ncd web && npm test\ncd ../api && pytest\ncd ..\nmake test\n```",
            "cd web && npm test ¦ cd api && pytest ¦ make test",
        ),
        (
            "```sh\n(cd web && npm test)\nnpm run lint\n```",
            "cd web && npm test ¦ npm run lint",
        ),
        (
            "Run: `cd web && npm test`\n\nRun: `cargo test`",
            "cd web && npm test ¦ cargo test",
        ),
        (
            "Run: `cd api && pytest`\n\nRun: `pytest api/tests`",
            "cd api && pytest ¦ pytest api/tests",
        ),
        (
            "**File:** `Makefile`\n\nRun: `cd web && npm test`\n\nRun: `make lint`",
            "cd web && npm test ¦ make lint",
        ),
        (
            "Run: `cd web && npm test`\n\nRun: `make lint`",
            "cd web && npm test ¦ cd web && make lint",
        ),
        ("Run: `cd 'my app' && npm test`", "cd 'my app' && npm test"),
        (
            "**File:** `api/tests/test_a.py`\n\nRun: `pytest tests/test_a.py`",
            "cd api && pytest tests/test_a.py",
        ),
        (
            "**File:** `web/a.ts`\n\nRun `npm test` from `web/`.",
            "cd web && npm test",
        ),
    ]);
}

#[test]
fn what_is_expected_decides() {
    let work = "\n\n```python\nx = 1\n```\n";
    let cases = [
        ("Expected: PASS", "pytest"),
        ("Expected: 12 passed, 0 failed", "pytest"),
        ("Expected: no errors", "pytest"),
        (
            "Expected: all pass, including the failure handling tests",
            "pytest",
        ),
        ("预期：全部通过", "pytest"),
        ("Expected: FAIL with \"pass is not defined\"", ""),
        ("**Expected:** `ImportError`", ""),
        ("Expected:\n```\nFAILED test_a\n```", ""),
        ("Expected: 3 pass, 2 fail", ""),
        ("Expected: passes, except for the known flaky one", ""),
        ("Expected: exit code 5, as nothing is collected yet", ""),
        ("Expected: PASS. The older tests may fail.", ""),
        ("Expected: no new failures", ""),
        ("预期：失败", ""),
        ("This should fail.", ""),
    ];
    for (said, expected) in cases {
        assert_checks(&[(&format!("Run: `pytest`\n{said}{work}"), expected)]);
    }
    assert_checks(&[
        (
            &format!("**Step 2: Watch it fail**\n\nRun: `pytest`{work}"),
            "",
        ),
        (&format!("```sh\npytest  # should fail\n```{work}"), ""),
        (
            "**Step 3: Fix the failing test**\n\nRun: `pytest`",
            "pytest",
        ),
        (
            "**Step 1: Record a baseline**\n\nRun: `pytest`\nExpected: PASS",
            "",
        ),
        (
            "**Step 5 (optional): Try the slow suite**\n\nRun: `pytest -m slow`",
            "",
        ),
    ]);
}

#[test]
fn a_task_that_ends_red_must_fail() {
    assert_checks(&[
        (
            "Run: `pytest t.py`\nExpected: FAIL",
            "pytest t.py  # must fail",
        ),
        (
            "Run: `pytest`\nExpected: PASS\n\nRun: `pytest t.py`\nExpected: FAIL\n\n**Step 3: \
             Commit**",
            "pytest t.py  # must fail",
        ),
        (
            "Run: `pytest t.py`\nExpected: FAIL\n\n**Step 3: Write the code**",
            "",
        ),
        ("Run: `pytest t.py`\nExpected: FAIL\n\nImplement it.", ""),
        ("Run: `pytest t.py`\nExpected: it may fail", ""),
        (
            "- RED: `pytest t.py` fails\n- GREEN (later, in Task 2): it passes",
            "",
        ),
    ]);
}

#[test]
fn red_and_then_green_is_proof() {
    for body in [
        "Run: `pytest t.py`\nExpected: FAIL\n\nRun: `pytest t.py | tail`\nExpected: PASS",
        "Run: `pytest t.py`\nExpected: FAIL\n\n**Step 3: Write it**\n\n**Step 4: Run the test \
         again and see it pass**",
        "- Acceptance:\n  - RED: `pytest t.py` fails\n  - GREEN: totals are rounded",
    ] {
        assert_checks(&[(body, "pytest t.py")]);
        assert_eq!(task(body).proof.as_deref(), Some("pytest t.py"), "{body}");
    }
    assert_eq!(task("Run: `pytest t.py`").proof, None);
}

#[test]
fn our_own_verify_is_a_check_whatever_it_is() {
    assert_checks(&[
        (
            "Verify: `sh a.sh | grep -q hello`",
            "sh a.sh | grep -q hello",
        ),
        (
            "- **Verify:** `test -f /var/flag`, `shop --check`",
            "test -f /var/flag ¦ shop --check",
        ),
        ("Verify: `cd /home/ana/shop && ./smoke`", "./smoke"),
        (
            "**Step 1: Write the failing test**\n\nVerify: `pytest`",
            "pytest",
        ),
        ("Verify: test -f a.txt", "test -f a.txt"),
        (
            "**File:** `a.txt`\n\nRun: `test -f a.txt`\nExpected: PASS",
            "test -f a.txt",
        ),
        ("**File:** `a.txt`\n\nRun: `test -f a.txt`", ""),
        ("Verify: `false`\nExpected: FAIL", "false  # must fail"),
        (
            "**Files:**\n- Create: `a.sh`\n- Verify: `b.sh`\n\nVerify: `sh a.sh`",
            "sh a.sh",
        ),
        ("Verify: start `npm run dev` and look at the page", ""),
        ("Verify: `src/cart.ts` exports `total`", ""),
    ]);
}

#[test]
fn git_add_names_paths() {
    let cases = [
        (
            "git add -f a.py 'b c.py' src/{d,e}.py",
            "a.py | b c.py | src/d.py | src/e.py",
        ),
        ("git add -A", ""),
        ("git add a.py\ngit add .", ""),
        ("cd web\ngit add a.ts ../README.md", "web/a.ts | README.md"),
        ("git mv a.py b.py\ngit add c.py", "a.py | b.py | c.py"),
        ("git rm a.py", ""),
        ("git add ../x .git/config <files> a.py", ""),
    ];
    for (script, expected) in cases {
        assert_eq!(
            task(&fenced(script)).staged.join(" | "),
            expected,
            "{script}"
        );
    }
    let task = task(
        "**File:** `web/a.ts`\n\nRun: `cd web && npm test`\n\n```sh\ngit add web/a.ts \
         web/b.ts\n```",
    );
    assert_eq!(task.declared_paths(), ["web/a.ts", "web/b.ts"]);
}

#[test]
fn the_plans_commit_message_is_kept() {
    assert_tasks(
        &[
            (&fenced("git commit -m 'Add it'"), "Add it"),
            (
                &fenced("git add . && git commit -am \"Say \\\"hi\\\"\" -m 'Why.'"),
                "Say \"hi\"\n\nWhy.",
            ),
            (
                &fenced("git commit -m \"Add it\n\nIt's #1.\""),
                "Add it\n\nIt's #1.",
            ),
            (
                &fenced(
                    "git commit -m \"$(cat <<'EOF'\nAdd \"it\" (at last)\n\nWhy.\nEOF\n)\"\ngit \
                     push",
                ),
                "Add \"it\" (at last)\n\nWhy.",
            ),
            (
                &fenced("git commit -F - <<EOF\nAdd it\n\nWhy.\nEOF"),
                "Add it\n\nWhy.",
            ),
            ("**Commit:** `feat: add it`", "feat: add it"),
            ("Commit message:\n```\nAdd it\n```", "Add it"),
            ("- [ ] Commit as `fix(cart): round`", "fix(cart): round"),
            ("Commit: `git commit -m 'Add it'`", "Add it"),
            (
                "**Step 6: Commit**\n\n```\nfeat: add it\n\nWhy.\n```",
                "feat: add it\n\nWhy.",
            ),
            ("Commit: 4f2a9c1", "no message"),
            (&fenced("git commit -m 'Fix <what broke>'"), "no message"),
        ],
        |task| task.message.unwrap_or("no message".into()),
    );
}
