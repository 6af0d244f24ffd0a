//! Says what a simple command does, from its words alone.

use super::names::{danger, of_script, of_target};
use crate::plan::wording::{Wording, among};
use crate::plan::{Reason, path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It runs tests.
    Test,
    /// It builds, lints or checks types.
    Check,
    /// It only answers yes or no, as `test -f` does. That makes a check only where the plan says so.
    Assertion,
    /// A known program that installs, generates, formats or looks.
    Harmless,
    Unknown,
    Withheld(Reason),
}

use Effect::{Assertion, Check, Harmless, Test, Unknown, Withheld};
use Reason::{Commit, Deletion, Deployment, Migration, Outside, Push, Server};

/// Commands that run the rest of their line.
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
    "rtk",
    "then",
    "do",
    "else",
    "if",
    "!",
];
/// Options that take the next word as their value, in wrappers and before a subcommand.
pub(super) const VALUED_OPTIONS: &str = "--with --python --project --directory --extra --group --package --from \
    --filter --prefix --dir --cwd --workspace --env-file --manifest-path --file -C -F -f -p -w -n -x -pl --tests";

/// Programs, their subcommands (`*` for any), and what those do. The first row that fits counts.
#[rustfmt::skip]
const PROGRAMS: &[(&str, &str, Effect)] = &[
    ("pytest py.test unittest tox nox jest mocha ava tap tape uvu jasmine rspec phpunit pest bats ctest busted", "*", Test),
    ("vitest", "watch dev", Withheld(Server)),
    ("vitest", "*", Test),
    ("cargo go dotnet swift dart flutter mix deno zig stack cabal sbt bazel forge meson playwright hatch rails artisan \
      manage.py django-admin lein ng xcodebuild", "test nextest", Test),
    ("dune", "test runtest", Test),
    ("cypress", "run", Test),
    ("tsc tsgo vue-tsc svelte-check eslint oxlint stylelint markdownlint markdownlint-cli2 mypy pyright basedpyright \
      flake8 pylint py_compile compileall shellcheck actionlint yamllint hadolint rubocop staticcheck phpstan \
      swiftlint ktlint", "*", Check),
    ("cargo go dotnet swift dart flutter mix deno zig stack cabal sbt bazel forge dune ng next nuxt nuxi vite astro \
      ruff biome ty manage.py terraform mkdocs xcodebuild prisma", "build check clippy vet analyze lint compile typecheck \
      validate credo doc", Check),
    ("golangci-lint", "run", Check),
    ("test [ [[ cmp", "*", Assertion),

    ("gh glab", "release workflow", Withheld(Deployment)),
    ("gh glab hub", "*", Withheld(Push)),
    ("docker podman", "push", Withheld(Push)),
    ("docker podman docker-compose", "rm rmi down prune system volume", Withheld(Deletion)),
    ("docker podman docker-compose", "build config images ps logs", Harmless),
    ("docker podman docker-compose", "*", Withheld(Server)),
    ("prisma drizzle-kit alembic diesel sqlx knex sequelize flyway goose dbmate supabase manage.py django-admin \
      artisan flask", "migrate db push upgrade downgrade migration up reset flush loaddata", Withheld(Migration)),
    ("psql mysql mongosh redis-cli", "*", Withheld(Migration)),
    ("uvicorn gunicorn hypercorn daphne nodemon http.server http-server live-server serve webpack-dev-server ngrok \
      streamlit jupyter celery redis-server watch watchexec air nohup tmux pm2 storybook", "*", Withheld(Server)),
    ("flask flutter", "run", Withheld(Server)),
    ("cypress", "open", Withheld(Server)),
    ("rails", "s c console", Withheld(Server)),
    ("vercel netlify wrangler firebase convex supabase serverless",
     "dev serve start emulators:start", Withheld(Server)),
    ("wrangler", "types", Harmless),
    ("terraform tofu", "fmt init", Harmless),
    ("vercel netlify wrangler firebase fly flyctl heroku railway kubectl helm terraform tofu pulumi cdk serverless aws \
      gcloud az ansible-playbook twine eas fastlane kamal", "*", Withheld(Deployment)),
    ("rm rmdir rimraf shred unlink dropdb del Remove-Item truncate", "*", Withheld(Deletion)),
    ("sudo su doas ssh scp sftp brew apt apt-get dnf yum pacman choco winget systemctl launchctl service crontab open \
      xdg-open kill pkill killall dd mkfs shutdown reboot chown", "*", Withheld(Outside)),
    ("cargo go gem pipx rustup", "install", Withheld(Outside)),
];

