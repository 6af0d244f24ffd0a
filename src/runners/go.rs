//! `go test`. An id is the package's import path, the test and its subtests.
//!
//! The stand-in adds `-json`, and prints the events as the text that the user asked for. The flag
//! cannot go into `GOFLAGS`, where it would make a failing `go vet` exit 0.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::{self, Write};
use std::process::ExitCode;
use std::{env, mem};

use serde::Deserialize;

use super::package_run::PackageRun;
use super::runner::Runner;
use super::stand_in::{self, ToolCall};
use super::tee::{self, OwnOutput};
use crate::process::Stream;
use crate::results::TestOutcome;

pub const RUNNER: Runner = Runner {
    name: "go",
    install: |paths, command| stand_in::install(paths, command, "go"),
    read: stand_in::read,
};

/// The flags of `go test` that are not followed by a value.
const SWITCHES: [&str; 20] = [
    "a",
    "artifacts",
    "asan",
    "benchmem",
    "buildvcs",
    "c",
    "cover",
    "failfast",
    "fullpath",
    "json",
    "linkshared",
    "modcacherw",
    "msan",
    "n",
    "race",
    "short",
    "trimpath",
    "v",
    "work",
    "x",
];

/// What the user's arguments ask `go test` to print.
#[derive(Clone, Copy, PartialEq)]
enum GoFormat {
    Json,
    Verbose,
    /// The failures and whatever the tests print, as when no package is named.
    OnePackage,
    /// One line for each package that passes.
    PackageList,
}

pub fn run(call: &ToolCall) -> ExitCode {
    // `-C DIR` has to be the first flag, on either side of the subcommand.
    let after_dir = |at: usize| match call.args.get(at) {
        Some(arg) if arg == "-C" => at + 2,
        Some(arg) if arg.starts_with("-C=") => at + 1,
        _ => at,
    };
    let subcommand = after_dir(0);
    let first = after_dir(subcommand + 1);
    if call.args.get(subcommand).is_none_or(|it| it != "test") || first > call.args.len() {
        return call.stand_aside();
    }
    let (flags, names_packages) = read_flags(&call.args[first..]);
    let is_on = |name: &str| flags.get(name).is_some_and(|value| value != "false");
    let runs_no_tests = ["c", "n", "list", "bench", "fuzz", "h", "help"]
        .into_iter()
        .any(is_on);
    if runs_no_tests || (flags.contains_key("json") && !is_on("json")) {
        return call.stand_aside();
    }
    let Some(run) = call.begin(RUNNER.name) else {
        return call.stand_aside();
    };
    let format = match (is_on("json"), is_on("v"), names_packages) {
        (true, ..) => GoFormat::Json,
        (_, true, _) => GoFormat::Verbose,
        (.., true) => GoFormat::PackageList,
        _ => GoFormat::OnePackage,
    };
    let mut command = call.test_command();
    command
        .args(&call.args[..first])
        .arg("-json")
        .args(&call.args[first..]);

    let mut output = GoOutput {
        format,
        run,
        packages: VecDeque::new(),
        build_errors: HashMap::new(),
        compiling: String::new(),
        has_failed: false,
        has_said_so: false,
    };
    let ending = tee::run(command, |own, stream, line| {
        output.on_line(own, stream, line)
    });
    let is_killed = ending.as_ref().is_ok_and(|status| status.code().is_none());
    output.run.cut_short |= is_killed || (output.has_failed && is_on("failfast"));
    let mut rest = String::new();
    for mut package in mem::take(&mut output.packages) {
        output.run.cut_short |= !package.has_ended;
        package.add_tests(&mut output.run);
        rest += &package.shown;
    }
    if output.has_failed && !output.has_said_so && names_packages && format != GoFormat::Json {
        rest += "FAIL\n";
    }
    let _ = io::stdout().write_all(rest.as_bytes());
    let _ = io::stdout().flush();
    call.save(Some(output.run));
    call.exit_as(ending)
}

