//! Tells from a command of the configuration or of a plan whether it installs or generates, and so
//! when it has to run again.

use super::Project;
use super::ecosystems::ECOSYSTEMS;
use super::project_dir::dirs_above;
use super::setup::{Setup, SetupRole};
use crate::distinct::distinct;
use crate::id::Digest;
use crate::plan::commands::shell::arguments::{after_options, program};
use crate::plan::commands::shell::programs::{PACKAGE_MANAGERS, TASK_RUNNERS};
use crate::plan::commands::shell::{self, SimpleCommand, arguments};
use crate::plan::wording::{ProseWords, is_listed_in};
use crate::plan::{Tree, scope};

/// Each row has programs, and their subcommands that install what a manifest lists.
const INSTALLERS: [(&str, &str); 7] = [
    ("npm pnpm yarn bun", "install i ci"),
    (
        "pip poetry pdm pipenv bundle composer deno playwright",
        "install",
    ),
    ("uv pdm pipenv", "sync venv pip"),
    ("mix", "deps.get"),
    ("cargo", "fetch"),
    ("dart flutter", "pub"),
    ("dotnet corepack", "restore enable"),
];

/// Each row has programs, and their subcommands that generate code from the sources.
const GENERATORS: [(&str, &str); 3] = [
    ("prisma go buf sqlc templ gqlgen", "generate"),
    (
        "flutter svelte-kit nuxt nuxi astro wrangler",
        "gen-l10n sync prepare types",
    ),
    ("build_runner", "build"),
];

#[derive(Clone, Copy, PartialEq)]
enum Preparation {
    /// It only makes ready for the next command, as `cd` does.
    Nothing,
    /// It installs what a manifest lists.
    Install,
    /// It installs Python packages, and records them nowhere.
    Pip,
    Generate,
    Unknown,
}

/// The `setup` commands of the configuration. One that only installs runs again when a manifest
/// changes, and is then followed by what the projects generate. Any other runs for every tree.
pub fn configured_setup(
    commands: &[String],
    tree: &dyn Tree,
    paths: &[String],
    projects: &[Project],
) -> Vec<Setup> {
    let only_installs = |command: &String| {
        let kinds = preparations(command);
        !kinds.contains(&Preparation::Unknown) && !kinds.contains(&Preparation::Generate)
    };
    let setup = |command: &String| {
        // `init` saves the detected commands, whose inputs are known.
        if let Some(detected) = projects
            .iter()
            .flat_map(Project::setup)
            .find(|it| it.command == *command)
        {
            return detected.clone();
        }
        let inputs = only_installs(command).then(|| inputs_digest(command, tree, paths, projects));
        Setup::new(command.clone(), inputs)
    };
    let runs_scripts = |command: &String| only_installs(command) && !command.contains("-scripts");
    let generated = projects.iter().filter(|project| {
        commands
            .iter()
            .any(|it| runs_scripts(it) && is_installed_by(project, it))
    });
    let generated = generated.flat_map(|project| project.generate.clone());
    distinct(commands.iter().map(setup).chain(generated))
}

/// Whether a command of a plan installs or generates something that later checks may need.
pub fn prepares_checks(command: &str) -> bool {
    let kinds = preparations(command);
    !kinds.contains(&Preparation::Unknown) && kinds.iter().any(|it| *it != Preparation::Nothing)
}

/// The setups that make again what a plan's `commands` made for an agent. An install that `others`
/// do already is left out.
pub fn plan_setup(
    commands: &[String],
    others: &[Setup],
    tree: &dyn Tree,
    paths: &[String],
    projects: &[Project],
) -> Vec<Setup> {
    let setup = |command: &String| {
        let kinds = preparations(command);
        let (inputs, role) = if kinds.contains(&Preparation::Generate) {
            (None, SetupRole::Generate)
        } else if kinds.contains(&Preparation::Pip)
            || !others
                .iter()
                .any(|it| shares_installer(&it.command, command))
        {
            (
                Some(inputs_digest(command, tree, paths, projects)),
                SetupRole::Install,
            )
        } else {
            return None;
        };
        Some(Setup {
            command: command.clone(),
            inputs,
            role,
        })
    };
    let is_new = |command: &&String| others.iter().all(|it| it.command != **command);
    commands.iter().filter(is_new).filter_map(setup).collect()
}

