//! `cargo test`. An id is `PACKAGE::TARGET::NAME`, where the target is `lib`, `doc`, or a kind and
//! a name such as `test/api`.
//!
//! Cargo is asked to list what it builds, and the outcomes are read from the harness's text. The
//! harness gets no new argument, since a project may have its own.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::LazyLock;

use regex::Regex;

use super::cargo_artifact::{CargoArtifact, CargoMessage};
use super::libtest::{self, HarnessOutput, TerseFormat};
use super::package_run::PackageRun;
use super::runner::Runner;
use super::stand_in::{self, ToolCall};
use super::tee::{self, OwnOutput};
use crate::process::Stream;
use crate::results::TestOutcome;

pub const RUNNER: Runner = Runner {
    name: "cargo",
    install: |paths, command| stand_in::install(paths, command, "cargo"),
    read: stand_in::read,
};

/// How much output is kept to be read. A run that prints more gives no results.
const MAX_TEXT_BYTES: usize = 256 << 20;

/// The lines of cargo's own that `--quiet` hides.
static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    let verbs =
        r"Adding|Blocking|Compiling|Doc-tests|Download\w+|Finished|Locking|Running|Updating";
    let warnings = "`.* generated [0-9]+ warning|build failed, waiting";
    Regex::new(&format!("^( +({verbs}) |warning: ({warnings}))")).unwrap()
});

/// The subcommand and its position. It may follow a toolchain and options.
pub fn subcommand(args: &[String]) -> Option<(usize, &str)> {
    let takes_value = |arg: &str| ["--color", "--config", "-C", "-Z"].contains(&arg);
    args.iter()
        .map(String::as_str)
        .enumerate()
        .find(|&(at, arg)| !arg.starts_with(['-', '+']) && (at == 0 || !takes_value(&args[at - 1])))
}

pub fn test(call: &ToolCall, subcommand: usize) -> ExitCode {
    if call.has_option(&["--no-run", "--list", "--format", "-h", "--help"]) {
        return call.stand_aside();
    }
    let mut args = call.args.clone();
    let is_quiet = call.has_option(&["-q", "--quiet"]);
    let is_cargo_quiet =
        (args.iter().take_while(|arg| *arg != "--")).any(|arg| arg == "-q" || arg == "--quiet");
    let wants_json = call.has_option(&["--message-format"]);
    if wants_json && !call.args.join("=").contains("--message-format=json") {
        return call.stand_aside();
    }
    if !wants_json {
        args.insert(
            subcommand + 1,
            "--message-format=json-render-diagnostics".into(),
        );
    }
    if !call.has_option(&["--no-fail-fast"]) {
        args.insert(subcommand + 1, "--no-fail-fast".into());
    }
    // A quiet run names no target and no passing test, so its output is made from the full one.
    args.retain(|arg| arg != "-q" && arg != "--quiet");
    let mut command = call.test_command();
    command.args(args);

    let Some(run) = call.begin(RUNNER.name) else {
        return call.stand_aside();
    };
    let mut output = CargoOutput {
        wants_json,
        hides_status: is_cargo_quiet,
        terse: is_quiet.then(TerseFormat::default),
        is_merged: tee::is_merged(),
        ..CargoOutput::default()
    };
    let ending = tee::run(command, |own, stream, line| {
        output.on_line(own, stream, line)
    });
    let code = ending.as_ref().ok().and_then(|status| status.code());
    call.save(output.results(call, run, code));
    call.exit_as(ending)
}

/// Marks each package that did not compile as broken. Cargo then runs no test of any package.
pub fn add_compile_errors(run: &mut PackageRun, text: &str) {
    static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
        let verbs = "could not compile|failed to run custom build command for";
        Regex::new(&format!(r"(?m)^error: (?:{verbs}) `([^` ]+)")).unwrap()
    });
    let is_before = |line: &&str| !line.starts_with("error");
    let errors: String = text.split_inclusive('\n').skip_while(is_before).collect();
    let packages: BTreeSet<_> = FAILURE
        .captures_iter(text)
        .map(|it| it[1].to_owned())
        .collect();
    for package in packages {
        run.add(&[&package], TestOutcome::Broken, None, &errors);
        run.cut_short = true;
    }
}

#[derive(Default)]
struct CargoOutput {
    wants_json: bool,
    hides_status: bool,
    terse: Option<TerseFormat>,
    is_merged: bool,
    artifacts: Vec<CargoArtifact>,
    is_built: bool,
    build: String,
    /// Each executable that was started, by its place in `artifacts`, and what was printed then.
    targets: Vec<(usize, String)>,
    doctests: Option<String>,
    /// The text of each start of a harness, if stdout is apart from cargo's headings on stderr.
    blocks: Vec<String>,
    kept_bytes: usize,
}

