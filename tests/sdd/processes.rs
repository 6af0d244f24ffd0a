//! No process outlives its step, and no program can make a step cost unbounded time or memory.

use std::fs;

use rustix::process::Signal;

use crate::kit::*;

/// Starts a plain background job, an orphan with no environment, and one in a session of its own
/// that ignores SIGTERM. Each writes its pid to `pids`, and holds the step's output open.
const LITTER: &str = r#"
sleep 600 & echo $! >>$ROOT/pids
(env -i sleep 600 & echo $! >>$ROOT/pids)
(perl -MPOSIX -e '$SIG{TERM} = "IGNORE"; setsid; open F, ">>$ENV{ROOT}/pids"; print F "$$\n"; close F; sleep 600' &)
until [ $(wc -l <$ROOT/pids) -ge 3 ]; do sleep 0.01; done
"#;

/// macOS knows an orphan only by its environment.
const FINDS_BARE_ORPHANS: bool = cfg!(target_os = "linux");

fn litter() -> String {
    if FINDS_BARE_ORPHANS {
        LITTER.to_owned()
    } else {
        LITTER.replace("env -i ", "")
    }
}

fn survivors(repo: &Repo) -> Vec<u32> {
    let pids = fs::read_to_string(repo.root.join("pids")).unwrap();
    let agents = repo.calls("").into_iter().map(|call| call.pid);
    pids.lines()
        .map(|pid| pid.parse().unwrap())
        .chain(agents)
        .filter(|pid| is_alive(*pid))
        .collect()
}

/// The contents of `t1.txt` under all of the run's refs.
fn kept_work(repo: &Repo) -> String {
    repo.sh(
        "for ref in $(git for-each-ref --format='%(refname)' refs/sdd); do git show $ref:t1.txt \
         2>/dev/null; done; true",
    )
}

/// A run whose first agent has written half of its work, started `litter`, and waits.
fn in_mid_step(litter: &str) -> (Repo, Running) {
    let repo = Repo::new(&plan([task(1)]));
    let first =
        format!("echo half >t1.txt; echo $PPID >$ROOT/worker; {litter} mark ready; await never");
    let run = repo
        .script("implementer", &[&first, "work; finish"])
        .spawn("run plan.md --yes");
    until(|| repo.is_marked("ready"));
    (repo, run)
}

#[test]
fn what_an_agent_leaves_running_is_ended_before_the_checks() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure(
        "check = 'for pid in $(cat $ROOT/pids); do if kill -0 $pid; then exit 1; fi; done'",
    );
    repo.script("implementer", &[&format!("{} work; finish", litter())])
        .run()
        .exits(0);
    assert_eq!(repo.calls("implementer").len(), 1);
    assert_eq!(survivors(&repo), [0; 0]);
}

#[test]
fn a_check_that_times_out_is_ended_with_its_children_and_is_a_finding() {
    let repo = Repo::new(&plan([task(1)]));
    fs::write(repo.root.join("hang"), format!("{} sleep 600", litter())).unwrap();
    repo.configure(
        "check = 'if grep -q hang t1.txt; then sh $ROOT/hang; fi'\ncheck_timeout = '2s'",
    );
    repo.script(
        "implementer",
        &["echo hang >t1.txt; finish", "work; finish"],
    )
    .run()
    .exits(0);
    assert!(
        repo.calls("implementer")[1]
            .brief
            .contains("ended after 2s")
    );
    assert_eq!(survivors(&repo), [0; 0]);
}

#[test]
fn an_interrupt_ends_the_step_and_keeps_its_work() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let (repo, mut run) = in_mid_step(&litter());
        run.signal(signal);
        assert_eq!(run.wait(), code);
        assert_eq!(survivors(&repo), [0; 0]);
        assert!(kept_work(&repo).contains("half"));
    }
}

#[test]
fn the_worker_of_a_killed_controller_cleans_up_by_itself() {
    let (repo, mut run) = in_mid_step(&litter());
    run.kill();
    until(|| repo.sh("git worktree list").lines().count() == 1);
    assert_eq!(survivors(&repo), [0; 0]);
    assert!(kept_work(&repo).contains("half"));
    repo.run().exits(0);
    assert_eq!(repo.calls("implementer")[1].attempt, "1");
}

#[test]
fn the_processes_and_the_work_of_a_killed_worker_are_found() {
    for kills_controller in [false, true] {
        let (repo, mut run) = in_mid_step(&LITTER.replace("env -i ", ""));
        if kills_controller {
            run.signal(Signal::STOP);
        }
        repo.sh("kill -9 $(cat $ROOT/worker)");
        if kills_controller {
            run.kill();
            repo.run().exits(0);
        } else {
            assert_eq!(run.wait(), 0);
        }
        assert_eq!(survivors(&repo), [0; 0]);
        assert!(kept_work(&repo).contains("half"));
        assert_eq!(repo.file("t1.txt").unwrap(), "1\n");
    }
}

