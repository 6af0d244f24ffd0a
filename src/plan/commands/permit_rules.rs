//! Says whether one simple command is known to push, deploy or migrate, and so needs the user's
//! permit.
//!
//! These rules are narrower than those of `shell::programs`, because they also apply to checks. A
//! check that is withheld lets broken work land, so a command needs a permit only if we are sure of
//! what it does.

use super::shell::arguments::{
    after_options, has_any, may_take_value, package_manager_operands, program,
};
use super::shell::programs::{self, INTERPRETERS, PACKAGE_MANAGERS, TASK_RUNNERS, TOOLS};
use super::shell::{CommandEffect, names};
use crate::plan::WithheldReason::{self, Deployment, Migration, Push};
use crate::plan::path;
use crate::plan::wording::{ProseWords, Strings, is_listed_in, up_to};

/// Each row has programs, the verbs with which they change something outside the worktree, and the
/// permit that this needs. The first row that matches is used.
#[rustfmt::skip]
const VERBS: &[(&str, &str, WithheldReason)] = &[
    ("docker podman docker-compose hg jj", "push", Push),
    ("gh glab hub", "create merge close reopen comment review edit delete push", Push),
    ("docker", "deploy", Deployment),
    ("dotnet gem nuget pod", "push", Deployment),
    ("kubectl oc", "apply create delete patch replace scale set restart undo expose drain label annotate", Deployment),
    ("helm", "install upgrade uninstall delete rollback push", Deployment),
    ("terraform tofu terragrunt pulumi cdk", "apply destroy import up deploy bootstrap", Deployment),
    ("aws gcloud az gsutil vercel netlify wrangler firebase fly flyctl heroku railway serverless sam twine eas kamal",
     "apply deploy publish upload submit promote rollback up create update delete destroy remove put set push start \
      upgrade patch stop restart terminate scale invoke sync rsync cp mv rm mb rb", Deployment),
    ("supabase convex", "deploy", Deployment),
    ("prisma", "deploy dev reset resolve push seed execute", Migration),
    ("sqlx diesel", "run revert redo reset setup drop", Migration),
    ("alembic flask drizzle-kit flyway goose dbmate supabase", "migrate upgrade downgrade stamp push up down reset", Migration),
    ("manage.py django-admin", "flush loaddata", Migration),
    ("dotnet", "update drop", Migration),
    ("redis-cli", "set del flushall flushdb", Migration),
];

/// Verbs that change nothing. After one of these, a word such as `apply` is only the name of
/// something.
const READ_ONLY_VERBS: &str = "get describe list ls show view status diff plan template lint test \
                               wait build can config plugin tool";

const READ_ONLY_OPTIONS: &str = "--dry-run --dryrun --dry-run=client --dry-run=server \
                                 --dry-run=true --check --syntax-check --list-tasks --sql --plan \
                                 --help";

/// A script or a target with one of these words in its name only examines something, as
/// `test:deploy` does.
const READ_ONLY_NAMES: &str =
    "test tests spec e2e check checks lint verify validate status plan diff dry local";

/// The first words of SQL statements that may change a database. `i` stands for psql's `\i`, which
/// runs a file.
const CHANGING_STATEMENTS: &str =
    "create alter drop insert update delete truncate grant revoke source i";

