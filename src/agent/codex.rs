//! Codex: `codex exec`, and its stream of JSON events.
//!
//! It has no list of allowed commands: any command runs, inside a sandbox of the operating system's.

use std::path::Path;

use serde_json::{Value, json};

use super::event::{StreamState, count_at, excerpt, last_lines, list_at, text_at};
use super::program::{Cli, Facts};
use super::{Call, Failure, Invocation, Permissions, Usage};

pub(super) struct Codex;

const FACTS: Facts = Facts {
    executable: "codex",
    package: "@openai/codex",
    // It has no aliases, and dated names leave its catalogue within months.
    models: [None; 3],
    reports_cost: false,
    max_brief_bytes: 1 << 20,
    help: &["exec", "--help"],
    flags: &["--json", "--ephemeral", "--sandbox", "--ignore-rules", "--disable", "--config"],
    login: "run `codex login`, or set the key that your model provider needs",
};

/// It cuts a tool's result to about this size before the model gets it.
const MAX_RESULT_BYTES: usize = 40_000;

impl Cli for Codex {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn prepare(&self, call: &Call, scratch: &Path, invocation: &mut Invocation) {
        invocation.args(["exec", "--json", "--ephemeral", "--disable", "unbounded_connection_retries"]);
        invocation.args(["-c", "agents.enabled=false"]);
        invocation.args(call.model.iter().flat_map(|model| ["--model", model]));
        let profile = profile(call, scratch);
        match (&profile, call.access()) {
            (Some(profile), _) => invocation.args(["-c", "default_permissions='git-sdd'", "-c", profile]),
            (None, None) => invocation.args(["--sandbox", "read-only"]),
            (None, Some(Permissions::Edit)) => invocation.args(["--sandbox", "workspace-write"]),
            (None, Some(Permissions::Full)) => invocation.args(["--dangerously-bypass-approvals-and-sandbox"]),
        }
        if profile.is_some() || call.access() != Some(Permissions::Full) {
            invocation.args(["-c", "approval_policy=never"]);
        }
        if call.access().is_none() {
            // Each of these would run a command outside the sandbox.
            invocation.args((!call.project.has_command_rules).then_some("--ignore-rules"));
            invocation.args(["--disable", "hooks", "-c", "notify=[]"]);
        }
        invocation.args(["-"]);
    }

    fn hear(&self, event: &Value, heard: &mut StreamState) -> Option<String> {
        match text_at(event, "/type") {
            kind @ ("item.started" | "item.completed") => {
                heard.trouble = None;
                item(&event["item"], kind == "item.completed", heard)
            }
            // These occur in good runs too, while it reconnects.
            "error" => {
                let message = text_at(event, "/message");
                let failure = failure(message);
                let is_hopeless = matches!(failure, Failure::Unusable { .. }) && heard.trouble.is_some();
                heard.retrying(failure, is_hopeless);
                Some(message.to_owned())
            }
            "turn.completed" => {
                let count = |name| count_at(&event["usage"], name);
                heard.usage += Usage {
                    input_tokens: count("/input_tokens"),
                    output_tokens: count("/output_tokens"),
                    cost_usd: None,
                };
                heard.end = Some(Ok(()));
                None
            }
            "turn.failed" => {
                heard.end = Some(Err(failure(text_at(event, "/error/message"))));
                None
            }
            _ => None,
        }
    }

    fn overhear(&self, line: &str, heard: &mut StreamState) {
        if let Some((_, why)) = line.split_once("error=patch rejected: ") {
            heard.deny(&format!("Edit: {why}"));
        }
    }

    fn diagnose(&self, code: i32, stderr: &str) -> Option<Failure> {
        let error = stderr.lines().find(|line| line.starts_with("error: ") || line.starts_with("Error"))?;
        if code == 2 || error.contains("Unknown feature flag") || error.contains("for -c/--config") {
            Some(FACTS.unknown_flag(error))
        } else if error.contains("config") {
            let cure = "mend ~/.codex/config.toml".to_owned();
            Some(FACTS.unusable("cannot read its configuration", &last_lines(stderr), cure))
        } else {
            None
        }
    }

