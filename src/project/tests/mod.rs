mod ecosystems;
mod setup;

use super::*;
use crate::plan::entries_among;
use crate::plan::wording::Strings;

/// Each file is its path, then perhaps `=` and its text.
struct Files<'a>(&'a [&'a str]);

impl Files<'_> {
    fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|file| file.split_once('=').unwrap_or((file, "")))
    }
}

impl Tree for Files<'_> {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.files()
            .find(|(name, _)| *name == path)
            .map(|(_, text)| text.into())
    }

    fn exists(&self, path: &str) -> bool {
        self.any_file(path, &|_| true)
    }

    fn entries(&self, dir: &str) -> Vec<String> {
        entries_among(self.files().map(|(path, _)| path), dir)
    }

    fn any_file(&self, dir: &str, wanted: &dyn Fn(&str) -> bool) -> bool {
        self.files()
            .any(|(path, _)| scope::ancestors(path).any(|above| above == dir) && wanted(path))
    }
}

fn strings(words: &str) -> Vec<String> {
    words.split_whitespace().map(String::from).collect()
}

fn checks(projects: Vec<Project>) -> String {
    projects
        .iter()
        .filter_map(Project::check)
        .cloned()
        .joined("; ")
}

fn setup(files: &[&str]) -> Option<Setup> {
    detect(&Files(files), &[]).remove(0).install.pop()
}

fn plan(body: &str) -> crate::plan::Plan {
    crate::plan::read("plan.md", format!("## Task 1: a\n{body}").as_bytes()).unwrap()
}

fn predicted(files: &[&str], body: &str) -> predict::Prediction {
    predict(&Files(files), &plan(body), |_| true)
}

const VITEST: &str = r#"package.json={"scripts": {"test": "vitest", "build": "tsc"}, "devDependencies": {"vitest": "3"}}"#;
const WEB: &str = r#"web/package.json={"scripts": {"test": "jest"}}"#;
const WORKSPACE: &str = r#"package.json={"workspaces": ["web", "pkg/*"]}"#;

