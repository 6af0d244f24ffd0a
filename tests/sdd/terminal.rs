//! A run at a real terminal, which tmux provides. Without tmux these tests are skipped.

use std::path::PathBuf;

use crate::kit::*;

const BLOCKED: &str = "report BLOCKED 'blocker: no key\nrequired_action: set it'";

/// A tmux server of the test's own, with one window.
struct Terminal<'a> {
    repo: &'a Repo,
    tmux: PathBuf,
}

impl<'a> Terminal<'a> {
    /// Runs `script` in a window of 80 by 24, and then prints its exit code.
    fn open(repo: &'a Repo, script: &str) -> Option<Self> {
        let tmux = needing("tmux", which::which("tmux").ok())?;
        let terminal = Self { repo, tmux };
        let script = format!("{script}; echo \"[exit $?]\"; exec cat");
        terminal
            .tmux(&[
                "new-session",
                "-d",
                "-x",
                "80",
                "-y",
                "24",
                "sh",
                "-c",
                &script,
            ])
            .exits(0);
        Some(terminal)
    }

    fn tmux(&self, args: &[&str]) -> Output {
        let socket = self.repo.root.join("tmux");
        Repo::output(
            self.repo
                .command(&self.tmux)
                .args(["-u", "-f", "/dev/null", "-S"])
                .arg(socket)
                .args(args),
        )
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"]).stdout
    }

    /// The screen, once `text` is on it.
    #[track_caller]
    fn shows(&self, text: &str) -> String {
        let mut screen = String::new();
        until(|| {
            screen = self.screen();
            screen.contains(text)
        });
        screen
    }

    fn enter(&self, line: &str) {
        self.tmux(&["send-keys", "-l", &format!("{line}\r")])
            .exits(0);
    }

    /// Enters `line` once the last line on the screen is `prompt`, with nothing typed after it.
    #[track_caller]
    fn answer(&self, prompt: &str, line: &str) {
        until(|| self.screen().trim_end().ends_with(prompt));
        self.enter(line);
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.screen());
        }
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn a_question_is_asked_in_place_while_other_tasks_go_on() {
    let repo = Repo::new(&plan([grouped(1), grouped(2)]));
    repo.script("implementer-1", &[BLOCKED, "work; finish"])
        .script("implementer-2", &["await go; work; finish"]);
    let Some(terminal) = Terminal::open(&repo, "git sdd run plan.md") else {
        return;
    };
    terminal.answer("[y/N]", "y");
    terminal.shows("Type retry, skip or later:");
    repo.mark("go");
    let screen = terminal.shows("plan: 1 of 2 tasks done");
    assert!(
        screen.contains("Question q1") && screen.contains("git sdd answer q1 retry"),
        "{screen}"
    );
    terminal.answer("or later:", "retry");
    terminal.answer("just Enter:", "the key is set");
    let screen = terminal.shows("[exit 0]");
    assert!(
        screen.contains("✓ Task 2") && screen.contains("is done: 2 of 2"),
        "{screen}"
    );
    assert!(
        repo.calls("implementer-1")[1]
            .brief
            .contains("the key is set")
    );
}

#[test]
fn a_question_may_be_answered_elsewhere_or_left() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer", &[BLOCKED, BLOCKED, "work; finish"]);
    let script = "git sdd run plan.md --yes; echo \"[left $?]\"; git sdd run; echo \"[ended \
                  $?]\"; git sdd answer";
    let Some(terminal) = Terminal::open(&repo, script) else {
        return;
    };
    terminal.shows("or later:");
    repo.sdd("answer q1 retry")
        .exits(0)
        .says("the live run takes it up");
    terminal.shows("Question q2");
    terminal.answer("or later:", "later");
    until(|| {
        terminal
            .tmux(&["capture-pane", "-p", "-S", "-"])
            .stdout
            .contains("[left 3]")
    });
    until(|| terminal.screen().trim_end().ends_with("or later:"));
    terminal.tmux(&["send-keys", "C-d"]);
    until(|| {
        terminal
            .tmux(&["capture-pane", "-p", "-S", "-"])
            .stdout
            .contains("[ended 3]")
    });
    terminal.answer("or later:", "skip");
    terminal.shows("[exit 0]");
    assert_eq!(repo.statuses(), ["SKIPPED"]);
}

