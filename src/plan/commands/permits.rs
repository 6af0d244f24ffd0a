//! Finds every push, deployment and migration that a script would make, however deeply the command
//! is nested.
//!
//! This module finds the simple commands, and [`permit_rules`] judges each one.

use super::permit_rules;
use super::shell::arguments::{
    VALUED_OPTIONS, after_wrapper, is_assignment, may_take_value, unwrapped,
};
use super::shell::programs::{self, is_known};
use super::shell::{self, Connector, SimpleCommand};
use crate::distinct::distinct;
use crate::plan::wording::is_listed_in;
use crate::plan::{Check, Task, WithheldCommand, WithheldReason, path};

/// How many levels of scripts inside scripts are followed.
const MAX_DEPTH: usize = 8;

/// How many words of a command, or commands of an `&&` chain, are tried. The limit keeps the time
/// linear.
const MAX_TRIED: usize = 32;

const SHELLS: &str = "sh bash zsh dash ksh fish";

/// Programs that run some of their later words as a command, after options and operands of their
/// own.
const RUNNERS: &str = "sudo doas su ssh eval nohup setsid stdbuf flock chronic retry watch \
                       parallel concurrently direnv nix nix-shell doppler op aws-vault trap while \
                       until elif {";
const CONTAINERS: &str = "docker docker-compose podman kubectl";

/// What may come between a runner's options and the command that it runs.
#[derive(Clone, Copy, PartialEq)]
enum Operands {
    /// At most a number, as for `timeout`.
    None,
    /// The name of a host or a container, and then anything.
    Host,
    Any,
}

/// A task's commands, sorted by what the user permits.
#[derive(Default)]
pub struct PermittedCommands {
    pub checks: Vec<Check>,
    pub commands: Vec<String>,
    pub withheld: Vec<WithheldCommand>,
}

impl PermittedCommands {
    /// Withholds each of the task's commands that needs a permit which is not in `permit`, and
    /// allows each withheld command whose permit is there. Every command from a plan's text
    /// passes through here, whichever reader found it.
    pub fn of(task: &Task, permit: &[WithheldReason]) -> Self {
        let missing_permit = |command: &str| {
            needed_by(command)
                .into_iter()
                .find(|reason| !permit.contains(reason))
        };
        let mut sorted = Self::default();
        for check in &task.checks {
            if let Some(command) = check.shell_command()
                && let Some(reason) = missing_permit(command)
            {
                sorted.withheld.push(WithheldCommand {
                    command: command.to_owned(),
                    reason,
                    is_check: true,
                });
                if let Check::Command {
                    timeout_seconds, ..
                } = *check
                    && let Some(start) = leading_checks(command)
                {
                    sorted.checks.push(Check::Command {
                        command: start.to_owned(),
                        timeout_seconds,
                    });
                }
            } else {
                sorted.checks.push(check.clone());
            }
        }
        let (permitted, mut withheld): (Vec<_>, Vec<_>) = task
            .withheld
            .iter()
            .cloned()
            .partition(|it| permit.contains(&it.reason));
        let permitted = permitted.into_iter().map(|step| step.command);
        for command in task.commands.iter().cloned().chain(permitted) {
            match missing_permit(&command) {
                Some(reason) => withheld.push(WithheldCommand {
                    command,
                    reason,
                    is_check: false,
                }),
                None => sorted.commands.push(command),
            }
        }
        withheld.retain(|step| {
            !sorted
                .withheld
                .iter()
                .any(|check| check.command == step.command)
        });
        sorted.withheld.extend(withheld);
        sorted
    }
}

/// The permits that `script` needs.
pub fn needed_by(script: &str) -> Vec<WithheldReason> {
    let mut found = Vec::new();
    in_script(script, 0, &mut found);
    distinct(found)
}

/// The start of an `&&` chain, up to its last check before any command that needs a permit. For
/// `make test && git push`, that is `make test`.
fn leading_checks(script: &str) -> Option<&str> {
    let starts = script
        .match_indices("&&")
        .take(MAX_TRIED)
        .map(|(at, _)| script[..at].trim_end());
    let ends_in_check = |start: &&str| match &shell::parse(start)[..] {
        [only] if !only.is_compound && start.matches('(').count() == start.matches(')').count() => {
            only.parts
                .last()
                .is_some_and(|last| programs::effect(&last.words).gives_verdict())
        }
        _ => false,
    };
    starts
        .take_while(|start| needed_by(start).is_empty())
        .filter(ends_in_check)
        .last()
}

fn in_script(script: &str, depth: usize, found: &mut Vec<WithheldReason>) {
    if depth > MAX_DEPTH {
        return;
    }
    for statement in shell::parse(script) {
        for (at, part) in statement.parts.iter().enumerate() {
            if statement.is_compound {
                in_brackets(&part.words, depth, found);
            } else {
                in_command(&part.word_refs(), depth, found);
            }
            let before = at.checked_sub(1).map(|before| &statement.parts[before]);
            for inner in substitutions(part).chain(script_on_stdin(part, before).as_deref()) {
                in_script(inner, depth + 1, found);
            }
        }
    }
}

