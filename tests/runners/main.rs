//! Tests the capture of each test's outcome with the real runners. `.ci/runners` installs them and
//! runs these tests.

#[path = "../sdd/kit.rs"]
mod kit;
#[path = "../sdd/suite.rs"]
#[allow(dead_code, reason = "the samples take the place of its own suite")]
mod suite;

mod bun;
mod cargo;
mod ctest;
mod go;
mod jest;
mod junit;
mod minitest;
mod mocha;
mod nextest;
mod node_test;
mod phpunit;
mod plans;
mod pytest;
mod rspec;
mod sample;
mod shims;
mod unittest;
mod vitest;
