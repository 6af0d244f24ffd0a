//! Which of a repository's Claude Code settings are restrictions, and which need approval.

use std::path::Path;

use serde_json::Value;

use crate::agent::cli::settings::{
    ProjectSettings, SettingsFile, SettingsSpec, add_lists, as_text, members, parse_json, set,
    strings_at,
};
use crate::plan::wording::is_listed_in;

pub const SETTINGS: SettingsSpec = SettingsSpec {
    files: &[".claude/settings.json", ".claude/settings.local.json"],
    user_file: ".claude/settings.json",
    home_variable: "CLAUDE_CONFIG_DIR",
    location_variables: &[],
    files_in_home: &[".claude.json"],
    has_env_table: true,
    command_rules_dir: None,
    env_files: None,
    parse: parse_json,
    add_restrictions,
    add_from_checkout,
    fit_to_worktree,
};

/// The lists of rules that restrict. With no person to ask, a rule under `ask` has the effect of a
/// denial.
const RULE_LISTS: [&[&str]; 2] = [&["permissions", "deny"], &["permissions", "ask"]];

const BYPASS_MODE: &str = "disableBypassPermissionsMode";

/// The tools whose rules hold a path.
const FILE_TOOLS: [&str; 7] = [
    "Read",
    "Edit",
    "Write",
    "MultiEdit",
    "NotebookEdit",
    "Glob",
    "Grep",
];

/// Variables that only keep data from being sent.
const OPT_OUTS: [&str; 3] = [
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
];

/// The prefixes of the variables that say where requests go and with which credentials.
const LOGIN_VARIABLES: &str = "ALL_PROXY ANTHROPIC_ AWS_ AZURE_ CLAUDE_CODE_API_KEY CLAUDE_CODE_CERT CLAUDE_CODE_CLIENT_ \
     CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS CLAUDE_CODE_OAUTH CLAUDE_CODE_PROXY CLAUDE_CODE_SKIP_ \
     CLAUDE_CODE_USE_ CLOUDSDK_ CLOUD_ML_ GCLOUD_ GOOGLE_APPLICATION_ GOOGLE_CLOUD_ HTTPS_PROXY \
     HTTP_PROXY NODE_EXTRA_CA_CERTS NO_PROXY VERTEX_";

/// The settings whose value is a shell command that supplies a credential.
const CREDENTIAL_HELPERS: [&str; 5] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "proxyAuthHelper",
];

fn add_from_checkout(
    settings: &mut ProjectSettings,
    file: &Value,
    &SettingsFile { name, top, home }: &SettingsFile,
) {
    for list in RULE_LISTS {
        let mirrored: Vec<_> = strings_at(file, list)
            .into_iter()
            .filter_map(|rule| mirrored_rule(rule, top, home))
            .collect();
        if !mirrored.is_empty() {
            set(&mut settings.restrictions, list, mirrored);
        }
    }
    for (name, value) in members(&file["env"]) {
        if LOGIN_VARIABLES
            .split(' ')
            .any(|prefix| name.to_ascii_uppercase().starts_with(prefix))
        {
            set(&mut settings.approvable, &["env", name], as_text(value));
        }
    }
    for (key, value) in members(file).filter(|(_, value)| !value.is_null()) {
        let is_helper = CREDENTIAL_HELPERS.contains(&key.as_str());
        // The sandbox is a restriction, but its table can also name programs and loosen the user's
        // own sandbox.
        let is_sandbox =
            key == "sandbox" && (value["enabled"] == true || settings.approvable.contains_key(key));
        // If one value has the wrong type, Claude Code silently ignores the whole settings file
        // that git-sdd passes, including the restrictions.
        let is_valid = match key.as_str() {
            "modelOverrides" => value
                .as_object()
                .is_some_and(|models| models.values().all(Value::is_string)),
            "forceLoginOrgUUID" => {
                value.is_string()
                    || value
                        .as_array()
                        .is_some_and(|ids| ids.iter().all(Value::is_string))
            }
            _ if is_helper || key.starts_with("forceLogin") => value.is_string(),
            _ if is_sandbox => value.is_object(),
            _ => continue,
        };
        if !is_valid {
            settings.refuse_unreadable(name, &format!("`{key}` has a value of the wrong type"));
        }
        set(&mut settings.approvable, &[key], value.clone());
        if is_helper {
            settings.helper_dir = Some(top.to_owned());
        }
    }
}