/// Searches a command of a compound statement. The parser leaves a bracket attached to the word
/// beside it, as in `a && (git push)` and `x) git push`, so the words are first split at the
/// brackets.
fn in_brackets(words: &[String], depth: usize, found: &mut Vec<WithheldReason>) {
    for command in words.chunk_by(|word, next| !word.ends_with(')') && !next.starts_with('(')) {
        let bare = command.iter().map(|word| word.trim_matches(['(', ')']));
        in_command(
            &Vec::from_iter(bare.filter(|word| !word.is_empty())),
            depth,
            found,
        );
    }
}

fn in_command(words: &[&str], depth: usize, found: &mut Vec<WithheldReason>) {
    let written: Vec<&str> = words
        .iter()
        .copied()
        .skip_while(|word| is_assignment(word))
        .collect();
    if depth > MAX_DEPTH {
        return;
    }
    if let Some(rest) = after_wrapper(&written) {
        return in_operands(rest, Operands::None, depth, found);
    }
    let Some((called, arguments)) = unwrapped(&written).split_first() else {
        return;
    };
    let program = path::name(called);
    let after = |signs| {
        let at = arguments
            .iter()
            .position(|word| is_listed_in(word, signs))?;
        Some(&arguments[at + 1..])
    };
    let inner = match program {
        _ if is_listed_in(program, SHELLS) => {
            let is_script_option = |word: &&str| {
                word.starts_with('-') && !word.starts_with("--") && word.contains('c')
            };
            let option = arguments
                .iter()
                .take_while(|word| !path::is_file(word))
                .position(is_script_option);
            if let Some(at) = option
                && let Some(script) = arguments[at..].iter().find(|word| !word.starts_with('-'))
            {
                return in_script(script, depth + 1, found);
            }
            None
        }
        _ if is_listed_in(program, RUNNERS) || program == "env" => Some(arguments),
        _ if is_listed_in(program, CONTAINERS) => after("exec run"),
        "find" => after("-exec -execdir"),
        "git" if arguments.contains(&"rebase") => after("-x --exec"),
        "git" => after("foreach"),
        // An unknown program may be a wrapper.
        _ if !is_known(called) => {
            found.extend(permit_rules::permit_for(called, arguments));
            let Some(rest) = after("--") else { return };
            return in_operands(rest, Operands::None, depth, found);
        }
        _ => None,
    };
    match inner {
        Some(inner) if program == "ssh" || is_listed_in(program, CONTAINERS) => {
            in_operands(inner, Operands::Host, depth, found)
        }
        Some(inner) => in_operands(inner, Operands::Any, depth, found),
        None => found.extend(permit_rules::permit_for(called, arguments)),
    }
}

/// Searches for the command among a runner's `words`. We have no list of the options that take a
/// value. So a word after an option is tried as the command, and the search continues unless that
/// word is a known program.
fn in_operands(
    words: &[&str],
    mut operands: Operands,
    depth: usize,
    found: &mut Vec<WithheldReason>,
) {
    for (at, word) in words.iter().enumerate().take(MAX_TRIED) {
        let before = at.checked_sub(1).map_or("", |before| words[before]);
        if word.contains(char::is_whitespace) {
            in_script(word, depth + 1, found);
            continue;
        }
        if word.starts_with('-') || before.starts_with("--") && is_listed_in(before, VALUED_OPTIONS)
        {
            continue;
        }
        if operands == Operands::Host {
            // After an option, this word may be the host or the option's value, so both readings
            // are searched.
            if may_take_value(before) && depth < MAX_DEPTH {
                in_operands(&words[at + 1..], Operands::Any, depth + 1, found);
            } else {
                operands = Operands::Any;
            }
            continue;
        }
        if word.contains([':', '=']) || word.starts_with(|c: char| c.is_ascii_digit() || c == '$') {
            continue;
        }
        let is_runner = is_listed_in(word, RUNNERS)
            || is_listed_in(word, SHELLS)
            || after_wrapper(&words[at..]).is_some();
        if is_runner
            || !word.contains('/') && is_known(word)
            || operands == Operands::None && !may_take_value(before)
        {
            return in_command(&words[at..], depth + 1, found);
        }
        found.extend(permit_rules::permit_for(word, &words[at + 1..]));
    }
}

/// The scripts in a command's `$(...)` and backticks.
fn substitutions(part: &SimpleCommand) -> impl Iterator<Item = &str> {
    let in_backticks = part.text.split('`').skip(1).step_by(2);
    part.substitutions()
        .chain(in_backticks)
        .filter(|_| part.expands)
}

