//! `git sdd man`: install the manual, which is what git opens for `git sdd --help`.

use std::path::{Path, PathBuf};

use super::Exit;
use crate::error::{Doing, Result};
use crate::view::text::sanitize;
use crate::view::words::shell_quoted;
use crate::{process, view};

/// Install the manual pages, so that `git sdd --help` works
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd man\n  git sdd man --dir ~/.local/share/man")]
pub(super) struct ManArgs {
    /// Where manuals are, above man1; default: share/man beside the directory that git-sdd is in
    #[arg(long)]
    dir: Option<PathBuf>,
}

pub(super) fn execute(args: ManArgs, command: clap::Command) -> Result<Exit> {
    let root = args
        .dir
        .map_or_else(beside_program, std::path::absolute)
        .doing(|| "find the manuals' directory")?;
    let section = root.join("man1");
    let pages = install(command, &section)
        .doing(|| format!("write in {}", section.display()))
        .map_err(|error| {
            error.hint("Name a directory that you can write: git sdd man --dir ~/.local/share/man")
        })?;
    view::print_stdout(&sanitize(&format!(
        "Installed {pages} pages in {}.",
        section.display()
    )));
    view::print_stdout(&match process::capture_output("man", &["-w", "git-sdd"]) {
        Ok(_) => "`git sdd --help` opens the first.".to_owned(),
        Err(_) if which::which("man").is_err() => {
            "Install `man` to read them, or use `git sdd help`.".to_owned()
        }
        Err(_) => {
            let root = sanitize(&shell_quoted(&root.display().to_string()));
            format!(
                "`man` does not look there. Add this to your shell's profile:\n  export \
                 MANPATH={root}:$MANPATH"
            )
        }
    });
    Ok(Exit::Done)
}

/// The `share/man` directory beside the program's directory. `man` searches beside each directory
/// on PATH, so a symbolic link on PATH is not resolved.
fn beside_program() -> std::io::Result<PathBuf> {
    let program = which::which("git-sdd").or_else(|_| std::env::current_exe())?;
    Ok(program
        .ancestors()
        .nth(2)
        .unwrap_or(Path::new("/"))
        .join("share/man"))
}

/// Writes a page for `command` and for each of its subcommands, and returns how many that makes.
fn install(command: clap::Command, section: &Path) -> std::io::Result<usize> {
    std::fs::create_dir_all(section)?;
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let pages: Vec<_> = command
        .get_subcommands()
        .chain([&command])
        .cloned()
        .collect();
    for page in &pages {
        // The example gets a section of its own. As ordinary help text, its lines would be joined
        // into one paragraph.
        let example = page
            .get_after_help()
            .map(ToString::to_string)
            .unwrap_or_default();
        let page = page.clone().after_help(None::<&str>);
        let man = clap_mangen::Man::new(page)
            .source(concat!("git-sdd ", env!("CARGO_PKG_VERSION")))
            .manual("Git Manual");
        let mut roff = Vec::new();
        man.render(&mut roff)?;
        if let Some((_, lines)) = example.split_once('\n') {
            roff.extend(b".SH EXAMPLE\n.nf\n");
            for line in lines.lines() {
                let line = line
                    .trim()
                    .replace('\\', "\\e")
                    .replace('-', "\\-")
                    .replace('\'', "\\(aq");
                roff.extend(format!("\\&{line}\n").bytes());
            }
            roff.extend(b".fi\n");
        }
        std::fs::write(section.join(man.get_filename()), roff)?;
    }
    Ok(pages.len())
}