#[test]
fn a_call_that_ends_unheard_is_not_paid_for_again() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script(
        "implementer",
        &["echo $PPID >$ROOT/worker; mark ready; await go; work; finish"],
    );
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("ready"));
    run.signal(Signal::STOP);
    repo.mark("go");
    let worker = repo.sh("cat $ROOT/worker").parse().unwrap();
    until(|| !is_alive(worker));
    run.kill();
    repo.run().exits(0);
    assert_eq!(
        (repo.landed().len(), repo.calls("implementer").len()),
        (1, 1)
    );
}

#[test]
fn an_agent_that_hangs_after_its_reply_is_dismissed() {
    let repo = Repo::new(&plan([task(1)]));
    assert_eq!(
        repo.script("implementer", &["work; finish; sleep 600"])
            .spawn("run plan.md --yes")
            .wait(),
        0
    );
    assert_eq!(repo.calls("implementer").len(), 1);
}

#[test]
fn an_agent_need_not_read_its_brief() {
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["t1.txt"],
        &"More than a pipe holds.\n".repeat(10_000),
    )]));
    let agent = r"echo 1 >t1.txt; printf -- '--- TASK COMPLETION ---\nstatus: DONE\n--- END COMPLETION ---'";
    repo.configure(&format!(
        "agent = 'deaf'\nreviewer = 'none'\n[agents.deaf]\ncommand = ['sh', '-c', '''{agent} ''']"
    ));
    repo.run().exits(0);
    assert_eq!(repo.landed(), ["1"]);
}

#[test]
fn a_flood_of_output_costs_bounded_memory_and_disk() {
    let repo = Repo::new(&plan([task(1)]));
    let flood = "head -c 400000000 /dev/zero; yes | head -c 200000000; yes | head -c 100000000 >&2";
    repo.script(
        "implementer",
        &[&format!("{flood}; ps -o rss= -p $PPID >t1.txt; finish")],
    )
    .run()
    .exits(0);
    let kilobytes = |text: &str| {
        text.split_whitespace()
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    assert!(kilobytes(&repo.file("t1.txt").unwrap()) < 200_000);
    assert!(kilobytes(&repo.sh("du -sk .git/sdd")) < 10_000);
}

#[test]
fn a_script_that_signals_its_own_group_does_not_stop_the_step() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure("check = \"trap '' TERM; kill 0\"")
        .run()
        .exits(0);
    assert_eq!(repo.landed(), ["1"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_goes_on_when_its_program_is_replaced() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script("implementer-1", &["rm $ROOT/upgraded; work; finish"]);
    repo.sh(&format!(
        "cp '{BINARY}' $ROOT/upgraded && $ROOT/upgraded run plan.md --yes"
    ));
    assert_eq!(repo.landed(), ["1", "2"]);
}

#[test]
fn a_check_has_no_input_and_fails_with_any_part_of_a_pipe() {
    let repo = Repo::new(&plan([task(1)]));
    repo.configure(
        "check = 'test \"$CI\" = true && test -n \"$SDD_STEP\" && ! read line && ! (false | cat)'",
    )
    .run()
    .exits(0);
    assert_eq!(repo.statuses(), ["DONE"]);
}

#[test]
fn no_build_directory_or_environment_of_the_users_reaches_a_slot() {
    let repo = Repo::new(&plan([task(1)]));
    repo.script(
        "implementer",
        &["echo \"$CARGO_TARGET_DIR$VIRTUAL_ENV$PYTHONPATH $PATH\" >t1.txt; finish"],
    );
    repo.sh(
        "CARGO_TARGET_DIR=$ROOT/shared VIRTUAL_ENV=$PWD/.venv PYTHONPATH=$PWD/src \
         PATH=$PWD/.venv/bin:$PATH git sdd run plan.md --yes",
    );
    let seen = repo.file("t1.txt").unwrap();
    assert!(
        seen.starts_with(&format!(
            "{}/src ",
            repo.calls("implementer")[0].cwd.display()
        )),
        "{seen}"
    );
    assert!(
        !seen.contains(&format!("{}/", repo.dir.display())),
        "{seen}"
    );
}

#[test]
fn a_target_directory_in_the_users_cargo_configuration_is_not_shared() {
    let repo = Repo::new(&plan([task(1)]));
    repo.write(
        "../home/.cargo/config.toml",
        "[build]\ntarget-dir = '/shared'\n",
    );
    repo.script("implementer", &["echo $CARGO_TARGET_DIR >t1.txt; finish"])
        .run()
        .exits(0);
    assert_eq!(repo.file("t1.txt").unwrap(), "target\n");
}
