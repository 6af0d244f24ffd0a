//! Finds every push, deployment and migration that a script would make, wherever in it they stand.
//!
//! [`programs::effect`] gives one verdict on one simple command, and errs toward withholding. This looks at scripts
//! that would otherwise run, so it lets pass what only looks, such as `terraform plan`.

use super::programs::{self, Effect};
use super::shell::{self, Joint, Part};
use crate::plan::wording::{among, distinct};
use crate::plan::{Check, Reason, Task, Withheld, path};

/// Scripts inside scripts are followed this far.
const MAX_DEPTH: usize = 8;

/// How many of a command's words, or of a chain's links, are tried. It keeps the time linear.
const MAX_TRIED: usize = 32;

const SHELLS: &str = "sh bash zsh dash ksh fish";

/// Programs that run some of their later words as a command, after options and operands of their own.
const RUNNERS: &str = "sudo doas su ssh eval nohup setsid stdbuf flock chronic retry watch parallel concurrently \
    direnv nix nix-shell doppler op aws-vault while until elif {";
const CONTAINERS: &str = "docker docker-compose podman kubectl";

const LOOKING_OPTIONS: &str = "--dry-run --dryrun --dry-run=client --dry-run=server --dry-run=true --check \
    --syntax-check --sql --help --version";
/// Programs whose subcommand says whether they change anything.
const MANAGERS: &str = "kubectl helm terraform tofu pulumi cdk serverless aws gcloud az fly flyctl heroku vercel \
    netlify wrangler firebase railway supabase prisma sqlx diesel knex redis-cli gh glab";
const LOOKING_WORDS: &str = "get describe list ls show view status info logs diff plan preview lint template \
    kustomize synth validate version whoami output ping";
const CHANGING_WORDS: &str = "apply create delete destroy deploy install upgrade update set put push up run exec \
    restart scale patch invoke merge comment cp mv rm sync";

/// A task's commands, sorted by what the user permits.
#[derive(Default)]
pub struct Permitted {
    pub checks: Vec<Check>,
    pub commands: Vec<String>,
    pub withheld: Vec<Withheld>,
}

impl Permitted {
    /// Every command that a plan's text gives passes through here, whichever reader found it.
    pub fn of(task: &Task, permit: &[Reason]) -> Self {
        let lacking = |command: &str| needed_by(command).into_iter().find(|reason| !permit.contains(reason));
        let mut sorted = Self::default();
        for check in &task.checks {
            let Some((command, reason)) = check.shell().and_then(|command| Some((command, lacking(command)?))) else {
                sorted.checks.push(check.clone());
                continue;
            };
            sorted.withheld.push(Withheld { command: command.to_owned(), reason, is_check: true });
            if let Check::Command { timeout_seconds, .. } = *check {
                let start = harmless_start(command).map(str::to_owned);
                sorted.checks.extend(start.map(|command| Check::Command { command, timeout_seconds }));
            }
        }
        let (permitted, withheld): (Vec<_>, Vec<_>) = task.withheld.iter().partition(|it| permit.contains(&it.reason));
        let mut withheld: Vec<_> = withheld.into_iter().cloned().collect();
        for command in task.commands.iter().chain(permitted.iter().map(|step| &step.command)).cloned() {
            match lacking(&command) {
                Some(reason) => withheld.push(Withheld { command, reason, is_check: false }),
                None => sorted.commands.push(command),
            }
        }
        withheld.retain(|step| !sorted.withheld.iter().any(|check| check.command == step.command));
        sorted.withheld.extend(withheld);
        sorted
    }
}

/// The permits that `script` needs.
pub fn needed_by(script: &str) -> Vec<Reason> {
    let mut found = Vec::new();
    in_script(script, 0, &mut found);
    distinct(found)
}

/// The checks that open a chain and need no permit, as `make test` does in `make test && git push`.
fn harmless_start(script: &str) -> Option<&str> {
    let starts = script.match_indices("&&").take(MAX_TRIED).map(|(at, _)| script[..at].trim_end());
    let ends_in_check = |start: &&str| match &shell::parse(start)[..] {
        [only] if !only.is_compound && start.matches('(').count() == start.matches(')').count() => {
            let last = only.parts.last().map(|last| programs::effect(&last.words));
            matches!(last, Some(Effect::Test | Effect::Check | Effect::Assertion))
        }
        _ => false,
    };
    starts.take_while(|start| needed_by(start).is_empty()).filter(ends_in_check).last()
}