/// Tools whose subcommand says what they do in the usual words: `dev`, `deploy`, `publish`.
pub(super) const TOOLS: &str = "cargo go dotnet swift dart flutter mix deno zig stack cabal sbt bazel forge dune ng next nuxt \
    nuxi vite astro ruff biome manage.py django-admin artisan rails flask fastapi mkdocs hugo jekyll webpack expo \
    tauri prisma drizzle-kit alembic playwright uv poetry pdm pipenv pip pip3 bundle gem opam pod hatch cmake meson \
    xcodebuild xcodegen convex supabase shadcn pre-commit";
const FORMATTERS: &str = "prettier black isort rustfmt gofmt ocamlformat clang-format swiftformat";
const UTILITIES: &str = "ls cat head tail wc grep rg find tree diff echo printf mkdir touch cp mv ln chmod sed awk \
    jq sort du file stat which pwd sleep tar unzip curl wget rsync source export cd pushd popd sqlite3";
pub(super) const TASK_RUNNERS: &str = "make just task rake gradle gradlew gradlew.bat mvn mvnw turbo nx mage";
/// The runners that never give a word after the first target to that target.
const MANY_TARGETS: &str = "make gradle gradlew mvn mvnw";
pub(super) const PACKAGE_MANAGERS: &str = "npm pnpm yarn bun composer";
const NEED_FILES: &str = "sh bash zsh node php bats shellcheck py_compile yamllint hadolint markdownlint stylelint";
pub(super) const INTERPRETERS: &str = "sh bash zsh node tsx ts-node python ruby php perl pwsh lua";

pub fn effect(words: &[String]) -> Effect {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let Some((&called, arguments)) = unwrapped(&words).split_first() else { return Harmless };
    let effect = match (of_program(called, arguments), arguments.iter().position(|word| *word == "--")) {
        // A wrapper that we do not know must not hide a danger.
        (Unknown, Some(at)) => {
            match unwrapped(&arguments[at + 1..]).split_first().map(|(inner, rest)| of_program(inner, rest)) {
                Some(Withheld(reason)) => Withheld(reason),
                _ => Unknown,
            }
        }
        (effect, _) => effect,
    };
    let lacks_files =
        among(program(called), NEED_FILES) && arguments.iter().all(|word| word.starts_with('-') && *word != "--test");
    let has = |options: &str| arguments.iter().any(|word| among(word, options));
    let watches = has("--watch --watchAll --watch=true --ui --headed --debug-brk --looponfail --serve")
        || has("-w") && among(program(called), "tsc dune vitest mocha");
    match effect {
        Withheld(_) => effect,
        _ if watches => Withheld(Server),
        Harmless | Unknown if has("--prod --production") && !has("install ci") => Withheld(Deployment),
        _ if has("--global") => Withheld(Outside),
        Test | Check if lacks_files => Harmless,
        // These make a run do something else than judge, or need what only its author has.
        Test | Check
            if has(
                "--fix --write --update --update-snapshots --updateSnapshot --snapshot-update --auto-promote --help \
                    --version --init --collect-only --co --list -list --ignored --pdb",
            ) || effect == Test && has("-u") =>
        {
            Harmless
        }
        _ => effect,
    }
}

pub(super) fn is_known(program: &str) -> bool {
    effect(&[program.to_owned()]) != Unknown
}

/// The first reason to withhold any command of a script.
pub fn danger_in(script: &str) -> Option<Reason> {
    let mut parts = super::shell::parse(script).into_iter().flat_map(|statement| statement.parts);
    parts.find_map(|part| if let Withheld(reason) = effect(&part.words) { Some(reason) } else { None })
}

/// The language whose project a command looks for in its directory.
pub fn toolchain_of(words: &[String]) -> Option<&'static str> {
    let toolchains = [
        ("node", "npm npx pnpm yarn bun bunx node ng tsc vitest jest"),
        ("python", "python pytest uv poetry pip ruff mypy tox"),
        ("rust", "cargo"),
        ("go", "go golangci-lint"),
        ("dotnet", "dotnet"),
        ("jvm", "gradle gradlew mvn mvnw"),
        ("dart", "dart flutter"),
        ("swift", "swift xcodebuild"),
        ("ruby", "bundle rspec rails"),
    ];
    let name = program(words.iter().find(|word| !is_assignment(word))?);
    toolchains.into_iter().find(|(_, programs)| among(name, programs)).map(|(toolchain, _)| toolchain)
}

/// The program's name without its folder or version: `eslint` for `node_modules/.bin/eslint`.
pub(super) fn program(called: &str) -> &str {
    let name = path::name(called).split('@').next().unwrap_or(called).trim_end_matches(".exe").trim_end_matches(".cmd");
    if name == "py" || name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python" {
        "python"
    } else {
        name
    }
}

