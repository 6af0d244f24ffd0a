//! Reads from a plan's command and its output whether the command itself is wrong, and in what.

use super::expectations::{CommandKind, TaskFacts};
use super::judged_check::JudgedCheck;
use crate::plan::commands::shell;
use crate::plan::wording::ProseWords;
use crate::plan::{Check, scope};
use crate::results::{TestId, TestOutcome, TestSet, names_file, paths_in};
use crate::run::check_result::CheckEnd;

/// What tools print when they are called wrongly, in the wrong place, or are not installed.
const MISCALLED: &str = "usage unexpected-argument unrecognized-arguments unrecognized-option unknown-option \
     unknown-command bad-option flag-provided-but-not-defined command-not-found \
     no-module-named-pytest could-not-determine-executable-to-run could-not-read-package-json \
     enoent-no-such-file-or-directory-open could-not-find-cargo-toml go-mod-file-not-found \
     does-not-contain-main-module no-package-json missing-script no-rule-to-make-target \
     can-t-open-file no-test-files-found no-tests-found no-test-target-named \
     did-not-match-any-packages no-projects-matched no-workspaces-found no-library-targets-found";

/// What they print when a script or a target is not defined.
const UNDEFINED: &str = "missing-script no-rule-to-make-target no-test-target-named";

/// How much of a file's tests a command has to ask for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FileUse {
    Any,
    /// A file from which the command picks single tests, as in `file::test`, does not count.
    Whole,
}

impl JudgedCheck {
    /// Whether the command has failed for a script or a target that is not defined.
    pub(super) fn lacks_its_target(&self) -> bool {
        ProseWords::of(&self.now.result.output).contains_any(UNDEFINED)
    }

    /// Whether the command has only been told how its program is called. If it passes an option, or
    /// names a file of the task's, then the task may have been meant to make that call work.
    pub(super) fn lacks_arguments(&self, task: &TaskFacts) -> bool {
        let command = self.asked.shell_command().unwrap_or_default();
        let mut own_files = task.changed.iter().chain(&task.missing);
        ProseWords::of(&self.now.result.output).starts_with_any("usage")
            && !command.contains(" -")
            && !own_files.any(|file| names_file(command, file))
    }

    /// Whether this is a test command that has to fail, and passes.
    pub(super) fn has_passed_early(&self) -> bool {
        matches!(self.asked, Check::Fails { .. })
            && self.now.result.end == CheckEnd::Failed(Some(0))
    }

    /// Whether `suites` have every test that the command names after `::`.
    pub(super) fn has_its_tests_in(&self, suites: &[&TestSet]) -> bool {
        let statements = shell::parse(self.asked.shell_command().unwrap_or_default());
        let words = statements
            .iter()
            .flat_map(|it| &it.parts)
            .flat_map(|part| &part.words);
        let mut names = words
            .filter_map(|word| word.split_once(TestId::SEPARATOR))
            .filter(|(file, _)| file.contains('.'));
        names.all(|(_, name)| {
            let mut passing = suites
                .iter()
                .flat_map(|suite| suite.with(TestOutcome::Passed));
            passing.any(|id| {
                id.answers_to(name) || id.containers().any(|group| group.answers_to(name))
            })
        })
    }

    /// Whether this is a plan's command that has failed before it could say anything about the
    /// code.
    pub(super) fn reaches_no_test(&self) -> bool {
        let now = &self.now;
        self.role
            .own
            .as_ref()
            .is_some_and(|own| !own.is_required || own.kind == CommandKind::Tests)
            && self.role.project.is_none()
            && self.is_shell_command()
            && !now.tests.has_verdicts()
            && match now.result.end {
                CheckEnd::CouldNotStart => true,
                CheckEnd::Failed(Some(_)) => {
                    now.tests.starts > 0
                        || ProseWords::of(&now.result.output).contains_any(MISCALLED)
                        || now.result.output.contains(": cd: ")
                }
                CheckEnd::Failed(None)
                | CheckEnd::Passed
                | CheckEnd::TimedOut
                | CheckEnd::Unjudged => false,
            }
    }

