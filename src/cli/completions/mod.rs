//! `git sdd completions`: a script that completes both `git-sdd` and `git sdd`.

use clap::CommandFactory;
use clap_complete::aot::{Bash, Fish, Zsh, generate};

use super::{Cli, Exit};
use crate::error::Result;
use crate::view;

const PROGRAM: &str = "git-sdd";

/// Print the script that completes `git sdd <tab>`
#[derive(clap::Args)]
#[command(after_help = "Example:
  git sdd completions bash >~/.local/share/bash-completion/completions/git-sdd
  git sdd completions zsh >\"$fpath[1]/_git-sdd\"
  git sdd completions fish >~/.config/fish/conf.d/git-sdd.fish")]
pub(super) struct Args {
    /// Your shell
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub(super) fn execute(args: Args) -> Result<Exit> {
    let mut command = Cli::command();
    let mut script = Vec::new();
    match args.shell {
        Shell::Bash => {
            // The generator spells a hyphen in the name in two ways, and then finds no subcommand.
            generate(Bash, &mut command, "gitsdd", &mut script);
            script.extend(include_bytes!("shim.bash"));
        }
        // Zsh's completion of git looks for this one by itself.
        Shell::Zsh => generate(Zsh, &mut command, PROGRAM, &mut script),
        Shell::Fish => {
            generate(Fish, &mut command, PROGRAM, &mut script);
            script.extend(include_bytes!("shim.fish"));
        }
    }
    view::pipe(&script);
    Ok(Exit::Done)
}
