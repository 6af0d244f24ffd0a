//! Turns approved shell commands into the rules that let an agent's CLI run them.
//!
//! The CLIs split a command at `&&`, `||`, `;` and `|`, and want a rule for every part. If this
//! module is not sure how a command splits, it allows only the whole command, exactly as it is
//! written.

use crate::plan::commands::shell::ShellLexer;
use crate::plan::commands::shell::ShellToken::*;
use crate::plan::path;
use crate::plan::wording::is_listed_in;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowRule {
    pub command: String,
    /// Further arguments may follow. This is false if they could choose what runs, as they could
    /// after `npm run`.
    pub allows_arguments: bool,
    /// The approved command redirects input or output.
    pub redirects: bool,
}

/// Programs and subcommands that do whatever their next argument says.
const LAUNCHERS: &str = "awk bash bun bundle bunx cargo command compose composer curl dash deno \
                         dlx docker dotnet env eval exec find fish gh git go gradle gradlew java \
                         just kubectl make mix mvn mvnw nice node nohup npm npx pdm perl php pip \
                         pipenv pipx pnpm poetry python rake rm ruby run sh ssh sudo task time \
                         timeout uv uvx x xargs yarn zsh";

/// The characters that end a simple command.
const SEPARATORS: &str = "&|;\n()";

/// The shell's words that may stand before a simple command, and are no part of it.
const KEYWORDS: &str = "! { } if then elif else fi while do done";

pub fn rules(commands: &[String]) -> Vec<AllowRule> {
    let mut rules: Vec<AllowRule> = Vec::new();
    for command in commands
        .iter()
        .map(|command| command.trim())
        .filter(|command| !command.is_empty())
    {
        let parts = parts(command).unwrap_or_default();
        let redirects = parts.iter().any(|part| part.redirects);
        // A launcher that reads a pipe or a file gets no rule of its own. If `sh` were allowed for
        // the sake of `cat script | sh`, the agent could pipe anything into it.
        let allowed = parts
            .iter()
            .filter(|part| !part.has_input || determines_what_runs(&part.words));
        let by_part = allowed.map(|part| AllowRule {
            command: part.words.join(" "),
            allows_arguments: determines_what_runs(&part.words),
            redirects,
        });
        for rule in by_part.chain([AllowRule {
            command: command.to_owned(),
            allows_arguments: false,
            redirects,
        }]) {
            match rules.iter_mut().find(|known| known.command == rule.command) {
                Some(known) => known.redirects |= rule.redirects,
                None => rules.push(rule),
            }
        }
    }
    rules
}

/// Whether some word is neither a launcher nor an option, so that further arguments cannot choose
/// what runs.
fn determines_what_runs(words: &[&str]) -> bool {
    words.iter().any(|word| {
        let name = path::name(word).trim_matches(['"', '\'']);
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_launcher = is_listed_in(name, LAUNCHERS);
        let is_option =
            word.starts_with(['-', '+']) || word.contains('=') || word.parse::<u64>().is_ok();
        !is_launcher && !is_option
    })
}

/// A simple command, without its redirections.
#[derive(Default)]
struct CommandPart<'a> {
    /// Each word as it is written, with its quotes.
    words: Vec<&'a str>,
    redirects: bool,
    /// The command's input comes from a pipe or a file.
    has_input: bool,
}