/// Returns each flag's value, with those of `GOFLAGS`, and whether a package is named.
fn read_flags(args: &[String]) -> (HashMap<String, String>, bool) {
    let defaults = env::var("GOFLAGS").unwrap_or_default();
    let args = defaults
        .split_whitespace()
        .chain(args.iter().map(String::as_str));
    let mut flags = HashMap::new();
    let mut names_packages = false;
    let mut is_value = false;
    for arg in args.take_while(|arg| *arg != "-args") {
        let Some(flag) = arg.strip_prefix('-') else {
            names_packages |= !mem::take(&mut is_value);
            continue;
        };
        let flag = flag.trim_start_matches('-').trim_start_matches("test.");
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        is_value = name == flag && !SWITCHES.contains(&name);
        flags.insert(name.to_owned(), value.to_owned());
    }
    (flags, names_packages)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct GoEvent {
    action: String,
    package: String,
    test: String,
    output: String,
    import_path: String,
    failed_build: String,
}

struct GoOutput {
    format: GoFormat,
    run: PackageRun,
    /// The packages that are not yet printed, in the order in which they started.
    packages: VecDeque<GoPackage>,
    build_errors: HashMap<String, String>,
    /// The package whose errors a Go before 1.24 is printing as plain text.
    compiling: String,
    has_failed: bool,
    /// Whether Go has printed the closing `FAIL` itself.
    has_said_so: bool,
}

impl GoOutput {
    fn on_line(&mut self, own: &mut OwnOutput, stream: Stream, bytes: &[u8]) {
        let event = serde_json::from_slice::<GoEvent>(bytes).ok();
        let Some(event) = event.filter(|event| !event.action.is_empty()) else {
            own.print(stream, bytes);
            return self.on_text(&String::from_utf8_lossy(bytes));
        };
        if self.format == GoFormat::Json {
            own.print(stream, bytes);
        }
        if event.package.is_empty() {
            if self.format != GoFormat::Json {
                own.print(Stream::Stderr, &event.output);
            }
            *self.build_errors.entry(event.import_path).or_default() += &event.output;
            return;
        }
        let is_open = |it: &GoPackage| it.name == event.package && !it.has_ended;
        let at = self
            .packages
            .iter()
            .position(is_open)
            .unwrap_or(self.packages.len());
        if at == self.packages.len() {
            self.packages.push_back(GoPackage {
                name: event.package.clone(),
                ..GoPackage::default()
            });
        }
        let package = &mut self.packages[at];
        if event.test.is_empty() && event.action == "fail" {
            self.has_failed = true;
            if !package.has_ordinary_failure() {
                let errors = self.build_errors.get(&event.failed_build);
                let output = errors.unwrap_or(&package.stray);
                self.run
                    .add(&[&package.name], TestOutcome::Broken, None, output);
            }
        }
        package.on_event(&event, self.format);
        while let Some(package) = self.packages.front_mut() {
            if package.has_ended || self.format != GoFormat::PackageList {
                own.print(Stream::Stdout, mem::take(&mut package.shown));
            }
            if !package.has_ended {
                break;
            }
            package.add_tests(&mut self.run);
            self.packages.pop_front();
        }
    }

    fn on_text(&mut self, line: &str) {
        let failed = line
            .strip_prefix("FAIL\t")
            .and_then(|it| it.split_once(" ["));
        if let Some((package, _)) = failed {
            self.has_failed = true;
            let errors = self.build_errors.get(package);
            let errors = errors.or(self.build_errors.get(&self.compiling));
            self.run.add(
                &[package],
                TestOutcome::Broken,
                None,
                errors.map_or(line, |it| it),
            );
        } else if line == "FAIL\n" {
            self.has_said_so = true;
        } else {
            if let Some(name) = line
                .strip_prefix("# ")
                .and_then(|it| it.split_whitespace().next())
            {
                name.trim_end_matches("_test")
                    .clone_into(&mut self.compiling);
            }
            *self.build_errors.entry(self.compiling.clone()).or_default() += line;
        }
    }
}

#[derive(Default)]
struct GoPackage {
    name: String,
    running: HashMap<String, GoTest>,
    /// Each test's outcome and output. Under `-count`, one failure makes it a failure.
    ended: BTreeMap<String, (TestOutcome, String)>,
    /// The text that is still to be printed.
    shown: String,
    /// What was printed other than through a test's log, such as a panic.
    stray: String,
    /// Whether the tests' program reached its own verdict, which it does not after a panic.
    has_verdict: bool,
    has_ended: bool,
}

#[derive(Default)]
struct GoTest {
    output: String,
    /// The `--- FAIL` line.
    heading: String,
    /// What stands under the heading if the test fails without `-v`.
    log: String,
}

impl GoPackage {
    fn has_ordinary_failure(&self) -> bool {
        self.has_verdict
            && self
                .ended
                .values()
                .any(|(it, _)| *it == TestOutcome::Failed)
    }

    fn on_event(&mut self, event: &GoEvent, format: GoFormat) {
        let plain = match event.action.as_str() {
            "output" => self.on_output(&event.test, &event.output).to_owned(),
            "run" => {
                self.running.entry(event.test.clone()).or_default();
                return;
            }
            "pass" if event.test.is_empty() && format == GoFormat::PackageList => {
                let last_line = self.shown.trim_end().rfind('\n').map_or(0, |at| at + 1);
                self.shown.drain(..last_line);
                self.has_ended = true;
                return;
            }
            "pass" | "fail" | "skip" if event.test.is_empty() => {
                self.has_ended = true;
                return;
            }
            "pass" => self.end_test(&event.test, TestOutcome::Passed),
            "fail" => self.end_test(&event.test, TestOutcome::Failed),
            "skip" => self.end_test(&event.test, TestOutcome::Skipped),
            _ => return,
        };
        self.shown += match format {
            GoFormat::Json => "",
            GoFormat::Verbose if event.output.starts_with("=== NAME  \n") => "",
            GoFormat::Verbose => &event.output,
            GoFormat::OnePackage | GoFormat::PackageList => &plain,
        };
    }

    /// Returns what Go would print at once without `-v`.
    fn on_output<'a>(&mut self, test: &str, line: &'a str) -> &'a str {
        let starts = |words: &[&str]| words.iter().any(|it| line.trim_start().starts_with(it));
        if starts(&["=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME "]) {
            return "";
        }
        self.has_verdict |= test.is_empty() && line == "FAIL\n";
        let Some(test) = self.running.get_mut(test) else {
            self.stray += line;
            return line;
        };
        if starts(&["--- FAIL: ", "--- PASS: ", "--- SKIP: "]) {
            line.trim_start().clone_into(&mut test.heading);
            return "";
        }
        test.output += line;
        let is_logged = line.starts_with("    ");
        if !is_logged {
            self.stray += line;
        }
        if is_logged || test.heading.starts_with("--- FAIL") {
            test.log += line;
            return "";
        }
        line
    }

    /// Returns what Go would print at once without `-v`.
    fn end_test(&mut self, name: &str, outcome: TestOutcome) -> String {
        let test = self.running.remove(name).unwrap_or_default();
        if outcome != TestOutcome::Failed {
            self.ended
                .entry(name.to_owned())
                .or_insert((outcome, String::new()));
            return String::new();
        }
        let report = test.heading + &test.log;
        self.ended.insert(name.to_owned(), (outcome, test.output));
        let mut parents = name.rmatch_indices('/').map(|(at, _)| &name[..at]);
        let parent = parents.find(|it| self.running.contains_key(*it));
        let Some(parent) = parent.and_then(|it| self.running.get_mut(it)) else {
            return report;
        };
        for line in report.lines() {
            let line = format!("    {line}\n");
            parent.log += &line;
            parent.output += &line;
        }
        String::new()
    }

    fn add_tests(&mut self, run: &mut PackageRun) {
        for (name, (outcome, output)) in mem::take(&mut self.ended) {
            let names: Vec<_> = [&*self.name].into_iter().chain(name.split('/')).collect();
            run.add(&names, outcome, None, &output);
        }
    }
}
