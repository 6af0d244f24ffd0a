//! A child's environment. Git exports variables to its subcommands, aliases and hooks, and children
//! must not inherit those.

use std::ffi::OsString;
use std::process::Command;

/// The variables that tie a process to one repository. They are those that `git rev-parse
/// --local-env-vars` lists, except for the ones in `INVOCATION_VARIABLES`, and those that git
/// exports to an alias, a hook or `rebase --exec`.
pub const REPOSITORY_VARIABLES: [&str; 22] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
    "GIT_CHERRY_PICK_HELP",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_QUARANTINE_PATH",
    "GIT_REFLOG_ACTION",
];

/// The variables that carry the user's `git -c` and `--exec-path` options. Only our own git
/// commands inherit them.
const INVOCATION_VARIABLES: [&str; 3] =
    ["GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT", "GIT_EXEC_PATH"];

/// The value that `command` would find in the variable `name`, whether set or inherited.
pub fn variable_of(command: &Command, name: &str) -> Option<OsString> {
    match command.get_envs().find(|(set, _)| *set == name) {
        Some((_, value)) => value.map(OsString::from),
        None => std::env::var_os(name),
    }
}

/// Removes git's variables from the environment of another program. If it inherited them, its git
/// commands would work on the user's checkout, whatever its directory.
pub fn remove_git_variables(command: &mut Command) {
    for name in REPOSITORY_VARIABLES.iter().chain(&INVOCATION_VARIABLES) {
        command.env_remove(name);
    }
}
