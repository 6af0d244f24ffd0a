//! Tells when a command may have failed for want of a variable that the project's example file
//! shows.

use std::fs;

use super::slot_step::SlotStep;
use crate::distinct::distinct;
use crate::plan::commands::shell;
use crate::run::CheckResult;
use crate::worker::checks::is_set;
use crate::worker::secrets::assignments;

const EXAMPLES: [&str; 4] = [".env.example", ".env.sample", ".env.template", ".env.dist"];

impl SlotStep<'_> {
    /// `result`, with the unset variables that its output or `more_output` names.
    pub fn with_unset_variables(&self, mut result: CheckResult, more_output: &str) -> CheckResult {
        let Some(command) = result
            .check
            .shell_command()
            .filter(|_| result.end.is_failure())
        else {
            return result;
        };
        let dirs = shell::directory_of(command)
            .into_iter()
            .chain([String::new()]);
        let files = dirs.flat_map(|dir| EXAMPLES.map(|name| self.shell.dir.join(&dir).join(name)));
        let examples: Vec<_> = files
            .filter_map(|file| fs::read_to_string(file).ok())
            .collect();
        let is_named = |name: &str| {
            let mut words = [&result.output, more_output]
                .into_iter()
                .flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_'));
            words.any(|word| word == name)
        };
        let shown = examples
            .iter()
            .flat_map(|text| assignments(text))
            .map(|(name, _)| name.to_string());
        let unset = distinct(shown.filter(|name| is_named(name) && !is_set(name, &self.copies)));
        result.unset_variables = unset;
        result
    }
}
