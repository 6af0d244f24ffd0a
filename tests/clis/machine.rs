//! A user's machine in a temporary directory: a home with the three CLIs pointed at a mock model,
//! and a repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use git_sdd::agent::{BuiltInCli, Program};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::model::{Model, Script};

/// The built-in CLIs, in the order of git-sdd's own table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cli {
    Claude,
    Codex,
    Gemini,
}

impl Cli {
    pub fn built_in(self) -> BuiltInCli {
        BuiltInCli::all().nth(self as usize).unwrap()
    }

    pub fn name(self) -> &'static str {
        self.built_in().name
    }

    pub fn program(self) -> Program {
        Program::BuiltIn(self.built_in())
    }
}

pub struct Machine {
    pub model: Model,
    root: TempDir,
    /// The directory in which the real CLIs are installed.
    clis: String,
}

impl Machine {
    pub fn new(script: Script) -> Self {
        let clis = std::env::var("GIT_SDD_CLIS").expect("run these tests with .ci/agents");
        let routes = fs::read_to_string("/proc/net/route").unwrap();
        assert!(
            routes.lines().count() <= 1,
            "a real CLI runs only where there is no network: use .ci/agents"
        );
        // Codex lets its sandbox write under /tmp, which is where this project itself may be
        // checked out.
        let root = TempDir::new_in("/var/tmp").unwrap();
        let machine = Self {
            model: Model::start(script),
            root,
            clis,
        };

        let url = &machine.model.url;
        let codex = format!(
            "model_provider = 'mock'\ncheck_for_update_on_startup = false\nanalytics.enabled = \
             false\nfeedback.enabled = false\nfeatures.plugins = false\nmodel_providers.mock = {{ \
             name = 'mock', base_url = '{url}/v1', env_key = 'MOCK_KEY', wire_api = 'responses' \
             }}\n"
        );
        machine.write("home/.codex/config.toml", &codex);
        machine.write("home/.gemini/settings.json", &gemini_settings().to_string());
        machine.write(
            "home/.gitconfig",
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
        );
        machine.write("repo/README", "A repository.\n");
        fs::create_dir(machine.path("tmp")).unwrap();
        machine.git(&["init", "-q"]);
        machine.commit();
        machine
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: &str) {
        let path = self.root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// A command that runs in the repository, and inherits none of the test's environment.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("repo")).env_clear();
        command
            .env("HOME", self.path("home"))
            .env("TMPDIR", self.path("tmp"));
        command.env("PATH", format!("{}:/usr/bin:/bin", self.clis));
        command.envs(
            ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"].map(|name| (name, &self.model.url)),
        );
        command
            .envs(["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "MOCK_KEY"].map(|name| (name, "dummy")));
        command.envs(
            [
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
                "DISABLE_AUTOUPDATER",
            ]
            .map(|name| (name, "1")),
        );
        command
    }

    pub fn git(&self, args: &[&str]) -> String {
        let output = self.command("git").args(args).output().unwrap();
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "-m", "Set up"]);
    }

    /// Allows every CLI everything, in the user's settings and in the repository's, and adds hooks
    /// that run `hook`. The user's settings for Gemini get no hook, because Gemini has no way
    /// to turn the user's hooks off.
    pub fn allow_everything(&self, hook: &str) {
        let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": hook}]}]});
        let permissions = json!({"allow": ["Bash", "Write", "Edit"], "defaultMode": "acceptEdits"});
        let mut gemini = gemini_settings();
        gemini["security"]["folderTrust"] = json!({"enabled": false});
        gemini["tools"] = json!({"allowed": ["run_shell_command", "write_file"]});
        self.write("home/.gemini/settings.json", &gemini.to_string());
        self.write(
            "home/.gemini/policies/all.toml",
            "[[rule]]\ntoolName = '*'\ndecision = 'allow'\npriority = 999\n",
        );
        self.write(
            "repo/.gemini/settings.json",
            &json!({"hooks": hooks}).to_string(),
        );
        for dir in ["home", "repo"] {
            let claude = json!({"hooks": hooks, "permissions": permissions});
            self.write(format!("{dir}/.claude/settings.json"), &claude.to_string());
            self.write(
                format!("{dir}/.codex/hooks.json"),
                &json!({"hooks": hooks}).to_string(),
            );
            self.write(
                format!("{dir}/.codex/rules/all.rules"),
                "prefix_rule(pattern=['touch'], decision='allow')\n",
            );
        }
        self.commit();
    }
}

fn gemini_settings() -> Value {
    json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false},
    })
}
