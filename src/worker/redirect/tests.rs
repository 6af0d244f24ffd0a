use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::*;

/// A home with the checkout `my repo`, some neighbours and links, and a worktree.
struct Machine {
    _scratch: tempfile::TempDir,
    home: PathBuf,
    top: PathBuf,
    worktree: PathBuf,
}

impl Machine {
    fn new(checkout: &str, worktree: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap().join("ana");
        let top = joined(&home, checkout.as_ref());
        let worktree = home.join(worktree);
        let write = |file: PathBuf, content: &str| {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, content).unwrap();
        };
        for file in [
            "src/a.txt",
            "untracked.rs",
            "spec.md",
            "my key.pem",
            ".venv/bin/tool",
            "build/app",
            "env/bin/tool",
        ] {
            write(top.join(file), "user");
        }
        write(top.join(".gitignore"), "*.pem\n.venv\nbuild/\n");
        write(top.join("env/.gitignore"), "*\n");
        for file in ["src/a.txt", ".venv/bin/tool"] {
            write(worktree.join(file), "task");
        }
        Git::at(&top).args(["init", "--quiet"]).run().unwrap();
        Self {
            _scratch: scratch,
            home,
            top,
            worktree,
        }
    }

    fn redirect(&self) -> Redirect<'_> {
        Redirect {
            finder: CheckoutPathFinder::with_home(&self.top, Some(&self.home)),
            worktree: &self.worktree,
        }
    }

    /// `text` with `%H`, `%C` and `%W` standing for the home, the checkout and the worktree.
    fn fill(&self, text: &str) -> String {
        let dirs = [
            ("%H", &self.home),
            ("%C", &self.top),
            ("%W", &self.worktree),
        ];
        dirs.iter().fold(text.to_owned(), |text, (name, dir)| {
            text.replace(name, dir.to_str().unwrap())
        })
    }
}

#[test]
fn every_spelling_leads_to_the_worktree() {
    let machine = Machine::new("repo", "slot");
    symlink(&machine.top, machine.home.join("link")).unwrap();
    symlink(machine.top.join("src"), machine.home.join("sources")).unwrap();
    for (written, expected) in [
        ("%C", "%W"),
        (
            "See %C. Then `%C/new.txt`, (%C/untracked.rs)",
            "See %W. Then `%W/new.txt`, (%W/untracked.rs)",
        ),
        (
            "~/repo/src ~ana/repo $HOME/repo ${HOME}/repo \"$HOME\"/repo $SDD_TOP/a",
            "%W/src %W %W %W %W %W/a",
        ),
        (
            "%H/link/src/a.txt ~/sources/a.txt %H/./link/../repo",
            "%W/src/a.txt %W/src/a.txt %W",
        ),
        (
            "--dir=%C -I%C/src -isystem'%C' a:%C:%C/src >%C/out",
            "--dir=%W -I%W/src -isystem'%W' a:%W:%W/src >%W/out",
        ),
        (
            "file://%C/src sqlite:///%C/db ${A:-%C} @%C/a",
            "file://%W/src sqlite:///%W/db ${A:-%W} @%W/a",
        ),
        (
            "%C/.venv/bin/tool %C/build/new %C/./...",
            "%W/.venv/bin/tool %W/build/new %W/./...",
        ),
        (
            "grep -f %C/a %C/b; grep 'a b' %C; grep --file=%C/a",
            "grep -f %W/a %W/b; grep 'a b' %W; grep --file=%W/a",
        ),
        (
            "grep -- -v %C/a; grep -e -v %C/a; grep a<%C/a",
            "grep -- -v %W/a; grep -e -v %W/a; grep a<%W/a",
        ),
        (
            "grep %C/a -e b; grep 'grep ' %C/a; t --grep %C/a",
            "grep %W/a -e b; grep 'grep ' %W/a; t --grep %W/a",
        ),
        ("编辑%C/src/a.txt。", "编辑%W/src/a.txt。"),
        (
            "$SDD_TOP/build/app ~/repo/build $SDD_CHECKOUT/src",
            "%C/build/app ~/repo/build %C/src",
        ),
    ] {
        assert_eq!(
            machine.redirect().plain_text(&machine.fill(written)),
            machine.fill(expected)
        );
    }
}