#[test]
fn neither_type_ahead_nor_enter_pushes_and_a_pause_counts_down() {
    let repo = Repo::new(&plan([task(1)]));
    repo.sh("git init -q --bare ../remote && git remote add origin ../remote");
    repo.configure("capacity_wait = '10m'")
        .script("implementer", &["mark begun; await go; exit 75"]);
    let Some(terminal) = Terminal::open(&repo, "git sdd run plan.md --yes") else {
        return;
    };
    until(|| repo.is_marked("begun"));
    terminal.enter("push");
    terminal.shows("push");
    repo.mark("go");
    terminal.answer("push or later:", "");
    until(|| terminal.screen().matches("push or later:").count() == 2);
    terminal.enter("wait");
    terminal.shows("trying again in 9:");
    assert_eq!(repo.sh("git ls-remote origin"), "");
}

#[test]
fn the_board_fits_the_window_with_a_hundred_tasks() {
    let repo = Repo::new(&plan((1..=100).map(grouped)));
    repo.script("implementer", &["printf 'reading %0200d\\n' 0; await go"]);
    let Some(terminal) = Terminal::open(&repo, "git sdd run plan.md --yes --jobs 6") else {
        return;
    };
    until(|| terminal.screen().matches("reading 000").count() == 6);
    let screen = terminal.shows("and 91 more tasks");
    assert!(
        screen
            .lines()
            .filter(|line| line.contains("reading"))
            .all(|line| line.ends_with('…')),
        "{screen}"
    );
    terminal
        .tmux(&["resize-window", "-x", "60", "-y", "8"])
        .exits(0);
    let screen = terminal.shows("and 96 more tasks");
    assert_eq!(screen.matches("0 of 100 tasks done").count(), 1, "{screen}");
}

#[test]
fn long_answers_go_through_gits_pager_in_colour() {
    let repo = Repo::new(&plan([task(1)]));
    repo.run().exits(0);
    let script = "git -c core.pager='cat >paged' sdd diff 1; git -c core.pager='cat >plain' -c \
                  color.ui=false sdd diff 1";
    let Some(terminal) = Terminal::open(&repo, script) else {
        return;
    };
    terminal.shows("[exit 0]");
    assert!(repo.read("paged").contains("\x1b[32m+1") && repo.read("plain").ends_with("\n+1\n"));
}

#[test]
fn with_no_reviewer_submit_asks_for_each_verdict() {
    let repo = Repo::new(&plan([task(1)]));
    let handed = repo
        .write(".sdd.toml", "")
        .sdd("next plan.md --yes --json")
        .json();
    repo.sh(&format!("echo 1 >{}/t1.txt", handed["worktree"]));
    let Some(terminal) = Terminal::open(&repo, "git sdd submit") else {
        return;
    };
    terminal.shows("Nothing is missing");
    terminal.answer("Your spec verdict:", "maybe");
    terminal.answer("Your spec verdict:", "pass");
    terminal.answer("Your quality verdict:", "PASS_WITH_NOTES: A Terse file");
    terminal.shows("[exit 0]");
    assert_eq!(
        repo.trailers("Sdd-Note"),
        ["quality-reviewer: [minor] A Terse file"]
    );
}

#[test]
fn zsh_completes_through_its_own_git_completion() {
    let repo = Repo::new("");
    if !has("command -v zsh") {
        return;
    }
    repo.write(
        "../home/.zshrc",
        "fpath=(~ $fpath); autoload -U compinit; compinit -u; PS1='ready>'",
    );
    let Some(terminal) = Terminal::open(&repo, "git sdd completions zsh >~/_git-sdd; zsh") else {
        return;
    };
    terminal.shows("ready>");
    terminal
        .tmux(&["send-keys", "-l", "git sdd subm\t--wro\t"])
        .exits(0);
    terminal.shows("git sdd submit --wrong-check");
}

