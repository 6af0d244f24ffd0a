//! Lets a chain such as `pytest && mypy .` go on past failing tests. One known failure would
//! otherwise keep the rest of the chain from ever running.

use super::effect::CommandEffect;
use super::parser::{self, Connector};
use super::programs;

/// The script with that one difference, if it is a chain that goes on after tests only with further
/// checks. It ends with the exit code of its first failure, as before, and appends a line to the
/// file `tally` for each part that fails.
pub fn past_failing_tests(script: &str, tally: &str) -> Option<String> {
    let [statement] = &parser::parse(script)[..] else {
        return None;
    };
    let parts = &statement.parts;
    let effects: Vec<_> = parts
        .iter()
        .map(|part| programs::effect(&part.words))
        .collect();
    let first_test = effects
        .iter()
        .position(|effect| *effect == CommandEffect::Test)?;
    let mut rest = parts.iter().zip(&effects).skip(first_test + 1).peekable();
    let goes_on_with_checks = rest.peek().is_some()
        && rest.all(|(part, effect)| effect.gives_verdict() || part.words[0] == "cd");
    let texts: Vec<_> = parts.iter().map(|part| part.text.as_str()).collect();
    let is_plain_chain = parts
        .iter()
        .skip(1)
        .all(|part| part.connector == Connector::And)
        && texts
            .join(" && ")
            .split_whitespace()
            .eq(script.split_whitespace());
    if !goes_on_with_checks || !is_plain_chain {
        return None;
    }
    let note_failure = format!(
        "{{ sdd_failed=${{sdd_failed:-$?}}; echo >>{}; }}",
        shlex::try_quote(tally).ok()?
    );
    let go_on = |(text, effect): (&&str, &CommandEffect)| match effect {
        CommandEffect::Test => format!("{{ {text} || {note_failure}; }}"),
        _ => (*text).to_owned(),
    };
    let chain: Vec<_> = texts.iter().zip(&effects).map(go_on).collect();
    Some(format!(
        "sdd_failed=; {} || {note_failure}; exit ${{sdd_failed:-0}}",
        chain.join(" && ")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_chain_that_goes_on_with_checks_is_changed() {
        for (script, is_changed) in [
            ("cd api && pytest a && mypy . && pytest 'b c'", true),
            ("ruff check && pytest", false),
            ("pytest && git push", false),
            ("pytest && ./release", false),
            ("pytest && mypy . || true", false),
            ("pytest | tail && mypy .", false),
            ("(pytest && mypy .)", false),
            ("pytest && mypy . # types", false),
        ] {
            assert_eq!(
                past_failing_tests(script, "tally").is_some(),
                is_changed,
                "{script}"
            );
        }
    }
}
