//! Decides whether a task's commands can be left unrun without changing the task's result.

use super::Refusal;
use crate::plan::commands::shell::arguments::has_any;
use crate::plan::commands::shell::{self, SimpleCommand, programs};
use crate::plan::wording::{first_line, is_listed_in};

/// `mkdir` counts as read-only because writing a file creates its directories, and git stores no
/// empty directory.
const READ_ONLY_PROGRAMS: &str = "cd ls cat grep rg head tail wc echo pwd diff tree mkdir true";
const REWRITING_FLAGS: &str =
    "--fix --write -u --update --update-snapshots --updateSnapshot --snapshot-update --init";

/// The files that `script` makes executable. Refuses a script that may change anything else.
pub fn made_executable(script: &str) -> Result<Vec<String>, Refusal> {
    let mut paths = Vec::new();
    for statement in shell::parse(script) {
        for part in &statement.parts {
            match &part.words[..] {
                [chmod, mode, files @ ..]
                    if chmod == "chmod" && is_listed_in(mode, "+x u+x a+x 755 0755") =>
                {
                    paths.extend_from_slice(files);
                }
                _ if !statement.is_compound && is_read_only(part) => {}
                _ => {
                    return Err(format!(
                        "the command `{}` may change files",
                        first_line(&part.text)
                    ));
                }
            }
        }
    }
    Ok(paths)
}

fn is_read_only(part: &SimpleCommand) -> bool {
    let writes = part.words.windows(2).any(|pair| {
        pair[0].trim_start_matches(['1', '2', '&']).starts_with('>')
            && !pair[0].contains(">&")
            && pair[1] != "/dev/null"
    });
    let is_known = match &part.words[..] {
        [git, action, ..] if git == "git" => {
            is_listed_in(action, "add commit status diff log show push")
        }
        [program, ..] if is_listed_in(program, READ_ONLY_PROGRAMS) => true,
        words => programs::effect(words).gives_verdict(),
    };
    is_known && !writes && !has_any(&part.words, REWRITING_FLAGS)
}
