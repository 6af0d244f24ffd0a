//! What the files of one Python project say about its dependencies.

use std::collections::BTreeSet;

use crate::distinct::distinct;
use crate::plan::scope;
use crate::plan::wording::{ProseWords, has_substring, is_listed_in, up_to};
use crate::project::project_dir::ProjectDir;
use crate::project::toml_document::TomlDocument;

pub const PYPROJECT: &str = "pyproject.toml";
pub const MANIFESTS: [&str; 8] = [
    PYPROJECT,
    "setup.py",
    "Pipfile",
    "requirements.txt",
    "requirements-dev.txt",
    "requirements/base.txt",
    "pytest.ini",
    "tox.ini",
];
/// The files that an install reads, beside the requirements files and the lockfiles.
pub const SETTINGS: [&str; 6] = [
    PYPROJECT,
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "tox.ini",
    "poetry.toml",
];
pub const LOCKFILES: [&str; 4] = ["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"];
/// The names of the extras, groups and files that tests need.
pub const DEVELOPMENT: [&str; 4] = ["dev", "test", "tests", "testing"];
/// Any other group that has one of these is needed too.
const CHECK_TOOLS: &str = "pytest ruff black mypy flake8";
/// The directories that setuptools passes over when it looks for packages.
const NO_PACKAGES: &str = "benchmark benchmarks bin build changelog ci debian dist doc docs \
    documentation env example examples exercise exercises fabfile htmlcov manpages news \
    newsfragments python requirements scripts site_scons tasks test tests tools unit_test \
    unit_tests util utils venv";

pub struct PythonManifests<'a> {
    pub location: ProjectDir<'a>,
    pub pyproject: TomlDocument,
    /// The requirements files that tests need.
    pub requirement_files: Vec<String>,
    /// The text of those and of the [`SETTINGS`]. It is searched for the names of tools.
    pub text: String,
}

/// The file that makes `location` a project, if there is one.
pub fn manifest(location: &ProjectDir) -> Option<&'static str> {
    // A requirements file in one of these directories belongs to the project above it.
    let is_support_dir = is_listed_in(scope::split(&location.dir).1, "docs doc tests test");
    MANIFESTS.into_iter().find(|name| {
        // A module of a package may be called setup.py too.
        !is_support_dir
            && location.has(name)
            && (*name != "setup.py" || location.file_contains(name, "setuptools"))
    })
}

impl<'a> PythonManifests<'a> {
    pub fn read(location: &ProjectDir<'a>) -> Self {
        let requirement_files = requirement_files(location);
        let names = requirement_files.iter().map(String::as_str).chain(SETTINGS);
        Self {
            text: names.filter_map(|name| location.text(name)).collect(),
            location: location.clone(),
            pyproject: location.toml(PYPROJECT).unwrap_or_default(),
            requirement_files,
        }
    }

    /// Whether the project depends on `package`, as far as a search for its name can tell.
    pub fn lists(&self, package: &str) -> bool {
        let manifests = [PYPROJECT, "Pipfile"]
            .into_iter()
            .chain(self.requirement_files.iter().map(String::as_str));
        let mut texts = manifests.filter_map(|name| self.location.text(name));
        let start = |lead| format!("{lead}{package}");
        texts.any(|text| {
            text.starts_with(package)
                || ["\n", "\"", "'"]
                    .map(start)
                    .iter()
                    .any(|it| text.contains(it))
        })
    }

    /// The globs of a uv workspace's members.
    pub fn workspace(&self) -> Vec<String> {
        let mut globs = self.pyproject.strings("tool.uv.workspace.members");
        let excluded = self.pyproject.strings("tool.uv.workspace.exclude");
        globs.extend(excluded.iter().map(|glob| format!("!{glob}")));
        globs
    }

    /// Every file whose change calls for another install.
    pub fn inputs(&self) -> Vec<String> {
        let mut inputs = self.location.members(&self.workspace(), PYPROJECT);
        // A requirements file may include any other.
        inputs.extend(all_requirement_files(&self.location));
        inputs.extend(SETTINGS.into_iter().chain(LOCKFILES).map(String::from));
        inputs
    }

    /// The extras or groups in the table `key` that the checks need.
    pub fn needed(&self, key: &str) -> Vec<&str> {
        let is_usual = |name: &str| DEVELOPMENT.contains(&name);
        let groups = || {
            self.pyproject
                .table(key)
                .map(|(name, items)| (name.as_str(), ProseWords::of(&items.to_string())))
        };
        let is_in_usual =
            |tool| groups().any(|(name, items)| is_usual(name) && items.contains_any(tool));
        let missing: Vec<_> = CHECK_TOOLS
            .split(' ')
            .filter(|tool| !is_in_usual(tool))
            .collect();
        let mut needed: Vec<_> = groups()
            .map(|(name, _)| name)
            .filter(|name| is_usual(name))
            .collect();
        // The smallest group that has a tool is the one that is meant for it.
        for tool in missing {
            let having = groups().filter(|(_, items)| items.contains_any(tool));
            needed.extend(
                having
                    .min_by_key(|(_, items)| items.words().count())
                    .map(|(name, _)| name),
            );
        }
        distinct(needed)
    }

    /// The extras that the checks need, tox's among them.
    pub fn extras(&self) -> Vec<String> {
        let own = self
            .needed("project.optional-dependencies")
            .into_iter()
            .map(String::from);
        let of_tox = self
            .tox("extras")
            .into_iter()
            .flat_map(|it| Vec::from_iter(it.split(',').map(|name| name.trim().to_owned())));
        distinct(own.chain(of_tox))
    }

