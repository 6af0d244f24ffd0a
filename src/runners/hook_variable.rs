//! Loads a hook through a variable that holds a list, even if the command replaces that variable.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use super::runner::RunnerPaths;
use super::shim::{self, Shims};

pub struct HookVariable<'a> {
    pub name: &'a str,
    /// The entry that loads the hook.
    pub hook: &'a str,
    pub separator: &'a str,
}

impl HookVariable<'_> {
    /// Puts the hook first in the variable, and shims for `programs` first on `PATH`. Returns the
    /// shims' directory.
    pub fn install(
        &self,
        paths: &RunnerPaths<'_>,
        command: &mut Command,
        programs: &[&str],
    ) -> io::Result<Option<PathBuf>> {
        shim::prepend(command, self.name, self.hook, self.separator);
        let shims = self.write_shims(paths, command, programs)?;
        if let Some(dir) = &shims {
            shim::prepend(command, "PATH", dir, ":");
        }
        Ok(shims)
    }

    /// Writes shims that put the hook back into the variable, and returns their directory.
    pub fn write_shims(
        &self,
        paths: &RunnerPaths<'_>,
        command: &Command,
        programs: &[&str],
    ) -> io::Result<Option<PathBuf>> {
        let shims = Shims {
            programs,
            settings: &[
                ("variable", self.name),
                ("hook", self.hook),
                ("separator", self.separator),
            ],
            script: include_str!("hooks/variable_shim.sh"),
        };
        shims.write(paths, command)
    }
}
