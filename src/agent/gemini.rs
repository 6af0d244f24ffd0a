//! Gemini CLI: its policy for one call, and its stream of JSON events.

use std::path::Path;

use serde_json::{Value, json};

use super::allow::{self, Rule};
use super::event::{StreamState, count_at, excerpt, last_lines, text_at, tool_call};
use super::program::{Cli, Facts};
use super::{Call, Failure, Invocation, Permissions, Usage, project};

pub(super) struct Gemini;

const FACTS: Facts = Facts {
    executable: "gemini",
    package: "@google/gemini-cli",
    models: [Some("flash"), None, Some("pro")],
    reports_cost: false,
    max_brief_bytes: 2 << 20,
    help: &["--help"],
    flags: &["--skip-trust", "--output-format", "--approval-mode", "--policy", "--session-file"],
    login: "run `gemini` once to sign in, or set GEMINI_API_KEY to a valid key",
};

const API_ERROR: &str = "Error when talking to Gemini API";
const SHELL: &str = "run_shell_command";
/// It would try ten times, for four minutes, and the setting for that is the user's or root's alone.
const ATTEMPTS: u64 = 3;
/// The user's own allow rules rank below every priority from here up.
const PRIORITY: u16 = 997;

/// Its edit tools refuse these in every mode.
const BUILD_FILES: &str = ".bazelrc .blazerc BUILD CMakeLists.txt Cargo.lock Cargo.toml Containerfile Dockerfile \
    GNUmakefile Makefile WORKSPACE build.gradle build.gradle.kts bun.lockb go.mod go.sum makefile package-lock.json \
    package.json pnpm-lock.yaml pom.xml pyproject.toml settings.gradle settings.gradle.kts setup.cfg setup.py yarn.lock";
const BUILD_EXTENSIONS: [&str; 5] = [".bazel", ".bzl", ".bzlmod", ".cmake", ".mk"];

impl Cli for Gemini {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn prepare(&self, call: &Call, scratch: &Path, invocation: &mut Invocation) {
        invocation.args(["--skip-trust", "--output-format", "stream-json"]);
        invocation.args(call.model.iter().flat_map(|model| ["--model", model]));
        // Leaving plan mode would switch it to YOLO.
        let mut rules = vec![rule(&["enter_plan_mode", "exit_plan_mode", "invoke_agent"], "deny", PRIORITY + 2)];
        for mut denied in project::denied_tools(&call.project) {
            denied["decision"] = "deny".into();
            denied["priority"] = (PRIORITY + 2).into();
            rules.push(denied);
        }
        call.project.variables().for_each(|(name, value)| invocation.var(name, &value));
        let mode = match call.access() {
            None => {
                rules.push(rule(&["*"], "deny", PRIORITY));
                rules.push(rule(&["read_file", "list_directory", "glob", "grep_search"], "allow", PRIORITY + 1));
                invocation.args(["--extensions", "none"]);
                "default"
            }
            Some(Permissions::Edit) => {
                rules.push(rule(&[SHELL], "deny", PRIORITY));
                rules.extend(allow::rules(&call.commands).iter().map(shell_rule));
                "auto_edit"
            }
            Some(Permissions::Full) => "yolo",
        };
        if call.access() != Some(Permissions::Full) {
            // It loads settings before it reads `--skip-trust`, so this keeps the worktree's own out.
            invocation.var("GEMINI_CLI_TRUST_WORKSPACE", "false");
        }
        invocation.args(["--approval-mode", mode]);
        let policy = toml::to_string(&json!({"rule": rules})).expect("a policy is plain data");
        invocation.file("--policy", scratch.join("gemini-policy.toml"), policy);

        // On stdin, an `@` makes it inline files and rewrite white space. An imported message is left alone.
        if call.brief.contains('@') {
            let message = json!({"id": "brief", "type": "user", "content": [{"text": call.brief}]});
            let session = json!({"sessionId": "brief", "projectHash": "brief", "messages": [message]});
            invocation.file("--session-file", scratch.join("gemini-brief.json"), session.to_string());
            "Follow the brief above.\n".clone_into(&mut invocation.stdin);
        }
    }

