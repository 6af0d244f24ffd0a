//! Claude Code: `claude -p`, its settings for one call, and its stream of JSON events.

use std::path::Path;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::allow::{self, Rule};
use super::event::{StreamState, count_at, excerpt, last_lines, list_at, text_at, tool_call};
use super::meter::Request;
use super::program::{Cli, Facts};
use super::{Call, Failure, Invocation, Permissions, Usage};

pub(super) struct Claude;

const FACTS: Facts = Facts {
    executable: "claude",
    package: "@anthropic-ai/claude-code",
    models: [Some("haiku"), Some("sonnet"), Some("opus")],
    reports_cost: true,
    max_brief_bytes: 4 << 20,
    help: &["--help"],
    flags: &[
        "--output-format",
        "--no-session-persistence",
        "--permission-mode",
        "--settings",
        "--setting-sources",
        "--add-dir",
        "--tools",
        "--strict-mcp-config",
    ],
    login: "run `claude auth login`, or set ANTHROPIC_API_KEY to a valid key",
};

/// Its default, 10, takes three minutes to give up.
const RETRIES: &str = "4";

const NO_SANDBOX: &str = "Sandbox required but unavailable";

/// The files and directories that it edits only when a person agrees, at any depth.
const GUARDED: &str = ".bashrc .bazelrc .cargo .claude .claude.json .devcontainer .envrc .gitconfig .gitmodules .husky \
    .idea .mcp.json .mvn .npmrc .pnpmfile.cjs .pre-commit-config.yaml .profile .ripgreprc .vscode .yarn .yarnrc \
    .yarnrc.yml .zshrc bunfig.toml gradle-wrapper.properties lefthook.yml pyrightconfig.json";

