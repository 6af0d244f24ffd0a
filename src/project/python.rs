//! Python projects, installed by uv or pip.
//!
//! Each project gets a `.venv` in the slot. The user's own environment would import the code in the
//! user's checkout, so the tests would run against the wrong code.

use super::detected::Project;
use super::ecosystem::CacheKind::*;
use super::ecosystem::{Ecosystem, TypicalManifest};
use super::project_dir::{ProjectDir, TomlDocument, quoted};
use crate::plan::scope;
use crate::plan::wording::{Strings, has_substring};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect,
    extra_inputs: &INPUTS,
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
};

const TOOL_CACHES: &[&str] = &["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];
const PYPROJECT: &str = "pyproject.toml";
const MANIFESTS: [&str; 5] = [
    PYPROJECT,
    "setup.py",
    "requirements.txt",
    "requirements-dev.txt",
    "pytest.ini",
];
/// The files that an install reads. The requirements files must come first, because
/// [`REQUIREMENTS`] is cut from here.
const INPUTS: [&str; 15] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements-test.txt",
    "requirements_test.txt",
    "test-requirements.txt",
    "requirements/dev.txt",
    "requirements/test.txt",
    "tests/requirements.txt",
    "requirements/base.txt",
    "setup.py",
    "setup.cfg",
    "uv.lock",
    PYPROJECT,
];
const REQUIREMENTS: &[&str] = INPUTS.split_at(11).0;
/// The extras and groups that tests need.
const DEVELOPMENT: [&str; 4] = ["dev", "test", "tests", "testing"];
const PYTHON: &str = ".venv/bin/python";

struct PythonProject<'a> {
    location: &'a ProjectDir<'a>,
    manifest: &'static str,
    pyproject: TomlDocument,
    /// The text of all the project's inputs except the lockfile. It is searched for the names of
    /// tools.
    inputs_text: String,
}

fn detect(dirs: &[ProjectDir], paths: &[String]) -> Vec<Project> {
    let found: Vec<_> = dirs.iter().filter_map(PythonProject::read).collect();
    let roots = found
        .iter()
        .filter(|python| !found.iter().any(|root| root.has_member(python.location)));
    roots.map(|python| python.project(paths)).collect()
}

fn manifest(location: &ProjectDir) -> Option<&'static str> {
    // A requirements file in one of these directories belongs to the project above it.
    let is_support_dir = matches!(
        scope::split(&location.dir).1,
        "docs" | "doc" | "tests" | "test"
    );
    MANIFESTS.into_iter().find(|name| {
        // A module of a package may be called setup.py too.
        !is_support_dir
            && location.has(name)
            && (*name != "setup.py" || location.file_contains(name, "setuptools"))
    })
}

fn is_test(path: &str) -> bool {
    let stem = scope::split(path).1.strip_suffix(".py");
    stem.is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
}

impl<'a> PythonProject<'a> {
    fn read(location: &'a ProjectDir<'a>) -> Option<Self> {
        Some(Self {
            location,
            manifest: manifest(location)?,
            pyproject: location.toml(PYPROJECT).unwrap_or_default(),
            inputs_text: INPUTS
                .iter()
                .filter(|name| **name != "uv.lock")
                .filter_map(|name| location.text(name))
                .collect(),
        })
    }

    fn workspace(&self) -> Vec<String> {
        let mut globs = self.pyproject.strings("tool.uv.workspace.members");
        for excluded in self.pyproject.strings("tool.uv.workspace.exclude") {
            globs.push(format!("!{excluded}"));
        }
        globs
    }

    fn has_member(&self, other: &ProjectDir) -> bool {
        self.location.has_member(&self.workspace(), other)
    }

    /// Whether `path`, which is relative to this project, belongs to it and not to a project
    /// further down.
    fn owns(&self, path: &str) -> bool {
        let mut between = scope::ancestors(path)
            .skip(1)
            .filter(|dir| !dir.is_empty())
            .map(|dir| self.location.child(dir));
        between.all(|location| manifest(&location).is_none() || self.has_member(&location))
    }

    fn uses_uv(&self) -> bool {
        self.location.has("uv.lock") || self.pyproject.has("tool.uv")
    }