fn in_script(script: &str, depth: usize, found: &mut Vec<Reason>) {
    if depth > MAX_DEPTH {
        return;
    }
    for statement in shell::parse(script) {
        for (at, part) in statement.parts.iter().enumerate() {
            if statement.is_compound {
                in_brackets(&part.words, depth, found);
            } else {
                in_command(&part.words, depth, found);
            }
            let before = at.checked_sub(1).map(|before| &statement.parts[before]);
            for inner in substitutions(part).into_iter().chain(fed_to_shell(part, before)) {
                in_script(&inner, depth + 1, found);
            }
        }
    }
}

/// The parser leaves a bracket on the word beside it, as in `a && (git push)` and `x) git push`.
fn in_brackets(words: &[String], depth: usize, found: &mut Vec<Reason>) {
    for command in words.chunk_by(|word, next| !word.ends_with(')') && !next.starts_with('(')) {
        let bare = command.iter().map(|word| word.trim_matches(['(', ')']).to_owned());
        in_command(&Vec::from_iter(bare.filter(|word| !word.is_empty())), depth, found);
    }
}

fn in_command(words: &[String], depth: usize, found: &mut Vec<Reason>) {
    let written: Vec<&str> = words.iter().map(String::as_str).collect();
    let command = programs::unwrapped(&written);
    let Some((called, arguments)) = command.split_first().filter(|_| depth <= MAX_DEPTH) else { return };
    let program = path::name(called);
    let after = |signs: &str| arguments.iter().position(|word| among(word, signs)).map(|at| &arguments[at + 1..]);
    let inner = match program {
        _ if among(program, SHELLS) => {
            let option = arguments.iter().position(|word| word.starts_with('-') && word.ends_with('c'));
            if let Some(script) = option.and_then(|at| arguments.get(at + 1)) {
                return in_script(script, depth + 1, found);
            }
            None
        }
        _ if among(program, RUNNERS) => Some(arguments),
        _ if among(program, CONTAINERS) => after("exec run"),
        "find" => after("-exec -execdir"),
        "git" => after("foreach"),
        _ => None,
    };
    match (inner, programs::effect(words)) {
        (Some(inner), _) => in_operands(inner, program == "ssh" || among(program, CONTAINERS), depth, found),
        (None, Effect::Withheld(reason)) if reason.is_left_to_do() && !only_looks(program, arguments) => {
            found.push(reason);
        }
        _ => {}
    }
}

/// Follows the command that stands somewhere among a runner's `words`. The first operand may name a place instead.
fn in_operands(words: &[&str], mut names_place: bool, depth: usize, found: &mut Vec<Reason>) {
    let words: Vec<String> = words.iter().map(|word| (*word).to_owned()).collect();
    for (at, word) in words.iter().enumerate().take(MAX_TRIED) {
        if word.contains(char::is_whitespace) {
            in_script(word, depth + 1, found);
            continue;
        }
        if word.starts_with('-') || std::mem::take(&mut names_place) || word.contains([':', '=']) {
            continue;
        }
        in_command(&words[at..], depth + 1, found);
        // What follows a known program is its arguments. What follows an option's value may still be the command.
        let is_runner = among(word, RUNNERS) || among(word, SHELLS);
        if is_runner || !word.contains('/') && programs::effect(&words[at..=at]) != Effect::Unknown {
            return;
        }
    }
}

/// The scripts in a command's `$(...)` and backticks.
fn substitutions(part: &Part) -> Vec<String> {
    let mut scripts = Vec::new();
    if part.expands {
        scripts.extend(part.text.split("$(").skip(1).filter_map(|rest| rest.split(')').next()));
        scripts.extend(part.text.split('`').skip(1).step_by(2));
    }
    scripts.into_iter().map(str::to_owned).collect()
}

/// The script that a shell reads on its stdin.
fn fed_to_shell(part: &Part, before: Option<&Part>) -> Option<String> {
    among(path::name(&part.words[0]), SHELLS).then_some(())?;
    let echoed = before.filter(|before| part.joint == Joint::Pipe && among(&before.words[0], "echo printf"));
    let here_string = part.words.last().filter(|_| part.text.contains("<<<")).cloned();
    part.here_document.clone().or(here_string).or_else(|| Some(echoed?.words[1..].join(" ")))
}

