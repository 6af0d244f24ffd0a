//! A project's success criteria, as checks.

use super::{Node, Object};
use crate::error::Result;
use crate::plan::scope;
use crate::plan::{Check, UserCheckout, path};

const KINDS: &str = "file_exists, file_contains, command_succeeds, test_passes, type_checks, lint_passes, \
                     server_responds, env_var_set and manual_verify";

/// The check, and what its author says that it shows.
pub(super) fn read(node: &Node, checkout: &UserCheckout) -> Result<(Check, String)> {
    let Some(criterion) = node.object() else {
        return Ok((Check::ManualVerify { instruction: node.text("a criterion without a `type`")? }, String::new()));
    };
    let (at, kind) = criterion.required("type", "a success criterion")?;
    let field = |key| criterion.required(key, &format!("a `{kind}` criterion"));
    let description = criterion.prose("description");
    let check = match kind.trim().to_lowercase().as_str() {
        "file_exists" => Check::FileExists { target: inside(&field("target")?.0, checkout)? },
        "file_contains" => {
            Check::FileContains { target: inside(&field("target")?.0, checkout)?, pattern: regex(field("pattern")?)? }
        }
        "command_succeeds" | "test_passes" | "type_checks" | "lint_passes" => Check::Command {
            command: field("command")?.1.trim().to_owned(),
            timeout_seconds: number(&criterion, "timeout_seconds")?.filter(|&seconds| seconds > 0),
        },
        "server_responds" => Check::ServerResponds {
            method: field("method").map_or("GET".to_owned(), |(_, method)| method.trim().to_uppercase()),
            url: field("url")?.1,
            expected_status: number(&criterion, "expected_status")?.unwrap_or(200),
        },
        "env_var_set" => Check::EnvVarSet { variable: field("variable")?.1 },
        "manual_verify" if criterion.get("instruction").is_none() && !description.is_empty() => {
            return Ok((Check::ManualVerify { instruction: description }, String::new()));
        }
        "manual_verify" => Check::ManualVerify { instruction: field("instruction")?.1 },
        _ => {
            let error = at.error(format!("{kind:?} is no kind of success criterion"), "unknown");
            return Err(error.hint(format!("the kinds are {KINDS}")));
        }
    };
    Ok((check, description))
}

/// A path, which must lie in the repository.
pub(super) fn inside(node: &Node, checkout: &UserCheckout) -> Result<String> {
    let written = node.text("a path")?;
    let path = path::normalise(&written);
    let path = Some(checkout.relative(&path).unwrap_or(path))
        .filter(|path| !path.is_empty())
        .unwrap_or_else(|| written.clone());
    scope::validate(&path).map_err(|why| node.error(format!("{written:?} is no path to use: {why}"), "this path"))?;
    Ok(path)
}

fn regex((node, pattern): (Node, String)) -> Result<String> {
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
        let number = node.scalar().and_then(|text| text.trim().trim_end_matches(".0").parse().ok());
        number.ok_or_else(|| node.error(format!("`{key}` must be a whole number"), "not one that fits"))
    };
    criterion.get(key).map(read).transpose()
}
