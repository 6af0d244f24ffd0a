//! A sample project for each runner, as data, and the checks that every runner has to pass.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use git_sdd::results::{TestOutcome, TestReport, TestRun};
use git_sdd::runners::{Capture, CaptureSite};
use regex::Regex;
use tempfile::TempDir;

pub struct Sample {
    pub runner: &'static str,
    /// The files besides the tests.
    pub files: &'static [(&'static str, &'static str)],
    pub command: &'static str,
    pub test_file: &'static str,
    /// Whether a result names its file.
    pub tells_file: bool,
    /// What the test file holds before its tests.
    pub header: &'static str,
    pub footer: &'static str,
    /// A test called `NAME` that passes if the expression `CONDITION` is true, and otherwise fails
    /// with the message `NAME went wrong`.
    pub test: &'static str,
    /// The id of the test called `NAME`.
    pub id: &'static str,
    /// A condition that holds if the shell command `COMMAND` succeeds.
    pub shell_succeeds: &'static str,
}

pub const PASSES: &str = "1 == 1";
pub const FAILS: &str = "1 == 2";

/// The runners whose workers print in no fixed order.
const UNORDERED: [&str; 6] = ["pytest", "node", "jest", "vitest", "mocha", "bun"];

impl Sample {
    /// The text of a test file with tests of these names and conditions.
    pub fn source(&self, tests: &[(&str, &str)]) -> String {
        let tests = tests.iter().map(|(name, condition)| {
            let test = self.test.replace("NAME", name);
            test.replace("CONDITION", condition)
        });
        self.header.to_owned() + &tests.collect::<String>() + self.footer
    }

    pub fn id_of(&self, name: &str) -> String {
        self.id.replace("NAME", name)
    }

    /// A project with the test `good`, which passes, and the test `bad`, which fails.
    pub fn project(&self) -> SampleProject {
        let project = SampleProject::new(self.files);
        let source = self.source(&[("good", PASSES), ("bad", FAILS)]);
        project.write(self.test_file, &source);
        project
    }

    /// Checks that each command gives the results of the sample's own, and prints what it prints
    /// without the capture.
    pub fn assert_same_results(&self, project: &SampleProject, commands: &[&str]) {
        for command in commands {
            let run = project.run_once_unchanged(command);
            let bad = self.id_of("bad");
            let expected = [
                format!("Failed {bad}"),
                format!("Passed {}", self.id_of("good")),
            ];
            assert_eq!(outcomes(&run), expected, "{command}");
            assert_eq!((&*run.runner, run.cut_short), (self.runner, false));
            assert_output(&run, &bad, "bad went wrong");
            let file = run.tests[&bad.into()].file.as_deref();
            assert_eq!(file, self.tells_file.then_some(self.test_file));
        }
    }

    pub fn check_ways_to_start(&self, other_commands: &[&str]) {
        let project = self.project();
        project.write("Makefile", &format!("check:\n\t{}\n", self.command));
        project.write("check.sh", self.command);
        self.assert_same_results(&project, &[self.command, "make check", "sh check.sh"]);
        self.assert_same_results(&project, other_commands);

        let report = project.run(&format!("{0}; {0}", self.command));
        assert_eq!(report.runs.len(), 2);
        assert_eq!(outcomes(&report.runs[0]).len(), 2);
        assert_eq!(outcomes(&report.runs[0]), outcomes(&report.runs[1]));
    }

    pub fn check_foreign_runs_are_left_out(&self) {
        let project = self.project();
        let outside = format!(
            "cp -a . \"$(mktemp -d)/copy\" && cd \"$_\" && {}",
            self.command
        );
        assert_eq!(project.run(&outside).runs, []);

        // The inner run passes at once, and leaves a file to show that it took place.
        let nested = format!(
            "test -n \"$INNER\" && touch inner || env -u NODE_TEST_CONTEXT INNER=1 {}",
            self.command
        );
        project.write("nested.sh", &nested);
        let condition = self.shell_succeeds.replace("COMMAND", "sh nested.sh");
        project.write(self.test_file, &self.source(&[("outer", &condition)]));
        let run = project.run_once(self.command);
        assert_eq!(outcomes(&run), [format!("Passed {}", self.id_of("outer"))]);
        assert!(project.top.join("inner").exists());
    }

    pub fn check_killed_run_is_cut_short(&self) {
        let project = self.project();
        project.write("kill.sh", "kill -KILL $(cat pid)");
        let condition = self.shell_succeeds.replace("COMMAND", "sh kill.sh");
        project.write(self.test_file, &self.source(&[("kills", &condition)]));
        let command = format!("sh -c 'echo $$ >pid; exec {}'; exit $?", self.command);
        assert!(project.run_once(&command).cut_short);
    }
}

/// A worktree with a space in its path, and a home of its own.
pub struct SampleProject {
    pub top: PathBuf,
    /// The `junit` globs.
    pub junit: Vec<String>,
    home: TempDir,
}

impl SampleProject {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let top = home.path().join("work tree");
        fs::create_dir(&top).unwrap();
        symlink(tools().join("node_modules"), top.join("node_modules")).unwrap();
        let project = Self {
            top,
            junit: Vec::new(),
            home,
        };
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.top.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Runs the command with and without the capture, and checks that it ends in the same way.
    pub fn run(&self, script: &str) -> TestReport {
        self.compare(script).0
    }

