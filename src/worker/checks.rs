//! Runs one check or `setup` command and turns the way that it ended into a [`CheckResult`].
//! Whether a failure counts against the task is decided elsewhere.

use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs};

use bstr::ByteSlice;
use regex::Regex;
use regex::bytes::RegexBuilder;
use signal_hook::consts::{
    SIGALRM, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ,
};

use super::EarlyExit;
use super::secrets::assignments;
use super::shell::{LoggedRun, StepShell};
use super::tail::Tail;
use crate::plan::Check;
use crate::process::ProcessEnd;
use crate::project::Setup;
use crate::results::TestSet;
use crate::run::judge::Observation;
use crate::run::{CheckEnd, CheckResult};
use crate::slots::CopiedFiles;

/// How much of a failed command's output is kept for the next agent.
const SHOWN_BYTES: usize = 12 << 10;

/// How long a server has to answer.
const SERVER_SECONDS: &str = "20";

/// The exit codes with which curl reports an unknown host and a refused connection.
const CURL_NO_SERVER: [i32; 2] = [6, 7];

/// The signals that are sent to a program from outside, unlike those of a crash. A shell reports a
/// signal as the exit code 128 plus its number.
const SENT_SIGNALS: [i32; 11] = [
    SIGALRM, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ,
];

pub fn timeout_of(check: &Check, default: Duration) -> Duration {
    match check {
        Check::Command {
            timeout_seconds: Some(seconds),
            ..
        } => Duration::from_secs(*seconds),
        _ => default,
    }
}

pub fn run(
    shell: &StepShell<'_>,
    copies: &CopiedFiles,
    check: &Check,
    timeout: Duration,
    reads_tests: bool,
) -> Result<Observation, EarlyExit> {
    let started = Instant::now();
    let mut tests = TestSet::default();
    let timeout = timeout_of(check, timeout);
    if check.shell_command().is_none() {
        shell.note(&format!("$ {check}"));
    }
    let verdict = |passed, otherwise| {
        if passed {
            (CheckEnd::Passed, otherwise)
        } else {
            failed(otherwise)
        }
    };
    let (end, output) = match check {
        Check::Command { command, .. } => {
            let LoggedRun { end, output } = if reads_tests {
                let (run, found) = shell.script_with_tests(command, timeout)?;
                tests = found;
                run
            } else {
                shell.script(command, timeout)?
            };
            (check_end(&end), output)
        }
        Check::Fails { command } => {
            // Given a single command, bash replaces itself with that command. The `exit` keeps bash
            // alive, so that its exit code tells which signal ended the test.
            let LoggedRun { end, output } = shell.script(&format!("{command}\nexit"), timeout)?;
            match check_end(&end) {
                _ if was_killed(&end, &output) => failed(format!(
                    "{output}\na signal ended it, which is not the failure that the task asks for"
                )),
                CheckEnd::Passed => (
                    CheckEnd::Failed(Some(0)),
                    format!("{output}\nit succeeded, and the task says that it must fail"),
                ),
                CheckEnd::Failed(_) => (CheckEnd::Passed, output),
                end => (end, output),
            }
        }
        Check::FileExists { target } => verdict(
            shell.dir.join(target).exists(),
            format!("{target} does not exist"),
        ),
        Check::FileContains { target, pattern } => match fs::read(shell.dir.join(target)) {
            Ok(content) => verdict(
                matches_pattern(&content, pattern),
                format!("nothing in {target} matches {pattern}"),
            ),
            Err(error) => failed(format!("{target} cannot be read: {error}")),
        },
        Check::EnvVarSet { variable } => verdict(
            is_set(variable, copies),
            format!("{variable} is set neither in the environment nor in a `copy` file"),
        ),
        Check::ServerResponds {
            method,
            url,
            expected_status,
        } => probe_server(shell, method, url, *expected_status, timeout)?,
        Check::ManualVerify { .. } => (CheckEnd::Unjudged, String::new()),
    };
    let result = check_result(shell, check, end, &output, started);
    Ok(Observation {
        result,
        tests,
        output: if end.is_failure() {
            output
        } else {
            String::new()
        },
    })
}

/// A failure that has no exit code, with the text that explains it.
fn failed(why: String) -> (CheckEnd, String) {
    (CheckEnd::Failed(None), why)
}

pub fn run_setup(
    shell: &StepShell<'_>,
    setup: &Setup,
    timeout: Duration,
) -> Result<CheckResult, EarlyExit> {
    let started = Instant::now();
    let LoggedRun { end, output } = shell.setup(setup, timeout)?;
    Ok(check_result(
        shell,
        &Check::command(&setup.command),
        check_end(&end),
        &output,
        started,
    ))
}

