//! Says what a simple command does, from its words alone. The tables here list the programs that
//! git-sdd knows.

use super::arguments::{
    after_options, has_any, is_assignment, package_manager_operands, program, unwrapped,
};
use super::effect::CommandEffect::{self, Assertion, Check, Harmless, Test, Unknown, Withheld};
use super::names::{danger, of_script, of_target};
use super::parser;
use crate::plan::WithheldReason::{
    self, Commit, Deletion, Deployment, Migration, Outside, Push, Server,
};
use crate::plan::path;
use crate::plan::wording::{ProseWords, Strings, has_prefix, has_substring, is_listed_in};

/// Each row has programs, their subcommands (`*` for any), and what those do. The first row that
/// matches is used.
#[rustfmt::skip]
const PROGRAMS: &[(&str, &str, CommandEffect)] = &[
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

/// Tools whose subcommands have the usual meanings, such as `dev`, `deploy` and `publish`.
pub const TOOLS: &str = "cargo go dotnet swift dart flutter mix deno zig stack cabal sbt bazel \
                         forge dune ng next nuxt nuxi vite astro ruff biome manage.py \
                         django-admin artisan rails flask fastapi mkdocs hugo jekyll webpack expo \
                         tauri prisma drizzle-kit alembic playwright uv poetry pdm pipenv pip \
                         pip3 bundle gem opam pod hatch cmake meson xcodebuild xcodegen convex \
                         supabase shadcn pre-commit";
const FORMATTERS: &str = "prettier black isort rustfmt gofmt ocamlformat clang-format swiftformat";
const UTILITIES: &str = "ls cat head tail wc grep rg find tree diff echo printf mkdir touch cp mv \
                         ln chmod sed awk jq sort du file stat which pwd sleep tar unzip curl \
                         wget rsync source export cd pushd popd sqlite3";
pub const TASK_RUNNERS: &str =
    "make just task rake gradle gradlew gradlew.bat mvn mvnw turbo nx mage";
/// The task runners that take every operand for a target. Others may pass later operands to the
/// first target.
const MANY_TARGETS: &str = "make gradle gradlew mvn mvnw";
pub const PACKAGE_MANAGERS: &str = "npm pnpm yarn bun composer";
/// Programs that check nothing unless they are given a file.
const NEED_FILES: &str =
    "sh bash zsh node php bats shellcheck py_compile yamllint hadolint markdownlint stylelint";
pub const INTERPRETERS: &str = "sh bash zsh node tsx ts-node python ruby php perl pwsh lua";

/// What the simple command with these `words` does.
pub fn effect(words: &[impl AsRef<str>]) -> CommandEffect {
    let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
    let Some((&called, arguments)) = unwrapped(&words).split_first() else {
        return Harmless;
    };
    let mut effect = of_program(called, arguments);
    // An unknown program may be a wrapper, so the command after its `--` is examined for a reason
    // to withhold it.
    if effect == Unknown
        && let Some(at) = arguments.iter().position(|word| *word == "--")
        && let [inner, rest @ ..] = unwrapped(&arguments[at + 1..])
    {
        effect = of_program(inner, rest).withheld().map_or(Unknown, Withheld);
    }
    let lacks_files = is_listed_in(program(called), NEED_FILES)
        && arguments
            .iter()
            .all(|word| word.starts_with('-') && *word != "--test");
    let has = |wanted| has_any(arguments, wanted);
    let watches =
        has("--watch --watchAll --watch=true --ui --headed --debug-brk --looponfail --serve")
            || has("-w") && is_listed_in(program(called), "tsc dune vitest mocha");
    match effect {
        Withheld(_) => effect,
        _ if watches => Withheld(Server),
        Harmless | Unknown if has("--prod --production") && !has("install ci") => {
            Withheld(Deployment)
        }
        _ if has("--global") => Withheld(Outside),
        Test | Check if lacks_files => Harmless,
        // With these options a tool rewrites or lists things instead of checking them, or needs the
        // author's machine.
        Test | Check
            if has(
                "--fix --write --update --update-snapshots --updateSnapshot --snapshot-update \
                 --auto-promote --help --version --init --collect-only --co --list -list \
                 --ignored --pdb",
            ) || effect == Test && has("-u") =>
        {
            Harmless
        }
        _ => effect,
    }
}

pub fn is_known(program: &str) -> bool {
    effect(&[program]) != Unknown
}

/// The first reason to withhold any command of a script.
pub fn danger_in(script: &str) -> Option<WithheldReason> {
    let mut parts = parser::parse(script)
        .into_iter()
        .flat_map(|statement| statement.parts);
    parts.find_map(|part| effect(&part.words).withheld())
}

/// The toolchain of a command, such as `node` or `rust`. A toolchain expects its project in the
/// current directory.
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
    toolchains
        .into_iter()
        .find(|(_, programs)| is_listed_in(name, programs))
        .map(|(toolchain, _)| toolchain)
}

