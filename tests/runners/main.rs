//! Tests with the real test runners, package managers and linters. `.ci/runners` installs them and
//! runs these tests.

#[path = "../sdd/kit.rs"]
mod kit;
#[path = "../sdd/suite.rs"]
#[allow(dead_code, reason = "the samples take the place of its own suite")]
mod suite;

mod bun;
mod cargo;
mod ctest;
mod ecosystems;
mod go;
mod hooks;
mod jest;
mod junit;
mod minitest;
mod mocha;
mod nextest;
mod node_test;
mod phpunit;
mod plans;
mod projects;
mod pytest;
mod python_managers;
mod rspec;
mod sample;
mod shims;
mod unittest;
mod vitest;