fn check_result(
    shell: &StepShell<'_>,
    check: &Check,
    end: CheckEnd,
    output: &str,
    started: Instant,
) -> CheckResult {
    let output = if end == CheckEnd::Passed {
        String::new()
    } else {
        let mut tail = Tail::new(SHOWN_BYTES);
        tail.push(output.trim_start_matches('\n'));
        shell.secrets.mask(&tail.finish())
    };
    if check.shell_command().is_none() && !output.is_empty() {
        shell.note(&output);
    }
    CheckResult {
        output,
        millis: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
        ..CheckResult::new(check.clone(), end)
    }
}

/// Whether a check that has to fail was killed from outside, for example by the out-of-memory
/// killer, and so never reached a verdict. A test that crashes, as on a failed `assert` in C, was
/// not killed: it has failed.
fn was_killed(end: &ProcessEnd, output: &str) -> bool {
    /// How make, Cargo, Go, Node and Jest report that a child was killed. Their own exit codes do
    /// not show it.
    static REPORTED: LazyLock<Regex> = LazyLock::new(|| {
        let make =
            r"^g?make.*: \*\*\* .*\] (Killed|Terminated|Hangup|Interrupt|Error (129|130|137|143))$";
        let others =
            r"\(signal: \d+, SIG(KILL|TERM|HUP|INT)|^signal: (killed|terminated|hangup|interrupt)$";
        let node = r"^ +signal: 'SIG(KILL|TERM|HUP|INT)'$|terminated by another process: signal=SIG(KILL|TERM|HUP|INT)";
        Regex::new(&format!("(?m){make}|{others}|{node}")).expect("the pattern is valid")
    });
    // Vitest and pytest-xdist report only that a test process is gone. If that process crashed, it
    // has printed a fatal error too.
    let output_has = |texts: &[&str]| texts.iter().any(|text| output.contains(text));
    let lost_worker = output_has(&[
        "Error: Worker exited unexpectedly",
        "' crashed while running ",
        "node down: Not properly",
    ]) && !output_has(&["Fatal Python error", "FATAL ERROR"]);
    match end {
        ProcessEnd::Exited(0) => false,
        ProcessEnd::Exited(code) => {
            SENT_SIGNALS.contains(&(code - 128)) || REPORTED.is_match(output) || lost_worker
        }
        end => matches!(end, ProcessEnd::Killed),
    }
}

fn check_end(end: &ProcessEnd) -> CheckEnd {
    match end {
        ProcessEnd::Exited(0) => CheckEnd::Passed,
        ProcessEnd::Exited(126 | 127) | ProcessEnd::NotStarted(_) => CheckEnd::CouldNotStart,
        ProcessEnd::Exited(code) => CheckEnd::Failed(Some(*code)),
        ProcessEnd::TimedOut => CheckEnd::TimedOut,
        ProcessEnd::Killed
        | ProcessEnd::EndedAfterResult
        | ProcessEnd::FellSilent
        | ProcessEnd::Stopped => CheckEnd::Failed(None),
    }
}

/// Plans give both regular expressions and literal code such as `main()` as patterns, so either
/// reading may match.
fn matches_pattern(content: &[u8], pattern: &str) -> bool {
    content.contains_str(pattern)
        || RegexBuilder::new(pattern)
            .multi_line(true)
            .crlf(true)
            .build()
            .is_ok_and(|regex| regex.is_match(content))
}

pub fn is_set(variable: &str, copies: &CopiedFiles) -> bool {
    let sets_it = |content: &[u8]| {
        assignments(&content.to_str_lossy())
            .any(|(key, value)| key == variable && !value.is_empty())
    };
    env::vars_os().any(|(name, value)| name == variable && !value.is_empty())
        || copies.iter().any(|(_, content)| sets_it(content))
}

fn probe_server(
    shell: &StepShell<'_>,
    method: &str,
    url: &str,
    expected: u16,
    timeout: Duration,
) -> Result<(CheckEnd, String), EarlyExit> {
    let mut curl = shell.command("curl");
    curl.args([
        "--disable",
        "--silent",
        "--globoff",
        "--proto",
        "=http,https",
        "--max-time",
        SERVER_SECONDS,
        "--noproxy",
        "localhost,127.0.0.1,::1",
        "--output",
        "/dev/null",
        "--write-out",
        "%{http_code}",
        "--url",
        url,
    ]);
    match method.to_ascii_uppercase().as_str() {
        "HEAD" => curl.arg("--head"),
        method => curl.args(["--request", method]),
    };
    let LoggedRun { end, output } = shell.run_logged(curl, timeout)?;
    Ok(match end {
        ProcessEnd::Exited(0) if output == expected.to_string() => (CheckEnd::Passed, output),
        ProcessEnd::Exited(0) => failed(format!("{url} answered {output}, not {expected}")),
        ProcessEnd::Exited(code) if CURL_NO_SERVER.contains(&code) => {
            (CheckEnd::Unjudged, format!("no server is running at {url}"))
        }
        ProcessEnd::Exited(code) => failed(format!(
            "{url} gave no answer: curl exited with code {code}"
        )),
        ProcessEnd::NotStarted(_) => (CheckEnd::Unjudged, "curl is not installed".to_owned()),
        end => (check_end(&end), output),
    })
}
