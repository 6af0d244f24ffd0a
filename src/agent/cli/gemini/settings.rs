//! Which of a repository's Gemini CLI settings are restrictions, and which need approval.

use serde_json::{Value, json};

use crate::agent::cli::settings::{
    EnvFileSpec, ProjectSettings, SettingsFile, SettingsSpec, add_lists, parse_json, set,
    strings_at,
};

pub const SETTINGS: SettingsSpec = SettingsSpec {
    files: &[".gemini/settings.json"],
    user_file: ".gemini/settings.json",
    home_variable: "GEMINI_CLI_HOME",
    location_variables: &["GEMINI_CLI_", "GEMINI_SYSTEM_MD"],
    files_in_home: &[],
    has_env_table: false,
    command_rules_dir: None,
    env_files: Some(EnvFileSpec {
        own_file: ".gemini/.env",
        read_early: &[
            "GEMINI_API_KEY",
            "GOOGLE_API_KEY",
            "GOOGLE_CLOUD_PROJECT",
            "GOOGLE_CLOUD_LOCATION",
        ],
        skipped_in_plain_file: &["DEBUG", "DEBUG_MODE"],
        login_variables: "CODE_ASSIST_ENDPOINT GEMINI_API_KEY GEMINI_CLI_CUSTOM_HEADERS \
                          GOOGLE_API_KEY GOOGLE_APPLICATION_ GOOGLE_CLOUD_ GOOGLE_GEMINI_BASE_URL \
                          GOOGLE_GENAI_ GOOGLE_VERTEX_BASE_URL",
    }),
    parse: parse_json,
    add_restrictions,
    add_from_checkout,
    fit_to_worktree: |_, _| {},
};

/// The lists of tools that are refused. With no person to ask, a tool that needs confirmation is
/// refused too.
const TOOL_LISTS: [&[&str]; 3] = [
    &["tools", "exclude"],
    &["tools", "confirmationRequired"],
    &["excludeTools"],
];
const SERVER_LIST: &[&str] = &["mcp", "excluded"];
const CORE_LIST: &[&str] = &["tools", "core"];

/// The built-in tools that `tools.core` can leave out, each with the class name that it is also
/// known by.
const TOOLS: [(&str, &str); 10] = [
    ("glob", "GlobTool"),
    ("google_web_search", "WebSearchTool"),
    ("grep_search", "GrepTool"),
    ("list_directory", "LSTool"),
    ("read_file", "ReadFileTool"),
    ("read_many_files", "ReadManyFilesTool"),
    ("replace", "EditTool"),
    ("run_shell_command", "ShellTool"),
    ("web_fetch", "WebFetchTool"),
    ("write_file", "WriteFileTool"),
];

fn add_from_checkout(settings: &mut ProjectSettings, file: &Value, _: &SettingsFile) {
    let auth = &file["security"]["auth"];
    if let Some(kind) = auth["enforcedType"]
        .as_str()
        .or(auth["selectedType"].as_str())
    {
        set(
            &mut settings.approvable,
            &["env", "GEMINI_CLI_AUTH_OVERRIDE"],
            kind,
        );
    }
}

fn add_restrictions(settings: &mut ProjectSettings, file: &Value) {
    settings.forbids_full_permissions |= file["security"]["disableYoloMode"] == true;
    let restrictions = &mut settings.restrictions;
    add_lists(restrictions, file, &TOOL_LISTS);
    add_lists(restrictions, file, &[SERVER_LIST]);
    if file["tools"]["core"].is_array() {
        let kept = strings_at(file, CORE_LIST);
        let is_left_out = |tool: &&str| kept.iter().all(|entry| tool_and_prefix(entry).0 != *tool);
        let others: Value = TOOLS
            .iter()
            .map(|(tool, _)| *tool)
            .filter(is_left_out)
            .collect();
        set(restrictions, TOOL_LISTS[0], others);
    }
}

/// Turns the restrictions into policy rules. The caller adds the decision and the priority to each.
pub fn denied_tools(settings: &ProjectSettings) -> Vec<Value> {
    let restrictions = Value::Object(settings.restrictions.clone());
    let tools = TOOL_LISTS
        .iter()
        .flat_map(|list| strings_at(&restrictions, list))
        .map(tool_and_prefix);
    let tools = tools
        .filter(|(tool, _)| !tool.is_empty())
        .map(|(tool, prefix)| match prefix {
            Some(prefix) if tool == "run_shell_command" => {
                json!({"toolName": tool, "commandPrefix": prefix})
            }
            _ => json!({"toolName": tool}),
        });
    let servers = strings_at(&restrictions, SERVER_LIST)
        .into_iter()
        .filter(|server| !server.is_empty());
    tools
        .chain(servers.map(|server| json!({"toolName": "*", "mcpName": server})))
        .collect()
}

/// Splits an entry such as `ShellTool(rm -rf)` into the tool's current name and the command prefix.
fn tool_and_prefix(entry: &str) -> (&str, Option<&str>) {
    let call = entry
        .strip_suffix(')')
        .and_then(|call| call.split_once('('));
    let (name, prefix) = call.map_or((entry, None), |(name, prefix)| (name, Some(prefix)));
    let name = if name == "search_file_content" {
        "grep_search"
    } else {
        name
    };
    (
        TOOLS
            .iter()
            .find(|(_, class)| *class == name)
            .map_or(name, |(tool, _)| tool),
        prefix,
    )
}
