//! Runs plans through `srun`. The cluster has the nodes `one` and `two`, each with two CPUs and a
//! scratch disk of its own.

use std::path::PathBuf;
use std::{env, fs};

use rustix::process::{Pid, Signal, kill_process};

use crate::kit::{BRANCH, Repo, Running, grouped, plan, task, task_with, until};

fn cluster(file: &str) -> PathBuf {
    PathBuf::from(env::var_os("SLURM_CONF").expect("run this through .ci/engines"))
        .with_file_name(file)
}

/// Lets `repo`'s commands reach the cluster, and returns the setting that sends its steps there.
pub fn connect(repo: &mut Repo) -> String {
    repo.env.push((
        "SLURM_CONF".into(),
        cluster("slurm.conf").display().to_string(),
    ));
    until(|| repo.sh("sinfo --noheader --states idle --format %D") == "2");
    format!(
        "launcher = ['srun', '--ntasks=1', '--export=ALL,XDG_CACHE_HOME={}']",
        cluster("scratch").display()
    )
}

fn on_cluster(plan: &str, settings: &str) -> Repo {
    let mut repo = Repo::new(plan);
    let launcher = connect(&mut repo);
    repo.configure(&format!("{launcher}\n{settings}"));
    repo
}

/// Three groups of four. Each task's file holds all the files of the groups before it.
fn twelve_tasks() -> String {
    plan((0..12).map(|index| {
        task_with(
            index + 1,
            &format!("[PARALLEL_GROUP: g{}]", index / 4),
            &[&format!("t{}.txt", index + 1)],
            "",
        )
    }))
}

const BUILD_ON_EARLIER: &str = r#"echo "$SDD_TASK" >"t$SDD_TASK.txt"
    for n in $(seq $(((SDD_TASK - 1) / 4 * 4))); do cat "t$n.txt" >>"t$SDD_TASK.txt"; done; finish"#;

/// Makes each agent wait until an agent has started on both nodes.
const MEET: &str = "mark $SLURMD_NODENAME; await one; await two";

fn assert_same_as_local(repo: &Repo) {
    let local = Repo::new(&twelve_tasks());
    local
        .script("implementer", &[BUILD_ON_EARLIER])
        .run()
        .exits(0);
    let files = |repo: &Repo| repo.sh(&format!("git ls-tree -r {BRANCH} | grep -v .sdd.toml"));
    assert_eq!((files(repo), repo.landed().len()), (files(&local), 12));
    assert!(repo.is_marked("one") && repo.is_marked("two"));
    until(|| queue(repo).is_empty());
}

fn queue(repo: &Repo) -> String {
    repo.sh("squeue --noheader --format %T")
}

#[test]
#[ignore = "needs Slurm"]
fn twelve_tasks_land_through_both_nodes() {
    let repo = on_cluster(&twelve_tasks(), "");
    repo.script("implementer", &[&format!("{MEET}; {BUILD_ON_EARLIER}")])
        .run()
        .exits(0);
    assert_same_as_local(&repo);
}

#[test]
#[ignore = "needs Slurm"]
fn they_land_when_a_node_dies_in_the_middle() {
    let repo = on_cluster(&twelve_tasks(), "revisions = 0");
    let stall = r#"if [ "$SDD_TASK" -gt 4 ] && [ ! -e "$ROOT/dead" ]; then
        echo half >"t$SDD_TASK.txt"; mark "stalled-$SLURMD_NODENAME"; await dead; fi"#;
    repo.script(
        "implementer",
        &[&format!("{MEET}; {stall}; {BUILD_ON_EARLIER}")],
    );
    let mut run = repo.spawn("run plan.md --yes --json");
    until(|| repo.is_marked("stalled-two"));
    let node = fs::read_to_string(cluster("two.pid"))
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    kill_process(Pid::from_raw(node).unwrap(), Signal::KILL).unwrap();
    until(|| repo.try_sh("pgrep -f 'slurmd -D -N [t]wo'").code == 1);
    repo.mark("dead");
    let code = run.0.wait().unwrap().code();
    fs::write(cluster("two.power"), "\n").unwrap();
    assert_eq!(code, Some(0), "{}", repo.sh("cat ../spawned.log"));
    assert!(repo.calls("implementer").len() > 12);
    assert_same_as_local(&repo);
}

#[test]
#[ignore = "needs Slurm"]
fn check_jobs_spreads_the_checks() {
    let meet = ": >$ROOT/$SLURMD_NODENAME; until [ -e $ROOT/one ] && [ -e $ROOT/two ]; do sleep \
                0.05; done";
    // The check at the start of the run finds no task's file, and so does not wait.
    let settings =
        format!("agent_launcher = []\ncheck_jobs = 4\ncheck = 'if ls t?.txt; then {meet}; fi'");
    let repo = on_cluster(
        &plan((1..=4).map(grouped)),
        &format!("{settings}\ncheck_timeout = '30s'\nrevisions = 0"),
    );
    repo.run().exits(0);
    assert!(repo.is_marked("one") && repo.is_marked("two") && repo.landed().len() == 4);
}

#[test]
#[ignore = "needs Slurm"]
fn large_files_go_both_ways() {
    let repo = on_cluster(&plan([task(1)]), "reviewer = 'none'");
    repo.sh("head -c 8000000 /dev/urandom >big");
    repo.commit()
        .script(
            "implementer",
            &["tr a-z b-za <big | gzip -1 >t1.txt; finish"],
        )
        .run()
        .exits(0);
    repo.sh(&format!(
        "git show {BRANCH}:t1.txt | gunzip | tr b-za a-z | cmp - big"
    ));
}

#[test]
#[ignore = "needs Slurm"]
fn a_controller_that_ends_leaves_no_job_running_or_queued() {
    for (signal, nodes_taken) in [
        (Signal::INT, "1"),
        (Signal::KILL, "1"),
        (Signal::INT, "2"),
        (Signal::KILL, "2"),
    ] {
        let repo = on_cluster(&plan((1..=4).map(grouped)), "check = []");
        // Some of the steps have to wait for this job, or all of them.
        let other = [
            "--quiet",
            "--job-name=other",
            "--cpus-per-task=2",
            "--nodes",
            nodes_taken,
            "sleep",
            "600",
        ];
        let _other = Running(repo.command("srun").args(other).spawn().unwrap());
        until(|| queue(&repo) == "RUNNING");
        let mut run = repo
            .script("implementer", &["mark begun; sleep 600"])
            .spawn("run plan.md --yes");
        until(|| {
            (nodes_taken == "2" || repo.is_marked("begun")) && queue(&repo).contains("PENDING")
        });
        run.signal(signal);
        run.wait();
        until(|| repo.sh("squeue --noheader --format %j") == "other");
        repo.sh("scancel --name other");
    }
}

#[test]
#[ignore = "needs Slurm"]
fn a_missing_worker_is_an_error() {
    let repo = on_cluster(&plan([task(1)]), "worker = '/nowhere/git-sdd'");
    repo.run()
        .exits(2)
        .says("the worker `/nowhere/git-sdd` did not start");
}
