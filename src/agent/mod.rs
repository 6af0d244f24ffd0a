//! Coding agents as plain data: what an agent is told, how it is started, and what it replied.
//!
//! Nothing here starts a process or reads a file. The worker takes a [`Call`], starts the
//! [`Invocation`] that the call describes, and feeds the output to a [`ReplyReader`], which gives a
//! [`Reply`].

mod activity;
mod allow;
pub mod brief;
mod call;
pub mod cli;
pub mod literal;
mod program;
mod reader;
mod reply;
mod role;
pub mod survey;

pub use activity::{Activity, SET_UP, SETTING_UP};
pub use call::Call;
pub use cli::{BuiltInCli, Invocation, ProjectSettings};
pub use program::Program;
pub use reader::{AgentExit, ReplyReader};
pub use reply::{
    ExplorerAnswer, ExtraFile, Failure, Finding, Proposal, Reply, ReplyBody, Report, ReportStatus,
    Review, Severity, Usage, Verdict,
};
pub use role::{Permissions, Role};
