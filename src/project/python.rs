//! Python projects, by uv or pip. Each gets a `.venv` in the slot: an environment of the user's would
//! import their checkout, and pass on the wrong code.

use super::Project;
use super::project_dir::{Members, ProjectDir, Toml, quoted};
use crate::plan::scope;

pub(super) const PYPROJECT: &str = "pyproject.toml";
const MANIFESTS: [&str; 5] = [PYPROJECT, "setup.py", "requirements.txt", "requirements-dev.txt", "pytest.ini"];
/// Those that are installed come first.
pub(super) const INPUTS: [&str; 15] = [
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

struct Python<'a> {
    site: &'a ProjectDir<'a>,
    manifest: &'static str,
    pyproject: Toml,
    /// All its inputs but the lockfile, to search for the name of a tool.
    declared: String,
}

pub(super) fn detect<'a>(sites: &'a [ProjectDir<'a>], paths: &[String]) -> Vec<Project> {
    let found: Vec<_> = sites.iter().filter_map(Python::read).collect();
    let roots = found.iter().filter(|python| !found.iter().any(|root| root.has_member(python.site)));
    roots.map(|python| python.project(paths)).collect()
}

fn manifest(site: &ProjectDir) -> Option<&'static str> {
    // What these hold serves the project above them.
    let is_annex = matches!(scope::split(&site.dir).1, "docs" | "doc" | "tests" | "test");
    MANIFESTS.into_iter().find(|name| {
        // A module of a package may be called setup.py too.
        !is_annex
            && site.has(name)
            && (*name != "setup.py" || site.text(name).is_some_and(|it| it.contains("setuptools")))
    })
}

fn is_test(path: &str) -> bool {
    let stem = scope::split(path).1.strip_suffix(".py");
    stem.is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
}

impl<'a> Python<'a> {
    fn read(site: &'a ProjectDir<'a>) -> Option<Self> {
        Some(Self {
            site,
            manifest: manifest(site)?,
            pyproject: site.toml(PYPROJECT).unwrap_or_default(),
            declared: INPUTS.iter().filter(|name| **name != "uv.lock").filter_map(|name| site.text(name)).collect(),
        })
    }

    fn workspace(&self) -> Vec<String> {
        let excluded = self.pyproject.strings("tool.uv.workspace.exclude").into_iter().map(|glob| format!("!{glob}"));
        self.pyproject.strings("tool.uv.workspace.members").into_iter().chain(excluded).collect()
    }

    fn has_member(&self, other: &ProjectDir) -> bool {
        self.site.relative(&other.dir).is_some_and(|dir| !dir.is_empty() && Members::new(&self.workspace()).has(dir))
    }

    /// Whether a path under it belongs to no project further down.
    fn holds(&self, path: &str) -> bool {
        let mut between = scope::lineage(path).skip(1).filter(|dir| !dir.is_empty()).map(|dir| self.site.child(dir));
        between.all(|site| manifest(&site).is_none() || self.has_member(&site))
    }

    fn uses_uv(&self) -> bool {
        self.site.has("uv.lock") || self.pyproject.has("tool.uv")
    }

    fn project(&self, paths: &[String]) -> Project {
        let site = self.site;
        let is_django = site.has("manage.py") && !self.declared.contains("pytest");
        let is_suite = |path: &str| (is_test(path) || (is_django && path.ends_with("/tests.py"))) && self.holds(path);
        let has_tests = site.any_file(is_suite);
        let will_test = has_tests || paths.iter().filter_map(|path| site.relative(path)).any(is_suite);
        let runner = if is_django { "manage.py test" } else { "-m pytest" };
        let check = format!("{PYTHON} {runner}");

        let tools = ["pytest", "ruff", "black", "mypy"].into_iter();
        let tools = tools.filter(|tool| *tool == "pytest" || self.declared.contains(tool));
        let mut commands = vec![check.clone(), format!("python {runner}")];
        if self.uses_uv() {
            commands.extend(tools.clone().map(|tool| format!("uv run {tool}")));
            commands.extend(["uv sync", "uv add", "uv lock"].map(String::from));
        } else {
            commands.push(format!("{PYTHON} -m pip install"));
        }
        commands.extend(tools.map(String::from));

        let mut inputs = site.members(&self.workspace(), PYPROJECT);
        inputs.extend(INPUTS.map(String::from));
        Project {
            setup: Some(site.setup(&self.install(will_test && !is_django), &inputs)),
            keep: site.paths(&self.installed_files()),
            bins: site.paths(&[".venv/bin"]),
            ..site.project(self.manifest, has_tests.then_some(&check), &commands)
        }
    }

    /// The environment, and what an editable install writes among the sources.
    fn installed_files(&self) -> Vec<&str> {
        const VERSION_FILES: [&str; 3] = [
            "tool.setuptools_scm.version_file",
            "tool.setuptools_scm.write_to",
            "tool.hatch.build.hooks.vcs.version-file",
        ];
        let compiles = ["maturin", "Cython", "cython", "ext_modules"].iter().any(|sign| self.declared.contains(sign));
        let versions = VERSION_FILES.into_iter().filter_map(|key| self.pyproject.text(key));
        [".venv"].into_iter().chain(versions).chain(compiles.then_some("**/*.so")).collect()
    }

