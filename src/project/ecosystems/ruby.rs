//! Ruby projects. Bundler installs gems outside the repository, where all slots share them.

use crate::project::Project;
use crate::project::ecosystem::Ecosystem;
use crate::project::project_dir::ProjectDir;

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    detect: |dirs, paths| dirs.iter().filter_map(|dir| project(dir, paths)).collect(),
    sources: "rb",
    tools: "bundle rspec rake rails rubocop",
    manifests: &[MANIFEST],
    ..Ecosystem::PLAIN
};

const MANIFEST: &str = "Gemfile";
const LOCKFILE: &str = "Gemfile.lock";
const COMMANDS: [&str; 5] = [
    "bundle install",
    "bundle add",
    "bundle exec rspec",
    "bundle exec rake test",
    "bundle exec rubocop",
];
const ALL_MINITESTS: &str = r#"ruby -Ilib -Itest -e 'Dir["test/**/{*_test,test_*}.rb"].sort.each { |file| require "./#{file}" }'"#;
const LINTS: [(&str, &str); 2] = [(".rubocop.yml", "rubocop"), (".standard.yml", "standardrb")];

fn project(dir: &ProjectDir, paths: &[String]) -> Option<Project> {
    let manifest = dir.first_of(&[MANIFEST, "Rakefile", ".rspec"])?;
    let has_bundler = manifest == MANIFEST;
    let run = |command: &str| format!("{}{command}", if has_bundler { "bundle exec " } else { "" });
    let tests =
        if dir.has_file_ending("spec", "_spec.rb") && !dir.file_contains("Rakefile", "TestTask") {
            Some(run("rspec"))
        } else if !dir.has_file_ending("test", ".rb") && !dir.has_file_ending("spec", "_spec.rb") {
            None
        } else if dir.has("bin/rails") {
            Some(run("rails test"))
        } else if dir.file_contains("Rakefile", "TestTask") {
            Some(run("rake test"))
        } else {
            Some(run(ALL_MINITESTS))
        };
    // Projects in other languages keep a Gemfile for their site or their releases.
    if tests.is_none()
        && !paths
            .iter()
            .any(|path| path.ends_with(".rb") || path.ends_with(MANIFEST))
    {
        return None;
    }
    let mut inputs = dir.files();
    inputs.retain(|name| name.starts_with(MANIFEST) || name.ends_with(".gemspec"));
    let lints = LINTS.into_iter().filter(|(settings, _)| dir.has(settings));
    Some(Project {
        install: Vec::from_iter(
            has_bundler.then(|| dir.setup("{ bundle check || bundle install; }", &inputs)),
        ),
        lock: dir.has(LOCKFILE).then(|| dir.command("bundle lock")),
        lints: dir.commands(lints.map(|(_, tool)| run(tool))),
        ..dir.project(manifest, tests.as_deref(), &COMMANDS)
    })
}
