//! Packages and workspaces of npm, pnpm, Yarn and Bun.

use serde_json::Value;

use super::detected::Project;
use super::ecosystem::CacheKind::*;
use super::ecosystem::{Ecosystem, TypicalManifest};
use super::project_dir::ProjectDir;
use crate::plan::scope;
use crate::plan::wording::{Strings, has_substring, is_listed_in, up_to};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect,
    extra_inputs: &[],
    typical_manifest: Some(TypicalManifest {
        name: MANIFEST,
        text: r#"{"scripts": {"test": "jest", "build": "tsc", "typecheck": "tsc", "lint": "eslint"},
            "devDependencies": {"jest": "*"}}"#,
    }),
    caches: &[
        (Byproduct, &[".eslintcache", "*.tsbuildinfo"]),
        (
            Volatile,
            &[
                ".next",
                ".nuxt",
                ".parcel-cache",
                ".svelte-kit",
                ".turbo",
                ".vite",
                ".vite-temp",
                ".vitest",
            ],
        ),
        (Rebuilt, &["*.tsbuildinfo"]),
        (Dependencies, &["node_modules", "bower_components"]),
        (AlwaysKept, &["node_modules"]),
    ],
};

const MANIFEST: &str = "package.json";
/// The files that an install reads.
const INPUTS: [&str; 10] = [
    MANIFEST,
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    ".npmrc",
    ".yarnrc.yml",
];
const TEST_SCRIPTS: [&str; 4] = ["test", "test:ci", "test:run", "test:unit"];
const BUILD_SCRIPTS: [&str; 3] = ["typecheck", "type-check", "build"];
const STYLE_SCRIPTS: [&str; 4] = ["lint", "check", "format", "fmt"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum PackageManager {
    Npm,
    Pnpm,
    YarnClassic,
    Yarn,
    Bun,
}

struct NodePackage<'a> {
    location: &'a ProjectDir<'a>,
    json: Value,
    workspaces: Vec<String>,
}

fn detect(dirs: &[ProjectDir], _paths: &[String]) -> Vec<Project> {
    let packages: Vec<_> = dirs.iter().filter_map(NodePackage::read).collect();
    let mut projects = Vec::new();
    for root in packages
        .iter()
        .filter(|package| !packages.iter().any(|other| other.has_member(package)))
    {
        let manager = root.manager();
        let project = root.root_project(manager);
        let is_checked = project.check.is_some();
        projects.push(project);
        // The root installs for its members. Its check also covers them, so they keep their own
        // only if it has none.
        let members = packages.iter().filter(|member| root.has_member(member));
        projects.extend(members.map(|member| {
            let mut project = member.project(manager);
            project.check.take_if(|_| is_checked);
            project
        }));
    }
    projects
}

impl<'a> NodePackage<'a> {
    fn read(location: &'a ProjectDir<'a>) -> Option<Self> {
        let json: Value = serde_json::from_str(&location.text(MANIFEST)?).unwrap_or_default();
        let listed = json["workspaces"]
            .as_array()
            .or(json["workspaces"]["packages"].as_array());
        let workspaces = match location.text("pnpm-workspace.yaml") {
            Some(yaml) => pnpm_packages(&yaml),
            None => listed
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .map(String::from)
                .collect(),
        };
        Some(Self {
            location,
            json,
            workspaces,
        })
    }

    fn has_member(&self, other: &Self) -> bool {
        self.location.has_member(&self.workspaces, other.location)
    }

    fn manager(&self) -> PackageManager {
        let has = |name| self.location.has(name);
        match self.json["packageManager"]
            .as_str()
            .and_then(|named| named.split_once('@'))
        {
            Some(("npm", _)) => PackageManager::Npm,
            Some(("pnpm", _)) => PackageManager::Pnpm,
            Some(("bun", _)) => PackageManager::Bun,
            Some(("yarn", version)) if version.starts_with("1.") => PackageManager::YarnClassic,
            Some(("yarn", _)) => PackageManager::Yarn,
            _ if has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") => PackageManager::Pnpm,
            // If there are several lockfiles, npm's is preferred to those below, because npm is
            // surely installed.
            _ if has("package-lock.json") => PackageManager::Npm,
            _ if has(".yarnrc.yml") => PackageManager::Yarn,
            _ if has("yarn.lock") => PackageManager::YarnClassic,
            _ if has("bun.lock") || has("bun.lockb") => PackageManager::Bun,
            _ => PackageManager::Npm,
        }
    }

    /// The project of a package that is no workspace's member, and so has its own setup and caches.
    fn root_project(&self, manager: PackageManager) -> Project {
        let location = self.location;
        let install = match manager {
            PackageManager::Npm => "npm install --no-save --no-audit --no-fund",
            PackageManager::Pnpm if location.has("pnpm-lock.yaml") => {
                "pnpm install --no-frozen-lockfile"
            }
            PackageManager::Pnpm => "pnpm install --no-lockfile",
            PackageManager::YarnClassic => "yarn install --pure-lockfile",
            PackageManager::Yarn => "yarn install --no-immutable",
            PackageManager::Bun => "bun install --no-save",
        };
        // On install, these tools write git hooks and git configuration, which a slot shares with
        // the user's checkout.
        let hooks = [
            ("husky", "HUSKY=0 "),
            ("simple-git-hooks", "SKIP_INSTALL_SIMPLE_GIT_HOOKS=1 "),
        ];
        let hooks = hooks
            .into_iter()
            .filter(|(tool, _)| self.json["devDependencies"][tool].is_string());
        let install: String = hooks.map(|(_, off)| off).chain([install]).collect();
        let has_any = |key: &str| {
            self.json[key]
                .as_object()
                .is_some_and(|listed| !listed.is_empty())
        };
        let is_needed = !self.workspaces.is_empty()
            || ["dependencies", "devDependencies", "optionalDependencies"]
                .into_iter()
                .any(has_any);
        let members = location.members(&self.workspaces, MANIFEST);
        let mut keep = vec![if self.workspaces.is_empty() {
            "node_modules"
        } else {
            "**/node_modules"
        }];
        if manager == PackageManager::Yarn {
            keep.extend([
                ".pnp.*",
                ".yarn/cache",
                ".yarn/unplugged",
                ".yarn/install-state.gz",
            ]);
        }
        Project {
            setup: is_needed.then(|| location.setup(&install, members, &INPUTS)),
            keep: location.paths(&keep),
            ..self.project(manager)
        }
    }