fn of_program(called: &str, arguments: &[&str]) -> CommandEffect {
    let name = program(called);
    let operands = after_options(arguments);
    let subcommand = operands.first().copied().unwrap_or("");
    let has = |wanted| has_any(arguments, wanted);
    match name {
        "git" => return of_git(arguments),
        "docker" if subcommand == "compose" => return of_program("docker-compose", &operands[1..]),
        "ng" if subcommand == "test" && !has("--watch=false --no-watch") => {
            return Withheld(Server);
        }
        "vite" if operands.is_empty() => return Withheld(Server),
        "dotnet" if has("database") => return Withheld(Migration),
        "dotnet" if subcommand == "run" && has("--project --urls") => return Withheld(Server),
        "xcodebuild" if has("test") => return Test,
        "xcodebuild" if has("build") => return Check,
        "twine" if subcommand == "check" => return Harmless,
        "gh" | "glab"
            if operands
                .iter()
                .take(2)
                .any_listed_in("view list status checks diff watch") =>
        {
            return Withheld(Outside);
        }
        "dune" if subcommand == "exec" => {
            return operands
                .get(1)
                .map_or(Harmless, |built| of_script(built, &[]));
        }
        "go" | "cargo"
            if subcommand == "run"
                && ProseWords::of(&operands.join(" ")).contains_any("server serve") =>
        {
            return Withheld(Server);
        }
        "cmake" if has("--build") => return Check,
        "find" if has("-delete rm") => return Withheld(Deletion),
        "tail" if has("-f -F") => return Withheld(Server),
        "grep" | "diff" if has("-q -qs -qE -Eq -qF -Fq -qx --quiet") => return Assertion,
        "curl" | "wget" | "http" | "Invoke-WebRequest" | "Invoke-RestMethod" => {
            return of_request(arguments);
        }
        _ => {}
    }
    let row = PROGRAMS.iter().find(|(programs, subcommands, _)| {
        is_listed_in(name, programs)
            && (*subcommands == "*" || is_listed_in(subcommand, subcommands))
    });
    if let Some((_, _, effect)) = row {
        *effect
    } else if is_listed_in(name, PACKAGE_MANAGERS) {
        if has("-g --global") {
            Withheld(Outside)
        } else {
            of_package_manager(name, arguments)
        }
    } else if is_listed_in(name, TASK_RUNNERS) {
        of_targets(name, arguments)
    } else if is_listed_in(name, INTERPRETERS) {
        of_interpreter(name, arguments)
    } else if is_listed_in(name, FORMATTERS)
        || is_listed_in(name, TOOLS) && is_listed_in(subcommand, "fmt format")
    {
        if has("--check --check-only --verify-no-changes --check-formatted --set-exit-if-changed") {
            Check
        } else {
            Harmless
        }
    } else if is_listed_in(name, TOOLS) {
        danger(&ProseWords::of(subcommand))
            .filter(|_| subcommand != "clean")
            .map_or(Harmless, Withheld)
    } else if is_listed_in(name, UTILITIES) {
        Harmless
    } else if called.contains('/') {
        of_script(called, arguments)
    } else {
        match subcommand {
            "deploy" | "publish" => Withheld(Deployment),
            "serve" => Withheld(Server),
            "migrate" => Withheld(Migration),
            _ => Unknown,
        }
    }
}

fn of_git(mut operands: &[&str]) -> CommandEffect {
    while let [option, rest @ ..] = operands
        && option.starts_with('-')
    {
        let has_value = is_listed_in(option, "-C -c --git-dir --work-tree --namespace");
        operands = rest.get(usize::from(has_value)..).unwrap_or_default();
    }
    match operands {
        ["push" | "send-pack", ..] | ["subtree" | "lfs", "push", ..] | ["svn", "dcommit", ..] => {
            Withheld(Push)
        }
        ["clean", ..] => Withheld(Deletion),
        ["branch" | "remote" | "tag"]
        | ["branch", "--show-current" | "--list" | "-a", ..]
        | ["remote", "-v"] => Harmless,
        [subcommand, ..]
            if is_listed_in(
                subcommand,
                "status diff log show grep blame ls-files ls-tree rev-parse rev-list check-ignore \
                 check-attr merge-base describe cat-file shortlog archive interpret-trailers mv rm",
            ) =>
        {
            Harmless
        }
        [
            "config" | "remote" | "clone" | "fetch" | "pull" | "worktree",
            ..,
        ] => Withheld(Outside),
        _ => Withheld(Commit),
    }
}