/// A digest of the manifests and lockfiles above `paths` and in the directory that `command`
/// enters, of the files that it names, and of all that the `projects`' own installs read.
fn inputs_digest(command: &str, tree: &dyn Tree, paths: &[String], projects: &[Project]) -> Digest {
    let extra = ECOSYSTEMS.iter().flat_map(|it| it.extra_inputs).copied();
    let mut names: Vec<&str> = scope::dependency_files().chain(extra).collect();
    let words: Vec<_> = parts(command).flat_map(|part| part.words).collect();
    names.extend(words.iter().map(|word| word.trim_start_matches("./")));
    let dirs = dirs_above(tree, &[paths, &words].concat());
    let installs = projects.iter().flat_map(|project| &project.install);
    let of_installs = installs.filter_map(|it| Some(it.inputs.as_ref()?.as_str().into()));
    Digest::of(
        dirs.iter()
            .flat_map(|dir| dir.contents(&names))
            .chain(of_installs),
    )
}

fn is_installed_by(project: &Project, command: &str) -> bool {
    let mut usual = project.commands.iter();
    usual.any(|it| shares_installer(it, command))
        && (project.dir.is_empty() || command.contains(&project.dir))
}

/// Whether both commands use the same installer.
fn shares_installer(one: &str, other: &str) -> bool {
    let installers = |command| -> Vec<String> {
        let programs = parts(command).filter_map(|part| {
            let words = part.word_refs();
            Some(program(arguments::unwrapped(&words).first()?).to_owned())
        });
        // The managers of one package.json stand in for each other.
        programs
            .map(|name| {
                if is_listed_in(&name, INSTALLERS[0].0) {
                    "npm".to_owned()
                } else {
                    name
                }
            })
            .filter(|name| {
                INSTALLERS
                    .iter()
                    .any(|(programs, _)| is_listed_in(name, programs))
            })
            .collect()
    };
    let others = installers(other);
    installers(one).iter().any(|name| others.contains(name))
}

fn parts(command: &str) -> impl Iterator<Item = SimpleCommand> + use<> {
    shell::parse(command)
        .into_iter()
        .flat_map(|statement| statement.parts)
}

fn preparations(command: &str) -> Vec<Preparation> {
    parts(command)
        .map(|part| preparation(arguments::unwrapped(&part.word_refs())))
        .collect()
}

fn preparation(words: &[&str]) -> Preparation {
    let Some((called, arguments)) = words.split_first() else {
        return Preparation::Nothing;
    };
    let name = program(called);
    let operands = after_options(arguments);
    let is_in = |table: &[(&str, &str)]| {
        table.iter().any(|(programs, subcommands)| {
            is_listed_in(name, programs)
                && operands
                    .first()
                    .is_some_and(|it| is_listed_in(it, subcommands))
        })
    };
    let runs_targets =
        is_listed_in(name, TASK_RUNNERS) && name != "nx" || is_listed_in(name, PACKAGE_MANAGERS);
    let names_generating =
        |target| ProseWords::of(target).contains_any("generate gen codegen typegen proto protos");
    match (name, operands) {
        ("cd" | "source" | "." | "venv", _) => Preparation::Nothing,
        ("pip" | "pip3", ["install", ..]) | ("uv", ["pip", "install", ..]) => Preparation::Pip,
        ("go", ["mod", "download", ..]) | ("yarn" | "bundle", []) => Preparation::Install,
        ("dart" | "flutter", ["run", rest @ ..] | ["pub", "run", rest @ ..]) => preparation(rest),
        ("protoc" | "grpc_tools.protoc" | "graphql-codegen", _) => Preparation::Generate,
        // A command that names packages adds them to a manifest, and our own install reads that.
        (_, [_, rest @ ..]) if is_in(&INSTALLERS[..1]) && !after_options(rest).is_empty() => {
            Preparation::Unknown
        }
        _ if is_in(&INSTALLERS) => Preparation::Install,
        _ if is_in(&GENERATORS) => Preparation::Generate,
        (_, ["run", target, ..] | [target, ..]) if runs_targets && names_generating(target) => {
            Preparation::Generate
        }
        // pnpm, Yarn and Bun also run the programs of their packages.
        (_, [tool, ..])
            if is_listed_in(name, PACKAGE_MANAGERS)
                && is_listed_in(tool, "prisma graphql-codegen") =>
        {
            preparation(operands)
        }
        _ => Preparation::Unknown,
    }
}
