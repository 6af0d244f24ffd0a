//! The real Claude Code, Codex and Gemini CLIs, against a mock model on loopback.
//!
//! Every test is ignored, so that `cargo test` needs no CLI. `.ci/agents` installs them and runs
//! these.

/// Turns each function that takes a `Cli` into one test for each CLI.
macro_rules! for_each_cli {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            for_each_cli!(@one $test claude Claude);
            for_each_cli!(@one $test codex Codex);
            for_each_cli!(@one $test gemini Gemini);
        }
    )+};
    (@one $test:ident $name:ident $cli:ident) => {
        #[test]
        #[ignore = "needs the real CLI: run .ci/agents"]
        fn $name() {
            super::$test($crate::machine::Cli::$cli);
        }
    };
}

mod calls;
mod machine;
mod model;
mod runs;
mod settings;
mod wire;
