//! One call of one agent, and the command line that makes the call.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cli::CliCall;
use super::{Failure, Invocation, Permissions, Program, ProjectSettings, Role};

/// One call of one agent. The controller sends it to a worker, and it is never stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub program: Program,
    pub role: Role,
    /// `None` leaves the choice of model to the program.
    pub model: Option<String>,
    /// Applies only to roles that write. The other roles are always read-only.
    pub permissions: Permissions,
    /// The shell commands that the agent may run under [`Permissions::Edit`].
    pub commands: Vec<String>,
    pub brief: String,
    /// The variables `SDD_RUN`, `SDD_TASK` and `SDD_ATTEMPT`.
    pub env: BTreeMap<String, String>,
    /// The repository's own settings for the program.
    pub settings: Box<ProjectSettings>,
    /// How long a CLI may print no event while none of its tools is running.
    pub silence_timeout: Duration,
}

impl Call {
    /// Describes the process to start, or says why the call cannot be made.
    ///
    /// `scratch` is a directory outside the worktree that only this call uses.
    pub fn invocation(&self, scratch: &Path) -> Result<Invocation, Failure> {
        let mut invocation = Invocation {
            env: self.env.clone().into_iter().collect(),
            stdin: self.brief.clone(),
            ..Invocation::default()
        };
        let model = self.model.as_deref();
        invocation.var("SDD_ROLE", self.role.name());
        invocation.var("SDD_MODEL", model.unwrap_or_default());
        match &self.program {
            Program::BuiltIn(cli) => {
                let call = CliCall {
                    model,
                    access: self.role.writes().then_some(self.permissions),
                    commands: &self.commands,
                    brief: &self.brief,
                    settings: &self.settings,
                    scratch,
                };
                cli.check_call(&call)?;
                invocation.args([cli.name]);
                (cli.prepare)(&call, &mut invocation);
            }
            Program::Custom(command) if command.is_empty() => {
                let hint = "give it a `command` under [agents] in the configuration";
                return Err(Failure::unusable("the agent's command is empty", hint));
            }
            Program::Custom(command) => {
                invocation.argv = command
                    .iter()
                    .map(|arg| arg.replace("{model}", model.unwrap_or_default()))
                    .collect();
            }
        }
        Ok(invocation)
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;
    use crate::agent::BuiltInCli;

    impl Call {
        pub(in crate::agent) fn sample(program: Program, role: Role) -> Self {
            Self {
                program,
                role,
                model: None,
                permissions: Permissions::Edit,
                commands: Vec::new(),
                brief: "The brief.".to_owned(),
                env: BTreeMap::new(),
                settings: Box::default(),
                silence_timeout: Duration::MAX,
            }
        }

        fn started(&self) -> Result<Invocation, Failure> {
            self.invocation(Path::new("/scratch"))
        }
    }

    #[test]
    fn a_call_reaches_a_worker_with_its_program() {
        for program in BuiltInCli::all()
            .map(Program::BuiltIn)
            .chain([Program::Custom(vec!["claude".into()])])
        {
            let call = Call::sample(program, Role::Explorer);
            assert_eq!(
                serde_json::from_str::<Call>(&serde_json::to_string(&call).unwrap()).unwrap(),
                call
            );
        }
        assert!(serde_json::from_str::<BuiltInCli>("\"unknown\"").is_err());
    }

    #[test]
    fn each_cli_is_started_as_it_was_when_it_was_last_tried() {
        for cli in BuiltInCli::all() {
            let mut shown = String::new();
            for (role, permissions) in [
                (Role::Implementer, Permissions::Edit),
                (Role::Implementer, Permissions::Full),
                (Role::Planner, Permissions::Full),
            ] {
                let commands = vec!["cd web && make".to_owned()];
                let call = Call {
                    permissions,
                    commands,
                    ..Call::sample(Program::BuiltIn(cli), role)
                };
                let started = call.started().unwrap();
                assert_eq!(started.stdin, call.brief);
                writeln!(
                    shown,
                    "# {role}, {permissions:?}\n{}",
                    started.argv.join(" ")
                )
                .unwrap();
                for (name, value) in started.env {
                    writeln!(shown, "{name}={value}").unwrap();
                }
                for (_, content) in started.files {
                    writeln!(shown, "{}\n", content.trim_end()).unwrap();
                }
            }
            insta::assert_snapshot!(cli.name, shown);
        }
    }

    #[test]
    fn a_custom_agent_gets_its_model_and_role() {
        let program = Program::Custom(vec!["mine".into(), "--model={model}".into()]);
        let env = [("SDD_TASK".to_owned(), "3".to_owned())].into();
        let call = Call {
            model: Some("small".into()),
            env,
            ..Call::sample(program, Role::SpecReviewer)
        };
        let started = call.started().unwrap();
        assert_eq!(started.argv, ["mine", "--model=small"]);
        let env: Vec<_> = started
            .env
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        assert_eq!(
            env,
            ["SDD_TASK=3", "SDD_ROLE=spec-reviewer", "SDD_MODEL=small"]
        );
    }

    /// An implementer's call of the CLI `name`, in a repository that has the settings file `text`.
    fn call_with_settings(name: &str, text: &str) -> Call {
        let cli = BuiltInCli::named(name).unwrap();
        let mut call = Call::sample(Program::BuiltIn(cli), Role::Implementer);
        call.settings
            .move_to(&cli.settings, Path::new("/slot"), [text.to_owned()]);
        call
    }

    #[test]
    fn a_repository_can_forbid_full_permissions() {
        for (name, text) in [
            (
                "claude",
                r#"{"permissions": {"disableBypassPermissionsMode": "disable"}}"#,
            ),
            ("gemini", r#"{"security": {"disableYoloMode": true}}"#),
        ] {
            let edit = call_with_settings(name, text);
            assert!(edit.started().is_ok(), "{name}");
            let refusal = Call {
                permissions: Permissions::Full,
                ..edit
            }
            .started()
            .unwrap_err();
            assert!(
                refusal.to_string().contains("forbid full permissions"),
                "{name}"
            );
        }
    }

    #[test]
    fn codex_may_leave_an_empty_file_at_a_denied_path_when_it_writes() {
        let profile = "default_permissions = \
                       'p'\n[permissions.p.filesystem.':workspace_roots']\nprivate = 'deny'";
        let writer = call_with_settings("codex", profile);
        assert_eq!(writer.started().unwrap().placeholders, ["private"]);
        let reviewer = Call {
            role: Role::SpecReviewer,
            ..writer
        };
        assert!(reviewer.started().unwrap().placeholders.is_empty());
    }

    #[test]
    fn a_brief_is_refused_rather_than_cut() {
        let cli = BuiltInCli::named("codex").unwrap();
        let brief = "x".repeat(cli.max_brief_bytes + 1);
        let call = Call {
            brief,
            ..Call::sample(Program::BuiltIn(cli), Role::SpecReviewer)
        };
        assert!(matches!(call.started(), Err(Failure::BriefTooLong { .. })));
    }
}