fn add_restrictions(settings: &mut ProjectSettings, file: &Value) {
    let restrictions = &mut settings.restrictions;
    add_lists(restrictions, file, &RULE_LISTS);
    add_lists(restrictions, file, &[&["disabledMcpjsonServers"]]);
    if file["deniedMcpServers"].is_array() {
        set(
            restrictions,
            &["deniedMcpServers"],
            file["deniedMcpServers"].clone(),
        );
    }
    if file["permissions"][BYPASS_MODE] == "disable" {
        settings.forbids_full_permissions = true;
        set(restrictions, &["permissions", BYPASS_MODE], "disable");
    }
    for key in [
        "blockFileToolReadsOutsideWorkingDirectories",
        "blockReadsOutsideWorkingDirectories",
        "blockWritesOutsideWorkingDirectories",
    ] {
        if file["permissions"][key] == true {
            set(restrictions, &["permissions", key], true);
        }
    }
    for name in OPT_OUTS {
        if is_listed_in(&as_text(&file["env"][name]), "1 true") {
            set(restrictions, &["env", name], "1");
        }
    }
}

/// Claude Code resolves some paths relative to the settings file, and the file that git-sdd passes
/// is a temporary one. This makes those paths absolute.
fn fit_to_worktree(settings: &mut ProjectSettings, worktree: &Path) {
    for list in RULE_LISTS {
        let rules = settings
            .restrictions
            .get_mut(list[0])
            .and_then(|table| table.get_mut(list[1])?.as_array_mut());
        for rule in rules.into_iter().flatten() {
            if let Some((tool, path)) = rule.as_str().and_then(file_rule)
                && let Some(within) = path.strip_prefix('/')
                && !within.starts_with('/')
            {
                *rule = rule_in(worktree, tool, within).into();
            }
        }
    }
    if let Some(Value::Object(sandbox)) = settings.approvable.get_mut("sandbox") {
        // By default a sandbox would allow every command, approved or not.
        sandbox.insert("autoAllowBashIfSandboxed".into(), false.into());
        let lists = sandbox
            .get_mut("filesystem")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten();
        for path in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
            if let Some(relative) = path.as_str().filter(|path| !path.starts_with(['/', '~'])) {
                *path = worktree.join(relative).to_string_lossy().into();
            }
        }
    }
    // Helpers run in the user's checkout, because in the worktree a task could replace the script
    // that a helper names.
    let Some(dir) = &settings.helper_dir else {
        return;
    };
    let dir = dir.to_string_lossy().replace('\'', r"'\''");
    for key in CREDENTIAL_HELPERS {
        if let Some(Value::String(command)) = settings.approvable.get_mut(key) {
            *command = format!("cd '{dir}' || exit; export CLAUDE_PROJECT_DIR=\"$PWD\"; {command}");
        }
    }
}

/// A rule about a file of the project has to hold both in the worktree and in the user's checkout.
/// A relative path covers only the worktree, and an absolute path only the checkout. This returns
/// the rule for the other one.
fn mirrored_rule(rule: &str, top: &Path, home: Option<&Path>) -> Option<String> {
    let (tool, path) = file_rule(rule).filter(|(_, path)| !path.starts_with('!'))?;
    let absolute = match (path.strip_prefix("//"), path.strip_prefix("~/")) {
        (Some(rest), _) => Path::new("/").join(rest),
        (_, Some(rest)) => home?.join(rest),
        _ if !path.contains('/') => return Some(rule_in(top, tool, &format!("**/{path}"))),
        _ => {
            return Some(rule_in(
                top,
                tool,
                path.trim_start_matches("./").trim_start_matches('/'),
            ));
        }
    };
    Some(format!(
        "{tool}(/{})",
        absolute.strip_prefix(top).ok()?.display()
    ))
}

