//! The lint, type and format checks that a Python project uses, with its own arguments.

use super::manifests::{PythonManifests, manifest};
use crate::distinct::distinct;
use crate::plan::wording::Strings;
use crate::project::automation::Automation;
use crate::project::project_dir::ProjectDir;

const LINTS: [&str; 6] = [
    "ruff check",
    "ruff format",
    "black",
    "isort",
    "flake8",
    "mypy",
];
const EXCLUDE: &str = "--extend-exclude";

/// The lints that the project's automation runs. Ruff also counts where it is both configured and
/// a dependency.
pub fn of(python: &PythonManifests) -> Vec<String> {
    let location = &python.location;
    if manifest(location).is_none() || !python.has_sources() {
        return Vec::new();
    }
    let automation = Automation::of(location);
    let is_configured = python.pyproject.has("tool.ruff")
        || location.first_of(&["ruff.toml", ".ruff.toml"]).is_some();
    let commands = |tool| {
        let mut runs = automation.arguments(tool);
        if runs.is_empty() && tool == "ruff check" && is_configured && python.lists("ruff") {
            runs.push("");
        }
        runs.into_iter().map(move |it| command(location, tool, it))
    };
    distinct(LINTS.into_iter().flat_map(commands))
}

/// `tool` with the project's `arguments`, completed so that it only reads, and only the project's
/// own files.
fn command(location: &ProjectDir, tool: &str, arguments: &str) -> String {
    let arguments = arguments.replace(&format!("{EXCLUDE} "), &format!("{EXCLUDE}="));
    let mut words: Vec<_> = arguments.split_whitespace().map(str::to_owned).collect();
    match tool {
        "ruff format" | "black" | "isort" => {
            let is_path = |word: &String| {
                !word.starts_with('-') && location.has(word.trim_matches(['.', '/']))
            };
            // The project may pipe the files' names in.
            if !words.iter().any(is_path) {
                words.push(".".to_owned());
            }
            if !words.iter().any_listed_in("--check --check-only") {
                words.insert(0, "--check".to_owned());
            }
        }
        // Only flake8 would look into the virtual environment.
        "flake8" => match words.iter_mut().find(|word| word.starts_with(EXCLUDE)) {
            Some(own) => *own += ",.venv",
            None => words.insert(0, format!("{EXCLUDE}=.venv")),
        },
        _ if words.is_empty() => words.push(".".to_owned()),
        _ => {}
    }
    format!("{tool} {}", words.join(" "))
}
