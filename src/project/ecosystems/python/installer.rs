//! Installs a Python project into `.venv`, with the manager that the project uses. Only that
//! manager knows where its dependencies come from: asked for a private package's bare name, pip
//! would install whatever the public index has under it.

use super::manifests::{DEVELOPMENT, PythonManifests};
use crate::plan::scope;
use crate::plan::wording::Strings;
use crate::project::project_dir::quoted;

pub const PYTHON: &str = ".venv/bin/python";
const PIP: &str = ".venv/bin/python -m pip install --disable-pip-version-check";
const UV_PIP: &str = "uv pip install --python .venv";

#[derive(Clone, Copy, PartialEq)]
pub enum Installer {
    Uv,
    Poetry,
    Pdm,
    Pipenv,
    /// With the name of the environment for tests.
    Hatch(&'static str),
    Pip,
}

impl Installer {
    pub fn of(project: &PythonManifests) -> Self {
        let has_file = |name| project.location.has(name);
        let has_key = |key: &str| project.pyproject.has(key);
        // An environment with a matrix stands for several, which cannot share one directory.
        let hatch = ["test", "default"]
            .into_iter()
            .find(|name| has_key(&format!("tool.hatch.envs.{name}")));
        let hatch = hatch.filter(|name| !has_key(&format!("tool.hatch.envs.{name}.matrix")));
        let uses_pdm = ["dev-dependencies", "source", "scripts"]
            .iter()
            .any(|key| has_key(&format!("tool.pdm.{key}")));
        match () {
            _ if has_file("uv.lock") => Self::Uv,
            _ if has_file("poetry.lock") => Self::Poetry,
            _ if has_file("pdm.lock") => Self::Pdm,
            _ if has_file("Pipfile") => Self::Pipenv,
            _ if has_key("tool.poetry") => Self::Poetry,
            _ if has_key("tool.uv") => Self::Uv,
            _ if uses_pdm => Self::Pdm,
            _ => hatch.map_or(Self::Pip, Self::Hatch),
        }
    }

    /// The command that makes `.venv`. `tools` are packages that the checks need, and that the
    /// project may not list.
    pub fn install(self, project: &PythonManifests, tools: &[&str]) -> String {
        let flags = |flag: &str, names: &[&str]| {
            names
                .iter()
                .map(|name| format!(" {flag} {}", quoted(name)))
                .collect::<String>()
        };
        let extras = project.extras();
        let extras: Vec<_> = extras.iter().map(String::as_str).collect();
        let groups = project.needed("dependency-groups");
        let unless_built = |flag| if project.has_sources() { "" } else { flag };
        // Each manager would rather use an environment that is active, or one of its own elsewhere.
        let command = match self {
            Self::Pip => return pip_install(project, &[], tools),
            Self::Uv if !project.pyproject.has("project") && project.workspace().is_empty() => {
                let wanted = [requirements(project, ""), owned(tools)].concat();
                return with_packages("uv venv --allow-existing .venv".to_owned(), UV_PIP, &wanted);
            }
            Self::Uv => {
                let scope = if project.workspace().is_empty() {
                    unless_built(" --no-install-project")
                } else {
                    " --all-packages"
                };
                // A repository that does without a lockfile is left without one.
                let cleanup = if project.location.has("uv.lock") {
                    ""
                } else {
                    " && rm uv.lock"
                };
                format!(
                    "uv sync{scope}{}{}{cleanup}",
                    flags("--extra", &extras),
                    flags("--group", &groups)
                )
            }
            Self::Poetry => format!(
                "env -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true \
                 POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction{}{}{}",
                unless_built(" --no-root"),
                flags(
                    "--with",
                    &[project.needed("tool.poetry.group"), groups].concat()
                ),
                flags(
                    "--extras",
                    &[project.needed("tool.poetry.extras"), extras].concat()
                ),
            ),
            Self::Pdm => format!(
                "PDM_IGNORE_ACTIVE_VENV=1 PDM_VENV_IN_PROJECT=1 pdm install --frozen-lockfile{}{}",
                unless_built(" --no-self"),
                flags("--with", &extras),
            ),
            Self::Pipenv => format!(
                "PIPENV_IGNORE_VIRTUALENVS=1 PIPENV_VENV_IN_PROJECT=1 pipenv {} --dev",
                if project.location.has("Pipfile.lock") {
                    "sync"
                } else {
                    "install --skip-lock"
                },
            ),
            Self::Hatch(name) => {
                format!("HATCH_ENV_TYPE_VIRTUAL_PATH=.venv hatch run {name}:python -V")
            }
        };
        let missing: Vec<_> = tools
            .iter()
            .copied()
            .filter(|tool| !project.lists(tool))
            .collect();
        let pip = if self == Self::Uv {
            UV_PIP.to_owned()
        } else {
            format!("{PYTHON} -m ensurepip && {PIP}")
        };
        with_packages(command, &pip, &owned(&missing))
    }

