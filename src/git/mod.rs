//! Everything that reads or writes a git repository. This is the only module that uses git2, and it
//! returns owned values, so no git2 type appears elsewhere.
//!
//! git2 handles worktrees, refs, trees and diffs. The `git` binary handles what libgit2 gets
//! silently wrong: checkout and staging, merge drivers, hooks, configuration, and anything in the
//! user's checkout.
//!
//! Most files add methods to [`Repo`], one subject a file:
//!
//! - Opening and running git: `repo`, `discover`, `command`, `settings`, `hooks`.
//! - Refs: `refs`, `write_lock`, `reflog`, `task_branches`.
//! - Files and changes: `tree_files`, `content`, `ignore`, `work`, `diff`.
//! - History: `history`, `checkpoints`, `same_change`, `squashes`, `squash_records`.
//! - Worktrees: `worktree`, `registration`, `manual_worktrees`, `index`, `submodules`.
//! - Undoing what an agent did to the shared repository: `ref_guard`, `stash`, `rescue`, `notices`.
//! - Acting for the user: `publish`, `fast_forward`.
//! - Workers on other machines: `mirror`, `pack`, `checkout_config`.
//! - Plain directories: `dirs`.

mod branch_view;
mod checkout_config;
mod checkpoints;
mod command;
mod content;
mod diff;
mod dirs;
mod discover;
mod fast_forward;
mod history;
mod hooks;
mod ignore;
mod index;
mod manual_worktrees;
mod mirror;
mod notices;
mod pack;
mod publish;
mod ref_guard;
mod reflog;
mod refs;
mod registration;
mod repo;
mod rescue;
mod same_change;
mod settings;
mod squash_records;
mod squashes;
mod stash;
mod submodules;
mod task_branches;
mod tree_files;
mod work;
mod worktree;
mod write_lock;

pub use branch_view::BranchView;
pub use checkout_config::CheckoutConfig;
pub use command::Git;
pub use content::FileContent;
pub use diff::FilePatch;
pub use dirs::{create_private_dir, dir_entries, dir_paths, files_under, real_path};
pub use history::CommitInfo;
pub use hooks::{COMMIT_HOOKS, HOOKS_PATH, SETUP_HOOKS_PATH, is_hook};
pub use ignore::IgnoreRule;
pub use index::{GitIndex, Staged};
pub use mirror::Mirror;
pub use pack::Pack;
pub use publish::Author;
pub use ref_guard::RefSnapshot;
pub use reflog::AGENT_EMAIL;
pub use registration::{HeadTarget, SPARSE_PATTERNS};
pub use repo::{Location, Repo};
pub use rescue::{RESCUED_REFS, rescue_ref_name};
pub use settings::{ConfigEntry, GitSettings};
pub use squashes::SquashMember;
pub use stash::StashSnapshot;
pub use work::TreeMerge;
pub use worktree::Worktree;

#[cfg(test)]
mod tests;
