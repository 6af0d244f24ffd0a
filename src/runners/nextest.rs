//! `cargo nextest run`, through cargo's stand-in. Nextest is given a configuration of the lowest
//! rank that asks for a JUnit report. Ids are those of `cargo test`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use super::fresh_files::{self, entries};
use super::package_run::PackageRun;
use super::stand_in::ToolCall;
use super::{cargo, junit_xml, tee};
use crate::results::TestOutcome;

/// How much of nextest's output is kept, to find the compiler's errors in.
const MAX_TEXT_BYTES: usize = 1 << 20;

pub fn run(call: &ToolCall, subcommand: usize) -> ExitCode {
    let mut later = call.args.iter().skip(subcommand);
    let is_run = later.any(|arg| arg == "run" || arg == "r");
    let report = call.file("xml");
    let config = call.file("toml");
    let path = toml::Value::from(report.to_string_lossy().as_ref());
    let settings = format!("[profile.default]\nfail-fast = false\njunit.path = {path}\n");
    if !is_run
        || call.has_option(&["--no-run", "-h", "--help"])
        || fs::write(&config, settings).is_err()
    {
        return call.stand_aside();
    }
    let Some(mut run) = call.begin("nextest") else {
        return call.stand_aside();
    };
    let mut args = call.args.clone();
    let option = format!("--tool-config-file=git-sdd:{}", config.display());
    args.insert(subcommand + 1, option);
    let mut command = call.test_command();
    command.args(args);

    own_reports(call);
    let mut text = String::new();
    let ending = tee::run(command, |own, stream, bytes| {
        own.print(stream, bytes);
        let line = String::from_utf8_lossy(bytes);
        let line = cargo::plain(&line);
        run.cut_short |= line.starts_with("warning: ") && line.contains(" not run due to ");
        if text.len() < MAX_TEXT_BYTES {
            text.push_str(&line);
        }
    });
    run.cut_short |= ending.as_ref().is_ok_and(|status| status.code().is_none());
    let mut reports = [report].into_iter().chain(own_reports(call));
    match reports.find_map(|path| junit_xml::read(&path)) {
        Some(report) => {
            add_report(&mut run, report);
            call.save(Some(run));
        }
        None if text.contains("    Starting ") && !run.cut_short => call.save(None),
        None => {
            cargo::add_compile_errors(&mut run, &text);
            call.save(Some(run));
        }
    }
    call.exit_as(ending)
}

/// The reports that the project's own profiles, which outrank ours, wrote since the last call.
fn own_reports(call: &ToolCall) -> Vec<PathBuf> {
    let cwd = env::current_dir().unwrap_or_default();
    let dirs = cwd.ancestors().take_while(|dir| dir.starts_with(&call.top));
    let profiles = dirs.flat_map(|dir| entries(&dir.join("target/nextest")));
    let files = profiles.flat_map(|profile| entries(&profile));
    fresh_files::since_last_call(&call.file("seen"), files)
}

fn add_report(run: &mut PackageRun, report: junit_xml::JunitReport) {
    run.cut_short |= report.cut_short;
    for case in report.cases {
        if case.class.starts_with("@setup-script") {
            if case.outcome == TestOutcome::Failed {
                run.add(&[&case.class], TestOutcome::Broken, None, &case.output);
            }
            continue;
        }
        let (package, target) = match case.class.split_once("::") {
            None => (&*case.class, "lib".to_owned()),
            Some((package, target)) if target.contains('/') => (package, target.to_owned()),
            Some((package, name)) => (package, format!("test/{name}")),
        };
        run.add(
            &[package, &target, &case.name],
            case.outcome,
            None,
            &case.output,
        );
    }
}
