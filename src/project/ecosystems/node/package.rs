//! What one `package.json` says: its workspace, its dependencies, and which of its scripts test or
//! check it.

use serde_json::Value;

use super::manager::PackageManager;
use crate::plan::scope;
use crate::plan::wording::{Strings, has_substring, is_listed_in, up_to};
use crate::project::project_dir::ProjectDir;

pub const MANIFEST: &str = "package.json";
pub const SOURCES: &str = "js jsx mjs cjs ts tsx mts cts vue svelte astro";
pub const TEST_SCRIPTS: [&str; 4] = ["test", "test:ci", "test:run", "test:unit"];
pub const BUILD_SCRIPTS: [&str; 3] = ["typecheck", "type-check", "build"];
/// One script of each row is a lint, if the package has any.
const LINT_SCRIPTS: [&[&str]; 3] = [
    &["lint", "lint:check", "lint:ci"],
    &[
        "typecheck",
        "type-check",
        "check-types",
        "check:types",
        "types:check",
        "tsc",
        "check",
    ],
    &[
        "format:check",
        "fmt:check",
        "check:format",
        "format-check",
        "prettier:check",
        "format",
    ],
];
const RUNNERS: &str = "vitest jest mocha ava tap jasmine --test bun";
/// The words by which a script runs the scripts of a workspace's members.
const RECURSIVE: &str = "turbo nx lerna --recursive --workspaces -ws workspaces";

pub struct NodePackage<'a> {
    pub location: &'a ProjectDir<'a>,
    pub json: Value,
    pub workspaces: Vec<String>,
}