/// The script that `part` reads on its stdin, if `part` starts a shell. `before` is the previous
/// command.
fn script_on_stdin(part: &SimpleCommand, before: Option<&SimpleCommand>) -> Option<String> {
    is_listed_in(path::name(&part.words[0]), SHELLS).then_some(())?;
    let echoed = before.filter(|before| {
        part.connector == Connector::Pipe && is_listed_in(&before.words[0], "echo printf")
    });
    let here_string = part
        .words
        .last()
        .filter(|_| part.text.contains("<<<"))
        .cloned();
    part.here_document
        .clone()
        .or(here_string)
        .or_else(|| Some(echoed?.words[1..].join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::WithheldReason::{Deployment, Migration, Push};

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
            ssh -p 22 test git push
            ssh -i key -o BatchMode=yes test git push
            ssh user@test "cd app; git push"
            docker run --rm -v a:b alpine:3 git push
            echo git push | sh
            find . -name .git -execdir git push \;
            git submodule foreach git push
            gh pr create --title list
            env -u GIT_DIR git push
            timeout -s KILL 5 git push
            nice -n 5 /usr/bin/env git push
            bash -c -- "git push"
            trap 'git push' EXIT
            git rebase -x 'git push' HEAD
            some-wrapper --flag -- git push
            docker compose push
            docker buildx build --push .
            gh api -X DELETE repos/a/b
            make build push-image
            docker push shop"#;
        let deployments = r#"
            npm publish
            npm run deploy --dry-run
            pnpm --filter web deploy
            yarn workspace web run deploy:prod
            npx -y wrangler@3 deploy
            npx vercel --prod
            cargo +nightly publish
            make -j 4 test deploy
            make test-and-release
            rake test deploy
            just test deploy
            turbo run test deploy
            ./gradlew publish
            ./deploy.sh
            ./deploy.sh --version 1.2.3
            bash scripts/run.sh deploy
            ssh host ./deploy.sh
            kubectl apply -f a
            kubectl -n preview apply -f a.yaml
            kubectl --context dev -n status delete pod a
            kubectl rollout undo deploy/a
            helm --debug upgrade a b
            helm upgrade --install a b --version 1.2.3
            aws --profile preview s3 sync dist s3://b
            gcloud --project logs-prod app deploy
            terraform apply -auto-approve
            dotnet nuget push a.nupkg
            bundle exec cap production deploy
            gh workflow run ci.yml
            rsync -a dist/ host:/var/www"#;
        let migrations = r#"
            docker compose exec rails rails db:migrate
            psql -c 'select 1; drop table a'
            psql -f schema.sql
            uv run --with pytest alembic upgrade head
            python -m alembic upgrade head
            poetry run python manage.py migrate
            php artisan migrate
            pnpm prisma migrate deploy
            npx knex migrate:latest
            dotnet ef database update"#;
        for (reason, scripts) in [
            (Push, pushes),
            (Deployment, deployments),
            (Migration, migrations),
        ] {
            for script in scripts.trim().lines().map(str::trim) {
                assert_eq!(needed_by(script), [reason], "{script}");
            }
        }
        assert_eq!(
            needed_by("sh -c 'git push && npm run deploy' && rails db:migrate"),
            [Push, Deployment, Migration]
        );
    }

    #[test]
    fn a_read_only_command_needs_no_permit() {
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
            bash tests/deploy_test.sh
            sh tests/deploy.sh
            ./scripts/test.sh deploy
            node test/publish.test.js
            npm run test:deploy
            npm run migrate:status
            npm run build:release
            make test-deploy
            nx test deploy
            task test -- deploy
            just test tests/deploy.py
            make release-notes
            ./gradlew publishToMavenLocal assembleRelease
            uv run bandit scripts/deploy.py
            terraform test
            helm unittest chart
            helm dependency update chart
            firebase emulators:exec "npm test"
            dotnet publish -o out
            kubectl -n apply wait --for=condition=ready pod/a
            aws s3 cp s3://b/report.json -
            rails db:migrate:status
            alembic current
            psql -l
            gh api repos/a/b
            gh run list
            ./deploy.sh --version
            rsync -a src/ build/
            rm -rf release && mix release && /bin/ls deploy
            rm -rf build && git stash list"#;
        for script in scripts.trim().lines().map(str::trim) {
            assert_eq!(needed_by(script), [], "{script}");
        }
    }

    #[test]
    fn the_checks_before_a_danger_are_kept() {
        for (script, start) in [
            (
                "cd web && npm test && git add . && git push && npm test",
                Some("cd web && npm test"),
            ),
            ("npx prisma migrate deploy && npm test", None),
            ("cd web && git push", None),
            ("sh -c 'npm test && git push'", None),
            ("(npm test && git push)", None),
        ] {
            assert_eq!(leading_checks(script), start, "{script}");
        }
    }
}
