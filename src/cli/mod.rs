//! The command line. Each command has a file with its arguments and an `execute` function. The
//! larger commands do their work in the file of the same name in `ops`, and render it in the file
//! of the same name in `view`.

mod answer;
mod ask;
mod bisect;
mod clean;
mod commit_checker;
mod completions;
mod demo;
mod detach;
mod diff;
mod r#do;
mod doctor;
mod error;
mod exit;
mod flags;
mod init;
mod launch;
mod log;
mod man;
mod merge;
mod nesting;
mod next;
mod notify;
mod offer;
mod outline;
mod plan;
mod pr;
mod read_only_agents;
mod redo;
mod report;
mod revert;
mod run;
mod runtime;
mod show;
mod status;
mod stop;
mod submit;
mod tell;
mod trust;
mod verify;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use error::print_error;
use exit::Exit;
use nesting::refuse_agents;
use runtime::block_on;
use tracing::level_filters::LevelFilter;

use crate::error::{Doing, Result};
use crate::process::run_detachable;
use crate::{runners, view, worker};

/// Carry out a written plan with coding agents: one checked, reviewed commit a task
#[derive(Parser)]
#[command(
    name = "git-sdd",
    bin_name = "git sdd",
    version,
    arg_required_else_help = true,
    max_term_width = 100
)]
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
    Run(run::RunArgs),
    Status(status::StatusArgs),
    Watch(watch::WatchArgs),
    Answer(answer::AnswerArgs),
    Tell(tell::TellArgs),
    Stop(stop::StopArgs),
    Show(show::ShowArgs),
    Diff(diff::DiffArgs),
    Log(log::LogArgs),
    Report(report::ReportArgs),
    Merge(merge::MergeArgs),
    Pr(pr::PrArgs),
    Clean(clean::CleanArgs),
    Bisect(bisect::BisectArgs),
    Verify(verify::VerifyArgs),
    Revert(revert::RevertArgs),
    Redo(redo::RedoArgs),
    Do(r#do::DoArgs),
    Ask(ask::AskArgs),
    Plan(plan::PlanArgs),
    Next(next::NextArgs),
    Submit(submit::SubmitArgs),
    Init(init::InitArgs),
    Doctor(doctor::DoctorArgs),
    Completions(completions::CompletionsArgs),
    Man(man::ManArgs),
    Demo(demo::DemoArgs),
}

impl Command {
    /// Whether the command drives a run that it is told to detach, or that a key may detach.
    fn may_detach(&self) -> bool {
        let unattended = match self {
            Self::Run(args) => &args.unattended,
            Self::Do(args) => &args.unattended,
            Self::Redo(args) => &args.unattended,
            _ => return false,
        };
        unattended.detach || view::is_interactive()
    }

    fn execute(self) -> Result<Exit> {
        match self {
            Self::Run(args) => run::execute(args),
            Self::Status(args) => status::execute(args),
            Self::Answer(args) => answer::execute(args),
            Self::Watch(args) => watch::execute(args),
            Self::Tell(args) => tell::execute(args),
            Self::Stop(args) => stop::execute(args),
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
            Self::Do(args) => r#do::execute(args),
            Self::Ask(args) => ask::execute(args),
            Self::Plan(args) => plan::execute(args),
            Self::Next(args) => next::execute(args),
            Self::Submit(args) => submit::execute(args),
            Self::Init(args) => init::execute(args),
            Self::Doctor(args) => doctor::execute(args),
            Self::Completions(args) => completions::execute(args, Cli::command()),
            Self::Man(args) => man::execute(args, Cli::command()),
            Self::Demo(args) => demo::execute(args),
        }
    }
}

pub fn main() -> ExitCode {
    // The hidden commands bypass clap. A worker starts for every step, and should not pay for
    // building the parser.
    let hidden = match std::env::args_os().nth(1).unwrap_or_default().to_str() {
        Some("worker") => Some(worker::serve::main as fn() -> ExitCode),
        Some(worker::remote::HOST_COMMAND) => Some(worker::remote::host::main as _),
        Some(runners::STAND_IN_COMMAND) => Some(runners::stand_in_main as _),
        _ => None,
    };
    if let Some(main) = hidden {
        trace(false);
        return main();
    }
    let args = detach::arguments();
    let cli = Cli::parse_from(&args);
    trace(cli.verbose);
    let exit = if cli.command.may_detach() && !detach::is_possible() {
        run_detachable(&args[1..])
            .map(Exit::AsChild)
            .doing(|| "start the run's process")
    } else {
        cli.command.execute()
    };
    let exit = exit.unwrap_or_else(|error| {
        let kind = error.kind;
        print_error(error);
        Exit::With(kind)
    });
    let code = exit.code();
    detach::record_exit(code);
    code.into()
}

fn trace(verbose: bool) {
    let level = match std::env::var("SDD_LOG") {
        Ok(level) if !level.is_empty() => level.parse().unwrap_or(LevelFilter::DEBUG),
        _ if verbose => LevelFilter::DEBUG,
        _ => return,
    };
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(std::io::stderr)
        .init();
}