impl<'a> NodePackage<'a> {
    pub fn read(location: &'a ProjectDir<'a>) -> Option<Self> {
        let json = location.json(MANIFEST)?;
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

    pub fn has_member(&self, other: &ProjectDir) -> bool {
        self.location.has_member(&self.workspaces, other)
    }

    pub fn member_dirs(&self) -> Vec<ProjectDir<'a>> {
        let manifests = self.location.members(&self.workspaces, MANIFEST);
        manifests
            .iter()
            .map(|it| self.location.child(scope::split(it).0))
            .collect()
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &String> {
        let tables = ["dependencies", "devDependencies", "optionalDependencies"];
        tables
            .into_iter()
            .filter_map(|key| self.json[key].as_object())
            .flat_map(|it| it.keys())
    }

    /// The packages that its code may import, which include those that its users have to supply.
    pub fn imports(&self) -> impl Iterator<Item = &String> {
        let peers = self.json["peerDependencies"].as_object().into_iter();
        self.dependencies().chain(peers.flat_map(|it| it.keys()))
    }

    pub fn depends_on(&self, name: &str) -> bool {
        self.dependencies().any(|it| it == name)
    }

    /// The words of the script `name`, and of the scripts that it runs. Returns `None` if the
    /// script is missing, or is npm's placeholder.
    pub fn words(&self, name: &str) -> Option<Vec<&str>> {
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
        Some(words)
    }

    /// The same, unless the script watches files and so never ends.
    pub fn script(&self, name: &str) -> Option<Vec<&str>> {
        self.words(name).filter(|words| !watches(words))
    }

    fn first_script(&self, names: &[&'static str]) -> Option<(&'static str, Vec<&str>)> {
        names
            .iter()
            .find_map(|&name| Some((name, self.script(name)?)))
    }

    /// The command that runs the package's tests, if it has any yet.
    pub fn tests(&self, manager: PackageManager) -> Option<String> {
        if let Some((name, words)) = self.first_script(&TEST_SCRIPTS) {
            return self.has_tests_for(&words).then(|| manager.run(name));
        }
        let command = match self.words("test").as_deref() {
            Some(["ng", "test", ..]) => manager.run_with("test", "--watch=false"),
            // In a workspace, the members' own scripts say how their tests run.
            _ if self.location.has("nx.json") => {
                "nx run-many --targets=test --skip-nx-cache".to_owned()
            }
            _ if !self.workspaces.is_empty() => return None,
            _ if self.depends_on("vitest") => "vitest run".to_owned(),
            _ if self.depends_on("jest") => "jest".to_owned(),
            _ if manager == PackageManager::Bun => "bun test".to_owned(),
            _ if self.location.any_file(|path| {
                is_suite(path)
                    && path.ends_with("js")
                    && self.location.file_contains(path, "node:test")
            }) =>
            {
                "node --test".to_owned()
            }
            _ => return None,
        };
        self.has_tests_for(&["vitest"]).then_some(command)
    }

    /// A build or a type check, if there are sources for it.
    pub fn build(&self, manager: PackageManager) -> Option<String> {
        let (name, _) = self.first_script(&BUILD_SCRIPTS)?;
        self.has_sources().then(|| manager.run(name))
    }

    /// The package's lint script of each kind, if it has one.
    pub fn lint_scripts(&self) -> [Option<&'static str>; 3] {
        let only_checks = |name: &&&str| {
            self.script(name).is_some_and(|words| {
                let has_word = |wanted| words.iter().any_listed_in(wanted);
                !has_word("--fix --write -w --apply")
                    && match **name {
                        "format" => has_word("--check -c"),
                        // The name may also stand for everything, tests and all.
                        "check" => {
                            has_word("astro svelte-check tsc biome")
                                && !has_word(RUNNERS)
                                && !has_word("test")
                        }
                        _ => true,
                    }
            })
        };
        LINT_SCRIPTS.map(|names| {
            names
                .iter()
                .find(only_checks)
                .copied()
                .filter(|_| self.has_sources())
        })
    }

    /// Whether this workspace's own test script runs the tests of its `member` too.
    pub fn runs_tests_of(&self, member: &Self) -> bool {
        let Some((_, words)) = self.first_script(&TEST_SCRIPTS) else {
            return self.location.has("nx.json");
        };
        let theirs = member
            .first_script(&TEST_SCRIPTS)
            .map(|(_, words)| words)
            .unwrap_or_default();
        // A runner that is given paths or settings of its own may never reach the member.
        let names_paths = words
            .iter()
            .any(|word| word.contains('/') || word.contains('.'));
        let is_whole =
            |word: &&str| is_listed_in(word, RUNNERS) && theirs.contains(word) && !names_paths;
        let names_member = |word: &&str| {
            let value = word
                .rsplit('=')
                .next()
                .unwrap_or(word)
                .trim_start_matches("./");
            member.json["name"] == value
                || self.location.relative(&member.location.dir) == Some(value)
        };
        let picks_members = words
            .iter()
            .any(|word| has_substring(word, &["--filter", "--scope", "--project"]));
        words.iter().any(names_member)
            || !picks_members && (is_recursive(&words) || words.iter().any(is_whole))
    }

    fn has_sources(&self) -> bool {
        self.location
            .any_file(|path| is_source(path) && !scope::is_configuration(path))
    }

    /// Whether a test script has anything to run yet; most runners fail when they find nothing.
    fn has_tests_for(&self, words: &[&str]) -> bool {
        let has_word = |wanted| {
            words
                .iter()
                .any(|word| is_listed_in(scope::split(word).1, wanted))
        };
        let is_for_tests = |path: &str| is_source(path) && scope::is_test_file(path);
        let declares_tests = |path: &str| {
            is_for_tests(path)
                && self
                    .location
                    .text(path)
                    .is_some_and(|it| has_substring(&it, &["it(", "test("]))
        };
        if has_word("vitest jest jest.js react-scripts playwright") {
            self.location.any_file(is_suite)
                || self.names_own_tests(words) && self.location.any_file(declares_tests)
        } else if has_word("mocha ava tap jasmine --test bun") || is_recursive(words) {
            self.location.any_file(is_for_tests)
        } else if let ["node" | "tsx" | "sh" | "bash", file] = words {
            let file = file.trim_start_matches("./");
            !file.contains('.') || self.location.has(file)
        } else {
            true
        }
    }

    /// Whether the runner's settings say what a test file is called.
    fn names_own_tests(&self, words: &[&str]) -> bool {
        let mut files = self.location.files();
        files.retain(|name| {
            name == MANIFEST
                || scope::is_test_configuration(name)
                || name.starts_with("vite.config.")
        });
        files.extend(
            words
                .iter()
                .map(|word| word.trim_start_matches("--config=").to_owned()),
        );
        let mut texts = files.iter().filter_map(|name| self.location.text(name));
        texts.any(|text| has_substring(&text, &["testMatch", "testRegex", "include:"]))
    }
}

fn is_recursive(words: &[&str]) -> bool {
    // To other programs, `-r` means a module to load first.
    words.iter().any_listed_in(RECURSIVE) || words.contains(&"pnpm") && words.contains(&"-r")
}

fn watches(words: &[&str]) -> bool {
    let has_word = |wanted| words.iter().any_listed_in(wanted);
    let by_default = words.starts_with(&["ng", "test"]) || words.starts_with(&["karma", "start"]);
    has_word("--watch --watchAll watch --ui nodemon")
        || by_default && !has_word("--watch=false --no-watch --single-run")
}

fn is_source(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| is_listed_in(extension, SOURCES))
}

fn is_suite(path: &str) -> bool {
    has_substring(path, &[".test.", ".spec.", "__tests__/"]) && is_source(path)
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
