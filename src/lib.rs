//! Carries out a written implementation plan with coding agents, one checked commit a task.
//!
//! The library exists for the `git-sdd` binary and its tests; it is not a stable interface.
//! `docs/design.md` describes the layers.

pub mod agent;
mod atomic;
pub mod cli;
pub mod config;
mod controller;
mod distinct;
mod error;
mod git;
mod id;
mod ops;
pub mod plan;
mod process;
mod project;
pub mod results;
pub mod run;
pub mod runners;
mod slots;
mod store;
mod text;
mod view;
mod worker;