#[test]
fn with_several_agents_installed_the_user_chooses_and_the_run_remembers() {
    let repo = Repo::new(&plan([task(1)]));
    for cli in ["claude", "codex"] {
        repo.write(&format!("../bin/{cli}"), "#!/bin/sh\nexit 1\n");
    }
    repo.sh("chmod +x ../bin/claude ../bin/codex; rm .sdd.toml");
    let Some(terminal) = Terminal::open(&repo, "git sdd run plan.md") else {
        return;
    };
    for (question, choice) in [
        ("Which agent", ""),
        ("by each task's complexity", "4"),
        ("What may it do?", "2"),
    ] {
        terminal.shows(question);
        terminal.answer(":", choice);
    }
    terminal.answer("[y/N]", "n");
    terminal.shows("[exit 3]");
    repo.sdd("run plan.md --dry-run")
        .exits(0)
        .says("opus")
        .says("any command as you");
}

#[test]
fn a_key_detaches_a_run_which_then_outlives_its_terminal() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script("implementer", &["mark begun; await go; work; finish"]);
    let script = "git sdd run plan.md --yes; echo \"[left $?]\"; stty -a | grep -o ' -*icanon'";
    let Some(terminal) = Terminal::open(&repo, script) else {
        return;
    };
    until(|| repo.is_marked("begun"));
    terminal.shows("d detaches");
    terminal.tmux(&["send-keys", "d"]).exits(0);
    let screen = terminal.shows("[exit 0]");
    assert!(
        screen.contains("in the background") && screen.contains("[left 0]\n icanon"),
        "{screen}"
    );
    drop(terminal);
    repo.mark("go");
    repo.sdd("watch").exits(0);
    assert_eq!(
        (repo.landed().len(), repo.calls("implementer").len()),
        (1, 1)
    );
}

#[test]
fn a_watcher_sees_a_note_and_a_stop_and_answers_in_place() {
    let repo = Repo::new(&plan([task(1)]));
    let working = "echo at-work-$n; await never";
    repo.script("implementer", &[working, working, "work; finish"]);
    let script = "git sdd run plan.md --yes --detach >/dev/null; git sdd watch";
    let Some(terminal) = Terminal::open(&repo, script) else {
        return;
    };
    terminal.shows("at-work-1");
    repo.sdd("tell 1 -m first-note").exits(0);
    assert!(
        terminal
            .shows("at-work-2")
            .contains("task 1: has a note from you")
    );
    repo.sdd("stop 1").exits(0);
    terminal.answer("or later:", "retry");
    terminal.answer("just Enter:", "second-note --private please");
    assert!(terminal.shows("[exit 0]").contains("is done: 1 of 1"));
    assert!(repo.calls("implementer")[2].brief.contains("second-note"));
    assert_eq!(repo.trailers("Sdd-Decision"), ["first-note"]);
}

#[test]
fn watch_asks_what_a_detached_run_ended_with_and_leaves_it_going() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script(
        "implementer",
        &[BLOCKED, "echo at-work; await go; work; finish"],
    );
    repo.sdd("run plan.md --yes --detach").exits(0);
    repo.sdd("watch").exits(3);
    let Some(terminal) = Terminal::open(&repo, "trap : INT; git sdd watch") else {
        return;
    };
    terminal.answer("or later:", "retry");
    terminal.answer("just Enter:", "");
    terminal.answer("[y/N]", "y");
    terminal.shows("at-work");
    terminal.tmux(&["send-keys", "C-c"]).exits(0);
    terminal.shows("[exit 130]");
    repo.mark("go");
    repo.sdd("watch").exits(0);
}