    fn hear(&self, event: &Value, heard: &mut StreamState) -> Option<String> {
        match text_at(event, "/type") {
            "message" if event["role"] == "assistant" => {
                heard.trouble = None;
                heard.meter.said(text_at(event, "/content").len());
                heard.message.push_str(text_at(event, "/content"));
                None
            }
            "tool_use" => {
                heard.trouble = None;
                let call = tool_call(text_at(event, "/tool_name"), &event["parameters"]);
                heard.meter.said(event["parameters"].to_string().len());
                heard.start_call(text_at(event, "/tool_id"), &call);
                Some(format!("{}\n{call}", std::mem::take(&mut heard.message)))
            }
            "tool_result" => {
                heard.meter.tool_result(text_at(event, "/output").len());
                let call = heard.end_call(text_at(event, "/tool_id"));
                if ["policy_violation", "tool_not_registered"].contains(&text_at(event, "/error/type")) {
                    heard.deny(&call?);
                }
                event["error"]["message"].as_str().map(|message| format!("Failed: {}", excerpt(message)))
            }
            "error" => {
                let message = text_at(event, "/message");
                heard.trouble = (event["severity"] == "error").then(|| failure(message));
                Some(message.to_owned())
            }
            "result" => {
                let count = |name| count_at(&event["stats"], name);
                heard.usage = Usage {
                    input_tokens: count("/input_tokens"),
                    output_tokens: count("/output_tokens"),
                    cost_usd: None,
                };
                let error = text_at(event, "/error/message");
                let earlier = heard.trouble.take().filter(|_| error.is_empty());
                let failure = earlier.unwrap_or_else(|| failure(error));
                heard.end = Some(if event["status"] == "success" { Ok(()) } else { Err(failure) });
                Some(format!("{}\n{error}", heard.message))
            }
            _ => None,
        }
    }

    fn overhear(&self, line: &str, heard: &mut StreamState) {
        let attempt = line.strip_prefix("Attempt ").and_then(|rest| rest.split_once(" failed")?.0.parse::<u64>().ok());
        if let Some(attempt) = attempt.filter(|_| line.contains("Retrying")) {
            heard.retrying(FACTS.no_capacity(line), attempt >= ATTEMPTS);
        }
    }

    fn diagnose(&self, code: i32, stderr: &str) -> Option<Failure> {
        let cause = || match stderr.lines().rfind(|line| line.starts_with(API_ERROR)) {
            Some(line) => line.split_once(".json ").map_or(line, |(_, cause)| cause).to_owned(),
            None => last_lines(stderr),
        };
        let by_its_words = || Some(failure(&cause())).filter(|failure| !matches!(failure, Failure::Crashed { .. }));
        match code {
            41 => Some(FACTS.bad_login(&cause())),
            52 | 55 => {
                Some(FACTS.unusable("refused its settings", &cause(), "mend ~/.gemini/settings.json".to_owned()))
            }
            // It exits with the HTTP status, of which only the low byte arrives.
            144 => by_its_words(),
            145..=148 | 173 | 244..=248 => Some(FACTS.http_failure(256 + u64::from(code.unsigned_abs()), &cause())),
            // Its whole help follows the complaint, and may be all that is left of stderr.
            1 if stderr.contains("Unknown argument") || stderr.contains("--help ") => Some(
                FACTS.unknown_flag(stderr.lines().find(|line| line.starts_with("Unknown")).unwrap_or("unknown flag")),
            ),
            _ if stderr.contains(API_ERROR) => by_its_words(),
            _ => None,
        }
    }

    fn cannot_edit(&self, permissions: Permissions, path: &str) -> Option<String> {
        let name = path.rsplit('/').next()?;
        let is_build_file = BUILD_FILES.split(' ').any(|file| file == name)
            || BUILD_EXTENSIONS.iter().any(|extension| name.ends_with(extension))
            || ["Dockerfile.", "Containerfile."].iter().any(|stem| name.starts_with(stem));
        let is_secret = name.strip_prefix(".env").is_some_and(|kind| {
            kind.is_empty() || (kind.starts_with('.') && ![".example", ".sample", ".template", ".dist"].contains(&kind))
        });
        let is_guarded = is_build_file || is_secret || path.split('/').any(|name| name == ".gemini");
        let way = match permissions {
            Permissions::Edit => "an approved command",
            Permissions::Full => "a shell command",
        };
        is_guarded.then(|| format!("gemini's edit tools refuse {path}; unless {way} changes it, use another `--agent`"))
    }
}

fn rule(tools: &[&str], decision: &str, priority: u16) -> Value {
    json!({"toolName": tools, "decision": decision, "priority": priority})
}

fn shell_rule(allowed: &Rule) -> Value {
    let mut rule = json!({"toolName": SHELL, "decision": "allow", "priority": PRIORITY + 1, "allowRedirection": allowed.redirects});
    if allowed.open {
        rule["commandPrefix"] = json!(allowed.command);
    } else {
        // The pattern meets the command as JSON, after its opening quote. The closing one makes it exact.
        rule["commandRegex"] = json!(regex::escape(&json!(allowed.command).to_string()[1..]));
    }
    rule
}

/// The failures that its exit code does not tell apart, by the service's own words.
fn failure(message: &str) -> Failure {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    if says(&["API key not valid", "API key expired", "invalid authentication"]) {
        FACTS.bad_login(message)
    } else if says(&["Context window will overflow", "exceeds the maximum number of tokens"]) {
        Failure::BriefTooLong { detail: excerpt(message) }
    } else if says(&["is not found for API version", "Requested entity was not found"]) {
        FACTS.unknown_model(message)
    } else if says(&["quota", "overloaded", "fetch failed"]) {
        FACTS.no_capacity(message)
    } else {
        Failure::Crashed { detail: excerpt(message) }
    }
}
