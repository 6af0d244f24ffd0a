//! Renders everything that the user sees.
//!
//! A screen is a function from plain data, usually a run's state, to styled text. A file that is
//! named after a command holds that command's screens, and the other files hold what several
//! commands share. Only `terminal`, `prompt` and `live` write to the terminal or read from it.
//!
//! Throughout this module, `task: usize` is a task's index in the plan, and `live: bool` says
//! whether a controller is working on the run right now.

mod activity;
mod answer;
mod ask;
mod attention;
mod bisect;
mod checked_commit;
mod clean;
mod diff;
mod doctor;
mod error;
mod json;
mod live;
mod log;
mod merge;
mod next;
mod overview;
mod plan;
mod plan_parts;
mod pr;
mod prompt;
mod question;
mod report;
mod revert;
mod show;
mod spec_changes;
mod status;
mod steering;
pub mod steps;
mod submit;
mod summary;
mod task_details;
mod task_spec;
mod terminal;
mod test_changes;
pub mod text;
mod text_builder;
mod verify;
pub mod words;

pub use activity::Activities;
pub use answer::{answered, questions};
pub use ask::{answers, answers_json, cost};
pub use bisect::{bisect_progress, bisect_result, bisect_result_json};
pub use checked_commit::checked;
pub use clean::cleaned;
pub use diff::{diff, stat};
pub use doctor::{diagnosis, diagnosis_json};
pub use error::error;
pub use json::overview_json;
pub use live::{Leaving, LiveView, OutputMode, ask_questions};
pub use log::{step_closing, step_opening, transcript};
pub use merge::merged;
pub use next::{directory_gone, task_given_back, task_taken, task_taken_json, worktree_saved};
pub use overview::{approvables, overview};
pub use plan::{planned, planned_json};
pub use pr::{proposal, pull_request_body, pull_request_title, pushed};
pub use prompt::{choose, confirm, is_interactive};
pub use question::question;
pub use report::{REPORT_OPENING, report};
pub use revert::{revert_refused, reverted};
pub use show::show;
pub use status::{ObservedRun, runs, runs_json, status, status_json};
pub use steering::{detached, nothing_to_stop, stopped_task, told};
pub use submit::{ask_verdict, submission, submission_json};
pub use summary::{next_steps, summary};
pub use task_details::TaskDetails;
pub use terminal::{is_piped, page, pipe, print_stderr, print_stdout, try_print_stdout};
pub use verify::verified;
