//! Running one check, of any kind.

use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs};

use bstr::ByteSlice;
use regex::Regex;
use regex::bytes::RegexBuilder;
use signal_hook::consts::{
    SIGALRM, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ,
};

use super::Halt;
use super::secrets::assignments;
use super::shell::{Logged, Shell};
use crate::plan::Check;
use crate::process::ProcessEnd;
use crate::project::Setup;
use crate::run::job::{CheckEnd, CheckResult};
use crate::slots::Copies;

const SERVER_SECONDS: &str = "20";

/// How curl says that it found no such host, or nothing listening there.
const CURL_NO_SERVER: [i32; 2] = [6, 7];

/// The signals that come from outside a program. A shell reports one as 128 plus its number.
const SENT_SIGNALS: [i32; 11] =
    [SIGALRM, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ];

pub(super) fn time_for(check: &Check, default: Duration) -> Duration {
    match check {
        Check::Command { timeout_seconds: Some(seconds), .. } => Duration::from_secs(*seconds),
        _ => default,
    }
}

pub(super) fn run(shell: &Shell<'_>, copies: &Copies, check: &Check, timeout: Duration) -> Result<CheckResult, Halt> {
    let started = Instant::now();
    let timeout = time_for(check, timeout);
    if check.shell().is_none() {
        shell.note(&format!("$ {check}"));
    }
    let verdict =
        |holds: bool, otherwise: String| (if holds { CheckEnd::Passed } else { CheckEnd::Failed(None) }, otherwise);
    let (end, output) = match check {
        Check::Command { command, .. } => {
            let Logged { ending, output } = shell.script(command, timeout)?;
            (end_of(&ending), output)
        }
        Check::Fails { command } => {
            // Without a further command, bash would become the test, and could not say which signal ended it.
            let Logged { ending, output } = shell.script(&format!("{command}\nexit"), timeout)?;
            match end_of(&ending) {
                _ if was_killed(&ending, &output) => (
                    CheckEnd::Failed(None),
                    format!("{output}\na signal ended it, which is not the failure that the task asks for"),
                ),
                CheckEnd::Passed => {
                    (CheckEnd::Failed(Some(0)), format!("{output}\nit succeeded, and the task says that it must fail"))
                }
                CheckEnd::Failed(_) => (CheckEnd::Passed, output),
                end => (end, output),
            }
        }
        Check::FileExists { target } => verdict(shell.dir.join(target).exists(), format!("{target} does not exist")),
        Check::FileContains { target, pattern } => match fs::read(shell.dir.join(target)) {
            Ok(content) => verdict(holds_pattern(&content, pattern), format!("nothing in {target} matches {pattern}")),
            Err(error) => verdict(false, format!("{target} cannot be read: {error}")),
        },
        Check::EnvVarSet { variable } => verdict(
            is_set(variable, copies),
            format!("{variable} is set neither in the environment nor in a `copy` file"),
        ),
        Check::ServerResponds { method, url, expected_status } => {
            ask_server(shell, method, url, *expected_status, timeout)?
        }
        Check::ManualVerify { .. } => (CheckEnd::Unjudged, String::new()),
    };
    Ok(result(shell, check, end, &output, started))
}

pub(super) fn run_setup(shell: &Shell<'_>, setup: &Setup, timeout: Duration) -> Result<CheckResult, Halt> {
    let started = Instant::now();
    let Logged { ending, output } = shell.setup(&setup.command, timeout)?;
    Ok(result(shell, &Check::command(&setup.command), end_of(&ending), &output, started))
}

fn result(shell: &Shell<'_>, check: &Check, end: CheckEnd, output: &str, started: Instant) -> CheckResult {
    let output = if end == CheckEnd::Passed {
        String::new()
    } else {
        shell.secrets.mask(output.trim_start_matches('\n')).into_owned()
    };
    if check.shell().is_none() && !output.is_empty() {
        shell.note(&output);
    }
    CheckResult {
        check: check.clone(),
        end,
        output,
        millis: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
    }
}