    pub fn run_once(&self, script: &str) -> TestRun {
        only_run(self.run(script), script)
    }

    /// Also checks that the command prints the same lines, but for numbers.
    pub fn run_unchanged(&self, script: &str) -> TestReport {
        let (report, plain, captured) = self.compare(script);
        let mut lines = [&captured, &plain].map(printed);
        if report
            .runs
            .iter()
            .any(|run| UNORDERED.contains(&&*run.runner))
        {
            lines.iter_mut().for_each(|lines| lines.sort());
        }
        assert_eq!(lines[0], lines[1], "{script}");
        report
    }

    pub fn run_once_unchanged(&self, script: &str) -> TestRun {
        only_run(self.run_unchanged(script), script)
    }

    /// Checks that each command starts a runner that ends without having found a test.
    pub fn assert_no_tests(&self, scripts: &[&str]) {
        for script in scripts {
            let run = self.run_once_unchanged(script);
            assert_eq!((run.tests.len(), run.cut_short), (0, false), "{script}");
        }
    }

    fn compare(&self, script: &str) -> (TestReport, Output, Output) {
        let plain = self.command(script).output().unwrap();
        assert_ne!(plain.status.code(), Some(127), "{plain:?}");
        let files = self.files();
        let (report, captured) = self.capture(script);
        assert_eq!(captured.status, plain.status, "{script}: {captured:?}");
        assert_eq!(self.files(), files, "{script}");
        (report, plain, captured)
    }

    pub fn capture(&self, script: &str) -> (TestReport, Output) {
        let mut command = self.command(script);
        let site = CaptureSite {
            top: &self.top,
            shims: &self.top.with_extension("shims"),
            junit: &self.junit,
            program: Path::new(env!("CARGO_BIN_EXE_git-sdd")),
        };
        let capture = Capture::install(&mut command, site).unwrap();
        let output = command.output().unwrap();
        // The harness shows this only for a test that fails.
        println!("$ {script}\n{}", text(&output));
        (capture.read(), output)
    }

    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        // A check's two outputs share a pipe.
        command.args(["-c", &format!("exec 2>&1\n{script}")]);
        command.current_dir(&self.top).stdin(Stdio::null());
        command.env_clear().envs(tool_variables());
        command.env("HOME", self.home.path());
        command.env("TMPDIR", self.home.path());
        command
    }

    /// The worktree's files, but for cargo's build directory.
    fn files(&self) -> Vec<String> {
        let find = "find . -path ./target -prune -o -print | sort";
        let listing = self.command(find).output().unwrap();
        text(&listing).lines().map(str::to_owned).collect()
    }
}

/// Where `.ci/runners` installs the runners.
pub fn tools() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/runners")
}

pub fn tool_variables() -> [(String, String); 5] {
    let tools = tools().display().to_string();
    let rust = Path::new(env!("CARGO")).parent().unwrap().display();
    let path =
        format!("{tools}/bin:{tools}/venv/bin:{tools}/node_modules/.bin:{rust}:/usr/bin:/bin");
    let variables = [
        ("PATH", path),
        ("GOCACHE", format!("{tools}/go-cache")),
        ("TOOLS", tools),
        // Java starts in half the time with these.
        (
            "JDK_JAVA_OPTIONS",
            "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC".into(),
        ),
        ("npm_config_update_notifier", "false".into()),
    ];
    variables.map(|(name, value)| (name.to_owned(), value))
}

fn only_run(mut report: TestReport, script: &str) -> TestRun {
    assert_eq!(report.runs.len(), 1, "{script}: {report:?}");
    report.runs.remove(0)
}

pub fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&*output.stdout, &output.stderr].concat()).into_owned()
}

fn printed(output: &Output) -> Vec<String> {
    // Only the first of two runs compiles, and cargo sums up its failures if it goes on past them.
    let varying = r"(?m)^ +Compiling .*\n|^error: \d+ targets? failed:\n(    `.*\n)+|\(cached\)";
    let text = text(output);
    let text = Regex::new(varying).unwrap().replace_all(&text, "");
    // Runners print a duration only if it is long enough, and pad their rules around it.
    let durations = r"\(?[\d.]+ ?m?s\)?|\[[\d.]+ms\]|\(?Duration .*|Time: .*";
    let numbers = Regex::new(&format!(r"0x[0-9a-f]+\??|{durations}|\d[\d.]*|[= ]")).unwrap();
    numbers
        .replace_all(&text, "")
        .lines()
        .map(str::to_owned)
        .collect()
}

/// Each test as its outcome and its id, in the order of the ids.
pub fn outcomes(run: &TestRun) -> Vec<String> {
    let tests = run.tests.iter();
    let lines = tests.map(|(id, result)| format!("{:?} {id}", result.outcome));
    lines.collect()
}

pub fn assert_output(run: &TestRun, id: &str, text: &str) {
    let result = &run.tests[&id.into()];
    assert_ne!(result.outcome, TestOutcome::Passed);
    assert!(result.output.contains(text), "{id}: {}", result.output);
}
