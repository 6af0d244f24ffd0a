//! git-sdd beside a shell loop and ralphy, all with simulated agents: `cargo bench [-- ROW...]`.
//!
//! It needs Linux, npm, Python and `unshare`. `docs/performance.md` describes the rows.

mod arena;

use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use arena::{Arena, BINARY};

const ROWS: [(&str, fn()); 10] = [
    ("sequence", || sequence(10_000, 3)),
    ("large", || sequence(100_000, 1)),
    ("group", group),
    ("uneven", uneven),
    ("lookahead", lookahead),
    ("graphs", graphs),
    ("cargo", cargo),
    ("commands", || [1000, 10_000].into_iter().for_each(commands)),
    ("memory", memory),
    ("suite", suite),
];

/// The seconds of a task's implementer, check, spec review and quality review.
const STEPS: [f64; 4] = [0.9, 0.2, 0.2, 0.3];

fn main() {
    let wanted: Vec<_> = env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    for (name, row) in ROWS
        .into_iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name))
    {
        println!("{name}");
        row();
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn median_of(runs: usize, run: impl Fn() -> f64) -> f64 {
    median((0..runs).map(|_| run()).collect())
}

fn compare(what: &str, ours: f64, peer: &str, theirs: f64) {
    println!(
        "  {what}: {ours:.2} s; {peer}: {theirs:.2} s; {:.2}x",
        theirs / ours
    );
}

fn in_order(_: usize) -> String {
    String::new()
}

fn together(_: usize) -> String {
    "[PARALLEL_GROUP: all]".to_owned()
}

fn sequence(files: usize, runs: usize) {
    let ours = median_of(runs, || Arena::new(files).sdd("plan", 16, "", in_order));
    compare(
        &format!("16 tasks, {files} files, cold"),
        ours,
        "shell loop",
        median_of(runs, || Arena::new(files).shell_loop(16, 1)),
    );
}

fn group() {
    let arena = || Arena::new(10_000);
    let ours = (0..3)
        .map(|_| arena())
        .map(|arena| ["cold", "warm"].map(|name| arena.sdd(name, 12, "", together)));
    let (cold, warm): (Vec<_>, Vec<_>) = ours.map(|[cold, warm]| (cold, warm)).unzip();
    let cold = median(cold);
    let ralphy = median_of(3, || arena().ralphy(12, 4));
    compare(
        "12 tasks, 4 at a time, cold",
        cold,
        "shell loop",
        median_of(3, || arena().shell_loop(12, 4)),
    );
    compare("cold", cold, "ralphy", ralphy);
    compare("warm", median(warm), "ralphy", ralphy);
}

fn uneven() {
    let seconds = |task: usize| if task.is_multiple_of(4) { 6.0 } else { 1.0 };
    let arena = || {
        let arena = Arena::new(1000);
        (1..=12).for_each(|task| arena.slow(task, seconds(task)));
        arena
    };
    let mut pool = [0.0_f64; 4];
    for task in 1..=12 {
        pool.sort_by(f64::total_cmp);
        pool[0] += seconds(task);
    }
    let ours = median_of(3, || arena().sdd("plan", 12, "", together));
    compare(
        "12 tasks of 1, 1, 1 and 6 s",
        ours,
        "an ideal pool",
        pool.into_iter().fold(0.0, f64::max),
    );
    compare("the same", ours, "ralphy", arena().ralphy(12, 4));
}

/// How many times faster than the sum of its steps a plan runs.
fn gain(tasks: usize, flags: &str, more: impl Fn(usize) -> String) -> f64 {
    let arena = Arena::new(1000);
    let [implement, check, spec, quality] = STEPS;
    (1..=tasks).for_each(|task| arena.slow(task, implement));
    arena.slow("spec-reviewer", spec);
    arena.slow("quality-reviewer", quality);
    arena.check_with(&format!("sleep {check}"));
    tasks as f64 * STEPS.iter().sum::<f64>() / arena.sdd("plan", tasks, flags, more)
}

fn lookahead() {
    println!(
        "  12 tasks in sequence: {:.2}x one step at a time",
        gain(12, "", in_order)
    );
    println!(
        "  with --lookahead: {:.2}x",
        gain(12, "--lookahead", in_order)
    );
}

/// Runs the inferred graph of each plan in the directory `SDD_BENCH_PLANS`, and none of the plan's
/// commands.
fn graphs() {
    let Some(dir) = env::var_os("SDD_BENCH_PLANS") else {
        return println!("  skipped: SDD_BENCH_PLANS is not set");
    };
    let reader = Arena::new(1);
    let plans = fs::read_dir(dir)
        .unwrap()
        .map(|plan| plan.unwrap().path())
        .collect::<Vec<_>>();
    let gain_of = |plan: &std::path::PathBuf| {
        let read = reader
            .command(BINARY)
            .args(["run", "--dry-run", "--json", "--parallel", "infer"])
            .arg(plan)
            .output();
        let plan: serde_json::Value = serde_json::from_slice(&read.unwrap().stdout).unwrap();
        let tasks = plan["tasks"].as_array().unwrap();
        let number = |id: &serde_json::Value| {
            (tasks.iter().position(|task| task["id"] == *id).unwrap() + 1).to_string()
        };
        let needs = |task: usize| {
            tasks[task - 1]["needs"]
                .as_array()
                .unwrap()
                .iter()
                .map(number)
                .collect::<Vec<_>>()
        };
        let stated = |task| {
            Some(needs(task))
                .filter(|needs| !needs.is_empty())
                .map(|needs| format!("\n\nDepends on: Tasks {}", needs.join(", ")))
        };
        gain(tasks.len(), "--lookahead --parallel infer", |task| {
            stated(task).unwrap_or_default()
        })
    };
    // The runs mostly sleep, so two at a time disturb each other little.
    let gains: Vec<_> = thread::scope(|scope| {
        let halves = plans
            .chunks(plans.len().div_ceil(2))
            .map(|half| scope.spawn(|| half.iter().map(gain_of).collect::<Vec<_>>()));
        halves
            .collect::<Vec<_>>()
            .into_iter()
            .flat_map(|half| half.join().unwrap())
            .collect()
    });
    println!(
        "  {} plans: a median of {:.2}x one step at a time",
        gains.len(),
        median(gains)
    );
}

/// This project is the real Cargo project. Each task adds a line to one of its source files.
fn cargo() {
    let arena = Arena::empty();
    let home = env::home_dir().unwrap();
    let homes = format!(
        "CARGO_HOME={0}/.cargo RUSTUP_HOME={0}/.rustup PATH={0}/.cargo/bin:$PATH",
        home.display()
    );
    arena.sh(&format!(
        "git clone -q {} . && git switch -qC main",
        env!("CARGO_MANIFEST_DIR")
    ));
    arena.check_with(&format!(
        "s=$(date +%s%N); {homes} cargo test -q --offline --lib id:: && echo $(($(date +%s%N) - \
         s)) >>$HOME/took"
    ));
    arena.sh(
        "sed -i 's|^mkdir -p out|&; echo \"pub const TASK_$task: u8 = 0;\" >>src/id.rs|' \
         ../bin/agent",
    );
    arena.sdd("plan", 4, "", |_| "\n\n**Files:** `src/id.rs`".to_owned());
    let took: Vec<f64> = arena
        .sh("cat ../took")
        .lines()
        .map(|nanos| nanos.parse::<f64>().unwrap() / 1e9)
        .collect();
    compare(
        "a check from the second task on",
        median(took[2..].to_vec()),
        "in a fresh worktree",
        took[0],
    );
}

fn commands(files: usize) {
    let arena = Arena::new(files);
    arena.sdd("plan", 100, "", in_order);
    for command in [
        "--version",
        "status",
        "status --json",
        "show 50",
        "diff 50",
        "log 50",
        "run ../plan.md --dry-run",
        "run ../plan.md --dry-run --json",
        "run",
        "clean --dry-run --force",
    ] {
        let seconds = median_of(21, || {
            let started = Instant::now();
            assert!(
                arena
                    .command(BINARY)
                    .args(command.split(' '))
                    .output()
                    .unwrap()
                    .status
                    .success(),
                "{command}"
            );
            started.elapsed().as_secs_f64()
        });
        println!("  {command}, {files} files: {:.1} ms", seconds * 1000.0);
    }
}

fn memory() {
    for tasks in [100, 1000] {
        let arena = Arena::new(1000);
        arena.write_plan("plan", tasks, in_order);
        let started = Instant::now();
        let mut peak = String::new();
        let mut run = arena
            .command(BINARY)
            .args(["run", "../plan.md", "--yes"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while run.try_wait().unwrap().is_none() {
            let status =
                fs::read_to_string(format!("/proc/{}/status", run.id())).unwrap_or_default();
            peak = status
                .lines()
                .find_map(|line| line.strip_prefix("VmHWM:"))
                .map_or(peak, |it| it.trim().to_owned());
            thread::sleep(Duration::from_millis(20));
        }
        assert_eq!(
            arena.sh("git rev-list --count main..sdd/plan/main"),
            tasks.to_string()
        );
        println!(
            "  {tasks} tasks: {:.1} s, and at most {peak} in the controller",
            started.elapsed().as_secs_f64()
        );
    }
}

/// What it costs to read and compare the results of a large suite.
fn suite() {
    const TASKS: usize = 5;
    const CHECK: &str = "python3 -B -m unittest -q";
    for tests in [2, 20_000] {
        let arena = Arena::new(1000);
        let cases = (0..tests).map(|n| format!("    def test_{n}(self): pass\n"));
        let module = format!(
            "import unittest\nclass Many(unittest.TestCase):\n{}",
            String::from_iter(cases)
        );
        fs::write(arena.repo.join("test_many.py"), module).unwrap();
        arena.sh("git add test_many.py && git commit -qm Tests");
        arena.check_with(CHECK);
        let bare = median_of(5, || {
            let started = Instant::now();
            arena.sh(CHECK);
            started.elapsed().as_secs_f64()
        });
        let seconds = arena.sdd("timed", TASKS, "", in_order);
        assert!(
            arena
                .sh("git log -1 sdd/timed/main")
                .contains(&format!("{tests} passed"))
        );
        let peak = thread::scope(|scope| {
            let run = scope.spawn(|| arena.sdd("watched", TASKS, "", in_order));
            let mut peak = 0;
            while !run.is_finished() {
                peak = peak.max(largest_process());
                thread::sleep(Duration::from_millis(2));
            }
            peak
        });
        // The first project check is one run more than there are tasks.
        let added = seconds / (TASKS + 1) as f64 - bare;
        println!(
            "  {tests} tests: the command takes {bare:.2} s, and all else of a task {added:.2} s; \
             at most {peak} kB in a process"
        );
    }
}

/// The peak memory, in kB, of the largest git-sdd process that is running.
fn largest_process() -> usize {
    let processes = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .map(|entry| entry.path());
    let ours = processes
        .filter(|dir| fs::read_link(dir.join("exe")).is_ok_and(|it| it.as_os_str() == BINARY));
    let peaks = ours.filter_map(|dir| {
        let status = fs::read_to_string(dir.join("status")).ok()?;
        status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        })
    });
    peaks.max().unwrap_or(0)
}
