//! Guards what a step shares with the user: the hooks, git's settings, the refs, the stash and the
//! user's checkouts.
//!
//! All worktrees of a repository share the first four, so a step can change them without leaving
//! its slot.
//!
//! - [`RepoGuard`] records them before a step's programs run. Afterwards it repairs the refs and
//!   the stash, and its [`HookSnapshot`] reports a changed hook, or a changed setting that runs
//!   code, as tampering.
//! - `setup` commands may change hooks and settings. [`setup_log`] lists those changes so that they
//!   do not count as tampering. [`setup_record`] undoes the changes that would make the user's git
//!   depend on a slot.
//! - [`CheckoutMonitor`] and [`checkout_git`] tell the user about changes to their own checkout,
//!   and undo nothing.
//!
//! The guard starts none of a step's programs, and does not know what they are for.

mod checkout_files;
mod checkout_git;
mod code_settings;
mod code_sources;
pub mod git_trace;
mod hook_draft;
mod hook_files;
mod hook_snapshot;
mod hooks_dir;
mod repo_guard;
pub mod setup_log;
pub mod setup_record;

pub use checkout_files::CheckoutMonitor;
pub use hook_draft::HookDraft;
pub use hook_files::SlotHooks;
pub use hook_snapshot::HookSnapshot;
pub use repo_guard::{RepoGuard, finish, finish_after_worker, is_any_step_guarded};
