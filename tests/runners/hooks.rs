//! Commit hooks that need a real tool.

use crate::kit::*;
use crate::projects::unconfigured;
use crate::sample::tools;

#[test]
#[ignore = "needs .ci/runners"]
fn every_message_passes_commitlint_with_its_hook_or_without() {
    for has_hook in [true, false] {
        let settings = format!(
            "extends: ['{}/node_modules/@commitlint/config-conventional/lib/index.js']",
            tools().display()
        );
        let repo = unconfigured(&[(".commitlintrc.yml", &settings)], [task(1)]);
        if has_hook {
            repo.executable(".git/hooks/commit-msg", "commitlint --edit \"$1\"");
        }
        let finding = format!(
            "[minor] {}: {}",
            "deep/".repeat(30),
            "it could say more; ".repeat(9)
        );
        repo.script(
            "quality-reviewer",
            &[&format!("review PASS_WITH_NOTES '{finding}'")],
        );
        repo.run().exits(0);
        repo.sh(&format!("commitlint --strict --from main --to {BRANCH}"));
        assert!(
            repo.sh(&format!("git log -1 --format=%s {BRANCH}"))
                .starts_with("feat: ")
        );
    }
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_hook_in_gits_configuration_runs() {
    let repo = Repo::new(&plan([task(1)]));
    repo.sh(&format!(
        "ln -sf {}/conda/bin/git ../bin/git",
        tools().display()
    ));
    repo.sh(
        "git config hook.own.event pre-commit && git config hook.own.command '! grep -s bad \
         t1.txt'",
    );
    repo.script("implementer", &["echo bad >t1.txt; finish", "work; finish"]);
    repo.run().exits(0);
    assert!(
        repo.calls("implementer")[1]
            .brief
            .contains("pre-commit: bad")
    );
}
