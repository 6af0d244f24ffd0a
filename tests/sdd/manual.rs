//! The manual, held against the program.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use git_sdd::cli::Cli;
use git_sdd::config::{Config, ConfigFile, ConfigOwner, FlagSettings};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

#[test]
fn the_command_reference_is_the_programs_own_help() {
    let mut cli = Cli::command().term_width(100);
    cli.build();
    let mut reference = "# Commands\n\nThis page is the output of `git sdd COMMAND -h`.\n\n| Exit \
                         code | Meaning |\n|---|---|\n| 0 | all that was asked is done |\n| 1 | \
                         failure |\n| 2 | bad usage, plan or configuration |\n| 3 | a person is \
                         needed |\n| 4 | try later: no capacity, or the run is already live |\n| \
                         130, 143 | interrupted |\n"
        .to_owned();
    for command in cli
        .get_subcommands_mut()
        .filter(|command| command.get_name() != "help")
    {
        let help = command.clone().term_width(100).render_help().to_string();
        assert!(
            help.contains("Example"),
            "`{}` has no example",
            command.get_name()
        );
        let lines: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
        write!(
            reference,
            "\n## {}\n\n```text\n{}\n```\n",
            command.get_name(),
            lines.join("\n")
        )
        .unwrap();
    }
    if std::env::var_os("UPDATE_MANUAL").is_some() {
        fs::write(path("docs/commands.md"), &reference).unwrap();
    }
    assert!(
        fs::read_to_string(path("docs/commands.md")).unwrap() == reference,
        "run this test with UPDATE_MANUAL=1"
    );
}

#[test]
fn the_configuration_table_has_every_key_and_its_true_default() {
    let page = fs::read_to_string(path("docs/configuration.md")).unwrap();
    let table = page
        .split("## Keys")
        .nth(1)
        .unwrap()
        .split("\n## ")
        .next()
        .unwrap();
    let rows: Vec<Vec<_>> = table
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(|row| row.split('|').map(str::trim).collect())
        .collect();
    let (mut listed, mut keys): (Vec<_>, _) = (
        rows.iter().map(|row| row[1].trim_matches('`')).collect(),
        ConfigFile::KEYS.to_vec(),
    );
    listed.sort_unstable();
    keys.sort_unstable();
    assert_eq!(listed, keys);
    let config = |text: &str| {
        Config::new(
            ConfigFile::parse("", text.as_bytes(), ConfigOwner::User).unwrap(),
            ConfigFile::default(),
            &FlagSettings::default(),
        )
    };
    for row in rows
        .iter()
        .filter(|row| row[2].starts_with('`') && !row[2].contains('$'))
    {
        let setting = format!("{} = {}", row[1], row[2]).replace('`', "");
        assert_eq!(config(&setting), config(""), "{setting}");
    }
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let link = regex::Regex::new(r"\]\(([^):#]+)[#)]").unwrap();
    let readme = fs::read_to_string(path("README.md")).unwrap();
    let pages = fs::read_dir(path("docs"))
        .unwrap()
        .map(|page| page.unwrap().path())
        .filter(|page| page.extension().unwrap() == "md");
    for page in pages.chain([path("README.md")]) {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(
            name == "README.md" || readme.contains(&format!("(docs/{name})")),
            "the README does not list {name}"
        );
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(
                page.with_file_name(&found[1]).exists(),
                "{name} links to {}",
                &found[1]
            );
        }
    }
}
