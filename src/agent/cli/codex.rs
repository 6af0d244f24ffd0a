//! Codex: how `codex exec` is started, how its JSON events are read, and which repository settings
//! it gets.
//!
//! Codex has no list of allowed commands. It runs any command, inside a sandbox of the operating
//! system.

use serde_json::{Value, json};

use super::settings::{ProjectSettings, SettingsSpec, members, set};
use super::stream::{list_at, text_at, token_usage};
use super::{CliCall, CliSpec, Invocation, StreamState};
use crate::agent::Permissions;
use crate::agent::reply::{Failure, excerpt, last_lines};
use crate::plan::wording::{Strings, has_prefix, has_substring};

pub const CLI: CliSpec = CliSpec {
    name: "codex",
    title: "Codex",
    install_command: "npm install -g @openai/codex",
    login_hint: "run `codex login`, or set the key that your model provider needs",
    help_args: &["exec", "--help"],
    required_flags: &[
        "--json",
        "--ephemeral",
        "--sandbox",
        "--ignore-rules",
        "--disable",
        "--config",
    ],
    skill_file: ".agents/skills/git-sdd/SKILL.md",
    // Codex has no aliases for models, and dated names leave its catalogue within months.
    models: [None; 3],
    estimate_cost: None,
    max_brief_bytes: 1 << 20,
    shell_tool: "Bash",
    sandboxes_commands: true,
    settings: SettingsSpec {
        files: &[".codex/config.toml"],
        user_file: ".codex/config.toml",
        home_variable: "CODEX_HOME",
        location_variables: &[],
        files_in_home: &[],
        has_env_table: false,
        command_rules_dir: Some(".codex/rules"),
        env_files: None,
        parse: |text| toml::from_str(text).map_err(|error| error.message().to_owned()),
        add_restrictions,
        add_from_checkout: |_, _, _| {},
        fit_to_worktree: |_, _| {},
    },
    prepare,
    read_event,
    read_stderr_line,
    diagnose,
    cannot_edit,
};

/// Codex cuts a tool's result to about this size before the model gets it.
const MAX_RESULT_BYTES: usize = 40_000;

/// The table of a permission profile whose paths are relative to the worktree.
const WORKSPACE: &str = ":workspace_roots";

fn prepare(call: &CliCall, invocation: &mut Invocation) {
    invocation.args([
        "exec",
        "--json",
        "--ephemeral",
        "--disable",
        "unbounded_connection_retries",
    ]);
    invocation.args(["-c", "agents.enabled=false"]);
    invocation.model(call);
    let profile = permission_profile(call);
    match (&profile, call.access) {
        (Some(profile), _) => {
            invocation.args(["-c", "default_permissions='git-sdd'", "-c", profile])
        }
        (None, None) => invocation.args(["--sandbox", "read-only"]),
        (None, Some(Permissions::Edit)) => invocation.args(["--sandbox", "workspace-write"]),
        (None, Some(Permissions::Full)) => {
            invocation.args(["--dangerously-bypass-approvals-and-sandbox"])
        }
    }
    if profile.is_some() || call.access != Some(Permissions::Full) {
        invocation.args(["-c", "approval_policy=never"]);
    }
    if call.access.is_none() {
        // Allow rules, hooks and the notify program would each run a command outside the sandbox.
        invocation.args((!call.settings.has_command_rules).then_some("--ignore-rules"));
        invocation.args(["--disable", "hooks", "-c", "notify=[]"]);
    } else if let Some(filesystem) = call.settings.restrictions.get("filesystem") {
        // The sandbox puts an empty file at each restricted path that does not exist, and does not
        // always remove it.
        invocation
            .placeholders
            .extend(members(&filesystem[WORKSPACE]).map(|(path, _)| path.clone()));
    }
    invocation.args(["-"]);
}

fn read_event(event: &Value, state: &mut StreamState) -> Option<String> {
    match text_at(event, "/type") {
        kind @ ("item.started" | "item.completed") => {
            state.last_error = None;
            read_item(&event["item"], kind == "item.completed", state)
        }
        // Error events also occur in calls that succeed, while Codex reconnects.
        "error" => {
            let message = text_at(event, "/message");
            let failure = classify_error(message);
            let is_fatal =
                matches!(failure, Failure::Unusable { .. }) && state.last_error.is_some();
            state.record_retry(failure, is_fatal);
            Some(message.to_owned())
        }
        "turn.completed" => {
            state.usage += token_usage(&event["usage"]);
            state.end = Some(Ok(()));
            None
        }
        "turn.failed" => {
            state.end = Some(Err(classify_error(text_at(event, "/error/message"))));
            None
        }
        _ => None,
    }
}

fn read_stderr_line(line: &str, state: &mut StreamState) {
    if let Some((_, why)) = line.split_once("error=patch rejected: ") {
        state.record_denial(&format!("Edit: {why}"));
    }
}

fn diagnose(code: i32, stderr: &str) -> Option<Failure> {
    let error = stderr
        .lines()
        .find(|line| has_prefix(line, &["error: ", "Error"]))?;
    if code == 2 || error.contains("Unknown feature flag") || error.contains("for -c/--config") {
        Some(CLI.unknown_flag(error))
    } else if error.contains("config") {
        let hint = "mend ~/.codex/config.toml";
        Some(CLI.unusable("cannot read its configuration", &last_lines(stderr), hint))
    } else {
        None
    }
}

fn cannot_edit(permissions: Permissions, path: &str) -> Option<String> {
    let top = path
        .split('/')
        .next()
        .filter(|top| [".codex", ".agents"].contains(top))?;
    (permissions == Permissions::Edit)
        .then(|| format!("codex edits {top} only with `--permissions full`"))
}

