//! From approved shell commands to the rules that let a CLI run them.
//!
//! The CLIs take a command apart at `&&`, `||`, `;` and `|`, and want a rule for every part. Where
//! this module is in doubt, it allows only the whole command, exactly as it is written.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Rule {
    pub command: String,
    /// Further arguments may follow. They may not where they would choose what runs.
    pub open: bool,
    /// The approved command redirects input or output.
    pub redirects: bool,
}

/// Programs and subcommands that do whatever their next argument says.
const LAUNCHERS: &str = "awk bash bun bundle bunx cargo command compose composer curl dash deno dlx docker dotnet env \
    eval exec find fish gh git go gradle gradlew java just kubectl make mix mvn mvnw nice node nohup npm npx pdm perl php \
    pip pipenv pipx pnpm poetry python rake rm ruby run sh ssh sudo task time timeout uv uvx x xargs yarn zsh";

pub(super) fn rules(commands: &[String]) -> Vec<Rule> {
    let mut rules: Vec<Rule> = Vec::new();
    for command in commands.iter().map(|command| command.trim()).filter(|command| !command.is_empty()) {
        let parts = parts(command).unwrap_or_default();
        let redirects = parts.iter().any(|part| part.redirects);
        // `sh` alone, allowed for the sake of `cat script | sh`, would run whatever it is fed.
        let allowed =
            parts.iter().map(|part| (part, names_its_job(&part.words))).filter(|(part, open)| *open || !part.is_fed);
        let by_part = allowed.map(|(part, open)| Rule { command: part.words.join(" "), open, redirects });
        for rule in by_part.chain([Rule { command: command.to_owned(), open: false, redirects }]) {
            match rules.iter_mut().find(|known| known.command == rule.command) {
                Some(known) => known.redirects |= rule.redirects,
                None => rules.push(rule),
            }
        }
    }
    rules
}

fn names_its_job(words: &[&str]) -> bool {
    words.iter().any(|word| {
        let name = word.rsplit('/').next().unwrap_or(word).trim_matches(['"', '\'']);
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_launcher = LAUNCHERS.split(' ').any(|launcher| launcher == name);
        let is_option = word.starts_with(['-', '+']) || word.contains('=') || word.parse::<u64>().is_ok();
        !is_launcher && !is_option
    })
}

/// A simple command, without its redirections.
#[derive(Default)]
struct Part<'a> {
    /// Each as it is written, quotes included.
    words: Vec<&'a str>,
    redirects: bool,
    /// Its input comes from a pipe or a file.
    is_fed: bool,
}

/// `None` for a command with a here-document, a substitution or an unclosed quote.
fn parts(command: &str) -> Option<Vec<Part<'_>>> {
    let mut parts = Vec::new();
    let mut part = Part::default();
    let mut rest = command;
    let mut is_target = false;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r']);
        let after_descriptor = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if rest.is_empty() {
            parts.push(part);
            parts.retain(|part| !part.words.is_empty());
            return Some(parts);
        } else if after_descriptor.starts_with("<<") || rest.starts_with("<(") || rest.starts_with(">(") {
            return None;
        } else if let Some(next_line) = rest.strip_prefix("\\\n") {
            rest = next_line;
        } else if rest.starts_with('#') {
            rest = rest.trim_start_matches(|c| c != '\n');
        } else if after_descriptor.starts_with(['<', '>']) || rest.starts_with("&>") {
            part.is_fed |= after_descriptor.starts_with('<');
            part.redirects = true;
            is_target = true;
            rest = after_descriptor.trim_start_matches(['<', '>', '&']);
        } else if rest.starts_with(is_separator) {
            let after = rest.trim_start_matches(|c: char| is_separator(c) || c == ' ');
            let is_fed = rest[..rest.len() - after.len()].replace("||", "").contains('|');
            parts.push(std::mem::replace(&mut part, Part { is_fed, ..Part::default() }));
            rest = after;
        } else {
            let (word, after) = rest.split_at(word_length(rest)?);
            let is_keyword = part.words.is_empty()
                && ["!", "{", "}", "if", "then", "elif", "else", "fi", "while", "do", "done"].contains(&word);
            if !std::mem::take(&mut is_target) && !is_keyword {
                part.words.push(word);
            }
            rest = after;
        }
    }
}

fn is_separator(c: char) -> bool {
    matches!(c, '&' | '|' | ';' | '\n' | '(' | ')')
}

fn word_length(text: &str) -> Option<usize> {
    let mut quote = None;
    let mut escaped = false;
    for (at, c) in text.char_indices() {
        match c {
            _ if escaped => escaped = false,
            _ if quote == Some(c) => quote = None,
            _ if quote == Some('\'') => {}
            '\\' => escaped = true,
            _ if c == '`' || text[at..].starts_with("$(") => return None,
            _ if quote.is_some() => {}
            '\'' | '"' => quote = Some(c),
            _ if is_separator(c) || matches!(c, ' ' | '\t' | '\r' | '<' | '>') => return Some(at),
            _ => {}
        }
    }
    quote.is_none().then_some(text.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_rule_takes_arguments_only_where_they_cannot_choose_the_job() {
        let table: &[(&str, &[&str])] = &[
            ("cargo test", &["cargo test …"]),
            ("pytest", &["pytest …"]),
            ("go test ./...", &["go test ./... …"]),
            ("cd web && npm test", &["cd web …", "npm test …", "cd web && npm test"]),
            ("(cd web; npm run build)", &["cd web …", "npm run build …", "(cd web; npm run build)"]),
            ("make", &["make"]),
            ("make -j 4", &["make -j 4"]),
            ("npm run", &["npm run"]),
            ("git", &["git"]),
            ("CI=1 /usr/bin/python3.12 -m", &["CI=1 /usr/bin/python3.12 -m"]),
            ("cd web && yarn", &["cd web …", "yarn", "cd web && yarn"]),
            ("cat gen.sh | sh", &["cat gen.sh …", "cat gen.sh | sh"]),
            ("sh < gen.sh", &["sh < gen.sh"]),
            ("false || make", &["false …", "make", "false || make"]),
            ("! grep -q 'a && b' f", &["grep -q 'a && b' f …", "! grep -q 'a && b' f"]),
            ("pytest 2>&1 >out.txt -q", &["pytest -q …", "pytest 2>&1 >out.txt -q"]),
            ("pytest \\\n -q # then; rm x", &["pytest -q …", "pytest \\\n -q # then; rm x"]),
            ("sh $(which gen)", &["sh $(which gen)"]),
            ("cat <<EOF\ngit push\nEOF", &["cat <<EOF\ngit push\nEOF"]),
            ("echo 'open", &["echo 'open"]),
            (" ", &[]),
        ];
        for (command, expected) in table {
            let rules = rules(&[(*command).to_owned()]);
            let shown: Vec<_> =
                rules.iter().map(|rule| rule.command.clone() + if rule.open { " …" } else { "" }).collect();
            assert_eq!(shown, *expected, "{command}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_command_is_allowed_as_written(command in "[a-c2 é&|;<>()'\"\\\\$#\n]{0,24}") {
            let rules = rules(std::slice::from_ref(&command));
            prop_assert_eq!(rules.iter().any(|rule| rule.command == command.trim()), !command.trim().is_empty());
        }
    }
}