#[test]
fn other_paths_stay() {
    let machine = Machine::new("repo", "slot");
    fs::create_dir(machine.home.join("repo copy")).unwrap();
    for written in [
        "%C-old/a %C.bak %C2 '%C copy/a'",
        "/y%C y%C .%C /é%C $A%C ${A}%C \"$A\"%C https:/%C",
        "%C/.git/config %C/../other %C/src/../..",
        "'%C/my key.pem' \"%C\"/build/app %C/env/bin",
        "! grep -rq %C src && grep -e 'WORKDIR %C' Dockerfile",
        "Follow %C/spec.md.",
        "~ $HOME HEAD~/repo $SDD_TOPIC",
    ] {
        let written = machine.fill(written);
        assert_eq!(machine.redirect().plain_text(&written), written);
    }
}

#[test]
fn a_shell_reads_the_worktrees_name_whatever_the_quotes() {
    let machine = Machine::new("my repo", "ana's $lot (1)");
    for (script, expected) in [
        (
            r#"cat '%C/src/a.txt' "%C/src/a.txt" %H/my\ repo/src/a.txt ~/"my repo"/src/a.txt"#,
            "tasktasktasktask",
        ),
        (r#"echo "$(cat $SDD_TOP/src/a.txt)""#, "task\n"),
        (
            r#"sh -c 'cat "%C/src/a.txt" $SDD_TOP/src/a.txt'; bash -ec "cat '%C/src/a.txt'""#,
            "tasktasktask",
        ),
        (
            r#"cat "%C/my key.pem" && cat '%C/build/app' && sh -c 'true; cat $SDD_TOP/build/app'"#,
            "useruseruser",
        ),
        (
            r#"mkdir build && printf built > build/app && cat "%C/build/app""#,
            "built",
        ),
    ] {
        let script = machine.redirect().script(&machine.fill(script));
        let output = Command::new("bash")
            .args(["-c", &script])
            .current_dir(&machine.worktree)
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            expected,
            "{script}"
        );
    }
}

#[test]
fn setup_copies_the_users_ignored_files_every_time() {
    let machine = Machine::new("repo", "slot");
    assert_eq!(
        machine
            .redirect()
            .setup(&machine.fill("cp -r %C/.venv %C/src . && %C/.venv/bin/tool")),
        machine.fill("cp -r %C/.venv %W/src . && %W/.venv/bin/tool")
    );
}

#[test]
fn a_search_path_falls_back_only_on_what_is_ignored() {
    let machine = Machine::new("repo", "slot");
    for (name, value, expected) in [
        (
            "PATH",
            "%C/src:%C/.venv/bin:%C/build:/bin",
            "%W/src:%W/.venv/bin:%W/build:%C/build:/bin",
        ),
        ("KEY_PATH", "%C/my key.pem", "%C/my key.pem"),
        ("CODEX_HOME", "%C/src", "%C/src"),
    ] {
        assert_eq!(
            machine.redirect().variable(name, &machine.fill(value)),
            machine.fill(expected)
        );
    }
}

#[test]
fn a_checkout_that_is_the_home_keeps_what_is_not_committed() {
    let machine = Machine::new("", ".cache/slot");
    let redirect = machine.redirect();
    assert_eq!(
        redirect.command(
            &machine.fill("cd ~ && cat ~/src/a.txt ~/new ~/untracked.rs %W/new; echo $HOME")
        ),
        machine.fill("cd %W && cat %W/src/a.txt %W/new %H/untracked.rs %W/new; echo $HOME")
    );
    for (name, value, expected) in [
        ("HOME", "%H", "%H"),
        ("DATA", "%H/src", "%H/src"),
        ("RC", "%H/src/a.txt", "%W/src/a.txt"),
        ("PATH", "%H/src", "%W/src:%H/src"),
    ] {
        assert_eq!(
            redirect.variable(name, &machine.fill(value)),
            machine.fill(expected)
        );
    }
}

#[test]
fn a_machine_without_the_checkout_goes_by_the_spellings_that_it_is_told() {
    let spellings = vec![("~/shop".to_owned(), "/no/such/shop".into())];
    let finder =
        CheckoutPathFinder::with_home("/no/such/shop".as_ref(), None).with_spellings(spellings);
    let redirect = Redirect {
        finder,
        worktree: "/slot".as_ref(),
    };
    assert_eq!(
        redirect.script("cat ~/shop/a /no/such/shop/b ~/shopping"),
        "cat /slot/a /slot/b ~/shopping"
    );
}
