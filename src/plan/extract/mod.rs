//! Works out what the Markdown of a plan means. The reader of a format finds where the tasks are,
//! and then calls on this folder, which treats every format alike.

pub mod files_block;
pub mod layout;
pub mod preamble;
pub mod task;
mod tier;