/// Judges an HTTP client. A download is harmless. A request to a local address needs a server,
/// which nobody starts, and a request that sends data may change something outside the worktree.
fn of_request(arguments: &[&str]) -> CommandEffect {
    if arguments
        .iter()
        .any(|word| has_substring(word, &["localhost", "127.0.0.1", "0.0.0.0"]))
    {
        Withheld(Server)
    } else if arguments.iter().any(|word| {
        has_prefix(word, &["--data", "-X"]) || is_listed_in(word, "-d -F -T --request --json")
    }) {
        Withheld(Outside)
    } else {
        Harmless
    }
}

fn of_package_manager(name: &str, arguments: &[&str]) -> CommandEffect {
    match package_manager_operands(name, arguments) {
        [] => Harmless,
        ["workspace", _, rest @ ..] if name == "yarn" => of_package_manager("npm", rest),
        ["t"] => Test,
        [subcommand, ..]
            if is_listed_in(
                subcommand,
                "install i ci add remove uninstall update init create ls list audit why outdated \
                 pack view info dedupe require",
            ) =>
        {
            Harmless
        }
        ["link" | "login" | "version", ..] => Withheld(Outside),
        ["run" | "run-script" | "exec", rest @ ..] | rest => match after_options(rest) {
            [] => Harmless,
            [script, rest @ ..] if path::is_file(script) => of_script(script, rest),
            [tool, rest @ ..]
                if name != "npm"
                    && !is_listed_in(program(tool), PACKAGE_MANAGERS)
                    && !is_listed_in(tool, "test serve watch") =>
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
pub fn targets<'a>(name: &str, mut arguments: &'a [&'a str]) -> Vec<&'a str> {
    let mut targets = Vec::new();
    while let [target, rest @ ..] = after_options(arguments) {
        if !is_assignment(target)
            && !is_listed_in(target, "run run-many affected clean")
            && target.parse::<u32>().is_err()
        {
            targets.push(*target);
        }
        // The word after a target of `nx` is a project. For most other runners, a path or a `--`
        // after a target starts that target's own arguments.
        let is_for_target = |word: &&str| *word == "--" || word.contains('/');
        if (name == "nx"
            || !is_listed_in(name, MANY_TARGETS) && rest.first().is_some_and(is_for_target))
            && !targets.is_empty()
        {
            break;
        }
        arguments = rest;
    }
    targets
}

/// Judges a command such as `make lint test`. It is withheld if any target is, and is a check only
/// if all targets are.
fn of_targets(name: &str, arguments: &[&str]) -> CommandEffect {
    let is_plain_make = name == "make" && after_options(arguments).is_empty();
    let effect = |target| {
        if name.starts_with("mvn") && target == "package" {
            Check
        } else {
            of_target(target)
        }
    };
    let certain = if is_listed_in(name, MANY_TARGETS) {
        usize::MAX
    } else {
        1
    };
    let effects: Vec<_> = targets(name, arguments)
        .into_iter()
        .take(certain)
        .map(effect)
        .collect();
    match effects.iter().find_map(|effect| effect.withheld()) {
        Some(reason) => Withheld(reason),
        None if effects.contains(&Harmless) || effects.is_empty() && !is_plain_make => Harmless,
        None if effects.contains(&Test) => Test,
        None => Check,
    }
}

fn of_interpreter(name: &str, arguments: &[&str]) -> CommandEffect {
    let first_operand = arguments
        .iter()
        .take_while(|word| word.starts_with('-'))
        .count();
    let (options, operands) = arguments.split_at(first_operand);
    let has = |wanted| has_any(options, wanted);
    let is_shell = name.ends_with("sh");
    match operands {
        _ if arguments.contains(&"--test") && is_listed_in(name, "node tsx") => Test,
        _ if is_shell && has("-n")
            || name == "node" && has("-c --check")
            || name == "php" && has("-l") =>
        {
            Check
        }
        [script, ..] if is_shell && has("-c -lc -ec") => {
            // This recursion ends, because the inner script is shorter than the command that quotes
            // it.
            danger_in(script).map_or(Harmless, Withheld)
        }
        _ if has("-c -e -p --eval -") => Harmless,
        [script, rest @ ..] if is_listed_in(path::name(script), "manage.py artisan") => {
            of_program(script, rest)
        }
        [script, rest @ ..] => of_script(script, rest),
        _ => Harmless,
    }
}