impl Cli for Claude {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn prepare(&self, call: &Call, scratch: &Path, invocation: &mut Invocation) {
        invocation.args(["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"]);
        invocation.args(call.model.iter().flat_map(|model| ["--model", model]));
        invocation.var("CLAUDE_CODE_MAX_RETRIES", RETRIES);
        // Or `cd web && npm test` would work only once.
        invocation.var("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1");
        // All worktrees of a repository share one memory, which would carry one agent's notes to the next, and to the user.
        invocation.var("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
        // Older versions refuse to start inside another.
        invocation.unset.push("CLAUDECODE".to_owned());

        let mut deny = vec!["Agent", "Workflow", "EnterWorktree"];
        let settings = match call.access() {
            None => {
                invocation.args(["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob", "--strict-mcp-config"]);
                // Or an `@path` in a diff would bring in that file, from anywhere.
                invocation.var("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
                json!({"disableAllHooks": true})
            }
            Some(Permissions::Edit) => {
                invocation.args(["--permission-mode", "acceptEdits"]);
                let rules = allow::rules(&call.commands);
                // The user's own allow rules cannot be left out without their login, but a denial outranks them.
                if !rules.iter().any(|rule| rule.command.contains("git push")) {
                    deny.push("Bash(git push *)");
                }
                json!({"permissions": {"allow": rules.iter().map(permission).collect::<Vec<_>>(), "deny": deny}})
            }
            Some(Permissions::Full) => {
                invocation.args(["--dangerously-skip-permissions"]);
                json!({"permissions": {"deny": deny}})
            }
        };
        if call.access() != Some(Permissions::Full) {
            // The worktree's settings could run commands that nobody approved. Its CLAUDE.md is still wanted.
            invocation.args(["--setting-sources", "user", "--add-dir", "."]);
            invocation.var("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1");
        }
        invocation.file("--settings", scratch.join("claude-settings.json"), call.project.under(settings).to_string());
    }

    fn hear(&self, event: &Value, heard: &mut StreamState) -> Option<String> {
        match (text_at(event, "/type"), text_at(event, "/subtype")) {
            ("system", "api_retry") => {
                let error = text_at(event, "/error");
                let attempt = count_at(event, "/attempt");
                let failure = api_failure(error, count_at(event, "/error_status"), error);
                // The first retry may be all that a token needs to be refreshed.
                let is_hopeless = matches!(failure, Failure::Unusable { .. }) && attempt > 1;
                heard.retrying(failure, is_hopeless);
                Some(format!("Retry {attempt}: {error}"))
            }
            ("rate_limit_event", _) => {
                let limit = &event["rate_limit_info"];
                let resets_at = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected");
                heard.resets_at = resets_at.and_then(|second| Timestamp::from_second(second).ok());
                None
            }
            ("assistant", _) => {
                // An error comes as a message too, which the CLI has made up itself.
                if event["error"].is_null() {
                    measure(&event["message"], heard);
                }
                let said = list_at(event, "/message/content").iter().map(|part| match text_at(part, "/type") {
                    "tool_use" => tool_call(text_at(part, "/name"), &part["input"]),
                    _ => text_at(part, "/text").to_owned(),
                });
                let said = said.collect::<Vec<_>>().join("\n");
                let status = count_at(event, "/api_error_status");
                heard.trouble = event["error"].as_str().map(|error| api_failure(error, status, &said));
                heard.end = None;
                Some(said)
            }
            ("user", _) => {
                let errors = list_at(event, "/message/content").iter().filter(|part| part["is_error"] == true);
                errors.map(|part| format!("Failed: {}", excerpt(text_at(part, "/content")))).next()
            }
            ("result", _) => {
                end(event, heard);
                None
            }
            _ => None,
        }
    }

    fn diagnose(&self, _code: i32, stderr: &str) -> Option<Failure> {
        if stderr.contains("error: unknown option") || stderr.contains("error: option '") {
            Some(FACTS.unknown_flag(&last_lines(stderr)))
        } else if stderr.contains("cannot be used with root") {
            let cure = "run as another user, or with `--permissions edit`".to_owned();
            Some(FACTS.unusable("refuses full permissions", &last_lines(stderr), cure))
        } else {
            stderr.lines().find(|line| line.contains(NO_SANDBOX)).map(no_sandbox)
        }
    }

    fn cannot_edit(&self, permissions: Permissions, path: &str) -> Option<String> {
        let name = path.split('/').find(|name| GUARDED.split(' ').any(|guarded| name.eq_ignore_ascii_case(guarded)))?;
        (permissions == Permissions::Edit).then(|| format!("claude edits {name} only with `--permissions full`"))
    }
}

fn permission(rule: &Rule) -> String {
    let command = rule.command.replace('\\', "\\\\").replace('(', "\\(").replace(')', "\\)").replace('*', "\\*");
    format!("Bash({command}{})", if rule.open { " *" } else { "" })
}

fn measure(message: &Value, heard: &mut StreamState) {
    let count = |name| count_at(&message["usage"], name);
    let request = Request {
        input: count("/input_tokens"),
        cache_read: count("/cache_read_input_tokens"),
        cache_write: count("/cache_creation_input_tokens"),
        output: count("/output_tokens"),
    };
    if message["usage"].is_object() {
        heard.meter.reported(text_at(message, "/id"), text_at(message, "/model"), request);
    }
    heard.meter.said(message["content"].to_string().len());
}

fn end(result: &Value, heard: &mut StreamState) {
    text_at(result, "/result").clone_into(&mut heard.message);
    // `usage` is of the last turn alone; the cost and `modelUsage` are of the whole call.
    let tokens = |by_model: &[&str], of_turn: &[&str]| match result["modelUsage"].as_object() {
        Some(models) => sum(models.values(), by_model),
        None => sum([&result["usage"]], of_turn),
    };
    heard.usage = Usage {
        input_tokens: tokens(
            &["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"],
            &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"],
        ),
        output_tokens: tokens(&["outputTokens"], &["output_tokens"]),
        cost_usd: result["total_cost_usd"].as_f64(),
    };
    for denial in list_at(result, "/permission_denials") {
        heard.deny(&tool_call(text_at(denial, "/tool_name"), &denial["tool_input"]));
    }
    let detail = [&heard.message, text_at(result, "/errors/0"), text_at(result, "/subtype")];
    let detail = detail.into_iter().find(|detail| !detail.is_empty()).unwrap_or_default();
    heard.end = Some(if result["is_error"] != true {
        Ok(())
    } else if detail.contains(NO_SANDBOX) {
        Err(no_sandbox(detail))
    } else if result["terminal_reason"] == "prompt_too_long" {
        Err(Failure::BriefTooLong { detail: excerpt(detail) })
    } else {
        Err(heard.trouble.take().unwrap_or_else(|| api_failure("", count_at(result, "/api_error_status"), detail)))
    });
}

fn no_sandbox(detail: &str) -> Failure {
    let cure = "install what its sandbox needs, or mend `sandbox` in .claude/settings.json".to_owned();
    FACTS.unusable("cannot start its sandbox", detail, cure)
}

fn sum<'a>(counts: impl IntoIterator<Item = &'a Value>, keys: &[&str]) -> u64 {
    let each = counts.into_iter().flat_map(|counts| keys.iter().filter_map(|key| counts[key].as_u64()));
    each.fold(0, u64::saturating_add)
}

/// `error` is the CLI's name for the kind, and `message` its own words, never the model's.
fn api_failure(error: &str, status: u64, message: &str) -> Failure {
    let is_spent = status == 400 && (message.contains("usage limits") || message.contains("Credit balance"));
    let is_too_long = ["prompt is too long", "exceed context limit", "input is too long"]
        .iter()
        .any(|phrase| message.to_ascii_lowercase().contains(phrase));
    match error {
        "authentication_failed" => FACTS.bad_login(message),
        "model_not_found" => FACTS.unknown_model(message),
        "billing_error" | "rate_limit" | "overloaded" | "server_error" => FACTS.no_capacity(message),
        _ if is_too_long => Failure::BriefTooLong { detail: excerpt(message) },
        _ if is_spent => FACTS.no_capacity(message),
        _ => FACTS.http_failure(status, message),
    }
}
