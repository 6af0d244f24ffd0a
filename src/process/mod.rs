//! Runs other programs within limits of time and memory, and ends the processes that they start.
//! Nothing here knows of repositories, tasks or agents.
//!
//! There are two ways to run a program:
//!
//! - `supervisor`: a worker runs a step's programs (agents, checks, hooks) under a [`Supervisor`],
//!   which streams their lines through `output` and leaves none of their processes alive.
//! - `bounded`: every other command (git, `gh`) runs to its end under a [`Limit`], with its input
//!   and output passed through `pipes`. `short_commands` uses it for the `notify` command and for
//!   probes such as `--help`.
//!
//! A launcher is a connection and has no time limit of its own, so `group` only ends it when its
//! handle is dropped.
//!
//! The other files serve all of these:
//!
//! - `terminate`: SIGTERM, a grace period, then SIGKILL.
//! - `tree`: finds a program's descendants in the system's process `table`, by parentage and by a
//!   `token`.
//! - `signals`: what SIGINT and SIGTERM do to this process.
//! - `detach`: how this process leaves its terminal.
//! - `stopwatch`: the clock for time-outs.
//! - `environment`: the git variables that a child must not inherit.

mod bounded;
mod detach;
mod environment;
mod group;
mod output;
mod pipes;
mod short_commands;
mod signals;
mod stopwatch;
mod supervisor;
mod table;
mod terminate;
mod token;
mod tree;

pub use bounded::{Limit, MIN_GIT_TIME, Overdue, Since, set_stall_time, stall_time};
pub use detach::{Detachable, run_detachable};
pub use environment::{REPOSITORY_VARIABLES, remove_git_variables, variable_of};
pub use group::ProcessGroup;
pub use output::{OutputListener, Stream};
pub use short_commands::{capture_output, run_with_input};
pub use signals::{die_on_signals, stop_on};
pub use stopwatch::{Stopwatch, wait_until};
pub use supervisor::{ProcessEnd, ProgramIo, Supervisor};
pub use table::is_git_running_in;
pub use token::{STEP_VARIABLE, StepToken};
pub use tree::end_step_processes;