fn only_looks(program: &str, arguments: &[&str]) -> bool {
    let has = |words: &str| arguments.iter().any(|word| among(word, words));
    match program {
        "psql" | "mysql" => {
            let queries = arguments.windows(2).filter(|pair| pair[0].starts_with('-') && pair[0].ends_with(['c', 'e']));
            let statements: Vec<_> = queries.flat_map(|pair| pair[1].split_terminator(';')).collect();
            let reads = |statement: &&str| {
                let statement = statement.trim_start().to_lowercase();
                ["select ", "show ", "\\d"].iter().any(|start| statement.starts_with(start))
            };
            !statements.is_empty() && statements.iter().all(reads) && !has("-f --file <")
        }
        // npm keeps an option for itself, and runs the script all the same.
        "npm" if has("run run-script") && !has("--") => false,
        "git" | "make" if has("-n") => true,
        _ if has(LOOKING_OPTIONS) => true,
        _ => {
            // The first verb decides, since a later word may be a name, as in `kubectl get deploy`.
            let mut verbs = arguments.iter().take(MAX_TRIED).filter_map(|word| word.split(['-', ':']).next());
            let verb = verbs.find(|verb| among(verb, LOOKING_WORDS) || among(verb, CHANGING_WORDS));
            among(program, MANAGERS) && verb.is_some_and(|verb| among(verb, LOOKING_WORDS))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Reason::{Deployment, Migration, Push};

    #[test]
    fn a_danger_is_found_wherever_it_stands() {
        let pushes = r#"
            git push origin HEAD:main
            git -C web -c user.name=a --git-dir .git push
            /usr/bin/git subtree push --prefix dist origin pages
            git add . && git commit -m x && git push
            rm -rf dist; git push || true
            sh -c 'git add . && git push'
            bash -euo pipefail -xc "cd web && dash -c 'git push'"
            eval "git push"
            test -n "$(git push)"
            echo `git push`
            true && (git push)
            { git push; }
            if true; then git push; fi
            until git push; do sleep 1; done
            sudo -u ci env A=1 timeout 5 git push
            ssh -p 22 host git push
            ssh user@test "cd app; git push"
            docker run --rm -v a:b alpine:3 git push
            echo git push | sh
            find . -name .git -execdir git push \;
            git submodule foreach git push
            gh pr create --title list
            docker push shop"#;
        let deployments =
            "npm publish\nnpm run deploy --dry-run\n./deploy.sh\nssh host ./deploy.sh\nkubectl apply -f a";
        let migrations = "docker compose exec rails rails db:migrate\npsql -c 'select 1; drop table a'";
        for (reason, scripts) in [(Push, pushes), (Deployment, deployments), (Migration, migrations)] {
            for script in scripts.trim().lines().map(str::trim) {
                assert_eq!(needed_by(script), [reason], "{script}");
            }
        }
        assert_eq!(needed_by("sh -c 'git push && npm run deploy' && rails db:migrate"), [Push, Deployment, Migration]);
    }

    #[test]
    fn what_only_looks_needs_no_permit() {
        let scripts = r#"
            grep -q 'git push' ci.sh
            echo "(git push)"
            test -x ./deploy.sh && bash -n deploy.sh
            sudo test -x ./deploy.sh
            git diff --exit-code scripts/deploy.sh
            git push --dry-run
            cargo publish --dry-run
            terraform plan
            helm lint chart
            kubectl -n shop get deploy
            terraform -chdir=infra plan
            kubectl apply --dry-run=client -f a.yaml
            npx prisma migrate status
            python manage.py migrate --check
            psql -tAc 'select 1'
            docker compose run --rm web pytest tests/test_deploy.py
            rm -rf build && git stash list"#;
        for script in scripts.trim().lines().map(str::trim) {
            assert_eq!(needed_by(script), [], "{script}");
        }
    }

    #[test]
    fn the_checks_before_a_danger_are_kept() {
        for (script, start) in [
            ("cd web && npm test && git add . && git push && npm test", Some("cd web && npm test")),
            ("npx prisma migrate deploy && npm test", None),
            ("cd web && git push", None),
            ("sh -c 'npm test && git push'", None),
            ("(npm test && git push)", None),
        ] {
            assert_eq!(harmless_start(script), start, "{script}");
        }
    }
}
