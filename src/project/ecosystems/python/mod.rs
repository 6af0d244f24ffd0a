//! Python projects.
//!
//! Each project gets a `.venv` in the slot. The user's own environment would import the code in the
//! user's checkout, so the tests would run against the wrong code.

mod installer;
mod lints;
mod manifests;

use installer::{Installer, PYTHON, pip_install};
use manifests::{MANIFESTS, PYPROJECT, PythonManifests, SETTINGS, manifest};

use crate::distinct::distinct;
use crate::plan::scope;
use crate::plan::wording::is_listed_in;
use crate::project::Project;
use crate::project::ecosystem::CacheKind::*;
use crate::project::ecosystem::{Ecosystem, TypicalManifest};
use crate::project::project_dir::{ProjectDir, outermost};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect,
    sources: "py",
    tools: "pytest unittest tox nox python python3 uv poetry ruff black isort mypy flake8",
    manifests: &MANIFESTS,
    extra_inputs: &SETTINGS,
    typical_manifest: Some(TypicalManifest {
        name: PYPROJECT,
        text: "[build-system]\n[project.optional-dependencies]\ndev = []",
    }),
    caches: &[
        (Byproduct, TOOL_CACHES),
        (
            Byproduct,
            &[".hypothesis", ".tox", ".coverage", "*.egg-info", "*.pyc"],
        ),
        (Volatile, TOOL_CACHES),
        (Dependencies, &[".venv", "venv"]),
        (AlwaysKept, &[".venv"]),
    ],
    ..Ecosystem::PLAIN
};

const TOOL_CACHES: &[&str] = &["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];

fn detect(dirs: &[ProjectDir], paths: &[String]) -> Vec<Project> {
    let found = dirs.iter().filter(|dir| manifest(dir).is_some());
    let found: Vec<_> = found.map(PythonManifests::read).collect();
    if found.is_empty() {
        let bare = |dir: &ProjectDir| {
            has_own_tests(dir).then(|| project(&PythonManifests::read(dir), paths))
        };
        return outermost(dirs, |dir| bare(dir).filter(|it| it.tests.is_some()));
    }
    let roots = found
        .iter()
        .filter(|it| !found.iter().any(|root| has_member(root, &it.location)));
    roots.map(|root| project(root, paths)).collect()
}

/// Whether a directory with no manifest has tests in it, or in its `tests`.
fn has_own_tests(dir: &ProjectDir) -> bool {
    // Tests that lie deeper are often those of a library that the project has copied in.
    let is_near = |path: &str| is_test(path) && path.matches('/').count() < 2;
    let is_test_dir = dir
        .dir
        .split('/')
        .any(|name| is_listed_in(name, "tests test"));
    !is_test_dir
        && (dir.files().iter().any(|name| is_test(name))
            || ["tests", "test"]
                .iter()
                .any(|it| dir.child(it).any_file(is_near)))
}

fn is_test(path: &str) -> bool {
    let stem = scope::split(path).1.strip_suffix(".py");
    stem.is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
}

fn has_member(root: &PythonManifests, other: &ProjectDir) -> bool {
    root.location.has_member(&root.workspace(), other)
}

/// Whether `path`, which is relative to the project, belongs to it and not to one further down.
fn owns(python: &PythonManifests, path: &str) -> bool {
    let between = scope::ancestors(path).skip(1).filter(|dir| !dir.is_empty());
    between
        .map(|dir| python.location.child(dir))
        .all(|dir| manifest(&dir).is_none() || has_member(python, &dir))
}

fn project(python: &PythonManifests, paths: &[String]) -> Project {
    let location = &python.location;
    let is_django = location.has("manage.py") && !python.text.contains("pytest");
    let is_suite = |path: &str| {
        (is_test(path) || is_django && path.ends_with("/tests.py")) && owns(python, path)
    };
    let has_tests = location.any_file(is_suite);
    let will_test = has_tests
        || paths
            .iter()
            .filter_map(|path| location.relative(path))
            .any(is_suite);
    let runner = if is_django {
        "manage.py test"
    } else {
        "-m pytest"
    };
    let check = format!("{PYTHON} {runner}");

    let lints = lints::of(python);
    let linters = distinct(lints.iter().filter_map(|it| it.split(' ').next()));
    let tools = [
        &linters[..],
        &["pytest"][..usize::from(will_test && !is_django)],
    ]
    .concat();
    let installer = Installer::of(python);
    let below = projects_below(python, installer);
    let install = if below.is_empty() {
        installer.install(python, &tools)
    } else {
        pip_install(python, &below, &tools)
    };
    let compiled = python.compiled_sources();
    let mut inputs = [python.inputs(), compiled.clone()].concat();
    for part in &below {
        let dir = location.relative(&part.location.dir).unwrap_or_default();
        inputs.extend(part.inputs().iter().map(|name| scope::join(dir, name)));
    }

    let usual = ["pytest", "ruff", "black", "mypy"]
        .into_iter()
        .filter(|tool| *tool == "pytest" || python.text.contains(tool));
    let usual = distinct(usual.chain(linters.iter().copied()));
    let mut commands = vec![check.clone(), format!("python {runner}")];
    commands.extend(installer.commands(&usual));
    commands.extend(usual.iter().map(ToString::to_string));
    let mut keep = installed_files(python);
    keep.extend((!compiled.is_empty()).then_some("**/*.so"));
    Project {
        manifest: (installer == Installer::Pipenv)
            .then_some("Pipfile")
            .or(manifest(location))
            .map(|name| location.path(name)),
        install: vec![location.setup(&install, &inputs)],
        lock: installer.lock(python).map(|it| location.command(it)),
        lints: location.commands(lints.iter().map(|it| format!("{PYTHON} -m {it}"))),
        keep: location.paths(&keep),
        bins: location.paths(&[".venv/bin"]),
        ..location.project(PYPROJECT, has_tests.then_some(&check), &commands)
    }
}

/// Tests at the top may import the code of projects further down, whose dependencies they then
/// need. pip cannot be trusted with a project that has another manager.
fn projects_below<'a>(
    python: &PythonManifests<'a>,
    installer: Installer,
) -> Vec<PythonManifests<'a>> {
    if installer != Installer::Pip || !python.lists_nothing() {
        return Vec::new();
    }
    let below = python.location.descendants(2).into_iter().skip(1);
    let below = below
        .filter(|dir| manifest(dir).is_some())
        .map(|dir| PythonManifests::read(&dir));
    below
        .filter(|it| Installer::of(it) == Installer::Pip && !it.lists_nothing())
        .collect()
}

/// The virtual environment, and the files that an editable install writes among the sources.
fn installed_files<'a>(python: &'a PythonManifests) -> Vec<&'a str> {
    const VERSION_FILES: [&str; 3] = [
        "tool.setuptools_scm.version_file",
        "tool.setuptools_scm.write_to",
        "tool.hatch.build.hooks.vcs.version-file",
    ];
    let versions = VERSION_FILES
        .into_iter()
        .filter_map(|key| python.pyproject.text(key));
    [".venv"].into_iter().chain(versions).collect()
}
