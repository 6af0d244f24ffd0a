//! Carries out a written implementation plan with coding agents, one checked commit a task.
//!
//! The library exists for the `git-sdd` binary and its tests; it is not a stable interface.
//! `docs/design.md` describes the layers.

pub mod agent;
mod books;
pub mod cli;
pub mod config;
mod controller;
mod error;
mod forge;
mod git;
mod history;
mod id;
mod job;
mod journal;
mod land;
mod plan;
mod process;
mod project;
mod redirect;
pub mod run;
mod scope;
mod slots;
mod step;
mod view;
