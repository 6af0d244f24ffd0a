//! The Markdown syntax of plans, which every format's reader shares. Nothing here knows of any one
//! format.

pub mod blocks;
pub mod fields;
pub mod hash;
pub mod heading;
