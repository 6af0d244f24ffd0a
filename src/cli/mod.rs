//! The command line: a file for each command, and the one place where an ending becomes an exit code.

mod adhoc;
mod answer;
mod ask;
mod bisect;
mod clean;
mod commit_checker;
mod completions;
mod demo;
mod diff;
mod doctor;
mod flags;
mod init;
mod launch;
mod log;
mod man;
mod merge;
mod next;
mod notify;
mod offer;
mod plan;
mod pr;
mod read_only_agents;
mod redo;
mod report;
mod revert;
mod run;
mod show;
mod status;
mod submit;
mod trust;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use crate::config::Choices;
use crate::controller::read_config;
use crate::error::{Doing, Error, ErrorKind, Result};
use crate::git::Repo;
use crate::process::STEP_VARIABLE;
use crate::run::RunEnd;
use crate::view;
use crate::worker;

/// Carry out a written plan with coding agents: one checked, reviewed commit a task
#[derive(Parser)]
#[command(name = "git-sdd", bin_name = "git sdd", version, arg_required_else_help = true, max_term_width = 100)]
#[command(help_template = include_str!("help.txt"))]
pub struct Cli {
    /// Trace what git-sdd does, on stderr (or set SDD_LOG=debug)
    #[arg(short, long, global = true, display_order = 900)]
    verbose: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(visible_alias = "continue")]
    Run(run::Args),
    Status(status::Args),
    Answer(answer::Args),
    Show(show::Args),
    Diff(diff::Args),
    Log(log::Args),
    Report(report::Args),
    Merge(merge::Args),
    Pr(pr::Args),
    Clean(clean::Args),
    Bisect(bisect::Args),
    Verify(verify::Args),
    Revert(revert::Args),
    Redo(redo::Args),
    Do(adhoc::Args),
    Ask(ask::Args),
    Plan(plan::Args),
    Next(next::Args),
    Submit(submit::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
    Man(man::Args),
    Demo(demo::Args),
}

impl Command {
    fn execute(self) -> Result<Exit> {
        match self {
            Self::Run(args) => run::execute(args),
            Self::Status(args) => status::execute(args),
            Self::Answer(args) => answer::execute(args),
            Self::Show(args) => show::execute(args),
            Self::Diff(args) => diff::execute(args),
            Self::Log(args) => log::execute(args),
            Self::Report(args) => report::execute(args),
            Self::Merge(args) => merge::execute(args),
            Self::Pr(args) => pr::execute(args),
            Self::Clean(args) => clean::execute(args),
            Self::Bisect(args) => bisect::execute(args),
            Self::Verify(args) => verify::execute(args),
            Self::Revert(args) => revert::execute(args),
            Self::Redo(args) => redo::execute(args),
            Self::Do(args) => adhoc::execute(args),
            Self::Ask(args) => ask::execute(args),
            Self::Plan(args) => plan::execute(args),
            Self::Next(args) => next::execute(args),
            Self::Submit(args) => submit::execute(args),
            Self::Init(args) => init::execute(args),
            Self::Doctor(args) => doctor::execute(args),
            Self::Completions(args) => completions::execute(args),
            Self::Man(args) => man::execute(args),
            Self::Demo(args) => demo::execute(args),
        }
    }
}

/// How a command ended, when git-sdd itself did not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done,
    /// It has already said what is wrong.
    With(ErrorKind),
    Interrupted(i32),
}

impl Exit {
    fn of(ending: RunEnd) -> Result<Self> {
        Ok(match ending {
            RunEnd::Done | RunEnd::Paused => Self::Done,
            RunEnd::Waiting => Self::With(ErrorKind::NeedsPerson),
            RunEnd::NoCapacity => Self::With(ErrorKind::TryLater),
            RunEnd::Interrupted { signal } => Self::Interrupted(signal),
            RunEnd::Unusable { cause, cure } => return Err(Error::usage(cause).hint(cure)),
        })
    }

    fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::With(ErrorKind::Failure) => 1,
            Self::With(ErrorKind::Usage) => 2,
            Self::With(ErrorKind::NeedsPerson) => 3,
            Self::With(ErrorKind::TryLater) => 4,
            Self::Interrupted(signal) => 128 + signal as u8,
        }
    }
}

pub fn main() -> ExitCode {
    // A worker starts for every step, and has no use for the parser.
    let hidden = match std::env::args_os().nth(1).unwrap_or_default().to_str() {
        Some("worker") => Some(worker::serve::main as fn() -> ExitCode),
        Some(worker::launch::HOST_COMMAND) => Some(worker::launch::host::main as _),
        _ => None,
    };
    if let Some(main) = hidden {
        trace(false);
        return main();
    }
    let cli = Cli::parse();
    trace(cli.verbose);
    let exit = cli.command.execute().unwrap_or_else(|error| {
        let kind = error.kind;
        print_error(error);
        Exit::With(kind)
    });
    exit.code().into()
}

/// An error may quote a hook, a filter or a remote, so its secrets are masked.
fn print_error(error: Error) {
    let text = view::error(error);
    let masked = Repo::discover().and_then(|repo| {
        let mask = |copy: &[String]| worker::mask_all(repo.location(), copy, text.clone());
        // The error may be that the configuration or a `copy` file cannot be read.
        read_config(&repo, &Choices::default()).and_then(|config| mask(&config.copy)).or_else(|_| mask(&[]))
    });
    view::narrate(&masked.unwrap_or(text));
}

fn trace(verbose: bool) {
    let wanted = std::env::var("SDD_LOG").ok().filter(|level| !level.is_empty());
    let level =
        wanted.map(|level| level.parse().unwrap_or(LevelFilter::DEBUG)).or(verbose.then_some(LevelFilter::DEBUG));
    if let Some(level) = level {
        tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).init();
    }
}

/// For a command that starts agents, answers for the user or moves their branches. An agent that did
/// so would get around the gates that it works behind.
fn refuse_agents() -> Result<()> {
    if std::env::var_os(STEP_VARIABLE).is_some() && std::env::var_os("SDD_ROLE").is_some() {
        return Err(Error::usage("an agent that git-sdd started cannot start a nested run, or steer this one")
            .hint("Do your own task in this worktree, and end with the reply that your brief asks for."));
    }
    Ok(())
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().doing(|| "start the runtime")?;
    let done = runtime.block_on(work);
    runtime.shutdown_background();
    done
}