    fn cannot_edit(&self, permissions: Permissions, path: &str) -> Option<String> {
        let top = path.split('/').next().filter(|top| [".codex", ".agents"].contains(top))?;
        (permissions == Permissions::Edit).then(|| format!("codex edits {top} only with `--permissions full`"))
    }
}

/// The setting for a permission profile with the repository's restrictions, if it has any.
fn profile(call: &Call, scratch: &Path) -> Option<String> {
    let ours = match call.access() {
        // While any path is denied, Codex keeps even a command that a rule allows inside the sandbox.
        None if call.project.has_command_rules => {
            json!({"extends": ":read-only", "filesystem": {scratch.to_string_lossy(): "deny"}})
        }
        _ if call.project.restrictions.is_empty() => return None,
        None => json!({"extends": ":read-only"}),
        Some(Permissions::Edit) => json!({"extends": ":workspace"}),
        Some(Permissions::Full) => {
            json!({"filesystem": {":root": "write"}, "network": {"enabled": true}})
        }
    };
    let profile = toml::Value::try_from(call.project.under(ours)).expect("a profile is plain data");
    Some(format!("permissions.git-sdd={profile}"))
}

fn item(item: &Value, is_complete: bool, heard: &mut StreamState) -> Option<String> {
    match (text_at(item, "/type"), is_complete) {
        ("error", _) => {}
        ("agent_message" | "reasoning" | "todo_list", true) | (_, false) => heard.meter.said(item.to_string().len()),
        (_, true) => heard.meter.tool_result(item.to_string().len().min(MAX_RESULT_BYTES)),
    }
    match (text_at(item, "/type"), is_complete) {
        ("agent_message", true) => {
            text_at(item, "/text").clone_into(&mut heard.message);
            Some(heard.message.clone())
        }
        ("command_execution", false) => Some(format!("Bash: {}", command(item))),
        ("command_execution", true) if item["status"] == "declined" => {
            heard.deny(&format!("Bash: {}", command(item)));
            None
        }
        ("command_execution", true) if item["status"] == "failed" => {
            Some(format!("Failed: {}", last_lines(text_at(item, "/aggregated_output"))))
        }
        ("file_change", true) => {
            let paths: Vec<&str> = list_at(item, "/changes").iter().map(|change| text_at(change, "/path")).collect();
            Some(format!("Edit: {}", paths.join(", ")))
        }
        ("error", true) => Some(text_at(item, "/message").to_owned()),
        _ => None,
    }
}

/// What the model asked for, without the shell that Codex wraps it in.
fn command(item: &Value) -> String {
    let line = text_at(item, "/command");
    match shlex::split(line).as_deref() {
        Some([_, flag, script]) if flag == "-lc" || flag == "-c" => excerpt(script),
        _ => excerpt(line),
    }
}

/// Its error events carry no code, so the kind is read from the CLI's own fixed phrases.
fn failure(message: &str) -> Failure {
    let lower = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let status = ["unexpected status ", "last status: ", "\"status\":"]
        .iter()
        .find_map(|label| lower.split_once(label)?.1.get(..3)?.parse().ok());
    if says(&["context window", "exceeds the maximum length"]) {
        Failure::BriefTooLong { detail: excerpt(message) }
    } else if says(&["model"]) && says(&["does not exist", "is not supported", "model_not_found"]) {
        FACTS.unknown_model(message)
    } else if says(&["missing environment variable", "sign in again", "not logged in"]) {
        FACTS.bad_login(message)
    } else if says(&["usage limit", "quota exceeded", "rate limit", "at capacity", "high demand", "out of credits"])
        || says(&["connection failed", "stream disconnected"])
    {
        FACTS.no_capacity(message)
    } else {
        FACTS.http_failure(status.unwrap_or_default(), message)
    }
}
