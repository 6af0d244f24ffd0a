//! Packages and workspaces of npm, pnpm, Yarn and Bun.

use serde_json::Value;

use super::Project;
use super::project_dir::{Members, ProjectDir};
use crate::plan::scope;

pub(super) const MANIFEST: &str = "package.json";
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
enum Manager {
    Npm,
    Pnpm,
    YarnClassic,
    Yarn,
    Bun,
}

struct Package<'a> {
    site: &'a ProjectDir<'a>,
    json: Value,
    workspaces: Vec<String>,
}

pub(super) fn detect<'a>(sites: &'a [ProjectDir<'a>]) -> Vec<Project> {
    let packages: Vec<_> = sites.iter().filter_map(Package::read).collect();
    let mut projects = Vec::new();
    for root in packages.iter().filter(|package| !packages.iter().any(|other| other.has_member(package))) {
        let manager = root.manager();
        let project = root.installed(manager);
        let is_checked = project.check.is_some();
        projects.push(project);
        // A workspace installs for its members, and tests for them unless it has no way to.
        let members = packages.iter().filter(|member| root.has_member(member));
        projects.extend(members.map(|member| {
            let project = member.project(manager);
            Project { check: project.check.filter(|_| !is_checked), ..project }
        }));
    }
    projects
}

impl<'a> Package<'a> {
    fn read(site: &'a ProjectDir<'a>) -> Option<Self> {
        let json: Value = serde_json::from_str(&site.text(MANIFEST)?).unwrap_or_default();
        let listed = json["workspaces"].as_array().or(json["workspaces"]["packages"].as_array());
        let workspaces = match site.text("pnpm-workspace.yaml") {
            Some(yaml) => pnpm_packages(&yaml),
            None => listed.into_iter().flatten().filter_map(|glob| glob.as_str().map(String::from)).collect(),
        };
        Some(Self { site, json, workspaces })
    }

    fn has_member(&self, other: &Self) -> bool {
        let dir = self.site.relative(&other.site.dir).filter(|dir| !dir.is_empty() && !self.workspaces.is_empty());
        dir.is_some_and(|dir| Members::new(&self.workspaces).has(dir))
    }

    fn manager(&self) -> Manager {
        let has = |name| self.site.has(name);
        match self.json["packageManager"].as_str().and_then(|named| named.split_once('@')) {
            Some(("npm", _)) => Manager::Npm,
            Some(("pnpm", _)) => Manager::Pnpm,
            Some(("bun", _)) => Manager::Bun,
            Some(("yarn", version)) if version.starts_with("1.") => Manager::YarnClassic,
            Some(("yarn", _)) => Manager::Yarn,
            _ if has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") => Manager::Pnpm,
            // Of two lockfiles, npm's is the one whose tool is surely installed.
            _ if has("package-lock.json") => Manager::Npm,
            _ if has(".yarnrc.yml") => Manager::Yarn,
            _ if has("yarn.lock") => Manager::YarnClassic,
            _ if has("bun.lock") || has("bun.lockb") => Manager::Bun,
            _ => Manager::Npm,
        }
    }

    fn installed(&self, manager: Manager) -> Project {
        let site = self.site;
        let install = match manager {
            Manager::Npm => "npm install --no-save --no-audit --no-fund",
            Manager::Pnpm if site.has("pnpm-lock.yaml") => "pnpm install --no-frozen-lockfile",
            Manager::Pnpm => "pnpm install --no-lockfile",
            Manager::YarnClassic => "yarn install --pure-lockfile",
            Manager::Yarn => "yarn install --no-immutable",
            Manager::Bun => "bun install --no-save",
        };
        // These would write to the hooks and the configuration that a slot shares with the user's checkout.
        let hooks = [("husky", "HUSKY=0 "), ("simple-git-hooks", "SKIP_INSTALL_SIMPLE_GIT_HOOKS=1 ")];
        let hooks = hooks.into_iter().filter(|(tool, _)| self.json["devDependencies"][tool].is_string());
        let install: String = hooks.map(|(_, off)| off).chain([install]).collect();
        let has_any = |key: &str| self.json[key].as_object().is_some_and(|listed| !listed.is_empty());
        let is_needed = !self.workspaces.is_empty()
            || ["dependencies", "devDependencies", "optionalDependencies"].into_iter().any(has_any);
        let mut inputs = site.members(&self.workspaces, MANIFEST);
        inputs.extend(INPUTS.map(String::from));
        let mut keep = vec![if self.workspaces.is_empty() { "node_modules" } else { "**/node_modules" }];
        if manager == Manager::Yarn {
            keep.extend([".pnp.*", ".yarn/cache", ".yarn/unplugged", ".yarn/install-state.gz"]);
        }
        Project {
            setup: is_needed.then(|| site.setup(&install, &inputs)),
            keep: site.paths(&keep),
            ..self.project(manager)
        }
    }

