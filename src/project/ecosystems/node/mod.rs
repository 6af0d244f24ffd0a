//! Packages and workspaces of npm, pnpm, Yarn and Bun.

mod libraries;
mod manager;
mod package;

use manager::PackageManager;
use package::{BUILD_SCRIPTS, MANIFEST, NodePackage, SOURCES, TEST_SCRIPTS};

use crate::plan::wording::Strings;
use crate::project::ecosystem::CacheKind::*;
use crate::project::ecosystem::{Ecosystem, Links, TypicalManifest};
use crate::project::project_dir::ProjectDir;
use crate::project::{Project, Setup};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect,
    sources: SOURCES,
    tools: "npm npx pnpm yarn bun bunx node jest vitest eslint",
    manifests: &[MANIFEST],
    links,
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
                ".nx",
                ".angular",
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
const STYLE_SCRIPTS: [&str; 4] = ["lint", "check", "format", "fmt"];
/// The scripts that an install runs.
const LIFECYCLE_SCRIPTS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];
/// The words of a lifecycle script that makes nothing from the sources.
const NO_GENERATORS: &str = "husky install lefthook simple-git-hooks only-allow patch-package npx \
                             npm pnpm yarn bun run || true cd .. git config --local \
                             core.hooksPath .githooks";

fn detect(dirs: &[ProjectDir], _paths: &[String]) -> Vec<Project> {
    let packages: Vec<_> = dirs.iter().filter_map(NodePackage::read).collect();
    let is_root = |package: &&NodePackage| {
        !packages
            .iter()
            .any(|other| other.has_member(package.location))
    };
    let mut projects = Vec::new();
    for root in packages.iter().filter(is_root) {
        let manager = PackageManager::of(root.location, &root.json);
        let mut whole = root_project(root, manager);
        // The root installs for its members. They keep those checks that the root's do not cover.
        let members = packages
            .iter()
            .filter(|member| root.has_member(member.location));
        let members: Vec<_> = members
            .map(|member| {
                let mut project = project(member, manager);
                project
                    .tests
                    .take_if(|_| whole.tests.is_some() && root.runs_tests_of(member));
                project.build.take_if(|_| whole.check().is_some());
                let kinds = member.lint_scripts().into_iter().zip(root.lint_scripts());
                let own = kinds.filter_map(|(own, roots)| own.filter(|_| roots.is_none()));
                project.lints = member.location.commands(own.map(|name| manager.run(name)));
                project
            })
            .collect();
        whole
            .build
            .take_if(|_| !members.is_empty() && members.iter().all(|it| it.tests.is_some()));
        let met = packages.iter().filter(|it| root.has_member(it.location));
        whole.generate.extend(libraries::builds(root, met, manager));
        projects.push(whole);
        projects.extend(members);
    }
    projects
}

/// A member depends on its workspace's own files, and on the packages that it lists.
fn links(dir: &ProjectDir) -> Links {
    let Some(package) = NodePackage::read(dir) else {
        return Links::default();
    };
    let is_workspace =
        |above: &ProjectDir| NodePackage::read(above).is_some_and(|it| it.has_member(dir));
    let workspace = dir
        .ancestors()
        .skip(1)
        .find(is_workspace)
        .map(|it| it.path(MANIFEST));
    let names = package.imports().map(|name| format!("npm:{name}"));
    let name = package.json["name"]
        .as_str()
        .map(|name| format!("npm:{name}"));
    Links {
        provides: name.into_iter().chain([dir.path(MANIFEST)]).collect(),
        needs: names.chain(workspace).collect(),
    }
}

/// The project of a package that is no workspace's member, and so has its own setup and caches.
fn root_project(package: &NodePackage, manager: PackageManager) -> Project {
    let NodePackage {
        location,
        workspaces,
        ..
    } = package;
    let mut inputs = location.members(workspaces, MANIFEST);
    // An install runs every member's scripts, and any of them may read what a task changes.
    let members = package.member_dirs();
    let members = members.iter().filter_map(NodePackage::read);
    let mut generate: Vec<_> = members.flat_map(|it| generators(&it, manager)).collect();
    generate.extend(generators(package, manager));
    inputs.extend(INPUTS.map(String::from));
    inputs.extend(
        location
            .child("patches")
            .files()
            .iter()
            .map(|name| format!("patches/{name}")),
    );
    let is_needed = !workspaces.is_empty() || package.dependencies().next().is_some();
    let install = without_hooks(package, manager.install(location));
    let mut keep = vec![if workspaces.is_empty() {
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
        install: Vec::from_iter(is_needed.then(|| location.setup(&install, &inputs))),
        generate,
        lock: manager
            .lock(location)
            .map(|it| location.command(&without_hooks(package, it))),
        keep: location.paths(&keep),
        ..project(package, manager)
    }
}

fn project(package: &NodePackage, manager: PackageManager) -> Project {
    let location = package.location;
    let scripts = [&TEST_SCRIPTS[..], &BUILD_SCRIPTS, &STYLE_SCRIPTS].concat();
    let scripts = scripts
        .into_iter()
        .filter(|name| package.script(name).is_some());
    let mut commands: Vec<_> = scripts.map(|name| manager.run(name)).collect();
    let program = manager.program();
    commands.push(format!("{program} install"));
    commands.extend((manager != PackageManager::Npm).then(|| format!("{program} add")));
    Project {
        lacks_test_script: TEST_SCRIPTS
            .iter()
            .all(|name| package.words(name).is_none()),
        build: package.build(manager).map(|it| location.command(&it)),
        lints: location.commands(
            package
                .lint_scripts()
                .into_iter()
                .flatten()
                .map(|name| manager.run(name)),
        ),
        bins: location.paths(&["node_modules/.bin"]),
        ..location.project(MANIFEST, package.tests(manager).as_deref(), &commands)
    }
}

/// What an install makes from the sources, which has to be made again when they change.
fn generators(package: &NodePackage, manager: PackageManager) -> Vec<Setup> {
    let location = package.location;
    let generates = |name: &&str| {
        package
            .script(name)
            .is_some_and(|words| !words.iter().all_listed_in(NO_GENERATORS))
    };
    let scripts = LIFECYCLE_SCRIPTS.into_iter().filter(generates);
    let run = |name| location.setup_for_each_tree(&without_hooks(package, &manager.run(name)));
    let mut setups: Vec<_> = scripts.map(run).collect();
    // Prisma's own package generates its client when it is installed.
    if package.depends_on("prisma") && location.has("prisma/schema.prisma") && setups.is_empty() {
        setups.push(location.setup("prisma generate", &["prisma/schema.prisma", MANIFEST]));
    }
    setups
}

/// On install, these tools write git hooks and git configuration, which a slot shares with the
/// user's checkout.
fn without_hooks(package: &NodePackage, command: &str) -> String {
    let tools = [
        ("husky", "HUSKY=0 "),
        ("simple-git-hooks", "SKIP_INSTALL_SIMPLE_GIT_HOOKS=1 "),
    ];
    let used = tools
        .into_iter()
        .filter(|(tool, _)| package.depends_on(tool));
    used.map(|(_, off)| off).chain([command]).collect()
}