    /// The command that brings the lockfile up to date, if one is committed.
    pub fn lock(self, project: &PythonManifests) -> Option<&'static str> {
        let (lockfile, command) = match self {
            Self::Uv => ("uv.lock", "uv lock"),
            // Poetry 1 would upgrade everything without the flag, and Poetry 2 does not know it.
            Self::Poetry => (
                "poetry.lock",
                "{ poetry check --lock || poetry lock --no-update || poetry lock; }",
            ),
            Self::Pdm => (
                "pdm.lock",
                "{ pdm lock --check || pdm lock --update-reuse; }",
            ),
            Self::Pipenv => (
                "Pipfile.lock",
                "{ pipenv verify || PIPENV_VENV_IN_PROJECT=1 pipenv lock; }",
            ),
            Self::Hatch(_) | Self::Pip => return None,
        };
        project.location.has(lockfile).then_some(command)
    }

    /// The commands by which an agent may add dependencies, and run `tools`.
    pub fn commands(self, tools: &[&str]) -> Vec<String> {
        let (program, verbs) = match self {
            Self::Uv => ("uv", ["sync", "add", "lock"]),
            Self::Poetry => ("poetry", ["install", "add", "lock"]),
            Self::Pdm => ("pdm", ["install", "add", "lock"]),
            Self::Pipenv => ("pipenv", ["install", "sync", "lock"]),
            Self::Hatch(_) | Self::Pip => return vec![format!("{PYTHON} -m pip install")],
        };
        let runs = tools.iter().map(|tool| format!("{program} run {tool}"));
        runs.chain(verbs.map(|verb| format!("{program} {verb}")))
            .collect()
    }
}

/// Installs `project`, and the projects `below` it, with pip.
pub fn pip_install(project: &PythonManifests, below: &[PythonManifests], tools: &[&str]) -> String {
    let mut command = "python3 -m venv .venv".to_owned();
    if project.lists_nothing() && below.is_empty() {
        // Such a project's tests import whatever its author's machine has.
        command += " --system-site-packages";
    }
    let mut wanted = Vec::new();
    for part in below.iter().chain([project]) {
        let dir = project
            .location
            .relative(&part.location.dir)
            .unwrap_or_default();
        // With one hash among its arguments, pip refuses every requirement that has none.
        let hashed = part
            .requirement_files
            .iter()
            .filter(|name| is_hashed(part, name));
        let hashed = hashed.flat_map(|name| ["-r".to_owned(), scope::join(dir, name)]);
        command = with_packages(command, PIP, &Vec::from_iter(hashed));
        wanted.extend(requirements(part, dir));
    }
    wanted.extend(
        owned(tools)
            .into_iter()
            .filter(|tool| !wanted.contains(tool))
            .collect::<Vec<_>>(),
    );
    with_packages(command, PIP, &wanted)
}

fn is_hashed(project: &PythonManifests, file: &str) -> bool {
    project.location.file_contains(file, "--hash=")
}

/// The arguments of `pip install` for a project in `dir`, but for its files with hashes.
fn requirements(project: &PythonManifests, dir: &str) -> Vec<String> {
    let toml = &project.pyproject;
    let files = project
        .requirement_files
        .iter()
        .filter(|name| !is_hashed(project, name));
    let mut wanted: Vec<_> = files
        .flat_map(|name| ["-r".to_owned(), scope::join(dir, name)])
        .collect();
    let mut extras = project.extras();
    if project.is_installable() {
        // Extras that `setup.py` computes cannot be read, so all are asked for. pip only warns of a
        // missing one.
        if project.text.contains("extras_require") {
            extras.extend(owned(&DEVELOPMENT));
        }
        let path = if dir.is_empty() {
            ".".to_owned()
        } else {
            format!("./{dir}")
        };
        let extras = if extras.is_empty() {
            String::new()
        } else {
            format!("[{}]", extras.join(","))
        };
        wanted.extend(["-e".to_owned(), path + &extras]);
    } else {
        wanted.extend(toml.strings("project.dependencies"));
        wanted.extend(
            extras
                .iter()
                .flat_map(|name| toml.strings(&format!("project.optional-dependencies.{name}"))),
        );
    }
    wanted.extend(project.group_requirements());
    let of_hatch = [
        "test.dependencies",
        "default.dependencies",
        "hatch-test.dependencies",
        "hatch-test.extra-dependencies",
    ];
    wanted.extend(
        of_hatch
            .iter()
            .flat_map(|key| toml.strings(&format!("tool.hatch.envs.{key}"))),
    );
    for item in project.tox("deps") {
        match item.strip_prefix("-r").map(str::trim) {
            Some(file) if project.requirement_files.iter().any(|it| it == file) => {}
            Some(file) => wanted.extend(["-r".to_owned(), scope::join(dir, file)]),
            None if item.starts_with('-') => {}
            None => wanted.push(item),
        }
    }
    // An extra may include another as `project[extra]`. That is dropped, or pip would download the
    // project itself.
    if let Some(name) = toml.text("project.name") {
        wanted.retain(|requirement| !requirement.starts_with(&format!("{name}[")));
    }
    wanted
}

fn with_packages(command: String, install: &str, packages: &[String]) -> String {
    if packages.is_empty() {
        return command;
    }
    format!(
        "{command} && {install} {}",
        packages.iter().map(|word| quoted(word)).joined(" ")
    )
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}
