//! pytest, unittest and Django. One `sitecustomize` on `PYTHONPATH` loads the hook of each.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use super::hook_variable::HookVariable;
use super::runner::{Runner, RunnerPaths};
use super::{records, shim};

pub const RUNNER: Runner = Runner {
    name: "python",
    install,
    read: records::read,
};

const FILES: [(&str, &str); 5] = [
    ("sitecustomize.py", include_str!("hooks/sitecustomize.py")),
    ("python_imports.py", include_str!("hooks/python_imports.py")),
    ("python_records.py", include_str!("hooks/python_records.py")),
    ("pytest_hook.py", include_str!("hooks/pytest_hook.py")),
    ("unittest_hook.py", include_str!("hooks/unittest_hook.py")),
];

const VARIABLE: &str = "PYTHONPATH";

/// The programs that lead to a runner.
const LAUNCHERS: [&str; 9] = [
    "python",
    "python3",
    "coverage",
    "django-admin",
    "uv",
    "poetry",
    "pdm",
    "pipenv",
    "hatch",
];

/// The files in which a project keeps its commands.
const RECIPES: [&str; 6] = [
    "Makefile",
    "makefile",
    "justfile",
    "Justfile",
    "Taskfile.yml",
    "package.json",
];

fn install(paths: &RunnerPaths<'_>, command: &mut Command) -> io::Result<()> {
    records::prepare(paths)?;
    for (name, text) in FILES {
        fs::write(paths.dir.join(name), text)?;
    }
    let variable = HookVariable {
        name: VARIABLE,
        hook: &paths.dir.to_string_lossy(),
        separator: ":",
    };
    variable.install(paths, command, &["pytest"])?;
    // Scripts find an installation's other files from the interpreter's path, so these shims are on
    // `PATH` only where they may be needed. They are always written, since a path may be stored.
    let launchers = variable.write_shims(paths, command, &LAUNCHERS)?;
    if let Some(dir) = launchers.filter(|_| may_replace_variable(paths.site.top, command)) {
        shim::prepend(command, "PATH", dir, ":");
    }
    Ok(())
}

/// Whether the variable is named by the command, by a script that it names, or by a recipe.
fn may_replace_variable(top: &Path, command: &Command) -> bool {
    const LARGEST_SCRIPT: u64 = 1 << 20;
    let arguments: Vec<_> = command.get_args().map(|it| it.to_string_lossy()).collect();
    let text = arguments.join(" ");
    let words = text.split(|c: char| c.is_whitespace() || ";&|()'\"".contains(c));
    let mut scripts = words
        .chain(RECIPES)
        .map(|word| top.join(word))
        .filter(|path| {
            fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() < LARGEST_SCRIPT)
        })
        .filter_map(|path| fs::read_to_string(path).ok());
    text.contains(VARIABLE) || scripts.any(|script| script.contains(VARIABLE))
}
