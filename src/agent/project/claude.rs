//! Which of a repository's Claude Code settings are restrictions, and which need approval.

use std::path::Path;

use serde_json::{Map, Value};

use super::{ProjectSettings, add_lists, set, strings_at};

/// With nobody to ask, a rule under `ask` refuses too.
const RULE_LISTS: [&[&str]; 2] = [&["permissions", "deny"], &["permissions", "ask"]];

/// The tools whose rules hold a path.
const FILE_TOOLS: [&str; 7] = ["Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "Glob", "Grep"];

/// Variables that only keep data from being sent.
const OPT_OUTS: [&str; 3] =
    ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_ERROR_REPORTING", "DISABLE_TELEMETRY"];

/// The beginnings of the variables that say where requests go, and as whom.
const LOGIN_VARIABLES: &str = "ALL_PROXY ANTHROPIC_ AWS_ AZURE_ CLAUDE_CODE_API_KEY CLAUDE_CODE_CERT CLAUDE_CODE_CLIENT_ \
    CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS CLAUDE_CODE_OAUTH CLAUDE_CODE_PROXY CLAUDE_CODE_SKIP_ CLAUDE_CODE_USE_ \
    CLOUDSDK_ CLOUD_ML_ GCLOUD_ GOOGLE_APPLICATION_ GOOGLE_CLOUD_ HTTPS_PROXY HTTP_PROXY NODE_EXTRA_CA_CERTS NO_PROXY VERTEX_";

/// The settings that are a shell command which gives a credential.
const HELPERS: [&str; 5] =
    ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper"];

pub(super) fn add(settings: &mut ProjectSettings, name: &str, file: &Value, top: &Path, home: Option<&Path>) {
    restrict(&mut settings.restrictions, file);
    for list in RULE_LISTS {
        let twins: Vec<_> = strings_at(file, list).into_iter().filter_map(|rule| twin(rule, top, home)).collect();
        if !twins.is_empty() {
            set(&mut settings.restrictions, list, twins.into());
        }
    }
    for (name, value) in file["env"].as_object().into_iter().flatten() {
        if LOGIN_VARIABLES.split(' ').any(|start| name.to_ascii_uppercase().starts_with(start)) {
            set(&mut settings.approved, &["env", name], super::text(value).into());
        }
    }
    for (key, value) in file.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let is_helper = HELPERS.contains(&key.as_str());
        // The sandbox is a restriction, but its table can also name programs and loosen the user's own sandbox.
        let is_sandbox = key == "sandbox" && (value["enabled"] == true || settings.approved.contains_key(key));
        // For one value of the wrong type, Claude Code silently drops all of our settings, the restrictions too.
        let is_valid = match key.as_str() {
            "modelOverrides" => value.as_object().is_some_and(|models| models.values().all(Value::is_string)),
            "forceLoginOrgUUID" => {
                value.is_string() || value.as_array().is_some_and(|ids| ids.iter().all(Value::is_string))
            }
            _ if is_helper || key.starts_with("forceLogin") => value.is_string(),
            _ if is_sandbox => value.is_object(),
            _ => continue,
        };
        if !is_valid {
            settings.refuse_unreadable(name, &format!("`{key}` has a value of the wrong type"));
        }
        set(&mut settings.approved, &[key], value.clone());
        if is_helper {
            settings.helper_dir = Some(top.to_owned());
        }
    }
}

pub(super) fn restrict(restrictions: &mut Map<String, Value>, file: &Value) {
    add_lists(restrictions, file, &RULE_LISTS);
    add_lists(restrictions, file, &[&["disabledMcpjsonServers"]]);
    if file["deniedMcpServers"].is_array() {
        set(restrictions, &["deniedMcpServers"], file["deniedMcpServers"].clone());
    }
    let switches = [
        ("disableBypassPermissionsMode", Value::from("disable")),
        ("blockFileToolReadsOutsideWorkingDirectories", Value::from(true)),
        ("blockReadsOutsideWorkingDirectories", Value::from(true)),
        ("blockWritesOutsideWorkingDirectories", Value::from(true)),
    ];
    for (key, on) in switches {
        if file["permissions"][key] == on {
            set(restrictions, &["permissions", key], on);
        }
    }
    for name in OPT_OUTS {
        if ["1", "true"].contains(&super::text(&file["env"][name]).as_str()) {
            set(restrictions, &["env", name], "1".into());
        }
    }
}

/// Ties to `worktree` what Claude Code would look for beside the settings file, which for us is a temporary one.
pub(super) fn anchor(settings: &mut ProjectSettings, worktree: &Path) {
    for list in RULE_LISTS {
        let rules = settings.restrictions.get_mut(list[0]).and_then(|table| table.get_mut(list[1])?.as_array_mut());
        for rule in rules.into_iter().flatten() {
            if let Some((tool, path)) = rule.as_str().and_then(file_rule)
                && let Some(within) = path.strip_prefix('/').filter(|within| !within.starts_with('/'))
            {
                *rule = rule_in(worktree, tool, within).into();
            }
        }
    }
    if let Some(Value::Object(sandbox)) = settings.approved.get_mut("sandbox") {
        // By default a sandbox would allow every command, approved or not.
        sandbox.insert("autoAllowBashIfSandboxed".into(), false.into());
        let lists = sandbox.get_mut("filesystem").and_then(Value::as_object_mut).into_iter().flatten();
        for path in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
            if let Some(relative) = path.as_str().filter(|path| !path.starts_with(['/', '~'])) {
                *path = worktree.join(relative).to_string_lossy().into();
            }
        }
    }
    // In the worktree, a task could replace the script that a helper names.
    let Some(dir) = settings.helper_dir.as_ref().map(|dir| dir.to_string_lossy().replace('\'', r"'\''")) else {
        return;
    };
    for key in HELPERS {
        if let Some(Value::String(command)) = settings.approved.get_mut(key) {
            *command = format!("cd '{dir}' || exit; export CLAUDE_PROJECT_DIR=\"$PWD\"; {command}");
        }
    }
}

/// A rule about a file of the project names it either in the checkout or in the worktree. This is the rule for the other.
fn twin(rule: &str, top: &Path, home: Option<&Path>) -> Option<String> {
    let (tool, path) = file_rule(rule).filter(|(_, path)| !path.starts_with('!'))?;
    let absolute = match (path.strip_prefix("//"), path.strip_prefix("~/")) {
        (Some(rest), _) => Path::new("/").join(rest),
        (_, Some(rest)) => home?.join(rest),
        _ if !path.contains('/') => return Some(rule_in(top, tool, &format!("**/{path}"))),
        _ => return Some(rule_in(top, tool, path.trim_start_matches("./").trim_start_matches('/'))),
    };
    Some(format!("{tool}(/{})", absolute.strip_prefix(top).ok()?.display()))
}

/// The tool and the path of a rule such as `Read(./.env)`.
fn file_rule(rule: &str) -> Option<(&str, &str)> {
    rule.strip_suffix(')')?.split_once('(').filter(|(tool, _)| FILE_TOOLS.contains(tool))
}

fn rule_in(dir: &Path, tool: &str, pattern: &str) -> String {
    let dir = ['[', ']', '*', '?'].iter().fold(dir.display().to_string(), |dir, c| dir.replace(*c, &format!("\\{c}")));
    format!("{tool}(/{dir}/{pattern})")
}
