//! Reads the success criteria of a project's task as checks.

use super::node::{Node, Object};
use crate::error::Result;
use crate::plan::{Check, UserCheckout, path, scope};

const KINDS: &str = "file_exists, file_contains, command_succeeds, test_passes, type_checks, \
                     lint_passes, server_responds, env_var_set and manual_verify";

pub struct Criterion {
    pub check: Check,
    /// What the plan's author says that the check shows. It may be empty.
    pub description: String,
}

pub fn read(node: &Node, checkout: &UserCheckout) -> Result<Criterion> {
    let manual = |instruction| Criterion {
        check: Check::ManualVerify { instruction },
        description: String::new(),
    };
    let Some(criterion) = node.object() else {
        return node.text("a criterion without a `type`").map(manual);
    };
    let kind = criterion.required("type", "a success criterion")?;
    let field = |key| criterion.required(key, &format!("a `{kind}` criterion"));
    let target =
        || field("target").and_then(|_| repository_path(&criterion.place_of("target"), checkout));
    let description = criterion.prose("description");
    let check = match kind.trim().to_lowercase().as_str() {
        "file_exists" => Check::FileExists { target: target()? },
        "file_contains" => Check::FileContains {
            target: target()?,
            pattern: regex(field("pattern")?, criterion.place_of("pattern"))?,
        },
        "command_succeeds" | "test_passes" | "type_checks" | "lint_passes" => Check::Command {
            command: field("command")?.trim().to_owned(),
            timeout_seconds: number(&criterion, "timeout_seconds")?.filter(|&seconds| seconds > 0),
        },
        "server_responds" => Check::ServerResponds {
            method: field("method").map_or("GET".to_owned(), |method| method.trim().to_uppercase()),
            url: field("url")?,
            expected_status: number(&criterion, "expected_status")?.unwrap_or(200),
        },
        "env_var_set" => Check::EnvVarSet {
            variable: field("variable")?,
        },
        "manual_verify" if criterion.get("instruction").is_none() && !description.is_empty() => {
            return Ok(manual(description));
        }
        "manual_verify" => Check::ManualVerify {
            instruction: field("instruction")?,
        },
        _ => {
            let error = criterion.place_of("type").error(
                format!("{kind:?} is no kind of success criterion"),
                "unknown",
            );
            return Err(error.hint(format!("the kinds are {KINDS}")));
        }
    };
    Ok(Criterion { check, description })
}

/// Reads a path as one from the top of the repository, and refuses one that lies outside.
pub fn repository_path(node: &Node, checkout: &UserCheckout) -> Result<String> {
    let written = node.text("a path")?;
    let path = path::normalise(&written);
    let path = Some(checkout.relative(&path).unwrap_or(path))
        .filter(|path| !path.is_empty())
        .unwrap_or_else(|| written.clone());
    scope::validate(&path)
        .map_err(|why| node.error(format!("{written:?} is no path to use: {why}"), "this path"))?;
    Ok(path)
}

fn regex(pattern: String, node: Node) -> Result<String> {
    // Parsing finds the same faults as compiling, in a fraction of the time.
    let cause = match regex_syntax::parse(&pattern) {
        Ok(_) => return Ok(pattern),
        Err(regex_syntax::Error::Parse(cause)) => cause.kind().to_string(),
        Err(cause) => cause.to_string(),
    };
    Err(node
        .error(format!("{pattern:?} is not a regular expression that can be used"), cause)
        .hint(r"put `\\` before each of ( ) [ ] { } . * + ? that stands for itself; there is no look-around"))
}

fn number<T: std::str::FromStr>(criterion: &Object, key: &str) -> Result<Option<T>> {
    let read = |node: Node| {
        let number = node
            .scalar()
            .and_then(|text| text.trim().trim_end_matches(".0").parse().ok());
        number.ok_or_else(|| {
            node.error(
                format!("`{key}` must be a whole number"),
                "not one that fits",
            )
        })
    };
    criterion.get(key).map(read).transpose()
}
