//! Guesses what a project's own script or target does, from its name alone.

use super::effect::CommandEffect::{self, Check, Harmless, Test, Withheld};
use crate::plan::WithheldReason::{self, Deletion, Deployment, Migration, Push, Server};
use crate::plan::path;
use crate::plan::wording::{ProseWords, Strings, is_listed_in};

/// The words of a name such as `db:migrate` or `assembleRelease`.
pub fn words_of(name: &str) -> ProseWords {
    let mut spaced = String::new();
    for c in name.chars() {
        spaced.extend(c.is_uppercase().then_some(' '));
        spaced.push(c);
    }
    ProseWords::of(&spaced)
}

/// Judges a script in a package's manifest, or a target of a task runner, by its name.
pub fn of_target(name: &str) -> CommandEffect {
    let name = words_of(name);
    let builds = name.contains_any("build compile assemble");
    match of_name(&name) {
        Withheld(_) if builds && !name.contains_any("deploy publish push serve start watch") => {
            Check
        }
        Harmless if builds || name.is_any("ci all") => Check,
        // `test:deploy` could be a test of the deployment, but it could also deploy to a test
        // system.
        Test | Check if name.contains_any("deploy publish") => Withheld(Deployment),
        effect => effect,
    }
}

fn of_name(name: &ProseWords) -> CommandEffect {
    let tests = "test tests spec e2e unittest";
    let checks = "check checks lint typecheck type-check tsc verify validate vet clippy analyze";
    let is_named = |words: &str| {
        name.starts_with_any(words)
            || name
                .words()
                .next_back()
                .is_some_and(|last| is_listed_in(last, words))
    };
    if name.contains_any("watch test-ui e2e-ui headed") || name.is_any("test-debug") {
        Withheld(Server)
    } else if name.contains_any("fix write update live") {
        danger(name).map_or(Harmless, Withheld)
    } else if let Some(reason) = danger(name).filter(|_| {
        name.contains_any("and")
            || name.starts_with_any("deploy publish release") && !name.contains_any("check")
    }) {
        Withheld(reason)
    } else if is_named(tests) {
        Test
    } else if is_named(checks) {
        Check
    } else {
        danger(name).map_or(
            if name.contains_any(tests) {
                Test
            } else {
                Harmless
            },
            Withheld,
        )
    }
}

/// The reason to withhold a command of this name, if one of its words gives a reason.
pub fn danger(name: &ProseWords) -> Option<WithheldReason> {
    let dangers = [
        (
            "migrate seed db-push db-reset db-drop db-setup db-rollback ecto",
            Migration,
        ),
        ("deploy publish release upload ship", Deployment),
        ("push", Push),
        (
            "dev start serve server runserver watch preview storybook studio up boot-run",
            Server,
        ),
        (
            "clean reset drop destroy purge prune wipe nuke delete",
            Deletion,
        ),
    ];
    dangers
        .into_iter()
        .find(|(words, _)| name.contains_any(words))
        .map(|(_, reason)| reason)
}

/// Judges a script file in the repository by its name, its folder and its arguments.
pub fn of_script(script: &str, arguments: &[&str]) -> CommandEffect {
    let stem = ProseWords::of(path::stem(script));
    let is_among_tests = path::components(path::parent(script)).any_listed_in("test tests spec");
    let is_helper = stem.contains_any(
        "fixture fixtures generate gen setup make build helper helpers record capture",
    );
    match of_name(&stem) {
        Withheld(_) | Harmless if arguments.contains(&"--check") => Check,
        Harmless if is_among_tests && !is_helper => Test,
        Harmless if stem.is_any("build ci") => Check,
        Harmless
            if stem.is_any("index main app")
                && ProseWords::of(script).contains_any("server api backend app") =>
        {
            Withheld(Server)
        }
        Harmless => arguments
            .first()
            .and_then(|first| {
                danger(&ProseWords::of(first)).filter(|_| first.chars().all(char::is_alphabetic))
            })
            .map_or(Harmless, Withheld),
        effect => effect,
    }
}