#[test]
fn the_check_is_one_that_good_work_passes() {
    for (files, paths, expected) in [
        (&["README.md"][..], "a", ""),
        (&["Cargo.toml=[package]"], "", ""),
        (&["Cargo.toml=[package]", "src/lib.rs"], "", "cargo test"),
        (
            &["Cargo.toml=[workspace]\nmembers=['a','b']", "a/src/lib.rs"],
            "",
            "",
        ),
        (
            &[
                "Cargo.toml=[package]\n[workspace]\nmembers=['a']",
                "a/Cargo.toml",
                "a/a.rs",
            ],
            "a/a.rs",
            "cargo test --workspace",
        ),
        (
            &[
                "Cargo.toml=[workspace]\nexclude=['a']",
                "a/Cargo.toml",
                "a/a.rs",
            ],
            "a/",
            "cargo test; cd a && cargo test",
        ),
        (&["go.mod"], "", ""),
        (
            &["my(api)/go.mod", "my(api)/a.go"],
            "my(api)/a.go",
            "cd 'my(api)' && go test ./...",
        ),
        (
            &["tests/fixtures/a/go.mod", "tests/fixtures/a/a.go"],
            "tests/fixtures/a/a.go",
            "",
        ),
        (
            &[
                r#"package.json={"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
                "a.test.js",
            ],
            "",
            "",
        ),
        (&["package.json={broken"], "", ""),
        (&[VITEST, "vitest.config.ts"], "", ""),
        (&[VITEST, "src/a.ts", "tests/setup.ts"], "", "npm run build"),
        (&[VITEST, "src/a.test.ts"], "", "npm test"),
        (&[VITEST, "src/a.test.ts", "bun.lock"], "", "bun run test"),
        (
            &[
                r#"package.json={"scripts": {"test": "jest --watch", "test:ci": "jest"}}"#,
                "a.test.js",
            ],
            "",
            "npm run test:ci",
        ),
        (
            &[r#"package.json={"scripts": {"test": "npm run unit", "unit": "jest"}}"#],
            "",
            "",
        ),
        (
            &[r#"package.json={"scripts": {"test": "node check.js"}}"#],
            "",
            "",
        ),
        (
            &[
                r#"package.json={"scripts": {"test": "node check.js"}}"#,
                "check.js",
            ],
            "",
            "npm test",
        ),
        (&[WEB, "web/a.test.js"], "api/a.js", ""),
        (&[WEB, "web/a.test.js"], "web/a.js", "cd web && npm test"),
        (
            &[WORKSPACE, "yarn.lock", WEB, "web/a.test.js"],
            "web/a.js",
            "cd web && yarn test",
        ),
        (
            &[
                VITEST,
                "pnpm-workspace.yaml=packages:\n  - 'web' # app\n",
                WEB,
                "web/a.test.js",
            ],
            "web/a.js",
            "pnpm test; cd web && pnpm test",
        ),
        (&["pyproject.toml", "tests/conftest.py"], "", ""),
        (
            &["pyproject.toml", "tests/test_a.py"],
            "",
            ".venv/bin/python -m pytest",
        ),
        (
            &["pyproject.toml", "api/requirements.txt", "api/test_a.py"],
            "api/a.py",
            "cd api && .venv/bin/python -m pytest",
        ),
        (
            &["requirements.txt=django", "manage.py", "shop/tests.py"],
            "",
            ".venv/bin/python manage.py test",
        ),
    ] {
        assert_eq!(
            checks(detect(&Files(files), &strings(paths))),
            expected,
            "{files:?}"
        );
    }
}

#[test]
fn setup_installs_what_the_tests_need() {
    let pip = |rest: &str| {
        format!(
            "python3 -m venv .venv && .venv/bin/python -m pip install --disable-pip-version-check \
             {rest}"
        )
    };
    let package = "pyproject.toml=[build-system]\n[project]\ndependencies=['a>1']\n\
                   optional-dependencies={dev=['b'],gpu=['c']}";
    let groups = "pyproject.toml=[dependency-groups]\ndev=['a',{include-group='lint'}]\nlint=['b',\
                  {include-group='dev'}]";
    for (files, expected) in [
        (&[VITEST][..], "npm install --no-save --no-audit --no-fund"),
        (
            &[VITEST, "pnpm-lock.yaml"],
            "pnpm install --no-frozen-lockfile",
        ),
        (
            &[
                r#"package.json={"devDependencies": {"husky": "9"}}"#,
                "bun.lock",
            ],
            "HUSKY=0 bun install --no-save",
        ),
        (&[VITEST, "yarn.lock"], "yarn install --pure-lockfile"),
        (
            &[VITEST, "yarn.lock", ".yarnrc.yml"],
            "yarn install --no-immutable",
        ),
        (
            &["pyproject.toml=[tool.ruff]"],
            "python3 -m venv .venv --system-site-packages",
        ),
        (
            &["requirements.txt", "requirements-dev.txt", "test_a.py"],
            &pip("-r requirements.txt -r requirements-dev.txt pytest"),
        ),
        (&[package, "shop/a.py"], &pip("-e '.[dev]'")),
        (&[package], &pip("'a>1' b")),
        (&[groups], &pip("a b")),
        (
            &[package, "shop/a.py", "uv.lock", "test_a.py"],
            "uv sync --extra dev && uv pip install --python .venv pytest",
        ),
        (
            &["pyproject.toml=[tool.uv]", "test_a.py"],
            "uv venv --allow-existing .venv && uv pip install --python .venv pytest",
        ),
    ] {
        assert_eq!(setup(files).expect(expected).command, expected, "{files:?}");
    }
    assert_eq!(setup(&["package.json={}"]), None);
}

#[test]
fn setup_runs_again_when_a_members_manifest_changes_and_only_then() {
    let before = setup(&[WORKSPACE, "pkg/a/package.json=1", "pkg/a/b/package.json=1"]);
    assert_ne!(
        before,
        setup(&[WORKSPACE, "pkg/a/package.json=2", "pkg/a/b/package.json=1"])
    );
    assert_eq!(
        before,
        setup(&[WORKSPACE, "pkg/a/package.json=1", "pkg/a/b/package.json=2"])
    );
}

#[test]
fn caches_and_programs_are_named_from_the_top() {
    let projects = detect(
        &Files(&[WEB, "api/requirements.txt"]),
        &strings("web/a.js api/a.py"),
    );
    let all = |field: fn(&Project) -> &Vec<String>| {
        projects.iter().flat_map(field).cloned().collect::<Vec<_>>()
    };
    assert_eq!(
        all(|project| &project.keep),
        ["api/.venv", "web/node_modules"]
    );
    assert_eq!(
        all(|project| &project.bins),
        ["api/.venv/bin", "web/node_modules/.bin"]
    );
}

#[test]
fn what_a_plan_will_create_is_predicted() {
    for (files, body, expected) in [
        (
            &[][..],
            "Files: `web/package.json`, `web/a.test.ts`",
            "cd web && npm test; cd web && npm run lint; cd web && npm run typecheck",
        ),
        (
            &[VITEST, "a.ts"],
            "Files: `a.test.ts`",
            "npm run build; npm test",
        ),
        (&["Cargo.toml", "a.rs"], "Files: `b.rs`", "cargo test"),
        (&[WEB, "web/a.test.js"], "Files: `api/a.js`", ""),
        (
            &[WEB, "web/a.test.js"],
            "Files: `api/a.js`\n\nRun: `cd web && npx jest`",
            "cd web && npm test",
        ),
        (
            &[WEB, "web/a.test.js"],
            "Files: `api/a.js`\n\nRun: `npx jest web/a.test.js`",
            "cd web && npm test",
        ),
        (
            &[WEB, "web/a.test.js"],
            "Do it wherever it belongs.",
            "cd web && npm test",
        ),
    ] {
        assert_eq!(predicted(files, body).checks.join("; "), expected, "{body}");
    }
    assert_eq!(
        predicted(&[VITEST, "a.ts"], "Files: `a.test.ts`")
            .setups
            .len(),
        1
    );
}

#[test]
fn a_byproduct_is_known_at_any_depth() {
    assert!(
        [
            "a/__pycache__/b.pyc",
            "src/shop.egg-info/PKG-INFO",
            ".DS_Store"
        ]
        .into_iter()
        .all(is_tool_byproduct)
    );
    assert!(!is_tool_byproduct("src/coverage.py") && !is_tool_byproduct(".coveragerc"));
}

#[test]
fn the_default_keep_has_build_directories_only_if_they_are_ignored() {
    assert_eq!(default_keep(|_| false), ["**/node_modules", "**/.venv"]);
    assert_eq!(
        default_keep(|dir| dir.ends_with('/')),
        ["**/node_modules", "**/.venv", "target", ".gradle", "_build"]
    );
}