/// The permit that the program `called` needs to run with `arguments`. The caller has already
/// removed any wrappers.
pub fn permit_for(called: &str, arguments: &[&str]) -> Option<WithheldReason> {
    let effect = programs::effect(&[&[called], arguments].concat());
    let program = program(called);
    // A task runner whose first target is a check may have further targets, as in `just test
    // deploy`.
    let has_more =
        is_listed_in(program, TASK_RUNNERS) && programs::targets(program, arguments).len() > 1;
    let is_check = effect.gives_verdict() && !has_more;
    if is_check || is_read_only(program, arguments) {
        return None;
    }
    let has = |wanted| has_any(arguments, wanted);
    let operands = after_options(arguments);
    match program {
        "git" => (effect == CommandEffect::Withheld(Push)).then_some(Push),
        "docker" | "podman" | "docker-compose" if has("--push") => Some(Push),
        "gh" | "glab" if has("api") => sends_request(arguments).then_some(Push),
        "gh" | "glab" if matches!(operands, ["release" | "workflow", ..]) => {
            has_verb(arguments, "create upload edit delete run").then_some(Deployment)
        }
        "aws" if has("cp sync") && !ends_at_remote(arguments) => None,
        "rsync" | "scp" => ends_at_remote(arguments).then_some(Deployment),
        "vercel" if operands.is_empty() => Some(Deployment),
        "ansible-playbook" => Some(Deployment),
        "psql" | "mysql" => changes_database(arguments).then_some(Migration),
        _ if is_listed_in(program, PACKAGE_MANAGERS) => of_package_manager(program, arguments),
        _ if is_listed_in(program, TASK_RUNNERS) => programs::targets(program, arguments)
            .into_iter()
            .find_map(of_name),
        _ if is_listed_in(program, INTERPRETERS)
            && effect == CommandEffect::Harmless
            && has("-c -e -p --eval") =>
        {
            None
        }
        _ if is_listed_in(program, INTERPRETERS) => {
            let script = arguments
                .iter()
                .position(|word| path::is_file(word) || word.contains('/') || *word == "artisan")?;
            of_tool(arguments[script], &arguments[script + 1..])
        }
        // Many tools have these subcommands, sometimes after the name of a stage, as in `cap
        // production deploy`.
        _ if effect == CommandEffect::Unknown && !is_tool(program) => operands
            .iter()
            .take(2)
            .filter(|word| is_listed_in(word, "deploy publish migrate"))
            .find_map(|word| of_name(word)),
        _ if is_tool(program) || called.contains('/') && !programs::is_known(program) => {
            of_tool(called, arguments)
        }
        _ if matches!(effect, CommandEffect::Withheld(Deployment | Migration)) => {
            of_name(operands.first()?)
        }
        _ => None,
    }
}

fn is_tool(program: &str) -> bool {
    is_listed_in(program, TOOLS)
        || is_listed_in(program, "knex sequelize")
        || VERBS.iter().any(|(tools, ..)| is_listed_in(program, tools))
}

/// Judges a known tool by its verb, and any other script by its name and its first argument.
fn of_tool(called: &str, arguments: &[&str]) -> Option<WithheldReason> {
    let program = program(called);
    let mut rows = VERBS
        .iter()
        .filter(|(tools, ..)| is_listed_in(program, tools))
        .peekable();
    if rows.peek().is_some() {
        let found = rows
            .find(|(_, verbs, _)| has_verb(arguments, verbs))
            .map(|(.., reason)| *reason);
        // Django and Flask also run the project's own commands, which are known by their names.
        if found.is_some() || !is_listed_in(program, "manage.py django-admin flask") {
            return found;
        }
    }
    // As an argument, `release` usually names a kind of build.
    let subcommand = after_options(arguments)
        .first()
        .filter(|word| !word.contains('/') && **word != "release");
    if is_tool(program) {
        return of_name(subcommand?);
    }
    let stem = path::stem(program);
    if is_test_file(called)
        || names::words_of(stem).contains_any(READ_ONLY_NAMES) && of_name(stem).is_none()
    {
        return None;
    }
    of_name(stem).or_else(|| of_name(subcommand.filter(|word| !path::is_file(word))?))
}

fn of_package_manager(program: &str, arguments: &[&str]) -> Option<WithheldReason> {
    let command = match package_manager_operands(program, arguments) {
        ["workspace", _, rest @ ..] | ["run" | "run-script" | "npm", rest @ ..] => {
            after_options(rest)
        }
        operands => operands,
    };
    let (&name, arguments) = command.split_first()?;
    match name {
        "run" => of_name(after_options(arguments).first()?),
        _ if is_tool(name) || path::is_file(name) => of_tool(name, arguments),
        _ => of_name(name),
    }
}