    fn project(&self, manager: Manager) -> Project {
        let tool = match manager {
            Manager::Npm => "npm",
            Manager::Pnpm => "pnpm",
            Manager::YarnClassic | Manager::Yarn => "yarn",
            Manager::Bun => "bun",
        };
        // `bun test` is Bun's own runner, not the script.
        let run = |name: &str| match name {
            "test" if manager != Manager::Bun => format!("{tool} test"),
            _ => format!("{tool} run {name}"),
        };
        let scripts = [&TEST_SCRIPTS[..], &BUILD_SCRIPTS, &STYLE_SCRIPTS].concat();
        let mut commands: Vec<_> = scripts.into_iter().filter(|name| self.script(name).is_some()).map(run).collect();
        commands.push(format!("{tool} install"));
        commands.extend((manager != Manager::Npm).then(|| format!("{tool} add")));
        let check = self.checking_script().map(run);
        Project {
            bins: self.site.paths(&["node_modules/.bin"]),
            ..self.site.project(MANIFEST, check.as_deref(), &commands)
        }
    }

    /// The words of a script and of those that it runs, unless it is a placeholder or never ends.
    fn script(&self, name: &str) -> Option<Vec<&str>> {
        let words_of = |name: &str| {
            let script = self.json["scripts"][name].as_str()?;
            let words = script.split([' ', '"', '\'', ';', '&']).filter(|word| !word.is_empty());
            (!script.contains("no test specified")).then(|| words.collect::<Vec<_>>())
        };
        let mut words = words_of(name).filter(|words| !words.is_empty())?;
        let runs = words.windows(2).filter(|pair| matches!(pair[0], "run" | "pnpm" | "yarn"));
        words.extend(runs.filter_map(|pair| words_of(pair[1])).flatten().collect::<Vec<_>>());
        let says = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        let watches_unasked = words.starts_with(&["ng", "test"]) || words.starts_with(&["karma", "start"]);
        let watches = says(&["--watch", "--watchAll", "watch", "--ui", "nodemon"])
            || (watches_unasked && !says(&["--watch=false", "--no-watch", "--single-run"]));
        (!watches).then_some(words)
    }

    fn checking_script(&self) -> Option<&'static str> {
        let test = TEST_SCRIPTS.into_iter().find_map(|name| Some((name, self.script(name)?)));
        test.filter(|(_, words)| self.has_tests_for(words)).map(|(name, _)| name).or_else(|| {
            let build = BUILD_SCRIPTS.into_iter().find(|name| self.script(name).is_some());
            build.filter(|_| self.site.any_file(|path| is_source(path) && !scope::is_configuration(path)))
        })
    }

    /// Whether a test script has anything to run yet; most runners fail when they find nothing.
    fn has_tests_for(&self, words: &[&str]) -> bool {
        let says = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&scope::split(word).1));
        if says(&["vitest", "jest", "jest.js", "react-scripts", "playwright", "bun", "turbo", "-r", "--workspaces"]) {
            let is_suite = |path: &str| [".test.", ".spec.", "__tests__/"].iter().any(|part| path.contains(part));
            self.site.any_file(|path| is_suite(path) && is_source(path))
        } else if says(&["mocha", "ava", "tap", "jasmine", "--test"]) {
            self.site.any_file(|path| is_source(path) && scope::is_test_file(path))
        } else if let ["node" | "tsx" | "sh" | "bash", file] = words {
            let file = file.trim_start_matches("./");
            !file.contains('.') || self.site.has(file)
        } else {
            true
        }
    }
}

fn is_source(path: &str) -> bool {
    const EXTENSIONS: [&str; 11] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro"];
    path.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

/// The list under `packages:`, in block or flow style.
fn pnpm_packages(yaml: &str) -> Vec<String> {
    let mut lines = yaml.lines().map(|line| line.split('#').next().unwrap_or(line));
    let first = lines.find_map(|line| line.strip_prefix("packages:"));
    let rest = lines.take_while(|line| !line.starts_with(char::is_alphabetic));
    let items = first.into_iter().chain(rest).flat_map(|line| line.split(','));
    let globs = items.map(|item| item.trim().trim_matches(['-', ' ', '[', ']', '"', '\'']));
    globs.filter(|glob| !glob.is_empty()).map(String::from).collect()
}
