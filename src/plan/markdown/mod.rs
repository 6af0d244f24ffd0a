//! The Markdown syntax of plans, which every format's reader shares. Nothing here knows of any one
//! format.

pub mod blocks;
mod fences;
pub mod fields;
pub mod front_matter;
pub mod hash;
pub mod heading;
pub mod implied_headings;
mod inline;
pub mod numbering;
pub mod status;
pub mod table;
pub mod topic;