    fn project(&self, paths: &[String]) -> Project {
        let location = self.location;
        let is_django = location.has("manage.py") && !self.inputs_text.contains("pytest");
        let is_suite = |path: &str| {
            (is_test(path) || (is_django && path.ends_with("/tests.py"))) && self.owns(path)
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

        let tools = ["pytest", "ruff", "black", "mypy"].into_iter();
        let tools = tools.filter(|tool| *tool == "pytest" || self.inputs_text.contains(tool));
        let mut commands = vec![check.clone(), format!("python {runner}")];
        if self.uses_uv() {
            commands.extend(tools.clone().map(|tool| format!("uv run {tool}")));
            commands.extend(["uv sync", "uv add", "uv lock"].map(String::from));
        } else {
            commands.push(format!("{PYTHON} -m pip install"));
        }
        commands.extend(tools.map(String::from));

        let members = location.members(&self.workspace(), PYPROJECT);
        Project {
            setup: Some(location.setup(&self.install(will_test && !is_django), members, &INPUTS)),
            keep: location.paths(&self.installed_files()),
            bins: location.paths(&[".venv/bin"]),
            ..location.project(self.manifest, has_tests.then_some(&check), &commands)
        }
    }

    /// The virtual environment, and the files that an editable install writes among the sources.
    fn installed_files(&self) -> Vec<&str> {
        const VERSION_FILES: [&str; 3] = [
            "tool.setuptools_scm.version_file",
            "tool.setuptools_scm.write_to",
            "tool.hatch.build.hooks.vcs.version-file",
        ];
        let compiles = has_substring(
            &self.inputs_text,
            &["maturin", "Cython", "cython", "ext_modules"],
        );
        let versions = VERSION_FILES
            .into_iter()
            .filter_map(|key| self.pyproject.text(key));
        [".venv"]
            .into_iter()
            .chain(versions)
            .chain(compiles.then_some("**/*.so"))
            .collect()
    }

    fn install(&self, needs_pytest: bool) -> String {
        if self.location.has("uv.lock") || !self.workspace().is_empty() {
            let is_locked = self.location.file_contains("uv.lock", "name = \"pytest\"");
            let pytest = if needs_pytest && !is_locked {
                " && uv pip install --python .venv pytest"
            } else {
                ""
            };
            return format!("{}{pytest}", self.sync());
        }
        // `uv sync` would add a lockfile that the repository does without.
        let (create, install) = if self.uses_uv() {
            (
                "uv venv --allow-existing .venv",
                "uv pip install --python .venv".to_owned(),
            )
        } else {
            (
                "python3 -m venv .venv",
                format!("{PYTHON} -m pip install --disable-pip-version-check"),
            )
        };
        let mut wanted = self.requirements();
        if needs_pytest && !wanted.iter().any(|it| it == "pytest") {
            wanted.push("pytest".to_owned());
        }
        if wanted.is_empty() {
            create.to_owned()
        } else {
            format!(
                "{create} && {install} {}",
                wanted.iter().map(|word| quoted(word)).joined(" ")
            )
        }
    }

    fn sync(&self) -> String {
        let mut words = vec!["uv sync".to_owned()];
        if !self.workspace().is_empty() {
            words.push("--all-packages".to_owned());
        } else if !self.has_sources() {
            words.push("--no-install-project".to_owned());
        }
        for (flag, table) in [
            ("--extra", "project.optional-dependencies"),
            ("--group", "dependency-groups"),
        ] {
            words.extend(self.development(table).map(|name| format!("{flag} {name}")));
        }
        words.join(" ")
    }

    fn development(&self, table: &str) -> impl Iterator<Item = &'static str> {
        DEVELOPMENT
            .into_iter()
            .filter(move |name| self.pyproject.has(&format!("{table}.{name}")))
    }

    /// Whether the readme and the sources that a build backend needs exist yet.
    fn has_sources(&self) -> bool {
        self.pyproject
            .text("project.readme")
            .is_none_or(|readme| self.location.has(readme))
            && self.location.any_file(|path| {
                path.ends_with(".py") && path != "setup.py" && !scope::is_test_file(path)
            })
    }

    fn is_installable(&self) -> bool {
        let toml = &self.pyproject;
        let is_off = |key| toml.get(key).and_then(toml::Value::as_bool) == Some(false);
        let is_package = toml.has("build-system")
            || self.location.file_contains("setup.py", "setuptools")
            // With no build system named, setuptools finds the packages itself, which is only
            // reliable under `src`.
            || (toml.has("project") && self.location.child("src").any_file(|path| path.ends_with(".py")));
        is_package
            && !is_off("tool.uv.package")
            && !is_off("tool.poetry.package-mode")
            && self.has_sources()
    }

    /// The arguments of `pip install`.
    fn requirements(&self) -> Vec<String> {
        let toml = &self.pyproject;
        let files = REQUIREMENTS.iter().filter(|name| self.location.has(name));
        let mut wanted: Vec<_> = files
            .flat_map(|name| ["-r", name])
            .map(String::from)
            .collect();
        let mut poetry = vec!["tool.poetry.dev-dependencies".to_owned()];
        poetry.extend(DEVELOPMENT.map(|name| format!("tool.poetry.group.{name}.dependencies")));
        let extras: Vec<_> = self.development("project.optional-dependencies").collect();
        if self.is_installable() {
            // Extras that `setup.py` computes cannot be read, so all are asked for. pip only warns
            // of a missing one.
            let extras = if self.inputs_text.contains("extras_require") {
                DEVELOPMENT.to_vec()
            } else {
                extras
            };
            let project = if extras.is_empty() {
                ".".to_owned()
            } else {
                format!(".[{}]", extras.join(","))
            };
            wanted.extend(["-e".to_owned(), project]);
        } else {
            wanted.extend(toml.strings("project.dependencies"));
            for name in extras {
                wanted.extend(toml.strings(&format!("project.optional-dependencies.{name}")));
            }
            poetry.push("tool.poetry.dependencies".to_owned());
        }
        for name in self.groups() {
            wanted.extend(toml.strings(&format!("dependency-groups.{name}")));
        }
        wanted.extend(toml.strings("tool.uv.dev-dependencies"));
        // Poetry's version syntax is not pip's, so these go by name alone.
        let tables = poetry.iter().filter_map(|key| toml.get(key)?.as_table());
        wanted.extend(
            tables
                .flat_map(toml::Table::keys)
                .filter(|name| *name != "python")
                .cloned(),
        );
        // An extra may include another as `project[extra]`. That is dropped, or pip would download
        // the project itself.
        if let Some(name) = toml.text("project.name") {
            wanted.retain(|requirement| !requirement.starts_with(&format!("{name}[")));
        }
        wanted
    }

    /// The development groups, and the groups that they include. We read them because pip does so
    /// only since 25.1.
    fn groups(&self) -> Vec<&str> {
        let mut groups: Vec<&str> = self.development("dependency-groups").collect();
        let mut next = 0;
        while let Some(name) = groups.get(next) {
            let items = self.pyproject.list(&format!("dependency-groups.{name}"));
            for included in items
                .iter()
                .filter_map(|item| item.get("include-group")?.as_str())
            {
                if !groups.contains(&included) {
                    groups.push(included);
                }
            }
            next += 1;
        }
        groups
    }
}