/// The `-c` setting that defines a permission profile with the repository's restrictions. Returns
/// `None` if the plain `--sandbox` flag is enough.
fn permission_profile(call: &CliCall) -> Option<String> {
    let base = match call.access {
        // The worktree's rules stay on, for the commands that they forbid. While any path is
        // denied, Codex keeps even a command that a rule allows inside the sandbox, so the
        // scratch directory is denied for that effect.
        None if call.settings.has_command_rules => {
            json!({"extends": ":read-only", "filesystem": {call.scratch.to_string_lossy(): "deny"}})
        }
        _ if call.settings.restrictions.is_empty() => return None,
        None => json!({"extends": ":read-only"}),
        Some(Permissions::Edit) => json!({"extends": ":workspace"}),
        Some(Permissions::Full) => {
            json!({"filesystem": {":root": "write"}, "network": {"enabled": true}})
        }
    };
    let profile =
        toml::Value::try_from(call.settings.merged_with(base)).expect("a profile is plain data");
    Some(format!("permissions.git-sdd={profile}"))
}

fn read_item(item: &Value, is_complete: bool, state: &mut StreamState) -> Option<String> {
    let kind = text_at(item, "/type");
    if is_complete {
        state.end_tool_call(text_at(item, "/id"));
    } else if kind != "todo_list" {
        // A list of to-dos stays open for the whole turn, though nothing runs.
        state.start_tool_call(text_at(item, "/id"), kind);
    }
    match (kind, is_complete) {
        ("error", _) => {}
        ("agent_message" | "reasoning" | "todo_list", true) | (_, false) => {
            state.meter.record_output(item.to_string().len())
        }
        (_, true) => state
            .meter
            .record_tool_result(item.to_string().len().min(MAX_RESULT_BYTES)),
    }
    match (kind, is_complete) {
        ("agent_message", true) => {
            text_at(item, "/text").clone_into(&mut state.message);
            Some(state.message.clone())
        }
        ("command_execution", false) => Some(format!("Bash: {}", unwrapped_command(item))),
        ("command_execution", true) if item["status"] == "declined" => {
            state.record_denial(&format!("Bash: {}", unwrapped_command(item)));
            None
        }
        ("command_execution", true) if item["status"] == "failed" => Some(format!(
            "Failed: {}",
            last_lines(text_at(item, "/aggregated_output"))
        )),
        ("file_change", true) => {
            let paths = list_at(item, "/changes")
                .iter()
                .map(|change| text_at(change, "/path"));
            Some(format!("Edit: {}", paths.joined(", ")))
        }
        ("error", true) => Some(text_at(item, "/message").to_owned()),
        _ => None,
    }
}

/// The command that the model asked for, without the shell that Codex wraps it in.
fn unwrapped_command(item: &Value) -> String {
    let line = text_at(item, "/command");
    match shlex::split(line).as_deref() {
        Some([_, flag, script]) if flag == "-lc" || flag == "-c" => excerpt(script),
        _ => excerpt(line),
    }
}

/// Codex's error events carry no code, so the kind of failure is read from the CLI's fixed phrases.
fn classify_error(message: &str) -> Failure {
    let lower = message.to_lowercase();
    let mentions = |phrases: &[&str]| has_substring(&lower, phrases);
    let status = ["unexpected status ", "last status: ", "\"status\":"]
        .iter()
        .find_map(|label| lower.split_once(label)?.1.get(..3)?.parse().ok());
    if mentions(&["context window", "exceeds the maximum length"]) {
        Failure::too_long(message)
    } else if mentions(&["model"])
        && mentions(&["does not exist", "is not supported", "model_not_found"])
    {
        CLI.unknown_model(message)
    } else if mentions(&[
        "missing environment variable",
        "sign in again",
        "not logged in",
    ]) {
        CLI.bad_login(message)
    } else if mentions(&[
        "usage limit",
        "quota exceeded",
        "rate limit",
        "at capacity",
        "high demand",
        "out of credits",
        "connection failed",
        "stream disconnected",
    ]) {
        CLI.no_capacity(message)
    } else {
        CLI.http_failure(status.unwrap_or_default(), message)
    }
}

/// Takes the denied and the read-only paths from the repository's default permission profile, and
/// from the profiles that it extends. They would otherwise be lost, because the `--sandbox` flag
/// replaces that profile.
fn add_restrictions(settings: &mut ProjectSettings, file: &Value) {
    let restrictions = &mut settings.restrictions;
    let profiles = &file["permissions"];
    let chosen = std::iter::successors(file["default_permissions"].as_str(), |name| {
        profiles[name]["extends"].as_str()
    });
    // Profiles may extend each other in a cycle, so the walk is bounded.
    for name in chosen.take(members(profiles).count()) {
        for (path, access) in members(&profiles[name]["filesystem"]) {
            if is_denial(access) && !path.starts_with(':') {
                set(restrictions, &["filesystem", path], "deny");
            }
            for (below, access) in members(access) {
                let is_known = restrictions
                    .get("filesystem")
                    .is_some_and(|paths| paths[path].get(below).is_some());
                if is_denial(access) {
                    set(restrictions, &["filesystem", path, below], "deny");
                } else if access == "read" && path == WORKSPACE && below != "." && !is_known {
                    set(restrictions, &["filesystem", path, below], "read");
                }
            }
        }
    }
}

fn is_denial(access: &Value) -> bool {
    access == "deny" || access == "none"
}