pub fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// What follows the wrapper that `words` start with.
pub(super) fn after_wrapper<'a>(words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    WRAPPERS.iter().find_map(|wrapper| {
        let (start, rest) = words.split_at_checked(wrapper.split(' ').count())?;
        wrapper.split(' ').eq(start.iter().copied()).then_some(rest)
    })
}

/// The command under its variables and wrappers.
pub(super) fn unwrapped<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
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

pub(super) fn after_options<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    while let [option, rest @ ..] = words
        && option.starts_with(['-', '+'])
    {
        words = if among(option, VALUED_OPTIONS) { rest.get(1..).unwrap_or_default() } else { rest };
    }
    words
}

fn of_program(called: &str, arguments: &[&str]) -> Effect {
    let name = program(called);
    let operands = after_options(arguments);
    let subcommand = operands.first().copied().unwrap_or("");
    let has = |options: &str| arguments.iter().any(|word| among(word, options));
    match name {
        "git" => return of_git(arguments),
        "docker" if subcommand == "compose" => return of_program("docker-compose", &operands[1..]),
        "ng" if subcommand == "test" && !has("--watch=false --no-watch") => return Withheld(Server),
        "vite" if operands.is_empty() => return Withheld(Server),
        "dotnet" if has("database") => return Withheld(Migration),
        "dotnet" if subcommand == "run" && has("--project --urls") => return Withheld(Server),
        "xcodebuild" if has("test") => return Test,
        "xcodebuild" if has("build") => return Check,
        "twine" if subcommand == "check" => return Harmless,
        "gh" | "glab" if operands.iter().take(2).any(|word| among(word, "view list status checks diff watch")) => {
            return Withheld(Outside);
        }
        "dune" if subcommand == "exec" => return operands.get(1).map_or(Harmless, |built| of_script(built, &[])),
        "go" | "cargo" if subcommand == "run" && Wording::of(&operands.join(" ")).has("server serve") => {
            return Withheld(Server);
        }
        "cmake" if has("--build") => return Check,
        "find" if has("-delete rm") => return Withheld(Deletion),
        "tail" if has("-f -F") => return Withheld(Server),
        "grep" | "diff" if has("-q -qs -qE -Eq -qF -Fq -qx --quiet") => return Assertion,
        "curl" | "wget" | "http" | "Invoke-WebRequest" | "Invoke-RestMethod" => return of_request(arguments),
        _ => {}
    }
    let fits = |(programs, subcommands, _): &&(&str, &str, Effect)| {
        among(name, programs) && (*subcommands == "*" || among(subcommand, subcommands))
    };
    if let Some((_, _, effect)) = PROGRAMS.iter().find(fits) {
        *effect
    } else if among(name, PACKAGE_MANAGERS) {
        if has("-g --global") { Withheld(Outside) } else { of_package_manager(name, arguments) }
    } else if among(name, TASK_RUNNERS) {
        of_targets(name, arguments)
    } else if among(name, INTERPRETERS) {
        of_interpreter(name, arguments)
    } else if among(name, FORMATTERS) || among(name, TOOLS) && among(subcommand, "fmt format") {
        if has("--check --check-only --verify-no-changes --check-formatted --set-exit-if-changed") {
            Check
        } else {
            Harmless
        }
    } else if among(name, TOOLS) {
        danger(&Wording::of(subcommand)).filter(|_| subcommand != "clean").map_or(Harmless, Withheld)
    } else if among(name, UTILITIES) {
        Harmless
    } else if called.contains('/') {
        of_script(called, arguments)
    } else {
        danger(&Wording::of(subcommand))
            .filter(|_| among(subcommand, "deploy publish serve migrate"))
            .map_or(Unknown, Withheld)
    }
}

fn of_git(mut operands: &[&str]) -> Effect {
    while let [option, rest @ ..] = operands
        && option.starts_with('-')
    {
        let has_value = among(option, "-C -c --git-dir --work-tree --namespace");
        operands = rest.get(usize::from(has_value)..).unwrap_or_default();
    }
    match operands {
        ["push" | "send-pack", ..] | ["subtree" | "lfs", "push", ..] | ["svn", "dcommit", ..] => Withheld(Push),
        ["clean", ..] => Withheld(Deletion),
        ["branch" | "remote" | "tag"] | ["branch", "--show-current" | "--list" | "-a", ..] | ["remote", "-v"] => {
            Harmless
        }
        [subcommand, ..]
            if among(
                subcommand,
                "status diff log show grep blame ls-files ls-tree rev-parse rev-list \
            check-ignore check-attr merge-base describe cat-file shortlog archive interpret-trailers mv rm",
            ) =>
        {
            Harmless
        }
        [subcommand, ..] if among(subcommand, "config remote clone fetch pull worktree") => Withheld(Outside),
        _ => Withheld(Commit),
    }
}

