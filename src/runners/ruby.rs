//! RSpec and Minitest, through one hook that `RUBYOPT` loads into every Ruby.

use std::process::Command;
use std::{fs, io};

use super::hook_variable::HookVariable;
use super::records;
use super::runner::{Runner, RunnerPaths};

pub const RUNNER: Runner = Runner {
    name: "ruby",
    install,
    read: records::read,
};

fn install(paths: &RunnerPaths<'_>, command: &mut Command) -> io::Result<()> {
    let hook = paths.dir.join("ruby_hook.rb");
    // `RUBYOPT` has no way to quote a space.
    let Some(path) = hook.to_str().filter(|it| !it.contains(char::is_whitespace)) else {
        return Ok(());
    };
    records::prepare(paths)?;
    fs::write(path, include_str!("hooks/ruby_hook.rb"))?;
    let variable = HookVariable {
        name: "RUBYOPT",
        hook: &format!("-r{path}"),
        separator: " ",
    };
    let programs = ["ruby", "bundle", "rake", "rspec"];
    variable.install(paths, command, &programs).map(drop)
}
