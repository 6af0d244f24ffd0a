//! Gemini CLI: how it is started with a policy for one call, and how its stream of JSON events is
//! read.

mod settings;

use serde_json::{Value, json};

use super::stream::{describe_tool_call, text_at, token_usage};
use super::{CliCall, CliSpec, Invocation, StreamState};
use crate::agent::Permissions;
use crate::agent::allow::{self, AllowRule};
use crate::agent::reply::{Failure, excerpt, last_lines};
use crate::plan::path;
use crate::plan::wording::{has_prefix, has_substring, has_suffix, is_listed_in};

pub(super) const CLI: CliSpec = CliSpec {
    name: "gemini",
    title: "Gemini CLI",
    install_command: "npm install -g @google/gemini-cli",
    login_hint: "run `gemini` once to sign in, or set GEMINI_API_KEY to a valid key",
    help_args: &["--help"],
    required_flags: &[
        "--skip-trust",
        "--output-format",
        "--approval-mode",
        "--policy",
        "--session-file",
    ],
    skill_file: ".agents/skills/git-sdd/SKILL.md",
    models: [Some("flash"), None, Some("pro")],
    estimate_cost: None,
    max_brief_bytes: 2 << 20,
    shell_tool: SHELL,
    sandboxes_commands: false,
    settings: settings::SETTINGS,
    prepare,
    read_event,
    read_stderr_line,
    diagnose,
    cannot_edit,
};

const API_ERROR: &str = "Error when talking to Gemini API";
const SHELL: &str = "run_shell_command";
/// After this many failed attempts at one request, git-sdd ends the CLI. By itself Gemini would try
/// ten times over four minutes, and only the user's or the system's settings can change that.
const MAX_ATTEMPTS: u64 = 3;
/// The lowest priority of the rules that git-sdd passes. The user's own allow rules rank below it.
const PRIORITY: u16 = 997;

/// Gemini's edit tools refuse these files in every mode.
const BUILD_FILES: &str = ".bazelrc .blazerc BUILD CMakeLists.txt Cargo.lock Cargo.toml \
                           Containerfile Dockerfile GNUmakefile Makefile WORKSPACE build.gradle \
                           build.gradle.kts bun.lockb go.mod go.sum makefile package-lock.json \
                           package.json pnpm-lock.yaml pom.xml pyproject.toml settings.gradle \
                           settings.gradle.kts setup.cfg setup.py yarn.lock";
const BUILD_EXTENSIONS: [&str; 5] = [".bazel", ".bzl", ".bzlmod", ".cmake", ".mk"];

fn prepare(call: &CliCall, invocation: &mut Invocation) {
    invocation.args(["--skip-trust", "--output-format", "stream-json"]);
    invocation.model(call);
    // Leaving plan mode would switch Gemini to its YOLO mode, in which everything is allowed.
    let mut rules = vec![rule(
        &["enter_plan_mode", "exit_plan_mode", "invoke_agent"],
        "deny",
        PRIORITY + 2,
    )];
    for mut denied in settings::denied_tools(call.settings) {
        denied["decision"] = "deny".into();
        denied["priority"] = (PRIORITY + 2).into();
        rules.push(denied);
    }
    for (name, value) in call.settings.variables() {
        invocation.var(name, &value);
    }
    let mode = match call.access {
        None => {
            rules.push(rule(&["*"], "deny", PRIORITY));
            rules.push(rule(
                &["read_file", "list_directory", "glob", "grep_search"],
                "allow",
                PRIORITY + 1,
            ));
            invocation.args(["--extensions", "none"]);
            "default"
        }
        Some(Permissions::Edit) => {
            rules.push(rule(&[SHELL], "deny", PRIORITY));
            rules.extend(allow::rules(call.commands).iter().map(shell_rule));
            "auto_edit"
        }
        Some(Permissions::Full) => "yolo",
    };
    if call.access != Some(Permissions::Full) {
        // Gemini loads settings before it reads `--skip-trust`, so this variable keeps the
        // worktree's settings out.
        invocation.var("GEMINI_CLI_TRUST_WORKSPACE", "false");
    }
    invocation.args(["--approval-mode", mode]);
    let policy = toml::to_string(&json!({"rule": rules})).expect("a policy is plain data");
    invocation.file("--policy", call.scratch.join("gemini-policy.toml"), policy);

    // If the text on stdin has an `@`, Gemini inlines the files that seem to be named and rewrites
    // white space. It leaves the messages of an imported session alone, so such a brief is
    // passed as a session.
    if call.brief.contains('@') {
        let message = json!({"id": "brief", "type": "user", "content": [{"text": call.brief}]});
        let session = json!({"sessionId": "brief", "projectHash": "brief", "messages": [message]});
        invocation.file(
            "--session-file",
            call.scratch.join("gemini-brief.json"),
            session.to_string(),
        );
        "Follow the brief above.\n".clone_into(&mut invocation.stdin);
    }
}

