//! `node --test`, Vitest, Jest and Mocha. One module in `NODE_OPTIONS` loads the hook of each.
//!
//! No hook adds a reporter or an option, since those would replace or clash with the user's own.

use std::os::unix::fs::symlink;
use std::process::Command;
use std::{fs, io};

use super::hook_variable::HookVariable;
use super::records;
use super::runner::{Runner, RunnerPaths};

pub const RUNNER: Runner = Runner {
    name: "node",
    install,
    read: records::read,
};

const FILES: [(&str, &str); 6] = [
    ("node_preload.cjs", include_str!("hooks/node_preload.cjs")),
    ("node_records.cjs", include_str!("hooks/node_records.cjs")),
    (
        "node_test_hook.cjs",
        include_str!("hooks/node_test_hook.cjs"),
    ),
    ("vitest_hook.cjs", include_str!("hooks/vitest_hook.cjs")),
    ("jest_hook.cjs", include_str!("hooks/jest_hook.cjs")),
    ("mocha_hook.cjs", include_str!("hooks/mocha_hook.cjs")),
];

fn install(paths: &RunnerPaths<'_>, command: &mut Command) -> io::Result<()> {
    records::prepare(paths)?;
    // Coverage tools and transpilers pass over a directory of this name.
    let modules = paths.dir.join("node_modules");
    fs::create_dir(&modules)?;
    for (name, text) in FILES {
        fs::write(modules.join(name), text)?;
    }
    let preload = modules.join("node_preload.cjs");
    let variable = HookVariable {
        name: "NODE_OPTIONS",
        hook: &format!("--require={}", quote(&preload.to_string_lossy())),
        separator: " ",
    };
    // The preloaded module puts the shim back on `PATH`, and finds it through this link.
    let shims = variable.install(paths, command, &["node"])?;
    shims.map_or(Ok(()), |shims| symlink(shims, paths.dir.join("shims")))
}

/// Some programs split `NODE_OPTIONS` themselves and know no quotes, so a plain path gets none.
fn quote(path: &str) -> String {
    if path.contains([' ', '"', '\\']) {
        format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        path.to_owned()
    }
}
