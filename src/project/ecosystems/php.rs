//! PHP projects, installed by Composer.

use crate::plan::scope;
use crate::project::Project;
use crate::project::ecosystem::CacheKind::*;
use crate::project::ecosystem::Ecosystem;
use crate::project::project_dir::ProjectDir;

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect: |dirs, _| dirs.iter().filter_map(project).collect(),
    sources: "php",
    tools: "composer phpunit pest artisan phpstan",
    manifests: &[MANIFEST],
    caches: &[(
        Byproduct,
        &[
            ".phpunit.cache",
            ".phpunit.result.cache",
            ".php-cs-fixer.cache",
        ],
    )],
    ..Ecosystem::PLAIN
};

const MANIFEST: &str = "composer.json";
const LOCKFILE: &str = "composer.lock";
/// Before Composer 2.7, only an update of named packages leaves the others as they are.
const UPDATE_LOCK: &str = "{ composer validate --no-check-all --no-check-publish \
    || composer update --no-install --minimal-changes --no-interaction \
    || composer update --no-install --no-interaction no/others; }";
const COMMANDS: [&str; 5] = [
    "composer install",
    "composer require",
    "composer test",
    "composer dump-autoload",
    "vendor/bin/phpunit",
];
/// Each lint's package, the start of the name of its settings' file, and its command.
const LINTS: [(&str, &str, &str); 5] = [
    (
        "phpstan",
        "phpstan.",
        "vendor/bin/phpstan analyse --no-progress",
    ),
    ("psalm", "psalm.xml", "vendor/bin/psalm"),
    (
        "php-cs-fixer",
        ".php-cs-fixer.",
        "vendor/bin/php-cs-fixer fix --dry-run",
    ),
    ("php_codesniffer", "phpcs.xml", "vendor/bin/phpcs"),
    ("laravel/pint", "pint.json", "vendor/bin/pint --test"),
];

fn project(dir: &ProjectDir) -> Option<Project> {
    let json = dir.json(MANIFEST)?;
    let packages = format!("{}{}", json["require"], json["require-dev"]);
    let files = dir.files();
    let has_settings = |start: &str| files.iter().any(|name| name.starts_with(start));
    let has_tests = dir.any_file(|path| {
        path.ends_with(".php") && scope::holds_tests(path) || path.ends_with(".phpt")
    });
    let runner = if packages.contains("pestphp/pest") {
        "vendor/bin/pest"
    } else if !packages.contains("phpunit/phpunit") && !json["scripts"]["test"].is_null() {
        "composer test"
    } else if has_settings("phpunit.") {
        "phpunit"
    } else {
        "phpunit tests"
    };
    // Where none is committed, the lockfile that an earlier install left would be out of date.
    let verb = if dir.has(LOCKFILE) {
        "install"
    } else {
        "update"
    };
    let lints = LINTS
        .into_iter()
        .filter(|(package, settings, _)| packages.contains(package) && has_settings(settings));
    Some(Project {
        install: vec![dir.setup(
            &format!("composer {verb} --no-interaction"),
            &[MANIFEST, LOCKFILE],
        )],
        generate: vec![dir.setup_for_each_tree("composer dump-autoload --no-interaction")],
        lock: dir.has(LOCKFILE).then(|| dir.command(UPDATE_LOCK)),
        lints: dir.commands(lints.map(|(_, _, command)| command)),
        keep: dir.paths(&["vendor"]),
        bins: dir.paths(&["vendor/bin"]),
        ..dir.project(MANIFEST, has_tests.then_some(runner), &COMMANDS)
    })
}
