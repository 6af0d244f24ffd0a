//! Runs small commands outside any step, for ten seconds at most: the user's `notify` command, and
//! probes such as an agent CLI's `--help`.

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{Limit, Since, remove_git_variables};
use crate::error::{Doing, Error, Result};

/// A request to stop does not shorten the limit, because `notify` has to report a run that was
/// interrupted.
const LIMIT: Limit = Limit {
    time: Duration::from_secs(10),
    since: Since::Start,
    grace: None,
};
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// Runs a shell command in `dir` with `text` on its stdin, and discards its output.
pub fn run_with_input(command: &str, dir: &Path, env: &[(&str, &str)], text: &str) -> Result<()> {
    let prepare = || {
        // Unlike a pipe, a file holds all of the text even if the command reads it late or never.
        let mut input = tempfile::tempfile()?;
        input.write_all(text.as_bytes())?;
        input.rewind().map(|()| input)
    };
    let mut shell = Command::new("sh");
    shell
        .args(["-c", command])
        .current_dir(dir)
        .envs(env.iter().copied());
    shell
        .stdin(prepare().doing(|| format!("start `{command}`"))?)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    run_to_success(command, &mut shell)
}

/// Runs a program, and returns what it printed on stdout and stderr together. It runs in an empty
/// directory, so that no project's settings affect it.
pub fn capture_output(program: &str, args: &[&str]) -> Result<String> {
    let name = format!("{program} {}", args.join(" "));
    let starting = || format!("start `{name}`");
    let dir = tempfile::tempdir().doing(starting)?;
    let mut output = tempfile::tempfile().doing(starting)?;
    let mut command = Command::new(program);
    command
        .args(args)
        .current_dir(&dir)
        .stdin(Stdio::null())
        .stdout(output.try_clone().doing(starting)?)
        .stderr(output.try_clone().doing(starting)?);
    run_to_success(&name, &mut command)?;
    let mut printed = Vec::new();
    output
        .rewind()
        .and_then(|()| output.take(MAX_OUTPUT_BYTES).read_to_end(&mut printed))
        .doing(|| format!("read the output of `{name}`"))?;
    Ok(String::from_utf8_lossy(&printed).into_owned())
}

fn run_to_success(name: &str, command: &mut Command) -> Result<()> {
    remove_git_variables(command);
    let how = match LIMIT
        .run(command, &[])
        .doing(|| format!("start `{name}`"))?
    {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => format!("ended with {}", output.status),
        Err(_) => format!("took more than {} seconds", LIMIT.time.as_secs()),
    };
    Err(Error::failure(format!("`{name}` {how}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_outputs_are_captured_and_a_failure_names_its_command() {
        assert_eq!(
            capture_output("sh", &["-c", "echo out; echo err >&2"]).unwrap(),
            "out\nerr\n"
        );
        let failure =
            run_with_input("read code; exit $code", Path::new("/"), &[], "3\n").unwrap_err();
        assert_eq!(
            failure.message,
            "`read code; exit $code` ended with exit status: 3"
        );
    }
}