/// For a check that has to fail: whether it was ended from outside, as by the out-of-memory killer, and so never gave its
/// verdict. A test that crashes, as on a failed `assert` in C, has failed.
fn was_killed(ending: &ProcessEnd, output: &str) -> bool {
    /// How make, Cargo, Go, Node and Jest, which exit with a code of their own, say so of a program that they ran.
    static REPORTED: LazyLock<Regex> = LazyLock::new(|| {
        let make = r"^g?make.*: \*\*\* .*\] (Killed|Terminated|Hangup|Interrupt|Error (129|130|137|143))$";
        let others = r"\(signal: \d+, SIG(KILL|TERM|HUP|INT)|^signal: (killed|terminated|hangup|interrupt)$";
        let node = r"^ +signal: 'SIG(KILL|TERM|HUP|INT)'$|terminated by another process: signal=SIG(KILL|TERM|HUP|INT)";
        Regex::new(&format!("(?m){make}|{others}|{node}")).expect("the pattern is valid")
    });
    // Vitest and pytest-xdist say only that a worker is gone. One that crashed has printed why.
    let says = |texts: &[&str]| texts.iter().any(|text| output.contains(text));
    let lost_worker =
        says(&["Error: Worker exited unexpectedly", "' crashed while running ", "node down: Not properly"])
            && !says(&["Fatal Python error", "FATAL ERROR"]);
    match ending {
        ProcessEnd::Exited(0) => false,
        ProcessEnd::Exited(code) => SENT_SIGNALS.contains(&(code - 128)) || REPORTED.is_match(output) || lost_worker,
        ending => matches!(ending, ProcessEnd::Killed),
    }
}

fn end_of(ending: &ProcessEnd) -> CheckEnd {
    match ending {
        ProcessEnd::Exited(0) => CheckEnd::Passed,
        ProcessEnd::Exited(126 | 127) | ProcessEnd::NotStarted(_) => CheckEnd::CouldNotStart,
        ProcessEnd::Exited(code) => CheckEnd::Failed(Some(*code)),
        ProcessEnd::TimedOut => CheckEnd::TimedOut,
        ProcessEnd::Killed | ProcessEnd::Dismissed | ProcessEnd::Stopped => CheckEnd::Failed(None),
    }
}

/// Plans write both regular expressions and plain code here, such as `main()`.
fn holds_pattern(content: &[u8], pattern: &str) -> bool {
    content.contains_str(pattern)
        || RegexBuilder::new(pattern).multi_line(true).crlf(true).build().is_ok_and(|regex| regex.is_match(content))
}

fn is_set(variable: &str, copies: &Copies) -> bool {
    let sets_it =
        |content: &[u8]| assignments(&content.to_str_lossy()).any(|(key, value)| key == variable && !value.is_empty());
    env::vars_os().any(|(name, value)| name == variable && !value.is_empty())
        || copies.iter().any(|(_, content)| sets_it(content))
}

fn ask_server(
    shell: &Shell<'_>,
    method: &str,
    url: &str,
    expected: u16,
    timeout: Duration,
) -> Result<(CheckEnd, String), Halt> {
    let mut curl = shell.command("curl");
    curl.args(["--disable", "--silent", "--globoff", "--proto", "=http,https", "--max-time", SERVER_SECONDS]);
    curl.args([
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
    let Logged { ending, output } = shell.log(curl, timeout)?;
    Ok(match ending {
        ProcessEnd::Exited(0) if output == expected.to_string() => (CheckEnd::Passed, output),
        ProcessEnd::Exited(0) => (CheckEnd::Failed(None), format!("{url} answered {output}, not {expected}")),
        ProcessEnd::Exited(code) if CURL_NO_SERVER.contains(&code) => {
            (CheckEnd::Unjudged, format!("no server is running at {url}"))
        }
        ProcessEnd::Exited(code) => {
            (CheckEnd::Failed(None), format!("{url} gave no answer: curl exited with code {code}"))
        }
        ProcessEnd::NotStarted(_) => (CheckEnd::Unjudged, "curl is not installed".to_owned()),
        ending => (end_of(&ending), output),
    })
}