/// Judges a script, a target or a subcommand by its name.
fn of_name(name: &str) -> Option<WithheldReason> {
    let name = names::words_of(name);
    let words: Vec<&str> = name.words().collect();
    words.split(|word| *word == "and").find_map(|words| {
        let action = ProseWords::of(&words.join(" "));
        // Words such as `release` and `push` are also nouns, as in `release-notes`. They count as
        // verbs only at the end of the name, or just before a destination, as in
        // `release-to-prod`.
        let last = words.iter().rfind(|word| {
            !is_listed_in(word, "to prod production staging image patch minor major")
        });
        let ends_in = |verbs| last.is_some_and(|last| is_listed_in(last, verbs));
        if action.contains_any(READ_ONLY_NAMES) || ends_in("build") {
            None
        } else if action
            .contains_any("migrate db-push db-reset db-drop db-setup db-rollback db-seed")
            || ends_in("seed")
        {
            Some(Migration)
        } else if action.contains_any("deploy publish") || ends_in("upload ship") {
            Some(Deployment)
        } else if ends_in("release") {
            (!action.contains_any("build assemble bundle compile")).then_some(Deployment)
        } else {
            ends_in("push").then_some(Push)
        }
    })
}

/// Whether the command's verb is one of `verbs`. A word after an option may be that option's value,
/// as in `kubectl -n preview apply`, so it counts only if no other word is a verb.
fn has_verb(arguments: &[&str], verbs: &str) -> bool {
    let starts_with_verb = |word: &str, verbs: &str| is_listed_in(up_to(word, &["-", ":"]), verbs);
    let mut is_found_after_option = false;
    for (at, word) in arguments.iter().enumerate() {
        if at > 0 && may_take_value(arguments[at - 1]) {
            is_found_after_option |= starts_with_verb(word, verbs);
        } else if starts_with_verb(word, verbs) {
            return true;
        } else if starts_with_verb(word, READ_ONLY_VERBS) {
            return false;
        }
    }
    is_found_after_option
}

fn is_read_only(program: &str, arguments: &[&str]) -> bool {
    let has = |wanted| has_any(arguments, wanted);
    match program {
        // Without `--`, npm takes an option such as `--dry-run` for itself, and still runs the
        // script.
        "npm" if has("run run-script") && !has("--") => false,
        "git" | "make" if has("-n") => true,
        // With a value after it, `--version` says what to deploy.
        _ => has(READ_ONLY_OPTIONS) || matches!(arguments, [.., "--version" | "-h"]),
    }
}

fn is_test_file(file: &str) -> bool {
    path::components(path::parent(file)).any_listed_in("test tests spec __tests__")
}

/// Whether a command that copies files names another machine after its first path, and so uploads.
fn ends_at_remote(arguments: &[&str]) -> bool {
    let locations = arguments
        .iter()
        .filter(|word| !word.starts_with('-') && !is_listed_in(word, "s3 cp sync"));
    locations
        .skip(1)
        .any(|location| up_to(location, &["/"]).contains(':'))
}

/// Whether a `gh api` command changes something. It sends a POST by default as soon as it is given
/// a field.
fn sends_request(arguments: &[&str]) -> bool {
    let wording = ProseWords::of(
        &arguments
            .iter()
            .filter(|word| !word.contains('/'))
            .copied()
            .joined(" "),
    );
    let has_field = has_any(arguments, "-f -F --field --raw-field --input");
    wording.contains_any("post put patch delete xpost xput xpatch xdelete mutation")
        || has_field && !wording.contains_any("get graphql")
}

/// Whether `psql` or `mysql` may change the database. Without a query among its arguments, the
/// client runs a file or its stdin, which we cannot see and so take for a change.
fn changes_database(arguments: &[&str]) -> bool {
    let is_query_option = |word: &str| {
        is_listed_in(word, "--command --execute")
            || !word.starts_with("--") && word.starts_with('-') && word.ends_with(['c', 'e'])
    };
    let queries: Vec<_> = arguments
        .windows(2)
        .filter(|pair| is_query_option(pair[0]))
        .map(|pair| pair[1])
        .collect();
    if queries.is_empty() || has_any(arguments, "-f --file <") {
        return !arguments.iter().any(|word| {
            is_listed_in(word, "-l -lqt --list") || is_test_file(word) && word.ends_with(".sql")
        });
    }
    queries
        .iter()
        .flat_map(|query| query.split(';'))
        .any(|it| ProseWords::of(it).starts_with_any(CHANGING_STATEMENTS))
}
