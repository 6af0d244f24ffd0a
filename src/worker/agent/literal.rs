//! Runs the `literal` editor, which makes the change that a task's text spells out and calls no
//! model.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::agent::{Reply, ReplyBody, Report, ReportStatus, literal};
use crate::slots::disk;
use crate::worker::shell::StepShell;

/// Writes the change that `text` spells out for the task's declared `files`. If anything is
/// unclear, the reply is a question.
pub fn apply(shell: &StepShell<'_>, text: &str, files: &[String]) -> Reply {
    let resolve = |path: &str| disk::join_inside(shell.dir, Path::new(path));
    let read = |path: &str| fs::read(resolve(path).ok().filter(|file| !file.is_symlink())?).ok();
    let ask = |question: String| {
        shell.note(&question);
        reply(Report {
            status: ReportStatus::NeedsContext,
            question: Some(shell.secrets.mask(&question)),
            ..Report::default()
        })
    };
    let writes = match literal::apply(text, files, &read) {
        Ok(writes) => writes,
        Err(question) => return ask(question),
    };
    let is_file_or_free = |path: &str| {
        resolve(path).is_ok_and(|it| it.symlink_metadata().ok().is_none_or(|it| it.is_file()))
    };
    if let Some(write) = writes.iter().find(|write| !is_file_or_free(&write.path)) {
        return ask(format!(
            "`{}` is a link or a directory, or lies behind a link. Which file is meant?",
            write.path
        ));
    }
    for write in &writes {
        let written = resolve(&write.path).and_then(|file| match &write.content {
            Some(content) => {
                let was_executable = file.metadata().is_ok_and(|it| it.mode() & 0o100 != 0);
                disk::replace(
                    &file,
                    content,
                    if write.executable || was_executable {
                        0o777
                    } else {
                        0o666
                    },
                )
            }
            None => disk::remove(&file),
        });
        if let Err(error) = written {
            return ask(format!(
                "`{}` could not be written: {error}. Where should it go?",
                write.path
            ));
        }
        shell.note(&format!(
            "{} {}",
            if write.content.is_some() {
                "wrote"
            } else {
                "deleted"
            },
            write.path
        ));
    }
    let files = writes.into_iter().map(|write| write.path).collect();
    reply(Report {
        files,
        ..Report::default()
    })
}

fn reply(report: Report) -> Reply {
    Reply::without_usage(ReplyBody::Report(Box::new(report)))
}
