//! Tests the bubblewrap script of `docs/launchers.md`, exactly as it stands there.

use std::fs;

use crate::kit::{Repo, plan, task};

/// Installs the script, and returns the setting that uses it.
pub fn install(repo: &Repo) -> &'static str {
    let page = include_str!("../../docs/launchers.md");
    let script = page
        .split("```sh\n")
        .find(|block| block.starts_with("#!/bin/sh"))
        .unwrap()
        .split("```")
        .next();
    fs::write(repo.root.join("bin/sdd-sandbox"), script.unwrap()).unwrap();
    repo.sh("chmod +x ../bin/sdd-sandbox && shellcheck ../bin/sdd-sandbox");
    "launcher = ['sdd-sandbox']"
}

/// Configures no reviewer, and an agent that is an inline shell command, so that it needs no file
/// from this machine.
pub fn configure(repo: &Repo, settings: &str, agent: &str) {
    let reply = r"printf '%s\n' '--- TASK COMPLETION ---' 'status: DONE' '--- END COMPLETION ---'";
    let table = format!("[agents.inline]\ncommand = ['sh', '-c', '''{agent}; {reply}; ''']");
    repo.write(
        ".sdd.toml",
        format!("agent = 'inline'\nreviewer = 'none'\ncheck = 'true'\n{settings}\n{table}\n"),
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_agent_in_the_sandbox_cannot_read_the_users_checkout() {
    for (is_confined, expected) in [
        (false, "README\nprivate\nHEAD\n.gitconfig\nvariable\n"),
        (true, "README\n"),
    ] {
        let mut repo = Repo::new(&plan([task(1)]));
        repo.env.push(("PRIVATE".into(), "yes".into()));
        let root = repo.write("private", "Untracked.\n").root.display();
        let look = format!(
            "for file in README {root}/repo/private {root}/repo/.git/HEAD {root}/home/.gitconfig; \
             do cat $file >/dev/null && basename $file; done >t1.txt; [ -z \"$PRIVATE\" ] || echo \
             variable >>t1.txt"
        );
        configure(&repo, if is_confined { install(&repo) } else { "" }, &look);
        repo.sdd("run plan.md --yes --permissions full").exits(0);
        assert_eq!(repo.file("t1.txt").unwrap(), expected);
    }
}
