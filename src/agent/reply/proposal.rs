//! A model's proposal of how a repository is installed and tested.

use serde::{Deserialize, Serialize};

use crate::plan::commands::permits;
use crate::plan::scope;

/// The user has to read every command, so a proposal has to be short.
const MOST_ITEMS: usize = 12;
const MOST_BYTES: usize = 600;

/// The fields but `why` mean what the keys of the configuration mean.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Proposal {
    pub setup: Vec<String>,
    pub check: Vec<String>,
    pub copy: Vec<String>,
    /// Where the commands come from, or why there are none.
    pub why: String,
}

impl Proposal {
    /// Reads a proposal in TOML. The error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let lines: Vec<_> = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("```"))
            .collect();
        let proposal: Self = toml::from_str(&lines.join("\n")).map_err(|error| {
            format!("it is not the TOML that was asked for: {}", error.message())
        })?;
        let commands = || proposal.setup.iter().chain(&proposal.check);
        let items: Vec<_> = commands().chain(&proposal.copy).collect();
        let is_one_line = |item: &&String| {
            !item.trim().is_empty() && item.len() <= MOST_BYTES && !item.contains(char::is_control)
        };
        if items.len() > MOST_ITEMS || !items.iter().all(is_one_line) {
            return Err(format!(
                "it may have {MOST_ITEMS} commands and files at most, each on one short line"
            ));
        }
        if let Some(command) = commands().find(|it| !permits::needed_by(it).is_empty()) {
            return Err(format!("`{command}` pushes, deploys or migrates"));
        }
        let is_bad = |path: &&String| {
            scope::validate(path).is_err()
                || !scope::is_one_file(path)
                || path.split('/').any(|it| it == ".git")
        };
        match proposal.copy.iter().find(is_bad) {
            Some(path) => Err(format!(
                "`copy` names `{path}`, which is not one file inside the repository"
            )),
            None => Ok(proposal),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_harmless_proposal_is_read() {
        let fenced = "```toml\ncheck = ['zig build test']\nwhy = 'CI runs it.'\n```";
        assert_eq!(Proposal::parse(fenced).unwrap().check, ["zig build test"]);
        for (text, fault) in [
            ("check: make", "not the TOML"),
            ("notify = ['x']", "unknown field"),
            ("check = [\"make\\nmore\"]", "one short line"),
            ("setup = ['make && git push']", "pushes"),
            ("copy = ['../secret']", "not one file"),
            ("copy = ['.git/config']", "not one file"),
        ] {
            assert!(Proposal::parse(text).unwrap_err().contains(fault), "{text}");
        }
    }
}
