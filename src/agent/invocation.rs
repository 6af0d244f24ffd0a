//! From a [`Call`] to the process that makes it.

use std::path::{Path, PathBuf};

use super::{Call, Failure, Permissions, Program};

/// How to start an agent, in its worktree.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Inherited variables that it must not see.
    pub unset: Vec<String>,
    /// Files to write first, all directly in the scratch directory.
    pub files: Vec<(PathBuf, String)>,
    pub stdin: String,
}

impl Invocation {
    pub(super) fn args<'a>(&mut self, args: impl IntoIterator<Item = &'a str>) {
        self.argv.extend(args.into_iter().map(String::from));
    }

    pub(super) fn var(&mut self, name: &str, value: &str) {
        self.env.push((name.to_owned(), value.to_owned()));
    }

    /// Adds a file, and the flag that names it.
    pub(super) fn file(&mut self, flag: &str, path: PathBuf, content: String) {
        self.args([flag, &path.to_string_lossy()]);
        self.files.push((path, content));
    }
}

/// `scratch` is a directory of this call's own, outside the worktree.
pub fn invocation(call: &Call, scratch: &Path) -> Result<Invocation, Failure> {
    let size = call.brief.len();
    let limit = call.program.max_brief_bytes();
    if size > limit {
        let detail = format!("it has {size} bytes, and {} takes {limit}", call.program.executable());
        return Err(Failure::BriefTooLong { detail });
    }
    if let Some(refusal) = &call.project.refusal {
        return Err(refusal.clone());
    }
    if call.access() == Some(Permissions::Full) && call.project.forbids_full_permissions() {
        let detail = format!("the repository's settings for {} forbid full permissions", call.program.executable());
        return Err(Failure::Unusable { detail, cure: "run again with `--permissions edit`".to_owned() });
    }
    let model = call.model.as_deref().unwrap_or_default();
    let mut invocation =
        Invocation { env: call.env.clone().into_iter().collect(), stdin: call.brief.clone(), ..Invocation::default() };
    invocation.var("SDD_ROLE", call.role.name());
    invocation.var("SDD_MODEL", model);
    if let Some(cli) = call.program.cli() {
        invocation.args([cli.facts().executable]);
        cli.prepare(call, scratch, &mut invocation);
    } else if let Program::Custom(command) = &call.program {
        invocation.argv = command.iter().map(|arg| arg.replace("{model}", model)).collect();
    }
    if invocation.argv.is_empty() {
        let cure = "give it a `command` under [agents] in the configuration".to_owned();
        return Err(Failure::Unusable { detail: "the agent's command is empty".to_owned(), cure });
    }
    Ok(invocation)
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;
    use crate::agent::Role;

    #[test]
    fn each_cli_is_started_as_it_was_when_it_was_last_tried() {
        for (name, program) in Program::BUILT_IN {
            let mut shown = String::new();
            for (role, permissions) in [
                (Role::Implementer, Permissions::Edit),
                (Role::Implementer, Permissions::Full),
                (Role::Planner, Permissions::Full),
            ] {
                let commands = vec!["cd web && make".to_owned()];
                let call = Call { permissions, commands, ..Call::sample(program.clone(), role) };
                let started = invocation(&call, Path::new("/scratch")).unwrap();
                assert_eq!(started.stdin, call.brief);
                writeln!(shown, "# {role}, {permissions:?}\n{}", started.argv.join(" ")).unwrap();
                started.env.iter().for_each(|(name, value)| writeln!(shown, "{name}={value}").unwrap());
                started.files.iter().for_each(|(_, content)| writeln!(shown, "{}\n", content.trim_end()).unwrap());
            }
            insta::assert_snapshot!(name, shown);
        }
    }

    #[test]
    fn a_custom_agent_gets_its_model_and_role() {
        let program = Program::Custom(vec!["mine".into(), "--model={model}".into()]);
        let env = [("SDD_TASK".to_owned(), "3".to_owned())].into();
        let call = Call { model: Some("small".into()), env, ..Call::sample(program, Role::SpecReviewer) };
        let started = invocation(&call, Path::new("/scratch")).unwrap();
        assert_eq!(started.argv, ["mine", "--model=small"]);
        let env: Vec<_> = started.env.iter().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(env, ["SDD_TASK=3", "SDD_ROLE=spec-reviewer", "SDD_MODEL=small"]);
    }

    #[test]
    fn a_brief_is_refused_rather_than_cut() {
        let brief = "x".repeat(Program::Codex.max_brief_bytes() + 1);
        let call = Call { brief, ..Call::sample(Program::Codex, Role::SpecReviewer) };
        assert!(matches!(invocation(&call, Path::new("/scratch")), Err(Failure::BriefTooLong { .. })));
    }
}
