//! Runs behind real launchers: Slurm, bubblewrap and ssh. `.ci/engines` starts the cluster and runs
//! these, one at a time.

#[path = "../sdd/kit.rs"]
mod kit;

mod overhead;
mod sandbox;
mod slurm;
mod ssh;