    /// The requirements of the needed dependency groups, and of the groups that those include. We
    /// read them because pip does so only since 25.1.
    pub fn group_requirements(&self) -> Vec<String> {
        let mut groups = self.needed("dependency-groups");
        let mut next = 0;
        while let Some(name) = groups.get(next) {
            let items = self.pyproject.list(&format!("dependency-groups.{name}"));
            groups.extend(
                items
                    .iter()
                    .filter_map(|item| item.get("include-group")?.as_str()),
            );
            groups = distinct(groups);
            next += 1;
        }
        groups
            .iter()
            .flat_map(|name| self.pyproject.strings(&format!("dependency-groups.{name}")))
            .collect()
    }

    /// The list `key` of tox's default environment, without the items that hold only under some
    /// condition or have a placeholder.
    pub fn tox(&self, key: &str) -> Vec<String> {
        let ini = self
            .location
            .text("tox.ini")
            .unwrap_or_default()
            .replace("{toxinidir}/", "");
        let section = ini
            .lines()
            .skip_while(|line| line.trim_end() != "[testenv]")
            .skip(1);
        let mut lines = section.take_while(|line| !line.starts_with('['));
        let first = lines.find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix('='));
        let rest = lines.take_while(|line| !line.starts_with(char::is_alphabetic));
        let items = first
            .into_iter()
            .chain(rest)
            .map(|line| up_to(line, &["#"]).trim().to_owned());
        let items = items.chain(
            self.pyproject
                .strings(&format!("tool.tox.env_run_base.{key}")),
        );
        items
            .filter(|item| !item.is_empty() && !has_substring(item, &["{", ": "]))
            .collect()
    }

    /// Whether the readme and the sources that a build backend needs exist yet.
    pub fn has_sources(&self) -> bool {
        let readme = self
            .pyproject
            .text("project.readme")
            .or(self.pyproject.text("tool.poetry.readme"));
        readme.is_none_or(|readme| self.location.has(readme))
            && self.location.any_file(|path| {
                path.ends_with(".py") && path != "setup.py" && !scope::is_test_file(path)
            })
    }

    pub fn is_installable(&self) -> bool {
        let toml = &self.pyproject;
        let is_package = toml.has("build-system")
            || self.location.file_contains("setup.py", "setuptools")
            // With no build system named, setuptools finds the packages itself, which is only
            // reliable under `src`.
            || toml.has("project") && self.location.has_file_ending("src", ".py");
        is_package
            && toml.get("tool.uv.package").and_then(toml::Value::as_bool) != Some(false)
            && self.has_sources()
            && !self.has_ambiguous_layout()
    }

    /// Whether setuptools has to find the packages itself, and refuses to since several directories
    /// at the top could be one. Such an application is run from its checkout.
    fn has_ambiguous_layout(&self) -> bool {
        let backend = self.pyproject.text("build-system.build-backend");
        let names_packages = ["packages", "package-dir", "py-modules"]
            .iter()
            .any(|key| self.pyproject.has(&format!("tool.setuptools.{key}")));
        let could_be_package = |name: &&String| {
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|c| c.is_alphanumeric() || c == '_')
                && !is_listed_in(name, NO_PACKAGES)
        };
        backend.is_none_or(|it| it.starts_with("setuptools"))
            && !names_packages
            && self.location.first_of(&["src", "setup.py"]).is_none()
            && !self.location.file_contains("setup.cfg", "[options]")
            && self.location.dirs().iter().filter(could_be_package).count() > 1
    }

    /// Whether the files say nothing of what to install, as a lone `pytest.ini` does.
    pub fn lists_nothing(&self) -> bool {
        self.requirement_files.is_empty()
            && !["project", "build-system", "dependency-groups"]
                .iter()
                .any(|key| self.pyproject.has(key))
            && self.location.first_of(&["setup.py", "Pipfile"]).is_none()
    }

    /// The sources that an install compiles.
    pub fn compiled_sources(&self) -> Vec<String> {
        if !has_substring(
            &self.text,
            &["maturin", "Cython", "cython", "ext_modules", "scikit-build"],
        ) {
            return Vec::new();
        }
        let is_compiled = |path: &str| {
            path.rsplit_once('.')
                .is_some_and(|(_, it)| is_listed_in(it, "rs pyx pxd c cc cpp h hpp"))
        };
        self.location.all_files(is_compiled)
    }
}

fn all_requirement_files(location: &ProjectDir) -> Vec<String> {
    let under = |dir: &'static str| {
        location
            .child(dir)
            .files()
            .into_iter()
            .map(move |name| format!("{dir}/{name}"))
    };
    let files = location.files().into_iter().chain(
        ["requirements", "tests", "test"]
            .into_iter()
            .flat_map(under),
    );
    let files = files.filter(|path| {
        path.ends_with(".txt") && has_substring(path, &["requirements", "constraints"])
    });
    Vec::from_iter(BTreeSet::from_iter(files))
}

/// The main requirements file and those for development, or else one that has pytest.
fn requirement_files(location: &ProjectDir) -> Vec<String> {
    let is_usual = |path: &String| {
        ProseWords::of(path)
            .words()
            .all(|word| is_listed_in(word, "requirements txt base") || DEVELOPMENT.contains(&word))
    };
    let (mut usual, others): (Vec<_>, Vec<_>) = all_requirement_files(location)
        .into_iter()
        .partition(is_usual);
    usual.sort_by_key(String::len);
    let has_pytest = |path: &String| location.file_contains(path, "pytest");
    if !usual.iter().any(has_pytest) {
        usual.extend(others.into_iter().find(has_pytest));
    }
    usual
}