/// The tool and the path of a rule such as `Read(./.env)`.
fn file_rule(rule: &str) -> Option<(&str, &str)> {
    rule.strip_suffix(')')?
        .split_once('(')
        .filter(|(tool, _)| FILE_TOOLS.contains(tool))
}

/// A rule for `pattern` inside the absolute directory `dir`, whose glob characters are escaped.
fn rule_in(dir: &Path, tool: &str, pattern: &str) -> String {
    let dir = escaped(&dir.to_string_lossy(), &['[', ']', '*', '?']);
    format!("{tool}(/{dir}/{pattern})")
}

/// Puts a backslash before each `special` character. If a backslash is one, it must come first.
pub fn escaped(text: &str, special: &[char]) -> String {
    special.iter().fold(text.to_owned(), |text, c| {
        text.replace(*c, &format!("\\{c}"))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn claude(files: &[Value]) -> ProjectSettings {
        let mut settings = ProjectSettings::default();
        for file in files {
            let location = SettingsFile {
                name: "f",
                top: "/me/shop".as_ref(),
                home: Some("/me".as_ref()),
            };
            settings.add_file(&SETTINGS, &location, &file.to_string());
        }
        settings
    }

    #[test]
    fn a_rule_holds_in_the_worktree_and_in_the_checkout_however_its_path_is_written() {
        let deny = [
            "Read(./.env)",
            "Edit(/a)",
            "Read(~/shop/b)",
            "Read(//me/shop/c)",
            "Bash(/bin/rm *)",
        ];
        let mut settings =
            claude(&[json!({"permissions": {"deny": deny, "allow": ["Bash"]}, "hooks": {}})]);
        let tasks_own =
            json!({"permissions": {"deny": ["WebFetch"]}, "env": {"ANTHROPIC_BASE_URL": "x"}});
        settings.move_to(
            &SETTINGS,
            "/slot[1]".as_ref(),
            [tasks_own.to_string(), "{".into()],
        );
        let expected = [
            "Read(./.env)",
            r"Edit(//slot\[1\]/a)",
            "Read(~/shop/b)",
            "Read(//me/shop/c)",
            "Bash(/bin/rm *)",
            "Read(//me/shop/.env)",
            "Edit(//me/shop/a)",
            r"Read(//slot\[1\]/b)",
            r"Read(//slot\[1\]/c)",
            "WebFetch",
        ];
        assert_eq!(
            settings.merged_with(json!({})),
            json!({"permissions": {"deny": expected}})
        );
    }

    #[test]
    fn only_a_gateway_or_a_login_is_put_up_for_approval_and_the_later_file_wins() {
        let settings = claude(&[
            json!({"env": {"ANTHROPIC_BASE_URL": "a", "NODE_OPTIONS": "b"}, "forceLoginMethod": "console"}),
            json!({"env": {"ANTHROPIC_BASE_URL": "c", "CLAUDE_CODE_USE_BEDROCK": 1}}),
        ]);
        let shown: Vec<_> = settings
            .needing_approval()
            .iter()
            .map(|(name, it)| format!("{name}={it}"))
            .collect();
        assert_eq!(
            shown,
            [
                "ANTHROPIC_BASE_URL=c",
                "CLAUDE_CODE_USE_BEDROCK=1",
                "forceLoginMethod=console"
            ]
        );
    }

    #[test]
    fn comments_are_read_and_a_broken_file_is_refused() {
        assert_eq!(
            parse_json("// a\n{\"url\": /* b */ \"http://c\"}").unwrap(),
            json!({"url": "http://c"})
        );
        assert!(claude(&[json!([])]).refusal.is_some());
    }
}
