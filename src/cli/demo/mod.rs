//! `git sdd demo`: the real engine on an embedded plan, in a scratch repository, with no model.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Exit;
use crate::config::FILE_NAME;
use crate::error::{Doing, Error, Result};
use crate::process::remove_git_variables;
use crate::view;

const PLAN: &str = include_str!("plan.md");
const CONFIG: &str = include_str!("sdd.toml");

/// Watch a sample run in a scratch repository; it needs no account and no network
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd demo")]
pub(super) struct DemoArgs {}

pub(super) fn execute(_: DemoArgs) -> Result<Exit> {
    let scratch = tempfile::Builder::new()
        .prefix("git-sdd-demo-")
        .tempdir()
        .doing(|| "create a scratch directory")?
        .keep();
    let shop = scratch.join("shop");
    let write = |name: &str, text| fs::write(shop.join(name), text);
    fs::create_dir(&shop)
        .and(write("shop.md", PLAN))
        .and(write(FILE_NAME, CONFIG))
        .doing(|| format!("write {}", shop.display()))?;
    for args in [
        &["init", "--quiet", "--initial-branch=main"][..],
        &["config", "user.name", "git-sdd demo"],
        &["config", "user.email", "demo@example.com"],
        &["add", "--all"],
        &["commit", "--quiet", "--message=Start the shop"],
    ] {
        run(&shop, Command::new("git").args(args), 0)?;
    }
    view::print_stdout(
        "This is the real engine, in a scratch repository. The agent is `literal`, which copies \
         each file out of\nthe plan. Tasks 2 to 4 are a parallel group, and the code of task 4 \
         has a bug that its own test finds.\n\n",
    );
    let git_sdd = std::env::current_exe().doing(|| "find the git-sdd program")?;
    // The run exits with 3, because it ends with a question about the rejected task.
    run(
        &shop,
        Command::new(git_sdd).args(["run", "shop.md", "--yes"]),
        3,
    )?;
    view::print_stdout("\nThe checkpoints, one for each task that passed its gates:\n\n");
    let format =
        "--format=%C(auto)%h %s%n%w(0,4,4)%(trailers:key=Sdd-Task,key=Sdd-Check,key=Sdd-Review)";
    run(
        &shop,
        Command::new("git").args([
            "--no-pager",
            "log",
            "--reverse",
            format,
            "main..sdd/shop/main",
        ]),
        0,
    )?;
    view::print_stdout(&format!(
        "Task 4 was rejected by its check and left nothing on the branch. No model wrote or \
         reviewed any of this.\nLook around, and delete {} when you are done:\n\n  cd {}\n  git \
         sdd diff 4\n  git sdd show 2\n",
        scratch.display(),
        shop.display()
    ));
    Ok(Exit::Done)
}

/// Runs `command` in the scratch repository, and fails unless it exits with `expected`. The user's
/// own settings, such as signing, hooks or a launcher, are switched off.
fn run(shop: &Path, command: &mut Command, expected: i32) -> Result<()> {
    remove_git_variables(command);
    command
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("XDG_CONFIG_HOME", shop)
        .current_dir(shop)
        .stdin(Stdio::null());
    let program = command.get_program().display().to_string();
    let status = command.status().doing(|| format!("start {program}"))?;
    if status.code() != Some(expected) {
        return Err(Error::failure(format!(
            "the demo stopped: {program} ended with {status}"
        )));
    }
    Ok(())
}
