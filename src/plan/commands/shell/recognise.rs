//! Recognises a command in a piece of text, and the directory that the command starts in.

use super::arguments::is_assignment;
use super::effect::CommandEffect;
use super::{parser, programs};
use crate::plan::path;
use crate::plan::wording::{first_line, has_substring, is_listed_in};

/// Whether a code span is a command, rather than a name, a path or a line of code.
pub fn is_command(code: &str) -> bool {
    let statements = parser::parse(first_line(code));
    let Some(statement) = statements.first() else {
        return false;
    };
    let mut words = statement.parts[0]
        .words
        .iter()
        .skip_while(|word| is_assignment(word));
    let Some(program) = words.next() else {
        return false;
    };
    let effect = programs::effect(&statement.parts[0].words);
    let is_path = program.contains('/') || path::is_file(program);
    match words.next() {
        _ if statement.is_compound || program.contains("::") => false,
        None if is_path => {
            program.starts_with("./") && path::extension(program).is_none_or(|found| found == "sh")
        }
        None => {
            statement.parts.len() > 1 && effect != CommandEffect::Unknown
                || matches!(effect, CommandEffect::Test | CommandEffect::Check)
        }
        Some(next)
            if is_listed_in(next, "= : > ->")
                || program == "test" && !next.starts_with(['-', '!']) =>
        {
            false
        }
        Some(_) if is_path => {
            program.starts_with("./")
                || program.ends_with(".sh")
                || has_substring(program, &["bin/", "Scripts/"])
        }
        Some(_) => effect != CommandEffect::Unknown || program == ".",
    }
}

/// If `command` starts with a `cd` to a directory of the worktree, returns that directory with a
/// closing slash.
pub fn directory_of(command: &str) -> Option<String> {
    let statement = parser::parse(command.starts_with("cd ").then_some(command)?)
        .into_iter()
        .next()?;
    let directory = path::normalise(&format!("{}/", statement.parts[0].words.get(1)?));
    (path::is_possible(&directory) && !path::is_outside(&directory)).then_some(directory)
}