fn read_event(event: &Value, state: &mut StreamState) -> Option<String> {
    match text_at(event, "/type") {
        "message" if event["role"] == "assistant" => {
            state.last_error = None;
            state.meter.record_output(text_at(event, "/content").len());
            state.message.push_str(text_at(event, "/content"));
            None
        }
        "tool_use" => {
            state.last_error = None;
            let call = describe_tool_call(text_at(event, "/tool_name"), &event["parameters"]);
            state
                .meter
                .record_output(event["parameters"].to_string().len());
            state.start_tool_call(text_at(event, "/tool_id"), &call);
            Some(format!("{}\n{call}", std::mem::take(&mut state.message)))
        }
        "tool_result" => {
            state
                .meter
                .record_tool_result(text_at(event, "/output").len());
            let call = state.end_tool_call(text_at(event, "/tool_id"));
            if ["policy_violation", "tool_not_registered"].contains(&text_at(event, "/error/type"))
            {
                state.record_denial(&call?);
            }
            event["error"]["message"]
                .as_str()
                .map(|message| format!("Failed: {}", excerpt(message)))
        }
        "error" => {
            let message = text_at(event, "/message");
            state.last_error = (event["severity"] == "error").then(|| classify_error(message));
            Some(message.to_owned())
        }
        "result" => {
            state.usage = token_usage(&event["stats"]);
            let error = text_at(event, "/error/message");
            let earlier = state.last_error.take().filter(|_| error.is_empty());
            let failure = earlier.unwrap_or_else(|| classify_error(error));
            state.end = Some(if event["status"] == "success" {
                Ok(())
            } else {
                Err(failure)
            });
            Some(format!("{}\n{error}", state.message))
        }
        _ => None,
    }
}

fn read_stderr_line(line: &str, state: &mut StreamState) {
    if let Some(rest) = line.strip_prefix("Attempt ")
        && let Some((attempt, _)) = rest.split_once(" failed")
        && let Ok(attempt) = attempt.parse::<u64>()
        && line.contains("Retrying")
    {
        state.record_retry(CLI.no_capacity(line), attempt >= MAX_ATTEMPTS);
    }
}

fn diagnose(code: i32, stderr: &str) -> Option<Failure> {
    let cause = || match stderr.lines().rfind(|line| line.starts_with(API_ERROR)) {
        Some(line) => line
            .split_once(".json ")
            .map_or(line, |(_, cause)| cause)
            .to_owned(),
        None => last_lines(stderr),
    };
    let by_message = || {
        Some(classify_error(&cause())).filter(|failure| !matches!(failure, Failure::Crashed { .. }))
    };
    match code {
        41 => Some(CLI.bad_login(&cause())),
        52 | 55 => Some(CLI.unusable(
            "refused its settings",
            &cause(),
            "mend ~/.gemini/settings.json",
        )),
        // Gemini exits with the HTTP status, of which only the low byte arrives. 144 is 400, which
        // has many causes.
        144 => by_message(),
        145..=148 | 173 | 244..=248 => {
            Some(CLI.http_failure(256 + u64::from(code.unsigned_abs()), &cause()))
        }
        // Gemini prints its whole help after the error, so the help may be all that the end of
        // stderr holds.
        1 if stderr.contains("Unknown argument") || stderr.contains("--help ") => Some(
            CLI.unknown_flag(
                stderr
                    .lines()
                    .find(|line| line.starts_with("Unknown"))
                    .unwrap_or("unknown flag"),
            ),
        ),
        _ if stderr.contains(API_ERROR) => by_message(),
        _ => None,
    }
}

fn cannot_edit(permissions: Permissions, path: &str) -> Option<String> {
    let name = path::name(path);
    let is_build_file = is_listed_in(name, BUILD_FILES)
        || has_suffix(name, &BUILD_EXTENSIONS)
        || has_prefix(name, &["Dockerfile.", "Containerfile."]);
    let is_secret = name.strip_prefix(".env").is_some_and(|kind| {
        kind.is_empty()
            || (kind.starts_with('.')
                && ![".example", ".sample", ".template", ".dist"].contains(&kind))
    });
    let is_protected = is_build_file || is_secret || path.split('/').any(|name| name == ".gemini");
    let way = match permissions {
        Permissions::Edit => "an approved command",
        Permissions::Full => "a shell command",
    };
    is_protected.then(|| {
        format!("gemini's edit tools refuse {path}; unless {way} changes it, use another `--agent`")
    })
}

fn rule(tools: &[&str], decision: &str, priority: u16) -> Value {
    json!({"toolName": tools, "decision": decision, "priority": priority})
}

fn shell_rule(allowed: &AllowRule) -> Value {
    let mut rule = json!({"toolName": SHELL, "decision": "allow", "priority": PRIORITY + 1, "allowRedirection": allowed.redirects});
    if allowed.allows_arguments {
        rule["commandPrefix"] = json!(allowed.command);
    } else {
        // Gemini matches the pattern against the command as a JSON string, from after the opening
        // quote. Keeping the closing quote in the pattern makes the match exact.
        rule["commandRegex"] = json!(regex::escape(&json!(allowed.command).to_string()[1..]));
    }
    rule
}

/// Classifies an error by the API's message, for the failures that the exit code does not tell
/// apart.
fn classify_error(message: &str) -> Failure {
    if has_substring(
        message,
        &[
            "API key not valid",
            "API key expired",
            "invalid authentication",
        ],
    ) {
        CLI.bad_login(message)
    } else if has_substring(
        message,
        &[
            "Context window will overflow",
            "exceeds the maximum number of tokens",
        ],
    ) {
        Failure::too_long(message)
    } else if has_substring(
        message,
        &[
            "is not found for API version",
            "Requested entity was not found",
        ],
    ) {
        CLI.unknown_model(message)
    } else if has_substring(message, &["quota", "overloaded", "fetch failed"]) {
        CLI.no_capacity(message)
    } else {
        Failure::Crashed {
            detail: excerpt(message),
        }
    }
}
