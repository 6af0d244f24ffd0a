//! Python projects, installed by their real managers from an index that each test serves itself.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::ecosystems::{check_gate, check_lockfile_is_updated};
use crate::kit::*;
use crate::projects::unconfigured;
use crate::sample::tools;

const CHECK: &str = ".venv/bin/python -m pytest";
const TEST: &str = "import a, private\ndef test_a(): assert a.A == 7";
/// The package `private`, which the index does not have.
const WHEEL: &str = "private-1-py3-none-any.whl";
const PROJECT: &str = "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3.11'\n";

/// A repository of these files, in which `INDEX` stands for the index, and the index's server.
fn project(files: &[(&str, &str)]) -> (Repo, Running) {
    let mut repo = unconfigured(
        &[
            ("a.py", "A = 7"),
            ("test_a.py", TEST),
            (".gitignore", ".venv\n.pdm-python\n"),
        ],
        [],
    );
    for wheel in fs::read_dir(tools().join("wheels")).unwrap().flatten() {
        let name = wheel.file_name().into_string().unwrap();
        let dir = repo
            .root
            .join("index")
            .join(name.split('-').next().unwrap());
        fs::create_dir_all(&dir).unwrap();
        symlink(wheel.path(), dir.join(name)).unwrap();
    }
    let mut server = repo.command("python3");
    server.args("-u -m http.server --bind 127.0.0.1 --directory ../index 0".split(' '));
    let mut server = Running(
        server
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let greeting = BufReader::new(server.0.stdout.as_mut().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let index = greeting.split(['(', ')']).nth(1).unwrap();
    for name in ["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "PDM_PYPI_URL"] {
        repo.env.push((name.into(), index.into()));
    }
    repo.env.push(("PDM_CHECK_UPDATE".into(), "false".into()));
    // Pipenv's own resolver cannot read a plain listing of files.
    repo.env.push(("PIPENV_RESOLVER".into(), "pip".into()));
    repo.sh(&format!(
        "mkdir -p ../wheel/private-1.dist-info && cd ../wheel && : >private.py && cd private-1.dist-info && : >RECORD &&
         printf 'Metadata-Version: 2.1\\nName: private\\nVersion: 1\\n' >METADATA &&
         printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' >WHEEL &&
         cd .. && python3 -m zipfile -c ../repo/{WHEEL} *"
    ));
    for (path, text) in files {
        repo.write(path, text.replace("INDEX", index).replace("WHEEL", WHEEL));
    }
    repo.commit();
    (repo, server)
}

/// Commits the lockfile that `lock` writes, and runs a task that breaks a test and one that adds a
/// dependency by the sed script `add`.
fn check_manager(manifest: &str, text: &str, lock: &str, lockfile: &str, add: &str) {
    let (repo, _index) = project(&[(manifest, text)]);
    repo.sh(&format!("{lock} && git clean -fdXq"));
    check_gate(repo.commit(), "a.py", CHECK);
    check_lockfile_is_updated(
        &repo,
        manifest,
        &format!("sed -i \"{add}\" {manifest}"),
        lockfile,
        "six",
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn pip_with_hashes_and_never_from_the_users_environment() {
    let (mut repo, _index) = project(&[]);
    repo.sh(&format!(
        "echo \"./{WHEEL} --hash=sha256:$(sha256sum <{WHEEL} | cut -c-64)\" >requirements.txt"
    ));
    repo.sh("mkdir -p ../users/bin && ln -s /bin/false ../users/bin/python3");
    let users = repo.root.join("users").display().to_string();
    let path = repo
        .env
        .iter_mut()
        .rfind(|(name, _)| name == "PATH")
        .unwrap();
    path.1.insert_str(0, &format!("{users}/bin:"));
    repo.env.push(("VIRTUAL_ENV".into(), users));
    check_gate(repo.commit(), "a.py", CHECK);
}

#[test]
#[ignore = "needs .ci/runners"]
fn uv() {
    let text = format!(
        "{PROJECT}dependencies = ['private']\n[tool.uv.sources]\nprivate.path = 'WHEEL'\n[dependency-groups]\nqa = ['pytest']"
    );
    check_manager(
        "pyproject.toml",
        &text,
        "uv lock",
        "uv.lock",
        "s/'private'/&, 'six'/",
    );
    let (unlocked, _index) = project(&[("pyproject.toml", &text)]);
    check_gate(&unlocked, "a.py", CHECK);
}

#[test]
#[ignore = "needs .ci/runners"]
fn poetry() {
    let text = "[tool.poetry]\npackage-mode = false\nsource = [{ name = 'own', url = 'INDEX' }]\n[tool.poetry.dependencies]\npython = '^3.11'\n\
                private = { path = 'WHEEL' }\n[tool.poetry.group.qa]\noptional = true\ndependencies.pytest = '*'";
    check_manager(
        "pyproject.toml",
        text,
        "poetry lock",
        "poetry.lock",
        "/^private/a six = '*'",
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn pdm() {
    let text = format!(
        "{PROJECT}dependencies = ['private @ file:///${{PROJECT_ROOT}}/WHEEL']\n[tool.pdm]\ndistribution = false\n[dependency-groups]\nqa = ['pytest']"
    );
    check_manager(
        "pyproject.toml",
        &text,
        "pdm lock",
        "pdm.lock",
        "s/'pytest'/&, 'six'/",
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn pipenv() {
    let text = "[[source]]\nname = 'own'\nurl = 'INDEX'\nverify_ssl = false\n[packages]\nprivate = { path = './WHEEL' }\n[dev-packages]\npytest = '*'\n";
    check_manager(
        "Pipfile",
        text,
        "pipenv lock",
        "Pipfile.lock",
        "/^pytest/a six = '*'",
    );
}

#[test]
#[ignore = "needs .ci/runners"]
fn hatch() {
    let text = format!(
        "{PROJECT}[tool.hatch.envs.test]\nskip-install = true\ndependencies = ['pytest', 'private @ {{root:uri}}/WHEEL']"
    );
    let (repo, _index) = project(&[("pyproject.toml", &text)]);
    check_gate(&repo, "a.py", CHECK);
}

#[test]
#[ignore = "needs .ci/runners"]
fn what_the_plan_installs_is_installed_again_for_the_checks() {
    let (repo, _index) = project(&[("requirements.txt", "./WHEEL")]);
    repo.write(
        "plan.md",
        plan([
            task_with(1, "", &["a.py"], "```sh\npip install six\n```"),
            task(2),
        ]),
    );
    repo.script("implementer-1", &["echo 'import six; A = 7' >a.py; finish"]);
    repo.run().exits(0);
    assert_eq!(repo.calls("implementer").len(), 2);
    repo.sdd("clean --force").exits(0);
}
