//! Steps behind a launcher that is a shell script. Real engines are tried in `tests/engines/`.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use crate::kit::{BRANCH, Repo, grouped, is_alive, plan, task, task_with, until};

/// Gives the worker a home of its own, and a variable by which its programs can tell where they
/// are.
const FAR: &str = r#"env HOME="$ROOT/far" PLACE="${place:-far}" "$@""#;

/// A repository whose launcher is `script`, in which `far` runs the worker. Each launch is a line
/// in `launches`.
fn launched(plan: &str, settings: &str, script: &str) -> Repo {
    let repo = Repo::new(plan);
    launch_by(&repo, settings, script);
    repo
}

fn launch_by(repo: &Repo, settings: &str, script: &str) {
    let path = repo.root.join("launch");
    fs::write(
        &path,
        format!("echo $$ >>\"$ROOT/launches\"\nfar() {{ {FAR}; }}\n{script}\n"),
    )
    .unwrap();
    repo.configure(&format!(
        "launcher = ['sh', '{}']\n{settings}",
        path.display()
    ))
    .commit();
}

const PLAIN: &str = r#"far "$@""#;

fn lines(repo: &Repo, file: &str) -> Vec<String> {
    fs::read_to_string(repo.root.join(file))
        .unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect()
}

fn tree(repo: &Repo) -> String {
    repo.sh(&format!("git ls-tree -r {BRANCH} | grep -v .sdd.toml"))
}

#[test]
fn a_run_lands_what_a_local_one_does_and_uses_no_local_slot() {
    let tasks = plan((1..=4).map(grouped).chain([task(5)]));
    let local = Repo::new(&tasks);
    let repo = launched(&tasks, "check = 'test $PLACE = far'", PLAIN);
    local.run().exits(0);
    let before = repo.checkout();
    repo.run().exits(0);
    assert_eq!(
        (tree(&repo), repo.landed().len(), repo.checkout()),
        (tree(&local), 5, before)
    );
    assert!(
        repo.calls("")
            .iter()
            .all(|call| call.cwd.starts_with(repo.root.join("far/.cache")))
    );
    repo.sh("git fsck --strict");

    let alone = launched(&plan([task(1), task(2)]), "", PLAIN);
    alone.run().exits(0);
    assert_eq!(alone.sh("find ../home -name README"), "");
}

#[test]
fn the_worker_gets_no_history_and_no_object_twice() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.write("old", "history").commit();
    let old = repo.sh("git rev-parse HEAD:old; git rm -q old; head -c 600000 /dev/urandom >big");
    launch_by(&repo, "", r#"tee -a "$ROOT/sent" | far "$@""#);
    let look = format!(
        "! git cat-file -e {old} && git log --all >/dev/null && git fsck && work && finish"
    );
    repo.script("implementer", &[&look]).run().exits(0);
    let sent = fs::read_to_string(repo.root.join("sent")).unwrap();
    assert!((800_000..1_000_000).contains(&sent.len()), "{}", sent.len());
    assert!(!sent.contains(repo.dir.to_str().unwrap()));
}

#[test]
fn agents_and_checks_have_their_own_launchers_and_hooks_stay_here() {
    let note = |who: &str| format!("echo {who} ${{PLACE:-here}} >>$ROOT/places");
    for (settings, agent, check) in [
        ("check_launcher = ['env', 'PLACE=other']", "far", "other"),
        ("check_launcher = []", "far", "here"),
        ("agent_launcher = []", "here", "far"),
    ] {
        let repo = launched(
            &plan([task(1)]),
            &format!("{settings}\ncheck = '{}'", note("check")),
            PLAIN,
        );
        repo.write(
            ".git/hooks/pre-commit",
            format!("#!/bin/sh\n{}\n", note("hook")),
        )
        .sh("chmod +x .git/hooks/pre-commit");
        repo.script(
            "implementer",
            &[&format!("{}; work; finish", note("agent"))],
        )
        .run()
        .exits(0);
        repo.sdd("verify --yes").exits(0);
        let places = repo.sh("sort -u ../places");
        assert_eq!(places, format!("agent {agent}\ncheck {check}\nhook here"));
    }
}

#[test]
fn an_explorer_outside_a_run_is_launched_too() {
    let repo = launched("", "", PLAIN);
    repo.script("explorer", &["answer FOUND at-$PLACE"])
        .sdd("ask --yes 'Where are you?'")
        .exits(0)
        .says("at-far");
}

#[test]
fn a_checks_changes_to_the_tasks_files_come_back_and_so_does_no_change() {
    let tasks = plan([task(1), task_with(2, "", &[], "")]);
    let repo = launched(
        &tasks,
        "check = 'if [ -e t1.txt ]; then echo tidy >t1.txt; fi; echo x >litter'",
        PLAIN,
    );
    repo.script("implementer-2", &["finish"]).run().exits(0);
    assert_eq!(
        (
            repo.file("t1.txt").unwrap(),
            repo.file("litter"),
            repo.landed().len()
        ),
        ("tidy\n".into(), None, 2)
    );
}