/// Splits `command` into its simple commands. Returns `None` if it has a here-document, a
/// substitution or an unclosed quote.
fn parts(command: &str) -> Option<Vec<CommandPart<'_>>> {
    let mut lexer = ShellLexer::new(command);
    let mut parts = Vec::new();
    let mut part = CommandPart::default();
    let mut word_start = command;
    // The next word names the file of a redirection.
    let mut is_target = false;
    loop {
        let token_start = lexer.rest;
        let word = &word_start[..word_start.len() - token_start.len()];
        // The end of the command ends its last part, as a semicolon would.
        let delimiter = match lexer.next_token().unwrap_or(Unquoted(';')) {
            Substitution(_)
            | QuotedHereDocument(_)
            | Expansion('`')
            | StrayQuote(_)
            | MissingQuote(_) => return None,
            Unquoted(c) if SEPARATORS.contains(c) || " \t\r<>".contains(c) => c,
            Unquoted('#') if word.is_empty() => '#',
            Escaped(Some('\n')) if word.is_empty() => ' ',
            Unquoted(_) | Quoted(_) | Escaped(_) | Quote(_) | Expansion(_) => continue,
        };
        let redirects = matches!(delimiter, '<' | '>');
        let is_descriptor =
            redirects && !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
        let is_keyword = part.words.is_empty() && is_listed_in(word, KEYWORDS);
        if !word.is_empty() && !is_descriptor && !std::mem::take(&mut is_target) && !is_keyword {
            part.words.push(word);
        }
        if token_start.starts_with("<<") || redirects && !is_descriptor && lexer.skip("(") {
            return None;
        } else if redirects || token_start.starts_with("&>") {
            lexer.take_while(|c| "<>&".contains(c));
            part.has_input |= delimiter == '<';
            part.redirects = true;
            is_target = true;
        } else if delimiter == '#' {
            lexer.take_line();
        } else if SEPARATORS.contains(delimiter) {
            let separators = format!(
                "{delimiter}{}",
                lexer.take_while(|c| SEPARATORS.contains(c) || c == ' ')
            );
            // A pipe reaches the next command across a comment or a line break.
            let is_pipe_pending = part.has_input && part.words.is_empty() && !part.redirects;
            let has_input = is_pipe_pending || separators.replace("||", "").contains('|');
            parts.push(std::mem::take(&mut part));
            part.has_input = has_input;
        }
        if token_start.is_empty() {
            parts.retain(|part| !part.words.is_empty());
            return Some(parts);
        }
        word_start = lexer.rest;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_rule_takes_arguments_only_where_they_cannot_choose_the_job() {
        let table: &[(&str, &[&str])] = &[
            ("cargo test", &["cargo test …"]),
            ("pytest", &["pytest …"]),
            ("go test ./...", &["go test ./... …"]),
            (
                "cd web && npm test",
                &["cd web …", "npm test …", "cd web && npm test"],
            ),
            (
                "(cd web; npm run build)",
                &["cd web …", "npm run build …", "(cd web; npm run build)"],
            ),
            ("make", &["make"]),
            ("make -j 4", &["make -j 4"]),
            ("npm run", &["npm run"]),
            ("git", &["git"]),
            (
                "CI=1 /usr/bin/python3.12 -m",
                &["CI=1 /usr/bin/python3.12 -m"],
            ),
            ("cd web && yarn", &["cd web …", "yarn", "cd web && yarn"]),
            ("cat gen.sh | sh", &["cat gen.sh …", "cat gen.sh | sh"]),
            (
                "cat gen.sh | # run it\n sh",
                &["cat gen.sh …", "cat gen.sh | # run it\n sh"],
            ),
            (
                "cat gen.sh |\t\r\n sh",
                &["cat gen.sh …", "cat gen.sh |\t\r\n sh"],
            ),
            ("sh < gen.sh", &["sh < gen.sh"]),
            ("false || make", &["false …", "make", "false || make"]),
            (
                "! grep -q 'a && b' f",
                &["grep -q 'a && b' f …", "! grep -q 'a && b' f"],
            ),
            (
                "pytest 2>&1 >out.txt -q",
                &["pytest -q …", "pytest 2>&1 >out.txt -q"],
            ),
            (
                "pytest \\\n -q # then; rm x",
                &["pytest -q …", "pytest \\\n -q # then; rm x"],
            ),
            ("sh $(which gen)", &["sh $(which gen)"]),
            ("cat <<EOF\ngit push\nEOF", &["cat <<EOF\ngit push\nEOF"]),
            ("echo 'open", &["echo 'open"]),
            (" ", &[]),
        ];
        for (command, expected) in table {
            let rules = rules(&[(*command).to_owned()]);
            let shown: Vec<_> = rules
                .iter()
                .map(|rule| rule.command.clone() + if rule.allows_arguments { " …" } else { "" })
                .collect();
            assert_eq!(shown, *expected, "{command}");
        }
    }

    proptest! {
        #![proptest_config(crate::plan::tests::seeded())]

        #[test]
        fn any_command_is_allowed_as_written(command in "[a-c2 é&|;<>()'\"\\\\$#\n]{0,24}") {
            let rules = rules(std::slice::from_ref(&command));
            prop_assert_eq!(rules.iter().any(|rule| rule.command == command.trim()), !command.trim().is_empty());
        }
    }
}