    /// The files and directories of tests that the command names, and the files that did not load.
    pub(super) fn files_meant(&self, wanted: FileUse) -> Vec<String> {
        let statements = shell::parse(self.asked.shell_command().unwrap_or_default());
        let parts = statements
            .iter()
            .flat_map(|it| &it.parts)
            .filter(|part| part.words[0] != "cd");
        let arguments = parts
            .flat_map(|part| part.words.iter().skip(1))
            .filter(|word| !word.starts_with('-') && !word.contains('*'));
        let (picked, whole): (Vec<_>, Vec<_>) =
            arguments.partition(|word| word.contains(TestId::SEPARATOR));
        let picked: Vec<_> = picked
            .iter()
            .filter_map(|word| word.split(TestId::SEPARATOR).next())
            .collect();
        let named = whole
            .iter()
            .map(|word| word.as_str())
            .chain(picked.iter().copied())
            .flat_map(paths_in);
        let named = named
            .map(|path| path.trim_end_matches('/'))
            .filter(|path| scope::is_test_file(path) || scope::is_test_file(&format!("{path}/")));
        let tests = &self.now.tests;
        let broken = tests
            .with(TestOutcome::Broken)
            .map(|id| tests.file(id).unwrap_or(id.as_str()));
        let is_wanted = |path: &&str| wanted == FileUse::Any || !picked.contains(path);
        named
            .chain(broken)
            .filter(is_wanted)
            .map(str::to_owned)
            .collect()
    }

    /// The test command without the options that its runner has just said it does not know, if
    /// there are any.
    pub(super) fn without_rejected_options(&self, task: &TaskFacts) -> Option<String> {
        let command = self
            .asked
            .shell_command()
            .filter(|_| self.guessed_kind() == Some(CommandKind::Tests))?;
        let is_rejection = |line: &&str| {
            ProseWords::of(line).contains_any("unrecognized unknown-option bad-option")
        };
        let rejections: Vec<_> = self
            .now
            .result
            .output
            .lines()
            .filter(is_rejection)
            .collect();
        let is_rejected = |word: &str| {
            let name = word.split('=').next().unwrap_or(word);
            let mut said = rejections
                .iter()
                .flat_map(|line| line.split([' ', '=', '"', '\'', '`', ',']));
            // An option that the task speaks of outside its commands may be one that it was to add.
            let is_the_tasks = name.starts_with("--")
                && task.text.lines().any(|line| {
                    line.contains(name)
                        && !line.contains(command.rsplit("&& ").next().unwrap_or(command))
                });
            name.len() > 1
                && name.starts_with('-')
                && name != "--"
                && !is_the_tasks
                && said.any(|it| it.trim_start_matches('-') == name.trim_start_matches('-'))
        };
        let kept: Vec<_> = command
            .split(' ')
            .filter(|word| !is_rejected(word))
            .collect();
        Some(kept.join(" ")).filter(|kept| kept != command)
    }

    /// Whether the failure may be that a file is missing which the task was to write.
    pub(super) fn misses_own_file(&self, task: &TaskFacts) -> bool {
        let failing = self
            .now
            .tests
            .tests
            .values()
            .map(|test| test.output.as_str());
        let mut said = failing.chain([
            &*self.now.output,
            self.asked.shell_command().unwrap_or_default(),
        ]);
        // An import names a file without its extension.
        let is_named = |text: &str, file: &String| {
            let name = scope::split(file).1;
            let stem = name
                .split('.')
                .next()
                .filter(|stem| stem.len() > 2)
                .unwrap_or(name);
            text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')
                .any(|word| word == stem)
                || names_file(text, file)
        };
        let dir = self.asked.shell_command().and_then(shell::directory_of);
        said.any(|text| task.missing.iter().any(|file| is_named(text, file)))
            || dir.is_some_and(|dir| {
                self.now.output.contains(": cd: ")
                    && task.missing.iter().any(|file| file.starts_with(&dir))
            })
    }
}