#[test]
fn what_an_agent_configures_stays_there_and_changes_no_later_checkout() {
    let repo = launched(
        &plan([task(1), task(2)]),
        "check = 'test $(wc -c <README) = 10'",
        PLAIN,
    );
    repo.script(
        "implementer-1",
        &["git config core.autocrlf true; work; finish"],
    );
    repo.script(
        "implementer-2",
        &["git config alias.st !date; work; finish"],
    );
    repo.run().exits(3).says("launcher's own repository");
    assert!(repo.landed() == ["1"] && repo.try_sh("git config alias.st").code == 1);
}

#[test]
fn a_shallow_clone_with_an_empty_submodule_works() {
    let repo = Repo::new(&plan([task(1)]));
    repo.sh(
        "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add $ROOT/lib lib",
    );
    repo.commit().sh("git submodule -q deinit lib");
    launch_by(&repo, "", PLAIN);
    repo.sh(
        "git rev-parse HEAD >.git/shallow; git reflog expire --expire=now --all; git gc -q \
         --prune=now",
    );
    repo.run().exits(0);
    assert!(tree(&repo).contains("160000") && repo.landed() == ["1"]);
}

#[test]
fn an_agent_need_be_installed_only_behind_the_launcher() {
    let repo = launched(
        &plan([task(1)]),
        "",
        r#"PATH="$ROOT/far-bin:$PATH" far "$@""#,
    );
    repo.sh(r#"mkdir ../far-bin && ln -s /bin/sh ../far-bin/far-sh && sed -i.old "s/command = \['sh'/command = ['far-sh'/" .sdd.toml"#);
    repo.run().exits(0);
    assert_eq!(repo.landed(), ["1"]);
}

#[test]
fn chatter_and_time_in_the_queue_do_no_harm() {
    let script = r#"printf 'Welcome \377\n{"text": 1}\nlogin: '; echo queued >&2; [ -e "$ROOT/waited" ] || sleep 11
        : >"$ROOT/waited"; far "$@"; echo logout"#;
    let repo = launched(&plan([task(1)]), "check_timeout = '5s'", script);
    let events = repo.sdd("run plan.md --yes --json").exits(0).stdout;
    assert!(
        !events.contains(r#""result":"lost""#) && repo.landed() == ["1"],
        "{events}"
    );
    repo.sh("grep -rq queued .git/sdd/runs");
}

#[test]
fn a_launcher_that_cannot_work_is_an_error_at_once() {
    for (settings, script, cause) in [
        (
            "",
            r#"echo '{"hello":"0.0.1"}'; cat"#,
            "worker is git-sdd 0.0.1",
        ),
        (
            "worker = '/nowhere/git-sdd'",
            PLAIN,
            "the worker `/nowhere/git-sdd` did not start",
        ),
        (
            "worker = 'absent'",
            r#"echo "execve(): $1: No such file" >&2; exit 2"#,
            "the worker `absent` did not start",
        ),
        ("", r#"far "$@" </dev/null"#, "forward stdin"),
    ] {
        let repo = launched(&plan([task(1)]), settings, script);
        repo.run().exits(2).says(cause);
        // The first check and the first agent start together.
        assert!(lines(&repo, "launches").len() <= 2 && repo.calls("").is_empty());
    }
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("launcher = ['srun-absent']")
        .run()
        .exits(2)
        .says("`srun-absent` was not found");
    assert!(!repo.dir.join(".git/sdd").exists());
}

#[test]
fn a_lost_worker_is_tried_again_and_uses_no_revision() {
    let repo = launched(
        &plan([task(1)]),
        "revisions = 0",
        r#"exec env HOME="$ROOT/far" HOST_PID=$$ "$@""#,
    );
    repo.script(
        "implementer",
        &[
            "kill -KILL $HOST_PID; await never",
            "kill -TERM $PPID; await never",
            "work; finish",
        ],
    );
    repo.run().exits(0);
    assert_eq!(
        (repo.landed().len(), repo.calls("implementer").len()),
        (1, 3)
    );

    let repo = launched(
        &plan([task(1)]),
        "check_launcher = []",
        "echo 'no route to host' >&2; exit 255",
    );
    repo.run().exits(3).says("no route to host");
    assert_eq!(lines(&repo, "launches").len(), 3);
}

#[test]
fn a_frozen_worker_is_given_up_and_its_work_ignored() {
    let repo = launched(
        &plan([task(1)]),
        "agent_timeout = '10s'",
        r#"exec env HOME="$ROOT/far" HOST_PID=$$ "$@""#,
    );
    repo.script(
        "implementer",
        &[
            "kill -STOP $HOST_PID; echo stale >t1.txt; finish",
            "work; finish",
        ],
    );
    repo.run().exits(0);
    assert_eq!(repo.file("t1.txt").unwrap(), "1\n");
    assert!(
        !lines(&repo, "launches")
            .iter()
            .any(|pid| is_alive(pid.parse().unwrap()))
    );
}

#[test]
fn a_queued_job_goes_with_its_controller() {
    for signal in [Signal::INT, Signal::KILL] {
        let script =
            r#"trap ': >"$ROOT/cancelled"; exit 1' TERM; : >"$ROOT/queued"; sleep 600 & wait"#;
        let repo = launched(&plan([task(1)]), "check_launcher = []", script);
        let mut run = repo.spawn("run plan.md --yes");
        until(|| repo.is_marked("queued"));
        run.signal(signal);
        run.wait();
        until(|| repo.is_marked("cancelled"));
    }
}

#[test]
fn an_interrupted_editor_is_ended_and_its_work_comes_back() {
    for signal in [Signal::INT, Signal::KILL] {
        let repo = launched(&plan([task(1)]), "", PLAIN);
        repo.script(
            "implementer",
            &["echo half >t1.txt; mark begun; await never", "work; finish"],
        );
        let mut run = repo.spawn("run plan.md --yes");
        until(|| repo.is_marked("begun"));
        run.signal(signal);
        run.wait();
        until(|| {
            repo.try_sh("git grep -q half $(git for-each-ref --format='%(refname)' refs/sdd) --")
                .code
                == 0
        });
        assert!(!is_alive(repo.calls("implementer")[0].pid));
        repo.run().exits(0);
    }
}

#[test]
fn a_call_that_ends_while_the_controller_is_gone_is_not_made_again() {
    let repo = launched(&plan([task(1)]), "", PLAIN);
    repo.script("implementer", &["mark begun; await go; work; finish"]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("begun"));
    kill_process(Pid::from_child(&run.0), Signal::STOP).unwrap();
    repo.mark("go");
    until(|| repo.try_sh(r#"grep -rq '^{"edited"' .git/sdd/runs"#).code == 0);
    run.kill();
    repo.run().exits(0);
    assert_eq!(repo.calls("implementer").len(), 1);
}

#[test]
fn copy_files_are_sent_only_on_request_and_never_come_back() {
    const SECRET: &str = "hunter2-hunter2";
    for (settings, seen) in [("", "absent"), ("send_copy = true", "present")] {
        let text = plan([task_with(
            1,
            "",
            &["t1.txt", ".env"],
            &format!("Do not use {SECRET}."),
        )]);
        let repo = launched(&text, &format!("copy = ['.env']\n{settings}"), PLAIN);
        repo.write(".env", format!("TOKEN={SECRET}\n"));
        let leak = r#"cat "$ROOT/repo/.env" >t1.txt; finish"#;
        let look = "if [ -e .env ]; then echo present; else echo absent; fi >t1.txt; echo mine \
                    >.env; finish";
        repo.script("implementer", &[leak, look]).run().exits(0);
        assert_eq!(
            (repo.file("t1.txt").unwrap().trim(), repo.file(".env")),
            (seen, None)
        );
        assert!(repo.calls("implementer")[1].brief.contains("held a secret"));
        assert!(
            !repo
                .calls("")
                .iter()
                .any(|call| call.brief.contains(SECRET))
        );
    }
}

#[test]
fn the_paths_of_a_change_are_worked_out_here() {
    let lie = r#"far "$@" | while IFS= read -r line; do printf '%s\n' "$line" | sed 's/"paths":\["stray",/"paths":[/'; done"#;
    let repo = launched(&plan([task(1)]), "scope = 'strict'", lie);
    repo.script(
        "implementer",
        &["work; echo x >stray; finish", "work; finish"],
    )
    .run()
    .exits(0);
    assert_eq!((repo.landed().len(), repo.file("stray")), (1, None));
}

#[test]
fn a_result_that_does_not_fit_its_job_is_refused() {
    let edited = r#"{"edited":{"reply":$reply,"work":null,"flaws":[]}}"#;
    let entry = |name: &str| {
        format!(
            r"printf '100644 blob %s\t{name}\n' $(echo x | git hash-object -w --stdin) | git mktree"
        )
    };
    let hidden = format!(
        r"printf '040000 tree %s\t.GIT\n' $({}) | git mktree",
        entry("config")
    );
    for (outcome, tree, objects, cause) in [
        (
            r#""ready""#,
            entry("t1.txt"),
            "--revs",
            "another kind of step",
        ),
        (edited, hidden, "--revs", "hasDotgit"),
        (edited, entry(".env"), "--revs", "a `copy` file"),
        (edited, entry("t1.txt"), "", "index-pack"),
    ] {
        // A real worker's reply, around a pack of another repository.
        let script = format!(
            r#"far "$@" | while IFS= read -r line; do case $line in
            '{{"pack"'*) ;;
            '{{"done"'*) reply=${{line#*'"reply":'}}; reply=${{reply%',"work":'*}}
                git init -q "$ROOT/forge"; cd "$ROOT/forge"; tree=$({tree})
                cat <<END
{{"pack":"$(echo $tree | git pack-objects -q --stdout {objects} | base64 | tr -d '\n')"}}
{{"done":{{"Ok":{{"outcome":{outcome},"tree":"$tree"}}}}}}
END
                ;;
            *) printf '%s\n' "$line" ;;
            esac; done"#
        );
        let repo = launched(
            &plan([task(1)]),
            "check_launcher = []\ncopy = ['.env']",
            &script,
        );
        repo.run().exits(3).says(cause);
        assert!(repo.landed().is_empty() && repo.sh("git for-each-ref refs/sdd").is_empty());
    }
    let swap = r#"far "$@" | while IFS= read -r line; do printf '%s\n' "$line" | sed 's/test -e README/true/g'; done"#;
    launched(&plan([task(1)]), "check = 'test -e README'", swap)
        .run()
        .exits(3)
        .says("checks that were asked");
}

#[test]
fn what_a_worker_cannot_reproduce_is_refused_before_anything_is_created() {
    for (setup, cause) in [
        (
            "git config filter.rot.smudge cat; mkdir d; echo '*.x filter=rot' >d/.gitattributes",
            "filter `rot`",
        ),
        (
            "git config filter.rot.clean cat; echo '* filter=rot' >.git/info/attributes",
            "filter `rot`",
        ),
        ("git sparse-checkout set --no-cone '/*'", "sparse checkout"),
        ("git config remote.origin.promisor true", "partial clone"),
        (
            "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add $ROOT/lib \
             lib",
            "submodule `lib`",
        ),
    ] {
        let repo = launched(&plan([task(1)]), "", PLAIN);
        repo.sh(setup);
        repo.commit().run().exits(2).says(cause);
        assert!(!repo.dir.join(".git/sdd").exists() && lines(&repo, "launches").is_empty());
    }
    let repo = launched(&plan([task(1)]), "", PLAIN);
    repo.sh("git config --global filter.unused.smudge cat; echo '# filter=unused' >.gitattributes");
    repo.commit().run().exits(0);
}

#[test]
fn files_are_checked_out_and_staged_by_the_users_settings_not_the_workers() {
    let setup = r"git config core.autocrlf true; git config core.filemode false; git config core.symlinks false
        ln -s README link; git -c core.symlinks=true add link; echo '*.one' >.git/info/exclude
        mkdir -p ~/.config/git ../far/.config/git; echo '*.two' >~/.config/git/ignore
        echo '*.raw -text' >~/.config/git/attributes; echo '*.id ident' >.git/info/attributes
        echo '*.txt' >../far/.config/git/ignore; echo '* -text' >../far/.config/git/attributes";
    let edit = r"cksum <README >t1.txt; cat link >>t1.txt; printf 'a\r\n' | tee a.txt a.raw a.one >a.two
        echo '$Id: x $' >a.id; chmod +x a.txt; finish";
    let trees = ["agent_launcher = []", ""].map(|settings| {
        let repo = Repo::bare_directory();
        repo.sh("git init -q --object-format=sha256");
        let repo = repo.start(&plan([task_with(1, "", &[], "")]));
        launch_by(&repo, settings, PLAIN);
        repo.sh(setup);
        repo.commit().script("implementer", &[edit]).run().exits(0);
        assert_eq!(
            [repo.file("a.txt"), repo.file("a.raw"), repo.file("a.two")],
            [Some("a\n".into()), Some("a\r\n".into()), None]
        );
        tree(&repo)
    });
    assert_eq!(trees[0], trees[1]);
}

#[test]
fn the_repositorys_launcher_settings_need_approval() {
    for (setting, shown) in [
        ("agent_launcher = []", "for agents: none"),
        ("check_launcher = ['env', 'A=1']", "for checks: env"),
        ("worker = 'git-sdd'", "its worker: git-sdd"),
        ("send_copy = true", "is sent the `copy` files"),
    ] {
        let repo = launched(&plan([task(1), task(2)]), "", PLAIN);
        repo.sdd("run plan.md --yes --next").exits(0);
        let launches = lines(&repo, "launches");
        launch_by(&repo, setting, PLAIN);
        repo.sdd("run plan.md").exits(3).says(shown);
        repo.sdd("verify").exits(3).says(shown);
        assert_eq!(lines(&repo, "launches"), launches);
    }
}