    fn project(&self, manager: PackageManager) -> Project {
        let tool = match manager {
            PackageManager::Npm => "npm",
            PackageManager::Pnpm => "pnpm",
            PackageManager::YarnClassic | PackageManager::Yarn => "yarn",
            PackageManager::Bun => "bun",
        };
        // `bun test` is Bun's own runner, not the script.
        let run = |name: &str| match name {
            "test" if manager != PackageManager::Bun => format!("{tool} test"),
            _ => format!("{tool} run {name}"),
        };
        let scripts = [&TEST_SCRIPTS[..], &BUILD_SCRIPTS, &STYLE_SCRIPTS].concat();
        let mut commands: Vec<_> = scripts
            .into_iter()
            .filter(|name| self.script(name).is_some())
            .map(run)
            .collect();
        commands.push(format!("{tool} install"));
        commands.extend((manager != PackageManager::Npm).then(|| format!("{tool} add")));
        let check = self.checking_script().map(run);
        Project {
            bins: self.location.paths(&["node_modules/.bin"]),
            ..self.location.project(MANIFEST, check.as_deref(), &commands)
        }
    }

    /// The words of the script `name`, and of the scripts that it runs. Returns `None` if the
    /// script is missing, is npm's placeholder, or watches files and so never ends.
    fn script(&self, name: &str) -> Option<Vec<&str>> {
        let words_of = |name: &str| {
            let script = self.json["scripts"][name].as_str()?;
            let words = script
                .split([' ', '"', '\'', ';', '&'])
                .filter(|word| !word.is_empty());
            (!script.contains("no test specified")).then(|| words.collect::<Vec<_>>())
        };
        let mut words = words_of(name).filter(|words| !words.is_empty())?;
        let runs = words
            .windows(2)
            .filter(|pair| matches!(pair[0], "run" | "pnpm" | "yarn"));
        words.extend(
            runs.filter_map(|pair| words_of(pair[1]))
                .flatten()
                .collect::<Vec<_>>(),
        );
        let has_word = |wanted| words.iter().any_listed_in(wanted);
        let watches_by_default =
            words.starts_with(&["ng", "test"]) || words.starts_with(&["karma", "start"]);
        let watches = has_word("--watch --watchAll watch --ui nodemon")
            || (watches_by_default && !has_word("--watch=false --no-watch --single-run"));
        (!watches).then_some(words)
    }

    /// The script to use as the check: a test script if it has tests to run, or else a build script
    /// if there are sources.
    fn checking_script(&self) -> Option<&'static str> {
        let first_of = |names: &[&'static str]| {
            names
                .iter()
                .find_map(|&name| Some((name, self.script(name)?)))
        };
        if let Some((test, words)) = first_of(&TEST_SCRIPTS)
            && self.has_tests_for(&words)
        {
            return Some(test);
        }
        let (build, _) = first_of(&BUILD_SCRIPTS)?;
        self.location
            .any_file(|path| is_source(path) && !scope::is_configuration(path))
            .then_some(build)
    }

    /// Whether a test script has anything to run yet; most runners fail when they find nothing.
    fn has_tests_for(&self, words: &[&str]) -> bool {
        let has_word = |wanted| {
            words
                .iter()
                .any(|word| is_listed_in(scope::split(word).1, wanted))
        };
        if has_word("vitest jest jest.js react-scripts playwright bun turbo -r --workspaces") {
            let is_suite = |path: &str| has_substring(path, &[".test.", ".spec.", "__tests__/"]);
            self.location
                .any_file(|path| is_suite(path) && is_source(path))
        } else if has_word("mocha ava tap jasmine --test") {
            self.location
                .any_file(|path| is_source(path) && scope::is_test_file(path))
        } else if let ["node" | "tsx" | "sh" | "bash", file] = words {
            let file = file.trim_start_matches("./");
            !file.contains('.') || self.location.has(file)
        } else {
            true
        }
    }
}

fn is_source(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| {
        is_listed_in(extension, "js jsx mjs cjs ts tsx mts cts vue svelte astro")
    })
}

/// Reads the list under `packages:` in `pnpm-workspace.yaml`, in YAML's block or flow style.
fn pnpm_packages(yaml: &str) -> Vec<String> {
    let mut lines = yaml.lines().map(|line| up_to(line, &["#"]));
    let first = lines.find_map(|line| line.strip_prefix("packages:"));
    let rest = lines.take_while(|line| !line.starts_with(char::is_alphabetic));
    let items = first
        .into_iter()
        .chain(rest)
        .flat_map(|line| line.split(','));
    let globs = items.map(|item| item.trim().trim_matches(['-', ' ', '[', ']', '"', '\'']));
    globs
        .filter(|glob| !glob.is_empty())
        .map(String::from)
        .collect()
}
