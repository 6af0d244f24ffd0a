//! Understands shell commands: splits a script into simple commands, and says what each one does.
//!
//! Nothing here runs a command, or knows of tasks or Markdown.

pub mod arguments;
mod chain;
mod effect;
mod lexer;
pub mod names;
mod parser;
pub mod programs;
mod recognise;

pub use chain::past_failing_tests;
pub use effect::CommandEffect;
pub use lexer::{ShellLexer, ShellToken};
pub use parser::{Connector, SimpleCommand, Statement, parse};
pub use recognise::{directory_of, is_command};
