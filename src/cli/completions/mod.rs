//! `git sdd completions`: a script that completes both `git-sdd` and `git sdd`.

use clap_complete::aot::{Bash, Fish, Zsh, generate};

use super::Exit;
use crate::error::Result;
use crate::view;

const PROGRAM: &str = "git-sdd";

/// Print the script that completes `git sdd <tab>`
#[derive(clap::Args)]
#[command(after_help = "Example:
  git sdd completions bash >~/.local/share/bash-completion/completions/git-sdd
  git sdd completions zsh >\"$fpath[1]/_git-sdd\"
  git sdd completions fish >~/.config/fish/conf.d/git-sdd.fish")]
pub(super) struct CompletionsArgs {
    /// Your shell
    shell: CompletionShell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CompletionShell {
    Bash,
    Zsh,
    Fish,
}

pub(super) fn execute(args: CompletionsArgs, mut command: clap::Command) -> Result<Exit> {
    let mut script = Vec::new();
    match args.shell {
        CompletionShell::Bash => {
            // The name has no hyphen, because the generator escapes a hyphen in two different ways,
            // and its script then matches no subcommand.
            generate(Bash, &mut command, "gitsdd", &mut script);
            script.extend(include_bytes!("shim.bash"));
        }
        // Zsh needs no shim, because its completion for git looks for `_git-sdd` by itself.
        CompletionShell::Zsh => generate(Zsh, &mut command, PROGRAM, &mut script),
        CompletionShell::Fish => {
            generate(Fish, &mut command, PROGRAM, &mut script);
            script.extend(include_bytes!("shim.fish"));
        }
    }
    view::pipe(&script);
    Ok(Exit::Done)
}
