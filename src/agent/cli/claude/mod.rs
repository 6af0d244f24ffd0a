//! Claude Code: how `claude -p` is started, and how its stream of JSON events is read.

mod settings;

use jiff::Timestamp;
use serde_json::{Value, json};

use self::settings::escaped;
use super::meter::RequestTokens;
use super::stream::{count_at, describe_tool_call, list_at, text_at};
use super::{CliCall, CliSpec, Invocation, StreamState};
use crate::agent::Permissions;
use crate::agent::allow::{self, AllowRule};
use crate::agent::reply::{Failure, Usage, excerpt, last_lines};
use crate::plan::wording::{Strings, has_substring, is_listed_in};

pub(super) const CLI: CliSpec = CliSpec {
    name: "claude",
    title: "Claude Code",
    install_command: "npm install -g @anthropic-ai/claude-code",
    login_hint: "run `claude auth login`, or set ANTHROPIC_API_KEY to a valid key",
    help_args: &["--help"],
    required_flags: &[
        "--output-format",
        "--no-session-persistence",
        "--permission-mode",
        "--settings",
        "--setting-sources",
        "--add-dir",
        "--tools",
        "--strict-mcp-config",
    ],
    skill_file: ".claude/skills/git-sdd/SKILL.md",
    models: [Some("haiku"), Some("sonnet"), Some("opus")],
    estimate_cost: Some(estimate_cost),
    max_brief_bytes: 4 << 20,
    shell_tool: "Bash",
    sandboxes_commands: false,
    settings: settings::SETTINGS,
    prepare,
    read_event,
    read_stderr_line: |_, _| {},
    diagnose,
    cannot_edit,
};

/// How often Claude Code retries a request. With its default of 10, it takes three minutes to give
/// up.
const RETRIES: &str = "4";

const NO_SANDBOX: &str = "Sandbox required but unavailable";

/// The files and directories, at any depth, that Claude Code edits only when a person agrees.
const PROTECTED_NAMES: &str = ".bashrc .bazelrc .cargo .claude .claude.json .devcontainer .envrc \
                               .gitconfig .gitmodules .husky .idea .mcp.json .mvn .npmrc \
                               .pnpmfile.cjs .pre-commit-config.yaml .profile .ripgreprc .vscode \
                               .yarn .yarnrc .yarnrc.yml .zshrc bunfig.toml \
                               gradle-wrapper.properties lefthook.yml pyrightconfig.json";

/// Dollars for a million input tokens, by a word in the model's name. Any other model is priced
/// like the last one.
const PRICES: [(&str, f64); 3] = [("haiku", 1.0), ("sonnet", 3.0), ("opus", 5.0)];

// What the other kinds of token cost, as multiples of an input token.
const OUTPUT_FACTOR: f64 = 5.0;
const CACHE_READ_FACTOR: f64 = 0.1;
const CACHE_WRITE_FACTOR: f64 = 1.25;

fn estimate_cost(model: &str, tokens: RequestTokens) -> f64 {
    let (_, price) = PRICES
        .iter()
        .find(|(family, _)| model.contains(family))
        .unwrap_or(&PRICES[PRICES.len() - 1]);
    let weighted = tokens.input as f64
        + tokens.cache_read as f64 * CACHE_READ_FACTOR
        + tokens.cache_write as f64 * CACHE_WRITE_FACTOR
        + tokens.output as f64 * OUTPUT_FACTOR;
    price * weighted / 1e6
}

