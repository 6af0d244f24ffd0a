//! What a command's tests did, and what that says about a change. Nothing here runs a program.

mod report;

pub use report::{TestId, TestOutcome, TestReport, TestResult, TestRun};
