//! Guesses what a project's own script or target does, from its name alone.

use super::effect::CommandEffect::{self, Check, Harmless, Test, Withheld};
use crate::plan::Reason::{self, Deletion, Deployment, Migration, Push, Server};
use crate::plan::path;
use crate::plan::wording::{Wording, among};

/// The words of a name such as `db:migrate` or `assembleRelease`.
pub fn words_of(name: &str) -> Wording {
    let mut spaced = String::new();
    for c in name.chars() {
        spaced.extend(c.is_uppercase().then_some(' '));
        spaced.push(c);
    }
    Wording::of(&spaced)
}

/// Judges a script in a package's manifest, or a target of a task runner, by its name.
pub fn of_target(name: &str) -> CommandEffect {
    let name = words_of(name);
    let builds = name.has("build compile assemble");
    match of_name(&name) {
        Withheld(_) if builds && !name.has("deploy publish push serve start watch") => Check,
        Harmless if builds || name.is("ci all") => Check,
        // `test:deploy` could be a test of the deployment, but it could also deploy to a test system.
        Test | Check if name.has("deploy publish") => Withheld(Deployment),
        effect => effect,
    }
}

fn of_name(name: &Wording) -> CommandEffect {
    let tests = "test tests spec e2e unittest";
    let checks = "check checks lint typecheck type-check tsc verify validate vet clippy analyze";
    let is_named =
        |words: &str| name.opens_with(words) || name.words().next_back().is_some_and(|last| among(last, words));
    if name.has("watch test-ui e2e-ui headed") || name.is("test-debug") {
        Withheld(Server)
    } else if name.has("fix write update live") {
        danger(name).map_or(Harmless, Withheld)
    } else if let Some(reason) =
        danger(name).filter(|_| name.has("and") || name.opens_with("deploy publish release") && !name.has("check"))
    {
        Withheld(reason)
    } else if is_named(tests) {
        Test
    } else if is_named(checks) {
        Check
    } else {
        danger(name).map_or(if name.has(tests) { Test } else { Harmless }, Withheld)
    }
}

/// The reason to withhold a command of this name, if one of its words gives a reason.
pub fn danger(name: &Wording) -> Option<Reason> {
    let dangers = [
        ("migrate seed db-push db-reset db-drop db-setup db-rollback ecto", Migration),
        ("deploy publish release upload ship", Deployment),
        ("push", Push),
        ("dev start serve server runserver watch preview storybook studio up boot-run", Server),
        ("clean reset drop destroy purge prune wipe nuke delete", Deletion),
    ];
    dangers.into_iter().find(|(words, _)| name.has(words)).map(|(_, reason)| reason)
}

/// Judges a script file in the repository by its name, its folder and its arguments.
pub fn of_script(script: &str, arguments: &[&str]) -> CommandEffect {
    let file = path::name(script);
    let stem = Wording::of(file.rsplit_once('.').map_or(file, |(stem, _)| stem));
    let is_among_tests = path::parent(script).split('/').any(|folder| among(folder, "test tests spec"));
    let is_helper = stem.has("fixture fixtures generate gen setup make build helper helpers record capture");
    match of_name(&stem) {
        Withheld(_) | Harmless if arguments.contains(&"--check") => Check,
        Harmless if is_among_tests && !is_helper => Test,
        Harmless if stem.is("build ci") => Check,
        Harmless if stem.is("index main app") && Wording::of(script).has("server api backend app") => Withheld(Server),
        Harmless => arguments
            .first()
            .and_then(|first| danger(&Wording::of(first)).filter(|_| first.chars().all(char::is_alphabetic)))
            .map_or(Harmless, Withheld),
        effect => effect,
    }
}
