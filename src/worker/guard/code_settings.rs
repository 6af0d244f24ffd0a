//! Tells from a git setting's key and value whether the setting makes git run code.

/// Sections in which every key names a program, or more configuration.
const CODE_SECTIONS: [&str; 4] = ["filter", "hook", "include", "includeif"];

/// A key in any other section names a program if it ends in one of these.
const CODE_VARIABLES: [&str; 21] = [
    "askpass",
    "clean",
    "cmd",
    "command",
    "difffilter",
    "driver",
    "editor",
    "external",
    "fsmonitor",
    "gitproxy",
    "helper",
    "hook",
    "hookspath",
    "pager",
    "program",
    "receivepack",
    "smudge",
    "templatedir",
    "textconv",
    "tunnel",
    "uploadpack",
];

/// Sections in which the key `path` names a program.
const TOOL_SECTIONS: [&str; 5] = ["browser", "difftool", "lfs", "man", "mergetool"];

/// The values that `git lfs install` sets under `filter.lfs`.
const LFS_SETTINGS: [&str; 6] = [
    "git-lfs clean -- %f",
    "git-lfs smudge -- %f",
    "git-lfs smudge --skip -- %f",
    "git-lfs filter-process",
    "git-lfs filter-process --skip",
    "true",
];

/// Common editors and pagers. Followed only by options, such a name cannot run anything that a step
/// wrote.
const USUAL_VIEWERS: [&str; 19] = [
    "bat",
    "cat",
    "code",
    "cursor",
    "delta",
    "diff-so-fancy",
    "emacs",
    "emacsclient",
    "hx",
    "less",
    "mate",
    "micro",
    "more",
    "nano",
    "nvim",
    "subl",
    "vi",
    "vim",
    "zed",
];

/// Git's own credential helpers, and what `gh auth setup-git` sets.
const USUAL_HELPERS: [&str; 9] = [
    "",
    "cache",
    "libsecret",
    "manager",
    "osxkeychain",
    "store",
    "!/usr/bin/gh auth git-credential",
    "!/usr/local/bin/gh auth git-credential",
    "!/opt/homebrew/bin/gh auth git-credential",
];

/// Subcommands whose arguments cannot name a program.
const PLAIN_SUBCOMMANDS: [&str; 32] = [
    "add",
    "apply",
    "blame",
    "branch",
    "checkout",
    "cherry",
    "cherry-pick",
    "clean",
    "commit",
    "describe",
    "diff",
    "for-each-ref",
    "log",
    "ls-files",
    "merge",
    "mv",
    "reflog",
    "remote",
    "reset",
    "restore",
    "rev-list",
    "rev-parse",
    "revert",
    "rm",
    "sdd",
    "shortlog",
    "show",
    "stash",
    "status",
    "switch",
    "tag",
    "worktree",
];

/// The other common subcommands, each with its options that name a program. Only the start of an
/// option is given, because git accepts abbreviations.
const PROGRAM_OPTIONS: [(&str, &[&str]); 8] = [
    ("rebase", &["--e", "-x"]),
    ("fetch", &["--upl"]),
    ("pull", &["--upl"]),
    ("push", &["--e", "--rece"]),
    ("grep", &["--op", "-O"]),
    ("difftool", &["--ex", "-x"]),
    ("mergetool", &[]),
    ("clone", &["--upl", "--co", "--te", "-u", "-c"]),
];

pub fn runs_code(key: &str, value: &str) -> bool {
    let section = key.split('.').next().unwrap_or(key);
    let variable = key.rsplit('.').next().unwrap_or(key);
    match (section, variable) {
        ("filter", _) if key.starts_with("filter.lfs.") => !LFS_SETTINGS.contains(&value),
        ("alias", _) => !is_plain_alias(value),
        ("pager", _) | (_, "editor" | "pager" | "difffilter") => {
            !is_switch(value) && !is_usual_viewer(value)
        }
        ("core", "fsmonitor") => !is_switch(value),
        ("credential", "helper") => !USUAL_HELPERS.contains(&value),
        ("submodule", "update") => value.starts_with('!'),
        ("remote", "url" | "pushurl") => value.starts_with("ext::"),
        ("remote", "vcs") | ("protocol", "allow") => true,
        // This setting runs no code, but it could point the user's next git command at a slot.
        ("core", "worktree") => true,
        (_, "path") if TOOL_SECTIONS.contains(&section) => true,
        _ => {
            CODE_SECTIONS.contains(&section)
                || CODE_VARIABLES.iter().any(|name| variable.ends_with(name)) && section != "advice"
        }
    }
}

