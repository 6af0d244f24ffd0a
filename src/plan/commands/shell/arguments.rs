//! Takes the words of a simple command apart: variables, wrappers such as `npx`, the program,
//! options and operands.

use crate::plan::path;
use crate::plan::wording::{Strings, is_listed_in, up_to};

/// Commands and keywords that run the rest of their words as a command.
const WRAPPERS: &[&str] = &[
    "npx",
    "bunx",
    "uvx",
    "pnpx",
    "pnpm exec",
    "pnpm dlx",
    "npm exec",
    "yarn exec",
    "yarn dlx",
    "bun x",
    "uv run",
    "uv tool run",
    "poetry run",
    "pipenv run",
    "pdm run",
    "pipx run",
    "rye run",
    "conda run",
    "bundle exec",
    "opam exec",
    "mise exec",
    "coverage run",
    "time",
    "timeout",
    "env",
    "cross-env",
    "dotenv",
    "xvfb-run",
    "xcrun",
    "xargs",
    "nice",
    "command",
    "exec",
    "fvm",
    "then",
    "do",
    "else",
    "if",
    "!",
];
/// Options that take the next word as their value, in wrappers and before a subcommand.
pub const VALUED_OPTIONS: &str = "--with --python --project --directory --extra --group --package \
                                  --from --filter --prefix --dir --cwd --workspace --env-file \
                                  --manifest-path --file -C -F -f -p -w -n -x -pl --tests";

/// The program's name without its folder or version, such as `eslint` for
/// `node_modules/.bin/eslint`.
pub fn program(called: &str) -> &str {
    let name = up_to(path::name(called), &["@"])
        .trim_end_matches(".exe")
        .trim_end_matches(".cmd");
    if name == "py" || name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python" {
        "python"
    } else {
        name
    }
}

pub fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}

/// The words after the wrapper, if `words` start with one.
pub fn after_wrapper<'a>(words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    WRAPPERS.iter().find_map(|wrapper| {
        let (start, rest) = words.split_at_checked(wrapper.split(' ').count())?;
        wrapper.split(' ').eq(start.iter().copied()).then_some(rest)
    })
}

/// The command that really runs, without the variables and wrappers before it.
pub fn unwrapped<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    loop {
        words = match (words, after_wrapper(words)) {
            ([first, rest @ ..], _) if is_assignment(first) => rest,
            (["timeout", ..], _) => after_options(&words[1..]).get(1..).unwrap_or_default(),
            (_, Some(rest)) => after_options(rest),
            ([first, "-m", rest @ ..] | [first, _, "-m", rest @ ..], _)
                if program(first) == "python" && words[1].starts_with('-') =>
            {
                rest
            }
            _ => return words,
        };
    }
}

/// Skips the options at the start of `words`, with the values of those in [`VALUED_OPTIONS`].
pub fn after_options<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    while let [option, rest @ ..] = words
        && option.starts_with(['-', '+'])
    {
        words = if is_listed_in(option, VALUED_OPTIONS) {
            rest.get(1..).unwrap_or_default()
        } else {
            rest
        };
    }
    words
}

/// The arguments of a package manager, from its subcommand on.
pub fn package_manager_operands<'a>(name: &str, arguments: &'a [&'a str]) -> &'a [&'a str] {
    // For pnpm, `-w` takes no value.
    after_options(if name == "pnpm" {
        arguments.strip_prefix(&["-w"]).unwrap_or(arguments)
    } else {
        arguments
    })
}

/// Whether any of `words` is in `vocabulary`.
pub fn has_any(words: &[impl AsRef<str>], vocabulary: &str) -> bool {
    words.iter().any_listed_in(vocabulary)
}

/// Whether `word` is an option whose value could be the next word.
pub fn may_take_value(word: &str) -> bool {
    word.starts_with('-') && word != "--" && !word.contains('=')
}