fn prepare(call: &CliCall, invocation: &mut Invocation) {
    invocation.args([
        "-p",
        "--output-format",
        "stream-json",
        "--verbose",
        "--no-session-persistence",
    ]);
    invocation.model(call);
    invocation.var("CLAUDE_CODE_MAX_RETRIES", RETRIES);
    // Return to the worktree after each command. Otherwise `cd web && npm test` would work only
    // once.
    invocation.var("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1");
    // All worktrees of a repository share one memory, which would pass an agent's notes on to the
    // next agent and to the user's own sessions.
    invocation.var("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
    // Older versions refuse to start inside another Claude Code session, which they detect by this
    // variable.
    invocation.unset.push("CLAUDECODE");

    let mut deny = vec!["Agent", "Workflow", "EnterWorktree"];
    let settings = match call.access {
        None => {
            invocation.args([
                "--permission-mode",
                "dontAsk",
                "--tools",
                "Read,Grep,Glob",
                "--strict-mcp-config",
            ]);
            // Otherwise an `@path` in a diff would attach that file to the prompt, from anywhere on
            // the machine.
            invocation.var("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
            json!({"disableAllHooks": true})
        }
        Some(Permissions::Edit) => {
            invocation.args(["--permission-mode", "acceptEdits"]);
            let rules = allow::rules(call.commands);
            // The user's own settings have to be loaded for their login, and may allow a push. A
            // deny rule outranks them.
            if !rules.iter().any(|rule| rule.command.contains("git push")) {
                deny.push("Bash(git push *)");
            }
            json!({"permissions": {"allow": rules.iter().map(permission_rule).collect::<Vec<_>>(), "deny": deny}})
        }
        Some(Permissions::Full) => {
            invocation.args(["--dangerously-skip-permissions"]);
            json!({"permissions": {"deny": deny}})
        }
    };
    if call.access != Some(Permissions::Full) {
        // The worktree's settings could run commands that nobody approved, so only the user's are
        // loaded. The worktree's CLAUDE.md is still wanted, and is loaded as that of an
        // added directory.
        invocation.args(["--setting-sources", "user", "--add-dir", "."]);
        invocation.var("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1");
    }
    invocation.file(
        "--settings",
        call.scratch.join("claude-settings.json"),
        call.settings.merged_with(settings).to_string(),
    );
}

fn read_event(event: &Value, state: &mut StreamState) -> Option<String> {
    match (text_at(event, "/type"), text_at(event, "/subtype")) {
        ("system", "api_retry") => {
            let error = text_at(event, "/error");
            let attempt = count_at(event, "/attempt");
            let failure = api_failure(error, count_at(event, "/error_status"), error);
            // One retry may be enough to refresh an expired token, so only a second failure is
            // fatal.
            let is_fatal = matches!(failure, Failure::Unusable { .. }) && attempt > 1;
            state.record_retry(failure, is_fatal);
            Some(format!("Retry {attempt}: {error}"))
        }
        ("rate_limit_event", _) => {
            let limit = &event["rate_limit_info"];
            let resets_at = limit["resetsAt"]
                .as_i64()
                .filter(|_| limit["status"] == "rejected");
            state.resets_at = resets_at.and_then(|second| Timestamp::from_second(second).ok());
            None
        }
        ("assistant", _) => {
            // The CLI reports an error as an assistant message too. No model wrote that message, so
            // it used no tokens.
            if event["error"].is_null() {
                record_tokens(&event["message"], state);
            }
            let text = list_at(event, "/message/content")
                .iter()
                .map(|part| match text_at(part, "/type") {
                    "tool_use" => {
                        let call = describe_tool_call(text_at(part, "/name"), &part["input"]);
                        state.start_tool_call(text_at(part, "/id"), &call);
                        call
                    }
                    _ => text_at(part, "/text").to_owned(),
                })
                .joined("\n");
            let status = count_at(event, "/api_error_status");
            state.last_error = event["error"]
                .as_str()
                .map(|error| api_failure(error, status, &text));
            state.end = None;
            Some(text)
        }
        ("user", _) => {
            for result in list_at(event, "/message/content") {
                state.end_tool_call(text_at(result, "/tool_use_id"));
            }
            let error = list_at(event, "/message/content")
                .iter()
                .find(|part| part["is_error"] == true)?;
            Some(format!("Failed: {}", excerpt(text_at(error, "/content"))))
        }
        ("result", _) => {
            record_result(event, state);
            None
        }
        _ => None,
    }
}

fn diagnose(_code: i32, stderr: &str) -> Option<Failure> {
    if stderr.contains("error: unknown option") || stderr.contains("error: option '") {
        Some(CLI.unknown_flag(&last_lines(stderr)))
    } else if stderr.contains("cannot be used with root") {
        let hint = "run as another user, or with `--permissions edit`";
        Some(CLI.unusable("refuses full permissions", &last_lines(stderr), hint))
    } else {
        stderr
            .lines()
            .find(|line| line.contains(NO_SANDBOX))
            .map(no_sandbox)
    }
}

fn cannot_edit(permissions: Permissions, path: &str) -> Option<String> {
    let name = path
        .split('/')
        .find(|name| is_listed_in(&name.to_ascii_lowercase(), PROTECTED_NAMES))?;
    (permissions == Permissions::Edit)
        .then(|| format!("claude edits {name} only with `--permissions full`"))
}

fn permission_rule(rule: &AllowRule) -> String {
    let command = escaped(&rule.command, &['\\', '(', ')', '*']);
    format!(
        "Bash({command}{})",
        if rule.allows_arguments { " *" } else { "" }
    )
}

fn record_tokens(message: &Value, state: &mut StreamState) {
    let count = |name| count_at(&message["usage"], name);
    let request = RequestTokens {
        input: count("/input_tokens"),
        cache_read: count("/cache_read_input_tokens"),
        cache_write: count("/cache_creation_input_tokens"),
        output: count("/output_tokens"),
    };
    if message["usage"].is_object() {
        state
            .meter
            .record_request(text_at(message, "/id"), text_at(message, "/model"), request);
    }
    state
        .meter
        .record_output(message["content"].to_string().len());
}

/// Records the `result` event, which ends the stream.
fn record_result(result: &Value, state: &mut StreamState) {
    text_at(result, "/result").clone_into(&mut state.message);
    // `usage` covers only the last turn, while the cost and `modelUsage` cover the whole call.
    let tokens = |by_model: &[&str], of_turn: &[&str]| match result["modelUsage"].as_object() {
        Some(models) => sum(models.values(), by_model),
        None => sum([&result["usage"]], of_turn),
    };
    state.usage = Usage {
        input_tokens: tokens(
            &[
                "inputTokens",
                "cacheReadInputTokens",
                "cacheCreationInputTokens",
            ],
            &[
                "input_tokens",
                "cache_read_input_tokens",
                "cache_creation_input_tokens",
            ],
        ),
        output_tokens: tokens(&["outputTokens"], &["output_tokens"]),
        cost_usd: result["total_cost_usd"].as_f64(),
    };
    for denial in list_at(result, "/permission_denials") {
        state.record_denial(&describe_tool_call(
            text_at(denial, "/tool_name"),
            &denial["tool_input"],
        ));
    }
    let detail = [
        &state.message,
        text_at(result, "/errors/0"),
        text_at(result, "/subtype"),
    ]
    .into_iter()
    .find(|detail| !detail.is_empty())
    .unwrap_or_default();
    state.end = Some(if result["is_error"] != true {
        Ok(())
    } else if detail.contains(NO_SANDBOX) {
        Err(no_sandbox(detail))
    } else if result["terminal_reason"] == "prompt_too_long" {
        Err(Failure::too_long(detail))
    } else {
        Err(state
            .last_error
            .take()
            .unwrap_or_else(|| api_failure("", count_at(result, "/api_error_status"), detail)))
    });
}

fn no_sandbox(detail: &str) -> Failure {
    let hint = "install what its sandbox needs, or mend `sandbox` in .claude/settings.json";
    CLI.unusable("cannot start its sandbox", detail, hint)
}

fn sum<'a>(counts: impl IntoIterator<Item = &'a Value>, keys: &[&str]) -> u64 {
    let each = counts
        .into_iter()
        .flat_map(|counts| keys.iter().filter_map(|key| counts[key].as_u64()));
    each.fold(0, u64::saturating_add)
}

/// Classifies an API error. `error` is the CLI's name for the kind of error. `message` must be the
/// CLI's own text, never the model's, which could mention any error.
fn api_failure(error: &str, status: u64, message: &str) -> Failure {
    let is_out_of_credit =
        status == 400 && (message.contains("usage limits") || message.contains("Credit balance"));
    let is_too_long = has_substring(
        &message.to_ascii_lowercase(),
        &[
            "prompt is too long",
            "exceed context limit",
            "input is too long",
        ],
    );
    match error {
        "authentication_failed" => CLI.bad_login(message),
        "model_not_found" => CLI.unknown_model(message),
        "billing_error" | "rate_limit" | "overloaded" | "server_error" => CLI.no_capacity(message),
        _ if is_too_long => Failure::too_long(message),
        _ if is_out_of_credit => CLI.no_capacity(message),
        _ => CLI.http_failure(status, message),
    }
}