/// Whether removing this key is harmless, because git then falls back on its own code. Removing a
/// filter, for example, is not harmless: git would commit different content.
pub fn is_safe_to_remove(key: &str) -> bool {
    ![
        "filter.",
        "hook.",
        "include",
        "core.hookspath",
        "core.worktree",
    ]
    .iter()
    .any(|start| key.starts_with(start))
}

/// Whether an alias only abbreviates one of git's built-in commands. Git ignores an alias that has
/// the name of a built-in command, so the abbreviated command is always git's own.
fn is_plain_alias(value: &str) -> bool {
    let words = shlex::split(value).unwrap_or_default();
    let Some((subcommand, arguments)) = words.split_first() else {
        return false;
    };
    let is_option = |word: &String, option: &&str| match option
        .strip_prefix('-')
        .filter(|it| it.len() == 1)
    {
        Some(letter) => word.starts_with('-') && !word.starts_with("--") && word.contains(letter),
        None => word.starts_with(option),
    };
    let names_no_program = |(name, options): &(&str, &[&str])| {
        name == subcommand
            && !arguments
                .iter()
                .any(|word| options.iter().any(|option| is_option(word, option)))
    };
    let is_query = subcommand == "config"
        && arguments
            .iter()
            .any(|it| it.starts_with("--get") || it == "--list");
    PLAIN_SUBCOMMANDS.contains(&subcommand.as_str())
        || PROGRAM_OPTIONS.iter().any(names_no_program)
        || is_query
}

fn is_switch(value: &str) -> bool {
    ["", "true", "false", "yes", "no", "on", "off", "1", "0"]
        .contains(&value.to_ascii_lowercase().as_str())
}

fn is_usual_viewer(value: &str) -> bool {
    let is_option = |word: &str| {
        word.starts_with('-') && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let mut words = value.split(' ');
    words
        .next()
        .is_some_and(|program| USUAL_VIEWERS.contains(&program))
        && words.all(is_option)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keys_that_run_code_are_watched() {
        for (key, value, expected) in [
            ("core.hookspath", "x", true),
            ("core.sshcommand", "x", true),
            ("diff.word.textconv", "x", true),
            ("merge.ours.driver", "x", true),
            ("credential.https://example.com.helper", "x", true),
            ("gpg.ssh.program", "x", true),
            ("includeif.gitdir:/a.b/.path", "x", true),
            ("mergetool.mine.path", "x", true),
            ("submodule.lib.update", "!x", true),
            ("filter.lfs.clean", "x", true),
            ("filter.lfs.clean", "git-lfs clean -- %f", false),
            ("submodule.lib.update", "rebase", false),
            ("advice.ignoredhook", "false", false),
            ("branch.hook.remote", "origin", false),
            ("remote.origin.url", "https://example.com/a.git", false),
            ("lfs.repositoryformatversion", "0", false),
            ("user.name", "x", false),
            ("alias.lg", "log --graph --format='%h %s'", false),
            ("alias.lg", "!git log", true),
            ("alias.lg", "-c core.pager=x log", true),
            ("alias.again", "rebase -ix make", true),
            ("alias.again", "rebase '--exe=make'", true),
            ("alias.each", "submodule foreach x", true),
            ("core.editor", "code --wait", false),
            ("core.editor", "vim -S x", true),
            ("core.pager", "less -FRX; x", true),
            ("pager.log", "false", false),
            ("core.fsmonitor", "true", false),
            ("credential.helper", "cache", false),
        ] {
            assert_eq!(runs_code(key, value), expected, "{key}");
        }
    }
}