/// A download is harmless. A local address needs the server that nobody starts, and sending data changes the world.
fn of_request(arguments: &[&str]) -> Effect {
    if arguments.iter().any(|word| ["localhost", "127.0.0.1", "0.0.0.0"].iter().any(|host| word.contains(host))) {
        Withheld(Server)
    } else if arguments
        .iter()
        .any(|word| word.starts_with("--data") || word.starts_with("-X") || among(word, "-d -F -T --request --json"))
    {
        Withheld(Outside)
    } else {
        Harmless
    }
}

fn of_package_manager(name: &str, arguments: &[&str]) -> Effect {
    // For pnpm, `-w` takes no value.
    let arguments = if name == "pnpm" { arguments.strip_prefix(&["-w"]).unwrap_or(arguments) } else { arguments };
    match after_options(arguments) {
        [] => Harmless,
        ["workspace", _, rest @ ..] if name == "yarn" => of_package_manager("npm", rest),
        ["t"] => Test,
        [subcommand, ..]
            if among(
                subcommand,
                "install i ci add remove uninstall update init create ls list audit why \
            outdated pack view info dedupe require",
            ) =>
        {
            Harmless
        }
        [subcommand, ..] if among(subcommand, "link login version") => Withheld(Outside),
        ["run" | "run-script" | "exec", rest @ ..] | rest => match after_options(rest) {
            [] => Harmless,
            [script, rest @ ..] if path::is_file(script) => of_script(script, rest),
            [tool, rest @ ..]
                if name != "npm" && !among(program(tool), PACKAGE_MANAGERS) && !among(tool, "test serve watch") =>
            {
                match of_program(tool, rest) {
                    Unknown => of_target(tool),
                    known => known,
                }
            }
            [script, ..] => of_target(script),
        },
    }
}

/// The words that the task runner `name` may take for targets.
pub(super) fn targets<'a>(name: &str, mut arguments: &'a [&'a str]) -> Vec<&'a str> {
    let mut targets = Vec::new();
    while let [target, rest @ ..] = after_options(arguments) {
        if !is_assignment(target) && !among(target, "run run-many affected clean") && target.parse::<u32>().is_err() {
            targets.push(*target);
        }
        // What follows a target of `nx` is a project, and what follows `--` or is a path is given to the target.
        let is_for_target = |word: &&str| *word == "--" || word.contains('/');
        if (name == "nx" || !among(name, MANY_TARGETS) && rest.first().is_some_and(is_for_target))
            && !targets.is_empty()
        {
            break;
        }
        arguments = rest;
    }
    targets
}

/// `make lint test`: as bad as its worst target, and a check only if all are.
fn of_targets(name: &str, arguments: &[&str]) -> Effect {
    let is_plain_make = name == "make" && after_options(arguments).is_empty();
    let effect = |target| if name.starts_with("mvn") && target == "package" { Check } else { of_target(target) };
    let certain = if among(name, MANY_TARGETS) { usize::MAX } else { 1 };
    let effects: Vec<_> = targets(name, arguments).into_iter().take(certain).map(effect).collect();
    let worst = effects.iter().find(|effect| matches!(effect, Withheld(_)));
    let other =
        || effects.iter().find(|effect| **effect == Harmless).or(effects.iter().find(|effect| **effect == Test));
    match worst.or_else(other) {
        Some(effect) => *effect,
        None if effects.is_empty() && !is_plain_make => Harmless,
        None => Check,
    }
}

fn of_interpreter(name: &str, arguments: &[&str]) -> Effect {
    let options = || arguments.iter().take_while(|word| word.starts_with('-'));
    let has = |wanted: &str| options().any(|word| among(word, wanted));
    let is_shell = name.ends_with("sh");
    match arguments.iter().position(|word| !word.starts_with('-')).map(|at| &arguments[at..]) {
        _ if arguments.contains(&"--test") && among(name, "node tsx") => Test,
        _ if is_shell && has("-n") || name == "node" && has("-c --check") || name == "php" && has("-l") => Check,
        Some([script, ..]) if is_shell && has("-c -lc -ec") => {
            // The quotes inside run out, so this ends.
            danger_in(script).map_or(Harmless, Withheld)
        }
        _ if has("-c -e -p --eval -") => Harmless,
        Some([script, rest @ ..]) if among(path::name(script), "manage.py artisan") => of_program(script, rest),
        Some([script, rest @ ..]) => of_script(script, rest),
        _ => Harmless,
    }
}