impl CargoOutput {
    fn on_line(&mut self, own: &mut OwnOutput, stream: Stream, bytes: &[u8]) {
        if !self.is_built
            && bytes.starts_with(br#"{"reason":"#)
            && let Ok(message) = serde_json::from_slice(bytes)
        {
            match message {
                CargoMessage::CompilerArtifact(artifact) => self.artifacts.push(artifact),
                CargoMessage::BuildFinished => self.is_built = true,
                CargoMessage::Other => {}
            }
            if self.wants_json {
                own.print(stream, bytes);
            }
            return;
        }
        let line = String::from_utf8_lossy(bytes);
        let line = plain(&line);
        let from_cargo = self.is_merged || stream == Stream::Stderr;
        let from_harness = stream == Stream::Stdout && self.is_built;
        if !(self.hides_status && from_cargo && STATUS.is_match(&line)) {
            let terse = self.terse.as_mut().filter(|_| from_harness);
            match terse.and_then(|terse| terse.rewrite(&line)) {
                Some(rewritten) => own.print(stream, rewritten),
                None => own.print(stream, bytes),
            }
        }
        self.kept_bytes += line.len();
        if self.kept_bytes > MAX_TEXT_BYTES {
            return;
        }
        if from_cargo {
            self.keep(&line);
        } else if libtest::announced(&line).is_some() {
            self.blocks.push(line.into_owned());
        } else if let Some(block) = self.blocks.last_mut() {
            block.push_str(&line);
        }
    }

    /// Files a line under the heading that cargo printed last.
    fn keep(&mut self, line: &str) {
        // A test may run cargo too, so a heading counts only if it names what was built here.
        if let Some((_, heading)) = line.split_once("     Running ") {
            let is_named = |artifact: &CargoArtifact| {
                let name = artifact
                    .executable
                    .as_ref()
                    .and_then(|it| it.file_name()?.to_str());
                let ends = [')', '`', ' '];
                name.is_some_and(|name| {
                    ends.iter()
                        .any(|end| heading.contains(&format!("/{name}{end}")))
                })
            };
            if self.is_built
                && let Some(index) = self.artifacts.iter().position(is_named)
            {
                return self.targets.push((index, String::new()));
            }
        } else if let Some((_, name)) = line.split_once("   Doc-tests ") {
            let same = |it: &CargoArtifact| {
                it.target.name.replace('-', "_") == name.trim().replace('-', "_")
            };
            if self.artifacts.iter().any(same) {
                self.doctests.get_or_insert_default();
            }
        }
        let target = self.targets.last_mut().map(|(_, text)| text);
        self.doctests
            .as_mut()
            .or(target)
            .unwrap_or(&mut self.build)
            .push_str(line);
    }

    fn results(
        mut self,
        call: &ToolCall,
        mut run: PackageRun,
        code: Option<i32>,
    ) -> Option<PackageRun> {
        if self.kept_bytes > MAX_TEXT_BYTES {
            return None;
        }
        run.cut_short = code.is_none();
        if self.targets.is_empty() && self.doctests.is_none() {
            add_compile_errors(&mut run, &self.build);
            // Under some settings cargo runs the tests and prints no headings.
            let has_run = self
                .build
                .lines()
                .any(|line| libtest::announced(line).is_some());
            return (!has_run && self.blocks.is_empty()).then_some(run);
        }
        let mut blocks = std::mem::take(&mut self.blocks).into_iter();
        for (index, text) in &mut self.targets {
            let artifact = &self.artifacts[*index];
            call.in_worktree(artifact.dir())?;
            if !self.is_merged {
                // Blocks and headings are paired by their order, which needs one block each.
                if artifact.has_own_harness() {
                    return None;
                }
                text.insert_str(0, &blocks.next().unwrap_or_default());
            }
            add_target(&mut run, call, artifact, text, !self.is_merged)?;
        }
        if let Some(text) = &self.doctests {
            let text: String = blocks.chain([text.clone()]).collect();
            self.add_doctests(&mut run, call, &text);
        }
        Some(run)
    }

    fn add_doctests(&self, run: &mut PackageRun, call: &ToolCall, text: &str) {
        let libraries: Vec<_> = (self.artifacts.iter())
            .filter(|it| it.kind().is_none() && call.in_worktree(it.dir()).is_some())
            .collect();
        let mut found = Vec::new();
        for block in text.split("\nrunning ") {
            let output = HarnessOutput::parse(block);
            run.cut_short |= output.total.is_none() && !output.outcomes.is_empty();
            for (name, outcome) in &output.outcomes {
                let printed = output.failures.get(name).copied().unwrap_or_default();
                let place = split_doctest_name(name).zip(*outcome);
                found.extend(place.map(|(place, outcome)| (place, outcome, printed)));
            }
        }
        // Several examples of one item are told apart by their order in the file.
        found.sort_by_key(|(place, ..)| *place);
        let has_failed = found.iter().any(|(_, it, _)| *it == TestOutcome::Failed);
        run.cut_short |= !has_failed && text.contains("error: doctest failed");
        for examples in found.chunk_by(|(a, ..), (b, ..)| a.0 == b.0) {
            let ((path, ..), ..) = examples[0];
            let Some((package, file)) = doctest_home(&libraries, path) else {
                continue;
            };
            let file = call.in_worktree(&file);
            for ((_, _, item), outcome, printed) in examples {
                let item = if item.is_empty() { path } else { item };
                run.add(&[&package, "doc", item], *outcome, file.clone(), printed);
            }
        }
    }
}

fn add_target(
    run: &mut PackageRun,
    call: &ToolCall,
    artifact: &CargoArtifact,
    text: &str,
    is_paired_by_order: bool,
) -> Option<()> {
    let target = format!("{}::{}", artifact.package()?, artifact.label());
    let root = call.in_worktree(&artifact.target.src_path);
    let mut output = HarnessOutput::parse(text);
    let has_failed = output.rest.contains("error: test failed");
    if artifact.has_own_harness() && output.total.is_none() {
        let outcome = if has_failed {
            TestOutcome::Failed
        } else {
            TestOutcome::Passed
        };
        if has_failed || !run.cut_short {
            run.add(&[&target], outcome, root, text);
        }
        return Some(());
    }
    let is_in_doubt = is_paired_by_order || output.total != Some(output.outcomes.len());
    if is_in_doubt && let Some(list) = artifact.list() {
        let names = list
            .lines()
            .filter_map(|line| Some(line.rsplit_once(": ")?.0));
        let names: BTreeSet<_> = names.collect();
        output.outcomes.retain(|name, _| names.contains(name));
    }
    let mut file = (None, None);
    for (name, outcome) in &output.outcomes {
        let Some(outcome) = *outcome else { continue };
        let module = Some(name.rsplit_once("::").unwrap_or_default().0);
        if file.0 != module {
            file = (module, call.in_worktree(&artifact.file_of(name)));
        }
        let printed = output.failures.get(name).copied();
        // Under `--nocapture` the harness keeps nothing, and the panic names its test's thread.
        let panic = || text.find(&format!("thread '{name}'")).map(|at| &text[at..]);
        let printed = match outcome {
            TestOutcome::Failed => printed.or_else(panic).unwrap_or_default(),
            _ => "",
        };
        run.add(&[&target, name], outcome, file.1.clone(), printed);
    }
    let is_explained = output.total.is_some()
        && output
            .outcomes
            .values()
            .any(|it| *it == Some(TestOutcome::Failed));
    if has_failed && !is_explained {
        run.add(&[&target], TestOutcome::Broken, root, output.rest);
    } else {
        run.cut_short |= output.total != Some(output.outcomes.len());
    }
    Some(())
}

/// Splits `src/lib.rs - item (line 3)` into the path, the line and the item.
fn split_doctest_name(name: &str) -> Option<(&str, usize, &str)> {
    let (start, line) = name.strip_suffix(')')?.rsplit_once("(line ")?;
    let (path, item) = start.split_once(" - ")?;
    Some((path, line.parse().ok()?, item.trim()))
}

/// The package and the file of a doctest, whose path starts at the root of the workspace.
fn doctest_home(libraries: &[&CargoArtifact], path: &str) -> Option<(String, PathBuf)> {
    let homes = libraries.iter().filter_map(|library| {
        let root = library
            .dir()
            .ancestors()
            .find(|dir| dir.join("Cargo.lock").exists())?;
        let file = root.join(path);
        (file.starts_with(library.dir()) && file.exists()).then_some((library, file))
    });
    let (library, file) = homes.max_by_key(|(library, _)| library.dir().as_os_str().len())?;
    Some((library.package()?, file))
}

/// The line without its colours.
pub fn plain(line: &str) -> Cow<'_, str> {
    if line.contains('\x1b') {
        // The harness ends a colour with a change of character set.
        console::strip_ansi_codes(&line.replace("\x1b(B", ""))
            .into_owned()
            .into()
    } else {
        line.into()
    }
}
