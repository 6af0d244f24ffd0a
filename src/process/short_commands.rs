//! Short exchanges with a program of the user's, which is not let linger.

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{Limit, Since, forget_repository};
use crate::error::{Doing, Error, Result};

/// A request to stop does not shorten the limit, because `notify` has to report a run that was interrupted.
const LIMIT: Limit = Limit { time: Duration::from_secs(10), since: Since::Start, grace: None };
const MAX_HEARD_BYTES: u64 = 1 << 20;

/// Hands `text` to a shell command.
pub fn tell(command: &str, dir: &Path, env: &[(&str, &str)], text: &str) -> Result<()> {
    let prepare = || {
        // A file, where a pipe would block on a command that never reads it.
        let mut input = tempfile::tempfile()?;
        input.write_all(text.as_bytes())?;
        input.rewind().map(|()| input)
    };
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).current_dir(dir).envs(env.iter().copied());
    shell.stdin(prepare().doing(|| format!("start `{command}`"))?).stdout(Stdio::null()).stderr(Stdio::null());
    finish(command, &mut shell)
}

/// What a program prints, on both outputs. It runs in an empty directory, away from any project's settings.
pub fn hear(program: &str, args: &[&str]) -> Result<String> {
    let name = format!("{program} {}", args.join(" "));
    let prepare = || {
        let dir = tempfile::tempdir()?;
        let output = tempfile::tempfile()?;
        let mut command = Command::new(program);
        command.args(args).current_dir(&dir).stdin(Stdio::null());
        command.stdout(output.try_clone()?).stderr(output.try_clone()?);
        std::io::Result::Ok((dir, output, command))
    };
    let (_dir, mut output, mut command) = prepare().doing(|| format!("start `{name}`"))?;
    finish(&name, &mut command)?;
    let mut heard = Vec::new();
    output
        .rewind()
        .and_then(|()| output.take(MAX_HEARD_BYTES).read_to_end(&mut heard))
        .doing(|| format!("hear `{name}`"))?;
    Ok(String::from_utf8_lossy(&heard).into_owned())
}

fn finish(name: &str, command: &mut Command) -> Result<()> {
    forget_repository(command);
    match LIMIT.run(command, &[]).doing(|| format!("start `{name}`"))? {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(Error::failure(format!("`{name}` ended with {}", output.status))),
        Err(_) => Err(Error::failure(format!("`{name}` took more than {} seconds", LIMIT.time.as_secs()))),
    }
}
