//! What is installed and generated, and when that is done again.

use super::*;

#[test]
fn a_python_project_is_installed_by_its_own_manager() {
    let private = "pyproject.toml=[tool.poetry.dependencies]\nprivate={path='a'}\n[tool.poetry.group.qa.dependencies]\npytest='^8'";
    let sourced =
        "pyproject.toml=[project]\ndependencies=['private']\n[tool.uv.sources]\nprivate={path='a'}";
    for (files, expected) in [
        (
            &[private, "a.py"][..],
            "poetry install --no-interaction --with qa",
        ),
        (&[sourced, "a.py"], "uv sync && rm uv.lock"),
        (
            &["pyproject.toml", "pdm.lock", "a.py"],
            "pdm install --frozen-lockfile",
        ),
        (&["Pipfile", "Pipfile.lock"], "pipenv sync --dev"),
        (
            &["pyproject.toml=[tool.hatch.envs.test]"],
            "hatch run test:python -V",
        ),
    ] {
        let command = setup(files).unwrap().command;
        assert!(
            command.ends_with(expected) && !command.contains("private"),
            "{command}"
        );
    }
}

#[test]
fn a_library_is_built_for_whatever_imports_it() {
    let library =
        r#"lib/package.json={"name": "lib", "main": "out.js", "scripts": {"build": "x"}}"#;
    for table in ["dependencies", "devDependencies", "peerDependencies"] {
        let app = format!(r#"app/package.json={{"{table}": {{"lib": "*"}}}}"#);
        let files = [r#"package.json={"workspaces": ["*"]}"#, library, &app];
        let root = detect(&Files(&files), &strings("app/a.js")).remove(0);
        let builds: Vec<_> = root.generate.iter().map(|it| &it.command).collect();
        assert_eq!(builds, ["cd lib && npm run build"], "{table}");
    }
}

#[test]
fn pip_gets_the_test_dependencies_wherever_they_are() {
    let extras = "pyproject.toml=[project.optional-dependencies]\nqa=['pytest-cov']\nall=['pytest-cov','torch']";
    let package = "pyproject.toml=[build-system]\n[project]\ndependencies=['a']";
    let tox = "tox.ini=[testenv]\ndeps =\n  mock>=1\n  py27: six\n  -rmore.txt\ncommands = x";
    for (files, expected) in [
        (&[extras][..], "pytest-cov"),
        (&[package, "app/a.py", "docs/a.md"], "-e ."),
        (&[package, "app/a.py", "alembic/env.py"], "a"),
        (&["setup.py=setuptools", tox], "'mock>=1' -r more.txt"),
        (
            &[
                "requirements.txt",
                "requirements/ci.txt=pytest",
                "requirements/docs.txt",
            ],
            "-r requirements.txt -r requirements/ci.txt",
        ),
        (
            &["requirements.txt=a==1 --hash=sha256:0", "test_a.py"],
            "-r requirements.txt && pytest",
        ),
        (
            &[
                "pytest.ini",
                "svc/requirements.txt",
                "other/pyproject.toml=[tool.poetry]",
            ],
            "-r svc/requirements.txt",
        ),
    ] {
        let command = setup(files).unwrap().command.replace(
            ".venv/bin/python -m pip install --disable-pip-version-check ",
            "",
        );
        assert_eq!(command, format!("python3 -m venv .venv && {expected}"));
    }
}

#[test]
fn a_configured_install_follows_the_manifests_and_any_other_command_the_tree() {
    let of = |command: &str, files: &[&str]| {
        let paths = strings("a/b.rb");
        configured_setup(
            &[command.to_owned()],
            &Files(files),
            &paths,
            &detect(&Files(files), &paths),
        )
    };
    let inputs = |command, files| of(command, files).remove(0).inputs.expect(command);
    assert_ne!(
        inputs("bundle install", &["a/Gemfile.lock=1"]),
        inputs("bundle install", &["a/Gemfile.lock=2"])
    );
    assert_eq!(
        inputs("bundle install", &["c/Gemfile=1", "a/b.rb=1"]),
        inputs("bundle install", &["c/Gemfile=2", "a/b.rb=2"])
    );
    assert_ne!(
        inputs("pip install -r c/x.txt", &["c/x.txt=1"]),
        inputs("pip install -r c/x.txt", &["c/x.txt=2"])
    );
    assert_eq!(of("npm ci && make", &[])[0].inputs, None);

    let scripts =
        |script: &str| format!(r#"package.json={{"scripts": {{"postinstall": "{script}"}}}}"#);
    let commands = |command, script| {
        of(command, &[&scripts(script)])
            .iter()
            .map(|it| it.command.as_str())
            .joined("; ")
    };
    assert_eq!(
        commands("npm ci", "node gen.js"),
        "npm ci; npm run postinstall"
    );
    assert_eq!(commands("npm ci", "husky install"), "npm ci");
    let member = format!("pkg/a/{}", scripts("node gen.js"));
    let workspace = detect(&Files(&[WORKSPACE, &member]), &strings("pkg/b/b.js")).remove(0);
    assert_eq!(
        workspace.generate[0].command,
        "cd pkg/a && npm run postinstall"
    );
    assert_eq!(
        commands("npm ci --ignore-scripts", "node gen.js"),
        "npm ci --ignore-scripts"
    );
}

#[test]
fn of_a_plans_commands_only_installs_and_generators_run_again() {
    for command in [
        "pip install a",
        "cd api && python -m pip install a",
        "composer install",
        "make generate",
        "npm run db:gen",
        "npx prisma generate",
        "dart run build_runner build",
    ] {
        assert!(prepares_checks(command), "{command}");
    }
    for command in [
        "npm install left-pad",
        "rails generate model a",
        "cd api",
        "make generate && mv a b",
        "uv add a",
    ] {
        assert!(!prepares_checks(command), "{command}");
    }
    let own = [Setup::new("npm ci".into(), None)];
    let again = plan_setup(
        &["yarn".into(), "composer install".into()],
        &own,
        &Files(&[]),
        &[],
        &[],
    );
    assert_eq!(
        again.iter().map(|it| it.command.as_str()).joined("; "),
        "composer install"
    );
}
