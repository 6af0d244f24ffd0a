//! The layers of `docs/design.md`, held against the source.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up. A module imports from its own layer and from those below.
const LAYERS: [&[&str]; 4] = [
    &["agent", "books", "config", "error", "forge", "id", "job", "plan", "project", "run", "scope"],
    &["git", "journal", "process", "redirect", "slots"],
    &["controller", "history", "land", "step"],
    &["cli", "view"],
];

/// The product's code of each file, without tests and comments, and the top-level module that it is in.
fn sources() -> Vec<(String, PathBuf, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut pending = vec![src.clone()];
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        let within = path.strip_prefix(&src).unwrap().to_owned();
        if path.file_stem().is_some_and(|stem| stem == "tests")
            || ["lib.rs", "main.rs"].map(PathBuf::from).contains(&within)
        {
            continue;
        }
        if path.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let code: Vec<_> = product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            let module = Path::new(within.iter().next().unwrap()).file_stem().unwrap().display().to_string();
            found.push((module, within, code.join("\n")));
        }
    }
    found
}

fn layer(module: &str) -> usize {
    LAYERS.iter().position(|layer| layer.contains(&module)).unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

#[test]
fn imports_point_down_or_sideways() {
    let import = regex::Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    let mut seen = 0;
    for (module, path, code) in sources() {
        for found in import.captures_iter(&code) {
            for used in found[1].trim_matches(['{', '}']).split(',').filter_map(|item| item.trim().split("::").next()) {
                seen += 1;
                assert!(used.is_empty() || layer(used) <= layer(&module), "{} imports {used}", path.display());
            }
        }
    }
    assert!(seen > 100);
}

#[test]
fn each_effect_stays_where_it_belongs() {
    let effects = ["std::fs", "std::env", "std::process", "std::thread", "tokio::", "::now()", "::system()"];
    for (module, path, code) in sources() {
        let mut forbidden = vec!["println!", "dbg!"];
        forbidden.extend(effects.iter().filter(|_| layer(&module) == 0));
        forbidden.extend((module != "git").then_some("git2::"));
        for word in forbidden {
            assert!(!code.contains(word), "{} uses {word}", path.display());
        }
    }
}
