//! Writes the scripts that stand in for programs on `PATH`.
//!
//! A build system such as CMake stores the path at which it found a program. So a shim has the same
//! path for every command in a worktree, stays there afterwards, and then only starts the program.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::runner::RunnerPaths;
use crate::process::variable_of;

pub struct Shims<'a> {
    /// Each gets a shim if it is on `PATH`. The first gives the shims' directory its name.
    pub programs: &'a [&'a str],
    /// The script's variables. Their names get the prefix `sdd_`, to hide none of the user's.
    pub settings: &'a [(&'a str, &'a str)],
    /// What follows hooks/shim.sh.
    pub script: &'a str,
}

impl Shims<'_> {
    /// Writes the shims, and puts them first on the command's `PATH`.
    pub fn install(&self, paths: &RunnerPaths<'_>, command: &mut Command) -> io::Result<()> {
        if let Some(dir) = self.write(paths, command)? {
            prepend(command, "PATH", dir, ":");
        }
        Ok(())
    }

    /// Returns the shims' directory, unless there is no shim.
    pub fn write(&self, paths: &RunnerPaths<'_>, command: &Command) -> io::Result<Option<PathBuf>> {
        let dir = paths.site.shims.join(self.programs[0]);
        let path = variable_of(command, "PATH");
        let find = |program: &str| which::which_in(program, path.as_ref(), paths.site.top).ok();
        // A shim for a program that has gone would make it seem to be installed.
        let _ = fs::remove_dir_all(&dir);
        let can_be_listed = dir.to_str().is_some_and(|dir| !dir.contains(':'));
        let Some(bash) = find("bash").filter(|_| can_be_listed) else {
            return Ok(None);
        };
        let mut has_shim = false;
        for name in self.programs {
            let Some(real) = find(name) else { continue };
            let [shims, results, real] = [&*dir, &paths.dir, &real].map(Path::to_string_lossy);
            let common = [
                ("name", *name),
                ("shims", &shims),
                ("dir", &results),
                ("real", &real),
            ];
            // Unlike dash, bash hands on variables of any name. With `-p` it reads no file of the
            // user's.
            let mut text = format!("#!{} -p\n", bash.display());
            for (setting, value) in common.iter().chain(self.settings) {
                let value = shlex::try_quote(value).map_err(io::Error::other)?;
                text += &format!("sdd_{setting}={value}\n");
            }
            text.extend([include_str!("hooks/shim.sh"), self.script]);
            fs::create_dir_all(&dir)?;
            let mut options = OpenOptions::new();
            options.write(true).create_new(true).mode(0o755);
            options.open(dir.join(name))?.write_all(text.as_bytes())?;
            has_shim = true;
        }
        Ok(has_shim.then_some(dir))
    }
}

/// Puts `entry` first in a variable that holds a list.
pub fn prepend(command: &mut Command, name: &str, entry: impl Into<OsString>, separator: &str) {
    let mut list = entry.into();
    if let Some(rest) = variable_of(command, name).filter(|rest| !rest.is_empty()) {
        list.push(separator);
        list.push(rest);
    }
    command.env(name, list);
}