    fn install(&self, needs_pytest: bool) -> String {
        if self.site.has("uv.lock") || !self.workspace().is_empty() {
            let is_locked = self.site.text("uv.lock").is_some_and(|lock| lock.contains("name = \"pytest\""));
            let pytest = if needs_pytest && !is_locked { " && uv pip install --python .venv pytest" } else { "" };
            return format!("{}{pytest}", self.sync());
        }
        // `uv sync` would add a lockfile that the repository does without.
        let (create, install) = if self.uses_uv() {
            ("uv venv --allow-existing .venv", "uv pip install --python .venv".to_owned())
        } else {
            ("python3 -m venv .venv", format!("{PYTHON} -m pip install --disable-pip-version-check"))
        };
        let mut wanted = self.requirements();
        wanted.extend((needs_pytest && !wanted.iter().any(|it| it == "pytest")).then(|| "pytest".to_owned()));
        let wanted: Vec<_> = wanted.iter().map(|word| quoted(word)).collect();
        if wanted.is_empty() { create.to_owned() } else { format!("{create} && {install} {}", wanted.join(" ")) }
    }

    fn sync(&self) -> String {
        let mut words = vec!["uv sync".to_owned()];
        if !self.workspace().is_empty() {
            words.push("--all-packages".to_owned());
        } else if !self.has_sources() {
            words.push("--no-install-project".to_owned());
        }
        for (flag, table) in [("--extra", "project.optional-dependencies"), ("--group", "dependency-groups")] {
            words.extend(self.development(table).map(|name| format!("{flag} {name}")));
        }
        words.join(" ")
    }

    fn development(&self, table: &str) -> impl Iterator<Item = &'static str> {
        DEVELOPMENT.into_iter().filter(move |name| self.pyproject.has(&format!("{table}.{name}")))
    }

    /// Whether a build backend would find what the manifest promises it.
    fn has_sources(&self) -> bool {
        self.pyproject.text("project.readme").is_none_or(|readme| self.site.has(readme))
            && self.site.any_file(|path| path.ends_with(".py") && path != "setup.py" && !scope::is_test_file(path))
    }

    fn is_installable(&self) -> bool {
        let toml = &self.pyproject;
        let is_off = |key| toml.get(key).and_then(toml::Value::as_bool) == Some(false);
        let is_package = toml.has("build-system")
            || self.site.text("setup.py").is_some_and(|script| script.contains("setuptools"))
            // Left to find the packages itself, setuptools refuses any layout but this one.
            || (toml.has("project") && self.site.child("src").any_file(|path| path.ends_with(".py")));
        is_package && !is_off("tool.uv.package") && !is_off("tool.poetry.package-mode") && self.has_sources()
    }

    /// The arguments of `pip install`.
    fn requirements(&self) -> Vec<String> {
        let toml = &self.pyproject;
        let files = REQUIREMENTS.iter().filter(|name| self.site.has(name));
        let mut wanted: Vec<_> = files.flat_map(|name| ["-r", name]).map(String::from).collect();
        let mut poetry = vec!["tool.poetry.dev-dependencies".to_owned()];
        poetry.extend(DEVELOPMENT.map(|name| format!("tool.poetry.group.{name}.dependencies")));
        let extras: Vec<_> = self.development("project.optional-dependencies").collect();
        if self.is_installable() {
            // Extras that a script computes cannot be read, and pip only warns of one that is missing.
            let extras = if self.declared.contains("extras_require") { DEVELOPMENT.to_vec() } else { extras };
            let project = if extras.is_empty() { ".".to_owned() } else { format!(".[{}]", extras.join(",")) };
            wanted.extend(["-e".to_owned(), project]);
        } else {
            wanted.extend(toml.strings("project.dependencies"));
            wanted
                .extend(extras.iter().flat_map(|name| toml.strings(&format!("project.optional-dependencies.{name}"))));
            poetry.push("tool.poetry.dependencies".to_owned());
        }
        wanted.extend(self.groups().iter().flat_map(|name| toml.strings(&format!("dependency-groups.{name}"))));
        wanted.extend(toml.strings("tool.uv.dev-dependencies"));
        // Poetry's version syntax is not pip's, so these go by name alone.
        let tables = poetry.iter().filter_map(|key| toml.get(key)?.as_table());
        wanted.extend(tables.flat_map(toml::Table::keys).filter(|name| *name != "python").cloned());
        // One extra may name another through the project itself, which must not come from an index.
        let itself = toml.text("project.name").map(|name| format!("{name}["));
        wanted.retain(|requirement| itself.as_ref().is_none_or(|itself| !requirement.starts_with(itself)));
        wanted
    }

    /// The development groups and those that they include. pip reads groups only since 25.1.
    fn groups(&self) -> Vec<&str> {
        let mut groups: Vec<&str> = self.development("dependency-groups").collect();
        let mut next = 0;
        while let Some(name) = groups.get(next) {
            let items = self.pyproject.get(&format!("dependency-groups.{name}")).and_then(toml::Value::as_array);
            for included in items.into_iter().flatten().filter_map(|item| item.get("include-group")?.as_str()) {
                if !groups.contains(&included) {
                    groups.push(included);
                }
            }
            next += 1;
        }
        groups
    }
}
